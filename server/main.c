#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/numbers.h"
#include "server/base/version.h"
#include "server/data_folder.h"
#include "server/serve.h"
#include "server/worker/worker.h"

enum { EXIT_USAGE = 2 };

// A pipe is someone capturing the token, as in $(fieldworkd token admin). A file or a socket may be a log.
static bool stdout_is_for_secrets(void) {
    struct stat output;
    return isatty(STDOUT_FILENO) || (fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode));
}

static bool print_new_token(Store *store, const Config *config, Error *error) {
    Db *db = store_write(store);
    User user;
    char token[TOKEN_SIZE];
    bool issued = (users_find_by_name(db, config->operand, &user) ||
                   FAIL(error, ERROR_NOT_FOUND, "there is no user \"%.64s\"", config->operand)) &&
                  data_folder_issue_token(db, config, &user, token, error);
    if (!store_end(db, issued, error))
        return false;
    if (stdout_is_for_secrets())
        puts(token);
    return true;
}

static bool run_token(const Config *config, Error *error) {
    DataFolder folder;
    if (!store_exists(config->data, error))
        return false;
    bool done = data_folder_open(&folder, config, error) && print_new_token(folder.store, config, error);
    data_folder_close(&folder);
    return done;
}

static bool run_backup(const Config *config, Error *error) {
    return store_exists(config->data, error) && store_backup(config->data, config->operand, error);
}

typedef struct {
    const char *name, *operand, *help;
    bool (*run)(const Config *config, Error *error);
} Command;

static const Command COMMANDS[] = {
    {"serve", "", "Serve until SIGTERM or Ctrl-C.", service_run},
    {"token", "USER", "Make a token for a locked-out user, with the daemon stopped.", run_token},
    {"backup", "FILE", "Copy the database, even while serving.", run_backup},
};

static void print_usage(FILE *out) {
    fputs("Usage:\n", out);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(out, "  fieldworkd %-6s %-4s [FLAGS]  %s\n", COMMANDS[i].name, COMMANDS[i].operand, COMMANDS[i].help);
    fputs("  fieldworkd worker               Started by the daemon.\n  fieldworkd --version\n\nFlags:\n", out);
    config_print_flags(out);
}

static int run(const Command *command, int count, char **arguments) {
    Config config;
    Error error = {0};
    int status = EXIT_USAGE;
    if (config_parse(&config, count, arguments, &error) &&
        (!config.operand == !*command->operand ||
         FAIL(&error, ERROR_INVALID, "usage: fieldworkd %s %s [FLAGS]", command->name, command->operand)))
        status = command->run(&config, &error) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "fieldworkd: %s\n", error.message);
    config_free(&config);
    return status;
}

int main(int count, char **arguments) {
    const char *first = count > 1 ? arguments[1] : "", *last = arguments[count - 1];
    if (strcmp(first, "worker") == 0) {
        prctl(PR_SET_NAME, "fieldworkd"); // rather than "exe", the link it was started through
        return worker_main();
    }
    if (strcmp(first, "--version") == 0)
        return puts("fieldworkd " FIELDWORK_VERSION) < 0;
    if (strcmp(last, "--help") == 0 || strcmp(last, "-h") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    umask(0077);
    if (sodium_init() < 0) {
        fputs("fieldworkd: there is no source of random numbers\n", stderr);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (strcmp(first, COMMANDS[i].name) == 0)
            return run(&COMMANDS[i], count - 2, arguments + 2);
    print_usage(stderr);
    return EXIT_USAGE;
}
