#include "core/simulate/simulate.h"

#include "core/base/numbers.h"
#include "core/simulate/scenes.h"

static const double FRAME_SECONDS = 0.1;
static const double CHARGES[] = {-1, 1};

const char *const SYSTEM_NAMES[] = {"lorentz", "electrostatic", "gravitational", NULL};

const SystemTraits SYSTEM_TRAITS[SYSTEM_COUNT] = {
    [SYSTEM_LORENTZ] = {.dims = 3, .objects = 20, .charged = true},
    [SYSTEM_ELECTROSTATIC] = {.dims = 2, .objects = 5, .sources = SIMULATE_MAX_SOURCES, .charged = true},
    [SYSTEM_GRAVITATIONAL] = {.dims = 3, .objects = 5, .sources = 1},
};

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
        scene_start(&scenes, lane, simulation, first + lane);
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

// Every row, still without its position and velocity.
static bool lay_out(Tracks *tracks, const Simulation *simulation, const Thinning *thinning, bool hide_classes,
                    Error *error) {
    const SystemTraits *traits = &SYSTEM_TRAITS[simulation->system];
    int64_t stride = thinning_stride(thinning);
    size_t frames = simulation->scenes * thinning_count(thinning, SIMULATE_FRAMES);
    TracksShape shape = {
        simulation->scenes, frames, frames * simulation->objects, traits->dims, .dt = FRAME_SECONDS * (double)stride,
        .velocities = true};
    if (!tracks_allocate(tracks, &shape, error) ||
        (traits->charged && !hide_classes && !tracks_set_classes(tracks, CHARGES, COUNT_OF(CHARGES), true, error)))
        return false;
    for (size_t scene = 0; scene < simulation->scenes; scene++)
        for (int frame = 0; frame < SIMULATE_FRAMES; frame++) {
            if (!thinning_keeps(thinning, frame))
                continue;
            tracks_add_frame(tracks, (int32_t)scene, frame / stride, frame / (1 / FRAME_SECONDS));
            for (size_t object = 0; object < simulation->objects; object++)
                tracks_add_row(tracks, (int32_t)object, simulate_charge(simulation, scene, object));
        }
    tracks_finish(tracks);
    return true;
}

bool simulate_tracks(Tracks *tracks, const Simulation *simulation, const Thinning *thinning, bool hide_classes,
                     Team *team, Error *error) {
    *tracks = (Tracks){0};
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
    Body bodies[1 + SIMULATE_MAX_SOURCES];
    SceneLanes scene = {system, 1, sources->count, bodies};
    int dims = SYSTEM_TRAITS[system].dims;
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
