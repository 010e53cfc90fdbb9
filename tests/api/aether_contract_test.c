// The shapes that tracks come in, and what a job with a posterior answers.
#include "core/base/random.h"
#include "core/base/text.h"
#include "tests/support/aether_client.h"

#define FORCES_ONLY "\"model\": {\"layers\": 0}"

static const double STIFFNESS = 20, DIFFUSION = 0.5, BEAD_DT = 0.005;

static int upload_buffer(Client *client, Buffer *table, const char *query) {
    int dataset = upload(client, buffer_bytes(table), query);
    buffer_free(table);
    return dataset;
}

// The exact step of an overdamped bead in a harmonic trap.
static double next_bead(double x, Random *random) {
    double kept = exp(-STIFFNESS * BEAD_DT);
    return kept * x + sqrt(DIFFUSION / STIFFNESS * (1 - kept * kept)) * random_normal(random);
}

static Response run_bead(Client *client, uint64_t seed, const char *rest) {
    Buffer table = {0};
    Random random = random_seeded(seed, 0);
    buffer_puts(&table, "x (nm)\n");
    double x = 0;
    for (int row = 0; row < 5000; row++) {
        x = next_bead(x, &random);
        buffer_printf(&table, "%.6f\n", x);
    }
    return run_job(
        client,
        "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, \"columns\": {\"position\": [1]}, \"time_scale\": %g}, %s}",
        upload_buffer(client, &table, NULL), BEAD_DT, rest);
}

static void assert_trap(Client *client, int job) {
    Response reply = assert_status(http_post(client, "{\"positions\": [[0.15], [40]]}", "/jobs/%d/field", job), 200);
    double error = cell_at(json_at(reply.json, "stderr"), 0, 0);
    assert_string_equal(text_at(reply, "units"), "velocity");
    assert_near(cell_at(json_at(reply.json, "field"), 0, 0), -0.15 * STIFFNESS, 3 * error);
    assert_true(error < 0.3 * 0.15 * STIFFNESS);
    assert_true(item_at(json_at(reply.json, "support"), 0) > 0.9 && item_at(json_at(reply.json, "support"), 1) == 0);
}

TEST(one_column_gives_a_drift_with_its_errors_and_potential) {
    Response job = run_bead(ADMIN, 1, FORCES_ONLY);
    int id = id_of(job);
    assert_string_equal(text_at(job, "result.verdict"), "ok");
    assert_string_equal(text_at(job, "spec.model.dynamics"), "overdamped");
    assert_string_equal(text_at(job, "result.data.length_unit"), "nm");
    assert_near(number_at(job, "result.noise.diffusion.value"), DIFFUSION, 0.15 * DIFFUSION);
    assert_true(json_is_null(json_at(job.json, "result.uncertainty.interaction")));
    assert_trap(ADMIN, id);

    Response grid = assert_status(http_get(ADMIN, "/jobs/%d/field?resolution=21&view=-0.2,0.2", id), 200);
    const json_t *potential = json_at(grid.json, "potential");
    assert_int_equal(json_array_size(potential), 21);
    assert_near((item_at(potential, 0) + item_at(potential, 20)) / 2 - item_at(potential, 10), STIFFNESS * 0.02, 0.1);
    assert_near(number_at(grid, "circulation"), 0, 1e-5);
    assert_contains(http_get(ADMIN, "/jobs/%d/field?format=csv", id).text, "x,field_x,support,stderr_x,potential");
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg", id).text, "velocity (nm/s)");
    assert_problem(http_get(ADMIN, "/jobs/%d/field?view=1,0", id), 422, "/view", "lower edge");
    assert_problem(http_get(ADMIN, "/jobs/%d/interaction", id), 422, NULL, "no pair law");
}

TEST(samples_spread_as_the_diffusion_does) {
    enum { SAMPLES = 400 };
    int id = id_of(run_bead(ADMIN, 1, FORCES_ONLY));
    Response reply =
        http_post(ADMIN, "{\"positions\": [[[0]], [[0]]], \"steps\": 2, \"samples\": 400}", "/jobs/%d/predict", id);
    double square = 0, variance = DIFFUSION / STIFFNESS * (1 - exp(-4 * STIFFNESS * BEAD_DT));
    for (size_t sample = 0; sample < SAMPLES; sample++)
        square +=
            pow(cell_at(json_array_get(json_array_get(json_at(reply.json, "samples"), sample), 1), 0, 0), 2) / SAMPLES;
    assert_near(square, variance, 0.3 * variance);
    assert_int_equal(length_at(http_get(ADMIN, "/jobs/%d/predictions?window=0&samples=3", id), "samples"), 3);
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions?samples=3", id), 422, "/samples", "window");
}

TEST(a_formula_gives_its_constants_and_scores_another_file) {
    Response job = run_bead(ADMIN, 2,
                            "\"model\": {\"layers\": 0, \"formulas\": {\"field\": [\"-k*(x - rest)\"]}},"
                            "\"unknowns\": [\"k\"], \"constants\": {\"rest\": 0}");
    double k = number_at(job, "result.unknowns.k.value"), error = number_at(job, "result.unknowns.k.stderr");
    assert_near(k, STIFFNESS, 3 * error);
    assert_near(item_at(json_at(job.json, "result.unknowns.k.interval"), 1), k + 1.96 * error, 1e-3 * error);
    char rest[100];
    text_format(rest, sizeof rest, "\"init\": {\"job\": %d}, \"train\": {\"steps\": 0}", id_of(job));
    Response scored = run_bead(ADMIN, 3, rest);
    assert_near(number_at(scored, "result.unknowns.k.value"), k, 0);
    assert_near(number_at(scored, "result.data.test.frames"), 5000, 0);
    assert_string_equal(text_at(scored, "result.verdict"), "ok");
    assert_trap(ADMIN, id_of(scored));
}

TEST(unknowns_that_only_count_together_are_not_ok) {
    Response job = run_bead(
        ADMIN, 2,
        "\"model\": {\"layers\": 0, \"formulas\": {\"field\": [\"-k*gain*x\"]}}, \"unknowns\": [\"k\", \"gain\"]");
    assert_string_equal(text_at(job, "result.verdict"), "uncertain");
    assert_contains(text_at(job, "result.summary"), "do not fix k,");
}

TEST(bad_formulas_and_options_are_refused) {
    const char *cases[][3] = {
        {"\"model\": {\"formulas\": {\"field\": [\"-x\"]}}", "/model/formulas/field", "2 formula(s)"},
        {"\"model\": {\"formulas\": {\"pair\": \"A/r\"}}", "/model/formulas/pair", "character 1"},
        {"\"unknowns\": [\"k\"]", "/unknowns", "in no formula"},
        {"\"train\": {\"steps\": 0}", "/train/steps", "init.job"},
        {"\"data\": {\"box\": [1, 1]}", "/data/box", "simulator"},
        {"\"model\": {\"architecture\": \"paper\", \"field\": \"varying\"}", "/model/field", "physical"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char spec[200];
        text_format(spec, sizeof spec, "{\"preset\": \"fluid\", %s}", cases[i][0]);
        assert_problem(http_post(ADMIN, spec, "/jobs"), 422, cases[i][1], cases[i][2]);
    }
}

TEST(tracks_too_short_to_forecast_still_give_a_field) {
    Buffer table = {0};
    Random random = random_seeded(4, 0);
    buffer_puts(&table, "run,t,x\n");
    for (int run = 0; run < 5000; run++) {
        double x = 0.3 * random_normal(&random);
        buffer_printf(&table, "%d,0,%.6f\n%d,%g,%.6f\n", run, x, run, BEAD_DT, next_bead(x, &random));
    }
    Response job = run_job(ADMIN,
                           "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, \"columns\": {\"scene\": 1, \"time\": "
                           "2, \"position\": 3}}}",
                           upload_buffer(ADMIN, &table, NULL));
    int id = id_of(job);
    assert_true(json_is_null(json_at(job.json, "result.forecasts_beat_baselines")));
    assert_null(json_at(job.json, "result.test"));
    assert_null(json_at(job.json, "spec.evaluate.predict"));
    assert_near(number_at(http_get(ADMIN, "/jobs/%d/predictions", id), "window_count"), 0, 0);
    assert_trap(ADMIN, id);
}

// Two masses on circles in a harmonic trap, one of which feels it four times as strongly. A cell is empty.
static int upload_wide_table(Client *client, const char *query, double phase) {
    Buffer table = {0};
    buffer_puts(&table, "when,xa,ya,xb,yb,qa,qb\n");
    for (int frame = 0; frame < 60; frame++) {
        double t = 0.1 * frame + phase;
        buffer_printf(&table, "2024-03-01 10:00:%02d,%.9f,%.9f,%.9f,", frame, cos(t), 0.5 * sin(t), 2 * cos(2 * t));
        buffer_printf(&table, frame == 7 ? ",2,8\n" : "%.9f,2,8\n", 3 * sin(2 * t));
    }
    return upload_buffer(client, &table, query);
}

// Two ellipses that never cross could also be streamlines of a flow.
#define INERTIAL_FORCES "\"model\": {\"layers\": 0, \"dynamics\": \"inertial\"}"
#define WIDE_COLUMNS "\"columns\": {\"time\": 1, \"position\": [[2, 3], [4, 5]], \"response\": [6, 7]}"

TEST(a_wide_table_gives_objects_with_their_factors) {
    Response job =
        run_job(ADMIN, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " WIDE_COLUMNS "}, " INERTIAL_FORCES "}",
                upload_wide_table(ADMIN, NULL, 0));
    int id = id_of(job);
    assert_near(number_at(job, "result.data.rows_used"), 119, 0);
    assert_near(number_at(job, "result.data.response_scale"), 5, 1e-12);
    assert_contains(text_at(job, "result.summary"), "1 row(s) were left out for lack of a value");
    assert_near(
        cell_at(json_at(http_post(ADMIN, "{\"positions\": [[1, 0]]}", "/jobs/%d/field", id).json, "field"), 0, 0),
        -0.025, 1e-3);
    assert_contains(http_get(ADMIN, "/jobs/%d/objects?limit=1", id).text,
                    "\"object\":\"xa\",\"response\":{\"value\":0.4,");
    Response last = http_get(ADMIN, "/jobs/%d/objects?limit=1&before=1", id);
    assert_contains(last.text, "\"object\":\"xb\",\"response\":{\"value\":1.6,");
    assert_true(json_is_null(json_at(last.json, "next")));
    assert_string_equal(text_at(http_get(ADMIN, "/jobs/%d/predictions", id), "time_origin"), "2024-03-01T10:00:00Z");
    assert_problem(http_post(ADMIN, "{\"positions\": [[[0, 1]], [[0, 2]]]}", "/jobs/%d/predict", id), 422, "/responses",
                   "one for each");
    char spec[300];
    text_format(spec, sizeof spec,
                "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, \"columns\": {\"time\": 1, \"position\": [[2, 3], "
                "[4, 5]]}}, "
                "\"init\": {\"job\": %d}, \"train\": {\"steps\": 0}}",
                upload_wide_table(ADMIN, NULL, 1), id);
    assert_contains(text_at(http_post(ADMIN, spec, "/jobs?wait=60"), "error.detail"), "given each object's response");
}

TEST(several_files_are_scenes_named_after_them) {
    int first = upload_wide_table(ADMIN, "name=monday", 0), second = upload_wide_table(ADMIN, "name=tuesday", 1);
    Response job = run_job(
        ADMIN, "{\"kind\": \"aether\", \"data\": {\"datasets\": [%d, %d], " WIDE_COLUMNS "}, " INERTIAL_FORCES "}",
        first, second);
    int id = id_of(job);
    assert_near(number_at(job, "result.data.train.scenes"), 2, 0);
    Response objects = http_get(ADMIN, "/jobs/%d/objects?scene=tuesday", id);
    assert_near(number_at(objects, "total"), 2, 0);
    assert_contains(objects.text, "{\"scene\":\"tuesday\",\"object\":\"xb\"");
    char spec[300];
    text_format(spec, sizeof spec, "{\"kind\": \"aether\", \"data\": {\"datasets\": [%d, %d], " WIDE_COLUMNS "}}",
                first, upload(ADMIN, TEXT_BYTES("t,a,b,c,d,e,f\n0,1,2,3,4,1,1\n5,2,3,4,5,1,1\n"), "name=slow"));
    assert_problem(http_post(ADMIN, spec, "/jobs"), 422, "/data/datasets/1", "(slow): its frames are 5 seconds apart");
}

// Atoms that coast, and so wrap round a box of 4 by 5.
static int upload_gas(Client *client, bool as_dump) {
    Buffer table = {0};
    buffer_puts(&table, as_dump ? "" : "t,id,x,y\n");
    for (int frame = 0; frame < 60; frame++) {
        if (as_dump)
            buffer_printf(&table,
                          "ITEM: TIMESTEP\n%d\nITEM: NUMBER OF ATOMS\n4\nITEM: BOX BOUNDS pp pp pp\n0 4\n0 5\n-1 "
                          "1\nITEM: ATOMS id x y z\n",
                          frame);
        for (int atom = 1; atom <= 4; atom++) {
            double x = fmod(atom + 0.0537 * atom * frame, 4), y = fmod(50 + atom - (0.31 - 0.0413 * atom) * frame, 5);
            if (as_dump)
                buffer_printf(&table, "%d %.8f %.8f 0\n", atom, x, y);
            else
                buffer_printf(&table, "%d,%d,%.8f,%.8f\n", frame, atom, x, y);
        }
    }
    return upload_buffer(client, &table, NULL);
}

TEST(a_box_is_read_from_a_dump_or_found_from_the_jumps) {
    for (int as_dump = 0; as_dump < 2; as_dump++) {
        Response job = run_job(ADMIN, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d}, " FORCES_ONLY "}",
                               upload_gas(ADMIN, as_dump));
        assert_near(item_at(json_at(job.json, "spec.data.box"), 0), 4, 0);
        assert_near(item_at(json_at(job.json, "result.data.box"), 1), 5, 0);
        assert_near(number_at(job, "result.baselines.constant_velocity.ade"), 0, 1e-6);
        const json_t *columns = http_get(ADMIN, "/jobs/%d/predictions", id_of(job)).json;
        for (size_t row = 0; row < json_array_size(json_at(columns, "x")); row++)
            assert_near(item_at(json_at(columns, "x"), row), item_at(json_at(columns, "true_x"), row), 1e-3);
    }
}

TEST(a_varying_field_is_learned_at_all_times) {
    Buffer table = {0};
    Random random = random_seeded(5, 0);
    buffer_puts(&table, "t,id,x\n");
    for (int bead = 0; bead < 6; bead++) {
        double x = bead;
        for (int frame = 0; frame < 200; frame++) { // x' = cos(t), from t = 100
            double t = 100 + 0.05 * frame;
            buffer_printf(&table, "%.2f,%d,%.6f\n", t, bead, x);
            x += sin(t + 0.05) - sin(t) + 0.003 * random_normal(&random);
        }
    }
    Response job =
        run_job(ADMIN,
                "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, \"columns\": {\"time\": 1, \"object\": 2, "
                "\"position\": [3]}},"
                "\"model\": {\"field\": \"varying\", \"dynamics\": \"overdamped\", \"neighbours\": 0, \"layers\": 0}}",
                upload_buffer(ADMIN, &table, NULL));
    int id = id_of(job);
    assert_string_equal(text_at(job, "result.data.split_by"), "stretches");
    Response reply =
        http_post(ADMIN, "{\"positions\": [[3], [3], [3]], \"times\": [101, 109.5, 200]}", "/jobs/%d/field", id);
    assert_near(cell_at(json_at(reply.json, "field"), 0, 0), cos(101), 0.05);
    assert_near(cell_at(json_at(reply.json, "field"), 1, 0), cos(109.5), 0.05);
    assert_near(item_at(json_at(reply.json, "support"), 2), 0, 0);
    Response grid = http_get(ADMIN, "/jobs/%d/field?time=103&resolution=3", id);
    assert_near(cell_at(json_at(grid.json, "field"), 1, 0), cos(103), 0.05);
    assert_near(item_at(json_at(grid.json, "times"), 1), 109.95, 1e-9);
    assert_problem(http_post(ADMIN, "{\"positions\": [[[3]]]}", "/jobs/%d/predict", id), 422, "/time",
                   "changes in time");
    reply = http_post(ADMIN, "{\"positions\": [[[3]]], \"time\": 102, \"steps\": 10}", "/jobs/%d/predict", id);
    assert_near(cell_at(json_array_get(json_at(reply.json, "positions"), 9), 0, 0), 3 + sin(102.5) - sin(102), 0.03);
}

TEST(figures_follow_their_parameters) {
    LawTracks law = law_simulate(&(LawRun){LAW_REPULSION, 2, 12, 4, 22});
    int id =
        id_of(run_job(ADMIN, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS "}, " FORCES_ONLY "}",
                      upload_law(ADMIN, &law)));
    arena_free(&law.arena);
    const char *cases[][2] = {{"map=error", "Standard error"},
                              {"map=potential&style=lines", "circulation of 0%"},
                              {"map=interaction", "2 standard errors"},
                              {"color_scale=log&color_range=0.1,10&view=0,1,0,1&resolution=9", "log₁₀"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(assert_status(http_get(ADMIN, "/jobs/%d/plot.svg?%s", id, cases[i][0]), 200).text, cases[i][1]);
    assert_null(strstr(http_get(ADMIN, "/jobs/%d/plot.svg?tracks=0", id).text, ">tracks<"));
    assert_problem(http_get(ADMIN, "/jobs/%d/plot.svg?color_scale=log&color_range=0,1", id), 422, "/color_range",
                   "above 0");
    assert_contains(http_get(ADMIN, "/jobs/%d/interaction?format=csv", id).text, "distance,acceleration,stderr");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_column_gives_a_drift_with_its_errors_and_potential),
        cmocka_unit_test(samples_spread_as_the_diffusion_does),
        cmocka_unit_test(a_formula_gives_its_constants_and_scores_another_file),
        cmocka_unit_test(unknowns_that_only_count_together_are_not_ok),
        cmocka_unit_test(bad_formulas_and_options_are_refused),
        cmocka_unit_test(tracks_too_short_to_forecast_still_give_a_field),
        cmocka_unit_test(a_wide_table_gives_objects_with_their_factors),
        cmocka_unit_test(several_files_are_scenes_named_after_them),
        cmocka_unit_test(a_box_is_read_from_a_dump_or_found_from_the_jumps),
        cmocka_unit_test(a_varying_field_is_learned_at_all_times),
        cmocka_unit_test(figures_follow_their_parameters),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
