#include "server/routes/sweep_table.h"

#include <math.h>

#include "api/formats/csv.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "server/base/list.h"
#include "server/routes/objects.h"

enum { MAX_PATH_LENGTH = 256 };

// Welford's running sums.
typedef struct {
    double count, mean, squares, min, max;
} Tally;

typedef struct {
    json_t *facts;  // {"setting", "jobs", "states", "verdicts"}
    Buffer tallies; // a Tally for each column, as far as this row has any
} TableRow;

typedef struct {
    json_t *jobs;
    json_t *row_numbers, *column_numbers; // by setting, and by the path of a number in a result
    Buffer rows;
    bool failed;
} Table;

static const char *const STATISTIC_NAMES[] = {"mean", "std", "min", "max", "count"};

static double statistic(const Tally *tally, size_t which) {
    double values[] = {tally->mean, sqrt(tally->squares / (tally->count - 1)), tally->min, tally->max, tally->count};
    return values[which];
}

// Numbers keys in the order they are first seen.
static size_t number_of(Table *table, json_t *numbers, const char *key) {
    if (!json_object_get(numbers, key))
        table->failed |= json_object_set_new(numbers, key, json_integer((json_int_t)json_object_size(numbers))) != 0;
    return (size_t)json_integer_value(json_object_get(numbers, key));
}

static void count_in(Table *table, json_t *counts, const char *key) {
    json_int_t count = json_integer_value(json_object_get(counts, key));
    table->failed |= json_object_set_new(counts, key, json_integer(count + 1)) != 0;
}

static void tally_number(Table *table, TableRow *row, const char *path, double value) {
    size_t column = number_of(table, table->column_numbers, path);
    while (!row->tallies.failed && BUFFER_COUNT(Tally, &row->tallies) <= column)
        buffer_append(&row->tallies, &(Tally){.min = INFINITY, .max = -INFINITY}, sizeof(Tally));
    table->failed |= row->tallies.failed;
    if (table->failed)
        return;
    Tally *tally = &BUFFER_ITEMS(Tally, &row->tallies)[column];
    double gap = value - tally->mean;
    tally->mean += gap / ++tally->count;
    tally->squares += gap * (value - tally->mean);
    tally->min = fmin(tally->min, value);
    tally->max = fmax(tally->max, value);
}

static void tally_members(Table *table, TableRow *row, const char *prefix, const json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        char path[MAX_PATH_LENGTH];
        text_format(path, sizeof path, "%s%s%s", prefix, *prefix ? "." : "", key);
        if (json_is_number(value))
            tally_number(table, row, path, json_number_value(value));
        else if (json_is_object(value))
            tally_members(table, row, path, value);
    }
}

static TableRow *row_for(Table *table, const char *setting) {
    size_t number = number_of(table, table->row_numbers, setting);
    TableRow *row = number == BUFFER_COUNT(TableRow, &table->rows) ? buffer_extend(&table->rows, sizeof *row) : NULL;
    if (row)
        *row = (TableRow){
            json_pack("{so s[] s{} s{}}", "setting", json_loads(setting, 0, NULL), "jobs", "states", "verdicts")};
    table->failed |= table->rows.failed;
    return table->failed ? NULL : &BUFFER_ITEMS(TableRow, &table->rows)[number];
}

static void add_job(void *context, const SweepJob *job) {
    Table *table = context;
    TableRow *row = row_for(table, job->setting);
    if (!row)
        return;
    table->failed |= json_array_append_new(table->jobs, json_integer(job->id)) != 0 ||
                     json_array_append_new(json_object_get(row->facts, "jobs"), json_integer(job->id)) != 0;
    count_in(table, json_object_get(row->facts, "states"), job->state);
    if (job->result) {
        count_in(table, json_object_get(row->facts, "verdicts"), json_string_value(json_at(job->result, "verdict")));
        tally_members(table, row, "", job->result);
    }
}

// NULL where none of the row's jobs has that number.
static const Tally *tally_at(const TableRow *row, const json_t *column_number) {
    size_t column = (size_t)json_integer_value(column_number);
    const Tally *tallies = BUFFER_ITEMS(Tally, &row->tallies);
    return column < BUFFER_COUNT(Tally, &row->tallies) && tallies[column].count > 0 ? &tallies[column] : NULL;
}

static void write_json_row(const Table *table, const TableRow *row, Buffer *out) {
    json_write(out, row->facts);
    json_reopen(out, "results");
    const char *path, *separator = "";
    json_t *number;
    buffer_puts(out, "{");
    json_object_foreach(table->column_numbers, path, number) {
        const Tally *tally = tally_at(row, number);
        if (!tally)
            continue;
        buffer_puts(out, separator);
        json_write_string(out, path);
        for (size_t i = 0; i < COUNT_OF(STATISTIC_NAMES); i++) {
            buffer_printf(out, "%s\"%s\":", i ? "," : ":{", STATISTIC_NAMES[i]);
            json_write_number(out, statistic(tally, i));
        }
        buffer_puts(out, "}");
        separator = ",";
    }
    buffer_puts(out, "}}");
}

static void write_json(const Table *table, Buffer *out) {
    json_reopen(out, "jobs");
    json_write(out, table->jobs);
    buffer_puts(out, ",\"rows\":[");
    BUFFER_EACH(TableRow, row, &table->rows) {
        buffer_puts(out, row > BUFFER_ITEMS(TableRow, &table->rows) ? "," : "");
        write_json_row(table, row, out);
    }
    buffer_puts(out, "]}");
}

enum { CSV_STATISTICS = 2 }; // the mean and the spread

static void write_csv_header(const Table *table, json_t *setting, CsvWriter *csv) {
    const char *path;
    json_t *value;
    json_object_foreach(setting, path, value) csv_text(csv, path);
    csv_text(csv, "jobs");
    csv_text(csv, "succeeded");
    csv_text(csv, "ok");
    json_object_foreach(table->column_numbers, path, value) {
        for (size_t i = 0; i < CSV_STATISTICS; i++) {
            char title[MAX_PATH_LENGTH + 8];
            text_format(title, sizeof title, "%s.%s", path, STATISTIC_NAMES[i]);
            csv_text(csv, title);
        }
    }
    csv_end_row(csv);
}

static void write_csv_value(CsvWriter *csv, const json_t *value) {
    Buffer text = {0};
    if (json_is_number(value))
        csv_number(csv, json_number_value(value));
    else if (json_is_string(value) || json_text(value, &text))
        csv_text(csv, text.data ? text.data : json_string_value(value));
    csv->out->failed |= text.failed;
    buffer_free(&text);
}

static void write_csv(const Table *table, Buffer *out) {
    CsvWriter csv = {out};
    BUFFER_EACH(TableRow, row, &table->rows) {
        json_t *setting = json_object_get(row->facts, "setting"), *value;
        const char *path;
        if (row == BUFFER_ITEMS(TableRow, &table->rows))
            write_csv_header(table, setting, &csv);
        json_object_foreach(setting, path, value) write_csv_value(&csv, value);
        csv_number(&csv, (double)json_array_size(json_object_get(row->facts, "jobs")));
        csv_number(&csv, json_number_at(row->facts, "states.succeeded", 0));
        csv_number(&csv, json_number_at(row->facts, "verdicts.ok", 0));
        json_object_foreach(table->column_numbers, path, value) {
            const Tally *tally = tally_at(row, value);
            for (size_t i = 0; i < CSV_STATISTICS; i++)
                csv_number(&csv, tally ? statistic(tally, i) : NAN);
        }
        csv_end_row(&csv);
    }
}

bool sweep_table_add(Db *db, Request *request) {
    Table table = {json_array(), json_object(), json_object()};
    Buffer *out = &request->reply.body;
    sweeps_each_job(db, request->id, access_viewer(&request->user), add_job, &table);
    if (csv_is_wanted(request->parameters)) {
        reply_type(&request->reply, CSV_CONTENT_TYPE);
        buffer_truncate(out, 0);
        write_csv(&table, out);
    } else {
        write_json(&table, out);
    }
    BUFFER_EACH(TableRow, row, &table.rows) {
        json_decref(row->facts);
        buffer_free(&row->tallies);
    }
    buffer_free(&table.rows);
    json_decref(table.jobs);
    json_decref(table.row_numbers);
    json_decref(table.column_numbers);
    return !table.failed || FAIL_NO_MEMORY(&request->error);
}
