// GET interaction: the learned pair law.
#include <math.h>

#include "api/aether/labels.h"
#include "api/aether/lens.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

enum { DISTANCES = 64 };
static const double NEAREST_SHARE = 1e-3; // of the farthest, for objects that coincide

static const Option PAIR_MEMBERS[] = {
    {"receiver", OPTION_EITHER, "The class that is accelerated, if there are classes.", .members = LABEL_FORMS},
    {"sender", OPTION_EITHER, "The class that acts on it.", .members = LABEL_FORMS},
    {"acceleration", OPTION_LIST, "At rest, towards the sender: below 0 it repels.", .required = true,
     .item = &NUMBER_OR_NULL},
    {"truth", OPTION_LIST, "The true law, where it is known.", .item = &NUMBER_OR_NULL},
    {0},
};

static const Option PAIR = {.type = OPTION_OBJECT, .members = PAIR_MEMBERS};

static const Option REPLY[] = {
    {"distance", OPTION_LIST, "Over the span seen between neighbours, in even ratios.", .required = true,
     .item = &NUMBER},
    {"pairs", OPTION_LIST, "A curve for each ordered pair of classes.", .required = true, .item = &PAIR},
    {0},
};

const Option INTERACTION_REPLY = {.type = OPTION_OBJECT, .members = REPLY};

// The sender is the one source of a field.
static double true_pair_acceleration(System system, double receiver_charge, double sender_charge, double distance) {
    const Sources sender = {1, {{distance}}, {sender_charge}};
    const double origin[TRACKS_MAX_DIMS] = {0};
    double acceleration[TRACKS_MAX_DIMS];
    simulate_field(system, &sender, origin, origin, receiver_charge, acceleration);
    return acceleration[0];
}

static void write_pair(Buffer *out, View *view, Workspace *workspace, int receiver, int sender, const double *distances,
                       const double *learned) {
    buffer_puts(out, "{\"acceleration\":");
    json_write_numbers(out, learned, DISTANCES, 1);
    Simulation simulation;
    if (spec_simulation(view->input->spec, &simulation)) {
        double values[DISTANCES];
        double receiver_charge = class_charge(view, workspace, &simulation, receiver);
        double sender_charge = class_charge(view, workspace, &simulation, sender);
        for (int i = 0; i < DISTANCES; i++)
            values[i] = true_pair_acceleration(simulation.system, receiver_charge, sender_charge, distances[i]);
        write_key(out, "truth");
        json_write_numbers(out, values, DISTANCES, 1);
    }
    if (json_array_size(view->classes) > 0) {
        write_key(out, "receiver");
        label_write_json(out, view->classes, receiver);
        write_key(out, "sender");
        label_write_json(out, view->classes, sender);
    }
    buffer_puts(out, "}");
}

static bool answer_interaction(View *view, Buffer *reply, Error *error) {
    const double *span = view->context.pair_span;
    if (view->settings.model.architecture == ARCHITECTURE_PAPER)
        return FAIL(error, ERROR_INVALID, "the paper architecture has no pair law to read; train with \"physical\"");
    if (span[1] <= 0 || view->settings.model.neighbours == 0)
        return FAIL(
            error, ERROR_INVALID,
            "no pair law was learned: model.neighbours is 0, or no two objects were ever apart in one training frame");
    Workspace *workspace = view_workspace(view, &view->context.tracks, error);
    if (!workspace)
        return false;
    double distances[DISTANCES], nearest = fmax(span[0], NEAREST_SHARE * span[1]);
    for (size_t i = 0; i < DISTANCES; i++)
        distances[i] = exp(evenly_spaced(log(nearest), log(span[1]), DISTANCES, i));
    int classes = model_class_count(view->model);
    double *learned = ARENA_NEW(&view->arena, double, (size_t)classes *classes *DISTANCES);
    if (!learned)
        return FAIL_NO_MEMORY(error);
    model_pair_accelerations(view->model, workspace, DISTANCES, distances, learned);
    buffer_puts(reply, "{\"distance\":");
    json_write_numbers(reply, distances, DISTANCES, 1);
    write_key(reply, "pairs");
    for (int pair = 0; pair < classes * classes; pair++) {
        buffer_puts(reply, pair ? "," : "[");
        write_pair(reply, view, workspace, pair / classes, pair % classes, distances, learned + pair * DISTANCES);
    }
    buffer_puts(reply, "]}");
    return true;
}

bool query_interaction(const QueryInput *input, Buffer *reply, Error *error) {
    return view_answer(input, lens_depth(input->spec), answer_interaction, reply, error);
}
