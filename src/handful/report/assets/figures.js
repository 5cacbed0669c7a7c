// Drawing, turning, printing and downloading figures. None is wider than a sheet of paper, so none
// has to be drawn again for printing.
const NARROW = 600; // pixels, below which a picture has no room for its formulas
const CONFIG = { displayModeBar: false, typesetMath: false, scrollZoom: false, showTips: false };
const drawn = new Map(); // by id: the figure, the width of its box, and the view of any scene

const isPicture = (id) => byId(id).parentElement.classList.contains("picture");

function legendHeight(data, width) {
  const lengths = data.filter((trace) => trace.name).map((trace) => trace.name.length);
  const across = Math.floor((width - 70) / (45 + 7 * Math.max(...lengths)));
  return 20 * Math.ceil(lengths.length / Math.max(1, across));
}

function fitToWidth(id, { data, layout }, width) {
  layout.width = Math.max(width, layout.meta?.least_width ?? 0);
  if (!isPicture(id)) layout.dragmode = false;
  if (!isPicture(id) || !layout.showlegend) return;
  layout.height = Math.min(530, width) + legendHeight(data, width);
  if (width >= NARROW) return;
  layout.annotations = layout.annotations.filter((note) => note.name !== "formulas");
  layout.margin.b = 10;
  [layout.xaxis, layout.yaxis].forEach((axis, at) => {
    if (axis?.title.text) axis.title.text = `Axis ${at + 1}`;
  });
}

function asShown(id) {
  const { figure, width, view } = drawn.get(id);
  const copy = structuredClone(figure); // Plotly writes to what it is given
  fitToWidth(id, copy, width);
  return { ...(view ? flatten(copy, view) : copy), config: CONFIG };
}

async function draw(id, figure, view, hidden = []) {
  const [plot, { scene }] = [byId(id), figure.layout];
  const width = plot.parentElement.clientWidth;
  drawn.set(id, { figure, width, view: scene && (view ?? firstView(scene)) });
  plot.parentElement.classList.toggle("scene", Boolean(scene));
  const shown = asShown(id);
  for (const at of scene ? [] : hidden) shown.data[at].visible = "legendonly";
  plot.style.height = `${shown.layout.height}px`;
  await Plotly.newPlot(plot, shown); // Plotly.react would keep the last figure's first ranges
  if (scene) plot.on("plotly_restyle", () => changeView(id, { hidden: hiddenClasses(plot) }));
  plot.dispatchEvent(new Event("drawn"));
}

const hiddenClasses = ({ data }) =>
  data.filter((trace) => trace.visible === "legendonly").map((trace) => trace.legendgroup);

function changeView(id, change) {
  Object.assign(drawn.get(id).view, change);
  return Plotly.react(id, asShown(id));
}

function turnByDragging(id, press) {
  if (!drawn.get(id)?.view || press.button || press.target.closest(".legend")) return;
  const { turn, tilt } = drawn.get(id).view;
  const dragging = new AbortController();
  const follow = (event, act) => addEventListener(event, act, { signal: dragging.signal });
  follow("pointermove", ({ clientX, clientY }) =>
    changeView(id, {
      turn: turn - (clientX - press.clientX) / 100,
      tilt: Math.min(Math.max(tilt + (clientY - press.clientY) / 100, 0), Math.PI / 2),
      isTurning: true,
    }),
  );
  for (const event of ["pointerup", "pointercancel"]) {
    follow(event, () => {
      dragging.abort();
      changeView(id, { isTurning: false });
    });
  }
}

async function redrawResized() {
  for (const [id, { figure, width, view }] of drawn) {
    const now = byId(id).parentElement.clientWidth;
    const hidden = byId(id).data.flatMap((trace, at) => (trace.visible === "legendonly" ? at : []));
    if (now && now !== width) await draw(id, figure, view, hidden);
  }
}

// A picture's file has a legend of whole names, though the page shortens them or shares one.
function downloadFigure({ id, data, layout }) {
  let { width, height } = layout;
  if (isPicture(id)) {
    height -= layout.showlegend ? legendHeight(data, width) : 0;
    data = data.map((trace) => ({ ...trace, name: trace.meta?.name ?? trace.name }));
    width = Math.max(width, ...data.map((trace) => 120 + 8 * (trace.name?.length ?? 0)));
    height += legendHeight(data, width);
    layout = { ...layout, showlegend: true };
  }
  const options = { format: "svg", filename: `${id in REPORT.figures ? REPORT.run : shownModel().name}-${id}`, width, height };
  return Plotly.downloadImage({ data, layout }, options);
}

const TOOLS = {
  download: (id) => downloadFigure(byId(id)),
  reset: (id) => draw(id, drawn.get(id).figure),
  closer: (id) => changeView(id, { zoom: drawn.get(id).view.zoom * 1.5 }),
  further: (id) => changeView(id, { zoom: drawn.get(id).view.zoom / 1.5 }),
  // A finger scrolls past a picture until it asks to explore it.
  explore(id, button) {
    button.textContent = byId(id).parentElement.classList.toggle("explored") ? "Done" : "Explore";
  },
};

for (const plot of document.querySelectorAll(".plot > div")) {
  plot.addEventListener("pointerdown", (press) => turnByDragging(plot.id, press));
  for (const button of plot.nextElementSibling.children) {
    button.onclick = () => TOOLS[button.className](plot.id, button);
  }
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => matchMedia("print").matches || redrawResized(), 200);
});
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
