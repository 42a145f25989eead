// One document: its topics, its highlighted text and similar documents.

const HIGHLIGHT_COLOR_COUNT = 6; // --topic-0 and the others in style.css
const VISIBLE_DOCUMENT_TOPICS = 10;
const SIMILAR_DOCUMENT_COUNT = 8;
const TEXT_SECTION_TOKENS = 10_000; // a longer text is shown one section at a time

/** Return the row of the route's document, or -1. `row` distinguishes documents that have the same id. */
function findRouteDocument({ ids }) {
  const [id, row] = [state.route.document ?? "", getRouteInteger("row")];
  return ids[row] === id ? row : ids.indexOf(id);
}

/** Return a promise of {characters, tokens, maxBytes}, where `maxBytes` is null unless the text was cut. */
async function loadText(row) {
  const fit = state.fit;
  const { starts, maxBytes } = await loadBlock("texts");
  const number = starts.findLastIndex((start) => start <= row);
  const { texts, isCut, offsets, gaps, lengths, topics } = await loadBlock(`text-${number}`, undefined, fit);
  const [index, tokens] = [row - starts[number], []];
  for (let token = offsets[index], end = 0; token < offsets[index + 1]; token++) {
    const start = end + gaps[token];
    end = start + lengths[token];
    tokens.push({ start, end, topic: topics[token] });
  }
  return { characters: [...texts[index]], tokens, maxBytes: isCut[index] ? maxBytes : null };
}

function applyTopicColor(element, color) {
  if (color !== undefined) element.style.background = `var(--topic-${color})`;
  return element;
}

function createHighlightedText({ characters, tokens }, colorByTopic) {
  const createSection = (section) => {
    const [first, stop] = [section * TEXT_SECTION_TOKENS, (section + 1) * TEXT_SECTION_TOKENS];
    const getBoundary = (token) => (token ? tokens[token]?.start ?? characters.length : 0);
    const [element, limit] = [html("span"), getBoundary(stop)];
    let offset = getBoundary(first);
    const takeText = (end) => characters.slice(offset, (offset = Math.min(Math.max(end, offset), limit))).join("");
    for (const { start, end, topic } of tokens.slice(first, stop).filter((token) => colorByTopic.has(token.topic))) {
      const before = takeText(start);
      element.append(before, applyTopicColor(html("mark", { title: getTopicLabel(topic) }, takeText(end)), colorByTopic.get(topic)));
    }
    element.append(takeText(limit));
    return element;
  };
  const sections = createRange(Math.ceil(tokens.length / TEXT_SECTION_TOKENS) || 1);
  return showPaged(html("div", { class: "text", dir: "auto" }), sections, 1, createSection);
}

function createTextSection(text, shares, colorByTopic) {
  if (!text) return [createHeading("Text"), createNote(state.data.missingTextNotice)];
  const options = [["", "Main topics"], ...shares.map(({ topic }) => [topic, getTopicLabel(topic)])];
  return [
    createHeading("Text", html("label", { class: "muted" }, "Highlight ", createRouteSelector("highlight", "Highlight", "highlight", options))),
    text.maxBytes !== null && html("p", { class: "notice" },
      `This text is cut short. To limit its size, the report holds at most the first ${pluralize(text.maxBytes, "byte")} of each text. `,
      "The topics are those of the whole document."),
    createHighlightedText(text, colorByTopic),
  ];
}

function createDocumentTopics(name, shares, colorByTopic) {
  const rows = shares.map(({ topic, share }) =>
    ({ label: [applyTopicColor(html("span", { class: "swatch" }), colorByTopic.get(topic)), createTopicLink(topic)], share }));
  const remaining = rows.slice(VISIBLE_DOCUMENT_TOPICS, MAX_CHART_TOPICS);
  const figure = {
    title: `Topic proportions of ${name}`,
    chart: makeRowChart(shares.slice(0, VISIBLE_DOCUMENT_TOPICS).map(({ topic, share }) => ({ label: getTopicLabel(topic), value: share }))),
    table: [["topic", "name", "share"], ...shares.map(({ topic, share }) => [topic, state.data.topics[topic].name, +share.toFixed(5)])],
  };
  return html("section", { class: "proportions" },
    createHeading("Topic proportions", createDownloadButtons(figure)),
    createBarTable(rows.slice(0, VISIBLE_DOCUMENT_TOPICS)),
    remaining.length > 0 && createCollapsible(`${remaining.length} more`, createBarTable(remaining, rows[0].share)));
}

/** Similarity is the Bhattacharyya coefficient of two documents' proportions, as in `topicchains similar`. */
function createSimilarDocuments(index, proportions, row, shares) {
  const { topics, hasCommonProportions } = state.data;
  if (hasCommonProportions) return createNote("In this model all documents have the same proportions.");
  const weights = new Float64Array(topics.length);
  for (const { topic, share } of shares) weights[topic] = Math.sqrt(share);
  const scores = scoreDocuments(proportions, weights);
  const others = createRange(scores.length).filter((other) => other !== row && index.lengths[other] && scores[other]);
  const createRow = (other) =>
    html("tr", {}, html("th", { scope: "row" }, createDocumentLink(getDocument(index, other))), html("td", { class: "number muted" }, scores[other].toFixed(2)));
  return others.length > 0 && html("section", { class: "similar" },
    createHeading("Similar documents"),
    html("table", { class: "bars" }, html("tbody", {}, others.sort((a, b) => scores[b] - scores[a]).slice(0, SIMILAR_DOCUMENT_COUNT).map(createRow))),
    createNote("1 means the same topic proportions, and 0 no topic in common.",
      proportions.width < topics.length &&
        ` To limit its size, this report holds each document's ${pluralize(proportions.width, "largest topic")}, so these are lower bounds.`));
}

function showDocument(index, proportions, row, text) {
  const panel = getElement("document");
  const listLink = html("a", { href: buildHash({ view: "documents", search: row < 0 ? state.route.document : "" }) }, "← All documents");
  if (row < 0) {
    setChildren(panel, html("p", {}, listLink), html("p", {}, "No document has the id “", isolateText(state.route.document), "”."));
    return;
  }
  const [entry, shares, highlight] = [getDocument(index, row), listProportions(proportions, row), getRouteInteger("highlight")];
  const themes = shares.map(({ topic }) => topic).filter((topic) => !state.data.topics[topic].isBackground);
  const colored = highlight in state.data.topics ? [highlight] : themes.slice(0, HIGHLIGHT_COLOR_COUNT);
  const colorByTopic = new Map(text ? colored.map((topic, color) => [topic, color]) : []);
  const facts = [...entry.details.map(isolateText), pluralize(index.lengths[row], "token")];
  if (index.clusters) {
    const cluster = index.clusters[row];
    facts.push([html("a", { href: buildHash({ view: "documents", cluster }) }, `cluster ${cluster}`), `, support ${formatScore(index.support[row])}`]);
  }
  document.title = `${getDocumentName(entry)} · ${document.title}`;
  setChildren(panel,
    html("p", {}, listLink),
    html("h2", {}, isolateText(getDocumentName(entry))),
    createNote(intersperse(facts, " · ")),
    html("div", { class: "panes" },
      html("div", {}, index.lengths[row]
        ? [createDocumentTopics(getDocumentName(entry), shares, colorByTopic), createSimilarDocuments(index, proportions, row, shares)]
        : createNote("Preprocessing left no tokens, so this document has no topics.")),
      html("section", {}, createTextSection(text, shares, colorByTopic))));
}
