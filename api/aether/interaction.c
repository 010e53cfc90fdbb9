// GET interaction: the learned pair law.
#include "api/aether/field_query.h"
#include "api/aether/labels.h"
#include "api/aether/pair_curves.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "core/base/text.h"

static const Option PARAMETERS[] = {FORMAT_OPTION, {0}};

const Option INTERACTION_PARAMETERS = {.type = OPTION_OBJECT, .members = PARAMETERS};

static const Option CURVE[] = {
    {"value", OPTION_LIST, "At each distance.", .required = true, .item = &NUMBER_OR_NULL},
    {"stderr", OPTION_LIST, "Its standard error.", .required = true, .item = &NUMBER_OR_NULL},
    {0},
};

static const Option PAIR_MEMBERS[] = {
    {"receiver", OPTION_EITHER, "The class that is moved, if there are classes.", .members = LABEL_FORMS},
    {"sender", OPTION_EITHER, "The class that acts on it.", .members = LABEL_FORMS},
    {"acceleration", OPTION_LIST, "At rest, towards a sender of strength 1: below 0 it repels.",
     .item = &NUMBER_OR_NULL},
    {"velocity", OPTION_LIST, "In its place, when the dynamics are overdamped.", .item = &NUMBER_OR_NULL},
    {"stderr", OPTION_LIST, "That curve's standard error.", .item = &NUMBER_OR_NULL},
    {"truth", OPTION_LIST, "The true law, where it is known.", .item = &NUMBER_OR_NULL},
    {"alignment", OPTION_OBJECT, "Where found: what multiplies the sender's velocity less the receiver's.",
     .members = CURVE},
    {"damping", OPTION_OBJECT, "Where found: the same for the part of it along the line between them.",
     .members = CURVE},
    {"bearing", OPTION_OBJECT,
     "Where found: a further pull, times the cosine of the sender's angle from the receiver's course.",
     .members = CURVE},
    {"swirl", OPTION_OBJECT, "Where found, in 2-D: a push a quarter turn anticlockwise from the pull.",
     .members = CURVE},
    {0},
};

static const Option PAIR = {.type = OPTION_OBJECT, .members = PAIR_MEMBERS};

static const Option REPLY[] = {
    {"distance", OPTION_LIST, "Over the span seen between neighbours, in even ratios.", .required = true,
     .item = &NUMBER},
    {"units", OPTION_STRING, "The member of each pair that holds its curve.", .required = true, .choices = FORCE_UNITS},
    {"found", OPTION_BOOLEAN, "False when the tracks show no pair law, which is then zero.", .required = true},
    {"pairs", OPTION_LIST, "For each ordered pair of classes.", .required = true, .item = &PAIR},
    UNIT_OPTIONS,
    {0},
};

const Option INTERACTION_REPLY = {.type = OPTION_OBJECT, .members = REPLY};

static void write_pair(Buffer *out, const LoadedJob *loaded, const ClassPair *pair, size_t count) {
    for (PairKind kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        const Curve *curve = &pair->curves[kind];
        if (!curve->values)
            continue;
        if (kind == PAIR_RADIAL)
            buffer_printf(out, "{\"%s\":", loaded_job_units(loaded));
        else
            buffer_printf(out, ",\"%s\":{\"value\":", PAIR_KIND_NAMES[kind]);
        json_write_numbers(out, curve->values, count, 1);
        write_numbers(out, "stderr", curve->errors, count);
        buffer_puts(out, kind == PAIR_RADIAL ? "" : "}");
    }
    write_numbers(out, "truth", pair->truth, count);
    if (json_array_size(loaded->classes) > 0) {
        write_key(out, "receiver");
        label_write_json(out, loaded->classes, pair->receiver);
        write_key(out, "sender");
        label_write_json(out, loaded->classes, pair->sender);
    }
    buffer_puts(out, "}");
}

static void write_csv_titles(CsvWriter *csv, const LoadedJob *loaded, const ClassPair *pair) {
    if (json_array_size(loaded->classes) > 0) {
        csv_text(csv, "receiver");
        csv_text(csv, "sender");
    }
    csv_text(csv, "distance");
    for (PairKind kind = 0; kind < PAIR_KIND_COUNT; kind++) {
        char errors[32] = "stderr";
        if (kind != PAIR_RADIAL)
            text_format(errors, sizeof errors, "%s_stderr", PAIR_KIND_NAMES[kind]);
        if (pair->curves[kind].values)
            csv_text(csv, kind == PAIR_RADIAL ? loaded_job_units(loaded) : PAIR_KIND_NAMES[kind]);
        if (pair->curves[kind].errors)
            csv_text(csv, errors);
    }
    if (pair->truth)
        csv_text(csv, "truth");
    csv_end_row(csv);
}

static void write_csv_row(CsvWriter *csv, const LoadedJob *loaded, const ClassPair *pair, double distance,
                          size_t index) {
    if (json_array_size(loaded->classes) > 0) {
        label_write_csv(csv, loaded->classes, pair->receiver);
        label_write_csv(csv, loaded->classes, pair->sender);
    }
    csv_number(csv, distance);
    for (const Curve *curve = pair->curves; curve < pair->curves + PAIR_KIND_COUNT; curve++) {
        if (curve->values)
            csv_number(csv, curve->values[index]);
        if (curve->errors)
            csv_number(csv, curve->errors[index]);
    }
    if (pair->truth)
        csv_number(csv, pair->truth[index]);
    csv_end_row(csv);
}

static bool answer_interaction(LoadedJob *loaded, Buffer *reply, Error *error) {
    PairCurves curves;
    if (!pair_curves_evaluate(&curves, loaded, error))
        return false;
    if (csv_is_wanted(loaded->input->parameters)) {
        CsvWriter csv = {.out = reply};
        write_csv_titles(&csv, loaded, curves.pairs);
        for (size_t row = 0; row < curves.pair_count * curves.count; row++)
            write_csv_row(&csv, loaded, &curves.pairs[row / curves.count], curves.distances[row % curves.count],
                          row % curves.count);
        return true;
    }
    buffer_printf(reply, "{\"units\":\"%s\",\"found\":%s", loaded_job_units(loaded), curves.found ? "true" : "false");
    labels_write_units(reply, loaded->query_data.labels);
    write_numbers(reply, "distance", curves.distances, curves.count);
    write_key(reply, "pairs");
    for (size_t pair = 0; pair < curves.pair_count; pair++) {
        buffer_puts(reply, pair ? "," : "[");
        write_pair(reply, loaded, &curves.pairs[pair], curves.count);
    }
    buffer_puts(reply, "]}");
    return true;
}

bool query_interaction(const QueryInput *input, Buffer *reply, Error *error) {
    return loaded_job_answer(input, field_query_parts(input->spec) & QUERY_DATA_WINDOWS, answer_interaction, reply,
                             error);
}
