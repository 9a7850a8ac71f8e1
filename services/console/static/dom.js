// @ts-check
// Builds the page from nodes. A string only ever becomes a text node.

import { hashOf } from "./view.js";

/** @import {View} from "./view.js" */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {() => void} onClick
 * @param {...(Node | string)} children
 */
export function button(onClick, ...children) {
  const made = element("button", "", ...children);
  made.addEventListener("click", onClick);
  return made;
}

/**
 * @param {View} view
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function link(view, className, ...children) {
  const made = element("a", className, ...children);
  made.href = hashOf(view);
  return made;
}

/** Shows a time in the user's zone, with its date unless that is today. @param {string} timestamp */
export function moment(timestamp, className = "") {
  const at = new Date(timestamp);
  const time = element("time", className, at.toDateString() === new Date().toDateString() ? at.toLocaleTimeString() : at.toLocaleString());
  time.dateTime = time.title = timestamp;
  return time;
}

/** @param {Node[]} nodes @returns {(Node | string)[]} With commas between them. */
export const separated = (nodes) => nodes.flatMap((node) => [", ", node]).slice(1);

/**
 * @param {string} formId
 * @param {() => void} submit
 */
export function onSubmit(formId, submit) {
  byId(formId, HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
}

/**
 * Leaves equal text alone, since a screen reader announces every write to an alert or a status.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Like replaceChildren, but a child that stays is not moved, and so keeps the focus.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function setChildren(parent, children) {
  /** @type {Set<Element>} */
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {number} n */
export const count = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 100 ? 1 : 0 });

/** @param {number} share */
export const percent = (share) => share.toLocaleString("en", { style: "percent", maximumSignificantDigits: 4 });
