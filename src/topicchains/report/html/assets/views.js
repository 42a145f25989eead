// Clusters and traces.

function showClusters() {
  const clusters = state.data.clusters ?? [];
  const createTopicItem = ([number, share]) =>
    html("li", {},
      html("span", { class: "muted" }, formatPercent(share)),
      createTopicLink(number));
  const createCard = (cluster, number) =>
    html("section", { class: "card" },
      html("h3", {}, `Cluster ${number}`),
      createNote(`${pluralize(cluster.size, "document")} · support ${cluster.support.toFixed(2)}`),
      html("ul", { "aria-label": "Main topics" }, cluster.topics.map(createTopicItem)),
      cluster.labels.length > 0 &&
        createNote("Labels: ", intersperse(cluster.labels.map(([label, n]) => [isolateText(label), ` (${formatCount(n)})`]), ", ")),
      createNote("Typical documents: ", intersperse(cluster.documents.map((entry) => createDocumentLink(entry)), "; ")),
      html("a", { href: buildHash({ view: "documents", cluster: number }) }, `All ${pluralize(cluster.size, "member")}, with their support`));
  getElement("clusters").replaceChildren(...clusters.map(createCard));
}

function showTraces() {
  const { sweeps, warmup, quantities } = state.data.traces;
  getElement("warmup").checked = !!state.route.warmup;
  const start = state.route.warmup ? 0 : sweeps.findIndex((sweep) => sweep > warmup);
  const createCard = ({ name, chains }) => {
    const [shownSweeps, shownChains] = [sweeps.slice(start), chains.map((draws) => draws.slice(start))];
    const rows = shownChains.flatMap((draws, chain) => draws.map((value, index) => [chain, shownSweeps[index], value]));
    const chart = makeTraceChart(shownSweeps, shownChains, warmup);
    return html("section", { class: "card" }, createFigure({ title: `${name} by sweep`, chart, table: [["chain", "sweep", name], ...rows] }, name));
  };
  const legendItems = quantities[0].chains.map((_, chain) => {
    const line = html("b", {}, "— ");
    line.style.color = getChainColor(chain);
    return [html("span", {}, line, `Chain ${chain}`), " "];
  });
  const truncationNote = legendItems.length < state.data.chains ? ` The first ${legendItems.length} chains are drawn.` : "";
  getElement("legend").replaceChildren(...legendItems.flat(),
    html("small", { class: "muted" }, `Sweeps run left to right.${truncationNote}`));
  getElement("traces").replaceChildren(...quantities.map(createCard));
}
