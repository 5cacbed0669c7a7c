// Why a row got its result: what each term adds, and the words of a text that count.

const MOST_IDLE = 8; // terms that add nothing. Any more, as of a text, are counted and not listed.

function tableRow(cells, tag = "td", className = "") {
  return element("tr", { className }, ...cells.map((cell) => element(tag, {}, cell)));
}

// From `start` to `end`, as shares of its cell.
function bar(start, end, colour) {
  const style = `margin-left: ${100 * start}%; width: ${100 * (end - start)}%; background: ${colour}`;
  return element("span", { className: "bar", style });
}

const typesetTerm = (html) => element("span", { className: "math", innerHTML: html }); // escaped when typeset
const signed = (value, digits = 3) => (value > 0 ? "+" : "") + brief(value, digits);
const sideOf = (push, sides) => sides[push > 0 ? 0 : 1];
const sumOf = (terms, part) => Number(terms.reduce((sum, term) => sum + part(term), 0).toFixed(12));

// A term's `push` is how far it is from a typical row's, and its `start` is that row's. Both are
// positive if towards the first side.
function termsOf({ of, sign }, terms) {
  return terms
    .filter((term) => term.of === of)
    .map((term) => ({ ...term, start: sign * term.usually, push: sign * (term.adds - term.usually) }))
    .sort((a, b) => Math.abs(b.push) - Math.abs(a.push) || !a.html - !b.html); // the constant last
}

function termRows(terms, lever) {
  const active = terms.filter((term) => term.adds || term.push);
  const shown = terms.length - active.length > MOST_IDLE ? active : terms;
  const rows = shown.map(({ html, weight, adds, push }) => {
    const term = typesetTerm(html);
    if (weight !== 1 || !html) term.prepend(html ? `${brief(weight, 15)}·` : "constant");
    return tableRow([term, brief(adds), lever(push), push ? signed(push) : ""]);
  });
  const idle = terms.length - shown.length;
  return idle ? [...rows, tableRow([`${idle} other terms`, "0", "", ""])] : rows;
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

// The last column adds up, from a typical row to this one. Sums that compete for a label have a
// `lead`, which names their `start` and their `end`, and they add up together.
function reasons(found, { title, sums, sides, lead }) {
  const terms = sums.map((sum) => termsOf(sum, found.terms));
  const start = (some) => sumOf(some, (term) => term.start);
  const end = (some) => sumOf(some, (term) => term.start + term.push);
  const all = terms.flat();
  const lengths = [...all.map((term) => term.push), ...(lead ? [start(all), end(all)] : [])];
  const longest = Math.max(...lengths.map(Math.abs)) || 1;
  const lever = (push) => {
    const tip = 0.5 + push / longest / 2;
    return bar(Math.min(0.5, tip), Math.max(0.5, tip), sideOf(push, sides)[1]);
  };
  const bodies = terms.map((some, at) => {
    const rows = termRows(some, lever);
    const total = brief(sumOf(some, (term) => term.adds));
    if (!lead) rows.unshift(tableRow(["A typical row", "", "", brief(start(some))], "td", "start"));
    rows.push(tableRow([sums[at].name, total, "", lead ? "" : total], "td", "total"));
    return element("tbody", {}, ...rows);
  });
  const head = element("thead", {}, tableRow(["Term", "Adds", "From a typical row to this one"], "th"));
  head.rows[0].lastChild.colSpan = 2;
  const table = element("table", {}, head, ...bodies);
  if (lead) {
    const row = (name, value, kind) => tableRow([name, "", lever(value), signed(value)], "td", kind);
    head.append(row(lead.start(start(all)), start(all), "start"));
    table.createTFoot().append(row(lead.end, end(all), "total"));
  }
  const key = sides.map(([name, colour], at) => {
    const swatch = element("span", { className: "swatch", style: `background: ${colour}` });
    return element("span", { className: "count" }, swatch, `${at ? "−" : "+"} is towards ${name}`);
  });
  const hasText = found.row.some((field) => field.type === "word");
  const caption =
    `A typical row has each column's median or commonest value${hasText ? ", and no words" : ""}. ` +
    "A bar shows how far a term moves this row from it. This is how the model works, and says nothing of causes.";
  return [
    element("h3", {}, title),
    ...markedTexts(found.row, all, sides),
    table,
    element("p", { className: "caption" }, ...key.reverse()),
    element("p", { className: "caption" }, caption),
  ];
}
