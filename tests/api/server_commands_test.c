// The command line: starting, refusing to start, TLS, tokens and backups.
#include <sqlite3.h>
#include <stdio.h>

#include "tests/support/daemon.h"

static Buffer output;

#define assert_refused(reason, ...)                                                                                    \
    do {                                                                                                               \
        assert_in_range(run_shell(&output, "timeout 60 $FIELDWORKD " __VA_ARGS__), 1, 2);                              \
        assert_contains(output.data, reason);                                                                          \
    } while (0)

static void run_sql(const char *folder, const char *sql) {
    char path[128];
    snprintf(path, sizeof path, "%s/fieldwork.db", folder);
    sqlite3 *db;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

TEST(the_data_folder_is_private) {
    run_shell(&output, "cd %s && stat -c %%a . admin.token fieldwork.db", DAEMON->data);
    assert_string_equal(output.data, "700\n600\n600\n");
}

TEST(bad_flags_are_explained) {
    assert_refused("\"cores\"", "serve --coers 2");
    assert_refused("--cores must be at least 1", "serve --cores=0");
    assert_refused("needs a value", "serve --data");
    assert_refused("--tls-key", "serve --tls-cert x");
    assert_refused("Usage", "sevre");
    assert_refused("FILE", "backup");
    assert_refused("HOST:PORT", "serve --data %s/other --listen 8080", DAEMON->folder);
    assert_refused("in use", "serve --data %s/other --listen %s", DAEMON->folder, DAEMON->url + strlen("http://"));
    assert_int_equal(run_shell(&output, "$FIELDWORKD serve --help"), 0);
    assert_contains(output.data, "--max-upload-bytes");
}

TEST(plain_http_is_not_offered_beyond_loopback) {
    assert_refused("--behind-proxy", "serve --data %s/other --listen 0.0.0.0:0", DAEMON->folder);
}

TEST(a_second_daemon_on_the_folder_is_refused) {
    assert_refused("another fieldworkd", "serve --data %s --listen 127.0.0.1:0", DAEMON->data);
    assert_refused("another fieldworkd", "token admin --data %s", DAEMON->data);
    run_job(ADMIN, QUICK_JOB);
}

TEST(a_newer_or_foreign_database_is_refused) {
    Daemon *daemon = daemon_start(NULL);
    daemon_stop(daemon);
    run_sql(daemon->data, "PRAGMA user_version = 999");
    assert_refused("newer version", "serve --data %s --listen 127.0.0.1:0", daemon->data);
    run_sql(daemon->folder, "CREATE TABLE recipes (name)");
    assert_refused("not a Fieldwork database", "serve --data %s --listen 127.0.0.1:0", daemon->folder);
    daemon_destroy(daemon);
}

TEST(a_locked_out_admin_gets_a_new_token) {
    assert_status(http_post(ADMIN, NULL, "/users/admin/tokens"), 201); // and it is lost
    assert_status(http_delete(ADMIN, "/users/admin/tokens/1"), 204);
    daemon_stop(DAEMON);
    assert_refused("no user", "token nobody --data %s", DAEMON->data);
    assert_refused("--data", "token admin --data %s/absent", DAEMON->folder);
    assert_int_equal(run_shell(&output, "$FIELDWORKD token admin --data %s >>%s/log 2>&1 && ! grep fw_ %s/log",
                               DAEMON->data, DAEMON->folder, DAEMON->folder),
                     0);
    assert_int_equal(run_shell(&output, "$FIELDWORKD token admin --data %s 2>/dev/null", DAEMON->data), 0);
    daemon_restart(DAEMON);
    assert_status(http_get(ADMIN, "/me"), 401);
    assert_int_equal(sscanf(output.data, "%127s", ADMIN->token), 1);
    assert_status(http_get(ADMIN, "/me"), 200);
}

TEST(a_backup_taken_while_serving_restores) {
    int dataset = upload(ADMIN, TEXT_BYTES(DECAY_TABLE), NULL), done = id_of(run_job(ADMIN, DATASET_JOB, dataset));
    int running = submit(ADMIN, ENDLESS_JOB);
    await_state(ADMIN, running, "running", 1);
    const char *folder = DAEMON->folder, *data = DAEMON->data;
    assert_int_equal(run_shell(&output, "$FIELDWORKD backup %s/copy.db --data %s", folder, data), 0);
    assert_refused("exists", "backup %s/copy.db --data %s", folder, data);
    http_delete(ADMIN, "/jobs/%d", done);
    daemon_stop(DAEMON);

    assert_int_equal(
        run_shell(&output, "rm -r %s && mkdir %s && mv %s/copy.db %s/fieldwork.db", data, data, folder, data), 0);
    daemon_restart(DAEMON);
    assert_status(http_get(ADMIN, "/jobs/%d/predictions", done), 200);
    assert_string_equal(http_get(ADMIN, "/datasets/%d/file", dataset).text, DECAY_TABLE);
    await_state(ADMIN, running, "running", 1);
    assert_status(http_delete(ADMIN, "/jobs/%d", running), 204);
}

TEST(tls_serves_with_a_certificate) {
    const char *folder = DAEMON->folder;
    assert_int_equal(run_shell(&output,
                               "cd %s && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
                               " -keyout key.pem -out cert.pem -subj /CN=test"
                               " -addext subjectAltName=IP:127.0.0.1",
                               folder),
                     0);
    assert_refused("--tls-key",
                   "serve --data %s/other --listen 127.0.0.1:0 --tls-cert %s/cert.pem --tls-key %s/cert.pem", folder,
                   folder, folder);
    snprintf(DAEMON->flags, sizeof DAEMON->flags, "--tls-cert %s/cert.pem --tls-key %s/key.pem --max-json-bytes 1000",
             folder, folder);
    snprintf(DAEMON->ca_file, sizeof DAEMON->ca_file, "%s/cert.pem", folder);
    daemon_restart(DAEMON);
    assert_contains(DAEMON->url, "https://");
    run_job(ADMIN, QUICK_JOB);
    static char too_long[1 << 20];
    assert_problem(http_send(ADMIN, "POST", "/jobs", (Bytes){too_long, sizeof too_long}), 413, NULL, "1000 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_data_folder_is_private),
        cmocka_unit_test(bad_flags_are_explained),
        cmocka_unit_test(plain_http_is_not_offered_beyond_loopback),
        cmocka_unit_test(a_second_daemon_on_the_folder_is_refused),
        cmocka_unit_test(a_newer_or_foreign_database_is_refused),
        cmocka_unit_test(a_locked_out_admin_gets_a_new_token),
        cmocka_unit_test(a_backup_taken_while_serving_restores),
        cmocka_unit_test(tls_serves_with_a_certificate),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
