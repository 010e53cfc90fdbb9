// The tasks a worker does. Each writes its frames to the channel's output, or returns false and leaves the FAILED
// frame to the caller.
#pragma once

#include "server/worker/channel.h"

bool task_train(Channel *channel, Task *task, Error *error);
bool task_query(Channel *channel, Task *task, Error *error);
bool task_inspect(Channel *channel, Task *task, Error *error);
bool task_summarize(Channel *channel, Task *task, Error *error);

static inline Bytes task_blob(const Task *task, BlobName name) {
    return buffer_bytes(&task->blobs.named[name]);
}
