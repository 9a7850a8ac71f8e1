// @ts-check
// Says in words which feed is on show, how much of it, and what may be missing from it.

import { count, element } from "./dom.js";
import { Thread } from "./thread.js";

/** @import {Flag} from "./list.js" */
/** @import {Pager} from "./pager.js" */
/** @import {Row} from "./row.js" */
/** @import {Feed} from "./view.js" */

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

/** @param {Feed} feed @returns {(Node | string)[]} */
export function title({ list, topic, threadId }) {
  if (list) return ["List ", element("bdi", "", list)];
  if (topic) return ["Topic #", element("bdi", "", topic)];
  return [threadId ? "Thread" : "Home timeline"];
}

/** @param {Thread} thread */
function threadTally({ ancestors, subject, replies }) {
  const above = subject ? `Posts above: ${count(ancestors.items.size)}.` : "This post is unknown, deleted or not for this reader.";
  return `${above} ${replies.ended && replies.flags.size === 0 ? "All" : "Oldest"} replies: ${count(replies.items.size)}.`;
}

/** @param {Thread} thread */
const threadWarnings = ({ ancestors, replies }) => [
  ...(ancestors.flags.has("degraded") || replies.flags.has("degraded") ? [missingPosts.degraded] : []),
  ...(ancestors.flags.has("truncated") ? ["Truncated: the conversation starts further up. Open the first post’s thread to go on."] : []),
];

/** @param {Pager | Thread} pager @param {Row[]} rows @returns {string} */
export function tally(pager, rows) {
  if (pager instanceof Thread) return threadTally(pager);
  const whole = pager.ended && pager.flags.size === 0;
  if (whole && rows.length === 0) return "No posts.";
  const posts = `${whole ? "All" : "Newest"} posts: ${count(rows.length)}`;
  if (!pager.comparing) return `${posts}.`;
  const leftOut = count(rows.filter((row) => row.kind === "left-out").length);
  if (pager.comparisonBehind) return `${posts}, ${leftOut} left out so far. “Older posts” looks further.`;
  return `${posts}, ${pager.unsampledFlags.size > 0 ? "at least " : ""}${leftOut} left out.`;
}

/** @param {Pager | Thread} source @returns {string} One warning a line. */
export function warnings(source) {
  if (source instanceof Thread) return threadWarnings(source).join("\n");
  const { flags, unsampledFlags, comparing } = source;
  return [
    ...[...flags].map((flag) => missingPosts[flag]),
    ...(comparing && flags.size > 0 ? ["A post marked “left out” may be missing for that reason instead."] : []),
    ...[...unsampledFlags].map((flag) => missingLeftOut[flag]),
  ].join("\n");
}
