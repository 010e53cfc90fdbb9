#include "core/aether/inference/calibration.h"

#include <string.h>

#include "core/aether/inference/estimator.h"
#include "core/aether/inference/patterns.h"
#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { STATES = 1500, COUPLES = 1500 };
static const double OWN_SHARE = 0.5;    // of the noise that is fitted to exact tracks, which is the model's own error
static const double UNSEEN_SHARE = 0.3; // of the objects, under the default split and somewhat more
static const double MOST_IN_COLLISIONS = 0.15; // a larger own error comes from chaos, not from the law
static const double UNSURE = 0.1, COLLIDING = 0.01, FAINT = 0.05; // of a part; of the rows; of a collision
static const double MISPLACED = 0.035, GREAT_CROWD = 1000; // of the distant pull, as measured in a crowd of that size
static const double STILL_FELT = 0.1;                      // of the pair law between neighbours
static const double UNSEEN_POWER = 3;
static const double LEAST_ERROR = 1e-4; // what the integrator and the tables are good to

static void measure(Workbench *bench, Estimator *estimator, unsigned parts, const Body *bodies, size_t count,
                    double *size, double *error) {
    const ForceModel *model = &estimator->forces->model;
    double *values = ARENA_NEW(&estimator->arena, double, 2 * AXES * count + 1), *errors = values + AXES * count;
    bench->failed |= !values || !estimate_forces(estimator, parts, bodies, count, values, errors);
    for (size_t i = 0; !bench->failed && i < count; i++) {
        // No track can show a force beyond the limit, and none is moved by it.
        if (model->limited && dot(values + i * AXES, values + i * AXES) > exp(2 * model->weights[WEIGHT_LIMIT]))
            continue;
        *size += dot(values + i * AXES, values + i * AXES);
        *error += dot(errors + i * AXES, errors + i * AXES);
    }
}

// `shown` is what the residuals show the part to lack, over its RMS in them.
static void conclude(PartError *part, double squares, double errors, size_t count, double shown) {
    const double size = count ? sqrt(squares / (double)count) : 0, unresolved = fmax(shown, LEAST_ERROR) * size;
    *part = (PartError){
        .size = size, .unresolved = unresolved, .error = hypot(count ? sqrt(errors / (double)count) : 0, unresolved)};
}

static void calibrate_field(Workbench *bench, Estimator *estimator, const Segments *segments,
                            const Residuals *residuals, double shown, PartError *part) {
    const size_t every = residuals->count / STATES + 1;
    const bool dynamic = force_model_is_dynamic(&estimator->forces->model);
    Body *bodies = ARENA_NEW(&estimator->arena, Body, STATES);
    double squares = 0, errors = 0;
    size_t total = 0, waiting = 0, at = 0;
    bench->failed |= !bodies;
    for (size_t s = 0, end = 0; !bench->failed && s < segments->count; s++) {
        for (end += segment_rows(bench->tracks, &segments->items[s]); at < end; at++)
            if (residuals->items[at].weight > 0 && total + waiting < STATES && (total + waiting) * every <= at) {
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

// The tracks show a curve only through its sum over a frame. Where it acts for a share τ of the time, as in collisions,
// its error is 1/√τ times that of the sum. One over the kurtosis of the forces is such a share.
static double collision_factor(Evaluator *evaluator, const Body *couples, size_t count) {
    double second = 0, fourth = 0;
    for (size_t i = 0; force_model_has_kind(evaluator->model, TERM_PAIR_CURVE) && i < count; i++) {
        double force[AXES];
        evaluator_isolated(evaluator, PART_PAIRS, couples + 2 * i, force);
        second += dot(force, force);
        fourth += square(dot(force, force));
    }
    return second > 0 ? sqrt(fourth * (double)count) / second : 1;
}

// Over the couples of this share of the rows, whose distances widen the span.
static PartError measure_pairs(Workbench *bench, Estimator *estimator, const Residuals *residuals, double share,
                               double shown, double *span) {
    const ForceModel *model = &estimator->forces->model;
    size_t count;
    const Body *couples = residual_couples(&model->space, residuals, share, COUPLES, &count, &estimator->arena);
    double squares = 0, errors = 0;
    PartError part = {0};
    if ((bench->failed |= !couples))
        return part;
    measure(bench, estimator, PART_PAIRS, couples, count, &squares, &errors);
    const double own = force_model_own_error(model);
    const double in_collisions = fmin(own * collision_factor(estimator->evaluator, couples, count), MOST_IN_COLLISIONS);
    conclude(&part, squares, errors, count, fmax(shown, in_collisions));
    for (size_t i = 0; i < count; i++) {
        span[0] = fmin(span[0], couple_distance(couples + 2 * i));
        span[1] = fmax(span[1], couple_distance(couples + 2 * i));
    }
    return part;
}

static double pull_at(Evaluator *evaluator, double distance) {
    return sqrt(evaluator_squared_pull(evaluator, 1U << PAIR_RADIAL, 0, 0, distance));
}

// Springs between all pairs act like a trap about their centre, and the larger the crowd, the less that centre moves.
// Only the curve's prior then tells the pull of distant objects from the field. Returns the force that may be
// misplaced.
static double misplaced_pull(Evaluator *evaluator, const Tracks *tracks) {
    const ForceModel *model = evaluator->model;
    const double crowd = (double)tracks->row_count / (double)tracks->frame_count;
    if (!force_model_has_kind(model, TERM_PAIR_CURVE) || box_is_periodic(model->space.box, model->space.dims))
        return 0;
    return MISPLACED * fmin(sqrt(crowd / GREAT_CROWD), 1) * crowd * pull_at(evaluator, model->space.diameter / 3);
}

static void calibrate_pairs(Workbench *bench, Estimator *estimator, const Residuals *residuals, double shown,
                            Findings *findings) {
    const ForceModel *model = &estimator->forces->model;
    double span[2] = {model->space.closest, 0};
    findings->pair = measure_pairs(bench, estimator, residuals, 1, shown, span);
    // A law that is lost in its error between usual neighbours may act in rare collisions, and is then judged there.
    if (findings->pair.error > UNSURE * findings->pair.size && !force_model_has_kind(model, TERM_INVERSE_SQUARE)) {
        const PartError in_collisions = measure_pairs(bench, estimator, residuals, COLLIDING, shown, span);
        findings->pair = findings->pair.size < FAINT * in_collisions.size ? in_collisions : findings->pair;
    }
    if (span[1] > 0) {
        const double reach = force_model_has_part(model, true) ? force_model_reach(model) : model->space.diameter;
        findings->pair_span[0] = 0.9 * span[0];
        double far = 2 * span[1];
        while (far < reach && pull_at(estimator->evaluator, far) > STILL_FELT * findings->pair.size)
            far *= 1.5;
        findings->pair_span[1] = fmax(fmin(far, 0.999 * reach), span[1]);
    }
}

// Responses have a mean size of 1 over the objects fitted to, and the field's scale is unsure by how the others differ.
static double scale_error(const ForceModel *model, const Segments *segments) {
    double objects = 0;
    for (size_t s = 0; model->response.variance > 0 && s < segments->count; s++)
        objects +=
            segments->items[s].first == segments->items[s].counted ? (double)segments->items[s].factors->count : 0;
    const double variance = square(model->response.mean) + model->response.variance - 1;
    return objects > 0 && variance > 0 ? sqrt(variance * UNSEEN_SHARE / objects) : 0;
}

// Waves that are strained at their finest mean finer ones. Under noise, those are taken to hold as much again as the
// last third would without the prior's shrinking. Otherwise the power goes on falling as it did from the third before.
static double unseen_waves(const ForceModel *model) {
    const bool noisy = force_model_noise(model) >= 0.7 * model->space.force;
    double sum = 0;
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++) {
        if (term->kind != TERM_WAVES || term->strain < 2 || term->harmonics > 0)
            continue;
        const size_t length = term_operations(term)->length(&model->space, term);
        double thirds[3] = {0};
        for (size_t i = 0, count = term_weights(&model->space, term); i < count; i++)
            thirds[3 * (i % length) / length] += square(model->weights[term->first + i]) / 2;
        sum += thirds[2] * (noisy ? UNSEEN_POWER : fmin(thirds[2] / thirds[1], 1));
    }
    return sqrt(sum);
}

// What the residuals show each part to lack, as a share of it.
typedef struct {
    double field, pair;
} Shown;

static Shown shown_by(const Patterns *patterns, const ForceModel *model) {
    double most = force_model_is_exact(model) ? OWN_SHARE * force_model_noise(model) : 0;
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        most = fmax(most, pattern == PATTERN_DISTANCE ? 0 : patterns->size[pattern]);
    const double both = hypot(patterns->field_rms, patterns->pair_rms);
    const double common = fmax(both > 0 ? most / both : 0, force_model_own_error(model));
    const double detail = hypot(patterns->size[PATTERN_PLACE], unseen_waves(model));
    return (Shown){.field = patterns->field_rms > 0 ? fmax(detail / patterns->field_rms, common) : 0,
                   .pair = patterns->pair_rms > 0 ? fmax(patterns->size[PATTERN_DISTANCE] / patterns->pair_rms, common)
                                                  : 0};
}

void calibrate(Workbench *bench, Forces *forces, const Segments *segments) {
    Residuals residuals = {0};
    pass_run(bench, &forces->model, segments, (PassOutputs){.residuals = &residuals, .every_object = true});
    const Patterns patterns = patterns_find(bench, &forces->model, &residuals, ALL_PATTERNS);
    const Shown shown = shown_by(&patterns, &forces->model);
    Findings findings = forces->findings;
    forces->findings.field = forces->findings.pair = (PartError){0};
    Estimator estimator = {.forces = forces, .kernels = kernels_for(bench->isa)};
    estimator.evaluator = evaluator_create(&forces->model, bench->formulas, bench->isa, &estimator.arena);
    if (!(bench->failed |= !estimator.evaluator)) {
        const double misplaced =
            patterns.field_rms > 0 ? misplaced_pull(estimator.evaluator, bench->tracks) / patterns.field_rms : 0;
        calibrate_field(bench, &estimator, segments, &residuals,
                        hypot(hypot(shown.field, misplaced), scale_error(&forces->model, segments)), &findings.field);
        calibrate_pairs(bench, &estimator, &residuals, shown.pair, &findings);
    }
    forces->findings = findings;
    arena_free(&estimator.arena);
    buffer_free(&residuals.memory);
}
