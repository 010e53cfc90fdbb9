// The tasks a worker does. Each writes its frames to the channel's output, or returns false and leaves the FAILED
// frame to the caller.
#pragma once

#include "api/formats/job_datasets.h"
#include "server/worker/channel.h"

bool task_train(Channel *channel, Task *task, Error *error);
bool task_query(Channel *channel, Task *task, Error *error);
bool task_inspect(Channel *channel, Task *task, Error *error);
bool task_summarize(Channel *channel, Task *task, Error *error);

static inline Bytes task_blob(const Task *task, BlobName name) {
    return buffer_bytes(&task->blobs.named[name]);
}

// The caller frees `storage`.
static inline bool task_datasets(const Task *task, Buffer *storage, JobDatasets *datasets, Error *error) {
    return job_datasets_read(json_object_get(task->header, "datasets"), task_blob(task, BLOB_DATASET), storage,
                             datasets, error);
}
