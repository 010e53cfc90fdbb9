#include "api/formats/csv.h"
#include "tests/support/test.h"

TEST(numbers_are_short_and_exact) {
    Buffer out = {0};
    CsvWriter csv = {&out};
    csv_number(&csv, NAN);
    csv_number(&csv, -0.1);
    csv_number(&csv, 0.1);
    csv_end_row(&csv);
    csv_number(&csv, 0.1 + 0.2);
    csv_number(&csv, INFINITY);
    csv_end_row(&csv);
    assert_string_equal(out.data, ",-0.1,0.1\n0.30000000000000004,\n");
    buffer_free(&out);
}

TEST(text_stays_text) {
    static const char *const CELLS[][2] = {
        {"x'", "x'"},        {"", ""},        {"a,\"b\"\n", "\"a,\"\"b\"\"\n\""}, {"=1+1", "'=1+1"},
        {" +A1", "' +A1"},   {"-A1", "'-A1"}, {"@SUM(1,2)", "\"'@SUM(1,2)\""},    {"\t=1", "\"'\t=1\""},
        {"a;=1", "\"a;=1\""}};
    for (size_t i = 0; i < COUNT_OF(CELLS); i++) {
        Buffer out = {0};
        csv_text(&(CsvWriter){&out}, CELLS[i][0]);
        assert_string_equal(out.data, CELLS[i][1]);
        buffer_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_are_short_and_exact),
                                       cmocka_unit_test(text_stays_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
