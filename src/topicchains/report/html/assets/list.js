// The list of topics, and the order and indicators that the overview shares with it.

const PAGE_SIZE = 100;
const LISTED_DOCUMENT_MATCHES = 4;

const createBackgroundTag = ({ isBackground }) =>
  isBackground && [html("span", { class: "tag", title: "General words that occur throughout the text" }, "background"), " "];

/** A consensus topic's reproducibility, or else the chains that find one chain's topic. */
function createStabilityIndicator({ foundIn, reproducibility, isStable }) {
  const { chains, isConsensus } = state.data;
  if (chains === 1) return null;
  let label = `Found by ${foundIn} of ${chains} chains`;
  let text = chains > 6 ? `${foundIn}/${chains}` : "●".repeat(foundIn) + "○".repeat(chains - foundIn);
  if (isConsensus) {
    label = `Reproducibility ${formatScore(reproducibility)}`;
    text = `${isStable ? "●" : "○"} ${formatScore(reproducibility)}`;
  }
  return html("span", { class: isStable ? "dots all" : "dots", role: "img", title: label, "aria-label": label }, text);
}

function describeStabilityIndicator() {
  const { chains, isConsensus } = state.data;
  return chains > 1 && (isConsensus ? " ●: reproducibility, hollow under 0.9." : " Dots: chains that find the topic.");
}

function createOrderSelector(id) {
  const { chains, isConsensus } = state.data;
  const [adjective, noun] = isConsensus ? ["Reproducible", "reproducibility"] : ["Stable", "stability"];
  const options = [["", `${adjective} first`], ["size", "By size"], ["stability", `By ${noun}`]];
  return chains > 1 && createRouteSelector(id, "Order of the topics", "order", options);
}

/** By default the leading topics come first, with background topics last among them. */
function getTopicOrder() {
  const { topics, order, leadingCount, isConsensus } = state.data;
  const sortBy = (numbers, key) => numbers.sort((a, b) => topics[b][key] - topics[a][key]);
  if (state.route.order === "size") return sortBy([...topics.keys()], "tokens");
  if (state.route.order === "stability") return sortBy([...topics.keys()], isConsensus ? "reproducibility" : "stability");
  const leading = order.slice(0, leadingCount).sort((a, b) => !!topics[a].isBackground - !!topics[b].isBackground);
  return [...leading, ...order.slice(leadingCount)];
}

function createTopicRow({ topic: number, reason }) {
  const { topics } = state.data;
  const topic = topics[number];
  return html("a", { class: "row", href: buildHash({ topic: number, search: state.route.search }), "data-topic": number, tabindex: -1 },
    html("b", {}, number),
    html("span", {},
      topic.name && html("strong", {}, isolateText(topic.name)),
      createBackgroundTag(topic),
      createWordList(getTopWords(topic, 0, 8)),
      reason && html("span", { class: "muted" }, isolateText(reason))),
    html("span", { class: "metrics" },
      formatPercent(getTopicShare(topic)), createBar(topic.tokens / topics[0].tokens), createStabilityIndicator(topic)));
}

function showList() {
  const { leadingCount, chains, isConsensus } = state.data;
  const divider = chains === 1 ? "Small" : `Small, or ${isConsensus ? "not reproducible" : "not in every chain"}`;
  showPaged(getElement("list"), getTopicOrder(), PAGE_SIZE, (topic, index) => {
    const row = createTopicRow({ topic });
    return index && index === leadingCount && !state.route.order ? [html("h3", {}, divider), row] : row;
  });
  setChildren(getElement("found"), "Bars: share of the text.", describeStabilityIndicator());
}

function showSearchResults(query, wordIndex, index) {
  const list = getElement("list");
  const [topics, rows] = [searchTopics(state.data, wordIndex, query), searchDocuments(index, query)];
  showPaged(list, topics, PAGE_SIZE, createTopicRow);
  if (rows.length) {
    const documents = [
      html("h3", {}, "Documents"),
      ...rows.slice(0, LISTED_DOCUMENT_MATCHES).map((row) => createDocumentEntry(index, row)),
      html("p", {}, html("a", { href: buildHash({ view: "documents", search: query }) }, `All ${pluralize(rows.length, "matching document")}`)),
    ];
    const entry = getDocument(index, rows[0]);
    // A query that names a document asks for it. A bare number may be a topic's.
    const isNamed = !/^\d+$/.test(query) && [getDocumentName(entry), entry.id].map(normalizeText).includes(normalizeText(query));
    if (isNamed) list.prepend(...documents, ...(topics.length ? [html("h3", {}, "Topics")] : []));
    else list.append(...documents);
  }
  const limit = wordIndex.length < state.data.vocabularySize ? ` Search knows the ${formatCount(wordIndex.length)} most frequent words.` : "";
  getElement("found").textContent = topics.length || rows.length
    ? `${pluralize(topics.length, "topic")} and ${pluralize(rows.length, "document")} found, best match first.`
    : `No topic or document matches. Stop words are in no topic.${limit}`;
}

/** Make the open topic's row the only one that is a tab stop, and return it. */
function markCurrentRow() {
  const rows = selectAll("#list .row");
  const current = rows.find((element) => +element.dataset.topic === state.topic);
  for (const element of rows) {
    element.tabIndex = element === (current ?? rows[0]) ? 0 : -1;
    if (element === current) element.setAttribute("aria-current", "true");
    else element.removeAttribute("aria-current");
  }
  return current;
}

/** Connect a search box to the route, and let the arrow keys and Enter move from it through `list`. */
function connectSearchBox(input, list) {
  const handleKey = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.altKey || event.metaKey || event.isComposing || (!step && event.key !== "Enter")) return;
    if (step) event.preventDefault();
    if (event.target === input) await state.rendering; // the list may not show the query yet
    const targets = [input, ...list.querySelectorAll("a, button")];
    if (step) {
      const next = targets[targets.indexOf(event.target) + step];
      next?.focus();
      if (next?.dataset.topic && !matchMedia("(max-width: 50rem)").matches) navigateTo(next.hash, "arrows");
    } else if (event.target === input) {
      if (targets[1]?.hash) navigateTo(targets[1].hash);
    } else if (event.target.dataset.topic) {
      event.preventDefault();
      navigateTo(event.target.hash);
      getElement("topic").focus({ preventScroll: true });
    }
  };
  input.addEventListener("input", () => updateRoute({ search: input.value }, "typing"));
  for (const element of [input, list]) element.addEventListener("keydown", handleKey);
}
