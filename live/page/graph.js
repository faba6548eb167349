// Draws the graph from top to bottom. The browser places the cards, and the edges follow them.

import { html, svg, update } from "./dom.js";
import { compact } from "./format.js";

const samplesKept = 40;
const samplesPerRate = 4;

const nodeOf = stream => stream.split(".")[0];

// layOut puts each node one layer below its lowest input. An edge that skips layers gets a
// passage in each, so that it crosses no card. A layer is ordered by where its inputs are.
function layOut(nodes) {
  const layers = [], items = new Map(), edges = [];
  const place = (item, depth) => ((layers[depth] ??= []).push(Object.assign(item, { depth })), item);
  for (const node of nodes) {
    const inputs = node.inputs.map(input => items.get(nodeOf(input)));
    const item = place({ name: node.name, above: [] }, Math.max(-1, ...inputs.map(input => input.depth)) + 1);
    items.set(node.name, item);
    inputs.forEach((input, i) => {
      const route = [input];
      for (let depth = input.depth + 1; depth < item.depth; depth++) route.push(place({ above: [route.at(-1)] }, depth));
      item.above.push(route.at(-1));
      edges.push({ stream: node.inputs[i], to: node.name, route: [...route, item] });
    });
  }
  const mean = item => item.above.reduce((sum, above) => sum + above.position, 0) / (item.above.length || 1);
  for (const layer of layers) {
    layer.sort((a, b) => mean(a) - mean(b));
    layer.forEach((item, i) => item.position = i - layer.length / 2);
  }
  return { layers, edges };
}

export class Graph {
  #element; #select;
  #edges = [];
  #cards = new Map();
  #samples = new Map(); // by node: {at, out, rate}

  constructor(element, select) {
    this.#element = element;
    this.#select = select;
  }

  // sample takes the counts of a report.
  sample({ time, nodes }) {
    const at = Date.parse(time);
    this.#samples = new Map(nodes.map(({ name, out }) => {
      let samples = this.#samples.get(name) ?? [];
      if (samples.at(-1)?.out > out) samples = []; // the graph has restarted
      const from = samples.at(-samplesPerRate) ?? samples[0];
      const rate = from && at > from.at ? (out - from.out) * 1000 / (at - from.at) : undefined;
      return [name, [...samples.slice(1 - samplesKept), { at, out, rate }]];
    }));
  }

  draw(nodes, selected) {
    update(this.#element, nodes.map(node => [node.name, node.kind, node.inputs]), () => [this.#build(nodes)]);
    for (const node of nodes) this.#fillCard(node, node.name === selected);
    const waits = new Map(nodes.map(node => [node.name, node.held > 0 && node.waitingFor]));
    for (const { path, stream, to } of this.#edges) {
      path.classList.toggle("flowing", this.#samples.get(stream)?.at(-1).rate > 0);
      path.classList.toggle("awaited", waits.get(to) === stream);
    }
    this.#route();
  }

  #build(nodes) {
    const { layers, edges } = layOut(nodes);
    this.#cards = new Map(nodes.map(node => [node.name, this.#card(node)]));
    this.#edges = edges.map(edge => ({ ...edge, path: svg("path") }));
    const element = html("div", { class: "layers" },
      svg("svg", { class: "edges", "aria-hidden": true }, ...this.#edges.map(edge => edge.path)),
      ...layers.map(layer => html("div", { class: "layer" },
        ...layer.map(item => item.element = this.#cards.get(item.name) ?? html("div", { class: "passage" })))));
    element.style.setProperty("--widest", Math.max(0, ...layers.map(layer => layer.filter(item => item.name).length)));
    new ResizeObserver(() => this.#route()).observe(element);
    return element;
  }

  #card({ name, kind }) {
    const card = html("button", { class: "node", value: name, title: name },
      html("b", {}, name), html("span", { class: "kind" }, kind),
      html("span", { class: "rate" }),
      svg("svg", { class: "spark", viewBox: "0 0 60 20", preserveAspectRatio: "none", "aria-hidden": true }, svg("path")),
      html("span", { class: "notes" }));
    card.onclick = () => this.#select(name);
    return card;
  }

  #fillCard(node, selected) {
    const card = this.#cards.get(node.name);
    const rates = this.#samples.get(node.name).map(sample => sample.rate).filter(rate => rate !== undefined);
    const rate = rates.length ? compact(Number(rates.at(-1).toFixed(1))) : "–", most = Math.max(...rates) || 1;
    card.setAttribute("aria-pressed", selected);
    update(card.querySelector(".rate"), rate, () => [rate, html("small", {}, " rows/s")]);
    card.querySelector(".spark path").setAttribute("d",
      rates.map((rate, i) => `${i ? "L" : "M"}${60 * i / Math.max(rates.length - 1, 1)} ${19 - 17 * rate / most}`).join(""));
    const notes = [];
    if (node.rejected) notes.push(["rejected", `${compact(node.rejected)} rejected`]);
    if (node.waitingFor) notes.push(["waiting", `waits for ${node.waitingFor}`]);
    if (node.held) notes.push(["waiting", `${compact(node.held)} held`]);
    update(card.querySelector(".notes"), notes, () => notes.map(([kind, text]) => html("span", { class: kind }, text)));
    card.style.minHeight = `${card.offsetHeight}px`; // notes come and go, and the graph should not jump
  }

  #route() {
    for (const { path, route } of this.#edges) {
      let d = "", last;
      route.forEach(({ element }, i) => {
        const x = element.offsetLeft + element.offsetWidth / 2, top = element.offsetTop, bottom = top + element.parentNode.offsetHeight;
        if (last) d += `C${last.x} ${top - 6} ${x} ${last.bottom + 6} ${x} ${top}`;
        if (i < route.length - 1) d += `${last ? "L" : "M"}${x} ${top + element.offsetHeight}V${bottom}`;
        last = { x, bottom };
      });
      path.setAttribute("d", d);
    }
  }
}
