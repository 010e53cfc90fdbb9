#include <math.h>

#include "core/aether/legacy/legacy.h"
#include "core/base/numbers.h"

enum { WAVES = 32, FEW_SOURCES = 16, MANY_SOURCES = 48, MAX_GROUPS = 8 };
#define CLEAN_SOURCE_SAMPLES 2e3
#define NOISY_SOURCE_SAMPLES 1e5
#define MANY_SOURCE_SAMPLES 2e4
#define FRAME_SOFTNESS 0.2f
#define LIMIT_HEADROOM 2.0
#define LIMIT_RATE 3.0f

static size_t declare(LegacyModel *model, int rows, int columns, const char *name) {
    return parameters_declare(&model->base.parameters, (Parameter){.rows = rows, .columns = columns}, "%s", name);
}

static void declare_field(LegacyModel *model) {
    const Scales *scales = &model->base.scales;
    const bool dynamic = model->base.settings.field == FIELD_DYNAMIC;
    const int dims = model->units.dims, classes = model->base.classes;
    model->field = (FieldNetwork){.dynamic = dynamic, .states = (dynamic ? 3 : 2) * dims, .extras = WAVES};
    field_declare(&model->field, dims, &model->base.parameters);
    model->waves = dense_declare(&model->base.parameters, dims, WAVES, 0, "field_net.waves");
    model->embedding = declare(model, classes, FIELD_WIDTH, "field_net.class_embedding.weight");
    model->linear = declare(model, classes * (model->field.states + 1), 4, "field_net.linear.weight");
    if (scales->samples < (scales->noisy ? NOISY_SOURCE_SAMPLES : CLEAN_SOURCE_SAMPLES))
        return;
    model->source_count = dynamic || scales->samples < MANY_SOURCE_SAMPLES ? FEW_SOURCES : MANY_SOURCES;
    model->sources = declare(model, SOURCE_STRENGTH + classes, model->source_count, "field_net.sources.weight");
}

static void declare_graph(LegacyModel *model) {
    const int classes = model->base.classes;
    const bool named = !model->base.scales.classes_numeric && classes > 2 && classes <= GRAPH_MAX_CODES;
    const GraphConfig config = {.style = GRAPH_SMOOTH,
                                .dims = model->units.dims,
                                .hidden = model->base.settings.hidden,
                                .layers = model->base.settings.layers,
                                .vectors = model->memory > 1 ? GRAPH_VECTORS : 2,
                                .codes = named ? classes : classes > 1,
                                .outputs = 2,
                                .softness = FRAME_SOFTNESS};
    graph_declare(&model->graph, &config, &model->base.parameters);
    if (model->memory > 1)
        model->echo = declare(model, ECHO_FRAMES, model->memory, "echo.weight");
}

static void number_classes(LegacyModel *model) {
    const Scales *scales = &model->base.scales;
    const int classes = model->base.classes, last = classes - 1;
    const bool numeric = scales->classes_numeric && scales->class_count > 0;
    const double largest = fmax(fabs(scales->class_values[0]), fabs(scales->class_values[last]));
    model->groups = MIN(classes, MAX_GROUPS);
    for (int c = 0; c < classes; c++) {
        model->class_numbers[c] = (float)(last == 0 ? 1
                                          : numeric ? scales->class_values[c] / largest
                                                    : 2.0 * c / last - 1);
        model->group_of[c] = (uint8_t)(c * model->groups / classes);
    }
}

static bool legacy_open(Model *base, const NamedArrays *arrays, Error *error) {
    (void)arrays;
    LegacyModel *model = (LegacyModel *)base;
    const Scales *scales = &base->scales;
    const ModelSettings *settings = &base->settings;
    if (!(scales->dims >= 2 && scales->acceleration > 0 && scales->strongest > 0) || settings->substeps < 1 ||
        settings->neighbours < 0)
        return FAIL(error, ERROR_INVALID, "the model's metadata is damaged");
    model->units = units_of(scales, true);
    model->acceleration_unit = scales->speed * scales->speed / scales->length;
    model->acceleration = (float)(scales->acceleration / model->acceleration_unit);
    model->spacing = (float)(scales->spacing / scales->length);
    model->has_field = settings->field != FIELD_NONE;
    model->classes_hidden = settings->field == FIELD_STATIC && scales->classes_hidden;
    base->classes = model->classes_hidden ? 2 : base->classes;
    model->force_kernels = ISA_PICK(force_kernels, base->parameters.kernels->isa);
    model->memory = scales->noisy ? MAX_MEMORY : 1;
    number_classes(model);
    if (model->has_field)
        declare_field(model);
    model->pair_weights = declare(model, PAIR_BUMPS, 4 * model->groups * model->groups, "pair_law.weight");
    model->limit = declare(model, 1, 0, "ceiling.log");
    if (model->memory > 1) {
        model->blend = declare(model, model->memory, 0, "start.blend_logits");
        model->standing = declare(model, 1, 0, "start.standing_logit");
    }
    if (settings->layers > 0)
        declare_graph(model);
    return true;
}

static History history_create(size_t objects, size_t neighbours, Arena *arena) {
    const size_t capacity = film_capacity(objects);
    History history = {.edges = edges_create(capacity, capacity * neighbours, arena)};
    Quad **vectors[] = {&history.positions, &history.velocities, &history.accelerations, &history.fits[0],
                        &history.fits[1],   &history.fits[2],    &history.fits[3]};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        *vectors[i] = ARENA_NEW(arena, Quad, capacity);
    history.classes = ARENA_NEW(arena, uint8_t, capacity);
    history.marks = ARENA_NEW(arena, uint8_t, capacity);
    history.owners = ARENA_NEW(arena, int32_t, capacity);
    history.partners = ARENA_NEW(arena, int32_t, objects);
    history.gains = ARENA_NEW(arena, float, objects);
    return history;
}

// False without memory.
static bool make_room(LegacyWorkspace *workspace, size_t objects) {
    if (objects <= workspace->objects)
        return true;
    const LegacyModel *model = (const LegacyModel *)workspace->base.model;
    const size_t neighbours = MIN((size_t)model->base.settings.neighbours, objects - 1);
    const double limit = LIMIT_HEADROOM * model->base.scales.strongest / model->acceleration_unit;
    Arena *arena = &workspace->base.arena;
    arena_free(arena);
    workspace->batch = graph_batch_create(objects, arena);
    workspace->starts = ARENA_NEW(arena, Start, objects);
    workspace->motion = motion_create(objects, arena);
    workspace->before = motion_create(objects, arena);
    workspace->positions = ARENA_NEW(arena, Quad, objects);
    workspace->velocities = ARENA_NEW(arena, Quad, objects);
    workspace->accelerations = ARENA_NEW(arena, Quad, objects);
    workspace->edges = edges_create(objects, objects * neighbours, arena);
    workspace->limit = (float)limit * expf(LIMIT_RATE * model->base.parameters.values[model->limit]);
    if (model->has_field)
        workspace->field = field_tape(&model->field, objects, arena);
    if (model->classes_hidden || model->field.dynamic)
        workspace->history = history_create(objects, neighbours, arena);
    if (model->base.settings.layers > 0)
        workspace->graph = graph_arrays_create(&model->graph, objects, objects * neighbours, false, arena);
    workspace->objects = legacy_tabulate_pairs(model, &workspace->pairs, arena) ? objects : 0;
    return workspace->objects > 0;
}

static bool legacy_observe(Workspace *base) {
    LegacyWorkspace *workspace = (LegacyWorkspace *)base;
    const LegacyModel *model = (const LegacyModel *)base->model;
    if (!make_room(workspace, observed_largest_frame(base)))
        return false;
    graph_batch_clear(&workspace->batch);
    graph_batch_add(&workspace->batch, &model->units, base->tracks, base->origin, base->observe);
    if (model->classes_hidden)
        legacy_infer_classes(model, workspace);
    if (model->field.dynamic)
        legacy_infer_field(model, workspace);
    return true;
}

static ObjectTraits legacy_traits(const Workspace *base, size_t index) {
    return (ObjectTraits){.class_index = ((const LegacyWorkspace *)base)->batch.classes[index], .response = 1};
}

static bool legacy_field(Workspace *base, const FieldPoints *points, double *field, double *errors) {
    (void)errors;
    LegacyWorkspace *workspace = (LegacyWorkspace *)base;
    const LegacyModel *model = (const LegacyModel *)base->model;
    if (!make_room(workspace, 1))
        return false;
    for (size_t first = 0; model->has_field && first < points->count; first += FIELD_TILE) {
        FieldTile tile;
        Quad values[FIELD_TILE];
        const Objects objects = field_tile_load(&tile, &model->units, points, first);
        legacy_field_forward(model, workspace, &objects, values);
        for (int i = 0; i < objects.count; i++)
            for (int d = 0; d < model->units.dims; d++)
                *field++ = legacy_limit(values[i], workspace->limit)[d] * model->acceleration_unit;
    }
    return true;
}

static bool legacy_pair(Workspace *base, const PairPoints *points, double *values, double *errors) {
    (void)errors;
    LegacyWorkspace *workspace = (LegacyWorkspace *)base;
    const LegacyModel *model = (const LegacyModel *)base->model;
    if (!make_room(workspace, 1))
        return false;
    const uint8_t classes[] = {(uint8_t)points->receiver, (uint8_t)points->sender};
    const Edges one_edge = {.first = (int[]){0, 1}, .senders = (int[]){1}};
    for (size_t i = 0; points->kind == PAIR_RADIAL && i < points->count; i++) {
        const Quad positions[2] = {{0}, {(float)(points->distances[i] / model->units.length)}}, rest[2] = {0};
        Quad pull = {0};
        model->force_kernels->pairs_forward(&workspace->pairs, &(Objects){1, positions, rest, classes}, &one_edge,
                                            &pull);
        values[i] = legacy_limit(pull, workspace->limit)[0] * model->acceleration_unit;
    }
    return true;
}

const ModelOperations LEGACY_MODEL = {.model_size = sizeof(LegacyModel),
                                      .workspace_size = sizeof(LegacyWorkspace),
                                      .open = legacy_open,
                                      .observe = legacy_observe,
                                      .forecast = legacy_forecast,
                                      .traits = legacy_traits,
                                      .field = legacy_field,
                                      .pair = legacy_pair};
