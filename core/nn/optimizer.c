#include "core/nn/optimizer.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    PIECE = 4096,          // floats of the gradient summed by one task
    SMALL_MODEL = 1 << 15, // with fewer weights, waking the team costs more than it saves
    NEWTON_SCHULZ_STEPS = 5,
};

static const float MUON_MOMENTUM = 0.95f, ADAM_UPDATE_RMS = 0.2f;

Gradients gradients_create(const Parameters *parameters, int shards, Arena *arena) {
    Gradients gradients = {.kernels = parameters->kernels, .size = parameters->size, .count = shards};
    gradients.shards = ARENA_NEW(arena, float, shards * parameters->size);
    gradients.squares = ARENA_NEW(arena, float, divide_up(parameters->size, PIECE));
    return gradients;
}

float *gradients_begin(const Gradients *gradients, int shard) {
    return memset(gradients->shards + shard * gradients->size, 0, gradients->size * sizeof(float));
}

static void sum_piece(void *context, size_t piece, int member) {
    (void)member;
    const Gradients *gradients = context;
    float *sum = gradients->shards + piece * PIECE;
    size_t size = MIN(PIECE, gradients->size - piece * PIECE);
    for (int shard = 1; shard < gradients->count; shard++)
        gradients->kernels->combine(size, 1, sum, 1, sum + shard * gradients->size, sum);
    gradients->squares[piece] = gradients->kernels->dot(size, sum, sum);
}

double gradients_sum(const Gradients *gradients, int count, Team *team) {
    Gradients used = *gradients;
    used.count = count;
    size_t pieces = divide_up(gradients->size, PIECE);
    team_run(gradients->size < SMALL_MODEL ? NULL : team, pieces, sum_piece, &used);
    double squares = 0;
    for (size_t piece = 0; piece < pieces; piece++)
        squares += gradients->squares[piece];
    return sqrt(squares);
}

Optimizer optimizer_create(OptimizerKind kind, const Parameters *parameters, Arena *arena) {
    Optimizer optimizer = {.kind = kind, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8};
    optimizer.first = ARENA_NEW(arena, float, parameters->size);
    optimizer.second = ARENA_NEW(arena, float, parameters->size);
    for (int i = 0; kind == OPTIMIZER_MUON && i < MUON_SCRATCH; i++)
        optimizer.scratch[i] = ARENA_NEW(arena, float, parameters->size);
    return optimizer;
}

// Drives the singular values of x [rows][columns] towards 1 by Jordan's quintic Newton-Schulz iteration,
// x ← (a + b G + c G²) x, where G = x xᵀ, or its mirror image when that makes G smaller. Returns x or `spare`.
static float *orthogonalize(const Kernels *kernels, int rows, int columns, float *x, float *spare, float *gram,
                            float *polynomial) {
    const float a = 3.4445f, b = -4.7750f, c = 2.0315f;
    const size_t size = (size_t)rows * columns;
    const int side = MIN(rows, columns);
    kernels->combine(size, 1 / (sqrtf(kernels->dot(size, x, x)) + 1e-20f), x, 0, x, x);
    for (int step = 0; step < NEWTON_SCHULZ_STEPS; step++) {
        bool wide = rows <= columns;
        kernels->transpose(rows, columns, x, spare);
        Product inner = product_of(side, side, MAX(rows, columns), wide ? x : spare, wide ? spare : x, gram);
        Product square = product_of(side, side, side, gram, gram, polynomial);
        Product next = product_of(rows, columns, side, wide ? polynomial : x, wide ? x : polynomial, spare);
        kernels->product(&inner);
        kernels->product(&square);
        kernels->combine((size_t)side * side, b, gram, c, polynomial, polynomial);
        for (int i = 0; i < side; i++)
            polynomial[(size_t)i * side + i] += a;
        kernels->product(&next);
        spare = x;
        x = next.c;
    }
    return x;
}

typedef struct {
    const Optimizer *optimizer;
    Parameters *parameters;
    const float *gradient;
    AdamStep adam;
    double rate;
} Update;

// Nesterov momentum, orthogonalised, then scaled to the RMS of an AdamW update (Liu et al., 2025).
static void muon_update(const Update *update, const Parameter *tensor) {
    const Optimizer *optimizer = update->optimizer;
    const Kernels *kernels = update->parameters->kernels;
    const size_t at = tensor->offset, size = parameter_size(tensor);
    const float *gradient = update->gradient + at;
    float *const *scratch = optimizer->scratch;
    float *velocity = optimizer->first + at, *weights = update->parameters->values + at, *direction = scratch[0] + at;
    kernels->combine(size, update->adam.gradient_scale, gradient, MUON_MOMENTUM, velocity, velocity);
    kernels->combine(size, update->adam.gradient_scale, gradient, MUON_MOMENTUM, velocity, direction);
    direction = orthogonalize(kernels, tensor->rows, tensor->columns, direction, scratch[1] + at, scratch[2] + at,
                              scratch[3] + at);
    double rate = update->rate * ADAM_UPDATE_RMS * sqrt(MAX(tensor->rows, tensor->columns));
    kernels->combine(size, update->adam.keep, weights, (float)-rate, direction, weights);
}

static void update_tensor(void *context, size_t task, int member) {
    (void)member;
    const Update *update = context;
    const Optimizer *optimizer = update->optimizer;
    Parameters *parameters = update->parameters;
    const Parameter *tensor = &parameters->tensors[task];
    const size_t at = tensor->offset;
    if (optimizer->kind == OPTIMIZER_MUON && tensor->muon)
        muon_update(update, tensor);
    else
        parameters->kernels->adamw(&update->adam, parameter_size(tensor), update->gradient + at, optimizer->first + at,
                                   optimizer->second + at, parameters->values + at);
    parameters_refresh_tensor(parameters, tensor);
}

void optimizer_step(const Optimizer *optimizer, Parameters *parameters, const float *gradient, double gradient_scale,
                    double rate, int64_t step, Team *team) {
    double first_correction = 1 - pow(optimizer->beta1, (double)step);
    double second_correction = sqrt(1 - pow(optimizer->beta2, (double)step));
    AdamStep adam = {
        .beta1 = (float)optimizer->beta1,
        .beta2 = (float)optimizer->beta2,
        .epsilon = (float)(optimizer->epsilon * second_correction),
        .rate = (float)(rate * second_correction / first_correction),
        .keep = (float)(1 - rate * optimizer->weight_decay),
        .gradient_scale = (float)gradient_scale,
    };
    Update update = {optimizer, parameters, gradient, adam, rate};
    team_run(parameters->size < SMALL_MODEL ? NULL : team, parameters->count, update_tensor, &update);
}

double schedule_rate(const Schedule *schedule, int64_t step) {
    if (step <= schedule->warmup)
        return schedule->rate * (double)step / (double)schedule->warmup;
    if (schedule->kind == SCHEDULE_CONSTANT)
        return schedule->rate;
    if (schedule->kind == SCHEDULE_STEP) {
        int64_t drops = (step - 1) / MAX(schedule->steps, 1);
        return schedule->rate * pow(schedule->factor, (double)drops);
    }
    double done = fmin(1, (double)(step - 1 - schedule->warmup) / (double)MAX(schedule->steps - schedule->warmup, 1));
    double left = schedule->kind == SCHEDULE_COSINE ? (1 + cos(M_PI * done)) / 2 : 1 - done;
    return schedule->rate * (schedule->factor + (1 - schedule->factor) * left);
}
