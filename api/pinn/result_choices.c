// The other jobs that a result points to: its suggestions, and the solutions that fit as well.
#include <math.h>

#include "api/pinn/result.h"
#include "api/pinn/source.h"
#include "api/spec/build.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/pinn/terms/terms.h"

enum { CURVE_POINTS = 101 };

json_t *pinn_result_suggestions(const json_t *spec, const PinnOutcome *outcome) {
    json_t *list = json_array();
    for (int i = 0; outcome->suggestions && i < outcome->suggestions->count; i++) {
        const PinnSuggestion *suggestion = &outcome->suggestions->items[i];
        json_t *patch = pinn_spec_patch(spec, &outcome->fit->problem->source, &suggestion->source);
        list = json_appended(list, json_pack("{ss so}", "summary", suggestion->summary, "patch", patch));
    }
    return list;
}

// The shared unknown that tells two minima apart most clearly, or PINN_NONE.
static int most_different(const PinnFit *fit, const double *other) {
    int best = PINN_NONE;
    double widest = 0;
    for (int i = 0; i < (int)fit->problem->source.unknown_count; i++) {
        int parameter = pinn_parameter(fit->problem, i, 0);
        double own = fit->parameters[parameter], error = fit->estimates ? fit->estimates[parameter].error : NAN;
        double apart = fabs(own - other[parameter]) / (error > 0 ? error : fabs(own) + fabs(other[parameter]));
        if (!fit->problem->unknowns[i].per_run && apart > widest) {
            widest = apart;
            best = i;
        }
    }
    return best;
}

// Guesses at the other minimum, and a bound halfway to this one.
static json_t *patch_towards(const json_t *spec, const PinnFit *fit, const double *other, int telling) {
    const PinnProblem *problem = fit->problem;
    Arena arena = {0};
    PinnSource source = problem->source;
    PinnUnknownSource *unknowns = arena_copy(&arena, source.unknowns, source.unknown_count, sizeof *unknowns);
    if (!unknowns)
        return NULL;
    for (int i = 0; i < (int)source.unknown_count; i++)
        if (!unknowns[i].per_run)
            unknowns[i].guess = CLAMP(other[pinn_parameter(problem, i, 0)], unknowns[i].min, unknowns[i].max);
    double own = fit->parameters[pinn_parameter(problem, telling, 0)], wanted = unknowns[telling].guess;
    *(wanted > own ? &unknowns[telling].min : &unknowns[telling].max) = (own + wanted) / 2;
    source.unknowns = unknowns;
    json_t *patch = pinn_spec_patch(spec, &problem->source, &source);
    arena_free(&arena);
    return patch;
}

static json_t *write_curve(const PinnProblem *problem, const PinnNetwork *network) {
    size_t stride = (size_t)problem->state_count * problem->orders;
    double times[CURVE_POINTS], column[CURVE_POINTS];
    Arena arena = {0};
    double *values = ARENA_NEW(&arena, double, CURVE_POINTS *stride);
    if (!values)
        return NULL;
    for (size_t i = 0; i < CURVE_POINTS; i++)
        times[i] = evenly_spaced(problem->runs[0].start, problem->runs[0].end, CURVE_POINTS, i);
    PinnCurve curve = pinn_network_curve(network);
    curve.evaluate(curve.model, times, CURVE_POINTS, values);
    json_t *table = json_pack("{so}", "t", json_finite_list(times, CURVE_POINTS));
    for (int state = 0; state < problem->state_count; state++) {
        for (size_t i = 0; i < CURVE_POINTS; i++)
            column[i] = values[i * stride + (size_t)state * problem->orders];
        table = json_with(table, problem->states[state].name, json_finite_list(column, CURVE_POINTS));
    }
    arena_free(&arena);
    return table;
}

static json_t *write_alternative(const json_t *spec, const PinnFit *fit, const PinnAlternative *other) {
    const PinnProblem *problem = fit->problem;
    json_t *values = json_object();
    for (int i = 0; i < (int)problem->source.unknown_count; i++)
        if (!problem->unknowns[i].per_run)
            values = json_with(values, problem->unknowns[i].name,
                               json_finite(other->parameters[pinn_parameter(problem, i, 0)]));
    json_t *entry = json_pack("{so so*}", "unknowns", values, "chi2",
                              problem->observable_count > 0 ? json_real(other->chi2) : NULL);
    if (other->network)
        return json_with(entry, "curve", write_curve(problem, other->network));
    int telling = most_different(fit, other->parameters);
    return telling == PINN_NONE ? entry
                                : json_with(entry, "patch", patch_towards(spec, fit, other->parameters, telling));
}

static json_t *write_rival(const PinnProblem *problem, const PinnDiscovery *discovery) {
    json_t *equations = json_array();
    for (int equation = 0; equation < problem->state_count; equation++) {
        json_t *terms = json_array();
        for (size_t i = 0; i < discovery->rival_count; i++)
            if (discovery->rivals[i].equation == equation)
                terms = json_appended(terms, json_string(discovery->rivals[i].formula));
        equations = json_appended(equations, terms);
    }
    return json_pack("{so}", "terms", equations);
}

json_t *pinn_result_alternatives(const json_t *spec, const PinnOutcome *outcome) {
    const PinnFit *fit = outcome->fit;
    json_t *list = json_array();
    if (outcome->discovery && outcome->discovery->rival_count > 0)
        list = json_appended(list, write_rival(fit->problem, outcome->discovery));
    for (int i = 0; i < fit->alternative_count; i++)
        list = json_appended(list, write_alternative(spec, fit, &fit->alternatives[i]));
    return list;
}
