// What the calculator shows of a row's place in the picture.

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
  for (const trace of data) if (!trace.name) trace.marker.size = trace.meta.marker.size *= 0.7;
  return { data: [...data, point], layout: { ...layout, annotations: [] } };
}

function describe(found) {
  const { values } = found;
  const sums = values.map((_, of) => ({ of, name: `Axis ${of + 1}`, sign: 1 }));
  const { layout } = picture(byId("model").selectedIndex);
  const remarks = sums.map(({ name, of }) => {
    const range = (layout.scene ?? layout)[`${XYZ[of]}axis`].range;
    const digits = 3 + Math.floor(Math.log10(1 + Math.abs(range[0] / (range[1] - range[0]))));
    return outside(name, values[of], range.map((end) => Number(end.toPrecision(digits))), "picture");
  });
  return {
    headline: "Its place in the picture",
    rows: sums.map(({ name, of }) => [name, brief(values[of])]),
    remarks,
    figure: pictureWith(values),
    why: reasons(found, { title: "Why there?", sums, sides: higherOrLower("value") }),
  };
}
