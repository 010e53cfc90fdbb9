// Many clients doing conflicting things to the same jobs at once.
#include <pthread.h>
#include <signal.h>

#include "core/base/random.h"
#include "tests/support/durability.h"

enum { CLIENTS = 6, CALLS = 120, RECENT_JOBS = 6 };

#define BRIEF_JOB "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 300}}"

typedef struct {
    Client *client;
    uint64_t seed;
    long worst_status;
} Racer;

static void *race(void *argument) {
    static const char *const CALLS_ON_A_JOB[][2] = {
        {"POST", "/pause"},   {"POST", "/resume"},     {"POST", "/resume"},          {"POST", "/cancel"},
        {"DELETE", ""},       {"GET", "/predictions"}, {"GET", "/checkpoints/best"}, {"GET", "/metrics?wait=0.01"},
        {"GET", "?wait=0.01"}};
    Racer *racer = argument;
    Random random = random_seeded(racer->seed, 0);
    for (int i = 0, newest = 0; i < CALLS; i++) {
        if (i % 8 == 0)
            newest = submit(racer->client, i % 16 ? QUICK_JOB : BRIEF_JOB);
        const char *const *call = CALLS_ON_A_JOB[random_below(&random, COUNT_OF(CALLS_ON_A_JOB))];
        int job = newest - (int)random_below(&random, RECENT_JOBS);
        long status = http_call(racer->client, call[0], NULL, "/jobs/%d%s", MAX(job, 1), call[1]).status;
        racer->worst_status = MAX(racer->worst_status, status);
    }
    return NULL;
}

TEST(racing_calls_leave_every_job_whole) {
    pthread_t threads[CLIENTS];
    Racer racers[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        racers[i] = (Racer){daemon_client(DAEMON, ADMIN->token), i};
    for (int i = 0; i < CLIENTS; i++)
        pthread_create(&threads[i], NULL, race, &racers[i]);
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < CLIENTS; i++)
        assert_in_range(racers[i].worst_status, 200, 409);

    int undisturbed = id_of(run_job(ADMIN, BRIEF_JOB));
    Buffer expected = job_record(ADMIN, undisturbed);
    for (int job = 1; job < undisturbed; job++) {
        http_post(ADMIN, NULL, "/jobs/%d/resume", job);
        Response found = http_get(ADMIN, "/jobs/%d?wait=100", job);
        if (found.status == 404 || json_equals_at(found.json, "state", "cancelled"))
            continue;
        assert_string_equal(text_at(found, "state"), "succeeded");
        if (json_equals_at(found.json, "name", "spring-tutorial"))
            assert_job_ends_as(ADMIN, job, &expected);
    }
    buffer_free(&expected);
    assert_store_is_sound(DAEMON);
}

typedef struct {
    Client *client;
    int job;
    double cursor;
    json_t *steps, *values;
} Poller;

static void poll_loss(Poller *poller) {
    Response news = http_get(poller->client, "/jobs/%d/metrics?names=loss&max_points=0&wait=100&after=%.0f",
                             poller->job, poller->cursor);
    poller->cursor = number_at(news, "cursor");
    json_array_extend(poller->steps, json_at(news.json, "series.loss.step"));
    json_array_extend(poller->values, json_at(news.json, "series.loss.value"));
}

// Idle workers that were killed along with a job's must not count against it.
static void assert_one_death_at_most(const Daemon *daemon) {
    Buffer log = daemon_log(daemon);
    const char *first = strstr(log.data, "lost its worker");
    assert_false(first && strstr(first + 1, "lost its worker"));
    buffer_free(&log);
}

// After each death, points that the poller has seen are dropped and made again.
TEST(a_poller_gets_each_point_once_across_pauses_and_crashes) {
    Poller poller = {ADMIN, submit(ADMIN, ENDLESS_JOB), 0, json_array(), json_array()};
    poll_loss(&poller);
    assert_status(http_post(ADMIN, NULL, "/jobs/%d/pause", poller.job), 200);
    assert_status(http_post(ADMIN, NULL, "/jobs/%d/resume", poller.job), 200);
    poll_loss(&poller);
    poll_loss(&poller);
    pid_t workers[16];
    for (size_t count = daemon_workers(DAEMON, workers, COUNT_OF(workers)); count > 0; count--)
        kill(workers[count - 1], SIGKILL);
    poll_loss(&poller);
    poll_loss(&poller);
    assert_one_death_at_most(DAEMON);
    daemon_kill(DAEMON);
    daemon_restart(DAEMON);
    poll_loss(&poller);
    poll_loss(&poller);
    assert_status(http_post(ADMIN, NULL, "/jobs/%d/cancel", poller.job), 200);
    poll_loss(&poller);

    Response whole = http_get(ADMIN, "/jobs/%d/metrics?max_points=0", poller.job);
    assert_true(json_equal(poller.steps, json_at(whole.json, "series.loss.step")));
    assert_true(json_equal(poller.values, json_at(whole.json, "series.loss.value")));
    json_decref(poller.steps);
    json_decref(poller.values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_calls_leave_every_job_whole),
        cmocka_unit_test(a_poller_gets_each_point_once_across_pauses_and_crashes),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
