#include "api/jobs/spec.h"
#include "api/spec/json.h"
#include "core/base/random.h"
#include "tests/support/test.h"

static const Option COLUMN[] = {{.type = OPTION_INTEGER, .min = 1}, {.type = OPTION_STRING}, {0}};
static const Option SAMPLE = {.type = OPTION_NUMBER, .nullable = true};
static const Option TRAIN[] = {
    {"steps", OPTION_INTEGER, "Steps.", "100", .min = 1, .max = 1e6, .excludes = "epochs"},
    {"epochs", OPTION_INTEGER, "Epochs.", .min = 1, .excludes = "steps"},
    {"rate", OPTION_NUMBER, "Rate.", "0.1", .positive = true},
    {"loss", OPTION_STRING, "Loss.", .choices = (const char *const[]){"mse", "robust", NULL}},
    {0},
};
static const Option MEMBERS[] = {
    {"column", OPTION_EITHER, "A name or a position.", .required = true, .members = COLUMN},
    {"series", OPTION_OBJECT, "By name.", .members = TRAIN + 3,
     .item = &(const Option){.type = OPTION_LIST, .max = 3, .item = &SAMPLE}},
    {"train", OPTION_OBJECT, "Training.", "{}", .members = TRAIN},
    {0},
};
static const Option SPEC = {.type = OPTION_OBJECT, .members = MEMBERS};

static json_t *parse(const char *text) {
    Error error = {0};
    json_t *value = json_parse((Bytes){text, strlen(text)}, &error);
    require(value, "%s", error.message);
    return value;
}

// Releases `value`.
static void assert_written(json_t *value, const char *expected) {
    Buffer text = {0};
    json_write(&text, value);
    assert_string_equal(text.data, expected);
    buffer_free(&text);
    json_decref(value);
}

TEST(defaults_are_filled_and_whole_numbers_become_integers) {
    json_t *spec = parse("{\"column\": 2.0, \"series\": {\"x\": [1, null], \"y\": null}}");
    Error error = {0};
    assert_succeeds(option_check(&SPEC, spec, &error), error);
    assert_true(json_is_integer(json_at(spec, "column")));
    assert_written(spec, "{\"column\":2,\"series\":{\"x\":[1,null]},\"train\":{\"steps\":100,\"rate\":0.1}}");
}

TEST(refusals_name_the_field_and_the_cause) {
    static const struct {
        const char *spec, *pointer, *message;
    } cases[] = {
        {"[]", "", "the body must be an object, not a list"},
        {"{}", "/column", "column is missing. A name or a position."},
        {"{\"column\": 1.5}", "/column", "column must be a whole number or a string, not 1.5"},
        {"{\"column\": 1e300}", "/column", "column is too large for a whole number"},
        {"{\"colum\": 1}", "/colum", "colum is not known; did you mean \"column\"?"},
        {"{\"steps\": 1}", "/steps", "steps is not known here; did you mean \"steps\" inside \"train\"?"},
        {"{\"train\": {\"rate\": 0}}", "/train/rate", "train.rate must be above 0, not 0"},
        {"{\"train\": {\"steps\": 1e7}}", "/train/steps", "train.steps must be at most 1000000, not 10000000"},
        {"{\"train\": {\"loss\": \"l1\"}}", "/train/loss", "train.loss must be \"mse\" or \"robust\", not \"l1\""},
        {"{\"train\": {\"steps\": 1, \"epochs\": 1}}", "/train/steps",
         "train.steps and \"epochs\" are alternatives; give one"},
        {"{\"series\": {\"los\": \"mse\"}}", "/series/los", "series.los is not known; did you mean \"loss\"?"},
        {"{\"series\": {\"a/b\": [1, \"2\"]}}", "/series/a~1b/1", "series.a/b[1] must be a number, not \"2\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *spec = parse(cases[i].spec);
        Error error = {0};
        assert_false(option_check(&SPEC, spec, &error));
        assert_string_equal(error.message, cases[i].message);
        assert_string_equal(error.pointer, cases[i].pointer);
        json_decref(spec);
    }
}

TEST(a_patch_replaces_alternatives_and_removes_nulls) {
    json_t *target = parse("{\"column\": 1, \"train\": {\"steps\": 5, \"rate\": 2}}");
    json_t *patch = parse("{\"column\": null, \"train\": {\"epochs\": 3}, \"series\": {\"x\": [null]}}");
    Error error = {0};
    assert_succeeds(option_merge(&SPEC, target, patch, &error), error);
    assert_written(target, "{\"train\":{\"rate\":2,\"epochs\":3},\"series\":{\"x\":[null]}}");
    json_decref(patch);
}

TEST(schemas_follow_the_declaration) {
    assert_written(
        option_schema(&TRAIN[0]),
        "{\"description\":\"Steps.\",\"type\":\"integer\",\"minimum\":1,\"maximum\":1000000,\"default\":100}");
    assert_written(option_schema(&MEMBERS[0]), "{\"description\":\"A name or a position.\",\"anyOf\":[{\"type\":"
                                               "\"integer\",\"minimum\":1},{\"type\":\"string\"}]}");
}

TEST(numbers_are_short_and_read_back_exactly) {
    const double values[] = {0.1, NAN, 1e-7, 100000, 12345678901234567890.0};
    assert_written(json_finite_list(values, COUNT_OF(values)), "[0.1,null,1e-07,100000,12345678901234567168.0]");
    Random random = random_seeded(3, 0);
    for (int i = 0; i < 2000; i++) {
        double value = random_normal(&random) * pow(10, random_uniform(&random, -30, 30));
        Buffer text = {0};
        json_write_number(&text, value);
        json_t *read = parse(text.data);
        assert_true(json_number_value(read) == value);
        json_decref(read);
        buffer_free(&text);
    }
}

TEST(text_is_escaped_and_a_bom_is_skipped) {
    assert_written(parse("\xEF\xBB\xBF[\"a\\\"\\\\\\nµ\"]"), "[\"a\\\"\\\\\\u000aµ\"]");
}

TEST(malformed_json_names_the_line) {
    const char *text = "{\"a\": 1,\n\"a\": 2}";
    Error error = {0};
    assert_null(json_parse((Bytes){text, strlen(text)}, &error));
    assert_int_equal(error.code, ERROR_MALFORMED);
    assert_contains(error.message, "line 2");
    assert_contains(error.message, "duplicate");
}

TEST(dense_intervals_keep_their_start_and_their_cap) {
    static const struct {
        int64_t every, steps, expected;
    } cases[] = {{10, 2000, 200}, {10, 2010, 150}, {1, 100000, 200}, {0, 100, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t count = 0;
        for (int64_t step = 1; step <= cases[i].steps; step++)
            count += spec_interval_due(step, cases[i].every, cases[i].steps, SPEC_MAX_SNAPSHOTS);
        assert_int_equal(count, cases[i].expected);
    }
    assert_true(spec_interval_due(100, 1, 100000, SPEC_MAX_SNAPSHOTS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_filled_and_whole_numbers_become_integers),
        cmocka_unit_test(refusals_name_the_field_and_the_cause),
        cmocka_unit_test(a_patch_replaces_alternatives_and_removes_nulls),
        cmocka_unit_test(schemas_follow_the_declaration),
        cmocka_unit_test(numbers_are_short_and_read_back_exactly),
        cmocka_unit_test(text_is_escaped_and_a_bom_is_skipped),
        cmocka_unit_test(malformed_json_names_the_line),
        cmocka_unit_test(dense_intervals_keep_their_start_and_their_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
