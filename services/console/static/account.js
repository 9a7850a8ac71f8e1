// @ts-check
// Draws the reader's counts, flags and keep probability.

import { byId, count, element, percent } from "./dom.js";

/** @import {User} from "./api.js" */

/** @param {User} user */
export function showAccount(user) {
  const keep = user.keepProbability;
  const figures = { Follows: count(user.followsCount), Followers: count(user.followersCount), "Keep probability": percent(keep) };
  byId("counts", HTMLElement).replaceChildren(
    ...Object.entries(figures).map(([name, value]) => element("div", "", element("dt", "quiet", name), element("dd", "", value))),
  );
  byId("keep", HTMLMeterElement).value = keep;
  const flags = user.state !== "ACTIVE" ? [user.state.toLowerCase()] : [user.private && "private", user.hidden && "hidden"].filter(Boolean);
  byId("account-note", HTMLElement).textContent =
    (flags.length ? `This account is ${flags.join(" and ")}. ` : "") +
    (keep < 1 ? `This reader keeps about ${percent(keep)} of posts, and all of their own and their favorites’.` : "Nothing is sampled out for this reader.");
}
