#include "server/store/training.h"

#include "server/base/problem.h"
#include "server/store/datasets.h"
#include "server/store/db.h"
#include "server/store/series.h"

static json_t *describe_datasets(Db *db, int64_t job) {
    json_t *descriptions = json_array();
    Row *rows =
        db_query(db, "SELECT value FROM jobs j, json_each(datasets) WHERE j.id = ?", DB_VALUES(DB_INTEGER(job)));
    while (db_next(db, rows)) {
        if (json_array_append_new(descriptions, datasets_describe(db, row_integer(rows, 0))) != 0) {
            json_decref(descriptions);
            return NULL;
        }
    }
    return descriptions;
}

json_t *training_input(Db *db, int64_t job, Blob blobs[BLOB_COUNT]) {
    Row *row = db_row(db,
                      "SELECT checkpoint, checkpoint_step, best_step, init, (SELECT size FROM blobs WHERE id = init)"
                      " FROM jobs WHERE id = ?",
                      DB_VALUES(DB_INTEGER(job)));
    if (!row)
        return NULL;
    blobs[BLOB_INIT] = (Blob){.id = row_integer(row, 3), .size = row_integer(row, 4)};
    if (row_text(row, 0)) {
        int64_t step = row_integer(row, 1), best_step = row_integer(row, 2);
        blobs[BLOB_STATE] = blobs_find(db, job, ROLE_STATE, 0);
        blobs[BLOB_MODEL] = blobs_find(db, job, ROLE_MODEL, step);
        if (best_step != step)
            blobs[BLOB_BEST] = blobs_find(db, job, ROLE_MODEL, best_step);
    }
    return json_pack("{so so*}", "datasets", describe_datasets(db, job), "resume", row_json(row, 0));
}

void training_mark_running(Db *db, int64_t job, double seconds_ago) {
    db_run(db,
           "UPDATE jobs SET state = 'running', started_at = ifnull(started_at,"
           " max(created_at, strftime('%Y-%m-%dT%H:%M:%fZ', 'now', -?2 || ' seconds'))) WHERE id = ?1",
           DB_VALUES(DB_INTEGER(job), DB_REAL(seconds_ago)));
}

void training_set_spec(Db *db, int64_t job, const char *spec) {
    db_run(db, "UPDATE job_documents SET spec = ?2, spec_size = length(?2) WHERE job = ?1 AND spec != ?2",
           DB_VALUES(DB_INTEGER(job), DB_TEXT(spec)));
}

void training_start_over(Db *db, int64_t job, Content context) {
    db_run(db,
           "UPDATE jobs SET checkpoint = NULL, checkpoint_step = NULL, best_step = NULL WHERE id = ? AND checkpoint "
           "NOT NULL",
           DB_VALUES(DB_INTEGER(job)));
    db_run(db, "UPDATE blobs SET job = NULL WHERE job = ?", DB_VALUES(DB_INTEGER(job)));
    if (context.bytes.size > 0)
        blobs_put(db, job, ROLE_CONTEXT, 0, context);
}

void training_start(Db *db, int64_t job, const char *spec, int64_t steps) {
    training_set_spec(db, job, spec);
    int64_t step = db_integer(db,
                              "UPDATE jobs SET steps = ?2, max_seconds = json_extract(?3, '$.train.max_seconds'),"
                              " step = ifnull(checkpoint_step, 0) WHERE id = ?1 RETURNING step",
                              DB_VALUES(DB_INTEGER(job), DB_INTEGER(steps), DB_TEXT(spec)));
    db_run(db, "UPDATE blobs SET job = NULL WHERE job = ? AND role = 'model' AND step > ?",
           DB_VALUES(DB_INTEGER(job), DB_INTEGER(step)));
    series_drop_after(db, job, step);
}

void training_advance(Db *db, int64_t job, int64_t step, double train_seconds, double seconds_per_step) {
    db_run(db,
           "UPDATE jobs SET step = ?2, seconds_left = round(ifnull(max(0, min((steps - ?2) * ?4,"
           " ifnull(max_seconds - ?3, 1e300))), seconds_left), 2) WHERE id = ?1",
           DB_VALUES(DB_INTEGER(job), DB_INTEGER(step), DB_REAL(train_seconds), DB_REAL(seconds_per_step)));
}

void training_add_snapshot(Db *db, int64_t job, int64_t step, Content model) {
    blobs_put(db, job, ROLE_MODEL, step, model);
    db_run(db, "UPDATE blobs SET snapshot = 1 WHERE job = ? AND role = 'model' AND step = ?",
           DB_VALUES(DB_INTEGER(job), DB_INTEGER(step)));
}

static void keep_models(Db *db, int64_t job, const Models *models, const char *resume) {
    db_run(db, "UPDATE blobs SET job = NULL WHERE job = ? AND role = 'model' AND NOT snapshot AND step != ?",
           DB_VALUES(DB_INTEGER(job), DB_INTEGER(models->best_step)));
    if (models->model.bytes.size > 0)
        blobs_put(db, job, ROLE_MODEL, models->step, models->model);
    if (!blobs_find(db, job, ROLE_MODEL, models->best_step).id)
        blobs_put(db, job, ROLE_MODEL, models->best_step, models->best);
    db_run(db,
           "UPDATE jobs SET deaths = iif(?2 > ifnull(checkpoint_step, 0), 0, deaths), step = ?2, checkpoint_step = ?2,"
           " best_step = ?3, checkpoint = ?4 WHERE id = ?1",
           DB_VALUES(DB_INTEGER(job), DB_INTEGER(models->step), DB_INTEGER(models->best_step), DB_TEXT(resume)));
}

void training_checkpoint(Db *db, int64_t job, const Models *models, Content state, const char *resume) {
    keep_models(db, job, models, resume);
    blobs_put(db, job, ROLE_STATE, 0, state);
}

static Buffer problem_text(Db *db, const Error *error) {
    Buffer text = {0};
    problem_write(&text, problem_status(error->code), error);
    db_check_buffer(db, &text);
    return text;
}

static void end(Db *db, int64_t job, const char *state, const char *problem) {
    db_run(db,
           "UPDATE jobs SET state = ?, error = ?, checkpoint = NULL, init = NULL,"
           " finished_at = " SQL_NOW " WHERE id = ?",
           DB_VALUES(DB_TEXT(state), DB_TEXT(problem), DB_INTEGER(job)));
    db_run(db, "UPDATE blobs SET job = NULL WHERE job = ? AND role = 'state'", DB_VALUES(DB_INTEGER(job)));
}

void training_succeed(Db *db, int64_t job, const Models *models, Content context, const char *result) {
    keep_models(db, job, models, NULL);
    blobs_put(db, job, ROLE_CONTEXT, 0, context);
    db_run(db, "UPDATE job_documents SET result = ? WHERE job = ?", DB_VALUES(DB_TEXT(result), DB_INTEGER(job)));
    db_run(db, "UPDATE jobs SET steps = step WHERE id = ?", DB_VALUES(DB_INTEGER(job)));
    end(db, job, "succeeded", NULL);
}

void training_fail(Db *db, int64_t job, const Error *error) {
    Buffer problem = problem_text(db, error);
    end(db, job, "failed", problem.data);
    buffer_free(&problem);
}

void training_pause(Db *db, int64_t job, int64_t bytes_needed, const Error *error) {
    Buffer problem = problem_text(db, error);
    db_run(db, "UPDATE jobs SET state = 'paused', room_needed = ?, error = ? WHERE id = ? AND " SQL_ACTIVE,
           DB_VALUES(DB_ID(bytes_needed), DB_TEXT(problem.data), DB_INTEGER(job)));
    buffer_free(&problem);
}

void training_requeue(Db *db, int64_t job) {
    db_run(db, "UPDATE jobs SET state = 'queued' WHERE id = ? AND state = 'running'", DB_VALUES(DB_INTEGER(job)));
}

int64_t training_count_death(Db *db, int64_t job) {
    return db_integer(db, "UPDATE jobs SET deaths = deaths + 1 WHERE id = ? RETURNING deaths",
                      DB_VALUES(DB_INTEGER(job)));
}
