#include "core/pinn/fit/limits.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/shooting.h"

// The limit counts windows times states: a fixed number, and more for each measurement up to a cap.
enum { MOST_STATE_WINDOWS = 100000, WINDOWS_PER_MEASUREMENT = 4, MOST_MEASURED_WINDOWS = 200000 };
// Beyond that, whole windows for each row of an input and for each run.
enum { WINDOWS_PER_INPUT_ROW = 3, WINDOWS_PER_RUN = 100 };

// What fits have been seen to take, with room to spare.
#define LEAST_CELLS 500
#define CELLS_PER_RADIAN 3
#define CELLS_PER_ROOT_ROW 25 // longer records are mostly sampled more densely
#define CELLS_PER_INPUT_ROW 1.2
#define COPIES_OF_WEIGHTS 8 // the fit's, the one on show, the checker's samples and the stored model's
#define BYTES_PER_CELL 800
#define SEGMENT_BYTES (24 << 20) // the blocks of the most segments that a search may lay

size_t most_cells(const PinnProblem *problem, size_t measurements, size_t input_rows) {
    size_t measured = MIN(WINDOWS_PER_MEASUREMENT * measurements, MOST_MEASURED_WINDOWS);
    return (MOST_STATE_WINDOWS + measured) / problem->state_count + WINDOWS_PER_INPUT_ROW * input_rows +
           (size_t)WINDOWS_PER_RUN * problem->run_count;
}

// Without data, the balance of the equations' terms tells how fast the solution turns.
static double radians_without_data(const PinnProblem *problem) {
    PinnProblem *copy = pinn_problem_derive(problem, &problem->source, &(Error){0});
    Shooting *shooting = copy ? shooting_create(copy, NULL, NULL) : NULL;
    double radians = 0;
    for (int run = 0; run < problem->run_count && shooting; run++)
        radians += shooting->scales.rate * (problem->runs[run].end - problem->runs[run].start);
    shooting_destroy(shooting);
    pinn_problem_free(copy);
    return radians;
}

static double likely_cells(const PinnProblem *problem, size_t measurements) {
    const PinnRun *run = &problem->runs[0];
    double rows = (double)measurements / MAX(1, run->series_count + problem->input_count), first, last;
    if (measurements == 0)
        return CELLS_PER_RADIAN * radians_without_data(problem);
    if (problem->input_count > 0)
        return CELLS_PER_INPUT_ROW * rows;
    pinn_run_anchors(run, &first, &last);
    return fmin(rows, CELLS_PER_ROOT_ROW * sqrt(rows * problem->run_count)) * (run->end - run->start) / (last - first);
}

size_t pinn_fit_memory(const PinnProblem *problem, size_t measurements) {
    double most = (double)most_cells(problem, measurements, problem->input_count ? measurements : 0);
    double cells = fmin(LEAST_CELLS + likely_cells(problem, measurements), most), states = problem->state_count;
    double cell = BYTES_PER_CELL + COPIES_OF_WEIGHTS * states * pinn_network_units(problem->orders) * sizeof(double);
    double columns = pinn_problem_freedom(problem) + problem->unknown_count + 2;
    double block = 8 * columns * columns * sizeof(double);
    double blocks = block * (problem->run_count + 4) + fmin(block * (double)measurements, 3.0 * SEGMENT_BYTES) / 3;
    double newton = sizeof(double) * CELL_POINTS * (CELL_POINTS * states * states + (2 * states + columns) * columns);
    return (size_t)(cells * cell + blocks + 2 * newton);
}
