// What a kind of job provides. The worker, scheduler, store and routes know kinds only through this.
//
// A job leaves three sorts of blob, each a safetensors file in the kind's own layout:
//   model    the weights at one step: a snapshot, the best so far, or half of a checkpoint. Users download these.
//   state    the other half of a checkpoint: optimiser, random state, position in the data.
//   context  what queries need beside a model, such as the data to draw, so that they never need the dataset.
// None may depend on the clock, the number of cores, or whether the job was ever resumed.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "api/formats/job_datasets.h"
#include "api/spec/option.h"
#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/team.h"

// Members that every kind's `spec`, `spec.train` and `result` begin with.
extern const Option SPEC_TAG, SPEC_INIT_MEMBERS[];
// clang-format off
#define SPEC_COMMON_OPTIONS(kind_name) \
    {"kind", OPTION_STRING, "The kind of job.", .required = true, .choices = (const char *const[]){kind_name, NULL}}, \
    {"preset", OPTION_STRING, "A built-in spec that the other fields are merged over."}, \
    {"name", OPTION_STRING, "A label for people.", .max = 200}, \
    {"tags", OPTION_LIST, "Labels to filter by.", "[]", .max = 32, .item = &SPEC_TAG}, \
    {"seed", OPTION_INTEGER, "Seeds the weights and the order of the data.", "0", .max = 0x1p53}, \
    {"init", OPTION_OBJECT, "Start from another job's best weights.", .members = SPEC_INIT_MEMBERS}
// Each kind declares `steps` itself.
#define TRAIN_COMMON_OPTIONS \
    {"threads", OPTION_INTEGER, "The most cores to use.", .min = 1, .max = TEAM_MAX_SIZE}, \
    {"log_every", OPTION_INTEGER, "Steps between metric points; by default about 2,000 in all.", .min = 1, .max = 1e12}, \
    {"snapshot_every", OPTION_INTEGER, "Steps between snapshots; by default about 20 in all, and 0 for none.", \
     .max = 1e12}, \
    {"max_seconds", OPTION_NUMBER, "Stop after training this long, and keep the best so far.", .positive = true}
#define RESULT_COMMON_OPTIONS \
    {"steps", OPTION_INTEGER, "Training steps taken.", .required = true}, \
    {"train_seconds", OPTION_NUMBER, "Wall time spent in training steps.", .required = true}, \
    {"verdict", OPTION_STRING, "Whether to believe the result: ok, or what is wrong with it.", .required = true}, \
    {"summary", OPTION_STRING, "The outcome in plain words.", .required = true}
// clang-format on

// What a job will need, known at submission.
typedef struct {
    size_t memory_bytes;   // an upper estimate of the worker's peak, data included
    int max_threads;       // more cores than this would not help
    bool quick_to_inspect; // the datasets are small enough for the submission to wait for `inspect`
    int cores;             // in: the most that the server has, or 0 when not known
} JobSize;

// Borrowed for the length of `create`, but for the spec, which lasts as long as the job.
typedef struct {
    // A checked spec. `create` fills in the defaults that follow from the data, at least `train.steps` or its
    // alternative. The filled spec is what users see, and must give the same job again. `finish` may add
    // the choices that training made.
    json_t *spec;
    JobDatasets datasets;
    Bytes init_model; // the model that `init.job` names, or empty; it may be of any kind or shape
    int max_threads;  // no team passed later is larger
} JobInput;

enum { STEP_MAX_METRICS = 64 };

typedef struct {
    int64_t step;      // in: the number of this step, from 1
    bool logging;      // in: report the training metrics now; rarer ones, such as validation, may come at any step
    double time_share; // in: how much of `max_seconds` is used, from 0 to 1; 0 without a limit. A schedule should run
                       // on the larger of this and its share of the steps.
    bool done;         // out: finished before the last step
    bool scored;       // out: `score` is set; the lowest marks the best model, and without any the latest is best
    double score;
    size_t metric_count;
    struct {
        const char *name; // lives as long as the job
        double value;
    } metrics[STEP_MAX_METRICS];
} StepReport;

static inline void step_report_metric(StepReport *report, const char *name, double value) {
    if (report->metric_count < STEP_MAX_METRICS) {
        report->metrics[report->metric_count].name = name;
        report->metrics[report->metric_count++].value = value;
    }
}

typedef struct {
    const json_t *spec;       // as filled in by `create`
    const json_t *result;     // NULL until the job has succeeded
    const json_t *parameters; // the URL's, typed and checked against the query's `parameters`
    const json_t *body;       // checked against the query's `body`, or NULL
    Bytes context;
    Bytes model;  // the snapshot that ?step= names, else the best so far
    int64_t step; // that model's step
    bool is_best; // no ?step= was given
    size_t max_points;
} QueryInput;

// Refuses more points than the server allows, naming the field that asked for them.
bool query_check_points(const QueryInput *input, size_t count, const char *pointer, Error *error);

// Served as METHOD /jobs/{id}/NAME, in a worker kept for queries, on one core and under a deadline.
typedef struct {
    const char *method, *name, *help;
    const Option *parameters; // an object, or NULL; every query also takes `step`, which the server handles
    const Option *body;       // or NULL
    const Option *reply;      // the JSON reply's shape; NULL means SVG. With `format=csv` the reply is CSV.
    bool (*run)(const QueryInput *input, Buffer *reply, Error *error);
} JobQuery;

// The worker calls: create, save_context, [load_model and load_state, when resuming], step…, load_model with the
// best, finish, save_context again, destroy. It saves models and states between steps. The savers report a lack of
// memory through `out->failed`.
typedef struct {
    const char *name;
    const Option *spec;
    const char *const *dataset_paths; // where a spec may name a dataset, with * for any item of a list; ending in NULL
    const Option *result;             // starts with RESULT_COMMON_OPTIONS
    const JobQuery *queries;          // ending in {0}

    // Optional. Removes from a preset whatever the body (not yet checked) makes meaningless, before they are merged.
    void (*trim_preset)(json_t *preset, const json_t *body);

    // Runs in the daemon, on any thread, and must be quick. Checks what the declarations cannot, against the datasets'
    // summaries, and fills in the defaults that depend on other options.
    bool (*check)(json_t *spec, JobDatasets datasets, JobSize *size, Error *error);

    // Optional. Runs in a query worker, without `init_model`: refuses at submission what `create` would find wrong
    // with the datasets.
    bool (*inspect)(const JobInput *input, Error *error);

    // Returns the job, and the most steps it will take. With none, the model is judged as it was created.
    void *(*create)(const JobInput *input, Team *team, int64_t *steps, Error *error);
    void (*destroy)(void *job);

    // Keep a step to tens of milliseconds where possible: checkpoints, pausing and resizing wait for it. One that runs
    // far past `max_seconds` is abandoned.
    bool (*step)(void *job, Team *team, StepReport *report, Error *error);

    void (*save_model)(const void *job, Buffer *out);
    void (*save_state)(const void *job, Buffer *out);
    void (*save_context)(const void *job, Buffer *out); // after `finish` it may hold more, such as test forecasts
    // On resuming, ERROR_CONFLICT from these says that the checkpoint is of an earlier method, and the job starts over.
    bool (*load_model)(void *job, Bytes model, Error *error);
    bool (*load_state)(void *job, Bytes state, Error *error);

    // Judges the loaded model. The worker adds `steps` and `train_seconds` to the new object.
    json_t *(*finish)(void *job, Team *team, Error *error);
} JobKind;

extern const JobKind *const JOB_KINDS[]; // ending in NULL

// NULL when there is none.
const JobKind *job_kind_named(const char *name);
const JobQuery *job_kind_query(const JobKind *kind, const char *method, const char *name);
