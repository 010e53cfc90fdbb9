#include "api/formats/guess.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/guess/keys.h"
#include "api/formats/guess/vectors.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    MAX_SERIES = 64,
    MAX_CLASSES = 32,
    LEAST_CROWD = 5, // fewer untitled tracks than this may as well be the runs of an experiment
    SERIES_RANKS = 4,
};

static const double SAME_SCALE = 0.15, ROUND_SCALE = 0.02; // as logarithms of a ratio
static const double RAMP_EVENNESS = 0.99, MOST_CLASS_CHANGES = 0.001;

typedef struct {
    const json_t *names;
    Sample sample;
    KeyChoice choice;
    Vectors vectors;
    json_t *guess;
    bool failed;
} Guesser;

// By name, where that is sure to pick it.
static json_t *selector_of(const Guesser *guesser, size_t column) {
    json_t *name = json_array_get(guesser->names, column);
    bool is_unique = !text_starts_with(json_string_value(name), "column ") && json_string_length(name) > 0;
    for (size_t other = 0; is_unique && other < guesser->sample.width; other++)
        is_unique = other == column || !json_equal(name, json_array_get(guesser->names, other));
    return is_unique ? json_copy(name) : json_integer((json_int_t)column + 1);
}

static json_t *selectors_of(Guesser *guesser, const size_t *columns, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        guesser->failed |= json_array_append_new(list, selector_of(guesser, columns[i])) != 0;
    return list;
}

static void set_role(Guesser *guesser, const char *role, json_t *value) {
    guesser->failed |= json_object_set_new(json_object_get(guesser->guess, "columns"), role, value) != 0;
}

static void set_column(Guesser *guesser, const char *role, size_t column) {
    if (column != NO_COLUMN)
        set_role(guesser, role, selector_of(guesser, column));
}

static void doubt_unless(Guesser *guesser, bool is_sure, const char *what) {
    if (!is_sure)
        guesser->failed |= json_array_append_new(json_object_get(guesser->guess, "unsure"), json_string(what)) != 0;
}

static bool object_is_titled(const Guesser *guesser) {
    size_t object = guesser->choice.paths.keys.object;
    TitleKind kind = object == NO_COLUMN ? TITLE_PLAIN : guesser->sample.columns[object].title.kind;
    return kind == TITLE_OBJECT || kind == TITLE_ID;
}

// Returns whether these are tracks.
static bool guess_kind(Guesser *guesser) {
    const Paths *paths = &guesser->choice.paths;
    const Vectors *vectors = &guesser->vectors;
    size_t dims = vectors->position_count > 0 ? vectors->positions->count : 0;
    bool is_tracks, is_sure;
    if (paths->keys.object == NO_COLUMN) { // one object's path could be either
        is_tracks = vectors->is_titled && (dims == BOX_AXES || (dims > 1 && vectors->position_count > 1));
        is_sure = !vectors->is_titled || dims < 2;
    } else if (object_is_titled(guesser) || vectors->is_titled) {
        is_tracks = dims > 1 || (dims == 1 && vectors->is_titled && object_is_titled(guesser));
        is_sure = dims > 1 && (vectors->is_titled || vectors->is_sure);
    } else {
        is_tracks = dims > 1 && paths->path_count >= LEAST_CROWD;
        is_sure = dims < 2 || (is_tracks && vectors->is_sure);
    }
    guesser->failed |= json_object_set_new(guesser->guess, "kind", json_string(is_tracks ? "aether" : "pinn")) != 0;
    doubt_unless(guesser, is_sure, "kind");
    return is_tracks;
}

// Untitled groups of rows in a table for an equation are its runs.
static void guess_keys(Guesser *guesser, bool is_tracks) {
    const KeyChoice *choice = &guesser->choice;
    Keys keys = choice->paths.keys;
    bool are_runs = !is_tracks && keys.scene == NO_COLUMN && keys.object != NO_COLUMN;
    set_column(guesser, "time", keys.time);
    set_column(guesser, are_runs ? "scene" : "object", keys.object);
    set_column(guesser, "scene", keys.scene);
    doubt_unless(guesser, choice->time_is_sure, "time");
    doubt_unless(guesser,
                 choice->object_is_sure || (!is_tracks && keys.object == NO_COLUMN && choice->paths.repeats == 0),
                 are_runs ? "scene" : "object");
}

// Milliseconds come out as 0.001, but an estimate such as a simulation's timestep must be confirmed.
static void guess_velocity(Guesser *guesser) {
    const Vectors *vectors = &guesser->vectors;
    if (vectors->velocity.count == 0)
        return;
    set_role(guesser, "velocity", selectors_of(guesser, vectors->velocity.columns, vectors->velocity.count));
    double factor = vectors->velocity_factor, power = pow(10, round(log10(factor)));
    if (fabs(log(factor)) < SAME_SCALE)
        return;
    bool is_round = fabs(log(factor / power)) < ROUND_SCALE;
    char digits[32];
    text_format(digits, sizeof digits, "%.2g", is_round ? power : factor);
    guesser->failed |= json_object_set_new(guesser->guess, "time_scale", json_real(strtod(digits, NULL))) != 0;
    doubt_unless(guesser, is_round, "time_scale");
}

static void guess_position(Guesser *guesser, bool is_tracks) {
    const Vectors *vectors = &guesser->vectors;
    json_t *lists = json_array();
    for (size_t i = 0; i < vectors->position_count; i++)
        guesser->failed |= json_array_append_new(lists, selectors_of(guesser, vectors->positions[i].columns,
                                                                     vectors->positions[i].count)) != 0;
    if (vectors->position_count > 0)
        set_role(guesser, "position", json_incref(vectors->position_count > 1 ? lists : json_array_get(lists, 0)));
    json_decref(lists);
    doubt_unless(guesser, (vectors->is_sure && (is_tracks || vectors->is_titled)) || guesser->sample.width == 1,
                 "position");
    guess_velocity(guesser);
}

static size_t find_class(const Guesser *guesser) {
    const Sample *sample = &guesser->sample;
    const Paths *paths = &guesser->choice.paths;
    for (size_t i = 0; paths->keys.object != NO_COLUMN && i < sample->width; i++) {
        const SampleColumn *column = &sample->columns[i];
        if (column->title.kind == TITLE_CLASS && column->values && column->varies && !column->has_gaps &&
            column->is_whole && column->distinct <= MAX_CLASSES &&
            paths_changing(sample, paths, i) <= MOST_CLASS_CHANGES)
            return i;
    }
    return NO_COLUMN;
}

// A column that climbs in even steps is another axis, such as a spectrum's frequency or the row's number.
static bool is_ramp(const Guesser *guesser, size_t column) {
    const Sample *sample = &guesser->sample;
    Paths along = guesser->choice.paths;
    along.keys.time = column;
    return sample->columns[column].values && sample->columns[column].rising == 1 &&
           paths_evenness(sample, &along) >= RAMP_EVENNESS;
}

// From 0 for the likeliest, or SERIES_RANKS for no series.
static size_t series_rank(const Guesser *guesser, size_t column) {
    const Sample *sample = &guesser->sample;
    const SampleColumn *facts = &sample->columns[column];
    TitleKind kind = facts->title.kind;
    bool labels_rows = kind == TITLE_CLASS || kind == TITLE_SCENE || kind == TITLE_OBJECT || kind == TITLE_ID;
    if (!is_measured(sample, &guesser->choice.paths.keys, column) || kind == TITLE_FRAME ||
        (kind == TITLE_TIME && facts->rising >= 0.9) || (labels_rows && facts->is_whole))
        return SERIES_RANKS;
    if (kind == TITLE_ERROR || kind == TITLE_TIME || is_ramp(guesser, column))
        return 3;
    return kind == TITLE_POSITION ? 0 : kind == TITLE_VELOCITY ? 2 : 1;
}

static void guess_series(Guesser *guesser) {
    size_t series[MAX_SERIES], count = 0, likely = 0;
    for (size_t rank = 0; rank < SERIES_RANKS; rank++) {
        for (size_t column = 0; column < guesser->sample.width && count < MAX_SERIES; column++)
            if (series_rank(guesser, column) == rank)
                series[count++] = column;
        likely = rank + 1 < SERIES_RANKS ? count : likely;
    }
    count = likely == 1 ? 1 : count;
    if (count > 0)
        set_role(guesser, "series", selectors_of(guesser, series, count));
    doubt_unless(guesser, count == 1, "series");
}

static void add_units(Guesser *guesser, json_t *details) {
    for (size_t i = 0; i < guesser->sample.width; i++) {
        const SampleColumn *column = &guesser->sample.columns[i];
        const char *unit = column->is_clock ? "s" : column->is_text ? "" : column->title.unit;
        if (*unit)
            guesser->failed |= json_object_set_new(json_array_get(details, i), "unit", json_string(unit)) != 0;
    }
}

bool guess_roles(Survey *survey, Error *error) {
    Guesser guesser = {.names = json_object_get(survey->summary, "columns"),
                       .guess = json_pack("{ss s{} s[]}", "kind", "pinn", "columns", "unsure")};
    guesser.failed = json_object_set_new(survey->summary, "guess", guesser.guess) != 0 ||
                     !sample_take(&guesser.sample, survey) || !keys_choose(&guesser.sample, &guesser.choice) ||
                     !vectors_find(&guesser.sample, &guesser.choice.paths, &guesser.vectors);
    if (!guesser.failed) {
        bool is_tracks = guess_kind(&guesser);
        guess_keys(&guesser, is_tracks);
        guess_position(&guesser, is_tracks);
        set_column(&guesser, "class", find_class(&guesser));
        guess_series(&guesser);
        add_units(&guesser, json_object_get(survey->summary, "column_details"));
    }
    arena_free(&guesser.sample.arena);
    return !guesser.failed || FAIL_NO_MEMORY(error);
}
