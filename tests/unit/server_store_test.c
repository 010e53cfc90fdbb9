#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/random.h"
#include "server/base/list.h"
#include "server/store/garbage.h"
#include "server/store/jobs.h"
#include "server/store/series.h"
#include "server/store/training.h"
#include "server/store/users.h"
#include "tests/support/daemon.h"

enum { POINTS = 70000, STEP = 3, WRITERS = 8, WRITES = 20 };

static char folder[] = "/tmp/fieldwork-test-XXXXXX";
static Store *store;
static Error error;
static int64_t user;
static MetricPoint truth[POINTS];

static void commit(Db *db) {
    assert_succeeds(store_end(db, true, &error), error);
}

static int set_up(void **state) {
    (void)state;
    store = mkdtemp(folder) ? store_open(folder, (Quotas){100, 1, 1 << 30}, &error) : NULL;
    require(store, "%s", error.message);
    Db *db = store_write(store);
    user = users_add(db, "ada", true);
    commit(db);
    Random random = random_seeded(1, 2);
    for (int i = 0; i < POINTS; i++)
        truth[i] = (MetricPoint){STEP * (i + 1), random_normal(&random)};
    truth[1234].value = 50;
    truth[40001].value = -50;
    truth[60000].value = NAN;
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    store_close(store);
    Buffer output = {0};
    run_shell(&output, "rm -rf %s", folder);
    buffer_free(&output);
    return 0;
}

static int64_t add_job(Db *db, int64_t owner) {
    NewJob job = {JOB_KINDS[0], {1, 1}, .tags = "[]", .datasets = "[]", .spec = "{}", .given_spec = "{}"};
    return jobs_stage(db, owner, 0, &job);
}

// In pieces of many sizes, so that chunks are extended, filled and spanned.
static void append(Db *db, int64_t job, size_t from, size_t to) {
    for (size_t size = 1; from < to; from += size, size = size * 7 % 1009)
        series_append(db, job, "loss", (Bytes){(char *)&truth[from], MIN(size, to - from) * sizeof *truth});
}

static Buffer read_points(Db *db, int64_t job, int64_t after, int64_t max_points) {
    Buffer list = {0}, points = {0};
    series_list(db, job, &list);
    BUFFER_EACH(Series, series, &list) series_read(db, series, after, max_points, &points);
    buffer_free(&list);
    return points;
}

static void check_whole(Db *db, int64_t job, size_t from, size_t to) {
    Buffer points = read_points(db, job, STEP * (int64_t)from, 0);
    assert_int_equal(points.size, (to - from) * sizeof *truth);
    if (to > from)
        assert_memory_equal(points.data, &truth[from], points.size);
    buffer_free(&points);
}

TEST(a_series_reads_back_from_any_step_and_after_any_cut) {
    Db *db = store_write(store);
    int64_t job = add_job(db, user);
    append(db, job, 0, 2000);
    const size_t marks[] = {2000, 1999, 1025, 1024, 1023, 256, 255, 1, 0};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        check_whole(db, job, marks[i], 2000);
        series_drop_after(db, job, STEP * (int64_t)marks[i] + 1);
        check_whole(db, job, 0, marks[i]);
        append(db, job, marks[i], 2000);
    }
    check_whole(db, job, 0, 2000);
    commit(db);
}

static void check_thinned(Db *db, int64_t job, int from, int max_points) {
    Buffer points = read_points(db, job, STEP * from, max_points);
    int count = (int)BUFFER_COUNT(MetricPoint, &points), spikes = 0;
    int64_t last = 0;
    assert_in_range(count, MIN(max_points, POINTS - from) / 2, max_points);
    BUFFER_EACH(MetricPoint, point, &points) {
        assert_true(point->step > last && (last > 0 || max_points == 1 || point->step == truth[from].step));
        assert_memory_equal(point, &truth[point->step / STEP - 1], sizeof *point);
        spikes += !(fabs(point->value) < 50);
        last = point->step;
    }
    assert_int_equal(last, STEP * POINTS);
    if (from < 1234 && max_points >= 10)
        assert_int_equal(spikes, 3);
    buffer_free(&points);
}

TEST(thinning_keeps_the_ends_and_the_spikes) {
    Db *db = store_write(store);
    int64_t job = add_job(db, user);
    append(db, job, 0, POINTS);
    const int starts[] = {0, 255, 700, POINTS - 300, POINTS - 5},
              limits[] = {1, 2, 3, 4, 10, 547, 549, 2000, POINTS - 1};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        for (size_t j = 0; j < COUNT_OF(limits); j++)
            check_thinned(db, job, starts[i], limits[j]);
    commit(db);
}

static int64_t stored_bytes(Db *db, const char *name) {
    User found;
    assert_true(users_find_by_name(db, name, &found));
    return found.stored_bytes;
}

TEST(stored_bytes_follow_what_is_kept) {
    static char model[BLOB_PART_BYTES + 10];
    Db *db = store_write(store);
    int64_t job = add_job(db, users_add(db, "counted", false));
    append(db, job, 0, 300);
    blobs_put(db, job, ROLE_MODEL, 1, (Content){{model, 5}});
    blobs_put(db, job, ROLE_MODEL, 1, (Content){{model, sizeof model}});
    assert_int_equal(blobs_part(db, blobs_find(db, job, ROLE_MODEL, 1).id, BLOB_PART_BYTES).size, 10);
    assert_int_equal(stored_bytes(db, "counted"), 2 * strlen("{}") + 300 * sizeof *truth + sizeof model);
    jobs_delete(db, (Object){OBJECT_JOB, job});
    commit(db);
    garbage_collect(store);
    db = store_read(store);
    assert_int_equal(stored_bytes(db, "counted"), 0);
    commit(db);
}

TEST(large_content_is_staged_and_kept_only_if_it_is_put) {
    static char model[9 * BLOB_PART_BYTES];
    Content kept = {{model, sizeof model}}, dropped = kept;
    assert_succeeds(blobs_stage(store, &kept, &error) && blobs_stage(store, &dropped, &error), error);
    Db *db = store_write(store);
    int64_t job = add_job(db, users_add(db, "staging", false));
    blobs_put(db, job, ROLE_MODEL, 1, kept);
    commit(db);
    blobs_unstage(store, kept);
    blobs_unstage(store, dropped);
    db = store_read(store);
    assert_int_equal(blobs_find(db, job, ROLE_MODEL, 1).id, kept.staged);
    assert_int_equal(blobs_part(db, kept.staged, 8 * BLOB_PART_BYTES).size, BLOB_PART_BYTES);
    assert_int_equal(blobs_part(db, dropped.staged, 0).size, 0);
    assert_int_equal(stored_bytes(db, "staging"), 2 * strlen("{}") + sizeof model);
    commit(db);
}

TEST(starting_over_drops_the_checkpoint_and_replaces_the_context) {
    Db *db = store_write(store);
    int64_t job = add_job(db, user);
    Content old = {{"old", 3}};
    training_start_over(db, job, old);
    append(db, job, 0, 10);
    training_checkpoint(db, job, &(Models){.step = 30, .best_step = 30, .model = old}, old, "{}");
    training_start(db, job, "{}", 100);
    assert_int_equal(jobs_best_model(db, job).step, 30);
    check_whole(db, job, 0, 10);

    training_start_over(db, job, (Content){{"newer", 5}});
    training_start(db, job, "{}", 100);
    assert_int_equal(jobs_best_model(db, job).id + blobs_find(db, job, ROLE_STATE, 0).id, 0);
    assert_int_equal(blobs_find(db, job, ROLE_CONTEXT, 0).size, 5);
    check_whole(db, job, 0, 0);
    commit(db);
}

static void *write_some(void *argument) {
    int *number = argument;
    for (int i = 0; i < WRITES; i++) {
        char name[32];
        snprintf(name, sizeof name, "writer-%d-%d", *number, i);
        Error own = {ERROR_INVALID};
        Db *db = store_write(store);
        users_add(db, name, false);
        if (store_end(db, i % 2, &own) != i % 2)
            return argument;
    }
    return NULL;
}

TEST(writers_that_share_a_commit_succeed_or_fail_alone) {
    pthread_t threads[WRITERS];
    int numbers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, write_some, &numbers[i]);
    }
    for (int i = 0; i < WRITERS; i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        assert_null(fault);
    }
    Db *db = store_read(store);
    for (int i = 0; i < WRITERS * WRITES; i++) {
        char name[32];
        snprintf(name, sizeof name, "writer-%d-%d", i / WRITES, i % WRITES);
        assert_int_equal(users_find_by_name(db, name, &(User){0}), i % 2);
    }
    commit(db);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_series_reads_back_from_any_step_and_after_any_cut),
        cmocka_unit_test(thinning_keeps_the_ends_and_the_spikes),
        cmocka_unit_test(stored_bytes_follow_what_is_kept),
        cmocka_unit_test(large_content_is_staged_and_kept_only_if_it_is_put),
        cmocka_unit_test(starting_over_drops_the_checkpoint_and_replaces_the_context),
        cmocka_unit_test(writers_that_share_a_commit_succeed_or_fail_alone),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
