// GET objects: each object's factors.
#include "api/aether/labels.h"
#include "api/aether/loaded_job.h"
#include "api/aether/queries.h"
#include "api/aether/shapes.h"
#include "core/base/numbers.h"

enum { LARGEST_PAGE = 1000 };

static const Option PARAMETERS[] = {
    {"scene", OPTION_STRING, "Only this scene's objects."},
    {"limit", OPTION_INTEGER, "The most items; a page never has over 1,000, and CSV has them all.", "50", .min = 1,
     .max = 1e9},
    {"before", OPTION_INTEGER, "The `next` of the page before.", .max = 1e12},
    FORMAT_OPTION,
    {0},
};

const Option OBJECTS_PARAMETERS = {.type = OPTION_OBJECT, .members = PARAMETERS};

static const Option ITEM[] = {
    {"scene", OPTION_EITHER, "Its scene, as in the data.", .required = true, .members = LABEL_FORMS},
    {"object", OPTION_EITHER, "Its id in the data.", .required = true, .members = LABEL_FORMS},
    {"response", OPTION_OBJECT, "What multiplies the field that it feels.", .required = true,
     .members = ESTIMATE_MEMBERS},
    {"strength", OPTION_OBJECT, "What multiplies its pull on others.", .required = true, .members = ESTIMATE_MEMBERS},
    {0},
};

static const Option REPLY[] = {
    {"items", OPTION_LIST, "In order of scene and object. Each factor has a mean size of 1.", .required = true,
     .item = &(const Option){.type = OPTION_OBJECT, .members = ITEM}},
    {"total", OPTION_INTEGER, "The items on all pages.", .required = true},
    {"next", OPTION_INTEGER, "Send this as `before` for the following page; null on the last.", .required = true,
     .nullable = true},
    {0},
};

const Option OBJECTS_REPLY = {.type = OPTION_OBJECT, .members = REPLY};

typedef struct {
    const double (*rows)[OBJECT_FIELDS];
    size_t count;
    const json_t *scenes, *objects; // labels
} Listing;

static bool narrow_to_scene(Listing *listing, const json_t *wanted, Error *error) {
    size_t first = 0, end;
    while (first < listing->count && !label_is(listing->scenes, (size_t)listing->rows[first][OBJECT_SCENE], wanted))
        first++;
    if (first == listing->count)
        return FAIL_FIELD(error, "/scene", "the data have no scene \"%.60s\"", json_string_value(wanted));
    for (end = first; end < listing->count && listing->rows[end][OBJECT_SCENE] == listing->rows[first][OBJECT_SCENE];)
        end++;
    listing->rows += first;
    listing->count = end - first;
    return true;
}

static void write_csv(Buffer *out, const Listing *listing) {
    static const char *const TITLES[OBJECT_FIELDS] = {"scene",           "object",   "response",
                                                      "response_stderr", "strength", "strength_stderr"};
    CsvWriter csv = {.out = out};
    for (size_t field = 0; field < OBJECT_FIELDS; field++)
        csv_text(&csv, TITLES[field]);
    csv_end_row(&csv);
    for (size_t i = 0; i < listing->count; i++) {
        label_write_csv(&csv, listing->scenes, listing->rows[i][OBJECT_SCENE]);
        label_write_csv(&csv, listing->objects, listing->rows[i][OBJECT_ID]);
        for (size_t field = OBJECT_RESPONSE; field < OBJECT_FIELDS; field++)
            csv_number(&csv, listing->rows[i][field]);
        csv_end_row(&csv);
    }
}

static void write_estimate(Buffer *out, const char *key, double value, double error) {
    write_key(out, key);
    buffer_puts(out, "{\"value\":");
    json_write_number(out, value);
    write_key(out, "stderr");
    json_write_number(out, error);
    buffer_puts(out, "}");
}

static void write_page(Buffer *out, const Listing *listing, size_t first, size_t end) {
    buffer_printf(out, "{\"total\":%zu,\"items\":[", listing->count);
    for (size_t i = first; i < end; i++) {
        const double *row = listing->rows[i];
        buffer_puts(out, i > first ? ",{\"scene\":" : "{\"scene\":");
        label_write_json(out, listing->scenes, row[OBJECT_SCENE]);
        write_key(out, "object");
        label_write_json(out, listing->objects, row[OBJECT_ID]);
        write_estimate(out, "response", row[OBJECT_RESPONSE], row[OBJECT_RESPONSE_ERROR]);
        write_estimate(out, "strength", row[OBJECT_STRENGTH], row[OBJECT_STRENGTH_ERROR]);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "],\"next\":");
    json_write_number(out, end < listing->count ? (double)end : NAN);
    buffer_puts(out, "}");
}

static bool answer_objects(LoadedJob *loaded, Buffer *reply, Error *error) {
    const QueryData *data = &loaded->query_data;
    const json_t *parameters = loaded->input->parameters, *scene = json_object_get(parameters, "scene");
    if (!loaded->has_forces)
        return FAIL(error, ERROR_INVALID, "this model gives its objects no factors; train a new one with \"physical\"");
    if (!data->objects)
        return FAIL(error, ERROR_CONFLICT, "the objects' factors are worked out when the job finishes");
    if (!loaded->input->is_best)
        return FAIL_FIELD(error, "/step", "the objects' factors are kept for the best model alone; leave step out");
    Listing listing = {.rows = (const double(*)[OBJECT_FIELDS])data->objects,
                       .count = data->object_count,
                       .scenes = json_object_get(data->labels, "scenes"),
                       .objects = json_object_get(data->labels, "objects")};
    if (scene && !narrow_to_scene(&listing, scene, error))
        return false;
    size_t first = (size_t)json_number_at(parameters, "before", 0),
           limit = (size_t)json_number_at(parameters, "limit", 1);
    if (csv_is_wanted(parameters))
        write_csv(reply, &listing);
    else
        write_page(reply, &listing, first, MIN(first + MIN(limit, LARGEST_PAGE), listing.count));
    return true;
}

bool query_objects(const QueryInput *input, Buffer *reply, Error *error) {
    return loaded_job_answer(input, QUERY_DATA_OBJECTS, answer_objects, reply, error);
}
