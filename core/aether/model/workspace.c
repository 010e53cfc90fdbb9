#include "core/aether/forces/ceiling.h"
#include "core/aether/model/correction.h"
#include "core/aether/model/history.h"
#include "core/aether/tracks/neighbours.h"
#include "core/base/numbers.h"

static Motion motion_create(size_t objects, Arena *arena) {
    Motion motion = {.shifts = ARENA_NEW(arena, Quad, objects)};
    motion.velocities = ARENA_NEW(arena, Quad, objects);
    return motion;
}

static FrameTape frame_tape_create(size_t objects, size_t edges, size_t stages, Arena *arena) {
    FrameTape tape = {.edges = edges_create(objects, edges, arena)};
    tape.start = motion_create(objects, arena);
    tape.integrated = motion_create(objects, arena);
    tape.loss_gradient = motion_create(objects, arena);
    tape.positions = ARENA_NEW(arena, Quad, stages * objects);
    tape.velocities = ARENA_NEW(arena, Quad, stages * objects);
    tape.forces = ARENA_NEW(arena, Quad, stages * objects);
    return tape;
}

static void lay_out_objects(Workspace *workspace, size_t capacity, Arena *arena) {
    workspace->motion = motion_create(capacity, arena);
    workspace->adjoint = motion_create(capacity, arena);
    workspace->starts = ARENA_NEW(arena, Start, capacity);
    workspace->accelerations = ARENA_NEW(arena, Quad, capacity);
    for (size_t i = 0; i < COUNT_OF(workspace->scratch); i++)
        workspace->scratch[i] = ARENA_NEW(arena, Quad, capacity);
    workspace->target_rows = ARENA_NEW(arena, int32_t, capacity);
    workspace->observed_classes = ARENA_NEW(arena, uint8_t, capacity);
    workspace->neighbour_scratch = arena_alloc(arena, 1, neighbours_scratch_bytes(capacity));
}

Workspace *workspace_create(const Model *model, size_t objects, int rollout, Arena *arena) {
    objects = MAX(objects, 1);
    const size_t capacity = pack_capacity(objects), neighbours = MIN((size_t)model->settings.neighbours, objects - 1);
    const size_t edges = capacity * neighbours;
    const size_t stages = rollout > 0 && model->physical ? model->settings.substeps + 2 : 1;
    Workspace workspace = {
        .pack = pack_create(objects, arena), .frame_count = MAX(rollout, 1), .training = rollout > 0};
    lay_out_objects(&workspace, capacity, arena);
    for (int frame = 0; frame < workspace.frame_count; frame++)
        workspace.frames[frame] = frame_tape_create(capacity, edges, stages, arena);
    if (model->classes_hidden || model->field.dynamic)
        workspace.history = history_create(objects, model->physical ? neighbours : 0, arena);
    if (model->has_field)
        workspace.field = field_tape(&model->field, workspace.history.capacity, arena);
    if (model->physical)
        workspace.pairs = pair_law_tape(&model->pairs, arena);
    if (model->has_graph)
        workspace.graph = correction_arrays(model, capacity, edges, workspace.training, arena);
    Workspace *created = ARENA_NEW(arena, Workspace, 1);
    if (!created || arena->failed)
        return NULL;
    *created = workspace;
    return created;
}

Workspace *model_workspace(const Model *model, size_t objects, Arena *arena) {
    return workspace_create(model, objects, 0, arena);
}

void workspace_refresh(const Model *model, Workspace *workspace) {
    if (!model->physical)
        return;
    pair_law_tabulate(&model->pairs, &model->parameters, &workspace->pairs);
    workspace->ceiling = ceiling_of(model);
}
