#include <string.h>

#include "core/aether/paper/paper.h"
#include "core/base/numbers.h"

enum { EMBEDDING = 16, CHARGES = 3 };

typedef struct {
    Workspace base;
    size_t objects; // that the rollout has room for
    Rollout rollout;
} PaperWorkspace;

// The authors' models have a row of the embedding for each of the charges -1, 0 and 1.
static bool classes_are_charges(const Scales *scales) {
    for (int c = 0; c < (int)scales->class_count; c++)
        if (!scales->classes_numeric || (fabs(scales->class_values[c]) != 1 && scales->class_values[c] != 0))
            return false;
    return true;
}

static void declare_field(PaperModel *model) {
    Model *base = &model->base;
    const bool charges = classes_are_charges(&base->scales);
    const Parameter shape = {
        .rows = charges ? CHARGES : base->classes, .columns = EMBEDDING, .bound = 1, .normal = true};
    const size_t embedding = parameters_declare(&base->parameters, shape, "field_net.class_embedding.weight");
    for (int c = 0; c < base->classes; c++)
        model->embeddings[c] = embedding + EMBEDDING * (size_t)(charges ? (int)base->scales.class_values[c] + 1 : c);
    model->field = (FieldNetwork){
        .dynamic = base->settings.field == FIELD_DYNAMIC, .states = 2 * model->units.dims, .extras = EMBEDDING};
    field_declare(&model->field, model->units.dims, &base->parameters);
}

static bool paper_open(Model *base, const NamedArrays *arrays, Error *error) {
    (void)arrays;
    (void)error;
    PaperModel *model = (PaperModel *)base;
    const Scales *scales = &base->scales;
    model->units = units_of(scales, base->settings.normalize);
    model->has_field = base->settings.field != FIELD_NONE;
    for (int c = 0; c < base->classes; c++)
        model->class_numbers[c] =
            scales->classes_numeric && scales->class_count > 0 ? (float)scales->class_values[c] : 1;
    if (model->has_field)
        declare_field(model);
    const GraphConfig config = {.style = GRAPH_PAPER,
                                .dims = model->units.dims,
                                .hidden = base->settings.hidden,
                                .layers = base->settings.layers,
                                .vectors = model->has_field,
                                .codes = 1,
                                .outputs = base->settings.target == TARGET_STATE ? 2 : 1};
    graph_declare(&model->graph, &config, &base->parameters);
    return true;
}

// NULL without memory.
static Rollout *make_room(Workspace *base, size_t objects) {
    PaperWorkspace *workspace = (PaperWorkspace *)base;
    if (objects > workspace->objects) {
        arena_free(&base->arena);
        rollout_lay_out(&workspace->rollout, (const PaperModel *)base->model, objects, 0, &base->arena);
        workspace->objects = base->arena.failed ? 0 : objects;
    }
    return workspace->objects > 0 ? &workspace->rollout : NULL;
}

static bool paper_observe(Workspace *workspace) {
    Rollout *rollout = make_room(workspace, observed_largest_frame(workspace));
    if (rollout && rollout->model->field.dynamic)
        rollout_find_field(rollout, workspace->tracks, workspace->origin, workspace->observe);
    return rollout;
}

static bool paper_forecast(Workspace *workspace, int steps, Random *random, double *positions, double *velocities) {
    (void)random;
    Rollout *rollout = &((PaperWorkspace *)workspace)->rollout;
    const Units *units = &rollout->model->units;
    graph_batch_clear(&rollout->batch);
    graph_batch_add(&rollout->batch, units, workspace->tracks, workspace->origin, workspace->observe);
    const size_t size = (size_t)rollout->batch.count * units->dims;
    rollout_start(rollout);
    for (int step = 0; step < steps; step++) {
        rollout_advance(rollout, step);
        graph_batch_report(&rollout->batch, units, workspace->tracks, &rollout->motion, positions + step * size,
                           velocities + step * size);
    }
    return true;
}

static bool paper_field(Workspace *workspace, const FieldPoints *points, double *field, double *errors) {
    (void)errors;
    Rollout *rollout = make_room(workspace, 1);
    if (!rollout)
        return false;
    const Units *units = &rollout->model->units;
    for (size_t first = 0; rollout->model->has_field && first < points->count; first += FIELD_TILE) {
        FieldTile tile;
        float values[FIELD_TILE * TRACKS_MAX_DIMS];
        const Objects objects = field_tile_load(&tile, units, points, first);
        rollout_field(rollout, &objects, values);
        for (int i = 0; i < objects.count * units->dims; i++)
            *field++ = values[i];
    }
    return true;
}

const ModelOperations PAPER_MODEL = {.model_size = sizeof(PaperModel),
                                     .workspace_size = sizeof(PaperWorkspace),
                                     .open = paper_open,
                                     .observe = paper_observe,
                                     .forecast = paper_forecast,
                                     .field = paper_field};
