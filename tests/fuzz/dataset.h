// Whatever a file's summary promises of a column, reading it must deliver.
#pragma once

#include "api/formats/table.h"
#include "api/spec/json.h"
#include "tests/fuzz/fuzz.h"

enum { COLUMNS_READ = 4, FUZZ_MAX_BYTES = 1 << 20 };

static inline void check_column(const JobDataset *dataset, ColumnRequest request) {
    ColumnFacts facts;
    Table table;
    Error error = {0};
    if (!dataset_column(dataset->summary, request.selector, request.use, &facts, &error)) {
        expect_refusal(&error);
        return;
    }
    expect(table_read(dataset, &request, 1, &table, &error));
    expect(table.rows + facts.missing == (size_t)json_number_at(dataset->summary, "rows", 0));
    for (size_t row = 0; row < table.rows; row++) {
        double value = table.columns[0].values[row];
        expect(request.use == COLUMN_LABELS ? value < (double)table.columns[0].label_count
                                            : value >= facts.min && value <= facts.max);
    }
    table_free(&table);
}

static inline void check_dataset(Bytes file, const char *encoding) {
    Error error = {0};
    json_t *summary =
        dataset_summarize(file, (UploadOptions){.encoding = encoding, .max_bytes = FUZZ_MAX_BYTES}, &error);
    if (!summary) {
        expect_refusal(&error);
        return;
    }
    expect(option_check(&DATASET_SUMMARY, summary, &error));
    const json_t *names = json_object_get(summary, "columns");
    for (size_t i = 0; i < COLUMNS_READ && i < json_array_size(names); i++)
        check_column(&(JobDataset){.summary = summary, .file = file},
                     (ColumnRequest){.selector = json_array_get(names, i),
                                     .use = (file.size + i) % 3 ? COLUMN_TIMES : COLUMN_LABELS,
                                     .required = true});
    json_decref(summary);
}
