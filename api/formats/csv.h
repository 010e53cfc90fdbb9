// Writing CSV, a cell at a time.
#pragma once

#include "api/spec/json.h"
#include "core/base/buffer.h"

#define CSV_CONTENT_TYPE "text/csv; charset=utf-8"

// Whether a URL's parameters ask for CSV.
static inline bool csv_is_wanted(const json_t *parameters) {
    return json_equals_at(parameters, "format", "csv");
}

// Start one as `CsvWriter csv = {out}`, and check `out->failed` at the end.
typedef struct {
    Buffer *out;
    bool row_begun;
} CsvWriter;

// Quoted where needed. Text that a spreadsheet would run as a formula gets a leading apostrophe.
void csv_text(CsvWriter *csv, const char *text);
// In the fewest digits that read back exactly. A number that is not finite is an empty cell.
void csv_number(CsvWriter *csv, double value);
void csv_end_row(CsvWriter *csv);
