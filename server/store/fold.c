#include "server/store/fold.h"

#include <ctype.h>

#include "api/formats/unicode.h"
#include "server/store/db.h"

static bool is_ascii(Bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (!isascii(text.data[i]))
            return false;
    return true;
}

static void fold(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const char *data = (const char *)sqlite3_value_text(arguments[0]);
    if (!data)
        return;
    Bytes text = {data, (size_t)sqlite3_value_bytes(arguments[0])};
    Buffer key = {0};
    if (is_ascii(text)) { // a search folds every name, and most need no more than this
        buffer_append(&key, text.data, text.size);
        for (size_t i = 0; i < key.size; i++)
            key.data[i] = (char)tolower(key.data[i]);
    } else {
        unicode_fold(&key, text);
    }
    if (key.failed)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text(context, key.size ? key.data : "", (int)key.size, SQLITE_TRANSIENT);
    buffer_free(&key);
}

void fold_register(Db *db) {
    sqlite3_create_function(db->handle, "fold", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, fold, NULL, NULL);
}
