// The API's replies, as far as the dashboard reads them. /openapi.json has them in full.

/** @import { Json } from "./json.js" */

/**
 * @typedef {object} User
 * @property {string} name
 * @property {boolean} admin
 * @property {boolean} disabled
 * @property {number} queued
 * @property {number} running
 * @property {number} storage_bytes
 * @property {number} max_queued
 * @property {number} max_cores
 * @property {number} max_storage_bytes
 */

/**
 * What jobs, sweeps and datasets have in common.
 * @typedef {object} Owned
 * @property {number} id
 * @property {string} owner
 * @property {string | null} name
 * @property {string[]} tags
 * @property {boolean} shared
 * @property {string} created_at
 */

/** @typedef {"queued" | "running" | "paused" | "succeeded" | "failed" | "cancelled"} State */

/**
 * @typedef {object} JobDetails
 * @property {"pinn" | "aether"} kind
 * @property {State} state
 * @property {number | null} sweep
 * @property {{step: number, steps: number | null, seconds_left: number | null, queue_position: number | null}} progress
 * @property {Json} spec null in a list when it is long
 * @property {Json | null} [given_spec] before defaults were filled in; not in a list, nor for a job stored by 0.1.0
 * @property {Json | null} result
 * @property {{detail: string} | null} error
 * @typedef {Owned & JobDetails} Job
 */

/** @typedef {Owned & {state: State, states: Record<string, number>, grid: Record<string, unknown[]>}} Sweep */

/** @typedef {string | number} Selector a column's name, or its position from 1 */

/**
 * @typedef {object} DatasetDetails
 * @property {number} size
 * @property {number} rows
 * @property {string[]} [columns] not for an archive of tracks
 * @property {{type: string, missing: number, min?: number, max?: number, problem?: string, other_names?: string[]}[]} [column_details]
 * @property {{kind: "pinn" | "aether", columns: Json, unsure: string[], time_scale?: number}} [guess]
 * @property {string} [encoding]
 * @property {string} [sheet]
 * @property {string[]} [sheets]
 * @property {string} [member]
 * @property {string[]} [members]
 * @property {(string | number | null)[][]} preview
 * @property {Record<string, {dtype: string, shape: number[]}>} arrays
 * @typedef {Owned & DatasetDetails} Dataset
 */

/**
 * What each view is given. The signal aborts when the user leaves the page.
 * @typedef {{signal: AbortSignal, user: User, id: string}} Page
 */

export {};
