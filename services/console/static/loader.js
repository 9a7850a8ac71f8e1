// @ts-check
// Runs a panel's calls: the latest request alone, and again after an outage.

import { isTemporary } from "./api.js";

/** @import {Api} from "./api.js" */

export class Loader {
  #api;
  /** @type {AbortController | null} */
  #running = null;
  /** @type {(() => void) | null} Repeats the latest request, while it runs or after a temporary failure. */
  #repeat = null;

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
  }

  /**
   * Cancels the request before. Its calls fail, so it draws nothing late and frees the browser's few connections.
   * @param {(api: Api) => Promise<void>} load Must be safe to repeat, and make one call at a time: a browser has six
   *   connections to a server, and if hung calls held them all, the poll that finds its recovery could not be sent.
   * @param {(error: unknown) => void} onError
   */
  async run(load, onError) {
    this.cancel();
    const running = (this.#running = new AbortController());
    this.#repeat = () => this.run(load, onError);
    try {
      await load(this.#api.until(running.signal));
      if (!running.signal.aborted) this.cancel();
    } catch (error) {
      if (running.signal.aborted) return;
      this.#running = null;
      if (!isTemporary(error)) this.#repeat = null;
      onError(error);
    }
  }

  cancel() {
    this.#running?.abort();
    this.#running = this.#repeat = null;
  }

  /** @param {boolean} recovered The server is back, so a call that is still waiting may never be answered. */
  retry(recovered) {
    if (recovered || !this.#running) this.#repeat?.();
  }
}
