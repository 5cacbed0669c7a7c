// The try-it panel. Users' text reaches the page only as text nodes and values.
//
// The task's own script has `describe({values, typical, results}, details)`. It is given the formulas'
// values for the typed row and for a typical one, and the results of the model's compiled rule. It
// gives a headline, a table's header and rows, any figure, and what reasons.js is to explain.
const byId = (id) => document.getElementById(id);
const shownModel = () => REPORT.models[byId("model").selectedIndex];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tableRow(cells, tag = "td") {
  return element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
}

// From `start` to `end`, as shares of its cell.
function bar(start, end, colour) {
  const style = `margin-left: ${100 * start}%; width: ${100 * (end - start)}%; background: ${colour}`;
  return element("span", { className: "bar", style });
}

function control({ type, levels }) {
  const fresh = { autocomplete: "off" }; // a browser would restore values by position
  if (type === "word") return element("textarea", { ...fresh, rows: 3 });
  if (type !== "category") {
    return element("input", { ...fresh, placeholder: "missing", spellcheck: false });
  }
  const options = levels.map(([value, shown]) => new Option(shown, value));
  return element("select", fresh, ...options, new Option("(other)"), new Option("(missing)", ""));
}

const controls = REPORT.fields.map(control);
const OWN_VALUES = REPORT.bands.length; // the last place in the menu of typical values

function fillTypical() {
  const place = byId("typical").selectedIndex;
  controls.forEach((input, at) => (input.value = REPORT.fields[at].typical[place]));
}

// Once the row is the user's own, boxes out of sight must not lend it a class's typical values.
function adoptValues() {
  if (byId("typical").selectedIndex === OWN_VALUES) return;
  byId("typical").selectedIndex = OWN_VALUES;
  for (const input of controls) if (!input.isConnected) input.value = "";
}

// The fields of other models stay empty.
function rowOf(model, valueAt) {
  return REPORT.fields.map((field, at) => ({ ...field, value: model.fields.includes(at) ? valueAt(at) : "" }));
}

function isFarOutside(field) {
  if (!field.range || Cells.missing(field)) return false;
  const [low, high] = field.range;
  const [value, margin] = [Cells.number(field, 0), (high - low) / 2];
  return value < low - margin || value > high + margin || (low > 0 && value < low / 10);
}

function remarksOn(fields) {
  const remarks = fields.filter(isFarOutside).map(({ name, range }) => {
    const [low, high] = range.map((end) => end.toLocaleString("en", { maximumSignificantDigits: 15 }));
    const outside = `${name} is far outside the training rows (about ${low} to ${high}).`;
    return `${outside} Check its units: this result cannot be trusted.`;
  });
  const empty = fields.filter((field) => !["word", "category"].includes(field.type) && Cells.missing(field));
  if (empty.length) remarks.push(`Counted as missing: ${empty.map((field) => field.name).join(", ")}.`);
  return remarks;
}

function outcomeOf(model) {
  if (!model.isStable) {
    throw new RangeError(
      "This model is so sensitive to rounding that a browser might give another answer than " +
        "“handful predict”. Use that command, or choose a smaller model.",
    );
  }
  const row = rowOf(model, (at) => controls[at].value);
  const [values, typical] = [row, rowOf(model, (at) => REPORT.fields[at].usual)].map(calculate);
  const own = (all) => model.formulas.map((at) => all[at]);
  const results = RULES[REPORT.models.indexOf(model)](row, own(values));
  const outcome = describe({ values: own(values), typical: own(typical), results }, model.details);
  return {
    ...outcome,
    why: outcome.why ? reasons(outcome.why, model, row, values, typical) : [],
    remarks: remarksOn(model.fields.map((at) => row[at])),
  };
}

function showOutcome() {
  let outcome;
  try {
    outcome = outcomeOf(shownModel());
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    outcome = { headline: error.message, isProblem: true };
  }
  const { headline, isProblem, header = [], rows = [], remarks = [], why = [], figure } = outcome;
  Object.assign(byId("outcome"), { textContent: headline, className: isProblem ? "problem" : "" });
  byId("values").tHead.replaceChildren(tableRow(header, "th"));
  byId("values").tBodies[0].replaceChildren(...rows.map((cells) => tableRow(cells)));
  byId("remarks").replaceChildren(...remarks.map((text) => element("p", { className: "alert" }, text)));
  byId("reasons").replaceChildren(...why);
  byId("typed-row").parentElement.hidden = !figure;
  return figure && draw("typed-row", figure, drawn.get("typed-row")?.view);
}

function showFields() {
  const labelled = (at) => element("label", {}, REPORT.fields[at].name, controls[at]);
  byId("fields").replaceChildren(...shownModel().fields.map(labelled));
  byId("rules").textContent = shownModel().details.note ?? "";
  return showOutcome();
}

const typedRow = () => [byId("typical"), ...controls].map((input) => input.value);
const restoreRow = (values) => [byId("typical"), ...controls].forEach((input, at) => (input.value = values[at]));

fillTypical();
byId("fields").addEventListener("input", () => {
  adoptValues();
  showOutcome();
});
byId("typical").addEventListener("change", () => {
  fillTypical();
  showOutcome();
});
