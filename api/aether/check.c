// What is checked on submission, without the data itself.
#include <math.h>

#include "api/aether/horizon.h"
#include "api/aether/shapes.h"
#include "api/aether/source.h"
#include "api/formats/dataset.h"
#include "api/spec/json.h"
#include "core/aether/tracks/box.h"
#include "core/aether/tracks/excerpt.h"
#include "core/base/numbers.h"

enum { USEFUL_THREADS = 16 };
static const double MAX_SIMULATED_PAIRS = 5e11; // a few minutes of one core
static const double FRACTION_SLACK = 1e-3;
static const size_t FIXED_BYTES = (size_t)15 << 20; // the worker itself
static const size_t THREAD_BYTES = (size_t)1 << 30; // what further threads may take
// The query data's excerpts are held, listed as tensors, and written out.
static const size_t QUERY_DATA_BYTES_PER_ROW = 200, MOST_QUERY_DATA_BYTES = (size_t)64 << 20, QUERY_DATA_COPIES = 3;
static const size_t QUICK_LOADING_BYTES = (size_t)64 << 20; // about 250,000 rows of four columns

static bool check_frames(const Thinning *thinning, Error *error) {
    for (size_t i = 1; i < thinning->frame_count; i++)
        if (thinning->frames[i] <= thinning->frames[i - 1])
            return FAIL_FIELD(error, "/data/frames", "data.frames must ascend, but %lld follows %lld",
                              (long long)thinning->frames[i], (long long)thinning->frames[i - 1]);
    return true;
}

static bool check_split(json_t *spec, double sizes[PART_COUNT], Error *error) {
    bool only_scores = spec_only_scores(spec);
    if (!json_at(spec, "data.split") &&
        !json_set_at(spec, "data.split", only_scores ? json_pack("[iii]", 0, 0, 1) : json_pack("[fff]", 0.7, 0.1, 0.2)))
        return FAIL_NO_MEMORY(error);
    spec_split(spec, sizes);
    if ((sizes[PART_TRAIN] == 0 && !only_scores) || sizes[PART_TEST] == 0)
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
    if (json_at(spec, "data.box"))
        return FAIL_FIELD(error, "/data/box", "a simulator has its own box, or none; leave data.box out");
    const SystemTraits *traits = &SYSTEM_TRAITS[simulation.system];
    if (!simulation.scenes)
        simulation.scenes = split_is_counts(split) ? (size_t)split_total(split) : traits->scenes;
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
    *outline = dense_outline(simulation.scenes, traits->frames, simulation.objects, traits->dims, thinning);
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

static bool check_formulas(const json_t *spec, const ModelSettings *model, int dims, Error *error) {
    if (!model->formulas) {
        const char *stray = unknown_name(json_object_get(spec, "unknowns"), 0);
        return !stray || json_at(spec, "init.job") ||
               FAIL_FIELD(error, "/unknowns", "%.60s is in no formula; give model.formulas, or leave unknowns out",
                          stray);
    }
    size_t given = json_array_size(json_at(spec, "model.formulas.field"));
    if (given > 0 && given != (size_t)dims)
        return FAIL_FIELD(error, "/model/formulas/field",
                          "the tracks are in %d-D, so the field takes %d formula(s), not %zu", dims, dims, given);
    if (given > 0 && model->field == FIELD_NONE)
        return FAIL_FIELD(error, "/model/formulas/field",
                          "model.field is \"none\", so there is no field to give a formula for");
    if (model->formulas->pair && model->neighbours == 0)
        return FAIL_FIELD(error, "/model/formulas/pair",
                          "model.neighbours is 0, so there is no pair law to give a formula for");
    if (formulas_check(model->formulas, dims, error))
        return true;
    error_name_character(error);
    return false;
}

static bool check_choices(const json_t *spec, Error *error) {
    if (json_at(spec, "data.datasets") && (json_at(spec, "data.dataset") || json_at(spec, "data.simulate")))
        return FAIL_FIELD(error, "/data/datasets",
                          "data.datasets takes the place of dataset and simulate; give only one of them");
    const json_t *ids = json_at(spec, "data.datasets");
    for (size_t index = 1; index < json_array_size(ids); index++)
        for (size_t earlier = 0; earlier < index; earlier++)
            if (json_equal(json_array_get(ids, earlier), json_array_get(ids, index))) {
                error_set(error, ERROR_INVALID,
                          "dataset %lld is listed twice, so it could be both learned from and held out",
                          (long long)json_integer_value(json_array_get(ids, index)));
                return FAIL_AT(error, "/data/datasets/%zu", index);
            }
    return !spec_only_scores(spec) || json_at(spec, "init.job") ||
           FAIL_FIELD(error, "/train/steps", "train.steps 0 scores a trained model, so name its job in init.job");
}

// The periods that a file states are along its x, y and z, which the spec may take in another order or only in part.
static bool read_file_box(const json_t *spec, const json_t *summary, int dims, double *box, Error *error) {
    double periods[BOX_AXES];
    if (!dataset_box(summary, periods, error))
        return FAIL_AT(error, "/data/dataset");
    const json_t *position = json_at(spec, "data.columns.position");
    for (int axis = 0; axis < dims; axis++) {
        const json_t *selector = json_is_array(position) ? json_array_get(position, (size_t)axis) : position;
        ColumnFacts facts;
        bool named =
            selector && !json_is_array(selector) && dataset_column(summary, selector, COLUMN_NUMBERS, &facts, error);
        int along = named && facts.name[0] >= 'x' && facts.name[0] <= 'z' ? facts.name[0] - 'x' : axis;
        box[axis] = periods[along];
    }
    return true;
}

static bool settle_box(json_t *spec, JobDatasets datasets, int dims, Error *error) {
    const json_t *given = json_at(spec, "data.box");
    if (given)
        return json_array_size(given) == (size_t)dims ||
               FAIL_FIELD(error, "/data/box",
                          "the tracks are in %d-D, so data.box takes %d period(s), with null for none", dims, dims);
    double first[TRACKS_MAX_DIMS] = {0}, box[TRACKS_MAX_DIMS] = {0};
    for (size_t index = 0; index < spec_dataset_count(spec); index++) {
        const JobDataset *dataset = spec_dataset(spec, datasets, index);
        bool same = read_file_box(spec, dataset->summary, dims, index ? box : first, error);
        for (int axis = 0; same && index > 0 && axis < dims; axis++)
            same = box[axis] == first[axis] ||
                   FAIL_FIELD(error, "/data/dataset",
                              "its period along %s is %g, and the first dataset's is %g; a job has one box",
                              AXIS_NAMES[axis], box[axis], first[axis]);
        if (!same)
            return source_blame_dataset(spec, dataset, index, error);
    }
    return !box_is_periodic(first, dims) || json_set_at(spec, "data.box", box_json(first, dims)) ||
           FAIL_NO_MEMORY(error);
}

static bool add_outline(SourceOutline *total, const SourceOutline *part, Error *error) {
    if (part->dims != total->dims)
        return FAIL_FIELD(error, "/data/dataset", "its tracks are in %d-D, and the first dataset's in %d-D", part->dims,
                          total->dims);
    *total = (SourceOutline){.dims = part->dims,
                             .rows = total->rows + part->rows,
                             .frames = total->frames + part->frames,
                             .largest_frame = MAX(total->largest_frame, part->largest_frame),
                             .loading_bytes = total->loading_bytes + part->loading_bytes};
    return true;
}

static bool outline_datasets(json_t *spec, JobDatasets datasets, const Thinning *thinning, SourceOutline *outline,
                             Error *error) {
    bool any_table = false;
    for (size_t index = 0; index < spec_dataset_count(spec); index++) {
        const JobDataset *dataset = spec_dataset(spec, datasets, index);
        bool is_table = dataset_is_table(dataset->summary);
        SourceOutline part;
        bool ok = is_table ? table_tracks_outline(spec, dataset->summary, &part, error)
                           : npz_tracks_outline(dataset->summary, thinning, &part, error);
        if (!ok || (index > 0 && !add_outline(outline, &part, error)))
            return source_blame_dataset(spec, dataset, index, error);
        *outline = index > 0 ? *outline : part;
        any_table |= is_table;
    }
    return (any_table || refuse_table_options(spec, error)) && settle_box(spec, datasets, outline->dims, error);
}

static bool outline_source(json_t *spec, JobDatasets datasets, const AetherSettings *settings, SourceOutline *outline,
                           Arena *arena, Error *error) {
    Thinning thinning;
    double split[PART_COUNT];
    if (!spec_thinning(spec, &thinning, arena))
        return FAIL_NO_MEMORY(error);
    if (!check_frames(&thinning, error) || !check_split(spec, split, error))
        return false;
    bool outlined = spec_dataset_count(spec) > 0 ? outline_datasets(spec, datasets, &thinning, outline, error)
                                                 : refuse_table_options(spec, error) &&
                                                       outline_simulation(spec, &thinning, split, outline, error);
    return outlined && (!outline->scene_frames || check_dense_fit(settings, outline, &thinning, split, error));
}

static size_t working_bytes(const AetherSettings *settings, const SourceOutline *outline, int threads) {
    return settings_memory(settings, outline->dims, outline->rows, outline->largest_frame, threads,
                           MIN(outline->rows * QUERY_DATA_BYTES_PER_ROW, MOST_QUERY_DATA_BYTES));
}

// The test windows are kept from the start. With what they observe, they may span twice the test part.
static size_t kept_rows(const json_t *spec, size_t rows) {
    double split[PART_COUNT];
    spec_split(spec, split);
    return MIN((size_t)(fmin(2 * split[PART_TEST] / split_total(split), 1) * (double)rows), EXCERPT_ROWS);
}

// Each thread holds whole frames. Huge frames come few to a batch, so more threads would only take memory.
static JobSize size_job(const json_t *spec, AetherSettings settings, const SourceOutline *outline, int threads,
                        int cores) {
    settings.horizon = horizon_or_default(settings.horizon);
    size_t alone = working_bytes(&settings, outline, 1);
    while (threads > 2 && working_bytes(&settings, outline, threads) > alone + THREAD_BYTES)
        threads = (threads + 1) / 2;
    size_t held = FIXED_BYTES + tracks_bytes(outline->rows, outline->frames, outline->dims) +
                  tracks_bytes(kept_rows(spec, outline->rows), 0, outline->dims);
    if (settings.model.field == FIELD_DYNAMIC && outline->loading_bytes > 0)
        held += QUERY_DATA_COPIES * tracks_bytes(MIN(outline->rows, MOST_SCENE_ROWS), 0, outline->dims);
    size_t working = working_bytes(&settings, outline, cores > 0 ? MIN(threads, cores) : threads);
    return (JobSize){.memory_bytes = held + MAX(outline->loading_bytes, working),
                     .max_threads = threads,
                     .quick_to_inspect = outline->loading_bytes > 0 && outline->loading_bytes <= QUICK_LOADING_BYTES};
}

bool aether_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error) {
    Formulas formulas;
    AetherSettings settings = spec_settings(spec, &formulas);
    SourceOutline outline = {0};
    Arena arena = {0};
    bool ok = check_choices(spec, error) && outline_source(spec, datasets, &settings, &outline, &arena, error) &&
              settings_check(&settings.model, outline.dims, error) &&
              check_formulas(spec, &settings.model, outline.dims, error) &&
              (spec_fill_snapshots(spec, settings.train.steps) || FAIL_NO_MEMORY(error));
    arena_free(&arena);
    if (ok)
        *size = size_job(spec, settings, &outline,
                         (int)fmin(json_number_at(spec, "train.threads", USEFUL_THREADS), USEFUL_THREADS), size->cores);
    return ok;
}
