#include "core/aether/inference/regression.h"

#include <string.h>

#include "core/aether/inference/dense.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"

enum { BLOCK_TARGETS = 32, MOST_DAMPINGS = 8 };
static const double FIRST_DAMPING = 1e-3,
                    STALLED = 1e-3; // a step that gains less than this share of the loss is the last

typedef struct {
    const Regression *regression;
    ForceModel *model;
    Evaluator *evaluator;
    size_t width;
    double (*misfits)[AXES];
    double *block, *gram, *system, *step, *start;
} Work;

static double find_misfits(const Work *work) {
    const Regression *regression = work->regression;
    double sum = 0;
    evaluator_refresh(work->evaluator);
    for (size_t i = 0; i < regression->count; i++) {
        const Target *target = &regression->targets[i];
        double force[AXES];
        evaluator_isolated(work->evaluator, target->pair ? PART_PAIRS : PART_FIELD, target->bodies, force);
        for (int a = 0; a < AXES; a++)
            work->misfits[i][a] = target->force[a] - force[a];
        sum += target_loss(target, work->misfits[i]);
    }
    return sum / (double)regression->count;
}

// As in a pass, the misfit is each row's last column.
static void find_gram(const Work *work) {
    const Regression *regression = work->regression;
    const RowKernels *kernels = ISA_PICK(row_kernels, regression->bench->isa);
    const size_t dims = (size_t)work->model->space.dims, count = work->model->weight_count;
    memset(work->gram, 0, work->width * work->width * sizeof *work->gram);
    for (size_t i = 0; i < regression->count; i++) {
        const Target *target = &regression->targets[i];
        const double root = 1 / sqrt(square(target->scale) + dot(work->misfits[i], work->misfits[i]));
        double *rows = work->block + i % BLOCK_TARGETS * dims * work->width;
        evaluator_isolated_design(work->evaluator, target->pair ? PART_PAIRS : PART_FIELD, target->bodies, rows,
                                  work->width);
        for (size_t a = 0; a < dims; a++, rows += work->width) {
            rows[count] = work->misfits[i][a];
            for (size_t j = WEIGHT_UNKNOWNS; j <= count; j++)
                rows[j] *= root;
        }
        if ((i + 1) % BLOCK_TARGETS == 0 || i + 1 == regression->count)
            kernels->gram(work->block, (i % BLOCK_TARGETS + 1) * dims, work->width, work->gram);
    }
}

static bool take_step(const Work *work, double damping) {
    const size_t count = work->model->weight_count, n = count - WEIGHT_UNKNOWNS;
    for (size_t i = 0; i < n; i++) {
        const double *row = work->gram + (WEIGHT_UNKNOWNS + i) * work->width + WEIGHT_UNKNOWNS;
        memcpy(work->system + i * n, row, n * sizeof *row);
        // A source's weights are of order 1, and one that the targets hardly see must not fly off.
        const double least = i < work->model->unknown_count ? 1e-300 : 1;
        work->system[i * n + i] += damping * fmax(row[i], least);
        work->step[i] = row[n];
    }
    if (!dense_cholesky(n, work->system))
        return false;
    dense_solve(n, work->system, work->step);
    for (size_t i = 0; i < n; i++) {
        const FormulaSymbol *unknown =
            i < work->model->unknown_count ? &work->regression->bench->formulas->unknowns[i] : NULL;
        const double reached =
            work->start[WEIGHT_UNKNOWNS + i] + (unknown ? work->step[i] : CLAMP(work->step[i], -1, 1));
        work->model->weights[WEIGHT_UNKNOWNS + i] = unknown ? CLAMP(reached, unknown->min, unknown->max) : reached;
    }
    return true;
}

static double iterate(const Work *work, int most_steps) {
    const size_t bytes = work->model->weight_count * sizeof(double);
    double loss = find_misfits(work), damping = FIRST_DAMPING;
    for (int step = 0; step < most_steps && isfinite(loss); step++) {
        memcpy(work->start, work->model->weights, bytes);
        find_gram(work);
        double reached = INFINITY;
        for (int attempt = 0; attempt < MOST_DAMPINGS && !(reached < loss); attempt++) {
            reached = take_step(work, damping) ? find_misfits(work) : INFINITY;
            damping *= reached < loss ? 0.1 : 10;
        }
        if (!(reached < loss)) {
            memcpy(work->model->weights, work->start, bytes);
            return find_misfits(work);
        }
        const bool stalled = loss - reached < STALLED * loss;
        loss = reached;
        if (stalled)
            break;
    }
    return loss;
}

double force_regression(const Regression *regression, ForceModel *model, int most_steps, double (*misfits)[AXES]) {
    Workbench *bench = regression->bench;
    Arena arena = {0};
    const size_t width = round_up(model->weight_count + 1, ROW_MULTIPLE);
    const Work work = {.regression = regression,
                       .model = model,
                       .evaluator = evaluator_create(model, bench->formulas, bench->isa, &arena),
                       .width = width,
                       .misfits = misfits ? misfits : arena_alloc(&arena, regression->count + 1, sizeof *misfits),
                       .block = ARENA_NEW(&arena, double, BLOCK_TARGETS *AXES *width),
                       .gram = ARENA_NEW(&arena, double, width *width),
                       .system = ARENA_NEW(&arena, double, width *width),
                       .step = ARENA_NEW(&arena, double, width),
                       .start = ARENA_NEW(&arena, double, width)};
    bench->failed |= arena.failed;
    const double loss = bench->failed || regression->count == 0 ? INFINITY : iterate(&work, most_steps);
    arena_free(&arena);
    return isfinite(loss) ? loss : INFINITY;
}

size_t targets_of_pairs(Workbench *bench, const ForceModel *model, const Residuals *residuals, size_t most,
                        Target *targets) {
    Arena arena = {0};
    size_t count;
    const Body *couples = residual_couples(&model->space, residuals, 1, most, &count, &arena);
    Evaluator *evaluator = evaluator_create(model, bench->formulas, bench->isa, &arena);
    bench->failed |= arena.failed;
    count = bench->failed || !force_model_has_part(model, true) ? 0 : count;
    for (size_t i = 0; i < count; i++) {
        targets[i] = (Target){.bodies = {couples[2 * i], couples[2 * i + 1]}, .pair = true};
        evaluator_isolated(evaluator, 1U << PAIR_RADIAL, targets[i].bodies, targets[i].force);
    }
    arena_free(&arena);
    return count;
}
