// What wraps a table: encodings, compression, archives, arrays and workbooks.
#include "tests/support/archive.h"
#include "tests/support/test.h"
#include "tests/support/upload.h"

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})

static const UploadOptions DEFAULTS = {0};
static const char TABLE[] = "t,x\n0,1.5\n0.5,-2\n1,300\n", CLEAN[] = "0 1.5|0.5 -2|1 300";

static void check(Bytes file, UploadOptions options, const char *expected) {
    assert_dataset_reads((JobDataset){.file = file}, options, "[1, 2]", "tn", expected);
}

// Takes over the file.
static void check_made(Buffer file, UploadOptions options, const char *expected) {
    check(buffer_bytes(&file), options, expected);
    buffer_free(&file);
}

TEST(the_encoding_is_found_and_named) {
    assert_summary_has(BYTES(TABLE), DEFAULTS, "encoding", "'UTF-8'");
    assert_summary_has(BYTES("\xFF\xFEt\0\t\0\xB5\0\n\0"
                             "0\0\t\0"
                             "1\0"),
                       DEFAULTS, "columns", "['t','µ']");
    assert_summary_has(BYTES("Zeit;L\xE4nge\n0;1\n"), DEFAULTS, "encoding", "'windows-1252'");
    assert_summary_has(BYTES("t,a (m/s\xB2)\n0,1\n"), DEFAULTS, "columns", "['t','a (m/s²)']");
    assert_summary_has(BYTES("time,the position of the mass on the spring (µm)\n0,1\n"), DEFAULTS, "encoding",
                       "'UTF-8'");
    Buffer late = {0};
    buffer_puts(&late, "time,position,note\n");
    for (int row = 0; row < 20000; row++)
        buffer_printf(&late, "%d,1,%s\n", row, row == 19990 ? "temp\xE9rature" : "");
    assert_summary_has(buffer_bytes(&late), DEFAULTS, "encoding", "'windows-1252'");
    buffer_free(&late);
}

static void check_stored(Bytes file, const char *encoding, const char *summary_text, const char *picks,
                         const char *expected) {
    json_t *summary = json_loads(summary_text, 0, NULL);
    assert_dataset_reads((JobDataset){.summary = summary, .file = file, .encoding = encoding}, DEFAULTS, picks, "l",
                         expected);
    json_decref(summary);
}

#define STORED(rows, first_line, columns)                                                                              \
    "{\"rows\": " #rows ", \"first_line\": " #first_line ", \"columns\": " columns "}"

TEST(what_0_1_0_stored_reads_as_it_did) {
    check_stored(BYTES("t,n\n0,\xE4"), "MS-ANSI", STORED(1, 2, "[\"t\", \"n\"]"), "[2]", "ä");
    check_stored(BYTES("t,n\n0,Ha"), "CP1258", STORED(1, 2, "[\"t\", \"n\"]"), "[2]", "Ha");
    check_stored(BYTES("t,e\u0301\n0,7\n"), NULL, STORED(1, 2, "[\"t\", \"e\u0301\"]"), "[\"e\u0301\"]", "7");
    check_stored(BYTES("0,1\n5.1,0.52\n5.2,0.53\n5.3,0.55\n"), NULL, STORED(4, 1, "[\"column 1\", \"column 2\"]"),
                 "[\"column 1\"]", "0|5.1|5.2|5.3");
    check_stored(BYTES("1 Mar 2024\t5\n2 Mar 2024\t6\n"), NULL, STORED(2, 1, "[\"a\", \"b\", \"c\", \"d\"]"), "[4]",
                 "5|6");
}

TEST(compression_is_undone_within_the_limit) {
    static const char *const FILTERS[] = {"gzip", "bzip2", "xz", "zstd"};
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++) {
        Buffer file = make_compressed(FILTERS[i], BYTES(TABLE));
        check(buffer_bytes(&file), DEFAULTS, CLEAN);
        check(buffer_bytes(&file), (UploadOptions){.max_bytes = 20}, "!more than the limit of 20 bytes");
        check((Bytes){file.data, file.size - 12}, DEFAULTS, "!damaged or cut short");
        buffer_free(&file);
    }
    Buffer file = make_compressed("gzip", BYTES(TABLE));
    file.data[file.size - 8] ^= 1;
    check_made(file, DEFAULTS, "!its checksum is wrong");
}

TEST(an_archive_gives_its_one_table) {
    ArchiveEntry entries[] = {{"notes.txt", BYTES("1 2\n3 4\n")},
                              {"meta/time.csv", BYTES("5,6\n7,8\n")},
                              {"Raw Data.csv", BYTES(TABLE)},
                              {"._Raw Data.csv", BYTES("")},
                              {"more.csv", BYTES("1,2\n")}};
    check_made(make_archive(entries, 4, true), DEFAULTS, CLEAN);
    check_made(make_archive(entries, 4, true), (UploadOptions){.member = "META/time.csv"}, "5 6|7 8");
    check_made(make_archive(entries, 4, true), (UploadOptions){.member = "x"}, "!there is no member \"x\"");
    check_made(make_archive(entries, 4, true), (UploadOptions){.max_bytes = 30}, "!more than the limit");
    check_made(make_archive(entries, 5, true), DEFAULTS, "!several files that could be the table");
    check(BYTES(TABLE), (UploadOptions){.sheet = "2"}, "!has no sheet to pick");
}

static const double ROWS[3][2] = {{0, 1.5}, {0.5, -2}, {1, 300}};

TEST(arrays_are_tables) {
    check_made(make_npy("<f8", false, "(3, 2)", ROWS, sizeof ROWS), DEFAULTS, CLEAN);
    check_made(make_npy("<f8", true, "(3, 2)", ROWS, sizeof ROWS), DEFAULTS, "0 -2|1.5 1|0.5 300");
    check_made(make_npy("<f8", false, "(1, 3, 2)", ROWS, sizeof ROWS), DEFAULTS, "!is no table");
    check_made(make_npy("<f8", false, "(2, 2)", (double[]){0, NAN, 1, INFINITY}, 32), DEFAULTS,
               "!line 2: \"inf\" is not a finite");
    Buffer pair = make_npy("<f8", false, "(3, 2)", ROWS, sizeof ROWS),
           all = make_npy("<f8", false, "(6,)", ROWS, sizeof ROWS);
    Buffer file =
        make_archive((ArchiveEntry[]){{"a.npy", buffer_bytes(&pair)}, {"b.npy", buffer_bytes(&all)}}, 2, true);
    JobDataset dataset = {.file = buffer_bytes(&file)};
    check(dataset.file, DEFAULTS, CLEAN);
    assert_dataset_reads(dataset, DEFAULTS, "[\"a[:,1]\"]", "n", "1.5|-2|300");
    assert_dataset_reads(dataset, DEFAULTS, "[\"b\"]", "n", "0|1.5|0.5|-2|1|300");
    assert_dataset_reads(dataset, DEFAULTS, "[1, \"b\"]", "nn", "!pick arrays of one length");
    buffer_free(&pair);
    buffer_free(&all);
    buffer_free(&file);
}

// Style 1 is a date, 2 a date and a time, 3 a duration, and 4 a number with a unit.
static const char STYLES[] = "<numFmts><numFmt numFmtId='164' formatCode='[h]:mm:ss.000'/>"
                             "<numFmt numFmtId='165' formatCode='[Red]0.0&quot; days&quot;'/></numFmts>"
                             "<cellStyleXfs><xf numFmtId='14'/></cellStyleXfs><cellXfs><xf numFmtId='0'/>"
                             "<xf numFmtId='14'/><xf numFmtId='22'/><xf numFmtId='164'/><xf numFmtId='165'/></cellXfs>";
static const char STRINGS[] = "<si><t>t</t></si><si><r><t>x </t></r><r><t>&amp; \"y\"</t></r><rPh><t>no</t></rPh></si>";

#define CELL(attributes, value) "<c " attributes "><v>" #value "</v></c>"
#define ROW(style, t, x) "<row>" CELL("s='" #style "'", t) CELL("", x) "</row>"
#define HEADER "<row>" CELL("t='s'", 0) CELL("t='s'", 1) "</row>"

static void check_sheet(const char *xml, const char *expected) {
    check_made(make_workbook(STYLES, STRINGS, &(ArchiveEntry){"Data", {xml, strlen(xml)}}, 1), DEFAULTS, expected);
}

TEST(a_sheet_has_real_dates_and_saved_values) {
    check_sheet(HEADER ROW(1, 45350, 1) ROW(1, 45352, 2), "0 1|172800 2");
    check_sheet(HEADER ROW(2, 45350.9999884259, 1) ROW(2, 45351.0000057870, 2), "0 1|1.5 2");
    check_sheet(HEADER ROW(3, 0.5, 1) ROW(3, 1.25, 2), "0 1|64800 2");
    check_sheet(HEADER ROW(4, 0.5, 1.234) ROW(4, 1.25, 2E-3), "0.5 1.234|1.25 0.002");
    check_sheet(HEADER ROW(0, 0, 1) "<row><c><v>1</v></c><c><f>B2*3</f><v>3</v></c></row><row><c><v>2</v></c></row>",
                "0 1|1 3|2 null");
    check_sheet(HEADER ROW(0, 0, 1) "<row r='9'><c><v>1</v></c><c><f>B2*3</f><v/></c></row>",
                "!line 9: \"a formula whose value was not saved\"");
    check_sheet("<row r='3'>" CELL("r='C3'", 5) CELL("r='D3'", 6) "</row><row>" CELL("r='C4'", 7)
                    CELL("r='D4'", 8) "</row>",
                "5 6|7 8");
    check_sheet(HEADER "<row>", "!the workbook is damaged");
}

TEST(the_first_sheet_with_a_table_is_read) {
    ArchiveEntry sheets[] = {{"Notes", BYTES(ROW(0, 7, 8))},
                             {"R&amp;D", BYTES(HEADER ROW(0, 0, 1.5) ROW(0, 0.5, -2) ROW(0, 1, 300))}};
    Buffer file = make_workbook(STYLES, STRINGS, sheets, 2);
    check(buffer_bytes(&file), DEFAULTS, CLEAN);
    assert_summary_has(buffer_bytes(&file), DEFAULTS, "sheets", "['Notes','R&D']");
    assert_summary_has(buffer_bytes(&file), DEFAULTS, "columns", "['t','x & \\'y\\'']");
    check(buffer_bytes(&file), (UploadOptions){.sheet = "notes"}, "7 8");
    check(buffer_bytes(&file), (UploadOptions){.sheet = "2"}, CLEAN);
    check(buffer_bytes(&file), (UploadOptions){.sheet = "3"}, "!Pick a sheet with ?sheet=: \"Notes\", \"R&D\"");
    check_made(make_compressed("gzip", buffer_bytes(&file)), DEFAULTS, CLEAN);
    buffer_free(&file);
}

TEST(other_formats_get_advice_that_fits) {
    check(BYTES("MATLAB 7.3 MAT-file"), DEFAULTS, "!writematrix");
    check(BYTES("\x89HDF\r\n\x1A\n"), DEFAULTS, "!h5py");
    check(BYTES("PAR1\x15\4"), DEFAULTS, "!read_parquet");
    check(BYTES("{\"t\": [0, 1]}"), DEFAULTS, "!this file is JSON");
    check(BYTES("[\n[0, 1],\n[1, 2],\n[2, 3]\n]\n"), DEFAULTS, "!this file is JSON");
    check(BYTES("{\"rate\": 100}\nt,x\n0,1\n"), DEFAULTS, "0 1");
    check_made(make_archive(&(ArchiveEntry){"content.xml", BYTES("<")}, 1, true), DEFAULTS, "!.ods");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_encoding_is_found_and_named),
                                       cmocka_unit_test(what_0_1_0_stored_reads_as_it_did),
                                       cmocka_unit_test(compression_is_undone_within_the_limit),
                                       cmocka_unit_test(an_archive_gives_its_one_table),
                                       cmocka_unit_test(arrays_are_tables),
                                       cmocka_unit_test(a_sheet_has_real_dates_and_saved_values),
                                       cmocka_unit_test(the_first_sheet_with_a_table_is_read),
                                       cmocka_unit_test(other_formats_get_advice_that_fits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
