// What can be asked of a trained model.
#include <math.h>
#include <string.h>

#include "core/aether/forces/ceiling.h"
#include "core/aether/model/class_fit.h"
#include "core/aether/model/rollout.h"
#include "core/aether/model/scene_field.h"
#include "core/base/numbers.h"

void model_observe(const Model *model, Workspace *workspace, const Tracks *tracks, size_t origin, int observe) {
    const TrackFrame *frame = &tracks->frames[origin];
    workspace_refresh(model, workspace);
    if (model->classes_hidden)
        class_fit(model, workspace, tracks, origin, observe, workspace->observed_classes);
    else
        memcpy(workspace->observed_classes, tracks->classes + frame->first_row, frame->row_count);
    if (model->field.dynamic)
        scene_field_find(model, workspace, tracks, origin, observe);
}

int model_observed_class(const Workspace *workspace, size_t index) {
    return workspace->observed_classes[index];
}

void model_forecast(const Model *model, Workspace *workspace, const Tracks *tracks, size_t origin, Horizon horizon,
                    double *positions, double *velocities) {
    const Units *units = &model->units;
    Pack *pack = &workspace->pack;
    model_observe(model, workspace, tracks, origin, horizon.observe);
    pack_clear(pack);
    pack_add(pack, units, tracks, tracks->classes, origin, horizon.observe);
    memcpy(pack->classes, workspace->observed_classes, pack->count);

    const Rollout rollout = {model, workspace, tracks, model->settings.substeps, model->has_graph};
    const bool differences = model->physical && !tracks->velocities_given;
    const double *start = tracks->positions + (size_t)tracks->frames[origin].first_row * units->dims;
    rollout_start(&rollout);
    for (int frame = 0; frame < horizon.predict; frame++) {
        rollout_advance(&rollout, frame);
        for (int i = 0; i < pack->count; i++) {
            const Quad shift = workspace->motion.shifts[i], step = shift - workspace->frames[0].start.shifts[i];
            const Quad velocity = differences ? step / units->frame : workspace->motion.velocities[i];
            for (int d = 0; d < units->dims; d++) {
                *positions++ = start[i * units->dims + d] + shift[d] * units->length;
                *velocities++ = velocity[d] * units->speed;
            }
        }
    }
}

void model_field(const Model *model, Workspace *workspace, size_t count, const double *positions,
                 const double *velocities, int class_index, double *field) {
    const Units *units = &model->units;
    const double unit = model->physical ? units_acceleration(units) : 1;
    const float ceiling = model->physical ? ceiling_of(model) : INFINITY;
    Quad places[PACK_OBJECTS], speeds[PACK_OBJECTS] = {0}, values[PACK_OBJECTS] = {0};
    uint8_t classes[PACK_OBJECTS];
    memset(classes, class_index, sizeof classes);
    for (size_t first = 0; first < count; first += PACK_OBJECTS) {
        const Objects objects = {(int)MIN(PACK_OBJECTS, count - first), places, speeds, classes};
        for (int i = 0; i < objects.count; i++) {
            places[i] = units_position(units, positions + (first + i) * units->dims);
            if (velocities)
                speeds[i] = units_vector(units, velocities + (first + i) * units->dims, units->speed);
        }
        if (model->has_field)
            field_forward(&model->field, &model->parameters, &workspace->field, &objects, values);
        for (int i = 0; i < objects.count; i++)
            for (int d = 0; d < units->dims; d++)
                *field++ = ceiling_apply(values[i], ceiling)[d] * unit;
    }
}

static double pair_acceleration(const Model *model, const Workspace *workspace, const uint8_t classes[2],
                                double distance) {
    const Quad positions[2] = {{0}, {(float)(distance / model->units.length)}}, rest[2] = {0};
    const Edges one_edge = {(int[]){0, 1}, (int[]){1}};
    Quad acceleration = {0};
    model->force_kernels->pairs_forward(&workspace->pairs.table, &(Objects){1, positions, rest, classes}, &one_edge,
                                        &acceleration);
    return ceiling_apply(acceleration, workspace->ceiling)[0] * units_acceleration(&model->units);
}

void model_pair_accelerations(const Model *model, Workspace *workspace, size_t count, const double *distances,
                              double *accelerations) {
    workspace_refresh(model, workspace);
    for (int pair = 0; pair < model->classes * model->classes; pair++) {
        const uint8_t classes[] = {(uint8_t)(pair / model->classes), (uint8_t)(pair % model->classes)};
        for (size_t i = 0; i < count; i++)
            *accelerations++ = model->physical ? pair_acceleration(model, workspace, classes, distances[i]) : 0;
    }
}
