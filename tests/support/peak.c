#include "tests/support/peak.h"

#include <math.h>

#include "core/base/clock.h"

enum { TRIALS = 100, ROUNDS = 300000 };

double fma_peak_gflops(void) {
    Isa isa = ISA_COUNT - 1;
    while (!kernels_for(isa))
        isa--;
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = clock_seconds();
        double operations = ISA_PICK(peak_loop, isa)->run(ROUNDS);
        best = fmax(best, operations / (clock_seconds() - start));
    }
    return best * 1e-9;
}
