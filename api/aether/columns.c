#include "api/aether/columns.h"

#include <math.h>

#include "api/aether/spec.h"
#include "api/spec/json.h"
#include "core/base/text.h"

enum { POINTER_SIZE = 48 };
static const double LARGEST_RADIANS = 2 * M_PI + 0.01;

// A row without a required value has no place in any track. One that lacks another value leaves a gap.
static const struct {
    const char *key;
    ColumnUse use;
    bool required;
} ROLES[ROLE_COUNT] = {
    [ROLE_TIME] = {"time", COLUMN_TIMES, true},     [ROLE_OBJECT] = {"object", COLUMN_LABELS, true},
    [ROLE_POSITION] = {"position", COLUMN_NUMBERS}, [ROLE_VELOCITY] = {"velocity", COLUMN_NUMBERS},
    [ROLE_HEADING] = {"heading", COLUMN_NUMBERS},   [ROLE_CLASS] = {"class", COLUMN_LABELS},
    [ROLE_SCENE] = {"scene", COLUMN_LABELS, true},  [ROLE_RESPONSE] = {"response", COLUMN_NUMBERS},
    [ROLE_STRENGTH] = {"strength", COLUMN_NUMBERS},
};

#define REFUSE_ROLE(error, role, ...)                                                                                  \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), FAIL_AT(error, "/data/columns/%s", ROLES[role].key))

static const json_t *role_choice(const json_t *spec, Role role) {
    return role == ROLE_CLASS && spec_hides_classes(spec)
               ? NULL
               : json_object_get(json_at(spec, "data.columns"), ROLES[role].key);
}

static bool measure_role(const json_t *choice, Role role, RoleColumns *own, Error *error) {
    size_t listed = json_array_size(choice), inner = json_array_size(json_array_get(choice, 0));
    for (size_t i = 1; i < listed; i++)
        if (json_array_size(json_array_get(choice, i)) != inner)
            return REFUSE_ROLE(error, role,
                               "data.columns.%s must list columns, or else a list of as many columns for each object",
                               ROLES[role].key);
    own->width = choice != NULL;
    own->objects = 1;
    if (inner > 0 || (listed > 0 && role >= ROLE_RESPONSE)) {
        own->width = inner > 0 ? inner : 1;
        own->objects = listed;
    } else if (listed > 0) {
        own->width = listed;
    }
    return own->width <= TRACKS_MAX_DIMS ||
           REFUSE_ROLE(error, role,
                       "data.columns.%s has %zu coordinates, and the most is %d; for objects side by side, give a list "
                       "for each, as in [[\"x1\", \"y1\"], [\"x2\", \"y2\"]]",
                       ROLES[role].key, own->width, TRACKS_MAX_DIMS);
}

static bool check_shapes(const TrackColumns *columns, Error *error) {
    const RoleColumns *roles = columns->roles, *velocity = &roles[ROLE_VELOCITY], *heading = &roles[ROLE_HEADING];
    size_t dims = (size_t)columns->dims;
    if (velocity->width && (velocity->width != dims || velocity->objects != columns->objects))
        return REFUSE_ROLE(error, ROLE_VELOCITY, "data.columns.velocity needs %zu columns, as many as position",
                           dims * columns->objects);
    if (heading->width && (dims == 1 || columns->objects > 1))
        return REFUSE_ROLE(error, ROLE_HEADING, "%s take no heading; leave it out",
                           dims == 1 ? "tracks in 1-D" : "wide tables");
    if (heading->width > 1 && heading->width != dims)
        return REFUSE_ROLE(error, ROLE_HEADING, "data.columns.heading needs %zu columns, as many as position", dims);
    if (roles[ROLE_OBJECT].width && columns->objects > 1)
        return REFUSE_ROLE(error, ROLE_OBJECT,
                           "in a wide table each list of position is an object, so leave data.columns.object out");
    for (Role role = ROLE_RESPONSE; role <= ROLE_STRENGTH; role++)
        if (roles[role].objects > 1 && roles[role].objects != columns->objects)
            return REFUSE_ROLE(error, role, "data.columns.%s needs a column for each object in a row, which is %zu",
                               ROLES[role].key, columns->objects);
    return true;
}

static ColumnRequest request_at(const json_t *choice, Role role, size_t width, size_t index, char *pointer) {
    const char *key = ROLES[role].key;
    const json_t *selector = choice;
    text_format(pointer, POINTER_SIZE, "/data/columns/%s", key);
    if (json_is_array(json_array_get(choice, 0))) {
        selector = json_array_get(json_array_get(choice, index / width), index % width);
        text_format(pointer, POINTER_SIZE, "/data/columns/%s/%zu/%zu", key, index / width, index % width);
    } else if (json_is_array(choice)) {
        selector = json_array_get(choice, index);
        text_format(pointer, POINTER_SIZE, "/data/columns/%s/%zu", key, index);
    }
    return (ColumnRequest){
        .selector = selector, .use = ROLES[role].use, .required = ROLES[role].required, .pointer = pointer};
}

static bool list_requests(TrackColumns *columns, const json_t *spec, Arena *arena, Error *error) {
    columns->requests = ARENA_NEW(arena, ColumnRequest, columns->count);
    columns->facts = ARENA_NEW(arena, ColumnFacts, columns->count);
    char(*pointers)[POINTER_SIZE] = arena_alloc(arena, columns->count, POINTER_SIZE);
    if (arena->failed)
        return FAIL_NO_MEMORY(error);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const RoleColumns *own = &columns->roles[role];
        for (size_t i = 0; i < own->width * own->objects; i++)
            columns->requests[own->first + i] =
                request_at(role_choice(spec, role), role, own->width, i, pointers[own->first + i]);
    }
    return true;
}

// A heading may be the velocity's own columns, a class the object's or the scene's, and both factors a charge.
static bool find_facts(TrackColumns *columns, const json_t *summary, Error *error) {
    ColumnFacts *facts = columns->facts;
    for (size_t i = 0; i < columns->count; i++) {
        const ColumnRequest *request = &columns->requests[i];
        if (!dataset_column(summary, request->selector, request->use, &facts[i], error))
            return FAIL_AT(error, "%s", request->pointer);
        for (size_t earlier = 0; i < columns->roles[ROLE_HEADING].first && earlier < i; earlier++)
            if (facts[earlier].index == facts[i].index)
                return FAIL_FIELD(error, request->pointer, "column \"%.60s\" is already used, at %s; pick another",
                                  facts[i].name, columns->requests[earlier].pointer);
    }
    return true;
}

static bool check_values(const TrackColumns *columns, const json_t *spec, Error *error) {
    const RoleColumns *roles = columns->roles;
    const ColumnFacts *facts = columns->facts, *time = &facts[roles[ROLE_TIME].first];
    if (roles[ROLE_TIME].width && time->min == time->max)
        return REFUSE_ROLE(error, ROLE_TIME,
                           "the time column \"%.60s\" is %g in every row, so every track has one row; pick the column "
                           "with the time or frame",
                           time->name, time->min);
    for (size_t i = roles[ROLE_POSITION].first; columns->objects == 1 && i < roles[ROLE_VELOCITY].first; i++)
        if (facts[i].min == facts[i].max)
            return FAIL_FIELD(error, columns->requests[i].pointer,
                              "the coordinate \"%.60s\" is constant, %g in every row; %s", facts[i].name, facts[i].min,
                              columns->dims > 1 ? "leave it out, or pick one that varies" : "pick one that varies");
    const ColumnFacts *angle = roles[ROLE_HEADING].width == 1 ? &facts[roles[ROLE_HEADING].first] : NULL;
    if (angle && !json_at(spec, "data.heading_unit") && fmax(angle->max, -angle->min) > LARGEST_RADIANS)
        return FAIL_FIELD(error, "/data/heading_unit",
                          "the heading \"%.60s\" runs from %g to %g, more than a turn in "
                          "radians; set data.heading_unit to \"degrees\" or \"radians\"",
                          angle->name, angle->min, angle->max);
    return true;
}

bool track_columns_find(TrackColumns *columns, const json_t *spec, const json_t *summary, Arena *arena, Error *error) {
    *columns = (TrackColumns){0};
    for (Role role = 0; role < ROLE_COUNT; role++) {
        RoleColumns *own = &columns->roles[role];
        if (!measure_role(role_choice(spec, role), role, own, error))
            return false;
        own->first = columns->count;
        columns->count += own->width * own->objects;
    }
    columns->objects = columns->roles[ROLE_POSITION].objects;
    columns->dims = (int)columns->roles[ROLE_POSITION].width;
    return check_shapes(columns, error) && list_requests(columns, spec, arena, error) &&
           find_facts(columns, summary, error) && check_values(columns, spec, error);
}
