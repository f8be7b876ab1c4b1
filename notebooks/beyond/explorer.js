// Filters the runs in RUNS, draws each as a point, and offers the selection as a CSV file.
const FILTERS = Object.keys(RUNS.names);
const ALL = "";
// More points than this would make the page slow, and say little.
const MOST_POINTS = 4000;
const root = document.getElementById("explorer");
const asked = new URLSearchParams(location.search);
const everyRow = RUNS.seed.map((_, row) => row);
const valueOf = (name, row) => RUNS.names[name][RUNS.codes[name][row]];
const distinct = (values) => [...new Set(values)].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

function add(tag, properties, parent = root) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const controls = add("div", { className: "controls" });
const menus = {};
for (const name of ["exhibit", ...FILTERS]) {
  const label = add("label", { textContent: name[0].toUpperCase() + name.slice(1) }, controls);
  menus[name] = add("select", { name, onchange: () => update(name === "exhibit") }, label);
}
const summary = add("p", { role: "status" });
const download = add("button", { className: "btn btn-sm btn-outline-primary", textContent: "Download these runs (CSV)" });
const chart = add("div", { id: "explorer-chart" });

function fill(menu, entries, chosen) {
  menu.replaceChildren(new Option("All", ALL), ...entries.map(([value, text]) => new Option(text, value)));
  menu.value = entries.some(([value]) => value === chosen) ? chosen : ALL;
}

// The rows that pass every filter, but for one that is left open so that its menu can offer the alternatives.
function selected(open) {
  const exhibit = RUNS.exhibits[menus.exhibit.value];
  const runs = exhibit && new Set(exhibit.runs);
  const active = FILTERS.filter((name) => name !== open && menus[name].value !== ALL).map((name) => [name, menus[name].value]);
  return everyRow.filter((row) => (!runs || runs.has(RUNS.run[row])) && active.every(([name, value]) => valueOf(name, row) === value));
}

function draw(rows) {
  // A line of the chart stands for the first thing that still varies.
  const by = ["data", "method", "protocol", "setting", "task"].find((name) => distinct(rows.map((row) => valueOf(name, row))).length > 1) ?? "task";
  const shown = rows.filter((_, place) => place % Math.ceil(rows.length / MOST_POINTS) === 0);
  const lines = distinct(rows.map((row) => valueOf(by, row)));
  const mean = (line) => {
    const own = rows.filter((row) => valueOf(by, row) === line);
    return own.reduce((sum, row) => sum + RUNS.accuracy[row], 0) / own.length;
  };
  const ink = getComputedStyle(root).color;
  const points = {
    x: shown.map((row) => RUNS.accuracy[row]),
    y: shown.map((row) => lines.indexOf(valueOf(by, row)) + (((row * 0.618) % 1) - 0.5) / 2),
    text: shown.map((row) => [...FILTERS.map((name) => valueOf(name, row)), `seed ${RUNS.seed[row]}`].join("<br>")),
    hovertemplate: "%{x:.1f}%<br>%{text}<extra></extra>",
    mode: "markers",
    marker: { color: "#2b83c6", size: 6, opacity: 0.55 },
  };
  const means = {
    x: lines.map(mean),
    y: lines.map((_, place) => place),
    hovertemplate: "Mean %{x:.1f}%<extra></extra>",
    mode: "markers",
    marker: { symbol: "line-ns-open", size: 24, color: ink, line: { width: 2 } },
  };
  const layout = {
    height: 90 + 40 * lines.length,
    margin: { t: 10, r: 10, b: 45, l: 10 },
    showlegend: false,
    font: { color: ink },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    xaxis: { title: { text: "Accuracy (%)" }, gridcolor: "#8884", zeroline: false, fixedrange: true },
    yaxis: {
      tickvals: means.y, ticktext: lines.map((line) => line.replaceAll(", ", "<br>")), range: [lines.length - 0.5, -0.5],
      automargin: true, showgrid: false, zeroline: false, fixedrange: true,
    },
  };
  Plotly.react(chart, [points, means], layout, { displayModeBar: false, responsive: true });
  const thinned = shown.length < rows.length ? ` Only ${shown.length.toLocaleString("en")} are drawn; narrow the selection to see all.` : "";
  summary.textContent = `${rows.length.toLocaleString("en")} accuracies, by ${by}.${thinned}`;
}

function update(reset) {
  for (const name of reset ? FILTERS : []) menus[name].value = ALL;
  for (const name of FILTERS) {
    fill(menus[name], distinct(selected(name).map((row) => valueOf(name, row))).map((value) => [value, value]), menus[name].value);
  }
  const chosen = Object.entries(menus).map(([name, menu]) => [name, menu.value]).filter(([, value]) => value !== ALL);
  history.replaceState(null, "", `?${new URLSearchParams(chosen)}`);
  draw(selected());
}

download.onclick = () => {
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
  const lines = selected().map((row) => [...FILTERS.map((name) => quoted(valueOf(name, row))), RUNS.seed[row], RUNS.accuracy[row], RUNS.keys[RUNS.run[row]]]);
  const text = [[...FILTERS, "seed", "accuracy", "key"], ...lines].map((cells) => `${cells.join(",")}\n`).join("");
  Object.assign(document.createElement("a"), { download: "runs.csv", href: URL.createObjectURL(new Blob([text], { type: "text/csv" })) }).click();
};

fill(menus.exhibit, Object.entries(RUNS.exhibits).map(([anchor, { title }]) => [anchor, title]), asked.get("exhibit"));
for (const name of FILTERS) fill(menus[name], RUNS.names[name].map((value) => [value, value]), asked.get(name));
update(false);
new MutationObserver(() => draw(selected())).observe(document.documentElement, { attributeFilter: ["data-theme"] });
