#include "api/openapi/resources.h"

#include "api/formats/dataset.h"
#include "api/kind.h"

#define MEMBERS(...) .members = ((const Option[]){__VA_ARGS__, {0}})
#define ITEM(...) .item = (&(const Option){NULL, __VA_ARGS__})
#define ALWAYS .required = true
#define OR_NULL .required = true, .nullable = true

// clang-format off
#define ID_MEMBER {"id", OPTION_INTEGER, "Never reused.", ALWAYS}
#define CREATED_MEMBER {"created_at", OPTION_STRING, "ISO 8601, in UTC.", ALWAYS}
#define OBJECT_MEMBERS \
    ID_MEMBER, \
    {"owner", OPTION_STRING, "The user it belongs to.", ALWAYS}, \
    {"name", OPTION_STRING, "A label for people.", OR_NULL}, \
    {"tags", OPTION_LIST, "Labels to filter by.", ALWAYS, .item = &SPEC_TAG}, \
    {"shared", OPTION_BOOLEAN, "Whether other users may read and query it.", ALWAYS}, \
    CREATED_MEMBER
// clang-format on

const char *const JOB_STATES[] = {"queued", "running", "paused", "succeeded", "failed", "cancelled", NULL};

const Option REFER_TO_SPEC = {"Spec"}, REFER_TO_SPEC_REQUEST = {"SpecRequest"}, REFER_TO_RESULT = {"Result"},
             REFER_TO_PROBLEM = {"Problem"};

const Shape PROBLEM_SHAPE = {
    "Problem",
    MEMBERS({"status", OPTION_INTEGER, "The HTTP status.", ALWAYS},
            {"title", OPTION_STRING, "That status in words.", ALWAYS},
            {"detail", OPTION_STRING, "The cause, and the fix.", ALWAYS},
            {"pointer", OPTION_STRING, "A JSON pointer to the field at fault."},
            {"character", OPTION_INTEGER, "The position within that field's text, from 1."}),
};

const Shape HEALTH_SHAPE = {
    "Health",
    MEMBERS({"status", OPTION_STRING, "Always ok.", ALWAYS}, {"version", OPTION_STRING, "The server's.", ALWAYS}),
};

const Shape PRESETS_SHAPE = {"Presets", .others = &(const Option){NULL, OPTION_ANY, .item = &REFER_TO_SPEC}};

const Shape OPENAPI_SHAPE = {"OpenApi"};

static const Option JOB_MEMBERS[] = {
    OBJECT_MEMBERS,
    {"started_at", OPTION_STRING, "When it first ran.", OR_NULL},
    {"finished_at", OPTION_STRING, "When it ended.", OR_NULL},
    {"kind", OPTION_STRING, "As in its spec.", ALWAYS},
    {"state", OPTION_STRING, "succeeded says that it ran; result.verdict says whether to believe it.", ALWAYS,
     .choices = JOB_STATES},
    {"sweep", OPTION_INTEGER, "The sweep it is part of.", OR_NULL},
    {"storage_bytes", OPTION_INTEGER, "What it takes of its owner's quota.", ALWAYS},
    {"progress", OPTION_OBJECT, "How far it has come.", ALWAYS,
     MEMBERS({"step", OPTION_INTEGER, "Steps taken.", ALWAYS},
             {"steps", OPTION_INTEGER, "The most it will take; null until that is known.", OR_NULL},
             {"seconds_left", OPTION_NUMBER, "An estimate, while it runs.", OR_NULL},
             {"queue_position", OPTION_INTEGER, "From 1, while queued, as users take turns.", OR_NULL})},
    {"result", OPTION_ANY, "Once it has succeeded.", OR_NULL, .item = &REFER_TO_RESULT},
    {"error", OPTION_ANY, "Why it failed, or paused by itself.", OR_NULL, .item = &REFER_TO_PROBLEM},
    {0},
};

const Shape JOB_SHAPE = {
    "Job",
    MEMBERS({"spec", OPTION_ANY, "With defaults filled in, and valid to submit again.", ALWAYS, .item = &REFER_TO_SPEC},
            {"given_spec", OPTION_ANY, "As submitted, over its preset and without defaults. Null for a job from 0.1.0.",
             OR_NULL, .item = &REFER_TO_SPEC_REQUEST}),
    JOB_MEMBERS,
};

const Shape LISTED_JOB_SHAPE = {
    "ListedJob",
    MEMBERS({"spec", OPTION_ANY, "Null when over 8 KiB, as with inline data.", OR_NULL, .item = &REFER_TO_SPEC}),
    JOB_MEMBERS,
};

static const Option SERIES = {
    NULL,
    OPTION_OBJECT,
    MEMBERS({"step", OPTION_LIST, "Ascending.", ALWAYS, ITEM(OPTION_INTEGER)},
            {"value", OPTION_LIST, "Null where not finite.", ALWAYS, ITEM(OPTION_NUMBER, .nullable = true)}),
};

const Shape METRICS_SHAPE = {
    "Metrics",
    MEMBERS({"state", OPTION_STRING, "The job's.", ALWAYS, .choices = JOB_STATES},
            {"cursor", OPTION_INTEGER, "Send it as after, to get only newer points.", ALWAYS},
            {"series", OPTION_OBJECT, "By name.", ALWAYS, .item = &SERIES}),
};

const Shape CHECKPOINT_SHAPE = {
    "Checkpoint",
    MEMBERS({"step", OPTION_INTEGER, "When it was taken.", ALWAYS},
            {"latest", OPTION_BOOLEAN, "Whether it is the newest.", ALWAYS},
            {"best", OPTION_BOOLEAN, "Whether it is the one that queries use.", ALWAYS},
            {"size", OPTION_INTEGER, "Bytes in its file.", ALWAYS}),
};

const Shape SNAPSHOT_SHAPE = {"Snapshot", MEMBERS({"step", OPTION_INTEGER, "Give it as a query's step.", ALWAYS})};

const Shape DATASET_SHAPE = {
    "Dataset",
    MEMBERS(OBJECT_MEMBERS, {"size", OPTION_INTEGER, "Bytes in its file.", ALWAYS}),
    DATASET_SUMMARY_MEMBERS,
};

static const Option SWEEP_MEMBERS[] = {
    OBJECT_MEMBERS,
    {"grid", OPTION_OBJECT, "The values tried, by option.", ALWAYS, ITEM(OPTION_LIST)},
    {"state", OPTION_STRING,
     "The first of running, queued, paused, cancelled and failed that a job is in, or succeeded.", ALWAYS,
     .choices = JOB_STATES},
    {"states", OPTION_OBJECT, "How many jobs are in each state.", ALWAYS, ITEM(OPTION_INTEGER)},
    {0},
};

static const Option STATISTICS = {
    NULL,
    OPTION_OBJECT,
    MEMBERS({"mean", OPTION_NUMBER, "Over the jobs that have this number.", OR_NULL},
            {"std", OPTION_NUMBER, "Their sample standard deviation; null for one job.", OR_NULL},
            {"min", OPTION_NUMBER, "The lowest.", OR_NULL}, {"max", OPTION_NUMBER, "The highest.", OR_NULL},
            {"count", OPTION_INTEGER, "How many jobs have it.", ALWAYS}),
};

static const Option SWEEP_ROW = {
    NULL,
    OPTION_OBJECT,
    MEMBERS(
        {"setting", OPTION_OBJECT, "A value for each of the grid's options but seed.", ALWAYS},
        {"jobs", OPTION_LIST, "One for each seed.", ALWAYS, ITEM(OPTION_INTEGER)},
        {"states", OPTION_OBJECT, "How many of them are in each state.", ALWAYS, ITEM(OPTION_INTEGER)},
        {"verdicts", OPTION_OBJECT, "How many have each verdict.", ALWAYS, ITEM(OPTION_INTEGER)},
        {"results", OPTION_OBJECT, "Each number in their results, by its dotted path.", ALWAYS, .item = &STATISTICS}),
};

const Shape LISTED_SWEEP_SHAPE = {"ListedSweep", SWEEP_MEMBERS};

const Shape SWEEP_SHAPE = {
    "Sweep",
    MEMBERS(
        {"jobs", OPTION_LIST, "Their ids, with the grid's last option varying fastest.", ALWAYS, ITEM(OPTION_INTEGER)},
        {"rows", OPTION_LIST, "One for each setting.", ALWAYS, .item = &SWEEP_ROW}),
    SWEEP_MEMBERS,
};

static const Option USER_MEMBERS[] = {
    ID_MEMBER,
    {"name", OPTION_STRING, "Unique, ignoring case.", ALWAYS},
    {"admin", OPTION_BOOLEAN, "Whether they may see and change everything.", ALWAYS},
    {"disabled", OPTION_BOOLEAN, "Whether their tokens are refused and their jobs held in the queue.", ALWAYS},
    CREATED_MEMBER,
    {"max_queued", OPTION_INTEGER, "The most jobs they may have queued.", ALWAYS},
    {"max_cores", OPTION_INTEGER, "The most cores they may use at once.", ALWAYS},
    {"max_storage_bytes", OPTION_INTEGER, "The most they may store.", ALWAYS},
    {"queued", OPTION_INTEGER, "Their jobs that are queued.", ALWAYS},
    {"running", OPTION_INTEGER, "Their jobs that are running.", ALWAYS},
    {"storage_bytes", OPTION_INTEGER, "What their jobs and datasets take.", ALWAYS},
    {0},
};

static const Option TOKEN_MEMBERS[] = {
    ID_MEMBER, {"name", OPTION_STRING, "What it is for.", OR_NULL}, CREATED_MEMBER, {0}};

static const Option SECRET_MEMBERS[] = {{"token", OPTION_STRING, "Shown this once.", ALWAYS}, {0}};

const Shape USER_SHAPE = {"User", USER_MEMBERS}, NEW_USER_SHAPE = {"NewUser", USER_MEMBERS, SECRET_MEMBERS};
const Shape TOKEN_SHAPE = {"Token", TOKEN_MEMBERS}, NEW_TOKEN_SHAPE = {"NewToken", TOKEN_MEMBERS, SECRET_MEMBERS};
