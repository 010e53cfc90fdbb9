// A Buffer used as a growing array of one type. Add to it with buffer_append.
#pragma once

#include "core/base/buffer.h"

#define BUFFER_ITEMS(Type, buffer) ((Type *)(void *)(buffer)->data)
#define BUFFER_COUNT(Type, buffer) ((buffer)->size / sizeof(Type))

// NOLINTBEGIN(bugprone-macro-parentheses): a type and a name cannot be bracketed
#define BUFFER_EACH(Type, item, buffer)                                                                                \
    for (Type *item = BUFFER_ITEMS(Type, buffer);                                                                      \
         item && item < BUFFER_ITEMS(Type, buffer) + BUFFER_COUNT(Type, buffer); item++)
// NOLINTEND(bugprone-macro-parentheses)
