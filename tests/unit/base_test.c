#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/base/random.h"
#include "core/base/team.h"
#include "core/base/text.h"
#include "tests/support/test.h"

TEST(messages_stay_utf8_when_cut) {
    char text[5];
    text_format(text, sizeof text, "%s", "abcµ");
    assert_string_equal(text, "abc?");
    text_format(text, sizeof text, "%s", "µ\xff!");
    assert_string_equal(text, "µ?!");
}

TEST(an_error_can_quote_itself) {
    Error error = {0};
    assert_false(FAIL(&error, ERROR_INVALID, "inner"));
    assert_false(FAIL_FIELD(&error, "/data", "outer: %s", error.message));
    assert_string_equal(error.message, "outer: inner");
    assert_string_equal(error.pointer, "/data");
}

TEST(nearest_word_ignores_case) {
    NearestWord nearest = {.word = "Lerning_rate"};
    nearest_word_offer(&nearest, "steps");
    nearest_word_offer(&nearest, "learning_rate");
    nearest_word_offer(&nearest, "log_every");
    assert_string_equal(nearest.best, "learning_rate");
    assert_int_equal(nearest.distance, 1);
}

TEST(arena_aligns_measures_and_refuses_overflow) {
    Arena arena = {0}, measure = {.measuring = true};
    assert_int_equal((uintptr_t)ARENA_NEW(&arena, float, 3) % 64, 0);
    assert_null(ARENA_NEW(&arena, double, SIZE_MAX / 4));
    assert_true(arena.failed);
    arena_free(&arena);
    assert_null(ARENA_NEW(&measure, double, 10));
    assert_int_equal(measure.bytes, 80);
    assert_false(measure.failed);
}

TEST(buffer_prints_any_length) {
    Buffer buffer = {0};
    buffer_printf(&buffer, "%d", 12);
    buffer_printf(&buffer, "%1000s", "x");
    assert_int_equal(strlen(buffer.data), 1002);
    assert_int_equal(buffer.data[1001], 'x');
    buffer_truncate(&buffer, 2);
    assert_string_equal(buffer.data, "12");
    buffer_free(&buffer);
}

TEST(normal_numbers_have_the_right_quantiles) {
    static double values[20000];
    Random random = random_seeded(1, 2);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = random_normal(&random);
    assert_near(quantile(values, COUNT_OF(values), 0.5), 0, 0.03);
    assert_near(quantile(values, COUNT_OF(values), 0.975), 1.96, 0.06);
}

TEST(quantiles_are_those_of_the_sorted_values) {
    Random random = random_seeded(3, 4);
    for (size_t count = 2; count < 60; count++) {
        double values[60], sorted[60];
        for (size_t i = 0; i < count; i++)
            values[i] = sorted[i] = (double)random_below(&random, count % 2 ? 4 : 1000);
        qsort(sorted, count, sizeof *sorted, compare_doubles);
        for (size_t i = 0; i + 1 < count; i++)
            assert_near(quantile(values, count, ((double)i + 0.25) / (double)(count - 1)),
                        0.75 * sorted[i] + 0.25 * sorted[i + 1], 1e-9);
        assert_true(quantile(values, count, 0) == sorted[0] && quantile(values, count, 1) == sorted[count - 1]);
    }
}

static void count_task(void *context, size_t task, int member __attribute__((unused))) {
    ((int *)context)[task]++;
}

TEST(team_runs_each_task_once_while_resized) {
    enum { ROUNDS = 600 };
    int counts[37] = {0};
    Team *team = team_create();
    for (int round = 0; round < ROUNDS; round++) {
        team_resize(team, 1 + round / 20 % 4);
        team_run(team, COUNT_OF(counts), count_task, counts);
    }
    team_destroy(team);
    for (size_t task = 0; task < COUNT_OF(counts); task++)
        assert_int_equal(counts[task], ROUNDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_stay_utf8_when_cut),
        cmocka_unit_test(an_error_can_quote_itself),
        cmocka_unit_test(nearest_word_ignores_case),
        cmocka_unit_test(arena_aligns_measures_and_refuses_overflow),
        cmocka_unit_test(buffer_prints_any_length),
        cmocka_unit_test(normal_numbers_have_the_right_quantiles),
        cmocka_unit_test(quantiles_are_those_of_the_sorted_values),
        cmocka_unit_test(team_runs_each_task_once_while_resized),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
