// The dashboard's files, from the binary.
#include <string.h>

#include "api/embedded.h"
#include "core/base/numbers.h"
#include "server/routes/route.h"

#define DASHBOARD_FOLDER "clients/dashboard/"
#define POLICY                                                                                                         \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "        \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

static const char *content_type_of(const char *path) {
    static const char *const TYPES[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(TYPES); i++)
        if (strcmp(extension, TYPES[i][0]) == 0)
            return TYPES[i][1];
    return "application/octet-stream";
}

static bool serve_file(Request *request, const char *name) {
    char path[sizeof DASHBOARD_FOLDER + PATH_WORD_SIZE];
    snprintf(path, sizeof path, DASHBOARD_FOLDER "%s", name);
    const EmbeddedFile *file = EMBEDDED_FILES;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    if (!file->path)
        return FAIL(&request->error, ERROR_NOT_FOUND, "the dashboard has no such file");
    Reply *reply = &request->reply;
    reply_type(reply, content_type_of(path));
    reply_header(reply, "Content-Security-Policy", POLICY);
    reply_header(reply, "Referrer-Policy", "no-referrer");
    buffer_append(&reply->body, file->start, embedded_bytes(file).size);
    return true;
}

static bool get_page(Request *request) {
    return serve_file(request, "index.html");
}

static bool get_asset(Request *request) {
    return serve_file(request, request->word);
}

const Route DASHBOARD_ROUTES[] = {
    {{"GET", "/"}, ACCESS_PUBLIC, .handle = get_page, .undocumented = true},
    {{"GET", "/assets/{path}"}, ACCESS_PUBLIC, .handle = get_asset, .undocumented = true},
    END_OF_ROUTES,
};
