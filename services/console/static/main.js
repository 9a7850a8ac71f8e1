// @ts-check
// Asks for the key, and keeps the panels in step with the address. The reader and the post are in the URL's fragment,
// which can be pasted into a ticket and reaches no server. The key is never in the URL.

import { Api } from "./api.js";
import { button, byId, element, messageOf, onSubmit } from "./dom.js";
import { Explainer } from "./explain.js";
import { Live } from "./live.js";
import { Timeline } from "./timeline.js";

/** @typedef {{user: string, author: string, id: string}} View */

const keyItem = "fanline-key";
const signInForm = byId("sign-in", HTMLFormElement);
const keyField = byId("key", HTMLInputElement);
const consolePage = byId("console", HTMLElement);

/** Reloading leaves nothing that the key has read. */
function signOut() {
  sessionStorage.removeItem(keyItem);
  location.reload();
}

/** @param {string} key */
async function signIn(key) {
  let refused = false;
  const api = new Api(key, () => (consolePage.hidden ? (refused = true) : signOut()));
  try {
    if (!/^[!-~]+$/.test(key)) throw new Error("A key is printable ASCII without spaces.");
    // Any other failure is an outage, which the live figures report.
    await api.stats().catch((error) => refused && Promise.reject(error));
  } catch (error) {
    sessionStorage.removeItem(keyItem);
    byId("sign-in-error", HTMLElement).textContent = messageOf(error);
    return askForKey();
  }
  if (!consolePage.hidden) return; // the form was sent twice
  sessionStorage.setItem(keyItem, key);
  keyField.value = "";
  signInForm.hidden = true;
  consolePage.hidden = byId("sign-out", HTMLElement).hidden = false;
  await openPanels(api);
}

function askForKey() {
  signInForm.hidden = false;
  keyField.focus();
  keyField.select();
}

/** @param {Api} api */
async function openPanels(api) {
  const explainer = new Explainer(api);
  const timeline = new Timeline(api, (user, { author, id }) => go({ user, author, id }));
  let reader = "";

  function render() {
    const { user = "", author = "", id = "" } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    if (user && (user !== reader || !id)) timeline.show((reader = user));
    if (user && author && id) explainer.show(user, { author, id });
    else explainer.reset(user);
  }

  /** @param {View} view */
  function go({ user, author, id }) {
    history.pushState(null, "", `#${new URLSearchParams(id ? { user, author, id } : { user })}`);
    render();
  }

  addEventListener("hashchange", render);
  onSubmit("reader-form", () => go({ user: byId("reader", HTMLInputElement).value, author: "", id: "" }));
  onSubmit("explain-form", () => go(explainer.question));
  render();
  new Live(api).run();

  /** @type {(View & {note: string})[]} */
  const suggestions = await (await fetch("console/suggestions.json")).json();
  byId("suggestions", HTMLElement).append(
    ...suggestions.map((view) => button(() => go(view), element("b", "", view.user), element("span", "quiet", view.note))),
  );
  if (!reader && suggestions.length > 0) go(suggestions[0]);
}

onSubmit("sign-in", () => signIn(keyField.value.trim()));
byId("sign-out", HTMLElement).addEventListener("click", signOut);
const saved = sessionStorage.getItem(keyItem);
if (saved) signIn(saved);
else askForKey();
