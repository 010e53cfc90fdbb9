// The columns of a table that a spec's `data.columns` names.
#pragma once

#include "api/formats/table.h"

typedef enum {
    ROLE_TIME,
    ROLE_OBJECT,
    ROLE_POSITION,
    ROLE_VELOCITY,
    ROLE_HEADING,
    ROLE_CLASS,
    ROLE_SCENE,
    ROLE_RESPONSE,
    ROLE_STRENGTH,
    ROLE_COUNT
} Role;

// A role's columns, object after object.
typedef struct {
    size_t first;
    size_t width;   // for one object; 0 when the role has no column
    size_t objects; // 1 when they all share the columns
} RoleColumns;

typedef struct {
    size_t count;
    ColumnRequest *requests; // [count], role after role
    ColumnFacts *facts;      // [count]
    RoleColumns roles[ROLE_COUNT];
    size_t objects; // in a row: more than one in a wide table
    int dims;
} TrackColumns;

// Checks them against a dataset's summary. They live in `arena`, and borrow from the spec and the summary.
bool track_columns_find(TrackColumns *columns, const json_t *spec, const json_t *summary, Arena *arena, Error *error);

// The index of the first of an object's columns for a role.
static inline size_t track_column(const TrackColumns *columns, Role role, size_t object) {
    const RoleColumns *own = &columns->roles[role];
    return own->first + (own->objects > 1 ? object * own->width : 0);
}
