#include "tests/support/force_laws.h"

#include "core/base/random.h"
#include "tests/support/test.h"

enum { SUBSTEPS = 20 };

const char *const LAW_NAMES[LAW_COUNT] = {"vortex",      "trap",       "drag",   "repulsion",
                                          "random-walk", "collisions", "lattice"};

static double squared_norm(const double *vector, int dims) {
    double sum = 0;
    for (int axis = 0; axis < dims; axis++)
        sum += vector[axis] * vector[axis];
    return sum;
}

void law_field(ForceLaw law, int dims, const double *position, const double *velocity, double *acceleration) {
    double r2 = squared_norm(position, dims), speed = sqrt(squared_norm(velocity, dims));
    for (int axis = 0; axis < dims; axis++) {
        double around = axis == 0 ? -position[1] : axis == 1 ? position[0] : 0;
        const double by_law[LAW_COUNT] = {
            [LAW_VORTEX] = 2 * around * exp(-r2 / 2) - 0.3 * position[axis],
            [LAW_TRAP] = -(1 + 0.5 * axis + 0.3 * r2) * position[axis],
            [LAW_DRAG] = -(axis == 1) - 0.5 * speed * velocity[axis],
            [LAW_REPULSION] = -position[axis],
            [LAW_LATTICE] = law == LAW_LATTICE ? 2 * sin(7 * position[axis]) - position[axis] : 0,
        };
        acceleration[axis] = by_law[law];
    }
}

double law_pair(ForceLaw law, double distance) {
    if (law == LAW_COLLISIONS)
        return -60 * fmax(0.5 - distance, 0);
    return law == LAW_REPULSION ? -8 * exp(-distance / 0.3) : 0;
}

static void accelerate(const LawRun *run, const double *positions, const double *velocities, double *accelerations) {
    size_t dims = (size_t)run->dims;
    for (size_t i = 0; i < run->objects; i++) {
        law_field(run->law, run->dims, positions + i * dims, velocities + i * dims, accelerations + i * dims);
        for (size_t j = 0; law_pair(run->law, 0) != 0 && j < run->objects; j++) {
            double offset[TRACKS_MAX_DIMS];
            for (size_t axis = 0; axis < dims; axis++)
                offset[axis] = positions[j * dims + axis] - positions[i * dims + axis];
            double distance = sqrt(squared_norm(offset, run->dims));
            for (size_t axis = 0; j != i && axis < dims; axis++)
                accelerations[i * dims + axis] += law_pair(run->law, distance) * offset[axis] / distance;
        }
    }
}

// One frame by the midpoint rule. `scratch` holds three arrays like `positions`.
static void advance(const LawRun *run, double *positions, double *velocities, double *scratch) {
    size_t count = run->objects * (size_t)run->dims;
    double *accelerations = scratch, *half_positions = scratch + count, *half_velocities = scratch + 2 * count;
    double step = LAW_DT / SUBSTEPS;
    for (int substep = 0; substep < SUBSTEPS; substep++) {
        accelerate(run, positions, velocities, accelerations);
        for (size_t i = 0; i < count; i++) {
            half_positions[i] = positions[i] + step / 2 * velocities[i];
            half_velocities[i] = velocities[i] + step / 2 * accelerations[i];
        }
        accelerate(run, half_positions, half_velocities, accelerations);
        for (size_t i = 0; i < count; i++) {
            positions[i] += step * half_velocities[i];
            velocities[i] += step * accelerations[i];
        }
    }
}

LawTracks law_simulate(const LawRun *run) {
    LawTracks tracks = {{run->scenes, run->frames, run->objects, run->dims, LAW_DT}};
    size_t count = run->objects * (size_t)run->dims, total = run->scenes * run->frames * count;
    tracks.arrays.vectors.positions = tracks.positions = ARENA_NEW(&tracks.arena, double, total);
    tracks.velocities = ARENA_NEW(&tracks.arena, double, total);
    double *scratch = ARENA_NEW(&tracks.arena, double, 3 * count);
    require(!tracks.arena.failed, "out of memory");
    Random random = random_seeded(run->seed, run->law);
    for (size_t frame = 0; frame < run->scenes * run->frames; frame++) {
        double *positions = tracks.positions + frame * count, *velocities = tracks.velocities + frame * count;
        bool starts = frame % run->frames == 0;
        for (size_t i = 0; i < count; i++) {
            positions[i] = starts ? random_normal(&random) : (positions - count)[i];
            velocities[i] = starts || run->law == LAW_RANDOM_WALK ? random_normal(&random) : (velocities - count)[i];
        }
        if (!starts)
            advance(run, positions, velocities, scratch);
    }
    for (size_t i = 0; run->noise > 0 && i < total; i++)
        tracks.positions[i] += run->noise * random_normal(&random);
    return tracks;
}

Buffer law_table(const LawTracks *tracks) {
    const TrackArrays *arrays = &tracks->arrays;
    Buffer table = {0};
    buffer_puts(&table, arrays->dims == 2 ? "scene,time,id,x,y\n" : "scene,time,id,x,y,z\n");
    for (size_t row = 0; row < arrays->scenes * arrays->frames * arrays->objects; row++) {
        if (!track_arrays_present(arrays, row))
            continue;
        size_t frame = row / arrays->objects;
        buffer_printf(&table, "%zu,%.12g,%zu", frame / arrays->frames, (double)(frame % arrays->frames) * arrays->dt,
                      row % arrays->objects);
        for (int axis = 0; axis < arrays->dims; axis++)
            buffer_printf(&table, ",%.15g", tracks->positions[row * arrays->dims + axis]);
        buffer_puts(&table, "\n");
    }
    require(!table.failed, "out of memory");
    return table;
}
