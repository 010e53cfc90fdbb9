#include "server/store/blobs.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/numbers.h"
#include "server/store/db.h"

enum { IMPORT_BYTES = 8 * BLOB_PART_BYTES, SHRINK_PARTS = 8, LARGEST_UNSTAGED_BYTES = 4 * BLOB_PART_BYTES };

static const char *const ROLE_NAMES[] = {[ROLE_CONTEXT] = "context", [ROLE_STATE] = "state", [ROLE_MODEL] = "model"};

static void add_parts(Db *db, int64_t blob, int64_t position, Bytes bytes) {
    for (size_t done = 0; done < bytes.size; done += BLOB_PART_BYTES) {
        Bytes part = {bytes.data + done, MIN(bytes.size - done, BLOB_PART_BYTES)};
        db_run(db, "INSERT INTO blob_parts VALUES (?, ?, ?)",
               DB_VALUES(DB_INTEGER(blob), DB_INTEGER(position + done), DB_BLOB(part)));
    }
}

// A model that replaces a snapshot is still one.
void blobs_put(Db *db, int64_t job, BlobRole role, int64_t step, Content content) {
    const char *name = ROLE_NAMES[role];
    bool snapshot =
        db_integer(db, "UPDATE blobs SET job = NULL WHERE job = ? AND role = ? AND step = ? RETURNING snapshot",
                   DB_VALUES(DB_INTEGER(job), DB_TEXT(name), DB_INTEGER(step)));
    const DbValue *values = DB_VALUES(DB_INTEGER(job), DB_TEXT(name), DB_INTEGER(step), DB_INTEGER(snapshot),
                                      DB_INTEGER(content.staged ? content.staged : (int64_t)content.bytes.size));
    if (content.staged)
        db_run(db, "UPDATE blobs SET job = ?, role = ?, step = ?, snapshot = ? WHERE id = ?", values);
    else
        add_parts(db,
                  db_insert(db, "INSERT INTO blobs (job, role, step, snapshot, size) VALUES (?, ?, ?, ?, ?)", values),
                  0, content.bytes);
}

Blob blobs_find(Db *db, int64_t job, BlobRole role, int64_t step) {
    Row *row = db_row(db, "SELECT id, size FROM blobs WHERE job = ? AND role = ? AND step = ?",
                      DB_VALUES(DB_INTEGER(job), DB_TEXT(ROLE_NAMES[role]), DB_INTEGER(step)));
    return row ? (Blob){row_integer(row, 0), row_integer(row, 1), step} : (Blob){0};
}

Bytes blobs_part(Db *db, int64_t blob, int64_t position) {
    Row *row = db_row(db, "SELECT data FROM blob_parts WHERE blob = ? AND position = ?",
                      DB_VALUES(DB_INTEGER(blob), DB_INTEGER(position)));
    return row ? row_bytes(row, 0) : (Bytes){0};
}

bool blobs_shrink(Db *db, int64_t blob) {
    bool more =
        db_run(db, "DELETE FROM blob_parts WHERE rowid IN (SELECT rowid FROM blob_parts WHERE blob = ? LIMIT ?)",
               DB_VALUES(DB_INTEGER(blob), DB_INTEGER(SHRINK_PARTS))) == SHRINK_PARTS;
    if (!more)
        db_run(db, "DELETE FROM blobs WHERE id = ?", DB_VALUES(DB_INTEGER(blob)));
    return more;
}

static bool import_piece(Store *store, Import *import, Bytes piece, Error *error) {
    Db *db = store_grow_unsynced(store); // the write that puts it to use syncs it
    int64_t id = import->blob.id;
    if (!id)
        id = db_insert(db, "INSERT INTO blobs (role, size) VALUES ('dataset', ?)",
                       DB_VALUES(DB_INTEGER(import->blob.size)));
    add_parts(db, id, import->position, piece);
    if (!store_end(db, true, error))
        return false;
    import->blob.id = id;
    import->position += (int64_t)piece.size;
    return true;
}

bool blobs_import_more(Store *store, Import *import, Error *error) {
    size_t length = (size_t)MIN(import->blob.size - import->position, IMPORT_BYTES);
    char *piece = mmap(NULL, length, PROT_READ, MAP_SHARED | MAP_POPULATE, import->fd, import->position);
    if (piece == MAP_FAILED)
        return FAIL(error, ERROR_INTERNAL, "the upload could not be read back: %s", strerror(errno));
    bool stored = import_piece(store, import, (Bytes){piece, length}, error);
    munmap(piece, length);
    return stored;
}

bool blobs_stage(Store *store, Content *content, Error *error) {
    Bytes bytes = content->bytes;
    Import import = {.blob.size = (int64_t)bytes.size};
    bool stored = true;
    for (size_t done = 0; stored && bytes.size > LARGEST_UNSTAGED_BYTES && done < bytes.size; done += IMPORT_BYTES)
        stored = import_piece(store, &import, (Bytes){bytes.data + done, MIN(bytes.size - done, IMPORT_BYTES)}, error);
    content->staged = import.blob.id;
    return stored;
}

void blobs_unstage(Store *store, Content content) {
    if (!content.staged)
        return;
    Error ignored;
    Db *db = store_read(store);
    bool unused =
        db_row(db, "SELECT 1 FROM blobs WHERE id = ? AND role = 'dataset'", DB_VALUES(DB_INTEGER(content.staged)));
    if (store_end(db, unused, &ignored))
        blobs_discard(store, content.staged);
}

static void abandon(Db *writer, int64_t blob) {
    buffer_append(&writer->abandoned_blobs, &blob, sizeof blob);
}

void blobs_discard(Store *store, int64_t blob) {
    Error ignored;
    bool more = true, sound = true;
    while (more && sound) {
        Db *db = store_write(store);
        more = blobs_shrink(db, blob);
        sound = store_end(db, true, &ignored);
    }
    if (sound) {
        store_reclaim(store);
    } else {
        Db *db = store_write(store);
        abandon(db, blob);
        store_end(db, true, &ignored);
    }
}

void blobs_abandon_unused(Store *store) {
    Error ignored;
    Db *db = store_write(store);
    Row *rows = db_query(db,
                         "SELECT id FROM blobs WHERE job IS NULL AND role = 'dataset'"
                         " AND id NOT IN (SELECT blob FROM datasets)",
                         NULL);
    while (db_next(db, rows))
        abandon(db, row_integer(rows, 0));
    store_end(db, true, &ignored);
}

void blobs_discard_abandoned(Store *store) {
    Error ignored;
    Db *db = store_write(store);
    Buffer blobs = db->abandoned_blobs;
    db->abandoned_blobs = (Buffer){0};
    store_end(db, true, &ignored);
    BUFFER_EACH(int64_t, blob, &blobs) blobs_discard(store, *blob);
    buffer_free(&blobs);
}
