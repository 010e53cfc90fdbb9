// The stated limit on windows, which bounds a fit's memory.
#pragma once

#include "core/pinn/problem/problem.h"

enum {
    MOST_STATE_WINDOWS = 100000,    // windows times states, in all runs
    WINDOWS_PER_MEASUREMENT = 4,    // more of those for each measurement,
    MOST_MEASURED_WINDOWS = 200000, // up to this many,
    WINDOWS_PER_INPUT_ROW = 3,      // and more windows for each row of an input
    WINDOWS_PER_RUN = 100,          // and for each run
};

static inline size_t most_cells(const PinnProblem *problem, size_t measurements, size_t input_rows) {
    size_t measured = WINDOWS_PER_MEASUREMENT * measurements;
    measured = measured < MOST_MEASURED_WINDOWS ? measured : MOST_MEASURED_WINDOWS;
    return (MOST_STATE_WINDOWS + measured) / problem->state_count + WINDOWS_PER_INPUT_ROW * input_rows +
           (size_t)WINDOWS_PER_RUN * problem->run_count;
}
