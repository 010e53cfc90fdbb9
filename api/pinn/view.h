// One run of a stored job at one step, opened for a query and sampled at chosen times.
#pragma once

#include "api/pinn/context.h"
#include "api/pinn/method.h"
#include "api/pinn/names.h"

// A state, a derivative, a definition or an input.
typedef struct {
    const char *name;
    Expression formula;
    int state, order; // `state` is PINN_NONE unless it is a state or a derivative
    int band_column;  // or PINN_NONE
    bool is_input, is_constant;
    const PinnSeries *data; // or NULL
    // Set by pinn_view_sample; each is [count], and all but the first may be NULL.
    const double *value, *lower, *upper, *reference;
} PinnShown;

// Arrays live in the problem's arena.
typedef struct {
    const QueryInput *input;
    PinnProblem *problem; // the run's series are the stored ones
    int run;
    PinnModel model;
    PinnContext context;  // its band is empty unless the model is the final one, and obeys the equations
    const json_t *result; // NULL unless the model is the final one

    // Those that the query's `series` names. By default each state and its derivatives below the highest, the first
    // and any that is measured; then the definitions and the inputs.
    size_t shown_count;
    PinnShown *shown;
    size_t function_count; // `series` may name functions too, for a plot
    int functions[PINN_MAX_FUNCTIONS];

    size_t count;
    const double *times;
} PinnView;

// Close the view either way.
bool pinn_view_open(const QueryInput *input, PinnView *view, Error *error);
void pinn_view_close(PinnView *view);

// Refuses more values than the server allows, naming the field that asked for them.
bool pinn_view_check_points(const PinnView *view, size_t count, const char *pointer, Error *error);

// Borrows the times.
bool pinn_view_sample(PinnView *view, const double *times, size_t count, Error *error);

// Samples evenly between the query's `from` and `to`, at its number of `points` or at enough to draw the curve.
bool pinn_view_sample_evenly(PinnView *view, Error *error);

// The file's own title for the column of a series or of t, which has the units; or NULL.
const char *pinn_view_title(const PinnView *view, const char *name);

// These return nothing, and set the arena's `failed`, without memory.
PinnTimes pinn_view_collocation(PinnView *view);
// [formula_count][count]: the formulas along the curve.
double *pinn_view_evaluate(PinnView *view, const Expression *formulas, int formula_count, const double *times,
                           size_t count);
// [series->count]: the measurements minus the curve.
const double *pinn_view_misfit(PinnView *view, const PinnSeries *series);
// The times of the measurements that the noise model set aside.
PinnTimes pinn_view_set_aside(PinnView *view, const char *name);

static inline const PinnRun *pinn_view_run(const PinnView *view) {
    return &view->problem->runs[view->run];
}
