#include "api/pinn/data.h"

#include <math.h>
#include <string.h>

#include "api/formats/npz.h"
#include "api/formats/table.h"
#include "api/pinn/columns.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    OUTLINE_ROWS = 128,  // more than any problem needs to be determined
    BYTES_PER_CELL = 48, // generous, for a cell's text or JSON value and its number
};

// The times, then each series. All have `rows` values, NaN where one is missing.
typedef struct {
    size_t count, rows;
    const char *names[1 + PINN_MAX_SERIES];
    const double *values[1 + PINN_MAX_SERIES];
    Arena arena;
} Columns;

static bool is_uploaded(const json_t *data) {
    return json_object_get(data, "dataset");
}

// Lists the series in the order of the states, so that the order of a JSON object's keys changes nothing.
static bool name_columns(const PinnProblem *problem, json_t *data, Columns *columns, Error *error) {
    const char *by_variable[PINN_MAX_SERIES] = {0}, *name;
    json_t *value;
    json_object_foreach(is_uploaded(data) ? json_object_get(data, "columns") : data, name, value) {
        int state, order;
        if (strcmp(name, "t") == 0 || (!is_uploaded(data) && !json_is_array(value)))
            continue;
        if (!pinn_problem_find_series(problem, name, &state, &order, error))
            return FAIL_AT(error, "/data%s/%s", is_uploaded(data) ? "/columns" : "", name);
        if (by_variable[state * PINN_ORDERS + order])
            return FAIL_FIELD(error, "/data", "%s is given twice", name);
        by_variable[state * PINN_ORDERS + order] = name;
    }
    columns->names[columns->count++] = "t";
    for (size_t i = 0; i < PINN_MAX_SERIES; i++)
        if (by_variable[i])
            columns->names[columns->count++] = by_variable[i];
    return true;
}

static bool read_lists(const json_t *data, Columns *columns, Error *error) {
    columns->rows = json_array_size(json_object_get(data, "t"));
    for (size_t i = 0; i < columns->count; i++) {
        const json_t *list = json_object_get(data, columns->names[i]);
        if (json_array_size(list) != columns->rows)
            return FAIL(error, ERROR_INVALID, "data.%s has %zu values, but data.t has %zu; write null for a gap",
                        columns->names[i], json_array_size(list), columns->rows) ||
                   FAIL_AT(error, "/data/%s", columns->names[i]);
        double *values = ARENA_NEW(&columns->arena, double, columns->rows);
        if (columns->arena.failed)
            return FAIL_NO_MEMORY(error);
        for (size_t row = 0; row < columns->rows; row++)
            values[row] = json_is_null(json_array_get(list, row)) ? NAN : json_number_value(json_array_get(list, row));
        columns->values[i] = values;
    }
    return true;
}

static bool read_arrays(const JobInput *input, const json_t *picks, Columns *columns, Error *error) {
    for (size_t i = 0; i < columns->count; i++) {
        NpzArray array;
        const char *name = json_string_value(json_object_get(picks, columns->names[i]));
        if (!npz_read(input->datasets.items->file, name, &columns->arena, &array, error))
            return false;
        columns->rows = array.count; // the same for all, as checked at submission
        columns->values[i] = array.values;
    }
    return true;
}

static bool read_table(const JobInput *input, const json_t *picks, Columns *columns, Error *error) {
    ColumnRequest requests[COUNT_OF(columns->names)];
    for (size_t i = 0; i < columns->count; i++)
        requests[i] = (ColumnRequest){json_object_get(picks, columns->names[i]), i == 0 ? COLUMN_TIMES : COLUMN_NUMBERS,
                                      .pointer = "/data/columns"};
    Table table;
    if (!table_read(input->datasets.items, requests, columns->count, &table, error))
        return false;
    columns->rows = table.rows;
    columns->arena = table.arena;
    for (size_t i = 0; i < columns->count; i++)
        columns->values[i] = table.columns[i].values;
    return true;
}

static double sigma_of(const json_t *data, const char *name) {
    const json_t *sigma = json_object_get(data, "sigma");
    return json_number_value(json_is_object(sigma) ? json_object_get(sigma, name) : sigma);
}

static bool complete(PinnProblem *problem, const json_t *spec, const Columns *columns, Error *error) {
    for (size_t i = 1; i < columns->count; i++)
        if (!pinn_problem_add_series(problem, columns->names[i], columns->values[0], columns->values[i], columns->rows,
                                     sigma_of(json_object_get(spec, "data"), columns->names[i]), error))
            return false;
    const json_t *ends = json_object_get(spec, "domain");
    double domain[] = {json_number_value(json_array_get(ends, 0)), json_number_value(json_array_get(ends, 1))};
    return pinn_problem_complete(problem, ends ? domain : NULL, error);
}

static bool check_form(json_t *data, Error *error) {
    const char *name;
    json_t *value;
    json_object_foreach(data, name, value) {
        if (is_uploaded(data) && json_is_array(value))
            return FAIL(error, ERROR_INVALID, "give either a dataset or inline lists such as data.%.80s", name) ||
                   FAIL_AT(error, "/data/%s", name);
    }
    if (is_uploaded(data))
        return true;
    if (json_object_get(data, "columns"))
        return FAIL_FIELD(error, "/data/dataset", "data.columns needs data.dataset, the id of an uploaded file");
    return json_object_get(data, "t") ||
           FAIL_FIELD(error, "/data/t", "data needs a list of times in data.t, or an uploaded file in data.dataset");
}

static bool check_series(const PinnProblem *problem, json_t *data, const Columns *columns, Error *error) {
    if (columns->count == 1)
        return FAIL_FIELD(error, "/data", "data has times but no values; add a list such as data.%s",
                          problem->states[0].name);
    const char *name;
    json_t *sigma;
    json_object_foreach(json_object_get(data, "sigma"), name, sigma) {
        size_t i = 1;
        while (i < columns->count && strcmp(columns->names[i], name) != 0)
            i++;
        if (i == columns->count)
            return FAIL(error, ERROR_INVALID, "data.sigma names \"%.80s\", which is no series of the data", name) ||
                   FAIL_AT(error, "/data/sigma/%s", name);
    }
    return true;
}

// Stands in for a dataset with a few rows that span the same times, so that the problem's own checks can run.
static bool outline_dataset(const json_t *spec, const json_t *summary, Columns *columns, size_t *rows, Error *error) {
    PinnColumn time, series;
    const json_t *data = json_object_get(spec, "data");
    if (!pinn_column_facts(data, "t", summary, &time, error))
        return false;
    *rows = time.rows;
    columns->rows = MIN(time.rows, OUTLINE_ROWS);
    const json_t *start = json_array_get(json_object_get(spec, "domain"), 0);
    double first = isnan(time.min) ? json_number_value(start) : time.min, last = isnan(time.max) ? first + 1 : time.max;
    double inside = start ? CLAMP(json_number_value(start), first, last) : first;
    for (size_t i = 0; i < columns->count; i++) {
        if (!pinn_column_facts(data, columns->names[i], summary, &series, error))
            return false;
        if (series.rows != time.rows)
            return FAIL(error, ERROR_INVALID, "the array for %s has %zu values, but that for t has %zu",
                        columns->names[i], series.rows, time.rows) ||
                   FAIL_AT(error, "/data/columns/%s", columns->names[i]);
        double *values = ARENA_NEW(&columns->arena, double, OUTLINE_ROWS);
        if (!values)
            return FAIL_NO_MEMORY(error);
        for (size_t row = 0; row < OUTLINE_ROWS; row++)
            values[row] = row + series.missing >= series.rows ? NAN : row == 0 ? first : row == 1 ? last : inside;
        columns->values[i] = values;
    }
    return true;
}

bool pinn_data_check(PinnProblem *problem, json_t *spec, const json_t *summary, PinnDataSize *size, Error *error) {
    json_t *data = json_object_get(spec, "data");
    Columns columns = {0};
    *size = (PinnDataSize){0};
    if (!data)
        return complete(problem, spec, &columns, error);
    if (!check_form(data, error) || (summary && !pinn_columns_fill(problem, data, summary, error)) ||
        !name_columns(problem, data, &columns, error) || !check_series(problem, data, &columns, error))
        return false;
    size_t rows = json_array_size(json_object_get(data, "t"));
    bool checked =
        (summary ? outline_dataset(spec, summary, &columns, &rows, error) : read_lists(data, &columns, error)) &&
        complete(problem, spec, &columns, error);
    size_t file_columns = json_array_size(json_object_get(summary, "columns"));
    size->measurements = rows * (columns.count - 1);
    size->reading_bytes = rows * MAX(columns.count, file_columns) * BYTES_PER_CELL;
    arena_free(&columns.arena);
    return checked;
}

static PinnRows count_rows(const PinnProblem *problem, const Columns *columns) {
    PinnRows rows = {columns->rows};
    for (size_t row = 0; row < columns->rows; row++) {
        double time = columns->values[0][row];
        bool has_value = false;
        for (size_t i = 1; i < columns->count; i++)
            has_value |= isfinite(columns->values[i][row]);
        if (has_value && isfinite(time))
            ++*(time < problem->start || time > problem->end ? &rows.outside_domain : &rows.used);
    }
    return rows;
}

static bool read_columns(const JobInput *input, const json_t *data, Columns *columns, Error *error) {
    const json_t *picks = json_object_get(data, "columns");
    if (!is_uploaded(data))
        return read_lists(data, columns, error);
    return !dataset_is_table(input->datasets.items->summary) ? read_arrays(input, picks, columns, error)
                                                             : read_table(input, picks, columns, error);
}

bool pinn_data_load(PinnProblem *problem, const JobInput *input, PinnRows *rows, Error *error) {
    json_t *data = json_object_get(input->spec, "data");
    Columns columns = {0};
    bool loaded =
        (!data || (name_columns(problem, data, &columns, error) && read_columns(input, data, &columns, error))) &&
        complete(problem, input->spec, &columns, error);
    if (loaded)
        *rows = count_rows(problem, &columns);
    arena_free(&columns.arena);
    return loaded;
}
