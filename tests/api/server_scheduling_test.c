// Fair shares, admission, and jobs that stop and go on.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "server/base/version.h"
#include "tests/support/durability.h"

// One that can use several cores, given its steps and threads.
#define WIDE_JOB                                                                                                       \
    "{\"kind\": \"aether\", \"data\": {\"simulate\": {\"system\": \"electrostatic\", \"scenes\": 10, \"objects\": 3}," \
    " \"frames\": [0, 1, 2, 3, 4, 5]}, \"model\": {\"architecture\": \"paper\", \"hidden\": 16},"                      \
    " \"train\": {\"steps\": %d, \"threads\": %d, \"batch\": 256}}"

static void cancel(Client *client, int job) {
    assert_status(http_post(client, NULL, "/jobs/%d/cancel", job), 200);
}

static int position_of(Client *client, int job) {
    return (int)number_at(await_state(client, job, "queued", 0), "progress.queue_position");
}

static double gauge(Daemon *daemon, const char *name) {
    char line[80];
    snprintf(line, sizeof line, "\nfieldwork_%s ", name);
    const char *found = strstr(http_get(daemon->admin, "/metrics").text, line);
    require(found, "there is no gauge %s", name);
    return strtod(found + strlen(line), NULL);
}

static void await_cores_in_use(Daemon *daemon, int cores) {
    for (double until = clock_seconds() + 60; gauge(daemon, "cores_in_use") != cores; usleep(2000))
        require(clock_seconds() < until, "the jobs never held %d cores", cores);
}

TEST(a_second_user_gets_half_and_the_queue_takes_turns) {
    Client *ada = daemon_add_user(DAEMON, "ada"), *emmy = daemon_add_user(DAEMON, "emmy");
    int adas[] = {submit(ada, ENDLESS_JOB), submit(ada, ENDLESS_JOB), submit(ada, ENDLESS_JOB)};
    await_state(ada, adas[0], "running", 0);
    await_state(ada, adas[1], "running", 0);
    assert_int_equal(position_of(ada, adas[2]), 1);
    run_job(emmy, QUICK_JOB);

    int emmys[] = {submit(emmy, ENDLESS_JOB), submit(emmy, ENDLESS_JOB)};
    await_state(emmy, emmys[0], "running", 0);
    assert_int_equal(position_of(ada, adas[1]), 1);
    assert_int_equal(position_of(emmy, emmys[1]), 2);
    assert_int_equal(position_of(ada, adas[2]), 3);
    assert_int_equal(number_at(http_get(ada, "/me"), "running"), 1);

    http_patch(ADMIN, "{\"disabled\": true}", "/users/ada");
    await_state(emmy, emmys[1], "running", 0);
    http_patch(ADMIN, "{\"disabled\": true}", "/users/emmy");
    await_cores_in_use(DAEMON, 0);
}

TEST(a_wide_job_shrinks_and_grows_without_stopping) {
    Client *lise = daemon_add_user(DAEMON, "lise");
    int job = submit(lise, WIDE_JOB, 1000000, 2);
    await_cores_in_use(DAEMON, 2);
    http_patch(ADMIN, "{\"max_cores\": 1}", "/users/lise");
    await_cores_in_use(DAEMON, 1);
    http_patch(ADMIN, "{\"max_cores\": null}", "/users/lise");
    await_cores_in_use(DAEMON, 2);
    await_state(lise, job, "running", 0);
    run_job(ADMIN, QUICK_JOB);
    assert_string_equal(text_at(http_get(lise, "/jobs/%d", job), "state"), "running");
    cancel(lise, job);
}

TEST(a_full_queue_is_refused) {
    Client *marie = daemon_add_user(DAEMON, "marie");
    http_patch(ADMIN, "{\"max_cores\": 1, \"max_queued\": 1}", "/users/marie");
    await_state(marie, submit(marie, ENDLESS_JOB), "running", 0);
    int waiting = submit(marie, QUICK_JOB);
    assert_problem(http_post(marie, QUICK_JOB, "/jobs"), 429, NULL, "max_queued");
    assert_problem(http_get(marie, "/jobs/%d/checkpoints/best", waiting), 409, NULL, "no checkpoint yet");
    assert_problem(http_post(marie, NULL, "/jobs/%d/resume", waiting), 409, NULL, "is queued");
    http_post(marie, NULL, "/jobs/%d/pause", waiting);
    int other = submit(marie, QUICK_JOB);
    assert_problem(http_post(marie, NULL, "/jobs/%d/resume", waiting), 429, NULL, "max_queued");
    cancel(marie, other);
    assert_status(http_post(marie, NULL, "/jobs/%d/resume", waiting), 200);
    cancel(marie, waiting - 1);
    assert_string_equal(text_at(await_job(marie, waiting), "state"), "succeeded");
}

TEST(a_job_that_loses_its_core_or_its_worker_keeps_its_place) {
    Daemon *daemon = daemon_start("--cores 1");
    int job = submit(daemon->admin, ENDLESS_JOB), younger = submit(daemon->admin, ENDLESS_JOB);
    double step = number_at(await_state(daemon->admin, job, "running", 1), "progress.step");
    run_job(daemon_add_user(daemon, "ada"), QUICK_JOB);
    await_state(daemon->admin, job, "running", step + 1);

    pid_t workers[8];
    for (size_t count = daemon_workers(daemon, workers, COUNT_OF(workers)); count > 0; count--)
        kill(workers[count - 1], SIGKILL);
    step = number_at(http_get(daemon->admin, "/jobs/%d?wait=0.05", job), "progress.step");
    await_state(daemon->admin, job, "running", step + 1);
    assert_true(json_is_null(json_at(http_get(daemon->admin, "/jobs/%d", younger).json, "started_at")));
    daemon_destroy(daemon);
}

TEST(memory_is_admitted_like_cores) {
    int probe = submit(ADMIN, ENDLESS_JOB);
    await_state(ADMIN, probe, "running", 0);
    double needed = gauge(DAEMON, "memory_in_use_bytes");
    cancel(ADMIN, probe);

    char flags[64];
    snprintf(flags, sizeof flags, "--cores 2 --memory-bytes %.0f", 1.5 * needed);
    Daemon *daemon = daemon_start(flags);
    int first = submit(daemon->admin, ENDLESS_JOB), second = submit(daemon->admin, ENDLESS_JOB);
    await_state(daemon->admin, first, "running", 1);
    assert_string_equal(text_at(http_get(daemon->admin, "/jobs/%d", second), "state"), "queued");
    cancel(daemon->admin, first);
    await_state(daemon->admin, second, "running", 0);
    assert_problem(
        http_post(daemon->admin, "{\"preset\": \"lorentz\", \"data\": {\"simulate\": {\"scenes\": 100000}}}", "/jobs"),
        422, NULL, "MB of memory");
    daemon_destroy(daemon);
}

// Sized from this machine's pace, so that it outlasts the interruptions on any.
static int submit_lasting_job(Client *client, double seconds) {
    static double steps;
    if (steps == 0) {
        Response probe = run_job(client, "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 1000}}");
        steps = fmax(round(1000 * seconds / number_at(probe, "result.train_seconds")), 1000);
    }
    return submit(client, "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": %.0f, \"snapshot_every\": 500}}",
                  steps);
}

TEST(pausing_and_restarting_change_no_bit) {
    int job = submit_lasting_job(ADMIN, 1);
    await_state(ADMIN, job, "running", 1);
    Response paused = assert_status(http_post(ADMIN, NULL, "/jobs/%d/pause", job), 200);
    double step = number_at(paused, "progress.step");
    assert_string_equal(text_at(paused, "state"), "paused");
    assert_int_equal(gauge(DAEMON, "cores_in_use"), 0);
    daemon_restart(DAEMON);
    assert_int_equal(number_at(await_state(ADMIN, job, "paused", 0), "progress.step"), step);
    assert_status(http_post(ADMIN, "{\"t\": [0.5]}", "/jobs/%d/predict", job), 200);

    assert_status(http_post(ADMIN, NULL, "/jobs/%d/resume", job), 200);
    step = number_at(await_state(ADMIN, job, "running", step + 1), "progress.step");
    daemon_restart(DAEMON);
    assert_true(number_at(http_get(ADMIN, "/jobs/%d/metrics?wait=100&after=%.0f", job, step), "cursor") > step);
    daemon_kill(DAEMON); // with metrics stored past the last checkpoint
    daemon_restart(DAEMON);

    int undisturbed = submit_lasting_job(ADMIN, 1);
    await_job(ADMIN, undisturbed);
    Buffer expected = job_record(ADMIN, undisturbed);
    assert_job_ends_as(ADMIN, job, &expected);
    buffer_free(&expected);
    assert_store_is_sound(DAEMON);
}

TEST(one_core_or_two_change_no_bit) {
    Buffer expected = job_record(ADMIN, id_of(run_job(ADMIN, WIDE_JOB, 4, 1)));
    assert_job_ends_as(ADMIN, submit(ADMIN, WIDE_JOB, 4, 2), &expected);
    buffer_free(&expected);
}

TEST(a_launcher_prefixes_each_jobs_worker) {
    Daemon *daemon = daemon_start("--cores 2 --launcher-slots 1 --launcher "
                                  "\"sh -c 'echo launched on {cores} >&2; exec \\\"\\$0\\\" \\\"\\$@\\\"'\"");
    int first = submit(daemon->admin, ENDLESS_JOB), second = submit(daemon->admin, QUICK_JOB);
    await_state(daemon->admin, first, "running", 1);
    assert_int_equal(position_of(daemon->admin, second), 1);
    cancel(daemon->admin, first);
    assert_string_equal(text_at(await_job(daemon->admin, second), "state"), "succeeded");
    assert_status(http_get(daemon->admin, "/jobs/%d/predictions", second), 200);
    Buffer output = {0};
    run_shell(&output, "grep -c 'launched on [12]' %s/log", daemon->folder);
    assert_string_equal(output.data, "2\n");
    buffer_free(&output);
    daemon_destroy(daemon);
}

// A launcher that says HELLO and exits.
#define GREETER(version) "--launcher \"printf 'HELLO 19 0\\n{\\\"version\\\":\\\"" version "\\\"}\\n%.0s%.0s'\""

TEST(a_job_whose_workers_keep_dying_fails) {
    Daemon *daemon = daemon_start(GREETER(FIELDWORK_VERSION));
    assert_contains(text_at(await_job(daemon->admin, submit(daemon->admin, QUICK_JOB)), "error.detail"),
                    "died 3 times");
    daemon_destroy(daemon);
}

TEST(a_worker_of_another_version_pauses_the_job_until_a_restart) {
    Daemon *daemon = daemon_start(GREETER("9.9.9"));
    int job = submit(daemon->admin, QUICK_JOB);
    assert_contains(text_at(await_state(daemon->admin, job, "paused", 0), "error.detail"), "version 9.9.9");
    *daemon->flags = '\0';
    daemon_restart(daemon);
    assert_string_equal(text_at(await_job(daemon->admin, job), "state"), "succeeded");
    daemon_destroy(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_user_gets_half_and_the_queue_takes_turns),
        cmocka_unit_test(a_wide_job_shrinks_and_grows_without_stopping),
        cmocka_unit_test(a_full_queue_is_refused),
        cmocka_unit_test(a_job_that_loses_its_core_or_its_worker_keeps_its_place),
        cmocka_unit_test(memory_is_admitted_like_cores),
        cmocka_unit_test(pausing_and_restarting_change_no_bit),
        cmocka_unit_test(one_core_or_two_change_no_bit),
        cmocka_unit_test(a_launcher_prefixes_each_jobs_worker),
        cmocka_unit_test(a_job_whose_workers_keep_dying_fails),
        cmocka_unit_test(a_worker_of_another_version_pauses_the_job_until_a_restart),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
