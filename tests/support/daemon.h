// The real daemon ($FIELDWORKD) on a free loopback port and a temporary folder, and libcurl requests to it.
// Whatever goes wrong fails the test; in a benchmark, it ends the program. Paths and specs are printf formats.
//
// With $REPLY_LOG set, every reply is appended there as a line of JSON, to be checked against the OpenAPI document.
#pragma once

#include <sys/types.h>

#include "api/spec/json.h"
#include "tests/support/test.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// Specs: one that takes a millisecond, one on a single core that runs until stopped, and a fit to dataset %d.
#define QUICK_JOB "{\"preset\": \"spring\"}"
#define ENDLESS_JOB                                                                                                    \
    "{\"preset\": \"spring-tutorial\", \"train\": {\"steps\": 1e9, \"log_every\": 1000, \"snapshot_every\": 0}}"
#define DATASET_JOB                                                                                                    \
    "{\"kind\": \"pinn\", \"equations\": [\"x' + k*x = 0\"], \"unknowns\": [\"k\"],"                                   \
    " \"data\": {\"dataset\": %d, \"columns\": {\"t\": 1, \"x\": 2}}}"
#define DECAY_TABLE "t,x\n0,1\n0.5,0.60653066\n1,0.36787944\n1.5,0.22313016\n2,0.13533528\n2.5,0.082084999\n"

#define TEXT_BYTES(text) ((Bytes){text, strlen(text)})

// A user with a connection of their own. Use it from one thread at a time.
typedef struct {
    struct Daemon *daemon;
    char token[128];    // empty to send none
    const char *header; // one more, such as "Idempotency-Key: 1"; or NULL
    void *curl;
    Buffer body, headers;
    json_t *json;
} Client;

enum { DAEMON_MAX_CLIENTS = 40 };

typedef struct Daemon {
    pid_t pid;
    char folder[64]; // holds `data`, and `log`: the stderr of the daemon and its workers
    char data[80], url[64];
    char flags[1024];  // as for a shell; may be changed between runs
    char ca_file[128]; // to trust, with TLS
    Client *admin;
    Client clients[DAEMON_MAX_CLIENTS];
    size_t client_count;
} Daemon;

// Starts one on a new folder, with flags such as "--cores 1". It dies with the test program.
Daemon *daemon_start(const char *flags);
// Stops it and removes its folder. A bad exit status, or a sanitizer's report from it or a worker, fails the test.
void daemon_destroy(Daemon *daemon);

void daemon_stop(Daemon *daemon);    // SIGTERM; checked as above
void daemon_kill(Daemon *daemon);    // SIGKILL
void daemon_restart(Daemon *daemon); // on the same folder and a new port, stopping it first if need be
Buffer daemon_log(const Daemon *daemon);

// For cmocka_run_group_tests, which then makes `*state` a Daemon with two cores. Reach it as DAEMON and ADMIN.
int daemon_set_up(void **state);
int daemon_tear_down(void **state);
#define DAEMON ((Daemon *)*state)
#define ADMIN (DAEMON->admin)

// The daemon owns its clients.
Client *daemon_add_user(Daemon *daemon, const char *name);
Client *daemon_client(Daemon *daemon, const char *token);

// Borrowed from the client until its next request.
typedef struct {
    long status;
    const char *text; // ends in a NUL
    size_t size;
    json_t *json; // NULL unless the reply is JSON
    const char *headers;
} Response;

// `body` may be empty, or NULL.
Response http_send(Client *client, const char *method, const char *path, Bytes body);
Response http_call(Client *client, const char *method, const char *body, const char *path, ...) PRINTF_LIKE(4);
#define http_get(client, ...) http_call(client, "GET", NULL, __VA_ARGS__)
#define http_delete(client, ...) http_call(client, "DELETE", NULL, __VA_ARGS__)
#define http_post(client, body, ...) http_call(client, "POST", body, __VA_ARGS__)
#define http_patch(client, body, ...) http_call(client, "PATCH", body, __VA_ARGS__)

// These return the id. `query` may be NULL.
int upload(Client *client, Bytes file, const char *query);
int submit(Client *client, const char *spec, ...) PRINTF_LIKE(2);

// These wait, and return the job. The first requires it to have succeeded; the second takes any ending.
Response run_job(Client *client, const char *spec, ...) PRINTF_LIKE(2);
Response await_job(Client *client, int job);
// Polls until the job is in this state and has taken at least this many steps.
Response await_state(Client *client, int job, const char *state, double step);

// The member at a dotted path, which must be there.
double number_at(Response response, const char *path);
const char *text_at(Response response, const char *path);
size_t length_at(Response response, const char *path);
#define id_of(response) ((int)number_at(response, "id"))

// These return the response. `pointer` may be NULL for none, and `detail` is a part of it.
#define assert_status(response, status) check_status(response, status, __FILE__, __LINE__)
#define assert_problem(response, status, pointer, detail)                                                              \
    check_problem(response, status, pointer, detail, __FILE__, __LINE__)
Response check_status(Response response, long status, const char *file, int line);
Response check_problem(Response response, long status, const char *pointer, const char *detail, const char *file,
                       int line);

// Runs a shell command, in which $FIELDWORKD is set, and returns its exit status. `output` gets stdout and stderr.
int run_shell(Buffer *output, const char *command, ...) PRINTF_LIKE(2);
