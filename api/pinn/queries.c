#include "api/pinn/queries.h"

#include "api/formats/csv.h"
#include "api/shapes.h"
#include "api/spec/json.h"

static const Option SERIES = {NULL, OPTION_LIST, "A state or its derivative, such as x or x', at each t.",
                              .item = &NUMBER_OR_NULL};

// clang-format off
#define RANGE_OPTIONS \
    {"from", OPTION_NUMBER, "The first time; by default the domain's."}, \
    {"to", OPTION_NUMBER, "The last time; by default the domain's."}
#define CURVE_OPTIONS \
    {"step", OPTION_INTEGER, "The training step that the model is from.", .required = true}, \
    {"states", OPTION_LIST, "The states' names.", .required = true, .item = &TEXT}, \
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
    {"residuals", OPTION_OBJECT, "What the curve leaves unexplained.", .required = true, .members = RESIDUALS_MEMBERS},
    {0},
};

static const Option PREDICTIONS_PARAMETERS[] = {
    FORMAT_OPTION,
    RANGE_OPTIONS,
    {"points", OPTION_INTEGER, "How many even times; by default enough to draw the curve.", .min = 2,
     .max = QUERY_POINTS_CEILING},
    {0},
};

static const Option PREDICT_BODY[] = {
    {"t", OPTION_LIST, "Times within the domain, in any order.", .required = true, .min = 1,
     .max = QUERY_POINTS_CEILING, .item = &NUMBER},
    {0},
};

static bool sample_asked_times(PinnView *view, Error *error) {
    PinnProblem *problem = view->problem;
    const json_t *asked = json_object_get(view->input->body, "t");
    if (!query_check_points(view->input, json_array_size(asked), "/t", error))
        return false;
    double *times = ARENA_NEW(&problem->arena, double, json_array_size(asked));
    if (!times)
        return FAIL_NO_MEMORY(error);
    // The caller's own arithmetic may put the domain's end a rounding error beyond it.
    double slack = 1e-12 * (problem->end - problem->start);
    for (size_t i = 0; i < json_array_size(asked); i++) {
        times[i] = json_number_value(json_array_get(asked, i));
        if (times[i] < problem->start - slack || times[i] > problem->end + slack)
            return FAIL(error, ERROR_INVALID,
                        "t = %.15g is outside the domain, [%.15g, %.15g], where the network knows nothing; submit the "
                        "job with a wider domain",
                        times[i], problem->start, problem->end) ||
                   FAIL_AT(error, "/t/%zu", i);
    }
    return pinn_view_sample(view, times, json_array_size(asked), error);
}

static bool answer(const QueryInput *input, bool (*sample)(PinnView *, Error *), void (*write)(PinnView *, Buffer *),
                   Buffer *reply, Error *error) {
    PinnView view;
    bool answered = pinn_view_open(input, &view, error) && sample(&view, error);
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
    return answer(input, pinn_view_sample_evenly, pinn_write_plot, reply, error);
}

#define OBJECT(...) (&(const Option){.type = OPTION_OBJECT, .members = __VA_ARGS__})

const JobQuery PINN_QUERIES[] = {
    {"GET", "predictions", "The curve at even times, with the data, reference, collocation points and residuals.",
     OBJECT(PREDICTIONS_PARAMETERS), NULL, OBJECT(PREDICTIONS_MEMBERS, .item = &SERIES), predictions},
    {"POST", "predict", "The states and their derivatives at the times given.",
     OBJECT((const Option[]){FORMAT_OPTION, {0}}), OBJECT(PREDICT_BODY),
     OBJECT((const Option[]){CURVE_OPTIONS, {0}}, .item = &SERIES), predict},
    {"GET", "plot.svg", "The curve with its band, the data, the reference and the collocation points.",
     OBJECT((const Option[]){RANGE_OPTIONS, {0}}), NULL, NULL, plot},
    {0},
};
