// The calculator: from its boxes to a result, on the screen and on paper.
//
// The task's own script has `describe(found, details)`. What was found is the typed `row`, the
// formulas' `values` for it and for a `typical` row, its `terms`, the model's compiled `rule` with its
// `results`, and the `answer` to any `question` in the details. It gives a headline, a table's header
// and rows, and any `figure`, `remarks` and `why`. It may also have `describeBlank(terms, details)`.
const shownModel = () => REPORT.models[byId("model").selectedIndex];

const boxes = REPORT.fields.map(boxOf);
const nameBox = boxOf({ name: "Name or ID (optional)" });
const question = REPORT.models[0].details.question;
const answerBox = boxOf({ name: question ?? "" });
const everyBox = [...boxes, nameBox, answerBox];

const fail = (message) => {
  throw new RangeError(message);
};

// The fields of other models stay empty.
function rowOf(model, valueAt) {
  return REPORT.fields.map((field, at) => ({ ...field, value: model.fields.includes(at) ? valueAt(at) : "" }));
}

function isMissing(field) {
  if (["word", "category"].includes(field.type)) return !field.value;
  return Cells.missing(field) || Boolean(field.codes?.includes(Number(field.value)));
}

// Throws if the cell cannot be read.
function remarkOn(field) {
  if (isMissing(field) || field.type === "word") return undefined;
  const { name, type, range, leastSign } = field;
  if (type === "category") {
    const isOther = field.value === field.levels?.at(-1)[0];
    return isOther ? { text: `${name} has a value that training saw seldom or never.` } : undefined;
  }
  const value = Cells[type === "total" ? "count" : type](field, 0);
  if (!range) return undefined;
  // A logarithm or a root would drop the sign, and give a result that looks right.
  if (value < 0 && leastSign >= 0) return doubt(`${name} is negative, which it never was in the training rows.`);
  const remark = outside(name, value, range, "training rows", range[0] > 0 && value < range[0] / 10);
  return remark ?? (value === 0 && leastSign > 0 ? { text: `${name} was never 0 in the training rows.` } : undefined);
}

function resultOf(model, row) {
  const [all, usual] = [row, rowOf(model, (at) => REPORT.fields[at].usual)].map(calculate);
  const [values, typical] = [all, usual].map((found) => model.formulas.map((at) => found[at]));
  const terms = model.terms.map(({ of, weight, at }) => {
    return { ...REPORT.terms[at], of, weight, adds: weight * all[at], usually: weight * usual[at] };
  });
  const rule = (given) => RULES[REPORT.models.indexOf(model)](row, given);
  const answer = answerBox.get() ?? "";
  return describe({ row, values, typical, terms, rule, results: rule(values), answer }, model.details);
}

function blankOf(model) {
  const terms = model.terms.map(({ weight, at }) => ({ ...REPORT.terms[at], weight }));
  return globalThis.describeBlank?.(terms, model.details);
}

function outcomeOf(model) {
  if (!model.isStable) {
    fail(
      "This model is so sensitive to rounding that a browser might give another answer than " +
        "“handful predict”. Use that command, or choose a smaller model.",
    );
  }
  const row = rowOf(model, (at) => boxes[at].get() ?? "");
  const those = (test) => model.fields.filter(test).map((at) => row[at]);
  const remarks = model.fields.flatMap((at) => {
    boxes[at].whole.classList.add("doubtful"); // which stays if the cell cannot be read
    const remark = remarkOn(row[at]);
    boxes[at].whole.classList.toggle("doubtful", Boolean(remark?.isGrave));
    return remark ?? [];
  });
  const [size, missing] = [model.fields.length, those((at) => isMissing(row[at]))];
  const empty = those((at) => boxes[at].get() === null && !boxes[at].isExample);
  const hasGaps = empty.length > 0 && missing.length < size;
  const waiting = (headline) => ({ ...blankOf(model), headline, look: "waiting", remarks, hasGaps });
  if (size && missing.length === size) return waiting("Fill in the boxes to get a result.");
  if (hasGaps && !byId("allow-gaps").checked) return waiting(`No result yet. Still empty: ${namesOf(empty)}.`);

  const outcome = resultOf(model, row);
  remarks.push(...(outcome.remarks ?? []).filter(Boolean));
  if (missing.length) {
    const fills = missing.map(({ name, fill }) => `${name} counts as ${fill}`).join("; ");
    remarks.push({ text: `Missing: ${fills}.`, isGrave: 2 * missing.length > size });
  }
  const lent = those((at) => boxes[at].isExample);
  if (lent.length && lent.length < size) remarks.push({ text: `Still the example's values: ${namesOf(lent)}.` });
  const isDoubtful = remarks.some((remark) => remark.isGrave);
  const standing = [
    isDoubtful ? "Doubtful result" : "Result",
    lent.length ? ` for ${lent.length < size ? "an edited" : "an"} example` : "",
    missing.length ? `, with ${missing.length} of ${size} values missing` : "",
  ].join("");
  const look = isDoubtful || missing.length ? "unsure" : "";
  return { ...outcome, standing, look, remarks, hasGaps };
}

function showOutcome() {
  const model = shownModel();
  let outcome;
  try {
    outcome = outcomeOf(model);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    outcome = { headline: error.message, look: "problem" };
  }
  const { headline, standing = "", look, header = [], rows = [], remarks = [], why = [], figure } = outcome;
  for (const box of everyBox) {
    box.printed.textContent = box.words();
    box.whole.classList.toggle("example", Boolean(box.isExample));
  }
  byId("trial").classList.toggle("typed", model.fields.some((at) => boxes[at].get() !== null));
  byId("result").className = look;
  byId("standing").textContent = standing;
  byId("outcome").textContent = headline;
  const alert = ({ text, isGrave }) => element("p", { className: isGrave ? "alert grave" : "alert" }, text);
  byId("remarks").replaceChildren(...remarks.map(alert));
  byId("allowing").hidden = !outcome.hasGaps;
  byId("values").tHead.replaceChildren(tableRow(header, "th"));
  byId("values").tBodies[0].replaceChildren(...rows.map((cells) => tableRow(cells)));
  byId("question").hidden = !question || !standing;
  byId("rules").textContent = standing || why.length ? (model.details.note ?? "") : "";
  byId("reasons").replaceChildren(...why);
  byId("typed-row").parentElement.hidden = !figure;
  return figure && draw("typed-row", figure, drawn.get("typed-row")?.view);
}

// The page calls this when another model is on show.
function showFields() {
  byId("fields").replaceChildren(...shownModel().fields.map((at) => boxes[at].whole));
  return showOutcome();
}

// The page keeps this, for when its reader comes back.
function typedRow() {
  const cells = everyBox.map((box) => [box.get(), box.isExample]);
  return { cells, example: byId("typical").value, allowsGaps: byId("allow-gaps").checked };
}

function restoreRow({ cells = [], example = "", allowsGaps = false }) {
  everyBox.forEach((box, at) => {
    box.set(cells[at]?.[0] ?? null);
    box.isExample = cells[at]?.[1];
  });
  byId("typical").value = example;
  byId("allow-gaps").checked = allowsGaps;
}

function fillExample() {
  const example = byId("typical").value;
  restoreRow({ example, cells: example ? REPORT.fields.map(({ typical }) => [typical[example], true]) : [] });
  showOutcome();
}

// A4 or US Letter, whichever is smaller each way, less the margins.
const SHEET = { width: 688, height: 940 };

// A row of very many columns shrinks to fit its one page.
function layOutOnPaper() {
  const sheet = byId("trial");
  const date = new Date().toLocaleDateString("en", { dateStyle: "long" });
  byId("printed").textContent = `model: ${byId("model").selectedOptions[0].text} · printed ${date}`;
  sheet.classList.add("on-paper");
  sheet.style.cssText = `width: ${SHEET.width}px`;
  sheet.style.cssText = `zoom: ${Math.min(1, SHEET.height / sheet.offsetHeight)}`;
}

function returnToScreen() {
  document.body.classList.remove("printing-row");
  byId("trial").classList.remove("on-paper");
  byId("trial").style.cssText = "";
}

byId("who").append(nameBox.whole);
byId("question").append(answerBox.whole);
for (const box of everyBox) {
  // A click on the example's own answer makes it the user's, though nothing changes.
  for (const event of box.input.matches(".yes-no") ? ["input", "click"] : ["input"]) {
    box.input.addEventListener(event, () => {
      box.isExample = false;
      if (boxes.includes(box)) byId("typical").value = "";
      showOutcome();
    });
  }
}
byId("allow-gaps").addEventListener("change", showOutcome);
byId("typical").addEventListener("change", fillExample);
byId("clear").addEventListener("click", () => {
  byId("typical").value = "";
  byId("typical").dispatchEvent(new Event("change", { bubbles: true })); // so that the page forgets too
});
byId("print-row").addEventListener("click", () => {
  document.body.classList.add("printing-row");
  print();
});
addEventListener("beforeprint", layOutOnPaper);
addEventListener("afterprint", returnToScreen);
