// @ts-check
// The timeline panel.

import { showAccount } from "./account.js";
import { button, byId, element, messageOf, setChildren, setText } from "./dom.js";
import { drawNoFacts, mayHaveFacts } from "./facts.js";
import { Loader } from "./loader.js";
import { Pager } from "./pager.js";
import { drawPost } from "./post.js";
import { tally, warnings } from "./summary.js";

/** @import {Api, User} from "./api.js" */
/** @import {View} from "./navigation.js" */
/** @import {Row} from "./pager.js" */

/** How many readers' timelines are kept for Back and Forward. */
const maxKept = 10;
/** Below more rows than this the warnings are repeated, since those at the top are out of sight. */
const longList = 10;

/**
 * What has been read for one reader.
 * @typedef {object} Reading
 * @property {string} user
 * @property {Pager} pager
 * @property {Map<string, HTMLElement>} drawn The rows by key. They are reused, so that the focus can return to one.
 * @property {User} [account]
 * @property {HTMLElement | null} [noFacts] The notice for an unknown id, null for a known one, and absent until checked.
 * @property {boolean} [loaded]
 */

export class Timeline {
  #loader;
  #go;
  /** @type {Map<string, Reading>} By reader, the least recently shown first. */
  #kept = new Map();
  /** @type {Reading | null} */
  #reading = null;
  #items = byId("items", HTMLOListElement);
  #older = byId("older", HTMLButtonElement);
  #unsampled = byId("unsampled", HTMLInputElement);
  #error = byId("timeline-error", HTMLElement);

  /**
   * @param {Api} api
   * @param {(view: View) => void} go
   */
  constructor(api, go) {
    this.#loader = new Loader(api);
    this.#go = go;
    this.#older.addEventListener("click", () => {
      if (!this.#reading || this.#older.ariaDisabled === "true") return;
      this.#reading.pager.wantOlder();
      this.#load(this.#reading);
    });
    this.#unsampled.addEventListener("change", () => {
      if (!this.#reading) return;
      this.#reading.pager.comparing = this.#unsampled.checked;
      this.#load(this.#reading);
    });
  }

  /** The reader on show, if any. */
  get user() {
    return this.#reading?.user ?? "";
  }

  /** Reads a timeline afresh, from the top. @param {string} user */
  read(user) {
    this.#open({ user, pager: new Pager(user, this.#unsampled.checked), drawn: new Map() });
  }

  /** Shows a timeline as it was left, if it is still kept. @param {string} user Empty for none. */
  restore(user) {
    const kept = this.#kept.get(user);
    if (!user) this.#open(null);
    else if (!kept) this.read(user);
    else if (kept !== this.#reading) this.#open(kept);
  }

  /** @param {boolean} recovered See Loader. */
  retry(recovered) {
    this.#loader.retry(recovered);
  }

  /** @param {Reading | null} reading */
  #open(reading) {
    this.#loader.cancel();
    this.#reading = reading;
    byId("reader", HTMLInputElement).value = this.user;
    setText(this.#error, "");
    if (!reading) return this.#draw(false);
    this.#kept.delete(reading.user);
    this.#kept.set(reading.user, reading);
    for (const user of [...this.#kept.keys()].slice(0, -maxKept)) this.#kept.delete(user);
    this.#unsampled.checked = reading.pager.comparing;
    if (reading.loaded) this.#draw(false);
    else this.#load(reading);
  }

  /** @param {Reading} reading */
  #load(reading) {
    const { user, pager } = reading;
    reading.loaded = false;
    this.#draw(true);
    this.#loader.run(
      async (api) => {
        reading.account ??= await api.user(user);
        await pager.load(api, () => this.#draw(true));
        if (reading.noFacts === undefined) {
          const known = pager.rows.length > 0 || (await mayHaveFacts(api, user));
          reading.noFacts = known ? null : await drawNoFacts(api, "reader", user, (other) => this.#go({ user: other }));
        }
        reading.loaded = true;
        setText(this.#error, "");
        this.#draw(false);
      },
      (error) => {
        setText(this.#error, messageOf(error));
        this.#draw(false);
      },
    );
  }

  /** @param {boolean} loading */
  #draw(loading) {
    const reading = this.#reading;
    const rows = reading?.pager.rows ?? [];
    // An empty timeline is described only once its reader is known to exist.
    const shown = reading && (rows.length > 0 || reading.noFacts === null) ? reading : null;
    byId("refresh", HTMLElement).hidden = !reading;
    setChildren(byId("no-facts", HTMLElement), reading?.noFacts ? [reading.noFacts] : []);
    byId("account", HTMLElement).hidden = !shown;
    if (shown?.account) showAccount(shown.account);
    setChildren(this.#items, shown ? rows.map((row) => this.#drawRow(shown, row)) : []);
    setText(byId("tally", HTMLElement), loading ? "Loading…" : shown ? tally(shown.pager, rows) : "");
    const warning = shown ? warnings(shown.pager) : "";
    setText(byId("page-warning", HTMLElement), warning);
    setText(byId("end-warning", HTMLElement), rows.length > longList ? warning : "");

    // A button that is disabled or hidden drops the focus, which would send a keyboard user back to the top.
    const ended = !shown || shown.pager.ended;
    if (ended && document.activeElement === this.#older) this.#items.lastElementChild?.querySelector("button")?.focus({ preventScroll: true });
    this.#older.ariaDisabled = String(loading);
    this.#older.hidden = ended;
  }

  /** @param {Reading} reading @param {Row} row @returns {HTMLElement} */
  #drawRow({ user, drawn }, { key, item, leftOut }) {
    const known = drawn.get(key);
    if (known?.classList.contains("left-out") === leftOut) return known;
    const why = button(() => {
      why.focus({ preventScroll: true }); // Safari does not focus a button that is clicked
      this.#go({ user, author: item.post.author, id: item.post.id });
    }, "Why?");
    const row = leftOut ? element("li", "left-out", drawPost(item, element("span", "tag warn", "left out")), why) : element("li", "", drawPost(item), why);
    drawn.set(key, row);
    return row;
  }
}
