#include "server/store/jobs.h"

#include <stdio.h>
#include <string.h>

#include "server/store/db.h"

// Takes the two values of ONE_OR_SWEEP. The plus keeps SQLite from scanning all jobs in a state.
#define WHERE_CHOSEN_AND " WHERE (id = ?1 OR sweep = ?2) AND +"
#define ONE_OR_SWEEP(jobs)                                                                                             \
    DB_VALUES(DB_ID((jobs).type == OBJECT_JOB ? (jobs).id : 0), DB_ID((jobs).type == OBJECT_SWEEP ? (jobs).id : 0))

int64_t jobs_stage(Db *db, int64_t owner, int64_t init_model, const NewJob *job) {
    int64_t id =
        db_insert(db,
                  "INSERT INTO jobs (state, owner, name, tags, kind, init, datasets, max_threads, memory_bytes, steps)"
                  " VALUES ('staged', ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  DB_VALUES(DB_INTEGER(owner), DB_TEXT(job->name), DB_TEXT(job->tags), DB_TEXT(job->kind->name),
                            DB_ID(init_model), DB_TEXT(job->datasets), DB_INTEGER(job->size.max_threads),
                            DB_INTEGER(job->size.memory_bytes), DB_ID(job->steps)));
    db_run(db, "INSERT INTO job_documents (job, setting, spec_size, spec) VALUES (?, ?, ?, ?)",
           DB_VALUES(DB_INTEGER(id), DB_TEXT(job->setting), DB_INTEGER(strlen(job->spec)), DB_TEXT(job->spec)));
    db_run(db, "INSERT INTO given_specs VALUES (?, ?)", DB_VALUES(DB_INTEGER(id), DB_TEXT(job->given_spec)));
    return id;
}

// A statement for each run of ids is several times quicker than one for each job.
void jobs_queue_staged(Db *db, const int64_t *jobs, size_t count, int64_t sweep) {
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && jobs[last + 1] == jobs[last] + 1)
            last++;
        db_run(db, "UPDATE jobs SET state = 'queued', sweep = ? WHERE id BETWEEN ? AND ?",
               DB_VALUES(DB_ID(sweep), DB_INTEGER(jobs[first]), DB_INTEGER(jobs[last])));
    }
}

void jobs_write_given_spec(Db *db, int64_t job, Buffer *out) {
    Row *row = db_row(db, "SELECT spec FROM given_specs WHERE job = ?", DB_VALUES(DB_INTEGER(job)));
    if (row)
        row_append(row, 0, out);
    else
        buffer_puts(out, "null");
}

int64_t sweeps_add(Db *db, int64_t owner, const char *name, const char *tags, const char *grid) {
    return db_insert(db, "INSERT INTO sweeps (owner, name, tags, grid) VALUES (?, ?, ?, ?)",
                     DB_VALUES(DB_INTEGER(owner), DB_TEXT(name), DB_TEXT(tags), DB_TEXT(grid)));
}

bool jobs_status(Db *db, int64_t job, JobStatus *status, Error *error) {
    Row *row = db_row(db, "SELECT kind, state, finished_at NOT NULL, step FROM jobs WHERE id = ? AND " SQL_VISIBLE,
                      DB_VALUES(DB_INTEGER(job)));
    if (!row)
        return object_missing((Object){OBJECT_JOB, job}, error);
    *status = (JobStatus){job_kind_named(row_text(row, 0)), .ended = row_integer(row, 2), .step = row_integer(row, 3)};
    snprintf(status->state, sizeof status->state, "%s", row_text(row, 1));
    return true;
}

bool jobs_all_ended(Db *db, Object jobs) {
    return !db_row(db,
                   "SELECT 1 FROM jobs WHERE id = ?1 AND " SQL_UNFINISHED " UNION ALL"
                   " SELECT 1 FROM jobs INDEXED BY jobs_by_sweep WHERE sweep = ?2 AND " SQL_UNFINISHED,
                   ONE_OR_SWEEP(jobs));
}

int64_t jobs_change_state(Db *db, Object jobs, StateChange change) {
    static const char *const UPDATES[] = {
        [CHANGE_CANCEL] = "UPDATE jobs SET state = 'cancelled', error = NULL, room_needed = NULL, checkpoint = NULL,"
                          " init = NULL, finished_at = " SQL_NOW WHERE_CHOSEN_AND SQL_UNFINISHED,
        [CHANGE_PAUSE] =
            "UPDATE jobs SET state = 'paused', room_needed = NULL, error = NULL"
            " WHERE (id = ?1 OR sweep = ?2) AND (+" SQL_ACTIVE " OR (+state = 'paused' AND error NOT NULL))",
        [CHANGE_RESUME] =
            "UPDATE jobs SET state = 'queued', error = NULL, room_needed = NULL" WHERE_CHOSEN_AND "state = 'paused'",
    };
    int64_t changed = db_run(db, UPDATES[change], ONE_OR_SWEEP(jobs));
    if (change == CHANGE_CANCEL)
        db_run(db,
               "UPDATE blobs SET job = NULL WHERE role = 'state'"
               " AND job IN (SELECT id FROM jobs WHERE id = ?1 OR sweep = ?2)",
               ONE_OR_SWEEP(jobs));
    return changed;
}

void jobs_delete(Db *db, Object jobs) {
    const DbValue *values = ONE_OR_SWEEP(jobs);
    db_run(db, "UPDATE jobs SET state = 'deleted', sweep = NULL, init = NULL WHERE id = ?1 OR sweep = ?2", values);
    db_run(db, "DELETE FROM idempotency_keys WHERE job = ?1 OR sweep = ?2", values);
    if (jobs.type == OBJECT_SWEEP)
        objects_remove(db, jobs);
}

#define NEWEST_MODEL "(SELECT max(step) FROM blobs WHERE job = ?1 AND role = 'model')"

static Blob model_at(Db *db, int64_t job, const char *select_step) {
    return blobs_find(db, job, ROLE_MODEL, db_integer(db, select_step, DB_VALUES(DB_INTEGER(job))));
}

Blob jobs_latest_model(Db *db, int64_t job) {
    return model_at(db, job, "SELECT ifnull(checkpoint_step, " NEWEST_MODEL ") FROM jobs WHERE id = ?1");
}

Blob jobs_best_model(Db *db, int64_t job) {
    return model_at(db, job, "SELECT ifnull(best_step, " NEWEST_MODEL ") FROM jobs WHERE id = ?1");
}

void jobs_write_checkpoints(Db *db, int64_t job, Page page, Buffer *out) {
    Blob latest = jobs_latest_model(db, job), best = jobs_best_model(db, job);
    // clang-format off
    Row *rows = db_query(db, "SELECT step, json_object('step', step, 'latest', " SQL_BOOLEAN("id = ?1") ","
                             " 'best', " SQL_BOOLEAN("id = ?2") ", 'size', size)"
                             " FROM blobs WHERE id IN (?1, ?2) AND step < ?3 ORDER BY step DESC",
                         DB_VALUES(DB_INTEGER(latest.id), DB_INTEGER(best.id), DB_INTEGER(page.before)));
    // clang-format on
    db_write_page(db, rows, page.limit, out);
}

void jobs_write_snapshots(Db *db, int64_t job, Page page, Buffer *out) {
    Row *rows = db_query(db,
                         "SELECT step, json_object('step', step) FROM blobs"
                         " WHERE job = ? AND role = 'model' AND snapshot AND step < ? ORDER BY step DESC",
                         DB_VALUES(DB_INTEGER(job), DB_INTEGER(page.before)));
    db_write_page(db, rows, page.limit, out);
}

Bytes jobs_spec(Db *db, int64_t job) {
    Row *row = db_row(db, "SELECT spec FROM job_documents WHERE job = ?", DB_VALUES(DB_INTEGER(job)));
    return row ? row_bytes(row, 0) : (Bytes){0};
}

json_t *jobs_result(Db *db, int64_t job) {
    Row *row = db_row(db, "SELECT result FROM job_documents WHERE job = ?", DB_VALUES(DB_INTEGER(job)));
    return row ? row_json(row, 0) : NULL;
}

int64_t jobs_count_in_state(Db *db, const char *state) {
    return db_integer(db, "SELECT count(*) FROM jobs WHERE state = ?", DB_VALUES(DB_TEXT(state)));
}

void sweeps_each_job(Db *db, int64_t sweep, int64_t viewer, void (*visit)(void *context, const SweepJob *job),
                     void *context) {
    Row *rows =
        db_query(db,
                 "SELECT id, state, setting, result FROM jobs CROSS JOIN job_documents ON job = id"
                 " WHERE id IN (SELECT id FROM jobs WHERE sweep = ?) AND (? IN (0, owner) OR shared) ORDER BY id",
                 DB_VALUES(DB_INTEGER(sweep), DB_INTEGER(viewer)));
    while (db_next(db, rows)) {
        json_t *result = row_json(rows, 3);
        visit(context, &(SweepJob){row_integer(rows, 0), row_text(rows, 1), row_text(rows, 2), result});
        json_decref(result);
    }
}
