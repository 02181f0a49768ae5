// Draws each figure from the JSON beside it, in the colours of the reader's theme.

const SYSTEM_COLOURS = ["--accent", "--baseline", "--second"];
const CATEGORY_COLOURS = [
  "#4e8fd9",
  "#f08c2e",
  "#e0525a",
  "#2fb5a5",
  "#5da93f",
  "#d9b525",
  "#a873d1",
  "#f291bb",
  "#a3775c",
];

function draw(section) {
  const node = section.querySelector(".plot");
  const [views, given] = JSON.parse(section.querySelector("script").textContent);
  const style = getComputedStyle(node);
  const colour = (name) => style.getPropertyValue(name);

  const painted = (trace, place) => {
    if (trace.mode !== "markers")
      return { ...trace, marker: { color: colour(SYSTEM_COLOURS[place]) } };
    const color = CATEGORY_COLOURS[trace.meta] ?? colour("--baseline");
    return { ...trace, marker: { color, size: 7, opacity: 0.85 } };
  };
  const traces = views[section.querySelector("select")?.selectedIndex ?? 0].map(painted);
  const axis = {
    gridcolor: colour("--line"),
    zeroline: false,
    automargin: true,
    ticklabelstandoff: 4,
  };
  const layout = {
    hovermode: "x unified",
    ...given,
    width: node.clientWidth,
    height: node.clientHeight,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    paper_bgcolor: colour("--surface"),
    plot_bgcolor: colour("--surface"),
    font: { family: style.fontFamily, color: colour("--muted") },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    xaxis: { ...axis, showgrid: false, ...given.xaxis },
    yaxis: { ...axis, ...given.yaxis },
  };
  Plotly.react(node, traces, layout, { displayModeBar: false, showTips: false });
}

for (const section of document.querySelectorAll("section:has(.plot)")) {
  const redraw = () => draw(section);
  new ResizeObserver(redraw).observe(section);
  section.addEventListener("change", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}
