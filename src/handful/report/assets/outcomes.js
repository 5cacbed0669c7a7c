// From the values of a model's formulas to what the try-it panel shows.

// Each class's highest value and probability. The earlier formula wins a tie.
function auction(values, { actions, temperature, offsets, givesRisks }) {
  const highest = offsets.map(() => -Infinity);
  actions.forEach((action, at) => (highest[action] = Math.max(highest[action], values[at])));
  const top = Math.max(...highest);
  const weights = highest.map((it, at) => {
    const gap = it === -Infinity && givesRisks ? 0 : it - top;
    return Math.exp(gap / Math.max(temperature, 1e-150) + offsets[at]);
  });
  const sum = weights.reduce((a, b) => a + b);
  return { highest, winner: actions[values.indexOf(top)], shares: weights.map((it) => it / sum) };
}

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

// Why it is one class and not the next best.
function whyLabel(values, winner, { actions, scored, isCard }) {
  const side = (at) => [`“${REPORT.bands[at][0]}”`, REPORT.bands[at][1]];
  const title = `Why ${side(winner)[0]}`;
  if (scored !== null) {
    const sums = [{ of: 1, name: isCard ? "Total" : "Score", sign: 1 }];
    return { title: `${title}?`, sums, sides: [side(scored), side(1 - scored)] };
  }
  const ranked = [...values.keys()].sort((a, b) => values[b] - values[a]);
  const second = ranked.find((at) => actions[at] !== winner);
  if (second === undefined) return undefined;
  const sum = (of, sign) => ({ of, sign, name: `Formula for ${side(actions[of])[0]}` });
  const sides = [side(winner), side(actions[second])];
  return { title: `${title}, and not ${sides[1][0]}?`, sums: [sum(ranked[0], 1), sum(second, -1)], sides };
}

// The picture on show, with room for one more point.
function pictureWith(values) {
  const { data, layout } = structuredClone(picture(byId("model").selectedIndex));
  const marker = { symbol: "star", size: 19, color: "black", line: { color: "white", width: 1.5 } };
  const point = { name: "This row", mode: "markers", hoverinfo: "name", marker, meta: { marker } };
  point.y = [0.5]; // where a lone axis has its points
  values.forEach((value, at) => {
    point[XYZ[at]] = [value];
    const axis = (layout.scene ?? layout)[`${XYZ[at]}axis`];
    const [low, high] = axis.range;
    const margin = (Math.max(high, value) - Math.min(low, value)) / 20;
    axis.range = [Math.min(low, value - margin), Math.max(high, value + margin)];
  });
  for (const it of data) if (!it.name) it.marker.size = it.meta.marker.size *= 0.7;
  return { data: [...data, point], layout: { ...layout, annotations: [] } };
}

// One for each kind of model. From the formulas' values for the typed row and for a typical one, it
// gives a headline, a table's header and rows, any figure, and what reasons.js is to explain.
const Outcomes = {
  label(values, rules) {
    const { highest, winner, shares } = auction(values, rules);
    const shown = (value, at) => {
      if (rules.scored !== null && at !== rules.scored) return "";
      return value === -Infinity ? "none" : brief(value + rules.totalAtZero);
    };
    const rows = REPORT.bands.map(([name, colour], at) => [
      at === winner ? element("b", {}, name) : name,
      shown(highest[at], at),
      bar(0, shares[at], colour),
      percent(shares[at]),
    ]);
    const heading = rules.isCard ? "Total" : rules.scored === null ? "Formula" : "Score";
    const header = ["Class", heading, "", "Probability"];
    return { headline: REPORT.bands[winner][0], header, rows, why: whyLabel(values, winner, rules) };
  },

  place(values) {
    const sums = values.map((_, of) => ({ of, name: `Axis ${of + 1}`, sign: 1 }));
    return {
      headline: "Its place in the picture",
      header: [],
      rows: sums.map(({ name, of }) => [name, brief(values[of])]),
      figure: pictureWith(values),
      why: { title: "Why there?", sums, sides: higherOrLower("value") },
    };
  },

  number([value, ...meets], { target, ends, isRelative, half = 0, gaps = [], sumsLogs }, _, row) {
    const isMissing = (name) => row.some((field) => field.name === name && Cells.missing(field));
    const moved = gaps.reduce((sum, [name, reach]) => sum + (isMissing(name) ? reach : 0), 0);
    const extra = Math.hypot(half, moved) - half;
    const widened = (end, by) => (isRelative ? value * end * Math.exp(by) : value + end + by);
    const own = ends[1 + meets.lastIndexOf(1)] ?? [];
    const interval = own.map((end, at) => widened(end, at ? extra : -extra)).sort((a, b) => a - b);
    // Enough digits to show the interval's width, however far from 0 it lies.
    const digits = Math.min(15, 3 + Math.ceil(Math.log10(1 + Math.abs(value / (interval[1] - interval[0])))) || 4);
    const range = interval.map((it) => brief(it, digits)).join(" to ");
    const sums = [{ of: 0, name: sumsLogs ? "Logarithm of the prediction" : "Prediction", sign: 1 }];
    return {
      headline: `Predicted ${target}: ${brief(value, digits)}`,
      header: [],
      rows: range ? [["90% interval", range]] : [],
      why: { title: "Why this prediction?", sums, sides: higherOrLower("prediction") },
    };
  },

  survival([risk], { time, cutoffs, times, steps, hazards }, [typical]) {
    const curve = (it) => hazards.map((hazard) => Math.exp(-hazard * Math.exp(Math.min(it, 300))));
    const curves = [curve(risk), curve(typical)];
    const group = risk < cutoffs[0] ? "Low" : risk > cutoffs[1] ? "High" : "Middle";
    const data = REPORT.curves.data.map((it, at) => ({ ...it, x: steps, y: curves[at] }));
    const sums = [{ of: 0, name: "Risk", sign: 1 }];
    return {
      headline: `${group} risk: ${brief(risk)}`,
      header: [time, "Chance of no event by then"],
      rows: times.map((it) => [brief(it, 15), percent(curves[0][steps.indexOf(it)])]),
      figure: { data, layout: REPORT.curves.layout },
      why: { title: "Why this risk?", sums, sides: higherOrLower("risk") },
    };
  },
};
