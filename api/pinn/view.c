#include "api/pinn/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/shapes.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/windows/along.h"

enum {
    FEWEST_POINTS = 500,
    POINTS_PER_WINDOW = 16,
    FEWEST_PER_WINDOW = 4,
    SERIES_PER_POINT = 24,      // more than this many series use up the server's limit on points faster
    MOST_DRAWN_VALUES = 4000000 // by default, over all series
};

static bool refuse_run(const PinnProblem *problem, const json_t *wanted, Error *error) {
    NearestWord nearest = {.word = json_is_string(wanted) ? json_string_value(wanted) : ""};
    for (int run = 0; run < problem->run_count; run++)
        nearest_word_offer(&nearest, problem->runs[run].name);
    return FAIL_FIELD(error, "/run", "there is no such run; give a name such as \"%.80s\", or a number from 0 to %d",
                      nearest.best, problem->run_count - 1);
}

// In a URL a number is text too, and a run's name comes first.
static bool choose_run(PinnView *view, Error *error) {
    const PinnProblem *problem = view->problem;
    const json_t *wanted = json_object_get(view->input->body, "run");
    wanted = wanted ? wanted : json_object_get(view->input->parameters, "run");
    const char *text = json_string_value(wanted);
    for (view->run = 0; text && view->run < problem->run_count; view->run++)
        if (strcmp(problem->runs[view->run].name, text) == 0)
            return true;
    double number = json_number_value(wanted);
    if (text)
        number = *text && !text[strspn(text, "0123456789")] ? strtod(text, NULL) : INFINITY;
    view->run = number < problem->run_count ? (int)number : 0;
    return number < problem->run_count || refuse_run(problem, wanted, error);
}

static const PinnSeries *measured(const PinnView *view, const char *name) {
    const PinnRun *run = pinn_view_run(view);
    for (int i = 0; i < run->series_count; i++)
        if (strcmp(view->problem->observables[run->series[i].observable].name, name) == 0)
            return &run->series[i];
    return NULL;
}

static void show(PinnView *view, PinnShown shown) {
    shown.data = shown.name ? measured(view, shown.name) : NULL;
    view->shown[view->shown_count++] = shown;
}

static void show_state(PinnView *view, int state, int order) {
    PinnProblem *problem = view->problem;
    PinnName name = pinn_series_name(problem, state, order);
    show(view, (PinnShown){.name = arena_string(&problem->arena, name.text, strlen(name.text)),
                           .formula = expression_variable(&problem->pool, pinn_state_variable(problem, state, order)),
                           .state = state,
                           .order = order,
                           .band_column = order < 2 ? 2 * state + order : PINN_NONE});
}

static bool list_all(PinnView *view, Error *error) {
    PinnProblem *problem = view->problem;
    int most = problem->state_count * problem->orders + problem->definition_count + problem->input_count;
    if (!(view->shown = ARENA_NEW(&problem->arena, PinnShown, most)))
        return FAIL_NO_MEMORY(error);
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order <= MAX(problem->states[state].order, 2); order++)
            show_state(view, state, order);
    for (int i = 0; i < problem->definition_count; i++)
        show(view, (PinnShown){.name = problem->definitions[i].name,
                               .formula = problem->definitions[i].formula,
                               .state = PINN_NONE,
                               .band_column = 2 * problem->state_count + i,
                               .is_constant = problem->definitions[i].is_derived});
    for (int i = 0; i < problem->input_count; i++)
        show(view, (PinnShown){.name = problem->source.inputs[i].name,
                               .formula = expression_variable(&problem->pool, pinn_input_variable(problem, i, 0)),
                               .state = PINN_NONE,
                               .band_column = PINN_NONE,
                               .is_input = true});
    return !problem->arena.failed || FAIL_NO_MEMORY(error);
}

static void keep_usual(PinnView *view) {
    size_t count = 0;
    for (const PinnShown *shown = view->shown; shown < view->shown + view->shown_count; shown++)
        if (shown->data || shown->order < 2 || shown->order < view->problem->states[shown->state].order)
            view->shown[count++] = *shown;
    view->shown_count = count;
}

// Moves the series of this name up to those that are kept.
static bool keep_named(PinnView *view, const char *name, size_t *kept, Error *error) {
    NearestWord nearest = {.word = name};
    for (size_t i = 0; i < view->shown_count; i++) {
        PinnShown shown = view->shown[i];
        nearest_word_offer(&nearest, shown.name);
        if (!pinn_same_series(shown.name, name))
            continue;
        if (i >= *kept) {
            view->shown[i] = view->shown[*kept];
            view->shown[(*kept)++] = shown;
        }
        return true;
    }
    for (size_t i = 0; i < view->problem->source.function_count && view->function_count < PINN_MAX_FUNCTIONS; i++)
        if (pinn_same_series(view->problem->source.functions[i].name, name)) {
            view->functions[view->function_count++] = (int)i;
            return true;
        }
    return FAIL_FIELD(error, "/series", "the job has no series \"%.80s\"; did you mean \"%s\"?", name, nearest.best);
}

static bool choose_series(PinnView *view, Error *error) {
    const char *list = json_string_value(json_object_get(view->input->parameters, "series"));
    if (!list_all(view, error))
        return false;
    if (!list) {
        keep_usual(view);
        return true;
    }
    size_t kept = 0;
    for (size_t length;; list += length + 1) {
        length = strcspn(list, ",");
        if (!keep_named(view, pinn_name("%.*s", (int)length, list).text, &kept, error))
            return false;
        if (!list[length])
            break;
    }
    view->shown_count = kept;
    return true;
}

bool pinn_view_open(const QueryInput *input, PinnView *view, Error *error) {
    *view = (PinnView){.input = input, .problem = pinn_model_problem(input->spec, input->model, error)};
    if (!view->problem || !choose_run(view, error) ||
        !pinn_context_open(input->context, view->problem, view->run, &view->context, error))
        return false;
    if (json_number_at(input->result, "steps", -1) == (double)input->step)
        view->result = input->result;
    if (!view->result || json_equals_at(view->result, "verdict", pinn_verdict_name(PINN_NOT_CONVERGED)))
        view->context.band.count = 0;
    return choose_series(view, error) && pinn_model_open(input->model, view->problem, &view->model, error) &&
           (view->model.curves || FAIL(error, ERROR_INVALID, "the model lacks some of the job's runs"));
}

void pinn_view_close(PinnView *view) {
    pinn_model_close(&view->model);
    pinn_context_close(&view->context);
    pinn_problem_free(view->problem);
}

static double *new_numbers(PinnView *view, size_t count) {
    return ARENA_NEW(&view->problem->arena, double, count);
}

static PinnPath path_of(const PinnView *view) {
    return (PinnPath){.problem = view->problem,
                      .run = view->run,
                      .curve = &view->model.curves[view->run],
                      .parameters = view->model.parameters};
}

double *pinn_view_evaluate(PinnView *view, const Expression *formulas, int formula_count, const double *times,
                           size_t count) {
    PinnPath path = path_of(view);
    double *values = new_numbers(view, formula_count * count);
    view->problem->arena.failed |= values && !pinn_along(&path, formulas, formula_count, times, count, values);
    return view->problem->arena.failed ? NULL : values;
}

const double *pinn_view_misfit(PinnView *view, const PinnSeries *series) {
    PinnPath path = path_of(view);
    double *misfit = new_numbers(view, series->count);
    view->problem->arena.failed |= misfit && !pinn_misfit_along(&path, series, misfit);
    return view->problem->arena.failed ? NULL : misfit;
}

static void sample_band(PinnView *view, PinnShown *shown) {
    double *lower = new_numbers(view, view->count), *upper = new_numbers(view, view->count);
    for (size_t i = 0; lower && upper && i < view->count; i++) {
        double width = pinn_band_at(&view->context.band, view->times[i], shown->band_column);
        lower[i] = shown->value[i] - width;
        upper[i] = shown->value[i] + width;
    }
    shown->lower = lower;
    shown->upper = upper;
}

bool pinn_view_sample(PinnView *view, const double *times, size_t count, Error *error) {
    PinnProblem *problem = view->problem;
    view->count = count;
    view->times = times;
    Expression *formulas = ARENA_NEW(&problem->arena, Expression, view->shown_count);
    for (size_t i = 0; formulas && i < view->shown_count; i++)
        formulas[i] = view->shown[i].formula;
    const double *values = formulas ? pinn_view_evaluate(view, formulas, (int)view->shown_count, times, count) : NULL;
    for (size_t i = 0; values && i < view->shown_count; i++) {
        PinnShown *shown = &view->shown[i];
        shown->value = values + i * count;
        if (view->context.band.count > 0 && shown->band_column != PINN_NONE)
            sample_band(view, shown);
        if (shown->state != PINN_NONE && shown->order == 0 && problem->states[shown->state].has_reference)
            shown->reference = pinn_view_evaluate(view, &problem->states[shown->state].reference, 1, times, count);
    }
    return !problem->arena.failed || FAIL_NO_MEMORY(error);
}

bool pinn_view_check_points(const PinnView *view, size_t count, const char *pointer, Error *error) {
    if (!query_check_points(view->input, count, pointer, error))
        return false;
    size_t most = view->input->max_points * SERIES_PER_POINT / MAX(view->shown_count, 1);
    return count <= most ||
           FAIL_FIELD(error, pointer, "with %zu series there can be at most %zu points; name fewer in `series`",
                      view->shown_count, most);
}

// A long curve is sampled more sparsely, but not so sparsely that its cycles would alias.
static size_t points_to_draw(const PinnView *view) {
    const PinnCurve *curve = &view->model.curves[view->run];
    size_t windows = curve->knot_count > 0;
    for (size_t i = 1; i < curve->knot_count; i++)
        windows += curve->knots[i] != curve->knots[i - 1];
    size_t smooth = CLAMP(windows * POINTS_PER_WINDOW, FEWEST_POINTS, PINN_MOST_SHOWN);
    size_t affordable = MAX(MOST_DRAWN_VALUES / MAX(view->shown_count, 1), FEWEST_POINTS);
    return MIN(MAX(windows * FEWEST_PER_WINDOW, smooth), affordable);
}

bool pinn_view_sample_evenly(PinnView *view, Error *error) {
    const json_t *parameters = view->input->parameters;
    double start = pinn_view_run(view)->start, end = pinn_view_run(view)->end;
    double from = json_number_at(parameters, "from", start), to = json_number_at(parameters, "to", end);
    if (from < start || to > end || from >= to)
        return FAIL_FIELD(error, to > end ? "/to" : "/from",
                          "from and to must be in order and within the domain, [%.15g, %.15g]", start, end);
    if (!pinn_view_check_points(view, (size_t)json_number_at(parameters, "points", 0), "/points", error))
        return false;
    size_t count = (size_t)json_number_at(parameters, "points", (double)points_to_draw(view));
    double *times = new_numbers(view, count);
    if (!times)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        times[i] = evenly_spaced(from, to, count, i);
    return pinn_view_sample(view, times, count, error);
}

// A job from 0.1.0 has titles only where its spec picked the columns by them.
const char *pinn_view_title(const PinnView *view, const char *name) {
    const json_t *titles = view->context.titles ? view->context.titles : json_at(view->input->spec, "data.columns");
    return json_string_value(json_object_get(titles, name));
}

PinnTimes pinn_view_collocation(PinnView *view) {
    return view->model.method->collocation(&view->model, view->input->spec, view->run, &view->problem->arena);
}

PinnTimes pinn_view_set_aside(PinnView *view, const char *name) {
    PinnTimes aside = {0};
    if (view->result)
        aside.times = (double *)pinn_context_numbers(&view->context, pinn_run_tensor(view->run, "aside.", name).text,
                                                     &view->problem->arena, &aside.count);
    return aside;
}
