#include "api/aether/pair_curves.h"

#include <math.h>

#include "api/aether/field_query.h"
#include "core/base/numbers.h"

enum { FEW_DISTANCES = 64, FEW_CLASSES = 8 }; // for 0.1.0's models, and to keep the reply small with more classes
static const double NEAREST_SHARE = 1e-3;     // of the farthest, for objects that coincide

const char *const PAIR_KIND_NAMES[PAIR_KIND_COUNT] = {[PAIR_RADIAL] = "pull",
                                                      [PAIR_ALIGNMENT] = "alignment",
                                                      [PAIR_DAMPING] = "damping",
                                                      [PAIR_BEARING] = "bearing",
                                                      [PAIR_SWIRL] = "swirl"};

static bool choose_distances(PairCurves *curves, const LoadedJob *loaded, Error *error) {
    bool fitted = loaded->has_forces && loaded->forces.pair_span[1] > 0;
    const double *span = fitted ? loaded->forces.pair_span : loaded->query_data.pair_span;
    if (loaded->settings.model.architecture == ARCHITECTURE_PAPER)
        return FAIL(error, ERROR_INVALID, "the paper architecture has no pair law to read; train with \"physical\"");
    if (!(span[1] > 0) || loaded->settings.model.neighbours == 0 || (!fitted && loaded->scales.largest_frame < 2))
        return FAIL(
            error, ERROR_INVALID,
            "no pair law was learned: model.neighbours is 0, or no two objects were ever apart in one training frame");
    curves->count =
        loaded->has_forces && model_class_count(loaded->model) <= FEW_CLASSES ? PAIR_DISTANCES : FEW_DISTANCES;
    double nearest = fmax(span[0], NEAREST_SHARE * span[1]);
    for (size_t i = 0; i < curves->count; i++)
        curves->distances[i] = exp(evenly_spaced(log(nearest), log(span[1]), curves->count, i));
    return true;
}

// A model that infers factors has one curve for charges of both signs, which no one true curve matches.
static void find_truth(ClassPair *pair, const PairCurves *curves, LoadedJob *loaded) {
    Simulation simulation;
    if (!spec_simulation(loaded->input->spec, &simulation))
        return;
    const SystemTraits *traits = &SYSTEM_TRAITS[simulation.system];
    if (!traits->pair_known || (loaded->has_forces && traits->charged && loaded->scales.class_count == 0))
        return;
    double receiver = class_charge(loaded, &simulation, pair->receiver),
           sender = class_charge(loaded, &simulation, pair->sender);
    pair->truth = ARENA_NEW(&loaded->arena, double, curves->count);
    for (size_t i = 0; pair->truth && i < curves->count; i++)
        pair->truth[i] = simulate_pair(&simulation, receiver, sender, curves->distances[i]);
}

static bool evaluate_pair(ClassPair *pair, const PairCurves *curves, LoadedJob *loaded) {
    for (PairKind kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        if (kind != PAIR_RADIAL && !loaded->forces.has_pair[kind])
            continue;
        double *values = ARENA_NEW(&loaded->arena, double, 2 * curves->count);
        PairPoints points = {.kind = kind,
                             .receiver = pair->receiver,
                             .sender = pair->sender,
                             .count = curves->count,
                             .distances = curves->distances};
        if (!values || !model_pair(loaded->workspace, &points, values, values + curves->count))
            return false;
        pair->curves[kind] = (Curve){.values = values, .errors = loaded->has_forces ? values + curves->count : NULL};
    }
    find_truth(pair, curves, loaded);
    return true;
}

bool pair_curves_evaluate(PairCurves *curves, LoadedJob *loaded, Error *error) {
    size_t classes = (size_t)model_class_count(loaded->model);
    *curves = (PairCurves){.found = !loaded->has_forces, .pair_count = classes * classes};
    for (PairKind kind = 0; kind < PAIR_KIND_COUNT; kind++)
        curves->found |= loaded->forces.has_pair[kind];
    if (!choose_distances(curves, loaded, error))
        return false;
    curves->pairs = ARENA_NEW(&loaded->arena, ClassPair, curves->pair_count);
    bool ok = curves->pairs;
    for (size_t index = 0; ok && index < curves->pair_count; index++) {
        curves->pairs[index] = (ClassPair){.receiver = (int)(index / classes), .sender = (int)(index % classes)};
        ok = evaluate_pair(&curves->pairs[index], curves, loaded);
    }
    return ok || FAIL_NO_MEMORY(error);
}
