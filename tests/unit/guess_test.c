// The guess at the kind of job, the columns' roles and their units.
#include "api/formats/guess/title.h"
#include "api/spec/json.h"
#include "core/base/random.h"
#include "tests/support/test.h"
#include "tests/support/upload.h"

enum { FRAMES = 30 };

// `cells` has a letter for each column: the frame, the time in s or in ms, the object, the run, a position (x, y), its
// velocity (u, v), a height and a class for each object, the row's number, and noise.
static Buffer make_table(const char *header, const char *cells, int objects, int runs, bool by_object) {
    Buffer file = {0};
    Random random = random_seeded(1, 0);
    buffer_printf(&file, "%s\n", header);
    for (int row = 0; row < runs * objects * FRAMES; row++) {
        int run = row / (objects * FRAMES), object = by_object ? row / FRAMES % objects : row % objects;
        int frame = by_object ? row % FRAMES : row / objects % FRAMES;
        double t = 0.1 * frame, phase = 2.4 * object + run, other = 1.3 * t + phase * phase;
        double values[] = {frame,          t,          100.0 * frame,         object + 1,       run,
                           cos(t + phase), sin(other), -sin(t + phase),       1.3 * cos(other), 1.6 + 0.01 * object,
                           object % 2,     row,        random_normal(&random)};
        for (const char *cell = cells; *cell; cell++)
            buffer_printf(&file, "%.6g%s", values[strcspn("ftmorxyuvhcin", (char[]){*cell, 0})], cell[1] ? "," : "\n");
    }
    return file;
}

static void check_file(Bytes file, const char *kind, const char *roles, const char *unsure) {
    Error error = {0};
    json_t *summary = summarize_upload(file, (UploadOptions){0}, &error), *guess = json_object_get(summary, "guess");
    assert_succeeds(summary, error);
    json_object_del(json_object_get(guess, "columns"), strcmp(kind, "pinn") == 0 ? "position" : "series");
    Buffer text = {0}, expected = {0};
    buffer_printf(&text, "%s ", json_string_value(json_object_get(guess, "kind")));
    json_write(&text, json_object_get(guess, "columns"));
    size_t i;
    json_t *role;
    json_array_foreach(json_object_get(guess, "unsure"), i, role) {
        if (strcmp(json_string_value(role), strcmp(kind, "pinn") == 0 ? "position" : "series") != 0)
            buffer_printf(&text, " %s", json_string_value(role));
    }
    size_t kept = 0;
    for (i = 0; i < text.size; i++)
        if (text.data[i] != '"')
            text.data[kept++] = text.data[i];
    buffer_truncate(&text, kept);
    buffer_printf(&expected, "%s {%s}%s%s", kind, roles, *unsure ? " " : "", unsure);
    require(strcmp(text.data, expected.data) == 0, "%.100s\ngave: %s\nnot:  %s", file.data, text.data, expected.data);
    buffer_free(&text);
    buffer_free(&expected);
    json_decref(summary);
}

// The order of the rows must not matter.
static void check(const char *header, const char *cells, int objects, int runs, const char *kind, const char *roles,
                  const char *unsure) {
    for (int by_object = 0; by_object < 2; by_object++) {
        Buffer file = make_table(header, cells, objects, runs, by_object);
        check_file(buffer_bytes(&file), kind, roles, unsure);
        buffer_free(&file);
    }
}

TEST(series) {
    check("frame,t,x", "ftx", 1, 1, "pinn", "time:t,series:[x]", "");
    check("T,Zeit,U", "ftx", 1, 1, "pinn", "time:Zeit,series:[U]", "");
    check("", "tx", 1, 1, "pinn", "time:1,series:[2]", "");
    check("", "xt", 1, 1, "pinn", "time:2,series:[1]", "");
    check(",a,b", "itx", 1, 1, "pinn", "time:a,series:[b]", "");
    check("x,y", "tx", 1, 1, "pinn", "time:x,series:[y]", "time");
    check("t,x(t),error", "txn", 1, 1, "pinn", "time:t,series:[x(t)]", "");
    check("t,v,angle", "tux", 1, 1, "pinn", "time:t,series:[angle,v]", "series");
    check("Trial,t,x", "rtx", 1, 3, "pinn", "time:t,scene:Trial,series:[x]", "");
    check("", "rtxu", 1, 12, "pinn", "time:2,scene:1,series:[3,4]", "series");
    check("t,x,y", "txy", 1, 1, "pinn", "time:t,series:[x,y]", "kind series");
    check("a,b", "nn", 1, 1, "pinn", "series:[a,b]", "time series");
}

TEST(tracks) {
    check("TrackID,Timestamp,PosX,PosY", "otxy", 8, 1, "aether", "time:Timestamp,object:TrackID,position:[PosX,PosY]",
          "");
    check("y,x,mass,frame,particle", "yxnfo", 8, 1, "aether", "time:frame,object:particle,position:[x,y]", "");
    check("", "foxy", 8, 1, "aether", "time:1,object:2,position:[3,4]", "");
    check("", "ofxy", 30, 1, "aether", "time:2,object:1,position:[3,4]", "");
    check("", "xyoth", 8, 1, "aether", "time:4,object:3,position:[1,2]", "");
    check("", "foxyn", 8, 1, "aether", "time:1,object:2,position:[3,4,5]", "kind position");
    check("id,frame,x,y,z", "ofxyh", 8, 1, "aether", "time:frame,object:id,position:[x,y]", "");
    check("scene,id,t,x,y,vx,vy,type", "rotxyuvc", 4, 3, "aether",
          "time:t,object:id,scene:scene,position:[x,y],velocity:[vx,vy],class:type", "");
    check("id,t,x,y,vx,vy", "otxynn", 8, 1, "aether", "time:t,object:id,position:[x,y]", "");
    check("id,t,x,y", "otxy", 8, 2, "aether", "time:t,object:id,position:[x,y]", "time object");
    check("t,x1,y1,x2,y2", "txyuv", 1, 1, "aether", "time:t,position:[[x1,y1],[x2,y2]]", "kind");
}

TEST(a_long_first_frame_or_scene_hides_no_column) {
    Buffer crowd = {0}, scenes = {0};
    buffer_puts(&crowd, "frame,id,x,y\n");
    buffer_puts(&scenes, "video,id,t,x,y\n");
    for (int row = 0; row < 50000; row++) {
        int frame = row / 25000, id = row % 25000;
        buffer_printf(&crowd, "%d,%d,%d.%d,%d.%d\n", frame, id, id % 100, frame, id / 100, frame);
        buffer_printf(&scenes, "%s,%d,%d,%d,%d\n", frame ? "b" : "a", id % 10, id / 10, id % 77, id % 91);
    }
    check_file(buffer_bytes(&crowd), "aether", "time:frame,object:id,position:[x,y]", "");
    check_file(buffer_bytes(&scenes), "aether", "time:t,object:id,scene:video,position:[x,y]", "");
    buffer_free(&crowd);
    buffer_free(&scenes);
}

TEST(velocities_are_used_only_at_their_time_scale) {
    Buffer file = make_table("id,t,x,y,vx,vy", "omxyuv", 8, 1, false);
    Error error = {0};
    json_t *summary = summarize_upload(buffer_bytes(&file), (UploadOptions){0}, &error);
    json_t *in_ms = dataset_track_columns(summary, 1, &error), *in_s = dataset_track_columns(summary, 0.001, &error);
    assert_near(json_number_at(summary, "guess.time_scale", 0), 0.001, 0);
    assert_true(json_at(in_ms, "position") && !json_at(in_ms, "velocity") && json_at(in_s, "velocity"));
    json_decref(in_ms);
    json_decref(in_s);
    json_decref(summary);
    buffer_free(&file);
}

TEST(units) {
    static const char *const CASES[][2] = {
        {"Time (s)", "s"}, {"a [m/s^2]", "m/s^2"}, {"w_1 / rad/s", "rad/s"},     {"x/µm", "µm"}, {"U(mV)", "mV"},
        {"t in ms", "ms"}, {"timestamp_ms", "ms"}, {"c (J/(kg K))", "J/(kg K)"}, {"x(t)", ""},   {"dx/dt", ""},
        {"V_C", ""},       {"x (2)", ""}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(title_read(CASES[i][0], NULL).unit, CASES[i][1]);
}

TEST(files_from_labs) {
    static const char *const CASES[][4] = {
        {"ucy_zara02.txt", "aether", "time:1,object:2,position:[3,4]", ""},
        {"juelich_bottleneck.txt", "aether", "time:frame,object:id,position:[x/m,y/m]", ""},
        {"trackmate_cells.csv", "aether", "time:POSITION_T,object:TRACK_ID,position:[POSITION_X,POSITION_Y]", ""},
        {"lennard_jones.lammpstrj", "aether", "time:timestep,object:id,position:[x,y,z]", ""},
        {"horizons_earth.txt", "aether", "time:Calendar Date (TDB),position:[X,Y,Z]", "kind"},
        {"pendulum.txt", "pinn", "time:2,series:[3,4]", "series"},
        {"tweezer_trace.csv", "pinn", "series:[1]", ""}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Buffer file = read_data_file(CASES[i][0]);
        check_file(buffer_bytes(&file), CASES[i][1], CASES[i][2], CASES[i][3]);
        buffer_free(&file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(series),
                                       cmocka_unit_test(tracks),
                                       cmocka_unit_test(velocities_are_used_only_at_their_time_scale),
                                       cmocka_unit_test(a_long_first_frame_or_scene_hides_no_column),
                                       cmocka_unit_test(units),
                                       cmocka_unit_test(files_from_labs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
