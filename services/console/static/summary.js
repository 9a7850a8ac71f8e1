// @ts-check
// Says in words how much of a timeline is on show, and what may be missing from it.

import { count } from "./dom.js";

/** @import {Flag} from "./list.js" */
/** @import {Pager, Row} from "./pager.js" */

/** @type {Record<Flag, string>} */
const missingPosts = {
  degraded: "Degraded: part of the database was out of reach, so posts may be missing. Refresh to read again.",
  building: "Building: this timeline is being rebuilt, so posts may be missing. Refresh in a moment.",
  truncated: "Truncated: this reader follows too many accounts to gather from all, so older posts are missing.",
};

/** @type {Record<Flag, string>} */
const missingLeftOut = {
  degraded: "Degraded: part of the database was out of reach, so some of what sampling left out may not be listed.",
  building: "Building: this timeline is being rebuilt, so some of what sampling left out may not be listed.",
  truncated: "Truncated: this reader follows too many accounts to list what sampling left out. You can still explain any one post.",
};

/** @param {Pager} pager @param {Row[]} rows @returns {string} */
export function tally(pager, rows) {
  const whole = pager.ended && pager.flags.size === 0;
  if (whole && rows.length === 0) return "No posts.";
  const posts = `${whole ? "All" : "Newest"} posts: ${count(rows.length)}`;
  if (!pager.comparing) return `${posts}.`;
  const leftOut = count(rows.filter((row) => row.leftOut).length);
  if (pager.comparisonBehind) return `${posts}, ${leftOut} left out so far. “Older posts” looks further.`;
  return `${posts}, ${pager.unsampledFlags.size > 0 ? "at least " : ""}${leftOut} left out.`;
}

/** @param {Pager} pager @returns {string} One warning a line. */
export function warnings({ flags, unsampledFlags, comparing }) {
  return [
    ...[...flags].map((flag) => missingPosts[flag]),
    ...(comparing && flags.size > 0 ? ["A post marked “left out” may be missing for that reason instead."] : []),
    ...[...unsampledFlags].map((flag) => missingLeftOut[flag]),
  ].join("\n");
}
