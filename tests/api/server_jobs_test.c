// Submitting, listing, changing and reading jobs.
#include <stdio.h>

#include "tests/support/daemon.h"

#define SHORT_ADAM_JOB                                                                                                 \
    "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 3000, \"log_every\": 1, \"snapshot_every\": 1000}}"

static int first_id(Response list) {
    return (int)json_number_at(json_array_get(json_at(list.json, "items"), 0), "id", 0);
}

TEST(a_job_runs_and_its_spec_can_be_sent_again) {
    Response job = assert_status(http_post(ADMIN, QUICK_JOB, "/jobs?wait=100"), 201);
    char location[64];
    snprintf(location, sizeof location, "Location: /jobs/%d\r\n", id_of(job));
    assert_contains(job.headers, location);
    assert_string_equal(text_at(job, "state"), "succeeded");
    assert_string_equal(text_at(job, "owner"), "admin");
    assert_true(strcmp(text_at(job, "created_at"), text_at(job, "started_at")) <= 0);
    assert_true(strcmp(text_at(job, "started_at"), text_at(job, "finished_at")) <= 0);

    json_t *spec = json_incref(json_at(job.json, "spec"));
    Buffer text = {0};
    json_write(&text, spec);
    assert_true(json_equal(json_at(run_job(ADMIN, "%s", text.data).json, "spec"), spec));
    buffer_free(&text);
    json_decref(spec);
}

TEST(mistakes_are_named_and_nothing_is_stored) {
    int newest = first_id(http_get(ADMIN, "/jobs"));
    assert_problem(http_post(ADMIN, "{\"preset\": ", "/jobs"), 400, NULL, "line 1");
    assert_problem(http_post(ADMIN, "", "/jobs"), 400, NULL, "empty");
    assert_problem(http_post(ADMIN, "[]", "/jobs"), 422, NULL, "object");
    assert_problem(http_post(ADMIN, "{\"preset\": \"spring\", \"sed\": 1}", "/jobs"), 422, "/sed", "\"seed\"");
    assert_problem(http_post(ADMIN, "{\"preset\": \"spring\", \"init\": {\"job\": 999}}", "/jobs"), 422, "/init/job",
                   "no job 999");
    assert_problem(http_post(ADMIN, QUICK_JOB, "/jobs?wait=301"), 422, "/wait", "at most 300");
    assert_problem(http_post(ADMIN, QUICK_JOB, "/jobs?wiat=1"), 422, "/wiat", "\"wait\"");
    assert_int_equal(first_id(http_get(ADMIN, "/jobs")), newest);
}

TEST(odd_paths_and_parameters_get_problem_documents) {
    const char *const paths[] = {"/nothing",       "/jobs/x",
                                 "/jobs/1%00",     "/jobs/99999999999999999999",
                                 "/jobs//metrics", "/assets/../../schema/001_initial.sql"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_problem(http_get(ADMIN, "%s", paths[i]), 404, NULL, "no such");
    assert_contains(assert_problem(http_call(ADMIN, "PUT", "{}", "/jobs"), 405, NULL, "POST").headers,
                    "Allow: POST, GET");
    assert_problem(http_get(ADMIN, "/jobs/1/cancel"), 405, NULL, "POST");
    assert_problem(http_get(ADMIN, "/jobs?limit=many"), 422, "/limit", "whole number");
    assert_problem(http_get(ADMIN, "/jobs?state=done"), 422, "/state/0", "\"succeeded\"");
    assert_problem(http_get(ADMIN, "/jobs?q=%%FF"), 422, NULL, "UTF-8");
    assert_problem(http_get(ADMIN, "/jobs?tag=a&tag=b"), 422, NULL, "twice");
}

TEST(lists_are_filtered_and_paged) {
    Client *ada = daemon_add_user(DAEMON, "ada");
    const char *const names[] = {"100% Damped", "1000 damped", "x' OR 1=1 --", "a_b", "axb"};
    int ids[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ids[i] =
            id_of(run_job(ada, "{\"preset\": \"spring\", \"name\": \"%s\", \"tags\": [\"t%zu\"]}", names[i], i % 2));
    const struct {
        const char *query;
        size_t count;
    } cases[] = {{"", 5},
                 {"q=DAMPED", 2},
                 {"q=0%25", 1},
                 {"q=a_b", 1},
                 {"q='+OR", 1},
                 {"tag=t1", 2},
                 {"tag=t", 0},
                 {"kind=pinn", 5},
                 {"kind=aether", 0},
                 {"state=failed", 0},
                 {"owner=ADA", 5},
                 {"owner=admin", 0},
                 {"state=queued,succeeded&tag=t0", 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        require(length_at(http_get(ada, "/jobs?%s", cases[i].query), "items") == cases[i].count, "%s", cases[i].query);

    assert_int_equal(length_at(http_get(ada, "/jobs?limit=5000"), "items"), 5);
    Response page = http_get(ada, "/jobs?limit=3");
    assert_int_equal(first_id(page), ids[4]);
    page = http_get(ada, "/jobs?limit=2&before=%d", (int)number_at(page, "next"));
    assert_int_equal(first_id(page), ids[1]);
    assert_true(json_is_null(json_at(page.json, "next")));
}

TEST(a_list_leaves_out_long_specs) {
    Buffer numbers = {0};
    for (int i = 1; i <= 700; i++)
        buffer_printf(&numbers, ",%.6f", i / 700.0);
    int job = id_of(run_job(ADMIN,
                            "{\"kind\": \"pinn\", \"equations\": [\"x' = 1\"], \"data\": {\"t\": [0%s], \"x\": [0%s]}}",
                            numbers.data, numbers.data));
    buffer_free(&numbers);
    assert_contains(http_get(ADMIN, "/jobs?limit=1").text, "\"spec\":null");
    assert_int_equal(length_at(http_get(ADMIN, "/jobs/%d", job), "spec.data.t"), 701);
}

TEST(labels_change_one_at_a_time) {
    int job = id_of(run_job(ADMIN, QUICK_JOB));
    http_patch(ADMIN, "{\"name\": \"<µ>\\n\\\"\", \"tags\": [\"a\", \"ü\"]}", "/jobs/%d", job);
    Response edited = assert_status(http_patch(ADMIN, "{\"shared\": true}", "/jobs/%d", job), 200);
    assert_string_equal(text_at(edited, "name"), "<µ>\n\"");
    assert_contains(edited.text, "\"tags\":[\"a\",\"ü\"],\"shared\":true");
    assert_int_equal(first_id(http_get(ADMIN, "/jobs?tag=%%C3%%BC")), job);
    assert_contains(http_patch(ADMIN, "{\"name\": null}", "/jobs/%d", job).text, "\"name\":null");
    assert_problem(http_patch(ADMIN, "{\"state\": \"failed\"}", "/jobs/%d", job), 422, "/state", "not known");
}

TEST(metrics_are_chosen_thinned_and_followed) {
    int job = id_of(run_job(ADMIN, SHORT_ADAM_JOB));
    Response all = http_get(ADMIN, "/jobs/%d/metrics?max_points=0", job);
    assert_int_equal(length_at(all, "series.loss.value"), 3000);
    assert_int_equal(number_at(all, "cursor"), 3000);
    assert_in_range(length_at(http_get(ADMIN, "/jobs/%d/metrics", job), "series.loss.step"), 1000, 2000);
    Response newer = http_get(ADMIN, "/jobs/%d/metrics?after=2998&names=loss", job);
    assert_int_equal(json_object_size(json_at(newer.json, "series")), 1);
    assert_contains(newer.text, "\"step\":[2999,3000]");
    assert_int_equal(length_at(http_get(ADMIN, "/jobs/%d/metrics?after=3000&wait=300", job), "series.loss.step"), 0);
    Response csv = http_get(ADMIN, "/jobs/%d/metrics?format=csv&names=loss&after=2999", job);
    assert_contains(csv.headers, "text/csv");
    assert_contains(csv.text, "step,loss\n3000,");
}

TEST(a_wait_for_metrics_gives_each_point_once) {
    int job = submit(ADMIN, ENDLESS_JOB);
    double cursor = number_at(http_get(ADMIN, "/jobs/%d/metrics?wait=100", job), "cursor");
    assert_true(cursor > 0);
    Response next = http_get(ADMIN, "/jobs/%d/metrics?wait=100&max_points=0&after=%.0f", job, cursor);
    assert_int_equal(json_integer_value(json_array_get(json_at(next.json, "series.loss.step"), 0)),
                     1000 * (floor(cursor / 1000) + 1));
    assert_true(number_at(http_get(ADMIN, "/jobs/%d?wait=0.01", job), "progress.seconds_left") > 0);

    Response cancelled = assert_status(http_post(ADMIN, NULL, "/jobs/%d/cancel", job), 200);
    assert_string_equal(text_at(cancelled, "state"), "cancelled");
    assert_true(number_at(http_get(ADMIN, "/jobs/%d/metrics", job), "cursor") > cursor);
    assert_problem(http_post(ADMIN, NULL, "/jobs/%d/cancel", job), 409, NULL, "cancelled");
    assert_problem(http_post(ADMIN, NULL, "/jobs/%d/resume", job), 409, NULL, "only a paused job");
}

TEST(checkpoints_and_snapshots_are_served_and_queried) {
    int job = id_of(run_job(ADMIN, SHORT_ADAM_JOB));
    assert_contains(http_get(ADMIN, "/jobs/%d/snapshots", job).text,
                    "[{\"step\":3000},{\"step\":2000},{\"step\":1000}]");
    assert_contains(http_get(ADMIN, "/jobs/%d/snapshots?before=3000&limit=1", job).text,
                    "[{\"step\":2000}],\"next\":2000");
    assert_contains(http_get(ADMIN, "/jobs/%d/checkpoints", job).text, "{\"step\":3000,\"latest\":true");
    Response file = assert_status(http_get(ADMIN, "/jobs/%d/checkpoints/latest", job), 200);
    assert_contains(file.headers, "step-3000.safetensors");
    assert_int_equal(file.text[8], '{');
    assert_status(http_get(ADMIN, "/jobs/%d/checkpoints/best", job), 200);
    assert_status(http_get(ADMIN, "/jobs/%d/checkpoints/1000", job), 200);
    assert_problem(http_get(ADMIN, "/jobs/%d/checkpoints/1001", job), 404, NULL, "no snapshot");
    assert_problem(http_get(ADMIN, "/jobs/%d/checkpoints/last", job), 404, NULL, "latest");

    assert_int_equal(number_at(http_get(ADMIN, "/jobs/%d/predictions?step=1000", job), "step"), 1000);
    assert_contains(http_get(ADMIN, "/jobs/%d/predictions?format=csv", job).headers, "text/csv");
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg", job).headers, "default-src 'none'");
    assert_int_equal(length_at(http_post(ADMIN, "{\"t\": [0.1, 0.2]}", "/jobs/%d/predict", job), "x"), 2);
    assert_problem(http_post(ADMIN, "{\"t\": ", "/jobs/%d/predict", job), 400, NULL, "JSON");
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions?stp=1", job), 422, "/stp", "\"step\"");
    assert_problem(http_get(ADMIN, "/jobs/%d/field", job), 404, NULL, "GET predictions");
}

TEST(init_is_copied_on_submission) {
    int source = id_of(run_job(ADMIN, SHORT_ADAM_JOB));
    double untrained = json_number_value(
        json_array_get(json_at(http_get(ADMIN, "/jobs/%d/metrics", source).json, "series.loss.value"), 0));
    int job =
        submit(ADMIN, "{\"preset\": \"spring-tutorial\", \"init\": {\"job\": %d}, \"train\": {\"steps\": 1}}", source);
    assert_status(http_delete(ADMIN, "/jobs/%d", source), 204);
    assert_problem(http_get(ADMIN, "/jobs/%d/metrics", source), 404, NULL, "no job");
    assert_string_equal(text_at(await_job(ADMIN, job), "state"), "succeeded");
    Response metrics = http_get(ADMIN, "/jobs/%d/metrics", job);
    assert_true(json_number_value(json_array_get(json_at(metrics.json, "series.loss.value"), 0)) < untrained);
}

TEST(a_failure_in_training_is_the_jobs_error) {
    int job = submit(ADMIN, "{\"preset\": \"spring-tutorial\", \"equations\": [\"x' = log(-1 - x*x)\"]}");
    Response failed = await_job(ADMIN, job);
    assert_string_equal(text_at(failed, "state"), "failed");
    assert_contains(text_at(failed, "error.detail"), "step");
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions", job), 409, NULL, "no checkpoint");
}

TEST(a_repeated_key_makes_one_job) {
    ADMIN->header = "Idempotency-Key: one";
    int job = submit(ADMIN, "{\"preset\": \"spring\", \"seed\": 4}");
    await_job(ADMIN, job);
    daemon_restart(DAEMON);
    assert_int_equal(submit(ADMIN, "{\"seed\":4,\"preset\":\"spring\"}"), job);
    assert_problem(http_post(ADMIN, QUICK_JOB, "/jobs"), 422, NULL, "different request");
    Client *other = daemon_add_user(DAEMON, "emmy");
    other->header = ADMIN->header;
    assert_int_not_equal(submit(other, QUICK_JOB), job);
    ADMIN->header = NULL;
}

TEST(ids_are_not_reused) {
    int job = submit(ADMIN, ENDLESS_JOB);
    await_state(ADMIN, job, "running", 0);
    assert_status(http_delete(ADMIN, "/jobs/%d", job), 204);
    assert_int_equal(submit(ADMIN, QUICK_JOB), job + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_runs_and_its_spec_can_be_sent_again),
        cmocka_unit_test(mistakes_are_named_and_nothing_is_stored),
        cmocka_unit_test(odd_paths_and_parameters_get_problem_documents),
        cmocka_unit_test(lists_are_filtered_and_paged),
        cmocka_unit_test(a_list_leaves_out_long_specs),
        cmocka_unit_test(labels_change_one_at_a_time),
        cmocka_unit_test(metrics_are_chosen_thinned_and_followed),
        cmocka_unit_test(a_wait_for_metrics_gives_each_point_once),
        cmocka_unit_test(checkpoints_and_snapshots_are_served_and_queried),
        cmocka_unit_test(init_is_copied_on_submission),
        cmocka_unit_test(a_failure_in_training_is_the_jobs_error),
        cmocka_unit_test(a_repeated_key_makes_one_job),
        cmocka_unit_test(ids_are_not_reused),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
