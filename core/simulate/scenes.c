// How each system's scenes begin.
#include "core/simulate/scenes.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/simulate/worlds.h"

static const double BOX = 5; // half the width that sources, and Lorentz objects at first, lie in
static const double START_SPEED = 0.5;
static const double HIDDEN_MASS = 10;

// The electrostatic field of the published data, which seed 0 keeps so that results can be compared.
static const Sources PUBLISHED_SOURCES = {
    SIMULATE_MAX_SOURCES,
    {{2.5036467263005253, -2.1959124201396008}, {-0.1480902556836492, 4.8073719980123855},
     {4.616571936637868, 2.2478994077353365},   {0.41226855547434216, -2.231087959546292},
     {-3.3934799122487314, 4.699254132161325},  {0.16068585547878733, -3.8413438752922966},
     {1.234897555375004, 2.76683114342298},     {1.1300330105304042, 4.172977047909027},
     {-4.604071233357971, 0.28589263260021625}, {-0.40664117114596277, -4.3765042085012436},
     {1.4132816913937498, 3.5263283848065683},  {0.9294101810428401, -2.3990255226277677},
     {3.398815210314087, 0.09495881521509375},  {0.10888884466533, 2.530302077021779},
     {-3.5207796421504343, 3.1962671911927707}, {1.8328690600325714, 2.8709694155480108},
     {-3.0838374097986474, 3.023641611345301},  {-3.086760739427997, -4.184473826364873},
     {3.5522697428707026, 3.6128349617766844},  {3.7653709641658057, -0.2809028064120973}},
    {1, 1, -1, 1, -1, -1, 1, -1, 1, -1, 1, 1, -1, 1, -1, -1, -1, -1, -1, -1},
};

// Each object has its own stream, so that its charge can be looked up alone. The scene's sources take the last.
static Random object_random(const Simulation *simulation, size_t scene, size_t object) {
    return random_seeded(simulation->seed, (uint64_t)scene << 32 | object);
}

static double random_charge(Random *random) {
    return random_below(random, 2) ? 1 : -1;
}

double simulate_charge(const Simulation *simulation, size_t scene, size_t object) {
    Random random = object_random(simulation, scene, object);
    return SYSTEM_TRAITS[simulation->system].charged ? random_charge(&random) : 1;
}

void simulate_sources(const Simulation *simulation, size_t scene, Sources *sources) {
    *sources = (Sources){.period = simulation->system == SYSTEM_FLUID ? fluid_period(simulation->objects) : 0};
    if (simulation->system == SYSTEM_GRAVITATIONAL) {
        Random random = object_random(simulation, scene, UINT32_MAX);
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
            sources->positions[0][axis] = random_normal(&random);
        sources->strengths[sources->count++] = HIDDEN_MASS;
    } else if (simulation->system == SYSTEM_ELECTROSTATIC) {
        *sources = PUBLISHED_SOURCES;
        Random random = object_random(simulation, 0, UINT32_MAX);
        for (size_t i = 0; simulation->seed != 0 && i < sources->count; i++) {
            sources->positions[i][0] = random_uniform(&random, -BOX, BOX);
            sources->positions[i][1] = random_uniform(&random, -BOX, BOX);
            sources->strengths[i] = random_charge(&random);
        }
    }
}

void scene_place_sources(const SceneLanes *scenes, int lane, const Sources *sources) {
    for (size_t i = 0; i < sources->count; i++) {
        Body *body = &scenes->bodies[scenes->objects + i];
        body->strength[lane] = sources->strengths[i];
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
            body->position[axis][lane] = sources->positions[i][axis];
    }
}

static double reflect_into_box(double value) {
    return fabs(value) > BOX ? copysign(2 * BOX, value) - value : value;
}

static void start_object(const Simulation *simulation, Random random, Body *body, int lane) {
    const SystemTraits *traits = &SYSTEM_TRAITS[simulation->system];
    bool lorentz = simulation->system == SYSTEM_LORENTZ;
    double spread = lorentz ? cbrt((double)simulation->objects / 5) : 1, speed_squared = 0;
    body->strength[lane] = traits->charged ? random_charge(&random) : 1;
    for (int axis = 0; axis < traits->dims; axis++) {
        double position = spread * random_normal(&random), velocity = random_normal(&random);
        body->position[axis][lane] = lorentz ? reflect_into_box(position) : position;
        body->velocity[axis][lane] = velocity;
        speed_squared += velocity * velocity;
    }
    for (int axis = 0; traits->charged && axis < traits->dims; axis++)
        body->velocity[axis][lane] *= START_SPEED / sqrt(speed_squared);
}

// Takes the velocity of the centre of mass, the hidden mass included, off every object.
static void remove_drift(const SceneLanes *scenes, int lane) {
    for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++) {
        double momentum = 0;
        for (size_t i = 0; i < scenes->objects; i++)
            momentum += scenes->bodies[i].velocity[axis][lane];
        for (size_t i = 0; i < scenes->objects; i++)
            scenes->bodies[i].velocity[axis][lane] -= momentum / (HIDDEN_MASS + (double)scenes->objects);
    }
}

void scene_start(const SceneLanes *scenes, int lane, const Simulation *simulation, size_t scene) {
    Sources sources;
    simulate_sources(simulation, scene, &sources);
    scene_place_sources(scenes, lane, &sources);
    for (size_t i = 0; i < scenes->objects; i++)
        start_object(simulation, object_random(simulation, scene, i), &scenes->bodies[i], lane);
    if (simulation->system == SYSTEM_GRAVITATIONAL)
        remove_drift(scenes, lane);
}
