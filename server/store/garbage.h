// Removes deleted jobs, and blobs that no job holds, in pieces so small that other writers hardly wait.
#pragma once

#include "server/store/store.h"

// One piece, and blobs alone, in the caller's transaction.
void garbage_collect_some_blobs(Db *db);

// All of it, in transactions of its own. What a failing disk leaves is there for the next call.
void garbage_collect(Store *store);
