#include "api/aether/spec.h"

#include <stdlib.h>
#include <string.h>

#include "api/formats/dataset.h"
#include "api/shapes.h"
#include "api/spec/json.h"
#include "core/aether/graph/graph.h"
#include "core/aether/tracks/neighbours.h"
#include "core/base/numbers.h"

enum { MAX_WIDE_OBJECTS = 1000, USUAL_SNAPSHOTS = 4 }; // a model with its posterior can take megabytes

// Each list is in the order of its enum.
const char *const AXIS_NAMES[] = {"x", "y", "z", NULL};
static const char *const ARCHITECTURES[] = {"physical", "paper", NULL};
static const char *const FIELDS[] = {"static", "dynamic", "none", "varying", NULL};
const char *const DYNAMICS_NAMES[] = {"auto", "inertial", "overdamped", NULL};
static const char *const TARGETS[] = {"state", "position", NULL};
static const char *const LOSSES[] = {"robust", "mse", NULL};
static const char *const OPTIMIZERS[] = {"adamw", "muon", NULL};
static const char *const SCHEDULES[] = {"constant", "cosine", "linear", "step", NULL};

static const Option VECTOR_FORMS[] = {
    {.type = OPTION_EITHER, .members = COLUMN_SELECTOR_FORMS},
    {.type = OPTION_LIST, .min = 1, .max = TRACKS_MAX_DIMS, .item = &COLUMN_SELECTOR},
    {0},
};

static const Option WIDE_VECTOR_FORMS[] = {
    {.type = OPTION_EITHER, .members = COLUMN_SELECTOR_FORMS},
    {.type = OPTION_LIST,
     .min = 1,
     .max = MAX_WIDE_OBJECTS,
     .item = &(const Option){.type = OPTION_EITHER, .members = VECTOR_FORMS}},
    {0},
};

static const Option FACTOR_FORMS[] = {
    {.type = OPTION_EITHER, .members = COLUMN_SELECTOR_FORMS},
    {.type = OPTION_LIST, .min = 1, .max = MAX_WIDE_OBJECTS, .item = &COLUMN_SELECTOR},
    {0},
};

static const Option COLUMNS[] = {
    {"time", OPTION_EITHER, "The time or frame number; without it, an object's rows are its frames.",
     .members = COLUMN_SELECTOR_FORMS},
    {"object", OPTION_EITHER, "The id of the object or track; without it, a scene has one track.",
     .members = COLUMN_SELECTOR_FORMS},
    {"position", OPTION_EITHER, "One to three coordinates or, in a wide table, such a list for each object.",
     .required = true, .members = WIDE_VECTOR_FORMS},
    {"velocity", OPTION_EITHER, "Velocities per second, shaped like position.", .members = WIDE_VECTOR_FORMS},
    {"heading", OPTION_EITHER, "Where the object faces: an angle from +x towards +y, or a vector's columns.",
     .members = VECTOR_FORMS},
    {"class", OPTION_EITHER, "The kind of object, such as its charge or species.", .members = COLUMN_SELECTOR_FORMS},
    {"scene", OPTION_EITHER, "Which recording the row belongs to.", .members = COLUMN_SELECTOR_FORMS},
    {"response", OPTION_EITHER, "How strongly the object feels the field; in a wide table, a column for each.",
     .members = FACTOR_FORMS},
    {"strength", OPTION_EITHER, "How strongly it acts on others, such as its mass; likewise.", .members = FACTOR_FORMS},
    {0},
};

static const Option SIMULATE[] = {
    {"system", OPTION_STRING, "What to simulate.", .required = true, .choices = SYSTEM_NAMES},
    {"scenes", OPTION_INTEGER,
     "Independent runs; by default the sum of the split's counts, or as usual for the system.", .min = 1, .max = 1e6},
    {"objects", OPTION_INTEGER, "Objects in a scene; by default as usual for the system.", .min = 1, .max = 1000},
    {"seed", OPTION_INTEGER, "Seeds the scenes; 0 has the published electrostatic sources.", "0", .max = 0x1p53},
    {0},
};

static const Option FRAME_NUMBER = {.type = OPTION_INTEGER, .max = 1e12};
static const Option PART_SIZE = {.type = OPTION_NUMBER, .max = 1e12};
static const Option DATASET_ID = {.type = OPTION_INTEGER, .min = 1, .max = 0x1p53};
static const Option PERIOD = {.type = OPTION_NUMBER, .nullable = true, .max = 1e300};

static const Option DATA[] = {
    {"dataset", OPTION_INTEGER, "An uploaded table or .npz.", .min = 1, .max = 0x1p53, .excludes = "simulate"},
    {"datasets", OPTION_LIST, "Several uploads in place of dataset, each one or more scenes.", .min = 1,
     .max = MAX_DATASETS, .item = &DATASET_ID},
    {"simulate", OPTION_OBJECT, "Simulate the tracks instead.", .members = SIMULATE, .excludes = "dataset"},
    {"columns", OPTION_OBJECT,
     "A table's columns, by name or by position from 1; by default those that it is sure to have.", .members = COLUMNS},
    {"box", OPTION_LIST, "The period along each axis, or null; by default the file's, or what the tracks' jumps show.",
     .min = 1, .max = TRACKS_MAX_DIMS, .item = &PERIOD},
    {"time_scale", OPTION_NUMBER, "Seconds per unit of a table's time column; by default 1.", .positive = true},
    {"heading_unit", OPTION_STRING, "The unit of a heading angle; by default radians.",
     .choices = (const char *const[]){"radians", "degrees", NULL}},
    {"frames", OPTION_LIST, "Keep only these frames, counted from 0 at the start of each scene.", .min = 2, .max = 1e5,
     .item = &FRAME_NUMBER},
    {"every", OPTION_INTEGER, "Keep each n-th frame.", "1", .min = 1, .max = 1e9},
    {"classes", OPTION_BOOLEAN, "False hides the objects' classes from the model.", "true"},
    {"split", OPTION_LIST,
     "Train, validation and test, as fractions or counts, in order by scene or by time; by default [0.7, 0.1, 0.2], or "
     "[0, 0, 1] with train.steps 0.",
     .min = PART_COUNT, .max = PART_COUNT, .item = &PART_SIZE},
    {"dt", OPTION_NUMBER, "Seconds between kept frames. Filled in from the data; if given, it must agree.",
     .positive = true},
    {0},
};

static const Option FORMULAS[] = {
    {"field", OPTION_LIST, "One for each axis, in x, y, z, x', y', z' and t.", .min = 1, .max = TRACKS_MAX_DIMS,
     .item = &TEXT},
    {"pair", OPTION_STRING, "The pull towards another object at distance r; below 0 it repels."},
    {0},
};

static const Option MODEL[] = {
    {"architecture", OPTION_STRING, "Forces in the data's units, or the published model with its latent field.",
     "\"physical\"", .choices = ARCHITECTURES},
    {"field", OPTION_STRING, "One field for all scenes, a different one in each, none, or one that changes in time.",
     "\"static\"", .choices = FIELDS},
    {"dynamics", OPTION_STRING, "Whether forces set accelerations or velocities; auto lets the tracks decide.",
     "\"auto\"", .choices = DYNAMICS_NAMES},
    {"formulas", OPTION_OBJECT, "Laws with unknowns, in place of the learned ones.", .members = FORMULAS},
    {"hidden", OPTION_INTEGER, "The graph network's width.", .min = 1, .max = 1024},
    {"layers", OPTION_INTEGER, "The graph network's depth; 0 leaves it out of the physical model.",
     .max = GRAPH_MAX_LAYERS},
    {"neighbours", OPTION_INTEGER,
     "How many of its nearest objects the graph network hears; 0 also leaves out the pair law.", .max = NEIGHBOURS_MAX},
    {"substeps", OPTION_INTEGER, "Read only by models that release 0.1.0 trained: integrator steps in a frame.",
     .min = 1, .max = MAX_SUBSTEPS},
    {"target", OPTION_STRING, "Predict positions and velocities, or positions alone.", "\"state\"", .choices = TARGETS},
    {"normalize", OPTION_BOOLEAN, "False keeps the data's units inside the paper model.", "true"},
    {0},
};

static const Option TRAIN[] = {
    {"steps", OPTION_INTEGER, "The most training steps; 0 scores the model that init names.", .max = 1e9,
     .excludes = "epochs"},
    {"epochs", OPTION_NUMBER, "Passes over the training part.", .positive = true, .max = 1e6, .excludes = "steps"},
    {"batch", OPTION_INTEGER, "Frames that a step starts from.", .min = 1, .max = 65536},
    {"rollout", OPTION_INTEGER, "Frames that the paper architecture trains through at once.", .min = 1,
     .max = MAX_ROLLOUT},
    {"optimizer", OPTION_STRING, "AdamW, or Muon on the hidden matrices.", .choices = OPTIMIZERS},
    {"learning_rate", OPTION_NUMBER, "The highest learning rate.", .positive = true},
    {"schedule", OPTION_STRING, "How the learning rate falls.", .choices = SCHEDULES},
    {"decay_epochs", OPTION_NUMBER, "Epochs between the drops of the step schedule.", .positive = true, .max = 1e9},
    {"decay_factor", OPTION_NUMBER, "What each drop multiplies the rate by.", .positive = true, .max = 1},
    {"weight_decay", OPTION_NUMBER, "Decoupled weight decay.", .max = 10},
    {"loss", OPTION_STRING, "The error's length, which rare large errors cannot dominate, or its square.",
     .choices = LOSSES},
    TRAIN_COMMON_OPTIONS,
    {0},
};

static const Option EVALUATE[] = {
    {"observe", OPTION_INTEGER, "Frames seen before a forecast; by default 8, or what fits.", .min = 1,
     .max = MAX_HORIZON},
    {"predict", OPTION_INTEGER, "Frames forecast; by default 12, or what fits.", .min = 1, .max = MAX_HORIZON},
    {0},
};

static const Option UNKNOWN_MEMBERS[] = {UNKNOWN_HINTS, {0}};

static const Option UNKNOWNS_FORMS[] = {
    {.type = OPTION_LIST, .max = FORMULA_MAX_UNKNOWNS, .item = &TEXT},
    {.type = OPTION_OBJECT,
     .max = FORMULA_MAX_UNKNOWNS,
     .item = &(const Option){.type = OPTION_OBJECT, .members = UNKNOWN_MEMBERS}},
    {0},
};

static const Option MEMBERS[] = {
    SPEC_COMMON_OPTIONS("aether"),
    {"data", OPTION_OBJECT, "The tracks.", .required = true, .members = DATA},
    {"model", OPTION_OBJECT, "The model; what is left out follows from the data.", "{}", .members = MODEL},
    {"unknowns", OPTION_EITHER,
     "Names in the formulas to find values for: a list, or an object with guesses and bounds.",
     .members = UNKNOWNS_FORMS},
    {"constants", OPTION_OBJECT, "Names in the formulas with known values.", .max = MAX_CONSTANTS, .item = &NUMBER},
    {"train", OPTION_OBJECT, "The training; what is left out follows from the data.", "{}", .members = TRAIN},
    {"evaluate", OPTION_OBJECT, "The forecasts that are scored.", "{}", .members = EVALUATE},
    {0},
};

const Option AETHER_SPEC = {.type = OPTION_OBJECT, .help = "Learns a force field from tracks.", .members = MEMBERS};

// The index of the name chosen at `path`, or AUTO.
static int choice_at(const json_t *spec, const char *path, const char *const *names) {
    for (int index = 0; names[index]; index++)
        if (json_equals_at(spec, path, names[index]))
            return index;
    return AUTO;
}

// The settings that may be AUTO, so that reading and storing share one list.
typedef struct {
    const char *path;
    int *integer;
    double *number;
    const char *const *choices;
} Binding;

enum { BINDING_COUNT = 15 };

static void bind_settings(AetherSettings *settings, Binding out[BINDING_COUNT]) {
    ModelSettings *model = &settings->model;
    TrainSettings *train = &settings->train;
    const Binding bindings[BINDING_COUNT] = {
        {"model.hidden", &model->hidden},
        {"model.layers", &model->layers},
        {"model.neighbours", &model->neighbours},
        {"model.substeps", &model->substeps},
        {"train.batch", &train->batch},
        {"train.rollout", &train->rollout},
        {"train.optimizer", &train->optimizer, .choices = OPTIMIZERS},
        {"train.loss", &train->loss, .choices = LOSSES},
        {"train.schedule", &train->schedule, .choices = SCHEDULES},
        {"train.decay_epochs", .number = &train->decay_epochs},
        {"train.decay_factor", .number = &train->decay_factor},
        {"train.learning_rate", .number = &train->learning_rate},
        {"train.weight_decay", .number = &train->weight_decay},
        {"evaluate.observe", &settings->horizon.observe},
        {"evaluate.predict", &settings->horizon.predict},
    };
    memcpy(out, bindings, sizeof bindings);
}

// NULL when the spec has none.
static const FormulaSource *read_formulas(const json_t *spec, Formulas *formulas) {
    const json_t *texts = json_at(spec, "model.formulas");
    if (json_object_size(texts) == 0)
        return NULL;
    FormulaSource *source = &formulas->source;
    *source = (FormulaSource){.pair = json_string_value(json_object_get(texts, "pair")),
                              .unknowns = formulas->unknowns,
                              .constants = formulas->constants};
    for (size_t axis = 0; axis < TRACKS_MAX_DIMS; axis++)
        source->field[axis] = json_string_value(json_array_get(json_object_get(texts, "field"), axis));
    json_t *unknowns = json_object_get(spec, "unknowns"), *value;
    const char *name;
    while (source->unknown_count < FORMULA_MAX_UNKNOWNS && (name = unknown_name(unknowns, source->unknown_count))) {
        const json_t *hints = json_object_get(unknowns, name);
        formulas->unknowns[source->unknown_count++] = (FormulaSymbol){.name = name,
                                                                      .value = json_number_at(hints, "guess", NAN),
                                                                      .min = json_number_at(hints, "min", -INFINITY),
                                                                      .max = json_number_at(hints, "max", INFINITY)};
    }
    json_object_foreach(json_object_get(spec, "constants"), name, value) {
        formulas->constants[source->constant_count++] =
            (FormulaSymbol){.name = name, .value = json_number_value(value)};
    }
    return source;
}

AetherSettings spec_settings(const json_t *spec, Formulas *formulas) {
    AetherSettings settings = aether_settings();
    settings.model.formulas = read_formulas(spec, formulas);
    int dynamics = choice_at(spec, "model.dynamics", DYNAMICS_NAMES);
    settings.model.dynamics = dynamics == AUTO ? DYNAMICS_AUTO : (DynamicsKind)dynamics;
    settings.model.architecture = choice_at(spec, "model.architecture", ARCHITECTURES);
    settings.model.field = choice_at(spec, "model.field", FIELDS);
    settings.model.target = choice_at(spec, "model.target", TARGETS);
    settings.model.normalize = json_is_true(json_at(spec, "model.normalize"));
    settings.train.seed = (uint64_t)json_number_at(spec, "seed", 0);
    settings.train.steps = (int64_t)json_number_at(spec, "train.steps", AUTO);
    settings.train.epochs = json_number_at(spec, "train.epochs", AUTO);
    settings.train.max_seconds = json_number_at(spec, "train.max_seconds", 0);
    Binding bindings[BINDING_COUNT];
    bind_settings(&settings, bindings);
    for (const Binding *binding = bindings; binding < bindings + BINDING_COUNT; binding++)
        if (binding->number)
            *binding->number = json_number_at(spec, binding->path, AUTO);
        else
            *binding->integer = binding->choices ? choice_at(spec, binding->path, binding->choices)
                                                 : (int)json_number_at(spec, binding->path, AUTO);
    return settings;
}

bool spec_store_settings(json_t *spec, const AetherSettings *settings) {
    AetherSettings copy = *settings;
    Binding bindings[BINDING_COUNT];
    bind_settings(&copy, bindings);
    bool ok = json_at(spec, "train.epochs") || json_set_at(spec, "train.steps", json_integer(settings->train.steps));
    for (const Binding *binding = bindings; ok && binding < bindings + BINDING_COUNT; binding++) {
        if ((binding->number ? *binding->number : *binding->integer) == AUTO)
            continue;
        ok = json_set_at(spec, binding->path,
                         binding->number    ? json_real(*binding->number)
                         : binding->choices ? json_string(binding->choices[*binding->integer])
                                            : json_integer(*binding->integer));
    }
    return ok;
}

bool spec_fill_snapshots(json_t *spec, int64_t steps) {
    if (steps <= 0 || json_at(spec, "train.snapshot_every") || json_equals_at(spec, "model.architecture", "paper"))
        return true;
    return json_set_at(spec, "train.snapshot_every",
                       json_integer((json_int_t)divide_up((size_t)steps, USUAL_SNAPSHOTS)));
}

bool spec_only_scores(const json_t *spec) {
    return json_number_at(spec, "train.steps", AUTO) == 0;
}

size_t spec_dataset_count(const json_t *spec) {
    return json_at(spec, "data.dataset") ? 1 : json_array_size(json_at(spec, "data.datasets"));
}

const JobDataset *spec_dataset(const json_t *spec, JobDatasets datasets, size_t index) {
    const json_t *only = json_at(spec, "data.dataset");
    return job_dataset(datasets, only ? only : json_array_get(json_at(spec, "data.datasets"), index));
}

bool spec_box(const json_t *spec, double box[TRACKS_MAX_DIMS]) {
    const json_t *periods = json_at(spec, "data.box");
    for (size_t axis = 0; axis < TRACKS_MAX_DIMS; axis++)
        box[axis] = json_number_value(json_array_get(periods, axis));
    return periods;
}

void aether_trim_preset(json_t *preset, const json_t *body) {
    if (json_at(body, "data.datasets"))
        json_object_del(json_object_get(preset, "data"), "simulate");
}

bool spec_simulation(const json_t *spec, Simulation *simulation) {
    const json_t *simulate = json_at(spec, "data.simulate");
    if (simulate)
        *simulation =
            (Simulation){choice_at(simulate, "system", SYSTEM_NAMES), (size_t)json_number_at(simulate, "scenes", 0),
                         (size_t)json_number_at(simulate, "objects", 0), (uint64_t)json_number_at(simulate, "seed", 0)};
    return simulate;
}

bool spec_thinning(const json_t *spec, Thinning *thinning, Arena *arena) {
    const json_t *listed = json_at(spec, "data.frames");
    size_t count = json_array_size(listed);
    int64_t *frames = listed ? ARENA_NEW(arena, int64_t, count) : NULL;
    for (size_t i = 0; frames && i < count; i++)
        frames[i] = json_integer_value(json_array_get(listed, i));
    *thinning = (Thinning){frames, count, (int64_t)json_number_at(spec, "data.every", 1)};
    return !arena->failed;
}

void spec_split(const json_t *spec, double sizes[PART_COUNT]) {
    for (size_t part = 0; part < PART_COUNT; part++)
        sizes[part] = json_number_value(json_array_get(json_at(spec, "data.split"), part));
}

bool spec_hides_classes(const json_t *spec) {
    return json_is_false(json_at(spec, "data.classes"));
}
