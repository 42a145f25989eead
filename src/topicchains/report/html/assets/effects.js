// The effects of metadata on the mean topic proportions. A series {label, estimate, low, ...} has a value per `effects.topics`.

const MAX_Q_VALUE = 0.05;
const PREDICTION_HEADINGS = ["topic", "name", "value", "estimate", "low", "high"];

const formatDifference = (value) => `${value > 0 ? "+" : ""}${Number((100 * value).toPrecision(3))}`;
const getIntervalName = () => `${Number((100 * state.data.effects.interval).toPrecision(6))}% interval`;
const getEstimate = (series, index) => ({ value: series.estimate[index], low: series.low[index], high: series.high[index] });

const listPredictions = ({ predictions, positions }, index) =>
  predictions.map((series, step) => ({ label: series.label, position: positions?.[step], ...getEstimate(series, index) }));
const tabulatePredictions = (number, points) =>
  points.map(({ label, value, low, high }) => [number, state.data.topics[number].name, label, value, low, high]);

function describeDifference(series, index) {
  const { value, low, high } = getEstimate(series, index);
  if (low === null) return "too few clusters for an interval";
  const qValue = series.q_value[index];
  const test = qValue === null ? "" : qValue < 0.001 ? ", q < 0.001" : `, q = ${qValue.toFixed(3)}`;
  return `${formatDifference(value)} points (${formatDifference(low)} to ${formatDifference(high)})${test}`;
}

/** Return the rows of the differences' figure, by decreasing estimate. */
function listDifferences(series) {
  return state.data.effects.topics
    .map((topic, index) => ({
      ...getEstimate(series, index),
      topic,
      index,
      label: getTopicLabel(topic),
      href: buildHash({ topic }),
      title: describeDifference(series, index),
      isHollow: !(series.q_value[index] !== null && series.q_value[index] < MAX_Q_VALUE),
    }))
    .sort((a, b) => b.value - a.value);
}

function createTrendTiles(variable, rows) {
  const panels = rows.map(({ topic, index, label }) => ({ topic, label, points: listPredictions(variable, index) }));
  const figure = {
    title: `Mean topic proportion by ${variable.name}, with ${getIntervalName()}s`,
    width: 1100,
    chart: makeGridChart(panels.slice(0, MAX_CHART_TOPICS)),
    table: [PREDICTION_HEADINGS, ...panels.flatMap(({ topic, points }) => tabulatePredictions(topic, points))],
  };
  return html("section", { class: "trends" },
    createHeading(["Mean topic proportion by ", isolateText(variable.name)], createDownloadButtons(figure)),
    createNote(`Adjusted for the other terms. Bands: ${getIntervalName()}s. Each curve has its own scale.`),
    showPaged(html("div", { class: "tiles" }), panels, MAX_CHART_TOPICS, ({ topic, points }) => createTile(topic, createSparkline(points))));
}

/** The figure of one of `terms`, which the route's `parameter` selects. */
function createDifferencesFigure(heading, terms, parameter) {
  const { topics } = state.data;
  const series = terms.find(({ label }) => label === state.route[parameter]) ?? terms[0];
  const rows = listDifferences(series);
  const drawn = rows.filter((_, rank) => Math.min(rank, rows.length - 1 - rank) < MAX_CHART_TOPICS / 2);
  const tabulateRow = ({ topic, index, value, low, high }) =>
    [topic, topics[topic].name, series.label, value, low, high, series.p_value[index], series.q_value[index]];
  const figure = {
    title: `${heading}: ${series.label} (percentage points, ${getIntervalName()}s)`,
    chart: makeRowChart(drawn, { hasPoints: true, format: formatDifference }),
    table: [["topic", "name", "term", "estimate", "low", "high", "p_value", "q_value"], ...rows.map(tabulateRow)],
  };
  const significantCount = rows.filter(({ isHollow }) => !isHollow).length;
  const selector = createRouteSelector(parameter, `Comparison of ${heading}`, parameter, terms.map(({ label }) => [label, label]));
  return html("section", { class: "card" },
    createFigure(figure, isolateText(heading), terms.length > 1 ? selector : isolateText(series.label)),
    createNote(`Percentage points, with ${getIntervalName()}s. `,
      `Filled: q < ${MAX_Q_VALUE}, adjusted for the number of topics (${formatCount(significantCount)} of ${formatCount(rows.length)}).`,
      drawn.length < rows.length && ` Drawn: the ${drawn.length / 2} highest and lowest. The CSV file has all.`));
}

function showEffects() {
  const { effects, topics } = state.data;
  const variables = effects.variables.filter(({ contrasts }) => contrasts.length);
  const coefficients = createCollapsible("Regression coefficients",
    html("div", { class: "cards wide" }, createDifferencesFigure("coefficient", effects.coefficients, "coefficient")));
  coefficients.open = "coefficient" in state.route;
  setChildren(getElement("effects"),
    html("h2", {}, "Differences in mean topic proportion: ", html("code", {}, effects.formula)),
    createNote(effects.notes.join(" "),
      effects.topics.length < topics.length && ` To limit its size, this report holds the effects on ${pluralize(effects.topics.length, "topic")}.`),
    html("div", { class: "cards wide" }, variables.map(({ name, contrasts }, index) => createDifferencesFigure(name, contrasts, `term${index}`))),
    variables.filter(({ positions }) => positions).map((variable) => createTrendTiles(variable, listDifferences(variable.contrasts[0]))),
    coefficients);
}

/** The section of a topic's page with its adjusted mean proportion at each value of each variable. */
function createTopicEffects(number) {
  const { effects } = state.data;
  const index = effects?.topics.indexOf(number) ?? -1;
  const createVariableFigure = (variable) => {
    const points = listPredictions(variable, index);
    const figure = {
      title: `Topic ${getTopicLabel(number)}: mean proportion by ${variable.name}`,
      chart: variable.positions ? makeTrendChart(points) : makeRowChart(points, { hasPoints: true }),
      table: [PREDICTION_HEADINGS, ...tabulatePredictions(number, points)],
    };
    const [first, ...others] = variable.contrasts;
    return [
      createFigure(figure, ["Effect of ", isolateText(variable.name)]),
      createNote(`Mean proportion, adjusted for the other terms, with its ${getIntervalName()}. `,
        first && !others.length && [isolateText(first.label), `: ${describeDifference(first, index)}.`]),
    ];
  };
  return index >= 0 && html("section", { class: "effects" }, effects.variables.map(createVariableFigure));
}
