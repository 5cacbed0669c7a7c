// What the calculator shows of a card: the conditions that hold, their total and its risk.

// Without a total, it is a card to fill in by hand.
function card(terms, { scored, totals }, total) {
  const isFilled = total !== undefined;
  const rows = terms.map(({ html, weight, adds }) => {
    const found = isFilled ? [adds ? "yes" : "no", signed(adds)] : ["", ""];
    return tableRow([typesetTerm(html), signed(weight), ...found], "td", isFilled && !adds ? "unmet" : "");
  });
  rows.push(tableRow(["Total", "", "", isFilled ? brief(total) : ""], "td", "total"));
  const head = element("thead", {}, tableRow(["Condition", "Points", "Holds", "Scored"], "th"));
  const cell = (top, bottom, className = "") =>
    element("div", { className }, element("b", {}, top), element("br", {}), bottom);
  const risks = totals.map(([span, risk]) => {
    const [low, high = low] = span.split(" to ").map(Number);
    return cell(span.replaceAll("-", "−"), risk, low <= total && total <= high ? "own" : "");
  });
  return [
    element("table", {}, head, element("tbody", {}, ...rows)),
    element("div", { id: "risks" }, cell("Total", "Risk"), ...risks),
    element("p", { className: "caption" }, `The risk is of “${REPORT.bands[scored][0]}”.`),
  ];
}

function describeBlank(terms, details) {
  return { why: card(terms, details) };
}

function describe({ terms, results: { winner, points, risk } }, details) {
  const total = Math.round(points);
  const nameOf = (at) => `“${REPORT.bands[at][0]}”`;
  const side = total < details.cutoff ? `below ${brief(details.cutoff)}` : `${brief(details.cutoff)} or more`;
  return {
    headline: `Total ${brief(total)}: ${percent(risk)} risk of ${nameOf(details.scored)}`,
    rows: [[`Labelled ${nameOf(details.actions[winner])}, as the total is ${side}.`]],
    why: card(terms, details, total),
  };
}
