// Commands for the user to run, each with a button that copies it.
import { clipped, element } from "./elements.js";

const CONFIRMATION_MS = 1500;

/** @type {(text: string) => HTMLElement} */
export function command(text) {
  const button = element("button", "copy", "Copy");
  button.type = "button";
  button.ariaLabel = `Copy ${text}`;
  return element("span", "command", clipped("code", "", text), button);
}

/** @param {MouseEvent} event */
export async function copyOnClick({ target }) {
  const code = target instanceof Element && target.matches(".copy") && target.previousElementSibling;
  if (!code) {
    return;
  }
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    target.textContent = "Copied";
  } catch {
    // The browser has refused, so leave the command ready for Ctrl-C.
    getSelection()?.selectAllChildren(code);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), CONFIRMATION_MS);
}
