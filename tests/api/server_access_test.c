// Users, tokens and who may call what.
#include <ctype.h>
#include <stdio.h>

#include "core/base/text.h"
#include "tests/support/daemon.h"

#define SWEEP "{\"base\": " QUICK_JOB ", \"grid\": {\"seed\": [1]}}"

typedef struct {
    Client *owner, *other, *disabled, *nobody;
    bool shared;
    int job, sweep, dataset, token;
} Walk;

static void make_objects(Walk *walk) {
    const char *sharing = walk->shared ? "{\"shared\": true}" : "{}";
    walk->job = id_of(run_job(walk->owner, QUICK_JOB));
    walk->sweep = id_of(http_post(walk->owner, SWEEP, "/sweeps?wait=100"));
    walk->dataset = upload(walk->owner, TEXT_BYTES(DECAY_TABLE), NULL);
    walk->token = id_of(http_post(walk->owner, NULL, "/users/owner/tokens"));
    http_patch(walk->owner, sharing, "/jobs/%d", walk->job);
    http_patch(walk->owner, sharing, "/sweeps/%d", walk->sweep);
    http_patch(walk->owner, sharing, "/datasets/%d", walk->dataset);
}

static Buffer fill_in(const Walk *walk, const char *pattern) {
    int id = text_starts_with(pattern, "/jobs")       ? walk->job
             : text_starts_with(pattern, "/sweeps")   ? walk->sweep
             : text_starts_with(pattern, "/datasets") ? walk->dataset
                                                      : walk->token;
    Buffer path = {0};
    for (const char *at = pattern; *at; at = *at == '{' ? strchr(at, '}') + 1 : at + 1) {
        if (text_starts_with(at, "{id}"))
            buffer_printf(&path, "%d", id);
        else if (*at == '{')
            buffer_puts(&path, text_starts_with(at, "{name}") ? "owner" : "best");
        else
            buffer_append(&path, at, 1);
    }
    return path;
}

enum { ALLOWED = 0 };

// The rules, written here from the manual rather than read from the server.
static long expected_status(const Walk *walk, const Client *caller, const char *method, const char *pattern) {
    if (strcmp(pattern, "/healthz") == 0 || strcmp(pattern, "/openapi.json") == 0)
        return ALLOWED;
    if (caller == walk->nobody || caller == walk->disabled)
        return 401;
    if (strcmp(pattern, "/metrics") == 0 || strcmp(pattern, "/users") == 0 ||
        (strcmp(pattern, "/users/{name}") == 0 && strcmp(method, "GET") != 0))
        return 403;
    if (caller == walk->owner || !strchr(pattern, '{'))
        return ALLOWED;
    if (!walk->shared || text_starts_with(pattern, "/users"))
        return 404;
    const bool asks = strstr(pattern, "/predict") || strstr(pattern, "/field") || strstr(pattern, "/function");
    return strcmp(method, "GET") == 0 || asks ? ALLOWED : 403;
}

static void walk_operation(Walk *walk, const char *method, const char *pattern) {
    Client *callers[] = {walk->nobody, walk->disabled, walk->other, walk->owner};
    Buffer path = fill_in(walk, pattern);
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        Response response = http_call(callers[i], method, strcmp(method, "GET") ? "{}" : NULL, "%s", path.data);
        long status = response.status, expected = expected_status(walk, callers[i], method, pattern);
        bool other_kinds = status == 404 && strstr(response.text, "a job of kind");
        bool let_in = (status != 401 && status != 403 && status != 404 && status < 500) || other_kinds;
        require(expected == ALLOWED ? let_in : status == expected && !let_in, "%s %s as caller %zu: %s", method,
                path.data, i, response.text);
    }
    buffer_free(&path);
    if (strcmp(method, "DELETE") == 0)
        make_objects(walk);
}

static int walk_document(Walk *walk, json_t *paths) {
    int count = 0;
    const char *pattern, *name;
    json_t *operations, *operation;
    make_objects(walk);
    json_object_foreach(paths, pattern, operations) {
        json_object_foreach(operations, name, operation) {
            char method[16] = "";
            for (size_t i = 0; name[i]; i++)
                method[i] = (char)toupper(name[i]);
            walk_operation(walk, method, pattern);
            count++;
        }
    }
    return count;
}

TEST(every_route_is_walked_as_owner_other_disabled_and_nobody) {
    Walk walk = {daemon_add_user(DAEMON, "owner"), daemon_add_user(DAEMON, "other"),
                 daemon_add_user(DAEMON, "disabled"), daemon_client(DAEMON, "")};
    http_patch(ADMIN, "{\"disabled\": true, \"admin\": true}", "/users/disabled");
    json_t *paths = json_at(http_get(ADMIN, "/openapi.json").json, "paths");
    assert_true(walk_document(&walk, paths) > 40);
    walk.shared = true;
    walk_document(&walk, paths);
}

TEST(lists_and_specs_reach_only_what_is_shared) {
    Client *ada = daemon_add_user(DAEMON, "ada"), *emmy = daemon_add_user(DAEMON, "emmy");
    int dataset = upload(ada, TEXT_BYTES(DECAY_TABLE), NULL), job = id_of(run_job(ada, DATASET_JOB, dataset));
    int sweep = id_of(http_post(ada, SWEEP, "/sweeps?wait=100"));
    const char *const lists[] = {"jobs", "sweeps", "datasets"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        assert_int_equal(length_at(http_get(emmy, "/%s?owner=ada", lists[i]), "items"), 0);
        assert_true(length_at(http_get(ADMIN, "/%s?owner=ada", lists[i]), "items") > 0);
    }
    char on_dataset[256], from_job[128];
    snprintf(on_dataset, sizeof on_dataset, DATASET_JOB, dataset);
    snprintf(from_job, sizeof from_job, "{\"preset\": \"spring\", \"init\": {\"job\": %d}}", job);
    assert_problem(http_post(emmy, from_job, "/jobs"), 422, "/init/job", "no job");

    http_patch(ada, "{\"shared\": true}", "/jobs/%d", job);
    http_patch(ada, "{\"shared\": true}", "/sweeps/%d", sweep);
    assert_int_equal(length_at(http_get(emmy, "/jobs?owner=ada"), "items"), 2);
    assert_status(http_post(emmy, from_job, "/jobs"), 201);
    assert_problem(http_get(emmy, "/datasets/%d/file", dataset), 404, NULL, "no dataset");
    assert_problem(http_post(emmy, on_dataset, "/jobs"), 422, "/data/dataset", "no dataset");

    http_patch(ada, "{\"shared\": true}", "/datasets/%d", dataset);
    run_job(emmy, "%s", on_dataset);
    http_patch(ada, "{\"shared\": false}", "/sweeps/%d", sweep);
    assert_int_equal(length_at(http_get(emmy, "/jobs?sweep=%d", sweep), "items"), 0);
}

TEST(a_token_works_until_revoked_and_is_never_kept_or_logged) {
    Client *lise = daemon_add_user(DAEMON, "lise");
    Response made = assert_status(http_post(lise, "{\"name\": \"laptop\"}", "/users/lise/tokens"), 201);
    int id = id_of(made);
    Client *laptop = daemon_client(DAEMON, text_at(made, "token"));
    assert_string_equal(text_at(http_get(laptop, "/me"), "name"), "lise");
    Response listed = http_get(lise, "/users/lise/tokens");
    assert_int_equal(length_at(listed, "items"), 2);
    assert_null(strstr(listed.text, "fw_"));
    assert_problem(http_delete(ADMIN, "/users/admin/tokens/%d", id), 404, NULL, "no token");
    assert_status(http_delete(lise, "/users/lise/tokens/%d", id), 204);
    assert_contains(assert_problem(http_get(laptop, "/me"), 401, NULL, "revoked").headers, "WWW-Authenticate: Bearer");

    http_get(lise, "/jobs?token=%s", lise->token);
    http_get(lise, "/%s", lise->token);
    http_get(lise, "/users/%s/tokens", lise->token);
    http_get(lise, "/me");
    Buffer output = {0};
    assert_int_equal(run_shell(&output, "grep -rl -e %s -e %s %s", lise->token, ADMIN->token, DAEMON->folder), 0);
    assert_string_equal(output.data + strlen(DAEMON->data), "/admin.token\n");
    assert_int_equal(run_shell(&output, "grep -q 'lise GET /me 200' %s/log", DAEMON->folder), 0);
    buffer_free(&output);
}

TEST(users_have_plain_unique_names_and_one_admin_remains) {
    assert_problem(http_post(ADMIN, "{\"name\": \"ADMIN\"}", "/users"), 409, NULL, "already");
    assert_problem(http_post(ADMIN, "{\"name\": \"../x\"}", "/users"), 422, "/name", "letter");
    assert_problem(http_patch(ADMIN, "{\"admin\": false}", "/users/admin"), 409, NULL, "no admin");
    assert_problem(http_patch(ADMIN, "{\"disabled\": true}", "/users/admin"), 409, NULL, "no admin");
    assert_problem(http_patch(ADMIN, "{}", "/users/nobody"), 404, NULL, "no user");
    Client *marie = daemon_add_user(DAEMON, "marie");
    assert_int_equal(number_at(http_patch(ADMIN, "{\"admin\": true, \"max_queued\": 7}", "/users/marie"), "max_queued"),
                     7);
    assert_int_equal(number_at(http_patch(ADMIN, "{\"max_cores\": 1}", "/users/marie"), "max_queued"), 7);
    assert_int_equal(length_at(http_get(marie, "/users?limit=2"), "items"), 2);
    assert_contains(http_get(marie, "/metrics").text, "\nfieldwork_http_requests_total{status=\"409\"} ");
}

TEST(a_dataset_that_is_unshared_is_out_of_reach_of_waiting_jobs) {
    Daemon *daemon = daemon_start("--cores 1");
    Client *owner = daemon_add_user(daemon, "owner"), *guest = daemon_add_user(daemon, "guest");
    int dataset = upload(owner, TEXT_BYTES(DECAY_TABLE), NULL), blocker = submit(guest, ENDLESS_JOB);
    http_patch(owner, "{\"shared\": true}", "/datasets/%d", dataset);
    int queued = submit(guest, DATASET_JOB, dataset), paused = submit(guest, DATASET_JOB, dataset);
    http_post(guest, NULL, "/jobs/%d/pause", paused);
    assert_status(http_delete(owner, "/datasets/%d", dataset), 409);

    http_patch(owner, "{\"shared\": false}", "/datasets/%d", dataset);
    http_post(guest, NULL, "/jobs/%d/cancel", blocker);
    assert_contains(text_at(await_job(guest, queued), "error.detail"), "no longer shared");
    assert_problem(http_post(guest, NULL, "/jobs/%d/resume", paused), 409, NULL, "no longer shared");
    assert_status(http_delete(owner, "/datasets/%d", dataset), 204);
    daemon_destroy(daemon);
}

TEST(the_last_way_in_for_an_admin_cannot_be_closed) {
    Daemon *daemon = daemon_start("");
    assert_problem(http_delete(daemon->admin, "/users/admin/tokens/1"), 409, NULL, "another token");
    assert_status(http_post(daemon->admin, "{\"name\": \"deputy\", \"admin\": true}", "/users"), 201);
    assert_status(http_delete(daemon->admin, "/users/deputy/tokens/2"), 204);
    assert_status(http_patch(daemon->admin, "{\"admin\": false}", "/users/admin"), 409);
    assert_status(http_post(daemon->admin, NULL, "/users/deputy/tokens"), 201);
    assert_status(http_delete(daemon->admin, "/users/admin/tokens/1"), 204);
    daemon_destroy(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dataset_that_is_unshared_is_out_of_reach_of_waiting_jobs),
        cmocka_unit_test(the_last_way_in_for_an_admin_cannot_be_closed),
        cmocka_unit_test(every_route_is_walked_as_owner_other_disabled_and_nobody),
        cmocka_unit_test(lists_and_specs_reach_only_what_is_shared),
        cmocka_unit_test(a_token_works_until_revoked_and_is_never_kept_or_logged),
        cmocka_unit_test(users_have_plain_unique_names_and_one_admin_remains),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
