// @ts-check
// Keeps the view in the address, and the scroll position and the focus with each entry of the tab's history. The view is
// in the URL's fragment, which can be pasted into a ticket and reaches no server.

/** @typedef {{user: string, author?: string, id?: string}} View */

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
export function currentView() {
  const { user = "", author, id } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { user, author, id };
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
  go({ user, author, id }, replace = false) {
    const hash = `#${new URLSearchParams(author && id ? { user, author, id } : { user })}`;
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
