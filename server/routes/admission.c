#include "server/routes/admission.h"

#include "server/routes/route.h"

enum { UNCOUNTED_BYTES = 256 << 10 };

static bool join_waiters(Request *request) {
    return waiters_join(&request->service->waiters, &request->waiter, request->user.id, &request->error);
}

bool admission_of_request(Request *request) {
    const Route *route = request->route;
    bool is_counted = route->operation.takes_file || route->checks_own_input ||
                      request->declared_bytes > UNCOUNTED_BYTES || request_header(request, "Transfer-Encoding") ||
                      wait_seconds(request) > 0;
    return !is_counted || join_waiters(request);
}

// One reply alone is never too large.
bool admission_of_reply(Request *request, int64_t bytes) {
    if (!request->user.id || bytes + request->reply.blob.size <= UNCOUNTED_BYTES)
        return true;
    if (!join_waiters(request))
        return false;
    int64_t total = waiters_note_held(&request->service->waiters, &request->waiter, HELD_REPLY, bytes);
    return total <= MAX(bytes, request->service->config->max_reply_bytes) ||
           FAIL(&request->error, ERROR_QUOTA,
                "you have %.0f MB of replies under way, and this one would pass the limit; read those first",
                1e-6 * (double)(total - bytes));
}
