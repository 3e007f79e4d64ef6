// Charts as SVG. Each carries its own styles, so that a downloaded one looks the same.

const [INK, GREY, BLUE, RED] = ["#333333", "#bbbbbb", "#0072b2", "#d55e00"];
const [WIDTH, ROW, LETTER] = [380, 20, 6.3]; // In pixels; a letter's usual width.
const MOST_ON_MAP = 40; // Clusters that are labelled.
const CALL_COLOURS = { activated: RED, raised: RED, faint: "#f5cba7", inactivated: BLUE, absent: "white" };
const callColour = (call) => CALL_COLOURS[call] ?? GREY;

const isPhone = () => matchMedia("screen and (width <= 44rem)").matches; // As in report.css.

/** From a pale grey at 0, to red at 1 and blue at -1. */
function shade(share) {
  const end = share < 0 ? [33, 102, 172] : [178, 24, 43];
  return `rgb(${end.map((part) => Math.round(226 + (part - 226) * Math.abs(share)))})`;
}

/** A function from values to pixels, with a margin around these values, and its `ticks`. */
function scale(values, start, end) {
  const [least = 0, most = 1] = d3.extent(values.filter(Number.isFinite));
  const margin = 0.06 * (most - least || 1);
  const [low, high] = [least - margin, most + margin];
  const place = (value) => +(start + ((value - low) / (high - low)) * (end - start)).toFixed(1);
  return Object.assign(place, { ticks: d3.ticks(low, high, 4), start, end });
}

const line = (x1, y1, x2, y2, style) =>
  html`<line x1=${x1} y1=${y1} x2=${x2} y2=${y2} stroke=${INK} ...${style} />`;
const label = (x, y, text, anchor = "middle", style = {}) =>
  html`<text x=${x} y=${y} dy="0.35em" text-anchor=${anchor} ...${style}>${text}</text>`;
const OUTLINED = { "font-weight": "bold", stroke: "white", "stroke-width": 3, "paint-order": "stroke", "pointer-events": "none" };
const DASHED = { "stroke-dasharray": "3 3", "stroke-width": 0.7 };

const xAxis = (x, y, title) => [
  line(x.start, y, x.end, y),
  x.ticks.map((tick) => [line(x(tick), y, x(tick), y + 4), label(x(tick), y + 13, tick)]),
  label((x.start + x.end) / 2, y + 30, title),
];

const yAxis = (y, x, title) => [
  line(x, y.start, x, y.end),
  y.ticks.map((tick) => [line(x - 4, y(tick), x, y(tick)), label(x - 7, y(tick), tick, "end")]),
  label(0, 0, title, "middle", { transform: `translate(10 ${(y.start + y.end) / 2}) rotate(-90)` }),
];

function Chart({ title, caption, width = WIDTH, height, children }) {
  const save = (event) => {
    const svg = event.target.closest("figure").querySelector("svg");
    download(`${title}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(svg));
  };
  return html`<figure style="--width: ${width}px">
    <figcaption><strong>${title}.</strong> ${caption} <button onClick=${save}>SVG</button></figcaption>
    <div class="picture"><svg role="img" aria-label=${title} width=${width} height=${height}
      viewBox="0 0 ${width} ${height}" font-family="Arial, Helvetica, sans-serif" font-size="12"
      fill=${INK}>${children}</svg></div>
  </figure>`;
}

/** Each cluster's label, on the cell that is nearest to its middle. Too many would hide the map. */
function clusterLabels(xs, ys) {
  const members = d3.groups(d3.range(xs.length), (cell) => data.evidence.map.clusters.values[cell]);
  if (members.length > MOST_ON_MAP) return [];
  return members.filter(([code]) => code >= 0).map(([code, cells]) => {
    const [x, y] = [xs, ys].map((places) => d3.median(cells, (cell) => places[cell]));
    const middle = d3.least(cells, (cell) => Math.hypot(xs[cell] - x, ys[cell] - y));
    const text = data.clusters[code].cluster;
    const half = (LETTER * text.length) / 2;
    // Above a small cluster, which it would cover.
    const lift = cells.length < xs.length / 30 ? 11 : 0;
    return label(Math.max(half, Math.min(WIDTH - half, xs[middle])), ys[middle] - lift, text, "middle", OUTLINED);
  });
}

/** The drawn cells. Those of the lowest `depth` lie beneath. Hovering gives a cluster's title. */
function CellMap({ colours, depth, children, ...about }) {
  const { places, clusters, name } = data.evidence.map;
  const [across, up] = [0, 1].map((axis) => rowOf(places, axis));
  const [xs, ys] = [across.map(scale(across, 0, WIDTH)), up.map(scale(up, 340, 0))];
  const radius = Math.max(1.7, Math.min(4, 90 / Math.sqrt(xs.length))).toFixed(1);
  const hover = ({ target }) => {
    const title = data.clusters[target.dataset.cluster]?.title ?? "";
    target.closest(".picture").title = title;
  };
  return html`<${Chart} height=${380} ...${about}>
    <g onMouseOver=${hover}>${d3.sort(d3.range(xs.length), depth).map((cell) => html`
      <circle cx=${xs[cell]} cy=${ys[cell]} r=${radius} fill=${colours[cell]}
        data-cluster=${clusters.values[cell]} />`)}
    </g>
    ${clusterLabels(xs, ys)}
    ${label(WIDTH - 4, 352, `${name} of ${thousands(xs.length)} cells`, "end")}${children}
  <//>`;
}

/** A row of a packed matrix on the map, with its key. */
function ValueMap({ matrix, place, ...about }) {
  const values = rowOf(matrix, place);
  if (!values) return null;
  const limit = matrix.limits[place];
  const lowest = d3.min(values) < 0 ? -1 : 0;
  const colours = values.map((value) => (Number.isNaN(value) ? "none" : shade(value / limit)));
  const steps = d3.range(lowest * matrix.steps, matrix.steps + 1);
  const end = (share) => +(share * limit).toPrecision(2);
  return html`<${CellMap} colours=${colours} depth=${(cell) => Math.abs(values[cell])} ...${about}>
    ${steps.map((step, place) => html`
      <rect x=${20 + 10 * place} y="347" width="10" height="10" fill=${shade(step / matrix.steps)} />`)}
    ${label(25, 368, end(lowest))}${label(15 + 10 * steps.length, 368, end(1))}
  <//>`;
}

/**
 * Named rows, with one or more panels beside them.
 * A panel has a `title` and, for each row, a `value` and `colour`, and perhaps `low` and `high`.
 */
function RowChart({ names, panels, ...about }) {
  if (panels.length > 1 && isPhone()) {
    return panels.map((panel, place) => html`<${RowChart} names=${names} panels=${[panel]}
      title="${about.title}: ${panel.title}" caption=${place === 0 && about.caption} />`);
  }
  const left = Math.ceil(LETTER * d3.max(names, (name) => name.length)) + 14;
  const [each, bottom] = [panels.length > 1 ? 170 : 260, ROW * names.length + 6];
  const y = (row) => ROW * row + 13;
  const panel = ({ title, marks }, place) => {
    const values = marks.flatMap((mark) => [mark.value, mark.low, mark.high]);
    const x = scale([0, ...values], left + each * place, left + each * (place + 1) - 22);
    const draw = ({ value, low, high, colour }, row) => {
      if (!Number.isFinite(value)) return label(x(0) + 4, y(row), "no value", "start", { fill: "#777" });
      const hasInterval = Number.isFinite(low) && Number.isFinite(high);
      return html`
        ${hasInterval ? line(x(low), y(row), x(high), y(row)) : line(x(0), y(row), x(value), y(row), { stroke: GREY })}
        <circle cx=${x(value)} cy=${y(row)} r="4.5" fill=${colour} stroke=${INK} stroke-width="0.6" />`;
    };
    return [line(x(0), 0, x(0), bottom, DASHED), marks.map(draw), xAxis(x, bottom, title)];
  };
  return html`<${Chart} width=${left + each * panels.length} height=${bottom + 42} ...${about}>
    ${names.map((name, row) => label(left - 8, y(row), name, "end"))}${panels.map(panel)}
  <//>`;
}

/** Each sample's mean in each condition or stage. A sample's points are joined. */
function ConditionChart({ values, measure, ...about }) {
  if (!values) return null;
  const { column, levels, units } = data.evidence.conditions;
  const points = units.map((unit, place) => ({ ...unit, value: values[place] }));
  const known = points.filter((point) => Number.isFinite(point.value));
  const longest = LETTER * d3.max(levels, (level) => level.length);
  const width = Math.max(WIDTH, 70 + 18 * levels.length);
  const step = (width - 60) / levels.length;
  const isUpright = longest < step;
  const x = (level) => 55 + step * (level + 0.5);
  const y = scale([0, ...values], 220, 6);
  const height = 264 + (isUpright ? 0 : longest);
  const hasSamples = units.some((unit) => unit.sample > 0);
  const isJoined = hasSamples || data.contrasts[0].is_trend;
  const caption = `Each point is the mean of ${hasSamples ? "a sample's" : "the"} cells, of all types.`;
  const name = (text, level) =>
    isUpright
      ? label(x(level), 234, text)
      : label(0, 0, text, "end", { transform: `translate(${x(level)} 228) rotate(-90)` });
  const joined = (own) => html`<polyline fill="none" stroke=${GREY}
    points=${own.map((point) => [x(point.level), y(point.value)]).join(" ")} />`;
  const means = d3.rollups(known, (own) => d3.mean(own, (p) => p.value), (point) => point.level);
  const half = Math.min(24, step / 3);
  return html`<${Chart} width=${width} height=${height} caption=${caption} ...${about}>
    ${yAxis(y, 55, measure)}${line(55, 220, width - 5, 220)}${levels.map(name)}
    ${label(25 + width / 2, height - 10, column)}
    ${isJoined && d3.groups(known, (point) => point.sample).map(([, own]) => joined(own))}
    ${known.map((point) => html`<circle cx=${x(point.level)} cy=${y(point.value)} r="3.5" fill=${BLUE} />`)}
    ${means.map(([level, mean]) => line(x(level) - half, y(mean), x(level) + half, y(mean), { "stroke-width": 2 }))}
  <//>`;
}

/** One contrast's TFs. The first called ones are named, where there is room. */
function Volcano({ rows, contrast }) {
  const height = (row) => -Math.log10(Math.max(row.padj, 1e-300));
  const tested = rows.filter((row) => Number.isFinite(row.effect + row.padj));
  const threshold = -Math.log10(data.alpha);
  const x = scale([0, ...tested.map((row) => row.effect)], 55, 520);
  const y = scale([0, threshold, ...tested.map(height)], 320, 10);
  const isCalled = (row) => row.call.endsWith("activated");
  const named = [];
  const points = tested.map((row) => ({ x: x(row.effect), y: y(height(row)) }));
  for (const row of tested.filter(isCalled).slice(0, 25)) {
    const half = (LETTER * row.tf.length) / 2 + 5;
    const isFree = (at) =>
      at.x - half > x.start && at.x + half < 540 &&
      points.every((p) => Math.abs(p.x - at.x) > half || Math.abs(p.y - at.y) > 8) &&
      named.every((p) => Math.abs(p.x - at.x) > half + p.half || Math.abs(p.y - at.y) > 13);
    const place = [[0, -12], [half + 2, 0], [-half - 2, 0], [0, 12], [half, -12], [-half, -12], [half, 12], [-half, 12]]
      .map(([right, down]) => ({ row, half, x: x(row.effect) + right, y: y(height(row)) + down }))
      .find(isFree);
    if (place) named.push(place);
  }
  return html`<${Chart} width=${540} height=${362} title=${contrast.title}
      caption="Orange TFs gained activity and blue ones lost it. A grey one above the line changed too little, or its mRNA is absent. Click one for its evidence.">
    ${xAxis(x, 320, contrast.is_trend ? "slope of activity" : "difference in activity")}
    ${yAxis(y, 55, "−log10 adjusted p")}
    ${line(x(0), y.start, x(0), y.end, DASHED)}${line(x.start, y(threshold), x.end, y(threshold), DASHED)}
    ${d3.sort(tested, isCalled).map((row) => html`
      <circle cx=${x(row.effect)} cy=${y(height(row))} r="3" class="link"
        fill=${isCalled(row) ? callColour(row.call) : GREY}
        onClick=${() => (location.hash = addressOf({ tf: row.tf, about: contrast.title }))}>
        <title>${row.tf}</title>
      </circle>`)}
    ${named.map((at) => label(at.x, at.y, at.row.tf, "middle", { ...OUTLINED, "font-weight": "normal" }))}
  <//>`;
}
