#include "api/pinn/view.h"

#include <math.h>
#include <string.h>

#include "api/pinn/spec.h"
#include "api/shapes.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

enum { FEWEST_POINTS = 500, POINTS_PER_WINDOW = 16, FEWEST_PER_WINDOW = 4 };

bool pinn_view_open(const QueryInput *input, PinnView *view, Error *error) {
    *view = (PinnView){input, pinn_spec_problem(input->spec, error)};
    if (!view->problem || !pinn_context_load(input->context, view->problem, &view->band, error))
        return false;
    if (json_number_at(input->result, "steps", -1) == (double)input->step)
        view->result = input->result;
    if (!view->result || json_equals_at(view->result, "verdict", pinn_verdict_name(PINN_NOT_CONVERGED)))
        view->band.count = 0;
    return pinn_model_open(input->model, view->problem, &view->model, error);
}

void pinn_view_close(PinnView *view) {
    pinn_model_close(&view->model);
    pinn_problem_free(view->problem);
}

static double *new_numbers(PinnView *view, size_t count) {
    return ARENA_NEW(&view->problem->arena, double, count);
}

static size_t values_per_time(const PinnView *view) {
    return (size_t)view->problem->state_count * PINN_ORDERS;
}

static const double *evaluate(PinnView *view, const double *times, size_t count) {
    double *values = new_numbers(view, count * values_per_time(view));
    if (values)
        view->model.curve.evaluate(view->model.curve.model, times, count, values);
    return values;
}

static void sample_series(PinnView *view, int state, int order) {
    double *value = view->states[state].value[order] = new_numbers(view, view->count);
    for (size_t i = 0; value && i < view->count; i++)
        value[i] = view->values[i * values_per_time(view) + state * PINN_ORDERS + order];
    if (view->band.count == 0)
        return;
    double *lower = view->states[state].lower[order] = new_numbers(view, view->count);
    double *upper = view->states[state].upper[order] = new_numbers(view, view->count);
    for (size_t i = 0; value && lower && upper && i < view->count; i++) {
        double width = pinn_band_at(&view->band, view->times[i], state, order);
        lower[i] = value[i] - width;
        upper[i] = value[i] + width;
    }
}

bool pinn_view_sample(PinnView *view, const double *times, size_t count, Error *error) {
    PinnProblem *problem = view->problem;
    view->count = count;
    view->times = times;
    view->values = evaluate(view, times, count);
    for (int state = 0; view->values && state < problem->state_count; state++) {
        for (int order = 0; order < PINN_SHOWN_ORDERS; order++)
            sample_series(view, state, order);
        if (!problem->states[state].has_reference)
            continue;
        double *reference = view->states[state].reference = new_numbers(view, count);
        if (!reference || !pinn_problem_reference(problem, state, times, count, reference))
            return FAIL_NO_MEMORY(error);
    }
    return !problem->arena.failed || FAIL_NO_MEMORY(error);
}

// A long curve is sampled more sparsely, but not so sparsely that its cycles would alias.
static size_t points_to_draw(size_t windows) {
    size_t smooth = CLAMP(windows * POINTS_PER_WINDOW, FEWEST_POINTS, PINN_MOST_SHOWN);
    return CLAMP(windows * FEWEST_PER_WINDOW, smooth, QUERY_POINTS_CEILING);
}

bool pinn_view_sample_evenly(PinnView *view, Error *error) {
    const json_t *parameters = view->input->parameters;
    double start = view->problem->start, end = view->problem->end;
    double from = json_number_at(parameters, "from", start), to = json_number_at(parameters, "to", end);
    if (from < start || to > end || from >= to)
        return FAIL(error, ERROR_INVALID, "from and to must be in order and within the domain, [%.15g, %.15g]", start,
                    end);
    if (!query_check_points(view->input, (size_t)json_number_at(parameters, "points", 0), "/points", error))
        return false;
    size_t count = (size_t)json_number_at(parameters, "points", (double)points_to_draw(view->model.curve.knot_count));
    double *times = new_numbers(view, count);
    if (!times)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        times[i] = evenly_spaced(from, to, count, i);
    return pinn_view_sample(view, times, count, error);
}

PinnTimes pinn_view_collocation(PinnView *view) {
    PinnProblem *problem = view->problem;
    return view->model.method->collocation(&view->model, view->input->spec, problem->start, problem->end,
                                           &problem->arena);
}

const double *pinn_view_equation_residuals(PinnView *view) {
    PinnProblem *problem = view->problem;
    Program *program = program_compile(&problem->pool, problem->residuals, problem->state_count,
                                       pinn_variable_count(problem), &problem->arena);
    double *residuals = program ? new_numbers(view, problem->state_count * view->count) : NULL;
    if (!residuals) {
        problem->arena.failed = true;
        return NULL;
    }
    for (int i = 0; i < problem->unknown_count; i++)
        program_set(program, pinn_unknown_variable(problem, i), view->model.unknowns[i]);
    size_t stride = values_per_time(view);
    for (size_t first = 0; first < view->count; first += PROGRAM_BATCH) {
        size_t batch = MIN(view->count - first, PROGRAM_BATCH);
        memcpy(program_input(program, PINN_TIME), view->times + first, batch * sizeof(double));
        for (size_t variable = 0; variable < stride; variable++) {
            double *input = program_input(program, pinn_state_variable(0, 0) + (int)variable);
            for (size_t i = 0; i < batch; i++)
                input[i] = view->values[(first + i) * stride + variable];
        }
        program_run(program, (int)batch);
        for (int i = 0; i < problem->state_count; i++)
            memcpy(residuals + i * view->count + first, program_output(program, i), batch * sizeof(double));
    }
    return residuals;
}

const double *pinn_view_misfit(PinnView *view, const PinnSeries *series) {
    const double *values = evaluate(view, series->times, series->count);
    double *misfit = values ? new_numbers(view, series->count) : NULL;
    for (size_t i = 0; misfit && i < series->count; i++)
        misfit[i] = series->values[i] - values[i * values_per_time(view) + series->state * PINN_ORDERS + series->order];
    return misfit;
}
