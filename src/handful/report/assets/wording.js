// Numbers and phrases, as the try-it panel shows them.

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
