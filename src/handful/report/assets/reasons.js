// Why a row got its result: what each term adds, and the words of a text that count.

const MOST_IDLE = 8; // terms that add nothing. Any more, as of a text, are counted and not listed.

// A term's `push` is how far it is from a typical row's, and positive if towards the first side.
function termsOf({ of, sign }, model, values, typical) {
  return model.terms
    .filter((term) => term.of === of)
    .map(({ weight, at }) => ({
      ...REPORT.terms[at],
      weight,
      adds: weight * values[at],
      change: weight * (values[at] - typical[at]),
      push: sign * weight * (values[at] - typical[at]),
    }))
    .sort((a, b) => Math.abs(b.push) - Math.abs(a.push) || !a.html - !b.html); // the constant last
}

const signed = (value) => (value > 0 ? "+" : "") + brief(value, 3);
const sideOf = (push, sides) => sides[push > 0 ? 0 : 1];

function termRow({ html, weight, adds, change, push }, longest, sides) {
  const factor = html ? `${brief(weight, 15)}·` : "constant";
  const term = element("span", { className: "math", innerHTML: html }); // escaped when typeset
  term.prepend(weight === 1 && html ? "" : factor);
  const end = 0.5 + change / longest / 2;
  const lever = bar(Math.min(0.5, end), Math.max(0.5, end), sideOf(push, sides)[1]);
  return tableRow([term, brief(adds), lever, change ? signed(change) : ""]);
}

function sumRows(name, terms, longest, sides) {
  const active = terms.filter((term) => term.adds || term.push);
  const shown = terms.length - active.length > MOST_IDLE ? active : terms;
  const rows = shown.map((term) => termRow(term, longest, sides));
  const idle = terms.length - shown.length;
  if (idle) rows.push(tableRow([`${idle} other terms`, "0", "", ""]));
  const total = Number(terms.reduce((sum, term) => sum + term.adds, 0).toFixed(12));
  return element("tbody", {}, ...rows, tableRow([name, brief(total), "", ""]));
}

// In a script without spaces, a word is a character or a pair of them.
function markedText(text, pushes, sides) {
  const letter = (more) => `(?:(?![${UNSPACED}])[\\p{L}\\p{N}${more}])`;
  const pieces = text.match(new RegExp(`${letter("")}${letter(MARKS)}*|[^]`, "gu")) ?? [];
  const marked = pieces.map((piece, at) => {
    const words = [piece, (pieces[at - 1] ?? " ") + piece, piece + (pieces[at + 1] ?? " ")];
    const push = words.reduce((sum, word) => sum + (pushes.get(word.toLowerCase()) ?? 0), 0);
    if (!push) return piece;
    const [side, colour] = sideOf(push, sides);
    return element("mark", { title: `Towards ${side}`, style: `--side: ${colour}` }, piece);
  });
  const paragraph = element("p", { className: "marked" });
  for (const piece of marked) paragraph.append(piece);
  return paragraph;
}

function markedTexts(row, terms, sides) {
  return row.flatMap((field, place) => {
    const pushes = new Map();
    for (const { words, push } of terms) {
      for (const [at, word] of words) if (at === place) pushes.set(word, push + (pushes.get(word) ?? 0));
    }
    return pushes.size && field.value ? markedText(field.value, pushes, sides) : [];
  });
}

function reasons({ title, sums, sides }, model, row, values, typical) {
  const terms = sums.map((sum) => termsOf(sum, model, values, typical));
  const longest = Math.max(...terms.flat().map((term) => Math.abs(term.push))) || 1;
  const head = element("thead", {}, tableRow(["Term", "Adds", "Against a typical row"], "th"));
  head.rows[0].lastChild.colSpan = 2;
  const bodies = sums.map(({ name }, at) => sumRows(name, terms[at], longest, sides));
  const key = sides.map(([name, colour]) => {
    const swatch = element("span", { className: "swatch", style: `background: ${colour}` });
    return element("span", { className: "count" }, swatch, `Towards ${name}`);
  });
  return [
    element("h3", {}, title),
    ...markedTexts(row, terms.flat(), sides),
    element("table", {}, head, ...bodies),
    element("p", { className: "caption" }, ...key.reverse()),
  ];
}
