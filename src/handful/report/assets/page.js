// Switching between models and folds, and coming back to the page as it was left.
const CLICKABLE = ["scores", "lengths"].filter((name) => name in REPORT.figures);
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
  const { figures, isValidated } = shownModel();
  for (const section of document.querySelectorAll(".held-out")) section.hidden = !isValidated;
  const own = Object.entries(figures).filter(([name]) => byId(name));
  for (const [name, figure] of own) byId(name).closest("figure").hidden = !figure;
  await showFields();
  await Promise.all(CLICKABLE.filter((name) => drawn.has(name)).map(markPoint));
  if (REPORT.pictures) await draw("picture", picture(place));
  await drawInTurn(own.filter(([, figure]) => figure), () => place === byId("model").selectedIndex);
}

// The page answers between figures, and so another model may be chosen meanwhile.
async function drawInTurn(figures, isWanted = () => true) {
  for (const [name, { layout }] of figures) byId(name).style.height = `${layout.height}px`;
  for (const entry of figures) {
    await new Promise((resume) => setTimeout(resume));
    if (isWanted()) await draw(...entry);
  }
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

function download(text, name) {
  element("a", { href: URL.createObjectURL(new Blob([text])), download: name }).click();
}

// The panels as the page has laid them out, each under its title.
function downloadEffects(button) {
  const panels = button.closest("[data-model]").querySelector(".effects");
  for (const details of panels.querySelectorAll("details")) details.open = true;
  const whole = panels.getBoundingClientRect();
  const sheet = svgElement("svg", { width: whole.width, height: whole.height, "font-family": "sans-serif" });
  for (const curve of panels.querySelectorAll("svg")) {
    const title = curve.previousElementSibling;
    const { left, top } = curve.getBoundingClientRect();
    const place = svgElement("g", { transform: `translate(${left - whole.left} ${top - whole.top})` });
    const name = svgElement("text", { y: -4, "font-size": 12 });
    name.textContent = title.textContent;
    // A long title, which the page wraps, is squeezed into one line.
    if (title.clientHeight > 24) name.setAttribute("textLength", curve.clientWidth);
    place.append(name, curve.cloneNode(true));
    sheet.append(place);
  }
  download(new XMLSerializer().serializeToString(sheet), `${shownModel().name}-effects.svg`);
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const attribute of Object.entries(attributes)) made.setAttribute(...attribute);
  return made;
}

function downloadExport({ target, suffix }) {
  const { exports, name } = shownModel();
  download(exports[target], `${name.replaceAll("-", "_")}.${suffix}`); // a name that Python can import
}

async function copyCommand(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  try {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // the browser leaves the copying to the user
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function listen() {
  byId("model").addEventListener("change", showModel);
  byId("fold")?.addEventListener("change", showFold);
  for (const event of ["input", "change"]) addEventListener(event, remember);
  for (const button of document.querySelectorAll(".copy")) button.onclick = () => copyCommand(button);
  for (const button of document.querySelectorAll(".download-effects")) {
    button.onclick = () => downloadEffects(button);
  }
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
  restore();
  listen();
  await Promise.all([showModel(), drawInTurn(Object.entries(REPORT.figures))]);
  if (REPORT.folds) await showFold();
  document.body.dataset.ready = "";
}

start();
