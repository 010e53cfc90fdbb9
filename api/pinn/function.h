// A learned function of a stored job, sampled for a query.
#pragma once

#include "api/pinn/view.h"

// Arrays live in the problem's arena.
typedef struct {
    const PinnFunction *function;
    const char *arguments[PINN_MAX_ARGUMENTS]; // as the first formula that uses it has them
    double range[PINN_MAX_ARGUMENTS][2];       // visited
    size_t side;                               // of a grid, or 0 for points that were asked for
    double *axes[PINN_MAX_ARGUMENTS];          // [side]
    size_t count;
    double *at;                            // [count][arguments]; in a grid the last varies fastest
    double *value, *error, *lower, *upper; // [count]; the last three are NaN but for the final model
} PinnFunctionView;

// On a grid over the range visited, of `side` points along each argument or, with 0, enough to draw it.
bool pinn_function_view_grid(PinnView *view, int function, size_t side, PinnFunctionView *sampled, Error *error);

// JobQuery.run, for both GET and POST.
bool pinn_answer_function(const QueryInput *input, Buffer *reply, Error *error);
