// One user's work costs another's next to nothing, and a time limit holds.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "tests/support/durability.h"

#define TIMED_JOB                                                                                                      \
    "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 1e11, \"log_every\": null, \"snapshot_every\": null, "   \
    "\"max_seconds\": %g}}"
#define SHORT_JOB "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 1500, \"log_every\": 1}}"
// Nearly the largest step that is accepted.
#define SLOW_STEPS "\"hidden\": [1024, 1024, 1024, 1024], \"collocation\": 8500, \"threads\": 1"

static char process_state(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    Buffer stat = read_file(path);
    char state = (char)(stat.size ? strrchr(stat.data, ')')[2] : 'Z');
    buffer_free(&stat);
    return state;
}

// 0 when there is none.
static pid_t suspended_worker(const Daemon *daemon) {
    pid_t workers[8];
    for (size_t count = daemon_workers(daemon, workers, COUNT_OF(workers)); count > 0; count--)
        if (process_state(workers[count - 1]) == 'T')
            return workers[count - 1];
    return 0;
}

static void await_process_end(pid_t pid) {
    for (double until = clock_seconds() + 20; process_state(pid) != 'Z'; usleep(2000))
        require(clock_seconds() < until, "process %d lives on", pid);
}

// Returns the newcomer's job, which has the only core.
static int displace(Client *client, int job, Client *newcomer) {
    await_state(client, job, "running", 1);
    int rival = submit(newcomer, ENDLESS_JOB);
    await_state(client, job, "queued", 0);
    return rival;
}

TEST(a_job_makes_way_without_losing_its_worker_or_its_time) {
    Daemon *daemon = daemon_start("--cores 1");
    Client *ada = daemon_add_user(daemon, "ada");
    int job = submit(daemon->admin, TIMED_JOB, 2.0), rival = displace(daemon->admin, job, ada);
    pid_t worker = suspended_worker(daemon);
    assert_true(worker > 0);
    double step = number_at(http_get(daemon->admin, "/jobs/%d", job), "progress.step");
    assert_int_equal(number_at(http_get(daemon->admin, "/jobs/%d?wait=0.1", job), "progress.step"), step);
    http_post(ada, NULL, "/jobs/%d/cancel", rival);
    await_state(daemon->admin, job, "running", 0);
    assert_false(strchr("TZ", process_state(worker)));
    Response ended = await_job(daemon->admin, job);
    assert_near(number_at(ended, "result.train_seconds"), 2.05, 0.05);
    // With 1e11 steps allowed, it is the time that paces these.
    assert_in_range(length_at(http_get(daemon->admin, "/jobs/%d/snapshots", job), "items"), 5, 20);
    assert_in_range(length_at(http_get(daemon->admin, "/jobs/%d/metrics", job), "series.loss.step"), 100, 2000);
    daemon_destroy(daemon);
}

TEST(a_suspended_job_can_be_paused_and_does_not_outlive_the_daemon) {
    Daemon *daemon = daemon_start("--cores 1");
    int job = submit(daemon->admin, ENDLESS_JOB);
    Client *ada = daemon_add_user(daemon, "ada");
    int rival = displace(daemon->admin, job, ada);
    assert_string_equal(text_at(http_post(daemon->admin, NULL, "/jobs/%d/pause", job), "state"), "paused");
    assert_status(http_get(daemon->admin, "/jobs/%d/checkpoints/latest", job), 200);
    displace(ada, rival, daemon_add_user(daemon, "emmy"));
    pid_t worker = suspended_worker(daemon);
    assert_true(worker > 0);
    daemon_kill(daemon);
    await_process_end(worker);
    daemon_restart(daemon);
    daemon_destroy(daemon);
}

TEST(a_suspended_job_gives_up_memory_that_a_newcomer_needs) {
    int probe = submit(ADMIN, ENDLESS_JOB);
    http_post(ADMIN, NULL, "/jobs/%d/cancel", probe);
    char flags[64];
    snprintf(flags, sizeof flags, "--cores 1 --memory-bytes %.0f",
             1.5 * (double)store_number(DAEMON, "SELECT memory_bytes FROM jobs ORDER BY id DESC"));
    Daemon *daemon = daemon_start(flags);
    Client *ada = daemon_add_user(daemon, "ada");
    int job = submit(daemon->admin, ENDLESS_JOB);
    double step = number_at(await_state(daemon->admin, job, "running", 1), "progress.step");
    await_state(ada, submit(ada, ENDLESS_JOB), "running", 1);
    assert_int_equal(suspended_worker(daemon), 0);
    Response checkpoints = http_get(daemon->admin, "/jobs/%d/checkpoints", job);
    assert_true(json_number_at(json_array_get(json_at(checkpoints.json, "items"), 0), "step", 0) >= step);
    daemon_destroy(daemon);
}

// A launcher made of this shell script, in which "$@" is the worker.
static Daemon *start_with_launcher(const char *script) {
    Daemon *daemon = daemon_start("");
    char path[128];
    snprintf(path, sizeof path, "%s/launch", daemon->folder);
    FILE *file = fopen(path, "we");
    require(file, "cannot write %s", path);
    fprintf(file, "cd %s; echo launched >&2\n%s\n", daemon->folder, script);
    fclose(file);
    snprintf(daemon->flags, sizeof daemon->flags, "--launcher-slots 1 --launcher 'bash %s'", path);
    daemon_restart(daemon);
    return daemon;
}

static int count_in_log(const Daemon *daemon, const char *text) {
    Buffer log = daemon_log(daemon);
    int count = 0;
    for (const char *at = log.data; (at = strstr(at, text)); at++)
        count++;
    buffer_free(&log);
    return count;
}

TEST(under_a_launcher_a_job_outlasts_a_short_newcomer_and_yields_to_a_long_one) {
    Daemon *daemon = start_with_launcher("exec \"$@\"");
    Client *ada = daemon_add_user(daemon, "ada");
    int job = submit(daemon->admin, ENDLESS_JOB);
    await_state(daemon->admin, job, "running", 1);
    run_job(ada, QUICK_JOB);
    await_state(daemon->admin, job, "running", 1);
    assert_int_equal(count_in_log(daemon, "launched"), 2);
    displace(daemon->admin, job, daemon_add_user(daemon, "emmy"));
    daemon_destroy(daemon);
}

TEST(of_two_workers_on_one_pipe_only_one_works) {
    Daemon *daemon = start_with_launcher("exec 3>&1; tee >(\"$@\" >&3) | \"$@\"");
    Buffer expected = job_record(ADMIN, submit(ADMIN, SHORT_JOB));
    assert_job_ends_as(daemon->admin, submit(daemon->admin, SHORT_JOB), &expected);
    for (double until = clock_seconds() + 20; count_in_log(daemon, "spare worker") == 0; usleep(2000))
        assert_true(clock_seconds() < until);
    buffer_free(&expected);
    daemon_destroy(daemon);
}

TEST(a_launcher_may_write_all_it_has_before_it_exits) {
    Daemon *daemon = start_with_launcher("\"$@\"; head -c 1000000 /dev/zero && echo released >&2");
    run_job(daemon->admin, QUICK_JOB);
    daemon_stop(daemon);
    assert_int_equal(count_in_log(daemon, "released"), 1);
    daemon_restart(daemon);
    daemon_destroy(daemon);
}

TEST(a_first_step_that_overruns_the_time_limit_fails_the_job) {
    int job = submit(ADMIN, "{\"preset\": \"spring-tutorial\", \"train\": {\"max_seconds\": 0.01, " SLOW_STEPS "}}");
    assert_string_equal(text_at(await_job(ADMIN, job), "error.pointer"), "/train/max_seconds");
}

// Its first worker claims that step 8 overran.
TEST(after_a_later_step_overruns_a_new_worker_ends_the_job) {
    Daemon *daemon = start_with_launcher("[ -e again ] && exec \"$@\"; touch again; \"$@\" </dev/null\n"
                                         "printf 'OVERRUN 15 0\\n{\"last_step\":7}\\n'; cat >/dev/null");
    assert_int_equal(number_at(run_job(daemon->admin, TIMED_JOB, 100.0), "result.steps"), 7);
    daemon_destroy(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_makes_way_without_losing_its_worker_or_its_time),
        cmocka_unit_test(a_suspended_job_can_be_paused_and_does_not_outlive_the_daemon),
        cmocka_unit_test(a_suspended_job_gives_up_memory_that_a_newcomer_needs),
        cmocka_unit_test(under_a_launcher_a_job_outlasts_a_short_newcomer_and_yields_to_a_long_one),
        cmocka_unit_test(of_two_workers_on_one_pipe_only_one_works),
        cmocka_unit_test(a_launcher_may_write_all_it_has_before_it_exits),
        cmocka_unit_test(a_first_step_that_overruns_the_time_limit_fails_the_job),
        cmocka_unit_test(after_a_later_step_overruns_a_new_worker_ends_the_job),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
