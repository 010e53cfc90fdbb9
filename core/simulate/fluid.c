// A Lennard-Jones fluid in a periodic square, over a corrugated substrate. σ, ε and the masses are 1.
#include "core/aether/tracks/box.h"
#include "core/aether/tracks/vectors.h"
#include "core/simulate/worlds.h"

enum { DIMS = 2, STEPS_PER_FRAME = 8, SETTLING_STEPS = 400 };
static const double DENSITY = 0.5, CUTOFF = 2.5, START_SPEED = 1;
static const double SUBSTRATE[DIMS] = {0.8, 1.2}; // the force's amplitude, with one wave along x and two along y
static const double SETTLING_SECONDS = 0.0025;    // a step

// Wide enough that an atom feels only the nearest image of another.
double fluid_period(size_t objects) {
    return fmax(ceil(sqrt((double)objects / DENSITY)), 2 * CUTOFF);
}

void fluid_field(double period, const double *position, double *acceleration) {
    for (int axis = 0; axis < DIMS; axis++)
        acceleration[axis] = SUBSTRATE[axis] * sin(2 * M_PI * (axis + 1) * position[axis] / period);
}

double fluid_pair(double distance) {
    double square = distance * distance, inverse_sixth = 1 / (square * square * square);
    return distance < CUTOFF ? 24 * inverse_sixth * (1 - 2 * inverse_sixth) / distance : 0;
}

static void accelerate(World *world) {
    Particle *end = world->particles + world->count;
    for (Particle *atom = world->particles; atom < end; atom++) {
        box_wrap(world->box, (const double[DIMS]){0}, DIMS, atom->position);
        fluid_field(world->box[0], atom->position, atom->acceleration);
    }
    for (Particle *atom = world->particles; atom < end; atom++)
        for (Particle *other = atom + 1; other < end; other++) {
            double offset[DIMS];
            box_offset(world->box, DIMS, atom->position, other->position, offset);
            if (vector_dot(offset, offset, DIMS) >= CUTOFF * CUTOFF)
                continue;
            double distance = vector_norm(offset, DIMS), pull = fluid_pair(distance) / distance;
            for (int axis = 0; axis < DIMS; axis++) {
                atom->acceleration[axis] += pull * offset[axis];
                other->acceleration[axis] -= pull * offset[axis];
            }
        }
}

static void advance(World *world, double seconds) {
    world_verlet_step(world, seconds, accelerate);
}

// From a square lattice, which melts before the first frame.
static void start(World *world) {
    world->count = world->simulation->objects;
    world->box[0] = world->box[1] = fluid_period(world->count);
    size_t side = (size_t)ceil(sqrt((double)world->count));
    for (size_t index = 0; index < world->count; index++) {
        Particle *atom = &world->particles[index];
        atom->id = (int32_t)index;
        for (int axis = 0; axis < DIMS; axis++) {
            size_t site = axis ? index / side : index % side;
            atom->position[axis] = world->box[axis] * (double)site / (double)side;
            atom->velocity[axis] = START_SPEED * random_normal(&world->random);
        }
    }
    accelerate(world);
    for (int step = 0; step < SETTLING_STEPS; step++)
        advance(world, SETTLING_SECONDS);
}

const WorldRules FLUID_RULES = {.start = start, .advance = advance, .steps_per_frame = STEPS_PER_FRAME};
