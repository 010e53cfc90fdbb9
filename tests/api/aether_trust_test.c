// What must and must not change an Aether job's answer.
#include "core/aether/tracks/vectors.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "tests/support/aether_client.h"

#define SMALL "\"model\": {\"hidden\": 8, \"layers\": 1, \"substeps\": 2}, \"train\": {\"batch\": 8, \"steps\": "
#define LAW_JOB(data, steps)                                                                                           \
    "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS data "}, " SMALL steps "}}"

static const LawRun TRAP = {LAW_TRAP, 2, 20, 2, 22};

static Buffer fetch(Client *client, int job, const char *path) {
    Response response = assert_status(http_get(client, "/jobs/%d/%s", job, path), 200);
    Buffer copy = {0};
    buffer_append(&copy, response.text, response.size);
    return copy;
}

static bool same_reply(Client *client, int one, int other, const char *path) {
    Buffer first = fetch(client, one, path), second = fetch(client, other, path);
    bool same = first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
    buffer_free(&first);
    buffer_free(&second);
    return same;
}

TEST(a_trap_is_found_and_its_forecasts_add_up_to_the_score) {
    LawTracks law = law_simulate(&TRAP);
    Response job = run_job(ADMIN, LAW_JOB("", "20"), upload_law(ADMIN, &law));
    int id = id_of(job);
    double ade = number_at(job, "result.test.ade"), total = 0;
    assert_string_equal(text_at(job, "result.verdict"), "ok");
    assert_true(number_at(job, "result.velocity_dependence") < 0.02);
    assert_near(law_field_error(ADMIN, id, LAW_TRAP, &law), 0, 0.01);
    const json_t *columns = http_get(ADMIN, "/jobs/%d/predictions", id).json;
    size_t rows = json_array_size(json_at(columns, "x"));
    for (size_t row = 0; row < rows; row++)
        total += hypot(item_at(json_at(columns, "x"), row) - item_at(json_at(columns, "true_x"), row),
                       item_at(json_at(columns, "y"), row) - item_at(json_at(columns, "true_y"), row));
    assert_near(total / (double)rows, ade, 1e-9);
    const json_t *support =
        json_at(http_post(ADMIN, "{\"positions\": [[0, 0], [50, 0]]}", "/jobs/%d/field", id).json, "support");
    assert_true(item_at(support, 0) > 0.8 && item_at(support, 1) == 0);

    Response continued =
        run_job(ADMIN,
                "{\"kind\": \"aether\", \"init\": {\"job\": %d}, \"data\": {\"dataset\": %d, " LAW_COLUMNS "},"
                "\"train\": {\"steps\": 1, \"learning_rate\": 1e-9}}",
                id, upload_law(ADMIN, &law));
    assert_near(number_at(continued, "result.test.ade"), ade, 0.2 * ade); // its forces are fitted again
    Response scored = run_job(ADMIN,
                              "{\"kind\": \"aether\", \"init\": {\"job\": %d}, \"train\": {\"steps\": 0},"
                              "\"data\": {\"dataset\": %d, \"split\": [0.7, 0.1, 0.2], " LAW_COLUMNS "}}",
                              id, upload_law(ADMIN, &law));
    assert_near(number_at(scored, "result.test.ade"), ade, 0);
    int misfit = submit(ADMIN,
                        "{\"kind\": \"aether\", \"init\": {\"job\": %d}, \"data\": {\"dataset\": %d, " LAW_COLUMNS "},"
                        "\"model\": {\"hidden\": 9}}",
                        id, upload_law(ADMIN, &law));
    assert_contains(await_job(ADMIN, misfit).text, "its model.hidden is 8");
    arena_free(&law.arena);
}

TEST(a_short_range_repulsion_is_found) {
    LawTracks law = law_simulate(&(LawRun){LAW_REPULSION, 2, 40, 4, 22});
    int id = id_of(run_job(ADMIN, LAW_JOB("", "20"), upload_law(ADMIN, &law)));
    assert_near(law_pair_error(ADMIN, id, LAW_REPULSION), 0, 0.01);
    arena_free(&law.arena);
}

TEST(other_units_and_another_origin_give_the_same_field) {
    const double length = 1e-3, time = 60, origin = 4e4;
    LawTracks law = law_simulate(&TRAP);
    int plain = id_of(run_job(ADMIN, LAW_JOB("", "20"), upload_law(ADMIN, &law)));
    for (size_t i = 0; i < TRAP.scenes * TRAP.frames * TRAP.objects * 2; i++)
        law.positions[i] = origin + length * law.positions[i];
    int moved = id_of(run_job(ADMIN, LAW_JOB(", \"time_scale\": 60", "20"), upload_law(ADMIN, &law)));
    arena_free(&law.arena);
    json_t *expected = json_incref(http_get(ADMIN, "/jobs/%d/field?resolution=4", plain).json);
    const json_t *found = http_get(ADMIN, "/jobs/%d/field?resolution=4", moved).json;
    for (size_t point = 0; point < 16; point++) {
        assert_near((cell_at(json_at(found, "positions"), point, 0) - origin) / length,
                    cell_at(json_at(expected, "positions"), point, 0), 1e-5);
        assert_near(cell_at(json_at(found, "field"), point, 1) * time * time / length,
                    cell_at(json_at(expected, "field"), point, 1), 0.01);
        assert_near(item_at(json_at(found, "support"), point), item_at(json_at(expected, "support"), point), 1e-4);
    }
    json_decref(expected);
}

TEST(the_test_part_changes_neither_the_weights_nor_an_earlier_forecast) {
    const LawRun one_scene = {LAW_REPULSION, 2, 1, 4, 100};
    LawTracks law = law_simulate(&one_scene);
    int jobs[2];
    for (int changed = 0; changed < 2; changed++) {
        // The test part is the last 20 frames, so its first window's origin is frame 79.
        for (size_t i = 80 * one_scene.objects * 2; changed && i < 100 * one_scene.objects * 2; i++)
            law.positions[i] = 3 * law.positions[i] + 1;
        jobs[changed] = id_of(run_job(ADMIN, LAW_JOB("", "10"), upload_law(ADMIN, &law)));
    }
    arena_free(&law.arena);
    assert_true(same_reply(ADMIN, jobs[0], jobs[1], "checkpoints/best"));
    json_t *before = json_incref(http_get(ADMIN, "/jobs/%d/predictions?window=0", jobs[0]).json);
    const json_t *after = http_get(ADMIN, "/jobs/%d/predictions?window=0", jobs[1]).json;
    assert_true(json_equal(json_at(before, "x"), json_at(after, "x")));
    assert_false(json_equal(json_at(before, "true_x"), json_at(after, "true_x")));
    json_decref(before);
}

// Two classes circle for 100 frames. A newcomer, if there is one, joins them in the test part.
static int run_with_newcomer(Client *client, const char *const classes[2], const char *newcomer) {
    Buffer table = {0};
    buffer_puts(&table, "scene,t,id,x,y,kind\n");
    for (int frame = 0; frame < 100; frame++)
        for (int object = newcomer && frame >= 80 ? 0 : 1; object < 3; object++)
            buffer_printf(&table, "1,%d,%d,%.6f,%.6f,%s\n", frame, object, (object + 1) * cos(0.2 * frame),
                          (object + 1) * sin(0.2 * frame), object ? classes[object - 1] : newcomer);
    Response job = run_job(client,
                           "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, \"columns\": {\"time\": 2, "
                           "\"object\": 3, \"position\": [4, 5], \"class\": 6}}, " SMALL "5}}",
                           upload_text(client, table.data));
    buffer_free(&table);
    assert_int_equal(json_array_size(json_at(job.json, "result.data.classes")), 2);
    if (newcomer)
        assert_contains(text_at(job, "result.summary"), "20 row(s) of a class that the training part lacks");
    return id_of(job);
}

TEST(a_class_seen_only_in_the_test_part_changes_no_weight) {
    const char *const cases[][3] = {{"bus", "car", "ant"}, {"-1", "1", "-5"}, {"-1", "1", "unknown"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int plain = run_with_newcomer(ADMIN, cases[i], NULL), joined = run_with_newcomer(ADMIN, cases[i], cases[i][2]);
        assert_true(same_reply(ADMIN, plain, joined, "checkpoints/best"));
        assert_true(same_reply(ADMIN, plain, joined, "interaction"));
    }
}

// With every default, so that whatever could be learned from chance has the time to be.
TEST(random_walks_are_not_called_ok) {
    for (uint64_t seed = 0; seed < 4; seed++) {
        LawTracks law = law_simulate(&(LawRun){LAW_RANDOM_WALK, 2, 1, 8, 120, seed});
        Response job = run_job(ADMIN, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS "}}",
                               upload_law(ADMIN, &law));
        assert_true(json_is_false(json_at(job.json, "result.forecasts_beat_baselines")));
        assert_true(number_at(job, "result.test.ade") <
                    number_at(job, "result.baselines.linear.ade") + number_at(job, "result.margin"));
        assert_true(json_is_null(json_at(job.json, "result.uncertainty.interaction")));
        assert_string_equal(text_at(job, "result.verdict"), "no_better_than_baseline");
        assert_true(json_is_null(json_at(job.json, "result.uncertainty.field")));
        arena_free(&law.arena);
    }
}

enum { CROWD = 12, CROWD_SCENES = 4, CROWD_FRAMES = 120, SUBSTEPS = 10 };

typedef struct {
    double x[2], v[2];
} Walker;

// In a soft bowl, walkers push off from those ahead of them, and not from those behind.
static void avoid_those_ahead(const Walker *crowd, const Walker *one, double *force) {
    for (int axis = 0; axis < 2; axis++)
        force[axis] = -0.2 * one->x[axis];
    for (const Walker *other = crowd; other < crowd + CROWD; other++) {
        const double offset[] = {other->x[0] - one->x[0], other->x[1] - one->x[1]}, distance = vector_norm(offset, 2);
        for (int axis = 0; other != one && axis < 2; axis++)
            force[axis] -= 0.3 * exp(-distance * distance / 2) * offset[axis] / distance *
                           (1 + vector_dot(offset, one->v, 2) / distance / vector_norm(one->v, 2));
    }
}

// Frames are 0.1 apart, with random kicks and a tracker's noise.
static int upload_crowd(Client *client) {
    const double h = 0.1 / SUBSTEPS;
    Random random = random_seeded(0, 0);
    Buffer table = {0};
    buffer_puts(&table, "scene,t,id,x,y\n");
    for (int scene = 0; scene < CROWD_SCENES; scene++) {
        Walker crowd[CROWD];
        for (int i = 0; i < 2 * CROWD; i++) {
            crowd[i / 2].x[i % 2] = 1.5 * random_normal(&random);
            crowd[i / 2].v[i % 2] = random_normal(&random);
        }
        for (int i = 0; i < CROWD_FRAMES * SUBSTEPS * CROWD; i++) {
            const int step = i / CROWD;
            Walker *one = &crowd[i % CROWD];
            double force[2], seen[2];
            avoid_those_ahead(crowd, one, force);
            for (int axis = 0; axis < 2; axis++) {
                seen[axis] = one->x[axis] + 0.01 * random_normal(&random);
                one->v[axis] += h * force[axis] + 0.2 * sqrt(h) * random_normal(&random);
                one->x[axis] += h * one->v[axis];
            }
            if (step % SUBSTEPS == 0)
                buffer_printf(&table, "%d,%.1f,%d,%.5f,%.5f\n", scene, step * h, i % CROWD, seen[0], seen[1]);
        }
    }
    const int dataset = upload_text(client, table.data);
    buffer_free(&table);
    return dataset;
}

TEST(a_dependence_on_bearing_shows_in_a_small_noisy_file) {
    const int id = id_of(run_job(
        ADMIN, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS "}, \"model\": {\"layers\": 0}}",
        upload_crowd(ADMIN)));
    const json_t *reply = http_get(ADMIN, "/jobs/%d/interaction", id).json;
    const json_t *curve = json_at(json_array_get(json_at(reply, "pairs"), 0), "bearing.value");
    size_t at = 0;
    while (item_at(json_at(reply, "distance"), at) < 1)
        at++;
    assert_non_null(curve);
    assert_near(item_at(curve, at), -0.3 * exp(-0.5), 0.06);
}

TEST(an_exact_harmonic_trap_is_ok) {
    Buffer table = {0};
    for (int scene = 0; scene < 20; scene++)
        for (int frame = 0; frame < 22; frame++)
            buffer_printf(&table, "%d,%d,1,%.9f,%.9f\n", scene, frame, cos(0.2 * frame + scene),
                          sin(0.2 * frame + 3 * scene));
    Response job = run_job(
        ADMIN, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS_WITH("[4, 5]") "}, " SMALL "20}}",
        upload_text(ADMIN, table.data));
    buffer_free(&table);
    assert_string_equal(text_at(job, "result.verdict"), "ok");
    assert_true(number_at(job, "result.uncertainty.field") < 0.01);
    Response field = http_post(ADMIN, "{\"positions\": [[0.5, 0]]}", "/jobs/%d/field", id_of(job));
    assert_near(cell_at(json_at(field.json, "field"), 0, 0), -0.5 * 0.2 * 0.2, 2e-5);
}

TEST(the_filled_spec_gives_the_same_job_on_one_core_or_two) {
    LawTracks law = law_simulate(&(LawRun){LAW_REPULSION, 2, 12, 6, 22});
    Response job = run_job(ADMIN,
                           "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS "},"
                           "\"train\": {\"epochs\": 1.5, \"threads\": 1}}",
                           upload_law(ADMIN, &law));
    arena_free(&law.arena);
    int first = id_of(job);
    assert_true(json_set_at(job.json, "spec.train.threads", json_integer(2)));
    Buffer spec = {0};
    json_write(&spec, json_at(job.json, "spec"));
    int second = id_of(run_job(ADMIN, "%s", spec.data));
    buffer_free(&spec);
    assert_true(same_reply(ADMIN, first, second, "checkpoints/latest"));
    assert_true(same_reply(ADMIN, first, second, "predictions"));
}

static void cancel_after(Client *client, int job, double step) {
    await_state(client, job, "running", step);
    assert_status(http_post(client, NULL, "/jobs/%d/cancel", job), 200);
    await_job(client, job);
}

// The jobs are far longer than the test, so that the pause cannot come too late.
TEST(pausing_changes_no_bit) {
    enum { SNAPSHOT_EVERY = 200 };
    LawTracks law = law_simulate(&TRAP);
    char spec[400];
    text_format(spec, sizeof spec, LAW_JOB("", "40000, \"snapshot_every\": %d"), upload_law(ADMIN, &law),
                SNAPSHOT_EVERY);
    arena_free(&law.arena);
    int paused = submit(ADMIN, "%s", spec);
    await_state(ADMIN, paused, "running", 1);
    assert_status(http_post(ADMIN, NULL, "/jobs/%d/pause", paused), 200);
    size_t stopped = (size_t)number_at(await_state(ADMIN, paused, "paused", 1), "progress.step");
    size_t later = round_up(stopped + 10, SNAPSHOT_EVERY);
    assert_status(http_post(ADMIN, NULL, "/jobs/%d/resume", paused), 200);
    cancel_after(ADMIN, paused, (double)later);
    assert_true(length_at(http_get(ADMIN, "/jobs/%d/predictions", paused), "x") > 0);
    int undisturbed = submit(ADMIN, "%s", spec);
    cancel_after(ADMIN, undisturbed, (double)later);
    char path[64];
    text_format(path, sizeof path, "predictions?step=%zu", later);
    assert_true(same_reply(ADMIN, paused, undisturbed, path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trap_is_found_and_its_forecasts_add_up_to_the_score),
        cmocka_unit_test(a_short_range_repulsion_is_found),
        cmocka_unit_test(other_units_and_another_origin_give_the_same_field),
        cmocka_unit_test(the_test_part_changes_neither_the_weights_nor_an_earlier_forecast),
        cmocka_unit_test(a_class_seen_only_in_the_test_part_changes_no_weight),
        cmocka_unit_test(random_walks_are_not_called_ok),
        cmocka_unit_test(a_dependence_on_bearing_shows_in_a_small_noisy_file),
        cmocka_unit_test(an_exact_harmonic_trap_is_ok),
        cmocka_unit_test(the_filled_spec_gives_the_same_job_on_one_core_or_two),
        cmocka_unit_test(pausing_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
