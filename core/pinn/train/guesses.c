#include "core/pinn/train/guesses.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"

enum { HALF_DECADES = 30, ANGLES = 8, MOMENTS = 64, BOUNDED_VALUES = 16, MOST_FREQUENCIES = 20000, SCAN_PASSES = 2 };
enum { MOST_PAIRED = 5, VALLEY_HALVINGS = 10 };

#define FREQUENCY_REACH 3 // times the highest in the data: a drive shows less in the curve than in the equation
#define DISTINCT 0.05     // of the leading terms
#define VALLEY_GAIN 1e-9  // of the cost; less is rounding error along a valley that is flat
#define ODDNESS_COST 1e-7 // settles ties in favour of positive values near 1

// Notes the unknowns in the argument of a sine or cosine.
static void study_wave(Roles *roles, PinnProblem *problem, Expression angle, Arena *arena) {
    Expression rate = expression_derivative(&problem->pool, angle, PINN_TIME);
    UnknownSet in_rate = pinn_unknowns_in(problem, problem->pool.nodes[rate].uses) & ~roles->frequencies;
    for (int i = 0; i < problem->unknown_count; i++) {
        if (in_rate & unknown_bit(i))
            roles->rates[i] = program_compile(&problem->pool, &rate, 1, pinn_variable_count(problem), arena);
        Expression turn = expression_derivative(&problem->pool, angle, pinn_unknown_variable(problem, i));
        if (turn == EXPRESSION_ONE || expression_unary(&problem->pool, OP_NEGATE, turn) == EXPRESSION_ONE)
            roles->angles |= unknown_bit(i);
    }
    roles->frequencies |= in_rate;
}

bool roles_init(Roles *roles, PinnProblem *problem, const Law *equations, const Switches *switches, Arena *arena) {
    Expressions *pool = &problem->pool;
    int node_count = pool->count;
    bool *used = expressions_parts_of(pool, equations->residuals, equations->count, arena);
    if (!used)
        return false;
    *roles = (Roles){pinn_unknowns_in(problem, law_uses(equations))};
    for (Expression index = 0; index < node_count; index++) {
        ExpressionNode node = pool->nodes[index];
        if (!used[index] || !(node.uses & (variable_bit(PINN_TIME) | pinn_state_variables(problem))))
            continue;
        if (node.operation == OP_SIN || node.operation == OP_COS)
            study_wave(roles, problem, node.left, arena);
        else if (!(node.uses & pinn_state_variables(problem)))
            roles->timed |= pinn_unknowns_in(problem, node.uses);
    }
    roles->linear = roles->used & ~switches->unknowns;
    for (int i = 0; i < problem->unknown_count; i++)
        for (int equation = 0, variable = pinn_unknown_variable(problem, i); equation < equations->count; equation++)
            if (expression_uses(pool, expression_derivative(pool, equations->residuals[equation], variable),
                                variable_bit(variable)))
                roles->linear &= ~unknown_bit(i);
    return !arena->failed && !pool->failed;
}

static double rate_at(const Roles *roles, const PinnProblem *problem, int index, Guess guess, double value) {
    guess.of[index] = value;
    program_set(roles->rates[index], PINN_TIME, (roles->start + roles->end) / 2);
    for (int i = 0; i < problem->unknown_count; i++)
        program_set(roles->rates[index], pinn_unknown_variable(problem, i), guess.of[i]);
    program_run(roles->rates[index], 1);
    return program_output(roles->rates[index], 0)[0];
}

// Exact where the rate is linear in it (w, 2*pi*f) or a power (2*pi/T).
double value_for_rate(const Roles *roles, const PinnProblem *problem, int index, const Guess *guess, double rate) {
    double at[3];
    for (int value = 0; value < 3; value++)
        at[value] = rate_at(roles, problem, index, *guess, value);
    bool is_linear = isfinite(at[0]) && fabs(at[0] - 2 * at[1] + at[2]) <= 1e-9 * fabs(at[2]);
    double value = is_linear ? (copysign(rate, at[1]) - at[0]) / (at[1] - at[0])
                             : pow(rate / fabs(at[1]), 1 / log2(at[2] / at[1]));
    return isfinite(value) ? value : 1;
}

static void set_within_bounds(const PinnProblem *problem, int index, double value, Guess *guess) {
    if (isfinite(value))
        guess->of[index] = CLAMP(value, problem->unknowns[index].min, problem->unknowns[index].max);
}

bool guess_shift_phase(const Roles *roles, const PinnProblem *problem, int index, int half_turns, Guess *guess) {
    double rate = fabs(rate_at(roles, problem, index, *guess, guess->of[index])) +
                  half_turns * M_PI / fabs((roles->start + roles->end) / 2);
    guess->of[index] = value_for_rate(roles, problem, index, guess, rate);
    return rate > 0 && guess->of[index] >= problem->unknowns[index].min &&
           guess->of[index] <= problem->unknowns[index].max;
}

void guess_plainly(const Roles *roles, const PinnProblem *problem, Guess *guess) {
    for (int i = 0; i < problem->unknown_count; i++)
        set_within_bounds(problem, i, (roles->linear | roles->angles | ~roles->used) & unknown_bit(i) ? 0 : 1, guess);
    for (int i = 0; i < problem->unknown_count; i++)
        if (roles->frequencies & unknown_bit(i))
            set_within_bounds(problem, i, value_for_rate(roles, problem, i, guess, roles->spectrum.peaks[0]), guess);
}

// Frequencies are listed in order, and closely enough that the phase moves by a quarter turn across the data.
static void list_values(const Roles *roles, const PinnProblem *problem, int index, const Guess *guess, Buffer *values) {
    const PinnUnknown *unknown = &problem->unknowns[index];
    if (roles->frequencies & unknown_bit(index)) {
        double reach = FREQUENCY_REACH * roles->spectrum.highest,
               step = fmax(M_PI / (2 * (roles->end - roles->start)), reach / MOST_FREQUENCIES);
        for (int i = 1; i * step <= reach; i++)
            list_add(values, value_for_rate(roles, problem, index, guess, i * step));
    } else if (roles->angles & unknown_bit(index)) {
        for (int i = 1; i <= ANGLES; i++)
            list_add(values, M_PI * (2.0 * i / ANGLES - 1));
        for (int i = 0; i < 2 * problem->series_count; i++) // a rest angle lies near the data, perhaps many turns out
            if (fabs(problem->series[i / 2].mean) > M_PI && problem->series[i / 2].order == 0)
                list_add(values, (i % 2 ? -1 : 1) * problem->series[i / 2].mean);
    } else {
        for (int sign = 1; sign >= -1; sign -= 2)
            for (int i = -HALF_DECADES; i <= HALF_DECADES; i++)
                list_add(values, sign * pow(10, i / 2.0));
        for (int i = 0; (roles->timed & unknown_bit(index)) && i < MOMENTS; i++)
            list_add(values, roles->start + (roles->end - roles->start) * (i + 0.5) / MOMENTS);
    }
    for (int i = 0; isfinite(unknown->max - unknown->min) && i < BOUNDED_VALUES; i++)
        list_add(values, unknown->min + (unknown->max - unknown->min) * (i + 0.5) / BOUNDED_VALUES);
}

// The best few, in order.
typedef struct {
    int count;
    double costs[MOST_MATCHES];
    Guess guesses[MOST_MATCHES];
} Ranking;

static void rank(Ranking *ranking, const Guess *guess, double cost) {
    int place = ranking->count;
    for (; place > 0 && cost < ranking->costs[place - 1]; place--)
        if (place < MOST_MATCHES) {
            ranking->costs[place] = ranking->costs[place - 1];
            ranking->guesses[place] = ranking->guesses[place - 1];
        }
    if (place < MOST_MATCHES && isfinite(cost)) {
        ranking->costs[place] = cost;
        ranking->guesses[place] = *guess;
        ranking->count = MIN(ranking->count + 1, MOST_MATCHES);
    }
}

static double oddness(const Roles *roles, const PinnProblem *problem, int index, const Guess *guess) {
    double total = guess->of[index] != 0 ? fabs(log10(fabs(guess->of[index]))) / HALF_DECADES : 0;
    for (int i = 0; i < problem->unknown_count; i++)
        total += guess->of[i] < 0 && !(roles->angles & unknown_bit(i));
    return total;
}

// Ranks the local minima of the cost along one unknown, with the `adjusted` ones linearised at each value.
static void scan(const Roles *roles, Matching *matching, int index, UnknownSet adjusted, Guess guess, Ranking *minima) {
    const PinnProblem *problem = matching->problem;
    Buffer values = {0};
    list_values(roles, problem, index, &guess, &values);
    double costs[3] = {INFINITY, INFINITY, INFINITY};
    for (size_t i = 0; i <= list_count(&values); i++) {
        costs[0] = costs[1];
        costs[1] = costs[2];
        costs[2] = INFINITY;
        Guess trial = guess;
        trial.of[index] = i < list_count(&values) ? list_items(&values)[i] : NAN;
        if (trial.of[index] >= problem->unknowns[index].min && trial.of[index] <= problem->unknowns[index].max) {
            costs[2] = matching_step(matching, adjusted, &trial);
            costs[2] += ODDNESS_COST * (costs[2] + ODDNESS_COST) * oddness(roles, problem, index, &trial);
        }
        if (costs[1] < costs[0] && costs[1] <= costs[2]) {
            trial = guess;
            trial.of[index] = list_items(&values)[i - 1];
            rank(minima, &trial, costs[1]);
        }
    }
    buffer_free(&values);
}

// Moves one unknown to the best place along its scan, and polishes the rest.
static double improve(const Roles *roles, Matching *matching, int index, UnknownSet free, Guess *guess) {
    Ranking minima = {0};
    scan(roles, matching, index, free & roles->linear, *guess, &minima);
    if (minima.count > 0)
        *guess = minima.guesses[0];
    return matching_solve_linear(matching, free & roles->linear, guess);
}

// Two unknowns that act mostly through their product or ratio, as in L*x'' + x/C, lie in a valley that neither's own
// scan can follow.
typedef struct {
    Matching *matching;
    int first, second;
    Guess best;
    double least; // the cost there
} Valley;

// Tries a value of the first, with the second keeping their product as it is, and then their ratio.
static void try_along(Valley *valley, Guess from, double value) {
    const PinnProblem *problem = valley->matching->problem;
    for (int power = -1; power <= 1; power += 2) {
        Guess trial = from;
        set_within_bounds(problem, valley->first, value, &trial);
        guess_scale(problem, unknown_bit(valley->second), pow(trial.of[valley->first] / from.of[valley->first], power),
                    &trial);
        double cost = matching_cost(valley->matching, &trial);
        if (cost < valley->least * (1 - VALLEY_GAIN)) {
            valley->least = cost;
            valley->best = trial;
        }
    }
}

static void follow_valley(const Roles *roles, Matching *matching, int first, int second, Guess *guess) {
    Valley valley = {matching, first, second, *guess, matching_cost(matching, guess)};
    Buffer values = {0};
    list_values(roles, matching->problem, first, guess, &values);
    for (size_t i = 0; i < list_count(&values); i++)
        try_along(&valley, *guess, list_items(&values)[i]);
    buffer_free(&values);
    for (int halvings = 1; halvings <= VALLEY_HALVINGS; halvings++) {
        Guess from = valley.best;
        double factor = pow(10, ldexp(0.5, -halvings));
        try_along(&valley, from, from.of[first] * factor);
        try_along(&valley, from, from.of[first] / factor);
    }
    *guess = valley.best;
}

static void follow_valleys(const Roles *roles, Matching *matching, UnknownSet scanned, Guess *guess) {
    if (__builtin_popcount(scanned) > MOST_PAIRED)
        return;
    for (; scanned; scanned &= scanned - 1)
        for (UnknownSet others = scanned & (scanned - 1); others; others &= others - 1)
            follow_valley(roles, matching, __builtin_ctz(scanned), __builtin_ctz(others), guess);
}

static void offer(Matching *matching, Ranking *ranking, const Guess *guess, double cost) {
    for (int i = 0; i < ranking->count; i++)
        if (matching_distance(matching, guess, &ranking->guesses[i]) < DISTINCT && cost >= ranking->costs[i] * 0.99)
            return;
    rank(ranking, guess, cost);
}

// A frequency has many minima, and the smoothed curve may favour a false one: keeps several.
static void try_frequencies(const Roles *roles, Matching *matching, int index, UnknownSet free, Guess guess,
                            Ranking *ranking) {
    Ranking minima = {0};
    scan(roles, matching, index, free, guess, &minima);
    for (int i = 0; i < minima.count; i++) {
        for (UnknownSet angles = free & roles->angles; angles; angles &= angles - 1)
            improve(roles, matching, __builtin_ctz(angles), free, &minima.guesses[i]);
        double cost = matching_polish(matching, free, free & roles->linear, &minima.guesses[i]);
        offer(matching, ranking, &minima.guesses[i], cost);
    }
}

int guess_by_matching(const Roles *roles, Matching *matching, UnknownSet free, Guess guess,
                      Guess matches[MOST_MATCHES]) {
    UnknownSet linear = free & roles->linear, frequencies = free & roles->frequencies;
    UnknownSet scanned = free & ~linear & ~frequencies & ~(frequencies ? roles->angles : 0);
    Ranking ranking = {0};
    for (int pass = 0; pass < (__builtin_popcount(scanned | frequencies) > 1 ? SCAN_PASSES : 1); pass++) {
        if (free != linear)
            matching_solve_linear(matching, linear, &guess);
        for (UnknownSet rest = scanned; rest; rest &= rest - 1)
            improve(roles, matching, __builtin_ctz(rest), free, &guess);
        follow_valleys(roles, matching, scanned, &guess);
        if (!frequencies) {
            double cost = matching_polish(matching, free, linear, &guess);
            offer(matching, &ranking, &guess, cost);
        }
        for (UnknownSet rest = frequencies; rest; rest &= rest - 1) {
            try_frequencies(roles, matching, __builtin_ctz(rest), free, guess, &ranking);
            guess = ranking.count > 0 ? ranking.guesses[0] : guess;
        }
    }
    matches[0] = guess;
    for (int i = 0; i < ranking.count; i++)
        matches[i] = ranking.guesses[i];
    return MAX(ranking.count, 1);
}

static double strongest_effect(Matching *matching, int index, const Guess *guess) {
    double effect = 0;
    for (int i = 0; i < matching->law->count; i++)
        effect =
            fmax(effect, matching_sensitivity(matching, i, pinn_unknown_variable(matching->problem, index), guess));
    return effect;
}

void guess_wake(const Roles *roles, Matching *matching, Guess *guess) {
    Guess awake = *guess;
    for (UnknownSet asleep = roles->linear, before = 0; asleep;) {
        if (asleep == before)
            set_within_bounds(matching->problem, __builtin_ctz(asleep), 1, guess);
        UnknownSet forced = asleep == before ? asleep & -asleep : 0;
        before = asleep;
        for (UnknownSet rest = asleep; rest; rest &= rest - 1) {
            int index = __builtin_ctz(rest);
            if ((forced & unknown_bit(index)) || strongest_effect(matching, index, &awake) > 0) {
                awake.of[index] = 1;
                asleep &= ~unknown_bit(index);
            }
        }
    }
}

static void size_nonlinear(Matching *matching, int index, Guess *guess) {
    double best = INFINITY;
    Guess trial = *guess;
    for (int i = -HALF_DECADES; i <= HALF_DECADES; i++) {
        set_within_bounds(matching->problem, index, pow(10, i / 2.0), &trial);
        double miss = fabs(log(fabs(trial.of[index]) * strongest_effect(matching, index, &trial))) +
                      ODDNESS_COST * fabs((double)i);
        if (miss < best) {
            best = miss;
            *guess = trial;
        }
    }
}

void guess_by_size(const Roles *roles, Matching *matching, UnknownSet free, Guess *guess) {
    for (int pass = 0; pass < SCAN_PASSES; pass++) {
        for (UnknownSet rest = free & roles->linear; rest; rest &= rest - 1)
            if (pass > 0 || guess->of[__builtin_ctz(rest)] == 0)
                set_within_bounds(matching->problem, __builtin_ctz(rest),
                                  1 / strongest_effect(matching, __builtin_ctz(rest), guess), guess);
        for (UnknownSet rest = free & ~(roles->linear | roles->frequencies | roles->angles); rest && pass == 0;
             rest &= rest - 1)
            size_nonlinear(matching, __builtin_ctz(rest), guess);
    }
}

void guess_scale(const PinnProblem *problem, UnknownSet chosen, double factor, Guess *guess) {
    for (; chosen; chosen &= chosen - 1)
        set_within_bounds(problem, __builtin_ctz(chosen), factor * guess->of[__builtin_ctz(chosen)], guess);
}

void guess_at_random(const Roles *roles, const PinnProblem *problem, UnknownSet free, const double decades[2],
                     Random *random, Guess *guess) {
    for (; free; free &= free - 1) {
        int index = __builtin_ctz(free);
        double value = guess->of[index] * pow(10, random_uniform(random, decades[0], decades[1]));
        if (roles->frequencies & unknown_bit(index))
            value = value_for_rate(roles, problem, index, guess,
                                   roles->spectrum.peaks[random_below(random, SPECTRUM_PEAKS)]);
        else if (roles->angles & unknown_bit(index))
            value = random_uniform(random, -M_PI, M_PI);
        else if (decades[0] < -1 && random_below(random, 5) == 0) // laws are mostly written with positive constants
            value = -value;
        set_within_bounds(problem, index, value, guess);
    }
}
