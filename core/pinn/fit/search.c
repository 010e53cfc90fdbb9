#include "core/pinn/fit/search.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/alone.h"
#include "core/pinn/fit/candidates.h"
#include "core/pinn/fit/descents.h"
#include "core/pinn/fit/first_start.h"

enum {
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

#define GUIDED_GROWTH 100 // of a change within a segment, where there are no data to start from

static Guide guide_of(const Search *search) {
    return (Guide){.curves = search->curves, .levels = search->starts.levels};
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
    pinn_search_offer(search, &path, is_chosen);
}

static void try_tracking(Search *search, bool is_dense, bool is_chosen) {
    Shooting *shooting = search->shooting;
    Guide guide = guide_of(search);
    Path path = {0};
    if (shooting->measurements == 0 || search_is_stopped(search))
        return;
    descend_tracking(shooting, &path, search->starts.parameters, &guide, is_dense);
    pinn_search_offer(search, &path, is_chosen);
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
    pinn_search_offer(search, &path, is_chosen);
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

static void try_matched(Search *search) {
    search->shooting->failed |= !matching_init(&search->matching, search->shooting, search->curves, &search->arena);
    if (search->shooting->failed || search->matching.usable_count == 0)
        return;
    matching_descend(&search->matching, search->starts.parameters);
    try_tracking(search, false, true);
}

// A draft whose start takes many more cells than the curves that it sets out from has gone wild.
static size_t draft_cells(const Search *search) {
    const PinnCurve *curves = search->options->from ? search->options->from->curves : search->options->curves;
    size_t cells = 0;
    for (int run = 0; curves && run < search->shooting->problem->run_count; run++)
        cells += curves[run].knots ? curves[run].knot_count : 0;
    return cells > 0 ? cells + SEEDED_CELLS : search->shooting->most_cells;
}

static void try_given(Search *search) {
    Shooting *shooting = search->shooting;
    const PinnFitOptions *options = search->options;
    const PinnCurve *own_curves = search->curves;
    shooting->start_cells = options->is_draft ? draft_cells(search) : shooting->most_cells;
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
    if (options->tracks)
        try_matched(search);
    if (search_is_far_off(search)) {
        load_given(search);
        try_growing(search, (Growing){.cycles = 1, .nodes_first = search->curves == own_curves}, true);
        if (!search_explains_data(search))
            try_tracking(search, false, true);
    }
    search->curves = own_curves;
}

// The runs' own curves show every state, so matching along them reconciles the shared unknowns.
static void try_runs_alone(Search *search) {
    Shooting *shooting = search->shooting;
    int runs = shooting->problem->run_count;
    Arena arena = {0};
    Matching matching;
    PinnNetwork **networks = ARENA_NEW(&arena, PinnNetwork *, runs);
    PinnCurve *curves = ARENA_NEW(&arena, PinnCurve, runs);
    const PinnCurve *own_curves = search->curves;
    if (!arena.failed && fit_runs_alone(search, networks)) {
        for (int run = 0; run < runs; run++)
            curves[run] = pinn_network_curve(networks[run]);
        search->curves = curves;
        if (matching_init(&matching, shooting, curves, &arena)) {
            matching_descend(&matching, search->starts.parameters);
            try_growing(search, (Growing){.cycles = INFINITY}, false);
        }
        search->curves = own_curves;
    }
    shooting->failed |= arena.failed;
    for (int run = 0; networks && run < runs; run++)
        pinn_network_free(networks[run]);
    arena_free(&arena);
}

static void try_seeded(Search *search, int index) {
    Starts *starts = &search->starts;
    static const double CYCLES[] = {1, 0.3, 3};
    Growing growing = {.cycles = CYCLES[random_below(&starts->random, COUNT_OF(CYCLES))],
                       .nodes_first = index % 2 || random_below(&starts->random, 2)};
    bool is_neighbour = index % 2 && (index % 4 == 1 || !search_is_far_off(search)) && search->count > 0 &&
                        search->shooting->problem->unknown_count > 0;
    Neighbour neighbour = {0};
    if (is_neighbour)
        neighbour = starts_neighbour(starts, search_best(search), search->next_neighbour++);
    if (neighbour.keeps_nodes) {
        try_from(search, search_best(search), neighbour.held, false);
        return;
    }
    if (!is_neighbour)
        starts_seeded(starts);
    if (!is_neighbour && search->matching.usable_count > 0 && random_below(&starts->random, 3) > 0)
        matching_descend(&search->matching, starts->parameters);
    if (index % 6 == 4 && !search_explains_data(search) && search->shooting->measurements > 0)
        try_tracking(search, random_below(&starts->random, 2), false);
    else
        try_growing(search, growing, false);
}

static bool has_seen_neighbours(const Search *search) {
    return search->next_neighbour >= starts_neighbour_count(&search->starts);
}

static bool is_confirmed(const Search *search) {
    return search->count > 0 && (search->shooting->measurements == 0 || !search_is_far_off(search)) &&
           search->candidates[0].visits >= CONFIRMING_VISITS && has_seen_neighbours(search);
}

static double budget_of(const Search *search) {
    bool explains = search_explains_data(search);
    if (search->is_plain || search->options->effort == PINN_QUICK || (explains && has_seen_neighbours(search)))
        return BUDGET_OF_RIVALS;
    return explains || is_confirmed(search) ? BUDGET / 4 : BUDGET;
}

static bool is_finished(const Search *search, int starts) {
    bool explains = search_explains_data(search), is_quick = search->options->effort == PINN_QUICK;
    return search_is_stopped(search) ||
           (explains && (search->is_plain || (is_quick && !search->shooting->scales.is_driven))) ||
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
            double scatter = it->noise / pinn_series_unit(it->series);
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
        (search->options->effort == PINN_QUICK && search_explains_data(search)))
        return;
    shooting->start_cells = seeded_cells(shooting);
    if (shooting->measurements > 0 && !shooting->failed) {
        match_first(search);
        if (!shooting->failed && !(is_given && search_is_stopped(search)))
            try_growing(search, (Growing){.cycles = 2}, false);
        if (shooting->problem->run_count > 1 && shooting->problem->per_run_count > 0 && !search_explains_data(search) &&
            !search_is_stopped(search))
            try_runs_alone(search);
        for (int dense = 0; dense < 2 && !search_explains_data(search); dense++) {
            shooting->budget = search->count > 0 ? shooting->marcher.cell.work + BUDGET_OF_TRACKING : INFINITY;
            try_tracking(search, dense, false);
        }
    }
    shooting->budget = INFINITY;
    if (search->is_plain && search->options->effort == PINN_THOROUGH && search_explains_data(search) &&
        !search_is_stopped(search))
        search->is_plain = search_errors_are_small(search);
    try_seeded_starts(search);
}

void search_release(Search *search) {
    for (int i = 0; i < search->count; i++)
        path_free(&search->candidates[i].path);
    path_free(&search->fallback);
    arena_free(&search->arena);
}
