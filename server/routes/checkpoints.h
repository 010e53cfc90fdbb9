#pragma once

#include "server/routes/objects.h"

// Each fails, saying why, when the request's job has no such model.
bool find_best_model(Db *db, Request *request, Blob *model);
bool find_model_at(Db *db, Request *request, int64_t step, Blob *model);
