// @ts-check
// Connects the panels, once the server has accepted a key.

import { button, byId, element, onSubmit } from "./dom.js";
import { Explainer } from "./explain.js";
import { Live } from "./live.js";
import { currentView, Navigation, onLink } from "./navigation.js";
import { signIn } from "./session.js";
import { Timeline } from "./timeline.js";
import { feedOf, hashOf } from "./view.js";

/** @import {Api} from "./api.js" */
/** @import {View} from "./view.js" */

/** @param {Api} api */
function openPanels(api) {
  /** @param {View} view */
  const go = (view) => navigation.go(view);
  const explainer = new Explainer(api, go);
  const timeline = new Timeline(api, go);
  const navigation = new Navigation((view, chosen) => {
    // Asking about a post of the feed on show, and going Back or Forward, leave a feed as it was read.
    const feed = feedOf(view);
    if (chosen && (!view.id || hashOf(feed) !== hashOf(timeline.feed))) timeline.read(feed);
    else timeline.restore(feed);
    explainer.show(view, chosen);
  });

  onSubmit("reader-form", () => go({ user: byId("reader", HTMLInputElement).value }));
  onSubmit("explain-form", () => {
    const { question } = explainer;
    go(question.user === timeline.feed.user ? { ...timeline.feed, ...question } : question);
  });
  onLink((view) => {
    go(view);
    timeline.reveal();
  });
  byId("refresh", HTMLElement).addEventListener("click", () => {
    timeline.read(timeline.feed);
    explainer.show(currentView(), false);
  });
  byId("console", HTMLElement).hidden = false;
  navigation.start();

  let suggested = suggest(navigation);
  new Live(api).run((recovered) => {
    timeline.retry(recovered);
    explainer.retry(recovered);
    suggested = suggested.then((done) => done || suggest(navigation));
  });
}

/**
 * Offers the server's suggestions, and opens the first if the address names no reader.
 * @param {Navigation} navigation
 * @returns {Promise<boolean>} False if they could not be fetched. The live figures report the outage.
 */
async function suggest(navigation) {
  /** @type {(View & {note: string})[] | null} */
  const suggestions = await fetch("console/suggestions.json", { signal: AbortSignal.timeout(4000) })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);
  if (!suggestions) return false;
  byId("suggestions", HTMLElement).append(
    ...suggestions.map((view) => button(() => navigation.go(view), element("b", "", view.user), element("span", "quiet", view.note))),
  );
  if (!currentView().user && suggestions.length > 0) navigation.go(suggestions[0], true);
  return true;
}

signIn().then(openPanels);
