// Each architecture and kind of field, and the queries on them.
#include "api/formats/safetensors.h"
#include "core/base/text.h"
#include "tests/support/aether_client.h"

static int run_simulation(Client *client, const char *system, const char *data, const char *model) {
    return id_of(run_job(
        client,
        "{\"kind\": \"aether\", \"data\": {\"simulate\": {\"system\": \"%s\", \"objects\": 3}, \"split\": [8, 2, 3],"
        "\"frames\": [0, 1, 2, 3, 4, 5]%s}, \"model\": {\"hidden\": 16, \"substeps\": 1, \"dynamics\": \"inertial\", "
        "%s},"
        "\"train\": {\"steps\": 4, \"batch\": 4, \"snapshot_every\": 2}, \"evaluate\": {\"observe\": 4, \"predict\": "
        "2}}",
        system, data, model));
}

static size_t size_at(Response response, const char *path) {
    return json_array_size(json_at(assert_status(response, 200).json, path));
}

static void check_field_queries(Client *client, int job, size_t dims, bool paper) {
    assert_problem(http_get(client, "/jobs/%d/field?resolution=317", job), 422, "/resolution", "at most 100000");
    Response grid = http_get(client, "/jobs/%d/field?resolution=5", job);
    assert_int_equal(size_at(grid, "field"), 25);
    assert_int_equal(size_at(grid, "axis_names"), dims);
    assert_string_equal(text_at(grid, "units"), paper ? "latent" : "acceleration");
    Buffer body = {0};
    buffer_puts(&body, "{\"positions\": [");
    json_write(&body, json_array_get(json_at(grid.json, "positions"), 7));
    buffer_puts(&body, "], \"velocities\": [");
    json_write(&body, json_at(grid.json, "velocity"));
    buffer_puts(&body, "]}");
    double on_grid = cell_at(json_at(grid.json, "field"), 7, dims - 1);
    assert_near(cell_at(json_at(http_post(client, body.data, "/jobs/%d/field", job).json, "field"), 0, dims - 1),
                on_grid, 1e-5 * fabs(on_grid));
    buffer_free(&body);
    assert_contains(http_get(client, "/jobs/%d/field?resolution=2&format=csv&step=2", job).text, "field_x,field_y");
}

TEST(every_model_trains_and_answers_in_two_and_three_dimensions) {
    const char *const fields[] = {"static", "dynamic", "none"};
    for (int variant = 0; variant < 12; variant++) {
        bool paper = variant % 2, none = variant / 4 == 2;
        size_t dims = 2 + variant / 2 % 2;
        char model[100];
        text_format(model, sizeof model, "\"architecture\": \"%s\", \"field\": \"%s\"", paper ? "paper" : "physical",
                    fields[variant / 4]);
        int id = run_simulation(ADMIN, dims == 2 ? "electrostatic" : "lorentz", "", model);
        Response job = http_get(ADMIN, "/jobs/%d", id);
        assert_true(item_at(json_at(job.json, "result.test.mse"), 1) > 0);
        assert_int_equal(json_is_number(json_at(job.json, "result.field_error")), !none);
        assert_int_equal(size_at(http_get(ADMIN, "/jobs/%d/predictions", id), dims == 2 ? "y" : "true_z"), 3 * 3 * 2);
        assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg", id).text, !none   ? "Truth"
                                                                       : paper ? "forecast"
                                                                               : "Pair law");
        assert_status(http_get(ADMIN, "/jobs/%d/interaction", id), paper ? 422 : 200);
        if (none)
            assert_problem(http_get(ADMIN, "/jobs/%d/field", id), 422, NULL, "no field");
        else
            check_field_queries(ADMIN, id, dims, paper);
    }
}

TEST(every_preset_runs) {
    const char *const presets[] = {"lorentz-paper", "lorentz", "electrostatic", "gravitational", "electrostatic-quick"};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        Response job = run_job(
            ADMIN,
            "{\"preset\": \"%s\", \"data\": {\"simulate\": {\"scenes\": 3, \"objects\": 1}, \"split\": [1, 1, 1]},"
            "\"train\": {\"steps\": 1, \"batch\": 2}}",
            presets[i]);
        assert_string_equal(text_at(job, "result.data.split_by"), "scene");
        Response metrics = http_get(ADMIN, "/jobs/%d/metrics", id_of(job));
        const char *const series[] = {"loss", "validation_loss", "field_error"};
        for (size_t j = 0; j < COUNT_OF(series); j++)
            assert_non_null(json_at(json_at(metrics.json, "series"), series[j]));
    }
}

TEST(the_fluid_the_planets_and_the_junction_run) {
    const char *const presets[] = {"fluid", "planets", "junction"};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        Response job = run_job(
            ADMIN,
            "{\"preset\": \"%s\", \"data\": {\"simulate\": {\"scenes\": 1, \"objects\": 2}, \"split\": [40, 10, 20]},"
            "\"model\": {\"layers\": 0}}",
            presets[i]);
        assert_true(number_at(job, "result.test.ade") < number_at(job, "result.baselines.still.ade"));
        assert_true(number_at(job, "result.data.rows_unused") > 0);
        assert_int_equal(json_array_size(json_at(job.json, "result.data.box")), i == 0 ? 2 : 0);
    }
}

TEST(a_paper_checkpoint_has_the_authors_tensors_and_no_others) {
    const char *cases[][3] = {{"static_2d", "electrostatic", "static"},
                              {"static_3d", "lorentz", "static"},
                              {"dynamic_3d", "lorentz", "dynamic"},
                              {"none_3d", "lorentz", "none"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[100];
        text_format(text, sizeof text, "aether_%s.safetensors", cases[i][0]);
        Buffer file = read_reference_file(text);
        text_format(text, sizeof text, "\"architecture\": \"paper\", \"target\": \"position\", \"field\": \"%s\"",
                    cases[i][2]);
        Response checkpoint =
            http_get(ADMIN, "/jobs/%d/checkpoints/best", run_simulation(ADMIN, cases[i][1], "", text));
        TensorFile ours, theirs;
        Error error = {0};
        assert_succeeds(safetensors_open((Bytes){checkpoint.text, checkpoint.size}, &ours, &error), error);
        assert_succeeds(safetensors_open(buffer_bytes(&file), &theirs, &error), error);
        size_t weights = 0;
        for (const StoredTensor *tensor = theirs.tensors; tensor < theirs.tensors + theirs.count; tensor++)
            weights += strncmp(tensor->name, "grad.", 5) == 0;
        assert_int_equal(ours.count, weights);
        for (const StoredTensor *tensor = ours.tensors; tensor < ours.tensors + ours.count; tensor++) {
            const StoredTensor *twin = safetensors_find(&theirs, tensor->name);
            require(twin && twin->count == tensor->count && twin->shape.rank == tensor->shape.rank &&
                        twin->shape.sizes[0] == tensor->shape.sizes[0],
                    "%s differs", tensor->name);
        }
        safetensors_close(&ours);
        safetensors_close(&theirs);
        buffer_free(&file);
    }
}

// The observed frames of a `predictions` window of three objects in 3-D, as a `predict` body.
static void write_history(Buffer *out, const json_t *history) {
    buffer_puts(out, "{\"positions\": [[");
    for (size_t row = 0; row < json_array_size(json_at(history, "x")); row++)
        buffer_printf(out, "%s[%.17g, %.17g, %.17g]",
                      row == 0  ? ""
                      : row % 3 ? ","
                                : "],[",
                      item_at(json_at(history, "x"), row), item_at(json_at(history, "y"), row),
                      item_at(json_at(history, "z"), row));
    buffer_puts(out, "]]}");
}

TEST(a_dynamic_field_is_read_from_a_scene_or_a_history) {
    LawTracks law = law_simulate(&(LawRun){LAW_TRAP, 3, 20, 3, 6});
    int id = id_of(run_job(ADMIN,
                           "{\"kind\": \"aether\", \"data\": {\"dataset\": %d, " LAW_COLUMNS_WITH(
                               "[4, 5, 6]") "},"
                                            "\"model\": {\"architecture\": \"paper\", \"field\": \"dynamic\", "
                                            "\"hidden\": 8}, \"train\": {\"steps\": 10, \"batch\": 8},"
                                            "\"evaluate\": {\"observe\": 4, \"predict\": 2}}",
                           upload_law(ADMIN, &law)));
    arena_free(&law.arena);
    Response window = http_get(ADMIN, "/jobs/%d/predictions?window=1", id);
    double forecast = item_at(json_at(window.json, "z"), 1);
    Buffer history = {0}, body = {0};
    write_history(&history, json_at(window.json, "history"));
    Response predicted = assert_status(http_post(ADMIN, history.data, "/jobs/%d/predict", id), 200);
    assert_near(cell_at(json_array_get(json_at(predicted.json, "positions"), 1), 0, 2), forecast, 1e-6);

    double fields[2];
    for (int scene = 0; scene < 2; scene++) {
        buffer_printf(&body, "{\"positions\": [[0.1, 0.2, 0.3]], \"scene\": %d}", 17 * scene);
        Response reply = http_post(ADMIN, body.data, "/jobs/%d/field", id);
        fields[scene] = cell_at(json_at(reply.json, "field"), 0, 0);
        assert_near(number_at(reply, "scene"), 17 * scene, 0);
        buffer_truncate(&body, 0);
    }
    assert_true(fields[0] != fields[1]);
    buffer_printf(&body, "{\"positions\": [[0.1, 0.2, 0.3]], \"history\": %s}", history.data);
    assert_near(cell_at(json_at(http_post(ADMIN, body.data, "/jobs/%d/field", id).json, "field"), 0, 0), fields[1],
                1e-6);
    Response slice = http_get(ADMIN, "/jobs/%d/field?axis=x&slice=0.25&resolution=3&scene=3&velocity=1,0,2", id);
    assert_int_equal(size_at(slice, "scenes"), 20);
    assert_near(cell_at(json_at(slice.json, "positions"), 8, 0), 0.25, 0);
    assert_near(item_at(json_at(slice.json, "velocity"), 2), 2, 0);
    assert_problem(http_get(ADMIN, "/jobs/%d/field?scene=20", id), 422, "/scene", "from 0 to 19");
    buffer_free(&history);
    buffer_free(&body);
}

TEST(hidden_classes_are_not_asked_for) {
    int id = run_simulation(ADMIN, "electrostatic", ", \"classes\": false", "\"layers\": 0");
    assert_status(http_post(ADMIN, "{\"positions\": [[[0, 0], [1, 1]], [[0, 0.1], [1, 1.1]]]}", "/jobs/%d/predict", id),
                  200);
    assert_int_equal(size_at(http_get(ADMIN, "/jobs/%d/field?resolution=2", id), "truth"), 4);
    assert_status(http_get(ADMIN, "/jobs/%d/interaction", id), 200);
}

TEST(predict_takes_absent_coincident_and_resting_objects) {
    int id = run_simulation(ADMIN, "electrostatic", "", "\"layers\": 1");
    const char *scene = "{\"positions\": [[[1, 1], [1, 1], [2, 2], null], [[1, 1], [1, 1], null, [3, 3]]],"
                        "\"classes\": [1, -1, 1, 1], \"steps\": 3}";
    Response reply = http_post(ADMIN, scene, "/jobs/%d/predict", id);
    assert_int_equal(size_at(reply, "velocities"), 3);
    const json_t *last = json_array_get(json_at(reply.json, "positions"), 2);
    assert_near(cell_at(last, 0, 0), 1, 1);
    assert_true(json_is_null(json_array_get(last, 2)));
    assert_near(cell_at(last, 3, 1), 3, 1);
}

TEST(bad_queries_say_what_is_wrong) {
    int id = run_simulation(ADMIN, "electrostatic", "", "\"layers\": 0");
    const char *cases[][4] = {
        {"predict", "{\"positions\": [[[0, 0]]], \"classes\": [1]}", "", "two frames"},
        {"predict", "{\"positions\": [[[0, 0]], [[0, 0], [1, 1]]]}", "/positions/1", "2 vector(s)"},
        {"predict", "{\"positions\": [[[0, 0, 0]], [[0, 0, 1]]]}", "/positions/0", "2-D"},
        {"predict", "{\"positions\": [[[0, 0]], [null]], \"classes\": [1]}", "/positions", "last frame"},
        {"predict", "{\"positions\": [[[0, 0]], [[0, 1]]], \"classes\": [2]}", "/classes", "[-1,1]"},
        {"predict", "{\"positions\": [[[0, 0]], [[0, 1]]], \"classes\": [null]}", "/classes", "no class null"},
        {"predict", "{\"positions\": [[[0, 0]], [[0, 1]]], \"dt\": 0.5}", "/dt", "0.1 seconds"},
        {"predict", "{\"positions\": [[[0, 0]]], \"velocities\": [[null]], \"classes\": [1]}", "", "velocities"},
        {"field", "{\"positions\": [[0, 0]], \"velocities\": [[0, 0], [1, 1]]}", "/velocities", "needs 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_problem(http_post(ADMIN, cases[i][1], "/jobs/%d/%s", id, cases[i][0]), 422,
                       *cases[i][2] ? cases[i][2] : NULL, cases[i][3]);
    assert_problem(http_get(ADMIN, "/jobs/%d/field?velocity=1,fast", id), 422, "/velocity", "2 numbers");
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions?window=3", id), 422, "/window", "0 to 2");
    id = run_simulation(ADMIN, "electrostatic", "", "\"architecture\": \"paper\"");
    assert_problem(
        http_post(ADMIN, "{\"positions\": [[[1e300, 0]], [[-1e300, 0]]], \"classes\": [1]}", "/jobs/%d/predict", id),
        422, "/positions", "finite at step 1");
}

TEST(a_scene_with_too_many_pairs_is_refused) {
    const int job = run_simulation(ADMIN, "electrostatic", ", \"classes\": false", "\"neighbours\": 256");
    Buffer body = {0};
    buffer_puts(&body, "{\"positions\": [[[0, 0]");
    for (int object = 1; object < 6000; object++)
        buffer_printf(&body, ", [%d, 0]", object);
    buffer_puts(&body, "]]}");
    Response refusal = http_post(ADMIN, body.data, "/jobs/%d/predict", job);
    buffer_free(&body);
    assert_contains(text_at(assert_status(refusal, 413), "detail"), "256 neighbours each the limit is 5859");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scene_with_too_many_pairs_is_refused),
        cmocka_unit_test(every_model_trains_and_answers_in_two_and_three_dimensions),
        cmocka_unit_test(every_preset_runs),
        cmocka_unit_test(the_fluid_the_planets_and_the_junction_run),
        cmocka_unit_test(a_paper_checkpoint_has_the_authors_tensors_and_no_others),
        cmocka_unit_test(a_dynamic_field_is_read_from_a_scene_or_a_history),
        cmocka_unit_test(hidden_classes_are_not_asked_for),
        cmocka_unit_test(predict_takes_absent_coincident_and_resting_objects),
        cmocka_unit_test(bad_queries_say_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
