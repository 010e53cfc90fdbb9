// Whatever a table's summary promises of a column, reading it must deliver.
#include "api/formats/table.h"
#include "api/spec/json.h"
#include "tests/fuzz/fuzz.h"

enum { COLUMNS_READ = 3 };

static void check_column(Bytes file, const char *encoding, const json_t *summary, ColumnRequest request) {
    ColumnFacts facts;
    Table table;
    Error error = {0};
    if (!dataset_column(summary, request.selector, request.use, &facts, &error)) {
        expect_refusal(&error);
        return;
    }
    expect(table_read(file, encoding, &request, 1, &table, &error));
    expect(table.rows + facts.missing == (size_t)json_number_at(summary, "rows", 0));
    for (size_t row = 0; row < table.rows; row++) {
        double value = table.columns[0].values[row];
        expect(request.use == COLUMN_LABELS ? value < (double)table.columns[0].label_count
                                            : value >= facts.min && value <= facts.max);
    }
    table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes file = {(const char *)data, size};
    const char *encoding = size % 4 == 0 ? "latin1" : NULL;
    Error error = {0};
    json_t *summary = dataset_summarize(file, encoding, 1 << 20, &error);
    if (!summary) {
        expect_refusal(&error);
        return 0;
    }
    expect(option_check(&DATASET_SUMMARY, summary, &error));
    const json_t *names = json_object_get(summary, "columns");
    for (size_t i = 0; i < COLUMNS_READ && i < json_array_size(names); i++)
        check_column(file, encoding, summary,
                     (ColumnRequest){json_array_get(names, i), (size + i) % 3 ? COLUMN_TIMES : COLUMN_LABELS, true});
    json_decref(summary);
    return 0;
}
