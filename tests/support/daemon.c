// Starting and stopping the daemon. Requests are in daemon_client.c.
#include "tests/support/daemon.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define READY "listening on "

static void default_program(void) {
    setenv("FIELDWORKD", "build/fieldworkd", 0);
}

int run_shell(Buffer *output, const char *command, ...) {
    default_program();
    char inner[4096], whole[4200];
    va_list arguments;
    va_start(arguments, command);
    vsnprintf(inner, sizeof inner, command, arguments);
    va_end(arguments);
    snprintf(whole, sizeof whole, "exec 2>&1; %s", inner);
    FILE *pipe = popen(whole, "re");
    require(pipe, "cannot run %s", inner);
    buffer_truncate(output, 0);
    buffer_puts(output, "");
    for (char line[512]; fgets(line, sizeof line, pipe);)
        buffer_puts(output, line);
    int status = pclose(pipe);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

Buffer daemon_log(const Daemon *daemon) {
    char path[128];
    snprintf(path, sizeof path, "%s/log", daemon->folder);
    Buffer log = read_file(path);
    buffer_puts(&log, "");
    return log;
}

static void check_log(const Daemon *daemon, bool as_expected) {
    Buffer log = daemon_log(daemon);
    const char *report = strstr(log.data, "Sanitizer");
    report = report ? report : strstr(log.data, "runtime error:");
    if (report || !as_expected)
        fprintf(stderr, "%.8000s\n",
                report ? report - MIN(report - log.data, 300) : log.data + log.size - MIN(log.size, 2000));
    buffer_free(&log);
    require(!report && as_expected, "the daemon or a worker went wrong; its log is above");
}

static FILE *spawn(Daemon *daemon) {
    char command[1536];
    snprintf(command, sizeof command, "exec \"$FIELDWORKD\" serve --data %s --listen 127.0.0.1:0 %s 2>>%s/log",
             daemon->data, daemon->flags, daemon->folder);
    int output[2];
    require(pipe2(output, O_CLOEXEC) == 0, "cannot make a pipe");
    daemon->pid = fork();
    require(daemon->pid >= 0, "cannot fork");
    if (daemon->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output[1], STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    close(output[1]);
    return fdopen(output[0], "r");
}

void daemon_restart(Daemon *daemon) {
    daemon_stop(daemon);
    FILE *output = spawn(daemon);
    bool ready = fscanf(output, READY "%63s", daemon->url) == 1;
    fclose(output);
    check_log(daemon, ready);
}

Daemon *daemon_start(const char *flags) {
    default_program();
    Daemon *daemon = malloc(sizeof *daemon);
    require(daemon, "out of memory");
    *daemon = (Daemon){.folder = "/tmp/fieldwork-test-XXXXXX"};
    require(mkdtemp(daemon->folder), "cannot make a folder");
    snprintf(daemon->data, sizeof daemon->data, "%s/data", daemon->folder);
    snprintf(daemon->flags, sizeof daemon->flags, "%s", flags ? flags : "");
    daemon_restart(daemon);

    char path[128];
    snprintf(path, sizeof path, "%s/admin.token", daemon->data);
    Buffer token = read_file(path);
    require(token.size > 0, "there is no %s", path);
    token.data[strcspn(token.data, "\n")] = '\0';
    daemon->admin = daemon_client(daemon, token.data);
    buffer_free(&token);
    return daemon;
}

static void end(Daemon *daemon, int signal) {
    if (!daemon->pid)
        return;
    int status = 0;
    kill(daemon->pid, signal);
    waitpid(daemon->pid, &status, 0);
    daemon->pid = 0;
    check_log(daemon, signal == SIGKILL ? WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL : status == 0);
}

void daemon_stop(Daemon *daemon) {
    end(daemon, SIGTERM);
}

void daemon_kill(Daemon *daemon) {
    end(daemon, SIGKILL);
}

void daemon_destroy(Daemon *daemon) {
    daemon_stop(daemon);
    for (Client *client = daemon->clients; client < daemon->clients + daemon->client_count; client++) {
        curl_easy_cleanup(client->curl);
        buffer_free(&client->body);
        buffer_free(&client->headers);
        json_decref(client->json);
    }
    Buffer output = {0};
    run_shell(&output, "rm -rf %s", daemon->folder);
    buffer_free(&output);
    free(daemon);
}

Client *daemon_client(Daemon *daemon, const char *token) {
    require(daemon->client_count < DAEMON_MAX_CLIENTS, "too many clients");
    Client *client = &daemon->clients[daemon->client_count++];
    *client = (Client){daemon, .curl = curl_easy_init()};
    snprintf(client->token, sizeof client->token, "%s", token);
    return client;
}

Client *daemon_add_user(Daemon *daemon, const char *name) {
    char body[128];
    snprintf(body, sizeof body, "{\"name\": \"%s\"}", name);
    return daemon_client(daemon, text_at(assert_status(http_post(daemon->admin, body, "/users"), 201), "token"));
}

// cmocka does not count a group's failed tear-down, so the program has to fail by itself.
static Daemon *group_daemon;

static void fail_unless_torn_down(void) {
    if (group_daemon)
        _exit(EXIT_FAILURE);
}

int daemon_set_up(void **state) {
    *state = group_daemon = daemon_start("--cores 2");
    return atexit(fail_unless_torn_down);
}

int daemon_tear_down(void **state) {
    if (*state)
        daemon_destroy(*state);
    group_daemon = NULL;
    return 0;
}
