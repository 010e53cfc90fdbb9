// The result's numbers with error bars.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/pinn/result.h"
#include "api/spec/build.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

// Past this many unknowns the whole matrix would dwarf the rest of the result, and each row keeps its strongest.
enum { MOST_CORRELATED = 100, STRONGEST_KEPT = 10 };

static json_t *write_estimate(PinnEstimate estimate) {
    return json_pack("{so so s[oo] so*}", "value", json_finite(estimate.value), "stderr", json_finite(estimate.error),
                     "interval", json_finite(estimate.low), json_finite(estimate.high), "at_bound",
                     estimate.at_bound ? json_true() : NULL);
}

static PinnEstimate bare(double value) {
    return (PinnEstimate){.value = value, .error = NAN, .low = NAN, .high = NAN};
}

static json_t *write_parameter(const PinnFit *fit, int parameter) {
    return write_estimate(fit->estimates ? fit->estimates[parameter] : bare(fit->parameters[parameter]));
}

// With one run, what is its own is shared too.
static bool belongs(const PinnProblem *problem, bool per_run, int run) {
    return run == PINN_NONE ? !per_run || problem->run_count == 1 : per_run;
}

json_t *pinn_result_unknowns(const PinnFit *fit, int run) {
    const PinnProblem *problem = fit->problem;
    json_t *all = json_object();
    for (int i = 0; i < (int)problem->source.unknown_count; i++)
        if (belongs(problem, problem->unknowns[i].per_run, run))
            all = json_with(all, problem->unknowns[i].name,
                            write_parameter(fit, pinn_parameter(problem, i, MAX(run, 0))));
    return all;
}

static bool differs_by_run(PinnProblem *problem, Expression formula) {
    IndexList used = expression_variables(&problem->pool, formula);
    bool differs = false;
    for (int i = 0; i < used.count; i++) {
        int unknown = used.items[i] - pinn_unknown_variable(problem, 0);
        differs |= unknown < 0 || problem->unknowns[unknown].per_run;
    }
    free(used.items);
    return differs;
}

json_t *pinn_result_derived(const PinnFit *fit, int run) {
    PinnProblem *problem = fit->problem;
    json_t *all = json_object();
    for (int i = 0; i < problem->definition_count; i++) {
        const PinnDefinition *definition = &problem->definitions[i];
        if (definition->is_derived && belongs(problem, differs_by_run(problem, definition->formula), run))
            all = json_with(
                all, definition->name,
                write_estimate(fit->derived ? fit->derived[MAX(run, 0) * problem->definition_count + i] : bare(NAN)));
    }
    return all;
}

// NaN for an unknown that has no error, or is not shared.
static double correlation(const PinnFit *fit, int first, int second) {
    const PinnProblem *problem = fit->problem;
    size_t a = problem->unknowns[first].slot, b = problem->unknowns[second].slot, size = problem->shared_count;
    if (!fit->covariance || problem->unknowns[second].per_run || !isfinite(fit->estimates[a].error) ||
        !isfinite(fit->estimates[b].error))
        return NAN;
    double value =
        fit->covariance[a * size + b] / sqrt(fit->covariance[a * size + a]) / sqrt(fit->covariance[b * size + b]);
    return !isfinite(value) ? NAN : a == b ? 1 : CLAMP(value, -1, 1);
}

static json_t *correlations_of(const PinnFit *fit, int unknown) {
    int count = (int)fit->problem->source.unknown_count, room = count;
    double strengths[PINN_MAX_UNKNOWNS], least = 0;
    if (count > MOST_CORRELATED) {
        for (int i = 0; i < count; i++)
            strengths[i] = fmax(fabs(correlation(fit, unknown, i)), 0);
        qsort(strengths, count, sizeof *strengths, compare_doubles);
        room = STRONGEST_KEPT + 1;
        least = strengths[count - room];
    }
    json_t *row = json_object();
    for (int i = 0; i < count && room > 0; i++) {
        double value = correlation(fit, unknown, i);
        if (fit->problem->unknowns[i].per_run || (count > MOST_CORRELATED && !(fabs(value) >= least && value != 0)))
            continue;
        row = json_with(row, fit->problem->unknowns[i].name, json_finite(value));
        room--;
    }
    return row;
}

json_t *pinn_result_correlation(const PinnFit *fit) {
    json_t *rows = json_object();
    for (int i = 0; i < (int)fit->problem->source.unknown_count; i++)
        if (!fit->problem->unknowns[i].per_run)
            rows = json_with(rows, fit->problem->unknowns[i].name, correlations_of(fit, i));
    return rows;
}

static int coefficient_of(const PinnProblem *problem, size_t term) {
    return pinn_parameter(problem, (int)(problem->source.unknown_count + term), 0);
}

json_t *pinn_result_terms(const PinnFit *fit) {
    const PinnSource *source = &fit->problem->source;
    json_t *equations = json_array();
    for (int equation = 0; equation < fit->problem->state_count; equation++) {
        json_t *terms = json_array();
        for (size_t i = 0; i < source->term_count; i++)
            if (source->terms[i].equation == equation)
                terms = json_appended(terms, json_with(write_parameter(fit, coefficient_of(fit->problem, i)), "term",
                                                       json_string(source->terms[i].formula)));
        equations = json_appended(equations, terms);
    }
    return equations;
}

static void write_sum(const PinnFit *fit, int equation, Buffer *out) {
    const PinnSource *source = &fit->problem->source;
    size_t start = out->size;
    for (size_t i = 0; i < source->term_count; i++) {
        double value = fit->parameters[coefficient_of(fit->problem, i)];
        if (source->terms[i].equation != equation)
            continue;
        if (out->size > start)
            buffer_puts(out, value < 0 ? " - " : " + ");
        buffer_printf(out, "%.9g", out->size > start ? fabs(value) : value);
        pinn_write_factor(out, source->terms[i].formula);
    }
    buffer_puts(out, out->size > start ? "" : "0");
}

static json_t *write_equation(const PinnFit *fit, int equation) {
    const char *text = fit->problem->source.equations[equation], *blank = strchr(text, '?');
    if (!blank)
        return json_string(text);
    const char *before = text + strcspn(text, "=") + 1;
    bool is_alone = before + strspn(before, " ") == blank && !blank[1 + strspn(blank + 1, " ")];
    Buffer out = {0};
    buffer_printf(&out, "%.*s%s", (int)(blank - text), text, is_alone ? "" : "(");
    write_sum(fit, equation, &out);
    buffer_printf(&out, "%s%s", is_alone ? "" : ")", blank + 1);
    json_t *written = out.failed ? NULL : json_string(out.data);
    buffer_free(&out);
    return written;
}

json_t *pinn_result_law(const PinnFit *fit) {
    json_t *equations = json_array();
    for (int i = 0; i < fit->problem->state_count; i++)
        equations = json_appended(equations, write_equation(fit, i));
    return equations;
}
