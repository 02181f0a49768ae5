// Line charts, drawn by Plotly. It is large, so only a page with a chart loads it.

import { el } from "../dom.js";

const COLOURS = ["--accent", "--second"];

/** A node whose `draw({name: [[x, y], …]})` can be called again with more points. */
export function lineChart(label, xaxis, yaxis) {
  const node = el("div.chart", { role: "img", "aria-label": label });
  let lines;
  node.draw = async (given) => {
    lines = given;
    await import("../plotly.min.js");
    if (node.isConnected) plot(node, lines, xaxis, yaxis);
  };
  node.addEventListener("redraw", () => lines && node.draw(lines));
  // Plotly needs the node's size, so this also makes the first drawing, once it is on the page.
  new ResizeObserver(() => node.dispatchEvent(new Event("redraw"))).observe(node);
  return node;
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const node of document.querySelectorAll(".chart")) node.dispatchEvent(new Event("redraw"));
});

function plot(node, lines, xaxis, yaxis) {
  const style = getComputedStyle(node);
  const colour = (name) => style.getPropertyValue(name);
  const grid = { gridcolor: colour("--line"), zerolinecolor: colour("--line") };
  const axis = { ...grid, fixedrange: true, automargin: true, ticklabelstandoff: 6 };
  const traces = Object.entries(lines).map(([name, points], place) => ({
    name,
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    mode: "lines+markers",
    marker: { size: 5 },
    cliponaxis: false,
    line: { color: colour(COLOURS[place]), width: 2 },
  }));
  const layout = {
    width: node.clientWidth,
    height: node.clientHeight,
    margin: { l: 36, r: 8, t: 24, b: 24 },
    paper_bgcolor: colour("--surface"),
    plot_bgcolor: colour("--surface"),
    font: { family: style.fontFamily, color: colour("--muted") },
    hovermode: "x unified",
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    xaxis: { ...axis, showgrid: false, zeroline: false, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
  Plotly.react(node, traces, layout, { displayModeBar: false });
}
