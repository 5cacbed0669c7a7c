// Switching between models and folds, and coming back to the page as it was left.
const CLICKABLE = ["scores", "front"].filter((name) => name in REPORT.figures);
const MENUS = ["model", "fold"].map(byId).filter(Boolean);

// Only the first picture has whole traces. The others differ from it in their places alone.
function picture(place) {
  const { data, layout } = REPORT.pictures[place];
  return { data: REPORT.pictures[0].data.map((trace, at) => ({ ...trace, ...data[at] })), layout };
}

function markPoint(name) {
  const last = byId(name).data.length - 1;
  const at = byId(name).data[last].customdata.indexOf(byId("model").selectedIndex);
  return Plotly.restyle(name, { selectedpoints: [at < 0 ? [] : [at]] }, last);
}

async function showModel() {
  const place = byId("model").selectedIndex;
  for (const part of document.querySelectorAll("[data-model]")) {
    part.hidden = Number(part.dataset.model) !== place;
  }
  for (const aside of document.querySelectorAll(".of-saved")) aside.hidden = place === REPORT.chosen;
  await showFields();
  await Promise.all(CLICKABLE.filter((name) => drawn.has(name)).map(markPoint));
  if (REPORT.pictures) await draw("picture", picture(place));
}

// A baseline's point can lie under a model's, and take its click.
function showClicked(name, point) {
  const { x, customdata } = byId(name).data.at(-1);
  const place = point.customdata ?? customdata[x.indexOf(Math.round(point.x))];
  if (place === undefined) return;
  byId("model").selectedIndex = place;
  remember();
  showModel();
}

function showFold() {
  const panels = REPORT.folds[byId("fold").selectedIndex];
  const boxes = byId("held-out").querySelectorAll(".plot");
  boxes.forEach((box, at) => (box.hidden = at >= panels.length));
  return Promise.all(panels.map((panel, at) => draw(`held-out-${at + 1}`, panel)));
}

function remember() {
  const places = MENUS.map((menu) => menu.selectedIndex);
  history.replaceState({ key: REPORT.key, places, row: typedRow() }, "");
}

function restore() {
  if (history.state?.key !== REPORT.key) return; // another run has replaced the file
  MENUS.forEach((menu, at) => (menu.selectedIndex = history.state.places[at]));
  restoreRow(history.state.row);
}

function downloadExport({ target, suffix }) {
  const { exports, name } = shownModel();
  const href = URL.createObjectURL(new Blob([exports[target]]));
  // With underscores, so that Python can import it.
  element("a", { href, download: `${name.replaceAll("-", "_")}.${suffix}` }).click();
}

function copyCommand(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  navigator.clipboard?.writeText(button.previousElementSibling.textContent).catch(() => {});
}

function listen() {
  byId("model").addEventListener("change", showModel);
  byId("fold")?.addEventListener("change", showFold);
  for (const event of ["input", "change"]) addEventListener(event, remember);
  for (const button of document.querySelectorAll(".copy")) button.onclick = () => copyCommand(button);
  for (const button of document.querySelectorAll("[data-target]")) {
    button.onclick = () => downloadExport(button.dataset);
  }
  for (const name of CLICKABLE) {
    byId(name).addEventListener("drawn", () => {
      byId(name).on("plotly_click", ({ points: [point] }) => showClicked(name, point));
      markPoint(name);
    });
  }
}

async function start() {
  for (const [name, { layout }] of Object.entries(REPORT.figures)) {
    byId(name).style.height = `${layout.height}px`;
  }
  restore();
  listen();
  await showModel();
  const steps = Object.entries(REPORT.figures).map((entry) => () => draw(...entry));
  for (const step of REPORT.folds ? [showFold, ...steps] : steps) {
    await new Promise((resume) => setTimeout(resume)); // the page answers between figures
    await step();
  }
  document.body.dataset.ready = "";
}

start();
