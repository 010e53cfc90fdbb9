#include "core/pinn/network.h"

#include <lapacke.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"

// A window seen from one of its cells: u = offset + rate * (t - the cell's first knot).
typedef struct {
    double offset, rate;
} WindowMap;

static WindowMap window_map(const PinnNetwork *network, size_t window, size_t cell) {
    double first = network->knots[window > 0 ? window - 1 : 0];
    double last = network->knots[MIN(window + 1, network->windows - 1)];
    double rate = 2 / (last - first);
    return (WindowMap){(network->knots[cell] - first) * rate - 1, rate};
}

// The share of the window on one side (0: left) of a cell, and its derivatives, a fraction s of the way across.
static void blend(int side, double s, double width, double share[PINN_ORDERS]) {
    double rising = s * s * s * (10 + s * (6 * s - 15)), sign = side ? 1 : -1;
    share[0] = side ? rising : 1 - rising;
    share[1] = sign * 30 * s * s * (1 - s) * (1 - s) / width;
    share[2] = sign * 60 * s * (1 - s) * (1 - 2 * s) / (width * width);
}

PinnNetwork *pinn_network_create(int states, size_t windows) {
    PinnNetwork *network = malloc(sizeof *network);
    if (!network)
        return NULL;
    *network = (PinnNetwork){states, windows, calloc(windows, sizeof(double)),
                             calloc(windows, sizeof(double) * states * WINDOW_UNITS)};
    if (!network->knots || !network->weights) {
        pinn_network_free(network);
        return NULL;
    }
    units_init(&network->units);
    return network;
}

void pinn_network_free(PinnNetwork *network) {
    if (!network)
        return;
    free(network->knots);
    free(network->weights);
    free(network);
}

PinnNetwork *pinn_network_copy(const PinnNetwork *network) {
    PinnNetwork *copy = pinn_network_create(network->states, network->windows);
    if (copy) {
        memcpy(copy->knots, network->knots, network->windows * sizeof(double));
        memcpy(copy->weights, network->weights, network->windows * network->states * WINDOW_UNITS * sizeof(double));
    }
    return copy;
}

bool pinn_network_is_valid(const PinnNetwork *network) {
    if (network->windows < 2 || network->states < 1 || network->states > PINN_MAX_STATES)
        return false;
    for (size_t window = 0; window < network->windows; window++) {
        double rate = window_map(network, window, window).rate;
        if (!(rate > 0 && isfinite(rate)) || (window > 0 && !(pinn_network_width(network, window - 1) >= 0)))
            return false;
    }
    for (size_t i = 0; i < network->windows * network->states * WINDOW_UNITS; i++)
        if (!isfinite(network->weights[i]))
            return false;
    return true;
}

size_t pinn_network_cell(const PinnNetwork *network, double time) {
    return find_interval(network->knots, network->windows, time);
}

static void evaluate(const void *model, const double *times, size_t count, double *values) {
    const PinnNetwork *network = model;
    const double *knots = network->knots;
    UnitSum sums[PINN_MAX_STATES][2];
    WindowMap maps[2] = {0};
    size_t cell = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        double time = CLAMP(times[i], knots[0], knots[network->windows - 1]);
        if (cell == SIZE_MAX || time < knots[cell] || time >= knots[cell + 1]) {
            cell = pinn_network_cell(network, time);
            for (int side = 0; side < 2; side++) {
                maps[side] = window_map(network, cell + side, cell);
                for (int state = 0; state < network->states; state++)
                    sums[state][side] = units_sum(&network->units, pinn_network_weights(network, cell + side, state));
            }
        }
        double since = time - knots[cell], width = pinn_network_width(network, cell), share[PINN_ORDERS];
        blend(1, since / width, width, share);
        for (int state = 0; state < network->states; state++, values += PINN_ORDERS) {
            double left[PINN_ORDERS], gap[PINN_ORDERS];
            unit_sum_evaluate(&sums[state][0], maps[0].offset + maps[0].rate * since, maps[0].rate, left);
            unit_sum_evaluate(&sums[state][1], maps[1].offset + maps[1].rate * since, maps[1].rate, gap);
            for (int order = 0; order < PINN_ORDERS; order++)
                gap[order] -= left[order];
            values[0] = left[0] + share[0] * gap[0];
            values[1] = left[1] + share[0] * gap[1] + share[1] * gap[0];
            values[2] = left[2] + share[0] * gap[2] + 2 * share[1] * gap[1] + share[2] * gap[0];
        }
    }
}

PinnCurve pinn_network_curve(const PinnNetwork *network) {
    return (PinnCurve){network, evaluate, network->knots, network->windows};
}

// Multiplies each unit by the window's share. Highest derivative first, since each needs the unblended lower ones.
static void blend_table(UnitTable *restrict table, int orders, double share[restrict PINN_ORDERS][CELL_POINTS]) {
    for (int unit = 0; unit < WINDOW_UNITS; unit++) {
        for (int p = 0; orders > 2 && p < CELL_POINTS; p++)
            table->at[2][unit][p] = share[0][p] * table->at[2][unit][p] + 2 * share[1][p] * table->at[1][unit][p] +
                                    share[2][p] * table->at[0][unit][p];
        for (int p = 0; orders > 1 && p < CELL_POINTS; p++)
            table->at[1][unit][p] = share[0][p] * table->at[1][unit][p] + share[1][p] * table->at[0][unit][p];
        for (int p = 0; p < CELL_POINTS; p++)
            table->at[0][unit][p] *= share[0][p];
    }
}

void pinn_network_tabulate(const PinnNetwork *network, size_t cell, const double fractions[CELL_POINTS], int orders,
                           UnitTable tables[2]) {
    double width = pinn_network_width(network, cell);
    for (int side = 0; side < 2; side++) {
        WindowMap map = window_map(network, cell + side, cell);
        double u[CELL_POINTS], shares[PINN_ORDERS][CELL_POINTS], share[PINN_ORDERS];
        for (int p = 0; p < CELL_POINTS; p++) {
            u[p] = map.offset + map.rate * width * fractions[p];
            blend(side, fractions[p], width, share);
            for (int order = 0; order < PINN_ORDERS; order++)
                shares[order][p] = share[order];
        }
        units_tabulate(&network->units, u, map.rate, orders, &tables[side]);
        blend_table(&tables[side], orders, shares);
    }
}

// Samples the curve at a window's nodes, into its weights.
static void sample_window(PinnNetwork *network, size_t window, const double *nodes, const PinnCurve *curve) {
    WindowMap map = window_map(network, window, window);
    double times[WINDOW_UNITS], slips[WINDOW_UNITS], values[WINDOW_UNITS * PINN_MAX_STATES * PINN_ORDERS];
    for (int node = 0; node < WINDOW_UNITS; node++) {
        double since = (nodes[node] - map.offset) / map.rate;
        times[node] = network->knots[window] + since;
        slips[node] = since - (times[node] - network->knots[window]); // far from t = 0, times round visibly
    }
    curve->evaluate(curve->model, times, WINDOW_UNITS, values);
    const double *value = values;
    for (int node = 0; node < WINDOW_UNITS; node++)
        for (int state = 0; state < network->states; state++, value += PINN_ORDERS)
            pinn_network_weights(network, window, state)[node] = value[0] + slips[node] * value[1];
}

PinnNetwork *pinn_network_from_curve(int states, const double *knots, size_t windows, const PinnCurve *curve) {
    PinnNetwork *network = pinn_network_create(states, windows);
    if (!network)
        return NULL;
    memcpy(network->knots, knots, windows * sizeof *knots);
    double nodes[CELL_POINTS] = {0};
    for (int node = 0; node < WINDOW_UNITS; node++)
        nodes[node] = -cos(M_PI * (node + 0.5) / WINDOW_UNITS);
    for (size_t window = 0; window < windows; window++)
        sample_window(network, window, nodes, curve);
    UnitTable table;
    lapack_int pivots[WINDOW_UNITS];
    units_tabulate(&network->units, nodes, 1, 1, &table);
    LAPACKE_dgesv_work(LAPACK_COL_MAJOR, WINDOW_UNITS, (lapack_int)windows * states, table.at[0][0], CELL_POINTS,
                       pivots, network->weights, WINDOW_UNITS);
    return network;
}

int pinn_network_collocation(const PinnNetwork *network, size_t cell, double times[CELL_POINTS]) {
    double weights[CELL_POINTS], width = pinn_network_width(network, cell);
    gauss_rule(CELL_POINTS, times, weights);
    for (int p = 0; p < CELL_POINTS; p++)
        times[p] = network->knots[cell] + width * times[p];
    return width > 0 ? CELL_POINTS : 0;
}
