// @ts-check
// Asks for the key, checks it with the server, and keeps it for the tab. The key is never in a URL.

import { Api, hasStatus } from "./api.js";
import { byId, messageOf, onSubmit, setText } from "./dom.js";

const keyItem = "fanline-key";
/** Carries the reason for a sign-out across the reload. */
const reasonItem = "fanline-signed-out";
const revoked = "You were signed out because the server no longer accepts the key. It may have been revoked or replaced.";

/** Together these keep the form's message true within 5 s. */
const answerMillis = 4000;
const retryMillis = 750;

/** Reloading leaves nothing that the key has read. @param {string} reason Empty if the user asked for it. */
function signOut(reason) {
  sessionStorage.removeItem(keyItem);
  if (reason) sessionStorage.setItem(reasonItem, reason);
  location.reload();
}

/**
 * Only a call that succeeds proves a key: an error may come from a proxy that never saw the server. In a cluster one of these
 * calls needs Redis and the other the database, so the console opens while either is up.
 * @param {string} key
 * @returns {Promise<unknown>} Null if the key is good, or else the error.
 */
async function check(key) {
  const api = new Api(key, () => {}, AbortSignal.timeout(answerMillis));
  try {
    await Promise.any([api.stats(), api.user("console")]);
    return null;
  } catch (failure) {
    const { errors } = /** @type {AggregateError} */ (failure);
    return errors.find((error) => hasStatus(error, 401)) ?? errors[0];
  }
}

/** @returns {Promise<Api>} Settles once the server has accepted a key. */
export function signIn() {
  const form = byId("sign-in", HTMLFormElement);
  const field = byId("key", HTMLInputElement);
  /** Counts the keys tried, so that only the latest is answered. */
  let attempts = 0;

  /** @param {string} message */
  function ask(message) {
    setText(byId("sign-in-error", HTMLElement), message);
    if (!form.hidden) return;
    form.hidden = false;
    field.focus();
  }

  return new Promise((resolve) => {
    /** @param {string} key @param {boolean} saved Whether the server has accepted it before. */
    async function tryKey(key, saved) {
      const attempt = ++attempts;
      if (!/^[!-~]+$/.test(key)) return ask("A key is printable ASCII without spaces.");
      while (attempt === attempts) {
        const error = await check(key);
        if (attempt !== attempts) return;
        if (!error) return accept(key);
        if (hasStatus(error, 401)) {
          sessionStorage.removeItem(keyItem);
          ask(saved ? revoked : messageOf(error));
          return field.select();
        }
        ask(`The key could not be checked, and will be tried again. ${messageOf(error)}`);
        await new Promise((wake) => setTimeout(wake, retryMillis));
      }
    }

    /** @param {string} key */
    function accept(key) {
      sessionStorage.setItem(keyItem, key);
      field.value = "";
      form.hidden = true;
      const forget = byId("sign-out", HTMLElement);
      forget.hidden = false;
      forget.addEventListener("click", () => signOut(""));
      resolve(new Api(key, () => signOut(revoked)));
    }

    onSubmit("sign-in", () => tryKey(field.value.trim(), false));
    const saved = sessionStorage.getItem(keyItem);
    if (saved) tryKey(saved, true);
    else ask(sessionStorage.getItem(reasonItem) ?? "");
    sessionStorage.removeItem(reasonItem);
  });
}
