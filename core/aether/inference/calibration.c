#include "core/aether/inference/calibration.h"

#include <string.h>

#include "core/aether/inference/estimator.h"
#include "core/aether/inference/patterns.h"
#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { STATES = 1500, COUPLES = 1500, NEAREST = 3 }; // the pair law counts between each object and its nearest few
static const double RAREST = 0.01;     // the share of the closest couples that is left out
static const double LEAST_ERROR = 1e-4; // what the integrator and the tables are good to

static void measure(Workbench *bench, Estimator *estimator, unsigned parts, const Body *bodies, size_t count, double *size,
                    double *error) {
    double *values = ARENA_NEW(&estimator->arena, double, 2 * AXES * count + 1), *errors = values + AXES * count;
    bench->failed |= !values || !estimate_forces(estimator, parts, bodies, count, values, errors);
    for (size_t i = 0; !bench->failed && i < count; i++) {
        *size += dot(values + i * AXES, values + i * AXES);
        *error += dot(errors + i * AXES, errors + i * AXES);
    }
}

// `shown` is what the residuals show the part to lack, over its RMS in them.
static void conclude(PartError *part, double squares, double errors, size_t count, double shown) {
    const double size = count ? sqrt(squares / (double)count) : 0, unresolved = fmax(shown, LEAST_ERROR) * size;
    *part = (PartError){.size = size, .unresolved = unresolved, .error = hypot(count ? sqrt(errors / (double)count) : 0, unresolved)};
}

static void calibrate_field(Workbench *bench, Estimator *estimator, const Segments *segments, const Residuals *residuals,
                            double shown, PartError *part) {
    const size_t every = residuals->count / STATES + 1;
    const bool dynamic = force_model_is_dynamic(&estimator->forces->model);
    Body *bodies = ARENA_NEW(&estimator->arena, Body, STATES);
    double squares = 0, errors = 0;
    size_t total = 0, waiting = 0, at = 0;
    bench->failed |= !bodies;
    for (size_t s = 0, end = 0; !bench->failed && s < segments->count; s++) {
        for (end += segment_rows(bench->tracks, &segments->items[s]); at < end; at += every)
            if (residuals->items[at].weight > 0) {
                bodies[waiting] = residuals->items[at].body;
                bodies[waiting++].response = 1;
            }
        if (dynamic || s + 1 == segments->count) {
            estimator->evaluator->scene = dynamic ? segments->items[s].factors->field : NULL;
            measure(bench, estimator, PART_FIELD, bodies, waiting, &squares, &errors);
            total += waiting;
            waiting = 0;
        }
    }
    conclude(part, squares, errors, total, shown);
}

static double separation(const Body *couple) {
    double sum = 0;
    for (int a = 0; a < AXES; a++)
        sum += square(couple[1].position[a] - couple[0].position[a]);
    return sqrt(sum);
}

// Sets couples [NEAREST][2] to the row and its nearest others, and returns how many there are.
static size_t nearest_couples(const Space *space, const Residuals *residuals, size_t index, Body *couples) {
    const Residual *rows = residuals->items, *own = &rows[index];
    size_t first = index, count = 0;
    while (first > 0 && (rows[first - 1].frame == own->frame || rows[first - 1].weight == 0))
        first--;
    for (size_t j = first; j < residuals->count && (rows[j].frame == own->frame || rows[j].weight == 0); j++) {
        if (j == index || rows[j].weight == 0)
            continue;
        Body couple[2] = {own->body, rows[j].body};
        box_offset(space->box, AXES, own->body.position, rows[j].body.position, couple[1].position);
        memset(couple[0].position, 0, sizeof couple->position);
        size_t place = count < NEAREST ? count++ : NEAREST;
        for (; place > 0 && separation(couple) < separation(couples + 2 * (place - 1)); place--)
            if (place < NEAREST)
                memcpy(couples + 2 * place, couples + 2 * (place - 1), sizeof couple);
        if (place < NEAREST)
            memcpy(couples + 2 * place, couple, sizeof couple);
    }
    return count;
}

static void calibrate_pairs(Workbench *bench, Estimator *estimator, const Residuals *residuals, double shown,
                            Findings *findings) {
    const ForceModel *model = &estimator->forces->model;
    Body *couples = ARENA_NEW(&estimator->arena, Body, 2 * (COUPLES + NEAREST));
    double *distances = ARENA_NEW(&estimator->arena, double, COUPLES + NEAREST), squares = 0, errors = 0;
    if ((bench->failed |= estimator->arena.failed))
        return;
    size_t count = 0, kept = 0;
    for (size_t at = 0; at < residuals->count && count < COUPLES; at += (residuals->count * NEAREST / COUPLES + 1) | 1)
        if (residuals->items[at].weight > 0)
            count += nearest_couples(&model->space, residuals, at, couples + 2 * count);
    for (size_t i = 0; i < count; i++)
        distances[i] = separation(couples + 2 * i);
    const double closest = quantile(distances, count, RAREST), farthest = quantile(distances, count, 1);
    for (size_t i = 0; i < count; i++)
        if (separation(couples + 2 * i) >= closest)
            memmove(couples + 2 * kept++, couples + 2 * i, 2 * sizeof *couples);
    measure(bench, estimator, PART_PAIRS, couples, kept, &squares, &errors);
    conclude(&findings->pair, squares, errors, kept, shown);
    if (count > 0) {
        const double reach = force_model_has_part(model, true) ? force_model_reach(model) : model->space.diameter;
        findings->pair_span[0] = fmin(0.9 * model->space.closest, quantile(distances, count, 0));
        findings->pair_span[1] = fmax(fmin(2 * farthest, 0.999 * reach), farthest);
    }
}

void calibrate(Workbench *bench, Forces *forces, const Segments *segments) {
    Residuals residuals = {0};
    pass_run(bench, &forces->model, segments, (PassOutputs){.residuals = &residuals, .every_object = true});
    const Patterns patterns = patterns_find(bench, &forces->model, &residuals);
    double most = 0;
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        most = fmax(most, pattern == PATTERN_DISTANCE ? 0 : patterns.size[pattern]);
    const double both = hypot(patterns.field_rms, patterns.pair_rms);
    const double field = patterns.field_rms > 0 ? fmax(patterns.size[PATTERN_PLACE] / patterns.field_rms, most / both) : 0;
    const double pair = patterns.pair_rms > 0 ? fmax(patterns.size[PATTERN_DISTANCE] / patterns.pair_rms, most / both) : 0;
    Findings findings = forces->findings;
    forces->findings.field = forces->findings.pair = (PartError){0};
    Estimator estimator = {.forces = forces, .kernels = kernels_for(bench->isa)};
    estimator.evaluator = evaluator_create(&forces->model, bench->formulas, bench->isa, &estimator.arena);
    if (!(bench->failed |= !estimator.evaluator)) {
        calibrate_field(bench, &estimator, segments, &residuals, field, &findings.field);
        calibrate_pairs(bench, &estimator, &residuals, pair, &findings);
    }
    forces->findings = findings;
    arena_free(&estimator.arena);
    buffer_free(&residuals.memory);
}
