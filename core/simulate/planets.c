// A star of mass 1, and planets of unequal masses on eccentric, tilted orbits. G is 1, and the inner orbit's radius
// about 1.
#include <string.h>

#include "core/aether/tracks/vectors.h"
#include "core/simulate/worlds.h"

enum { DIMS = 3, STEPS_PER_FRAME = 50 };
static const double LIGHTEST = 2e-4, HEAVIEST = 2e-3;
static const double SPACING_POWER = 1.2, SPEED_SPREAD = 0.08, TILT = 0.05; // the n-th orbit's radius is n to that power

// The same in every scene. Object 0 is the star.
static double mass_of(const Simulation *simulation, size_t object) {
    Random random = random_seeded(simulation->seed, (uint64_t)1 << 63 | object);
    return object == 0 ? 1 : exp(random_uniform(&random, log(LIGHTEST), log(HEAVIEST)));
}

// Strengths have a mean of 1, so the pair law is that of the mean mass.
double planets_pair(const Simulation *simulation, double distance) {
    double total = 0;
    for (size_t object = 0; object < simulation->objects; object++)
        total += mass_of(simulation, object);
    return total / (double)simulation->objects / (distance * distance);
}

static void accelerate(World *world) {
    Particle *end = world->particles + world->count;
    for (Particle *body = world->particles; body < end; body++) {
        memset(body->acceleration, 0, sizeof body->acceleration);
        for (const Particle *other = world->particles; other < end; other++) {
            double distance = vector_distance(body->position, other->position, DIMS);
            for (int axis = 0; other != body && axis < DIMS; axis++)
                body->acceleration[axis] +=
                    other->mass * (other->position[axis] - body->position[axis]) / (distance * distance * distance);
        }
    }
}

static void advance(World *world, double seconds) {
    world_verlet_step(world, seconds, accelerate);
}

static void launch(Particle *planet, double radius, Random *random) {
    double phase = random_uniform(random, 0, 2 * M_PI);
    double speed = random_uniform(random, 1 - SPEED_SPREAD, 1 + SPEED_SPREAD) / sqrt(radius);
    planet->position[0] = radius * cos(phase);
    planet->position[1] = radius * sin(phase);
    planet->velocity[0] = -speed * sin(phase);
    planet->velocity[1] = speed * cos(phase);
    planet->velocity[2] = speed * TILT * random_normal(random);
}

// The star recoils, so that the centre of mass rests.
static void start(World *world) {
    world->count = world->simulation->objects;
    Particle *star = world->particles;
    star->mass = 1;
    for (size_t index = 1; index < world->count; index++) {
        Particle *planet = &world->particles[index];
        *planet = (Particle){.id = (int32_t)index, .mass = mass_of(world->simulation, index)};
        launch(planet, pow((double)index, SPACING_POWER), &world->random);
        for (int axis = 0; axis < DIMS; axis++)
            star->velocity[axis] -= planet->mass * planet->velocity[axis];
    }
    accelerate(world);
}

const WorldRules PLANET_RULES = {.start = start, .advance = advance, .steps_per_frame = STEPS_PER_FRAME};
