// Uploads, and the space they take.
#include <stdio.h>
#include <sys/stat.h>

#include "tests/support/durability.h"

static Buffer large_table(void) {
    Buffer table = {0};
    buffer_puts(&table, "t,note\n");
    for (int row = 0; row < 30000; row++)
        buffer_printf(&table, "%d,n%0200d\n", row, row);
    return table;
}

static off_t database_bytes(const Daemon *daemon) {
    off_t total = 0;
    for (int log = 0; log < 2; log++) {
        char path[128];
        struct stat file;
        snprintf(path, sizeof path, "%s/fieldwork.db%s", daemon->data, log ? "-wal" : "");
        total += stat(path, &file) == 0 ? file.st_size : 0;
    }
    return total;
}

TEST(an_upload_is_summarised_and_its_name_stays_text) {
    int id =
        upload(ADMIN, TEXT_BYTES("Zeit;L\xe4nge\r\n0;1,5\r\n1;2,5\r\n"), "encoding=latin1&name=a%22%0D%0AX:+b.csv");
    Response dataset = http_get(ADMIN, "/datasets/%d", id);
    assert_int_equal(number_at(dataset, "rows"), 2);
    assert_contains(dataset.text, "\"columns\":[\"Zeit\",\"Länge\"]");
    assert_string_equal(text_at(dataset, "name"), "a\"\r\nX: b.csv");
    assert_contains(http_get(ADMIN, "/datasets/%d/file", id).headers, "filename=\"a___X__b.csv\"\r\n");
    assert_string_equal(text_at(http_patch(ADMIN, "{\"name\": \"rod\"}", "/datasets/%d", id), "name"), "rod");
    assert_int_equal(length_at(http_get(ADMIN, "/datasets?q=rod"), "items"), 1);
}

TEST(a_bad_file_is_refused_and_leaves_nothing) {
    Client *ada = daemon_add_user(DAEMON, "ada");
    assert_problem(http_post(ada, "", "/datasets"), 422, NULL, "empty");
    assert_problem(http_post(ada, "t,x\n0,1\n1,\xff\n", "/datasets"), 422, "/encoding", "ine 3");
    Buffer table = large_table();
    buffer_puts(&table, "1,\xff\n");
    assert_problem(http_send(ada, "POST", "/datasets?encoding=UTF-8", buffer_bytes(&table)), 422, "/encoding",
                   "ine 30002");
    buffer_free(&table);
    assert_int_equal(store_number(DAEMON, "SELECT count(*) FROM blobs WHERE size > 1000"), 0);
    assert_int_equal(length_at(http_get(ada, "/datasets"), "items"), 0);
    assert_int_equal(number_at(http_get(ada, "/me"), "storage_bytes"), 0);
}

TEST(a_large_file_comes_back_whole_and_its_space_is_given_back) {
    off_t before = database_bytes(DAEMON);
    Buffer table = large_table();
    int id = upload(ADMIN, buffer_bytes(&table), NULL);
    Response file = http_get(ADMIN, "/datasets/%d/file", id);
    assert_int_equal(file.size, table.size);
    assert_true(memcmp(file.text, table.data, table.size) == 0);
    assert_true(database_bytes(DAEMON) > (off_t)table.size);
    assert_status(http_delete(ADMIN, "/datasets/%d", id), 204);
    assert_true(database_bytes(DAEMON) <= before);
    buffer_free(&table);
}

TEST(a_dataset_stays_only_while_a_job_needs_it) {
    int dataset = upload(ADMIN, TEXT_BYTES(DECAY_TABLE), NULL);
    int blockers[] = {submit(ADMIN, ENDLESS_JOB), submit(ADMIN, ENDLESS_JOB)};
    int job = submit(ADMIN, DATASET_JOB, dataset);
    assert_problem(http_delete(ADMIN, "/datasets/%d", dataset), 409, NULL, "1 unfinished job");
    for (size_t i = 0; i < COUNT_OF(blockers); i++)
        http_delete(ADMIN, "/jobs/%d", blockers[i]);
    assert_near(number_at(await_job(ADMIN, job), "result.unknowns.k.value"), 1, 1e-4);
    assert_status(http_delete(ADMIN, "/datasets/%d", dataset), 204);
    assert_status(http_get(ADMIN, "/jobs/%d/plot.svg", job), 200);
}

TEST(the_storage_quota_refuses_uploads_and_pauses_jobs_until_there_is_room) {
    Client *emmy = daemon_add_user(DAEMON, "emmy");
    http_patch(ADMIN, "{\"max_storage_bytes\": 2000}", "/users/emmy");
    Buffer table = large_table();
    assert_problem(http_send(emmy, "POST", "/datasets", buffer_bytes(&table)), 429, NULL, "max_storage_bytes");
    emmy->header = "Transfer-Encoding: chunked";
    assert_problem(http_send(emmy, "POST", "/datasets", buffer_bytes(&table)), 429, NULL, "max_storage_bytes");
    emmy->header = NULL;
    buffer_free(&table);

    int job = submit(emmy, QUICK_JOB);
    assert_contains(text_at(await_state(emmy, job, "paused", 0), "error.detail"), "quota");
    http_patch(ADMIN, "{\"max_storage_bytes\": null}", "/users/emmy");
    Response finished = await_job(emmy, job);
    assert_string_equal(text_at(finished, "state"), "succeeded");
    assert_true(json_is_null(json_at(finished.json, "error")));
    http_delete(emmy, "/jobs/%d", job);
    assert_int_equal(number_at(http_get(emmy, "/me"), "storage_bytes"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upload_is_summarised_and_its_name_stays_text),
        cmocka_unit_test(a_bad_file_is_refused_and_leaves_nothing),
        cmocka_unit_test(a_large_file_comes_back_whole_and_its_space_is_given_back),
        cmocka_unit_test(a_dataset_stays_only_while_a_job_needs_it),
        cmocka_unit_test(the_storage_quota_refuses_uploads_and_pauses_jobs_until_there_is_room),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
