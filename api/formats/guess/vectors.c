#include "api/formats/guess/vectors.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

enum { MAX_UNTITLED = 8 };
static const double FACTORS_WITHIN = 0.2; // of each other, from axis to axis

bool is_measured(const Sample *sample, const Keys *keys, size_t index) {
    const SampleColumn *column = &sample->columns[index];
    return column->is_number && column->varies && !column->is_clock && index != keys->time && index != keys->object &&
           index != keys->scene;
}

// A person's height is no coordinate, though it differs from path to path.
static bool moves(const Sample *sample, const Paths *paths, size_t column) {
    return is_measured(sample, &paths->keys, column) &&
           (paths->keys.object == NO_COLUMN || !sample->columns[column].values || paths->link_count == 0 ||
            paths_changing(sample, paths, column) > 0);
}

static bool is_titled_like(const Title *title, const Title *like) {
    return title->axis != NO_AXIS && title->kind == like->kind && title->is_unwrapped == like->is_unwrapped &&
           strcmp(title->stem, like->stem) == 0;
}

// The columns titled like `like` but for their axis. In a wide table a fixed object, such as a sun, keeps all of its.
static Coordinates titled_like(const Sample *sample, const Paths *paths, const Title *like) {
    bool must_move = like->kind == TITLE_POSITION && (paths->keys.object != NO_COLUMN || !*like->stem);
    Coordinates found = {0};
    for (int axis = 0; axis < BOX_AXES; axis++) {
        for (size_t i = 0; i < sample->width; i++) {
            const SampleColumn *column = &sample->columns[i];
            if (column->title.axis == axis && is_titled_like(&column->title, like) && column->is_number &&
                i != paths->keys.time && (!must_move || moves(sample, paths, i))) {
                found.columns[found.count++] = i;
                break;
            }
        }
    }
    return found;
}

static void drop_flat_axis(const Sample *sample, Vectors *vectors) {
    bool is_flat = vectors->position_count > 0 && vectors->positions->count == BOX_AXES;
    for (size_t i = 0; is_flat && i < vectors->position_count; i++)
        is_flat = !sample->columns[vectors->positions[i].columns[BOX_AXES - 1]].varies;
    for (size_t i = 0; is_flat && i < vectors->position_count; i++)
        vectors->positions[i].count--;
}

// Vectors with an owner in their titles: "x1, y1, x2, y2", or "Earth X, Earth Y".
static void find_owned(const Sample *sample, const Paths *paths, Vectors *vectors) {
    bool all_alike = true;
    for (size_t i = 0; i < sample->width; i++) {
        const Title *title = &sample->columns[i].title;
        Coordinates found = title->kind == TITLE_POSITION && title->axis != NO_AXIS ? titled_like(sample, paths, title)
                                                                                    : (Coordinates){0};
        if (found.count == 0 || found.columns[0] != i)
            continue;
        if (vectors->position_count == 0 ||
            (paths->keys.object == NO_COLUMN && found.count == vectors->positions->count))
            vectors->positions[vectors->position_count++] = found;
        else
            all_alike = false;
    }
    drop_flat_axis(sample, vectors);
    vectors->is_sure = all_alike && vectors->positions->count > 1;
}

// A plain x, y wins over those with an owner, and unwrapped coordinates over wrapped ones.
static void find_titled(const Sample *sample, const Paths *paths, Vectors *vectors) {
    Coordinates wrapped = titled_like(sample, paths, &(Title){.kind = TITLE_POSITION});
    Coordinates unwrapped = titled_like(sample, paths, &(Title){.kind = TITLE_POSITION, .is_unwrapped = true});
    vectors->positions[0] = unwrapped.count >= wrapped.count ? unwrapped : wrapped;
    vectors->is_sure = vectors->positions->count > 0;
    vectors->position_count = vectors->is_sure;
    if (!vectors->is_sure)
        find_owned(sample, paths, vectors);
}

// The untitled columns that move, less those that are the rate of an earlier one.
static void find_untitled(const Sample *sample, const Paths *paths, Vectors *vectors) {
    size_t found[MAX_UNTITLED], count = 0;
    for (size_t i = 0; i < sample->width && count < MAX_UNTITLED; i++) {
        const SampleColumn *column = &sample->columns[i];
        bool is_free = column->values && (column->title.kind == TITLE_PLAIN || column->title.kind == TITLE_POSITION) &&
                       moves(sample, paths, i);
        for (size_t earlier = 0; is_free && earlier < count; earlier++)
            is_free = isnan(paths_velocity_factor(sample, paths, found[earlier], i));
        if (is_free)
            found[count++] = i;
    }
    Coordinates *position = vectors->positions;
    position->count = count > BOX_AXES ? 2 : count;
    memcpy(position->columns, found, position->count * sizeof *found);
    vectors->position_count = count > 0;
    vectors->is_sure = count == 2;
}

static double factor_along(const Sample *sample, const Paths *paths, size_t position, size_t velocity) {
    const SampleColumn *place = &sample->columns[position], *rate = &sample->columns[velocity];
    bool is_usable = place->values && rate->values && !rate->has_gaps && place->title.axis == rate->title.axis;
    return is_usable ? paths_velocity_factor(sample, paths, position, velocity) : NAN;
}

static void find_velocity(const Sample *sample, const Paths *paths, Vectors *vectors) {
    const Coordinates *position = vectors->positions;
    Title like = sample->columns[position->columns[0]].title;
    like.kind = TITLE_VELOCITY;
    like.is_unwrapped = false;
    Coordinates velocity = titled_like(sample, paths, &like);
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < position->count; i++) {
        double factor =
            i < velocity.count ? factor_along(sample, paths, position->columns[i], velocity.columns[i]) : NAN;
        if (isnan(factor))
            return;
        least = fmin(least, factor);
        most = fmax(most, factor);
    }
    if (most > (1 + FACTORS_WITHIN) * least)
        return;
    vectors->velocity = velocity;
    vectors->velocity.count = position->count;
    vectors->velocity_factor = least / 2 + most / 2;
}

bool vectors_find(Sample *sample, const Paths *paths, Vectors *vectors) {
    *vectors = (Vectors){.positions = ARENA_NEW(&sample->arena, Coordinates, sample->width + 1)};
    if (!vectors->positions)
        return false;
    find_titled(sample, paths, vectors);
    vectors->is_titled = vectors->position_count > 0;
    if (!vectors->is_titled)
        find_untitled(sample, paths, vectors);
    else if (vectors->position_count == 1)
        find_velocity(sample, paths, vectors);
    return true;
}
