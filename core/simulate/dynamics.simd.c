#include "core/simulate/dynamics.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#define EACH_LANE for (int lane = 0; lane < SCENE_LANES; lane++)
#define SPECIALISED static inline __attribute__((always_inline))

enum { PAIRS_AT_ONCE = SIMULATE_MAX_SOURCES };
static const double LORENTZ_SOFTENING = 1e-6, GRAVITY_SOFTENING = 0.01; // added to r²
static const double MAGNETIC_FIELD = 0.5;                               // each component
static const double FORCE_LIMIT = 100;
static const float SMALLEST_SQUARE = 1e-30f;

// Turns squared distances into distance^-3, to double precision. A double's root and division are slow, so this
// corrects a float's by the series of (1 - miss)^(-3/2).
static inline void invert_cubes(double *restrict values, size_t count) {
    float guesses[PAIRS_AT_ONCE * SCENE_LANES];
    for (size_t i = 0; i < count; i++)
        guesses[i] = 1 / sqrtf((float)values[i] + SMALLEST_SQUARE);
    for (size_t i = 0; i < count; i++) {
        double guess = guesses[i], miss = 1 - values[i] * (guess * guess);
        values[i] = guess * guess * guess * (1 + miss * (1.5 + 1.875 * miss));
    }
}

// In stages over several pairs: one pair's chain of operations is too long for the processor to overlap with the next.
// `sign` is 1 where like strengths repel, and -1 where they attract.
SPECIALISED void add_pairs(Body *restrict one, Body *restrict others, size_t count, int dims, double sign,
                           double softening, bool mutual) {
    double factors[PAIRS_AT_ONCE * SCENE_LANES];
    for (size_t i = 0; i < count; i++)
        EACH_LANE {
            double square = softening;
            for (int axis = 0; axis < dims; axis++) {
                double offset = one->position[axis][lane] - others[i].position[axis][lane];
                square += offset * offset;
            }
            factors[i * SCENE_LANES + lane] = square;
        }
    invert_cubes(factors, count * SCENE_LANES);
    for (size_t i = 0; i < count; i++)
        EACH_LANE {
            double push = sign * one->strength[lane] * others[i].strength[lane] * factors[i * SCENE_LANES + lane];
            for (int axis = 0; axis < dims; axis++) {
                double offset = one->position[axis][lane] - others[i].position[axis][lane];
                one->force[axis][lane] += push * offset;
                if (mutual)
                    others[i].force[axis][lane] -= push * offset;
            }
        }
}

SPECIALISED void sum_pairs(const SceneLanes *scenes, int dims, double sign, double softening) {
    Body *bodies = scenes->bodies;
    size_t objects = scenes->objects;
    for (size_t i = 0; i < objects; i++)
        memset(bodies[i].force, 0, sizeof bodies->force);
    for (size_t i = 0; i < objects; i++) {
        for (size_t j = i + 1; j < objects; j += PAIRS_AT_ONCE)
            add_pairs(bodies + i, bodies + j, MIN(objects - j, PAIRS_AT_ONCE), dims, sign, softening, true);
        add_pairs(bodies + i, bodies + objects, scenes->sources, dims, sign, softening, false);
    }
}

static void add_magnetic_force_and_clip(Body *body) {
    for (int axis = 0; axis < 3; axis++)
        EACH_LANE {
            double turn = body->velocity[(axis + 1) % 3][lane] - body->velocity[(axis + 2) % 3][lane];
            double force = body->force[axis][lane] + body->strength[lane] * MAGNETIC_FIELD * turn;
            body->force[axis][lane] = CLAMP(force, -FORCE_LIMIT, FORCE_LIMIT);
        }
}

static void cap_planar_force(Body *body) {
    EACH_LANE {
        double norm = sqrt(body->force[0][lane] * body->force[0][lane] + body->force[1][lane] * body->force[1][lane]);
        double scale = FORCE_LIMIT / MAX(norm, FORCE_LIMIT);
        body->force[0][lane] *= scale;
        body->force[1][lane] *= scale;
    }
}

static void find_forces(const SceneLanes *scenes) {
    if (scenes->system == SYSTEM_LORENTZ) {
        sum_pairs(scenes, 3, 1, LORENTZ_SOFTENING);
        for (size_t i = 0; i < scenes->objects; i++)
            add_magnetic_force_and_clip(&scenes->bodies[i]);
    } else if (scenes->system == SYSTEM_ELECTROSTATIC) {
        sum_pairs(scenes, 2, 1, 0);
        for (size_t i = 0; i < scenes->objects; i++)
            cap_planar_force(&scenes->bodies[i]);
    } else {
        sum_pairs(scenes, 3, -1, GRAVITY_SOFTENING);
    }
}

static void kick_and_drift(const SceneLanes *scenes, double kick, double drift) {
    for (Body *body = scenes->bodies; body < scenes->bodies + scenes->objects; body++)
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
            EACH_LANE {
                body->velocity[axis][lane] += kick * body->force[axis][lane];
                body->position[axis][lane] += drift * body->velocity[axis][lane];
            }
}

// Leapfrog is the other systems' step with half a kick at each end.
static void advance(const SceneLanes *scenes, size_t steps) {
    bool leapfrog = scenes->system == SYSTEM_GRAVITATIONAL;
    for (size_t step = 0; step < steps; step++) {
        find_forces(scenes);
        kick_and_drift(scenes, leapfrog && step == 0 ? SIMULATE_STEP / 2 : SIMULATE_STEP, SIMULATE_STEP);
    }
    if (leapfrog && steps > 0) {
        find_forces(scenes);
        kick_and_drift(scenes, SIMULATE_STEP / 2, 0);
    }
}

const Dynamics ISA_NAME(dynamics) = {find_forces, advance};
