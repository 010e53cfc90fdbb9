#include "server/state/config.h"

#include <string.h>

#include "api/shapes.h"
#include "api/spec/json.h"
#include "core/base/text.h"
#include "server/base/machine.h"
#include "server/base/parameters.h"

static const double MEMORY_SHARE = 0.8;       // the rest is for the daemon, queries and the page cache
static const double QUERY_MEMORY_SHARE = 0.5; // a limit for a few seconds' use, so the two may overlap

static const Option FLAG_LIST[] = {
    {"data", OPTION_STRING, "The folder that holds everything stored.", "\"./data\"", .min = 1, .max = 2000},
    {"listen", OPTION_STRING, "HOST:PORT; port 0 picks a free one.", "\"127.0.0.1:8080\""},
    {"tls-cert", OPTION_STRING, "A PEM certificate chain, to serve HTTPS."},
    {"tls-key", OPTION_STRING, "Its PEM private key."},
    {"behind-proxy", OPTION_BOOLEAN, "Allow plain HTTP beyond loopback, since something else provides TLS."},
    {"cores", OPTION_INTEGER, "Cores for training, or with a launcher for each job; by default all that may be used.",
     .min = 1, .max = 4096},
    {"memory-bytes", OPTION_INTEGER, "Memory for training, or with a launcher for each job; by default 80% of it.",
     .min = 1, .max = 0x1p53},
    {"launcher", OPTION_STRING,
     "A command that starts each job's worker, such as 'srun -n1 -c {cores} --mem {megabytes}'.", .min = 1},
    {"launcher-slots", OPTION_INTEGER, "Jobs handed to the launcher at once.", "8", .min = 1, .max = 1024},
    {"checkpoint-seconds", OPTION_NUMBER, "The longest time between a job's checkpoints.", "30", .positive = true},
    {"max-json-bytes", OPTION_INTEGER, "The largest JSON body.", "4194304", .min = 1, .max = 32 << 20},
    {"max-upload-bytes", OPTION_INTEGER, "The largest dataset, also after unzipping.", "1073741824", .min = 1,
     .max = 0x1p36},
    {"max-sweep-jobs", OPTION_INTEGER, "The most jobs in a sweep.", "10000", .min = 1, .max = 1e6},
    {"max-query-points", OPTION_INTEGER, "The most points that a query may ask for.", "100000", .min = 1,
     .max = QUERY_POINTS_CEILING},
    {"max-queued", OPTION_INTEGER, "The most jobs a user may have queued, unless set for them.", "10000", .max = 1e9},
    {"max-storage-bytes", OPTION_INTEGER, "The most a user may store, unless set for them.", "21474836480",
     .max = 0x1p53},
    {"max-waiting", OPTION_INTEGER, "The most waits, queries and transfers a user may have open.", "128", .min = 1,
     .max = 1e6},
    {"max-reply-bytes", OPTION_INTEGER, "The most memory that a user's unread replies may take together.", "536870912",
     .min = 1, .max = 0x1p53},
    {"max-connections", OPTION_INTEGER, "The most connections open at once.", "4096", .min = 1, .max = 1e6},
    {"idle-seconds", OPTION_INTEGER,
     "Close a connection that is silent, or still sending a short request, after this long.", "60", .min = 1,
     .max = 1e6},
    {"query-seconds", OPTION_NUMBER, "The longest a query may take; reading an upload gets ten times that.", "30",
     .min = 0.001, .max = 1e5},
    {"query-memory-bytes", OPTION_INTEGER, "Memory for all queries and uploads at once; by default half of it.",
     .min = 1, .max = 0x1p53},
    {0},
};
static const Option FLAGS = {.type = OPTION_OBJECT, .members = FLAG_LIST};

// Takes --NAME, --NAME=VALUE or --NAME VALUE, and moves `*index` to the last word used.
static bool read_flag(json_t *values, int count, char **arguments, int *index, Error *error) {
    const char *word = arguments[*index] + 2, *equals = strchr(word, '=');
    char name[64];
    text_format(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const Option *flag = option_member(&FLAGS, name);
    const char *text = equals ? equals + 1 : "true";
    if (!equals && flag && flag->type != OPTION_BOOLEAN) {
        if (++*index == count)
            return FAIL(error, ERROR_INVALID, "%s needs a value. %s", name, flag->help);
        text = arguments[*index];
    }
    json_object_del(values, name); // the last one counts, so that a wrapper's flags can be overridden
    return parameters_add(values, &FLAGS, name, (Bytes){text, strlen(text)}, error) &&
           (flag || option_check(&FLAGS, values, error));
}

static const char *text_of(const Config *config, const char *name) {
    return json_string_value(json_object_get(config->values, name));
}

static int64_t integer_of(const Config *config, const char *name) {
    return json_integer_value(json_object_get(config->values, name));
}

static void fill_capacity(Config *config) {
    config->launcher = text_of(config, "launcher");
    config->launcher_slots = (int)integer_of(config, "launcher-slots");
    config->cores = (int)json_number_at(config->values, "cores", machine_cores());
    double usual_memory = config->launcher ? 0x1p53 : MEMORY_SHARE * (double)machine_memory_bytes();
    config->memory_bytes = (int64_t)json_number_at(config->values, "memory-bytes", usual_memory);
    config->query_memory_bytes = (int64_t)json_number_at(config->values, "query-memory-bytes",
                                                         QUERY_MEMORY_SHARE * (double)machine_memory_bytes());
    config->default_quotas = (Quotas){
        .max_queued = integer_of(config, "max-queued"),
        .max_cores = (int64_t)config->cores * (config->launcher ? config->launcher_slots : 1),
        .max_storage_bytes = integer_of(config, "max-storage-bytes"),
    };
}

static void fill(Config *config) {
    config->data = text_of(config, "data");
    config->listen = text_of(config, "listen");
    config->tls_cert = text_of(config, "tls-cert");
    config->tls_key = text_of(config, "tls-key");
    config->behind_proxy = json_is_true(json_object_get(config->values, "behind-proxy"));
    config->checkpoint_seconds = json_number_at(config->values, "checkpoint-seconds", 0);
    config->max_json_bytes = integer_of(config, "max-json-bytes");
    config->max_upload_bytes = integer_of(config, "max-upload-bytes");
    config->max_reply_bytes = integer_of(config, "max-reply-bytes");
    config->max_sweep_jobs = integer_of(config, "max-sweep-jobs");
    config->max_query_points = integer_of(config, "max-query-points");
    config->max_waiting = (int)integer_of(config, "max-waiting");
    config->max_connections = (int)integer_of(config, "max-connections");
    config->idle_seconds = (int)integer_of(config, "idle-seconds");
    config->query_seconds = json_number_at(config->values, "query-seconds", 0);
    fill_capacity(config);
}

static bool name_as_flag(Error *error) {
    return FAIL(error, ERROR_INVALID, "--%s", error->message);
}

bool config_parse(Config *config, int count, char **arguments, Error *error) {
    *config = (Config){json_object()};
    for (int index = 0; index < count; index++) {
        if (strncmp(arguments[index], "--", 2) == 0) {
            if (!read_flag(config->values, count, arguments, &index, error))
                return name_as_flag(error);
        } else if (config->operand) {
            return FAIL(error, ERROR_INVALID, "unexpected argument \"%.100s\"", arguments[index]);
        } else {
            config->operand = arguments[index];
        }
    }
    if (!option_check(&FLAGS, config->values, error))
        return name_as_flag(error);
    fill(config);
    return !config->tls_cert == !config->tls_key || FAIL(error, ERROR_INVALID, "give both --tls-cert and --tls-key");
}

void config_free(Config *config) {
    json_decref(config->values);
}

void config_print_flags(FILE *out) {
    for (const Option *flag = FLAG_LIST; flag->name; flag++) {
        fprintf(out, "  --%-19s %s", flag->name, flag->help);
        if (flag->fallback)
            fprintf(out, " Default: %s", flag->fallback);
        fputc('\n', out);
    }
}
