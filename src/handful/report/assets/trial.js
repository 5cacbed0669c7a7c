// The try-it panel. Users' text reaches the page only as text nodes and values.
const byId = (id) => document.getElementById(id);
const shownModel = () => REPORT.models[byId("model").selectedIndex];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function control({ kind, levels }) {
  const fresh = { autocomplete: "off" }; // a browser would restore values by position
  if (kind === "word") return element("textarea", { ...fresh, rows: 3 });
  if (kind !== "category") {
    return element("input", { ...fresh, placeholder: "missing", spellcheck: false });
  }
  const options = levels.map(([value, shown]) => new Option(shown, value));
  return element("select", fresh, ...options, new Option("(other)", ""));
}

const controls = REPORT.fields.map(control);
const OWN_VALUES = REPORT.classes.length; // the last place in the menu of typical values

function fillTypical() {
  const place = byId("typical").selectedIndex;
  controls.forEach((it, at) => (it.value = REPORT.fields[at].typical[place]));
}

// Once the row is the user's own, boxes out of sight must not lend it a class's typical values.
function adoptValues() {
  if (byId("typical").selectedIndex === OWN_VALUES) return;
  byId("typical").selectedIndex = OWN_VALUES;
  for (const it of controls) if (!it.isConnected) it.value = "";
}

function typedRow(model) {
  const row = Array(controls.length);
  for (const at of model.fields) row[at] = { ...REPORT.fields[at], value: controls[at].value };
  return row;
}

function isFarOutside(field) {
  if (!field.range || Cells.missing(field)) return false;
  const [low, high] = field.range;
  const [value, margin] = [Cells.number(field, 0), (high - low) / 2];
  return value < low - margin || value > high + margin || (low > 0 && value < low / 10);
}

function remarksOn(row) {
  const fields = row.filter(Boolean);
  const remarks = fields.filter(isFarOutside).map(({ name, range }) => {
    const [low, high] = range.map((it) => it.toLocaleString("en", { maximumSignificantDigits: 15 }));
    const outside = `${name} is far outside the training rows (about ${low} to ${high}).`;
    return `${outside} Check its units: this result cannot be trusted.`;
  });
  const empty = fields.filter((it) => !["word", "category"].includes(it.kind) && Cells.missing(it));
  if (empty.length) remarks.push(`Counted as missing: ${empty.map((it) => it.name).join(", ")}.`);
  return remarks;
}

function outcomeOf(model, formulas) {
  if (!formulas) {
    throw new RangeError(
      "This model is so sensitive to rounding that a browser might give another answer than " +
        "“handful predict”. Use that command, or choose a smaller model.",
    );
  }
  const row = typedRow(model);
  return { ...Outcomes[REPORT.outcome](formulas(row), model.rules), remarks: remarksOn(row) };
}

function showOutcome() {
  let outcome;
  try {
    outcome = outcomeOf(shownModel(), FORMULAS[byId("model").selectedIndex]);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    outcome = { headline: error.message, header: [], rows: [], remarks: [] };
  }
  const { headline, header, rows, remarks } = outcome;
  Object.assign(byId("outcome"), { textContent: headline, className: rows.length ? "" : "problem" });
  const heads = header.map((it, at) => element("th", { className: at ? "number" : "" }, it));
  byId("values").tHead.replaceChildren(element("tr", {}, ...heads));
  byId("values").tBodies[0].replaceChildren(...rows);
  byId("remarks").replaceChildren(...remarks.map((it) => element("p", { className: "alert" }, it)));
}

function showFields() {
  const labelled = (at) => element("label", {}, REPORT.fields[at].name, controls[at]);
  byId("fields").replaceChildren(...shownModel().fields.map(labelled));
  byId("rules").textContent = shownModel().rules.note ?? "";
  showOutcome();
}

byId("fields").addEventListener("input", () => {
  adoptValues();
  showOutcome();
});
byId("typical").addEventListener("change", () => {
  fillTypical();
  showOutcome();
});
