// Each kind of change is made again and again, with its first write failing, then its second, and so on to its last.
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/api/failing_disk.h"
#include "tests/support/durability.h"

#define TABLE "t,x\n0,1\n1,0.5\n2,0.25\n"
#define QUICK "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 40, \"snapshot_every\": 20, \"hidden\": [4]}}"

static FailingDisk *disk;
static char disk_path[] = "/tmp/fieldwork-disk-XXXXXX", library_path[PATH_MAX];

// Which writes fail: one alone, as from a bad sector, or all from there on, as on a disk that has filled.
typedef struct {
    long first;
    bool lasting;
} Fault;

static void break_disk(Fault fault) {
    disk->count = 0;
    disk->cause = fault.lasting ? ENOSPC : EIO;
    disk->first = fault.first;
    disk->last = fault.lasting ? LONG_MAX : fault.first;
}

// Returns whether any write failed.
static bool mend_disk(void) {
    disk->last = 0;
    return disk->count >= disk->first;
}

// `attempt` returns whether a write failed.
static void fail_each_write(Daemon *daemon, bool (*attempt)(Client *client, Fault fault)) {
    for (int lasting = 0; lasting <= 1; lasting++) {
        Fault fault = {1, lasting};
        while (attempt(daemon->admin, fault))
            fault.first++;
        require(fault.first > 2, "no write was made to fail");
        assert_store_is_sound(daemon);
    }
}

static bool succeeded(Response response) {
    if (response.status >= 300)
        assert_problem(response, 507, NULL, "disk");
    return response.status < 300;
}

// The request must either add `rows` to the table, or be refused with a 507 and add none.
static bool attempt_request(Client *client, Fault fault, const char *method, const char *path, const char *body,
                            const char *table, int rows) {
    char count[128];
    snprintf(count, sizeof count, "SELECT count(*) FROM %s", table);
    int64_t before = store_number(client->daemon, count);
    break_disk(fault);
    bool done = succeeded(http_call(client, method, body, "%s", path));
    assert_status(http_get(client, "/jobs?limit=1"), 200);
    bool failed = mend_disk();
    assert_true(done || failed);
    assert_int_equal(store_number(client->daemon, count), before + (done ? rows : 0));
    return failed;
}

static bool attempt_upload(Client *client, Fault fault) {
    return attempt_request(client, fault, "POST", "/datasets", TABLE, "datasets", 1);
}

static bool attempt_user(Client *client, Fault fault) {
    char body[64];
    snprintf(body, sizeof body, "{\"name\": \"user-%ld-%d\"}", fault.first, fault.lasting);
    return attempt_request(client, fault, "POST", "/users", body, "users LEFT JOIN tokens ON owner = users.id", 1);
}

static bool attempt_deletion(Client *client, Fault fault) {
    char path[32];
    snprintf(path, sizeof path, "/jobs/%d", id_of(run_job(client, QUICK)));
    return attempt_request(client, fault, "DELETE", path, NULL, "jobs WHERE state != 'deleted'", -1);
}

TEST(an_upload_is_stored_whole_or_refused) {
    fail_each_write(DAEMON, attempt_upload);
}

TEST(a_user_is_made_with_a_token_or_refused) {
    fail_each_write(DAEMON, attempt_user);
}

TEST(a_job_is_deleted_whole_or_kept) {
    fail_each_write(DAEMON, attempt_deletion);
}

static Buffer quick_record;

// Resumes it sooner than the daemon would.
static void see_through(Client *client, int job) {
    for (Response seen;
         !json_is_string(json_at((seen = http_get(client, "/jobs/%d?wait=0.005", job)).json, "finished_at"));) {
        if (json_equals_at(seen.json, "state", "paused")) {
            assert_contains(text_at(seen, "error.detail"), "disk");
            http_post(client, NULL, "/jobs/%d/resume", job);
        }
    }
    assert_job_ends_as(client, job, &quick_record);
}

static bool attempt_sweep(Client *client, Fault fault) {
    static const char NEWEST[] = "SELECT max(id) FROM jobs";
    int before = (int)store_number(client->daemon, NEWEST);
    break_disk(fault);
    Response sweep = http_post(client, "{\"base\": " QUICK ", \"grid\": {\"name\": [\"a\", \"b\"]}}", "/sweeps");
    bool done = succeeded(sweep);
    while (done && disk->count < fault.first && !json_equals_at(sweep.json, "state", "succeeded"))
        sweep = http_get(client, "/sweeps/%d?wait=0.005", id_of(sweep));
    bool failed = mend_disk();
    int after = (int)store_number(client->daemon, NEWEST);
    assert_int_equal(after, before + (done ? 2 : 0));
    for (int job = before + 1; job <= after; job++)
        see_through(client, job);
    return failed;
}

TEST(a_sweep_is_refused_whole_or_its_jobs_end_as_if_undisturbed) {
    quick_record = job_record(ADMIN, submit(ADMIN, QUICK));
    fail_each_write(DAEMON, attempt_sweep);
    buffer_free(&quick_record);
}

static int set_up(void **state) {
    int fd = mkstemp(disk_path);
    if (fd < 0 || ftruncate(fd, sizeof *disk) != 0)
        return -1;
    disk = mmap(NULL, sizeof *disk, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    setenv(FAILING_DISK_VARIABLE, disk_path, 1);
    setenv("LD_PRELOAD", library_path, 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    return disk == MAP_FAILED ? -1 : daemon_set_up(state);
}

static int tear_down(void **state) {
    daemon_tear_down(state);
    return unlink(disk_path);
}

int main(int count, char **arguments) {
    (void)count;
    snprintf(library_path, sizeof library_path, "%s/failing_disk.so", dirname(arguments[0]));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upload_is_stored_whole_or_refused),
        cmocka_unit_test(a_user_is_made_with_a_token_or_refused),
        cmocka_unit_test(a_job_is_deleted_whole_or_kept),
        cmocka_unit_test(a_sweep_is_refused_whole_or_its_jobs_end_as_if_undisturbed),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
