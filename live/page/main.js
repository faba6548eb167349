// Asks for the graph's stats and for the chosen node's rows, over and over. The next request waits
// for the last, so a slow browser only sees fewer frames. The choice is kept in the URL's fragment.

import { Chart } from "./chart.js";
import { byId, choices, html, update } from "./dom.js";
import { bytes, compact, time, whole } from "./format.js";
import { Graph } from "./graph.js";
import { drawTable } from "./table.js";

const pauses = { nodes: 500, rows: 250, state: 1000, typing: 250 }; // milliseconds
const patience = 30_000;
const mostSeriesButtons = 6;
const noView = { columns: [], rows: [], kept: 0, matched: 0 };

const graph = new Graph(byId("graph"), name => {
  choose({ node: name, tab: "", where: "", sort: "", metric: "" });
  byId("detail").scrollIntoView({ block: "start" });
});
const chart = new Chart(byId("chart"), byId("readout"));

let nodes = [];
let choice = readChoice();
let version = ""; // of the rows that are shown
let stale = true; // they are those of an earlier choice
let paused = false;

function readChoice() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(["node", "tab", "where", "sort", "series", "metric"].map(name => [name, given.get(name) ?? ""]));
}

const encode = parameters => new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));

function choose(changes) {
  const before = choice;
  choice = { ...choice, ...changes };
  history.replaceState(null, "", `#${encode(choice)}`);
  if (byId("where").value !== choice.where) byId("where").value = choice.where;
  if (choice.node !== before.node || choice.tab !== before.tab) drawView(noView, "");
  version = "";
  stale = true;
  drawNodes();
  refreshView();
}

// repeat runs a task again and again, and returns a function that starts it afresh at once.
function repeat(task, pause) {
  let timer, running;
  async function run() {
    clearTimeout(timer);
    running?.abort();
    const own = running = new AbortController();
    try {
      if (!document.hidden) await task(AbortSignal.any([own.signal, AbortSignal.timeout(patience)]));
    } finally {
      if (running === own) timer = setTimeout(run, pause());
    }
  }
  return run;
}

// get returns the answer's status and its JSON. The status is 0 if there was no answer.
async function get(path, signal) {
  try {
    // A browser refuses a relative URL on a page whose address holds a password.
    const response = await fetch(new URL(path, location.origin + location.pathname), { signal });
    return { status: response.status, body: response.status === 204 ? null : await response.json() };
  } catch {
    return { status: 0 };
  }
}

const currentNode = () => nodes.find(node => node.name === choice.node) ?? nodes.at(-1);

// tabsOf returns a node's tabs as [value, label].
const tabsOf = node => [
  ["rows", "Rows"],
  ...node.hasState ? [["state", "State"]] : [],
  ["rejected", node.rejected ? `Rejected ${compact(node.rejected)}` : "Rejected"],
  ...(node.sides ?? []).map(side => [side.slice(node.name.length), side.slice(node.name.length + 1)]),
];

const currentTab = () => tabsOf(currentNode()).find(([tab]) => tab === choice.tab)?.[0] ?? "rows";

function currentStream() {
  const tab = currentTab();
  return encodeURIComponent(currentNode().name + (tab === "rejected" ? ".rejected" : tab.startsWith(".") ? tab : ""));
}

function statsOf(node) {
  return [
    ["In", whole(node.in)], ["Out", whole(node.out)],
    node.rejected && ["Rejected", whole(node.rejected)],
    node.keys && ["Keys", whole(node.keys)],
    node.bytes && ["Memory", bytes(node.bytes)],
    node.held && ["Held", whole(node.held)],
    node.waitingFor && ["Waits for", node.waitingFor],
    node.clock && ["Clock, UTC", time(node.clock)],
    ...Object.entries(node.counts ?? {}).filter(([, n]) => n).map(([name, n]) => [name, whole(n)]),
  ].filter(Boolean);
}

function exampleFilter({ columns }) {
  const plain = columns.filter(({ name }) => /^\w+$/.test(name));
  const number = plain.find(({ type }) => type === "DOUBLE") ?? plain.find(({ type }) => type === "LONG");
  return number ? `Filter, as in ${number.name} > 100` : "Filter by an expression";
}

function drawNodes() {
  const node = currentNode();
  graph.draw(nodes, node?.name);
  byId("detail").hidden = !node;
  if (!node) return;
  const origin = node.inputs.length ? `${node.kind} of ${node.inputs.join(", ")}` : node.kind, stats = statsOf(node);
  update(byId("name"), node.name, () => [node.name]);
  update(byId("origin"), origin, () => [origin]);
  update(byId("stats"), stats, () => stats.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
  choices(byId("tabs"), tabsOf(node), currentTab(), tab => choose({ tab, where: "", sort: "" }));
  byId("where").placeholder = exampleFilter(node);
}

function menu(element, options, current, chosen) {
  if (document.activeElement !== element || stale) {
    update(element, options, () => options.map(value => html("option", { value }, value)));
    element.value = current;
  }
  element.onchange = () => chosen(element.value);
}

function drawChart(data) {
  byId("figure").hidden = !data;
  if (!data) return;
  const many = data.allSeries.length > mostSeriesButtons, chooseSeries = series => choose({ series });
  choices(byId("series"), many ? [] : data.allSeries.map(series => [series, series]), data.series, chooseSeries);
  byId("more-series").hidden = !many;
  menu(byId("more-series"), many ? data.allSeries : [], data.series, chooseSeries);
  menu(byId("metric"), data.metrics, data.metric, metric => choose({ metric }));
  chart.draw(data);
}

function whyEmpty(view) {
  if (view.kept) return "No row passes the filter.";
  const node = currentNode(), tab = currentTab();
  if (tab === "state") return "The state is empty.";
  if (tab === "rejected") return node.rejected ? "No row has been rejected since the start." : "No row has been rejected.";
  return node.hasState && tab === "rows" ? "No rows since the start. What the step holds is under State." : "No rows since the start.";
}

function drawView(view, emptyText) {
  drawChart(view.chart);
  drawTable(view, { rejected: choice.tab === "rejected", sort: choice.sort, setSort: sort => choose({ sort }) });
  byId("empty").hidden = view.rows.length > 0;
  byId("empty").textContent = emptyText;
  const part = view.rows.length < view.matched ? `${view.rows.length} of ` : "";
  const among = view.matched < view.kept ? `, filtered from ${whole(view.kept)}` : "";
  byId("count").textContent = `${part}${whole(view.matched)} ${view.matched === 1 ? "row" : "rows"}${among}`;
}

const refreshView = repeat(async signal => {
  if (!currentNode() || paused && !stale) return;
  const { where, sort, series, metric } = choice, state = currentTab() === "state";
  const { status, body } = await get(`page/view/${currentStream()}?${encode({ state, known: version, where, sort, series, metric })}`, signal);
  if (signal.aborted || status === 0 || status === 429) return;
  byId("error").hidden = status < 400;
  if (status >= 400) byId("error").textContent = body.error;
  if (status !== 200) return;
  drawView(body, whyEmpty(body));
  version = body.version;
  stale = false;
  byId("download").href = `nodes/${currentStream()}/${state ? "state" : "rows"}?${encode({ where, sort, format: "csv" })}`;
  byId("download").download = `${currentNode().name}.csv`;
}, () => choice.tab === "state" ? pauses.state : pauses.rows);

const refreshNodes = repeat(async signal => {
  const { status, body } = await get("nodes", signal);
  if (signal.reason?.name === "AbortError" || status === 429) return;
  const live = status === 200, word = live ? "live" : "reconnecting";
  document.body.classList.toggle("offline", !live);
  byId("connection").classList.toggle("live", live);
  update(byId("connection"), word, () => [word]);
  if (!live) return;
  const first = !nodes.length, problems = body.problems ?? [];
  nodes = body.nodes;
  document.title = body.title ? `${body.title} · weir` : "weir";
  update(byId("title"), body.title, () => [body.title]);
  update(byId("problems"), problems, () => problems.map(text => html("li", {}, text)));
  graph.sample(body);
  drawNodes();
  if (first) refreshView();
}, () => pauses.nodes);

let typing;
byId("where").value = choice.where;
byId("where").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => choose({ where: byId("where").value }), pauses.typing);
};
byId("pause").onclick = () => byId("pause").setAttribute("aria-pressed", paused = !paused);
addEventListener("hashchange", () => choose(readChoice()));
refreshNodes();
