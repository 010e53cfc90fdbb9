#include "core/simulate/worlds.h"

#include <string.h>

void world_verlet_step(World *world, double seconds, void (*accelerate)(World *world)) {
    Particle *end = world->particles + world->count;
    for (Particle *particle = world->particles; particle < end; particle++)
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++) {
            particle->velocity[axis] += seconds / 2 * particle->acceleration[axis];
            particle->position[axis] += seconds * particle->velocity[axis];
        }
    accelerate(world);
    for (Particle *particle = world->particles; particle < end; particle++)
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
            particle->velocity[axis] += seconds / 2 * particle->acceleration[axis];
}

static void record_rows(Tracks *tracks, const World *world) {
    for (const Particle *particle = world->particles; particle < world->particles + world->count; particle++) {
        TrackVectors vectors = {.positions = particle->position, .velocities = particle->velocity};
        tracks_set_vectors(tracks, tracks_add_row(tracks, particle->id, 0), &vectors, 0);
    }
}

static void run_scene(Tracks *tracks, const WorldRules *rules, World *world, size_t scene, const Thinning *thinning) {
    const SystemTraits *traits = &SYSTEM_TRAITS[world->simulation->system];
    int64_t stride = thinning_stride(thinning);
    memset(world->particles, 0, world->simulation->objects * sizeof *world->particles);
    world->random = random_seeded(world->simulation->seed, scene + 1);
    rules->start(world);
    for (int64_t frame = 0; frame < (int64_t)traits->frames; frame++) {
        if (thinning_keeps(thinning, frame) && world->count > 0) {
            tracks_add_frame(tracks, (int32_t)scene, frame / stride, (double)frame / traits->frame_rate);
            record_rows(tracks, world);
        }
        for (int step = 0; step < rules->steps_per_frame; step++)
            rules->advance(world, 1 / (traits->frame_rate * rules->steps_per_frame));
    }
}

bool worlds_run(Tracks *tracks, const WorldRules *rules, const Simulation *simulation, const Thinning *thinning,
                Error *error) {
    TracksShape shape = simulate_shape(simulation, thinning);
    if (!tracks_allocate(tracks, &shape, error))
        return false;
    World world = {.simulation = simulation, .particles = ARENA_NEW(&tracks->arena, Particle, simulation->objects)};
    if (!world.particles)
        return FAIL_NO_MEMORY(error);
    for (size_t scene = 0; scene < simulation->scenes; scene++)
        run_scene(tracks, rules, &world, simulation->first_scene + scene, thinning);
    tracks_finish(tracks);
    tracks_set_box(tracks, world.box, (const double[TRACKS_MAX_DIMS]){0});
    return true;
}
