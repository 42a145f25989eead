// The first view: a tile for every topic, and a figure of their shares.

const MAX_CHART_TOPICS = 60; // per figure, and per page of tiles; a CSV file has them all
const TILE_GROUPS = 3;

const formatShareInterval = ({ low, high }) => `${formatPercent(low).replace("%", "")}–${formatPercent(high)}`;

function createSparkline(points) {
  return [
    svg("svg", { viewBox: "0 0 200 36", width: "100%", height: 36, preserveAspectRatio: "none", "aria-hidden": true },
      createSparklineMarks(points, 200, 36)),
    html("span", { class: "facts axis" }, describeSparkline(points).map((text) => html("span", {}, text))),
  ];
}

function createTile(number, ...body) {
  const topic = state.data.topics[number];
  return html("a", { class: topic.isBackground ? "tile background" : "tile", href: buildHash({ topic: number }) },
    html("h3", {}, html("b", {}, number), " ", isolateText(getTopicTitle(topic))), body);
}

const listSharePoints = (groups) =>
  groups.map(({ name, share, tokens }, position) => ({ position, label: name, value: share, low: 0, high: share, tokens }))
    .filter(({ tokens }) => tokens);

function createOverviewTile(number, column) {
  const { topics, order } = state.data;
  const topic = topics[number];
  const groups = column ? listGroupShares(column, number) : [];
  const words = topic.name ? getTopWords(topic, 0, column ? 5 : 9) : getTopWords(topic, 3, column ? 8 : 12);
  let chart = createBar(topic.tokens / Math.max(topics[0].tokens, topics[order[0]].tokens));
  if (groups.length) chart = column.kind === "category" ? createBarTable(groups.slice(0, TILE_GROUPS)) : createSparkline(listSharePoints(groups));
  return createTile(number,
    html("span", { class: "muted" }, createBackgroundTag(topic), createWordList(words)),
    chart,
    html("span", { class: "facts" },
      html("span", { class: "share" },
        html("b", {}, formatPercent(getTopicShare(topic))), Number.isFinite(topic.low) && ` (${formatShareInterval(topic)})`),
      createStabilityIndicator(topic)));
}

function makeTopicSharesFigure(order) {
  const { topics, isConsensus } = state.data;
  const createRow = (number) => {
    const [topic, value] = [topics[number], getTopicShare(topics[number])];
    return { label: getTopicLabel(number), value, low: topic.low, high: topic.high, title: formatPercent(value), href: buildHash({ topic: number }) };
  };
  const scores = isConsensus
    ? { share_low: "low", share_high: "high", reproducibility: "reproducibility", background: "isBackground" }
    : { chains: "foundIn", stability: "stability" };
  const tabulateTopic = (topic, number) =>
    [number, topic.name, getTopicShare(topic), ...Object.values(scores).map((key) => topic[key]), getTopWords(topic, 0, 10).join(", ")];
  return {
    title: "Each topic's share of the text",
    chart: makeRowChart(order.slice(0, MAX_CHART_TOPICS).map(createRow)),
    table: [["topic", "name", "share", ...Object.keys(scores), "words"], ...topics.map(tabulateTopic)],
  };
}

function makeShareTrendsFigure(order, column) {
  const groupsByTopic = order.map((number) => [number, listGroupShares(column, number)]).filter(([, groups]) => groups.length);
  const createPanel = ([number, groups]) => ({ label: getTopicLabel(number), points: listSharePoints(groups) });
  return {
    title: `Share of the text by ${column.name}`,
    width: 1100,
    chart: makeGridChart(groupsByTopic.slice(0, MAX_CHART_TOPICS).map(createPanel)),
    table: [GROUP_HEADINGS, ...groupsByTopic.flatMap((pair) => tabulateGroups(...pair))],
  };
}

function showOverview() {
  const { topics, shareInterval } = state.data;
  const [order, column] = [getTopicOrder(), getShareColumn()];
  const isOrdered = column && column.kind !== "category";
  const intervalName = Number.isFinite(topics[0].low) && `${100 * shareInterval}% interval over chains and draws`;
  setChildren(getElement("overview"),
    createHeading(pluralize(topics.length, "topic"),
      createOrderSelector("overview-order"),
      column && html("label", { class: "muted" }, "Share by ", createColumnSelector("overview-column")),
      isOrdered && createDownloadButtons(makeShareTrendsFigure(order, column))),
    createNote(`Each tile ends with the topic's share of the text${intervalName ? ` (${intervalName})` : ""}.`,
      describeStabilityIndicator(),
      column && (isOrdered ? " Each curve has its own scale." : " Bars: its share of the groups where it is strongest.")),
    showPaged(html("div", { class: "tiles" }), order, MAX_CHART_TOPICS, (number) => createOverviewTile(number, column)),
    createFigure(makeTopicSharesFigure(order), "Share of the text"),
    createNote(intervalName && `Lines: the ${intervalName}. `,
      order.length > MAX_CHART_TOPICS && `Drawn: the first ${MAX_CHART_TOPICS} topics. The CSV file has all.`));
}
