"use strict";
// Everything here is an addition: the page says all it has to say without it.

const FILTER_FROM_ROWS = 11;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const collator = new Intl.Collator("en", { numeric: true });

// A number, a text, or null for a cell that sorts last either way.
function sortKey(cell) {
  if (cell.dataset.key) return Number(cell.dataset.key);
  if (cell.textContent === "-") return null;
  if (!cell.classList.contains("n")) return cell.textContent;
  const number = parseFloat(cell.textContent.replaceAll(",", ""));
  return Number.isNaN(number) ? null : number;
}

function sort(table, heading) {
  const keyed = [...table.tBodies[0].rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : keyed.some(([key]) => typeof key === "number");
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    const order = typeof a === "number" ? a - b : collator.compare(a, b);
    return descending ? -order : order;
  });
  all("th", table).forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

function addSorting(table) {
  for (const heading of all("th", table)) {
    if (table.tBodies[0].rows[0].cells[heading.cellIndex].querySelector("svg")) continue;
    const button = make("button", { type: "button", textContent: heading.textContent, title: "Sort" });
    button.addEventListener("click", () => sort(table, heading));
    heading.replaceChildren(button);
  }
}

function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const input = make("input", { type: "search", name: "filter", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  const status = make("output");
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    rows.forEach((row, index) => (row.hidden = !words.every((word) => texts[index].includes(word))));
    status.value = words.length ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows` : "";
  });
  const filter = make("div", { className: "filter" });
  filter.append(input, status);
  table.closest(".table").prepend(filter);
}

function addCopying(paste) {
  const button = make("button", { type: "button", textContent: "Copy", ariaLive: "polite" });
  const lines = paste.querySelector("pre");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(`${lines.textContent}\n`);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP may not use the clipboard.
      getSelection().selectAllChildren(lines);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  paste.append(button);
}

// Takes the place of the browser's own tooltips, which are slow to come and never come on touch.
function addHints() {
  const hints = new Map();
  for (const title of all("figure title")) {
    hints.set(title.parentNode, title.textContent);
    title.parentNode.ariaLabel = title.textContent;
    title.remove();
  }
  const tip = document.body.appendChild(make("div", { className: "tip", hidden: true }));
  const line = (text, figure) => {
    const colon = text.lastIndexOf(": ");
    const name = text.slice(0, colon);
    const key = all(".legend li", figure).find((item) => item.textContent === name);
    const row = make("div");
    if (key) row.append(key.firstChild.cloneNode(true));
    row.append(make("span", { textContent: name }), make("span", { textContent: text.slice(colon + 2) }));
    return row;
  };
  const show = ({ target, clientX, clientY }) => {
    const hint = hints.get(target) ?? hints.get(target.parentNode);
    tip.hidden = !hint;
    if (!hint) return;
    const [heading, ...lines] = hint.split("\n");
    const figure = target.closest("figure");
    tip.replaceChildren(make("strong", { textContent: heading }), ...lines.map((text) => line(text, figure)));
    const beside = (at, size, room) => `${Math.max(4, at + size + 18 > room ? at - size - 14 : at + 14)}px`;
    tip.style.left = beside(clientX, tip.offsetWidth, document.documentElement.clientWidth);
    tip.style.top = beside(clientY, tip.offsetHeight, innerHeight);
  };
  addEventListener("pointermove", show);
  addEventListener("pointerdown", show);
  addEventListener("scroll", () => (tip.hidden = true));
}

function followSections() {
  const [sections, links] = [all("section"), all("nav a")];
  const mark = () => {
    const current = sections.findLastIndex((section) => section.getBoundingClientRect().top < 120);
    links.forEach((link, index) => (link.ariaCurrent = index === Math.max(current, 0) ? "true" : null));
  };
  addEventListener("scroll", mark);
  mark();
}

function unfoldForPrint() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])");
    folded.forEach((details) => (details.open = true));
  });
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
}

for (const table of all("table")) {
  const rows = table.tBodies[0].rows.length;
  if (rows > 1) addSorting(table);
  if (rows >= FILTER_FROM_ROWS) addFilter(table);
}
all(".paste").forEach(addCopying);
addHints();
followSections();
unfoldForPrint();
