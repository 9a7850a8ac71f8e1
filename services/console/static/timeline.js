// @ts-check
// The panel that shows a feed: a home timeline, a list, a topic or a thread.

import { showAccount } from "./account.js";
import { drawChoices, drawFeeds, readChoices } from "./choices.js";
import { byId, count, messageOf, setChildren, setText } from "./dom.js";
import { drawNoFacts, mayHaveFacts } from "./facts.js";
import { Loader } from "./loader.js";
import { Pager } from "./pager.js";
import { Rows } from "./row.js";
import { tally, title, warnings } from "./summary.js";
import { Thread } from "./thread.js";
import { hashOf, isHome } from "./view.js";
import { Watcher } from "./watcher.js";

/** @import {Api, User} from "./api.js" */
/** @import {Choices} from "./choices.js" */
/** @import {Feed, View} from "./view.js" */

/** How many feeds are kept for Back and Forward. */
const maxKept = 10;
/** Below more rows than this the warnings are repeated, since those at the top are out of sight. */
const longList = 10;

/**
 * What has been read of one feed.
 * @typedef {object} Reading
 * @property {Feed} feed
 * @property {Pager | Thread} source
 * @property {Rows} rows
 * @property {{account: User, choices: Choices, links: HTMLElement, notes: HTMLElement[]}} [reader]
 * @property {HTMLElement | null} [noFacts] The notice for an unknown id, null for a known one, and absent until checked.
 * @property {boolean} [loaded]
 */

export class Timeline {
  #loader;
  #watcher;
  #go;
  /** @type {Map<string, Reading>} By address, the least recently shown first. */
  #kept = new Map();
  /** @type {Reading | null} */
  #reading = null;
  #loading = false;
  #title = byId("feed-title", HTMLElement);
  #items = byId("items", HTMLOListElement);
  #older = byId("older", HTMLButtonElement);
  #arrived = byId("arrived", HTMLButtonElement);
  #unsampled = byId("unsampled", HTMLInputElement);
  #error = byId("timeline-error", HTMLElement);

  /**
   * @param {Api} api
   * @param {(view: View) => void} go
   */
  constructor(api, go) {
    this.#loader = new Loader(api);
    this.#watcher = new Watcher(api, () => this.#draw());
    this.#go = go;
    this.#older.addEventListener("click", () => {
      if (!this.#reading || this.#loading) return;
      this.#reading.source.wantMore();
      this.#load(this.#reading);
    });
    this.#unsampled.addEventListener("change", () => {
      if (!this.#reading || !this.#home) return;
      this.#home.comparing = this.#unsampled.checked;
      this.#load(this.#reading);
    });
    this.#arrived.addEventListener("click", () => {
      if (!this.#loading) this.#home?.admit();
      this.#draw();
      this.reveal();
    });
    const admit = () => this.#home?.waiting && !this.#inUse && this.#draw();
    this.#items.addEventListener("pointerleave", admit);
    addEventListener("scrollend", admit);
  }

  /** The feed on show. Its user is empty if there is none. */
  get feed() {
    return this.#reading?.feed ?? { user: "" };
  }

  /** Reads a feed afresh, from the top. @param {Feed} feed */
  read(feed) {
    const { user, threadAuthor: author, threadId: id } = feed;
    const source = author && id ? new Thread(user, { author, id }) : new Pager(feed, isHome(feed) && this.#unsampled.checked);
    this.#open({ feed, source, rows: new Rows(feed, this.#go) });
  }

  /** Shows a feed as it was left, if it is still kept. @param {Feed} feed With an empty user for none. */
  restore(feed) {
    const kept = this.#kept.get(hashOf(feed));
    if (!feed.user) this.#open(null);
    else if (!kept) this.read(feed);
    else if (kept !== this.#reading) this.#open(kept);
  }

  /** Moves the focus and the window to the top of the panel. */
  reveal() {
    this.#title.focus({ preventScroll: true });
    const { top } = this.#title.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) byId("timeline", HTMLElement).scrollIntoView();
  }

  /** @param {boolean} recovered See Loader. */
  retry(recovered) {
    this.#loader.retry(recovered);
    if (recovered) this.#watcher.reopen();
  }

  /** The pager on show, if it is a home timeline's. */
  get #home() {
    const source = this.#reading?.source;
    return source instanceof Pager && isHome(this.feed) ? source : null;
  }

  /** Whether a new row would move those that the user is reading or pointing at. */
  get #inUse() {
    return this.#items.getBoundingClientRect().top < 0 || (matchMedia("(hover: hover)").matches && this.#items.matches(":hover"));
  }

  /** @param {Reading | null} reading */
  #open(reading) {
    this.#loader.cancel();
    this.#loading = false;
    this.#reading = reading;
    byId("reader", HTMLInputElement).value = this.feed.user;
    this.#title.replaceChildren(...title(this.feed));
    byId("suggestions", HTMLElement).hidden = !isHome(this.feed);
    this.#older.textContent = this.feed.threadId ? "More replies" : "Older posts";
    setText(this.#error, "");
    if (!reading) return this.#draw();
    const address = hashOf(reading.feed);
    this.#kept.delete(address);
    this.#kept.set(address, reading);
    for (const old of [...this.#kept.keys()].slice(0, -maxKept)) this.#kept.delete(old);
    if (this.#home) this.#unsampled.checked = this.#home.comparing;
    if (reading.loaded) this.#draw();
    else this.#load(reading);
  }

  /** @param {Reading} reading */
  #load(reading) {
    const { feed, source } = reading;
    /** @param {boolean} loading */
    const draw = (loading) => {
      this.#loading = loading;
      this.#draw();
    };
    reading.loaded = false;
    draw(true);
    this.#loader.run(
      async (api) => {
        if (!reading.reader) {
          const account = await api.user(feed.user);
          const choices = await readChoices(api, feed);
          reading.reader = { account, choices, links: drawFeeds(feed, choices), notes: drawChoices(feed, choices) };
        }
        await source.load(api, () => draw(true));
        if (reading.noFacts === undefined) {
          // Anyone gets a topic's posts and a thread's, so those do not prove that the reader exists.
          const known = (isHome(feed) && source.rows.length > 0) || (await mayHaveFacts(api, feed.user, reading.reader.account));
          reading.noFacts = known ? null : await drawNoFacts(api, "reader", feed.user, (user) => this.#go({ ...feed, user }));
        }
        reading.loaded = true;
        setText(this.#error, "");
        draw(false);
      },
      (error) => {
        setText(this.#error, messageOf(error));
        draw(false);
      },
    );
  }

  #draw() {
    const reading = this.#reading;
    this.#drawStream();
    const rows = reading?.source.rows ?? [];
    // An empty feed is described only once its reader is known to exist.
    const shown = reading && (rows.length > 0 || reading.noFacts === null) ? reading : null;
    const reader = reading?.reader;
    byId("refresh", HTMLElement).hidden = !reading;
    setChildren(byId("no-facts", HTMLElement), reading?.noFacts ? [reading.noFacts] : []);
    setChildren(byId("feeds", HTMLElement), reader ? [reader.links] : []);
    setChildren(byId("choices", HTMLElement), reader?.notes ?? []);
    byId("account", HTMLElement).hidden = !shown || !this.#home;
    if (reader) showAccount(reader.account);
    setChildren(this.#items, shown?.rows.draw(rows, reader?.choices.marker?.cursor ?? "") ?? []);
    setText(byId("tally", HTMLElement), this.#loading ? "Loading…" : shown ? tally(shown.source, rows) : "");
    const warning = shown ? warnings(shown.source) : "";
    setText(byId("page-warning", HTMLElement), warning);
    setText(byId("end-warning", HTMLElement), rows.length > longList ? warning : "");

    // A button that is disabled or hidden drops the focus, which would send a keyboard user back to the top.
    const ended = !shown || shown.source.ended;
    if (ended && document.activeElement === this.#older) this.#items.lastElementChild?.querySelector("button")?.focus({ preventScroll: true });
    this.#older.ariaDisabled = String(this.#loading);
    this.#older.hidden = ended;
  }

  /** Admits what has arrived if that disturbs nobody, and has the stream follow the feed on show. */
  #drawStream() {
    const home = this.#home;
    if (home?.waiting && !this.#loading && !this.#inUse) home.admit();
    this.#watcher.follow(home?.wantsEvents ? home : null);
    const state = byId("stream", HTMLElement);
    setText(state, home?.comparing ? "Paused while comparing" : this.#watcher.state);
    state.classList.toggle("good", this.#watcher.state === "Live");
    this.#arrived.hidden = !home?.waiting;
    setText(this.#arrived, `New posts: ${count(home?.waiting ?? 0)}`);
  }
}
