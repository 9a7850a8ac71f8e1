// @ts-check
// The REST calls that the console makes. All of them only read.

import { parseReply } from "./attributes.js";

/**
 * @typedef {{author: string, id: string}} PostRef
 * @typedef {PostRef & {text: string, sortTime: string, hidden: boolean, attributes?: string, replyTo?: PostRef,
 *   repostOf?: PostRef, quoteOf?: PostRef}} Post Its attributes are JSON text.
 * @typedef {{post: Post, original?: Post}} Item
 * @typedef {{items: Item[], nextPageToken: string, truncated: boolean, degraded: boolean, building: boolean}} Page
 * @typedef {{followsCount: number, followersCount: number, keepProbability: number, private: boolean, hidden: boolean,
 *   state: string, version: number, updatedAt?: string}} User
 * @typedef {{following: boolean, hideReposts: boolean, muting: boolean, blocking: boolean, followedBy: boolean,
 *   mutedBy: boolean, blockedBy: boolean}} Relation
 * @typedef {{users: {id: string}[], nextPageToken: string}} UserList
 * @typedef {{outcome: string, detail: string}} Explanation
 * @typedef {{pendingJobs: number, oldestPendingAge?: string, failedJobs: number}} Status
 * @typedef {{micros: number[], counts: number[]}} Histogram
 * @typedef {{node: string, reportedAt: string, rowsWritten: number, rowsDropped: number, postsPushed: number,
 *   postsPulled: number, fanoutWhole: Histogram, timelineRead: Histogram}} NodeStats
 * @typedef {{store: string, followLimit: number, pullThreshold: number, nodes: NodeStats[]}} Stats
 */

const timeoutMillis = 35_000; // a little over the server's own limit for a call

/** A browser resolves dots in a path, however they are escaped, and would show another resource. @param {string} id */
export const isPathSegment = (id) => id !== "." && id !== "..";

/** @param {string} id */
function segment(id) {
  if (!isPathSegment(id)) throw new Error(`A browser cannot ask for the id “${id}”. Use curl --path-as-is, or gRPC.`);
  return encodeURIComponent(id);
}

export class CallError extends Error {
  /** @param {string} message @param {number} status The HTTP status, or 0 if no usable answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {...number} statuses */
export const hasStatus = (error, ...statuses) => error instanceof CallError && statuses.includes(error.status);

/** Says whether the same call may succeed later. @param {unknown} error */
export const isTemporary = (error) => hasStatus(error, 0, 429, 502, 503, 504);

export class Api {
  #key;
  #refused;
  #signal;

  /**
   * @param {string} key
   * @param {() => void} refused Called when the server does not know the key.
   * @param {AbortSignal} signal
   */
  constructor(key, refused, signal = new AbortController().signal) {
    this.#key = key;
    this.#refused = refused;
    this.#signal = signal;
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Api} One whose calls fail as unanswered once the signal aborts.
   */
  until(signal) {
    return new Api(this.#key, this.#refused, signal);
  }

  /**
   * @template T
   * @param {string} path
   * @param {Record<string, string>} query
   * @returns {Promise<T>}
   */
  async #get(path, query = {}) {
    const signal = AbortSignal.any([this.#signal, AbortSignal.timeout(timeoutMillis)]);
    let response, body;
    try {
      // With its cache in use, a browser queues a call behind a hung one for the same URL.
      response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { headers: { Authorization: `Bearer ${this.#key}` }, cache: "no-store", signal });
      body = await response.text();
      signal.throwIfAborted();
    } catch {
      throw new CallError("The server does not answer.", 0);
    }
    if (response.status === 401) {
      this.#refused();
      throw new CallError("The server does not accept this key.", 401);
    }
    const reply = parseReply(body);
    if (!response.ok) throw new CallError(`${reply?.message ?? "The call failed"} (HTTP ${response.status})`, response.status);
    if (!reply) throw new CallError("Something other than Fanline answers at this address.", 0);
    return reply;
  }

  /** @returns {Promise<Stats>} */
  stats() {
    return this.#get("admin/stats");
  }

  /** @returns {Promise<Status>} */
  status() {
    return this.#get("status");
  }

  /**
   * @param {string} user
   * @returns {Promise<User>}
   */
  async user(user) {
    return this.#get(`users/${segment(user)}`);
  }

  /**
   * @param {PostRef} post
   * @returns {Promise<Post>}
   */
  async post({ author, id }) {
    return this.#get(`users/${segment(author)}/posts/${segment(id)}`, { unfiltered: "true" });
  }

  /**
   * @param {string} user
   * @param {string} target
   * @returns {Promise<Relation>}
   */
  async relation(user, target) {
    return this.#get(`users/${segment(user)}/relations/${segment(target)}`);
  }

  /**
   * @param {string} user
   * @param {"follows" | "followers" | "mutes" | "blocks"} kind
   * @returns {Promise<UserList>} The first page.
   */
  async relations(user, kind) {
    return this.#get(`users/${segment(user)}/${kind}`);
  }

  /**
   * @param {string} user
   * @returns {Promise<Page>} The newest post on a profile, as its owner sees it.
   */
  async newestPost(user) {
    return this.#get(`users/${segment(user)}/posts`, { viewer: user, pageSize: "1" });
  }

  /**
   * @param {string} user
   * @param {{pageToken: string, pageSize: number, unsampled: boolean}} query
   * @returns {Promise<Page>}
   */
  async timeline(user, { pageToken, pageSize, unsampled }) {
    return this.#get(`users/${segment(user)}/timeline`, { pageToken, pageSize: String(pageSize), unsampled: String(unsampled) });
  }

  /**
   * @param {string} user
   * @param {PostRef} post
   * @returns {Promise<Explanation>}
   */
  async explain(user, { author, id }) {
    return this.#get(`users/${segment(user)}/timeline/explain`, { author, id });
  }
}
