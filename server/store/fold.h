// SQL functions that ignore case, in any alphabet:
//   fold(text)                a key to compare
//   contains_fold(text, key)  whether fold(text) contains a key from `fold`
#pragma once

#include "server/store/store.h"

void fold_register(Db *db);
