// Builds the page. Text from a transcript reaches it only as text nodes, through element().
/** @import { Child } from "./types.js" */

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes: string, ...children: Child[]) => HTMLElementTagNameMap[Tag]} */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

/**
 * Makes an element's children look like others, and changes only what differs. What the user has
 * scrolled, selected or focused there stays so. Listeners on the new children are lost.
 * @type {(parent: Element, ...children: Child[]) => void}
 */
export function update(parent, ...children) {
  const wanted = children.filter((child) => child !== "").map((child) => (typeof child === "string" ? new Text(child) : child));
  wanted.forEach((node, i) => {
    const old = parent.childNodes.item(i);
    if (!old) {
      parent.append(node);
    } else if (old.nodeName !== node.nodeName) {
      old.replaceWith(node);
    } else if (old instanceof HTMLElement && node instanceof HTMLElement) {
      copyAttributes(node, old);
      update(old, ...node.childNodes);
    } else if (old.nodeValue !== node.nodeValue) {
      old.nodeValue = node.nodeValue;
    }
  });
  [...parent.childNodes].slice(wanted.length).forEach((extra) => extra.remove());
}

/** @type {(from: HTMLElement, to: HTMLElement) => void} */
function copyAttributes(from, to) {
  for (const name of new Set([...from.getAttributeNames(), ...to.getAttributeNames()])) {
    const value = from.getAttribute(name);
    if (value === null) {
      to.removeAttribute(name);
    } else if (name === "style") {
      to.style.cssText = value; // the page's policy forbids setting the attribute
    } else if (value !== to.getAttribute(name)) {
      to.setAttribute(name, value);
    }
  }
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
 * A table of at least one item. A column is its heading and a maker of its cells, or false to leave it out.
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
