// Users and their tokens.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "api/formats/unicode.h"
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
static bool check_name(const Buffer *name, Error *error) {
    if (name->failed)
        return FAIL_NO_MEMORY(error);
    if (name->size >= USER_NAME_SIZE)
        return FAIL_FIELD(error, "/name", "name must take at most %d bytes in UTF-8", USER_NAME_SIZE - 1);
    for (int32_t at = 0; at < (int32_t)name->size;) {
        bool is_first = at == 0;
        UChar32 letter;
        U8_NEXT_UNSAFE(name->data, at, letter);
        bool joins = (U_GET_GC_MASK(letter) & U_GC_M_MASK) || (isascii(letter) && strchr("._-@", letter));
        if ((!u_isalnum(letter) && (is_first || !joins)) ||
            u_hasBinaryProperty(letter, UCHAR_DEFAULT_IGNORABLE_CODE_POINT))
            return FAIL_FIELD(error, "/name",
                              "name must start with a letter or a digit, and have only letters, digits and ._-@");
    }
    return true;
}

static void set_location(Reply *reply, const char *name) {
    Buffer escaped = {0};
    for (; *name; name++)
        buffer_printf(&escaped, isascii(*name) ? "%c" : "%%%02X", (unsigned char)*name);
    if (!escaped.failed)
        reply_header(reply, "Location", "/users/%s", escaped.data);
    buffer_free(&escaped);
}

// Or nobody could manage the server.
static bool check_admin_remains(Db *db, const char *advice, Error *error) {
    return users_admin_can_sign_in(db) ||
           FAIL(error, ERROR_CONFLICT, "that would leave no admin who can sign in; %s", advice);
}

static bool apply_settings(Db *db, Request *request, int64_t user) {
    Buffer changes = {0};
    bool applied = json_text(request->json, &changes) || FAIL_NO_MEMORY(&request->error);
    users_edit(db, user, changes.data);
    buffer_free(&changes);
    users_write(db, user, &request->reply.body);
    return applied && check_admin_remains(db, "make another user one first", &request->error);
}

static bool add_user(Request *request, const char *name) {
    Db *db = store_write(store_of(request));
    int64_t user = users_add(db, name, false);
    bool created =
        (user || FAIL(&request->error, ERROR_CONFLICT, "there is a user %s already; choose another name", name)) &&
        apply_settings(db, request, user);
    if (created) {
        char token[TOKEN_SIZE];
        tokens_add(db, user, NULL, token);
        add_secret(&request->reply.body, token);
        set_location(&request->reply, name);
    }
    return store_end(db, created, &request->error);
}

static bool create_user(Request *request) {
    const json_t *given = json_object_get(request->json, "name");
    Buffer name = {0};
    unicode_normalize(&name, (Bytes){json_string_value(given), json_string_length(given)});
    bool created = check_name(&name, &request->error) && add_user(request, name.data);
    buffer_free(&name);
    return created;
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
    revoked = revoked && check_admin_remains(db, "make another token first", &request->error);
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
      .body = BODY({"name", OPTION_STRING, "Letters of any alphabet, digits and ._-@", .required = true, .min = 1,
                    .max = USER_NAME_CHARACTERS}, SETTINGS),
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
