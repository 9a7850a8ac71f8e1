// @ts-check
// The REST calls that the console makes. All of them only read.

import { parseReply } from "./attributes.js";
import { readEvents } from "./events.js";

/** @import {Feed} from "./view.js" */

/**
 * @typedef {{author: string, id: string}} PostRef
 * @typedef {PostRef & {text: string, sortTime: string, hidden: boolean, attributes?: string, replyTo?: PostRef,
 *   repostOf?: PostRef, quoteOf?: PostRef, visibility: string, audience: string[], topics: string[], language: string}} Post
 *   Its attributes are JSON text.
 * @typedef {{post: Post, original?: Post, parent?: Post, cursor?: string, reason?: string, repostedBy?: string[]}} Item
 * @typedef {{items: Item[], nextPageToken: string, newerPageToken: string, truncated: boolean, degraded: boolean,
 *   building: boolean}} Page
 * @typedef {{pageToken: string, pageSize: string, from: string}} PageQuery
 * @typedef {{id: string, items?: Page, removed?: PostRef}} TimelineEvent With only an id, it is a heartbeat.
 * @typedef {{count: number, more: boolean}} Count
 * @typedef {{id: string, exclusive: boolean}} ReaderList
 * @typedef {{followsCount: number, followersCount: number, keepProbability: number, private: boolean, hidden: boolean,
 *   state: string, version: number, updatedAt?: string}} User
 * @typedef {{following: boolean, hideReposts: boolean, muting: boolean, blocking: boolean, followedBy: boolean,
 *   mutedBy: boolean, blockedBy: boolean, target: string, muteExpiresAt?: string}} Relation
 * @typedef {{users: {id: string}[], nextPageToken: string}} UserList
 * @typedef {{outcome: string, detail: string}} Explanation
 * @typedef {{pendingJobs: number, oldestPendingAge?: string, failedJobs: number}} Status
 * @typedef {{micros: number[], counts: number[]}} Histogram
 * @typedef {{node: string, reportedAt: string, rowsWritten: number, rowsDropped: number, postsPushed: number,
 *   postsPulled: number, fanoutWhole: Histogram, timelineRead: Histogram}} NodeStats
 * @typedef {{store: string, followLimit: number, pullThreshold: number, nodes: NodeStats[]}} Stats
 */

const timeoutMillis = 35_000; // a little over the server's own limit for a call
const silenceMillis = 35_000; // a stream has missed two heartbeats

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

const unanswered = () => new CallError("The server does not answer.", 0);
const notFanline = () => new CallError("Something other than Fanline answers at this address.", 0);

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
   * @param {string} path With its query.
   * @param {AbortSignal} timeout
   * @param {object} [body] Makes the call a POST.
   * @returns {Promise<Response>} A successful one.
   */
  async #fetch(path, timeout, body) {
    const signal = AbortSignal.any([this.#signal, timeout]);
    const post = body && { method: "POST", body: JSON.stringify(body) };
    const headers = { Authorization: `Bearer ${this.#key}`, ...(body && { "Content-Type": "application/json" }) };
    // With its cache in use, a browser queues a call behind a hung one for the same URL.
    const response = await fetch(`v1/${path}`, { ...post, headers, cache: "no-store", signal }).catch(() => Promise.reject(unanswered()));
    if (response.ok) return response;
    const reply = await this.#parse(response);
    if (response.status !== 401) throw new CallError(`${reply?.message ?? "The call failed"} (HTTP ${response.status})`, response.status);
    this.#refused();
    throw new CallError("The server does not accept this key.", 401);
  }

  /** @param {Response} response */
  async #parse(response) {
    const text = await response.text().catch(() => null);
    if (text === null || this.#signal.aborted) throw unanswered();
    return parseReply(text);
  }

  /** @param {string} path With its query. @param {object} [body] @returns {Promise<any>} */
  async #call(path, body) {
    const reply = await this.#parse(await this.#fetch(path, AbortSignal.timeout(timeoutMillis), body));
    if (!reply) throw notFanline();
    return reply;
  }

  /** @param {string} path @param {Record<string, string>} query */
  #get(path, query = {}) {
    return this.#call(`${path}?${new URLSearchParams(query)}`);
  }

  /**
   * Yields a home timeline's events until the server ends the stream. A silent one fails as unanswered.
   * @param {string} user
   * @param {string} pageToken A newerPageToken, or the last event's id.
   * @returns {AsyncGenerator<TimelineEvent>}
   */
  async *watch(user, pageToken) {
    const open = new AbortController();
    const closeIfSilent = () => setTimeout(() => open.abort(), silenceMillis);
    let timer = closeIfSilent();
    try {
      const response = await this.#fetch(`users/${segment(user)}/timeline/watch?${new URLSearchParams({ pageToken })}`, open.signal);
      if (!response.body || !response.headers.get("Content-Type")?.startsWith("text/event-stream")) throw notFanline();
      for await (const { type, id, data } of readEvents(response.body)) {
        clearTimeout(timer);
        timer = closeIfSilent();
        const reply = parseReply(data);
        // If its cause lasts, the next call is refused with a status that says so.
        if (type === "error") throw new CallError(reply?.message ?? "The stream failed.", 0);
        if (id) yield { id, items: type === "items" ? reply : undefined, removed: type === "removed" ? reply : undefined };
      }
    } catch (error) {
      throw error instanceof CallError ? error : unanswered();
    } finally {
      clearTimeout(timer);
      open.abort();
    }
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

  /** @param {string[]} users @returns {Promise<User[]>} */
  async users(users) {
    return (await this.#call("batch/users", { users })).results;
  }

  /** @param {string} viewer @param {PostRef[]} posts @returns {Promise<(Post | undefined)[]>} Absent if the viewer may not see it. */
  async postsSeenBy(viewer, posts) {
    /** @type {{results: {post?: Post}[]}} */
    const { results } = await this.#call("batch/posts", { viewer, posts });
    return results.map(({ post }) => post);
  }

  /** @param {string} user @param {string[]} targets @returns {Promise<Relation[]>} */
  async relations(user, targets) {
    return (await this.#call("batch/relations", { user, targets })).results;
  }

  /**
   * @param {string} user
   * @param {"follows" | "followers" | "mutes" | "blocks"} kind
   * @param {number} pageSize
   * @returns {Promise<UserList>} The first page.
   */
  async related(user, kind, pageSize) {
    return this.#get(`users/${segment(user)}/${kind}`, { pageSize: String(pageSize) });
  }

  /** @param {string} user @returns {Promise<ReaderList[]>} */
  async lists(user) {
    return (await this.#get(`users/${segment(user)}/lists`)).lists;
  }

  /** @param {string} user @param {string} list @param {number} pageSize @returns {Promise<UserList>} The first page. */
  async members(user, list, pageSize) {
    return this.#get(`users/${segment(user)}/lists/${segment(list)}/members`, { pageSize: String(pageSize) });
  }

  /** @param {string} user @returns {Promise<string[]>} Those that the user follows. */
  async topics(user) {
    /** @type {{topics: {id: string}[]}} */
    const { topics } = await this.#get(`users/${segment(user)}/topics`);
    return topics.map(({ id }) => id);
  }

  /** @param {string} user @returns {Promise<string>} A cursor, or empty. */
  async marker(user) {
    return (await this.#get(`users/${segment(user)}/timeline/marker`)).cursor;
  }

  /** @param {string} user @param {string} from A cursor. @returns {Promise<Count>} */
  async countAbove(user, from) {
    return this.#get(`users/${segment(user)}/timeline/count`, { from });
  }

  /**
   * @param {string} user
   * @returns {Promise<Page>} The newest post on a profile, as its owner sees it.
   */
  async newestPost(user) {
    return this.#get(`users/${segment(user)}/posts`, { viewer: user, pageSize: "1" });
  }

  /**
   * @param {Feed} feed A home timeline, a list or a topic.
   * @param {boolean} unsampled Only a home timeline is ever sampled.
   * @param {PageQuery} query
   * @returns {Promise<Page>}
   */
  async page({ user, list, topic }, unsampled, query) {
    if (list) return this.#get(`users/${segment(user)}/lists/${segment(list)}/timeline`, query);
    if (topic) return this.#get(`topics/${segment(topic)}/posts`, { ...query, viewer: user });
    return this.#get(`users/${segment(user)}/timeline`, { ...query, unsampled: String(unsampled) });
  }

  /**
   * @param {string} viewer
   * @param {PostRef} post
   * @param {"ancestors" | "replies"} part
   * @param {PageQuery} query
   * @returns {Promise<Page>}
   */
  async conversation(viewer, { author, id }, part, query) {
    return this.#get(`users/${segment(author)}/posts/${segment(id)}/${part}`, { ...query, viewer });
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
