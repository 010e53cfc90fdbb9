// Starts the dashboard, and shows the page that the address names.
import { ApiError, connection, get } from "./base/api.js";
import { div, fill, h } from "./base/dom.js";
import { sentence } from "./base/format.js";
import { address, currentPath } from "./base/route.js";
import { currentToken, session, signOut } from "./base/session.js";
import { startTheme } from "./base/theme.js";
import { linkButton } from "./ui/controls.js";
import { closeDialogs, toast, toasts } from "./ui/overlays.js";
import { emptyState, errorState, loadingState } from "./ui/parts.js";
import { onShortcut, outageBanner, topBar } from "./ui/shell.js";
import { accountPage } from "./views/account.js";
import { comparePage } from "./views/compare.js";
import { datasetsPage } from "./views/datasets.js";
import { jobPage } from "./views/job/page.js";
import { jobsPage } from "./views/jobs.js";
import { newJobPage } from "./views/new/page.js";
import { signInPage } from "./views/sign_in.js";
import { sweepPage, sweepsPage } from "./views/sweeps.js";
import { tokensPage } from "./views/tokens.js";
import { usersPage } from "./views/users.js";

/** @import { Child } from "./base/dom.js" */
/** @import { Page, User } from "./base/types.js" */

/** @type {[RegExp, (page: Page) => Child][]} */
const ROUTES = [
  [/^(?:jobs)?$/, jobsPage],
  [/^jobs\/(\d+)$/, jobPage],
  [/^new$/, newJobPage],
  [/^compare$/, comparePage],
  [/^sweeps$/, sweepsPage],
  [/^sweeps\/(\d+)$/, sweepPage],
  [/^datasets$/, datasetsPage],
  [/^account$/, accountPage],
  [/^users$/, usersPage],
  [/^tokens$/, tokensPage],
];

const app = div("app");
/** @type {User | null} */
let user = null;
let visit = new AbortController();

/** @param {User} viewer @param {AbortSignal} signal */
function routedPage(viewer, signal) {
  for (const [pattern, view] of ROUTES) {
    const match = pattern.exec(currentPath());
    if (match) return view({ signal, user: viewer, id: match[1] });
  }
  return emptyState("alert", "No such page", "Check the link.", linkButton("Go to the jobs", address("jobs")));
}

async function render() {
  visit.abort();
  closeDialogs();
  const { signal } = (visit = new AbortController());
  if (!currentToken()) return fill(app, signInPage());
  try {
    if (!user) fill(app, loadingState());
    user ??= /** @type {User} */ (await get("me", signal));
  } catch (error) {
    return signal.aborted ? undefined : fill(app, errorState(error));
  }
  const main = h("main", { class: "stack", tabindex: -1 }, routedPage(user, signal));
  fill(app, topBar(user), main);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** A refused action becomes a toast. Leaving a page aborts its requests, which is no fault. */
addEventListener("unhandledrejection", (event) => {
  const refused = event.reason instanceof ApiError;
  if (refused && event.reason.status !== 401) toast("bad", sentence(event.reason.message));
  if (refused || event.reason?.name === "AbortError") event.preventDefault();
});
connection.addEventListener("refused", () => {
  signOut();
  fill(app, signInPage("Your token is no longer accepted."));
});
session.addEventListener("change", () => {
  user = null;
  fill(toasts);
  render();
});
addEventListener("hashchange", render);
addEventListener("keydown", onShortcut);

startTheme();
fill(document.body, outageBanner(), app, toasts);
render();
