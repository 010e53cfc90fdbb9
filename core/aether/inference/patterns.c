// Each test puts the residuals in groups, and sums the products of their scores within each group. Products within one
// unit, such as a stretch of one track, are left out, since those may be alike for other reasons. What is left has a
// mean of zero under a right model, and otherwise measures the variance between the groups.
#include "core/aether/inference/patterns.h"

#include <string.h>

#include "core/base/numbers.h"

static const double SIGNIFICANT = 5;    // standard deviations
static const double LEAST_SHARED = 0.3; // the sum of a row's correlations with the rest of its frame
static const double JUMP_CELL = 0.15, LEAST_LOCAL_JUMPS = 3, LOCAL_JUMP_SHARE = 0.25;
enum { STRETCH = 8, SHORT_SPELL = 6 }; // frames

typedef enum { BY_FORCE, BY_RAW_FORCE, BY_FIELD_GAIN, BY_PAIR_GAIN } Score;
typedef enum { UNIT_ROW, UNIT_FRAME, UNIT_STRETCH } Unit;

// Rows share a group when they agree in all that is set here.
typedef struct {
    Pattern pattern;
    Score score;
    Unit unit;
    bool scene, object;
    double frames, duration_share; // the width of a bin of time
    double place, velocity;        // the widths of cells, in typical sizes
    double pair;                   // in the logarithm of the pair force
} Test;

static const Test TESTS[] = {
    {PATTERN_PLACE, BY_FORCE, UNIT_STRETCH, .place = 0.5},
    {PATTERN_PLACE, BY_FORCE, UNIT_STRETCH, .place = 0.15},
    {PATTERN_PLACE, BY_FORCE, UNIT_STRETCH, .place = 0.04},
    {PATTERN_PLACE, BY_RAW_FORCE, UNIT_STRETCH, .place = 0.1},
    {PATTERN_PLACE, BY_FORCE, UNIT_STRETCH, .place = 0.7, .velocity = 0.7},
    {PATTERN_DISTANCE, BY_PAIR_GAIN, UNIT_STRETCH, .pair = 0.3},
    {PATTERN_TIME, BY_FORCE, UNIT_FRAME, .frames = SHORT_SPELL},
    {PATTERN_TIME, BY_FORCE, UNIT_FRAME, .duration_share = 0.06},
    {PATTERN_TIME, BY_FIELD_GAIN, UNIT_FRAME, .frames = SHORT_SPELL},
    {PATTERN_TIME, BY_FIELD_GAIN, UNIT_FRAME, .duration_share = 0.12},
    {PATTERN_TIME, BY_FORCE, UNIT_STRETCH, .duration_share = 0.12, .place = 0.7},
    {PATTERN_SCENE, BY_FORCE, UNIT_STRETCH, .scene = true},
    {PATTERN_SCENE, BY_FIELD_GAIN, UNIT_STRETCH, .scene = true},
    {PATTERN_SCENE, BY_FORCE, UNIT_STRETCH, .scene = true, .place = 1},
    {PATTERN_OBJECT, BY_FORCE, UNIT_STRETCH, .scene = true, .object = true},
    {PATTERN_OBJECT, BY_FIELD_GAIN, UNIT_STRETCH, .scene = true, .object = true},
    {PATTERN_OBJECT, BY_PAIR_GAIN, UNIT_STRETCH, .scene = true, .object = true},
    {PATTERN_FRAME, BY_FORCE, UNIT_ROW, .scene = true, .frames = 1},
    {PATTERN_MEMORY, BY_FORCE, UNIT_ROW, .scene = true, .object = true, .frames = SHORT_SPELL},
};

typedef struct {
    uint64_t key, group; // a key of 0 marks a free place
    double score[AXES], information;
    double squares; // in a group: Σ |score|² over its units
} Tally;

typedef struct {
    Tally *tallies; // in order of first use
    uint32_t *places;
    size_t count, mask;
} Table;

static uint64_t hash(uint64_t key, double part) {
    key = (key ^ (uint64_t)(int64_t)CLAMP(floor(part), -1e15, 1e15)) * UINT64_C(0x9e3779b97f4a7c15);
    return (key ^ key >> 29) + 1;
}

static void clear_table(Table *table) {
    memset(table->places, 0, (table->mask + 1) * sizeof *table->places);
    table->count = 0;
}

static Tally *tally_for(Table *table, uint64_t key) {
    size_t at = key >> 8 & table->mask;
    while (table->places[at] && table->tallies[table->places[at] - 1].key != key)
        at = (at + 1) & table->mask;
    if (!table->places[at]) {
        table->tallies[table->count++] = (Tally){.key = key};
        table->places[at] = (uint32_t)table->count;
    }
    return &table->tallies[table->places[at] - 1];
}

typedef struct {
    const Tracks *tracks;
    const Space *space;
    const Residuals *residuals;
    Table units, groups;
} Survey;

static uint64_t group_key(const Survey *survey, const Test *test, const Residual *row) {
    const Space *space = survey->space;
    const double width = test->frames + test->duration_share * space->duration;
    uint64_t key = hash(1, test->scene ? survey->tracks->frames[row->frame].scene : 0);
    key = hash(key, test->object ? row->object : 0);
    key = hash(key, width > 0 ? row->body.time / width + 1e-6 : 0);
    key = hash(key, test->pair > 0 ? log(dot(row->pair, row->pair) + 1e-300) / 2 / test->pair : 0);
    for (int a = 0; test->place > 0 && a < space->dims; a++) {
        const double x = row->body.position[a], box = space->box[a];
        key = hash(key, (box > 0 ? x - box * rint(x / box) : x) / test->place);
        key = hash(key, test->velocity > 0 ? row->body.velocity[a] / space->speed / test->velocity : 0);
    }
    return test->place > 0 || test->pair > 0 ? hash(key, row->body.class_index) : key;
}

static void add_row(Survey *survey, const Test *test, const Residual *row) {
    const uint64_t group = group_key(survey, test, row);
    uint64_t key = hash(group, test->unit == UNIT_STRETCH ? row->frame / STRETCH : row->frame);
    key = test->unit == UNIT_FRAME ? key : hash(hash(key, row->object), survey->tracks->frames[row->frame].scene);
    Tally *unit = tally_for(&survey->units, key);
    const double information = row->information * (test->score == BY_RAW_FORCE ? 1 : row->weight);
    unit->group = group;
    if (test->score == BY_FORCE || test->score == BY_RAW_FORCE) {
        for (int a = 0; a < AXES; a++)
            unit->score[a] += information * row->force[a];
        unit->information += information;
    } else {
        const double *along = test->score == BY_FIELD_GAIN ? row->field : row->pair;
        unit->score[0] += information * dot(row->force, along);
        unit->information += information * dot(along, along);
    }
}

typedef struct {
    double variance;    // between the groups
    double deviations;  // by which that exceeds chance
    double correlation; // Σ of a unit's correlations with the rest of its group
} Finding;

static Finding run_test(Survey *survey, const Test *test) {
    clear_table(&survey->units);
    clear_table(&survey->groups);
    for (const Residual *row = survey->residuals->items; row < survey->residuals->items + survey->residuals->count;
         row++)
        if (row->information > 0)
            add_row(survey, test, row);
    double products = 0, weight = 0, chance = 0, own = 0;
    for (const Tally *unit = survey->units.tallies; unit < survey->units.tallies + survey->units.count; unit++) {
        Tally *group = tally_for(&survey->groups, unit->group);
        const double squared = dot(unit->score, unit->score);
        products += 2 * dot(unit->score, group->score);
        weight += 2 * unit->information * group->information;
        chance += 4 * squared * group->squares;
        own += squared;
        for (int a = 0; a < AXES; a++)
            group->score[a] += unit->score[a];
        group->information += unit->information;
        group->squares += squared;
    }
    const int components = test->score <= BY_RAW_FORCE ? survey->space->dims : 1;
    if (!(weight > 0 && chance > 0))
        return (Finding){0};
    // With few groups the sum is far from normal: it is a χ², which the cube root of Wilson and Hilferty makes so.
    const double freedom = 2 * square(own) / (chance / components), spread = 2 / (9 * freedom);
    return (Finding){.variance = products / weight,
                     .deviations = (cbrt(1 + products / own) - 1 + spread) / sqrt(spread),
                     .correlation = products / own};
}

// False detections jump anywhere. Where many rows jump in one place, the field is wrong there, however little they
// weigh in the fit. Returns the RMS, over all rows, of the force that those lack.
static double force_of_local_jumps(Survey *survey, double cell) {
    Table *cells = &survey->groups;
    double rows = 0, sum = 0;
    clear_table(cells);
    for (const Residual *row = survey->residuals->items; row < survey->residuals->items + survey->residuals->count;
         row++) {
        if (row->information == 0)
            continue;
        Tally *tally = tally_for(cells, group_key(survey, &(Test){.place = cell}, row));
        tally->information++;
        tally->score[0] += row->jumped;
        tally->squares += row->jumped ? dot(row->force, row->force) : 0;
        rows++;
    }
    for (const Tally *tally = cells->tallies; tally < cells->tallies + cells->count; tally++)
        sum += tally->score[0] >= LEAST_LOCAL_JUMPS && tally->score[0] > LOCAL_JUMP_SHARE * tally->information
                   ? tally->squares
                   : 0;
    return rows > 0 ? sqrt(sum / rows) : 0;
}

static void measure_parts(const Residuals *residuals, Patterns *patterns) {
    double rows = 0, field = 0, pair = 0;
    for (const Residual *row = residuals->items; row < residuals->items + residuals->count; row++) {
        const double weight = row->information > 0 ? fmin(row->weight, 1) : 0;
        rows += weight;
        field += weight * dot(row->field, row->field);
        pair += weight * dot(row->pair, row->pair);
    }
    patterns->field_rms = rows > 0 ? sqrt(field / rows) : 0;
    patterns->pair_rms = rows > 0 ? sqrt(pair / rows) : 0;
}

static void note_finding(const Test *test, Finding finding, Patterns *patterns) {
    const bool memory = test->pattern == PATTERN_MEMORY;
    if ((memory ? fabs(finding.deviations) : finding.deviations) < SIGNIFICANT)
        return;
    if (test->pattern == PATTERN_FRAME && (patterns->pair_rms == 0 || finding.correlation < LEAST_SHARED))
        return;
    double size = sqrt(fabs(finding.variance));
    size *= test->score == BY_FIELD_GAIN ? patterns->field_rms : test->score == BY_PAIR_GAIN ? patterns->pair_rms : 1;
    // Noise that remembers biases a force by about the sum of its correlations, however large the noise itself is.
    if (memory)
        size = fmin(size, fabs(finding.correlation) * hypot(patterns->field_rms, patterns->pair_rms));
    patterns->size[test->pattern] = fmax(patterns->size[test->pattern], size);
    if (test->pattern == PATTERN_OBJECT && test->score == BY_FIELD_GAIN)
        patterns->response_variance = finding.variance;
}

Patterns patterns_find(Workbench *bench, const ForceModel *model, const Residuals *residuals, unsigned wanted) {
    Patterns patterns = {0};
    Arena arena = {0};
    Survey survey = {.tracks = bench->tracks, .space = &model->space, .residuals = residuals};
    size_t places = 16;
    while (places < 2 * residuals->count)
        places *= 2;
    Table *tables[] = {&survey.units, &survey.groups};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        *tables[i] = (Table){.tallies = ARENA_NEW(&arena, Tally, residuals->count + 1),
                             .places = ARENA_NEW(&arena, uint32_t, places),
                             .mask = places - 1};
    bench->failed |= arena.failed;
    measure_parts(residuals, &patterns);
    for (const Test *test = TESTS; !bench->failed && test < TESTS + COUNT_OF(TESTS); test++) {
        if (!(wanted & 1U << test->pattern) || (test->pattern == PATTERN_SCENE && bench->tracks->scene_count == 1))
            continue;
        const Finding finding = run_test(&survey, test);
        note_finding(test, finding, &patterns);
    }
    // Beside a point source or in a collision, rows jump because their paths are chaotic.
    const bool chaotic = force_model_has_kind(model, TERM_SOURCES) || patterns.pair_rms > patterns.field_rms;
    if (!bench->failed && !chaotic && wanted & 1U << PATTERN_PLACE)
        patterns.size[PATTERN_PLACE] = fmax(patterns.size[PATTERN_PLACE], force_of_local_jumps(&survey, JUMP_CELL));
    arena_free(&arena);
    return patterns;
}

Patterns patterns_in(Workbench *bench, const ForceModel *model, const Segments *segments, unsigned wanted) {
    Residuals residuals = {0};
    pass_run(bench, model, segments, (PassOutputs){.residuals = &residuals});
    const Patterns patterns = patterns_find(bench, model, &residuals, wanted);
    buffer_free(&residuals.memory);
    return patterns;
}
