// The command line's flags.
#pragma once

#include <stdio.h>

#include "server/store/store.h"

typedef struct {
    json_t *values; // owns the texts below
    const char *operand;
    const char *data, *listen, *tls_cert, *tls_key;
    bool behind_proxy;

    int cores;
    int64_t memory_bytes;
    const char *launcher; // or NULL
    int launcher_slots;
    double checkpoint_seconds;

    Quotas default_quotas;
    int64_t max_json_bytes, max_upload_bytes, max_reply_bytes, max_sweep_jobs, max_query_points, query_memory_bytes;
    int max_waiting, max_connections, idle_seconds;
    double query_seconds;
} Config;

// Reads the flags, and at most one other word into `operand`. Free it whether or not this succeeds.
bool config_parse(Config *config, int count, char **arguments, Error *error);
void config_free(Config *config);

void config_print_flags(FILE *out);
