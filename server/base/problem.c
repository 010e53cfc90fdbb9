#include "server/base/problem.h"

#include <microhttpd.h>

#include "api/spec/json.h"

unsigned problem_status(ErrorCode code) {
    static const unsigned STATUSES[ERROR_INTERNAL + 1] = {
        [ERROR_MALFORMED] = 400, [ERROR_UNAUTHORIZED] = 401, [ERROR_FORBIDDEN] = 403,   [ERROR_NOT_FOUND] = 404,
        [ERROR_CONFLICT] = 409,  [ERROR_TOO_LARGE] = 413,    [ERROR_INVALID] = 422,     [ERROR_DIVERGED] = 422,
        [ERROR_QUOTA] = 429,     [ERROR_NO_MEMORY] = 503,    [ERROR_UNAVAILABLE] = 503, [ERROR_DISK_FULL] = 507,
    };
    return STATUSES[code] ? STATUSES[code] : 500;
}

void problem_write(Buffer *out, unsigned status, const Error *error) {
    buffer_printf(out, "{\"status\":%u,\"title\":\"%s\",\"detail\":", status, MHD_get_reason_phrase_for(status));
    json_write_string(out, error->message);
    if (*error->pointer) {
        buffer_puts(out, ",\"pointer\":");
        json_write_string(out, error->pointer);
    }
    if (error->character)
        buffer_printf(out, ",\"character\":%d", error->character);
    buffer_puts(out, "}");
}
