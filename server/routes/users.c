// Users and their tokens.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "server/routes/route.h"

enum { MAX_TOKENS = 1000 };

static bool show_user(Request *request, int64_t user) {
    Db *db = store_read(store_of(request));
    users_write(db, user, &request->reply.body);
    return store_end(db, true, &request->error);
}

static bool get_me(Request *request) {
    return show_user(request, request->user.id);
}

static bool get_user(Request *request) {
    return show_user(request, request->subject.id);
}

static bool list_users(Request *request) {
    Db *db = store_read(store_of(request));
    users_write_page(db, page_of(request), &request->reply.body);
    return store_end(db, true, &request->error);
}

static void add_secret(Buffer *reply, const char *token) {
    json_reopen(reply, "token");
    buffer_printf(reply, "\"%s\"}", token);
}

// A name goes into paths, file names and logs as it is.
static bool check_name(const char *name, Error *error) {
    bool plain = isalnum((unsigned char)name[0]);
    for (const char *letter = name; *letter; letter++)
        plain &= isalnum((unsigned char)*letter) || strchr("._-@", *letter);
    return plain ||
           FAIL_FIELD(error, "/name",
                      "name must start with a letter or a digit, and have only ASCII letters, digits and ._-@");
}

// The server must keep an admin, or nobody could manage it.
static bool apply_settings(Db *db, Request *request, int64_t user) {
    Buffer changes = {0};
    bool applied = json_text(request->json, &changes) || FAIL_NO_MEMORY(&request->error);
    users_edit(db, user, changes.data);
    buffer_free(&changes);
    users_write(db, user, &request->reply.body);
    return applied && (users_count_enabled_admins(db) > 0 ||
                       FAIL(&request->error, ERROR_CONFLICT, "that would leave no admin; make another user one first"));
}

static bool create_user(Request *request) {
    const char *name = json_string_value(json_object_get(request->json, "name"));
    if (!check_name(name, &request->error))
        return false;
    Db *db = store_write(store_of(request));
    int64_t user = users_add(db, name, false);
    bool created =
        (user || FAIL(&request->error, ERROR_CONFLICT, "there is a user %s already; choose another name", name)) &&
        apply_settings(db, request, user);
    if (created) {
        char token[TOKEN_SIZE];
        tokens_add(db, user, NULL, token);
        add_secret(&request->reply.body, token);
        reply_header(&request->reply, "Location", "/users/%s", name);
    }
    return store_end(db, created, &request->error);
}

static bool edit_user(Request *request) {
    Db *db = store_write(store_of(request));
    bool edited = store_end(db, apply_settings(db, request, request->subject.id), &request->error);
    scheduler_wake(request->service->scheduler);
    waiters_announce_all(&request->service->waiters);
    return edited;
}

static bool create_token(Request *request) {
    char token[TOKEN_SIZE];
    Db *db = store_write(store_of(request));
    int64_t id = tokens_add(db, request->subject.id, json_string_value(json_object_get(request->json, "name")), token);
    tokens_write(db, id, &request->reply.body);
    add_secret(&request->reply.body, token);
    bool few_enough = tokens_count(db, request->subject.id) <= MAX_TOKENS ||
                      FAIL(&request->error, ERROR_QUOTA, "a user may have %d tokens; revoke some", MAX_TOKENS);
    return store_end(db, few_enough, &request->error);
}

static bool list_tokens(Request *request) {
    Db *db = store_read(store_of(request));
    tokens_write_page(db, request->subject.id, page_of(request), &request->reply.body);
    return store_end(db, true, &request->error);
}

static bool revoke_token(Request *request) {
    Db *db = store_write(store_of(request));
    bool revoked =
        tokens_remove(db, request->subject.id, request->id) ||
        FAIL(&request->error, ERROR_NOT_FOUND, "%s has no token %" PRId64, request->subject.name, request->id);
    revoked = store_end(db, revoked, &request->error);
    waiters_announce_all(&request->service->waiters);
    return revoked;
}

static const Option NAME = {"name", OPTION_STRING, "A user's name."};

// clang-format off
#define QUOTA(name, help, least) {name, OPTION_INTEGER, help "; null for the server's default.", .nullable = true, \
    .min = (least), .max = 0x1p53}
#define SETTINGS \
    {"admin", OPTION_BOOLEAN, "Let them see and change everything."}, \
    {"disabled", OPTION_BOOLEAN, "Refuse their tokens, and hold their jobs in the queue."}, \
    QUOTA("max_queued", "The most jobs they may have queued", 0), \
    QUOTA("max_cores", "The most cores they may use at once", 1), \
    QUOTA("max_storage_bytes", "The most they may store", 0)

const Route USER_ROUTES[] = {
    {{"GET", "/me", "get_me", "Shows the caller, with quotas and use.", .reply = &USER_SHAPE},
     ACCESS_USER, .handle = get_me},
    {{"POST", "/users", "create_user", "Adds a user, with a first token.",
      .body = BODY({"name", OPTION_STRING, "Letters, digits and ._-@", .required = true, .min = 1,
                    .max = USER_NAME_SIZE - 1}, SETTINGS),
      .status = 201, .reply = &NEW_USER_SHAPE},
     ACCESS_ADMIN, .handle = create_user},
    {{"GET", "/users", "list_users", "Lists users, newest first.", .parameters = OPTIONS(PAGE_PARAMETERS(50)),
      .reply = &USER_SHAPE, .is_list = true},
     ACCESS_ADMIN, .handle = list_users},
    {{"GET", "/users/{name}", "get_user", "Shows a user, with quotas and use.", &NAME, .reply = &USER_SHAPE},
     ACCESS_SELF, .handle = get_user},
    {{"PATCH", "/users/{name}", "edit_user", "Changes a user's rights or quotas.", &NAME, .body = BODY(SETTINGS),
      .reply = &USER_SHAPE},
     ACCESS_ADMIN, .handle = edit_user},
    {{"POST", "/users/{name}/tokens", "create_token", "Makes a token.", &NAME,
      .body = &(const Option){NULL, OPTION_OBJECT, .fallback = "{}",
                              .members = OPTIONS({"name", OPTION_STRING, "What it is for.", .max = 200})},
      .status = 201, .reply = &NEW_TOKEN_SHAPE},
     ACCESS_SELF, .handle = create_token},
    {{"GET", "/users/{name}/tokens", "list_tokens", "Lists tokens, without their secrets.", &NAME,
      .parameters = OPTIONS(PAGE_PARAMETERS(50)), .reply = &TOKEN_SHAPE, .is_list = true},
     ACCESS_SELF, .handle = list_tokens},
    {{"DELETE", "/users/{name}/tokens/{id}", "revoke_token", "Revokes a token at once.", &NAME, .status = 204},
     ACCESS_SELF, .handle = revoke_token},
    END_OF_ROUTES,
};
// clang-format on
