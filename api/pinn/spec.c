#include "api/pinn/spec.h"

#include <string.h>

#include "api/formats/dataset.h"
#include "api/pinn/data.h"
#include "api/pinn/method.h"
#include "api/pinn/source.h"
#include "api/shapes.h"
#include "api/spec/json.h"
#include "api/symbols.h"
#include "core/pinn/classic/perceptron.h"

enum { MAX_SERIES = 3 * PINN_MAX_FREEDOM + PINN_MAX_DEFINITIONS + PINN_MAX_INPUTS };

static const Option WIDTH = {.type = OPTION_INTEGER, .min = 1, .max = PERCEPTRON_MAX_WIDTH};

static const Option UNKNOWN_MEMBERS[] = {
    UNKNOWN_HINTS,
    {"per_run", OPTION_BOOLEAN, "Whether each run has a value of its own; otherwise all share one."},
    {0},
};

static const Option UNKNOWNS_FORMS[] = {
    {.type = OPTION_LIST, .max = PINN_MAX_UNKNOWNS, .item = &TEXT},
    {.type = OPTION_OBJECT,
     .max = PINN_MAX_UNKNOWNS,
     .item = &(const Option){.type = OPTION_OBJECT, .members = UNKNOWN_MEMBERS}},
    {0},
};

static const Option INPUT_MEMBERS[] = {
    {"between", OPTION_STRING, "What it does between its rows: a cubic spline, a straight line, or stays as it was.",
     "\"smooth\"", .choices = PINN_BETWEEN_NAMES},
    {0},
};

static const Option INPUTS_FORMS[] = {
    {.type = OPTION_LIST, .max = PINN_MAX_INPUTS, .item = &TEXT},
    {.type = OPTION_OBJECT,
     .max = PINN_MAX_INPUTS,
     .item = &(const Option){.type = OPTION_OBJECT, .members = INPUT_MEMBERS}},
    {0},
};

// clang-format off
#define NOISE_FORMS \
    {NULL, OPTION_NUMBER, "The same for every row.", .positive = true}, \
    {NULL, OPTION_LIST, "One for each row.", .item = &NUMBER_OR_NULL}, \
    {NULL, OPTION_STRING, "The name of the dataset's column that holds it.", .min = 1, .max = 400}
// clang-format on

static const Option NOISE = {.type = OPTION_EITHER, .members = (const Option[]){NOISE_FORMS, {0}}};
static const Option SIGMA_FORMS[] = {NOISE_FORMS, {.type = OPTION_OBJECT, .max = MAX_SERIES, .item = &NOISE}, {0}};

static const Option SIGMA_COLUMN_FORMS[] = {
    {.type = OPTION_EITHER, .members = COLUMN_SELECTOR_FORMS},
    {.type = OPTION_OBJECT, .max = MAX_SERIES, .item = &COLUMN_SELECTOR},
    {0},
};

static const Option COLUMNS_MEMBERS[] = {
    {"t", OPTION_EITHER, "The times.", .members = COLUMN_SELECTOR_FORMS},
    {"run", OPTION_EITHER, "Labels that split the rows into runs.", .members = COLUMN_SELECTOR_FORMS},
    {"sigma", OPTION_EITHER, "Each row's noise: one column for all series, or one by name for each.",
     .members = SIGMA_COLUMN_FORMS},
    {0},
};

static const Option DATA_MEMBERS[] = {
    {"dataset", OPTION_INTEGER, "An uploaded table or .npz.", .min = 1, .max = 0x1p53, .excludes = "t"},
    {"columns", OPTION_OBJECT, "The dataset's column for t and for each series, such as x or x'; by default, by name.",
     .max = MAX_SERIES, .members = COLUMNS_MEMBERS, .item = &COLUMN_SELECTOR},
    {"t", OPTION_LIST, "The times of inline data.", .excludes = "dataset", .item = &NUMBER_OR_NULL},
    {"dt", OPTION_NUMBER, "The time between rows, for data without times; the first row is at 0.", .positive = true},
    {"sigma", OPTION_EITHER, "The noise's standard deviation: for all series, or by name for each.",
     .members = SIGMA_FORMS},
    {"noise", OPTION_STRING,
     "auto, the default, finds a model of the noise and looks for missing terms; white is plain least squares.",
     .choices = (const char *const[]){"auto", "white", NULL}},
    {0},
};

static const Option SERIES = {NULL, OPTION_LIST,
                              "A state, a derivative such as x', a definition or an input, at each t; null is a gap.",
                              .item = &NUMBER_OR_NULL};

static const Option RUN_MEMBERS[] = {
    {"name", OPTION_STRING, "A label for results and queries; with data.columns.run, the label of its rows.", .min = 1,
     .max = 200},
    {"data", OPTION_OBJECT, "Merged over the top-level data.", .members = DATA_MEMBERS, .item = &SERIES},
    {"constants", OPTION_OBJECT, "Merged over the top-level constants.", .max = PINN_MAX_CONSTANTS, .item = &NUMBER},
    {"conditions", OPTION_LIST, "Each replaces any top-level one on the same quantity at the same time.",
     .max = PINN_MAX_CONDITIONS, .item = &TEXT},
    {"domain", OPTION_LIST, "In place of the top-level domain.", .min = 2, .max = 2, .item = &NUMBER},
    {0},
};

// The defaults of each method's own options are in its PinnMethod.
static const Option TRAIN_MEMBERS[] = {
    {"method", OPTION_STRING, "gauss-newton needs no tuning; adam is the classic recipe.", "\"gauss-newton\"",
     .choices = (const char *const[]){"gauss-newton", "adam", NULL}},
    {"steps", OPTION_INTEGER, "adam: steps to take. gauss-newton: the most, since it stops when done.", .min = 1,
     .max = 1e12},
    {"tolerance", OPTION_NUMBER, "gauss-newton: the scaled residual to refine the windows to.", .min = 1e-14,
     .max = 1e-2},
    {"hidden", OPTION_LIST, "adam: the widths of the hidden layers.", .min = 1, .max = PERCEPTRON_MAX_DEPTH,
     .item = &WIDTH},
    {"activation", OPTION_STRING, "adam: the hidden layers' activation.",
     .choices = (const char *const[]){"tanh", "sin", NULL}},
    {"learning_rate", OPTION_NUMBER, "adam: the step size.", .positive = true},
    {"physics_weight", OPTION_NUMBER, "adam: the weight of the equations' residual in the loss.", .max = 1e30},
    {"collocation", OPTION_INTEGER, "adam: how many even times the equations are enforced at.", .min = 2, .max = 1e6},
    TRAIN_COMMON_OPTIONS,
    {0},
};

static const Option SPEC_MEMBERS[] = {
    SPEC_COMMON_OPTIONS("pinn"),
    {"equations", OPTION_LIST, "One for each state, such as x'' + c*x' + k*x = 0. A ? stands for terms to find.",
     .required = true, .min = 1, .max = PINN_MAX_FREEDOM, .item = &TEXT},
    {"constants", OPTION_OBJECT, "Names with known values.", "{}", .max = PINN_MAX_CONSTANTS, .item = &NUMBER},
    {"unknowns", OPTION_EITHER, "Names to find values for: a list, or an object with guesses and bounds.", "[]",
     .members = UNKNOWNS_FORMS},
    {"definitions", OPTION_OBJECT, "Names for formulas. Data may measure one, and queries return it.",
     .max = PINN_MAX_DEFINITIONS, .item = &TEXT},
    {"inputs", OPTION_EITHER, "Measured signals that drive the equations, whose values come in data.",
     .members = INPUTS_FORMS},
    {"functions", OPTION_LIST, "Names of functions to learn, of one or two arguments.", .max = PINN_MAX_FUNCTIONS,
     .item = &TEXT},
    {"candidates", OPTION_LIST, "More formulas for a ? or a suggestion to choose from.", .max = PINN_MAX_CANDIDATES,
     .item = &TEXT},
    {"sensors", OPTION_OBJECT, "What a series of the data reads, where that is more than its name: x + drift*t.",
     .max = MAX_SERIES, .item = &TEXT},
    {"conditions", OPTION_LIST, "Such as x(0) = 1 and x'(0) = v0, at any time in the domain.", "[]",
     .max = PINN_MAX_CONDITIONS, .item = &TEXT},
    {"data", OPTION_OBJECT, "Measurements: a dataset and its columns, or lists such as t and x.",
     .members = DATA_MEMBERS, .item = &SERIES},
    {"domain", OPTION_LIST, "The first and last time; by default the span of the data and conditions.", .min = 2,
     .max = 2, .item = &NUMBER},
    {"runs", OPTION_LIST, "Repeats of the experiment, fitted together.", .min = 1, .max = PINN_MAX_RUNS,
     .item = &(const Option){.type = OPTION_OBJECT, .members = RUN_MEMBERS}},
    {"reference", OPTION_OBJECT, "The true solution as a formula in t for each state, to plot and to compare with.",
     .max = PINN_MAX_FREEDOM, .item = &TEXT},
    {"train", OPTION_OBJECT, "How to train.", "{}", .members = TRAIN_MEMBERS},
    {0},
};

const Option PINN_SPEC = {.type = OPTION_OBJECT, .members = SPEC_MEMBERS};

void pinn_spec_trim_preset(json_t *preset, const json_t *body) {
    const json_t *method = json_at(body, "train.method");
    if (method && pinn_method_named(json_string_value(method)) != pinn_method_of(preset))
        json_object_del(preset, "train");
    if (json_at(body, "data.dataset") || json_is_array(json_at(body, "runs")))
        json_object_del(preset, "data");
    if (json_at(body, "data.dataset") || json_at(body, "data.t"))
        json_object_del(preset, "runs");
    if (json_at(body, "data.dt") || json_at(body, "data.t"))
        json_object_del(json_object_get(preset, "data"), json_at(body, "data.t") ? "dt" : "t");
    const char *name;
    for (size_t i = 0; i < PINN_MAX_UNKNOWNS && (name = unknown_name(json_at(body, "unknowns"), i)); i++)
        json_object_del(json_object_get(preset, "constants"), name);
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

// Series are keys of `data` and of predictions, beside these.
static bool check_series_name(const char *name, const char *noun, const char *pointer, Error *error) {
    static const char *const KEYS[] = {"dataset",   "columns",     "sigma",     "dt",     "noise",
                                       "run",       "runs",        "step",      "states", "band",
                                       "data",      "series",      "inputs",    "titles", "reference",
                                       "residuals", "collocation", "set_aside", NULL};
    return !is_among(name, KEYS) ||
           FAIL_FIELD(error, pointer, "%s cannot be called %s, which names a field; rename it", noun, name);
}

static bool check_names(const PinnProblem *problem, Error *error) {
    static const char *const METRICS[] = {"loss", "data_loss", "physics_loss", "windows", NULL};
    const PinnSource *source = &problem->source;
    bool sound = true;
    for (int i = 0; sound && i < problem->state_count; i++)
        sound = check_series_name(problem->states[i].name, "a state", "/equations", error);
    for (size_t i = 0; sound && i < source->definition_count; i++)
        sound = check_series_name(source->definitions[i].name, "a definition", "/definitions", error);
    for (size_t i = 0; sound && i < source->input_count; i++)
        sound = check_series_name(source->inputs[i].name, "an input", "/inputs", error);
    for (size_t i = 0; sound && i < source->unknown_count; i++)
        sound = !is_among(source->unknowns[i].name, METRICS) ||
                FAIL_FIELD(error, "/unknowns", "an unknown cannot be called %s, which names a metric; rename it",
                           source->unknowns[i].name);
    return sound;
}

bool pinn_spec_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error) {
    PinnProblem *problem = pinn_spec_problem(spec, error);
    PinnDataSize data;
    bool checked = problem && check_names(problem, error) && pinn_method_fill_defaults(spec, error) &&
                   pinn_data_check(problem, spec, datasets, &data, error) &&
                   pinn_method_of(spec)->size(problem, spec, data.measurements, size, error);
    if (checked) {
        size->memory_bytes += data.reading_bytes;
        size->quick_to_inspect = data.worth_inspecting;
    }
    pinn_problem_free(problem);
    return checked;
}
