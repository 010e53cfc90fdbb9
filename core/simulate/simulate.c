#include "core/simulate/simulate.h"

#include "core/base/numbers.h"
#include "core/simulate/scenes.h"
#include "core/simulate/worlds.h"

static const double CHARGES[] = {-1, 1};

const char *const SYSTEM_NAMES[] = {"lorentz", "electrostatic", "gravitational", "fluid", "planets", "junction", NULL};

#define PUBLISHED .scenes = 1000, .frames = SIMULATE_FRAMES, .frame_rate = 10, .field_known = true, .pair_known = true

const SystemTraits SYSTEM_TRAITS[SYSTEM_COUNT] = {
    [SYSTEM_LORENTZ] = {PUBLISHED, .dims = 3, .objects = 20, .charged = true},
    [SYSTEM_ELECTROSTATIC] = {PUBLISHED, .dims = 2, .objects = 5, .sources = SIMULATE_MAX_SOURCES, .charged = true},
    [SYSTEM_GRAVITATIONAL] = {PUBLISHED, .dims = 3, .objects = 5, .sources = 1},
    [SYSTEM_FLUID] = {.dims = 2,
                      .scenes = 1,
                      .objects = 50,
                      .frames = 400,
                      .frame_rate = 50,
                      .field_known = true,
                      .pair_known = true},
    [SYSTEM_PLANETS] = {.dims = 3, .scenes = 1, .objects = 5, .frames = 1500, .frame_rate = 10, .pair_known = true},
    [SYSTEM_JUNCTION] = {.dims = 2, .scenes = 1, .objects = 12, .frames = 1000, .frame_rate = 2.5},
};

static const WorldRules *const WORLD_RULES[SYSTEM_COUNT] = {
    [SYSTEM_FLUID] = &FLUID_RULES, [SYSTEM_PLANETS] = &PLANET_RULES, [SYSTEM_JUNCTION] = &JUNCTION_RULES};

typedef struct {
    const Simulation *simulation;
    const Thinning *thinning;
    const Dynamics *dynamics;
    Tracks *tracks;
    Body *bodies; // [team members][objects + sources]
} Run;

static void record_frame(Tracks *tracks, const TrackFrame *frame, const Body *bodies, int lane) {
    size_t dims = (size_t)tracks->dims;
    for (int32_t object = 0; object < frame->row_count; object++)
        for (size_t axis = 0; axis < dims; axis++) {
            size_t index = (size_t)(frame->first_row + object) * dims + axis;
            tracks->positions[index] = bodies[object].position[axis][lane];
            tracks->velocities[index] = bodies[object].velocity[axis][lane];
        }
}

static void run_group(void *context, size_t group, int member) {
    const Run *run = context;
    const Simulation *simulation = run->simulation;
    SceneLanes scenes = {simulation->system, simulation->objects, SYSTEM_TRAITS[simulation->system].sources};
    scenes.bodies = run->bodies + (size_t)member * (scenes.objects + scenes.sources);
    size_t first = group * SCENE_LANES;
    for (int lane = 0; lane < SCENE_LANES; lane++)
        scene_start(&scenes, lane, simulation, simulation->first_scene + first + lane);
    int kept = 0;
    for (int frame = 0, reached = -1; frame < SIMULATE_FRAMES; frame++) {
        if (!thinning_keeps(run->thinning, frame))
            continue;
        // A frame at a time, so that the bits do not depend on which frames are kept.
        for (; reached < frame; reached++)
            run->dynamics->advance(&scenes, SIMULATE_STEPS_PER_FRAME);
        for (int lane = 0; lane < SCENE_LANES && first + lane < simulation->scenes; lane++) {
            const TrackScene *scene = &run->tracks->scenes[first + lane];
            record_frame(run->tracks, &run->tracks->frames[scene->first_frame + kept], scenes.bodies, lane);
        }
        kept++;
    }
}

TracksShape simulate_shape(const Simulation *simulation, const Thinning *thinning) {
    const SystemTraits *traits = &SYSTEM_TRAITS[simulation->system];
    size_t frames = simulation->scenes * thinning_count(thinning, traits->frames);
    return (TracksShape){.scenes = simulation->scenes,
                         .frames = frames,
                         .rows = frames * simulation->objects,
                         .dims = traits->dims,
                         .dt = 1 / traits->frame_rate * (double)thinning_stride(thinning),
                         .velocities = true};
}

// Every row, still without its position and velocity.
static bool lay_out(Tracks *tracks, const Simulation *simulation, const Thinning *thinning, bool hide_classes,
                    Error *error) {
    const SystemTraits *traits = &SYSTEM_TRAITS[simulation->system];
    int64_t stride = thinning_stride(thinning);
    TracksShape shape = simulate_shape(simulation, thinning);
    if (!tracks_allocate(tracks, &shape, error) ||
        (traits->charged && !hide_classes && !tracks_set_classes(tracks, CHARGES, COUNT_OF(CHARGES), true, error)))
        return false;
    for (size_t scene = simulation->first_scene; scene < simulation->first_scene + simulation->scenes; scene++)
        for (int frame = 0; frame < SIMULATE_FRAMES; frame++) {
            if (!thinning_keeps(thinning, frame))
                continue;
            tracks_add_frame(tracks, (int32_t)scene, frame / stride, frame / traits->frame_rate);
            for (size_t object = 0; object < simulation->objects; object++)
                tracks_add_row(tracks, (int32_t)object, simulate_charge(simulation, scene, object));
        }
    tracks_finish(tracks);
    return true;
}

bool simulate_tracks(Tracks *tracks, const Simulation *simulation, const Thinning *thinning, bool hide_classes,
                     Team *team, Error *error) {
    *tracks = (Tracks){0};
    if (WORLD_RULES[simulation->system])
        return worlds_run(tracks, WORLD_RULES[simulation->system], simulation, thinning, error);
    const Kernels *kernels = kernels_select(error);
    if (!kernels || !lay_out(tracks, simulation, thinning, hide_classes, error))
        return false;
    Arena scratch = {0};
    size_t bodies = simulation->objects + SYSTEM_TRAITS[simulation->system].sources;
    Run run = {simulation, thinning, ISA_PICK(dynamics, kernels->isa), tracks,
               ARENA_NEW(&scratch, Body, (size_t)team_size(team) * bodies)};
    if (!run.bodies)
        return FAIL_NO_MEMORY(error);
    team_run(team, divide_up(simulation->scenes, SCENE_LANES), run_group, &run);
    arena_free(&scratch);
    return true;
}

double simulate_work(const Simulation *simulation, const Thinning *thinning) {
    const WorldRules *rules = WORLD_RULES[simulation->system];
    if (rules) // one scene at a time, so a pair costs as much as in all the lanes together
        return (double)(simulation->scenes * SCENE_LANES * SYSTEM_TRAITS[simulation->system].frames) *
               rules->steps_per_frame * pow((double)simulation->objects, 2);
    int frames = SIMULATE_FRAMES;
    while (frames > 0 && !thinning_keeps(thinning, frames - 1))
        frames--;
    double objects = (double)simulation->objects;
    double pairs = objects * ((objects - 1) / 2 + (double)SYSTEM_TRAITS[simulation->system].sources);
    return (double)round_up(simulation->scenes, SCENE_LANES) * pairs * frames * SIMULATE_STEPS_PER_FRAME;
}

// The simulator's own forces on a scene of one object. The portable build gives the same truth on every CPU.
void simulate_field(System system, const Sources *sources, const double *position, const double *velocity,
                    double charge, double *acceleration) {
    if (system == SYSTEM_FLUID) {
        fluid_field(sources->period, position, acceleration);
        return;
    }
    Body bodies[1 + SIMULATE_MAX_SOURCES];
    SceneLanes scene = {system, 1, sources->count, bodies};
    int dims = MIN(SYSTEM_TRAITS[system].dims, TRACKS_MAX_DIMS);
    for (size_t i = 0; i <= sources->count; i++)
        bodies[i] = (Body){0};
    scene_place_sources(&scene, 0, sources);
    bodies->strength[0] = charge;
    for (int axis = 0; axis < dims; axis++) {
        bodies->position[axis][0] = position[axis];
        bodies->velocity[axis][0] = velocity[axis];
    }
    dynamics_baseline.find_forces(&scene);
    for (int axis = 0; axis < dims; axis++)
        acceleration[axis] = bodies->force[axis][0];
}

// In the published systems, the sender is the one source of a field.
double simulate_pair(const Simulation *simulation, double receiver_charge, double sender_charge, double distance) {
    if (simulation->system == SYSTEM_FLUID)
        return fluid_pair(distance);
    if (simulation->system == SYSTEM_PLANETS)
        return planets_pair(simulation, distance);
    const Sources sender = {.count = 1, .positions = {{distance}}, .strengths = {sender_charge}};
    const double origin[TRACKS_MAX_DIMS] = {0};
    double acceleration[TRACKS_MAX_DIMS] = {0};
    simulate_field(simulation->system, &sender, origin, origin, receiver_charge, acceleration);
    return acceleration[0];
}
