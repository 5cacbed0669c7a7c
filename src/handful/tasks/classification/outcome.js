// What the calculator shows of a row's label and risks.

// Why it is one class and not the next best.
function whyLabel(found, { actions, scored }) {
  const [{ values }, first] = [found, found.results.winner];
  const side = (at) => [`“${REPORT.bands[at][0]}”`, REPORT.bands[at][1]];
  const ranked = [...values.keys()].sort((a, b) => values[b] - values[a]);
  const second = ranked.find((at) => actions[at] !== actions[first]);
  if (second === undefined) return [];
  const [winner, loser] = [first, second].map((at) => side(actions[at]));
  const sum = (of, sign) => ({ of, sign, name: `Formula for ${side(actions[of])[0]}` });
  // A score keeps its own sign, whichever class wins.
  const sums = scored === null ? [sum(first, 1), sum(second, -1)] : [{ of: 1, sign: 1, name: "Score" }];
  const sides = scored === null ? [winner, loser] : [side(scored), side(1 - scored)];
  const lead = {
    start: (push) => `Head start for ${sideOf(push, sides)[0]} in a typical row`,
    end: `Lead of ${winner[0]} in this row`,
  };
  return reasons(found, { title: `Why ${winner[0]}, and not ${loser[0]}?`, sums, sides, lead });
}

function describe(found, details) {
  const [{ values }, { winner, risks }, { actions, scored }] = [found, found.results, details];
  const highest = (place) => {
    if (scored !== null && place !== scored) return "";
    const own = values.filter((_, at) => actions[at] === place);
    return own.length ? brief(Math.max(...own)) : "none";
  };
  const rows = REPORT.bands.map(([name, colour], at) => [
    at === actions[winner] ? element("b", {}, name) : name,
    highest(at),
    bar(0, risks[at], colour),
    percent(risks[at]),
  ]);
  return {
    headline: REPORT.bands[actions[winner]][0],
    header: ["Class", scored === null ? "Formula" : "Score", "", "Probability"],
    rows,
    why: whyLabel(found, details),
  };
}
