#include "api/aether/spec.h"

#include <stdlib.h>
#include <string.h>

#include "api/formats/dataset.h"
#include "api/spec/json.h"
#include "core/aether/graph/graph.h"
#include "core/aether/tracks/neighbours.h"
#include "core/base/numbers.h"

// Each list is in the order of its enum.
const char *const AXIS_NAMES[] = {"x", "y", "z", NULL};
static const char *const ARCHITECTURES[] = {"physical", "paper", NULL};
static const char *const FIELDS[] = {"static", "dynamic", "none", NULL};
static const char *const TARGETS[] = {"state", "position", NULL};
static const char *const LOSSES[] = {"robust", "mse", NULL};
static const char *const OPTIMIZERS[] = {"adamw", "muon", NULL};
static const char *const SCHEDULES[] = {"constant", "cosine", "linear", "step", NULL};

static const Option HEADING_FORMS[] = {
    {.type = OPTION_EITHER, .members = COLUMN_SELECTOR_FORMS},
    {.type = OPTION_LIST, .min = 2, .max = 3, .item = &COLUMN_SELECTOR},
    {0},
};

static const Option COLUMNS[] = {
    {"time", OPTION_EITHER, "The time or frame number.", .required = true, .members = COLUMN_SELECTOR_FORMS},
    {"object", OPTION_EITHER, "The id of the object or track.", .required = true, .members = COLUMN_SELECTOR_FORMS},
    {"position", OPTION_LIST, "Two or three coordinates.", .required = true, .min = 2, .max = 3,
     .item = &COLUMN_SELECTOR},
    {"velocity", OPTION_LIST, "Velocities per second; by default, backward differences.", .min = 2, .max = 3,
     .item = &COLUMN_SELECTOR},
    {"heading", OPTION_EITHER, "Where the object faces: an angle from +x towards +y, or a vector's columns.",
     .members = HEADING_FORMS},
    {"class", OPTION_EITHER, "The kind of object, such as its charge or species.", .members = COLUMN_SELECTOR_FORMS},
    {"scene", OPTION_EITHER, "Which recording the row belongs to.", .members = COLUMN_SELECTOR_FORMS},
    {0},
};

static const Option SIMULATE[] = {
    {"system", OPTION_STRING, "The particle system.", .required = true, .choices = SYSTEM_NAMES},
    {"scenes", OPTION_INTEGER, "Independent runs; by default the sum of the split's counts, or 1,000.", .min = 1,
     .max = 1e6},
    {"objects", OPTION_INTEGER, "Objects in a scene; by default as published.", .min = 1, .max = 1000},
    {"seed", OPTION_INTEGER, "Seeds the scenes; 0 has the published electrostatic sources.", "0", .max = 0x1p53},
    {0},
};

static const Option FRAME_NUMBER = {.type = OPTION_INTEGER, .max = 1e12};
static const Option PART_SIZE = {.type = OPTION_NUMBER, .max = 1e12};

static const Option DATA[] = {
    {"dataset", OPTION_INTEGER, "An uploaded table or .npz.", .min = 1, .max = 0x1p53, .excludes = "simulate"},
    {"simulate", OPTION_OBJECT, "Simulate the tracks instead.", .members = SIMULATE, .excludes = "dataset"},
    {"columns", OPTION_OBJECT, "A table's columns, by name or by position from 1.", .members = COLUMNS},
    {"time_scale", OPTION_NUMBER, "Seconds per unit of a table's time column; by default 1.", .positive = true},
    {"heading_unit", OPTION_STRING, "The unit of a heading angle; by default radians.",
     .choices = (const char *const[]){"radians", "degrees", NULL}},
    {"frames", OPTION_LIST, "Keep only these frames, counted from 0 at the start of each scene.", .min = 2, .max = 1e5,
     .item = &FRAME_NUMBER},
    {"every", OPTION_INTEGER, "Keep each n-th frame.", "1", .min = 1, .max = 1e9},
    {"classes", OPTION_BOOLEAN, "False hides the objects' classes from the model.", "true"},
    {"split", OPTION_LIST, "Train, validation and test, as fractions or counts, in order by scene or by time.",
     "[0.7, 0.1, 0.2]", .min = PART_COUNT, .max = PART_COUNT, .item = &PART_SIZE},
    {"dt", OPTION_NUMBER, "Seconds between kept frames. Filled in from the data; if given, it must agree.",
     .positive = true},
    {0},
};

static const Option MODEL[] = {
    {"architecture", OPTION_STRING, "Forces in the data's units, or the published model with its latent field.",
     "\"physical\"", .choices = ARCHITECTURES},
    {"field", OPTION_STRING, "One field for all scenes, a different one in each, or none.", "\"static\"",
     .choices = FIELDS},
    {"hidden", OPTION_INTEGER, "The graph network's width.", .min = 1, .max = 1024},
    {"layers", OPTION_INTEGER, "The graph network's depth; 0 leaves it out of the physical model.",
     .max = GRAPH_MAX_LAYERS},
    {"neighbours", OPTION_INTEGER, "How many of its nearest objects each one feels.", .max = NEIGHBOURS_MAX},
    {"substeps", OPTION_INTEGER, "Integrator steps in a frame.", .min = 1, .max = MAX_SUBSTEPS},
    {"target", OPTION_STRING, "Predict positions and velocities, or positions alone.", "\"state\"", .choices = TARGETS},
    {"normalize", OPTION_BOOLEAN, "False keeps the data's units inside the paper model.", "true"},
    {0},
};

static const Option TRAIN[] = {
    {"steps", OPTION_INTEGER, "Training steps.", .min = 1, .max = 1e9, .excludes = "epochs"},
    {"epochs", OPTION_NUMBER, "Passes over the training part.", .positive = true, .max = 1e6, .excludes = "steps"},
    {"batch", OPTION_INTEGER, "Frames that a step starts from.", .min = 1, .max = 65536},
    {"rollout", OPTION_INTEGER, "Frames trained through at once.", .min = 1, .max = MAX_ROLLOUT},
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

static const Option MEMBERS[] = {
    SPEC_COMMON_OPTIONS("aether"),
    {"data", OPTION_OBJECT, "The tracks.", .required = true, .members = DATA},
    {"model", OPTION_OBJECT, "The model; what is left out follows from the data.", "{}", .members = MODEL},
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

AetherSettings spec_settings(const json_t *spec) {
    AetherSettings settings = aether_settings();
    settings.model.architecture = choice_at(spec, "model.architecture", ARCHITECTURES);
    settings.model.field = choice_at(spec, "model.field", FIELDS);
    settings.model.target = choice_at(spec, "model.target", TARGETS);
    settings.model.normalize = json_is_true(json_at(spec, "model.normalize"));
    settings.train.seed = (uint64_t)json_number_at(spec, "seed", 0);
    settings.train.steps = (int64_t)json_number_at(spec, "train.steps", AUTO);
    settings.train.epochs = json_number_at(spec, "train.epochs", AUTO);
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
    for (const Binding *binding = bindings; ok && binding < bindings + BINDING_COUNT; binding++)
        ok = json_set_at(spec, binding->path,
                         binding->number    ? json_real(*binding->number)
                         : binding->choices ? json_string(binding->choices[*binding->integer])
                                            : json_integer(*binding->integer));
    return ok;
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
