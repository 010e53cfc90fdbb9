// Requests to the daemon, and assertions on its replies.
#include "tests/support/daemon.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"

enum { TIMEOUT_SECONDS = 400, PATIENCE_SECONDS = 120, MAX_LOGGED_BYTES = 256 << 10 };

// Sets `text` to a new string, from a function's printf-like arguments.
#define FORMAT_ARGUMENTS(text, format)                                                                                 \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        int length = vasprintf(&(text), format, arguments);                                                            \
        va_end(arguments);                                                                                             \
        require(length >= 0, "out of memory");                                                                         \
    } while (0)

static size_t collect(char *data, size_t size, size_t count, void *buffer) {
    buffer_append(buffer, data, size * count);
    return size * count;
}

// One write for each line, so that programs running together do not mix theirs.
static void log_reply(const char *method, const char *path, const char *type, Response response) {
    const char *log_path = getenv("REPLY_LOG");
    if (!log_path || (response.json && response.size > MAX_LOGGED_BYTES))
        return;
    json_t *entry = json_pack("{ss ss# si ss? sO*}", "method", method, "path", path, (int)strcspn(path, "?"), "status",
                              (int)response.status, "content_type", type, "body", response.json);
    Buffer line = {0};
    json_write(&line, entry);
    buffer_puts(&line, "\n");
    int fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    require(entry && write(fd, line.data, line.size) == (ssize_t)line.size, "cannot write to %s", log_path);
    close(fd);
    buffer_free(&line);
    json_decref(entry);
}

static CURLcode perform(Client *client, const char *method, const char *url, Bytes body) {
    CURL *curl = client->curl;
    char authorization[160];
    snprintf(authorization, sizeof authorization, "Authorization: Bearer %s", client->token);
    struct curl_slist *headers = *client->token ? curl_slist_append(NULL, authorization) : NULL;
    headers = client->header ? curl_slist_append(headers, client->header) : headers;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &client->body);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &client->headers);
    if (*client->daemon->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->daemon->ca_file);
    if (body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data);
    }
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return code;
}

Response http_send(Client *client, const char *method, const char *path, Bytes body) {
    char url[4096];
    snprintf(url, sizeof url, "%s%s", client->daemon->url, path);
    Buffer previous = client->body; // the body to send may be the last reply
    client->body = (Buffer){0};
    buffer_puts(&client->body, "");
    buffer_truncate(&client->headers, 0);
    CURLcode code = perform(client, method, url, body);
    buffer_free(&previous);
    require(code == CURLE_OK, "%s %s: %s", method, path, curl_easy_strerror(code));

    Response response = {0, client->body.data, client->body.size, .headers = client->headers.data};
    const char *type = NULL;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &response.status);
    curl_easy_getinfo(client->curl, CURLINFO_CONTENT_TYPE, &type);
    bool is_json = type && strstr(type, "json");
    json_decref(client->json);
    client->json = response.json = is_json ? json_loads(response.text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    require(!is_json || response.json, "%s %s gave broken JSON: %.2000s", method, path, response.text);
    log_reply(method, path, type, response);
    return response;
}

Response http_call(Client *client, const char *method, const char *body, const char *path, ...) {
    char *whole;
    FORMAT_ARGUMENTS(whole, path);
    Response response = http_send(client, method, whole, (Bytes){body, body ? strlen(body) : 0});
    free(whole);
    return response;
}

Response check_status(Response response, long status, const char *file, int line) {
    require(response.status == status, "%s:%d: the status is %ld, not %ld: %.2000s", file, line, response.status,
            status, response.text);
    return response;
}

Response check_problem(Response response, long status, const char *pointer, const char *detail, const char *file,
                       int line) {
    check_status(response, status, file, line);
    const char *found = json_string_value(json_at(response.json, "pointer"));
    require(strstr(response.headers, "application/problem+json") && number_at(response, "status") == (double)status &&
                *text_at(response, "title") && strstr(text_at(response, "detail"), detail) &&
                strcmp(found ? found : "", pointer ? pointer : "") == 0,
            "%s:%d: expected \"%s\" at \"%s\", not %s", file, line, detail, pointer ? pointer : "", response.text);
    return response;
}

double number_at(Response response, const char *path) {
    const json_t *value = json_at(response.json, path);
    require(json_is_number(value), "there is no number at %s in %.2000s", path, response.text);
    return json_number_value(value);
}

const char *text_at(Response response, const char *path) {
    const char *text = json_string_value(json_at(response.json, path));
    require(text, "there is no text at %s in %.2000s", path, response.text);
    return text;
}

size_t length_at(Response response, const char *path) {
    const json_t *list = json_at(response.json, path);
    require(json_is_array(list), "there is no list at %s in %.2000s", path, response.text);
    return json_array_size(list);
}

int upload(Client *client, Bytes file, const char *query) {
    char path[1024];
    snprintf(path, sizeof path, "/datasets?%s", query ? query : "");
    return id_of(assert_status(http_send(client, "POST", path, file), 201));
}

int submit(Client *client, const char *spec, ...) {
    char *body;
    FORMAT_ARGUMENTS(body, spec);
    Response response = http_post(client, body, "/jobs");
    free(body);
    return id_of(assert_status(response, 201));
}

static bool has_ended(Response job) {
    return json_is_string(json_at(job.json, "finished_at"));
}

Response await_job(Client *client, int job) {
    Response response;
    do
        response = assert_status(http_get(client, "/jobs/%d?wait=300", job), 200);
    while (!has_ended(response));
    return response;
}

Response run_job(Client *client, const char *spec, ...) {
    char *body;
    FORMAT_ARGUMENTS(body, spec);
    Response job = http_post(client, body, "/jobs?wait=300");
    free(body);
    if (!has_ended(assert_status(job, 201)))
        job = await_job(client, id_of(job));
    require(json_equals_at(job.json, "state", "succeeded"), "the job did not succeed: %.2000s", job.text);
    return job;
}

Response await_state(Client *client, int job, const char *state, double step) {
    for (double until = clock_seconds() + PATIENCE_SECONDS;; usleep(5000)) {
        Response response = assert_status(http_get(client, "/jobs/%d", job), 200);
        if (json_equals_at(response.json, "state", state) && number_at(response, "progress.step") >= step)
            return response;
        require(!has_ended(response) && clock_seconds() < until, "the job never became %s at step %g: %.2000s", state,
                step, response.text);
    }
}
