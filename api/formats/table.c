#include "api/formats/table.h"

#include <math.h>
#include <string.h>

#include "api/formats/open.h"
#include "api/formats/table/labels.h"
#include "api/spec/json.h"

typedef struct {
    size_t index;
    bool required;
    bool holds_text; // so that "Na" or "-" is a label, and not a missing value
    json_t *labels;  // those seen so far, or NULL for numbers and times
    Cell cell;       // in the current row
} Pick;

typedef struct {
    const json_t *summary; // as stored, and as the job was checked against
    const ColumnRequest *requests;
    size_t request_count;
    Survey *survey;
    Pick *picks;
    size_t pick_count;
    Table *table;
} Reading;

static bool pick_column(Reading *reading, const ColumnRequest *request, size_t i, Error *error) {
    ColumnFacts facts;
    if (!dataset_column(reading->summary, request->selector, request->use, &facts, error))
        return FAIL_AT(error, "%s", request->pointer ? request->pointer : "");
    Pick *pick = &reading->picks[i];
    *pick = (Pick){facts.index, request->required, profile_type(&reading->survey->columns[facts.index]) == HOLDS_TEXT};
    Table *table = reading->table;
    table->columns[i].name = arena_string(&table->arena, facts.name, strlen(facts.name));
    table->columns[i].values = ARENA_NEW(&table->arena, double, reading->survey->row_count);
    if (table->arena.failed || (request->use == COLUMN_LABELS && !(pick->labels = json_object())))
        return FAIL_NO_MEMORY(error);
    return true;
}

static bool is_missing(const Pick *pick) {
    return pick->cell.form == FORM_EMPTY || (pick->cell.form == FORM_NO_VALUE && !pick->holds_text);
}

static double value_of(Survey *survey, const Pick *pick) {
    if (pick->labels)
        return labels_number(pick->labels, survey_cell_text(survey, pick->index));
    if (form_is_time(pick->cell.form))
        return cell_seconds_since(pick->cell, survey->columns[pick->index].earliest);
    return pick->cell.number;
}

// False without memory.
static bool read_row(Reading *reading) {
    Table *table = reading->table;
    for (Pick *pick = reading->picks; pick < reading->picks + reading->pick_count; pick++) {
        pick->cell = survey_cell(reading->survey, pick->index);
        if (pick->required && is_missing(pick)) {
            table->rows_skipped++;
            return true;
        }
    }
    for (size_t i = 0; i < reading->pick_count; i++) {
        double *value = &table->columns[i].values[table->rows];
        if (is_missing(&reading->picks[i]))
            *value = NAN;
        else if (isnan(*value = value_of(reading->survey, &reading->picks[i])))
            return false;
    }
    table->lines[table->rows++] = (uint32_t)survey_line(reading->survey);
    return true;
}

// The arrays of an .npz may differ in length, but then they are no table together.
static bool check_lengths(const Reading *reading, Error *error) {
    const Grid *grid = reading->survey->grid;
    const TableColumn *columns = reading->table->columns;
    for (size_t i = 1; grid && i < reading->pick_count; i++) {
        size_t first = grid->columns[reading->picks[0].index].length,
               length = grid->columns[reading->picks[i].index].length;
        if (length != first)
            return FAIL_FIELD(error, reading->requests[i].pointer ? reading->requests[i].pointer : "",
                              "\"%.80s\" has %zu values and \"%.80s\" has %zu; pick arrays of one length",
                              columns[i].name, length, columns[0].name, first);
    }
    if (grid && reading->pick_count > 0)
        reading->survey->row_count = grid->columns[reading->picks[0].index].length;
    return true;
}

static bool read_columns(Survey *survey, void *context, Error *error) {
    Reading *reading = context;
    Table *table = reading->table;
    const ColumnRequest *requests = reading->requests;
    size_t request_count = reading->request_count;
    if ((double)survey->row_count != json_number_at(reading->summary, "rows", 0) ||
        survey->layout.width != json_array_size(json_object_get(reading->summary, "columns")))
        return FAIL(error, ERROR_INVALID, "the file no longer reads as it did at upload; upload it again");
    reading->survey = survey;
    table->rows_skipped = survey->rows_set_aside;
    table->lines = ARENA_NEW(&table->arena, uint32_t, survey->row_count);
    table->columns = ARENA_NEW(&table->arena, TableColumn, request_count);
    reading->picks = ARENA_NEW(&table->arena, Pick, request_count);
    if (table->arena.failed)
        return FAIL_NO_MEMORY(error);
    for (; reading->pick_count < request_count; reading->pick_count++)
        if (!pick_column(reading, &requests[reading->pick_count], reading->pick_count, error))
            return false;
    if (!check_lengths(reading, error))
        return false;
    survey_rewind(survey);
    for (size_t row = 0; row < survey->row_count; row++)
        if (!survey_next_row(survey) || !read_row(reading))
            return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < request_count; i++) {
        const Pick *pick = &reading->picks[i];
        if (pick->labels && !labels_finish(pick->labels, survey->columns[pick->index].style, table->rows,
                                           &table->columns[i], &table->arena))
            return FAIL_NO_MEMORY(error);
    }
    return true;
}

static const char *text_at(const json_t *summary, const char *key) {
    return json_string_value(json_object_get(summary, key));
}

bool table_read(const JobDataset *dataset, const ColumnRequest *requests, size_t request_count, Table *table,
                Error *error) {
    *table = (Table){0};
    const json_t *stored = dataset->summary;
    Reading reading = {.summary = stored, .requests = requests, .request_count = request_count, .table = table};
    const char *encoding = text_at(stored, "encoding"); // 0.1.0 kept it apart, and only if it was not UTF-8
    Opening opening = {.options = {.encoding = encoding ? encoding : "UTF-8",
                                   .sheet = text_at(stored, "sheet"),
                                   .member = text_at(stored, "member"),
                                   .max_bytes = SIZE_MAX},
                       .stored = stored,
                       .iconv_encoding = encoding ? NULL : dataset->encoding,
                       .use = read_columns,
                       .context = &reading};
    json_t *summary = dataset_open(dataset->file, &opening, error);
    bool read = summary && (reading.survey || FAIL(error, ERROR_INVALID, "the .npz has arrays and no columns"));
    json_decref(summary);
    for (size_t i = 0; i < reading.pick_count; i++)
        json_decref(reading.picks[i].labels);
    if (!read)
        table_free(table);
    return read;
}

void table_free(Table *table) {
    arena_free(&table->arena);
    *table = (Table){0};
}
