// Writing CSV, a cell at a time.
#pragma once

#include "core/base/buffer.h"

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
