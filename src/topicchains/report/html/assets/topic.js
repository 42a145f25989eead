// One topic: its words, subtopics, share of groups of documents, effects, top documents and authors.

const VISIBLE_DOCUMENTS = 4;
const VISIBLE_SUBTOPICS = 4;

function createWordsSection(number) {
  const topic = state.data.topics[number];
  const isDistinctive = state.route.words === "distinctive";
  const rows = topic[isDistinctive ? "distinctive" : "probable"].map(([word, topicTokens, totalTokens]) => ({
    word,
    topicTokens,
    label: html("a", { href: buildHash({ search: word }) }, isolateText(word)),
    share: topicTokens / (isDistinctive ? totalTokens : topic.tokens),
    title: `${formatCount(topicTokens)} of its ${pluralize(totalTokens, "use")}`,
  }));
  const createButton = ([words, label]) =>
    html("button", { type: "button", id: `words-${words}`, "aria-pressed": isDistinctive === !!words, onclick: () => updateRoute({ words }) }, label);
  const figure = {
    title: `Topic ${getTopicLabel(number)}: ${isDistinctive ? "distinctive" : "probable"} words`,
    chart: makeRowChart(rows.map(({ word, share }) => ({ label: word, value: share }))),
    table: [["word", "tokens", isDistinctive ? "share_of_word" : "share_of_topic"], ...rows.map(({ word, topicTokens, share }) => [word, topicTokens, share])],
  };
  return html("section", {},
    createHeading("Words", html("span", { class: "switch" }, [["", "Probable"], ["distinctive", "Distinctive"]].map(createButton))),
    html("div", { class: "words" },
      createBarTable(rows, isDistinctive ? 1 : undefined),
      createNote(isDistinctive
        ? "Frequent here and rare elsewhere. Figures: the share of the word's uses that fall in this topic."
        : "Each word's share of the topic."),
      rows.length > 0 && createDownloadButtons(figure)));
}

function createSubtopicsSection({ subtopics }) {
  if (!subtopics?.length) return null;
  const rows = subtopics.map(({ share, foundIn, words }) =>
    ({ label: isolateText(words), share, title: `Found by ${foundIn} of ${pluralize(state.data.chains, "chain")}` }));
  const remaining = rows.slice(VISIBLE_SUBTOPICS);
  return html("section", { class: "subtopics" },
    createHeading("Subtopics", html("span", { class: "muted" }, "Finer topics that most chains find, with their share of this one.")),
    createBarTable(rows.slice(0, VISIBLE_SUBTOPICS)),
    remaining.length > 0 && createCollapsible(`${remaining.length} more`, createBarTable(remaining, rows[0].share)));
}

function createDocumentsSection(number) {
  const { documents } = state.data.topics[number];
  const createEntry = (entry) => {
    const { details, topicTokens, tokens, excerpt } = entry;
    return html("div", { class: "document" },
      html("p", {}, html("strong", {}, createDocumentLink(entry, number))),
      createNote(intersperse([...details.map(isolateText), `${formatCount(topicTokens)} of its ${pluralize(tokens, "token")}`], " · ")),
      excerpt?.length > 0 &&
        html("blockquote", { dir: "auto" }, excerpt.map((part, index) => (index % 2 ? html("mark", {}, part) : part))));
  };
  const remaining = documents.slice(VISIBLE_DOCUMENTS);
  const note = documents.length ? state.data.missingTextNotice : "None are listed for so small a topic.";
  return html("section", {},
    createHeading("Top documents",
      html("a", { class: "muted", href: buildHash({ view: "documents", topic: number }) }, "All documents by this topic"),
      note && html("span", { class: "muted" }, note)),
    documents.slice(0, VISIBLE_DOCUMENTS).map(createEntry),
    remaining.length > 0 && createCollapsible(`${remaining.length} more`, remaining.map(createEntry)));
}

function createAuthorsSection(number) {
  const { authors } = state.data;
  const rows = (authors?.topics[number] ?? []).filter(([, topicTokens]) => topicTokens >= 0.5).map(([author, topicTokens]) => {
    const [name, tokens, documents] = authors.groups[author];
    return {
      label: html("a", { href: buildHash({ search: name }) }, isolateText(name)),
      share: topicTokens / authors.totals[number],
      title: `${formatPercent(topicTokens / tokens)} of this author's words, in ${pluralize(documents, "document")}`,
    };
  });
  return rows.length > 0 &&
    html("section", { class: "authors" }, createHeading("Authors"), createBarTable(rows),
      createNote(`Each author's share of the topic. ${authors.method}`));
}

function describeTopic(topic) {
  const { chains, isConsensus, shareInterval } = state.data;
  const interval = Number.isFinite(topic.low) ? ` (${100 * shareInterval}% interval ${formatShareInterval(topic)})` : "";
  const facts = [`${formatPercent(getTopicShare(topic))} of the text${interval}`, pluralize(topic.tokens, "token")];
  if (chains > 1 && isConsensus) {
    facts.push(["reproducibility ", createStabilityIndicator(topic), !topic.isStable && ": a fit with new seeds may not find it"]);
  } else if (chains > 1) {
    const foundIn = topic.foundIn === chains ? "every chain" : `${topic.foundIn} of ${chains} chains`;
    facts.push([createStabilityIndicator(topic), ` found by ${foundIn}`], `stability ${formatScore(topic.stability)} of 1`);
  }
  if (topic.partCount > 1) facts.push(`merged by the user from ${topic.partCount} topics`);
  const describeMerge = ([other, count]) => [createTopicLink(other), ` (${count} of ${pluralize(chains, "chain")})`];
  return html("div", { class: "summary" },
    createNote(intersperse(facts, " · ")),
    topic.isBackground && createNote(createBackgroundTag(topic), "General words, spread far more evenly through the text than those of other topics."),
    topic.mergedWith?.length > 0 && createNote("Some chains merge it with ", intersperse(topic.mergedWith.map(describeMerge), "; "), "."));
}

function showTopic(number) {
  const topic = state.data.topics[number];
  state.topic = number;
  setChildren(getElement("topic"),
    html("a", { class: "back", href: buildHash({ view: "topics", search: state.route.search }) }, "← All topics"),
    html("h2", {},
      html("a", { href: buildHash({ topic: number }), title: "A link to this topic" }, `Topic ${number}`),
      " ",
      isolateText(getTopicTitle(topic))),
    describeTopic(topic),
    html("div", { class: "panes" },
      html("div", {}, createWordsSection(number), createAuthorsSection(number)),
      html("div", {}, createSharesSection(number), createSubtopicsSection(topic), createDocumentsSection(number), createTopicEffects(number))));
}
