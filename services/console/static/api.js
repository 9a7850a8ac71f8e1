// @ts-check
// The REST calls that the console makes. All of them only read.

/**
 * @typedef {{author: string, id: string}} PostRef
 * @typedef {PostRef & {text: string, sortTime: string, replyTo?: PostRef, repostOf?: PostRef, quoteOf?: PostRef}} Post
 * @typedef {{post: Post, original?: Post}} Item
 * @typedef {{items: Item[], nextPageToken: string, truncated: boolean, degraded: boolean}} Page
 * @typedef {{followsCount: number, followersCount: number, keepProbability: number, private: boolean, hidden: boolean,
 *   state: string}} User
 * @typedef {{outcome: string, detail: string}} Explanation
 * @typedef {{pendingJobs: number, oldestPendingAge?: string, failedJobs: number}} Status
 * @typedef {{micros: number[], counts: number[]}} Histogram
 * @typedef {{node: string, reportedAt: string, rowsWritten: number, rowsDropped: number, postsPushed: number,
 *   postsPulled: number, fanoutWhole: Histogram, timelineRead: Histogram}} NodeStats
 * @typedef {{store: string, followLimit: number, pullThreshold: number, nodes: NodeStats[]}} Stats
 */

const timeoutMillis = 35_000; // a little over the server's own limit for a call

/** @param {string} id */
function segment(id) {
  // A browser resolves these in a path, however they are escaped, and would show another resource.
  if (id === "." || id === "..") throw new Error(`A browser cannot ask for the id “${id}”. Use curl --path-as-is, or gRPC.`);
  return encodeURIComponent(id);
}

export class Api {
  #key;
  #refused;

  /**
   * @param {string} key
   * @param {() => void} refused Called when the server does not know the key.
   */
  constructor(key, refused) {
    this.#key = key;
    this.#refused = refused;
  }

  /**
   * @template T
   * @param {string} path
   * @param {Record<string, string>} query
   * @returns {Promise<T>}
   */
  async #get(path, query = {}) {
    const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, {
      headers: { Authorization: `Bearer ${this.#key}` },
      signal: AbortSignal.timeout(timeoutMillis),
    }).catch(() => {
      throw new Error("The server does not answer.");
    });
    if (response.ok) return response.json();
    if (response.status === 401) {
      this.#refused();
      throw new Error("The server does not accept this key.");
    }
    /** @type {{message?: string}} */
    const refusal = await response.json().catch(() => ({}));
    throw new Error(`${refusal.message ?? "The call failed"} (HTTP ${response.status})`);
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
   * @param {string} pageToken
   * @param {boolean} unsampled
   * @returns {Promise<Page>}
   */
  async timeline(user, pageToken, unsampled) {
    return this.#get(`users/${segment(user)}/timeline`, { pageSize: "25", pageToken, unsampled: String(unsampled) });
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
