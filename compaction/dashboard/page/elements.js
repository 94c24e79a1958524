// Builds the page. Text from a transcript reaches it only as text nodes, through element().
/** @import { Child } from "./types.js" */

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes: string, ...children: Child[]) => HTMLElementTagNameMap[Tag]} */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Text that may not fit: it is cut off, and shown whole on hover.
 * @type {(tag: "span" | "td" | "code", classes: string, text: string) => HTMLElement}
 */
export function clipped(tag, classes, text) {
  const made = element(tag, `clip ${classes}`, tag === "td" ? element("code", "", text) : text);
  made.title = text;
  return made;
}

/** @type {(full: number, ...pieces: [tone: string, amount: number][]) => HTMLElement} */
export function bar(full, ...pieces) {
  const made = element("span", "bar");
  for (const [tone, amount] of pieces.filter((piece) => piece[1] > 0)) {
    made.appendChild(element("span", tone)).style.width = `${(100 * amount) / full}%`;
  }
  return made;
}

/** @type {(text: string) => HTMLElement} */
export const numberCell = (text) => element("td", "number", text);

/**
 * A table of items. A column is its heading and a maker of its cells, or false to leave it out.
 * @template T
 * @param {T[]} items
 * @param {([heading: string, cell: (item: T) => HTMLElement] | false)[]} columns
 */
export function table(items, columns) {
  const head = element("tr", "");
  const body = element("tbody", "");
  const shown = columns.filter((column) => column !== false);
  for (const item of items) {
    body.append(element("tr", "", ...shown.map(([, cell]) => cell(item))));
  }
  shown.forEach(([heading], i) => {
    const isNumber = body.rows[0].cells[i].classList.contains("number");
    head.append(element("th", isNumber ? "number" : "", heading));
  });
  return element("table", "", element("thead", "", head), body);
}

/** @type {(tone: string, term: string, ...values: string[]) => HTMLElement} */
export const fact = (tone, term, ...values) =>
  element("div", tone, element("dt", "", term), ...values.map((value) => element("dd", "", value)));

/** @type {(text: string) => HTMLElement} */
export const nothing = (text) => element("p", "nothing", text);
