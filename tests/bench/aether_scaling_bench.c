// Loading, scoring and each query of an Aether job, through HTTP, on some tracks and on ten times as many.
#include "api/aether/shapes.h"
#include "core/base/clock.h"
#include "core/base/text.h"
#include "tests/support/aether_client.h"
#include "tests/support/report.h"

enum { FRAMES = 60 };

static const char *const QUERIES[] = {"predictions", "predictions?window=0", "field", "interaction", "plot.svg"};

static void report_since(const char *label, const char *what, double started) {
    char name[100];
    text_format(name, sizeof name, "%s: %s", label, what);
    report_figure(name, 1e3 * (clock_seconds() - started), "ms");
}

static void time_post(Client *client, const char *label, int job, const char *query, Buffer *body) {
    double started = clock_seconds();
    assert_status(http_post(client, body->data, "/jobs/%d/%s", job, query), 200);
    char what[32];
    text_format(what, sizeof what, "POST %s", query);
    report_since(label, what, started);
    buffer_free(body);
}

static void time_posts(Client *client, const char *label, int job, const LawTracks *tracks) {
    size_t objects = tracks->arrays.objects;
    Buffer body = {0};
    buffer_puts(&body, "{\"positions\":");
    write_vectors(&body, tracks->positions, tracks->arrays.scenes * objects, 2);
    buffer_puts(&body, "}");
    time_post(client, label, job, "field", &body);
    for (size_t frame = 0; frame < 2; frame++) {
        buffer_puts(&body, frame ? "," : "{\"positions\":[");
        write_vectors(&body, tracks->positions + frame * objects * 2, objects, 2);
    }
    buffer_puts(&body, "]}");
    time_post(client, label, job, "predict", &body);
}

static void time_job(Client *client, size_t scenes, size_t objects) {
    char label[64];
    text_format(label, sizeof label, "%zu x %zu objects", scenes, objects);
    LawTracks tracks = law_simulate(&(LawRun){LAW_TRAP, 2, scenes, objects, FRAMES});
    int dataset = upload_law(client, &tracks);
    double started = clock_seconds();
    Response job = run_job(
        client, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS "}, \"train\": {\"steps\": 1}}",
        dataset);
    report_since(label, "load and score", started + number_at(job, "result.train_seconds"));
    int id = id_of(job);
    for (size_t i = 0; i < COUNT_OF(QUERIES); i++) {
        started = clock_seconds();
        assert_status(http_get(client, "/jobs/%d/%s", id, QUERIES[i]), 200);
        report_since(label, QUERIES[i], started);
    }
    time_posts(client, label, id, &tracks);
    arena_free(&tracks.arena);
}

int main(void) {
    Daemon *daemon = daemon_start("--cores 2");
    time_job(daemon->admin, 100, 8);
    time_job(daemon->admin, 1000, 8);
    time_job(daemon->admin, 1, 1000);
    time_job(daemon->admin, 1, 10000);
    daemon_destroy(daemon);
    return report_status();
}
