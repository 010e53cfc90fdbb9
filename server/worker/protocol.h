// What the daemon and a worker say to each other over the worker's stdin and stdout.
//
// A frame is a line "TYPE HEADER_BYTES PAYLOAD_BYTES\n", a JSON object, a binary payload and a newline (srun forwards
// by lines). Below, each type is followed by its header's members and then its payload. A worker does one task at a
// time, and exits as soon as its stdin closes.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

typedef enum {
    // Either way. A blob belongs to the next frame of another type. A long one may come in several frames of one
    // name, which are joined.
    FRAME_BLOB, // {name: a BlobName}: bytes

    // To a worker. Blobs are listed in brackets; `?` marks what may be absent.
    FRAME_CHOSEN,    // {worker}: the answer to HELLO. A launcher may start several workers, and the others fall silent.
    FRAME_TRAIN,     // {datasets, cores, max_cores, checkpoint_seconds, resume?: the last checkpoint's header,
                     // last_step?: from OVERRUN}
                     // [spec, dataset?, init?, and to resume: model, state, best?]; `dataset` is the files of all
                     // `datasets`, end to end, as job_datasets_read takes them
    FRAME_CORES,     // {cores}; ignored unless training
    FRAME_STOP,      // {}: checkpoint and end with STOPPED; ignored unless training, so FINISHED may come instead
    FRAME_SUMMARIZE, // {encoding?, sheet?, member?, max_bytes} [dataset]; the REPLY is the summary as JSON
    FRAME_INSPECT,   // {spec, datasets} [dataset]; the REPLY is empty
    FRAME_QUERY,     // {result?, method, name, parameters, step, is_best, max_points} [spec, context, model, body?];
                     // the worker parses and checks the body, and the daemon has checked the parameters

    // From a worker. Training sends STARTED, any of the next three, and ends with STOPPED, FINISHED, OVERRUN or
    // FAILED (the last two may come at once). Other tasks end with REPLY or FAILED.
    FRAME_HELLO,      // {version, worker: a random name}: its first frame
    FRAME_STARTED,    // {steps, resumed} [context, unless resumed]: the spec, now complete
    FRAME_PROGRESS,   // {step, train_seconds, series: [{name, count}]}: each series' new MetricPoints in turn
    FRAME_SNAPSHOT,   // {step}: the model
    FRAME_CHECKPOINT, // {step, train_seconds, best_step, best_score?, done?} [model, state, best?]; `best` comes
                      // when it is older than `model`; best_step == step means that `model` is the best.
                      // `model` is left out when the snapshot of this step has been sent.
                      // Every metric and snapshot up to `step` has been sent.
    FRAME_STOPPED,    // {}: follows a CHECKPOINT
    FRAME_FINISHED,   // {step, train_seconds, best_step, result} [model, best?, context]: the spec, if it changed;
                      // `model` and `best` as for CHECKPOINT
    FRAME_OVERRUN,    // {last_step}: a step ran far past the time limit, and the worker exits. A new one can end the
                      // job at `last_step`, unless that is 0.
    FRAME_REPLY,      // {content_type}: the body
    FRAME_FAILED,     // {code, message, pointer, character}: an Error
    FRAME_TYPE_COUNT,
} FrameType;

typedef enum {
    BLOB_DATASET,
    BLOB_INIT,
    BLOB_MODEL,
    BLOB_STATE,
    BLOB_BEST,
    BLOB_CONTEXT,
    BLOB_BODY,
    BLOB_SPEC, // as text, which the daemon passes on unread: it may hold a table of numbers
    BLOB_COUNT
} BlobName;

// Little-endian, like every machine that Fieldwork runs on.
typedef struct {
    int64_t step;
    double value;
} MetricPoint;

typedef struct {
    FrameType type;
    json_t *header; // the receiver's to release
    Bytes payload;  // points into the parsed input, with no alignment
} Frame;

typedef enum { FRAME_COMPLETE, FRAME_PARTIAL, FRAME_CORRUPT } FrameStatus;

// Reads the frame at the start of `input`. `size` becomes its whole length, or 0 while even that is unknown.
FrameStatus frame_parse(Bytes input, Frame *frame, size_t *size);

// Appends a frame. Takes over `header`; NULL, as from a failed json_pack, fails the buffer.
void frame_write(Buffer *out, FrameType type, json_t *header, Bytes payload);
void frame_write_blob(Buffer *out, BlobName name, Bytes bytes);
void frame_write_error(Buffer *out, const Error *error);
void frame_read_error(const json_t *header, Error *error);

// The blobs received since the last frame of another type. Start as {0}.
typedef struct {
    Buffer named[BLOB_COUNT];
} Blobs;

// False when the BLOB frame has no valid name, or memory runs out.
bool blobs_add(Blobs *blobs, const Frame *frame);
void blobs_free(Blobs *blobs);
