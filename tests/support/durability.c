#include "tests/support/durability.h"

#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"

enum { BUSY_MILLISECONDS = 10000, PATIENCE_SECONDS = 20 };

static void record_reply(Buffer *record, Response response) {
    assert_status(response, 200);
    buffer_append(record, response.text, response.size);
}

// `list` is "checkpoints" or "snapshots".
static void record_models(Buffer *record, Client *client, int job, const char *list) {
    Response listed = http_get(client, "/jobs/%d/%s", job, list);
    record_reply(record, listed);
    json_t *items = json_incref(json_at(listed.json, "items")), *item;
    size_t index;
    json_array_foreach(items, index, item) {
        record_reply(record, http_get(client, "/jobs/%d/checkpoints/%.0f", job, json_number_at(item, "step", -1)));
    }
    json_decref(items);
}

Buffer job_record(Client *client, int job) {
    Buffer record = {0};
    Response ended = await_job(client, job);
    require(json_equals_at(ended.json, "state", "succeeded"), "the job did not succeed: %.2000s", ended.text);
    json_t *result = json_at(ended.json, "result");
    json_object_del(result, "train_seconds");
    json_write(&record, result);
    record_reply(&record, http_get(client, "/jobs/%d/metrics?max_points=0", job));
    record_models(&record, client, job, "checkpoints");
    record_models(&record, client, job, "snapshots");
    return record;
}

void assert_job_ends_as(Client *client, int job, const Buffer *record) {
    Buffer found = job_record(client, job);
    size_t same = 0;
    while (same < MIN(found.size, record->size) && found.data[same] == record->data[same])
        same++;
    size_t shown = same - MIN(same, 80);
    require(same == found.size && same == record->size, "job %d differs at byte %zu:\n%.200s\nis not\n%.200s", job,
            same, found.data + shown, record->data + shown);
    buffer_free(&found);
}

int64_t store_number(const Daemon *daemon, const char *sql) {
    char path[128];
    snprintf(path, sizeof path, "%s/fieldwork.db", daemon->data);
    sqlite3 *db;
    sqlite3_stmt *query = NULL;
    bool answered = sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
                    sqlite3_busy_timeout(db, BUSY_MILLISECONDS) == SQLITE_OK &&
                    sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK && sqlite3_step(query) == SQLITE_ROW;
    require(answered, "%s: %s", sql, sqlite3_errmsg(db));
    int64_t number = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return number;
}

// What was deleted, or written by a failed upload, may be cleared away a little later.
static void await_no_stray_blob(const Daemon *daemon) {
    static const char STRAYS[] =
        "SELECT count(*) FROM blobs WHERE job IS NULL"
        " AND id NOT IN (SELECT blob FROM datasets UNION SELECT init FROM jobs WHERE init NOT NULL)";
    for (double until = clock_seconds() + PATIENCE_SECONDS; store_number(daemon, STRAYS) > 0; usleep(20000))
        require(clock_seconds() < until, "an unused blob still takes up room");
}

void assert_store_is_sound(const Daemon *daemon) {
    static const char *const FAULT_COUNTS[] = {
        "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'",
        "SELECT count(*) FROM pragma_foreign_key_check",
        "SELECT count(*) FROM jobs WHERE id NOT IN (SELECT job FROM job_documents)",
        "SELECT count(*) FROM blobs b WHERE size != (SELECT total(length(data)) FROM blob_parts WHERE blob = b.id)",
        "SELECT count(*) FROM series s"
        " WHERE 16 * count != (SELECT total(length(points)) FROM series_chunks WHERE series = s.id)",
        "SELECT count(*) FROM users u WHERE stored_bytes != (SELECT total(stored_bytes) FROM jobs WHERE owner = u.id)"
        " + (SELECT total(size) FROM datasets WHERE owner = u.id)",
    };
    await_no_stray_blob(daemon);
    for (size_t i = 0; i < COUNT_OF(FAULT_COUNTS); i++)
        require(store_number(daemon, FAULT_COUNTS[i]) == 0, "this finds a fault: %s", FAULT_COUNTS[i]);
}

static bool is_living_child(const char *stat_path, pid_t parent) {
    FILE *file = fopen(stat_path, "re");
    if (!file)
        return false;
    char state;
    int its_parent;
    bool read = fscanf(file, "%*d (%*[^)]) %c %d", &state, &its_parent) == 2;
    fclose(file);
    return read && its_parent == parent && state != 'Z';
}

size_t daemon_workers(const Daemon *daemon, pid_t *workers, size_t capacity) {
    glob_t processes;
    require(glob("/proc/[0-9]*/stat", 0, NULL, &processes) == 0, "cannot list the processes");
    size_t count = 0;
    for (size_t i = 0; i < processes.gl_pathc && count < capacity; i++)
        if (is_living_child(processes.gl_pathv[i], daemon->pid))
            workers[count++] = (pid_t)strtol(processes.gl_pathv[i] + strlen("/proc/"), NULL, 10);
    globfree(&processes);
    return count;
}
