#include "api/pinn/values.h"

#include <math.h>
#include <stdlib.h>

#include "api/formats/npz.h"

typedef struct {
    const JobDataset *dataset; // NULL for a list
    uintptr_t key;             // the same for the same column of that dataset
    PinnColumn *column;
} Request;

static void add_request(Buffer *requests, const PinnSheet *sheet, PinnColumn *column) {
    if (!column->given)
        return;
    bool is_list = json_is_array(column->given), is_table = !is_list && dataset_is_table(sheet->dataset->summary);
    Request request = {.dataset = is_list ? NULL : sheet->dataset,
                       .key = is_table ? column->facts.index * (COLUMN_LABELS + 1) + column->use
                                       : (uintptr_t)column->given,
                       .column = column};
    buffer_append(requests, &request, sizeof request);
}

static int compare_requests(const void *left, const void *right) {
    const Request *a = left, *b = right;
    int64_t first = a->dataset ? a->dataset->id : 0, second = b->dataset ? b->dataset->id : 0;
    return first != second ? (first > second) - (first < second) : (a->key > b->key) - (a->key < b->key);
}

static bool read_list(const json_t *list, Arena *arena, PinnValues *values, Error *error) {
    double *numbers = ARENA_NEW(arena, double, json_array_size(list));
    for (size_t row = 0; numbers && row < json_array_size(list); row++)
        numbers[row] = json_is_null(json_array_get(list, row)) ? NAN : json_number_value(json_array_get(list, row));
    values->numbers = numbers;
    return numbers || FAIL_NO_MEMORY(error);
}

static bool read_array(const Request *request, Arena *arena, PinnValues *values, Error *error) {
    NpzArray array;
    if (!npz_read(request->dataset->file, json_string_value(request->column->given), arena, &array, error))
        return false;
    values->numbers = array.values;
    return true;
}

// A counting sort.
static bool group_rows(PinnValues *values, size_t rows, Arena *arena) {
    values->order = ARENA_NEW(arena, uint32_t, rows);
    values->starts = ARENA_NEW(arena, uint32_t, values->label_count + 2);
    if (arena->failed)
        return false;
    uint32_t *next = values->starts + 1;
    for (size_t row = 0; row < rows; row++)
        if (!isnan(values->numbers[row]))
            next[(size_t)values->numbers[row] + 1]++;
    for (size_t label = 1; label < values->label_count; label++)
        next[label] += next[label - 1];
    for (size_t row = 0; row < rows; row++)
        if (!isnan(values->numbers[row]))
            values->order[next[(size_t)values->numbers[row]]++] = (uint32_t)row;
    return true;
}

// A row that is commented out, or an empty cell alone on its line, leaves no row behind. Lines may be spaced evenly.
static uint32_t find_hole(const Table *table, const json_t *summary) {
    bool may_have_one = table->rows_skipped > 0 || json_array_size(json_object_get(summary, "columns")) == 1;
    for (size_t row = 2; may_have_one && table->lines && row < table->rows; row++) {
        uint32_t spacing = table->lines[row] - table->lines[row - 1], first = table->lines[1] - table->lines[0];
        if (spacing != first)
            return table->lines[spacing > first ? row - 1 : 0] + 1;
    }
    return 0;
}

static bool read_table(const Request *requests, size_t count, PinnStore *store, PinnValues *values, Error *error) {
    ColumnRequest *wanted = ARENA_NEW(&store->arena, ColumnRequest, count);
    Table *table = wanted ? buffer_extend(&store->tables, sizeof *table) : NULL;
    if (!table)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        wanted[i] = (ColumnRequest){
            .selector = requests[i].column->given, .use = requests[i].column->use, .pointer = "/data/columns"};
    *table = (Table){0};
    if (!table_read(requests->dataset, wanted, count, table, error))
        return false;
    if (table->rows != (size_t)json_integer_value(json_object_get(requests->dataset->summary, "rows")))
        return FAIL_FIELD(error, "/data/dataset", "the dataset no longer reads as it did; upload the file again");
    uint32_t hole = find_hole(table, requests->dataset->summary);
    for (size_t i = 0; i < count; i++) {
        const TableColumn *column = &table->columns[i];
        values[i] = (PinnValues){
            .numbers = column->values, .label_count = column->label_count, .labels = column->labels, .hole = hole};
        if (wanted[i].use == COLUMN_LABELS && !group_rows(&values[i], table->rows, &store->arena))
            return FAIL_NO_MEMORY(error);
    }
    return true;
}

// The requests of one dataset, or of the lists, in order of their keys.
static bool read_together(Request *requests, size_t count, PinnStore *store, Error *error) {
    PinnValues *values = ARENA_NEW(&store->arena, PinnValues, count);
    if (!values)
        return FAIL_NO_MEMORY(error);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (distinct == 0 || requests[i].key != requests[distinct - 1].key)
            requests[distinct++] = requests[i];
        requests[i].column->values = &values[distinct - 1];
    }
    if (requests->dataset && dataset_is_table(requests->dataset->summary))
        return read_table(requests, distinct, store, values, error);
    for (size_t i = 0; i < distinct; i++)
        if (!(requests->dataset ? read_array(&requests[i], &store->arena, &values[i], error)
                                : read_list(requests[i].column->given, &store->arena, &values[i], error)))
            return false;
    return true;
}

bool pinn_values_read(PinnSheet *sheets, int count, bool lists_only, PinnStore *store, Error *error) {
    Buffer list = {0};
    for (PinnSheet *sheet = sheets; sheet < sheets + count; sheet++) {
        add_request(&list, sheet, &sheet->time);
        add_request(&list, sheet, &sheet->label);
        for (size_t i = 0; i < sheet->count; i++) {
            add_request(&list, sheet, &sheet->series[i].column);
            add_request(&list, sheet, &sheet->series[i].sigmas);
        }
    }
    Request *requests = (Request *)list.data;
    size_t total = list.size / sizeof *requests;
    bool read = !list.failed || FAIL_NO_MEMORY(error);
    if (read && total > 0)
        qsort(requests, total, sizeof *requests, compare_requests);
    for (size_t first = 0, end = 0; read && first < total && !(lists_only && requests[first].dataset); first = end) {
        while (end < total && requests[end].dataset == requests[first].dataset)
            end++;
        read = read_together(requests + first, end - first, store, error);
    }
    buffer_free(&list);
    return read;
}

void pinn_store_free(PinnStore *store) {
    for (size_t i = 0; i < store->tables.size / sizeof(Table); i++)
        table_free((Table *)store->tables.data + i);
    buffer_free(&store->tables);
    arena_free(&store->arena);
}
