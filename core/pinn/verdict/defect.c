#include "core/pinn/verdict/defect.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/verdict/integrator.h"

enum { EVEN_CELLS = 200 }; // for a curve without knots

#define INSET 2e-5          // of a cell: it is integrated from just inside its ends, where the equations may jump
#define STEP_TOLERANCE 1e-2 // of what is allowed, for the integrator
#define LOOSEST_STEP 1e-7
#define SECOND_CARE 1e3 // a difference is checked again this much more finely, since extrapolation can settle by chance
#define LEAST_OF_TYPICAL 1e-3 // while a state rises from nothing, errors count against this share of its typical size

#define PROBE 1e-5           // the relative size of a change that is followed cell by cell
#define NUDGE 1e-11          // and of one that is followed to the end,
#define DISTANT_CARE 1e4     // this much more finely
#define LOST 1e-3            // a gap this large shows that the solution cannot be known
#define SENSITIVE_GROWTH 1e3 // with this much growth, so does a fit's uncertainty reaching
#define UNCERTAIN_SHARE 0.3  // this share of the signal

#define MOST_OVER_ASKED 1e3 // a condition's miss counts against no more than this times the value that it asks for,
#define LEAST_OF_SIZE 1e-7  // and no less than this share of its states' sizes

// One run. A cell has three samples: just after its start, inside, and just before its end. Rows are [states][orders].
typedef struct {
    const PinnFit *fit;
    PinnProblem *problem;
    Integrator *integrator;
    Program *equations;
    bool has_signs;
    double tolerance, squares, count; // the last two add up the residuals
    int run, row;
    size_t cells, first_anchored, last_anchored;
    double *knots, *times, *values;                 // [cells + 1], [cells][3], [cells][3] rows
    double *sizes;                                  // [cells] rows: the amplitude from the anchored cells out to here
    double *floors, *moved, *change, *lows, *highs; // one row each
    bool *is_stuck;                                 // [cells]
    Defects *defects;
} Check;

static const double *sample(const Check *check, size_t cell, int which) {
    return check->values + (3 * cell + which) * check->row;
}

static bool is_component(const Check *check, int slot) {
    return slot % check->problem->orders < check->problem->states[slot / check->problem->orders].order;
}

static void list_cells(Check *check) {
    const PinnCurve *curve = &check->fit->curves[check->run];
    const PinnRun *run = &check->problem->runs[check->run];
    size_t count = curve->knots ? curve->knot_count : EVEN_CELLS + 1;
    double first, last;
    pinn_run_anchors(run, &first, &last);
    check->cells = check->first_anchored = check->last_anchored = 0;
    for (size_t i = 0; i < count; i++) {
        double knot = curve->knots ? curve->knots[i] : evenly_spaced(run->start, run->end, count, i);
        if (i > 0 && knot > check->knots[check->cells])
            check->cells++;
        check->knots[check->cells] = knot;
    }
    for (size_t cell = 0; cell < check->cells; cell++) {
        double start = check->knots[cell], end = check->knots[cell + 1], *times = check->times + 3 * cell;
        times[0] = start + INSET * (end - start);
        times[1] = start + 0.41 * (end - start);
        times[2] = fmin(end - INSET * (end - start), nextafter(end, start));
        check->first_anchored = start <= first ? cell : check->first_anchored;
        check->last_anchored = start <= last ? cell : check->last_anchored;
    }
    for (size_t cell = 0; cell < check->cells; cell++) {
        curve->evaluate(curve->model, check->times + 3 * cell, 3, check->values + 3 * cell * check->row);
        work_spend(check->fit->work, 150.0 * check->row);
    }
}

static void widen(const Check *check, size_t cell, const double *from, double *sizes) {
    for (int i = 0; i < check->row; i++) {
        double size = from[i];
        for (int which = 0; which < 3; which++)
            size = MAX(size, fabs(sample(check, cell, which)[i]));
        sizes[i] = size;
    }
}

// Sizes never look outward, so that later growth excuses nothing.
static void measure_sizes(Check *check) {
    size_t row = check->row;
    double *anchored = check->sizes + check->first_anchored * row;
    for (int i = 0, component = 0; i < check->row; i++) {
        anchored[i] = DBL_MIN;
        check->floors[i] = is_component(check, i) ? LEAST_OF_TYPICAL * check->fit->sizes[component++] : 0;
    }
    for (size_t cell = check->first_anchored; cell <= check->last_anchored; cell++)
        widen(check, cell, anchored, anchored);
    for (size_t cell = check->first_anchored + 1; cell < check->cells; cell++)
        widen(check, cell, check->sizes + (cell - 1) * row, check->sizes + cell * row);
    for (size_t cell = check->first_anchored; cell-- > 0;)
        widen(check, cell, check->sizes + (cell + 1) * row, check->sizes + cell * row);
}

static const double *sizes_at(const Check *check, size_t cell) {
    for (int i = 0; i < check->row; i++)
        check->lows[i] = MAX(check->sizes[cell * check->row + i], check->floors[i]);
    return check->lows;
}

static Departure compare(const Check *check, size_t cell, const double *values, const double *target, bool all_orders) {
    Departure worst = {.time = check->times[3 * cell + 2], .run = check->run};
    const double *sizes = sizes_at(check, cell);
    for (int i = 0; i < check->row; i++) {
        double share = fabs(values[i] - target[i]) / sizes[i];
        if ((all_orders ? is_component(check, i) : i % check->problem->orders == 0) && !(share <= worst.share)) {
            worst.state = i / check->problem->orders;
            worst.share = isnan(share) ? INFINITY : share;
        }
    }
    return worst;
}

static bool advance(const Check *check, size_t cell, double from, double to, double care, double *values) {
    double before = pinn_integrator_evaluations(check->integrator);
    bool advanced =
        from == to || pinn_integrator_advance(check->integrator, from, to, sizes_at(check, cell),
                                              fmin(STEP_TOLERANCE * check->tolerance, LOOSEST_STEP) / care, values);
    work_spend(check->fit->work, (pinn_integrator_evaluations(check->integrator) - before) * (30 + 5 * check->row));
    return advanced;
}

static void run_equations(const Check *check, const double *times, const double *values, int count) {
    pinn_set_times(check->problem, check->run, times, count, check->equations);
    pinn_set_states(check->problem, values, count, check->equations);
    program_run(check->equations, count);
}

// Where friction holds a state, no integrator can follow the sign's chatter. There each equation's residual must pass
// through zero within the tolerance of the curve (Filippov's sense of a solution).
static bool holds_nearby(const Check *check, size_t cell, int which) {
    int states = check->problem->state_count;
    const double *time = check->times + 3 * cell + which, *sizes = check->sizes + cell * check->row;
    double *residuals = check->change, *lows = check->lows, *highs = check->highs;
    memcpy(check->moved, sample(check, cell, which), check->row * sizeof(double));
    run_equations(check, time, check->moved, 1);
    for (int i = 0; i < states; i++)
        lows[i] = highs[i] = residuals[i] = *program_output(check->equations, i);
    for (int move = 0; move < 2 * check->row; move++) {
        int slot = move / 2;
        check->moved[slot] += (move % 2 ? 1 : -1) * check->tolerance * fmax(sizes[slot], check->floors[slot]);
        run_equations(check, time, check->moved, 1);
        for (int i = 0; i < states; i++) {
            double change = *program_output(check->equations, i) - residuals[i];
            *(change < 0 ? &lows[i] : &highs[i]) += change;
        }
        check->moved[slot] = sample(check, cell, which)[slot];
    }
    for (int i = 0; i < states; i++)
        if (!(lows[i] <= 0 && highs[i] >= 0))
            return false;
    return true;
}

static bool sticks(const Check *check, size_t cell) {
    return check->has_signs && holds_nearby(check, cell, 0) && holds_nearby(check, cell, 1) &&
           holds_nearby(check, cell, 2);
}

static bool has_resting_component(const Check *check, size_t cell) {
    for (int i = 0; i < check->row; i++)
        if (is_component(check, i) && fabs(sample(check, cell, 0)[i]) + fabs(sample(check, cell, 2)[i]) <
                                          check->tolerance * check->sizes[cell * check->row + i])
            return true;
    return false;
}

static Departure check_inside(const Check *check, size_t cell) {
    const double *times = check->times + 3 * cell;
    Departure none = {.time = times[2], .run = check->run},
              found = {.time = times[0], .run = check->run, .share = INFINITY};
    if ((check->is_stuck[cell] = check->has_signs && has_resting_component(check, cell) && sticks(check, cell)))
        return none;
    for (int pass = 0; pass < 2 && found.share > check->tolerance / 10; pass++) {
        memcpy(check->moved, sample(check, cell, 0), check->row * sizeof(double));
        if (advance(check, cell, times[0], times[2], pass ? SECOND_CARE : 1, check->moved))
            found = compare(check, cell, check->moved, sample(check, cell, 2), true);
    }
    check->is_stuck[cell] = found.share > check->tolerance && sticks(check, cell);
    return check->is_stuck[cell] ? none : found;
}

// Each side is carried to the knot along its own slope.
static Departure check_joint(const Check *check, size_t cell) {
    const double *before = sample(check, cell - 1, 2), *after = sample(check, cell, 0),
                 *times = check->times + 3 * cell;
    double knot = check->knots[cell];
    for (int i = 0; i < check->row; i++)
        check->moved[i] = is_component(check, i)
                              ? before[i] + before[i + 1] * (knot - times[-1]) + after[i + 1] * (times[0] - knot)
                              : 0;
    Departure departure = compare(check, cell <= check->first_anchored ? cell - 1 : cell, check->moved, after, true);
    departure.time = knot;
    return departure;
}

static void note(const Check *check, Departure departure) {
    Defects *defects = check->defects;
    defects->largest_share = fmax(defects->largest_share, departure.share);
    if (departure.share > check->tolerance && isnan(defects->local.time))
        defects->local = departure;
}

// A plain network is judged by its values alone, over stretches that overlap so that no kink hides between them. Its
// slope is poorest at the very edge, so the run from there is short. The last stretch is all that lies past the data.
static void check_stretches(const Check *check) {
    double anchored = (double)check->last_anchored / EVEN_CELLS;
    double stretches[][2] = {{0, 0.06}, {0.04, 0.6}, {0.45, 1}, {fmax(anchored, 0.04), 1}};
    for (size_t i = 0; i < COUNT_OF(stretches); i++) {
        size_t cell = (size_t)(stretches[i][0] * EVEN_CELLS), end = (size_t)(stretches[i][1] * (double)check->cells);
        memcpy(check->moved, sample(check, MIN(cell, check->cells - 1), 0), check->row * sizeof(double));
        for (double time = check->times[3 * cell]; cell < end && isnan(check->defects->local.time); cell++) {
            bool advanced = advance(check, cell, time, check->times[3 * cell + 2], 1, check->moved);
            note(check, advanced ? compare(check, cell, check->moved, sample(check, cell, 2), false)
                                 : (Departure){.time = time, .run = check->run, .share = INFINITY});
            time = check->times[3 * cell + 2];
        }
    }
}

static double uncertainty_at(const Check *check, size_t cell) {
    double share = 0;
    for (int state = 0; state < check->problem->state_count && check->fit->bands; state++)
        share = fmax(share, pinn_band_at(&check->fit->bands[check->run], check->knots[cell], 2 * state) /
                                sizes_at(check, cell)[state * check->problem->orders]);
    return share;
}

// Whether a change may grow to matter, by Benettin's method: it is scaled back after each cell, and its growth
// multiplies up. It starts in proportion to the values, so a state that grows from a tiny start is not chaotic for
// that.
static bool may_be_sensitive(const Check *check, size_t cell, int direction) {
    int from = direction > 0 ? 0 : 2, to = 2 - from;
    double growth = 1;
    for (int i = 0; i < check->row; i++)
        check->change[i] = PROBE * sample(check, cell, from)[i] * sin(1.0 + i * i);
    for (; cell < check->cells && growth < SENSITIVE_GROWTH && !work_is_cut_short(check->fit->work);
         cell += direction) {
        const double *times = check->times + 3 * cell, *target = sample(check, cell, to);
        for (int i = 0; i < check->row; i++)
            check->moved[i] = sample(check, cell, from)[i] + check->change[i];
        if (check->is_stuck[cell] || !advance(check, cell, times[from], times[to], 1, check->moved))
            continue;
        double share = compare(check, cell, check->moved, target, true).share;
        if (!(share > 0))
            break;
        growth *= share / PROBE;
        for (int i = 0; i < check->row; i++)
            check->change[i] = is_component(check, i) ? (check->moved[i] - target[i]) * PROBE / share : 0;
    }
    return growth >= SENSITIVE_GROWTH;
}

// Integrates finely from a nudged copy of the curve to one end, without restarts.
static Departure follow_outward(const Check *check, size_t cell, int direction) {
    int from = direction > 0 ? 0 : 2, to = 2 - from;
    double uncertainty = uncertainty_at(check, cell), time = check->times[3 * cell + from];
    Departure uncertain = {.time = NAN};
    if (!may_be_sensitive(check, cell, direction))
        return uncertain;
    for (int i = 0; i < check->row; i++)
        check->moved[i] = sample(check, cell, from)[i] * (1 + NUDGE * sin(1.0 + i * i));
    for (; cell < check->cells && !work_is_cut_short(check->fit->work); cell += direction) {
        const double *times = check->times + 3 * cell, *target = sample(check, cell, to);
        if (check->is_stuck[cell] || !advance(check, cell, time, times[from], DISTANT_CARE, check->moved) ||
            !advance(check, cell, times[from], times[to], DISTANT_CARE, check->moved))
            memcpy(check->moved, target, check->row * sizeof(double));
        Departure here = compare(check, cell, check->moved, target, false);
        here.time = times[from];
        time = times[to];
        double growth = here.share / NUDGE;
        if (isnan(uncertain.time) && growth * uncertainty > UNCERTAIN_SHARE)
            uncertain = here;
        if (here.share > LOST || (growth > SENSITIVE_GROWTH && !isnan(uncertain.time)))
            return isnan(uncertain.time) ? here : uncertain;
    }
    return (Departure){.time = NAN};
}

static void check_cells(const Check *check) {
    Defects *defects = check->defects;
    for (size_t cell = 0; cell < check->cells && isnan(defects->local.time); cell++) {
        if (cell > 0)
            note(check, check_joint(check, cell));
        note(check, check_inside(check, cell));
    }
    if (isnan(defects->local.time) && isnan(defects->distant.time))
        defects->distant = follow_outward(check, check->last_anchored, 1);
    if (isnan(defects->local.time) && isnan(defects->distant.time) && check->first_anchored > 0)
        defects->distant = follow_outward(check, check->first_anchored - 1, -1);
}

static double run_condition(const Check *check, const Jacobian *conditions, int index, double time) {
    pinn_set_times(check->problem, check->run, &time, 1, conditions->program);
    pinn_set_states(check->problem, check->moved, 1, conditions->program);
    program_run(conditions->program, 1);
    return *program_output(conditions->program, index);
}

static bool check_conditions(const Check *check, Arena *arena) {
    const PinnRun *run = &check->problem->runs[check->run];
    const PinnCurve *curve = &check->fit->curves[check->run];
    Jacobian conditions;
    if (run->condition_count == 0 || !pinn_compile_conditions(check->problem, run, arena, &conditions))
        return run->condition_count == 0;
    pinn_set_parameters(check->problem, check->run, check->fit->parameters, conditions.program);
    const double *first = check->sizes, *last = sizes_at(check, check->cells - 1);
    for (int i = 0; i < run->condition_count && !check->defects->missed_condition; i++) {
        memset(check->moved, 0, check->row * sizeof(double));
        double time = run->conditions[i].time, asked = fabs(run_condition(check, &conditions, i, time)), size = 0;
        curve->evaluate(curve->model, &time, 1, check->moved);
        double miss = run_condition(check, &conditions, i, time);
        for (const Partial *by = conditions.partials + conditions.first[i];
             by < conditions.partials + conditions.first[i + 1]; by++)
            if (by->variable <= check->row)
                size += fabs(by->values[0]) * fmax(first[by->variable - 1], last[by->variable - 1]);
        size = size > 0 ? size : 1;
        if (!(fabs(miss) <=
              check->tolerance * (asked > 0 ? fmin(size, MOST_OVER_ASKED * asked + LEAST_OF_SIZE * size) : size))) {
            check->defects->missed_condition = &run->conditions[i];
            check->defects->condition_miss = miss;
        }
    }
    return true;
}

// A cell in which friction holds has no one value of the sign to go by.
static void add_residuals(Check *check) {
    for (size_t first = 0; first < 3 * check->cells; first += PROGRAM_BATCH) {
        int count = (int)MIN(3 * check->cells - first, PROGRAM_BATCH);
        run_equations(check, check->times + first, check->values + first * check->row, count);
        for (int i = 0; i < check->problem->state_count; i++)
            for (int point = 0; point < count; point++) {
                double residual = program_output(check->equations, i)[point];
                if (isfinite(residual) && (first + point) % 3 == 1 && !check->is_stuck[(first + point) / 3]) {
                    check->squares += residual * residual;
                    check->count++;
                }
            }
    }
}

static bool check_run(Check *check, bool forced) {
    Arena arena = {0};
    const PinnCurve *curve = &check->fit->curves[check->run];
    size_t most = EVEN_CELLS + 1;
    for (size_t i = 1; i < curve->knot_count && curve->knots; i++)
        most += curve->knots[i] > curve->knots[i - 1];
    check->knots = ARENA_NEW(&arena, double, most);
    check->times = ARENA_NEW(&arena, double, 3 * most);
    check->values = ARENA_NEW(&arena, double, 3 * most * check->row);
    check->sizes = ARENA_NEW(&arena, double, most * check->row);
    check->is_stuck = ARENA_NEW(&arena, bool, most);
    bool checked = !arena.failed;
    if (checked) {
        pinn_integrator_set_run(check->integrator, check->run, check->fit->parameters);
        pinn_set_parameters(check->problem, check->run, check->fit->parameters, check->equations);
        list_cells(check);
        measure_sizes(check);
        if (!forced)
            (curve->knots ? check_cells : check_stretches)(check);
        add_residuals(check);
        checked = forced || check_conditions(check, &arena); // a smoother meets them only at its nodes
    }
    arena_free(&arena);
    return checked;
}

bool defects_find(const PinnFit *fit, double tolerance, bool forced, Defects *defects) {
    PinnProblem *problem = fit->problem;
    Arena arena = {0};
    int row = problem->state_count * problem->orders;
    const bool *parts = expressions_parts_of(&problem->pool, problem->residuals, problem->state_count, &arena);
    Check check = {.fit = fit, .problem = problem, .tolerance = tolerance, .row = row, .defects = defects};
    for (int i = 0; i < problem->pool.count && parts; i++)
        check.has_signs |= parts[i] && problem->pool.nodes[i].operation == OP_SIGN;
    check.integrator = pinn_integrator_create(problem, &arena);
    check.equations = pinn_compile_values(problem, problem->residuals, problem->state_count, &arena);
    double **rows[] = {&check.floors, &check.moved, &check.change, &check.lows, &check.highs};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        *rows[i] = ARENA_NEW(&arena, double, row);
    *defects = (Defects){.local.time = NAN, .distant.time = NAN};
    bool checked = check.integrator && check.equations && !arena.failed;
    for (; check.run < problem->run_count && checked; check.run++)
        checked = check_run(&check, forced);
    defects->residual_rms = isfinite(check.squares) ? sqrt(check.squares / check.count) : NAN;
    arena_free(&arena);
    return checked;
}
