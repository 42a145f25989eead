// A chart is a function from a width to {height, nodes}, so its text keeps its size on any screen and in a download.

const CHAIN_COLORS = ["#2f7fc1", "#e08a1e", "#22996e", "#c4578f", "#8a6fc9", "#c9483a", "#3aa9b8", "#8a8a3a"];
const getChainColor = (chain) => CHAIN_COLORS[chain % CHAIN_COLORS.length];
const CHART_HEIGHT = 170;
const BASELINE_Y = CHART_HEIGHT - 22;
const CHARACTER_WIDTH = 6.7;

// Presentation attributes, so that a downloaded chart needs no style sheet. On the page, style.css overrides the colours.
const LINE_STYLE = { fill: "none", "stroke-width": 1.4, "stroke-linecap": "round", "stroke-linejoin": "round" };
const MARK_STYLES = {
  tick: { fill: "#5d636b", "font-size": 11 },
  label: { fill: "#1f2328", "font-size": 12 },
  rule: { stroke: "#dfdcd4" },
  overall: { stroke: "#1f2328", "stroke-dasharray": "4 4", opacity: 0.55 },
  column: { fill: "#7fa9cb" },
  band: { fill: "#7fa9cb", opacity: 0.38 },
  line: { ...LINE_STYLE, stroke: "#1d5c8f", "vector-effect": "non-scaling-stroke" },
  trace: LINE_STYLE,
  point: { fill: "#1d5c8f", stroke: "#1d5c8f" },
  hollow: { fill: "#fff", stroke: "#1d5c8f" },
  shade: { fill: "#e9f0f6" },
  target: { "fill-opacity": 0 },
};
const createMark = (tag, kind, attributes, ...children) =>
  svg(tag, { class: kind, ...MARK_STYLES[kind], ...attributes }, children);
const createTickLabel = (x, text, y = CHART_HEIGHT - 6, anchor = "middle") =>
  createMark("text", "tick", { x, y, "text-anchor": anchor }, text);

const formatPercentTick = (share) => `${Number((100 * share).toPrecision(6))}%`;
const formatPoints = (pairs) => pairs.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
const createScale = (low, high, start, end) => (value) => start + ((value - low) / (high - low || 1)) * (end - start);
const listValues = (points) => points.flatMap(({ value, low, high }) => [value, low, high]).filter(Number.isFinite);

function truncateLabel(text, width) {
  const [characters, length] = [[...text], Math.floor(width / CHARACTER_WIDTH)];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

function computeTicks(low, high, maxCount, minStep = 1e-12) {
  const roughStep = Math.max((high - low) / maxCount, minStep);
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= roughStep);
  const first = Math.ceil(low / step);
  return createRange(Math.floor(high / step) - first + 1).map((index) => Number(((first + index) * step).toPrecision(12)));
}

/** A chart with a y axis from `low` to `high`, and the nodes of `createMarks(left, right, y)`. */
const makeAxisChart = (low, high, format, createMarks) => (width) => {
  const values = computeTicks(low, high, 5);
  const left = 12 + CHARACTER_WIDTH * Math.max(...values.map((value) => format(value).length));
  const y = createScale(low, high, BASELINE_Y, 8);
  const axis = values.map((value) => [
    createMark("line", "rule", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    createTickLabel(left - 6, format(value), y(value) + 4, "end"),
  ]);
  return { height: CHART_HEIGHT, nodes: [axis, createMarks(left, width, y)] };
};

/** A column for each step {name, share, title, tokens} of an axis, and a line at the `overall` share. */
function makeColumnChart(steps, overall) {
  const high = 1.05 * Math.max(overall, ...steps.map((step) => step.share));
  return makeAxisChart(0, high, formatPercentTick, (left, right, y) => {
    const width = (right - left) / steps.length;
    const abbreviate = (name) => (steps.length > 6 ? name.split("–")[0] : name);
    const labelWidth = 14 + CHARACTER_WIDTH * Math.max(...steps.map((step) => abbreviate(step.name).length));
    const labelStride = [1, 2, 5, 10, 20, 50].find((n) => n * width >= labelWidth);
    const gap = width / 8;
    const columns = steps.map(({ name, share, title, tokens }, index) => {
      const x = left + index * width;
      return svg("g", {},
        svg("title", {}, `${name}: ${title}`),
        createMark("rect", "column", { x: x + gap, width: width - 2 * gap, y: y(share), height: BASELINE_Y - y(share) }),
        createMark("rect", "target", { x, width, y: 0, height: BASELINE_Y }),
        !tokens && createTickLabel(x + width / 2, "×", BASELINE_Y - 3),
        index % labelStride === 0 && createTickLabel(x + width / 2, abbreviate(name)));
    });
    return [columns, createMark("line", "overall", { x1: left, x2: right, y1: y(overall), y2: y(overall) })];
  });
}

/** A line for each chain, over the sweeps, with warmup shaded. */
function makeTraceChart(sweeps, chains, warmup) {
  const values = chains.flat().filter(Number.isFinite);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const margin = (high - low) / 20 || Math.abs(high) / 20 || 1;
  const format = (value) => value.toLocaleString("en", { maximumSignificantDigits: 9 });
  const [first, last] = [sweeps[0], Math.max(sweeps.at(-1), sweeps[0] + 1)];
  return makeAxisChart(low - margin, high + margin, format, (left, right, y) => {
    const x = createScale(first, last, left, right - 16);
    const createLine = (draws, chain) => {
      const pairs = draws.flatMap((value, index) => (value === null ? [] : [[x(sweeps[index]), y(value)]]));
      // The repeated first point makes a single draw visible.
      return createMark("polyline", "trace", { points: formatPoints([...pairs.slice(0, 1), ...pairs]), stroke: getChainColor(chain) });
    };
    return [
      warmup > first && createMark("rect", "shade", { x: left, width: x(warmup) - left, y: 0, height: BASELINE_Y }),
      computeTicks(first, last, 5, 1).map((sweep) => createTickLabel(x(sweep), formatCount(sweep))),
      chains.map(createLine),
    ];
  });
}

/** A line through points {position, value, low, high}, with a band over each run of points that have bounds. It stops at 0. */
function createCurveMarks(points, x, y) {
  const project = (run, name) => run.map((point) => [x(point.position), y(Math.max(point[name], 0))]);
  const runs = [[]];
  for (const point of points) {
    if (point.low === null) runs.push([]);
    else runs.at(-1).push(point);
  }
  return [
    runs.map((run) => createMark("polygon", "band", { points: formatPoints([...project(run, "high"), ...project(run, "low").reverse()]) })),
    createMark("polyline", "line", { points: formatPoints(project(points.filter(({ value }) => value !== null), "value")) }),
  ];
}

function makeTrendChart(points) {
  const [values, first, last] = [listValues(points), points[0].position, points.at(-1).position];
  return makeAxisChart(0, 1.05 * Math.max(1e-9, ...values), formatPercentTick, (left, right, y) => {
    const x = createScale(first, last, left, right - 16);
    return [createCurveMarks(points, x, y), computeTicks(first, last, (right - left) / 70).map((tick) => createTickLabel(x(tick), `${tick}`))];
  });
}

/** A curve without axes, scaled to its own maximum. */
function createSparklineMarks(points, width, height) {
  const values = listValues(points);
  const x = createScale(points[0].position, points.at(-1).position, 0, width);
  return createCurveMarks(points, x, createScale(0, Math.max(0, ...values), height, 1));
}

/** The three texts under a sparkline: its first label, its peak and its last label. */
function describeSparkline(points) {
  const peak = Math.max(0, ...points.map(({ value }) => value));
  return [points[0].label, `peak ${formatPercent(peak)}`, points.at(-1).label].map((text) => text.split("–")[0]);
}

/** A grid of sparklines, one for each panel {label, points}. */
const makeGridChart = (panels) => (width) => {
  const [columnCount, rowHeight] = [Math.floor(width / 210), 92];
  const panelWidth = (width + 18) / columnCount - 18;
  const nodes = panels.map(({ label, points }, index) =>
    svg("g", { transform: `translate(${(index % columnCount) * (panelWidth + 18)} ${Math.floor(index / columnCount) * rowHeight + 18})` },
      createMark("text", "label", { y: -5 }, truncateLabel(label, panelWidth)),
      createSparklineMarks(points, panelWidth, 46),
      describeSparkline(points).map((text, slot) => createTickLabel((slot * panelWidth) / 2, text, 59, ["start", "middle", "end"][slot]))));
  return { height: Math.ceil(panels.length / columnCount) * rowHeight, nodes };
};

/** A row for each {label, value, low, high, href, title, isHollow}: a bar, or a point if `hasPoints`. */
const makeRowChart = (rows, { hasPoints = false, format = formatPercentTick } = {}) => (width) => {
  const labelWidth = Math.min(0.5 * width, CHARACTER_WIDTH * (1 + Math.max(...rows.map(({ label }) => label.length))));
  const [values, rowHeight, top] = [listValues(rows), 21, 4];
  const [low, high, bottom] = [Math.min(0, ...values), Math.max(1e-9, ...values), top + rows.length * rowHeight];
  const x = createScale(low, high, labelWidth + 12, width - 14);
  const axis = computeTicks(low, high, Math.max((width - labelWidth) / 60, 3)).map((tick) => [
    createMark("line", tick || !hasPoints ? "rule" : "overall", { x1: x(tick), x2: x(tick), y1: 0, y2: bottom }),
    createTickLabel(x(tick), format(tick), bottom + 14),
  ]);
  const createRow = (row, index) => {
    const y = top + (index + 0.5) * rowHeight;
    return svg(row.href ? "a" : "g", { href: row.href },
      svg("title", {}, row.title ? `${row.label}: ${row.title}` : row.label),
      createMark("rect", "target", { width, y: y - rowHeight / 2, height: rowHeight }),
      createMark("text", "label", { x: labelWidth, y: y + 4, "text-anchor": "end" }, truncateLabel(row.label, labelWidth)),
      !hasPoints && createMark("rect", "column", { x: x(0), width: x(row.value) - x(0), y: y - 6, height: 12 }),
      Number.isFinite(row.low) && createMark("line", "line", { x1: x(row.low), x2: x(row.high), y1: y, y2: y }),
      hasPoints && row.value !== null && createMark("circle", row.isHollow ? "hollow" : "point", { cx: x(row.value), cy: y, r: 3.5 }));
  };
  return { height: bottom + 20, nodes: [axis, rows.map(createRow)] };
};
