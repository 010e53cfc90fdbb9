// One training step of the `paper` model in 3-D, beside sliced JAX and the machine's FMA peak.
// With the arguments BATCH OBJECTS HIDDEN it times that size alone.
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/aether/model/trainer.h"
#include "core/aether/tracks/tracks_build.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "tests/support/durability.h"
#include "tests/support/peak.h"
#include "tests/support/report.h"

#define PEER "tests/bench/peers/aether_peers.py"
#define SECONDS_PER_TIMING 0.5

enum {
    CORES = 2,
    DIMS = 3,
    FRAMES = 2,
    LEAST_STEPS = 7,
    MOST_STEPS = 200,
    MOST_WORKERS = 16,
    JOB_STEPS = 60,
    ROUNDS = 3
};

typedef struct {
    int batch, objects, hidden;
    double avx2_must, avx2_aim; // shares of the FMA peak in percent, or zero
} Size;

// The first is the published size.
static const Size SIZES[] = {{128, 20, 64, 76, 85}, {128, 5, 64},          {32, 100, 64, 65, 75}, {128, 20, 32, 65, 75},
                             {128, 20, 50, 65, 75}, {64, 20, 100, 65, 75}, {64, 20, 256}};

// Of the matrix products alone, with node terms projected once: two for a multiply-add, times three passes.
static double step_flops(Size size) {
    const double h = size.hidden, field = 22 * 32 + 32 * 32 + 32 * DIMS;
    const double edge = 17 * h + 7 * h * h, node = (2 * 9 + DIMS) * h + 24 * h * h + field;
    return 6.0 * size.batch * size.objects * (node + (size.objects - 1) * edge);
}

static bool random_tracks(Tracks *tracks, Size size, Error *error) {
    const size_t objects = (size_t)size.batch * size.objects, count = objects * FRAMES * DIMS;
    Arena arena = {0};
    Random random = random_seeded(0, 0);
    double *numbers = ARENA_NEW(&arena, double, 2 * count), *classes = ARENA_NEW(&arena, double, objects);
    if (!numbers || !classes) {
        arena_free(&arena);
        return FAIL_NO_MEMORY(error);
    }
    for (size_t i = 0; i < 2 * count; i++)
        numbers[i] = random_normal(&random);
    for (size_t i = 0; i < objects; i++)
        classes[i] = random_below(&random, 2) ? 1 : -1;
    const TrackArrays arrays = {size.batch, FRAMES, size.objects, DIMS, 1, {numbers, numbers + count}, classes};
    bool built = tracks_from_arrays(tracks, &arrays, &(Thinning){0}, error);
    arena_free(&arena);
    return built;
}

static double median_step(Trainer *trainer, int cores, Error *error) {
    Team *team = team_create();
    if (team)
        team_resize(team, cores);
    double seconds[MOST_STEPS], end = clock_seconds() + SECONDS_PER_TIMING;
    size_t steps = 0;
    for (; steps < LEAST_STEPS || (steps < MOST_STEPS && clock_seconds() < end); steps++) {
        double start = clock_seconds();
        if (!trainer_step(trainer, team, &(TrainerStep){.step = (int64_t)steps + 1}, error))
            break;
        seconds[steps] = clock_seconds() - start;
    }
    team_destroy(team);
    return error->code ? NAN : quantile(seconds, steps, 0.5);
}

// Seconds, in the best of a few rounds as for the peer; or NaN after saying why.
static double own_step(Size size, const Kernels *kernels, int cores) {
    setenv("FIELDWORK_ISA", kernels->name, 1); // also for the peer and the daemon that follow
    AetherSettings settings = aether_settings();
    settings.model = (ModelSettings){.architecture = ARCHITECTURE_PAPER,
                                     .target = TARGET_POSITION,
                                     .hidden = size.hidden,
                                     .layers = AUTO,
                                     .neighbours = size.objects - 1};
    settings.train.batch = size.batch;
    settings.train.learning_rate = 1e-3;
    settings.horizon = (Horizon){1, 1};
    Error error = {0};
    Tracks tracks = {0};
    Scales scales;
    Trainer *trainer = NULL;
    if (random_tracks(&tracks, size, &error) && scales_measure(&scales, &tracks, &error)) {
        settings_fill(&settings, &scales, &tracks);
        trainer = trainer_create(&settings, &scales, &tracks, NULL, cores, &error);
    }
    double seconds = NAN;
    for (int round = 0; trainer && !error.code && round < ROUNDS; round++)
        seconds = fmin(seconds, median_step(trainer, cores, &error));
    if (error.code)
        report_at_least(error.message, 0, "", 1, NAN);
    trainer_destroy(trainer);
    tracks_free(&tracks);
    return seconds;
}

// Seconds, or NaN without the peer.
static double jax_step(Size size) {
    if (!getenv("PEERS_PYTHON") || access(PEER, R_OK) != 0)
        return NAN;
    Buffer output = {0};
    run_shell(&output,
              "\"$PEERS_PYTHON\" " PEER " jax --rounds %d --steps %d --batch %d --objects %d --hidden %d 2>/dev/null",
              ROUNDS, LEAST_STEPS, size.batch, size.objects, size.hidden);
    json_t *answer = json_loadb(output.data, output.size, 0, NULL);
    double seconds = 1e-3 * json_number_at(answer, "ms_per_step", NAN);
    json_decref(answer);
    buffer_free(&output);
    return seconds;
}

// The published size as a job runs it, validation included, on too few scenes to count in the worker's memory.
static void report_job(double floor, double jax) {
    Daemon *daemon = daemon_start("--cores 2");
    Response job = run_job(daemon->admin,
                           "{\"preset\": \"lorentz-paper\", \"data\": {\"simulate\": {\"scenes\": 400}}, "
                           "\"train\": {\"epochs\": null, \"steps\": %d}}",
                           JOB_STEPS);
    const double own = number_at(job, "result.train_seconds") / JOB_STEPS;
    report_figure("  through HTTP, share of the FMA peak", 100 * floor / own, "%");
    if (!isnan(jax))
        report_at_least("  through HTTP, against sliced JAX", jax / own, "x", 2, NAN);
    pid_t workers[MOST_WORKERS];
    double peak = NAN;
    for (size_t i = 0, count = daemon_workers(daemon, workers, MOST_WORKERS); i < count; i++) {
        Buffer kilobytes = {0};
        if (run_shell(&kilobytes, "awk '/VmHWM/ {print $2}' /proc/%d/status", workers[i]) == 0 && kilobytes.size)
            peak = fmax(peak, strtod(kilobytes.data, NULL) / 1e3);
        buffer_free(&kilobytes);
    }
    report_at_most("  a worker's peak memory", peak, "MB", 100, 30);
    daemon_destroy(daemon);
}

static void compare(Size size, const Kernels *best) {
    const bool published = size.batch == SIZES->batch && size.objects == SIZES->objects && size.hidden == SIZES->hidden;
    const double peak_flops = CORES * 1e9 * fma_peak_gflops(best->isa);
    const Kernels *float32 = kernels_for(best->isa);
    const double floor = step_flops(size) / peak_flops, own = own_step(size, float32, CORES), jax = jax_step(size);
    const bool jax_is_efficient = !published && floor / jax > 1.0 / 3 && jax / own < 2;
    char title[100];
    snprintf(title, sizeof title, "Aether step, batch %d, %d objects, hidden %d, %s", size.batch, size.objects,
             size.hidden, float32->name);
    report_figure(title, 1e3 * own, "ms");
    if (best->isa == ISA_AVX2 && size.avx2_must > 0)
        report_at_least("  share of the FMA peak", 100 * floor / own, "%", size.avx2_must, size.avx2_aim);
    else
        report_at_least("  share of the FMA peak", 100 * floor / own, "%", jax_is_efficient ? 65 : NAN, 80);
    if (isnan(jax)) {
        report_skipped("  against sliced JAX", "needs $PEERS_PYTHON and " PEER);
    } else {
        report_figure("  sliced JAX's share of the FMA peak", 100 * floor / jax, "%");
        report_at_least("  against sliced JAX", jax / own, "x", jax_is_efficient ? NAN : 2, published ? 2.5 : NAN);
    }
    if (published) {
        report_at_least("  two cores against one", own_step(size, float32, 1) / own, "x", 1.8, NAN);
        report_job(floor, jax);
    }
    if (best == float32)
        return;
    const double rough = own_step(size, best, CORES);
    report_at_least("  with bfloat16, against float32", own / rough, "x", NAN, published ? 1.3 : NAN);
    if (!isnan(jax))
        report_at_least("  with bfloat16, against sliced JAX", jax / rough, "x", NAN, published ? 3.5 : NAN);
}

// The peer inherits the same cores.
static bool keep_to_cores(void) {
    cpu_set_t allowed, kept;
    CPU_ZERO(&kept);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return false;
    for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&kept) < CORES; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &kept);
    return CPU_COUNT(&kept) == CORES && sched_setaffinity(0, sizeof kept, &kept) == 0;
}

int main(int argc, char **argv) {
    Error error = {0};
    const Kernels *kernels[2];
    const int count = kernels_to_time(kernels, &error);
    if (count == 0 || !keep_to_cores()) {
        report_skipped("Aether step", count ? "needs two cores" : error.message);
        return 0;
    }
    kernels_flush_denormals();
    for (int k = 0; k < count; k++) {
        report_figure("FMA peak of one core, float32", fma_peak_gflops(kernels[k]->isa), "GFLOP/s");
        if (argc == 4)
            compare((Size){.batch = atoi(argv[1]), .objects = atoi(argv[2]), .hidden = atoi(argv[3])}, kernels[k]);
        for (size_t i = 0; argc != 4 && i < COUNT_OF(SIZES); i++)
            compare(SIZES[i], kernels[k]);
    }
    return report_status();
}
