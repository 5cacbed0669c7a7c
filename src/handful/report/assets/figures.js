// Drawing, printing and downloading figures. None is wider than a sheet of paper, so none has to
// be drawn again for printing.
const NARROW = 600; // pixels, below which a picture has no room for its formulas
const drawn = new Map(); // by id: the figure, and the width of the box that it was drawn for

const isPicture = (id) => !(id in REPORT.figures);

function config(id, { scene }) {
  return {
    displaylogo: false,
    typesetMath: false,
    scrollZoom: false, // the wheel scrolls the page
    displayModeBar: isPicture(id) && "hover",
    // Naming the buttons leaves out Plotly's own for uploading a figure.
    modeBarButtons: [scene ? ["tableRotation", "zoom3d", "resetViews"] : ["resetViews"]],
  };
}

function legendHeight(data, width) {
  const lengths = data.filter((it) => it.name).map((it) => it.name.length);
  const across = Math.floor((width - 70) / (45 + 7 * Math.max(...lengths)));
  return 20 * Math.ceil(lengths.length / Math.max(1, across));
}

function fitToWidth(id, { data, layout }, width) {
  layout.width = Math.max(width, layout.meta?.least_width ?? 0);
  if (!isPicture(id)) layout.dragmode = false;
  if (id !== "picture") return;
  layout.height = Math.min(580, width + 20) + legendHeight(data, width);
  if (width >= NARROW) return;
  layout.annotations = layout.annotations.filter((it) => it.name !== "formulas");
  [layout.xaxis, layout.yaxis].forEach((it, at) => {
    if (it?.title.text) it.title.text = `Axis ${at + 1}`;
  });
}

async function draw(id, figure) {
  const plot = byId(id);
  const width = plot.parentElement.clientWidth;
  const copy = structuredClone(figure); // Plotly writes to what it is given
  drawn.set(id, { figure, width });
  fitToWidth(id, copy, width);
  plot.style.height = `${copy.layout.height}px`;
  // Plotly.react would keep the last figure's ranges for "Reset views", and lose the camera.
  await Plotly.newPlot(plot, copy.data, copy.layout, config(id, copy.layout));
  plot.dispatchEvent(new Event("drawn"));
}

async function redrawResized() {
  for (const [id, { figure, width }] of drawn) {
    const now = byId(id).parentElement.clientWidth;
    if (now && now !== width) await draw(id, figure);
  }
}

function downloadFigure({ id, data, layout }) {
  const needsKey = isPicture(id) && !layout.showlegend; // on the page, panels share one
  const height = layout.height + (needsKey ? legendHeight(data, layout.width) : 0);
  const figure = { data, layout: { ...layout, showlegend: layout.showlegend || needsKey } };
  const options = { format: "svg", filename: `${REPORT.run}-${id}`, width: layout.width, height };
  return Plotly.downloadImage(figure, options);
}

// A browser discards a WebGL scene once it is on the screen, and would print a blank. Plotly has
// no setting to keep it.
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
  return getContext.call(this, kind, { ...options, preserveDrawingBuffer: true });
};

for (const box of document.querySelectorAll(".plot")) {
  const plot = box.firstElementChild;
  box.querySelector(".download").onclick = () => downloadFigure(plot);
  // A scene swallows the wheel even when it does not zoom.
  box.addEventListener("wheel", (event) => event.stopPropagation(), { capture: true, passive: true });
  // A finger scrolls past a picture until it asks to explore it.
  box.querySelector(".explore")?.addEventListener("click", ({ target }) => {
    target.textContent = box.classList.toggle("explored") ? "Done" : "Explore";
  });
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => matchMedia("print").matches || redrawResized(), 200);
});
addEventListener("beforeprint", () => {
  for (const it of document.querySelectorAll("details")) it.open = true;
});
