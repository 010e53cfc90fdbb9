// What is checked on submission, without the data itself.
#include <math.h>

#include "api/aether/source.h"
#include "api/formats/dataset.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

enum { DEFAULT_SCENES = 1000, USEFUL_THREADS = 16 };
static const double MAX_SIMULATED_PAIRS = 5e11; // a few minutes of one core
static const double FRACTION_SLACK = 1e-3;
static const size_t FIXED_BYTES = (size_t)96 << 20; // the stored excerpt, its copies, and scoring's samples
static const size_t THREAD_BYTES = (size_t)1 << 30; // what further threads may take
static const size_t SCORING_BYTES_PER_ROW = 96;
static const size_t QUICK_LOADING_BYTES = (size_t)64 << 20; // about 250,000 rows of four columns

static bool check_frames(const Thinning *thinning, Error *error) {
    for (size_t i = 1; i < thinning->frame_count; i++)
        if (thinning->frames[i] <= thinning->frames[i - 1])
            return FAIL_FIELD(error, "/data/frames", "data.frames must ascend, but %lld follows %lld",
                              (long long)thinning->frames[i], (long long)thinning->frames[i - 1]);
    return true;
}

static bool check_split(const double sizes[PART_COUNT], Error *error) {
    if (sizes[PART_TRAIN] == 0 || sizes[PART_TEST] == 0)
        return FAIL_FIELD(error, "/data/split", "data.split needs a train part and a test part, as in [0.7, 0.1, 0.2]");
    bool whole = true;
    for (int part = 0; part < PART_COUNT; part++)
        whole = whole && sizes[part] == floor(sizes[part]);
    if (!whole && split_total(sizes) > 1 + FRACTION_SLACK)
        return FAIL_FIELD(error, "/data/split",
                          "data.split must be three whole counts, or fractions that add up to 1 at most, not %g",
                          split_total(sizes));
    return true;
}

static bool refuse_table_options(const json_t *spec, Error *error) {
    static const char *const KEYS[] = {"columns", "time_scale", "heading_unit"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (json_object_get(json_at(spec, "data"), KEYS[i])) {
            error_set(error, ERROR_INVALID, "data.%s is only for tracks in a table; leave it out", KEYS[i]);
            return FAIL_AT(error, "/data/%s", KEYS[i]);
        }
    return true;
}

static bool outline_simulation(json_t *spec, const Thinning *thinning, const double split[PART_COUNT],
                               SourceOutline *outline, Error *error) {
    Simulation simulation;
    if (!spec_simulation(spec, &simulation))
        return FAIL_FIELD(error, "/data", "data needs \"dataset\", the id of an upload, or \"simulate\"");
    const SystemTraits *traits = &SYSTEM_TRAITS[simulation.system];
    if (!simulation.scenes)
        simulation.scenes = split_is_counts(split) ? (size_t)split_total(split) : DEFAULT_SCENES;
    simulation.objects = simulation.objects ? simulation.objects : traits->objects;
    if (!json_set_at(spec, "data.simulate.scenes", json_integer((json_int_t)simulation.scenes)) ||
        !json_set_at(spec, "data.simulate.objects", json_integer((json_int_t)simulation.objects)))
        return FAIL_NO_MEMORY(error);
    double work = simulate_work(&simulation, thinning);
    if (work > MAX_SIMULATED_PAIRS)
        return FAIL_FIELD(error, "/data/simulate",
                          "this simulation takes %.2g pair forces, and the limit is %.2g; use "
                          "fewer scenes or objects",
                          work, MAX_SIMULATED_PAIRS);
    *outline = dense_outline(simulation.scenes, SIMULATE_FRAMES, simulation.objects, traits->dims, thinning);
    return true;
}

// Where every scene has the same frames, what they cannot hold is known already.
static bool check_dense_fit(const AetherSettings *settings, const SourceOutline *outline, const Thinning *thinning,
                            const double split[PART_COUNT], Error *error) {
    size_t frames = outline->scene_frames;
    if (thinning->frames && thinning->frames[thinning->frame_count - 1] >= (int64_t)frames)
        return FAIL_FIELD(error, "/data/frames", "data.frames lists frame %lld, but a scene has frames 0 to %zu",
                          (long long)thinning->frames[thinning->frame_count - 1], frames - 1);
    size_t kept = thinning_count(thinning, frames);
    if (kept < 2)
        return FAIL_FIELD(error, "/data",
                          "only %zu of a scene's %zu frames is kept, and motion takes two; lower "
                          "data.every",
                          kept, frames);
    if (!split_fits(split, outline->scenes, kept, error))
        return FAIL_AT(error, "/data/split");
    int observe = MAX(settings->horizon.observe, 1), predict = MAX(settings->horizon.predict, 1);
    int fitting = MIN(observe, (int)kept - 1);
    if ((size_t)observe + (size_t)predict > kept)
        return FAIL_FIELD(error, "/evaluate",
                          "a scene has %zu frames, too few to observe %d and predict %d; the "
                          "longest horizon that fits is observe %d, predict %d",
                          kept, observe, predict, fitting, (int)kept - fitting);
    return true;
}

static bool check_model(const ModelSettings *model, Error *error) {
    if (model->architecture == ARCHITECTURE_PAPER && model->layers == 0)
        return FAIL_FIELD(error, "/model/layers",
                          "the paper architecture is a graph network, so it needs at least one "
                          "layer; only \"physical\" works without");
    return true;
}

static bool outline_source(json_t *spec, const json_t *summary, const AetherSettings *settings, SourceOutline *outline,
                           Arena *arena, Error *error) {
    Thinning thinning;
    double split[PART_COUNT];
    spec_split(spec, split);
    if (!spec_thinning(spec, &thinning, arena))
        return FAIL_NO_MEMORY(error);
    if (!check_frames(&thinning, error) || !check_split(split, error))
        return false;
    if (dataset_is_table(summary))
        return table_tracks_outline(spec, summary, outline, error);
    return refuse_table_options(spec, error) &&
           (summary ? npz_tracks_outline(summary, &thinning, outline, error)
                    : outline_simulation(spec, &thinning, split, outline, error)) &&
           check_dense_fit(settings, outline, &thinning, split, error);
}

static size_t working_bytes(const AetherSettings *settings, const SourceOutline *outline, int threads) {
    size_t paths =
        2 * sizeof(double) * (size_t)settings->horizon.predict * outline->largest_frame * (size_t)outline->dims;
    return settings_memory(settings, outline->dims, outline->rows, outline->largest_frame, threads) +
           outline->rows * SCORING_BYTES_PER_ROW + paths * (size_t)threads;
}

// Each thread holds whole frames. Huge frames come few to a batch, so more threads would only take memory.
static JobSize size_job(AetherSettings settings, const SourceOutline *outline, int threads) {
    settings.horizon = horizon_or_default(settings.horizon);
    size_t alone = working_bytes(&settings, outline, 1);
    while (threads > 2 && working_bytes(&settings, outline, threads) > alone + THREAD_BYTES)
        threads = (threads + 1) / 2;
    size_t held = FIXED_BYTES + tracks_bytes(outline->rows, outline->frames, outline->dims);
    return (JobSize){held + outline->loading_bytes + working_bytes(&settings, outline, threads), threads,
                     .quick_to_inspect = outline->loading_bytes > 0 && outline->loading_bytes <= QUICK_LOADING_BYTES};
}

bool aether_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error) {
    const JobDataset *dataset = job_dataset(datasets, json_at(spec, "data.dataset"));
    AetherSettings settings = spec_settings(spec);
    SourceOutline outline;
    Arena arena = {0};
    bool ok = check_model(&settings.model, error) &&
              outline_source(spec, dataset ? dataset->summary : NULL, &settings, &outline, &arena, error);
    arena_free(&arena);
    if (ok)
        *size = size_job(settings, &outline,
                         (int)fmin(json_number_at(spec, "train.threads", USEFUL_THREADS), USEFUL_THREADS));
    return ok;
}
