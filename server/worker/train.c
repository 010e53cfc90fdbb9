// The one training loop, for every kind of job.
#include <math.h>

#include "api/jobs/spec.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "server/worker/active_clock.h"
#include "server/worker/cadence.h"
#include "server/worker/pending_metrics.h"
#include "server/worker/tasks.h"

// A job shorter than this reaches the daemon in one piece, and so the disk in one transaction.
static const double PROGRESS_SECONDS = 0.1;
// Checkpoints start this close and double up to the daemon's interval, so that a young job can be queried.
static const double FIRST_CHECKPOINT_SECONDS = 1;
// A step is abandoned this long after the time limit, and not begun if it would end past half of that.
static const double OVERRUN_SECONDS = 2;

typedef struct {
    Channel *channel;
    const JobKind *kind;
    void *job;
    json_t *spec, *started_spec; // the kind's to change; as the daemon has it
    Team *team;
    int max_cores;
    int64_t step, steps, checkpoint_step, snapshot_step;
    Cadence logs, snapshots;
    double train_seconds, max_seconds, last_step_seconds, checkpoint_train_seconds;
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

static void send_with_spec(Training *training, FrameType type, json_t *header) {
    Buffer text = {0};
    json_write(&text, training->spec);
    training->channel->output.failed |= text.failed;
    frame_write(&training->channel->output, type, header, buffer_bytes(&text));
    buffer_free(&text);
}

static void send_metrics(Training *training) {
    pending_metrics_send(&training->metrics, training->step, training->train_seconds, &training->channel->output);
}

static void send_snapshot(Training *training) {
    Buffer model = save(training, training->kind->save_model);
    frame_write(&training->channel->output, FRAME_SNAPSHOT, json_pack("{sI}", "step", (json_int_t)training->step),
                buffer_bytes(&model));
    buffer_free(&model);
    training->snapshot_step = training->step;
}

// Empty if a snapshot has brought it to the daemon already.
static Buffer save_latest(Training *training) {
    return training->snapshot_step == training->step ? (Buffer){0} : save(training, training->kind->save_model);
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
    Buffer latest = save_latest(training);
    send_models(training, buffer_bytes(&latest));
    buffer_free(&latest);
    send_blob(training, BLOB_STATE, training->kind->save_state);
    json_t *header = position_header(training);
    training->channel->output.failed |= training->done && json_object_set_new(header, "done", json_true()) != 0;
    send_frame(training, FRAME_CHECKPOINT, header);
    training->checkpoint_step = training->step;
    training->checkpoint_train_seconds = training->train_seconds;
}

static void follow_cores(Training *training) {
    int cores = training->channel->cores;
    team_resize(training->team, MIN(cores, training->max_cores));
}

static bool prepare(Training *training, const Task *task, Error *error) {
    training->spec = json_object_get(task->header, "spec");
    training->kind = job_kind_named(json_string_value(json_object_get(training->spec, "kind")));
    if (!training->kind)
        return FAIL(error, ERROR_INTERNAL, "this worker does not know the job's kind");
    training->team = team_create();
    if (!training->team)
        return FAIL_NO_MEMORY(error);
    training->max_cores = (int)json_number_at(task->header, "max_cores", 1);
    follow_cores(training);
    return true;
}

static bool create_job(Training *training, const Task *task, Error *error) {
    json_t *spec = training->spec;
    JobInput input = {.spec = spec, .init_model = task_blob(task, BLOB_INIT), .max_threads = training->max_cores};
    Buffer storage = {0};
    if (task_datasets(task, &storage, &input.datasets, error))
        training->job = training->kind->create(&input, training->team, &training->steps, error);
    buffer_free(&storage);
    return training->job && spec_fill_intervals(spec, training->steps, error);
}

static bool resume(Training *training, const Task *task, const json_t *checkpoint, Error *error) {
    if (!training->kind->load_model(training->job, task_blob(task, BLOB_MODEL), error) ||
        !training->kind->load_state(training->job, task_blob(task, BLOB_STATE), error))
        return false;
    training->step = training->checkpoint_step = (int64_t)json_number_at(checkpoint, "step", 0);
    training->done = json_is_true(json_object_get(checkpoint, "done"));
    training->train_seconds = training->checkpoint_train_seconds = json_number_at(checkpoint, "train_seconds", 0);
    training->best_step = (int64_t)json_number_at(checkpoint, "best_step", 0);
    training->best_score = json_number_at(checkpoint, "best_score", INFINITY);
    if (isfinite(training->best_score)) {
        Bytes best = task_blob(task, training->best_step == training->step ? BLOB_MODEL : BLOB_BEST);
        buffer_append(&training->best, best.data, best.size);
    }
    return !training->best.failed || FAIL_NO_MEMORY(error);
}

static bool resume_or_start_over(Training *training, const Task *task, bool *resumed, Error *error) {
    const json_t *checkpoint = json_object_get(task->header, "resume");
    *resumed = checkpoint && resume(training, task, checkpoint, error);
    if (!checkpoint || *resumed)
        return true;
    if (error->code != ERROR_CONFLICT)
        return false;
    training->kind->destroy(training->job);
    training->job = NULL;
    *error = (Error){0};
    return create_job(training, task, error);
}

static bool start(Training *training, Task *task, Error *error) {
    training->next_progress = active_clock_seconds() + PROGRESS_SECONDS;
    bool resumed;
    if (!prepare(training, task, error) || !create_job(training, task, error) ||
        !resume_or_start_over(training, task, &resumed, error))
        return false;
    json_t *spec = training->spec;
    training->logs = (Cadence){.every = (int64_t)json_number_at(spec, "train.log_every", 1),
                               .steps = training->steps,
                               .usual_count = SPEC_USUAL_SERIES_POINTS,
                               .most = SPEC_MAX_SERIES_POINTS};
    training->snapshots = (Cadence){.every = (int64_t)json_number_at(spec, "train.snapshot_every", 0),
                                    .steps = training->steps,
                                    .usual_count = SPEC_USUAL_SNAPSHOTS,
                                    .most = SPEC_MAX_SNAPSHOTS};
    training->max_seconds = json_number_at(spec, "train.max_seconds", INFINITY);
    training->longest_checkpoint_gap = json_number_at(task->header, "checkpoint_seconds", INFINITY);
    training->checkpoint_gap = fmin(FIRST_CHECKPOINT_SECONDS, training->longest_checkpoint_gap);
    if (!resumed)
        send_blob(training, BLOB_CONTEXT, training->kind->save_context);
    send_with_spec(training, FRAME_STARTED,
                   json_pack("{sI sb}", "steps", (json_int_t)training->steps, "resumed", resumed));
    training->started_spec = json_deep_copy(spec);
    training->steps = (int64_t)json_number_at(task->header, "last_step", (double)training->steps);
    blobs_free(&task->blobs);
    training->next_checkpoint = active_clock_seconds() + training->checkpoint_gap;
    return true;
}

static void keep_if_best(Training *training, double score) {
    if (!isfinite(score) || score >= training->best_score)
        return;
    buffer_free(&training->best);
    training->best = save(training, training->kind->save_model);
    training->best_score = score;
    training->best_step = training->step;
}

static double time_share(const Training *training) {
    return fmin(training->train_seconds / training->max_seconds, 1);
}

static bool is_out_of_time(const Training *training) {
    double left = training->max_seconds - training->train_seconds;
    return left <= 0 || training->last_step_seconds > left + OVERRUN_SECONDS / 2;
}

// If the step is abandoned, the job ends at its last checkpoint. Before the first, the steps are quick to take again.
static bool time_step(Training *training, StepReport *report, double *now, Error *error) {
    Channel *channel = training->channel;
    double started = active_clock_seconds();
    bool limited = isfinite(training->max_seconds);
    if (limited) {
        channel->last_step = training->checkpoint_step ? training->checkpoint_step : training->step;
        channel->deadline = started + training->max_seconds - training->train_seconds + OVERRUN_SECONDS;
    }
    bool stepped = training->kind->step(training->job, training->team, report, error);
    if (limited)
        channel->deadline = INFINITY;
    *now = active_clock_seconds();
    training->last_step_seconds = fmax(*now - started, 0);
    training->train_seconds += training->last_step_seconds;
    return stepped;
}

static bool take_step(Training *training, double *now, Error *error) {
    StepReport report; // its list of metrics is too long to clear in a step of three microseconds
    report.step = training->step + 1;
    report.time_share = time_share(training);
    report.logging = cadence_is_due(&training->logs, report.step, report.time_share) || report.step == 1 ||
                     report.step == training->steps;
    report.done = report.scored = false;
    report.metric_count = 0;
    if (!time_step(training, &report, now, error))
        return false;
    training->step = report.step;
    training->done = report.done || is_out_of_time(training);

    pending_metrics_add(&training->metrics, &report);
    if (report.scored)
        keep_if_best(training, report.score);
    if (cadence_is_due(&training->snapshots, training->step, time_share(training)))
        send_snapshot(training);
    return true;
}

static void report_when_due(Training *training, double now) {
    if (now + training->last_step_seconds >= training->next_checkpoint) { // the next step would pass it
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
    // Scoring a long job takes a while too, and a restart meanwhile should cost no training.
    if (training->train_seconds - training->checkpoint_train_seconds >= FIRST_CHECKPOINT_SECONDS)
        send_checkpoint(training);
    else
        send_metrics(training);
    if (training->train_seconds >= PROGRESS_SECONDS || active_clock_seconds() >= training->next_progress)
        channel_flush(training->channel);
    Buffer latest = save_latest(training);
    json_t *result = judge_best(training, error);
    if (result) {
        send_models(training, buffer_bytes(&latest));
        send_blob(training, BLOB_CONTEXT, training->kind->save_context);
        json_t *header = position_header(training);
        training->channel->output.failed |= json_object_set_new(header, "result", result) != 0;
        if (json_equal(training->spec, training->started_spec))
            send_frame(training, FRAME_FINISHED, header);
        else
            send_with_spec(training, FRAME_FINISHED, header);
    }
    buffer_free(&latest);
    return result;
}

static bool train(Training *training, Error *error) {
    for (double now = active_clock_seconds(); !training->done && training->step < training->steps;) {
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
    Training training = {.channel = channel, .snapshot_step = -1, .best_score = INFINITY};
    bool ended_well = start(&training, task, error) && train(&training, error);
    pending_metrics_free(&training.metrics);
    buffer_free(&training.best);
    json_decref(training.started_spec);
    if (training.job)
        training.kind->destroy(training.job);
    team_destroy(training.team);
    return ended_well;
}
