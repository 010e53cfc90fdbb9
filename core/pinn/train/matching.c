#include "core/pinn/train/matching.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"

enum { LINEAR_ROUNDS = 4, POLISH_ITERATIONS = 15, POLISH_HALVINGS = 6 };

#define GOLDEN_FRACTION 0.6180339887498949
#define WORTHWHILE_GAIN 1e-3

static int input_count(const Matching *matching) {
    return pinn_unknown_variable(matching->problem, 0);
}

// Spread without any period, so that no frequency hides between them. A time stays close to a measurement, since in a
// gap the smoothed curve is only a guess.
static double sample_time(const PinnProblem *problem, const PinnCurve *curve, int index, int points) {
    double jitter = fmod(GOLDEN_FRACTION * (index + 1), 1), share = (index + jitter) / points;
    double start = curve->knots[0], span = curve->knots[curve->knot_count - 1] - start;
    const PinnSeries *series = &problem->series[problem->series_count > 0 ? index % problem->series_count : 0];
    if (series->count < 2)
        return start + share * span;
    double place = share * (double)(series->count - 1);
    size_t row = (size_t)place;
    double gap = fmin(series->times[row + 1] - series->times[row], 2 * span / (double)curve->knot_count);
    return series->times[row] + (place - (double)row) * gap;
}

bool matching_init(Matching *matching, const Law *law, const PinnCurve *curve, int points, Arena *arena) {
    const PinnProblem *problem = law->problem;
    int batches = (int)divide_up(points, PROGRAM_BATCH);
    *matching = (Matching){problem, law, batches, batches * PROGRAM_BATCH};
    int inputs = input_count(matching);
    matching->inputs = ARENA_NEW(arena, double, matching->points *inputs);
    matching->matrix = ARENA_NEW(arena, double, matching->points * law->count * (problem->unknown_count + 2));
    if (arena->failed)
        return false;
    for (int point = 0; point < matching->points; point++) {
        double values[1 + PINN_MAX_SERIES] = {sample_time(problem, curve, point, matching->points)};
        curve->evaluate(curve->model, values, 1, values + 1);
        double *batch = matching->inputs + point / PROGRAM_BATCH * PROGRAM_BATCH * inputs;
        cblas_dcopy(inputs, values, 1, batch + point % PROGRAM_BATCH, PROGRAM_BATCH);
    }
    for (int i = 0; i < law->count; i++)
        matching->counts[i] = true;
    return true;
}

static void run_batch(Matching *matching, int batch, const Guess *guess) {
    if (batch == 0)
        law_set_unknowns(matching->law, guess->of);
    for (int variable = 0; variable < input_count(matching); variable++)
        memcpy(program_input(matching->law->program, variable),
               matching->inputs + (batch * input_count(matching) + variable) * PROGRAM_BATCH,
               PROGRAM_BATCH * sizeof(double));
    law_run(matching->law, PROGRAM_BATCH, LAW_NO_BRANCH);
    matching->work += matching->law->count;
}

void matching_weigh(Matching *matching, const Guess *guess) {
    const Law *law = matching->law;
    double squares[PINN_MAX_STATES] = {0};
    for (int batch = 0; batch < matching->batches; batch++) {
        run_batch(matching, batch, guess);
        for (int i = 0; i < law->count; i++)
            for (int state = 0; state < law->count; state++)
                for (int p = 0, order = matching->problem->states[state].order; p < PROGRAM_BATCH; p++) {
                    double term =
                        law_slope(law, i, pinn_state_variable(state, order), p) * law_input(law, state, order)[p];
                    squares[i] += term * term;
                }
    }
    for (int i = 0; i < law->count; i++)
        matching->leading[i] = squares[i] > 0 ? sqrt(squares[i] / matching->points) : 1;
}

// Writes a column for each free unknown, then the residuals, and returns where those are. An undefined point counts
// as a residual as large as the leading terms.
static double *fill_matrix(Matching *matching, UnknownSet free, const Guess *guess, double *matrix, int *rows) {
    const Law *law = matching->law;
    *rows = 0;
    for (int i = 0; i < law->count; i++)
        *rows += matching->counts[i] * matching->points;
    double *residuals = matrix + *rows * __builtin_popcount(free);
    for (int batch = 0, row = 0; batch < matching->batches; batch++) {
        run_batch(matching, batch, guess);
        for (int i = 0; i < law->count; row += matching->counts[i++] * PROGRAM_BATCH) {
            if (!matching->counts[i])
                continue;
            const double *values = law_residual(law, i);
            double weight = 1 / matching->leading[i], *column = matrix + row;
            for (int p = 0; p < PROGRAM_BATCH; p++)
                residuals[row + p] = isfinite(values[p]) ? weight * values[p] : 1;
            for (UnknownSet rest = free; rest; rest &= rest - 1, column += *rows) {
                const double *partial =
                    law_partial(law, i, pinn_unknown_variable(matching->problem, __builtin_ctz(rest)));
                for (int p = 0; p < PROGRAM_BATCH; p++)
                    column[p] = partial && isfinite(values[p] + partial[p]) ? weight * partial[p] : 0;
            }
        }
    }
    return residuals;
}

double matching_cost(Matching *matching, const Guess *guess) {
    int rows;
    const double *residuals = fill_matrix(matching, 0, guess, matching->matrix, &rows);
    return cblas_ddot(rows, residuals, 1, residuals, 1);
}

static void move_unknown(const Matching *matching, int index, double change, Guess *guess) {
    guess->of[index] = law_move_unknown(matching->law, index, guess->of[index], change);
}

double matching_step(Matching *matching, UnknownSet free, Guess *guess) {
    int rows, column = 0;
    double step[PINN_MAX_UNKNOWNS];
    fill_matrix(matching, free, guess, matching->matrix, &rows);
    double cost = least_squares(matching->matrix, MAX(rows, 1), __builtin_popcount(free), step, NULL);
    for (; free && !isnan(cost); free &= free - 1)
        move_unknown(matching, __builtin_ctz(free), -step[column++], guess);
    return isnan(cost) ? INFINITY : cost;
}

// Moves only the unknown that leaves the least by itself. That is summed afresh, as the gains can agree to all digits.
static void step_best_single(Matching *matching, UnknownSet free, Guess *guess) {
    int rows, best = -1;
    double *column = matching->matrix, *residuals = fill_matrix(matching, free, guess, matching->matrix, &rows);
    double least = INFINITY, best_change = 0;
    for (; free; free &= free - 1, column += rows) {
        double change = -cblas_ddot(rows, column, 1, residuals, 1) / cblas_ddot(rows, column, 1, column, 1);
        cblas_daxpby(rows, 1, residuals, 1, change, column, 1);
        double left = cblas_ddot(rows, column, 1, column, 1);
        if (isfinite(change) && left < least) {
            best = __builtin_ctz(free);
            least = left;
            best_change = change;
        }
    }
    if (best >= 0)
        move_unknown(matching, best, best_change, guess);
}

// In k*(x - rest), a joint step gets k right whatever rest was; a step in rest alone then finishes the job.
// Coupled states have several such offsets, which must move together.
double matching_solve_linear(Matching *matching, UnknownSet linear, Guess *guess) {
    double before = INFINITY;
    for (int round = 0; linear && round < LINEAR_ROUNDS; round++) {
        double predicted = matching_step(matching, linear, guess);
        if (__builtin_popcount(linear & matching->law->offsets) > 1)
            matching_step(matching, linear & matching->law->offsets, guess);
        step_best_single(matching, linear, guess);
        if (predicted >= before * (1 - WORTHWHILE_GAIN))
            break;
        before = predicted;
    }
    return matching_cost(matching, guess);
}

double matching_polish(Matching *matching, UnknownSet free, UnknownSet linear, Guess *guess) {
    double cost = matching_solve_linear(matching, linear, guess);
    for (int iteration = 0; free != linear && iteration < POLISH_ITERATIONS; iteration++) {
        Guess target = *guess, trial = *guess;
        if (matching_step(matching, free, &target) > cost * (1 - WORTHWHILE_GAIN))
            break;
        double trial_cost = INFINITY;
        for (int halvings = 0; halvings <= POLISH_HALVINGS && !(trial_cost < cost); halvings++) {
            for (int i = 0; i < matching->problem->unknown_count; i++)
                trial.of[i] = guess->of[i] + ldexp(target.of[i] - guess->of[i], -halvings);
            trial_cost = matching_solve_linear(matching, linear, &trial);
        }
        if (!(trial_cost < cost))
            break;
        *guess = trial;
        cost = trial_cost;
    }
    return cost;
}

double matching_sensitivity(Matching *matching, int equation, int variable, const Guess *guess) {
    double squares = 0;
    for (int batch = 0; batch < matching->batches && law_partial(matching->law, equation, variable); batch++) {
        run_batch(matching, batch, guess);
        for (int p = 0; p < PROGRAM_BATCH; p++) {
            double slope = law_slope(matching->law, equation, variable, p);
            squares += slope * slope;
        }
    }
    return sqrt(squares / matching->points) / matching->leading[equation];
}

double matching_distance(Matching *matching, const Guess *a, const Guess *b) {
    int rows;
    double *first = fill_matrix(matching, 0, a, matching->matrix, &rows);
    cblas_daxpy(rows, -1, fill_matrix(matching, 0, b, first + rows, &rows), 1, first, 1);
    return sqrt(cblas_ddot(rows, first, 1, first, 1) / matching->points);
}
