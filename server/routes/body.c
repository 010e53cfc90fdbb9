#include "server/routes/body.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/routes/form.h"
#include "server/routes/route.h"

enum { ROOM_CHECK_BYTES = 4 << 20 };

static bool check_size(Request *request, int64_t bytes) {
    const Config *config = request->service->config;
    bool is_file = request->route->operation.takes_file;
    int64_t limit = is_file ? config->max_upload_bytes : config->max_json_bytes;
    return bytes <= limit ||
           FAIL(&request->error, ERROR_TOO_LARGE, "the body is larger than the limit of %" PRId64 " bytes; %s", limit,
                is_file ? "upload fewer rows or columns, or ask an admin to raise --max-upload-bytes"
                        : "upload data as a dataset, or ask for less at a time");
}

// `quota_bytes` counts against the user's quota, and `disk_bytes` must fit on the disk.
static bool check_room(Request *request, int64_t quota_bytes, int64_t disk_bytes) {
    Db *db = store_read(store_of(request));
    return store_end(db, users_check_storage(db, request->user.id, quota_bytes, &request->error), &request->error) &&
           (store_has_room(store_of(request), disk_bytes) ||
            FAIL(&request->error, ERROR_DISK_FULL,
                 "the server's disk has no room for this file; delete jobs or datasets, or ask an admin for room"));
}

static bool refuse_spool(Request *request) {
    return FAIL(&request->error, ERROR_DISK_FULL, "the server could not write the upload to its disk: %s",
                strerror(errno));
}

// The file has no name, so nothing is left of it however the request or the daemon ends.
static bool open_spool(Request *request) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/upload-XXXXXX", request->service->config->data);
    request->spool_fd = open(request->service->config->data, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (request->spool_fd < 0 && (request->spool_fd = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    return request->spool_fd >= 0 || refuse_spool(request);
}

static bool spool(Request *request, Bytes part) {
    int64_t total = request->spooled_bytes += (int64_t)part.size;
    if (total - request->waiter.held_bytes[HELD_UPLOAD] >= ROOM_CHECK_BYTES &&
        !check_room(request, waiters_note_held(&request->service->waiters, &request->waiter, HELD_UPLOAD, total),
                    total))
        return false;
    for (size_t done = 0; done < part.size;) {
        ssize_t count = write(request->spool_fd, part.data + done, part.size - done);
        if (count < 0)
            return refuse_spool(request);
        done += (size_t)count;
    }
    return true;
}

bool body_admit(Request *request) {
    int64_t bytes = request->declared_bytes;
    // A file is on the disk twice for a moment: spooled and stored.
    return check_size(request, bytes) &&
           (!request->route->operation.takes_file ||
            (check_room(request, bytes, 2 * bytes) && open_spool(request) && form_open(request, spool)));
}

bool body_receive(Request *request, Bytes part) {
    const Route *route = request->route;
    if (!check_size(request, request->received_bytes))
        return false;
    if (route->operation.takes_file)
        return request->form ? form_receive(request, part) : spool(request, part);
    if (route->operation.body || route->checks_own_input)
        buffer_append(&request->body, part.data, part.size);
    return !request->body.failed || FAIL_NO_MEMORY(&request->error);
}

bool body_parse(Request *request) {
    const Option *declared = request->route->operation.body;
    if (!declared)
        return !request->form || form_finish(request);
    if (request->body.size == 0 && declared->fallback)
        buffer_puts(&request->body, declared->fallback);
    request->json = json_parse(buffer_bytes(&request->body), &request->error);
    buffer_free(&request->body);
    return request->json && option_check(declared, request->json, &request->error);
}

void body_free(Request *request) {
    json_decref(request->json);
    request->json = NULL;
    buffer_free(&request->body);
    form_free(request);
    if (request->spool_fd >= 0)
        close(request->spool_fd);
    request->spool_fd = -1;
}
