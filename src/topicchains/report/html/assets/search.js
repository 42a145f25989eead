// Searching topics and documents. Every term must match, and whole words rank before parts of words.

const [NO_MATCH, PARTIAL_MATCH, WHOLE_MATCH] = [0, 1, 2];
const WORD_CHARACTER = /[\p{L}\p{N}\p{M}]/u;

const normalizeText = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[‘’ʼ]/g, "'").replaceAll("_", " ").toLowerCase();
const trimPunctuation = (text) => text.replace(/^[\p{P}\s]+|[\p{P}\s]+$/gu, "") || text;
const splitQuery = (query) => normalizeText(query).split(/[\s,]+/).filter(Boolean).map(trimPunctuation);

function matchText(key, term) {
  let index = key.indexOf(term);
  if (index < 0) return NO_MATCH;
  for (; index >= 0; index = key.indexOf(term, index + 1)) {
    if (!WORD_CHARACTER.test((key[index - 1] ?? "") + (key[index + term.length] ?? ""))) return WHOLE_MATCH;
  }
  return PARTIAL_MATCH;
}

/** A vocabulary entry matches by its prefix, and with a short ending, since a stem is listed under one spelling. */
function matchWord(key, term) {
  if (key === term.replace(/'s$/, "")) return WHOLE_MATCH;
  if (key.startsWith(term) || key.includes(` ${term}`)) return matchText(key, term);
  return key.length > 3 && term.length - key.length < 4 && term.startsWith(key) ? PARTIAL_MATCH : NO_MATCH;
}

/** Return all searchable entries as {key, topic, weight, getReason, match}. */
function buildSearchEntries(data, wordIndex) {
  const entries = [];
  const addWord = (spelling, key, topic, topicTokens, totalTokens) => {
    const getReason = () => `“${spelling}”: ${formatCount(topicTokens)} of its ${pluralize(totalTokens, "use")}`;
    entries.push({ key, topic, match: matchWord, weight: 1 + topicTokens, getReason });
  };
  const addText = (text, topic, weight, reason) =>
    entries.push({ key: normalizeText(text), topic, match: matchText, weight, getReason: () => reason });
  for (const [spelling, totalTokens, ...pairs] of wordIndex) {
    const key = normalizeText(spelling);
    for (let i = 0; i < pairs.length; i += 2) addWord(spelling, key, pairs[i], pairs[i + 1], totalTokens);
  }
  data.topics.forEach(({ name, probable, distinctive, documents }, topic) => {
    if (name) addText(name, topic, 1e9, "");
    for (const [spelling, topicTokens, totalTokens] of [...probable, ...distinctive]) {
      addWord(spelling, normalizeText(spelling), topic, topicTokens, totalTokens);
    }
    for (const entry of documents) {
      addText(entry.title || entry.id, topic, entry.topicTokens / 1e6, `In: ${getDocumentName(entry)}`);
    }
    for (const [author, tokens] of data.authors?.topics[topic] ?? []) {
      const [name] = data.authors.groups[author];
      if (tokens >= 1) addText(name, topic, tokens / 1e3, `Author: ${name}`);
    }
    for (const column of data.columns.filter(({ kind }) => kind === "category")) {
      for (const [group, tokens] of column.topics[topic]) {
        const [name, groupTokens] = column.groups[group];
        const share = tokens / groupTokens;
        if (share > data.topics[topic].tokens / data.tokens) addText(name, topic, share, `${formatPercent(share)} of ${column.name} “${name}”`);
      }
    }
  });
  return entries;
}

/** Return the topics that match `query`, best first, as {topic, reason}. */
function searchTopics(data, wordIndex, query) {
  data.entries ??= buildSearchEntries(data, wordIndex);
  const compareHits = (a, b) => b.quality - a.quality || b.weight - a.weight;
  const hitsByTerm = splitQuery(query.replace(/^topic (?=\d+$)/i, "")).map((term) => {
    const best = new Map();
    if (/^\d+$/.test(term) && data.topics[+term]) best.set(+term, { quality: WHOLE_MATCH, weight: 1e12, getReason: () => "" });
    for (const { key, topic, match, weight, getReason } of data.entries) {
      const quality = match(key, term);
      if (quality && (!best.has(topic) || compareHits({ quality, weight }, best.get(topic)) < 0)) {
        best.set(topic, { quality, weight, getReason });
      }
    }
    return best;
  });
  return [...(hitsByTerm[0]?.keys() ?? [])]
    .map((topic) => ({ topic, hits: hitsByTerm.map((best) => best.get(topic)) }))
    .filter(({ hits }) => hits.every(Boolean))
    .map(({ topic, hits }) => ({
      topic,
      quality: hits.reduce((sum, hit) => sum + hit.quality, 0),
      weight: hits.reduce((product, hit) => product * hit.weight, 1),
      reason: [...new Set(hits.map((hit) => hit.getReason()))].filter(Boolean).join("; "),
    }))
    .sort((a, b) => compareHits(a, b) || a.topic - b.topic);
}

/** Return the rows of the documents that match `query`. An exact id ranks first, then an exact title. */
function searchDocuments(index, query) {
  const rows = createRange(index.ids.length);
  index.searchColumns ??= [{ values: index.ids, codes: rows }, ...index.columns].map(
    ({ name, values, codes }) => ({ name, codes, keys: values.map(normalizeText) }));
  const id = query.replace(/^document (?=\d+$)/i, "");
  const scores = new Float64Array(rows.length);
  for (const term of splitQuery(id)) {
    const best = new Uint8Array(rows.length);
    for (const { keys, codes } of index.searchColumns) {
      const qualities = keys.map((key) => matchText(key, term));
      codes.forEach((code, row) => (best[row] = Math.max(best[row], qualities[code])));
    }
    best.forEach((quality, row) => (scores[row] += quality || -Infinity));
  }
  const exactKeys = [id, query].map((text) => trimPunctuation(normalizeText(text)));
  const title = index.searchColumns.find(({ name }) => name === "title");
  for (const row of rows) {
    if (exactKeys.includes(index.searchColumns[0].keys[row])) scores[row] = 2e6 + (index.ids[row] === id);
    else if (title && scores[row] > -Infinity && exactKeys.includes(trimPunctuation(title.keys[title.codes[row]]))) scores[row] = 1e6;
  }
  return rows.filter((row) => scores[row] > 0).sort((a, b) => scores[b] - scores[a] || a - b);
}
