// What the try-it panel shows of a row's risk, its risk group and its survival.

function describe({ values: [risk], typical: [usualRisk], results }, { time, times, steps, hazards }) {
  // A compiled step for each of the curve's many points would be most of a megabyte in all.
  const curve = (level) => hazards.map((hazard) => Math.exp(-hazard * Math.exp(Math.min(level, 300))));
  const curves = [curve(risk), curve(usualRisk)];
  const data = REPORT.curves.data.map((trace, at) => ({ ...trace, x: steps, y: curves[at] }));
  const { risk_group: group, survival: chances } = results;
  const sums = [{ of: 0, name: "Risk", sign: 1 }];
  return {
    headline: `${group[0].toUpperCase()}${group.slice(1)} risk: ${brief(risk)}`,
    header: [time, "Chance of no event by then"],
    rows: times.map((moment, at) => [brief(moment, 15), percent(chances[at])]),
    figure: { data, layout: REPORT.curves.layout },
    why: { title: "Why this risk?", sums, sides: higherOrLower("risk") },
  };
}
