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
    for (int i = 0; sighting_informs(sighting) && i < shape->observed; i++) {
        const double *probes = innovation->probes.at[i];
        for (int a = 0; a < shape->dims; a++)
            residual.force[a] += probes[a] * innovation->whitened[i];
        residual.information += dot(probes, probes) / shape->dims;
    }
    for (int a = 0; residual.information > 0 && a < shape->dims; a++)
        residual.force[a] /= residual.information;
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

Body *residual_couples(const Space *space, const Residuals *residuals, size_t most, size_t *count, Arena *arena) {
    Body *couples = ARENA_NEW(arena, Body, 2 * (most + NEAREST));
    double *distances = ARENA_NEW(arena, double, most + NEAREST);
    size_t found = 0;
    *count = 0;
    if (arena->failed)
        return NULL;
    for (size_t k = 0, tries = MIN(most / NEAREST, residuals->count); k < tries; k++) {
        const size_t at = scattered_index(k, residuals->count);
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
