// A topic's share of a group of documents: its tokens there, over all of the group's tokens.

const VISIBLE_GROUPS = 8;
const GROUP_HEADINGS = ["topic", "name", "value", "documents", "tokens", "share"];

const getShareColumn = () => state.data.columns.find(({ name }) => name === state.route.by) ?? state.data.columns[0];
const createColumnSelector = (id) =>
  createRouteSelector(id, "Column to group by", "by", state.data.columns.map(({ name }) => [name, name]));
const getTopicShare = (topic) => topic.tokens / state.data.tokens;

/** Return every step of an axis, or the listed categories by decreasing share; none past the size limit. */
function listGroupShares(column, number) {
  const tokensByGroup = new Map(column.topics[number]);
  const describeGroup = (index) => {
    const [name, tokens, documents] = column.groups[index];
    const topicTokens = tokensByGroup.get(index) ?? 0;
    const share = tokens ? topicTokens / tokens : 0;
    const size = `${pluralize(tokens, "token")} in ${pluralize(documents, "document")}`;
    const title = tokens ? `${formatPercent(share)} of ${size}` : "no text";
    return { name, label: isolateText(name), share, tokens, topicTokens, documents, title };
  };
  if (!tokensByGroup.size) return [];
  if (column.kind !== "category") return createRange(column.groups.length).map(describeGroup);
  return [...tokensByGroup.keys()].map(describeGroup).sort((a, b) => b.share - a.share);
}

const tabulateGroups = (number, groups) =>
  groups.filter(({ tokens }) => tokens).map(({ name, documents, topicTokens, share }) =>
    [number, state.data.topics[number].name, name, documents, topicTokens, share]);

function createSharesSection(number) {
  const column = getShareColumn();
  if (!column) return null;
  const [groups, overall] = [listGroupShares(column, number), getTopicShare(state.data.topics[number])];
  const figure = { title: `Topic ${getTopicLabel(number)}: share by ${column.name}`, table: [GROUP_HEADINGS, ...tabulateGroups(number, groups)] };
  let body = createNote("No shares are listed for this topic.");
  if (groups.length && column.kind !== "category") {
    figure.chart = makeColumnChart(groups, overall);
    const span = groups[0].name.includes("–") ? `, in steps such as ${groups[0].name}` : "";
    body = [
      createChartElement(figure),
      createNote(`The topic's share of the tokens${span}. Dashes: its share overall.`, groups.some(({ tokens }) => !tokens) && " ×: no text."),
      createCollapsible("As a table", createBarTable(groups.filter(({ tokens }) => tokens))),
    ];
  } else if (groups.length) {
    figure.chart = makeRowChart(groups.map(({ name, share }) => ({ label: name, value: share })));
    const remaining = groups.slice(VISIBLE_GROUPS);
    body = [
      createBarTable(groups.slice(0, VISIBLE_GROUPS)),
      remaining.length > 0 && createCollapsible(`${remaining.length} more`, createBarTable(remaining, groups[0].share)),
      createNote(`The topic's share of each group's tokens; overall it has ${formatPercent(overall)}.`,
        groups.length < column.size && ` Listed: the ${formatCount(groups.length)} of ${formatCount(column.size)} where it is strongest.`),
    ];
  }
  return html("section", {},
    createHeading("Share by", createColumnSelector("column"), figure.chart && createDownloadButtons(figure)),
    html("div", { class: "shares" }, body));
}
