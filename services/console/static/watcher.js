// @ts-check
// Keeps one home timeline's stream open, while the tab is in view.

import { isTemporary } from "./api.js";
import { messageOf } from "./dom.js";

/** @import {Api} from "./api.js" */
/** @import {Pager} from "./pager.js" */

const firstRetryMillis = 500;
const lastRetryMillis = 8000;

export class Watcher {
  #api;
  #onChange;
  /** @type {Pager | null} */
  #pager = null;
  /** @type {AbortController | null} */
  #running = null;
  /** The stream's state in words, or empty if none is wanted. */
  state = "";

  /** @param {Api} api @param {() => void} onChange Called when the pager's rows or the state have changed. */
  constructor(api, onChange) {
    this.#api = api;
    this.#onChange = onChange;
    document.addEventListener("visibilitychange", () => this.reopen());
  }

  /** @param {Pager | null} pager The one to keep up to date, in place of any other. */
  follow(pager) {
    if (pager === this.#pager) return;
    this.#pager = pager;
    this.reopen();
  }

  /** Closes the stream, and opens it again after its last event if it is still wanted. */
  reopen() {
    this.#running?.abort();
    this.state = "";
    if (!this.#pager || document.hidden) return;
    this.state = "Connecting…";
    this.#running = new AbortController();
    this.#run(this.#pager, this.#running.signal);
  }

  /** @param {Pager} pager @param {AbortSignal} signal */
  async #run(pager, signal) {
    /** @param {string} state */
    const report = (state) => {
      this.state = state;
      this.#onChange();
    };
    for (let wait = firstRetryMillis; !signal.aborted; wait = Math.min(2 * wait, lastRetryMillis)) {
      let failure = null; // a stopping server ends a stream without one
      try {
        for await (const event of this.#api.until(signal).watch(pager.user, pager.newerToken)) {
          if (signal.aborted) return;
          pager.apply(event);
          wait = firstRetryMillis;
          report("Live");
        }
      } catch (error) {
        failure = error;
      }
      if (signal.aborted) return;
      if (failure && !isTemporary(failure)) return report(`Not live: ${messageOf(failure)}. Refresh to try again.`);
      report(failure ? `Reconnecting… ${messageOf(failure)}` : "Reconnecting…");
      await new Promise((wake) => setTimeout(wake, wait));
    }
  }
}
