#include "core/pinn/windows/network.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/chebyshev.h"

enum { BATCH = 8, BLENDED_ORDERS = 3 };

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

// Clenshaw's recurrence at BATCH points.
static void sum_series(const double *terms, int count, const double u[BATCH], double sums[BATCH]) {
    double value[BATCH] = {0}, last[BATCH] = {0};
    for (int n = count - 1; n > 0; n--)
        for (int p = 0; p < BATCH; p++) {
            double next = 2 * u[p] * value[p] + (terms[n] - last[p]);
            last[p] = value[p];
            value[p] = next;
        }
    for (int p = 0; p < BATCH; p++)
        sums[p] = terms[0] + (u[p] * value[p] - last[p]);
}

// Times that lie in one cell.
typedef struct {
    const PinnNetwork *network;
    size_t cell, count;
    const double *times;
} Stretch;

static double time_into(const Stretch *stretch, size_t index) {
    const double *knots = stretch->network->knots + stretch->cell;
    return CLAMP(stretch->times[index], knots[0], knots[1]) - knots[0];
}

// One window's output for a state, and its derivatives, at values[time * stride + order].
static void evaluate_window(const Stretch *stretch, size_t window, int state, double *values, size_t stride) {
    const PinnNetwork *network = stretch->network;
    double terms[MOST_TERMS_OF_CELL], u[BATCH], sums[BATCH], rate = 2 / window_width(network, window);
    double offset = (network->knots[stretch->cell] - window_start(network, window)) * rate - 1;
    int count = basis_series(pinn_network_weights(network, window, state), network->units, terms);
    while (count > network->units && fabs(terms[count - 1]) <= DBL_EPSILON * DBL_EPSILON * fabs(terms[1]))
        count--;
    for (int order = 0; order < network->orders; order++) {
        for (size_t first = 0; first < stretch->count; first += BATCH) {
            size_t batch = MIN(stretch->count - first, BATCH);
            for (size_t p = 0; p < BATCH; p++)
                u[p] = offset + rate * time_into(stretch, first + MIN(p, batch - 1));
            sum_series(terms, count, u, sums);
            for (size_t p = 0; p < batch; p++)
                values[(first + p) * stride + order] = sums[p];
        }
        chebyshev_differentiate(terms, count, rate);
    }
}

// Moves the left window's output toward the right's by 10 s³ - 15 s⁴ + 6 s⁵, a fraction s of the way across the cell.
static void blend(const Stretch *stretch, int state, double *values, size_t stride) {
    const double *knots = stretch->network->knots + stretch->cell;
    for (size_t i = 0; i < stretch->count; i++, values += stride) {
        double gap[PINN_MAX_FREEDOM + 1] = {0}, width = knots[1] - knots[0], s = time_into(stretch, i) / width;
        Stretch one = {.network = stretch->network, .cell = stretch->cell, .count = 1, .times = stretch->times + i};
        evaluate_window(&one, stretch->cell + 1, state, gap, 0);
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
        while (end < count && times[end] >= knots[cell] && times[end] < knots[cell + 1])
            end++;
        Stretch stretch = {.network = network, .cell = cell, .count = end - first, .times = times + first};
        bool blended = !windows_coincide(network, cell);
        for (int state = 0; state < network->states; state++) {
            double *of_state = values + first * stride + state * network->orders;
            evaluate_window(&stretch, cell, state, of_state, stride);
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
