#include "core/aether/inference/pass.h"

#include <string.h>

#include "core/base/numbers.h"

enum {
    SHARD_ROWS = 3000, // the least that is worth a shard's own Gram matrix
    GRAM_ROWS = 96,    // added to it at once
    SKETCH_ROWS = 383,
    MOST_FITTED = 1500, // objects of one frame that carry sensitivities, which take most of the memory
    LEAST_FOLD_FRAMES = 8,
    SKETCH_PER_WEIGHT = 8, // rows
    LEAST_SKETCH = 5000,
    LEAST_SKETCHED = 320, // weights: with fewer, the filter costs more than the Hessian
};

typedef struct Pass Pass;

typedef struct {
    const Pass *pass;
    Filter filter;
    Likelihood likelihood;
    NoiseScore noise;
    double *rows; // [observed][width] of the sighting at hand
    double *block, *gram, *folds, fold_rows[FOLDS];
    size_t waiting; // rows that have been added to the block
    Random signs;
    Residual *residuals; // of the segment at hand
    int32_t first_row;
    size_t first_frame, frames_before; // its first counted one, and how many the earlier segments count
    bool ok;
} Shard;

struct Pass {
    const Workbench *bench;
    const ForceModel *model;
    const Segments *segments;
    PassOutputs outputs;
    size_t shard_count, fold_frames; // without enough frames that is 0, and objects make the folds
    size_t merged;                   // rows that are summed into one of a block
    size_t wave, first_shard; // how many shards run at once, each with a Gram matrix, and the first of those that do
    Shard shards[MAX_SHARDS];
};

// The rows of a sketch are dealt round a long block, lest those of a track in a rare place be summed with each other.
static size_t block_rows(const Pass *pass) {
    return pass->merged > 1 ? SKETCH_ROWS : GRAM_ROWS;
}

static void flush(Shard *shard) {
    const KalmanShape *shape = &shard->filter.shape;
    const size_t rows = MIN(shard->waiting, block_rows(shard->pass));
    for (size_t first = 0; first < rows; first += GRAM_ROWS)
        shape->kernels->gram(shard->block + first * shape->width, MIN(rows - first, GRAM_ROWS), shape->width,
                             shard->gram);
    memset(shard->block, 0, rows * shape->width * sizeof *shard->block);
    shard->waiting = 0;
}

static double *next_rows(void *context) {
    return ((Shard *)context)->rows;
}

static size_t fold_of(const Shard *shard, const Sighting *sighting) {
    const Pass *pass = shard->pass;
    if (pass->fold_frames == 0)
        return (size_t)pass->bench->tracks->objects[sighting->object->row] % FOLDS;
    return (shard->frames_before + sighting->frame - shard->first_frame) / pass->fold_frames % FOLDS;
}

static void add_rows(Shard *shard, const Sighting *sighting) {
    const KalmanShape *shape = &shard->filter.shape;
    const Innovation *innovation = sighting->innovation;
    const double weight = likelihood_weight(shape, innovation->squared), root = sqrt(weight);
    const size_t fold = fold_of(shard, sighting), block = block_rows(shard->pass);
    const uint64_t signs = random_below(&shard->signs, 1 << MAX_STATE);
    for (int i = 0; i < shape->observed; i++) {
        double *sum = shard->block + shard->waiting++ % block * shape->width;
        double *gradient = shard->folds + fold * shape->width;
        const RowMix mix = {
            .inputs = 3,
            .outputs = 2,
            .in = {shard->rows + i * shape->width, sum, gradient},
            .out = {sum, gradient},
            .coefficients = {{signs >> i & 1 ? root : -root, 1, 0}, {weight * innovation->whitened[i], 0, 1}}};
        shape->kernels->mix(&mix, shape->width);
        if (shard->waiting == block * shard->pass->merged)
            flush(shard);
    }
    shard->fold_rows[fold]++;
    noise_score_add_row(&shard->noise, shape, innovation);
}

static void weigh_own_error(const Tracked *object, Likelihood *likelihood) {
    const double squared =
        square(object->from.response) * dot(object->field, object->field) + dot(object->pair, object->pair);
    likelihood->forces += squared;
    likelihood->own += squared * object->own_share;
}

static void sighted(void *context, const Sighting *sighting) {
    Shard *shard = context;
    const PassOutputs *outputs = &shard->pass->outputs;
    const KalmanShape *shape = &shard->filter.shape;
    const bool counted =
        sighting->object->sightings >= (outputs->from_third || shape->observed < shape->states ? 2 : 1);
    if (counted)
        likelihood_add_row(&shard->likelihood, shape, sighting->innovation, sighting->jumped);
    if (counted && sighting_informs(sighting))
        weigh_own_error(sighting->object, &shard->likelihood);
    if (counted && sighting_informs(sighting) && outputs->equations)
        add_rows(shard, sighting);
    if (outputs->residuals)
        shard->residuals[sighting->object->row - shard->first_row] = residual_of(&shard->filter, sighting);
}

static void run_shard(void *context, size_t task, int member) {
    (void)member;
    Pass *pass = context;
    const size_t index = pass->first_shard + task;
    Shard *shard = &pass->shards[index];
    const Tracks *tracks = pass->bench->tracks;
    const bool fitting = pass->outputs.equations;
    const FilterSink sink = {.context = shard,
                             .rows = fitting ? next_rows : NULL,
                             .sighted = sighted,
                             .most_chosen = pass->outputs.every_object ? SIZE_MAX : MOST_FITTED};
    shard->pass = pass;
    shard->signs = random_seeded(0, index);
    const KalmanShape shape = kalman_shape(pass->model, pass->bench->isa);
    shard->ok = filter_init(&shard->filter, &shape, pass->bench->formulas);
    size_t rows_before = 0;
    for (size_t s = 0; shard->ok && s < pass->segments->count; s++) {
        const Segment *segment = &pass->segments->items[s];
        shard->residuals = pass->outputs.residuals ? pass->outputs.residuals->items + rows_before : NULL;
        shard->first_row = tracks->frames[segment->counted].first_row;
        rows_before += segment_rows(tracks, segment);
        shard->first_frame = segment->counted;
        if (s % pass->shard_count == index)
            shard->ok = filter_run(&shard->filter, tracks, segment, &sink);
        shard->frames_before += segment->end - segment->counted;
    }
    if (fitting)
        flush(shard);
    filter_free(&shard->filter);
}

static bool prepare_equations(Pass *pass, Arena *arena) {
    NormalEquations *equations = pass->outputs.equations;
    const size_t width = kalman_shape(pass->model, pass->bench->isa).width, count = pass->model->weight_count;
    double *memory = buffer_resize(&equations->memory, (count + 1 + FOLDS) * width, sizeof *memory);
    if (!memory)
        return false;
    memset(memory, 0, equations->memory.size);
    *equations = (NormalEquations){.count = count,

                                   .width = width,
                                   .hessian = memory,
                                   .gradient = memory + count * width,
                                   .folds = memory + (count + 1) * width,
                                   .memory = equations->memory};
    for (Shard *shard = pass->shards; shard < pass->shards + pass->shard_count; shard++) {
        shard->rows = ARENA_NEW(arena, double, MAX_STATE *width);
        const bool first_wave = shard < pass->shards + pass->wave;
        shard->block = first_wave ? ARENA_NEW(arena, double, block_rows(pass) * width) : (shard - pass->wave)->block;
        shard->gram = first_wave ? ARENA_NEW(arena, double, width *width) : (shard - pass->wave)->gram;
        shard->folds = ARENA_NEW(arena, double, FOLDS *width);
    }
    return !arena->failed;
}

static bool prepare_residuals(Residuals *residuals, size_t count) {
    residuals->items = buffer_resize(&residuals->memory, count, sizeof *residuals->items);
    residuals->count = residuals->items ? count : 0;
    return residuals->items && memset(residuals->items, 0, residuals->memory.size);
}

// Leaves the Gram matrix empty for the next wave.
static void gather_equations(const Shard *shard, NormalEquations *equations) {
    const size_t count = equations->count, width = equations->width;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i; j < count; j++)
            equations->hessian[i * width + j] += shard->gram[i * width + j];
        memset(shard->gram + i * width + i, 0, (count - i) * sizeof *shard->gram);
        for (size_t fold = 0; fold < FOLDS; fold++)
            equations->gradient[i] += shard->folds[fold * width + i];
    }
    for (size_t p = 0; p < NOISE_WEIGHTS; p++) {
        equations->gradient[p] += shard->noise.score[p];
        for (size_t q = p; q < NOISE_WEIGHTS; q++)
            equations->hessian[p * width + q] += shard->noise.information[p][q];
    }
    for (size_t i = 0; i < FOLDS * width; i++)
        equations->folds[i] += shard->folds[i];
    for (size_t fold = 0; fold < FOLDS; fold++)
        equations->fold_rows[fold] += shard->fold_rows[fold];
}

static void mirror(NormalEquations *equations) {
    for (size_t i = 0; i < equations->count; i++)
        for (size_t j = 0; j < i; j++)
            equations->hessian[i * equations->width + j] = equations->hessian[j * equations->width + i];
}

static size_t fold_frames(const Segments *segments) {
    size_t frames = 0;
    for (const Segment *segment = segments->items; segment < segments->items + segments->count; segment++)
        frames += segment->end - segment->counted;
    const bool crowded = frames < FOLDS * LEAST_FOLD_FRAMES && segments->rows > FOLDS * frames;
    return crowded ? 0 : MAX(frames / (2 * FOLDS), LEAST_FOLD_FRAMES);
}

// The Hessian costs the rows times the squared weights. Rows that are summed with random signs have the same expected
// Gram matrix (a count sketch), and with the gradient exact the steps lead to the same answer (Pilanci and Wainwright,
// 2016). Each step is then off by a share of its own length.
static size_t rows_to_merge(const ForceModel *model, const Tracks *tracks, const Segments *segments) {
    size_t rows = 0;
    for (const Segment *segment = segments->items; segment < segments->items + segments->count; segment++)
        rows += MIN(segment_rows(tracks, segment), MOST_FITTED * (segment->end - segment->counted));
    const size_t enough = MAX(SKETCH_PER_WEIGHT * model->weight_count, LEAST_SKETCH);
    return model->weight_count < LEAST_SKETCHED ? 1 : MAX(rows * (size_t)force_model_observed(model) / enough, 1);
}

// The shards are summed in order, however many run at once.
static bool run_shards(Pass *pass, Likelihood *sum) {
    for (; pass->first_shard < pass->shard_count; pass->first_shard += pass->wave) {
        const size_t count = MIN(pass->wave, pass->shard_count - pass->first_shard);
        team_run(pass->bench->team, count, run_shard, pass);
        for (size_t s = pass->first_shard; s < pass->first_shard + count; s++) {
            if (!pass->shards[s].ok)
                return false;
            likelihood_add(sum, &pass->shards[s].likelihood);
            if (pass->outputs.equations)
                gather_equations(&pass->shards[s], pass->outputs.equations);
        }
    }
    return true;
}

Likelihood pass_run(Workbench *bench, const ForceModel *model, const Segments *segments, PassOutputs outputs) {
    Arena arena = {0};
    Likelihood sum = {.least_scale = square(NOISE_FLOOR * model->space.force / force_model_base_noise(model))};
    Pass *pass = bench->failed ? NULL : ARENA_NEW(&arena, Pass, 1);
    const bool large = model->weight_count > LARGE_MODEL;
    const size_t shards = CLAMP(segments->rows / SHARD_ROWS / 2 * 2, 2, large ? LARGE_MODEL_SHARDS : MAX_SHARDS);
    if (pass)
        *pass = (Pass){.bench = bench,
                       .model = model,
                       .segments = segments,
                       .outputs = outputs,
                       .shard_count = shards,
                       .wave = large && outputs.equations ? MIN(shards, (size_t)team_size(bench->team)) : shards,
                       .fold_frames = fold_frames(segments),
                       .merged = outputs.sketched ? rows_to_merge(model, bench->tracks, segments) : 1};
    const bool ok = pass && (!outputs.equations || prepare_equations(pass, &arena)) &&
                    (!outputs.residuals || prepare_residuals(outputs.residuals, segments->rows)) &&
                    run_shards(pass, &sum);
    if (ok && outputs.equations) {
        mirror(outputs.equations);
        outputs.equations->sketch_rows =
            pass->merged > 1 ? sum.rows * force_model_observed(model) / (double)pass->merged : 0;
    }
    bench->failed = !ok;
    if (!ok && outputs.residuals)
        outputs.residuals->count = 0;
    arena_free(&arena);
    return ok ? sum : (Likelihood){0};
}
