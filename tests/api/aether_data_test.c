// Where an Aether job's tracks come from, and what is refused.
#include "core/base/text.h"
#include "tests/support/aether_client.h"
#include "tests/support/archive.h"

#define BRIEFLY "\"model\": {\"hidden\": 8, \"layers\": 1, \"substeps\": 1}, \"train\": {\"steps\": 2, \"batch\": 4}"
#define TXY "\"columns\": {\"time\": \"t\", \"object\": \"id\", \"position\": [\"x\", \"y\"]"

static Response post_job(Client *client, const char *data, int dataset, const char *rest) {
    char spec[1024];
    text_format(spec, sizeof spec, "{\"kind\": \"aether\", \"data\": {\"dataset\": %d%s%s}, %s}", dataset,
                *data ? ", " : "", data, rest);
    return http_post(client, spec, "/jobs");
}

typedef struct {
    int dataset;
    const char *data, *pointer, *detail;
} Refusal;

static void assert_all_refused(Client *client, const Refusal *cases, size_t count) {
    for (const Refusal *each = cases; each < cases + count; each++)
        assert_problem(post_job(client, each->data, each->dataset, BRIEFLY), 422, each->pointer, each->detail);
}

// Two named objects circling far from the origin at epoch times, and a third that stands still and then leaves.
static int upload_tracker_file(Client *client) {
    Buffer table = {0};
    buffer_puts(&table, "t;id;x;y;vx;vy;angle;kind\n");
    for (int frame = 59; frame >= 0; frame--) {
        double time = 0.5 * frame;
        for (int object = 1; object <= 2; object++)
            buffer_printf(&table, "%.1f;%s;%.6f;%.6f;%.6f;%.6f;%.1f;%s\n", 1.7e9 + time, object == 1 ? "=ann" : "bo",
                          5e6 + object * cos(time), object * sin(time), -object * sin(time), object * cos(time),
                          fmod(90 + time * 180 / M_PI, 360), object == 1 ? "car" : "bus");
        if (frame < 30)
            buffer_printf(&table, "%.1f;post;5000001;0;0;0;0;car\n", 1.7e9 + time);
    }
    buffer_puts(&table, "1700000000;lost;;;;;;\n");
    int dataset = upload_text(client, table.data);
    buffer_free(&table);
    return dataset;
}

TEST(a_table_keeps_its_ids_times_and_classes) {
    int dataset = upload_tracker_file(ADMIN);
    const char *data = TXY
        ", \"velocity\": [\"vx\", \"vy\"], \"heading\": \"angle\", \"class\": \"kind\"}, \"heading_unit\": \"degrees\"";
    int id = id_of(assert_status(post_job(ADMIN, data, dataset, BRIEFLY), 201));
    Response job = await_job(ADMIN, id);
    assert_near(number_at(job, "spec.data.dt"), 0.5, 0);
    assert_near(number_at(job, "result.data.rows_used"), 150, 0);
    assert_near(number_at(job, "result.data.rows_skipped"), 1, 0);
    assert_near(number_at(job, "result.data.train.objects"), 3, 0);
    assert_near(number_at(job, "result.data.test.windows"), 1, 0);
    assert_contains(job.text, "\"classes\":[\"bus\",\"car\"]");
    assert_contains(http_get(ADMIN, "/jobs/%d/predictions?format=csv", id).text, "0,1700000023.5,1700000024,'=ann,");
    Response forecasts = http_get(ADMIN, "/jobs/%d/predictions", id);
    assert_near(item_at(json_at(forecasts.json, "true_x"), 0), 5e6 + cos(24), 1e-6);
    assert_near(item_at(json_at(forecasts.json, "x"), 0), 5e6 + cos(24), 0.5);
    assert_string_equal(text_at(http_get(ADMIN, "/jobs/%d/field?class=car&resolution=2", id), "class"), "car");
    assert_problem(http_get(ADMIN, "/jobs/%d/field?class=van", id), 422, "/class", "[\"bus\",\"car\"]");
    const char *scene = "{\"positions\": [[[5e6, 1]], [[5e6, 2]]], \"classes\": [\"bus\"]}";
    assert_status(http_post(ADMIN, scene, "/jobs/%d/predict", id), 200);
    assert_problem(http_post(ADMIN, "{\"positions\": [[[0, 1]], [[0, 2]]]}", "/jobs/%d/predict", id), 422, "/classes",
                   "2 classes");
}

TEST(thinning_and_short_tracks_shorten_the_horizon) {
    int id = id_of(post_job(ADMIN, TXY "}, \"every\": 3, \"time_scale\": 2", upload_tracker_file(ADMIN), BRIEFLY));
    Response job = await_job(ADMIN, id);
    assert_near(number_at(job, "result.data.dt"), 3, 0);
    assert_near(number_at(job, "result.data.rows_thinned"), 100, 0);
    assert_near(number_at(job, "spec.evaluate.observe"), 8, 0);
    assert_near(number_at(job, "spec.evaluate.predict"), 4, 0);
}

TEST(bad_table_specs_are_refused_on_submission) {
    int good = upload_tracker_file(ADMIN), flat = upload_text(ADMIN, "t,id,x,y,z\n1,1,0,0,7\n2,1,1,1,7\n3,1,2,2,7\n");
    const Refusal cases[] = {
        {good, "", "/data/columns", "need data.columns"},
        {good, "\"columns\": {\"time\": 1, \"object\": 2, \"position\": [\"x\", \"why\"]}", "/data/columns/position/1",
         "why"},
        {good, "\"columns\": {\"time\": 1, \"object\": 2, \"position\": [\"x\", \"kind\"]}", "/data/columns/position/1",
         "kind"},
        {good, "\"columns\": {\"time\": 1, \"object\": 2, \"position\": [\"x\", 3]}", "/data/columns/position/1",
         "already used"},
        {good, TXY ", \"velocity\": [5, 6, 7]}", "/data/columns/velocity", "2 columns"},
        {good, TXY ", \"heading\": \"angle\"}", "/data/heading_unit", "degrees"},
        {good, TXY "}, \"split\": [0.7, 0.3, 0.2]", "/data/split", "add up to 1"},
        {good, TXY "}, \"split\": [1, 0, 0]", "/data/split", "test part"},
        {good, TXY "}, \"frames\": [4, 2]", "/data/frames", "ascend"},
        {flat, "\"columns\": {\"time\": 1, \"object\": 2, \"position\": [3, 4, 5]}", "/data/columns/position/2",
         "\"z\" is constant"},
        {flat, "\"columns\": {\"time\": 5, \"object\": 2, \"position\": [3, 4]}", "/data/columns/time", "one row"},
    };
    assert_all_refused(ADMIN, cases, COUNT_OF(cases));
}

TEST(unusable_tracks_name_the_column_or_the_object) {
    int twice = upload_text(ADMIN, "t,id,x,y\n1,a,0,0\n2,a,1,1\n1,b,2,5\n3,a,2,2\n2,a,9,9\n");
    int single = upload_text(ADMIN, "t,id,x,y\n1,1,0,0\n2,2,1,1\n3,3,2,5\n"), good = upload_tracker_file(ADMIN);
    int mistyped = upload_text(ADMIN, "t,id,x,y,kind\n1,a,0,0,car\n2,a,1,1,Car.\n3,a,2,2,car\n");
    const Refusal cases[] = {
        {mistyped, TXY ", \"class\": 5}", "/data/columns/class", "object a changes from \"car\" to \"Car.\""},
        {twice, TXY "}", "/data/columns/object", "object a of column \"id\" is repeated at time 2, on lines 3 and 6"},
        {single, TXY "}", "/data/columns/object", "every track has one row: no value of column \"id\""},
        {good, TXY ", \"velocity\": [5, 6]}, \"time_scale\": 0.04", "/data", "velocities are 0.039"},
        {good, TXY "}, \"every\": 100", "/data/every", "keep more frames"},
        {good, TXY "}, \"dt\": 0.1", "/data/dt", "0.5 seconds apart"},
        {good, TXY "}, \"split\": [50, 10, 10]", "/data/split", "60 frames"},
    };
    assert_all_refused(ADMIN, cases, COUNT_OF(cases));
    assert_problem(post_job(ADMIN, TXY "}", good, "\"evaluate\": {\"predict\": 30}"), 422, "/evaluate",
                   "fits is observe 8, predict 12");
}

TEST(a_file_too_large_to_inspect_fails_the_job_instead) {
    Buffer table = {0};
    buffer_puts(&table, "t,id,x,y\n");
    for (int row = 0; row < 270000; row++)
        buffer_printf(&table, "%d,%d,%d,%d\n", row / 10, row % 10 ? row % 10 : 1, row % 7, row % 3);
    int id = id_of(assert_status(post_job(ADMIN, TXY "}", upload_text(ADMIN, table.data), BRIEFLY), 201));
    buffer_free(&table);
    assert_contains(text_at(await_job(ADMIN, id), "error.detail"), "repeated at time 0, on lines 2 and 3");
}

// Takes the first `arrays` of positions, dt, classes and velocities.
static int upload_npz(Client *client, const LawTracks *law, size_t arrays, const char *classes_shape) {
    static const int32_t CLASSES[10 * 3] = {1, 4};
    size_t bytes = sizeof(double) * 10 * 6 * 3 * 3;
    Buffer files[] = {make_npy("<f8", false, "(10, 6, 3, 3)", law->positions, bytes),
                      make_npy("<f8", false, "()", &(double){LAW_DT}, sizeof(double)),
                      make_npy("<i4", false, classes_shape, CLASSES, sizeof CLASSES),
                      make_npy("<f8", false, "(10, 6, 3, 3)", law->velocities, bytes)};
    const ArchiveEntry entries[] = {{"positions.npy", buffer_bytes(&files[0])},
                                    {"dt.npy", buffer_bytes(&files[1])},
                                    {"classes.npy", buffer_bytes(&files[2])},
                                    {"velocities.npy", buffer_bytes(&files[3])}};
    Buffer archive = make_archive(entries, arrays, true);
    int dataset = upload(client, buffer_bytes(&archive), NULL);
    buffer_free(&archive);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        buffer_free(&files[i]);
    return dataset;
}

TEST(an_npz_is_read_with_its_absences_or_refused) {
    LawTracks law = law_simulate(&(LawRun){LAW_TRAP, 3, 10, 3, 6});
    law.positions[0] = law.velocities[0] = NAN;
    int whole = upload_npz(ADMIN, &law, 4, "(10, 3)");
    Response job = await_job(ADMIN, id_of(post_job(ADMIN, "", whole, BRIEFLY)));
    assert_near(number_at(job, "result.data.rows_used"), 179, 0);
    assert_near(number_at(job, "result.data.test.scenes"), 2, 0);
    assert_near(number_at(job, "spec.evaluate.observe") + number_at(job, "spec.evaluate.predict"), 6, 0);
    assert_contains(job.text, "\"classes\":[0,1,4]");
    assert_problem(post_job(ADMIN, "\"time_scale\": 2", whole, BRIEFLY), 422, "/data/time_scale", "table");
    assert_problem(post_job(ADMIN, "", whole, "\"evaluate\": {\"observe\": 4, \"predict\": 5}"), 422, "/evaluate",
                   "observe 4, predict 2");
    assert_problem(post_job(ADMIN, "", upload_npz(ADMIN, &law, 1, "(10, 3)"), BRIEFLY), 422, "/data/dataset", "\"dt\"");
    assert_problem(post_job(ADMIN, "", upload_npz(ADMIN, &law, 3, "(3, 10)"), BRIEFLY), 422, "/data/dataset",
                   "[10, 3]");
    law.velocities[4] = NAN;
    assert_problem(post_job(ADMIN, "", upload_npz(ADMIN, &law, 4, "(10, 3)"), BRIEFLY), 422, "/data/dataset",
                   "object 1 in frame 0 of scene 0");
    arena_free(&law.arena);
}

TEST(bad_simulations_are_refused) {
    const char *cases[][3] = {
        {"{\"kind\": \"aether\", \"data\": {}}", "/data", "simulate"},
        {"{\"preset\": \"lorentz\", \"data\": {\"frames\": [30, 49]}}", "/data/frames", "0 to 48"},
        {"{\"preset\": \"lorentz\", \"data\": {\"every\": 2}}", "/data", "motion takes two"},
        {"{\"preset\": \"lorentz\", \"data\": {\"split\": [9000, 1, 1]}}", "/data/split", "7000 scene"},
        {"{\"preset\": \"lorentz\", \"data\": {\"simulate\": {\"objects\": 1000}}}", "/data/simulate", "limit"},
        {"{\"preset\": \"gravitational\", \"evaluate\": {\"predict\": 6}}", "/evaluate", "observe 44, predict 5"},
        {"{\"preset\": \"lorentz-paper\", \"model\": {\"layers\": 0}}", "/model/layers", "physical"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_problem(http_post(ADMIN, cases[i][0], "/jobs"), 422, cases[i][1], cases[i][2]);
}

static Response run_pedestrians(Client *client, const char *path) {
    Buffer file = read_data_file(path);
    const char *data = "\"columns\": {\"time\": 1, \"object\": 2, \"position\": [3, 4]}, \"time_scale\": 0.04";
    int id = id_of(post_job(client, data, upload(client, buffer_bytes(&file), NULL), BRIEFLY));
    buffer_free(&file);
    return await_job(client, id);
}

TEST(real_pedestrians_train_and_are_forecast) {
    Response job = run_pedestrians(ADMIN, "ucy_zara02.txt");
    int id = id_of(job);
    assert_near(number_at(job, "result.data.dt"), 0.4, 1e-12);
    assert_near(number_at(job, "result.baselines.constant_velocity.ade"), 0.30810, 1e-5); // as NumPy has it
    assert_int_equal(json_array_size(json_at(http_get(ADMIN, "/jobs/%d/predictions", id).json, "x")), 1350 * 12);
}

// The file has pauses, and few of its tracks last a whole window. The figures are NumPy's.
TEST(real_pedestrians_are_split_by_the_clock_and_face_a_fair_baseline) {
    Response job = run_pedestrians(ADMIN, "eth_pedestrians.txt");
    assert_near(number_at(job, "result.baselines.constant_velocity.ade"), 1.0196, 1e-4);
    assert_near(number_at(job, "result.baselines.linear.ade"), 0.920, 1e-3);
}

TEST(real_cells_are_not_called_ok) {
    Buffer file = read_data_file("trackmate_cells.csv");
    const char *data =
        "\"columns\": {\"time\": \"FRAME\", \"object\": \"TRACK_ID\", \"position\": [\"POSITION_X\", \"POSITION_Y\"]}";
    Response job = await_job(ADMIN, id_of(post_job(ADMIN, data, upload(ADMIN, buffer_bytes(&file), NULL), BRIEFLY)));
    buffer_free(&file);
    assert_string_equal(text_at(job, "result.verdict"), "no_better_than_baseline");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_keeps_its_ids_times_and_classes),
        cmocka_unit_test(thinning_and_short_tracks_shorten_the_horizon),
        cmocka_unit_test(bad_table_specs_are_refused_on_submission),
        cmocka_unit_test(unusable_tracks_name_the_column_or_the_object),
        cmocka_unit_test(a_file_too_large_to_inspect_fails_the_job_instead),
        cmocka_unit_test(an_npz_is_read_with_its_absences_or_refused),
        cmocka_unit_test(bad_simulations_are_refused),
        cmocka_unit_test(real_pedestrians_train_and_are_forecast),
        cmocka_unit_test(real_pedestrians_are_split_by_the_clock_and_face_a_fair_baseline),
        cmocka_unit_test(real_cells_are_not_called_ok),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
