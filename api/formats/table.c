#include "api/formats/table.h"

#include <math.h>
#include <string.h>

#include "api/formats/table/labels.h"
#include "api/formats/table/survey.h"

typedef struct {
    size_t index;
    bool required;
    bool holds_text; // so that "Na" or "-" is a label, and not a missing value
    json_t *labels;  // those seen so far, or NULL for numbers and times
    Cell cell;       // in the current row
} Pick;

typedef struct {
    Survey survey;
    Pick *picks;
    size_t pick_count;
    Table *table;
} Reading;

static bool pick_column(Reading *reading, const ColumnRequest *request, size_t i, Error *error) {
    ColumnFacts facts;
    if (!dataset_column(reading->survey.summary, request->selector, request->use, &facts, error))
        return FAIL_AT(error, "%s", request->pointer ? request->pointer : "");
    Pick *pick = &reading->picks[i];
    *pick = (Pick){facts.index, request->required, profile_type(&reading->survey.columns[facts.index]) == HOLDS_TEXT};
    Table *table = reading->table;
    table->columns[i].name = arena_string(&table->arena, facts.name, strlen(facts.name));
    table->columns[i].values = ARENA_NEW(&table->arena, double, reading->survey.row_count);
    if (table->arena.failed || (request->use == COLUMN_LABELS && !(pick->labels = json_object())))
        return FAIL_NO_MEMORY(error);
    return true;
}

static bool is_missing(const Pick *pick) {
    return pick->cell.form == FORM_EMPTY || (pick->cell.form == FORM_NO_VALUE && !pick->holds_text);
}

static double value_of(const Survey *survey, const Pick *pick) {
    if (pick->labels)
        return labels_number(pick->labels, survey->rows->cells[pick->index]);
    if (form_is_time(pick->cell.form))
        return cell_seconds_since(pick->cell, survey->columns[pick->index].earliest);
    return pick->cell.number;
}

// False without memory.
static bool read_row(Reading *reading) {
    Table *table = reading->table;
    for (Pick *pick = reading->picks; pick < reading->picks + reading->pick_count; pick++) {
        pick->cell = survey_cell(&reading->survey, pick->index);
        if (pick->required && is_missing(pick)) {
            table->rows_skipped++;
            return true;
        }
    }
    for (size_t i = 0; i < reading->pick_count; i++) {
        double *value = &table->columns[i].values[table->rows];
        if (is_missing(&reading->picks[i]))
            *value = NAN;
        else if (isnan(*value = value_of(&reading->survey, &reading->picks[i])))
            return false;
    }
    table->lines[table->rows++] = (uint32_t)reading->survey.rows->line;
    return true;
}

static bool read_columns(Reading *reading, const ColumnRequest *requests, size_t request_count, Error *error) {
    Table *table = reading->table;
    Survey *survey = &reading->survey;
    table->rows_skipped = survey->rows_set_aside;
    table->lines = ARENA_NEW(&table->arena, uint32_t, survey->row_count);
    table->columns = ARENA_NEW(&table->arena, TableColumn, request_count);
    reading->picks = ARENA_NEW(&table->arena, Pick, request_count);
    if (table->arena.failed)
        return FAIL_NO_MEMORY(error);
    for (; reading->pick_count < request_count; reading->pick_count++)
        if (!pick_column(reading, &requests[reading->pick_count], reading->pick_count, error))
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

bool table_read(Bytes file, const char *encoding, const ColumnRequest *requests, size_t request_count, Table *table,
                Error *error) {
    *table = (Table){0};
    Reading reading = {.table = table};
    bool read = survey_table(&reading.survey, file, encoding, SIZE_MAX, error) &&
                read_columns(&reading, requests, request_count, error);
    for (size_t i = 0; i < reading.pick_count; i++)
        json_decref(reading.picks[i].labels);
    survey_free(&reading.survey);
    if (!read)
        table_free(table);
    return read;
}

void table_free(Table *table) {
    arena_free(&table->arena);
    *table = (Table){0};
}
