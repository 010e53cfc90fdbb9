#include "server/base/log.h"

#include <poll.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/base/text.h"

void log_line(const char *format, ...) {
    char line[1024];
    time_t now = time(NULL);
    struct tm utc;
    size_t length = strftime(line, sizeof line, "%Y-%m-%dT%H:%M:%SZ ", gmtime_r(&now, &utc));
    va_list arguments;
    va_start(arguments, format);
    text_vformat(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    line[length++] = '\n';
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) == 1 && write(STDERR_FILENO, line, length) < 0)
        return; // there is nowhere left to say so
}
