#include "api/formats/csv.h"

#include <csv.h>
#include <math.h>
#include <string.h>

#include "api/spec/json.h"

static void begin_cell(CsvWriter *csv) {
    if (csv->row_begun)
        buffer_append(csv->out, ",", 1);
    csv->row_begun = true;
}

static bool could_be_formula(const char *text) {
    text += strspn(text, " \n");
    return *text && strchr("=+-@\t\r", *text);
}

// libcsv's quoted form of the text, with `guard` put just inside the opening quote.
static void write_quoted(Buffer *out, const char *guard, const char *text) {
    Buffer cell = {0};
    buffer_printf(&cell, "%s%s", guard, text);
    out->failed |= cell.failed;
    size_t size = csv_write(NULL, 0, cell.data, cell.size);
    char *quoted = buffer_extend(out, size);
    if (quoted)
        csv_write(quoted, size, cell.data, cell.size);
    buffer_free(&cell);
}

void csv_text(CsvWriter *csv, const char *text) {
    begin_cell(csv);
    const char *guard = could_be_formula(text) ? "'" : "";
    // Semicolons and tabs too: a spreadsheet set to split on them would start a new cell there.
    if (strpbrk(text, ",;\t\"\r\n"))
        write_quoted(csv->out, guard, text);
    else
        buffer_printf(csv->out, "%s%s", guard, text);
}

void csv_number(CsvWriter *csv, double value) {
    begin_cell(csv);
    if (isfinite(value))
        json_write_number(csv->out, value);
}

void csv_end_row(CsvWriter *csv) {
    buffer_append(csv->out, "\n", 1);
    csv->row_begun = false;
}
