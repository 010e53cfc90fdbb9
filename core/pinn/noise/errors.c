#include "core/pinn/noise/errors.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/student.h"

enum { BAND_NODES = 4096 };

static double inflation_of(const ErrorModel *errors, int parameter) {
    return errors->inflations && parameter >= 0 ? errors->inflations[parameter] : 1;
}

// The variance of something whose slopes by a run's columns these are.
static double variance_of(const ErrorModel *errors, int run, const double *slopes) {
    const Design *design = errors->regression->design;
    const double *covariance = errors->regression->runs[run].covariance;
    int width = design_width(design, run), count = design->runs[run].own + design->fitted;
    double variance = 0, weight = 0, inflated = 0;
    for (int i = 0; i < count; i++) {
        for (int j = 0; slopes[i] != 0 && j < count; j++)
            variance += slopes[i] * covariance[i * width + j] * slopes[j];
        int parameter = design_unknown(design, run, i);
        double own = parameter >= 0 ? slopes[i] * slopes[i] * covariance[i * width + i] : 0;
        weight += own;
        inflated += own * inflation_of(errors, parameter);
    }
    return fmax(variance, 0) * (weight > 0 ? inflated / weight : 1); // each unknown's inflation, by its share
}

static void set_error(PinnEstimate *estimate, double value, double variance, double quantile) {
    estimate->value = value;
    if (estimate->undetermined || !(variance > 0))
        return;
    estimate->error = sqrt(variance);
    estimate->low = value - quantile * estimate->error;
    estimate->high = value + quantile * estimate->error;
}

static void write_covariance(PinnFit *fit, const ErrorModel *errors) {
    int count = fit->problem->shared_count;
    regression_covariance(errors->regression, count, fit->covariance);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            fit->covariance[i * count + j] *= sqrt(inflation_of(errors, i) * inflation_of(errors, j));
}

// Adds a formula's slopes by the unknowns to their columns.
static void add_direct_slopes(const PinnProblem *problem, const Design *design, int run, const Jacobian *formulas,
                              int formula, int point, double *slopes) {
    for (int k = formulas->first[formula]; k < formulas->first[formula + 1]; k++) {
        int unknown = formulas->partials[k].variable - pinn_unknown_variable(problem, 0);
        for (int c = 0; unknown >= 0 && c < design_width(design, run) - 1; c++)
            if (design_unknown(design, run, c) == pinn_parameter(problem, unknown, run))
                slopes[c] += finite_or_zero(formulas->partials[k].values[point]);
    }
}

static bool write_derived(PinnFit *fit, const ErrorModel *errors, int definition, double quantile) {
    Arena arena = {0};
    PinnProblem *problem = fit->problem;
    const Design *design = errors->regression->design;
    Jacobian formula;
    bool ok = pinn_compile(problem, &problem->definitions[definition].formula, 1, &arena, &formula);
    for (int run = 0; ok && run < problem->run_count; run++) {
        double *slopes = ARENA_NEW(&arena, double, design_width(design, run));
        if (!(ok = slopes != NULL))
            break;
        pinn_set_parameters(problem, run, fit->parameters, formula.program);
        program_run(formula.program, 1);
        add_direct_slopes(problem, design, run, &formula, 0, 0, slopes);
        set_error(&fit->derived[run * problem->definition_count + definition], program_output(formula.program, 0)[0],
                  variance_of(errors, run, slopes), quantile);
    }
    arena_free(&arena);
    return ok;
}

bool errors_of_unknowns(PinnFit *fit, const ErrorModel *errors) {
    const PinnProblem *problem = fit->problem;
    double quantile = student_quantile(0.975, errors->freedom);
    for (int run = 0; run < problem->run_count; run++)
        for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
            int parameter = pinn_parameter(problem, unknown, run);
            const PinnUnknown *it = &problem->unknowns[unknown];
            PinnEstimate *estimate = &fit->estimates[parameter];
            set_error(estimate, fit->parameters[parameter],
                      errors->regression->variances[parameter] * inflation_of(errors, parameter), quantile);
            estimate->at_bound = estimate->value <= it->min || estimate->value >= it->max;
            estimate->low = CLAMP(estimate->low, it->min, estimate->value);
            estimate->high = CLAMP(estimate->high, estimate->value, it->max);
        }
    write_covariance(fit, errors);
    for (int definition = 0; definition < problem->definition_count; definition++)
        if (problem->definitions[definition].is_derived && !write_derived(fit, errors, definition, quantile))
            return false;
    return true;
}

// The columns of a PinnBand.
static bool compile_band(const Rates *rates, Arena *arena, Jacobian *jacobian) {
    PinnProblem *problem = rates->problem;
    int count = 2 * problem->state_count;
    Expression *formulas = ARENA_NEW(arena, Expression, count + problem->definition_count);
    if (!formulas)
        return false;
    for (int i = 0; i < count; i++)
        formulas[i] = expression_variable(&problem->pool, pinn_state_variable(problem, i / 2, i % 2));
    for (int i = 0; i < problem->definition_count; i++)
        formulas[count++] = problem->definitions[i].formula;
    return rates_compile(rates, formulas, count, arena, jacobian);
}

static bool write_band(PinnBand *band, const ErrorModel *errors, const Tangent *tangent, const Jacobian *formulas) {
    Arena arena = {0};
    size_t entries = band->count * band->width;
    Reading reading = {.formulas = formulas,
                       .formula_count = band->width,
                       .count = band->count,
                       .times = band->times,
                       .values = ARENA_NEW(&arena, double, entries),
                       .columns = ARENA_NEW(&arena, double, entries * tangent->width),
                       .stride = tangent->width};
    bool ok = !arena.failed && tangent_read(tangent, &reading, 1);
    double quantile = student_quantile(0.975, errors->freedom);
    for (size_t i = 0; ok && i < entries; i++)
        band->widths[i] =
            finite_or_zero(quantile * sqrt(variance_of(errors, tangent->run, reading.columns + i * tangent->width)));
    arena_free(&arena);
    return ok;
}

bool errors_of_curves(PinnFit *fit, const ErrorModel *errors, const Linearisation *linear) {
    Arena arena = {0};
    Jacobian formulas;
    bool ok = compile_band(&linear->rates, &arena, &formulas);
    for (int run = 0; ok && fit->bands && run < fit->problem->run_count; run++)
        ok = fit->bands[run].count == 0 || write_band(&fit->bands[run], errors, &linear->tangents[run], &formulas);
    arena_free(&arena);
    return ok;
}

// A run's smoother at the nodes of its band.
typedef struct {
    Forced *forced;
    int run, width;
    size_t count;
    size_t *nodes;     // [count]
    double *responses; // [count][size][width], to each column
} BandNodes;

static bool find_responses(const BandNodes *it, Arena *arena) {
    ForcedRun *run = &it->forced->runs[it->run];
    size_t size = run->path->space.size;
    Smoothed nudged = {.means = ARENA_NEW(arena, double, run->path->node_count *size)};
    if (!nudged.means || !forced_smooth_nudged(it->forced, it->run, PINN_NONE, &run->smoothed))
        return false;
    for (int unknown = 0; unknown < it->forced->point.problem->unknown_count; unknown++) {
        if (run->nudges[unknown] == 0)
            continue;
        if (!forced_smooth_nudged(it->forced, it->run, unknown, &nudged))
            return false;
        for (size_t i = 0; i < it->count * size; i++) {
            size_t entry = it->nodes[i / size] * size + i % size;
            it->responses[i * it->width + run->column[unknown]] =
                (nudged.means[entry] - run->smoothed.means[entry]) / run->nudges[unknown];
        }
    }
    return true;
}

// h' P h for the force, and the rest for the unknowns. slopes: [width], scratch.
static double smoother_variance(const BandNodes *it, const ErrorModel *errors, const Jacobian *formulas, int formula,
                                size_t index, double *slopes) {
    const Rates *rates = it->forced->flow->rates;
    size_t size = rates->size;
    const double *covariance = it->forced->runs[it->run].smoothed.covariances + it->nodes[index] * size * size;
    double gradient[KALMAN_MAX_SIZE] = {0}, variance = 0;
    int point = (int)(index % PROGRAM_BATCH);
    for (int k = formulas->first[formula]; k < formulas->first[formula + 1]; k++)
        if (rates->component[formulas->partials[k].variable] != PINN_NONE)
            gradient[rates->component[formulas->partials[k].variable]] =
                finite_or_zero(formulas->partials[k].values[point]);
    memset(slopes, 0, it->width * sizeof *slopes);
    add_direct_slopes(rates->problem, &it->forced->design, it->run, formulas, formula, point, slopes);
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < size; j++)
            variance += gradient[i] * covariance[i * size + j] * gradient[j];
        for (int c = 0; c < it->width; c++)
            slopes[c] += gradient[i] * it->responses[(index * size + i) * it->width + c];
    }
    return fmax(variance, 0) + variance_of(errors, it->run, slopes);
}

static bool write_smoother_band(PinnFit *fit, const ErrorModel *errors, Forced *forced, int run,
                                const Jacobian *formulas) {
    Arena arena = {0};
    const NominalPath *path = forced->runs[run].path;
    BandNodes it = {.forced = forced,
                    .run = run,
                    .width = design_width(&forced->design, run),
                    .count = MIN(path->node_count, BAND_NODES)};
    it.nodes = ARENA_NEW(&arena, size_t, it.count);
    it.responses = ARENA_NEW(&arena, double, it.count * path->space.size * it.width);
    double *slopes = ARENA_NEW(&arena, double, it.width), quantile = student_quantile(0.975, errors->freedom);
    PinnBand band = {.width = formulas->count,
                     .count = it.count,
                     .times = ARENA_NEW(&fit->arena, double, it.count),
                     .widths = ARENA_NEW(&fit->arena, double, it.count * formulas->count)};
    bool ok = !arena.failed && !fit->arena.failed;
    for (size_t i = 0; ok && i < it.count; i++) {
        it.nodes[i] = i * (path->node_count - 1) / (it.count - 1);
        band.times[i] = path->space.times[it.nodes[i]];
    }
    ok = ok && find_responses(&it, &arena);
    pinn_set_parameters(fit->problem, run, fit->parameters, formulas->program);
    for (size_t i = 0; ok && i < it.count; i++) {
        if (i % PROGRAM_BATCH == 0)
            nominal_run(path, forced->flow->rates, formulas, it.nodes + i, (int)MIN(it.count - i, PROGRAM_BATCH));
        for (int formula = 0; formula < band.width; formula++)
            band.widths[i * band.width + formula] =
                finite_or_zero(quantile * sqrt(smoother_variance(&it, errors, formulas, formula, i, slopes)));
    }
    if (ok)
        fit->bands[run] = band;
    arena_free(&arena);
    return ok;
}

bool errors_of_smoother(PinnFit *fit, const ErrorModel *errors, Forced *forced) {
    Arena arena = {0};
    Jacobian formulas;
    if (!fit->bands)
        fit->bands = ARENA_NEW(&fit->arena, PinnBand, fit->problem->run_count);
    bool ok = fit->bands && compile_band(forced->flow->rates, &arena, &formulas);
    for (int run = 0; ok && run < fit->problem->run_count; run++) {
        PinnNetwork *network = nominal_network(forced->runs[run].path, forced->flow, forced->parameters);
        if (network)
            pinn_fit_set_network(fit, run, network);
        ok = network && write_smoother_band(fit, errors, forced, run, &formulas);
    }
    arena_free(&arena);
    return ok;
}
