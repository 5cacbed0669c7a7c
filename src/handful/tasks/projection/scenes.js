// Three axes, seen from one angle, as a flat figure. Plotly's own scenes need WebGL, so they
// print and download as bitmaps, and some browsers cannot show them at all.
const XYZ = ["x", "y", "z"];
const FEW_POINTS = 600; // that are drawn while a scene turns

// `turn` is about the upright axis, and `tilt` is above the floor. Both are in radians.
function firstView({ camera: { eye } }) {
  const tilt = Math.atan2(eye.z, Math.hypot(eye.x, eye.y));
  return { turn: Math.atan2(eye.y, eye.x), tilt, zoom: 1, isTurning: false, hidden: [] };
}

// Of a place in the cube from -1 to 1.
function project([x, y, z], { turn, tilt }) {
  const forward = x * Math.cos(turn) + y * Math.sin(turn);
  return {
    x: y * Math.cos(turn) - x * Math.sin(turn),
    y: z * Math.cos(tilt) - forward * Math.sin(tilt),
    nearness: z * Math.sin(tilt) + forward * Math.cos(tilt),
  };
}

const inCube = (value, { range: [low, high] }) => (2 * (value - low)) / (high - low) - 1;

function roundValues({ range: [low, high] }) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((digit) => digit * power).find((size) => (high - low) / size <= 5);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

// The corner that is farthest from the eye, where the floor meets the two walls.
const farCorner = ({ turn }) => [Math.cos(turn) > 0 ? -1 : 1, Math.sin(turn) > 0 ? -1 : 1, -1];

function lines(segments, view, color) {
  const ends = segments.flatMap((segment) => [...segment.map((place) => project(place, view)), {}]);
  const [x, y] = ["x", "y"].map((name) => ends.map((end) => end[name] ?? null));
  return { x, y, mode: "lines", line: { color, width: 1 }, hoverinfo: "skip", showlegend: false };
}

// On the floor and the walls, a line at each of these places along each axis.
function grid(placesByAxis, view, color) {
  const segments = placesByAxis.flatMap((places, along) =>
    [(along + 1) % 3, (along + 2) % 3].flatMap((across) =>
      places.map((place) => [-1, 1].map((end) => farCorner(view).with(along, place).with(across, end))),
    ),
  );
  return lines(segments, view, color);
}

// An axis is labelled along a front edge of the floor or, if upright, along the left edge.
function axisLabels(axis, along, view) {
  const [x, y] = farCorner(view);
  const edges = [[x, -y, -1], [-x, y, -1]];
  const edge = edges[along] ?? edges.find((corner) => project(corner, view).x < 0);
  const [start, end] = [-1, 1].map((side) => project(edge.with(along, side), view));
  if (Math.hypot(end.x - start.x, end.y - start.y) < 0.6) return []; // it points at the eye
  const slope = along === 2 ? Math.PI / 2 : Math.atan((end.y - start.y) / (end.x - start.x));
  const outward = along === 2 ? [-1, 0] : [Math.sin(slope), -Math.cos(slope)];
  const label = (text, place, pixels, more) => {
    const { x, y } = project(edge.with(along, place), view);
    const [xshift, yshift] = outward.map((share) => share * pixels);
    return { text, x, y, xshift, yshift, showarrow: false, ...more };
  };
  const values = roundValues(axis);
  const texts = values.map((value) => String(value).replace("-", "−"));
  const reach = 9 + 3.5 * Math.abs(outward[0]) * Math.max(...texts.map((text) => text.length));
  const font = axis.tickfont;
  return [
    ...values.map((value, at) => label(texts[at], inCube(value, axis), reach, { font })),
    label(axis.title.text, 0, 2 * reach + 8, { textangle: (-180 * slope) / Math.PI }),
  ];
}

// One trace, so that near points cover far ones whatever their class.
function cloud(traces, axes, view) {
  let points = traces.flatMap((trace) =>
    trace.x.flatMap((_, at) => {
      const place = XYZ.map((name, along) => inCube(trace[name][at], axes[along]));
      if (place.some((coordinate) => Math.abs(coordinate) > 1)) return [];
      const { hovertemplate, text, meta } = trace;
      return { ...project(place, view), ...meta.marker, hovertemplate, text: text?.[at] };
    }),
  );
  const every = view.isTurning ? Math.ceil(points.length / FEW_POINTS) : 1;
  points = points.filter((_, at) => at % every === 0).sort((a, b) => a.nearness - b.nearness);
  const each = (names, of = points) =>
    Object.fromEntries(names.map((name) => [name, of.map((point) => point[name])]));
  const line = each(["color", "width"], points.map((point) => point.line));
  const marker = { ...each(["color", "symbol", "size", "opacity"]), line };
  const rest = each(["x", "y", "text", "hovertemplate"]);
  return { ...rest, marker, mode: "markers", showlegend: false, hoverinfo: traces[0]?.hoverinfo };
}

// A named trace is in the legend. It has no point, or one that stands in front on a stalk.
function namedTraces(trace, axes, view) {
  const { name, legendgroup, meta, mode, hoverinfo } = trace;
  const visible = view.hidden.includes(legendgroup) ? "legendonly" : true;
  const flat = { name, legendgroup, meta, mode, hoverinfo, visible, marker: meta.marker };
  if (trace.x[0] === null) return [{ ...flat, x: [null], y: [null] }];
  const place = XYZ.map((name, along) => inCube(trace[name][0], axes[along]));
  const { x, y } = project(place, view);
  return [lines([[place, place.with(2, -1)]], view, "black"), { ...flat, x: [x], y: [y] }];
}

// Training rows beside held-out ones lie behind them, and do not answer the pointer.
const isPale = (trace) => trace.hoverinfo === "skip";

function flatten({ data, layout: { scene, ...layout } }, view) {
  const axes = XYZ.map((name) => scene[`${name}axis`]);
  const ticks = axes.map((axis) => roundValues(axis).map((value) => inCube(value, axis)));
  const shown = data.filter((trace) => !trace.name && !view.hidden.includes(trace.legendgroup));
  const traces = [
    grid(ticks, view, axes[0].gridcolor),
    grid(axes.map(() => [-1, 1]), view, axes[0].linecolor),
    ...[shown.filter(isPale), shown.filter((trace) => !isPale(trace))].map((part) => cloud(part, axes, view)),
    ...data.filter((trace) => trace.name).flatMap((trace) => namedTraces(trace, axes, view)),
  ];
  const [across, up] = [1.45 / view.zoom, 1.6 / view.zoom];
  const room = 115 / Math.min(layout.width, layout.height) / view.zoom; // for the labels
  const bare = { visible: false, fixedrange: true };
  const flat = {
    xaxis: { ...bare, range: [-across - 2 * room, across + room] },
    yaxis: { ...bare, range: [-up - room, up], scaleanchor: "x" },
    annotations: [...layout.annotations, ...axes.flatMap((axis, at) => axisLabels(axis, at, view))],
    dragmode: false,
  };
  return { data: traces, layout: { ...layout, ...flat } };
}
