// What the calculator shows of a row's prediction and its interval.

function describe(found, { target, sumsLogs, range }) {
  const [[value], { low, high }] = [found.values, found.results];
  // Enough digits to show the interval's width, however far from 0 it lies.
  const digits = Math.min(15, 3 + Math.ceil(Math.log10(1 + Math.abs(value / (high - low)))) || 4);
  const sums = [{ of: 0, name: sumsLogs ? "Logarithm of the prediction" : "Prediction", sign: 1 }];
  return {
    headline: `Predicted ${target}: ${brief(value, digits)}`,
    rows: low === undefined ? [] : [["90% interval", `${brief(low, digits)} to ${brief(high, digits)}`]],
    remarks: [outside("The prediction", value, range, "training outcomes")],
    why: reasons(found, { title: "Why this prediction?", sums, sides: higherOrLower("prediction") }),
  };
}
