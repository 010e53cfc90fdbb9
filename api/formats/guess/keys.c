// Tries each likely pair of a time and an object. A pair must tell the rows apart, and scores by its titles, by how
// even its steps are, and by how smoothly the other columns then run along each path.
#include "api/formats/guess/keys.h"

#include <math.h>

#include "core/base/numbers.h"

enum { MAX_CANDIDATES = 4, MAX_PAIRS = MAX_CANDIDATES * (MAX_CANDIDATES + 1), SMOOTH_COLUMNS = 3 };

// Points. A title outweighs the values, since frames and seconds are equally even.
static const double TIME_TITLE[TITLE_KINDS] = {[TITLE_TIME] = 10, [TITLE_CAPITAL_T] = 7, [TITLE_FRAME] = 5};
static const double CLOCK = 12;       // dates need no title, and come in seconds
static const double GAPS = -6;        // for a time that some rows lack
static const double EVENNESS = 3;     // if every step is the usual one
static const double COUNTER = -1.5;   // an untitled 0, 1, 2… is more likely the row's number, or the frame's
static const double PER_PLACE = -0.3; // the time tends to be the first column or the second
static const double OBJECT_TITLE[TITLE_KINDS] = {[TITLE_OBJECT] = 9, [TITLE_ID] = 6};
static const double SMOOTHNESS_LIMIT = 5; // a point for each halving of the roughness
static const double ONE_PATH = 5.5;       // so that only a title can divide rows that the time alone tells apart
static const double PER_REPEATS = -25;    // times their share of the rows
static const double SURE_MARGIN = 1;

static const double MOST_REPEATS = 0.02, MOST_TITLED_REPEATS = 0.2; // shares of the rows
static const double LEAST_RISING = 0.9, LEAST_UNTITLED_EVENNESS = 0.5;

typedef struct {
    size_t columns[MAX_CANDIDATES + 1], count;
} Candidates;

typedef struct {
    Keys keys;
    double score;
} Pair;

typedef double Merit(const Sample *sample, size_t column); // NaN for no candidate

static bool has_time_title(const SampleColumn *column) {
    return column->is_clock || column->title.kind == TITLE_TIME || column->title.kind == TITLE_FRAME;
}

static bool has_repeats(const Sample *sample, const SampleColumn *column) {
    return 3 * column->distinct <= 2 * sample->rows;
}

static bool counts_rows(const Sample *sample, const SampleColumn *column) {
    return column->is_whole && column->rising == 1 && column->distinct == sample->rows && column->values[0] <= 1 &&
           column->values[sample->rows - 1] - column->values[0] == (double)sample->rows - 1;
}

static double time_merit(const Sample *sample, size_t index) {
    const SampleColumn *column = &sample->columns[index];
    TitleKind kind = column->title.kind;
    // People also call the columns of a time series x and y.
    bool may_be = kind == TITLE_PLAIN || kind == TITLE_CAPITAL_T || (index == 0 && column->title.axis == 0);
    bool fits = has_time_title(column) || (may_be && (column->rising >= LEAST_RISING || has_repeats(sample, column)));
    if (!column->values || !column->is_number || column->distinct < 2 || !fits)
        return NAN;
    bool is_counter = column->is_made_up || (!has_time_title(column) && counts_rows(sample, column));
    return (column->is_clock ? CLOCK : TIME_TITLE[kind]) + (column->has_gaps ? GAPS : 0) + (is_counter ? COUNTER : 0) +
           PER_PLACE * (double)MIN(index, 2);
}

static bool could_label_rows(const Sample *sample, const SampleColumn *column) {
    return column->values && column->is_whole && !column->is_clock && column->varies && has_repeats(sample, column);
}

static double object_merit(const Sample *sample, size_t index) {
    const SampleColumn *column = &sample->columns[index];
    TitleKind kind = column->title.kind;
    bool may_be = OBJECT_TITLE[kind] > 0 || kind == TITLE_PLAIN || kind == TITLE_CLASS;
    return may_be && could_label_rows(sample, column) ? OBJECT_TITLE[kind] : NAN;
}

// The best few, and of equals the first.
static Candidates find_candidates(const Sample *sample, Merit *merit) {
    Candidates found = {0};
    for (size_t column = 0; column < sample->width; column++) {
        double points = merit(sample, column);
        size_t place = found.count;
        for (; place > 0 && points > merit(sample, found.columns[place - 1]); place--)
            found.columns[place] = found.columns[place - 1];
        found.columns[place] = column;
        found.count = MIN(found.count + !isnan(points), MAX_CANDIDATES);
    }
    return found;
}

static size_t find_scene(const Sample *sample) {
    for (size_t i = 0; i < sample->width; i++)
        if (sample->columns[i].title.kind == TITLE_SCENE && could_label_rows(sample, &sample->columns[i]))
            return i;
    return NO_COLUMN;
}

static double smoothness(const Sample *sample, const Paths *paths) {
    double sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < sample->width && count < SMOOTH_COLUMNS; i++) {
        const SampleColumn *column = &sample->columns[i];
        bool is_signal = column->title.kind == TITLE_POSITION || column->title.kind == TITLE_PLAIN;
        if (!is_signal || !column->values || !column->is_number || i == paths->keys.time || i == paths->keys.object)
            continue;
        double roughness = paths_roughness(sample, paths, i);
        if (!isnan(roughness)) {
            sum += CLAMP(-log2(roughness), 0, SMOOTHNESS_LIMIT);
            count++;
        }
    }
    return count > 0 ? sum / (double)count : 0;
}

// NaN if these are no paths.
static double score_of(const Sample *sample, const Paths *paths) {
    const SampleColumn *time = &sample->columns[paths->keys.time];
    bool has_object = paths->keys.object != NO_COLUMN;
    double object_points = has_object ? object_merit(sample, paths->keys.object) : ONE_PATH;
    double repeats = (double)paths->repeats / (double)sample->rows, evenness = paths_evenness(sample, paths);
    bool is_ordered = has_time_title(time) || time->rising >= LEAST_RISING ||
                      ((has_object || paths->path_count > 1) && evenness >= LEAST_UNTITLED_EVENNESS);
    if (!is_ordered || repeats > (has_time_title(time) && object_points > 0 ? MOST_TITLED_REPEATS : MOST_REPEATS) ||
        2 * paths->link_count < paths->path_count)
        return NAN;
    return time_merit(sample, paths->keys.time) + object_points + EVENNESS * evenness + PER_REPEATS * repeats +
           (has_object ? smoothness(sample, paths) : 0);
}

// Where no pair works, the titles are all there is to go on.
static Keys keys_by_title(const Sample *sample, const Candidates *times, const Candidates *objects) {
    bool has_time = times->count > 0 && has_time_title(&sample->columns[times->columns[0]]);
    bool has_object = objects->count > 0 && object_merit(sample, objects->columns[0]) > 0;
    return (Keys){.time = has_time ? times->columns[0] : NO_COLUMN,
                  .object = has_object ? objects->columns[0] : NO_COLUMN,
                  .scene = find_scene(sample)};
}

static Keys judge_pairs(const Sample *sample, const Pair *pairs, size_t count, KeyChoice *choice) {
    const Pair *best = pairs;
    for (const Pair *pair = pairs; pair < pairs + count; pair++)
        best = pair->score > best->score ? pair : best;
    Keys keys = best->keys;
    choice->time_is_sure = sample->columns[keys.time].title.kind != TITLE_POSITION;
    choice->object_is_sure = keys.object == NO_COLUMN || sample->columns[keys.object].title.kind != TITLE_CLASS;
    for (const Pair *pair = pairs; pair < pairs + count; pair++) {
        bool is_close = pair->score > best->score - SURE_MARGIN;
        choice->time_is_sure &= !is_close || pair->keys.time == keys.time;
        choice->object_is_sure &= !is_close || pair->keys.object == keys.object;
    }
    return keys;
}

bool keys_choose(Sample *sample, KeyChoice *choice) {
    bool has_no_keys = sample->width == 1 && sample->columns->rising < LEAST_RISING;
    *choice = (KeyChoice){.paths.links = ARENA_NEW(&sample->arena, Link, sample->rows), .time_is_sure = has_no_keys};
    Paths *paths = &choice->paths;
    if (!paths->links)
        return false;
    Candidates times = find_candidates(sample, time_merit), objects = find_candidates(sample, object_merit);
    Keys titled = keys_by_title(sample, &times, &objects);
    times.count = has_no_keys ? 0 : times.count;
    objects.columns[objects.count++] = NO_COLUMN;
    Pair pairs[MAX_PAIRS];
    size_t count = 0;
    for (size_t i = 0; i < times.count * objects.count; i++) {
        Keys tried = {.time = times.columns[i / objects.count],
                      .object = objects.columns[i % objects.count],
                      .scene = titled.scene};
        // A titled time whose values repeat shows that a key is missing, not that another column is the time.
        if (tried.time == tried.object || (titled.time != NO_COLUMN && !has_time_title(&sample->columns[tried.time])))
            continue;
        paths_link(sample, tried, paths);
        pairs[count] = (Pair){.keys = tried, .score = score_of(sample, paths)};
        count += !isnan(pairs[count].score);
    }
    paths_link(sample, count > 0 ? judge_pairs(sample, pairs, count, choice) : titled, paths);
    return true;
}
