#include "core/pinn/judge/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/numerics.h"
#include "core/pinn/switches.h"

enum { CELLS_WITHOUT_KNOTS = 256 };

#define INTO_CELL 0.48
#define END_INSET 1e-7       // of a cell: the ends may be singular, as in x'/t
#define LEAST_AMPLITUDE 1e-3 // of the peak
#define LEAST_OF_OTHERS 1e-6 // a state that is zero by symmetry holds the others' rounding errors
#define LEAST_SIZE 1e-140

// Stops at what the curve may have stepped over: bumps and, if it has no knots of its own, short pulses.
static bool add_marks(PinnProblem *problem, const PinnSolution *solution, const double *knots, size_t cells,
                      Buffer *times) {
    Arena arena = {0};
    Switches switches;
    Buffer marks = {0};
    bool added = switches_init(&switches, problem, &arena);
    if (added) {
        law_set_unknowns(&switches.law, solution->unknowns);
        if (!solution->curve.knots)
            switches_locate(&switches, NULL, problem->start, problem->end, &marks);
        for (size_t cell = 0; cell < cells; cell++)
            switches_close_in_on_bumps(&switches, &solution->curve, knots[cell], knots[cell + 1], times);
    }
    for (size_t i = 0; i < marks.size / sizeof(Mark); i++)
        list_add(times, ((const Mark *)marks.data)[i].time);
    added &= !marks.failed;
    buffer_free(&marks);
    arena_free(&arena);
    return added;
}

static bool choose_times(Samples *samples, PinnProblem *problem, const PinnSolution *solution) {
    double even[CELLS_WITHOUT_KNOTS + 1], anchors[2];
    for (int i = 0; i <= CELLS_WITHOUT_KNOTS; i++)
        even[i] = problem->start + (problem->end - problem->start) * i / CELLS_WITHOUT_KNOTS;
    const double *knots = solution->curve.knots ? solution->curve.knots : even;
    size_t cells = solution->curve.knots ? solution->curve.knot_count - 1 : CELLS_WITHOUT_KNOTS;
    double first = knots[0] + END_INSET * (knots[1] - knots[0]),
           last = knots[cells] - END_INSET * (knots[cells] - knots[cells - 1]);
    Buffer list = {0};
    list_add(&list, first);
    list_add(&list, last);
    for (size_t cell = 0; cell < cells; cell++) // the empty cell of a break gives a stop right at the jump
        list_add(&list, knots[cell] + INTO_CELL * (knots[cell + 1] - knots[cell]));
    pinn_problem_anchors(problem, &anchors[0], &anchors[1]);
    for (int i = 0; i < 2; i++)
        list_add(&list, anchors[i] = CLAMP(anchors[i], first, last));
    bool listed = add_marks(problem, solution, knots, cells, &list) && !list.failed;
    double *times = samples->times =
        listed ? arena_copy(&samples->arena, list.data, list_count(&list), sizeof(double)) : NULL;
    if (times)
        qsort(times, list_count(&list), sizeof *times, compare_doubles);
    for (size_t i = 0; times && i < list_count(&list); i++) {
        if (i == 0 || times[i] > times[samples->count - 1])
            times[samples->count++] = times[i];
        samples->first_anchored = times[i] == anchors[0] ? samples->count - 1 : samples->first_anchored;
        samples->last_anchored = times[i] == anchors[1] ? samples->count - 1 : samples->last_anchored;
    }
    buffer_free(&list);
    return times != NULL;
}

typedef struct {
    double low[PINN_MAX_SERIES], high[PINN_MAX_SERIES];
} Bounds;

static void widen(Bounds *bounds, const Samples *samples, size_t index) {
    for (int i = 0; i < samples->row_size; i++) {
        bounds->low[i] = fmin(bounds->low[i], samples_values(samples, index)[i]);
        bounds->high[i] = fmax(bounds->high[i], samples_values(samples, index)[i]);
    }
}

static void write_sizes(Samples *samples, const Bounds *bounds, size_t index) {
    double *sizes = samples->sizes + index * samples->row_size, largest = 0;
    double span = samples->times[samples->count - 1] - samples->times[0];
    for (int i = 0; i < samples->row_size; i++) {
        double peak = fmax(bounds->high[i], -bounds->low[i]);
        samples->peaks[i] = fmax(samples->peaks[i], peak);
        sizes[i] = i % PINN_ORDERS ? peak : fmax((bounds->high[i] - bounds->low[i]) / 2, LEAST_AMPLITUDE * peak);
        largest = i % PINN_ORDERS ? largest : fmax(largest, sizes[i]);
    }
    for (int i = 0; i < samples->row_size; i++)
        sizes[i] = fmax(fmax(sizes[i], LEAST_SIZE), i % PINN_ORDERS ? sizes[i - 1] / span : LEAST_OF_OTHERS * largest);
}

static void find_sizes(Samples *samples) {
    Bounds anchored, running;
    for (int i = 0; i < samples->row_size; i++) {
        anchored.low[i] = INFINITY;
        anchored.high[i] = -INFINITY;
    }
    for (size_t index = samples->first_anchored; index <= samples->last_anchored; index++)
        widen(&anchored, samples, index);
    running = anchored;
    for (size_t index = samples->first_anchored; index < samples->count; index++) {
        widen(&running, samples, index);
        write_sizes(samples, &running, index);
    }
    running = anchored;
    for (size_t index = samples->first_anchored; index-- > 0;) {
        widen(&running, samples, index);
        write_sizes(samples, &running, index);
    }
}

// A curve that has all but given up on its data is held to their scale, not to its own.
static void raise_sizes_to_data(Samples *samples, const PinnProblem *problem) {
    for (const PinnSeries *series = problem->series; series < problem->series + problem->series_count; series++)
        for (size_t index = 0; index < samples->count; index++) {
            double *sizes = samples->sizes + index * samples->row_size + series->state * PINN_ORDERS;
            double factor = fmax(1, series->spread / sizes[series->order]);
            for (int order = 0; order < PINN_ORDERS && series->values[0] != series->values[series->count - 1]; order++)
                sizes[order] *= factor;
        }
}

bool samples_take(Samples *samples, PinnProblem *problem, const PinnSolution *solution) {
    *samples = (Samples){.row_size = problem->state_count * PINN_ORDERS};
    if (!choose_times(samples, problem, solution))
        return false;
    samples->values = ARENA_NEW(&samples->arena, double, samples->count * samples->row_size);
    samples->sizes = ARENA_NEW(&samples->arena, double, samples->count * samples->row_size);
    if (samples->arena.failed)
        return false;
    solution->curve.evaluate(solution->curve.model, samples->times, samples->count, samples->values);
    find_sizes(samples);
    raise_sizes_to_data(samples, problem);
    return true;
}

void samples_free(Samples *samples) {
    arena_free(&samples->arena);
}

size_t samples_nearest(const Samples *samples, double time) {
    size_t index = find_interval(samples->times, samples->count, time);
    return index + (samples->times[index] < time);
}
