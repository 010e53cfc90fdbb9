#include "server/store/migrate.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/embedded.h"
#include "core/base/text.h"
#include "server/base/version.h"

#define SCHEMA_FOLDER "schema/"

enum { APPLICATION_ID = 0x46576B31 }; // "FWk1"

static bool is_migration(const EmbeddedFile *file) {
    return text_starts_with(file->path, SCHEMA_FOLDER);
}

static void refuse_unknown(Db *db, int64_t version) {
    int64_t known = 0;
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++)
        known += is_migration(file);
    if (version > known)
        error_set(&db->error, ERROR_CONFLICT,
                  "the database was written by a newer version of Fieldwork (its schema is %" PRId64
                  ", and " FIELDWORK_VERSION " reads up to %" PRId64 "); upgrade, or restore an older backup",
                  version, known);
    else if (db_integer(db, "SELECT count(*) FROM sqlite_schema", NULL) > 0 &&
             db_integer(db, "PRAGMA application_id", NULL) != APPLICATION_ID && !db->error.code)
        error_set(&db->error, ERROR_CONFLICT, STORE_FILE " is not a Fieldwork database; choose another --data folder");
}

static void apply(Db *db, const EmbeddedFile *file, int64_t version) {
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %" PRId64, APPLICATION_ID,
             version);
    db_script(db, "BEGIN IMMEDIATE");
    db_script(db, file->start);
    db_script(db, stamp);
    db_script(db, "COMMIT");
}

void migrate(Db *db) {
    int64_t version = db_integer(db, "PRAGMA user_version", NULL), number = 0;
    refuse_unknown(db, version);
    // Both are ignored once the file is in WAL mode. Smaller pages slow uploads down, and larger ones short jobs.
    if (version == 0)
        db_script(db, "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL");
    db_script(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                  "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216");
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++)
        if (is_migration(file) && ++number > version)
            apply(db, file, number);
}
