#include "api/pinn/queries.h"

#include "api/formats/csv.h"
#include "api/pinn/function.h"
#include "api/shapes.h"
#include "api/spec/json.h"

static const Option SERIES = {NULL, OPTION_LIST,
                              "A state, a derivative such as x', a definition or an input, at each t.",
                              .item = &NUMBER_OR_NULL};

// clang-format off
#define CHOICE_OPTIONS \
    {"run", OPTION_STRING, "A run's name, or else its number from 0; by default the first.", .max = 200}, \
    {"series", OPTION_STRING, "Only these states, derivatives, definitions and inputs, between commas.", .max = 20000}
#define RANGE_OPTIONS \
    {"from", OPTION_NUMBER, "The first time; by default the domain's."}, \
    {"to", OPTION_NUMBER, "The last time; by default the domain's."}
#define CURVE_OPTIONS \
    {"step", OPTION_INTEGER, "The training step that the model is from.", .required = true}, \
    {"states", OPTION_LIST, "The states' names.", .required = true, .item = &TEXT}, \
    {"series", OPTION_LIST, "The names of all the lists of values at each t.", .required = true, .item = &TEXT}, \
    {"inputs", OPTION_LIST, "Those of them that are inputs.", .required = true, .item = &TEXT}, \
    {"titles", OPTION_OBJECT, "The file's own titles for t and the series.", .required = true, .item = &TEXT}, \
    {"run", OPTION_STRING, "With runs: the name of this one."}, \
    {"runs", OPTION_LIST, "With runs: the names of all.", .item = &TEXT}, \
    {"t", OPTION_LIST, "The times.", .required = true, .item = &NUMBER}, \
    {"band", OPTION_OBJECT, "The 95% interval of each series, for the final model when the data were noisy.", \
     .item = &INTERVAL}
// clang-format on

static const Option INTERVAL = {.type = OPTION_OBJECT,
                                .members = (const Option[]){
                                    {"lower", OPTION_LIST, "At each t.", .required = true, .item = &NUMBER_OR_NULL},
                                    {"upper", OPTION_LIST, "At each t.", .required = true, .item = &NUMBER_OR_NULL},
                                    {0},
                                }};

static const Option RESIDUALS_MEMBERS[] = {
    {"data", OPTION_OBJECT, "Each measured series minus the curve, at each data.t.", .required = true, .item = &SERIES},
    {"equations", OPTION_LIST, "Each equation's left side minus its right, at each t.", .required = true,
     .item = &(const Option){.type = OPTION_LIST, .item = &NUMBER_OR_NULL}},
    {0},
};

static const Option PREDICTIONS_MEMBERS[] = {
    CURVE_OPTIONS,
    {"data", OPTION_OBJECT, "The measurements, as t and a list for each series; up to 20,000 of each, spread evenly.",
     .required = true, .item = &SERIES},
    {"collocation", OPTION_LIST, "The times at which the equations were enforced; up to 20,000.", .required = true,
     .item = &NUMBER},
    {"reference", OPTION_OBJECT, "The spec's reference formulas at each t, when it has any.", .item = &SERIES},
    {"set_aside", OPTION_OBJECT, "By series, the times of the glitches that the fit left out.", .required = true,
     .item = &(const Option){.type = OPTION_LIST, .item = &NUMBER}},
    {"residuals", OPTION_OBJECT, "What the curve leaves unexplained.", .required = true, .members = RESIDUALS_MEMBERS},
    {0},
};

static const Option PREDICTIONS_PARAMETERS[] = {
    FORMAT_OPTION,
    CHOICE_OPTIONS,
    RANGE_OPTIONS,
    {"points", OPTION_INTEGER, "How many even times; by default enough to draw the curve.", .min = 2,
     .max = QUERY_POINTS_CEILING},
    {0},
};

static const Option RUN_FORMS[] = {{.type = OPTION_STRING, .max = 200}, {.type = OPTION_INTEGER, .max = 1e9}, {0}};

static const Option PREDICT_BODY[] = {
    {"t", OPTION_LIST, "Times within the domain, in any order.", .required = true, .min = 1,
     .max = QUERY_POINTS_CEILING, .item = &NUMBER},
    {"run", OPTION_EITHER, "A run's name, or its number from 0; by default the first.", .members = RUN_FORMS},
    {0},
};

static const Option PLOT_PARAMETERS[] = {
    CHOICE_OPTIONS,
    RANGE_OPTIONS,
    {"y", OPTION_STRING, "The range of each panel in turn, as low,high,low,high.", .max = 2000},
    {0},
};

static const Option PAIR = {.type = OPTION_LIST, .min = 1, .max = PINN_MAX_ARGUMENTS, .item = &NUMBER_OR_NULL};
static const Option POINT = {
    .type = OPTION_EITHER,
    .members = (const Option[]){
        {.type = OPTION_NUMBER}, {.type = OPTION_LIST, .min = 1, .max = PINN_MAX_ARGUMENTS, .item = &NUMBER}, {0}}};

#define NAME_OPTION                                                                                                    \
    { "name", OPTION_STRING, "The function; needed only if the job has several.", .max = 200 }

static const Option FUNCTION_PARAMETERS[] = {
    FORMAT_OPTION,
    NAME_OPTION,
    {"points", OPTION_INTEGER, "How many along each argument; by default enough to draw it.", .min = 2,
     .max = QUERY_POINTS_CEILING},
    {0},
};

static const Option FUNCTION_BODY[] = {
    NAME_OPTION,
    {"at", OPTION_LIST, "Numbers, or pairs for a function of two arguments.", .required = true, .min = 1,
     .max = QUERY_POINTS_CEILING, .item = &POINT},
    {0},
};

static const Option FUNCTION_MEMBERS[] = {
    {"step", OPTION_INTEGER, "The training step that the model is from.", .required = true},
    {"name", OPTION_STRING, "The function.", .required = true},
    {"arguments", OPTION_LIST, "Its arguments, as the equations have them.", .required = true, .item = &TEXT},
    {"range", OPTION_LIST, "The lowest and highest value of each that the curves visit; beyond, it goes on straight.",
     .required = true, .item = &PAIR},
    {"at", OPTION_LIST, "The points; in a grid, the second argument varies fastest.", .required = true, .item = &POINT},
    {"axes", OPTION_LIST, "For a grid of two arguments, the values of each.",
     .item = &(const Option){.type = OPTION_LIST, .item = &NUMBER_OR_NULL}},
    {"value", OPTION_LIST, "At each point.", .required = true, .item = &NUMBER_OR_NULL},
    {"stderr", OPTION_LIST, "Its standard error; null but for the final model.", .required = true,
     .item = &NUMBER_OR_NULL},
    {"lower", OPTION_LIST, "The 95% band.", .required = true, .item = &NUMBER_OR_NULL},
    {"upper", OPTION_LIST, "The 95% band.", .required = true, .item = &NUMBER_OR_NULL},
    {0},
};

static bool sample_asked_times(PinnView *view, Error *error) {
    const PinnRun *run = pinn_view_run(view);
    const json_t *asked = json_object_get(view->input->body, "t");
    if (!pinn_view_check_points(view, json_array_size(asked), "/t", error))
        return false;
    double *times = ARENA_NEW(&view->problem->arena, double, json_array_size(asked));
    if (!times)
        return FAIL_NO_MEMORY(error);
    // The caller's own arithmetic may put the domain's end a rounding error beyond it.
    double slack = 1e-12 * (run->end - run->start);
    for (size_t i = 0; i < json_array_size(asked); i++) {
        times[i] = json_number_value(json_array_get(asked, i));
        if (times[i] < run->start - slack || times[i] > run->end + slack)
            return FAIL(error, ERROR_INVALID,
                        "t = %.15g is outside the domain, [%.15g, %.15g], where the network knows nothing; submit the "
                        "job with a wider domain",
                        times[i], run->start, run->end) ||
                   FAIL_AT(error, "/t/%zu", i);
    }
    return pinn_view_sample(view, times, json_array_size(asked), error);
}

static bool answer(const QueryInput *input, bool (*sample)(PinnView *, Error *), void (*write)(PinnView *, Buffer *),
                   Buffer *reply, Error *error) {
    PinnView view;
    bool answered = pinn_view_open(input, &view, error) &&
                    (view.function_count == 0 ||
                     FAIL_FIELD(error, "/series", "a function is no series in time; the function query gives it")) &&
                    sample(&view, error);
    if (answered) {
        (csv_is_wanted(view.input->parameters) ? pinn_write_csv : write)(&view, reply);
        answered = !view.problem->arena.failed || FAIL_NO_MEMORY(error);
    }
    pinn_view_close(&view);
    return answered;
}

static bool predictions(const QueryInput *input, Buffer *reply, Error *error) {
    return answer(input, pinn_view_sample_evenly, pinn_write_predictions, reply, error);
}

static bool predict(const QueryInput *input, Buffer *reply, Error *error) {
    return answer(input, sample_asked_times, pinn_write_curve, reply, error);
}

static bool plot(const QueryInput *input, Buffer *reply, Error *error) {
    PinnView view;
    bool answered = pinn_view_open(input, &view, error) && pinn_write_plot(&view, reply, error);
    pinn_view_close(&view);
    return answered;
}

#define OBJECT(...) (&(const Option){.type = OPTION_OBJECT, .members = __VA_ARGS__})

const JobQuery PINN_QUERIES[] = {
    {"GET", "predictions", "The curve at even times, with the data, reference, collocation points and residuals.",
     OBJECT(PREDICTIONS_PARAMETERS), NULL, OBJECT(PREDICTIONS_MEMBERS, .item = &SERIES), predictions},
    {"POST", "predict", "The states, their derivatives and the definitions at the times given.",
     OBJECT((const Option[]){FORMAT_OPTION, CHOICE_OPTIONS, {0}}), OBJECT(PREDICT_BODY),
     OBJECT((const Option[]){CURVE_OPTIONS, {0}}, .item = &SERIES), predict},
    {"GET", "plot.svg", "The curve with its band, the data, the reference and the collocation points.",
     OBJECT(PLOT_PARAMETERS), NULL, NULL, plot},
    {"GET", "function", "A learned function with its band, on a grid over the range visited.",
     OBJECT(FUNCTION_PARAMETERS), NULL, OBJECT(FUNCTION_MEMBERS), pinn_answer_function},
    {"POST", "function", "A learned function with its standard error, at the points given.",
     OBJECT((const Option[]){FORMAT_OPTION, {0}}), OBJECT(FUNCTION_BODY), OBJECT(FUNCTION_MEMBERS),
     pinn_answer_function},
    {0},
};
