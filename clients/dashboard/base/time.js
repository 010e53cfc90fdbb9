// Waiting and polling, for as long as a page is shown.

/** Between two looks at something that has ended: it may still be renamed, unshared or deleted. */
export const ENDED_POLL_MS = 10_000;
const HIDDEN_TAB_MS = 10_000;

/** @param {number} ms @param {AbortSignal} [signal] @returns {Promise<void>} */
export function sleep(ms, signal) {
  return new Promise((resolve, reject) => setTimeout(() => (signal?.aborted ? reject(signal.reason) : resolve()), ms));
}

/**
 * Waits between two polls. A hidden tab waits longer, but no later than when it is shown again.
 * @param {number} ms
 * @param {AbortSignal} signal
 */
export async function pause(ms, signal) {
  let waited = 0;
  do {
    await sleep(ms, signal);
    waited += ms;
  } while (document.hidden && waited < HIDDEN_TAB_MS);
}

/**
 * Wraps a task so that starting it again aborts the run before, whose reply could otherwise arrive last.
 * @template {unknown[]} Arguments
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal, ...rest: Arguments) => Promise<void>} task
 * @returns {(...rest: Arguments) => Promise<void>}
 */
export function latestOnly(signal, task) {
  let current = new AbortController();
  return async (...rest) => {
    current.abort();
    const own = (current = new AbortController());
    try {
      await task(AbortSignal.any([signal, own.signal]), ...rest);
    } catch (error) {
      if (!own.signal.aborted) throw error;
    }
  };
}
