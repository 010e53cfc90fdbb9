// How well Aether jobs with default settings do, through HTTP: the median over seeds.
// ROWS=lorentz,vortex picks rows by name, and SEEDS=1 sets how many seeds (3 by default).
#include <stdio.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "tests/support/aether_client.h"
#include "tests/support/report.h"

enum { DEFAULT_SEEDS = 3, MAX_SEEDS = 32, MAX_FIGURES = 3 };

typedef enum {
    NO_MEASURE,
    SECONDS,
    POSITION_MSE,
    STEP_MSE,
    FIELD_ERROR,
    ADE_RATIO,
    CALLED_OK,
    LAW_FIELD,
    LAW_PAIR
} Measure;

typedef struct {
    Measure measure;
    const char *name;
    double must, aim;
    size_t step; // for STEP_MSE, from 1
} Figure;

typedef struct {
    const char *name;
    const char *spec; // the members of the spec, or with a file or a law, those of its `data`
    Figure figures[MAX_FIGURES];
    const char *file;
    LawRun law;
} Row;

#define PEDESTRIANS "\"columns\": {\"time\": 1, \"object\": 2, \"position\": [3, 4]}, \"time_scale\": 0.04"
#define ADE_RATIO_NAME "ADE over constant velocity's"
#define LAW_RUN(kind) .law = {kind, .dims = 2, .scenes = 400, .objects = 8, .frames = 40}

// clang-format off
static const Row ROWS[] = {
    {"lorentz-paper", "\"preset\": \"lorentz-paper\", \"train\": {\"epochs\": 100}",
     {{POSITION_MSE, "position MSE by epoch 100", 0.015, NAN}, {SECONDS, "time", NAN, NAN}}},
    {"lorentz", "\"preset\": \"lorentz\"", {{POSITION_MSE, "position MSE", 0.009, 0.0065}, {SECONDS, "time", 120, 30}}},
    {"electrostatic", "\"preset\": \"electrostatic\"",
     {{FIELD_ERROR, "field error", 4, 1.5}, {STEP_MSE, "MSE at step 10", 0.22, 0.10, 10}, {SECONDS, "time", 180, 60}}},
    {"electrostatic-hidden", "\"preset\": \"electrostatic\", \"data\": {\"classes\": false}",
     {{STEP_MSE, "MSE at step 10", 0.40, 0.15, 10}, {FIELD_ERROR, "field error", NAN, NAN},
      {SECONDS, "time", NAN, NAN}}},
    {"electrostatic-quick", "\"preset\": \"electrostatic-quick\"",
     {{FIELD_ERROR, "field error", NAN, NAN}, {SECONDS, "time", NAN, 10}}},
    {"gravitational", "\"preset\": \"gravitational\"",
     {{FIELD_ERROR, "field error", 5, 2}, {STEP_MSE, "MSE at step 5", 0.25, 0.05, 5}, {SECONDS, "time", 180, NAN}}},
    {"ucy_zara02", PEDESTRIANS, {{ADE_RATIO, ADE_RATIO_NAME, 0.95, 0.85}, {SECONDS, "time", NAN, NAN}},
     "ucy_zara02.txt"},
    {"eth_pedestrians", PEDESTRIANS, {{ADE_RATIO, ADE_RATIO_NAME, 0.85, 0.7}, {SECONDS, "time", NAN, NAN}},
     "eth_pedestrians.txt"},
    {"juelich_bottleneck",
     "\"columns\": {\"time\": 2, \"object\": 1, \"position\": [3, 4]}, \"time_scale\": 0.04, \"every\": 5",
     {{ADE_RATIO, ADE_RATIO_NAME, 0.6, 0.45}, {SECONDS, "time", NAN, NAN}}, "juelich_bottleneck.txt"},
    {"trackmate_cells",
     "\"columns\": {\"time\": \"FRAME\", \"object\": \"TRACK_ID\", \"position\": [\"POSITION_X\", \"POSITION_Y\"]}",
     {{CALLED_OK, "called ok", 0, NAN}}, "trackmate_cells.csv"},
    {"random-walk", LAW_COLUMNS, {{CALLED_OK, "called ok", 0, NAN}}, .law = {LAW_RANDOM_WALK, 2, 1, 20, 300}},
    {"vortex", LAW_COLUMNS, {{LAW_FIELD, "field error", 5, NAN}, {SECONDS, "time", NAN, NAN}}, LAW_RUN(LAW_VORTEX)},
    {"trap", LAW_COLUMNS, {{LAW_FIELD, "field error", 5, NAN}, {SECONDS, "time", NAN, NAN}}, LAW_RUN(LAW_TRAP)},
    {"drag", LAW_COLUMNS, {{LAW_FIELD, "field error", 5, NAN}, {SECONDS, "time", NAN, NAN}}, LAW_RUN(LAW_DRAG)},
    {"repulsion", LAW_COLUMNS,
     {{LAW_FIELD, "field error", 5, NAN}, {LAW_PAIR, "pair law error", 5, NAN}, {SECONDS, "time", NAN, NAN}},
     LAW_RUN(LAW_REPULSION)},
};
// clang-format on

static const char *const UNITS[] = {[SECONDS] = "s", [FIELD_ERROR] = "%", [LAW_FIELD] = "%", [LAW_PAIR] = "%"};

typedef struct {
    Client *client;
    const Row *row;
    LawTracks tracks;
    int dataset, job;
    double seconds;
} Trial;

static double measure(const Trial *trial, const Figure *figure) {
    Response job = http_get(trial->client, "/jobs/%d", trial->job);
    switch (figure->measure) {
    case POSITION_MSE:
        return number_at(job, "result.test.position_mse");
    case STEP_MSE:
        return item_at(json_at(job.json, "result.test.mse"), figure->step - 1);
    case FIELD_ERROR:
        return 100 * number_at(job, "result.field_error");
    case ADE_RATIO:
        return number_at(job, "result.test.ade") / number_at(job, "result.baselines.constant_velocity.ade");
    case CALLED_OK:
        return json_equals_at(job.json, "result.verdict", "ok");
    case LAW_FIELD:
        return 100 * law_field_error(trial->client, trial->job, trial->row->law.law, &trial->tracks);
    case LAW_PAIR:
        return 100 * law_pair_error(trial->client, trial->job, trial->row->law.law);
    default:
        return trial->seconds;
    }
}

static void run_trial(Trial *trial, int seed) {
    double started = clock_seconds();
    Response job = trial->dataset
                       ? run_job(trial->client, "{\"kind\": \"aether\", \"seed\": %d, \"data\": {\"dataset\": %d, %s}}",
                                 seed, trial->dataset, trial->row->spec)
                       : run_job(trial->client, "{\"seed\": %d, %s}", seed, trial->row->spec);
    trial->seconds = clock_seconds() - started;
    trial->job = id_of(job);
    printf("  %s, seed %d: %s: %s\n", trial->row->name, seed, text_at(job, "result.verdict"),
           text_at(job, "result.summary"));
    fflush(stdout);
}

// False when the row's file is not here.
static bool upload_data(Trial *trial) {
    if (trial->row->law.scenes) {
        trial->tracks = law_simulate(&trial->row->law);
        trial->dataset = upload_law(trial->client, &trial->tracks);
    } else if (trial->row->file) {
        Buffer file = find_data_file(trial->row->file);
        trial->dataset = file.data ? upload(trial->client, buffer_bytes(&file), NULL) : 0;
        buffer_free(&file);
    }
    return trial->dataset || !trial->row->file;
}

static void run_row(Client *client, const Row *row, int seeds) {
    Trial trial = {client, row};
    if (!upload_data(&trial)) {
        report_skipped(row->name, "its file is not in $FIELDWORK_DATA");
        return;
    }
    double values[MAX_FIGURES][MAX_SEEDS];
    for (int seed = 0; seed < seeds; seed++) {
        run_trial(&trial, seed);
        for (size_t i = 0; i < MAX_FIGURES; i++)
            values[i][seed] = measure(&trial, &row->figures[i]);
    }
    for (size_t i = 0; i < MAX_FIGURES && row->figures[i].measure; i++) {
        const Figure *figure = &row->figures[i];
        char name[100];
        text_format(name, sizeof name, "%s: %s", row->name, figure->name);
        double value = quantile(values[i], (size_t)seeds, figure->measure == CALLED_OK ? 1 : 0.5);
        report_at_most(name, value, UNITS[figure->measure] ? UNITS[figure->measure] : "", figure->must, figure->aim);
    }
    arena_free(&trial.tracks.arena);
}

static bool is_picked(const char *name) {
    const char *picked = getenv("ROWS");
    char list[512], wanted[64];
    text_format(list, sizeof list, ",%s,", picked ? picked : name);
    text_format(wanted, sizeof wanted, ",%s,", name);
    return strstr(list, wanted);
}

int main(void) {
    const char *asked = getenv("SEEDS");
    long seeds = asked ? strtol(asked, NULL, 10) : DEFAULT_SEEDS;
    Daemon *daemon = daemon_start("--cores 2");
    for (const Row *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++)
        if (is_picked(row->name))
            run_row(daemon->admin, row, (int)CLAMP(seeds, 1, MAX_SEEDS));
    daemon_destroy(daemon);
    return report_status();
}
