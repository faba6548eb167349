// Draws the chart of a view: candles or a line over time, or else a column for each row.

import { svg } from "./dom.js";
import { compact, real, time } from "./format.js";

const margin = { top: 16, right: 62, bottom: 24, left: 12 };
const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const timeSteps = [1, 10, 100, 500, ...[1, 2, 5, 10, 15, 30].flatMap(n => [n * second, n * minute]),
  ...[1, 2, 3, 6, 12].map(n => n * hour), ...[1, 2, 7, 14, 28, 91, 365, 3650, 36500].map(n => n * day)].sort((a, b) => a - b);

const scale = (from, to, start, end) => x => from === to ? (start + end) / 2 : start + (x - from) / (to - from) * (end - start);

function multiples(step, low, high) {
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  return Array.from({ length: Math.min(count, 20) }, (_, i) => (first + i) * step);
}

function valueAxis(values, fromZero, box) {
  let low = Math.min(...values, ...fromZero ? [0] : []), high = Math.max(...values, ...fromZero ? [0] : []);
  const room = high - low > Math.abs(high) * 1e-12 + 1e-300 ? (high - low) / 16 : Math.abs(high) / 10 + 1;
  if (!fromZero || low < 0) low -= room;
  high += room;
  const rough = (high - low) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(n => n * power >= rough);
  const y = scale(low, high, box.bottom, box.top);
  const decimals = Math.max(0, -Math.floor(Math.log10(step)));
  const label = value => step >= 1e15 || decimals > 6 ? value.toExponential(1) : step >= 1e4 && step > high / 100 ? compact(value) : value.toFixed(decimals);
  return [y, multiples(step, low, high).flatMap(value => [
    svg("path", { class: "grid", d: `M${box.left} ${Math.round(y(value)) + .5}H${box.right}` }),
    svg("text", { x: box.right + 8, y: y(value) + 4 }, label(value))])];
}

function timeAxis(first, last, x, box) {
  const step = timeSteps.find(step => (last - first) / step <= (box.right - box.left) / 90) ?? timeSteps.at(-1);
  const [from, to] = step >= day ? [0, 10] : last - first > day ? [5, 16] : [11, step >= minute ? 16 : step >= second ? 19 : 23];
  return multiples(step, first, last).filter(at => x(at) > box.left + 18).map(at =>
    svg("text", { x: x(at), y: box.bottom + 16, "text-anchor": "middle" }, new Date(at).toISOString().slice(from, to).replace("T", " ")));
}

function candles(points, xs, y, box) {
  const gaps = xs.slice(1).map((x, i) => x - xs[i]).filter(gap => gap > 0).sort((a, b) => a - b);
  const width = Math.max(1, Math.min(14, (gaps[gaps.length >> 2] ?? 20) * .62));
  const most = Math.max(0, ...points.map(point => point.values[4] ?? 0));
  const volumes = points.flatMap(({ values }, i) => {
    const height = values[4] / most * (box.bottom - box.top) * .16;
    return height > 0 ? [svg("rect", { class: "volume", x: xs[i] - width / 2, y: box.bottom - height, width, height })] : [];
  });
  return [...volumes, ...points.flatMap(({ values: [open, high, low, close], revised }, i) => [
    svg("path", {
      class: close >= open ? "candle up" : "candle down",
      d: `M${xs[i]} ${y(high)}V${y(low)}M${xs[i] - width / 2} ${y(open)}h${width}V${y(close)}h${-width}Z`,
    }),
    ...revised ? [svg("path", { class: "revised", d: `M${xs[i]} ${y(high) - 5}l-4 -6h8Z` })] : []])];
}

function line(points, xs, y, box) {
  const runs = [[]];
  points.forEach(({ values: [value] }, i) => value === null ? runs.push([]) : runs.at(-1).push([xs[i], y(value)]));
  const marks = points.flatMap(({ values: [value], revised }, i) =>
    revised && value !== null ? [svg("circle", { class: "revised", cx: xs[i], cy: y(value), r: 2.6 })] : []);
  return [...runs.filter(run => run.length).flatMap(run => [
    svg("path", { class: "area", d: `M${run[0][0]} ${box.bottom}L${run.join("L")}V${box.bottom}Z` }),
    run.length > 1 ? svg("path", { class: "line", d: `M${run.join("L")}` }) : svg("circle", { class: "dot", cx: run[0][0], cy: run[0][1], r: 2.6 })]),
  ...marks];
}

function columns(points, xs, y, box) {
  const pitch = (box.right - box.left) / points.length, width = Math.min(56, pitch * .7), letters = Math.floor(pitch / 7.5);
  return points.flatMap(({ values: [value], label = "" }, i) => [
    svg("path", { class: "column", d: `M${xs[i] - width / 2} ${y(0)}h${width}V${y(value ?? 0)}h${-width}Z` }),
    ...letters >= 3 ? [svg("text", { x: xs[i], y: box.bottom + 16, "text-anchor": "middle" },
      label.length > letters ? label.slice(0, letters - 1) + "…" : label)] : []]);
}

function describe({ at, label, values }, timed) {
  const names = values.length > 1 ? ["O ", "H ", "L ", "C "] : [""];
  return [timed ? time(new Date(at).toISOString().replace(".000", "")).slice(11) : label ?? "",
    ...names.map((name, i) => name + (values[i] === null ? "null" : real(values[i])))].join("  ");
}

export class Chart {
  #element; #readout; #chart;
  #pointer = null; // its x, while it is over the chart
  #points = [];
  #xs = [];
  #cursor = svg("path", { class: "cursor" });

  constructor(element, readout) {
    this.#element = element;
    this.#readout = readout;
    element.onpointermove = element.onpointerdown = event => this.#point(event.clientX - element.getBoundingClientRect().left);
    element.onpointerleave = () => this.#point(null);
    new ResizeObserver(() => this.#chart && this.draw(this.#chart)).observe(element);
  }

  draw(chart) {
    this.#chart = chart;
    const { width, height } = this.#element.getBoundingClientRect();
    const box = { left: margin.left, right: width - margin.right, top: margin.top, bottom: height - margin.bottom };
    const isCandles = chart.points[0]?.values.length > 1;
    const points = !isCandles ? chart.points :
      chart.points.filter(point => !point.values.slice(0, 4).includes(null)).slice(-Math.max(1, Math.floor((box.right - box.left) / 8)));
    const values = points.flatMap(point => point.values.slice(0, 4)).filter(value => value !== null);
    if (!values.length || box.right <= box.left) {
      this.#points = this.#xs = [];
      this.#element.replaceChildren(svg("text", { x: width / 2, y: height / 2, "text-anchor": "middle" }, "No values to draw"));
      return this.#point(null);
    }
    const [y, grid] = valueAxis(values, !chart.timed, isCandles ? { ...box, bottom: box.bottom - (box.bottom - box.top) * .14 } : box);
    const x = chart.timed ? scale(points[0].at, points.at(-1).at, box.left + 8, box.right - 8) : scale(-.5, points.length - .5, box.left, box.right);
    this.#points = points;
    this.#xs = points.map((point, i) => x(chart.timed ? point.at : i));
    const marks = isCandles ? candles : chart.timed ? line : columns;
    this.#element.replaceChildren(...grid, ...chart.timed ? timeAxis(points[0].at, points.at(-1).at, x, box) : [],
      ...marks(points, this.#xs, y, box), this.#cursor);
    this.#point(this.#pointer);
  }

  // #point reads out the point nearest to the pointer, or else the last.
  #point(pointer) {
    this.#pointer = pointer;
    const distances = this.#xs.map(x => Math.abs(x - (pointer ?? 1e6)));
    const i = distances.lastIndexOf(Math.min(...distances));
    this.#readout.textContent = i < 0 ? "" : describe(this.#points[i], this.#chart.timed);
    this.#cursor.setAttribute("d", i < 0 || pointer === null ? "" : `M${this.#xs[i]} ${margin.top}V${this.#element.clientHeight - margin.bottom}`);
  }
}
