// Names, tags and searches in any alphabet, and specs as their users wrote them.
#include "tests/support/daemon.h"

static size_t count_listed(Client *client, const char *path) {
    return length_at(http_get(client, "%s", path), "items");
}

TEST(search_and_tags_ignore_case_in_any_alphabet) {
    submit(ADMIN, "{\"preset\": \"spring\", \"name\": \"Große Ωmega 100%%\", \"tags\": [\"Été\", \"Lab\"]}");
    submit(ADMIN, QUICK_JOB);
    upload(ADMIN, TEXT_BYTES(DECAY_TABLE), "name=%D0%96%D1%83%D0%BA");
    http_post(ADMIN, "{\"name\": \"ÅNGSTRÖM\", \"base\": " QUICK_JOB ", \"grid\": {\"seed\": [1]}}", "/sweeps");
    const char *found[] = {"/jobs?q=GROSSE",           "/jobs?q=%CF%89MEGA",        "/jobs?q=%25",
                           "/jobs?tag=%C3%A9T%C3%89",  "/jobs?tag=e%CC%81te%CC%81", "/jobs?tag=lab",
                           "/datasets?q=%D0%B6%D0%A3", "/sweeps?q=%C3%A5ng"};
    for (size_t i = 0; i < COUNT_OF(found); i++)
        require(count_listed(ADMIN, found[i]) == 1, "%s", found[i]);
    assert_int_equal(count_listed(ADMIN, "/jobs?tag=ete"), 0);
    assert_int_equal(count_listed(ADMIN, "/jobs?q=_"), 0);
}

TEST(a_job_is_found_by_its_number_if_it_may_be_seen) {
    int job = submit(ADMIN, QUICK_JOB);
    assert_int_equal(
        json_number_at(json_array_get(json_at(http_get(ADMIN, "/jobs?q=%d", job).json, "items"), 0), "id", 0), job);
    assert_int_equal(length_at(http_get(ADMIN, "/jobs?q=%%23%d", job), "items"), 1);
    assert_int_equal(length_at(http_get(ADMIN, "/jobs?q=%dx", job), "items"), 0);
    assert_int_equal(length_at(http_get(daemon_add_user(DAEMON, "ada"), "/jobs?q=%d", job), "items"), 0);
}

TEST(a_user_may_be_named_in_any_alphabet) {
    Response made = assert_status(http_post(ADMIN, "{\"name\": \"Jose\\u0301\"}", "/users"), 201);
    assert_string_equal(text_at(made, "name"), "José");
    assert_contains(made.headers, "/users/Jos%C3%A9\r\n");
    Client *jose = daemon_client(DAEMON, text_at(made, "token"));
    submit(jose, QUICK_JOB);
    assert_status(http_get(jose, "/users/JOS%%C3%%89/tokens"), 200);
    assert_int_equal(count_listed(ADMIN, "/jobs?owner=jos%C3%89"), 1);
    assert_status(http_post(ADMIN, "{\"name\": \"JOSÉ\"}", "/users"), 409);
    assert_status(http_post(ADMIN, "{\"name\": \"अमिता\"}", "/users"), 201);
    const char *refused[] = {"{\"name\": \"a/b\"}", "{\"name\": \"a\\u202eb\"}", "{\"name\": \"\\u3164\"}",
                             "{\"name\": \"\\u0301a\"}", "{\"name\": \"a\\nb\"}"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_problem(http_post(ADMIN, refused[i], "/users"), 422, "/name", "letter");
}

TEST(a_job_keeps_the_spec_that_was_given) {
    Response job = run_job(ADMIN, DATASET_JOB, upload(ADMIN, TEXT_BYTES(DECAY_TABLE), NULL));
    assert_non_null(json_at(job.json, "spec.train"));
    assert_int_equal(json_object_size(json_at(job.json, "given_spec")), 4);
    assert_int_equal(json_object_size(json_at(job.json, "given_spec.data")), 2);
    assert_int_equal(length_at(run_job(ADMIN, QUICK_JOB), "given_spec.equations"), 1);
}

TEST(an_integer_past_64_bits_is_a_number) {
    Response job = run_job(
        ADMIN, "{\"kind\": \"pinn\", \"equations\": [\"x' = -x*n/2.6867e19\"], \"seed\": 3,"
               " \"constants\": {\"n\": 26867000000000000000}, \"conditions\": [\"x(0) = 1\"], \"domain\": [0, 1]}");
    assert_near(number_at(job, "given_spec.constants.n"), 2.6867e19, 0);
    assert_true(json_is_integer(json_at(job.json, "given_spec.seed")));
    Response predicted = http_post(ADMIN, "{\"t\": [1]}", "/jobs/%d/predict", id_of(job));
    assert_contains(predicted.text, "0.3678");
    assert_problem(http_get(ADMIN, "/jobs?before=26867000000000000000"), 422, "/before", "before");
    assert_problem(http_post(ADMIN, "{\"preset\": \"spring\", \"seed\": 26867000000000000000}", "/jobs"), 422, "/seed",
                   "seed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(search_and_tags_ignore_case_in_any_alphabet),
        cmocka_unit_test(a_job_is_found_by_its_number_if_it_may_be_seen),
        cmocka_unit_test(a_user_may_be_named_in_any_alphabet),
        cmocka_unit_test(a_job_keeps_the_spec_that_was_given),
        cmocka_unit_test(an_integer_past_64_bits_is_a_number),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
