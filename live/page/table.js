// Draws the rows of a view.

import { byId, html, update } from "./dom.js";
import { columnFormat, time } from "./format.js";

const isNumber = type => type === "DOUBLE" || type === "LONG";

// nextSort steps a column through descending, ascending and no order.
const nextSort = (sort, name) => sort === `${name} desc` ? `${name} asc` : sort === `${name} asc` ? "" : `${name} desc`;

function header({ name, type }, sort, setSort) {
  const button = html("button", { title: type }, name);
  button.onclick = () => setSort(nextSort(sort, name));
  const order = sort === `${name} desc` ? "descending" : sort === `${name} asc` ? "ascending" : undefined;
  return html("th", { class: isNumber(type) ? "number" : undefined, "aria-sort": order }, button);
}

function dataCell(row, c, { type, write }, isReason) {
  const shown = text => text === null ? "null" : write(text);
  const text = row.cells[c], was = row.was?.[c], changed = was !== undefined;
  const classes = [isNumber(type) && "number", text === null && "null", changed && "revised", isReason && "reason"];
  return html("td", { class: classes.filter(Boolean).join(" "), title: changed ? `${text}, was ${was}` : text ?? undefined },
    ...changed ? [html("s", {}, shown(was)), html("mark", {}, shown(text))] : [shown(text)]);
}

// drawTable puts the reason of a rejected row, which is its last column, first.
export function drawTable({ columns, rows }, { rejected, sort, setSort }) {
  const order = [...columns.keys()], reason = rejected ? order.pop() : -1;
  if (reason >= 0) order.unshift(reason);
  const formats = columns.map(({ type }, c) => ({ type, ...columnFormat(type, rows.flatMap(row => [row.cells[c], row.was?.[c]])) }));
  const dates = new Set(formats.map(format => format.note).filter(Boolean));
  if (dates.size > 1) formats.filter(format => format.note).forEach(format => format.write = time);
  byId("date").textContent = dates.size === 1 ? `${[...dates][0]}, UTC` : "";
  update(byId("columns"), [columns, sort], () => order.map(c => header(columns[c], sort, setSort)));
  update(byId("rows"), [columns, rows], () => rows.map(row => html("tr", {}, ...order.map(c => dataCell(row, c, formats[c], c === reason)))));
  byId("legend").hidden = !rows.some(row => row.was);
}
