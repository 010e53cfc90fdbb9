// A disk that is really full: a small tmpfs, mounted where only this program and its children see it.
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tests/support/durability.h"

#define DISK_SIZE "size=24m"
// About 4 MB of snapshots.
#define BULKY                                                                                                          \
    "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 600, \"snapshot_every\": 10, \"hidden\": [128, 128]}}"

static bool write_setting(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    fputs(text, file);
    return fclose(file) == 0;
}

// Root needs no user namespace for it.
static bool take_own_mounts(void) {
    char user[32], group[32];
    snprintf(user, sizeof user, "0 %u 1", geteuid());
    snprintf(group, sizeof group, "0 %u 1", getegid());
    return (unshare(CLONE_NEWNS) == 0 ||
            (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/setgroups", "deny") &&
             write_setting("/proc/self/uid_map", user) && write_setting("/proc/self/gid_map", group))) &&
           mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static bool may_mount;

static Daemon *start_on_small_disk(void) {
    if (!may_mount)
        skip();
    Daemon *daemon = daemon_start("--cores 1 --checkpoint-seconds 0.02");
    daemon_stop(daemon);
    Buffer output = {0};
    assert_int_equal(run_shell(&output, "cp -a %s %s/seed", daemon->data, daemon->folder), 0);
    assert_int_equal(mount("tmpfs", daemon->data, "tmpfs", 0, DISK_SIZE), 0);
    assert_int_equal(run_shell(&output, "cp -a %s/seed/. %s", daemon->folder, daemon->data), 0);
    buffer_free(&output);
    daemon_restart(daemon);
    return daemon;
}

static void finish(Daemon *daemon) {
    assert_store_is_sound(daemon);
    daemon_stop(daemon);
    assert_int_equal(umount2(daemon->data, MNT_DETACH), 0);
    daemon_destroy(daemon);
}

// Someone else's file takes all but `left` bytes, until the descriptor is closed.
static int fill_disk(const Daemon *daemon, off_t left) {
    struct statvfs disk;
    int filler = open(daemon->data, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    require(filler >= 0 && fstatvfs(filler, &disk) == 0, "cannot make a file on the small disk");
    assert_int_equal(posix_fallocate(filler, 0, (off_t)(disk.f_bavail * disk.f_frsize) - left), 0);
    return filler;
}

static Buffer make_table(size_t bytes) {
    Buffer table = {0};
    buffer_puts(&table, "t,x\n");
    for (int row = 0; table.size < bytes; row++)
        buffer_printf(&table, "%d,%.15f\n", row, sin(row));
    return table;
}

TEST(a_job_pauses_on_a_full_disk_and_goes_on_by_itself_once_there_is_room) {
    Daemon *daemon = start_on_small_disk();
    Client *admin = daemon->admin;
    int first = submit(admin, BULKY);
    Buffer record = job_record(admin, first);
    assert_status(http_delete(admin, "/jobs/%d", first), 204);

    int filler = fill_disk(daemon, 3 << 20), job = submit(admin, BULKY);
    Response paused = await_state(admin, job, "paused", 0);
    assert_int_equal(number_at(paused, "error.status"), 507);
    assert_contains(text_at(paused, "error.detail"), "disk");
    assert_store_is_sound(daemon);
    close(filler);
    assert_job_ends_as(admin, job, &record);
    buffer_free(&record);
    finish(daemon);
}

TEST(with_no_byte_left_the_daemon_refuses_new_work_but_restarts_reads_and_deletes) {
    Daemon *daemon = start_on_small_disk();
    Client *admin = daemon->admin;
    Buffer table = make_table(6 << 20);
    int dataset = upload(admin, buffer_bytes(&table), NULL), job = id_of(run_job(admin, "{\"preset\": \"spring\"}"));
    daemon_stop(daemon);
    int filler = fill_disk(daemon, 0);
    daemon_restart(daemon);

    assert_problem(http_post(admin, "{\"preset\": \"spring\"}", "/jobs"), 507, NULL, "disk");
    assert_problem(http_send(admin, "POST", "/datasets", buffer_bytes(&table)), 507, NULL, "disk");
    assert_status(http_get(admin, "/jobs/%d/predictions", job), 200);
    assert_status(http_delete(admin, "/datasets/%d", dataset), 204);
    run_job(admin, "{\"preset\": \"spring\"}");
    close(filler);
    buffer_free(&table);
    finish(daemon);
}

TEST(uploads_that_fill_the_disk_are_whole_or_absent_and_deleting_makes_room) {
    Daemon *daemon = start_on_small_disk();
    Client *admin = daemon->admin;
    Buffer table = make_table(5 << 20);
    int stored = 0;
    Response response;
    while ((response = http_send(admin, "POST", "/datasets", buffer_bytes(&table))).status == 201)
        stored++;
    assert_problem(response, 507, NULL, "disk");
    assert_true(stored > 0);
    assert_int_equal(json_array_size(json_at(http_get(admin, "/datasets").json, "items")), stored);
    assert_store_is_sound(daemon);

    for (int dataset = 1; dataset <= stored; dataset++) {
        assert_true(strcmp(http_get(admin, "/datasets/%d/file", dataset).text, table.data) == 0);
        assert_status(http_delete(admin, "/datasets/%d", dataset), 204);
    }
    upload(admin, buffer_bytes(&table), NULL);
    buffer_free(&table);
    finish(daemon);
}

int main(void) {
    may_mount = take_own_mounts();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_pauses_on_a_full_disk_and_goes_on_by_itself_once_there_is_room),
        cmocka_unit_test(with_no_byte_left_the_daemon_refuses_new_work_but_restarts_reads_and_deletes),
        cmocka_unit_test(uploads_that_fill_the_disk_are_whole_or_absent_and_deleting_makes_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
