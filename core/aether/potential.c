// Each edge between two known points asks that (U_j − U_i) / h = −F along it. The normal equations are a graph
// Laplacian, solved by conjugate gradients (Hestenes and Stiefel, 1952).
#include "core/aether/potential.h"

#include <math.h>
#include <string.h>

#include "core/base/arena.h"

enum { ITERATIONS_PER_SIDE = 8 };
static const double TOLERANCE = 1e-7; // of the residual's first length

typedef struct {
    size_t from, to;
    double inverse_length, force; // along the edge, by the trapezoid rule
} Edge;

typedef struct {
    size_t points, count;
    Edge *edges;
} Graph;

static void list_edges(Graph *graph, const ForceGrid *grid) {
    size_t columns = grid->sizes[0];
    for (size_t point = 0; point < graph->points; point++)
        for (size_t side = 0; side < 2; side++) {
            if ((side ? point / columns : point % columns) + 1 == grid->sizes[side])
                continue;
            size_t next = point + (side ? columns : 1);
            double force = (grid->forces[2 * point + side] + grid->forces[2 * next + side]) / 2;
            if (isfinite(force))
                graph->edges[graph->count++] =
                    (Edge){.from = point, .to = next, .inverse_length = 1 / grid->spacing[side], .force = force};
        }
}

static double slope(const Edge *edge, const double *values) {
    return (values[edge->to] - values[edge->from]) * edge->inverse_length;
}

// The transpose of `slope`.
static void spread(const Edge *edge, double amount, double *values) {
    values[edge->to] += amount * edge->inverse_length;
    values[edge->from] -= amount * edge->inverse_length;
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

// `work` is [3][points], and zero.
static void solve(const Graph *graph, size_t iterations, double *potential, double *work) {
    size_t points = graph->points;
    double *residual = work, *direction = work + points, *product = work + 2 * points;
    for (size_t i = 0; i < graph->count; i++)
        spread(&graph->edges[i], -graph->edges[i].force, residual);
    memset(potential, 0, points * sizeof *potential);
    memcpy(direction, residual, points * sizeof *direction);
    double square = dot(residual, residual, points), goal = TOLERANCE * TOLERANCE * square;
    for (size_t iteration = 0; iteration < iterations && square > goal; iteration++) {
        memset(product, 0, points * sizeof *product);
        for (size_t i = 0; i < graph->count; i++)
            spread(&graph->edges[i], slope(&graph->edges[i], direction), product);
        double step = square / dot(direction, product, points), previous = square;
        for (size_t i = 0; i < points; i++) {
            potential[i] += step * direction[i];
            residual[i] -= step * product[i];
        }
        square = dot(residual, residual, points);
        for (size_t i = 0; i < points; i++)
            direction[i] = residual[i] + square / previous * direction[i];
    }
}

static double share_left_out(const Graph *graph, const double *potential) {
    double left = 0, whole = 0;
    for (const Edge *edge = graph->edges; edge < graph->edges + graph->count; edge++) {
        double miss = edge->force + slope(edge, potential);
        left += miss * miss;
        whole += edge->force * edge->force;
    }
    return whole > 0 ? sqrt(left / whole) : 0;
}

static void set_zero_level(const Graph *graph, double *potential, bool *tied) {
    double lowest = INFINITY;
    for (const Edge *edge = graph->edges; edge < graph->edges + graph->count; edge++) {
        tied[edge->from] = tied[edge->to] = true;
        lowest = fmin(lowest, fmin(potential[edge->from], potential[edge->to]));
    }
    for (size_t point = 0; point < graph->points; point++)
        potential[point] = tied[point] ? potential[point] - lowest : NAN;
}

bool potential_fit(const ForceGrid *grid, double *potential, double *circulation) {
    Arena arena = {0};
    Graph graph = {.points = grid->sizes[0] * grid->sizes[1]};
    graph.edges = ARENA_NEW(&arena, Edge, 2 * graph.points);
    double *work = ARENA_NEW(&arena, double, 3 * graph.points);
    bool *tied = ARENA_NEW(&arena, bool, graph.points);
    bool ok = !arena.failed;
    if (ok) {
        list_edges(&graph, grid);
        solve(&graph, ITERATIONS_PER_SIDE * (grid->sizes[0] + grid->sizes[1]), potential, work);
        *circulation = share_left_out(&graph, potential);
        set_zero_level(&graph, potential, tied);
    }
    arena_free(&arena);
    return ok;
}
