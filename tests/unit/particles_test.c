// LAMMPS dumps and XYZ files.
#include "tests/support/test.h"
#include "tests/support/upload.h"

#define CUBE "pp pp pp\n-2 2\n-2 2\n0 8\n"
#define FRAME(step, atoms, box, names)                                                                                 \
    "ITEM: TIMESTEP\n" #step "\nITEM: NUMBER OF ATOMS\n" #atoms "\nITEM: BOX BOUNDS " box "ITEM: ATOMS " names "\n"

static void check(const char *file, const char *picks, const char *uses, const char *expected) {
    assert_dataset_reads((JobDataset){.file = {file, strlen(file)}}, (UploadOptions){0}, picks, uses, expected);
}

static void check_fact(const char *file, const char *path, const char *expected) {
    assert_summary_has((Bytes){file, strlen(file)}, (UploadOptions){0}, path, expected);
}

static void check_refused(const char *file, const char *cause) {
    check(file, "[1]", "n", cause);
}

// clang-format off
TEST(the_time_is_the_step_that_an_xyz_file_states) {
    const char *file = "2\nAtoms. Timestep: 0\nAr 0 0 0\nAr 1 1 2\n2\nAtoms. Timestep: 50\nAr .1 0 .1\nAr 1 1.1 2\n"
                       "2\nAtoms. Timestep: 100\nAr .2 0 .1\nAr 1 1.2 2.1\n";
    check_fact(file, "guess.columns.time", "'timestep'");
    check_fact(file, "guess.unsure", "['series']");
}

TEST(a_dump_without_ids_is_told_so) {
    const char *file = FRAME(0, 2, CUBE, "type x y z") "1 0 0 1\n1 1 1 2\n" FRAME(9, 2, CUBE, "type x y z") "1 0 1 1\n1 1 0 3\n";
    Error error = {0};
    json_t *summary = summarize_upload((Bytes){file, strlen(file)}, (UploadOptions){0}, &error);
    assert_null(dataset_track_columns(summary, 1, &error));
    assert_non_null(strstr(error.message, "add id to the dump"));
    json_decref(summary);
}

TEST(coordinates_come_in_the_boxs_units) {
    const char *scaled = FRAME(0, 2, CUBE, "id type xs ys zs ix iy iz") "2 1 0.25 0.5 0.5 0 0 0\n1 2 0.75 0 0.25 1 0 -1\n"
                         FRAME(10, 2, CUBE, "id type xs ys zs ix iy iz") "1 2 0 0.25 0.5 2 0 -1\n2 1 0.5 0.75 1 0 0 0\n";
    check(scaled, "[\"timestep\", \"id\", \"x\", \"z\"]", "tlnn", "0 2 -1 4|0 1 1 2|10 1 -2 4|10 2 0 8");
    check(scaled, "[\"xu\", \"zu\"]", "nn", "-1 4|5 -6|6 -4|0 8");
    check_fact(scaled, "box", "[4,4,8]");
    check_fact(scaled, "guess.columns.position", "['xu','yu','zu']");
    check_fact(scaled, "guess.columns.class", "'type'");
    check(FRAME(0, 1, CUBE, "id element xsu ysu") "1 Ar 1.5 -0.25\n", "[\"element\", \"xu\", \"yu\"]", "lnn", "Ar 4 -3");
    check_fact(FRAME(0, 1, "pp ff pp\n0 1\n0 1\n0 2\n", "id x y") "1 0 0\n", "box", "[1,null,2]");
}

TEST(frames_have_their_times) {
    check("ITEM: UNITS\nlj\nITEM: TIME\n0.5\n" FRAME(100, 1, CUBE, "id x") "1 0\n"
          "ITEM: TIME\n1\n" FRAME(200, 1, CUBE, "id x") "1 1\n", "[\"time\", \"x\"]", "tn", "0.5 0|1 1");
    check(FRAME(0, 0, CUBE, "id x") FRAME(5, 1, CUBE, "id x") "1 1\n" FRAME(5, 1, CUBE, "id x") "1 1\n"
          FRAME(0, 1, CUBE, "id x") "1 2\n", "[\"run\", \"timestep\", \"x\"]", "ltn", "1 5 1|2 0 2");
}

TEST(a_box_that_no_job_can_use_says_why) {
    const char *tilted = FRAME(0, 1, "xy xz yz pp pp pp\n-1 4 -1\n0 2 0\n0 2 0\n", "id xs ys zs") "1 0.5 0.5 0.5\n";
    const char *growing = FRAME(0, 1, CUBE, "id x") "1 0\n" FRAME(1, 1, "pp pp pp\n-2 3\n-2 2\n0 8\n", "id x") "1 0\n";
    check(tilted, "[\"x\", \"y\"]", "nn", "1.5 1");
    const char *const FILES[][2] = {{tilted, "line 5: the periodic box is tilted"}, {growing, "line 15: the periodic box changes"}};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        Error error = {0};
        json_t *summary = summarize_upload((Bytes){FILES[i][0], strlen(FILES[i][0])}, (UploadOptions){0}, &error);
        assert_false(dataset_box(summary, (double[BOX_AXES]){0}, &error));
        assert_contains(error.message, FILES[i][1]);
        json_decref(summary);
    }
    check_fact(FRAME(0, 1, "xy xz yz pp pp pp\n0 4 0\n0 2 0\n0 2 0\n", "id x") "1 0\n", "box", "[4,2,2]");
}

TEST(damaged_dumps_are_refused) {
    check_refused(FRAME(0, 1, CUBE, "id x y") "1 0 0\n" FRAME(1, 1, CUBE, "id y x") "1 0 0\n", "!the columns change between frames: line 19");
    check_refused(FRAME(0, 2, CUBE, "id x y") "1 0 0\n2 0", "!cut short");
    check_refused(FRAME(0, 2, CUBE, "id x y") "1 0 0\n2 0 z\n", "!line 11: \"z\" in column \"y\" is not a number");
    check_refused(FRAME(0, 1, CUBE, "id x y") "1 0 0\n2 0 0\n", "!line 11 reads");
    check_refused("ITEM: TIMESTEP\n0\nITEM: NUMBER OF ENTRIES\n3\n", "!Only dumps of atoms");
}

TEST(xyz_files) {
    const char *plain = "2\n\nO 0 0 1\nH 1 0 0\n2\n\nO 0.5 1 2\nH 1.5 2 1\n";
    check(plain, "[\"frame\", \"id\", \"species\", \"x\"]", "tlln", "0 1 O 0|0 2 H 1|1 1 O 0.5|1 2 H 1.5");
    check_fact(plain, "guess.columns", "{'time':'frame','object':'id','position':['x','y','z'],'class':'species','series':['x','y','z']}");
    check("1\n i = 0, time = 0.000, E = -1\nO 0 0 1\n1\n i = 5, time = 2.500, E = -1\nO 1 0 1\n", "[\"time\", \"timestep\"]", "tt", "0 0|2.5 5");
    check("1\nAtoms. Timestep: 100\n1 0 0 1\n1\nAtoms. Timestep: 200\n1 1 0 1\n", "[\"timestep\", \"x\"]", "tn", "100 0|200 1");
    const char *extended = "1\nLattice=\"4 0 0 0 5 0 0 0 6\" Properties=id:I:1:species:S:1:pos:R:3:velo:R:3 Time=0.5 pbc=\"T T F\"\n7 Ar 1 2 3 4 5 6\n";
    check(extended, "[\"time\", \"id\", \"z\", \"vy\"]", "tlnn", "0.5 7 3 5");
    check_fact(extended, "box", "[4,5,null]");
    check_refused("2\n\nO 0 0 1\nH 1 0 0\n1\n\nO 0.5 1 2\n", "!cannot show which is which");
    check("2\nt a b\n0 1 2\n1 3 4\n", "[\"t\", \"b\"]", "tn", "0 2|1 4");
}
// clang-format on

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_time_is_the_step_that_an_xyz_file_states),
                                       cmocka_unit_test(a_dump_without_ids_is_told_so),
                                       cmocka_unit_test(coordinates_come_in_the_boxs_units),
                                       cmocka_unit_test(frames_have_their_times),
                                       cmocka_unit_test(a_box_that_no_job_can_use_says_why),
                                       cmocka_unit_test(damaged_dumps_are_refused),
                                       cmocka_unit_test(xyz_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
