// Routing: reading the URL fragment, loading the data of its view, and showing it.

const TITLE = document.title;
const SEARCH_BOXES = { topics: getElement("search"), documents: getElement("document-search") };
const renderedKeys = new Map();

/** Return whether a `part` of the page was last rendered from other `values`, and record these. */
function updateRenderKey(part, ...values) {
  const key = JSON.stringify([state.fit, ...values]);
  return key !== renderedKeys.get(part) && !!renderedKeys.set(part, key);
}

function resolveView() {
  const { route, data } = state;
  const isMissing = { clusters: !data.isClustered, effects: !data.effects };
  const tabs = selectAll("nav a");
  for (const tab of tabs) tab.hidden = !!isMissing[tab.dataset.go];
  if (tabs.some((tab) => !tab.hidden && tab.dataset.go === route.view)) return route.view;
  if ("document" in route || "row" in route) return "document";
  return "topic" in route || "search" in route ? "topics" : "overview";
}

function showTopics(wordIndex, index) {
  const { route, data } = state;
  const [query, isOpen] = [route.search?.trim(), getRouteInteger("topic") in data.topics];
  const preferences = PREFERENCES.map((name) => route[name]);
  const wasOpen = document.body.classList.contains("topic-open");
  document.body.classList.toggle("topic-open", isOpen);
  if (updateRenderKey("list", route.search, preferences)) {
    setChildren(getElement("order-control"), createOrderSelector("order"));
    if (query) showSearchResults(query, wordIndex, index);
    else showList();
    getElement("list").scrollTop = 0;
  }
  const topic = isOpen ? getRouteInteger("topic") : state.topic >= 0 ? state.topic : getTopicOrder()[0];
  if (updateRenderKey("topic", topic, route.search, preferences)) showTopic(topic);
  if (isOpen) document.title = `Topic ${topic} · ${TITLE}`;

  const [row, list, panel] = [markCurrentRow(), getElement("list"), getElement("topic")];
  if (!updateRenderKey("scroll", isOpen && topic)) return;
  if (!isOpen) {
    if (wasOpen && !panel.offsetParent) row?.focus(); // narrow layout: returning to the list
    return;
  }
  if (!list.offsetParent) panel.focus({ preventScroll: true });
  if (panel.getBoundingClientRect().top < 0) scrollBy(0, panel.getBoundingClientRect().top - 10);
  if (row && (row.offsetTop < list.scrollTop || row.offsetTop > list.scrollTop + list.clientHeight)) {
    list.scrollTop = row.offsetTop;
  }
}

async function loadDocumentData() {
  const [index, proportions] = await Promise.all([loadBlock("documents"), loadProportions()]);
  const row = findRouteDocument(index);
  return [index, proportions, row, row >= 0 && !state.data.missingTextNotice && (await loadText(row))];
}

// For each view, the function that shows it and the function that loads that one's arguments.
const VIEWS = {
  overview: [showOverview],
  topics: [showTopics, () => (state.route.search?.trim() ? Promise.all([loadBlock("words"), loadBlock("documents")]) : [])],
  documents: [showDocuments, () => Promise.all([loadBlock("documents"), loadProportions()])],
  document: [showDocument, loadDocumentData],
  effects: [showEffects],
  clusters: [showClusters],
  chains: [showTraces],
};

async function renderRoute() {
  const route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const fit = /^\d+$/.test(route.fit) && getElement(`data-${+route.fit}-fit`) ? +route.fit : 0;
  const main = document.querySelector("main");
  state.route = route;
  main.ariaBusy = "true";
  if (fit !== state.fit) {
    const data = await loadBlock("fit", undefined, fit);
    if (route !== state.route) return; // superseded during loading
    Object.assign(state, { fit, data, topic: -1 });
  }
  const view = (state.view = resolveView());
  const [show, load] = VIEWS[view] ?? [];
  const searchBox = SEARCH_BOXES[view];
  if (searchBox && searchBox.value !== (route.search ?? "")) searchBox.value = route.search ?? "";
  const values = load ? await load() : [];
  if (route !== state.route) return;

  if (getElement("fit")) getElement("fit").selectedIndex = fit;
  for (const section of selectAll("[data-fit]")) section.hidden = +section.dataset.fit !== fit;
  for (const section of selectAll("[data-view]")) section.hidden = !section.dataset.view.split(" ").includes(view);
  for (const link of selectAll("[data-go]")) {
    link.href = buildHash({ view: link.dataset.go });
    link.ariaCurrent = link.dataset.go === (view === "document" ? "documents" : view) ? "page" : null;
  }
  if (view !== "topics") document.body.classList.remove("topic-open");
  document.title = TITLE;
  const focusedId = document.activeElement.id;
  show?.(...values);
  if (focusedId && document.activeElement === document.body) getElement(focusedId)?.focus({ preventScroll: true });
  if (updateRenderKey("view", view, route.document, route.row)) {
    scrollTo(0, 0);
    if (view === "document") getElement("document").focus({ preventScroll: true });
  }
  main.ariaBusy = "false";
}

async function copyMethods(event) {
  const methodsText = event.target.closest("section").querySelector(".methods");
  getSelection().selectAllChildren(methodsText);
  event.target.textContent = await navigator.clipboard?.writeText(methodsText.innerText).then(
    () => "Copied",
    () => null,
  ) ?? "Selected: copy it now";
}

async function focusSearchBox(event) {
  if (event.key !== "/" || event.target.type === "search" || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!SEARCH_BOXES[state.view]?.offsetParent) navigateTo(buildHash({ view: state.view === "document" ? "documents" : "topics" }));
  await state.rendering;
  SEARCH_BOXES[state.view]?.focus();
  SEARCH_BOXES[state.view]?.select();
}

addEventListener("hashchange", () => (state.rendering = renderRoute()));
addEventListener("keydown", focusSearchBox);
connectSearchBox(SEARCH_BOXES.topics, getElement("list"));
connectSearchBox(SEARCH_BOXES.documents, getElement("documents"));
getElement("warmup").addEventListener("change", (event) => updateRoute({ warmup: event.target.checked ? 1 : "" }));
getElement("fit")?.addEventListener("change", (event) => {
  const view = { comparison: "overview", document: "documents" }[state.view] ?? state.view;
  navigateTo(buildHash({ fit: event.target.selectedIndex, view }));
});
for (const button of selectAll(".copy")) button.addEventListener("click", copyMethods);
state.rendering = renderRoute();
