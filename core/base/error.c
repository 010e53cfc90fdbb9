#include "core/base/error.h"

#include <stdarg.h>

#include "core/base/text.h"

void error_set(Error *error, ErrorCode code, const char *format, ...) {
    Error fresh = {.code = code}; // built aside, so that the old message may be an argument
    va_list arguments;
    va_start(arguments, format);
    text_vformat(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void error_locate(Error *error, const char *pointer_format, ...) {
    Error located = *error;
    va_list arguments;
    va_start(arguments, pointer_format);
    text_vformat(located.pointer, sizeof located.pointer, pointer_format, arguments);
    va_end(arguments);
    *error = located;
}
