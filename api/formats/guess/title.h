// What a column's title says: its unit, and what the column may be.
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum { UNIT_BYTES = 32, STEM_BYTES = 64, NO_AXIS = -1 };

typedef enum {
    TITLE_PLAIN,
    TITLE_ERROR, // an uncertainty
    TITLE_TIME,
    TITLE_CAPITAL_T, // a time or a temperature
    TITLE_CLASS,
    TITLE_SCENE,
    TITLE_FRAME,
    TITLE_OBJECT,
    TITLE_ID,
    TITLE_VELOCITY,
    TITLE_OTHER_VECTOR, // a force, an acceleration, an image flag
    TITLE_POSITION,
    TITLE_KINDS,
} TitleKind;

typedef struct {
    TitleKind kind;
    int axis;              // 0, 1 or 2 for x, y or z; or NO_AXIS
    bool is_unwrapped;     // a position that leaves its periodic box
    char stem[STEM_BYTES]; // the words that say whose vector it is: "earth" in "Earth X", and "2" in "x2"
    char unit[UNIT_BYTES]; // or empty
} Title;

// `other_names` is the list of what further header rows call the column, or NULL.
Title title_read(const char *name, const json_t *other_names);
