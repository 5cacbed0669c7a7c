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

const numberCell = (text) => element("td", { className: "number" }, text);
const brief = (value) => String(Number(value.toPrecision(6))).replace("-", "−");

// Never rounded to certainty, which no model has.
function percent(share) {
  if (share < 0.001) return "< 0.1%";
  return share > 0.999 ? "> 99.9%" : `${(100 * share).toFixed(1)}%`;
}

// One for each kind of model. It gives a headline, and a table's header and rows.
const Outcomes = {
  label(values, rules) {
    const { highest, winner, shares } = auction(values, rules);
    const hasOneScore = rules.scored !== null;
    const isCard = rules.totalAtZero !== null;
    const shown = (value, at) => {
      if (hasOneScore && at !== rules.scored) return "";
      if (isCard) return brief(value + rules.totalAtZero);
      return value === -Infinity ? "none" : brief(value);
    };
    const rows = REPORT.classes.map(([name, colour], at) => {
      const bar = element("span", { style: `width: ${100 * shares[at]}%; background: ${colour}` });
      return element(
        "tr",
        { className: at === winner ? "winner" : "" },
        element("td", {}, name),
        numberCell(shown(highest[at], at)),
        element("td", { className: "bar" }, bar),
        numberCell(percent(shares[at])),
      );
    });
    const heading = isCard ? "Total" : hasOneScore ? "Score" : "Formula";
    const header = ["Class", heading, "", "Probability"];
    return { headline: REPORT.classes[winner][0], header, rows };
  },

  place(values) {
    const rows = values.map((it, at) =>
      element("tr", {}, element("td", {}, `Axis ${at + 1}`), numberCell(brief(it))),
    );
    return { headline: "Its place in the picture", header: ["Axis", "Value"], rows };
  },
};
