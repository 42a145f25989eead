// The list of all documents, and their topic proportions.

const ROOT_SCALE = 2 ** 16 - 1;
const MAX_ENTRY_DETAILS = 5;

/** Return a promise of {width, topics, roots}: each document's `width` largest proportions, as square roots. */
function loadProportions() {
  const width = state.data.topicsPerDocument;
  return loadBlock("proportions", async (response) => {
    const buffer = await response.arrayBuffer();
    const count = buffer.byteLength / 6;
    return { width, topics: new Uint32Array(buffer, 0, count), roots: new Uint16Array(buffer, 4 * count, count) };
  });
}

/** Return a document's {topic, share} pairs, largest first. */
function listProportions({ width, topics, roots }, row) {
  return createRange(width)
    .map((index) => ({ topic: topics[row * width + index], share: (roots[row * width + index] / ROOT_SCALE) ** 2 }))
    .sort((a, b) => b.share - a.share);
}

/** Return each document's sum of `weights[topic]` times the square root of its proportion of that topic. */
function scoreDocuments({ width, topics, roots }, weights) {
  const scores = new Float64Array(topics.length / width);
  for (let row = 0, index = 0; row < scores.length; row++) {
    for (const end = index + width; index < end; index++) scores[row] += (weights[topics[index]] * roots[index]) / ROOT_SCALE;
  }
  return scores;
}

function getDocument(index, row) {
  const facts = index.columns.map(({ name, values, codes }) => [name, values[codes[row]]]).filter(([, value]) => value);
  const [id, title] = [index.ids[row], facts.find(([name]) => name === "title")?.[1]];
  const details = facts.filter(([name, value]) => name !== "title" && value !== id);
  return { row, id, title, details: [...details, ...(title ? [["id", id]] : [])].map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`) };
}

function createDocumentEntry(index, row, summary, highlight) {
  const entry = getDocument(index, row);
  return html("a", { class: "entry", href: buildDocumentHash(entry, highlight) },
    html("span", {},
      html("strong", {}, isolateText(getDocumentName(entry))),
      html("span", { class: "muted" }, intersperse(entry.details.slice(0, MAX_ENTRY_DETAILS).map(isolateText), " · "))),
    summary && html("span", { class: "muted" }, summary));
}

function createDocumentFilters(index) {
  const topics = getTopicOrder().map((number) => [number, `By topic ${getTopicLabel(number)}`]);
  const clusters = [...new Set(index.clusters)].sort((a, b) => a - b).map((number) => [number, `Cluster ${number}`]);
  return [
    createRouteSelector("document-order", "Order of the documents", "topic", [["", "Default order"], ...topics]),
    index.clusters && createRouteSelector("document-cluster", "Cluster", "cluster", [["", "All clusters"], ...clusters]),
  ];
}

function showDocuments(index, proportions) {
  const [query, topic] = [state.route.search?.trim(), getRouteInteger("topic")];
  const cluster = index.clusters ? getRouteInteger("cluster") : -1;
  const hasTopic = topic in state.data.topics;
  let rows = query ? searchDocuments(index, query) : createRange(index.ids.length);
  if (cluster >= 0) rows = rows.filter((row) => index.clusters[row] === cluster).sort((a, b) => index.support[b] - index.support[a]);
  const roots = hasTopic && scoreDocuments(proportions, state.data.topics.map((_, number) => +(number === topic)));
  if (hasTopic) rows = rows.filter((row) => roots[row] && index.lengths[row]).sort((a, b) => roots[b] - roots[a]);
  const summarize = (row) => {
    const shown = hasTopic ? [{ topic, share: roots[row] ** 2 }] : listProportions(proportions, row).slice(0, 2);
    const lines = shown.map((each) => [html("b", {}, formatPercent(each.share)), " topic ", isolateText(getTopicLabel(each.topic))]);
    if (!index.lengths[row]) lines.splice(0, 2, "No tokens");
    if (cluster >= 0) lines.unshift(`Support ${formatScore(index.support[row])}`);
    return lines.map((line) => html("div", {}, line));
  };
  setChildren(getElement("document-filters"), createDocumentFilters(index));
  setChildren(getElement("documents-found"),
    `${formatCount(rows.length)} of ${pluralize(index.ids.length, "document")}, with their topic proportions.`,
    index.omittedColumns.length > 0 && [" To limit its size, this report omits the columns ", createWordList(index.omittedColumns), "."]);
  showPaged(getElement("documents"), rows, PAGE_SIZE, (row) => createDocumentEntry(index, row, summarize(row), hasTopic ? topic : ""));
}
