#include "tests/support/test.h"
#include "tests/support/upload.h"

typedef struct {
    const char *picks, *uses, *expected, *encoding;
} Case;

static void check(Bytes file, Case given) {
    assert_dataset_reads((JobDataset){.file = file}, (UploadOptions){.encoding = given.encoding}, given.picks,
                         given.uses, given.expected);
}

#define CHECK(file, ...) check((Bytes){file, sizeof(file) - 1}, (Case){__VA_ARGS__})
#define CHECK_T_X(file, expected) CHECK(file, "[\"t\", \"x\"]", "tn", expected)
#define CHECK_1_2(file, expected) CHECK(file, "[1, 2]", "tn", expected)

static const char CLEAN[] = "0 1.5|0.5 -2|1 300";

TEST(delimiters_line_ends_and_quotes) {
    CHECK_T_X("n t x\na\t0 1.5\n\"b c\"\t0.5 \t-2\n\"d\" 1\t300\n", CLEAN);
    CHECK_T_X("t,x\n0,1.5\n0.5,-2\n1,3e2\n", CLEAN);
    CHECK_T_X("\xEF\xBB\xBFt;x\r\n0;1,5\r\n0,5;-2\r\n1;3,0E+2", CLEAN);
    CHECK_T_X("t\tx\r0\t1,5\r0,5\t−2\r1\t+300\r", CLEAN);
    CHECK_T_X("  t    x\n  0  1.5 \n .5\t-2.\n 1 3.0D+02\n", CLEAN);
    CHECK_T_X("t x\n0,0 1,5\n0,5 -2,0\n1,0 300,0\n", CLEAN);
    CHECK_T_X("t\t\tx\n0\t\t1.5\n0.5\t-2\n1\t\t300\n", CLEAN);
    CHECK_T_X("\"t\", \"x\"\n\"0\", \"1,5\"\n\"0,5\", \"-2\"\n\"1\", \"300\"\n", CLEAN);
    CHECK_T_X("\"t\"  \"x\"\n0 1.5\n0.5 -2\n1 300\n", CLEAN);
    CHECK_T_X("t,x,\n0,1.5,\n\n  \n,,\n0.5,-2,\n1,300\u00A0,\n,,\n", CLEAN);
    CHECK_T_X("| t | x |\n|---|---|\n| 0 | 1.5 |\n| 0.5 | -2 |\n| 1 | 300 |\n", CLEAN);
    CHECK_T_X("t,note,x\n0,\"a, \"\"b\"\"\nc; d\",1.5\n0.5,5\" pipe,-2\n1,pad\0\0,300\n", CLEAN);
    CHECK_T_X("t,x,note\n0,1.5,run 1 of 5 and 7 ok\n0.5,-2,run 2 of 5 and 7 ok\n1,300,run 3 of 5 and 7 ok\n", CLEAN);
    CHECK_T_X("t,x,tags\n0,1.5,a;1\n0.5,-2,a;2\n1,300,a;3\n", CLEAN);
}

TEST(rows_above_the_data) {
    CHECK_T_X("sep=,\nPendulum, run 3, Monday\nt,x\n(s),(m)\n\n0,1.5\n0.5,-2\n1,300\n", CLEAN);
    CHECK_T_X("Operator,Ada\nRate,1000\nGain,2\nRange,5\nOffset,0\nt,x\n-,-\n0,1.5\n0.5,-2\n1,300\n", CLEAN);
    CHECK_T_X("Title,,\n,,\nt,x,\n0,1.5,\n0.5,-2,\n1,300,\n", CLEAN);
    CHECK_T_X("2027-01-02 10:00:00\nt x\n0 1.5\n0.5 -2\n1 300\n", CLEAN);
    CHECK_T_X("Pendulum experiment\nRun 3 of 5\nt x\n0 1.5\n0.5 -2\n1 300\n", CLEAN);
    CHECK_T_X("# it's \"open\n# t,x\n0 1.5\n% pause\n0.5 -2\n1 300\n", CLEAN);
    CHECK_T_X("```\n,t,x\n0,0,1.5\n1,0.5,-2\n2,1,300\n```\n", CLEAN);
    CHECK("Time (s) Height (m)\n0 1.5\n", "[\"time (S)\", \" Height (m) \"]", "tn", "0 1.5");
    CHECK("Elapsed time   Bob height\n0 1.5\n", "[\"Elapsed time\", \"Bob height\"]", "tn", "0 1.5");
    CHECK("t,450,500\n0,1.5,2\n1,3,4\n", "[\"t\", \"500\"]", "tn", "0 2|1 4");
    CHECK_1_2("Rate,1000\n0,1.5\n0.5,-2\n1,300\n", CLEAN);
    CHECK_1_2("0,1\n0.0,1.5\n0.5,-2\n1.0,300\n", CLEAN);
    CHECK_1_2("0,1\n0.5,-2\n", "0 1|0.5 -2");
    CHECK(",0,1\n0,0.0,1.5\n1,0.5,-2\n2,1.0,300\n", "[2, 3]", "tn", CLEAN);
}

TEST(row_names_do_not_shift_the_header) {
    CHECK_T_X("\"t\" \"x\"\n\"1\" 0 1.5\n\"2\" 0.5 -2\n\"3\" 1 300\n", CLEAN);
    CHECK_T_X("\"t\"\t\"x\"\t\"n\"\n\"7\"\t0\t1.5\t\"a\"\n\"9\"\t0.5\t-2\t\"b\"\n\"12\"\t1\t300\t\"c\"\n", CLEAN);
    CHECK_T_X("t\tx\tn\n1\t0\t1.5\ta\n2\t0.5\t-2\tb\n3\t1\t300\tc\n", "!by its position");
    CHECK_T_X("t,x,n\nr1,0,1.5,a\nr2,0.5,-2,b\nr3,1,300,c\n", "!by its position");
    CHECK_T_X("t,x\n0,1.5,a\n0.5,-2,b\n1,300,c\n", CLEAN);
    CHECK("0,1,2\n1.0,0.0,1.5\n2.0,0.5,-2.0\n3.0,1.0,300.0\n", "[2, 3]", "tn", CLEAN);
    CHECK_1_2("0,1,2\n0.5,-2,2.5\n", "0 1|0.5 -2");
}

TEST(a_header_of_numbers_is_told_from_a_first_point) {
    CHECK_1_2("0,1,2\n0.01,0.52,7.5\n0.02,0.53,7.6\n0.03,0.55,7.7\n", "0.01 0.52|0.02 0.53|0.03 0.55");
    CHECK_1_2("0,1,2\n0.5,1.25,2.5\n1.0,1.5,2.75\n", "0.5 1.25|1 1.5");
    CHECK_1_2("0,1\n5.1,0.52\n5.2,0.53\n5.3,0.55\n", "5.1 0.52|5.2 0.53|5.3 0.55");
    CHECK_1_2("0,1,2\n0.1,1.1,1.9\n0.2,1.2,1.8\n0.3,1.3,1.6\n", "0 1|0.1 1.1|0.2 1.2|0.3 1.3");
    CHECK_1_2("0,1\n0.5,0.6\n1.0,0.37\n1.5,0.22\n", "0 1|0.5 0.6|1 0.37|1.5 0.22");
    CHECK_1_2("0,1\n1,0\n2,0\n3,0\n", "0 1|1 0|2 0|3 0");
}

TEST(a_damaged_first_row_is_not_taken_for_a_heading) {
    CHECK_T_X("t,x\nabc,1.5\n0.5,-2\n1,300\n", "!line 2: \"abc\" is not a number");
    CHECK_1_2("~0.0,1.5\n0.5,-2\n1,300\n", "!line 1: \"~0.0\" is not a number");
    CHECK_1_2("34,1.5\n0.5,-2,7\n1,300,8\n2,3,9\n", "!line 1 has 2 cells where the table has 3");
}

TEST(missing_values_are_counted) {
    CHECK_T_X("t,x\n0,\n1,NaN\n2,n/a\n#N/A,4\n3,5\n", "0 null|1 null|2 null|null 4|3 5");
    CHECK("t,x\n0,\n1,2\n#2,3\n,4\n3,5\nEnd of data\n", "[1, 2]", "Tn", "0 null|1 2|3 5 skipped 3");
    CHECK("t,x,y\n0,1,2\n1,2,3\n2,3\n3,4\n4,5\n5,6\n", "[\"y\"]", "N", "2|3 skipped 4");
    CHECK_T_X("t,x,y\n0,,2\n1,,3\n", "!column \"x\" has no values");
}

TEST(faults_matter_only_in_the_columns_used) {
    CHECK_T_X("t,x,y\n0,1.5,Infinity\n0.5,-2,oops\n1,300,4\n", CLEAN);
    CHECK("t,x,y\n0,1.5,Infinity\n0.5,-2,1\n", "[3]", "n", "!column \"y\", line 2: \"Infinity\" is not a finite");
    CHECK_T_X("t,x\r\n0,1\r\n\r\n1,2 m\r\n2,3\r\n", "!column \"x\", line 4: \"2 m\" is not a number");
    CHECK_T_X("t,n,x\n0,\"a\nb\",1\n1,c,#DIV/0!\n2,d,3\n", "!line 4: \"#DIV/0!\"");
    CHECK_T_X("t,x\n0,1\n1,2\nMean,1.5\n", "!line 4: \"Mean\"");
}

TEST(irregular_rows) {
    CHECK_T_X("t,x\n0,1.5,check this\n0.5,-2,,mean,4\n1,300\n2,4\n", "0 1.5|0.5 -2|1 300|2 4");
    CHECK_T_X("t,x\n0,1.5\n0,5,-2\n1,300\n", "!line 3 has 3 cells where the table has 2");
    CHECK_T_X("t,x,y\n0,1,2\n1,2,3\n2,3", "!line 4 has 2 cells");
    CHECK_T_X("t x y\n0 1 2\n1 3\n2 3 4\n", "!write NaN for a missing value");
    CHECK_T_X("t,x\n0,1\n1,2\n\nt,x\n0,3\n1,4\n", "!line 5 has text between rows of data");
    CHECK_T_X("t,x,n\n0,1,a\n1,2,\"b\n2,3,c\n3,4,d\n", "!line 3 opens a quote");
    CHECK_T_X("t,x,n\n0,1,a\n1,2,\"b\n2,3,c\n3,4,\"d\"\n4,5,e\n", "!line 3 opens a quote");
    CHECK_1_2("t x\n0 1\n1 1\n2 1\n3 1\n4 1\n5 1\n6 1\n7 1\n8 1\nf a b\n0 1 2\n1 1 2\n2 1 2\n3 1 2\n4 1 2\n",
              "!line 11 has text between");
    CHECK_1_2("t,x\n0,0,1,5\n0,5,2,25\n", "!its commas may be decimal marks");
    CHECK("Height (m)\n1,25\n1,04\n0,98\n", "[1]", "n", "!line 3, \"1,04\", could be one number");
    CHECK_T_X("t,x\n1,25\n2,04\n", "1 25|2 4");
    CHECK("t x n\n0 1 a\n1 2 big ball\n2 3 b\n", "[3]", "l", "!line 3: the text runs on");
}

TEST(decimal_marks_and_thousands) {
    CHECK_T_X("t,x\n1,1.234\n2,999\n", "1 1.234|2 999");
    CHECK_T_X("t;x\n1;1,234\n2;999\n", "1 1.234|2 999");
    CHECK_T_X("t\tx\n0,5\t1,234\n2\t999\n", "0.5 1.234|2 999");
    CHECK_T_X("t,x\n1,\"1,234\"\n2,\"-2,345.5\"\n", "1 1234|2 -2345.5");
    CHECK_T_X("t;x\n1.000;1.234,5\n2.000;1\u202F234,5\n3.000;1'234\n", "1000 1234.5|2000 1234.5|3000 1234");
    CHECK_T_X("t\tx\n1\t1,234\n2\t999\n", "!line 2: \"1,234\" could have decimals or thousands");
    CHECK_T_X("t,x\n0.5,\"1,234\"\n2,999\n", "!line 2: \"1,234\" could have");
    CHECK_T_X("t;x\n0,5;999\n1;1.000\n", "!line 3: \"1.000\" could have");
    CHECK_T_X("t;x\n0;999\n1;1.000\n", "!line 3: \"1.000\" could have");
    CHECK_T_X("t;x\n0;1,23,4\n1;2\n2;3\n", "!\"1,23,4\" is not a number");
}

TEST(dates_and_clock_times) {
    CHECK_T_X("t\tx\n1 Mar 2024 10:30:00\t1\n2 Mar 2024 10:30:00\t2\n", "0 1|86400 2");
    CHECK_T_X("t, x,\n$$SOE\nA.D. 2020-Jan-01 00:00:00.0000, 1,\nA.D. 2020-Jan-02 00:00:00.5000, 2,\n$$EOE\nFrom "
              "Pasadena, 91109, USA, 4, 5\n",
              "0 1|86400.5 2 skipped 2");
    CHECK_T_X("t,x\n2024-02-28T23:59:59.999999Z,1\n2024-03-01 02:00:00.000001+02:00,2\n", "0 1|86400.000002 2");
    CHECK_T_X("t,x\n5/26/2021  11:44:55.465799,1\n5/26/2021  11:44:55.465797,2\n", "2e-06 1|0 2");
    CHECK_T_X("t;x\n12/01/2024;1\n13/01/2024;2\n01/02/2024;3\n", "0 1|86400 2|1728000 3");
    CHECK_T_X("t;x\n01.02.2024 10:00:00,5;1\n02.02.2024 10:00;2\n", "0 1|86399.5 2");
    CHECK_T_X("t,x\n31 Dec 2023,1\n\"January 1, 2024 12:30 AM\",2\n1-Jan-24 1:00 pm,3\n", "0 1|88200 2|133200 3");
    CHECK_T_X("t,x\n01/02/2024 10:00:00,1\n01/02/2024 10:00:01,2\n", "0 1|1 2");
    CHECK_T_X("t,x\n59:59.5,1\n1:00:00,2\n", "0 1|0.5 2");
    CHECK_T_X("day,t,x\n2024-01-01,23:59:59,1\n2024-01-02,00:00:01,2\n", "0 1|2 2");
    CHECK_T_X("t x\n2024-01-01 23:59:59 1\n2024-01-02 00:00:01 2\n", "0 1|2 2");
    CHECK_T_X("t,x\n01/02/2024,1\n01/03/2024,2\n", "!line 2: \"01/02/2024\" could have the day or the month first");
    CHECK_T_X("t,x\n13/02/2024,1\n02/14/2024,2\n", "!line 3: \"02/14/2024\" has the month first");
    CHECK_T_X("t,x\n23:59:59,1\n00:00:01,2\n", "!line 3: \"00:00:01\" may be on the next day");
    CHECK_T_X("t,x\n10:30,1\n10:31,2\n", "!hours and minutes, or minutes and seconds");
    CHECK_T_X("t,x\n2023-02-27,1\n2023-02-28,2\n2023-02-29,3\n", "!line 4: \"2023-02-29\" is not a date");
    CHECK_T_X("t,x\n1,10:00:00\n2,10:00:01\n", "!can only be the time");
    CHECK_1_2("Date,x\n45360.5,1\n45361.5,2\n", "!a spreadsheet's day numbers");
}

TEST(labels) {
    CHECK("t,x,id\n0,0,Zoe\u0301\n1,0,Zo\u00E9\n2,0,zo\u00E9\n", "[3]", "l", "Zo\u00E9|Zo\u00E9|zo\u00E9");
    CHECK("t,id\n0,1.0\n1,1\n2,NaN\n3,-0\n4,0\n5,2.5\n", "[2]", "l", "1|1|null|0|0|2.5");
    CHECK("t,x,ion\n0,0,Na\n1,0,Cl\n2,0,-\n3,0,\n4,0,K\n", "[3]", "l", "Na|Cl|-|null|K");
    CHECK("t,id\n0,9007199254740993\n1,9007199254740992\n", "[2]", "l", "9007199254740993|9007199254740992");
    const char file[] = "id,t,x\nb,0,0\n10,1,0\n\na,2,0\n9.0,3,0\nb,4,0\n";
    Table table;
    Error error = {0};
    json_t *first = json_integer(1);
    assert_succeeds(read_upload((Bytes){file, sizeof file - 1}, (UploadOptions){0},
                                &(ColumnRequest){first, COLUMN_LABELS}, 1, &table, &error),
                    error);
    json_decref(first);
    assert_memory_equal(table.columns[0].values, ((double[]){3, 1, 2, 0, 3}), 5 * sizeof(double));
    assert_memory_equal(table.lines, ((uint32_t[]){2, 3, 5, 6, 7}), 5 * sizeof(uint32_t));
    assert_int_equal(table.columns[0].label_count, 4);
    assert_true(table.columns[0].label_numbers[1] == 10 && isnan(table.columns[0].label_numbers[2]));
    table_free(&table);
}

TEST(picking_columns) {
    CHECK("t,Ho\u0308he,\u03BCm\n0,20,3\n", "[\"H\u00F6he\", \"\u00B5m\"]", "nn", "20 3");
    CHECK("t,T\n0,20\n", "[\"T\", \"t\"]", "nn", "20 0");
    CHECK("t,Höhe\n0,20\n", "[\"HÖHE\"]", "n", "20");
    CHECK("t,s\ns,m\n0,20\n", "[\"s\"]", "n", "20");
    CHECK("t,x,x\n0,1,2\n", "[\"x\"]", "n", "!\"x\" is ambiguous: it names columns 2 and 3");
    CHECK("Time (s),x\n0,1\n", "[\"time\"]", "n", "!did you mean \"Time (s)\"?");
    CHECK("t,angle\n0,1\n", "[\"angel\"]", "n", "!did you mean \"angle\"?");
    CHECK("% a b\n0 1 2\n", "[\"a\"]", "n", "!by its position, a number from 1 to 3");
    CHECK("t,x\n0,1\n", "[3]", "n", "!positions run from 1 to 2");
}

TEST(encodings_and_other_files) {
    CHECK("t,\xB5m\n0,1\n", "[\"µm\"]", "n", "1", "windows-1252");
    CHECK("\xFF\xFEt\0,\0x\0\n\0"
          "0\0,\0"
          "1\0",
          "[\"x\"]", "n", "1", "UTF-16");
    CHECK("t,x\r\n0,1\r\n1,\xB5\n", "[1]", "n", "!line 3 is not UTF-8 text. If the file is a text table, name",
          "UTF-8");
    CHECK("t,\xB5m\n0,1\n", "[\"µm\"]", "n", "1", "latin-1");
    CHECK("\xEF\xBB\xBFt,x\n0,1\n", "[\"t\"]", "n", "0", "utf_8_sig");
    CHECK("t\0,\0x\0\n\0"
          "0\0,\0"
          "1\0",
          "[\"x\"]", "n", "1", "utf-16");
    CHECK("t,x,n\n0,1,Ha\n1,2,Ha", "[3]", "l", "Ha|Ha", "windows-1258");
    CHECK("t,x,n\n0,1,a\xEC\n1,2,\xE1", "[3]", "l", "\u00E1|\u00E1", "windows-1258");
    CHECK("t,x\n0,1\n", "[1]", "n", "!is not a known encoding", "UTF-8//IGNORE");
    CHECK_1_2("\xD0\xCF\x11\xE0\xA1", "!save it as .xlsx or CSV");
    CHECK_1_2("", "!the file is empty");
    CHECK_1_2("t,x0,1.50.5,-21,300", "!--data-binary");
    CHECK_1_2("# nothing yet\nt,x\n", "!no data rows");
    CHECK_1_2("t,x\n0 s,1 m\n", "!line 2 reads \"0 s,1 m\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(delimiters_line_ends_and_quotes),
                                       cmocka_unit_test(rows_above_the_data),
                                       cmocka_unit_test(row_names_do_not_shift_the_header),
                                       cmocka_unit_test(a_header_of_numbers_is_told_from_a_first_point),
                                       cmocka_unit_test(a_damaged_first_row_is_not_taken_for_a_heading),
                                       cmocka_unit_test(missing_values_are_counted),
                                       cmocka_unit_test(faults_matter_only_in_the_columns_used),
                                       cmocka_unit_test(irregular_rows),
                                       cmocka_unit_test(decimal_marks_and_thousands),
                                       cmocka_unit_test(dates_and_clock_times),
                                       cmocka_unit_test(labels),
                                       cmocka_unit_test(picking_columns),
                                       cmocka_unit_test(encodings_and_other_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
