// A sweep's results: a row for each setting, with the mean and spread of every number over its seeds.
#pragma once

#include "server/routes/route.h"

// Adds `jobs` and `rows` to the sweep's JSON in the reply, or replaces it with the rows as CSV.
bool sweep_table_add(Db *db, Request *request);
