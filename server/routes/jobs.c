#include "server/routes/submission.h"

static bool prepare_job(Submission *submission) {
    return submission_add(submission, submission->request->json, NULL);
}

static bool create_job(Request *request) {
    return submission_handle(request, prepare_job);
}

static const Option WAIT[] = {WAIT_PARAMETER("the job has ended"), {0}};

static const Option FILTERS[] = {
    LIST_PARAMETERS,
    STATE_PARAMETER,
    {"kind", OPTION_STRING, "Only those of this kind."},
    {"sweep", OPTION_INTEGER, "Only this sweep's.", .min = 1, .max = 0x1p53},
    {0},
};

// clang-format off
const Route JOB_ROUTES[] = {
    {{"POST", "/jobs", "create_job", "Checks a spec and queues its job.", .parameters = WAIT,
      .body = &(const Option){NULL, OPTION_ANY, .item = &REFER_TO_SPEC_REQUEST}, .idempotent = true, .status = 201,
      .reply = &JOB_SHAPE},
     ACCESS_USER, OBJECT_JOB, create_job, submission_admit},
    {{"GET", "/jobs", "list_jobs", "Lists jobs, newest first.", .parameters = FILTERS, .reply = &LISTED_JOB_SHAPE,
      .is_list = true},
     ACCESS_USER, OBJECT_JOB, handle_list},
    {{"GET", "/jobs/{id}", "get_job", "Shows a job.", .parameters = WAIT, .reply = &JOB_SHAPE},
     ACCESS_READER, OBJECT_JOB, handle_show},
    {{"PATCH", "/jobs/{id}", "edit_job", "Renames, tags or shares a job.", .body = &EDIT_BODY, .reply = &JOB_SHAPE},
     ACCESS_OWNER, OBJECT_JOB, handle_edit},
    {{"DELETE", "/jobs/{id}", "delete_job", "Stops a job and deletes all it stored.", .status = 204},
     ACCESS_OWNER, OBJECT_JOB, handle_delete_jobs},
    {{"POST", "/jobs/{id}/cancel", "cancel_job", "Ends a job, keeping its metrics and checkpoints.",
      .reply = &JOB_SHAPE},
     ACCESS_OWNER, OBJECT_JOB, handle_cancel},
    {{"POST", "/jobs/{id}/pause", "pause_job", "Checkpoints a job and frees its worker.", .reply = &JOB_SHAPE},
     ACCESS_OWNER, OBJECT_JOB, handle_pause},
    {{"POST", "/jobs/{id}/resume", "resume_job", "Queues a paused job again.", .reply = &JOB_SHAPE},
     ACCESS_OWNER, OBJECT_JOB, handle_resume},
    END_OF_ROUTES,
};
// clang-format on
