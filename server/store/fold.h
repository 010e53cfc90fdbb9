// The SQL function fold(text): a key for comparing and searching that ignores case, in any alphabet.
#pragma once

#include "server/store/store.h"

void fold_register(Db *db);
