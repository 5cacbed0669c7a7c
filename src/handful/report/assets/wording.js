// Numbers and phrases, as the calculator shows them.

// To a few digits, but never rounding a whole number.
function brief(value, digits = 4) {
  const isLong = Math.abs(value) >= 10 ** digits && Math.abs(value) < 1e15;
  return String(isLong ? Math.round(value) : Number(value.toPrecision(digits))).replace("-", "−");
}

// Never rounded to certainty, which no model has.
function percent(share) {
  if (share < 0.001) return "< 0.1%";
  return share > 0.999 ? "> 99.9%" : `${(100 * share).toFixed(1)}%`;
}

const higherOrLower = (what) => [[`a higher ${what}`, "#b2182b"], [`a lower ${what}`, "#0072b2"]];

const rangeText = (range) => range.map((end) => brief(end, 15)).join(" to ");

function namesOf(fields, most = 8) {
  const names = fields.slice(0, most).map((field) => field.name).join(", ");
  return fields.length > most ? `${names} and ${fields.length - most} more` : names;
}

const doubt = (fault) => ({ text: `${fault} Check the values and their units.`, isGrave: true });

// A remark, if the value is out of range. As in `predict`, it is far if by half the range or more.
function outside(name, value, range, whose, isFar = false) {
  if (!range || (range[0] <= value && value <= range[1])) return undefined;
  const [low, high] = range;
  const where = `outside the ${whose} (about ${rangeText(range)})`;
  if (isFar || Math.abs(value - (low + high) / 2) > high - low) return doubt(`${name} is far ${where}.`);
  return { text: `${name} is ${where}, so the result is less sure.` };
}
