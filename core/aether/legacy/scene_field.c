// Infers a dynamic field from the observed frames: its modulation, and the centre that best fits them.
#include <math.h>
#include <string.h>

#include "core/aether/legacy/legacy.h"

#define CENTRE_ROUNDS 5
#define CENTRE_NUDGE 2e-3f   // for finite differences
#define CENTRE_MAX_STEP 0.3f // of one Gauss-Newton round
#define LEAST_MISS 1e-3f     // times the typical acceleration
#define STRONG_PULL 10.0f    // times the typical acceleration

static void summarize(const LegacyModel *model, LegacyWorkspace *workspace) {
    const History *history = &workspace->history;
    FilmTape *tape = &workspace->field.film;
    const int dims = model->units.dims;
    tape->count = history->count;
    for (int i = 0; i < history->count; i++) {
        float *state = tape->states + i * model->field.film.features;
        quad_store(state, history->positions[i], dims);
        quad_store(state + dims, history->velocities[i], dims);
        quad_store(state + 2 * dims, quad_squash(history->accelerations[i] / model->acceleration, 3), dims);
    }
    film_forward(&model->field.film, &model->base.parameters, tape);
}

// Leaves the history with the accelerations that the pair law does not explain.
static void subtract_pairs(const LegacyModel *model, LegacyWorkspace *workspace, const Objects *objects) {
    History *history = &workspace->history;
    Quad *pairs = memset(history->fits[0], 0, history->count * sizeof(Quad));
    model->force_kernels->pairs_forward(&workspace->pairs, objects, &history->edges, pairs);
    for (int i = 0; i < history->count; i++)
        history->accelerations[i] -= pairs[i];
}

// Where the field was strong, on average.
static Quad rough_centre(const LegacyModel *model, const History *history) {
    Quad sum = {0};
    float total = 0;
    for (int i = 0; i < history->count; i++) {
        const Quad pull = quad_squash(history->accelerations[i] / model->acceleration, STRONG_PULL);
        sum += quad_dot(pull, pull) * history->positions[i];
        total += quad_dot(pull, pull);
    }
    return total > 0 ? sum / total : sum;
}

// Solves a positive definite system in place, leaving the answer in the last column.
static void solve_small(double system[TRACKS_MAX_DIMS][TRACKS_MAX_DIMS + 1], int size) {
    for (int pivot = 0; pivot < size; pivot++) {
        for (int column = size; column >= pivot; column--)
            system[pivot][column] /= system[pivot][pivot];
        for (int row = 0; row < size; row++)
            for (int column = size; row != pivot && column >= pivot; column--)
                system[row][column] -= system[row][pivot] * system[pivot][column];
    }
}

// A Gauss-Newton step of the centre, with Cauchy weights and a prior one unit of length wide. fits[0] holds the field,
// and fits[1 + d] the field after a nudge along axis d.
static Quad centre_step(const LegacyModel *model, const History *history) {
    const int dims = model->units.dims;
    const float floor = LEAST_MISS * model->acceleration;
    // A mean of inverse roots, which close encounters do not move even when they are most of the scene.
    float typical = 0;
    for (int i = 0; i < history->count; i++) {
        const Quad miss = history->accelerations[i] - history->fits[0][i];
        typical += 1 / sqrtf(sqrtf(quad_dot(miss, miss) + floor * floor)) / (float)history->count;
    }
    typical = 1 / (typical * typical);
    double system[TRACKS_MAX_DIMS][TRACKS_MAX_DIMS + 1] = {{1}, {0, 1}, {0, 0, 1}};
    for (int i = 0; i < history->count; i++) {
        Quad columns[TRACKS_MAX_DIMS + 1];
        for (int d = 0; d < dims; d++)
            columns[d] = (history->fits[1 + d][i] - history->fits[0][i]) / CENTRE_NUDGE;
        columns[dims] = history->accelerations[i] - history->fits[0][i];
        const float weight = 1 / (quad_dot(columns[dims], columns[dims]) + typical * typical);
        for (int row = 0; row < dims; row++)
            for (int column = 0; column <= dims; column++)
                system[row][column] += weight * quad_dot(columns[row], columns[column]);
    }
    solve_small(system, dims);
    Quad step = {0};
    for (int d = 0; d < dims; d++)
        step[d] = (float)system[d][dims];
    return isfinite(quad_dot(step, step)) ? quad_squash(step, CENTRE_MAX_STEP) : (Quad){0};
}

void legacy_infer_field(const LegacyModel *model, LegacyWorkspace *workspace) {
    const Objects objects = legacy_gather_history(model, workspace);
    summarize(model, workspace);
    History *history = &workspace->history;
    subtract_pairs(model, workspace, &objects);
    Quad centre = rough_centre(model, history);
    for (int round = 0; round < CENTRE_ROUNDS && objects.count > 0; round++) {
        for (int fit = 0; fit <= model->units.dims; fit++) {
            workspace->centre = centre;
            if (fit > 0)
                workspace->centre[fit - 1] += CENTRE_NUDGE;
            legacy_field_forward(model, workspace, &objects, history->fits[fit]);
        }
        centre += centre_step(model, history);
    }
    workspace->centre = centre;
}
