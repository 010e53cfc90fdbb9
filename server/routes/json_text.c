#include "server/routes/json_text.h"

#include "api/spec/json.h"

const char *json_text(const json_t *value, Buffer *text) {
    if (value)
        json_write(text, value);
    return text->failed ? NULL : text->data;
}

void json_reopen(Buffer *text, const char *key) {
    if (text->size > 0)
        buffer_truncate(text, text->size - 1);
    buffer_printf(text, ",\"%s\":", key);
}
