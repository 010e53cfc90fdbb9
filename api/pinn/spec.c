#include "api/pinn/spec.h"

#include <math.h>
#include <string.h>

#include "api/formats/dataset.h"
#include "api/pinn/data.h"
#include "api/pinn/method.h"
#include "api/shapes.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/pinn/adam_network.h"

enum { MAX_CONSTANTS = 256 };

static const Option NOISE = {.type = OPTION_NUMBER, .positive = true};
static const Option WIDTH = {.type = OPTION_INTEGER, .min = 1, .max = PERCEPTRON_MAX_WIDTH};

static const Option UNKNOWN_MEMBERS[] = {
    {"guess", OPTION_NUMBER, "Where to start; never required."},
    {"min", OPTION_NUMBER, "The lowest value allowed."},
    {"max", OPTION_NUMBER, "The highest value allowed."},
    {0},
};

static const Option UNKNOWNS_FORMS[] = {
    {.type = OPTION_LIST, .max = PINN_MAX_UNKNOWNS, .item = &TEXT},
    {.type = OPTION_OBJECT,
     .max = PINN_MAX_UNKNOWNS,
     .item = &(const Option){.type = OPTION_OBJECT, .members = UNKNOWN_MEMBERS}},
    {0},
};

static const Option SIGMA_FORMS[] = {
    {.type = OPTION_NUMBER, .positive = true},
    {.type = OPTION_OBJECT, .max = PINN_MAX_SERIES, .item = &NOISE},
    {0},
};

static const Option DATA_MEMBERS[] = {
    {"dataset", OPTION_INTEGER, "An uploaded table or .npz.", .min = 1, .max = 0x1p53, .excludes = "t"},
    {"columns", OPTION_OBJECT, "The dataset's column for t and for each series, such as x or x'; by default, by name.",
     .max = PINN_MAX_SERIES + 1, .item = &COLUMN_SELECTOR},
    {"t", OPTION_LIST, "The times of inline data.", .excludes = "dataset", .item = &NUMBER_OR_NULL},
    {"sigma", OPTION_EITHER, "The noise's standard deviation: one for all series, or one by name for each.",
     .members = SIGMA_FORMS},
    {0},
};

static const Option SERIES = {NULL, OPTION_LIST, "A state, or a derivative such as x', at each t; null is a gap.",
                              .item = &NUMBER_OR_NULL};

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
    {"equations", OPTION_LIST, "One for each state, up to second order, such as x'' + c*x' + k*x = 0.",
     .required = true, .min = 1, .max = PINN_MAX_STATES, .item = &TEXT},
    {"constants", OPTION_OBJECT, "Names with known values.", "{}", .max = MAX_CONSTANTS, .item = &NUMBER},
    {"unknowns", OPTION_EITHER, "Names to find values for: a list, or an object with guesses and bounds.", "[]",
     .members = UNKNOWNS_FORMS},
    {"conditions", OPTION_LIST, "Such as x(0) = 1 and x'(0) = v0, at any time in the domain.", "[]",
     .max = PINN_MAX_CONDITIONS, .item = &TEXT},
    {"data", OPTION_OBJECT, "Measurements: a dataset and its columns, or lists such as t and x.",
     .members = DATA_MEMBERS, .item = &SERIES},
    {"domain", OPTION_LIST, "The first and last time; by default the span of the data and conditions.", .min = 2,
     .max = 2, .item = &NUMBER},
    {"reference", OPTION_OBJECT, "The true solution as a formula in t for each state, to plot and to compare with.",
     .max = PINN_MAX_STATES, .item = &TEXT},
    {"train", OPTION_OBJECT, "How to train.", "{}", .members = TRAIN_MEMBERS},
    {0},
};

const Option PINN_SPEC = {.type = OPTION_OBJECT, .members = SPEC_MEMBERS};

// The name of an unknown in either form of `unknowns`, or NULL.
static const char *unknown_name(json_t *unknowns, size_t index) {
    if (json_is_array(unknowns))
        return json_string_value(json_array_get(unknowns, index));
    void *member = json_object_iter(unknowns);
    for (; member && index > 0; index--)
        member = json_object_iter_next(unknowns, member);
    return json_object_iter_key(member);
}

void pinn_spec_trim_preset(json_t *preset, const json_t *body) {
    const json_t *method = json_at(body, "train.method");
    if (method && pinn_method_named(json_string_value(method)) != pinn_method_of(preset))
        json_object_del(preset, "train");
    if (json_at(body, "data.dataset"))
        json_object_del(preset, "data");
    const char *name;
    for (size_t i = 0; i < PINN_MAX_UNKNOWNS && (name = unknown_name(json_at(body, "unknowns"), i)); i++)
        json_object_del(json_object_get(preset, "constants"), name);
}

static size_t list_texts(const json_t *list, const char **texts) {
    for (size_t i = 0; i < json_array_size(list); i++)
        texts[i] = json_string_value(json_array_get(list, i));
    return json_array_size(list);
}

static size_t list_unknowns(json_t *given, PinnUnknown *unknowns) {
    size_t count = 0;
    for (const char *name; (name = unknown_name(given, count)); count++) {
        const json_t *hints = json_object_get(given, name);
        unknowns[count] =
            (PinnUnknown){name, json_number_at(hints, "guess", NAN), json_number_at(hints, "min", -INFINITY),
                          json_number_at(hints, "max", INFINITY)};
    }
    return count;
}

// Adds the place to the message too, for those who read only that.
static void name_the_character(Error *error) {
    Error located = *error;
    error_set(error, located.code, "%s, at character %d: %s", located.pointer + 1, located.character, located.message);
    error_locate(error, "%s", located.pointer);
    error->character = located.character;
}

PinnProblem *pinn_spec_problem(const json_t *spec, Error *error) {
    const char *equations[PINN_MAX_STATES], *conditions[PINN_MAX_CONDITIONS], *name;
    PinnConstant constants[MAX_CONSTANTS];
    PinnUnknown unknowns[PINN_MAX_UNKNOWNS];
    PinnReference references[PINN_MAX_STATES];
    PinnSource source = {equations, conditions, constants, unknowns, references};
    source.equation_count = list_texts(json_object_get(spec, "equations"), equations);
    source.condition_count = list_texts(json_object_get(spec, "conditions"), conditions);
    source.unknown_count = list_unknowns(json_object_get(spec, "unknowns"), unknowns);
    json_t *value;
    json_object_foreach(json_object_get(spec, "constants"), name, value) constants[source.constant_count++] =
        (PinnConstant){name, json_number_value(value)};
    json_object_foreach(json_object_get(spec, "reference"), name, value) references[source.reference_count++] =
        (PinnReference){name, json_string_value(value)};
    PinnProblem *problem = pinn_problem_parse(&source, error);
    if (!problem && error->character > 0)
        name_the_character(error);
    return problem;
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

// States are keys of `data` and of predictions, and unknowns are metrics, beside these.
static bool check_names(const PinnProblem *problem, Error *error) {
    static const char *const KEYS[] = {"dataset", "columns",     "sigma",     "step",      "states", "band",
                                       "data",    "collocation", "reference", "residuals", NULL};
    static const char *const METRICS[] = {"loss", "data_loss", "physics_loss", "windows", NULL};
    for (int i = 0; i < problem->state_count; i++)
        if (is_among(problem->states[i].name, KEYS))
            return FAIL_FIELD(error, "/equations", "a state cannot be called %s, which names a field; rename it",
                              problem->states[i].name);
    for (int i = 0; i < problem->unknown_count; i++)
        if (is_among(problem->unknowns[i].name, METRICS))
            return FAIL_FIELD(error, "/unknowns", "an unknown cannot be called %s, which names a metric; rename it",
                              problem->unknowns[i].name);
    return true;
}

bool pinn_spec_check(json_t *spec, JobDatasets datasets, JobSize *size, Error *error) {
    const JobDataset *dataset = job_dataset(datasets, json_at(spec, "data.dataset"));
    PinnProblem *problem = pinn_spec_problem(spec, error);
    PinnDataSize data;
    bool checked = problem && check_names(problem, error) && pinn_method_fill_defaults(spec, error) &&
                   pinn_data_check(problem, spec, dataset ? dataset->summary : NULL, &data, error) &&
                   pinn_method_of(spec)->size(problem, spec, data.measurements, size, error);
    if (checked)
        size->memory_bytes += data.reading_bytes;
    pinn_problem_free(problem);
    return checked;
}
