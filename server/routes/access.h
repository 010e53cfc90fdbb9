// Who may do what. Every such decision is made here.
#pragma once

#include "server/http/request.h"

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

// Finds the request's user by its token, and checks them against its route. A request that has lasted a while calls
// this again, since a token, a right or a share may have been taken away meanwhile.
bool access_check_request(Db *db, Request *request);

// For ACCESS_OWNER and ACCESS_READER. What a user may not read looks as if it did not exist.
bool access_check_object(Db *db, const User *user, Access access, Object object, Error *error);

// For ObjectFilter's `viewer`.
int64_t access_viewer(const User *user);
