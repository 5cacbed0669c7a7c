// What the calculator shows of a row's risk, its risk group and its survival.

function describe(found, { time, times, steps, hazards, range }) {
  const { values: [risk], typical: [usualRisk], results: { risk_group: group }, rule, answer } = found;
  // The rule is compiled for a baseline hazard of 1. Any other adds its logarithm to the risk.
  const survival = (level, hazard) => rule([level + Math.log(hazard)]).survival[0];
  const curves = [risk, usualRisk].map((level) => [0, ...hazards].map((hazard) => survival(level, hazard)));
  const data = REPORT.curves.data.map((trace, at) => ({ ...trace, x: [0, ...steps], y: curves[at] }));
  const by = (moment) => [brief(moment, 15), percent(curves[0][steps.filter((step) => step <= moment).length])];
  const rows = times.map(by);
  const remarks = [outside("The risk", risk, range, "training rows' risks")];
  const [asked, end] = [Cells.NUMBER.test(answer.trim()) ? Number(answer) : NaN, steps.at(-1)];
  if (asked >= 0 && asked <= end) {
    rows.push(by(asked).map((text) => element("b", {}, text)));
  } else if (answer) {
    remarks.push({ text: `Survival is known from 0 to ${brief(end, 15)}, when follow-up ended. Give a time in that range.` });
  }
  const sums = [{ of: 0, name: "Risk", sign: 1 }];
  return {
    headline: `${group[0].toUpperCase()}${group.slice(1)} risk group`,
    header: [time, "Chance of no event by then"],
    rows,
    remarks,
    figure: { data, layout: REPORT.curves.layout },
    why: reasons(found, { title: "Why this risk?", sums, sides: higherOrLower("risk") }),
  };
}
