// @ts-check
// The row of live figures.

import { byId, count, element, messageOf, percent, setText } from "./dom.js";
import { intervals, p99, rate } from "./figures.js";

/** @import {Api, NodeStats, Stats, Status} from "./api.js" */

const pollMillis = 2000;
/** With pollMillis, this keeps the time for which a hung server looks healthy under 5 s. */
const answerMillis = 2500;
const windowMillis = 10_000;
const chartPoints = 60;
const svg = "http://www.w3.org/2000/svg";

/** @param {number} millis */
const duration = (millis) => (millis < 1000 ? `${Number(millis.toPrecision(3))} ms` : `${count(millis / 1000)} s`);

/** One figure, above a line of its recent values on a scale from zero. */
class Tile {
  /** @type {number[]} */
  #values = [];
  #figure = element("b", "", "–");
  #note = element("small", "");
  #line = document.createElementNS(svg, "polyline");
  #format;

  /**
   * @param {string} id
   * @param {string} title
   * @param {(value: number) => string} format
   */
  constructor(id, title, format) {
    this.#format = format;
    this.#figure.id = id;
    const chart = document.createElementNS(svg, "svg");
    chart.setAttribute("viewBox", "0 0 1 1");
    chart.setAttribute("preserveAspectRatio", "none");
    chart.setAttribute("aria-hidden", "true");
    chart.append(this.#line);
    byId("tiles", HTMLElement).append(element("div", "tile", element("span", "quiet", title), this.#figure, this.#note, chart));
  }

  /**
   * @param {number | null} value Null when nothing was measured.
   * @param {string} note
   */
  show(value, note) {
    this.#figure.textContent = value === null ? "–" : this.#format(value);
    this.#note.textContent = value === null ? "not measured" : note;
    if (value === null) return;
    const values = (this.#values = [...this.#values, value].slice(-chartPoints));
    const top = Math.max(...values) || 1;
    this.#line.setAttribute("points", values.map((v, i) => `${i / (values.length - 1 || 1)},${1 - v / top}`).join(" "));
  }
}

export class Live {
  #api;
  /** @type {{at: number, nodes: NodeStats[]}[]} */
  #polls = [];
  #posts = new Tile("posts-rate", "Posts / s", count);
  #rows = new Tile("rows-rate", "Rows written / s", count);
  #dropped = new Tile("dropped-rate", "Sampled out / s", count);
  #fanout = new Tile("fanout-p99", "Fan-out P99", duration);
  #read = new Tile("read-p99", "Read P99", duration);
  #backlog = new Tile("backlog", "Backlog", count);

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
  }

  /**
   * Polls while the tab is in view. Each half is shown even if the other fails.
   * @param {(recovered: boolean) => void} onAnswer Called after each poll that the server answers. Recovered means that it
   *   did not answer the one before.
   */
  async run(onAnswer) {
    for (let wasDown = false; ; ) {
      const pause = new Promise((resolve) => setTimeout(resolve, pollMillis));
      if (!document.hidden) {
        const api = this.#api.until(AbortSignal.timeout(answerMillis));
        const [stats, status] = await Promise.allSettled([api.stats(), api.status()]);
        this.#showStats(stats.status === "fulfilled" ? stats.value : null);
        this.#showStatus(status.status === "fulfilled" ? status.value : null);
        const failures = [stats, status].filter((result) => result.status === "rejected");
        const down = failures.length === 2;
        const scope = down ? "What is shown may be out of date." : "Some live figures are missing.";
        setText(byId("live-error", HTMLElement), failures.length ? `${messageOf(failures[0].reason)} ${scope}` : "");
        if (!down) onAnswer(wasDown);
        wasDown = down;
      }
      await pause;
    }
  }

  /** @param {Stats | null} stats */
  #showStats(stats) {
    const now = Date.now();
    this.#polls = this.#polls.filter(({ at }) => now - at < windowMillis + pollMillis / 2);
    this.#polls.push({ at: now, nodes: stats?.nodes ?? [] });
    const nodes = intervals(this.#polls.map((poll) => poll.nodes));
    const written = rate(nodes, (n) => n.rowsWritten);
    const dropped = rate(nodes, (n) => n.rowsDropped);
    this.#posts.show(rate(nodes, (n) => n.postsPushed + n.postsPulled), `${count(rate(nodes, (n) => n.postsPulled) ?? 0)} / s pulled`);
    this.#rows.show(written, "into timelines");
    this.#dropped.show(dropped, `${percent(dropped ? Number((dropped / (dropped + (written ?? 0))).toPrecision(2)) : 0)} of rows`);
    this.#fanout.show(p99(nodes, "fanoutWhole"), "accepted to last row");
    this.#read.show(p99(nodes, "timelineRead"), "one timeline page");
    const settings = byId("settings", HTMLElement);
    if (!stats) return setText(settings, "");
    settings.textContent = [
      stats.store,
      stats.nodes.length === 1 ? "1 node" : `${stats.nodes.length} nodes`,
      stats.followLimit ? `follow limit ${count(stats.followLimit)}` : "lossless",
      stats.pullThreshold ? `pulls from ${count(stats.pullThreshold)} followers` : "always pushes",
    ].join(" · ");
  }

  /** @param {Status | null} status */
  #showStatus(status) {
    if (!status) return this.#backlog.show(null, "");
    const waiting = status.pendingJobs ? `oldest ${duration(1000 * parseFloat(status.oldestPendingAge ?? "0"))}` : "no job waits";
    this.#backlog.show(status.pendingJobs, status.failedJobs ? `${waiting}, ${count(status.failedJobs)} failed` : waiting);
  }
}
