// Who is signed in. A tab makes every request with the token that its page was drawn for, and signing out holds for
// all tabs.

const TOKEN_KEY = "fieldwork.token";
const signOuts = new BroadcastChannel("fieldwork.sign-out");

/** Fires "change" when this tab's token does. */
export const session = new EventTarget();

function storedToken() {
  return sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);
}

let token = storedToken();

export function currentToken() {
  return token;
}

function followStorage() {
  if (token === storedToken()) return;
  token = storedToken();
  session.dispatchEvent(new Event("change"));
}

/** Drops this tab's own token, and whatever else it kept for that user. */
function leave() {
  sessionStorage.clear();
  followStorage();
}

/** @param {string} accepted a token @param {boolean} lasting whether it outlives this tab */
export function signIn(accepted, lasting) {
  (lasting ? localStorage : sessionStorage).setItem(TOKEN_KEY, accepted);
  followStorage();
}

export function signOut() {
  localStorage.removeItem(TOKEN_KEY);
  leave();
  signOuts.postMessage(null);
}

signOuts.addEventListener("message", leave);
// A page that was frozen, or kept for the Back button, may have missed "storage".
for (const type of ["storage", "pageshow", "visibilitychange"]) addEventListener(type, followStorage);
