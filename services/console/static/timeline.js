// @ts-check
// The timeline panel.

import { button, byId, count, element, messageOf, percent } from "./dom.js";
import { Pager } from "./pager.js";
import { drawPost } from "./post.js";

/** @import {Api, PostRef, User} from "./api.js" */

export class Timeline {
  #api;
  #explain;
  #user = "";
  /** @type {Pager | null} A reply to any other pager is out of date. */
  #pager = null;
  #account = byId("account", HTMLElement);
  #items = byId("items", HTMLOListElement);
  #older = byId("older", HTMLButtonElement);
  #unsampled = byId("unsampled", HTMLInputElement);
  #tally = byId("tally", HTMLElement);
  #warning = byId("page-warning", HTMLElement);
  #error = byId("timeline-error", HTMLElement);

  /**
   * @param {Api} api
   * @param {(user: string, post: PostRef) => void} explain
   */
  constructor(api, explain) {
    this.#api = api;
    this.#explain = explain;
    this.#older.addEventListener("click", () => this.#pager && this.#loadOlder(this.#pager));
    this.#unsampled.addEventListener("change", () => this.show(this.#user));
  }

  /** @param {string} user */
  async show(user) {
    const pager = (this.#pager = new Pager(this.#api, user, this.#unsampled.checked));
    this.#account.hidden ||= user !== this.#user;
    this.#user = byId("reader", HTMLInputElement).value = user;
    this.#older.hidden = true;
    this.#warning.textContent = this.#error.textContent = "";
    this.#tally.textContent = "Loading…";
    this.#items.replaceChildren();
    try {
      const account = await this.#api.user(user);
      if (pager !== this.#pager) return;
      this.#showAccount(account);
      await this.#loadOlder(pager);
    } catch (error) {
      if (pager !== this.#pager) return;
      this.#account.hidden = true;
      this.#error.textContent = messageOf(error);
    }
  }

  /** @param {User} user */
  #showAccount(user) {
    const keep = user.keepProbability;
    const figures = { Follows: count(user.followsCount), Followers: count(user.followersCount), "Keep probability": percent(keep) };
    byId("counts", HTMLElement).replaceChildren(
      ...Object.entries(figures).map(([name, value]) => element("div", "", element("dt", "quiet", name), element("dd", "", value))),
    );
    byId("keep", HTMLMeterElement).value = keep;
    const flags = user.state !== "ACTIVE" ? [user.state.toLowerCase()] : [user.private && "private", user.hidden && "hidden"].filter(Boolean);
    byId("account-note", HTMLElement).textContent =
      (flags.length ? `This account is ${flags.join(" and ")}. ` : "") +
      (keep < 1 ? `This reader keeps about ${percent(keep)} of posts, and all of their own and their favorites’.` : "Nothing is sampled out for this reader.");
    this.#account.hidden = false;
  }

  /** @param {Pager} pager */
  async #loadOlder(pager) {
    const user = this.#user;
    this.#older.disabled = true;
    try {
      const items = await pager.next();
      if (pager !== this.#pager) return;
      for (const item of items) {
        const post = item.leftOut ? drawPost(item, element("span", "tag warn", "left out")) : drawPost(item);
        this.#items.append(element("li", item.leftOut ? "left-out" : "", post, button(() => this.#explain(user, item.post), "Why?")));
      }
      this.#error.textContent = "";
    } catch (error) {
      if (pager !== this.#pager) return;
      this.#error.textContent = messageOf(error);
    }
    this.#older.disabled = false;
    this.#older.hidden = pager.ended;
    const all = this.#items.childElementCount;
    const leftOut = this.#unsampled.checked ? `, ${count(this.#items.querySelectorAll(".left-out").length)} left out` : "";
    this.#tally.textContent =
      pager.ended && all === 0 ? "No posts. Ids are case-sensitive." : `${pager.ended ? "All" : "Newest"} posts: ${count(all)}${leftOut}.`;
    this.#warning.textContent =
      (pager.degraded ? "Degraded: part of the database was out of reach, so posts may be missing. " : "") +
      (pager.truncated ? "Truncated: this reader follows too many accounts to gather from all, so posts are missing here." : "");
  }
}
