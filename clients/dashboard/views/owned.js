// What jobs, sweeps and datasets have in common: a name, tags, an owner, sharing and deleting.
import { send } from "../base/api.js";
import { div, fill, h } from "../base/dom.js";
import { words } from "../base/format.js";
import { address } from "../base/route.js";
import { checkbox, labelled, linkButton } from "../ui/controls.js";
import { ask, askToPatch } from "../ui/overlays.js";
import { badge, errorState, loadingState, timeAgo } from "../ui/parts.js";

/** @import { Child } from "../base/dom.js" */
/** @import { Owned, User } from "../base/types.js" */
/** @import { Column } from "../ui/table.js" */
/** @typedef {"job" | "sweep" | "dataset"} Noun */

const LOST_WITH = {
  job: "its metrics, snapshots and checkpoints",
  sweep: "all of its jobs",
  dataset: "the uploaded file",
};

/** @param {Noun} noun @param {Owned & {spec?: {preset?: string}}} item */
export function titleOf(noun, item) {
  return item.name || item.spec?.preset || `${words(noun)} ${item.id}`;
}

/** @param {User} user @param {Owned} item */
export function mayChange(user, item) {
  return user.admin || user.name === item.owner;
}

/** @param {Noun} noun @param {Owned} item */
export function linkTo(noun, item) {
  return h("a", { class: "name", href: address(`${noun}s/${item.id}`) }, titleOf(noun, item));
}

/** @param {Owned} item */
function labels(item) {
  return [item.shared && badge("plain", "Shared"), ...item.tags.map((tag) => h("span", { class: "tag" }, tag))];
}

/** A table's cell. @param {Owned} item @param {HTMLElement} name @param {Child} about */
export function nameCell(item, name, about) {
  return [name, div("about", h("span", {}, `#${item.id} · `, about), labels(item))];
}

/** The line under a page's title. @param {Owned} item @param {Child} about */
export function byline(item, about) {
  return [h("span", {}, `#${item.id} · `, about, ` · ${item.owner} · `, timeAgo(item.created_at)), ...labels(item)];
}

/**
 * The page of one job or sweep, which `follow` fills and keeps up to date.
 * @param {Noun} noun
 * @param {(element: HTMLElement) => Promise<void>} follow
 */
export function followedPage(noun, follow) {
  const element = div("stack", loadingState());
  const back = linkButton(`Go to the ${noun}s`, address(`${noun}s`));
  follow(element).catch((error) => fill(element, errorState(error, back)));
  return element;
}

/** @type {Column<Owned>[]} */
export const OWNER_COLUMNS = [
  { title: "Owner", class: "optional", cell: (item) => item.owner },
  { title: "Created", class: "optional muted", cell: (item) => timeAgo(item.created_at) },
];

/** @param {Noun} noun @param {Owned} item @param {() => unknown} onDone */
export function askToDelete(noun, item, onDone) {
  const content = h("p", {}, `This removes “${titleOf(noun, item)}” and ${LOST_WITH[noun]}. It cannot be undone.`);
  ask({ title: `Delete this ${noun}?`, content, action: "Delete", danger: true }, async () => {
    await send("DELETE", `${noun}s/${item.id}`);
    onDone();
  });
}

/** @param {Noun} noun @param {Owned} item @param {() => unknown} onDone */
export function askToEdit(noun, item, onDone) {
  /** @param {Owned} current */
  const inputs = ({ name, tags, shared }) => [
    labelled("Name", h("input", { name: "name", value: name })),
    labelled("Tags", h("input", { name: "tags", value: tags.join(", ") }), "Separated by commas."),
    checkbox("Share with everyone on this server", "shared", shared),
  ];
  /** @param {FormData} answers */
  const read = (answers) => ({
    name: answers.get("name"),
    tags: splitTags(String(answers.get("tags"))),
    shared: answers.has("shared"),
  });
  return askToPatch(`Edit this ${noun}`, `${noun}s/${item.id}`, { inputs, read }, onDone);
}

/** @param {string} text */
export function splitTags(text) {
  return text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);
}
