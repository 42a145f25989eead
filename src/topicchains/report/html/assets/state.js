// The URL fragment holds the whole view, so that links, reload and Back restore it.

const state = { fit: -1, data: null, route: {}, view: "", topic: -1, rendering: null };
const PREFERENCES = ["by", "words", "order"]; // parameters that every link keeps
const blocks = new Map();

/** Return a promise of the current fit's data block `name`, decompressed on first use. */
function loadBlock(name, decode = (response) => response.json(), fit = state.fit) {
  const id = `data-${fit}-${name}`;
  if (!blocks.has(id)) {
    const binary = atob(getElement(id).textContent);
    const bytes = new Uint8Array(binary.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
    blocks.set(id, decode(new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")))));
  }
  return blocks.get(id);
}

/** Return the URL fragment of a view, such as #topic=3 or #fit=2&view=chains. Empty parameters are omitted. */
function buildHash(parameters = {}) {
  const preferences = Object.fromEntries(PREFERENCES.map((name) => [name, state.route[name]]));
  const route = { fit: getElement("fit") ? state.fit : "", ...parameters, ...preferences, ...parameters };
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => (value ?? "") !== ""))}`;
}

/** Go to `hash`. Consecutive steps of one `gesture`, such as typing a query, share a history entry. */
function navigateTo(hash, gesture = null) {
  const isSameEntry = hash === location.hash || (gesture && history.state === gesture);
  history[isSameEntry ? "replaceState" : "pushState"](gesture, "", hash);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

function updateRoute(changes, gesture) {
  const view = state.view === "document" ? "" : state.view; // a document's page has no tab
  navigateTo(buildHash({ ...state.route, view, ...changes }), gesture);
}

const getRouteInteger = (name) => (/^\d+$/.test(state.route[name]) ? +state.route[name] : -1);

/** A menu of [value, label] `options` for the route's `parameter`. The first is the default. */
function createRouteSelector(id, label, parameter, options) {
  const onchange = (event) => updateRoute({ [parameter]: event.target.value });
  const selector = html("select", { id, "aria-label": label, onchange },
    options.map(([value, text]) => html("option", { value }, text)));
  selector.selectedIndex = Math.max(options.findIndex(([value]) => `${value}` === state.route[parameter]), 0);
  return selector;
}

const getTopWords = (topic, start, end) => topic.probable.slice(start, end).map(([word]) => word);
const createWordList = (words) => intersperse(words.map(isolateText), ", ");
const getTopicTitle = (topic) => topic.name || getTopWords(topic, 0, 3).join(", ") || "(empty)";
const getTopicLabel = (number) => `${number} ${getTopicTitle(state.data.topics[number])}`;
const createTopicLink = (number) => html("a", { href: buildHash({ topic: number }) }, isolateText(getTopicLabel(number)));

const getDocumentName = ({ id, title }) => title || (/^\d+$/.test(id) ? `Document ${id}` : id);
const buildDocumentHash = ({ id, row }, highlight) =>
  buildHash({ document: id, row: state.data.hasUniqueIds && id ? "" : row, highlight });
const createDocumentLink = (entry, highlight) =>
  html("a", { href: buildDocumentHash(entry, highlight) }, isolateText(getDocumentName(entry)));
