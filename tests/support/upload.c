#include "tests/support/upload.h"

#include "api/spec/json.h"
#include "tests/support/test.h"

enum { MAX_PICKS = 6 };

json_t *summarize_upload(Bytes file, UploadOptions options, Error *error) {
    options.max_bytes = options.max_bytes ? options.max_bytes : SIZE_MAX;
    json_t *summary = dataset_summarize(file, options, error);
    assert_succeeds(!summary || option_check(&DATASET_SUMMARY, summary, error), *error);
    return summary;
}

bool read_upload(Bytes file, UploadOptions options, const ColumnRequest *requests, size_t count, Table *table,
                 Error *error) {
    *table = (Table){0};
    json_t *summary = summarize_upload(file, options, error);
    bool read = summary && table_read(&(JobDataset){.summary = summary, .file = file}, requests, count, table, error);
    json_decref(summary);
    return read;
}

bool read_picks(const JobDataset *dataset, const char *picks, const char *uses, Table *table, Error *error) {
    json_t *selectors = json_loads(picks, 0, NULL);
    ColumnRequest requests[MAX_PICKS];
    for (size_t i = 0; uses[i]; i++)
        requests[i] = (ColumnRequest){.selector = json_array_get(selectors, i),
                                      .use = strchr("tT", uses[i])   ? COLUMN_TIMES
                                             : strchr("lL", uses[i]) ? COLUMN_LABELS
                                                                     : COLUMN_NUMBERS,
                                      .required = uses[i] < 'a',
                                      .pointer = "/data"};
    bool read = table_read(dataset, requests, strlen(uses), table, error);
    json_decref(selectors);
    return read;
}

static void print_rows(const Table *table, size_t columns, Buffer *text) {
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t i = 0; i < columns; i++) {
            const TableColumn *column = &table->columns[i];
            buffer_puts(text, i > 0 ? " " : row > 0 ? "|" : "");
            if (column->labels && !isnan(column->values[row]))
                buffer_puts(text, column->labels[(size_t)column->values[row]]);
            else
                json_write_number(text, column->values[row]);
        }
    }
    if (table->rows_skipped > 0)
        buffer_printf(text, " skipped %zu", table->rows_skipped);
}

void assert_dataset_reads(JobDataset dataset, UploadOptions options, const char *picks, const char *uses,
                          const char *expected) {
    Table table = {0};
    Error error = {0};
    json_t *summary = dataset.summary ? NULL : summarize_upload(dataset.file, options, &error);
    dataset.summary = summary ? summary : dataset.summary;
    bool read = dataset.summary && read_picks(&dataset, picks, uses, &table, &error);
    Buffer text = {0};
    buffer_puts(&text, error.message);
    print_rows(&table, strlen(uses), &text);
    bool is_refusal = !read && (error.code == ERROR_INVALID || error.code == ERROR_TOO_LARGE);
    bool right =
        *expected == '!' ? is_refusal && strstr(text.data, expected + 1) : read && strcmp(text.data, expected) == 0;
    require(right, "%.*s\ngave: %s\nnot:  %s", (int)MIN(dataset.file.size, 300), dataset.file.data, text.data,
            expected);
    buffer_free(&text);
    table_free(&table);
    json_decref(summary);
}

void assert_summary_has(Bytes file, UploadOptions options, const char *path, const char *expected) {
    Error error = {0};
    json_t *summary = summarize_upload(file, options, &error);
    assert_succeeds(summary, error);
    Buffer text = {0};
    json_write(&text, json_at(summary, path));
    for (char *quote = text.data; (quote = strchr(quote, '"'));)
        *quote = '\'';
    require(strcmp(text.data, expected) == 0, "%.*s\ngave: %s\nnot:  %s", (int)MIN(file.size, 200), file.data,
            text.data, expected);
    buffer_free(&text);
    json_decref(summary);
}
