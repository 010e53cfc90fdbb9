#include "server/routes/access.h"

#include <stdio.h>
#include <string.h>

#include "server/routes/route.h"

#define SCHEME "Bearer "

const char *access_description(Access access) {
    static const char *const DESCRIPTIONS[ACCESS_PUBLIC + 1] = {
        [ACCESS_ADMIN] = "For admins.",
        [ACCESS_SELF] = "For that user and admins.",
        [ACCESS_OWNER] = "For the owner and admins.",
        [ACCESS_READER] = "For the owner and admins, and for everyone once it is shared.",
        [ACCESS_USER] = "For every user.",
    };
    return DESCRIPTIONS[access];
}

// `authorization` is the header's value, or NULL.
static bool authenticate(Db *db, const char *authorization, User *user, Error *error) {
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return FAIL(
            error, ERROR_UNAUTHORIZED,
            "send a token, as \"Authorization: Bearer TOKEN\"; the admin's is in admin.token in the data folder");
    const char *start = authorization + strlen(SCHEME);
    start += strspn(start, " ");
    char token[TOKEN_SIZE + 1]; // one more, so that a longer text is not cut down to a valid token
    snprintf(token, sizeof token, "%.*s", (int)strcspn(start, " \t"), start);
    if (!users_find_by_token(db, token, user))
        return FAIL(error, ERROR_UNAUTHORIZED, "this token is unknown or has been revoked; ask an admin for a new one");
    return !user->disabled ||
           FAIL(error, ERROR_UNAUTHORIZED, "the user %s is disabled; ask an admin to enable it", user->name);
}

bool access_check_object(Db *db, const User *user, Access access, Object object, Error *error) {
    Ownership ownership;
    if (!objects_find(db, object, &ownership))
        return object_missing(object, error);
    if (user->admin || ownership.owner == user->id)
        return true;
    if (!ownership.shared)
        return object_missing(object, error);
    return access == ACCESS_READER ||
           FAIL(error, ERROR_FORBIDDEN, "only this %s's owner or an admin may change it", object_noun(object.type));
}

// With a `name`, it also finds that user.
static bool check_account(Db *db, const User *user, Access access, const char *name, User *named, Error *error) {
    if (!user->admin && access == ACCESS_ADMIN)
        return FAIL(error, ERROR_FORBIDDEN, "only an admin may do this");
    return !name || (users_find_by_name(db, name, named) && (user->admin || named->id == user->id)) ||
           FAIL(error, ERROR_NOT_FOUND, "there is no user \"%.64s\" that you may see", name);
}

bool access_check_request(Db *db, Request *request) {
    const Route *route = request->route;
    if (!authenticate(db, request_header(request, "Authorization"), &request->user, &request->error))
        return false;
    if (route->access == ACCESS_OWNER || route->access == ACCESS_READER)
        return access_check_object(db, &request->user, route->access, object_of(request), &request->error);
    const char *name = route->operation.path_parameter ? request->word : NULL;
    return route->access == ACCESS_USER ||
           check_account(db, &request->user, route->access, name, &request->subject, &request->error);
}

int64_t access_viewer(const User *user) {
    return user->admin ? 0 : user->id;
}
