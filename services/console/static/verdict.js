// @ts-check
// Puts an explanation into words. The API names only the first rule that hides a post, so no advice here may say that
// lifting that rule will show it.

import { element, moment } from "./dom.js";

/** @import {Explanation, Post, Relation} from "./api.js" */

const othersMayApply = "Another rule may hide this post too, so explain it again after any change.";

/** @type {Record<string, [tone: string, title: string, advice: string] | undefined>} */
const outcomes = {
  SHOWN: ["good", "It is in the home timeline", "If the reader cannot find it, look at the app’s own filters and cache."],
  PENDING: ["warn", "Fan-out has not delivered it", "Watch the backlog. The command fanline jobs lists failed jobs."],
  SAMPLED_OUT: ["warn", "Sampling left it out", `Sampling spares up to 200 of a reader’s favorites. ${othersMayApply}`],
  TRUNCATED: ["warn", "It is too far back", "Look for it on the author’s profile."],
  NOT_FOLLOWING: ["warn", "The author is not followed", othersMayApply],
  MUTED: ["warn", "The author is muted", `A mute acts on the home timeline, lists and topics. ${othersMayApply}`],
  REPLY_HIDDEN: ["warn", "The reply is filtered out", `That depends on whom its conversation answers. ${othersMayApply}`],
  REPOST_HIDDEN: ["warn", "The repost is filtered out", `Explain the original post to learn more. ${othersMayApply}`],
  IN_EXCLUSIVE_LIST: ["warn", "An exclusive list holds it", `Look for the post in the reader’s lists that are marked exclusive. ${othersMayApply}`],
  NOT_IN_AUDIENCE: ["bad", "The reader is not in its audience", `A post’s visibility cannot be widened, but its audience can be edited. ${othersMayApply}`],
  BLOCKED: ["bad", "A block hides it", `Take care before telling a reader that someone blocks them. ${othersMayApply}`],
  PRIVATE: ["bad", "The author is private", `Only their followers may see their posts. ${othersMayApply}`],
  HIDDEN: ["bad", "It is hidden", `A takedown can be undone; an erasure cannot. ${othersMayApply}`],
  DELETED: ["bad", "It was deleted", "Deleting is final."],
  UNKNOWN_POST: ["bad", "Fanline does not know it", "Check the author and the id, which are case-sensitive, and that the app sent the post."],
};

/**
 * @param {string} outcome
 * @param {Relation} relation From the reader to the author.
 * @param {Post} post
 * @returns {string[]} The rules besides the outcome that the relation proves to hide the post.
 */
function otherRules(outcome, relation, post) {
  // A followed topic can bring a post without a follow, and for these outcomes the missing follow is the cause itself.
  const needsFollow = post.topics.length === 0 && outcome !== "PRIVATE" && !(outcome === "NOT_IN_AUDIENCE" && post.visibility === "FOLLOWERS");
  /** @type {[outcome: string, holds: boolean, rule: string][]} */
  const rules = [
    ["BLOCKED", relation.blocking || relation.blockedBy, "one of the two blocks the other"],
    ["MUTED", relation.muting, "the reader mutes the author"],
    ["NOT_FOLLOWING", !relation.following && needsFollow, "the reader does not follow the author"],
    ["REPOST_HIDDEN", relation.hideReposts && !!post.repostOf, "the reader hides this account’s reposts"],
  ];
  return rules.filter(([name, holds]) => holds && name !== outcome).map(([, , rule]) => rule);
}

/**
 * @param {Explanation} explanation
 * @param {Relation | null} relation Null for the reader's own post.
 * @param {Post | null} post
 * @returns {HTMLElement[]}
 */
export function drawVerdict({ outcome, detail }, relation, post) {
  const [tone, title, advice] = outcomes[outcome] ?? ["warn", outcome, ""];
  const reason = element("p", "", `${detail.charAt(0).toUpperCase()}${detail.slice(1)}.`);
  const others = relation && post && outcome !== "SHOWN" ? otherRules(outcome, relation, post) : [];
  return [
    element("div", `verdict ${tone}`, element("h3", "", title), reason, element("code", "", outcome)),
    ...(others.length > 0 ? [element("p", "other-rules", `It is also kept out because ${others.join(", and ")}.`)] : []),
    ...(relation?.muting && relation.muteExpiresAt ? [element("p", "mute-end", "The reader’s mute of the author lasts until ", moment(relation.muteExpiresAt), ".")] : []),
    element("p", "advice", advice),
  ];
}
