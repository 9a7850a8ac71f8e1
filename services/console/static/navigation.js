// @ts-check
// Keeps the view in the address, and the scroll position and the focus with each entry of the tab's history. The view is
// in the URL's fragment, which can be pasted into a ticket and reaches no server.

import { hashOf, parseHash } from "./view.js";

/** @import {View} from "./view.js" */

/**
 * Where the user was. Panels above the timeline change their height, so the place is a row's distance from the top of the
 * window where a row was in view.
 * @typedef {{focus: Element | null, scrollY: number, row?: Element, rowTop: number}} Place
 */

/** Browsers keep no more entries than this for a tab. */
const maxPlaces = 100;

/** @returns {Place} */
function currentPlace() {
  const row = [...document.querySelectorAll("#items > li")].find((item) => {
    const { top, bottom } = item.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  return { focus: document.activeElement, scrollY, row, rowTop: row?.getBoundingClientRect().top ?? 0 };
}

/** @param {Place} place */
function returnTo({ focus, scrollY, row, rowTop }) {
  if (focus instanceof HTMLElement) focus.focus({ preventScroll: true });
  if (row?.isConnected) scrollBy(0, row.getBoundingClientRect().top - rowTop);
  else scrollTo(0, scrollY);
}

/** @returns {View} The one that the address names. */
export const currentView = () => parseHash(location.hash);

/** @param {(view: View) => void} follow Called for a plain click on a link to a view. Any other click is the browser's. */
export function onLink(follow) {
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    follow(parseHash(link.hash));
  });
}

export class Navigation {
  #show;
  /** @type {Map<number, Place>} By history entry. */
  #places = new Map();
  #entry = 0;

  /** @param {(view: View, chosen: boolean) => void} show Chosen is false when the view comes from the address or the history. */
  constructor(show) {
    this.#show = show;
  }

  /** Shows the address's view, and follows Back and Forward from now on. */
  start() {
    history.scrollRestoration = "manual";
    addEventListener("popstate", () => {
      this.#savePlace();
      this.#enter(false);
    });
    this.#enter(false);
  }

  /**
   * @param {View} view
   * @param {boolean} replace Whether the view takes the present one's place in the history.
   */
  go(view, replace = false) {
    const hash = hashOf(view);
    this.#savePlace();
    if (replace || hash === location.hash) history.replaceState(null, "", hash);
    else history.pushState(null, "", hash);
    this.#enter(true);
  }

  #savePlace() {
    this.#places.set(this.#entry, currentPlace());
    for (const entry of [...this.#places.keys()].slice(0, -maxPlaces)) this.#places.delete(entry);
  }

  /** @param {boolean} chosen */
  #enter(chosen) {
    // Entries outlive a reload, so a counter would name two of them alike.
    if (history.state === null) history.replaceState(Math.random(), "");
    this.#entry = history.state;
    this.#show(currentView(), chosen);
    const place = this.#places.get(this.#entry);
    if (place) returnTo(place);
  }
}
