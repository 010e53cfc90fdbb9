// The files that a job's page offers. Each is of the model, and the choices, that the page shows.
import { download } from "../../base/api.js";
import { button, menu } from "../../ui/controls.js";

/** @import { Query } from "../../base/route.js" */
/** @import { Download } from "./model_view.js" */
/** @import { Model } from "./snapshots.js" */

/** Such as job-7-field-step-200-scene-35.csv. @param {number} id @param {string} name @param {Query} about */
function fileName(id, name, about = {}) {
  const [stem, extension] = name.split(".");
  const words = [
    "job",
    id,
    stem,
    ...Object.entries(about)
      .filter(([, value]) => value != null)
      .flat(),
  ];
  return `${words.join("-").replace(/[^\p{L}\p{N}.,+-]+/gu, "_")}.${extension}`;
}

/** @param {number} id @param {Download[]} offers @param {() => Model | undefined} shownModel */
export function downloadMenu(id, offers, shownModel) {
  /** @param {string} label @param {() => unknown} save */
  const item = (label, save) => button(label, save, { look: "quiet" });
  /** @param {string} path @param {string} name @param {Query} [query] @param {Query} [about] */
  const save = (path, name, query, about) => download(`jobs/${id}${path}`, fileName(id, name, about), query);
  const model = () => /** @type {Model} */ (shownModel());
  const ofModel = [
    ...offers.map(({ label, path, name, query, about }) =>
      item(label, () =>
        save(
          path,
          name,
          { ...query(), step: model().final ? null : model().step },
          { step: model().step, ...about?.() },
        ),
      ),
    ),
    item("Checkpoint (safetensors)", () =>
      save(`/checkpoints/${model().step}`, "model.safetensors", {}, { step: model().step }),
    ),
  ];
  return menu("Download", "download", [
    ...(shownModel() ? ofModel : []),
    item("Metrics (CSV)", () => save("/metrics", "metrics.csv", { format: "csv", max_points: 0 })),
    item("Spec and result (JSON)", () => save("", "summary.json")),
  ]);
}
