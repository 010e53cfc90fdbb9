#include "api/formats/unicode.h"
#include "tests/support/test.h"

static void assert_becomes(void (*convert)(Buffer *, Bytes), const char *text, const char *expected) {
    Buffer out = {0};
    convert(&out, (Bytes){text, strlen(text)});
    assert_false(out.failed);
    assert_string_equal(out.data, expected);
    buffer_free(&out);
}

TEST(normalising_composes_and_keeps_case) {
    assert_becomes(unicode_normalize, "Jose\u0301 \u212B m²", "Jos\u00E9 \u00C5 m²");
    assert_becomes(unicode_normalize, "", "");
}

TEST(folding_ignores_case_and_form_in_any_alphabet) {
    assert_becomes(unicode_fold, "JOSE\u0301 МАЯТНИК Straße \u00B5m", "jos\u00E9 маятник strasse \u03BCm");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(normalising_composes_and_keeps_case),
                                       cmocka_unit_test(folding_ignores_case_and_form_in_any_alphabet)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
