#include "server/scheduler/journal.h"

#include <math.h>

#include "api/spec/json.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "server/base/list.h"
#include "server/store/garbage.h"
#include "server/store/series.h"
#include "server/store/training.h"
#include "server/store/users.h"

typedef struct {
    FrameType type;
    json_t *header;
    Buffer payload;
    Blobs blobs;
    Content contents[BLOB_COUNT]; // of the blobs, while they are being stored; a snapshot is the model
} Entry;

static void free_entry(Entry *entry) {
    json_decref(entry->header);
    buffer_free(&entry->payload);
    blobs_free(&entry->blobs);
}

// A short job's end is stored with its start, whose context it replaces.
static void drop_contexts(Journal *journal) {
    BUFFER_EACH(Entry, entry, &journal->entries) buffer_free(&entry->blobs.named[BLOB_CONTEXT]);
}

void journal_add(Journal *journal, Frame *frame, Blobs *blobs) {
    if (frame->type == FRAME_FINISHED)
        drop_contexts(journal);
    Entry entry = {frame->type, frame->header, .blobs = *blobs};
    *blobs = (Blobs){0};
    buffer_append(&entry.payload, frame->payload.data, frame->payload.size);
    journal->bytes += (int64_t)frame->payload.size;
    for (int name = 0; name < BLOB_COUNT; name++)
        journal->bytes += (int64_t)entry.blobs.named[name].size;
    journal->entries.failed |= entry.payload.failed;
    if (!journal->entries.failed)
        buffer_append(&journal->entries, &entry, sizeof entry);
    if (journal->entries.failed)
        free_entry(&entry);
}

static void journal_clear(Journal *journal) {
    BUFFER_EACH(Entry, entry, &journal->entries) free_entry(entry);
    buffer_free(&journal->entries);
    journal->bytes = 0;
}

static int64_t integer_in(const Entry *entry, const char *name) {
    return json_integer_value(json_object_get(entry->header, name));
}

static Models models_in(const Entry *entry) {
    return (Models){integer_in(entry, "step"), integer_in(entry, "best_step"), entry->contents[BLOB_MODEL],
                    entry->contents[BLOB_BEST]};
}

// NaN until there are two reports to compare.
static double seconds_per_step(Journal *journal, double step, double seconds) {
    if (journal->pace_origin.step == 0) {
        journal->pace_origin.step = step;
        journal->pace_origin.seconds = seconds;
        return step > 0 ? seconds / step : NAN;
    }
    return step > journal->pace_origin.step
               ? (seconds - journal->pace_origin.seconds) / (step - journal->pace_origin.step)
               : NAN;
}

static void store_progress(Journal *journal, Db *db, const Entry *entry) {
    Bytes rest = buffer_bytes(&entry->payload);
    size_t index;
    const json_t *series;
    json_array_foreach(json_object_get(entry->header, "series"), index, series) {
        size_t size = MIN((size_t)json_number_at(series, "count", 0) * sizeof(MetricPoint), rest.size);
        series_append(db, journal->job, json_string_value(json_object_get(series, "name")), (Bytes){rest.data, size});
        rest = (Bytes){rest.data + size, rest.size - size};
    }
    int64_t step = integer_in(entry, "step");
    double seconds = json_number_at(entry->header, "train_seconds", 0);
    training_advance(db, journal->job, step, seconds, seconds_per_step(journal, (double)step, seconds));
}

// `text` is scratch space, and fails for lack of memory.
static const char *text_of(const json_t *value, Buffer *text) {
    buffer_truncate(text, 0);
    json_write(text, value);
    return text->failed ? "null" : text->data;
}

static void store_entry(Journal *journal, Db *db, const Entry *entry, Buffer *text) {
    int64_t job = journal->job;
    Models models = models_in(entry);
    switch (entry->type) {
    case FRAME_STARTED:
        if (!json_is_true(json_object_get(entry->header, "resumed")))
            training_start_over(db, job, entry->contents[BLOB_CONTEXT]);
        training_start(db, job, entry->payload.data, integer_in(entry, "steps"));
        break;
    case FRAME_PROGRESS:
        store_progress(journal, db, entry);
        break;
    case FRAME_SNAPSHOT:
        training_add_snapshot(db, job, integer_in(entry, "step"), models.model);
        break;
    case FRAME_CHECKPOINT:
        training_checkpoint(db, job, &models, entry->contents[BLOB_STATE], text_of(entry->header, text));
        break;
    case FRAME_FINISHED:
        if (entry->payload.size > 0)
            training_set_spec(db, job, entry->payload.data);
        training_succeed(db, job, &models, entry->contents[BLOB_CONTEXT],
                         text_of(json_object_get(entry->header, "result"), text));
        break;
    default:
        break;
    }
}

static bool stage_contents(Journal *journal, Store *store, Error *error) {
    BUFFER_EACH(Entry, entry, &journal->entries) {
        for (int name = 0; name < BLOB_COUNT; name++) {
            bool is_payload = entry->type == FRAME_SNAPSHOT && name == BLOB_MODEL;
            entry->contents[name].bytes = buffer_bytes(is_payload ? &entry->payload : &entry->blobs.named[name]);
            if (!blobs_stage(store, &entry->contents[name], error))
                return false;
        }
    }
    return true;
}

static bool store_entries(Journal *journal, Store *store, Error *error) {
    Db *db = store_grow(store);
    if (journal->began)
        training_mark_running(db, journal->job, clock_seconds() - journal->began);
    Buffer text = {0};
    BUFFER_EACH(Entry, entry, &journal->entries) store_entry(journal, db, entry, &text);
    garbage_collect_some_blobs(db);
    bool whole = (!text.failed && !journal->entries.failed) || FAIL_NO_MEMORY(error);
    buffer_free(&text);
    return store_end(db, whole && users_check_storage(db, journal->owner, 0, error), error);
}

bool journal_store(Journal *journal, Store *store, Error *error) {
    if (!journal->began && journal->entries.size == 0 && !journal->entries.failed)
        return true;
    bool stored = stage_contents(journal, store, error) && store_entries(journal, store, error);
    BUFFER_EACH(Entry, entry, &journal->entries) {
        for (int name = 0; name < BLOB_COUNT; name++)
            blobs_unstage(store, entry->contents[name]);
    }
    journal->began = 0;
    journal_clear(journal);
    return stored;
}
