// The one training loop, for every kind of job.
#include <math.h>

#include "api/spec/json.h"
#include "api/spec/spec.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "server/worker/pending_metrics.h"
#include "server/worker/tasks.h"

// A job shorter than this reaches the daemon in one piece, and so the disk in one transaction.
static const double PROGRESS_SECONDS = 0.1;
// Checkpoints start this close and double up to the daemon's interval, so that a young job can be queried.
static const double FIRST_CHECKPOINT_SECONDS = 1;

typedef struct {
    Channel *channel;
    const JobKind *kind;
    void *job;
    Team *team;
    int max_cores;
    int64_t step, steps, log_every, snapshot_every;
    double train_seconds, max_seconds;
    bool done;
    PendingMetrics metrics;
    Buffer best; // empty until a step is scored
    int64_t best_step;
    double best_score;
    double next_progress, next_checkpoint, checkpoint_gap, longest_checkpoint_gap;
} Training;

typedef void Saver(const void *job, Buffer *out);

static Buffer save(Training *training, Saver *saver) {
    Buffer saved = {0};
    saver(training->job, &saved);
    training->channel->output.failed |= saved.failed;
    return saved;
}

static void send_blob(Training *training, BlobName name, Saver *saver) {
    Buffer saved = save(training, saver);
    frame_write_blob(&training->channel->output, name, buffer_bytes(&saved));
    buffer_free(&saved);
}

static void send_frame(Training *training, FrameType type, json_t *header) {
    frame_write(&training->channel->output, type, header, (Bytes){0});
}

static void send_metrics(Training *training) {
    pending_metrics_send(&training->metrics, training->step, training->train_seconds, &training->channel->output);
}

static void send_snapshot(Training *training) {
    Buffer model = save(training, training->kind->save_model);
    frame_write(&training->channel->output, FRAME_SNAPSHOT, json_pack("{sI}", "step", (json_int_t)training->step),
                buffer_bytes(&model));
    buffer_free(&model);
}

static bool best_is_older(const Training *training) {
    return training->best.size > 0 && training->best_step < training->step;
}

// What CHECKPOINT and FINISHED have in common.
static json_t *position_header(const Training *training) {
    bool scored = training->best.size > 0;
    return json_pack("{sI sf sI so*}", "step", (json_int_t)training->step, "train_seconds", training->train_seconds,
                     "best_step", (json_int_t)(scored ? training->best_step : training->step), "best_score",
                     scored ? json_real(training->best_score) : NULL);
}

static void send_models(Training *training, Bytes latest) {
    frame_write_blob(&training->channel->output, BLOB_MODEL, latest);
    if (best_is_older(training))
        frame_write_blob(&training->channel->output, BLOB_BEST, buffer_bytes(&training->best));
}

static void send_checkpoint(Training *training) {
    send_metrics(training);
    Buffer latest = save(training, training->kind->save_model);
    send_models(training, buffer_bytes(&latest));
    buffer_free(&latest);
    send_blob(training, BLOB_STATE, training->kind->save_state);
    send_frame(training, FRAME_CHECKPOINT, position_header(training));
}

static void follow_cores(Training *training) {
    int cores = training->channel->cores;
    team_resize(training->team, MIN(cores, training->max_cores));
}

static bool create_job(Training *training, Task *task, json_t *spec, Error *error) {
    training->kind = job_kind_named(json_string_value(json_object_get(spec, "kind")));
    if (!training->kind)
        return FAIL(error, ERROR_INTERNAL, "this worker does not know the job's kind");
    training->team = team_create();
    if (!training->team)
        return FAIL_NO_MEMORY(error);
    training->max_cores = (int)json_number_at(task->header, "max_cores", 1);
    follow_cores(training);
    JobInput input = {.spec = spec, .init_model = task_blob(task, BLOB_INIT), .max_threads = training->max_cores};
    Buffer storage = {0};
    if (task_datasets(task, &storage, &input.datasets, error))
        training->job = training->kind->create(&input, training->team, &training->steps, error);
    buffer_free(&storage);
    return training->job && spec_fill_intervals(spec, training->steps, error);
}

static bool resume(Training *training, const Task *task, const json_t *checkpoint, Error *error) {
    training->step = (int64_t)json_number_at(checkpoint, "step", 0);
    training->train_seconds = json_number_at(checkpoint, "train_seconds", 0);
    training->best_step = (int64_t)json_number_at(checkpoint, "best_step", 0);
    training->best_score = json_number_at(checkpoint, "best_score", INFINITY);
    if (isfinite(training->best_score)) {
        Bytes best = task_blob(task, training->best_step == training->step ? BLOB_MODEL : BLOB_BEST);
        buffer_append(&training->best, best.data, best.size);
        if (training->best.failed)
            return FAIL_NO_MEMORY(error);
    }
    return training->kind->load_model(training->job, task_blob(task, BLOB_MODEL), error) &&
           training->kind->load_state(training->job, task_blob(task, BLOB_STATE), error);
}

static bool start(Training *training, Task *task, Error *error) {
    json_t *spec = json_object_get(task->header, "spec");
    training->next_progress = clock_seconds() + PROGRESS_SECONDS;
    if (!create_job(training, task, spec, error))
        return false;
    training->log_every = (int64_t)json_number_at(spec, "train.log_every", 1);
    training->snapshot_every = (int64_t)json_number_at(spec, "train.snapshot_every", 0);
    training->max_seconds = json_number_at(spec, "train.max_seconds", INFINITY);
    training->longest_checkpoint_gap = json_number_at(task->header, "checkpoint_seconds", INFINITY);
    training->checkpoint_gap = fmin(FIRST_CHECKPOINT_SECONDS, training->longest_checkpoint_gap);
    send_blob(training, BLOB_CONTEXT, training->kind->save_context);
    send_frame(training, FRAME_STARTED, json_pack("{sO sI}", "spec", spec, "steps", (json_int_t)training->steps));

    const json_t *checkpoint = json_object_get(task->header, "resume");
    bool ready = !json_is_object(checkpoint) || resume(training, task, checkpoint, error);
    blobs_free(&task->blobs);
    training->next_checkpoint = clock_seconds() + training->checkpoint_gap;
    return ready;
}

static void keep_if_best(Training *training, double score) {
    if (!isfinite(score) || score >= training->best_score)
        return;
    buffer_free(&training->best);
    training->best = save(training, training->kind->save_model);
    training->best_score = score;
    training->best_step = training->step;
}

static bool take_step(Training *training, double *now, Error *error) {
    StepReport report; // its list of metrics is too long to clear in a step of three microseconds
    report.step = training->step + 1;
    report.logging = report.step == 1 || report.step == training->steps ||
                     spec_interval_due(report.step, training->log_every, training->steps, SPEC_MAX_SERIES_POINTS);
    report.time_share = training->train_seconds / training->max_seconds;
    report.done = report.scored = false;
    report.metric_count = 0;

    double started = clock_seconds();
    if (!training->kind->step(training->job, training->team, &report, error))
        return false;
    *now = clock_seconds();
    training->train_seconds += *now - started;
    training->step = report.step;
    training->done = report.done || training->train_seconds >= training->max_seconds;

    pending_metrics_add(&training->metrics, &report);
    if (report.scored)
        keep_if_best(training, report.score);
    if (spec_interval_due(training->step, training->snapshot_every, training->steps, SPEC_MAX_SNAPSHOTS))
        send_snapshot(training);
    return true;
}

static void report_when_due(Training *training, double now) {
    if (now >= training->next_checkpoint) {
        send_checkpoint(training);
        training->checkpoint_gap = fmin(2 * training->checkpoint_gap, training->longest_checkpoint_gap);
        training->next_checkpoint = now + training->checkpoint_gap;
    } else if (now >= training->next_progress) {
        send_metrics(training);
    } else {
        return;
    }
    channel_flush(training->channel);
    training->next_progress = now + PROGRESS_SECONDS;
}

static json_t *judge_best(Training *training, Error *error) {
    if (best_is_older(training) && !training->kind->load_model(training->job, buffer_bytes(&training->best), error))
        return NULL;
    json_t *result = training->kind->finish(training->job, training->team, error);
    if (result && (!json_set_at(result, "steps", json_integer(training->step)) ||
                   !json_set_at(result, "train_seconds", json_real(training->train_seconds))))
        training->channel->output.failed = true;
    return result;
}

static bool finish(Training *training, Error *error) {
    send_metrics(training);
    Buffer latest = save(training, training->kind->save_model);
    if (training->train_seconds >= PROGRESS_SECONDS)
        channel_flush(training->channel); // scoring a long job takes a while too
    json_t *result = judge_best(training, error);
    if (result) {
        send_models(training, buffer_bytes(&latest));
        send_blob(training, BLOB_CONTEXT, training->kind->save_context);
        json_t *header = position_header(training);
        training->channel->output.failed |= json_object_set_new(header, "result", result) != 0;
        send_frame(training, FRAME_FINISHED, header);
    }
    buffer_free(&latest);
    return result;
}

static bool train(Training *training, Error *error) {
    for (double now = clock_seconds(); !training->done && training->step < training->steps;) {
        if (training->channel->stop) {
            send_checkpoint(training);
            send_frame(training, FRAME_STOPPED, json_object());
            return true;
        }
        report_when_due(training, now);
        follow_cores(training);
        if (!take_step(training, &now, error)) {
            send_metrics(training);
            return false;
        }
    }
    return finish(training, error);
}

bool task_train(Channel *channel, Task *task, Error *error) {
    Training training = {.channel = channel, .best_score = INFINITY};
    bool ended_well = start(&training, task, error) && train(&training, error);
    pending_metrics_free(&training.metrics);
    buffer_free(&training.best);
    if (training.job)
        training.kind->destroy(training.job);
    team_destroy(training.team);
    return ended_well;
}
