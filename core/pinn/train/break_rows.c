// Across a break, each state and its derivatives below the highest are continuous. If a jump in the equations moves off
// the break, the last of those is out of step by the jump in the highest derivative times the delay: that is how a fit
// feels when a jump happens.
#include <cblas.h>
#include <math.h>

#include "core/pinn/numerics.h"
#include "core/pinn/train/rows.h"

typedef struct {
    UnitTable before[2], after[2]; // of the neighbouring cells, at the break
    int jump;                      // which of the switches, or -1
    double delay;                  // of the break after that switch's zero
    double leaps[PINN_MAX_STATES]; // in each state's highest derivative
} Break;

// Needs the switches run at the break.
static void find_jump(const Switches *switches, double reach, Break *join) {
    for (int i = 0; i < switches->jump_count; i++) {
        double delay = law_residual(&switches->law, i)[0] / law_residual(&switches->law, switches->count + i)[0];
        if (fabs(delay) < reach) {
            join->jump = i;
            join->delay = delay;
            reach = fabs(delay);
        }
    }
}

// Runs the equations at the break on the branch of each neighbouring cell. The curve itself is no guide, since it has
// no leap yet at a break that has just moved.
static void find_leaps(const Fit *fit, size_t cell, Break *join) {
    const double *knots = fit->network->knots;
    int states = fit->problem->state_count;
    double times[] = {knots[cell], (knots[cell - 1] + knots[cell]) / 2, (knots[cell] + knots[cell + 2]) / 2};
    double values[3 * PINN_MAX_SERIES], matrix[(PINN_MAX_STATES + 1) * PINN_MAX_STATES],
        *change = matrix + states * states;
    pinn_network_curve(fit->network).evaluate(fit->network, times, 3, values);
    law_set_points(fit->law, times, values, 3);
    law_run(fit->law, 3, 1);
    for (int i = 0; i < states; i++)
        change[i] = law_residual(fit->law, i)[0];
    law_run(fit->law, 3, 2);
    for (int i = 0; i < states; i++) {
        change[i] -= law_residual(fit->law, i)[0];
        for (int state = 0; state < states; state++)
            matrix[state * states + i] =
                law_slope(fit->law, i, pinn_state_variable(state, fit->problem->states[state].order), 0);
    }
    least_squares(matrix, states, states, join->leaps, NULL);
}

static void add_continuity(Assembly *assembly, const Break *join, int state, int order) {
    Fit *fit = assembly->fit;
    const Law *switches = &fit->switches.law;
    double firmness = fit->weight * fit->density, weight = firmness / rows_scales(assembly)[state].sizes[order];
    double slip = order + 1 == fit->problem->states[state].order ? -weight * join->leaps[state] : 0;
    if (assembly->linearising && slip != 0) {
        double row_weight = slip / law_residual(switches, fit->switches.count + join->jump)[0];
        rows_write_derivatives(assembly, switches, join->jump, (UnitTable[2]){join->before[1]}, &row_weight, 1);
    }
    for (int unit = 0; assembly->linearising && unit < WINDOW_UNITS; unit++) {
        *rows_entry(assembly, window_column(fit, 0, state) + unit) -= weight * join->before[1].at[order][unit][0];
        *rows_entry(assembly, window_column(fit, 1, state) + unit) += weight * join->after[0].at[order][unit][0];
    }
    double after = cblas_ddot(WINDOW_UNITS, join->after[0].at[order][0], CELL_POINTS,
                              pinn_network_weights(fit->network, assembly->cell + 1, state), 1);
    double residual = weight * (after - law_input(switches, state, order)[0]) + slip * join->delay;
    fit->cost.physics += rows_finish(assembly, &residual, 1);
    fit->cost.misplaced = fmax(fit->cost.misplaced, fabs(slip * join->delay) / firmness);
    fit->cost.worst = fmax(fit->cost.worst, fabs(residual) / firmness);
}

void rows_add_break(Assembly *assembly) {
    static const double AT_END[CELL_POINTS] = {1}, AT_START[CELL_POINTS] = {0};
    Fit *fit = assembly->fit;
    size_t cell = assembly->cell;
    int states = fit->problem->state_count;
    Break join = {.jump = -1};
    pinn_network_tabulate(fit->network, cell - 1, AT_END, PINN_ORDERS, join.before);
    pinn_network_tabulate(fit->network, cell + 1, AT_START, PINN_ORDERS, join.after);
    rows_load_curve(fit, &fit->switches.law, cell - 1, AT_END, join.before);
    law_run(&fit->switches.law, 1, LAW_NO_BRANCH);
    if (fit->follows_breaks)
        find_jump(&fit->switches, fit->network->knots[cell + 2] - fit->network->knots[cell - 1], &join);
    if (join.jump >= 0)
        find_leaps(fit, cell, &join);
    for (int state = 0; state < states; state++) {
        CellScale *scale = &rows_scales(assembly)[state];
        if (assembly->linearising) { // as in the cell before, unless that is a sliver
            *scale = scale[-states];
            scale->sizes[1] = fmin(scale->sizes[1], scale->sizes[0] / pinn_network_width(fit->network, cell + 1));
        }
        for (int order = 0; order < fit->problem->states[state].order; order++)
            add_continuity(assembly, &join, state, order);
    }
}
