// Who may do what. Every such decision is made here.
#pragma once

#include "server/store/objects.h"
#include "server/store/users.h"

typedef enum {
    ACCESS_ADMIN,  // first, so that a route that forgets to say is closed
    ACCESS_SELF,   // the user that the path names, or an admin
    ACCESS_OWNER,  // the object's owner, or an admin
    ACCESS_READER, // those, or anyone if the object is shared
    ACCESS_USER,
    ACCESS_PUBLIC,
} Access;

// For the API's document; NULL for ACCESS_PUBLIC.
const char *access_description(Access access);

// `authorization` is the header's value, or NULL.
bool access_authenticate(Db *db, const char *authorization, User *user, Error *error);

// For ACCESS_OWNER and ACCESS_READER. What a user may not read looks as if it did not exist.
bool access_check_object(Db *db, const User *user, Access access, Object object, Error *error);
// For ACCESS_ADMIN and ACCESS_SELF. With a `name`, it also finds that user.
bool access_check_account(Db *db, const User *user, Access access, const char *name, User *named, Error *error);

// For ObjectFilter's `viewer`.
int64_t access_viewer(const User *user);
