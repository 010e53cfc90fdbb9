#pragma once

#include "server/store/db.h"

// Sets up the writing connection, and applies those of schema/*.sql that the database lacks. Refuses a file that
// belongs to another program or a newer version, without changing it.
void migrate(Db *db);
