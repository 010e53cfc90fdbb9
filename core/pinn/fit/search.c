#include "core/pinn/fit/search.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/covariance.h"
#include "core/pinn/fit/descents.h"
#include "core/pinn/fit/rows.h"

enum {
    MATCHING_SEEDS = 3,    // that must agree for a problem to be plain
    ROWS_PER_VARIABLE = 8, // with fewer, no problem is
    DRIVE_ROUNDS = 3,
    DRIVE_TRIES = 6,
    QUICK_STARTS = 6,
    LEAST_STARTS = 30,
    MOST_STARTS = 400,
    CONFIRMING_VISITS = 3,
    SEEDED_CELLS = 300, // that a start other than a guess may take, and this many for each row:
    SEEDED_CELLS_PER_ROW = 4,
};

// Work, as in work.h, after which no new start is tried: once a minimum explains the data, and before that.
#define BUDGET_OF_RIVALS 1.5e8
#define BUDGET 2e9
#define BUDGET_OF_TRACKING 1.5e10 // for each of the first two tries, which are the best hope of a large problem

#define NOISE_EXCESS 1.3  // over the scatter of neighbouring rows: a cost below this explains the data
#define CLOSE_MISFIT 0.1  // of the spread: and so does one this small, where there is but one minimum nearby
#define SMOOTH_ENOUGH 0.3 // of the spread: with more scatter, the rows may be too sparse to show derivatives
#define SMALL_ERROR 0.1   // of an unknown
#define FAR_OFF 0.5       // of the spread: a misfit this large explains nothing
#define SAME_MINIMUM 0.2  // in chi-square
#define SAME_VALUE 0.02   // in the units of a step
#define HOPELESS 1.5      // times the best cost, on part of the data
#define TIE 16            // in chi-square, at this stage
#define GUIDED_GROWTH 100

static const Path *best_path(const Search *search) {
    return search->count > 0 ? &search->candidates[0].path : NULL;
}

static bool is_stopped(const Search *search) {
    return search->shooting->failed || work_is_cut_short(search->shooting->marcher.work);
}

static bool values_agree(const Shooting *shooting, const double *a, const double *b, double share) {
    for (int i = 0; i < shooting->problem->parameter_count; i++)
        if (fabs(a[i] - b[i]) > share * step_unit(a[i], shooting->scales.unknowns[shooting->unknown_of[i]]))
            return false;
    return true;
}

static bool is_same_minimum(const Shooting *shooting, const Path *a, const Path *b) {
    return fabs(a->minimum.cost - b->minimum.cost) < SAME_MINIMUM * path_variance(shooting, a) &&
           values_agree(shooting, path_x(a), path_x(b), SAME_VALUE) &&
           (shooting->measurements > 0 || path_starts_alike(shooting, a, b));
}

// Takes the path over. Of two descents to one minimum the first stays, and so does the first of two that tie exactly.
static void offer(Search *search, Path *path, bool is_chosen) {
    Shooting *shooting = search->shooting;
    Candidate *candidates = search->candidates;
    bool is_new = isfinite(path->minimum.cost);
    if (!search->fallback.segments.size || (search->count == 0 && path->minimum.stop == PINN_CUT_SHORT))
        path_copy(shooting, &search->fallback, path);
    for (int i = 0; i < search->count && is_new; i++)
        if (is_same_minimum(shooting, &candidates[i].path, path)) {
            candidates[i].visits++;
            is_new = false;
        }
    if (!is_new) {
        path_free(path);
        return;
    }
    int place = search->count++;
    double cost = path->minimum.cost + SAME_MINIMUM / 2 * path_variance(shooting, path);
    for (; place > 0 && cost < candidates[place - 1].path.minimum.cost; place--)
        candidates[place] = candidates[place - 1];
    candidates[place] = (Candidate){.path = *path, .visits = 1, .is_chosen = is_chosen};
    if (search->count > MOST_CANDIDATES) {
        int dropped = --search->count - candidates[MOST_CANDIDATES].is_chosen;
        path_free(&candidates[dropped].path);
        candidates[dropped] = candidates[MOST_CANDIDATES];
    }
    if (place == 0) {
        search->next_neighbour = 0;
        search->report(search->context, &candidates[0].path);
    }
}

static Guide guide_of(const Search *search) {
    return (Guide){.curves = search->curves, .levels = search->starts.levels};
}

static double spread_cost(const Shooting *shooting) {
    return shooting->unit * shooting->unit * fmax(1, shooting->measurements);
}

static double far_off_cost(const Shooting *shooting) {
    return FAR_OFF * FAR_OFF * spread_cost(shooting);
}

static double hopeless_cost(const Search *search) {
    const Path *best = best_path(search);
    return best ? HOPELESS * best->minimum.cost + TIE * path_variance(search->shooting, best) : INFINITY;
}

static void try_growing(Search *search, Growing growing, bool is_chosen) {
    Shooting *shooting = search->shooting;
    Guide guide = guide_of(search);
    Path path = {0};
    growing.hopeless = fmin(hopeless_cost(search), is_chosen ? INFINITY : search->noise_cost + far_off_cost(shooting));
    path_lay(shooting, &path, search->starts.parameters, &guide, INFINITY);
    if (shooting->measurements > 0 && !shooting->failed) {
        descend_growing(shooting, &path, &growing);
    } else if (!shooting->failed) {
        path_divide(shooting, &path, &guide, GUIDED_GROWTH);
        descend_whole(shooting, &path);
    }
    offer(search, &path, is_chosen);
}

static void try_tracking(Search *search, bool is_dense, bool is_chosen) {
    Shooting *shooting = search->shooting;
    Guide guide = guide_of(search);
    Path path = {0};
    if (shooting->measurements == 0 || is_stopped(search))
        return;
    descend_tracking(shooting, &path, search->starts.parameters, &guide, is_dense);
    offer(search, &path, is_chosen);
}

// The path's nodes with the starts' parameters.
static void try_from(Search *search, const Path *from, int held, bool is_chosen) {
    Path path = {0};
    path_copy(search->shooting, &path, from);
    if (!search->shooting->failed) {
        memcpy(path_x(&path), search->starts.parameters, search->shooting->problem->parameter_count * sizeof(double));
        if (held == PINN_NONE || descend_holding(search->shooting, &path, held, 2 * hopeless_cost(search)))
            descend_whole(search->shooting, &path);
    }
    offer(search, &path, is_chosen);
}

static bool explains_data(const Search *search) {
    const Shooting *shooting = search->shooting;
    const Path *best = best_path(search);

    double noise_cost = search->noise_cost * (NOISE_EXCESS + 4 / sqrt(fmax(1, shooting->measurements)));
    double close = search->is_plain ? CLOSE_MISFIT : shooting->tolerance;
    return best &&
           best->minimum.cost <= fmin(noise_cost, far_off_cost(shooting)) + close * close * spread_cost(shooting);
}

static bool nodes_suit(const Shooting *shooting, const Shooting *other) {
    for (int run = 0; run < shooting->problem->run_count; run++) {
        const RunPlan *a = &shooting->runs[run], *b = &other->runs[run];
        if (a->anchor != b->anchor || a->last != b->last)
            return false;
        for (int i = 0; i < shooting->system.freedom; i++)
            if ((a->pins[i] == PINN_NONE) != (b->pins[i] == PINN_NONE))
                return false;
    }
    return true;
}

// An earlier fit's minimum, under the starts' parameters.
static void carry_path(Search *search, const Shooting *from, Path *path) {
    size_t old = from->problem->parameter_count, new = search->shooting->problem->parameter_count;
    path_copy(search->shooting, path, &from->best);
    buffer_truncate(&path->x, 0);
    buffer_append(&path->x, search->starts.parameters, new * sizeof(double));
    buffer_append(&path->x, path_x(&from->best) + old, from->best.x.size - old * sizeof(double));
    for (int i = 0; i < path_segment_count(path); i++)
        path_segments(path)[i].offset += new - old;
    search->shooting->failed |= path->x.failed;
}

// Returns whether the user or the caller gave anything to start from.
static bool load_given(Search *search) {
    const PinnProblem *problem = search->shooting->problem;
    const PinnFitOptions *options = search->options;
    bool given = options->from || options->curves || options->effort == PINN_WARM || problem->parameter_count == 0;
    starts_plain(&search->starts, true);
    for (int i = 0; i < problem->parameter_count; i++) {
        const PinnUnknown *unknown = &problem->unknowns[search->shooting->unknown_of[i]];
        if (options->parameters && !isnan(options->parameters[i]))
            search->starts.parameters[i] = CLAMP(options->parameters[i], unknown->min, unknown->max);
        given |= !isnan(unknown->guess) || (options->parameters && !isnan(options->parameters[i]));
    }
    return given;
}

static void try_given(Search *search) {
    Shooting *shooting = search->shooting;
    const PinnFitOptions *options = search->options;
    const PinnCurve *own_curves = search->curves;
    shooting->start_cells = shooting->most_cells;
    if (options->from && nodes_suit(shooting, options->from->shooting)) {
        Path path = {0};
        carry_path(search, options->from->shooting, &path);
        if (!shooting->failed)
            try_from(search, &path, PINN_NONE, true);
        path_free(&path);
        if (search->count > 0)
            return;
    }
    search->curves = options->from ? options->from->curves : options->curves ? options->curves : own_curves;
    try_growing(search, (Growing){.cycles = 1, .nodes_first = search->curves == own_curves}, true);
    if (!explains_data(search))
        try_tracking(search, false, true);
    search->curves = own_curves;
}

// One that could hide a cycle more or less.
static bool has_long_gap(const Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const PinnSeries *series = &problem->runs[run].series[i];
            for (size_t row = 0; row < series->count; row++) {
                double before = row ? series->times[row - 1] : shooting->runs[run].anchor;
                if ((series->times[row] - before) * shooting->scales.rate > 2 * M_PI)
                    return true;
            }
        }
    return false;
}

// A drive at the wrong frequency explains nothing, and no descent leads from there to the right one.
static void match_drives(Search *search, double *best, double least) {
    Starts *starts = &search->starts;
    size_t size = search->shooting->problem->parameter_count * sizeof(double);
    for (int round = 0; round < DRIVE_ROUNDS && !is_stopped(search); round++) {
        Spectrum left_over = matching_left_over(&search->matching, best);
        double before = least;
        for (int i = 0; i < DRIVE_TRIES; i++) {
            memcpy(starts->parameters, best, size);
            starts_tune_drive(starts, left_over.peaks[i % 3 == 2]);
            double cost = matching_descend(&search->matching, starts->parameters);
            if (cost < least)
                memcpy(best, starts->parameters, size);
            least = fmin(least, cost);
        }
        if (least > (1 - CLOSE_MISFIT) * before)
            break;
    }
}

// Leaves the best of a few matchings in the starts.
static void match_first(Search *search) {
    Shooting *shooting = search->shooting;
    const PinnProblem *problem = shooting->problem;
    Starts *starts = &search->starts;
    size_t size = problem->parameter_count * sizeof(double);
    double *best = arena_alloc(&search->arena, 1, size),
           variables = shooting->measurements - spare_measurements(shooting);
    if (!best || !matching_init(&search->matching, shooting, search->curves, &search->arena)) {
        shooting->failed = true;
        return;
    }
    starts_plain(starts, true);
    if (search->matching.usable_count == 0)
        return;
    double least = matching_descend(&search->matching, starts->parameters);
    memcpy(best, starts->parameters, size);
    if (shooting->scales.is_driven && problem->runs[0].series_count > 0)
        match_drives(search, best, least);
    search->is_plain = search->matching.usable_count == problem->state_count && !shooting->scales.is_driven &&
                       !has_long_gap(shooting) && shooting->measurements >= ROWS_PER_VARIABLE * variables &&
                       search->noise_cost < SMOOTH_ENOUGH * SMOOTH_ENOUGH * spread_cost(shooting);
    for (int i = 0; i < problem->observable_count; i++)
        search->is_plain &= problem->observables[i].state != PINN_NONE;
    for (int seed = 0; seed < MATCHING_SEEDS && search->is_plain; seed++) {
        starts_scattered(starts);
        double cost = matching_descend(&search->matching, starts->parameters);
        search->is_plain = values_agree(shooting, best, starts->parameters, SAME_VALUE);
        if (cost < least)
            memcpy(best, starts->parameters, size);
    }
    starts_plain(starts, true);
    memcpy(starts->parameters, best, size);
}

// The neighbours of such a minimum are worth less than fresh starts.
static bool is_far_off(const Search *search) {
    return search->count == 0 || best_path(search)->minimum.cost > far_off_cost(search->shooting);
}

// Where the errors are large, the cost is far from a parabola, and other minima may lie within reach.
static bool errors_are_small(const Search *search) {
    Shooting *shooting = search->shooting;
    const Path *best = best_path(search);
    Arena arena = {0};
    Covariance covariance;
    shooting->failed |= !covariance_find(&covariance, shooting, best, &arena);
    bool are_small = !shooting->failed;
    for (int i = 0; i < shooting->problem->parameter_count && are_small; i++) {
        int unknown = shooting->unknown_of[i];
        double error = sqrt(covariance_of_parameter(&covariance, shooting, i).value * path_variance(shooting, best));
        are_small = shooting->problem->unknowns[unknown].role != PINN_DECLARED ||
                    error < SMALL_ERROR * fmax(fabs(path_x(best)[i]), shooting->scales.unknowns[unknown] / 3);
    }
    arena_free(&arena);
    return are_small;
}

static void try_seeded(Search *search, int index) {
    Starts *starts = &search->starts;
    static const double CYCLES[] = {1, 0.3, 3};
    Growing growing = {.cycles = CYCLES[random_below(&starts->random, COUNT_OF(CYCLES))],
                       .nodes_first = index % 2 || random_below(&starts->random, 2)};
    bool is_neighbour = index % 2 && (index % 4 == 1 || !is_far_off(search)) && search->count > 0 &&
                        search->shooting->problem->unknown_count > 0;
    Neighbour neighbour = {0};
    if (is_neighbour)
        neighbour = starts_neighbour(starts, best_path(search), search->next_neighbour++);
    if (neighbour.keeps_nodes) {
        try_from(search, best_path(search), neighbour.held, false);
        return;
    }
    if (!is_neighbour)
        starts_seeded(starts);
    if (!is_neighbour && search->matching.usable_count > 0 && random_below(&starts->random, 3) > 0)
        matching_descend(&search->matching, starts->parameters);
    if (index % 6 == 4 && !explains_data(search) && search->shooting->measurements > 0)
        try_tracking(search, random_below(&starts->random, 2), false);
    else
        try_growing(search, growing, false);
}

static bool has_seen_neighbours(const Search *search) {
    return search->next_neighbour >= starts_neighbour_count(&search->starts);
}

static bool is_confirmed(const Search *search) {
    return search->count > 0 && (search->shooting->measurements == 0 || !is_far_off(search)) &&
           search->candidates[0].visits >= CONFIRMING_VISITS && has_seen_neighbours(search);
}

static double budget_of(const Search *search) {
    bool explains = explains_data(search);
    if (search->is_plain || search->options->effort == PINN_QUICK || (explains && has_seen_neighbours(search)))
        return BUDGET_OF_RIVALS;
    return explains || is_confirmed(search) ? BUDGET / 4 : BUDGET;
}

static bool is_finished(const Search *search, int starts) {
    bool explains = explains_data(search), is_quick = search->options->effort == PINN_QUICK;
    return is_stopped(search) || (explains && (search->is_plain || is_quick)) ||
           starts >= (is_quick ? QUICK_STARTS : MOST_STARTS) ||
           (is_confirmed(search) && starts >= (explains ? LEAST_STARTS : 4 * LEAST_STARTS));
}

// A start that is under way may overrun the budget by as much again.
static void try_seeded_starts(Search *search) {
    Shooting *shooting = search->shooting;
    double before = shooting->marcher.cell.work;
    for (int starts = 0; !is_finished(search, starts) && shooting->marcher.cell.work < before + budget_of(search);
         starts++) {
        shooting->budget = before + 2 * budget_of(search);
        try_seeded(search, starts);
    }
    shooting->budget = INFINITY;
}

static bool prepare(Search *search) {
    Shooting *shooting = search->shooting;
    const PinnProblem *problem = shooting->problem;
    PinnCurve *curves = ARENA_NEW(&search->arena, PinnCurve, problem->run_count);
    search->starts = (Starts){.shooting = shooting,
                              .parameters = ARENA_NEW(&search->arena, double, problem->parameter_count),
                              .levels = ARENA_NEW(&search->arena, double, shooting->system.freedom),
                              .random = random_seeded(0, 0)};
    search->curves = curves;
    for (int run = 0; run < problem->run_count && curves; run++) {
        curves[run] = smoother_curve(&shooting->smoothers[run]);
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const SeriesSmoother *it = &shooting->smoothers[run].series[i];
            double scatter = it->noise / (it->series->sigma > 0 ? it->series->sigma : it->series->spread);
            search->noise_cost += (double)it->series->count * scatter * scatter;
        }
    }
    descents_begin_rough(shooting);
    shooting->failed |= search->arena.failed;
    return !shooting->failed;
}

static size_t seeded_cells(const Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    size_t cells = 0;
    for (const PinnRun *run = problem->runs; run < problem->runs + problem->run_count; run++) {
        size_t rows = 0;
        for (int i = 0; i < run->series_count; i++)
            rows = MAX(rows, run->series[i].count);
        for (int i = 0; i < problem->input_count; i++)
            rows = MAX(rows, run->inputs[i].count);
        cells += SEEDED_CELLS + SEEDED_CELLS_PER_ROW * rows;
    }
    return cells;
}

// With no unknowns, a linear problem or one that its conditions pin has a single minimum.
static bool has_one_minimum(const Shooting *shooting) {
    const PinnProblem *problem = shooting->problem;
    bool is_pinned = true, is_linear = shooting->system.linear && shooting->system.switches.switch_count == 0;
    for (int run = 0; run < problem->run_count; run++)
        is_pinned &= shooting->runs[run].free == 0;
    for (int i = 0; i < problem->observable_count; i++)
        is_linear &= problem->observables[i].is_direct;
    return problem->parameter_count == 0 && (is_pinned || is_linear);
}

void search_run(Search *search) {
    Shooting *shooting = search->shooting;
    if (!prepare(search))
        return;
    bool is_given = load_given(search);
    if (is_given || shooting->measurements == 0)
        try_given(search);
    search->is_plain = has_one_minimum(shooting);
    if (search->is_plain || search->options->effort == PINN_WARM ||
        (search->options->effort == PINN_QUICK && explains_data(search)))
        return;
    shooting->start_cells = seeded_cells(shooting);
    if (shooting->measurements > 0 && !shooting->failed) {
        match_first(search);
        if (!shooting->failed && !(is_given && is_stopped(search)))
            try_growing(search, (Growing){.cycles = 2}, false);
        for (int dense = 0; dense < 2 && !explains_data(search); dense++) {
            shooting->budget = search->count > 0 ? shooting->marcher.cell.work + BUDGET_OF_TRACKING : INFINITY;
            try_tracking(search, dense, false);
        }
    }
    shooting->budget = INFINITY;
    if (search->is_plain && search->options->effort == PINN_THOROUGH && explains_data(search) && !is_stopped(search))
        search->is_plain = errors_are_small(search);
    try_seeded_starts(search);
}

void search_release(Search *search) {
    for (int i = 0; i < search->count; i++)
        path_free(&search->candidates[i].path);
    path_free(&search->fallback);
    arena_free(&search->arena);
}
