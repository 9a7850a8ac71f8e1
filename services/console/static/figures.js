// @ts-check
// Turns the nodes' running totals into rates and percentiles.

/** @import {NodeStats} from "./api.js" */

/** @typedef {{first: NodeStats, last: NodeStats, seconds: number}} Interval */

/**
 * Pairs each node's newest report with its oldest. A restarted node has a new name, so totals never run backwards.
 * @param {NodeStats[][]} polls Oldest first.
 * @returns {Interval[]}
 */
export function intervals(polls) {
  const reports = polls.flat();
  return (polls.at(-1) ?? []).flatMap((last) => {
    const first = reports.find((report) => report.node === last.node) ?? last;
    const seconds = (Date.parse(last.reportedAt) - Date.parse(first.reportedAt)) / 1000;
    return seconds > 0 ? [{ first, last, seconds }] : [];
  });
}

/**
 * @param {Interval[]} nodes
 * @param {(report: NodeStats) => number} total
 * @returns {number | null} The growth per second of all nodes together, once there are two reports.
 */
export function rate(nodes, total) {
  if (nodes.length === 0) return null;
  return nodes.reduce((sum, { first, last, seconds }) => sum + (total(last) - total(first)) / seconds, 0);
}

/**
 * Merges the nodes' samples, since percentiles cannot be averaged.
 * @param {Interval[]} nodes
 * @param {"fanoutWhole" | "timelineRead"} timer
 * @returns {number | null} Milliseconds, if there was a sample.
 */
export function p99(nodes, timer) {
  /** @type {Map<number, number>} */
  const merged = new Map();
  let samples = 0;
  for (const { first, last } of nodes) {
    for (const [{ micros, counts }, sign] of /** @type {const} */ ([[last[timer], 1], [first[timer], -1]])) {
      micros.forEach((value, i) => {
        merged.set(value, (merged.get(value) ?? 0) + sign * counts[i]);
        samples += sign * counts[i];
      });
    }
  }
  let seen = 0;
  for (const [micros, n] of [...merged].sort((a, b) => a[0] - b[0])) {
    seen += n;
    if (n > 0 && 100 * seen >= 99 * samples) return micros / 1000;
  }
  return null;
}
