#include "tests/support/aether_client.h"

#include "api/aether/shapes.h"
#include "core/aether/tracks/vectors.h"

enum { COMPARED_STATES = 2000, MAX_DISTANCES = 256 };

int upload_text(Client *client, const char *text) {
    return upload(client, (Bytes){text, strlen(text)}, NULL);
}

int upload_law(Client *client, const LawTracks *tracks) {
    Buffer table = law_table(tracks);
    int dataset = upload(client, buffer_bytes(&table), NULL);
    buffer_free(&table);
    return dataset;
}

double item_at(const json_t *list, size_t index) {
    require(json_is_number(json_array_get(list, index)), "item %zu is no number", index);
    return json_number_value(json_array_get(list, index));
}

double cell_at(const json_t *list, size_t row, size_t column) {
    return item_at(json_array_get(list, row), column);
}

double law_field_error(Client *client, int job, ForceLaw law, const LawTracks *tracks) {
    const TrackArrays *arrays = &tracks->arrays;
    size_t states = arrays->scenes * arrays->frames * arrays->objects, count = MIN(states / 5, COMPARED_STATES);
    size_t dims = (size_t)arrays->dims, first = (states - count) * dims;
    Buffer body = {0};
    buffer_puts(&body, "{\"positions\":");
    write_vectors(&body, tracks->positions + first, count, arrays->dims);
    write_key(&body, "velocities");
    write_vectors(&body, tracks->velocities + first, count, arrays->dims);
    buffer_puts(&body, "}");
    const json_t *field =
        json_at(assert_status(http_post(client, body.data, "/jobs/%d/field", job), 200).json, "field");
    buffer_free(&body);
    double errors[COMPARED_STATES], found[TRACKS_MAX_DIMS], truth[TRACKS_MAX_DIMS];
    for (size_t i = 0; i < count; i++) {
        law_field(law, arrays->dims, tracks->positions + first + i * dims, tracks->velocities + first + i * dims,
                  truth);
        for (size_t axis = 0; axis < dims; axis++)
            found[axis] = cell_at(field, i, axis);
        errors[i] = vector_distance(found, truth, arrays->dims) / vector_norm(truth, arrays->dims);
    }
    return quantile(errors, count, 0.5);
}

double law_pair_error(Client *client, int job, ForceLaw law) {
    const json_t *reply = assert_status(http_get(client, "/jobs/%d/interaction", job), 200).json;
    const json_t *distances = json_at(reply, "distance");
    const json_t *found = json_at(json_array_get(json_at(reply, "pairs"), 0), "acceleration");
    double errors[MAX_DISTANCES], strongest = fabs(law_pair(law, item_at(distances, 0)));
    size_t count = 0;
    for (; count < MIN(json_array_size(distances), MAX_DISTANCES); count++) {
        double truth = law_pair(law, item_at(distances, count));
        if (fabs(truth) < strongest / 10)
            break;
        errors[count] = fabs(item_at(found, count) / truth - 1);
    }
    return quantile(errors, count, 0.5);
}
