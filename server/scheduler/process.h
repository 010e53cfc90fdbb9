// A worker process, from the daemon's side of its pipes. One thread uses it at a time.
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "server/base/event.h"
#include "server/store/blobs.h"
#include "server/worker/protocol.h"

// When to give up on a worker, by clock_seconds().
typedef struct {
    double deadline;
    const _Atomic double *cutoff; // another thread may bring this forward
} Patience;

typedef struct Process {
    pid_t pid; // 0 once reaped
    int status;
    int to_worker, from_worker;
    bool greeted;
    bool is_done;                           // it has ended its task, and so gets longer to exit by itself
    double suspended_at, suspended_seconds; // 0 while it runs; the total before that
    Patience patience;
    Buffer input;
    size_t consumed;
    struct Process *next_idle; // these two are the pool's
    double idle_since;
} Process;

// In a process group of its own.
Process *process_spawn(const char *path, char *const arguments[], Error *error);
// Stops it, waits for it and frees it. If `fate` is given, it says there how the process ended.
void process_end(Process *process, char *fate, size_t fate_size);
bool process_is_alive(Process *process);
bool process_is_overdue(const Process *process);

// For a worker on this machine. Each may be called in either state.
void process_suspend(Process *process);
void process_continue(Process *process);

// Those below return false when the worker has gone or is overdue.
// Waits for the worker's HELLO, unless it came before, and chooses it. Sets `error` only for a worker of another
// version.
bool process_greet(Process *process, Error *error);
// Takes over `header`.
bool process_send(Process *process, FrameType type, json_t *header);
bool process_send_bytes(Process *process, BlobName name, Bytes bytes);
bool process_send_blob(Process *process, BlobName name, Db *db, Blob blob);
// The files of a list of descriptions, as the blob `dataset`.
bool process_send_datasets(Process *process, Db *db, const json_t *descriptions);
bool process_send_file(Process *process, BlobName name, int fd, int64_t size);

typedef enum { RECEIVED_FRAME, RECEIVED_NOTHING, RECEIVED_END } Receipt;

// Returns the next frame but a BLOB, which goes into `blobs`; its payload lasts until the next call. Returns nothing
// when `event` is signalled or `until` comes first, and the end when the worker has gone or is overdue.
Receipt process_receive(Process *process, Event event, double until, Frame *frame, Blobs *blobs);
