// SIGKILL, for the daemon and its workers. $CRASH_SEED picks other moments.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/random.h"
#include "tests/support/durability.h"

enum { KILLS = 50, CORES = 2, MAX_WORKERS = 16, PATIENCE_SECONDS = 30 };

#define TABLE "clients/examples/spring-lab.csv"
#define ENDLESS "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 1e11}}"

// Dataset 1 is TABLE. A job's name is its place here.
static const char *const SPECS[] = {
    "{\"name\": \"0\", \"preset\": \"spring-tutorial\", \"train\": {\"steps\": 12000, \"snapshot_every\": 3000}}",
    "{\"name\": \"1\", \"preset\": \"van-der-pol\"}",
    "{\"name\": \"2\", \"kind\": \"pinn\", \"equations\": [\"x'' + c*x' + k*(x - rest) = 0\"],"
    " \"unknowns\": [\"c\", \"k\", \"rest\"], \"data\": {\"dataset\": 1, \"columns\": {\"t\": 1, \"x\": 2}}}",
    "{\"name\": \"3\", \"kind\": \"aether\", \"data\": {\"simulate\": {\"system\": \"electrostatic\", \"scenes\": 10},"
    " \"frames\": [0, 1, 2, 3, 4, 5]},"
    " \"model\": {\"hidden\": 16}, \"train\": {\"steps\": 60, \"batch\": 32, \"snapshot_every\": 20}}",
    "{\"name\": \"4\", \"preset\": \"lorentz-paper\", \"data\": {\"simulate\": {\"scenes\": 30, \"objects\": 8}},"
    " \"model\": {\"hidden\": 16}, \"train\": {\"steps\": 100, \"batch\": 12, \"snapshot_every\": 25}}",
};
enum { SPEC_COUNT = COUNT_OF(SPECS) };

typedef struct {
    Daemon *daemon;
    Client *users[2];
    Random random;
    Buffer records[SPEC_COUNT]; // of undisturbed runs
    double job_seconds;         // their mean, which sets the pace on any machine
    size_t submitted;
    int workers_killed;  // since the daemon last was
    Buffer acknowledged; // paths, a line each
} Storm;

static void run_undisturbed(Storm *storm) {
    Client *admin = storm->daemon->admin;
    double began = clock_seconds();
    for (size_t i = 0; i < SPEC_COUNT; i++)
        storm->records[i] = job_record(admin, submit(admin, "%s", SPECS[i]));
    storm->job_seconds = (clock_seconds() - began) / SPEC_COUNT;
}

static int64_t count_unfinished(const Storm *storm) {
    return store_number(storm->daemon, "SELECT count(*) FROM jobs WHERE finished_at IS NULL");
}

static const char *next_spec(Storm *storm) {
    return SPECS[storm->submitted++ % SPEC_COUNT];
}

static const Client *any_user(Storm *storm) {
    return storm->users[random_below(&storm->random, COUNT_OF(storm->users))];
}

// Uploads, and a job if there are few, from another process, so that a kill can fall in the middle of a request. It
// prints the path of whatever is acknowledged.
static FILE *start_requests(Storm *storm) {
    setenv("SPEC", count_unfinished(storm) <= CORES + 1 ? next_spec(storm) : "{}", 1);
    char command[1024];
    snprintf(command, sizeof command,
             "each='--noproxy 127.0.0.1 --silent --oauth2-bearer %s --write-out %%{stderr}%%header{location}\\n';"
             "curl $each --data \"$SPEC\" %s/jobs --next $each --data-binary @" TABLE " '%s/datasets?name=[1-3]'"
             " 2>&1 >/dev/null",
             any_user(storm)->token, storm->daemon->url, storm->daemon->url);
    FILE *requests = popen(command, "re");
    require(requests, "cannot run curl");
    return requests;
}

static void note_acknowledged(Storm *storm, FILE *requests) {
    for (char path[64]; fscanf(requests, "%63s", path) == 1;)
        buffer_printf(&storm->acknowledged, "%s\n", path);
    pclose(requests);
}

// A third death between checkpoints rightly fails a job, so this stops short of it.
static bool kill_a_worker(Storm *storm) {
    if (storm->workers_killed == 2 ||
        store_number(storm->daemon, "SELECT total(deaths) FROM jobs WHERE finished_at IS NULL") > 0)
        return false;
    pid_t workers[MAX_WORKERS];
    size_t count = daemon_workers(storm->daemon, workers, MAX_WORKERS);
    if (count == 0 || kill(workers[random_below(&storm->random, count)], SIGKILL) != 0)
        return false;
    storm->workers_killed++;
    return true;
}

static void strike(Storm *storm) {
    FILE *requests = start_requests(storm);
    usleep((useconds_t)(1e6 * random_uniform(&storm->random, 0, storm->job_seconds)));
    if (random_below(&storm->random, 3) == 0 || !kill_a_worker(storm))
        daemon_kill(storm->daemon);
    note_acknowledged(storm, requests);
    if (!storm->daemon->pid) {
        daemon_restart(storm->daemon);
        storm->workers_killed = 0;
    }
}

// What was stored but never acknowledged must be as whole as the rest.
static void assert_all_whole(const Storm *storm, const Buffer *table) {
    Client *admin = storm->daemon->admin;
    for (int job = (int)store_number(storm->daemon, "SELECT max(id) FROM jobs"); job > SPEC_COUNT; job--) {
        int spec = *text_at(http_get(admin, "/jobs/%d", job), "name") - '0';
        assert_job_ends_as(admin, job, &storm->records[spec]);
    }
    for (int dataset = (int)store_number(storm->daemon, "SELECT max(id) FROM datasets"); dataset > 0; dataset--)
        assert_string_equal(http_get(admin, "/datasets/%d/file", dataset).text, table->data);
    require(storm->acknowledged.data && strstr(storm->acknowledged.data, "/jobs/"), "no job was acknowledged");
    for (const char *path = strtok(storm->acknowledged.data, "\n"); path; path = strtok(NULL, "\n"))
        assert_status(http_get(admin, "%s", path), 200);
}

// This program inherits the workers of a daemon that is gone.
static void assert_no_worker_is_left(void) {
    for (double until = clock_seconds() + PATIENCE_SECONDS; waitpid(-1, NULL, WNOHANG) >= 0; usleep(1000))
        require(clock_seconds() < until, "a worker has outlived its daemon");
    assert_int_equal(errno, ECHILD);
}

TEST(kills_at_random_moments_lose_and_change_nothing) {
    const char *seed = getenv("CRASH_SEED");
    Daemon *daemon = daemon_start("--cores 2");
    Storm storm = {daemon,
                   {daemon_add_user(daemon, "one"), daemon_add_user(daemon, "two")},
                   random_seeded(seed ? strtoull(seed, NULL, 10) : 0, 0)};
    Buffer table = read_file(TABLE);
    int dataset = upload(daemon->admin, buffer_bytes(&table), NULL);
    assert_status(http_patch(daemon->admin, "{\"shared\": true}", "/datasets/%d", dataset), 200);
    run_undisturbed(&storm);

    snprintf(daemon->flags, sizeof daemon->flags, "--cores %d --checkpoint-seconds %g", CORES, storm.job_seconds / 8);
    daemon_restart(daemon);
    for (int kills = 0; kills < KILLS; kills++)
        strike(&storm);
    assert_all_whole(&storm, &table);
    assert_store_is_sound(daemon);
    daemon_destroy(daemon);
    assert_no_worker_is_left();

    for (size_t i = 0; i < SPEC_COUNT; i++)
        buffer_free(&storm.records[i]);
    buffer_free(&storm.acknowledged);
    buffer_free(&table);
}

TEST(a_daemons_deaths_end_its_workers_and_do_not_count_against_their_jobs) {
    Daemon *daemon = daemon_start("--cores 1");
    int job = submit(daemon->admin, ENDLESS);
    for (int deaths = 0; deaths < 4; deaths++) {
        await_state(daemon->admin, job, "running", 0);
        daemon_kill(daemon);
        assert_no_worker_is_left();
        daemon_restart(daemon);
    }
    await_state(daemon->admin, job, "running", 1);
    daemon_destroy(daemon);
}

static void kill_workers_but(const Daemon *daemon, pid_t spared) {
    pid_t workers[MAX_WORKERS];
    for (size_t count = daemon_workers(daemon, workers, MAX_WORKERS); count > 0; count--)
        if (workers[count - 1] != spared)
            kill(workers[count - 1], SIGKILL);
}

TEST(a_job_that_keeps_losing_its_worker_fails_with_the_reason_and_harms_no_other) {
    Daemon *daemon = daemon_start("--cores 2");
    Client *admin = daemon->admin, *user = daemon_add_user(daemon, "unlucky");
    int bystander = submit(admin, ENDLESS);
    await_state(admin, bystander, "running", 1);
    pid_t its_worker;
    assert_int_equal(daemon_workers(daemon, &its_worker, 1), 1);

    int doomed = submit(user, ENDLESS);
    while (!json_equals_at(http_get(user, "/jobs/%d?wait=0.02", doomed).json, "state", "failed"))
        kill_workers_but(daemon, its_worker);
    Response failed = http_get(user, "/jobs/%d", doomed);
    assert_contains(text_at(failed, "error.detail"), "died 3 times");
    assert_contains(text_at(failed, "error.detail"), "signal 9");

    run_job(user, "{\"preset\": \"spring\"}");
    await_state(admin, bystander, "running", 1 + number_at(http_get(admin, "/jobs/%d", bystander), "progress.step"));
    assert_int_equal(kill(its_worker, 0), 0);
    daemon_destroy(daemon);
}

TEST(deaths_with_checkpoints_between_them_do_not_fail_a_job) {
    Daemon *daemon = daemon_start("--cores 1 --checkpoint-seconds 0.01");
    int job = submit(daemon->admin, ENDLESS);
    for (int deaths = 0; deaths < 5; deaths++) {
        // Well past whatever the last worker had still to report.
        double step = number_at(http_get(daemon->admin, "/jobs/%d", job), "progress.step");
        await_state(daemon->admin, job, "running", step + 10000);
        kill_workers_but(daemon, 0);
    }
    await_state(daemon->admin, job, "running", 1);
    daemon_destroy(daemon);
}

int main(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_daemons_deaths_end_its_workers_and_do_not_count_against_their_jobs),
        cmocka_unit_test(kills_at_random_moments_lose_and_change_nothing),
        cmocka_unit_test(a_job_that_keeps_losing_its_worker_fails_with_the_reason_and_harms_no_other),
        cmocka_unit_test(deaths_with_checkpoints_between_them_do_not_fail_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
