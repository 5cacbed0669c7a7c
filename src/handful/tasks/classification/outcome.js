// What the try-it panel shows of a row's label and risks.

// Why it is one class and not the next best. `first` is the place of the highest formula.
function whyLabel(values, first, { actions, scored, sumName }) {
  const side = (at) => [`“${REPORT.bands[at][0]}”`, REPORT.bands[at][1]];
  const title = `Why ${side(actions[first])[0]}`;
  if (scored !== null) {
    const sums = [{ of: 1, name: sumName, sign: 1 }];
    return { title: `${title}?`, sums, sides: [side(scored), side(1 - scored)] };
  }
  const ranked = [...values.keys()].sort((a, b) => values[b] - values[a]);
  const second = ranked.find((at) => actions[at] !== actions[first]);
  if (second === undefined) return undefined;
  const sum = (of, sign) => ({ of, sign, name: `Formula for ${side(actions[of])[0]}` });
  const sides = [side(actions[first]), side(actions[second])];
  return { title: `${title}, and not ${sides[1][0]}?`, sums: [sum(first, 1), sum(second, -1)], sides };
}

function describe({ values, results: { winner, risks } }, details) {
  const { actions, scored, sumName, totalAtZero } = details;
  const highest = (place) => {
    if (scored !== null && place !== scored) return "";
    const own = values.filter((_, at) => actions[at] === place);
    return own.length ? brief(Math.max(...own) + totalAtZero) : "none";
  };
  const rows = REPORT.bands.map(([name, colour], at) => [
    at === actions[winner] ? element("b", {}, name) : name,
    highest(at),
    bar(0, risks[at], colour),
    percent(risks[at]),
  ]);
  return {
    headline: REPORT.bands[actions[winner]][0],
    header: ["Class", sumName, "", "Probability"],
    rows,
    why: whyLabel(values, winner, details),
  };
}
