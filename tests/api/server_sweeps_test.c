#include "tests/support/durability.h"

#define SWEEP(base, grid) "{\"base\": " base ", \"grid\": {" grid "}}"
#define TINY_ADAM_JOB "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 20}}"

TEST(a_row_has_the_mean_and_spread_over_seeds) {
    const char *body = SWEEP(TINY_ADAM_JOB, "\"seed\": [1, 2, 3], \"train.learning_rate\": [0.01, 0.001]");
    Response sweep = assert_status(http_post(ADMIN, body, "/sweeps?wait=100"), 201);
    int id = id_of(sweep);
    assert_int_equal(number_at(sweep, "states.succeeded"), 6);
    assert_int_equal(length_at(sweep, "jobs"), 6);
    assert_int_equal(length_at(sweep, "rows"), 2);
    json_t *row = json_incref(json_array_get(json_at(sweep.json, "rows"), 1));
    assert_near(json_number_value(json_object_get(json_at(row, "setting"), "train.learning_rate")), 0.001, 0);

    double sum = 0, squares = 0;
    for (size_t i = 0; i < 3; i++) {
        Response job = http_get(ADMIN, "/jobs/%d", (int)json_integer_value(json_array_get(json_at(row, "jobs"), i)));
        assert_int_equal(number_at(job, "spec.seed"), i + 1);
        assert_near(number_at(job, "spec.train.learning_rate"), 0.001, 0);
        sum += number_at(job, "result.data_rms");
        squares += pow(number_at(job, "result.data_rms"), 2);
    }
    assert_near(json_number_at(row, "results.data_rms.mean", NAN), sum / 3, 1e-12);
    assert_near(json_number_at(row, "results.data_rms.std", NAN), sqrt((squares - sum * sum / 3) / 2), 1e-9);
    json_decref(row);

    Response csv = http_get(ADMIN, "/sweeps/%d?format=csv", id);
    assert_contains(csv.text, "train.learning_rate,jobs,succeeded,ok,");
    assert_contains(csv.text, ",data_rms.mean,data_rms.std,");
    assert_contains(csv.text, "\n0.001,3,3,");
}

TEST(a_setting_cannot_act_as_a_formula) {
    int id = id_of(http_post(ADMIN, SWEEP(QUICK_JOB, "\"name\": [\"=1+1\"]"), "/sweeps?wait=100"));
    assert_contains(http_get(ADMIN, "/sweeps/%d?format=csv", id).text, "'=1+1");
}

TEST(a_sweep_is_made_whole_or_not_at_all) {
    Client *ada = daemon_add_user(DAEMON, "ada");
    assert_problem(http_post(ada, SWEEP(TINY_ADAM_JOB, "\"train.learning_rate\": [0.1, -1]"), "/sweeps"), 422,
                   "/grid/train.learning_rate", "-1");
    assert_problem(http_post(ada, SWEEP(QUICK_JOB, "\"trian.steps\": [1]"), "/sweeps"), 422, "/grid/trian.steps",
                   "\"train\"");
    assert_problem(http_post(ada, SWEEP(QUICK_JOB, "\"preset.x\": [1]"), "/sweeps"), 422, "/grid/preset.x", "path");
    assert_problem(http_post(ada, SWEEP(QUICK_JOB, "\"seed\": []"), "/sweeps"), 422, "/grid/seed", "at least 1");
    assert_problem(http_post(ada, SWEEP("{\"preset\": \"sprng\"}", "\"seed\": [1]"), "/sweeps"), 422, "/base/preset",
                   "\"spring\"");
    assert_problem(http_post(ada, SWEEP("3", "\"seed\": [1]"), "/sweeps"), 422, "/base", "spec");
#define TEN "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
    assert_problem(
        http_post(ada, SWEEP(QUICK_JOB, "\"a\": " TEN ", \"b\": " TEN ", \"c\": " TEN ", \"d\": " TEN ", \"e\": " TEN),
                  "/sweeps"),
        413, "/grid", "100000 jobs");
    http_patch(ADMIN, "{\"max_queued\": 9}", "/users/ada");
    assert_problem(http_post(ada, SWEEP(QUICK_JOB, "\"seed\": " TEN), "/sweeps"), 429, NULL, "max_queued");
    http_patch(ADMIN, "{\"max_queued\": 10, \"max_storage_bytes\": 3000}", "/users/ada");
    assert_problem(http_post(ada, SWEEP(QUICK_JOB, "\"seed\": " TEN), "/sweeps"), 429, NULL, "max_storage_bytes");
    assert_int_equal(length_at(http_get(ada, "/jobs"), "items"), 0);
    assert_int_equal(length_at(http_get(ada, "/sweeps"), "items"), 0);
}

TEST(a_sweep_is_paused_resumed_cancelled_and_deleted_as_one) {
    Client *emmy = daemon_add_user(DAEMON, "emmy");
    emmy->header = "Idempotency-Key: sweep";
    int id = id_of(http_post(emmy, SWEEP(ENDLESS_JOB, "\"seed\": " TEN), "/sweeps"));
    Response again = http_post(emmy, SWEEP(ENDLESS_JOB, "\"seed\": " TEN), "/sweeps");
    assert_int_equal(id_of(again), id);
    await_state(emmy, (int)json_integer_value(json_array_get(json_at(again.json, "jobs"), 0)), "running", 0);
    assert_int_equal(number_at(http_post(emmy, NULL, "/sweeps/%d/pause", id), "states.paused"), 10);
    assert_null(json_at(http_post(emmy, NULL, "/sweeps/%d/resume", id).json, "states.paused"));
    assert_int_equal(number_at(http_post(emmy, NULL, "/sweeps/%d/cancel", id), "states.cancelled"), 10);
    assert_contains(http_get(emmy, "/sweeps").text, "\"state\":\"cancelled\"");
    assert_int_equal(length_at(http_get(emmy, "/sweeps?state=cancelled"), "items"), 1);
    assert_int_equal(length_at(http_get(emmy, "/sweeps?state=queued,running"), "items"), 0);
    assert_status(http_delete(emmy, "/sweeps/%d", id), 204);
    assert_int_equal(length_at(http_get(emmy, "/jobs"), "items"), 0);
    assert_int_equal(number_at(http_get(emmy, "/me"), "storage_bytes"), 0);
}

TEST(a_shared_sweep_leaves_out_a_job_made_private) {
    Client *lise = daemon_add_user(DAEMON, "lise");
    Response sweep = http_post(ADMIN, SWEEP(QUICK_JOB, "\"name\": [\"secret\", \"open\"]"), "/sweeps?wait=100");
    int id = id_of(sweep), secret = (int)json_integer_value(json_array_get(json_at(sweep.json, "jobs"), 0));
    http_patch(ADMIN, "{\"shared\": true}", "/sweeps/%d", id);
    assert_int_equal(length_at(http_get(lise, "/sweeps/%d", id), "rows"), 2);
    http_patch(ADMIN, "{\"shared\": false}", "/jobs/%d", secret);
    assert_int_equal(length_at(http_get(lise, "/sweeps/%d", id), "rows"), 1);
    assert_int_equal(length_at(http_get(lise, "/jobs?sweep=%d", id), "items"), 1);
    assert_int_equal(length_at(http_get(ADMIN, "/sweeps/%d", id), "rows"), 2);
}

static int job_at(Response sweep, size_t index) {
    return (int)json_integer_value(json_array_get(json_at(sweep.json, "jobs"), index));
}

static void assert_last_name(Client *client, const char *sweep, const char *name) {
    Response made = assert_status(http_post(client, sweep, "/sweeps?wait=100"), 201);
    assert_string_equal(text_at(http_get(client, "/jobs/%d", job_at(made, length_at(made, "jobs") - 1)), "name"), name);
}

TEST(each_job_is_named_by_its_values) {
#define LONG_TAG "\"abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyzabcdefgh\""
    assert_last_name(ADMIN, SWEEP(QUICK_JOB, "\"constants.k\": [1, 2.5], \"tags\": [[]], \"seed\": [0, 1]"),
                     "spring (constants.k=2.5, seed=1)");
    assert_last_name(ADMIN, "{\"name\": \"Töne\", \"base\": " QUICK_JOB ", \"grid\": {\"seed\": [3, 4]}}",
                     "Töne (seed=4)");
    assert_last_name(ADMIN, SWEEP(QUICK_JOB, "\"tags\": [[], [" LONG_TAG ", " LONG_TAG "]]"), "spring (2 of 2)");
    assert_last_name(ADMIN, SWEEP(QUICK_JOB, "\"name\": [\"a\", \"b\"]"), "b");
}

static Buffer seeds_of(const char *base, int count) {
    Buffer sweep = {0};
    buffer_printf(&sweep, "{\"base\": %s, \"grid\": {\"seed\": [0", base);
    for (int seed = 1; seed < count; seed++)
        buffer_printf(&sweep, ",%d", seed);
    buffer_puts(&sweep, "]}}");
    return sweep;
}

TEST(a_sweep_that_fails_after_some_batches_leaves_nothing) {
    Client *marie = daemon_add_user(DAEMON, "marie");
    Buffer sweep = seeds_of(QUICK_JOB, 1200);
    int id = id_of(http_post(marie, sweep.data, "/sweeps"));
    assert_int_equal(length_at(http_post(marie, NULL, "/sweeps/%d/cancel", id), "jobs"), 1200);
    double bytes =
        number_at(http_get(marie, "/jobs/%d", job_at(http_get(marie, "/sweeps/%d", id), 1199)), "storage_bytes");
    assert_status(http_delete(marie, "/sweeps/%d", id), 204);
    char quota[64];
    snprintf(quota, sizeof quota, "{\"max_storage_bytes\": %.0f}", 700 * bytes);
    http_patch(ADMIN, quota, "/users/marie");
    assert_problem(http_post(marie, sweep.data, "/sweeps"), 429, NULL, "max_storage_bytes");
    assert_int_equal(length_at(http_get(marie, "/jobs?owner=marie"), "items"), 0);
    assert_int_equal(number_at(http_get(marie, "/me"), "storage_bytes"), 0);
    assert_store_is_sound(DAEMON);
    buffer_free(&sweep);
}

TEST(a_starting_model_is_stored_and_charged_once_and_outlives_its_job) {
    Daemon *daemon = daemon_start("--cores 1");
    Client *admin = daemon->admin;
    int source = id_of(run_job(admin, TINY_ADAM_JOB));
    size_t size = http_get(admin, "/jobs/%d/checkpoints/best", source).size;
    char base[128];
    snprintf(base, sizeof base, "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 5}, \"init\": {\"job\": %d}}",
             source);
    Buffer expected = job_record(admin, submit(admin, "%s", base)), sweep = seeds_of(base, 3);
    int blocker = submit(admin, ENDLESS_JOB);
    Response made = http_post(admin, sweep.data, "/sweeps");
    int id = id_of(made), first = job_at(made, 0), second = first + 1, third = first + 2;
    double alone = number_at(http_get(admin, "/jobs/%d", second), "storage_bytes");
    assert_int_equal(number_at(http_get(admin, "/jobs/%d", first), "storage_bytes"), alone + (double)size);
    assert_int_equal(store_number(daemon, "SELECT count(DISTINCT init) FROM jobs"), 1);

    assert_status(http_delete(admin, "/jobs/%d", source), 204);
    assert_int_equal(number_at(http_post(admin, NULL, "/jobs/%d/cancel", second), "storage_bytes"), alone);
    assert_status(http_delete(admin, "/jobs/%d", blocker), 204);
    assert_job_ends_as(admin, first, &expected);
    assert_string_equal(text_at(await_job(admin, third), "state"), "succeeded");
    assert_store_is_sound(daemon);
    assert_status(http_delete(admin, "/sweeps/%d", id), 204);
    assert_status(http_delete(admin, "/jobs/%d", source + 1), 204);
    assert_int_equal(store_number(daemon, "SELECT (SELECT count(*) FROM blobs) + total(stored_bytes) FROM users"), 0);
    buffer_free(&expected);
    buffer_free(&sweep);
    daemon_destroy(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_has_the_mean_and_spread_over_seeds),
        cmocka_unit_test(a_setting_cannot_act_as_a_formula),
        cmocka_unit_test(a_sweep_is_made_whole_or_not_at_all),
        cmocka_unit_test(a_sweep_is_paused_resumed_cancelled_and_deleted_as_one),
        cmocka_unit_test(a_shared_sweep_leaves_out_a_job_made_private),
        cmocka_unit_test(each_job_is_named_by_its_values),
        cmocka_unit_test(a_sweep_that_fails_after_some_batches_leaves_nothing),
        cmocka_unit_test(a_starting_model_is_stored_and_charged_once_and_outlives_its_job),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
