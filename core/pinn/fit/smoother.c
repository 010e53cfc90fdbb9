#include "core/pinn/fit/smoother.h"

#include <math.h>

#include "core/base/numbers.h"

enum { MOST_TERMS = 6, PROBES = 24, FIRST_SPAN = 8, MOST_SPAN = 4000 };

#define SPAN_GROWTH 1.5
#define CLEARLY_WORSE 1.5 // a score this far over the best ends the search for a span
// Noise that is correlated from row to row passes for signal, and in a finely sampled series its slopes swamp the
// signal's. It shows by a score that levels off with the span, far above its least, or while the slopes fall.
enum { FINELY_SAMPLED = 2000 }; // rows
#define LEVEL 1.25              // times the last score
#define STEEP 2.0               // the same: filtered noise rises so at first, but so does a small, fast mode
#define FALLING_SLOPES 0.85     // of those at the span chosen so far
#define SMALL_NOISE 0.35        // of the spread
#define RIDGE 1e-13             // for rows that repeat a time

// A polynomial in (t - centre) / reach.
typedef struct {
    int terms;
    double centre, reach, coefficients[MOST_TERMS];
    size_t first;
} Regression;

// The `span` rows that are nearest in time.
static size_t first_row(const PinnSeries *series, size_t span, double time) {
    size_t low = 0, high = series->count - span;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (time - series->times[middle] > series->times[middle + span] - time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The normal equations of a polynomial have the matrix moments[i + j]. Gaussian elimination needs no pivots there.
static void solve_moments(const double *moments, int terms, double *right) {
    double matrix[MOST_TERMS][MOST_TERMS];
    for (int i = 0; i < terms; i++)
        for (int j = 0; j < terms; j++)
            matrix[i][j] = moments[i + j] + (i == j && i > 0 ? RIDGE * moments[0] : 0);
    for (int i = 0; i < terms; i++)
        for (int below = i + 1; below < terms; below++) {
            double factor = matrix[i][below] / matrix[i][i];
            for (int j = below; j < terms; j++)
                matrix[below][j] -= factor * matrix[i][j];
            right[below] -= factor * right[i];
        }
    for (int i = terms - 1; i >= 0; i--) {
        for (int j = i + 1; j < terms; j++)
            right[i] -= matrix[i][j] * right[j];
        right[i] /= matrix[i][i];
    }
}

static Regression regress(const PinnSeries *series, size_t span, double time) {
    size_t first = first_row(series, span, time);
    const double *times = series->times + first, *values = series->values + first;
    double moments[2 * MOST_TERMS] = {0}, half = (times[span - 1] - times[0]) / 2;
    Regression fit = {.terms = (int)MIN(MOST_TERMS, series->count / 2 + 1),
                      .centre = times[0] + half,
                      .reach = half > 0 ? half : 1,
                      .first = first};
    for (size_t row = 0; row < span; row++) {
        double u = (times[row] - fit.centre) / fit.reach, value = values[row] - values[0], square = u * u;
        double powers[MOST_TERMS] = {1, u, square, square * u, square * square, square * square * u};
        double sixth = powers[3] * powers[3];
        for (int n = 0; n < MOST_TERMS; n++) {
            moments[n] += powers[n];
            moments[MOST_TERMS + n] += powers[n] * sixth;
            fit.coefficients[n] += powers[n] * value;
        }
    }
    solve_moments(moments, fit.terms, fit.coefficients);
    fit.coefficients[0] += values[0];
    return fit;
}

static double derivative(const Regression *fit, int order, double time) {
    double u = (time - fit->centre) / fit->reach, sum = 0;
    for (int n = fit->terms - 1; n >= order; n--) {
        double term = fit->coefficients[n];
        for (int i = 0; i < order; i++)
            term *= (n - i) / fit->reach;
        sum = sum * u + term;
    }
    return sum;
}

// Returns Akaike's final prediction error, which cross-validation would estimate with more scatter.
static double probe(const PinnSeries *series, size_t span, SeriesSmoother *smoother) {
    double squares = 0, slopes = 0, terms = 0, rows = (double)span;
    for (size_t i = 0; i < PROBES; i++) {
        double time = series->times[(2 * i + 1) * series->count / (2 * (size_t)PROBES)];
        Regression fit = regress(series, span, time);
        for (size_t row = fit.first; row < fit.first + span; row++) {
            double residual = (derivative(&fit, 0, series->times[row]) - series->values[row]) / series->spread;
            squares += residual * residual / PROBES;
        }
        double slope = derivative(&fit, 1, time) / series->spread;
        slopes += slope * slope / PROBES;
        terms = fit.terms;
    }
    double variance = squares / fmax(rows - terms, 1);
    *smoother = (SeriesSmoother){
        .series = series, .span = span, .noise = sqrt(variance) * series->spread, .rate = sqrt(slopes)};
    return variance * (1 + terms / rows);
}

static SeriesSmoother choose_span(const PinnSeries *series, bool is_one_mode) {
    SeriesSmoother best, tried;
    size_t span = MIN(FIRST_SPAN, series->count);
    double least = probe(series, span, &best), last = least;
    bool was_steep = false;
    while (span < MIN(series->count, MOST_SPAN)) {
        span = MIN((size_t)(SPAN_GROWTH * (double)span), series->count);
        double score = probe(series, span, &tried);
        was_steep |= score > STEEP * last;
        bool may_be_noise = series->count >= FINELY_SAMPLED && tried.noise < SMALL_NOISE * series->spread &&
                            (is_one_mode || !was_steep);
        if (score > CLEARLY_WORSE * least && !may_be_noise)
            break;
        if (score < least || (may_be_noise && score < LEVEL * last &&
                              (tried.rate < FALLING_SLOPES * best.rate || tried.noise > STEEP * best.noise)))
            best = tried;
        least = fmin(least, score);
        last = score;
    }
    return best;
}

// Whether the law is too simple to put a fast ripple on a slow motion.
static bool has_one_mode(const PinnProblem *problem) {
    Arena arena = {0};
    const bool *parts = expressions_parts_of(&problem->pool, problem->residuals, problem->state_count, &arena);
    bool is_driven = problem->input_count > 0;
    for (int i = 0; parts && i < problem->pool.count; i++)
        is_driven |=
            parts[i] && problem->pool.nodes[i].operation == OP_VARIABLE && problem->pool.nodes[i].variable == PINN_TIME;
    arena_free(&arena);
    return !is_driven && pinn_problem_freedom(problem) <= 2;
}

bool smoother_init(Smoother *smoother, const PinnProblem *problem, int run, Arena *arena) {
    const PinnRun *it = &problem->runs[run];
    *smoother = (Smoother){.problem = problem,
                           .series = ARENA_NEW(arena, SeriesSmoother, it->series_count),
                           .of_state = ARENA_NEW(arena, int, problem->state_count)};
    if (arena->failed)
        return false;
    for (int state = 0; state < problem->state_count; state++)
        smoother->of_state[state] = PINN_NONE;
    for (int i = 0; i < it->series_count; i++) {
        const PinnObservable *observable = &problem->observables[it->series[i].observable];
        smoother->series[i] =
            choose_span(&it->series[i], it->series[i].count >= FINELY_SAMPLED && has_one_mode(problem));
        int *plainest = observable->state == PINN_NONE ? NULL : &smoother->of_state[observable->state];
        if (plainest && (*plainest == PINN_NONE ||
                         observable->order < problem->observables[it->series[*plainest].observable].order))
            *plainest = i;
    }
    return true;
}

static void evaluate(const void *model, const double *times, size_t count, double *values) {
    const Smoother *smoother = model;
    const PinnProblem *problem = smoother->problem;
    for (size_t i = 0; i < count; i++)
        for (int state = 0; state < problem->state_count; state++, values += problem->orders) {
            for (int order = 0; order < problem->orders; order++)
                values[order] = NAN;
            if (smoother->of_state[state] == PINN_NONE)
                continue;
            const SeriesSmoother *it = &smoother->series[smoother->of_state[state]];
            double time = CLAMP(times[i], it->series->times[0], it->series->times[it->series->count - 1]);
            Regression fit = regress(it->series, it->span, time);
            int measured = problem->observables[it->series->observable].order;
            for (int order = measured; order < problem->orders; order++)
                values[order] = derivative(&fit, order - measured, time);
        }
}

PinnCurve smoother_curve(const Smoother *smoother) {
    return (PinnCurve){.model = smoother, .evaluate = evaluate};
}
