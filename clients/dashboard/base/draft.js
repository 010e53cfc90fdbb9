// What is typed into a page, kept with its entry in the browser's history so that Back and a reload restore it. It is
// stored beside the tab's token, and goes at sign-out.

const PREFIX = "fieldwork.draft.";

export function randomKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** @returns {any} null on a page that was just opened */
export function savedDraft() {
  return JSON.parse(sessionStorage.getItem(PREFIX + history.state?.draft) ?? "null");
}

/** @param {object} draft */
export function saveDraft(draft) {
  if (!history.state?.draft) history.replaceState({ draft: randomKey() }, "");
  try {
    sessionStorage.setItem(PREFIX + history.state.draft, JSON.stringify(draft));
  } catch {
    // The storage is full. Older drafts make way for the next attempt.
    for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
  }
}
