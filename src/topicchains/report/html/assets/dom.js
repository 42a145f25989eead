"use strict";
// Every string reaches the page as a text node or an attribute value, and never as markup.

const getElement = (id) => document.getElementById(id);

const selectAll = (selector) => [...document.querySelectorAll(selector)];
const createRange = (length) => Array.from({ length }, (_, index) => index);

function populateNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) => populateNode(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  populateNode(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const setChildren = (node, ...children) => {
  node.replaceChildren();
  return populateNode(node, {}, children);
};
const isolateText = (text) => html("bdi", {}, text); // user text may be right-to-left
const createNote = (...children) => html("p", { class: "muted" }, children);
const intersperse = (items, separator) => items.map((item, index) => [index ? separator : "", item]);

const formatCount = (value) => Math.round(value).toLocaleString("en");
const pluralize = (value, noun) => `${formatCount(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;

function formatPercent(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  return `${(100 * share).toFixed(share >= 0.9995 || !share ? 0 : share >= 0.001 ? 1 : 2)}%`;
}

/** Round down, so that a score under a threshold never reads as the threshold. */
const formatScore = (score) => (Math.floor(100 * score + 1e-6) / 100).toFixed(2);

function createBar(fraction) {
  const fillElement = html("span");
  fillElement.style.width = `${100 * fraction}%`;
  return html("span", { class: "track" }, fraction > 0 && fillElement);
}

/** A table of rows {label, share, title}, with bars scaled to the largest share. */
function createBarTable(rows, maxShare = Math.max(...rows.map((row) => row.share))) {
  const createRow = ({ label, share, title }) =>
    html("tr", { title },
      html("th", { scope: "row" }, label),
      html("td", {}, createBar(share / maxShare)),
      html("td", { class: "number muted" }, formatPercent(share)));
  return html("table", { class: "bars" }, html("tbody", {}, rows.map(createRow)));
}

const createHeading = (title, ...controls) => html("div", { class: "heading" }, html("h3", {}, title), controls);
const createCollapsible = (title, ...children) => html("details", {}, html("summary", {}, title), children);

/** Fill `container` with a page of `items`, and a button that appends the next and focuses its first link. */
function showPaged(container, items, pageSize, createItem) {
  const appendPage = (start) => {
    const nodes = items.slice(start, start + pageSize).flatMap((item, index) => createItem(item, start + index));
    const remainingCount = items.length - start - pageSize;
    const showNextPage = (event) => {
      event.target.remove();
      appendPage(start + pageSize).map((node) => (node.href ? node : node.querySelector("a"))).find(Boolean)?.focus();
    };
    const label = `Show more (${formatCount(remainingCount)} left)`;
    populateNode(container, {},
      [nodes, remainingCount > 0 && html("button", { type: "button", class: "more", onclick: showNextPage }, label)]);
    return nodes;
  };
  container.replaceChildren();
  appendPage(0);
  return container;
}
