#include "core/aether/inference/residual.h"

#include <string.h>

#include "core/aether/inference/likelihood.h"
#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum { NEAREST = 3 };
static const double RAREST = 0.01;

// Given velocities tell of the force through the frame; positions alone tell of it where the frame began.
static Body place_of(const KalmanShape *shape, const Tracked *object) {
    Body body = object->from;
    for (int a = 0; a < shape->observed - shape->dims; a++) {
        const double position = object->belief.mean[a], velocity = object->belief.mean[shape->dims + a];
        body.position[a] = (body.position[a] + position) / 2 + (body.velocity[a] - velocity) / 8;
        body.velocity[a] = (body.velocity[a] + velocity) / 2;
    }
    return body;
}

// Least squares along all axes at once, since one of them may be far quieter than another.
static void solve_for_force(const KalmanShape *shape, const Innovation *innovation, Residual *residual) {
    const int dims = shape->dims;
    Matrix normal = {0}, lower, inverse = {0};
    double score[MAX_STATE] = {0}, whitened[MAX_STATE], variance = 0;
    for (int i = 0; i < shape->observed; i++)
        for (int a = 0; a < dims; a++) {
            score[a] += innovation->probes.at[i][a] * innovation->whitened[i];
            for (int b = 0; b < dims; b++)
                normal.at[a][b] += innovation->probes.at[i][a] * innovation->probes.at[i][b];
        }
    if (!matrix_cholesky(dims, &normal, &lower))
        return;
    matrix_invert_lower(dims, &lower, &inverse);
    matrix_times(dims, dims, &inverse, score, whitened);
    for (int a = 0; a < dims; a++)
        for (int b = a; b < dims; b++) {
            residual->force[a] += inverse.at[b][a] * whitened[b];
            variance += square(inverse.at[b][a]);
        }
    residual->information = dims / variance;
}

Residual residual_of(const Filter *filter, const Sighting *sighting) {
    const KalmanShape *shape = &filter->shape;
    const Innovation *innovation = sighting->innovation;
    Residual residual = {.frame = (int32_t)sighting->frame, .object = filter->tracks->objects[sighting->object->row]};
    if (!isfinite(innovation->squared))
        return residual;
    residual.jumped = sighting->jumped;
    residual.body = place_of(shape, sighting->object);
    residual.weight = likelihood_weight(shape, innovation->squared);
    memcpy(residual.field, sighting->object->field, sizeof residual.field);
    memcpy(residual.pair, sighting->object->pair, sizeof residual.pair);
    if (sighting_informs(sighting))
        solve_for_force(shape, innovation, &residual);
    return residual;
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
        for (; place > 0 && couple_distance(couple) < couple_distance(couples + 2 * (place - 1)); place--)
            if (place < NEAREST)
                memcpy(couples + 2 * place, couples + 2 * (place - 1), sizeof couple);
        if (place < NEAREST)
            memcpy(couples + 2 * place, couple, sizeof couple);
    }
    return count;
}

// The squared pair force that this share of the rows reach.
static double strongest_pairs(const Residuals *residuals, double share, Arena *arena) {
    double *squares = share < 1 ? ARENA_NEW(arena, double, residuals->count + 1) : NULL;
    for (size_t i = 0; squares && i < residuals->count; i++)
        squares[i] = dot(residuals->items[i].pair, residuals->items[i].pair);
    return squares ? quantile(squares, residuals->count, 1 - share) : 0;
}

Body *residual_couples(const Space *space, const Residuals *residuals, double share, size_t most, size_t *count,
                       Arena *arena) {
    Body *couples = ARENA_NEW(arena, Body, 2 * (most + NEAREST));
    double *distances = ARENA_NEW(arena, double, most + NEAREST);
    const double least = strongest_pairs(residuals, share, arena);
    size_t found = 0;
    *count = 0;
    if (arena->failed)
        return NULL;
    for (size_t k = 0, tries = 0; k < residuals->count && tries < most / NEAREST; k++) {
        const size_t at = scattered_index(k, residuals->count);
        if (dot(residuals->items[at].pair, residuals->items[at].pair) < least)
            continue;
        tries++;
        if (residuals->items[at].weight > 0)
            found += nearest_couples(space, residuals, at, couples + 2 * found);
    }
    for (size_t i = 0; i < found; i++)
        distances[i] = couple_distance(couples + 2 * i);
    const double closest = quantile(distances, found, RAREST);
    for (size_t i = 0; i < found; i++)
        if (couple_distance(couples + 2 * i) >= closest)
            memmove(couples + 2 * (*count)++, couples + 2 * i, 2 * sizeof *couples);
    return couples;
}
