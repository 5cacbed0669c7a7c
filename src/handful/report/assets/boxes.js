// The calculator's boxes. A box's value is null until it is answered, and "" if that is "missing".
// Users' text reaches the page only as text nodes and values.
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const FRESH = { autocomplete: "off" }; // a browser would restore values by position

function textBox({ type }) {
  const input = type === "word" ? element("textarea", { ...FRESH, rows: 3 }) : element("input", FRESH);
  input.spellcheck = false;
  return {
    input,
    get: () => (input.value.trim() ? input.value : null),
    set: (value) => (input.value = value ?? ""),
    words: () => input.value,
  };
}

function menuBox({ levels }) {
  const choices = [[null, ""], ...levels, ["", "(missing)"]];
  const input = element("select", FRESH, ...choices.map(([, shown]) => new Option(shown)));
  return {
    input,
    get: () => choices[input.selectedIndex][0],
    set: (value) => (input.selectedIndex = choices.findIndex(([own]) => own === value)),
    words: () => choices[input.selectedIndex][1],
  };
}

// Not a tick box, whose "no" would look the same as no answer.
function yesNoBox({ yesNo }, place) {
  const choices = [...yesNo, ["", "Unknown"]];
  const radios = choices.map(() => element("input", { ...FRESH, type: "radio", name: `answer-${place}` }));
  const labels = choices.map(([, shown], at) => element("label", {}, radios[at], shown));
  const chosen = () => choices[radios.findIndex((radio) => radio.checked)];
  return {
    input: element("span", { className: "yes-no" }, ...labels),
    get: () => chosen()?.[0] ?? null,
    set: (value) => radios.forEach((radio, at) => (radio.checked = choices[at][0] === value)),
    words: () => chosen()?.[1] ?? "",
  };
}

function hintOf({ type, range, yesNo }) {
  if (yesNo && type === "number") return "yes is 1, no is 0";
  if (type === "date") return "as 2024-12-31";
  return range ? rangeText(range) : "";
}

function boxOf(field, place) {
  const kind = field.yesNo ? yesNoBox : field.levels ? menuBox : textBox;
  const box = kind(field, place);
  const [tag, caption] = field.yesNo ? ["fieldset", "legend"] : ["label", "span"];
  box.printed = element("span", { className: "printed" }); // a control would cut a long value short
  const name = element(caption, { className: field.tag ?? "" }, field.name); // which the page may mark
  const parts = [name, box.input, box.printed, element("small", {}, hintOf(field))];
  box.whole = element(tag, { className: "field" }, ...parts);
  return box;
}
