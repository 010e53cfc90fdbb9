// The handlers that jobs, sweeps and datasets share. Each works on the route's type.
#pragma once

#include "server/routes/route.h"
#include "server/store/jobs.h"

// clang-format off
#define LIST_PARAMETERS \
    PAGE_PARAMETERS(50), \
    {"owner", OPTION_STRING, "Only this user's."}, \
    {"tag", OPTION_STRING, "Only those with this tag, in any case."}, \
    {"q", OPTION_STRING, "Only those whose name contains this, in any case, or whose id it is.", .max = 200}
#define STATE_PARAMETER {"state", OPTION_LIST, "Only those in one of these states.", .max = 6, \
    .item = &(const Option){NULL, OPTION_STRING, .choices = JOB_STATES}}
#define NAME_OPTION {"name", OPTION_STRING, "A label for people.", .nullable = true, .max = 200}
#define TAGS_OPTION {"tags", OPTION_LIST, "Labels to filter by.", .max = 32, .item = &SPEC_TAG}
// clang-format on

extern const Option EDIT_BODY;

bool handle_list(Request *request);
bool handle_show(Request *request);
// Changes the object and then shows it, as do the three below.
bool handle_edit(Request *request);

// For a job, or all of a sweep's.
bool handle_cancel(Request *request);
bool handle_pause(Request *request);
bool handle_resume(Request *request);
bool handle_delete_jobs(Request *request);

// Gives the reply a Location, and makes the new object the request's.
void note_created(Request *request, int64_t id);

// Waits as the parameter `wait` allows, until `is_ready` says so in a read transaction. It fails as soon as
// the caller loses access.
bool wait_until(Request *request, bool (*is_ready)(Db *db, const Request *request));
