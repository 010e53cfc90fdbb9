// What a PINN spec may say, the forms its data take, and how mistakes are refused.
#include "core/base/text.h"
#include "tests/support/aether_client.h"
#include "tests/support/archive.h"
#include "tests/support/pinn_replies.h"

#define SPRING "\"preset\":\"spring\","
#define DECAY "\"kind\":\"pinn\",\"equations\":[\"x' = -k*x\"],\"unknowns\":[\"k\"],"

typedef struct {
    const char *fields, *pointer, *detail;
} Mistake;

static Response post_fields(Client *client, const char *fields) {
    char body[600];
    text_format(body, sizeof body, "{%s}", fields);
    return http_post(client, body, "/jobs");
}

TEST(mistakes_are_refused_at_their_field) {
    static const Mistake MISTAKES[] = {
        {"\"kind\":\"pinn\"", "/equations", "missing"},
        {SPRING "\"equations\":[\"x'' + q*x = 0\"]", "/equations/0", "\"q\" is not defined"},
        {SPRING "\"equations\":[\"x'' + y' = 0\"]", "/equations", "equation"},
        {SPRING "\"conditions\":[\"x(2) = 1\"]", "/conditions/0", "outside the domain"},
        {SPRING "\"data\":null", "/conditions", "too few"},
        {SPRING "\"domain\":[1,0]", "/domain", "before its end"},
        {SPRING "\"domain\":[5,6]", "/domain", "none of the data"},
        {SPRING "\"unknowns\":{\"k\":{\"min\":2,\"max\":1}}", "/unknowns/k/min", "below its max"},
        {SPRING "\"unknowns\":{\"k\":{\"gues\":2}}", "/unknowns/k/gues", "guess"},
        {SPRING "\"reference\":{\"x\":\"cos(t\"}", "/reference/x", "text ends"},
        {SPRING "\"data\":{\"x\":[1,2]}", "/data/x", "data.t has 10"},
        {SPRING "\"data\":{\"t\":[1,2],\"y\":[1,2]}", "/data/y", "the states are x"},
        {SPRING "\"data\":{\"t\":[1,2],\"x\":[1,\"2\"]}", "/data/x/1", "number"},
        {DECAY "\"data\":{\"t\":[1,2]}", "/data", "no values"},
        {SPRING "\"data\":{\"sigma\":{\"y\":1}}", "/data/sigma/y", "no series"},
        {SPRING "\"data\":{\"sigma\":0}", "/data/sigma", "above 0"},
        {SPRING "\"data\":{\"sigmas\":1}", "/data/sigmas", "did you mean \"sigma\""},
        {DECAY "\"data\":{\"x\":[1,2]}", "/data/t", "list of times"},
        {DECAY "\"data\":{\"columns\":{\"t\":1}}", "/data/dataset", "uploaded"},
        {SPRING "\"train\":{\"learning_rate\":0.1}", "/train/learning_rate", "\"adam\""},
        {SPRING "\"train\":{\"method\":\"adam\",\"tolerance\":1e-6}", "/train/tolerance", "\"gauss-newton\""},
        {SPRING "\"train\":{\"method\":\"adam\",\"hidden\":[0]}", "/train/hidden/0", "at least 1"},
        {SPRING "\"train\":{\"method\":\"adam\",\"hidden\":[999,999],\"collocation\":1e6}", "/train", "smaller"},
        {SPRING "\"reference\":null,\"equations\":[\"band' = 1\"]", "/equations", "rename"},
        {SPRING "\"equations\":[\"x' = loss\"],\"unknowns\":[\"loss\"]", "/unknowns", "rename"},
    };
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++)
        assert_problem(post_fields(ADMIN, MISTAKES[i].fields), 422, MISTAKES[i].pointer, MISTAKES[i].detail);
    Response refusal = post_fields(ADMIN, SPRING "\"equations\":[\"x'' + 4x = 0\"]");
    assert_int_equal(number_at(assert_problem(refusal, 422, "/equations/0", "at character 8"), "character"), 8);
    assert_int_equal(length_at(http_get(ADMIN, "/jobs"), "items"), 0);
}

TEST(a_dataset_is_checked_at_submission) {
    static const Mistake MISTAKES[] = {
        {"}", "/data/columns", "\"height\""},
        {",\"columns\":{\"x\":\"hieght\"}}", "/data/columns/x", "did you mean \"height\""},
        {",\"columns\":{\"x\":9}}", "/data/columns/x", "column"},
        {",\"columns\":{\"x\":\"note\"}}", "/data/columns/x", "note"},
        {",\"columns\":{\"x\":1}}", "/data/columns/x", "both column"},
        {",\"columns\":{\"y\":2}}", "/data/columns/y", "the states are x"},
        {",\"x\":[1]}", "/data/x", "either"},
        {",\"columns\":{\"x\":2}},\"domain\":[7,8]", "/domain", "from t = 0 to 2"},
    };
    int dataset = upload_text(ADMIN, "time,height,note,width\n0,4,a,7\n1,2,b,3\n2,1,c,5\n");
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        char fields[300];
        text_format(fields, sizeof fields, DECAY "\"data\":{\"dataset\":%d%s", dataset, MISTAKES[i].fields);
        assert_problem(post_fields(ADMIN, fields), 422, MISTAKES[i].pointer, MISTAKES[i].detail);
    }
}

// Every form holds x = 16 / 2^t at t = 0 to 4, with the row at t = 2 twice.
static int expect_halving(Response job, int skipped, int outside) {
    assert_near(number_at(expect_verdict(job, "ok"), "result.unknowns.k.value"), M_LN2, 1e-7);
    assert_int_equal(number_at(job, "result.data.rows_used"), 6);
    assert_int_equal(number_at(job, "result.data.rows_skipped"), skipped);
    assert_int_equal(number_at(job, "result.data.rows_outside_domain"), outside);
    assert_near(listed_at(job, "spec.domain", 1), 4, 0);
    return id_of(job);
}

static int upload_arrays(Client *client) {
    Buffer times = make_npy("<i4", false, "(7,)", (int32_t[]){0, 1, 2, 2, 3, 4, 3}, 7 * sizeof(int32_t));
    Buffer values = make_npy("<f4", false, "(7, 1)", (float[]){16, 8, 4, 4, 2, 1, NAN}, 7 * sizeof(float));
    Buffer archive =
        make_archive((ArchiveEntry[]){{"t.npy", buffer_bytes(&times)}, {"x.npy", buffer_bytes(&values)}}, 2, true);
    int dataset = upload(client, buffer_bytes(&archive), NULL);
    buffer_free(&times);
    buffer_free(&values);
    buffer_free(&archive);
    return dataset;
}

TEST(every_form_of_data_gives_the_same_fit) {
    int clean = expect_halving(run_job(ADMIN, "{" DECAY "\"data\":{\"t\":[0,1,2,2,3,4],\"x\":[16,8,4,4,2,1]}}"), 0, 0);
    Response job = run_job(ADMIN, "{" DECAY "\"domain\":[0,4],\"data\":{\"t\":[4,2,null,0,1,9,2,3,1.5],"
                                  "\"x\":[1,4,7,16,8,99,4,2,null]}}");
    assert_same_checkpoint(ADMIN, clean, expect_halving(job, 3, 1));
    const int datasets[] = {
        upload_text(ADMIN, "Zeit;Weg\r\n3,0;2,0\r\n0,0;16,0\r\n0,5;\r\n1,0;8,0\r\n2,0;4,0\r\n2,0;4,0\r\n4,0;1,0\r\n"),
        upload_text(ADMIN, "T,X (m),Time\na,16,2024-05-01 23:59:58\nb,8,2024-05-01 23:59:59\n"
                           "c,4,2024-05-02 00:00:00\nd,4,2024-05-02 00:00:00\ne,,2024-05-02 00:00:00\n"
                           "f,2,2024-05-02 00:00:01\ng,1,2024-05-02 00:00:02\n"),
        upload_arrays(ADMIN),
    };
    for (size_t i = 0; i < COUNT_OF(datasets); i++) {
        job = run_job(ADMIN, "{" DECAY "\"data\":{\"dataset\":%d}}", datasets[i]);
        assert_same_checkpoint(ADMIN, clean, expect_halving(job, 1, 0));
    }
}

TEST(sigma_weights_each_series) {
    // The two series disagree: x says that k is 1, and y that it is 2.
    static const char *const SPEC =
        "{\"kind\":\"pinn\",\"equations\":[\"x' = k\",\"y' = k\"],\"unknowns\":[\"k\"],"
        "\"data\":{\"t\":[0,1,2,3],\"x\":[0,1,2,3],\"y\":[0,2,4,6],\"sigma\":{\"x\":%d,\"y\":%d}}}";
    assert_near(number_at(run_job(ADMIN, SPEC, 1, 3), "result.unknowns.k.value"), 1.1, 1e-4);
    assert_near(number_at(run_job(ADMIN, SPEC, 3, 1), "result.unknowns.k.value"), 1.9, 1e-4);
}

TEST(a_bound_holds_and_is_reported) {
    Response job = run_job(ADMIN, "{" SPRING "\"unknowns\":{\"mu\":{\"max\":3.9}}}");
    assert_near(number_at(job, "result.unknowns.mu.value"), 3.9, 1e-12);
    assert_true(json_is_true(json_at(job.json, "result.unknowns.mu.at_bound")));
}

TEST(a_preset_gives_way_to_what_replaces_it) {
    Response job = run_job(ADMIN, "{\"preset\":\"spring-tutorial\",\"train\":{\"method\":\"gauss-newton\"}}");
    assert_true(number_at(expect_verdict(job, "ok"), "result.relative_l2") < 1e-9);
    assert_null(json_at(job.json, "spec.train.hidden"));
    job = run_job(ADMIN, "{" SPRING "\"train\":{\"method\":\"adam\",\"steps\":5}}");
    assert_int_equal(length_at(job, "spec.train.hidden"), 2);
    job = run_job(ADMIN, "{\"preset\":\"spring-tutorial\",\"train\":{\"method\":\"adam\",\"steps\":5}}");
    assert_near(number_at(job, "spec.train.physics_weight"), 1e-4, 0);

    Buffer file = read_file("clients/examples/spring-lab.csv");
    int dataset = upload(ADMIN, buffer_bytes(&file), NULL);
    buffer_free(&file);
    job = run_job(ADMIN, "{\"preset\":\"spring-fit\",\"domain\":null,\"data\":{\"dataset\":%d}}", dataset);
    assert_near(number_at(job, "result.unknowns.k.value"), 32, 3 * number_at(job, "result.unknowns.k.stderr"));
    assert_int_equal(number_at(job, "result.data.rows_used"), 297);
    assert_string_equal(text_at(job, "spec.data.columns.x"), "Position (m)");
}

TEST(a_filled_spec_gives_the_same_job_again) {
    char from_file[200];
    text_format(from_file, sizeof from_file, "{" DECAY "\"data\":{\"dataset\":%d}}",
                upload_text(ADMIN, "0.1 8.1\n1.1 3.9\n2.1 2\n3.3 0.9\n"));
    const char *specs[] = {
        "{" SPRING "\"unknowns\":[\"mu\",\"k\"],\"reference\":null}",
        "{\"preset\":\"spring-tutorial\",\"train\":{\"method\":\"gauss-newton\"}}",
        "{\"preset\":\"pendulum\",\"train\":{\"method\":\"adam\",\"steps\":50}}",
        from_file,
    };
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        Response job = run_job(ADMIN, "%s", specs[i]);
        int first = id_of(job);
        json_t *filled = json_incref(json_at(job.json, "spec"));
        job = run_spec(ADMIN, filled);
        assert_true(json_equal(filled, json_at(job.json, "spec")));
        assert_same_checkpoint(ADMIN, first, id_of(job));
        json_decref(filled);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_are_refused_at_their_field),
        cmocka_unit_test(a_dataset_is_checked_at_submission),
        cmocka_unit_test(every_form_of_data_gives_the_same_fit),
        cmocka_unit_test(sigma_weights_each_series),
        cmocka_unit_test(a_bound_holds_and_is_reported),
        cmocka_unit_test(a_preset_gives_way_to_what_replaces_it),
        cmocka_unit_test(a_filled_spec_gives_the_same_job_again),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
