// Summaries, and the table reader against independent readings: strtod, gmtime, and pandas for the real files.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "api/formats/table.h"
#include "api/formats/table/cell.h"
#include "api/formats/table/rows.h"
#include "api/spec/json.h"
#include "core/base/random.h"
#include "tests/support/test.h"
#include "tests/support/upload.h"

static json_t *summarize(Bytes file) {
    Error error = {0};
    json_t *summary = summarize_upload(file, (UploadOptions){0}, &error);
    assert_succeeds(summary, error);
    return summary;
}

static bool read_column(Bytes file, size_t position, Table *table, Error *error) {
    json_t *selector = json_integer((json_int_t)position);
    bool read = read_upload(file, (UploadOptions){0}, &(ColumnRequest){selector, COLUMN_TIMES}, 1, table, error);
    json_decref(selector);
    return read;
}

TEST(a_summary_describes_each_column) {
    const char file[] = "t;x;\n(s);(m);\n10:00:00;1,5;\n10:00:02;;\n10:00:01;-3;\n";
    json_t *summary = summarize((Bytes){file, sizeof file - 1});
    json_object_del(summary, "guess");
    json_object_del(summary, "encoding");
    Buffer text = {0};
    json_write(&text, summary);
    assert_string_equal(
        text.data,
        "{\"format\":\"table\",\"rows\":3,\"first_line\":3,\"columns\":[\"t\",\"x\"],"
        "\"column_details\":[{\"type\":\"time\",\"missing\":0,\"min\":0,\"max\":2,\"other_names\":[\"(s)\"],\"unit\":"
        "\"s\"},"
        "{\"type\":\"number\",\"missing\":1,\"min\":-3,\"max\":1.5,\"other_names\":[\"(m)\"],\"unit\":\"m\"}],"
        "\"preview\":[[\"10:00:00\",1.5],[\"10:00:02\",null],[\"10:00:01\",-3]],\"delimiter\":\";\"}");
    buffer_free(&text);
    json_decref(summary);
}

static void assert_refused(Buffer *file, const char *encoding, size_t max_bytes, const char *cause) {
    Error error = {0};
    assert_null(
        dataset_summarize(buffer_bytes(file), (UploadOptions){.encoding = encoding, .max_bytes = max_bytes}, &error));
    assert_contains(error.message, cause);
}

TEST(limits_are_kept) {
    Buffer file = {0};
    for (int column = 0; column <= TABLE_MAX_COLUMNS; column++)
        buffer_puts(&file, "1 ");
    buffer_puts(&file, "\n");
    assert_refused(&file, NULL, SIZE_MAX, "more than 4096 columns");
    assert_refused(&file, "latin1", 1000, "larger than the limit");
    buffer_free(&file);
}

static void assert_reads_as_strtod(const char *text) {
    double read = cell_parse((Bytes){text, strlen(text)}, (CellStyle){0}).number, expected = strtod(text, NULL);
    require(read == expected, "%s is read as %a, not %a", text, read, expected);
    char with_comma[400];
    snprintf(with_comma, sizeof with_comma, "%s", text);
    char *point = strchr(with_comma, '.');
    if (point)
        *point = ',';
    read = cell_parse((Bytes){with_comma, strlen(text)}, (CellStyle){0}).number;
    require(read == expected, "%s is read as %a, not %a", with_comma, read, expected);
}

TEST(numbers_round_as_strtod_does) {
    Random random = random_seeded(1, 0);
    char text[400];
    for (int trial = 0; trial < 100000; trial++) {
        double value = random_normal(&random) * pow(10, random_uniform(&random, -1, 1) * (trial % 8 ? 20 : 300));
        long double half_way = ((long double)value + nextafter(value, 0)) / 2;
        snprintf(text, sizeof text, trial % 2 ? "%.*Le" : "%.*Lf", (int)random_below(&random, 24), half_way);
        assert_reads_as_strtod(text);
    }
    assert_reads_as_strtod("9007199254740993");
    assert_reads_as_strtod("18446744073709551616");
    assert_reads_as_strtod("4.9e-324");
}

TEST(dates_count_as_the_c_library_does) {
    static const char *const FORMATS[] = {"%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p",
                                          "%b %d, %Y %H:%M:%S", "%d %B %Y %H:%M:%S"};
    Random random = random_seeded(2, 0);
    for (size_t trial = 0; trial < 10000; trial++) {
        time_t moment = (time_t)random_uniform(&random, -5e9, 15e9);
        char text[64];
        size_t size =
            strftime(text, sizeof text, FORMATS[trial % COUNT_OF(FORMATS)], gmtime_r(&moment, &(struct tm){0}));
        require(cell_parse((Bytes){text, size}, (CellStyle){0}).number == (double)moment, "%s", text);
    }
}

#define PICK(random, choices) (choices)[random_below(random, COUNT_OF(choices))]

enum { MOST_ROWS = 200, MOST_COLUMNS = 5 };

typedef struct {
    size_t rows, columns;
    double values[MOST_COLUMNS][MOST_ROWS];
    const char *delimiter, *line_end, *quote;
    bool decimal_comma;
} Saving;

static void save_row(Saving *saving, size_t row, Random *random, Buffer *file) {
    static const char *const FORMATS[] = {"%.0f", "%.2f", "%.4f", "%.6e", "%.17g"};
    for (size_t column = 0; column < saving->columns; column++) {
        char text[64];
        snprintf(text, sizeof text, PICK(random, FORMATS), random_normal(random) * pow(10, (double)column));
        if (row > 1 && random_below(random, 30) == 0)
            snprintf(text, sizeof text, "%s", *saving->delimiter == ' ' || column == 0 ? "NaN" : "");
        saving->values[column][row] = *text ? strtod(text, NULL) : NAN;
        if (saving->decimal_comma && strchr(text, '.'))
            *strchr(text, '.') = ',';
        buffer_printf(file, "%s%s%s%s", column > 0 ? saving->delimiter : "", saving->quote, text, saving->quote);
    }
}

static Buffer save_table(Saving *saving, Random *random) {
    static const char *const DELIMITERS[] = {",", ", ", ";", "\t", " ", "   "}, *const LINE_ENDS[] = {"\n", "\r\n",
                                                                                                      "\r"};
    static const char *const OPENINGS[] = {"", "\xEF\xBB\xBF", "Spring, run 7\n\n", "# 25 fps; 3,5 V\n", "Rate: 100\n"};
    *saving = (Saving){2 + random_below(random, MOST_ROWS - 1), 2 + random_below(random, MOST_COLUMNS - 1)};
    saving->delimiter = PICK(random, DELIMITERS);
    saving->line_end = PICK(random, LINE_ENDS);
    saving->quote = random_below(random, 4) == 0 ? "\"" : "";
    saving->decimal_comma = (*saving->delimiter != ',' || *saving->quote) && random_below(random, 2);
    bool has_header = random_below(random, 3) > 0, has_notes = random_below(random, 3) == 0;
    Buffer file = {0};
    buffer_puts(&file, PICK(random, OPENINGS));
    for (size_t column = 0; has_header && column < saving->columns + has_notes; column++)
        buffer_printf(&file, "%sCH%zu", column > 0 ? saving->delimiter : "", column);
    buffer_puts(&file, has_header ? saving->line_end : "");
    for (size_t row = 0; row < saving->rows; row++) {
        save_row(saving, row, random, &file);
        if (has_notes)
            buffer_printf(&file, "%s%s", saving->delimiter, row % 2 ? "ok" : "\"a, b; 3\"");
        buffer_printf(&file, "%s%s", saving->line_end, random_below(random, 20) ? "" : saving->line_end);
    }
    return file;
}

TEST(a_table_reads_the_same_however_it_is_saved) {
    for (uint64_t trial = 0; trial < 1000; trial++) {
        Random random = random_seeded(3, trial);
        Saving saving;
        Buffer file = save_table(&saving, &random);
        size_t column = random_below(&random, saving.columns);
        Table table;
        Error error = {0};
        require(read_column(buffer_bytes(&file), column + 1, &table, &error), "%s\n%.300s", error.message, file.data);
        require(table.rows == saving.rows, "%zu rows, not %zu, in\n%.300s", table.rows, saving.rows, file.data);
        for (size_t row = 0; row < table.rows; row++) {
            double read = table.columns[0].values[row], saved = saving.values[column][row];
            require(read == saved || (isnan(read) && isnan(saved)), "%g, not %g, in\n%.300s", read, saved, file.data);
        }
        table_free(&table);
        buffer_free(&file);
    }
}

// Each sum is of the sizes of all values in the columns that hold only finite numbers or times.
TEST(files_from_labs) {
    static const struct {
        const char *path;
        size_t rows, columns;
        double sum;
    } FILES[] = {{"cassy_torsion_wheel.csv", 241, 6, 3497.07106713508},
                 {"coupled_springs.txt", 495, 6, 167277.376403470},
                 {"eth_pedestrians.txt", 5492, 4, 44394562.15},
                 {"juelich_bottleneck.txt", 26583, 5, 6110276.8088},
                 {"lynx_hare.csv", 21, 3, 41249.2},
                 {"pendulum.txt", 556, 4, 30177.9727214562},
                 {"phyphox_pendulum.csv", 171, 5, 2505.33533806305},
                 {"picoscope_rod.csv", 7817, 2, 36886.38123237},
                 {"scope_rlc.csv", 800, 3, 12.5596548491635},
                 {"tracker_pendulum.txt", 4206, 3, 301713.596041483},
                 {"trackmate_cells.csv", 1943, 31, 1275846597.12901},
                 {"ucy_zara02.txt", 9722, 4, 57965460.15449}};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        Buffer file = read_data_file(FILES[i].path);
        json_t *summary = summarize(buffer_bytes(&file));
        assert_int_equal(json_number_at(summary, "rows", 0), FILES[i].rows);
        assert_int_equal(json_array_size(json_object_get(summary, "columns")), FILES[i].columns);
        double sum = 0;
        for (size_t position = 1; position <= FILES[i].columns; position++) {
            Table table;
            read_column(buffer_bytes(&file), position, &table, &(Error){0}); // a refused column has no rows
            for (size_t row = 0; row < table.rows; row++)
                sum += fmax(fabs(table.columns[0].values[row]), 0);
            table_free(&table);
        }
        assert_near(sum, FILES[i].sum, 1e-12 * FILES[i].sum);
        json_decref(summary);
        buffer_free(&file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_summary_describes_each_column),
                                       cmocka_unit_test(limits_are_kept),
                                       cmocka_unit_test(numbers_round_as_strtod_does),
                                       cmocka_unit_test(dates_count_as_the_c_library_does),
                                       cmocka_unit_test(a_table_reads_the_same_however_it_is_saved),
                                       cmocka_unit_test(files_from_labs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
