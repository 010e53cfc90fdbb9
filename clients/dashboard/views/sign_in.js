import { ApiError, send } from "../base/api.js";
import { div, fill, h } from "../base/dom.js";
import { sentence } from "../base/format.js";
import { signIn } from "../base/session.js";
import { checkbox, labelled } from "../ui/controls.js";
import { logo } from "../ui/shell.js";

/** @param {string} [reason] why the user has to sign in again */
export function signInPage(reason) {
  document.title = "Sign in · Fieldwork";
  const input = h("input", { type: "password", name: "token", required: true, autofocus: true, autocomplete: "off" });
  const problem = h("p", { class: "problem", role: "alert" }, reason);
  const help = ["Ask your admin for one. A new server writes the first to ", h("code", {}, "data/admin.token"), "."];
  const form = h(
    "form",
    { class: "card stack" },
    div("logo", logo()),
    h("h1", {}, "Sign in"),
    labelled("Token", input, help),
    checkbox("Stay signed in on this browser", "lasting", true),
    problem,
    h("button", { class: "button primary" }, "Sign in"),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const token = input.value.trim();
    try {
      await send("GET", "me", { headers: { Authorization: `Bearer ${encodeURIComponent(token)}` } });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return fill(problem, error.status === 401 ? "That token was not accepted." : sentence(error.message));
    }
    signIn(token, new FormData(form).has("lasting"));
  });
  return h("main", { class: "sign-in" }, form);
}
