#include "api/formats/guess/sample.h"

#include <math.h>
#include <string.h>

#include "api/formats/guess/order.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"

enum {
    SAMPLE_ROWS = 20000,
    SAMPLE_GROWTH = 4, // while it shows too few frames
    LEAST_FRAMES = 3,
    MOST_SAMPLE_ROWS = 2000000,
    SAMPLE_COLUMNS = 16, // the first ones, and as many again whose titles suggest a role
};

// FNV-1a, cut to what a double holds.
static double hash_of(Bytes text) {
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ (unsigned char)text.data[i]) * 0x100000001B3;
    return (double)(hash >> 11);
}

static void describe_column(SampleColumn *column, const json_t *summary, size_t index) {
    const json_t *details = json_array_get(json_object_get(summary, "column_details"), index);
    const char *name = json_string_value(json_array_get(json_object_get(summary, "columns"), index));
    column->title = title_read(name, json_object_get(details, "other_names"));
    column->is_made_up = json_object_get(summary, "frames") && strcmp(name, "frame") == 0;
    column->is_text = json_equals_at(details, "type", "text");
    column->is_clock = json_equals_at(details, "type", "time");
    column->is_number =
        (column->is_clock || json_equals_at(details, "type", "number")) && !json_object_get(details, "problem");
    column->varies = json_number_at(details, "min", 0) != json_number_at(details, "max", 0);
    column->has_gaps = json_number_at(details, "missing", 0) > 0;
}

static double value_of(Survey *survey, size_t column, bool is_text) {
    Cell cell = survey_cell(survey, column);
    if (cell.form != FORM_EMPTY && (is_text || cell.form == FORM_TEXT))
        return hash_of(survey_cell_text(survey, column));
    return form_is_time(cell.form) ? cell_seconds_since(cell, survey->columns[column].earliest) : cell.number;
}

static void measure_column(const Sample *sample, SampleColumn *column) {
    const double *values = column->values;
    uint32_t *order = column->order;
    size_t count = 0, rises = 0, changes = 0;
    column->is_whole = true;
    for (uint32_t row = 0; row < sample->rows; row++) {
        if (isnan(values[row]))
            continue;
        rises += count > 0 && values[row] > values[order[count - 1]];
        changes += count > 0 && values[row] != values[order[count - 1]];
        column->is_whole = column->is_whole && values[row] == floor(values[row]);
        order[count++] = row;
    }
    column->present = count;
    column->rising = changes > 0 ? (double)rises / (double)changes : 0;
    order_by(values, order, sample->scratch_rows[0], count);
    for (size_t i = 0; i < count; i++)
        column->distinct += i == 0 || values[order[i]] != values[order[i - 1]];
    if (count > 0) {
        const double middle_half = values[order[3 * count / 4]] - values[order[count / 4]];
        column->spread = middle_half > 0 ? middle_half : values[order[count - 1]] - values[order[0]];
    }
    if (column->is_text)
        column->varies |= column->distinct > 1;
}

static bool take_rows(Sample *sample, Survey *survey, size_t wanted) {
    size_t titled = 0;
    *sample = (Sample){.rows = MIN(survey->row_count, wanted), .width = survey->layout.width};
    SampleColumn *columns = sample->columns = ARENA_NEW(&sample->arena, SampleColumn, sample->width);
    sample->scratch = ARENA_NEW(&sample->arena, double, sample->rows);
    for (size_t i = 0; i < COUNT_OF(sample->scratch_rows); i++)
        sample->scratch_rows[i] = ARENA_NEW(&sample->arena, uint32_t, sample->rows);
    for (size_t i = 0; !sample->arena.failed && i < sample->width; i++) {
        describe_column(&columns[i], survey->summary, i);
        columns[i].varies |= columns[i].is_text && survey->columns[i].texts_differ;
        TitleKind kind = columns[i].title.kind;
        bool has_role = kind != TITLE_PLAIN && kind != TITLE_OTHER_VECTOR && kind != TITLE_ERROR;
        if (i < SAMPLE_COLUMNS || (has_role && titled++ < SAMPLE_COLUMNS)) {
            columns[i].values = ARENA_NEW(&sample->arena, double, sample->rows);
            columns[i].order = ARENA_NEW(&sample->arena, uint32_t, sample->rows);
        }
    }
    if (sample->arena.failed)
        return false;
    survey_rewind(survey);
    for (size_t row = 0; row < sample->rows && survey_next_row(survey); row++)
        for (size_t i = 0; i < sample->width; i++)
            if (columns[i].values)
                columns[i].values[row] = value_of(survey, i, columns[i].is_text);
    for (size_t i = 0; i < sample->width; i++)
        if (columns[i].values)
            measure_column(sample, &columns[i]);
    return true;
}

// A frame of a large simulation can fill the sample by itself.
static bool lacks_frames(const Sample *sample) {
    for (size_t i = 0; i < sample->width; i++) {
        const SampleColumn *column = &sample->columns[i];
        TitleKind kind = column->title.kind;
        size_t least = kind == TITLE_TIME || kind == TITLE_FRAME ? LEAST_FRAMES : kind == TITLE_PLAIN && i < 2 ? 2 : 0;
        if (column->values && column->is_number && column->varies && column->distinct < least)
            return true;
    }
    return false;
}

bool sample_take(Sample *sample, Survey *survey) {
    for (size_t rows = SAMPLE_ROWS; take_rows(sample, survey, rows); rows *= SAMPLE_GROWTH) {
        if (rows >= survey->row_count || rows * SAMPLE_GROWTH > MOST_SAMPLE_ROWS || !lacks_frames(sample))
            return true;
        arena_free(&sample->arena);
    }
    return false;
}
