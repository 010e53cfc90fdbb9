#include "core/simulate/dynamics.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#define EACH_LANE for (int lane = 0; lane < SCENE_LANES; lane++)
#define SPECIALISED static inline __attribute__((always_inline))

static const double LORENTZ_SOFTENING = 1e-6, GRAVITY_SOFTENING = 0.01; // added to r²
static const double MAGNETIC_FIELD = 0.5;                               // each component
static const double FORCE_LIMIT = 100;
static const float SMALLEST_SQUARE = 1e-30f;

// square^(-3/2) to double precision. A double's root and division are slow, so this corrects a float's by the series
// of (1 - miss)^(-3/2).
static inline double inverse_cube_of_root(double square) {
    double guess = 1 / sqrtf((float)square + SMALLEST_SQUARE);
    double guess_squared = guess * guess, miss = 1 - square * guess_squared;
    return guess_squared * guess * (1 + miss * (1.5 + 1.875 * miss));
}

// `sign` is 1 where like strengths repel, and -1 where they attract.
SPECIALISED void add_pair(Body *restrict one, Body *restrict other, int dims, double sign, double softening,
                          bool mutual) {
    EACH_LANE {
        double offset[TRACKS_MAX_DIMS], square = softening;
        for (int axis = 0; axis < dims; axis++) {
            offset[axis] = one->position[axis][lane] - other->position[axis][lane];
            square += offset[axis] * offset[axis];
        }
        double pull = sign * one->strength[lane] * other->strength[lane] * inverse_cube_of_root(square);
        for (int axis = 0; axis < dims; axis++) {
            one->force[axis][lane] += pull * offset[axis];
            if (mutual)
                other->force[axis][lane] -= pull * offset[axis];
        }
    }
}

SPECIALISED void sum_pairs(const SceneLanes *scenes, int dims, double sign, double softening) {
    Body *sources = scenes->bodies + scenes->objects;
    for (Body *one = scenes->bodies; one < sources; one++)
        memset(one->force, 0, sizeof one->force);
    for (Body *one = scenes->bodies; one < sources; one++) {
        for (Body *other = one + 1; other < sources; other++)
            add_pair(one, other, dims, sign, softening, true);
        for (Body *source = sources; source < sources + scenes->sources; source++)
            add_pair(one, source, dims, sign, softening, false);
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
