// Drawing the figures, and switching between models and folds.
const CLICKABLE = ["scores", "front"].filter((name) => name in REPORT.figures);
const CONFIG = {
  displaylogo: false,
  typesetMath: false,
  // Naming the buttons leaves out Plotly's own for uploading a figure.
  modeBarButtons: [["resetViews"]],
};

async function draw(name, figure) {
  const plot = byId(name);
  const isPicture = !(name in REPORT.figures);
  const { data, layout } = structuredClone(figure); // Plotly writes to what it is given
  if (!isPicture) layout.dragmode = false;
  await Plotly.react(plot, data, layout, { ...CONFIG, displayModeBar: isPicture && "hover" });
  if (plot.querySelector(":scope > button")) return;
  const size = { width: plot.clientWidth, height: layout.height };
  const onclick = () => Plotly.downloadImage(plot, { format: "svg", filename: name, ...size });
  plot.append(element("button", { onclick }, "Download SVG"));
}

// Only the first picture has whole traces. The others differ from it in their places alone.
function picture(place) {
  const { data, layout } = REPORT.pictures[place];
  return { data: REPORT.pictures[0].data.map((it, at) => ({ ...it, ...data[at] })), layout };
}

function markPoint(name, place) {
  const last = byId(name).data.length - 1;
  const at = byId(name).data[last].customdata.indexOf(place);
  return Plotly.restyle(name, { selectedpoints: [at < 0 ? [] : [at]] }, last);
}

async function showModel(place) {
  byId("model").selectedIndex = place;
  document.querySelectorAll("[data-model]").forEach((it, at) => (it.hidden = at !== place));
  showFields(place);
  await Promise.all(CLICKABLE.map((name) => markPoint(name, place)));
  if (REPORT.pictures) await draw("picture", picture(place));
}

// A baseline's point can lie under a model's, and take its click.
function showClicked(name, point) {
  const { x, customdata } = byId(name).data.at(-1);
  const place = point.customdata ?? customdata[x.indexOf(Math.round(point.x))];
  if (place !== undefined) showModel(place);
}

const showFold = () => draw("held-out", REPORT.folds[byId("fold").selectedIndex]);

async function start() {
  for (const [name, { layout }] of Object.entries(REPORT.figures)) {
    byId(name).style.height = `${layout.height}px`;
  }
  for (const name of CLICKABLE) {
    await draw(name, REPORT.figures[name]);
    byId(name).on("plotly_click", ({ points: [point] }) => showClicked(name, point));
  }
  fillTypical();
  await showModel(REPORT.chosen);
  byId("model").addEventListener("change", (event) => showModel(event.target.selectedIndex));
  byId("fold")?.addEventListener("change", showFold);
  const rest = Object.entries(REPORT.figures).filter(([name]) => !CLICKABLE.includes(name));
  const steps = rest.map((it) => () => draw(...it));
  for (const step of REPORT.folds ? [showFold, ...steps] : steps) {
    await new Promise((resume) => setTimeout(resume)); // the page answers between figures
    await step();
  }
  document.body.dataset.ready = "";
}

addEventListener("beforeprint", () => {
  for (const it of document.querySelectorAll("details")) it.open = true;
});
start();
