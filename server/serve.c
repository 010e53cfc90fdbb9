#include "server/serve.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/kernels/kernels.h"
#include "server/base/log.h"
#include "server/base/version.h"
#include "server/data_folder.h"
#include "server/http/server.h"
#include "server/routes/router.h"
#include "server/routes/service.h"
#include "server/store/garbage.h"
#include "server/store/queue.h"

#define FIRST_USER "admin"

enum { HOUSEKEEPING_SECONDS = 2, MALLOC_ARENAS = 4, MALLOC_KEPT_BYTES = 4 << 20 };

// Returns the signals that stop the daemon, blocked in this thread and so in all that it starts.
static sigset_t prepare_process(void) {
    // Left alone, malloc keeps an arena for each of many threads, each as large as the largest reply it has built.
    mallopt(M_ARENA_MAX, MALLOC_ARENAS);
    mallopt(M_MMAP_THRESHOLD, MALLOC_KEPT_BYTES / 2);
    mallopt(M_TRIM_THRESHOLD, MALLOC_KEPT_BYTES);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    json_object_seed(0); // the first object would do it, but not safely across threads

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    return stopping;
}

static bool ensure_first_user(const Service *service, Error *error) {
    Db *db = store_write(service->store);
    User user;
    if (users_find_by_name(db, FIRST_USER, &user))
        return store_end(db, true, error);
    char token[TOKEN_SIZE];
    user = (User){users_add(db, FIRST_USER, true), FIRST_USER};
    if (!store_end(db, data_folder_issue_token(db, service->config, &user, token, error), error))
        return false;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Sign in with this token: %s\n", token);
    return true;
}

// Not fatal, so that a daemon on a full disk still starts and lets its users delete.
static void tidy_after_last_run(Store *store) {
    Error error;
    Db *db = store_write(store);
    queue_recover(db);
    if (!store_end(db, true, &error))
        log_line("%s", error.message);
    blobs_abandon_unused(store);
    blobs_discard_abandoned(store);
}

static void keep_house(Service *service, HttpServer *http) {
    connections_close_overdue(&http->connections);
    pool_shrink(service->pool);
    blobs_discard_abandoned(service->store);
    garbage_collect(service->store);
    store_reclaim_all(service->store);
    queue_resume_with_room(service->store);
    scheduler_wake(service->scheduler);
    malloc_trim(0);
}

static bool serve(Service *service, const Listener *listener, const sigset_t *stopping, Error *error) {
    const Config *config = service->config;
    tidy_after_last_run(service->store);
    service->pool = pool_open(config, error);
    if (service->pool)
        service->scheduler = scheduler_start(config, service->store, service->pool, &service->waiters, error);
    HttpServer http = {&ROUTER, service, service->store};
    bool started = service->scheduler && http_start(&http, listener, config, error);
    if (started) {
        log_line("fieldworkd " FIELDWORK_VERSION " is serving %s with %d cores", config->data, config->cores);
        printf("listening on %s\n", listener->url);
        fflush(stdout);
        while (sigtimedwait(stopping, NULL, &(struct timespec){HOUSEKEEPING_SECONDS}) < 0)
            keep_house(service, &http);
        log_line("stopping");
        scheduler_drain(service->scheduler);
        waiters_close(&service->waiters);
        pool_interrupt(service->pool);
        http_stop(&http);
    }
    scheduler_stop(service->scheduler);
    pool_close(service->pool);
    return started;
}

bool service_run(const Config *config, Error *error) {
    sigset_t stopping = prepare_process();
    if (!kernels_select(error))
        return false;
    DataFolder folder;
    Listener listener = {.socket = -1};
    bool served = data_folder_open(&folder, config, error) && listener_open(&listener, config, error);
    Service service = {config, folder.store, {PTHREAD_MUTEX_INITIALIZER, config->max_waiting}};
    served = served && ensure_first_user(&service, error) && serve(&service, &listener, &stopping, error);
    listener_close(&listener);
    data_folder_close(&folder);
    return served;
}
