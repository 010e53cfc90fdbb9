#include "server/store/fold.h"

#include <ctype.h>
#include <string.h>

#include "api/formats/unicode.h"
#include "server/store/db.h"

static const char *text_of(sqlite3_value *value) {
    return (const char *)sqlite3_value_text(value);
}

static bool is_ascii(const char *text) {
    while (*text && isascii(*text))
        text++;
    return !*text;
}

// The key, which lies in `storage`. NULL once it has reported a lack of memory.
static const char *key_of(sqlite3_context *context, const char *text, Buffer *storage) {
    unicode_fold(storage, (Bytes){text, strlen(text)});
    if (storage->failed)
        sqlite3_result_error_nomem(context);
    return storage->failed ? NULL : storage->size ? storage->data : "";
}

static void fold(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    Buffer storage = {0};
    const char *text = text_of(arguments[0]), *key = text ? key_of(context, text, &storage) : NULL;
    if (key)
        sqlite3_result_text(context, key, -1, SQLITE_TRANSIENT);
    buffer_free(&storage);
}

// A search calls this for every name, and most are ASCII, whose key is its lower case.
static void contains_fold(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    Buffer storage = {0};
    const char *text = text_of(arguments[0]), *wanted = text_of(arguments[1]);
    if (text && !is_ascii(text))
        text = key_of(context, text, &storage);
    if (text && wanted)
        sqlite3_result_int(context, strcasestr(text, wanted) != NULL);
    buffer_free(&storage);
}

void fold_register(Db *db) {
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3_create_function(db->handle, "fold", 1, flags, NULL, fold, NULL, NULL);
    sqlite3_create_function(db->handle, "contains_fold", 2, flags, NULL, contains_fold, NULL, NULL);
}
