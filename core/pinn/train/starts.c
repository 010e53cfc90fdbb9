#include "core/pinn/train/starts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/judge/misfit.h"
#include "core/pinn/numerics.h"
#include "core/pinn/train/sketch.h"

enum {
    CELLS_PER_PERIOD = 4,
    FEWEST_CELLS = 4,
    CELLS_PER_MEASUREMENT = 2,
    POINTS_PER_CELL = 4,
    FEWEST_POINTS = 128,
    MOST_POINTS = 1024,
    HELD_ITERATIONS = 2,
    MATCHES_PER_VIEW = 3,
    RANDOM_STARTS_PER_VIEW = 12,
    DENSE_POINTS_PER_PERIOD = 6,
    FEWEST_DENSE_POINTS = 30,
};

#define CAUTIOUS_RADIUS 0.3 // for the first steps while a state is hidden
#define HIDDEN_WEIGHT 4     // any lower, and a hidden state is free to follow the noise
#define FAITHFUL_SKETCH 0.03
#define SAME_START 0.1   // of the leading terms
#define EARLIER_FITS 0.3 // an earlier curve that misses by less than this share of the spread is worth keeping

// Ways to sketch the data.
static const struct {
    double cell_factor, stiffness;
    bool around_peak; // keep only frequencies near the strongest, which bridges sparse data and gaps
} VIEWS[] = {{1, 0.1}, {1, 3, true}, {4, 0.1}};

size_t cells_for(double frequency, double span, size_t max_windows) {
    double cells = ceil(CELLS_PER_PERIOD * frequency * span / (2 * M_PI) - 1e-6);
    return (size_t)fmax(FEWEST_CELLS, fmin(cells, (double)max_windows / 2));
}

// An earlier curve on its own knots, if they cover the span.
static bool keep_earlier(Starts *starts, const PinnCurve *curve, double start, double end) {
    if (!curve || !curve->knots || curve->knots[0] > start || curve->knots[curve->knot_count - 1] < end ||
        curve->knot_count > starts->max_windows)
        return true;
    Buffer knots = {0};
    list_add(&knots, start);
    for (size_t i = 1; i + 1 < curve->knot_count; i++)
        if (curve->knots[i] - start > (curve->knots[i + 1] - curve->knots[i - 1]) / 8 &&
            end - curve->knots[i] > (curve->knots[i + 1] - curve->knots[i - 1]) / 8)
            list_add(&knots, curve->knots[i]);
    list_add(&knots, end);
    if (!knots.failed)
        starts->earlier =
            pinn_network_from_curve(starts->fit->problem->state_count, list_items(&knots), list_count(&knots), curve);
    buffer_free(&knots);
    return starts->earlier != NULL;
}

static VariableSet hidden_variables(const PinnProblem *problem) {
    VariableSet hidden = 0;
    for (int state = 0; state < problem->state_count; state++)
        hidden |= state_is_seen(problem, state) ? 0 : pinn_variables_of(state);
    return hidden;
}

// A state without data starts at its stated value or, for want of better, at the size of those with data.
static void choose_levels(Starts *starts) {
    const PinnProblem *problem = starts->fit->problem;
    for (int state = 0; state < problem->state_count; state++) {
        double stated = stated_value(starts->fit, state),
               seen = hypot(problem->series[0].mean, problem->series[0].spread);
        starts->levels[state] = fabs(stated) > 0 ? stated : seen;
        starts->has_hidden_state |= !state_is_seen(problem, state);
    }
}

bool starts_init(Starts *starts, Fit *fit, double start, double end, const PinnCurve *curve, const double *unknowns) {
    PinnProblem *problem = fit->problem;
    *starts = (Starts){.fit = fit, .max_windows = fit_max_windows(problem, pinn_problem_measurements(problem))};
    if (!roles_init(&starts->roles, problem, &fit->equations, &fit->switches, &starts->arena))
        return false;
    starts->roles.start = start;
    starts->roles.end = end;
    for (int i = 0; i < problem->unknown_count; i++) {
        const PinnUnknown *unknown = &problem->unknowns[i];
        starts->given.of[i] =
            unknowns && isfinite(unknowns[i]) ? CLAMP(unknowns[i], unknown->min, unknown->max) : unknown->guess;
    }
    choose_levels(starts);
    if (!spectrum_of_data(problem, end - start, &starts->roles.spectrum))
        return false;
    starts->has_gap = gap_find(problem, starts->roles.spectrum.peaks[0], &starts->gap);
    return keep_earlier(starts, curve, start, end);
}

void starts_free(Starts *starts) {
    pinn_network_free(starts->earlier);
    pinn_network_free(starts->sketch);
    arena_free(&starts->view_arena);
    arena_free(&starts->arena);
}

bool starts_tried_likeliest(const Starts *starts) {
    return starts->view > 1 || starts->taken == starts->queued;
}

bool starts_are_doubtful(const Starts *starts) {
    const Roles *roles = &starts->roles;
    const PinnProblem *problem = starts->fit->problem;
    double periods = roles->spectrum.peaks[0] * (roles->end - roles->start) / (2 * M_PI);
    bool sparse = false;
    for (int i = 0; i < problem->series_count; i++)
        sparse |= (double)problem->series[i].count < fmax(DENSE_POINTS_PER_PERIOD * periods, FEWEST_DENSE_POINTS);
    return sparse || starts->has_hidden_state || (~roles->linear & (roles->frequencies | roles->timed));
}

// The sketch, with each hidden state swinging about its level, so that all terms have a plausible size.
static void evaluate_imagined(const void *model, const double *times, size_t count, double *values) {
    const Starts *starts = model;
    const PinnProblem *problem = starts->fit->problem;
    double frequency = starts->roles.spectrum.peaks[0];
    pinn_network_curve(starts->sketch).evaluate(starts->sketch, times, count, values);
    for (size_t i = 0; i < count; i++)
        for (int state = 0; state < problem->state_count; state++, values += PINN_ORDERS) {
            if (state_is_seen(problem, state))
                continue;
            double swing = (starts->levels[state] != 0 ? starts->levels[state] : 1) / 2,
                   phase = frequency * (times[i] - starts->roles.start) + state;
            values[0] += swing * sin(phase);
            values[1] += swing * frequency * cos(phase);
            values[2] -= swing * frequency * frequency * sin(phase);
        }
}

// Limits matching to the equations whose states all have data. Returns the unknowns in those.
static UnknownSet match_seen_equations(Starts *starts) {
    const Law *law = &starts->fit->equations;
    VariableSet hidden = hidden_variables(law->problem), matched = 0;
    for (int i = 0; i < law->count; i++) {
        starts->matching.counts[i] = !(law->uses[i] & hidden);
        matched |= starts->matching.counts[i] ? law->uses[i] : 0;
    }
    return pinn_unknowns_in(law->problem, matched);
}

// Queues up to `most` guesses that keep the unknowns outside `free` as they are.
static void queue_matches(Starts *starts, UnknownSet free, Guess guess, int most) {
    Guess matches[MOST_MATCHES] = {guess};
    UnknownSet matched = match_seen_equations(starts) & free;
    int count = matched ? guess_by_matching(&starts->roles, &starts->matching, matched, guess, matches) : 1;
    starts->unmatched = free & ~matched;
    for (int i = 0; i < MIN(count, most) && starts->queued < MOST_QUEUED; i++) {
        guess_by_size(&starts->roles, &starts->matching, starts->unmatched, &matches[i]);
        starts->queue[starts->queued++] = (Start){matches[i]};
    }
}

// Near resonance, the drive and the natural frequency can trade places, and in noise matching cannot tell which is
// which. So the drive is also pinned at each peak of the data, and on either side of the strongest.
static void queue_frequencies(Starts *starts, int index, Guess guess) {
    static const double OFFSETS[] = {-0.5, 0.5, -1.5, 1.5, -3, 3}; // half cycles across the data
    const Roles *roles = &starts->roles;
    const PinnUnknown *unknown = &starts->fit->problem->unknowns[index];
    for (size_t i = 0; i < COUNT_OF(OFFSETS) + SPECTRUM_PEAKS - 1 && starts->queued < MOST_QUEUED; i++) {
        double rate = i < COUNT_OF(OFFSETS) ? roles->spectrum.peaks[0] + OFFSETS[i] * M_PI / (roles->end - roles->start)
                                            : roles->spectrum.peaks[i - COUNT_OF(OFFSETS) + 1];
        guess.of[index] = value_for_rate(roles, starts->fit->problem, index, &guess, rate);
        if (rate > 0 && guess.of[index] >= unknown->min && guess.of[index] <= unknown->max) {
            queue_matches(starts, roles->used & ~roles->frequencies, guess, 1);
            starts->queue[starts->queued - 1].pinned = unknown_bit(index);
        }
    }
}

// A hidden oscillator shows only near its own frequency, so its private unknowns are also tried at a ladder of sizes.
static void queue_hidden_rates(Starts *starts, Guess guess) {
    static const double FACTORS[] = {3, 6, 2, 4.2, 10};
    const Law *law = &starts->fit->equations;
    VariableSet hidden_bends = 0, shared = 0;
    for (int state = 0; state < law->count; state++)
        hidden_bends |= hidden_variables(law->problem) & variable_bit(pinn_state_variable(state, 2));
    for (int i = 0; i < law->count; i++)
        shared |= law->uses[i] & hidden_bends ? 0 : law->uses[i];
    UnknownSet own = starts->unmatched & ~pinn_unknowns_in(law->problem, shared);
    for (size_t i = 0; own && law->problem->series_count > 0 && i < COUNT_OF(FACTORS) && starts->queued < MOST_QUEUED;
         i++) {
        Start *start = &starts->queue[starts->queued++];
        *start = (Start){guess, own};
        guess_scale(law->problem, own, FACTORS[i], &start->guess);
    }
}

static void queue_guesses(Starts *starts, Guess plain) {
    UnknownSet free = starts->roles.used;
    Guess given = plain;
    bool any_given = false;
    for (int i = 0; i < starts->fit->problem->unknown_count; i++)
        if (!isnan(starts->given.of[i])) {
            given.of[i] = starts->given.of[i];
            free &= ~unknown_bit(i);
            any_given = true;
        }
    starts->queued = starts->taken = 0;
    if (any_given && starts->view == 1)
        queue_matches(starts, free, given, 1);
    queue_matches(starts, starts->roles.used, plain, MATCHES_PER_VIEW);
    for (UnknownSet rest = starts->view == 1 ? starts->roles.frequencies : 0; rest; rest &= rest - 1)
        queue_frequencies(starts, __builtin_ctz(rest), starts->queue[0].guess);
    if (starts->view == 1)
        queue_hidden_rates(starts, starts->queue[0].guess);
}

// Sketches the data, and readies matching on that. `plain` gets the values that a search for the unknowns begins from.
static bool sketch_view(Starts *starts, int index, Guess *plain) {
    Fit *fit = starts->fit;
    const Roles *roles = &starts->roles;
    double peak = roles->spectrum.peaks[0], frequency = VIEWS[index].around_peak ? peak : roles->spectrum.highest;
    size_t cells = cells_for(VIEWS[index].cell_factor * frequency, roles->end - roles->start, starts->max_windows);
    if (fit->problem->series_count > 0)
        cells = MIN(cells, FEWEST_CELLS + CELLS_PER_MEASUREMENT * pinn_problem_measurements(fit->problem));
    SketchPlan plan = {roles->start, roles->end, cells, VIEWS[index].stiffness, VIEWS[index].around_peak ? peak : 0,
                       peak};
    guess_plainly(roles, fit->problem, plain);
    memcpy(fit->unknowns, plain->of, sizeof plain->of);
    pinn_network_free(starts->sketch);
    arena_free(&starts->view_arena);
    starts->sketch = NULL;
    if (sketch_draw(fit, &plan, starts->levels))
        starts->sketch = starts->has_gap ? gap_bridge(fit->network, &starts->gap, &fit->problem->series[0])
                                         : pinn_network_copy(fit->network);
    if (!starts->sketch)
        return false;
    memcpy(plain->of, fit->unknowns, sizeof plain->of);
    PinnCurve imagined = {starts, evaluate_imagined, starts->sketch->knots, starts->sketch->windows};
    int points = (int)CLAMP(POINTS_PER_CELL * cells, FEWEST_POINTS, MOST_POINTS);
    if (!matching_init(&starts->matching, &fit->equations, &imagined, points, &starts->view_arena))
        return false;
    matching_weigh(&starts->matching, plain);
    guess_wake(roles, &starts->matching, plain);
    return true;
}

// An equation such as x' = v tells how large a hidden state is. Returns whether any did.
static bool infer_levels(Starts *starts, const Guess *plain) {
    PinnProblem *problem = starts->fit->problem;
    const Law *law = &starts->fit->equations;
    bool inferred = false;
    for (int state = 0; state < law->count; state++)
        for (int i = 0; i < law->count && !state_is_seen(problem, state); i++) {
            int variable = pinn_state_variable(state, 0);
            Expression factor = expression_derivative(&problem->pool, law->residuals[i], variable);
            double level = 1 / matching_sensitivity(&starts->matching, i, variable, plain);
            if (!(law->uses[i] & hidden_variables(problem) & ~variable_bit(variable)) && isfinite(level) &&
                !expression_uses(&problem->pool, factor, pinn_unknown_variables(problem))) {
                starts->levels[state] = level;
                inferred = true;
            }
        }
    return inferred;
}

static bool draw_view(Starts *starts, int index) {
    Guess plain = {0};
    if (!sketch_view(starts, index, &plain) ||
        (starts->view == 0 && infer_levels(starts, &plain) && !sketch_view(starts, index, &plain)))
        return false;
    if (starts->view == 0)
        starts->sketch_cost = starts->fit->cost.data;
    starts->sized = plain;
    starts->view++;
    queue_guesses(starts, plain);
    starts->fit->work += starts->matching.work;
    return true;
}

bool starts_begin(Starts *starts, PinnNetwork *network, const Guess *guess, double weight) {
    Fit *fit = starts->fit;
    if (!fit_adopt(fit, network))
        return false;
    memcpy(fit->unknowns, guess->of, sizeof guess->of);
    fit_set_resolution(fit, fit->network->windows - 1);
    fit_rescale(fit);
    fit->weight = fit->problem->series_count > 0 ? weight : DESCENT_FIRM_WEIGHT;
    fit->trust = (Trust){starts->has_hidden_state && fit->problem->series_count > 0 ? CAUTIOUS_RADIUS : INFINITY};
    fit->follows_breaks = false;
    for (int state = 0; state < fit->problem->state_count; state++) {
        double stated = fabs(stated_value(fit, state));
        fit->ridges[state] = 0;
        // Growth from a tiny stated value is decided while the state is still tiny.
        fit->least_scales[state] =
            stated > 0 && stated < LEAST_RANGE * fit->scales[state] && fit->problem->states[state].order == 1
                ? stated
                : INFINITY;
    }
    return true;
}

static bool begin_from_earlier(Starts *starts, bool *found) {
    PinnNetwork *earlier = starts->earlier;
    PinnCurve curve = pinn_network_curve(earlier);
    starts->earlier = NULL;
    *found = pinn_network_is_valid(earlier) && misfit_of(starts->fit->problem, &curve).share < EARLIER_FITS;
    for (int i = 0; i < starts->fit->problem->unknown_count; i++)
        *found &= !isnan(starts->given.of[i]);
    if (*found)
        return starts_begin(starts, earlier, &starts->given, DESCENT_FIRM_WEIGHT);
    pinn_network_free(earlier);
    return true;
}

static bool was_tried(Starts *starts, const Guess *guess) {
    for (int i = 0; i < starts->remembered_count; i++)
        if (matching_distance(&starts->matching, guess, &starts->remembered[i]) < SAME_START)
            return true;
    return false;
}

// Bends each hidden state into a random arch, for equations with several solutions or none near the sketch.
static void shake(const Starts *starts, PinnNetwork *network, Random *random) {
    for (int state = 0; state < network->states; state++) {
        double height = (starts->levels[state] != 0 ? starts->levels[state] : 1) * random_normal(random) *
                        pow(10, random_uniform(random, -1, 1));
        for (size_t window = 1; window + 1 < network->windows && !state_is_seen(starts->fit->problem, state); window++)
            pinn_network_weights(network, window, state)[0] +=
                height * sin(M_PI * (double)window / (double)(network->windows - 1));
    }
}

static bool begin_at_random(Starts *starts, Descent *descent) {
    const PinnProblem *problem = starts->fit->problem;
    int round = starts->random_count++;
    // Hidden states need the faithful sketch; what defeats matching otherwise is sparse data, which the other suits.
    if (round % RANDOM_STARTS_PER_VIEW == 0) {
        bool faithful = (round / RANDOM_STARTS_PER_VIEW + starts->has_hidden_state) % 2 || problem->series_count == 0;
        if (!draw_view(starts, faithful ? 0 : 1))
            return false;
        guess_by_size(&starts->roles, &starts->matching, starts->roles.used, &starts->sized);
        starts->taken = starts->queued;
    }
    Random random = random_seeded(0, round);
    // Every other start is near the best fit; the rest are around the natural sizes, by turns narrowly and widely.
    static const double DECADES[][2] = {{-1, 1}, {-2, 1}, {-0.5, 0.5}};
    int turn = round % 2 && starts->best_cost > 0 ? 2 : round / 2 % 2;
    Guess guess = turn == 2 ? starts->best : starts->unmatched ? starts->queue[0].guess : starts->sized;
    for (int i = 0; round % 4 == 1 && i < problem->unknown_count; i++) // its mirror image may have positive constants
        guess.of[i] = problem->unknowns[i].max > fabs(guess.of[i]) ? fabs(guess.of[i]) : guess.of[i];
    guess_at_random(&starts->roles, problem, starts->unmatched ? starts->unmatched : starts->roles.used, DECADES[turn],
                    &random, &guess);
    PinnNetwork *network = pinn_network_copy(starts->sketch);
    if (network && problem->series_count == 0)
        shake(starts, network, &random);
    descent->held_iterations = HELD_ITERATIONS;
    descent->pinned = 0;
    return starts_begin(starts, network, &guess, DESCENT_FIRST_WEIGHT * pow(HIDDEN_WEIGHT, round % 3));
}

// The last, finer view can only help if the first has smoothed away part of what the best fit misses.
static int view_count(const Starts *starts) {
    if (starts->has_hidden_state)
        return 1;
    return (int)COUNT_OF(VIEWS) - (starts->sketch_cost < FAITHFUL_SKETCH * starts->best_cost);
}

bool starts_next(Starts *starts, int most_random, Descent *descent, bool *found) {
    bool has_data = starts->fit->problem->series_count > 0;
    *found = false;
    if (starts->earlier && !begin_from_earlier(starts, found))
        return false;
    if (*found)
        return true;

    while (starts->taken < starts->queued || starts->view < view_count(starts)) {
        if (starts->taken == starts->queued && !draw_view(starts, starts->view))
            return false;
        descent->pinned = starts->queue[starts->taken].pinned;
        const Guess *guess = &starts->queue[starts->taken++].guess;
        if (most_random == 0 && was_tried(starts, guess))
            continue;
        if (starts->remembered_count < MOST_QUEUED)
            starts->remembered[starts->remembered_count++] = *guess;
        *found = true;
        bool hidden = starts->has_hidden_state && has_data;
        descent->held_iterations = hidden ? HELD_ITERATIONS : 0;
        return starts_begin(starts, pinn_network_copy(starts->sketch), guess,
                            hidden || starts->has_gap ? HIDDEN_WEIGHT : DESCENT_FIRST_WEIGHT);
    }
    *found = starts->random_count < most_random;
    return !*found || begin_at_random(starts, descent);
}
