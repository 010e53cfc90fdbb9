// The factors of every object, for the user.
#include "core/aether/inference/fitted.h"
#include "core/aether/inference/population.h"
#include "core/base/numbers.h"

static Estimate estimate_of(const double *given, int32_t row, Normal inferred) {
    return given ? (Estimate){.value = given[row]}
                 : (Estimate){.value = inferred.mean, .error = sqrt(inferred.variance)};
}

static bool strength_is_charge(const ForceModel *model) {
    bool charged = false;
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++)
        charged |= term->coupling == COUPLING_CHARGE;
    return charged && model->strength.variance == 0;
}

static void list_scene(const ForceModel *model, const Tracks *tracks, const Segment *whole, const SceneFactors *found,
                       ObjectFactors *objects) {
    const TrackFrame *first = &tracks->frames[whole->first], *last = &tracks->frames[whole->end - 1];
    for (int32_t row = last->first_row + last->row_count - 1; row >= first->first_row; row--) {
        if (tracks->previous[row] != NO_ROW)
            continue;
        const ObjectGuess *listed = scene_factors_find(whole->factors, tracks->objects[row]);
        const ObjectGuess *guess = scene_factors_find(found, tracks->objects[row]);
        ObjectFactors *object = &objects[listed - whole->factors->objects];
        *object = (ObjectFactors){
            .scene = first->scene,
            .object = tracks->objects[row],
            .response = estimate_of(tracks->responses, row, guess ? guess->response : force_model_response(model)),
            .strength = estimate_of(tracks->strengths, row, guess ? guess->strength : model->strength)};
        if (!tracks->strengths && strength_is_charge(model))
            object->strength = object->response;
    }
}

static Segment whole_scene(const TrackScene *scene) {
    const size_t first = (size_t)scene->first_frame;
    return (Segment){.first = first, .counted = first, .end = first + (size_t)scene->frame_count};
}

// Exact tracks show their factors in a few frames, where all the objects are there from the start.
static Segment telling_part(const ForceModel *model, const Tracks *tracks, Segment whole, size_t objects) {
    enum { TELLING_FRAMES = 8 };
    if (force_model_misfits_itself(model) && model->strength.variance == 0 &&
        (size_t)tracks->frames[whole.first].row_count == objects)
        whole.end = MIN(whole.end, whole.first + TELLING_FRAMES);
    return whole;
}

bool forces_objects(const Forces *forces, const Tracks *tracks, Team *team, Arena *arena, ObjectFactors **objects,
                    size_t *count, Error *error) {
    const Kernels *kernels = kernels_select(error);
    if (!kernels)
        return false;
    Arena scratch = {0};
    Workbench bench = {.tracks = tracks, .formulas = forces->formulas, .isa = kernels->isa, .team = team};
    ForceModel model = forces->model;
    model.uses_velocities &= tracks->velocities_given;
    Segment *wholes = ARENA_NEW(&scratch, Segment, 2 * tracks->scene_count + 1);
    Segments parts = {.items = wholes + tracks->scene_count};
    *count = 0;
    for (const TrackScene *scene = tracks->scenes; !scratch.failed && scene < tracks->scenes + tracks->scene_count;
         scene++) {
        Segment *whole = &wholes[parts.count];
        *whole = whole_scene(scene);
        if (scene->frame_count == 0 || !scene_factors_create(&model, tracks, &whole, 1, &scratch))
            continue;
        *count += whole->factors->count;
        parts.items[parts.count++] = telling_part(&model, tracks, *whole, whole->factors->count);
    }
    const bool inferred = model.response.variance > 0 || model.strength.variance > 0;
    if (inferred && !scratch.failed)
        population_infer(&bench, &model, &parts, &scratch);
    *objects = ARENA_NEW(arena, ObjectFactors, *count + 1);
    const bool ok = *objects && !scratch.failed && !bench.failed;
    for (size_t s = 0, at = 0; ok && s < parts.count; at += wholes[s++].factors->count)
        list_scene(&model, tracks, &wholes[s], inferred ? parts.items[s].factors : NULL, *objects + at);
    arena_free(&scratch);
    return ok || FAIL_NO_MEMORY(error);
}
