#include "core/pinn/windows/network.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/chebyshev.h"
#include "core/pinn/windows/columns.h"

enum {
    BATCH = 8,    // times that are summed side by side
    STRETCH = 32, // times that share a table of polynomials
    BLENDED_ORDERS = 3,
};
#define NEGLIGIBLE_TERM 1e-19 // of the first two: it stays below rounding in the second derivative too

int pinn_network_units(int orders) {
    return MAX(WINDOW_UNITS, CELL_POINTS + orders - 1);
}

PinnNetwork *pinn_network_create(int states, int orders, size_t windows) {
    PinnNetwork *network = malloc(sizeof *network);
    if (!network)
        return NULL;
    int units = pinn_network_units(orders);
    *network = (PinnNetwork){.states = states,
                             .orders = orders,
                             .units = units,
                             .windows = windows,
                             .knots = calloc(windows, sizeof(double)),
                             .weights = calloc(windows, sizeof(double) * states * units)};
    if (network->knots && network->weights)
        return network;
    pinn_network_free(network);
    return NULL;
}

void pinn_network_free(PinnNetwork *network) {
    if (!network)
        return;
    free(network->knots);
    free(network->weights);
    free(network);
}

static size_t weight_count(const PinnNetwork *network) {
    return network->windows * network->states * network->units;
}

PinnNetwork *pinn_network_copy(const PinnNetwork *network) {
    PinnNetwork *copy = pinn_network_create(network->states, network->orders, network->windows);
    if (copy) {
        memcpy(copy->knots, network->knots, network->windows * sizeof(double));
        memcpy(copy->weights, network->weights, weight_count(network) * sizeof(double));
    }
    return copy;
}

static double window_start(const PinnNetwork *network, size_t window) {
    return network->knots[window > 0 ? window - 1 : 0];
}

static double window_width(const PinnNetwork *network, size_t window) {
    return network->knots[MIN(window + 1, network->windows - 1)] - window_start(network, window);
}

bool pinn_network_is_valid(const PinnNetwork *network) {
    if (network->windows < 2 || network->states < 1)
        return false;
    for (size_t window = 0; window < network->windows; window++) {
        double rate = 2 / window_width(network, window);
        if (!(rate > 0 && isfinite(rate) && network->knots[window] >= window_start(network, window)))
            return false;
    }
    for (size_t i = 0; i < weight_count(network); i++)
        if (!isfinite(network->weights[i]))
            return false;
    return true;
}

// Up to STRETCH times that lie in one cell.
typedef struct {
    const PinnNetwork *network;
    size_t cell, count;
    const double *times;
} Stretch;

static double time_into(const Stretch *stretch, size_t index) {
    const double *knots = stretch->network->knots + stretch->cell;
    return CLAMP(stretch->times[index], knots[0], knots[1]) - knots[0];
}

// The Chebyshev polynomials of one window at a stretch's times, as far as any state has needed them.
typedef struct {
    size_t window, count;
    int terms;
    double rate; // of u with time
    double values[MOST_TERMS_OF_CELL][STRETCH];
} Polynomials;

static void polynomials_start(Polynomials *table, const Stretch *stretch, size_t window) {
    const PinnNetwork *network = stretch->network;
    table->window = window;
    table->count = stretch->count;
    table->terms = 2;
    table->rate = 2 / window_width(network, window);
    double offset = (network->knots[stretch->cell] - window_start(network, window)) * table->rate - 1;
    for (size_t i = 0; i < round_up(stretch->count, BATCH); i++) {
        table->values[0][i] = 1;
        table->values[1][i] = i < stretch->count ? offset + table->rate * time_into(stretch, i) : 0;
    }
}

// T_n = 2 u T_(n-1) - T_(n-2)
static void polynomials_extend(Polynomials *table, int terms) {
    for (size_t first = 0; first < table->count && terms > table->terms; first += BATCH)
        for (int n = table->terms; n < terms; n++)
            for (size_t i = 0; i < BATCH; i++)
                table->values[n][first + i] =
                    2 * table->values[1][first + i] * table->values[n - 1][first + i] - table->values[n - 2][first + i];
    table->terms = MAX(table->terms, terms);
}

static void sum_series(const Polynomials *table, const double *terms, int count, double *values, size_t stride) {
    for (size_t first = 0; first < table->count; first += BATCH) {
        ColumnLanes sums[BATCH / COLUMN_LANES] = {0};
        for (int n = count - 1; n >= 0; n--)
#pragma GCC unroll 4
            for (int i = 0; i < BATCH / COLUMN_LANES; i++)
                sums[i] += terms[n] * *(const ColumnLanes *)&table->values[n][first + i * COLUMN_LANES];
        double batch[BATCH];
        memcpy(batch, sums, sizeof batch);
        for (size_t i = 0; i < MIN(table->count - first, BATCH); i++)
            values[(first + i) * stride] = batch[i];
    }
}

// One window's output for a state, and its derivatives, at values[time * stride + order].
static void evaluate_window(const PinnNetwork *network, Polynomials *table, int state, double *values, size_t stride) {
    double terms[MOST_TERMS_OF_CELL];
    int count = basis_series(pinn_network_weights(network, table->window, state), network->units, terms);
    while (count > network->units && fabs(terms[count - 1]) <= NEGLIGIBLE_TERM * (fabs(terms[1]) + fabs(terms[2])))
        count--;
    polynomials_extend(table, count);
    for (int order = 0; order < network->orders; order++) {
        if (order > 0)
            chebyshev_differentiate(terms, count--, table->rate);
        sum_series(table, terms, count, values + order, stride);
    }
}

// Moves the left window's output toward the right's by 10 s³ - 15 s⁴ + 6 s⁵, a fraction s of the way across the cell.
static void blend(const Stretch *stretch, int state, double *values, size_t stride) {
    const double *knots = stretch->network->knots + stretch->cell;
    Polynomials right;
    for (size_t i = 0; i < stretch->count; i++, values += stride) {
        double gap[PINN_MAX_FREEDOM + 1] = {0}, width = knots[1] - knots[0], s = time_into(stretch, i) / width;
        Stretch one = {.network = stretch->network, .cell = stretch->cell, .count = 1, .times = stretch->times + i};
        polynomials_start(&right, &one, stretch->cell + 1);
        evaluate_window(stretch->network, &right, state, gap, 0);
        for (int order = 0; order < BLENDED_ORDERS; order++)
            gap[order] -= values[order];
        double share = s * s * s * (10 + s * (6 * s - 15)), slope = 30 * s * s * (1 - s) * (1 - s) / width;
        double bend = 60 * s * (1 - s) * (1 - 2 * s) / (width * width);
        values[0] += share * gap[0];
        values[1] += share * gap[1] + slope * gap[0];
        values[2] += share * gap[2] + 2 * slope * gap[1] + bend * gap[0];
    }
}

static bool windows_coincide(const PinnNetwork *network, size_t cell) {
    double width = network->knots[cell + 1] - network->knots[cell];
    return window_width(network, cell) == width && window_width(network, cell + 1) == width &&
           memcmp(pinn_network_weights(network, cell, 0), pinn_network_weights(network, cell + 1, 0),
                  sizeof(double) * network->states * network->units) == 0;
}

static void evaluate(const void *model, const double *times, size_t count, double *values) {
    const PinnNetwork *network = model;
    const double *knots = network->knots;
    size_t stride = (size_t)network->states * network->orders;
    for (size_t first = 0; first < count;) {
        size_t cell = find_interval(knots, network->windows, times[first]), end = first + 1;
        while (end < MIN(count, first + STRETCH) && times[end] >= knots[cell] && times[end] < knots[cell + 1])
            end++;
        Stretch stretch = {.network = network, .cell = cell, .count = end - first, .times = times + first};
        bool blended = !windows_coincide(network, cell);
        Polynomials table;
        polynomials_start(&table, &stretch, cell);
        for (int state = 0; state < network->states; state++) {
            double *of_state = values + first * stride + state * network->orders;
            evaluate_window(network, &table, state, of_state, stride);
            if (blended)
                blend(&stretch, state, of_state, stride);
        }
        first = end;
    }
}

PinnCurve pinn_network_curve(const PinnNetwork *network) {
    return (PinnCurve){.model = network, .evaluate = evaluate, .knots = network->knots, .knot_count = network->windows};
}

// The discrete cosine transform of the curve at the cell's Chebyshev nodes. values: room for those.
static void interpolate_cell(PinnNetwork *network, size_t cell, const PinnCurve *curve, double *values) {
    double nodes[CELL_POINTS], times[CELL_POINTS], start = network->knots[cell], end = network->knots[cell + 1];
    for (int node = 0; node < CELL_POINTS; node++) {
        nodes[node] = -cos(M_PI * (node + 0.5) / CELL_POINTS);
        times[node] = start + (end - start) * (nodes[node] + 1) / 2;
    }
    curve->evaluate(curve->model, times, CELL_POINTS, values);
    for (int node = 0; node < CELL_POINTS; node++)
        for (int state = 0; state < network->states; state++, values += network->orders) {
            double *weights = pinn_network_weights(network, cell, state), term = 1, last = nodes[node];
            for (int n = 0; n < CELL_POINTS && isfinite(*values); n++) {
                weights[n] += *values * term * (n ? 2.0 : 1.0) / CELL_POINTS;
                double next = 2 * nodes[node] * term - last;
                last = term;
                term = next;
            }
        }
    memcpy(pinn_network_weights(network, cell + 1, 0), pinn_network_weights(network, cell, 0),
           sizeof(double) * network->states * network->units);
}

PinnNetwork *pinn_network_from_curve(int states, int orders, const double *knots, size_t count,
                                     const PinnCurve *curve) {
    size_t windows = 0;
    for (size_t i = 1; i < count; i++)
        windows += knots[i] > knots[i - 1] ? 2 : 0;
    double *values = calloc((size_t)states * orders * CELL_POINTS, sizeof *values);
    PinnNetwork *network = values && windows ? pinn_network_create(states, orders, windows) : NULL;
    for (size_t i = 1, cell = 0; network && i < count; i++)
        if (knots[i] > knots[i - 1]) {
            memcpy(network->knots + cell, knots + i - 1, 2 * sizeof *knots);
            interpolate_cell(network, cell, curve, values);
            cell += 2;
        }
    free(values);
    return network;
}

int pinn_network_collocation(const PinnNetwork *network, size_t cell, double times[CELL_POINTS]) {
    double width = network->knots[cell + 1] - network->knots[cell];
    for (int p = 0; p < CELL_POINTS; p++)
        times[p] = fmin(network->knots[cell] + width * basis()->points[p], network->knots[cell + 1]);
    return width > 0 ? CELL_POINTS : 0;
}
