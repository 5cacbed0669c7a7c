// What the generated formulas call. A field is {name, type, value}, with its value as typed.
const Cells = {
  NUMBER: /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i,
  DATE: /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(Z|[-+]\d\d:\d\d)?)?$/,

  held: (value) => Math.max(-1e150, Math.min(value, 1e150)),
  fmod: (a, b) => a % b,
  missing: (field) => MISSING.includes(field.value.trim().toLowerCase()),
  code: ({ value }) => (/^[-+]?(\d+\.?\d*|\.\d+)$/.test(value) ? Number(value) : null),
  words: (field) => field.value.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [],
  times: (words, word) => words.filter((other) => other === word).length,

  // Words, where a script without spaces gives its characters and their pairs.
  pairs(field) {
    const text = field.value.toLowerCase();
    const stretch = new RegExp(`[${UNSPACED}]+`, "gu");
    const run = new RegExp(`[\\p{L}\\p{N}][\\p{L}\\p{N}${MARKS}]*`, "gu");
    const found = [...(text.replace(stretch, " ").match(run) ?? [])];
    for (const letters of (text.match(stretch) ?? []).map((piece) => [...piece])) {
      found.push(...letters, ...letters.slice(1).map((letter, at) => letters[at] + letter));
    }
    return found;
  },

  number(field, fill) {
    if (Cells.missing(field)) return fill;
    const text = field.value.trim().replace(/^true$/i, "1").replace(/^false$/i, "0");
    if (!Cells.NUMBER.test(text) || Math.abs(text) > 1e120) {
      throw new RangeError(`${field.name} needs a number such as 1.5, within ±1e120.`);
    }
    return Number(text);
  },

  count(field) {
    const value = Cells.number(field, 0);
    if (value < 0) throw new RangeError(`${field.name} is a count, so it cannot be negative.`);
    return value;
  },

  total(row) {
    const total = Cells.count(row.at(-1));
    const counts = row.filter((field) => field.type === "count");
    if (counts.some((field) => Cells.count(field) > total)) {
      throw new RangeError("The total of the row's counts cannot be less than one of them.");
    }
    return total;
  },

  date(field, fill) {
    if (Cells.missing(field)) return fill;
    const [, day, time = "00:00", zone = "Z"] = Cells.DATE.exec(field.value.trim()) ?? [];
    const moment = Date.parse(`${day}T${time}${zone}`);
    // A browser would read 30 February as a day in March.
    if (Number.isNaN(moment) || !new Date(day).toISOString().startsWith(day)) {
      throw new RangeError(`${field.name} needs a date such as 2024-12-31.`);
    }
    return moment / 864e5;
  },
};
