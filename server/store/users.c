#include "server/store/users.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "server/store/db.h"

#define TOKEN_PREFIX "fw_"

// Statements that use these bind DEFAULT_QUOTAS first.
#define DEFAULT_QUOTAS(db)                                                                                             \
    DB_INTEGER((db)->default_quotas.max_queued), DB_INTEGER((db)->default_quotas.max_cores),                           \
        DB_INTEGER((db)->default_quotas.max_storage_bytes)
// clang-format off
#define SELECT_USER \
    "SELECT id, name, admin, disabled, ifnull(max_queued, ?1), ifnull(max_cores, ?2), ifnull(max_storage_bytes, ?3)," \
    " stored_bytes FROM users "
#define COUNT_JOBS(owner, state) \
    "(SELECT count(*) FROM jobs INDEXED BY jobs_active WHERE owner = " owner " AND " SQL_ACTIVE \
    " AND +state = '" state "')"
#define SELECT_USER_JSON \
    "SELECT id, json_object('id', id, 'name', name, 'admin', " SQL_BOOLEAN("admin") "," \
    " 'disabled', " SQL_BOOLEAN("disabled") ", 'created_at', created_at, 'max_queued', ifnull(max_queued, ?1)," \
    " 'max_cores', ifnull(max_cores, ?2), 'max_storage_bytes', ifnull(max_storage_bytes, ?3)," \
    " 'queued', " COUNT_JOBS("users.id", "queued") ", 'running', " COUNT_JOBS("users.id", "running") "," \
    " 'storage_bytes', stored_bytes) FROM users "
#define SELECT_TOKEN_JSON "SELECT id, json_object('id', id, 'name', name, 'created_at', created_at) FROM tokens "
// clang-format on

typedef struct {
    unsigned char bytes[crypto_generichash_BYTES];
} TokenHash;

// Tokens are long and random, so a plain hash is enough.
static TokenHash hash_token(const char *token) {
    TokenHash hash;
    crypto_generichash(hash.bytes, sizeof hash.bytes, (const unsigned char *)token, strlen(token), NULL, 0);
    return hash;
}

static DbValue hash_value(const TokenHash *hash) {
    return DB_BLOB(((Bytes){(const char *)hash->bytes, sizeof hash->bytes}));
}

static bool find(Db *db, const char *sql, DbValue key, User *user) {
    Row *row = db_row(db, sql, DB_VALUES(DEFAULT_QUOTAS(db), key));
    if (!row)
        return false;
    *user = (User){
        .id = row_integer(row, 0),
        .admin = row_integer(row, 2),
        .disabled = row_integer(row, 3),
        .quotas = {row_integer(row, 4), row_integer(row, 5), row_integer(row, 6)},
        .stored_bytes = row_integer(row, 7),
    };
    snprintf(user->name, sizeof user->name, "%s", row_text(row, 1));
    return true;
}

bool users_find_by_token(Db *db, const char *token, User *user) {
    TokenHash hash = hash_token(token);
    return find(db, SELECT_USER "WHERE id = (SELECT owner FROM tokens WHERE hash = ?4)", hash_value(&hash), user);
}

bool users_find_by_name(Db *db, const char *name, User *user) {
    return find(db, SELECT_USER "WHERE fold(name) = fold(?4)", DB_TEXT(name), user);
}

int64_t users_add(Db *db, const char *name, bool admin) {
    return db_insert(db,
                     "INSERT INTO users (name, admin) SELECT ?1, ?2"
                     " WHERE NOT EXISTS (SELECT 1 FROM users WHERE fold(name) = fold(?1))",
                     DB_VALUES(DB_TEXT(name), DB_INTEGER(admin)));
}

void users_edit(Db *db, int64_t user, const char *changes) {
    // clang-format off
    db_run(db, "UPDATE users SET " SQL_SET_IF_GIVEN("admin") "," SQL_SET_IF_GIVEN("disabled") "," SQL_SET_IF_GIVEN("max_queued") ","
               SQL_SET_IF_GIVEN("max_cores") "," SQL_SET_IF_GIVEN("max_storage_bytes") " WHERE id = ?1",
           DB_VALUES(DB_INTEGER(user), DB_TEXT(changes)));
    // clang-format on
}

bool users_admin_can_sign_in(Db *db) {
    return db_row(db, "SELECT 1 FROM tokens JOIN users u ON u.id = owner WHERE admin AND NOT disabled", NULL);
}

void users_write(Db *db, int64_t user, Buffer *out) {
    Row *row = db_row(db, SELECT_USER_JSON "WHERE id = ?4", DB_VALUES(DEFAULT_QUOTAS(db), DB_INTEGER(user)));
    if (row)
        row_append(row, 1, out);
}

void users_write_page(Db *db, Page page, Buffer *out) {
    Row *rows = db_query(db, SELECT_USER_JSON "WHERE id < ?4 ORDER BY id DESC",
                         DB_VALUES(DEFAULT_QUOTAS(db), DB_INTEGER(page.before)));
    db_write_page(db, rows, page.limit, out);
}

bool users_check_storage(Db *db, int64_t user, int64_t more_bytes, Error *error) {
    User owner;
    if (!find(db, SELECT_USER "WHERE id = ?4", DB_INTEGER(user), &owner) ||
        more_bytes <= owner.quotas.max_storage_bytes - owner.stored_bytes)
        return true;
    return FAIL(error, ERROR_QUOTA,
                "%s would store %" PRId64 " bytes, over the quota of %" PRId64
                "; delete jobs or datasets, or ask an admin to raise max_storage_bytes",
                owner.name, owner.stored_bytes + more_bytes, owner.quotas.max_storage_bytes);
}

bool users_check_queue(Db *db, int64_t user, int64_t more_jobs, Error *error) {
    User owner;
    int64_t queued = db_integer(db, "SELECT " COUNT_JOBS("?", "queued"), DB_VALUES(DB_INTEGER(user)));
    if (!find(db, SELECT_USER "WHERE id = ?4", DB_INTEGER(user), &owner) ||
        queued + more_jobs <= owner.quotas.max_queued)
        return true;
    return FAIL(error, ERROR_QUOTA,
                "%s would have %" PRId64 " jobs queued, over the quota of %" PRId64
                "; wait for some to start, cancel some, or ask an admin to raise max_queued",
                owner.name, queued + more_jobs, owner.quotas.max_queued);
}

int64_t tokens_add(Db *db, int64_t user, const char *name, char token[TOKEN_SIZE]) {
    unsigned char secret[(TOKEN_SIZE - sizeof TOKEN_PREFIX) / 2];
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(stpcpy(token, TOKEN_PREFIX), TOKEN_SIZE - strlen(TOKEN_PREFIX), secret, sizeof secret);
    TokenHash hash = hash_token(token);
    return db_insert(db, "INSERT INTO tokens (owner, name, hash) VALUES (?, ?, ?)",
                     DB_VALUES(DB_INTEGER(user), DB_TEXT(name), hash_value(&hash)));
}

bool tokens_remove(Db *db, int64_t user, int64_t id) {
    return db_run(db, "DELETE FROM tokens WHERE owner = ? AND id = ?", DB_VALUES(DB_INTEGER(user), DB_INTEGER(id)));
}

int64_t tokens_count(Db *db, int64_t user) {
    return db_integer(db, "SELECT count(*) FROM tokens WHERE owner = ?", DB_VALUES(DB_INTEGER(user)));
}

void tokens_write(Db *db, int64_t id, Buffer *out) {
    Row *row = db_row(db, SELECT_TOKEN_JSON "WHERE id = ?", DB_VALUES(DB_INTEGER(id)));
    if (row)
        row_append(row, 1, out);
}

void tokens_write_page(Db *db, int64_t user, Page page, Buffer *out) {
    Row *rows = db_query(db, SELECT_TOKEN_JSON "WHERE owner = ? AND id < ? ORDER BY id DESC",
                         DB_VALUES(DB_INTEGER(user), DB_INTEGER(page.before)));
    db_write_page(db, rows, page.limit, out);
}
