// The tutorial's Adam step as a job reports it, metrics and all, beside compiled JAX and the machine's FMA peak.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/daemon.h"
#include "tests/support/peak.h"
#include "tests/support/report.h"

#define PEER "tests/bench/peers/pinn_peers.py"

enum { RUNS = 3 };

// The three products of the one square layer, over ten measured points and thirty that carry two derivatives.
static const double STEP_FLOPS = 3 * 2.0 * (10 + 3 * 30) * 32 * 32;

// Microseconds, the best of a few runs.
static double own_step(Client *client, const char *train, int steps) {
    double seconds = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        Response job = run_job(client, "{\"preset\":\"spring-tutorial\",\"train\":{%s\"steps\":%d}}", train, steps);
        seconds = fmin(seconds, number_at(job, "result.train_seconds"));
    }
    return 1e6 * seconds / steps;
}

// The same, or NaN without the peer.
static double jax_step(void) {
    double best = NAN;
    for (int run = 0; run < RUNS && getenv("PEERS_PYTHON") && access(PEER, R_OK) == 0; run++) {
        Buffer output = {0};
        run_shell(&output, "taskset -c %d \"$PEERS_PYTHON\" " PEER " jax 2>/dev/null", sched_getcpu());
        json_t *answer = json_loadb(output.data, output.size, 0, NULL);
        best = fmin(best, json_number_at(answer, "us_per_step", NAN));
        json_decref(answer);
        buffer_free(&output);
    }
    return best;
}

static void compare(Isa isa) {
    const char *name = kernels_for(isa)->name;
    setenv("FIELDWORK_ISA", name, 1); // for the daemon and the peer
    Daemon *daemon = daemon_start("--cores 1");
    double own = own_step(daemon->admin, "", 20000), peak = fma_peak_gflops(isa), jax = jax_step();
    char title[100];
    snprintf(title, sizeof title, "tutorial PINN step, one core, %s", name);
    report_figure(title, own, "us");
    report_figure("  share of the FMA peak", 100 * STEP_FLOPS / (1e3 * own * peak), "%");
    if (isnan(jax))
        report_skipped("  against compiled JAX", "needs $PEERS_PYTHON and " PEER);
    else
        report_at_least("  against compiled JAX", jax / own, "x", isa == ISA_AVX2 ? 3.2 : 3, isa == ISA_AVX2 ? 4 : 4.5);
    double small = own_step(daemon->admin, "\"hidden\":[50,50,50],\"collocation\":300,", 500);
    double large = own_step(daemon->admin, "\"hidden\":[50,50,50],\"collocation\":3000,", 50);
    report_figure("three layers of 50, 300 collocation points", small, "us");
    report_at_most("  ten times the points", large / small, "x", 12, NAN);
    daemon_destroy(daemon);
}

int main(void) {
    Error error = {0};
    const Kernels *kernels[2];
    const int count = kernels_to_time(kernels, &error);
    if (count == 0)
        report_skipped("tutorial PINN step", error.message);
    for (int i = 0; i < count; i++)
        compare(kernels[i]->isa);
    return report_status();
}
