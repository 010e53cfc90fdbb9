// Users, their tokens and their quotas.
#pragma once

#include "server/store/store.h"

enum { USER_NAME_CHARACTERS = 64, USER_NAME_SIZE = 3 * USER_NAME_CHARACTERS + 1, TOKEN_SIZE = 68 };

typedef struct {
    int64_t id;
    char name[USER_NAME_SIZE];
    bool admin, disabled;
    Quotas quotas;
    int64_t stored_bytes;
} User;

// False when there is none.
bool users_find_by_token(Db *db, const char *token, User *user);
bool users_find_by_name(Db *db, const char *name, User *user);

// The new user's id, or 0 when the name is taken, in any case.
int64_t users_add(Db *db, const char *name, bool admin);
// Sets the members present in the JSON object `changes`. A null quota follows the server's default again.
void users_edit(Db *db, int64_t user, const char *changes);
// Whether some admin is enabled and has a token.
bool users_admin_can_sign_in(Db *db);

void users_write(Db *db, int64_t user, Buffer *out);
void users_write_page(Db *db, Page page, Buffer *out);

// Fail with ERROR_QUOTA when this many more would be too many.
bool users_check_storage(Db *db, int64_t user, int64_t more_bytes, Error *error);
bool users_check_queue(Db *db, int64_t user, int64_t more_jobs, Error *error);

// Makes a token and stores its hash. Returns its id.
int64_t tokens_add(Db *db, int64_t user, const char *name, char token[TOKEN_SIZE]);
bool tokens_remove(Db *db, int64_t user, int64_t id);
int64_t tokens_count(Db *db, int64_t user);
void tokens_write(Db *db, int64_t id, Buffer *out);
void tokens_write_page(Db *db, int64_t user, Page page, Buffer *out);
