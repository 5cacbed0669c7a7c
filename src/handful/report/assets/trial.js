// The try-it panel. Users' text reaches the page only as text nodes and values.
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function control({ kind, levels }) {
  if (kind === "word") return element("textarea", { rows: 3 });
  if (kind !== "category") return element("input", { placeholder: "missing", spellcheck: false });
  const options = levels.map(([value, shown]) => new Option(shown, value));
  return element("select", {}, ...options, new Option("(other)", ""));
}

const controls = REPORT.fields.map(control);

function fillTypical() {
  const place = byId("typical").selectedIndex;
  controls.forEach((it, at) => (it.value = REPORT.fields[at].typical[place]));
}

function typedRow(model) {
  const row = Array(controls.length);
  for (const at of model.fields) row[at] = { ...REPORT.fields[at], value: controls[at].value };
  return row;
}

const numberCell = (text) => element("td", { className: "number" }, text);
const brief = (value) => String(Number(value.toPrecision(6))).replace("-", "−");

function bidRows(bids, model) {
  const { highest, winner, shares } = auction(bids, model, REPORT.classes.length);
  const rows = REPORT.classes.map(([name, colour], at) => {
    const bar = element("span", { style: `width: ${100 * shares[at]}%; background: ${colour}` });
    return element(
      "tr",
      { className: at === winner ? "winner" : "" },
      element("td", {}, name),
      numberCell(highest[at] === -Infinity ? "none" : brief(highest[at])),
      element("td", { className: "bar" }, bar),
      numberCell(`${(100 * shares[at]).toFixed(1)}%`),
    );
  });
  return [REPORT.classes[winner][0], rows];
}

function axisRows(values) {
  const row = (it, at) => [element("td", {}, `Axis ${at + 1}`), numberCell(brief(it))];
  return ["Its place in the picture", values.map((it, at) => element("tr", {}, ...row(it, at)))];
}

function showOutcome() {
  const place = byId("model").selectedIndex;
  const model = REPORT.models[place];
  let [outcome, rows] = [
    "This model is so sensitive to rounding that a browser might give another answer than " +
      "“handful predict”. Use that command, or choose a smaller model.",
    [],
  ];
  try {
    const values = FORMULAS[place]?.(typedRow(model));
    if (values) [outcome, rows] = model.actions ? bidRows(values, model) : axisRows(values);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    outcome = error.message;
  }
  Object.assign(byId("outcome"), { textContent: outcome, className: rows.length ? "" : "problem" });
  byId("values").tBodies[0].replaceChildren(...rows);
}

function showFields(place) {
  const labelled = (at) => element("label", {}, REPORT.fields[at].name, controls[at]);
  byId("fields").replaceChildren(...REPORT.models[place].fields.map(labelled));
  showOutcome();
}

byId("fields").addEventListener("input", showOutcome);
byId("typical").addEventListener("change", () => {
  fillTypical();
  showOutcome();
});
