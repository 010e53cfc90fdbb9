// Limits, and clients that are slow, stall or vanish.
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "tests/support/durability.h"

enum { MAX_WAITING = 20, PATIENCE_SECONDS = 60 };

static int set_up(void **state) {
    int status = daemon_set_up(state);
    strcpy(DAEMON->flags, "--cores 1 --max-json-bytes 100000 --max-upload-bytes 1e6 --max-waiting 20");
    daemon_restart(DAEMON);
    return status;
}

static int connect_to(const Daemon *daemon) {
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)strtol(strrchr(daemon->url, ':') + 1, NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "cannot connect");
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){PATIENCE_SECONDS}, sizeof(struct timeval));
    return fd;
}

// Sends a request's head, and none of its body.
static int begin_request(const Client *client, const char *method_and_path, long body_bytes) {
    int fd = connect_to(client->daemon);
    dprintf(fd, "%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %ld\r\n\r\n", method_and_path,
            client->token, body_bytes);
    return fd;
}

// 0 if the daemon closed the connection instead.
static long read_status(int fd) {
    char start[16] = "";
    require(recv(fd, start, sizeof start - 1, MSG_WAITALL) >= 0, "no reply came");
    close(fd);
    return strtol(start + strlen("HTTP/1.1"), NULL, 10);
}

static void await_status(Client *client, const char *path, long status) {
    for (double until = clock_seconds() + PATIENCE_SECONDS; http_get(client, "%s", path).status != status; usleep(2000))
        require(clock_seconds() < until, "%s never gave %ld", path, status);
}

static void await_spools(const Daemon *daemon, long count) {
    Buffer output = {0};
    for (double until = clock_seconds() + PATIENCE_SECONDS;; usleep(5000)) {
        run_shell(&output, "ls -l /proc/%d/fd 2>/dev/null | grep -c deleted", daemon->pid);
        if (strtol(output.data, NULL, 10) == count)
            break;
        require(clock_seconds() < until, "the daemon holds %s uploads, not %ld", output.data, count);
    }
    buffer_free(&output);
}

TEST(the_token_and_the_size_are_checked_before_the_body_comes) {
    assert_int_equal(read_status(begin_request(daemon_client(DAEMON, "wrong"), "POST /datasets", 1000)), 401);
    assert_int_equal(read_status(begin_request(ADMIN, "POST /datasets", 1000001)), 413);
    assert_int_equal(read_status(begin_request(ADMIN, "POST /jobs", 100001)), 413);
}

TEST(a_client_that_sends_on_regardless_still_gets_the_refusal) {
    static char body[16 << 20];
    int fd = begin_request(ADMIN, "POST /datasets", sizeof body);
    assert_int_equal(send(fd, body, sizeof body, MSG_NOSIGNAL), sizeof body);
    assert_int_equal(read_status(fd), 413);

    ADMIN->header = "Transfer-Encoding: chunked";
    assert_problem(http_send(ADMIN, "POST", "/datasets", (Bytes){body, 2000000}), 413, NULL, "1000000 bytes");
    assert_problem(http_send(ADMIN, "POST", "/jobs", (Bytes){body, 200000}), 413, NULL, "100000 bytes");
    upload(ADMIN, TEXT_BYTES(DECAY_TABLE), NULL);
    ADMIN->header = NULL;
}

TEST(stalled_uploads_block_nobody_and_leave_nothing) {
    Client *ada = daemon_add_user(DAEMON, "ada");
    int stalled[MAX_WAITING - 1], silent = connect_to(DAEMON);
    for (size_t i = 0; i < COUNT_OF(stalled); i++) {
        stalled[i] = begin_request(ada, "POST /datasets", 500000);
        dprintf(stalled[i], "t,x\n0,1\n1,2\n");
    }
    await_spools(DAEMON, COUNT_OF(stalled));
    run_job(ADMIN, DATASET_JOB, upload(ada, TEXT_BYTES(DECAY_TABLE), NULL));
    for (size_t i = 0; i < COUNT_OF(stalled); i++)
        close(stalled[i]);
    close(silent);
    await_spools(DAEMON, 0);
    assert_int_equal(length_at(http_get(ada, "/datasets"), "items"), 1);
    assert_int_equal(number_at(http_get(ada, "/me"), "storage_bytes"), strlen(DECAY_TABLE));
}

static int paused_job(Client *client) {
    int job = submit(client, ENDLESS_JOB);
    assert_status(http_post(client, NULL, "/jobs/%d/pause", job), 200);
    return job;
}

// Opens one more than is allowed, and returns once that one has been refused.
static void fill_waits(Client *client, int job, struct pollfd waits[MAX_WAITING + 1]) {
    char request[64];
    snprintf(request, sizeof request, "GET /jobs/%d?wait=300", job);
    for (int i = 0; i <= MAX_WAITING; i++)
        waits[i] = (struct pollfd){begin_request(client, request, 0), POLLIN};
    assert_int_equal(poll(waits, MAX_WAITING + 1, 1000 * PATIENCE_SECONDS), 1);
    for (int i = 0; i <= MAX_WAITING; i++) {
        if (waits[i].revents) {
            assert_int_equal(read_status(waits[i].fd), 429);
            waits[i] = waits[MAX_WAITING];
        }
    }
}

TEST(waits_are_capped_for_each_user_and_freed_when_the_client_goes) {
    Client *emmy = daemon_add_user(DAEMON, "emmy");
    int job = paused_job(emmy);
    struct pollfd waits[MAX_WAITING + 1];
    fill_waits(emmy, job, waits);
    char path[64];
    snprintf(path, sizeof path, "/jobs/%d?wait=0.001", job);
    assert_problem(http_get(emmy, "%s", path), 429, NULL, "20 waits");
    assert_status(http_get(emmy, "/jobs/%d", job), 200);
    assert_status(http_get(ADMIN, "%s", path), 200);
    close(waits[0].fd);
    await_status(emmy, path, 200);
    http_delete(emmy, "/jobs/%d", job);
    for (int i = 1; i < MAX_WAITING; i++)
        assert_int_equal(read_status(waits[i].fd), 404);
}

// Returns once the daemon holds the wait.
static int begin_wait(Client *client, int job) {
    char request[64];
    snprintf(request, sizeof request, "GET /jobs/%d/metrics?after=1e12&wait=300", job);
    int fd = begin_request(client, request, 0);
    assert_status(http_get(client, "/jobs/%d?wait=0.05", job), 200);
    return fd;
}

TEST(a_wait_ends_when_its_access_does) {
    Client *marie = daemon_add_user(DAEMON, "marie");
    int shared = paused_job(ADMIN), own = paused_job(marie);
    http_patch(ADMIN, "{\"shared\": true}", "/jobs/%d", shared);
    int wait = begin_wait(marie, shared);
    http_patch(ADMIN, "{\"shared\": false}", "/jobs/%d", shared);
    assert_int_equal(read_status(wait), 404);

    Response token = http_post(marie, NULL, "/users/marie/tokens");
    int token_id = id_of(token);
    wait = begin_wait(daemon_client(DAEMON, text_at(token, "token")), own);
    http_delete(marie, "/users/marie/tokens/%d", token_id);
    assert_int_equal(read_status(wait), 401);

    wait = begin_wait(marie, own);
    http_patch(ADMIN, "{\"disabled\": true}", "/users/marie");
    assert_int_equal(read_status(wait), 401);
}

TEST(a_request_with_a_slow_body_does_not_outlive_its_rights) {
    Client *grace = daemon_add_user(DAEMON, "grace");
    http_patch(ADMIN, "{\"admin\": true}", "/users/grace");
    const char *body = "{\"admin\": true}";
    int promotion = begin_request(grace, "PATCH /users/grace", (long)strlen(body));
    int minting = begin_request(grace, "POST /users/grace/tokens", 2);
    assert_status(http_get(grace, "/jobs/%d?wait=0.05", paused_job(grace)), 200);
    http_patch(ADMIN, "{\"admin\": false}", "/users/grace");
    dprintf(promotion, "%s", body);
    assert_int_equal(read_status(promotion), 403);
    http_patch(ADMIN, "{\"disabled\": true}", "/users/grace");
    dprintf(minting, "{}");
    assert_int_equal(read_status(minting), 401);
}

TEST(stopping_answers_those_who_wait) {
    Client *lise = daemon_add_user(DAEMON, "lise");
    struct pollfd waits[MAX_WAITING + 1];
    fill_waits(lise, paused_job(lise), waits);
    int stalled = begin_request(ADMIN, "POST /datasets", 1000);
    daemon_stop(DAEMON);
    for (int i = 0; i < MAX_WAITING; i++)
        assert_int_equal(read_status(waits[i].fd), 200);
    close(stalled);
}

TEST(a_silent_connection_is_closed_but_a_wait_is_not) {
    strcpy(DAEMON->flags, "--idle-seconds 1");
    daemon_restart(DAEMON);
    int stalled = begin_request(ADMIN, "POST /datasets", 1000);
    assert_status(http_get(ADMIN, "/jobs/%d?wait=1.2", paused_job(ADMIN)), 200);
    assert_int_equal(read_status(stalled), 0);
    await_spools(DAEMON, 0);
}

TEST(a_request_that_drips_is_closed_but_an_upload_is_not) {
    strcpy(DAEMON->flags, "--idle-seconds 1");
    daemon_restart(DAEMON);
    enum { MOST_DRIPS = 300, DRIP_MILLISECONDS = 200 };
    struct pollfd head = {connect_to(DAEMON), POLLIN};
    dprintf(head.fd, "GET /healthz HTTP/1.1\r\nNever-Ending: ");
    int file = begin_request(ADMIN, "POST /datasets", MOST_DRIPS + (long)strlen(DECAY_TABLE)), drips = 0;
    dprintf(file, DECAY_TABLE);
    for (; poll(&head, 1, DRIP_MILLISECONDS) == 0; drips++) {
        require(drips < MOST_DRIPS, "the connection was never closed");
        send(head.fd, "x", 1, MSG_NOSIGNAL);
        dprintf(file, "\n");
    }
    close(head.fd);
    for (; drips < MOST_DRIPS; drips++)
        dprintf(file, "\n");
    assert_int_equal(read_status(file), 201);
}

TEST(stalled_clients_make_way_when_connections_run_short) {
    strcpy(DAEMON->flags, "--max-connections 32");
    daemon_restart(DAEMON);
    int job = paused_job(ADMIN), wait = begin_wait(ADMIN, job), stalled[100];
    for (size_t i = 0; i < COUNT_OF(stalled); i++) {
        const char *const requests[] = {"GET /healthz", "POST /jobs"};
        stalled[i] = i % 3 == 2 ? connect_to(DAEMON) : begin_request(ADMIN, requests[i % 3], 1000);
        assert_int_equal(read_status(begin_request(ADMIN, "GET /me", 0)), 200);
    }
    assert_status(http_post(ADMIN, NULL, "/jobs/%d/cancel", job), 200);
    assert_int_equal(read_status(wait), 200);
    for (size_t i = 0; i < COUNT_OF(stalled); i++)
        close(stalled[i]);
}

TEST(a_query_past_its_deadline_is_stopped) {
    int job = id_of(run_job(ADMIN, QUICK_JOB));
    strcpy(DAEMON->flags, "--query-seconds 0.001");
    daemon_restart(DAEMON);
    Buffer body = {0};
    buffer_puts(&body, "{\"t\": [0");
    for (int i = 1; i < 100000; i++)
        buffer_puts(&body, ",0.5");
    buffer_puts(&body, "]}");
    assert_problem(http_post(ADMIN, body.data, "/jobs/%d/predict", job), 413, NULL, "0.001 seconds");
    buffer_free(&body);
    run_job(ADMIN, QUICK_JOB);
}

// Stopping the only worker makes its query as slow as any.
TEST(a_query_whose_client_has_gone_is_dropped) {
    int job = id_of(run_job(ADMIN, QUICK_JOB));
    strcpy(DAEMON->flags, "--query-seconds 300");
    daemon_restart(DAEMON);
    assert_status(http_get(ADMIN, "/jobs/%d/predictions", job), 200);
    pid_t worker;
    assert_int_equal(daemon_workers(DAEMON, &worker, 1), 1);
    kill(worker, SIGSTOP);
    char request[64];
    snprintf(request, sizeof request, "GET /jobs/%d/predictions", job);
    int fd = begin_request(ADMIN, request, 0);
    assert_int_equal(poll(&(struct pollfd){fd, POLLIN}, 1, 200), 0);
    close(fd);
    for (double until = clock_seconds() + PATIENCE_SECONDS; daemon_workers(DAEMON, &worker, 1) > 0; usleep(2000))
        require(clock_seconds() < until, "the query still has its worker");
    assert_status(http_get(ADMIN, "/jobs/%d/predictions", job), 200);
}

TEST(the_points_in_a_query_are_limited_by_a_flag) {
    int job = id_of(run_job(ADMIN, QUICK_JOB));
    strcpy(DAEMON->flags, "--max-query-points 3");
    daemon_restart(DAEMON);
    assert_status(http_post(ADMIN, "{\"t\": [0, 0, 0]}", "/jobs/%d/predict", job), 200);
    assert_problem(http_post(ADMIN, "{\"t\": [0, 0, 0, 0]}", "/jobs/%d/predict", job), 422, "/t", "at most 3");
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions?points=4", job), 422, "/points", "at most 3");
    assert_status(http_get(ADMIN, "/jobs/%d/predictions", job), 200);
}

TEST(a_query_or_an_upload_past_the_memory_limit_is_stopped) {
    static char file[2 << 20];
    int job = id_of(run_job(ADMIN, QUICK_JOB));
    strcpy(DAEMON->flags, "--query-memory-bytes 2e6 --max-query-points 1e7");
    daemon_restart(DAEMON);
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions?points=1e7", job), 413, NULL, "2 MB of memory");
    assert_problem(http_send(ADMIN, "POST", "/datasets", (Bytes){file, sizeof file}), 413, NULL, "2 MB of memory");
    run_job(ADMIN, QUICK_JOB);
}

TEST(unread_replies_are_limited_for_each_user) {
    strcpy(DAEMON->flags, "--max-reply-bytes 1e6 --max-query-points 1e6");
    daemon_restart(DAEMON);
    int job = id_of(run_job(ADMIN, "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 5000, \"log_every\": 1,"
                                   " \"hidden\": [4], \"collocation\": 4}}"));
    char request[64], whole[64];
    snprintf(request, sizeof request, "GET /jobs/%d/predictions?points=200000", job); // more than a socket holds
    snprintf(whole, sizeof whole, "/jobs/%d/metrics?max_points=0", job);
    struct pollfd unread = {begin_request(ADMIN, request, 0), POLLIN};
    assert_int_equal(poll(&unread, 1, 1000 * PATIENCE_SECONDS), 1);
    assert_problem(http_get(ADMIN, "%s", whole), 429, NULL, "replies under way");
    assert_status(http_get(ADMIN, "%s&after=4900", whole), 200);
    assert_int_equal(read_status(unread.fd), 200);
    await_status(ADMIN, whole, 200);
}

TEST(the_dashboard_needs_no_token_and_runs_only_its_own_code) {
    Client *nobody = daemon_client(DAEMON, "");
    Response script = assert_status(http_get(nobody, "/assets/lib/dygraph.min.js"), 200);
    assert_contains(script.headers, "text/javascript");
    assert_contains(script.headers, "script-src 'self';");
    assert_contains(script.headers, "nosniff");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_token_and_the_size_are_checked_before_the_body_comes),
        cmocka_unit_test(a_client_that_sends_on_regardless_still_gets_the_refusal),
        cmocka_unit_test(stalled_uploads_block_nobody_and_leave_nothing),
        cmocka_unit_test(waits_are_capped_for_each_user_and_freed_when_the_client_goes),
        cmocka_unit_test(a_wait_ends_when_its_access_does),
        cmocka_unit_test(a_request_with_a_slow_body_does_not_outlive_its_rights),
        cmocka_unit_test(stopping_answers_those_who_wait),
        cmocka_unit_test(a_silent_connection_is_closed_but_a_wait_is_not),
        cmocka_unit_test(a_request_that_drips_is_closed_but_an_upload_is_not),
        cmocka_unit_test(stalled_clients_make_way_when_connections_run_short),
        cmocka_unit_test(a_query_past_its_deadline_is_stopped),
        cmocka_unit_test(a_query_whose_client_has_gone_is_dropped),
        cmocka_unit_test(the_points_in_a_query_are_limited_by_a_flag),
        cmocka_unit_test(a_query_or_an_upload_past_the_memory_limit_is_stopped),
        cmocka_unit_test(unread_replies_are_limited_for_each_user),
        cmocka_unit_test(the_dashboard_needs_no_token_and_runs_only_its_own_code),
    };
    return cmocka_run_group_tests(tests, set_up, daemon_tear_down);
}
