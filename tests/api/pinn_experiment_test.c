// Whole experiments: runs, inputs, definitions, any order, functions, unknown laws, and what results say of them.
#include "api/jobs/spec.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "tests/support/aether_client.h"
#include "tests/support/pinn_replies.h"

#define DECAY "\"kind\":\"pinn\",\"equations\":[\"x' = -k*x\"],\"unknowns\":[\"k\"],"
#define DRIVEN "\"kind\":\"pinn\",\"equations\":[\"x' = g*u\"],\"unknowns\":[\"g\"],\"inputs\":[\"u\"],"
#define ADAM "\"train\":{\"method\":\"adam\"}"

static Response run_preset(Client *client, const char *name, const char *verdict) {
    return expect_verdict(run_job(client, "{\"preset\":\"%s\"}", name), verdict);
}

// Within twice its interval, which must be narrower than `widest`.
static void expect_covered(const json_t *estimate, double truth, double widest) {
    const json_t *interval = json_object_get(estimate, "interval");
    double low = json_number_value(json_array_get(interval, 0)), high = json_number_value(json_array_get(interval, 1));
    assert_true(high > low && high - low < widest);
    assert_near(json_number_at(estimate, "value", NAN), truth, high - low);
}

static const json_t *entry_at(Response reply, const char *path, size_t index) {
    const json_t *item = json_array_get(json_at(reply.json, path), index);
    require(item, "no %s[%zu] in %.300s", path, index, reply.text);
    return item;
}

TEST(mistakes_name_the_run_definition_or_input) {
    static const struct {
        const char *fields, *pointer, *detail;
    } MISTAKES[] = {
        {"\"preset\":\"photodiode\",\"definitions\":{\"Q\":\"2*R\",\"R\":\"Q\"}", "/definitions/Q", "by way of R"},
        {"\"preset\":\"heater\",\"domain\":[0,700]", "/data", "input on runs from t = 0 to 595"},
        {"\"preset\":\"heater\",\"data\":{\"on\":null}", "/data", "input on has no values"},
        {DECAY "\"runs\":[{\"data\":{\"dt\":1,\"x\":[2,1]}},{\"name\":\"b\"}]", "/runs/1/data",
         "\"b\": it has no data"},
        {DECAY "\"runs\":[{\"name\":\"a\",\"data\":{\"t\":[0,1],\"x\":[2]}}]", "/runs/0/data/x", "run \"a\""},
        {"\"preset\":\"friction-curve\",\"equations\":[\"x'' + f(x, x', t) = k*u\"]", "/equations/0", "f has more"},
        {DECAY "\"data\":{\"t\":[0,1],\"dt\":1,\"x\":[2,1]}", "/data/dt", "either"},
        {DECAY "\"data\":{\"dt\":1,\"x\":[2,1],\"sigma\":{\"x\":[1]}}", "/data/sigma/x", "sigma of x has 1"},
        {DECAY "\"data\":{\"dt\":1,\"x\":[2,1],\"sigma\":[1,0]}", "/data", "sigma of x is not above 0 at t = 1"},
        {DECAY "\"data\":{\"dt\":1,\"x\":[2,1],\"sigma\":\"error\"}", "/data/sigma", "data.dataset"},
        {"\"preset\":\"unknown-law\",\"candidates\":[\"y\"]", "/candidates/0", "not defined"},
        {"\"preset\":\"three-masses\"," ADAM, "/runs", "adam does not support runs"},
        {"\"preset\":\"friction-curve\"," ADAM, "/functions", "adam does not support functions"},
        {"\"preset\":\"unknown-law\"," ADAM, "/equations/0", "adam does not support a ?"},
        {"\"preset\":\"beam\"," ADAM, "/equations", "above the second order"},
        {"\"preset\":\"chain\"," ADAM, "/equations", "more than 12 states"},
        {"\"preset\":\"photodiode\"," ADAM, "/definitions/light", "measure definitions"},
        {"\"preset\":\"decay\",\"data\":{\"noise\":\"auto\"}," ADAM, "/data/noise", "adam does not support noise"},
    };
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        char body[400];
        text_format(body, sizeof body, "{%s}", MISTAKES[i].fields);
        assert_problem(http_post(ADMIN, body, "/jobs"), 422, MISTAKES[i].pointer, MISTAKES[i].detail);
    }
}

TEST(what_only_a_file_can_show_is_refused_at_submission) {
    static const struct {
        const char *format, *pointer, *detail;
    } MISTAKES[] = {
        {"{" DRIVEN "\"data\":{\"dataset\":%d,\"columns\":{\"x\":\"x\"}}}", "/data", "input u runs from t = 0 to 2"},
        {"{" DECAY "\"data\":{\"dataset\":%d,\"columns\":{\"x\":\"x\"},\"sigma\":\"u\"}}", "/data", "missing at t = 3"},
        {"{" DECAY "\"data\":{\"dataset\":%d,\"columns\":{\"run\":\"trial\"}},\"runs\":[{\"name\":\"bb\"}]}",
         "/runs/0/name", "did you mean \"b\""},
    };
    int dataset = upload_text(ADMIN, "t,x,u,trial\n0,1,1,a\n1,2,1,a\n2,3,1,b\n3,4,,b\n");
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        char body[400];
        text_format(body, sizeof body, MISTAKES[i].format, dataset);
        assert_problem(http_post(ADMIN, body, "/jobs"), 422, MISTAKES[i].pointer, MISTAKES[i].detail);
    }
}

TEST(a_step_is_not_guessed_across_a_blank_line) {
    char body[200];
    text_format(body, sizeof body, "{" DECAY "\"data\":{\"dt\":1,\"dataset\":%d}}",
                upload_text(ADMIN, "x\n16\n8\n\n2\n1\n"));
    assert_problem(http_post(ADMIN, body, "/jobs"), 422, "/data/dt", "line 4");
    const char *files[] = {"x\n16\n8\nNaN\n2\n1\n", "16\n\n8\n\n4\n\n2\n\n"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Response job = run_job(ADMIN, "{" DECAY "\"data\":{\"dt\":1,\"dataset\":%d}}", upload_text(ADMIN, files[i]));
        assert_near(number_at(job, "result.unknowns.k.value"), M_LN2, 1e-7);
    }
}

TEST(runs_share_what_no_single_run_can_fix) {
    Response reply = run_preset(ADMIN, "three-masses", "ok");
    expect_covered(json_at(reply.json, "result.unknowns.k"), 12, 0.1);
    expect_covered(json_at(reply.json, "result.unknowns.own"), 0.02, 0.002);
    expect_covered(json_at(entry_at(reply, "result.runs", 2), "unknowns.rest"), 0.5 - 0.4 * 9.81 / 12, 0.001);
    assert_near(json_number_at(entry_at(reply, "result.runs", 2), "data_rms", NAN), 0.001, 0.0003);
    assert_null(json_at(reply.json, "result.unknowns.rest"));
    assert_near(number_at(reply, "result.correlation.k.own"), number_at(reply, "result.correlation.own.k"), 1e-12);
    assert_true(number_at(reply, "result.correlation.k.own") > 0.5);
    assert_near(number_at(reply, "result.degrees_of_freedom"), 180 - 6 - 6, 0.5);
    assert_near(number_at(reply, "result.noise.x.sigma"), 0.001, 0.0002);
    int job = id_of(reply);
    const double start = 0.55 - 0.2 * 9.81 / 12;
    assert_near(listed_at(http_post(ADMIN, "{\"t\":[0],\"run\":1}", "/jobs/%d/predict", job), "x", 0), start, 0.002);
    reply = http_get(ADMIN, "/jobs/%d/predictions?run=200%%20g", job);
    assert_near(listed_at(reply, "band.x.lower", 0), start, 0.002);
    assert_int_equal(length_at(reply, "runs"), 3);
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg?run=2", job).text, "run 400 g");
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions?run=3", job), 422, "/run", "from 0 to 2");
}

// Each form holds x = 16 / 2^t and x = 81 / 3^t.
static int expect_two_rates(Response job) {
    expect_verdict(job, "ok");
    for (size_t run = 0; run < 2; run++)
        assert_near(json_number_at(entry_at(job, "result.runs", run), "unknowns.k.value", NAN), log(2.0 + (double)run),
                    1e-7);
    assert_int_equal(number_at(job, "result.data.rows_used"), 7);
    assert_int_equal(number_at(job, "result.data.rows_skipped"), 0);
    return id_of(job);
}

TEST(every_form_of_runs_gives_the_same_fit) {
#define RATES "{\"kind\":\"pinn\",\"equations\":[\"x' = -k*x\"],\"unknowns\":{\"k\":{\"per_run\":true}},"
    int lists = expect_two_rates(run_job(ADMIN, RATES "\"data\":{\"dt\":1},\"runs\":[{\"data\":{\"x\":[16,8,4,2]}},"
                                                      "{\"data\":{\"t\":[0,1,3],\"x\":[81,27,3]}}]}"));
    int first = upload_text(ADMIN, "t,x\n0,16\n1,8\n2,4\n3,2\n"), second = upload_text(ADMIN, "0 81\n1 27\n3 3\n");
    Response job =
        run_job(ADMIN, RATES "\"runs\":[{\"data\":{\"dataset\":%d}},{\"data\":{\"dataset\":%d}}]}", first, second);
    assert_same_checkpoint(ADMIN, lists, expect_two_rates(job));
    int wide = upload_text(ADMIN, "t1,x1,t2,x2\n0,16,0,81\n1,8,1,27\n2,4,3,3\n3,2,,\n");
    job = run_job(ADMIN,
                  RATES "\"data\":{\"dataset\":%d},\"runs\":[{\"data\":{\"columns\":{\"t\":1,\"x\":2}}},"
                        "{\"data\":{\"columns\":{\"t\":3,\"x\":4}}}]}",
                  wide);
    assert_same_checkpoint(ADMIN, lists, expect_two_rates(job));
    int tall = upload_text(ADMIN, "t,x,jar\n0,81,b\n0,16,a\n1,8,a\n1,27,b\n2,4,a\n3,3,b\n3,2,a\n");
    job = run_job(ADMIN, RATES "\"data\":{\"dataset\":%d,\"columns\":{\"run\":\"jar\"}}}", tall);
    assert_true(json_equals_at(entry_at(job, "spec.runs", 1), "name", "b"));
    json_t *filled = json_incref(json_at(job.json, "spec"));
    assert_same_checkpoint(ADMIN, lists, expect_two_rates(job));
    assert_same_checkpoint(ADMIN, lists, expect_two_rates(run_spec(ADMIN, filled)));
    json_array_remove(json_object_get(filled, "runs"), 0);
    job = run_spec(ADMIN, filled);
    assert_int_equal(number_at(job, "result.data.rows_in_no_run"), 4);
    assert_contains(text_at(job, "result.summary"), "Of the 7 rows, 4 were left out: 4 in none of the runs.");
    json_decref(filled);
}

TEST(inputs_drive_a_fit_or_a_simulation) {
    expect_covered(json_at(run_preset(ADMIN, "driven-spring", "ok").json, "result.unknowns.k"), 16, 0.2);
    expect_covered(json_at(run_preset(ADMIN, "heater", "ok").json, "result.unknowns.tau"), 60, 2);
    const struct {
        const char *between;
        double area; // under u = t², given at 0, 1, 2 and 3
    } forms[] = {{"smooth", 9}, {"linear", 9.5}, {"hold", 5}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        Response job = run_job(ADMIN,
                               "{\"kind\":\"pinn\",\"equations\":[\"x' = u\"],\"inputs\":{\"u\":{\"between\":\"%s\"}},"
                               "\"conditions\":[\"x(0) = 0\"],\"data\":{\"dt\":1,\"u\":[0,1,4,9]}}",
                               forms[i].between);
        Response reply = http_post(ADMIN, "{\"t\":[3]}", "/jobs/%d/predict", id_of(expect_verdict(job, "ok")));
        assert_near(listed_at(reply, "x", 0), forms[i].area, 1e-8);
        assert_near(listed_at(reply, "u", 0), 9, 1e-12);
    }
}

TEST(a_definition_is_measured_derived_and_drawn) {
    Response reply = run_preset(ADMIN, "photodiode", "ok");
    expect_covered(json_at(reply.json, "result.derived.Q"), 5 / 0.3, 1);
    int job = id_of(reply);
    reply = http_get(ADMIN, "/jobs/%d/predictions", job);
    assert_near(listed_at(reply, "light", 0), 3.2 * pow(cos(0.6 + M_PI / 4), 2), 0.002);
    assert_true(listed_at(reply, "band.light.upper", 100) > listed_at(reply, "light", 100));
    assert_near(listed_at(reply, "residuals.data.light", 5), 0, 0.1);
    assert_contains(http_get(ADMIN, "/jobs/%d/predictions?format=csv&series=light,x''", job).text,
                    "t,light,x'',light_lower,light_upper\n");
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg?series=x''&y=-700,700&to=1", job).text, ">600<");
    assert_problem(http_get(ADMIN, "/jobs/%d/plot.svg?series=lihgt", job), 422, "/series", "\"light\"");
    assert_problem(http_get(ADMIN, "/jobs/%d/plot.svg?y=1,0", job), 422, "/y", "a low and a high");
}

TEST(each_row_has_its_own_sigma_in_any_form) {
    expect_covered(json_at(run_preset(ADMIN, "decay", "ok").json, "result.derived.half_life"), M_LN2 / 0.4, 0.1);
    // The weighted mean of slopes 1, with a weight of 1, and 2, with a weight of 4 / 16.
#define SLOPE "{\"kind\":\"pinn\",\"equations\":[\"x' = k\"],\"unknowns\":[\"k\"],\"conditions\":[\"x(0) = 0\"],"
    static const char *const FORMS[] = {"\"sigma\":\"error\"", "\"sigma\":{\"x\":\"error\"}", "\"sigma\":[1,4]",
                                        "\"columns\":{\"sigma\":3}", "\"columns\":{\"sigma\":{\"x\":3}}"};
    int dataset = upload_text(ADMIN, "t,x,error\n1,1,1\n2,4,4\n");
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        Response job = run_job(ADMIN, SLOPE "\"data\":{\"noise\":\"white\",\"dataset\":%d,%s}}", dataset, FORMS[i]);
        assert_near(number_at(job, "result.unknowns.k.value"), 1.2, 1e-6);
        assert_near(number_at(job, "result.chi2"), 0.2, 1e-6);
    }
}

TEST(orders_and_sizes_go_past_the_classic_limits) {
    Response reply = run_preset(ADMIN, "beam", "ok");
    assert_near(number_at(reply, "result.relative_l2"), 0, 1e-9);
    assert_near(listed_at(http_post(ADMIN, "{\"t\":[0]}", "/jobs/%d/predict", id_of(reply)), "y'''", 0), 1, 1e-7);
    reply = run_preset(ADMIN, "chain", "ok");
    expect_covered(json_at(reply.json, "result.unknowns.k"), 30, 0.1);
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg", id_of(reply)).text, ">x20<");
}

TEST(a_function_comes_as_a_curve_with_a_band) {
    int job = id_of(run_preset(ADMIN, "friction-curve", "ok"));
    const double at[] = {-1, 0.25, 2};
    Response reply = http_post(ADMIN, "{\"name\":\"f\",\"at\":[-1,0.25,2]}", "/jobs/%d/function", job);
    for (size_t i = 0; i < COUNT_OF(at); i++) {
        assert_near(listed_at(reply, "value", i), 0.2 * at[i] + tanh(2 * at[i]), 4 * listed_at(reply, "stderr", i));
        assert_true(listed_at(reply, "stderr", i) < 0.05);
    }
    reply = http_get(ADMIN, "/jobs/%d/function?points=5", job);
    assert_true(listed_at(reply, "at", 0) < -1 && listed_at(reply, "lower", 2) < listed_at(reply, "value", 2));
    assert_contains(http_get(ADMIN, "/jobs/%d/function?format=csv", job).text, "x',f,f_stderr,f_lower,f_upper");
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg", job).text, ">f<");
    assert_problem(http_get(ADMIN, "/jobs/%d/function?name=g", job), 422, "/name", "functions: f");
    assert_problem(http_post(ADMIN, "{\"at\":[[1,2]]}", "/jobs/%d/function", job), 422, "/at/0", "one argument");
}

TEST(a_law_that_was_found_can_be_posted_as_it_is_written) {
    Response reply = run_preset(ADMIN, "unknown-law", "ok");
    assert_int_equal(json_array_size(entry_at(reply, "result.terms", 0)), 3);
    double misfit = number_at(reply, "result.data_rms");
    json_t *spec = json_pack("{ss sO}", "preset", "unknown-law", "equations", json_at(reply.json, "result.law"));
    reply = http_get(ADMIN, "/jobs/%d/predictions", id_of(reply));
    assert_near(json_number_value(json_array_get(entry_at(reply, "residuals.equations", 0), 250)), 0, 1e-5);
    assert_near(number_at(run_spec(ADMIN, spec), "result.data_rms"), misfit, 1e-4);
    json_decref(spec);
}

// Runs the job's spec again, with the patch of the first item in one of its result's lists.
static Response take_first(Client *client, Response job, const char *list) {
    json_t *spec = json_deep_copy(json_at(job.json, "spec"));
    Error error = {0};
    assert_succeeds(option_merge(job_kind_named("pinn")->spec, spec, json_at(entry_at(job, list, 0), "patch"), &error),
                    error);
    Response better = run_spec(client, spec);
    json_decref(spec);
    return better;
}

TEST(a_suggestion_makes_the_better_job) {
    Response job = take_first(ADMIN, run_preset(ADMIN, "missing-term", "incomplete"), "result.suggestions");
    expect_covered(json_at(expect_verdict(job, "ok").json, "result.unknowns.k"), 9.8, 0.05);
    job = run_job(ADMIN, "{\"preset\":\"three-masses\",\"unknowns\":[\"own\",\"c\",\"k\",\"rest\"]}");
    job = expect_verdict(take_first(ADMIN, job, "result.suggestions"), "ok");
    assert_true(json_is_true(json_at(job.json, "spec.unknowns.rest.per_run")));
}

TEST(an_alternative_can_be_chosen) {
    Random random = random_seeded(3, 0);
    double values[60];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = exp(-0.05 * (double)i) - exp(-0.2 * (double)i) + 0.003 * random_normal(&random);
    json_t *spec = json_pack("{ss s[ss] s[ss] s[s] s{sf so}}", "kind", "pinn", "equations", "x' = -a*x", "y' = x - b*y",
                             "unknowns", "a", "b", "conditions", "y(0) = 0", "data", "dt", 0.1, "y",
                             json_finite_list(values, COUNT_OF(values)));
    Response job = expect_verdict(run_spec(ADMIN, spec), "unidentifiable");
    json_decref(spec);
    double swapped = number_at(job, "result.unknowns.b.value");
    assert_near(json_number_at(entry_at(job, "result.alternatives", 0), "unknowns.a", NAN), swapped, 0.01);
    job = expect_verdict(take_first(ADMIN, job, "result.alternatives"), "ok");
    assert_near(number_at(job, "result.unknowns.a.value"), swapped, 0.01);
}

TEST(the_result_describes_the_noise) {
    Response job = run_preset(ADMIN, "draughty-pendulum", "ok");
    assert_string_equal(text_at(job, "result.noise.x.model"), "random_force");
    assert_near(number_at(job, "result.noise.x.force.x"), 0.15, 0.04);
    expect_covered(json_at(job.json, "result.unknowns.k"), 9, 1.5);
    Random random = random_seeded(5, 0);
    double values[200];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = i == 0 ? NAN : exp(-0.01 * (double)i) + 0.01 * random_normal(&random) + (i == 40 || i == 150);
    json_t *spec = json_pack("{ss s[s] s[s] s{sf so}}", "kind", "pinn", "equations", "x' = -k*x", "unknowns", "k",
                             "data", "dt", 0.5, "x", json_finite_list(values, COUNT_OF(values)));
    job = expect_verdict(run_spec(ADMIN, spec), "ok");
    json_decref(spec);
    assert_int_equal(listed_at(job, "result.noise.x.rows_set_aside", 0), 40);
    assert_near(listed_at(http_get(ADMIN, "/jobs/%d/predictions", id_of(job)), "set_aside.x", 1), 75, 0);
}

TEST(adam_takes_inputs_definitions_and_a_sigma_for_each_row) {
    Response job = run_job(ADMIN, "{" DRIVEN "\"definitions\":{\"twice\":\"2*g\"},\"train\":{\"method\":\"adam\"},"
                                  "\"data\":{\"dt\":0.25,\"u\":[0,1,2,3,4],\"x\":[0,0.06,0.25,0.57,9],"
                                  "\"sigma\":{\"x\":[1,1,1,1,1e4]}}}");
    assert_near(number_at(job, "result.derived.twice.value"), 1, 0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_name_the_run_definition_or_input),
        cmocka_unit_test(what_only_a_file_can_show_is_refused_at_submission),
        cmocka_unit_test(a_step_is_not_guessed_across_a_blank_line),
        cmocka_unit_test(runs_share_what_no_single_run_can_fix),
        cmocka_unit_test(every_form_of_runs_gives_the_same_fit),
        cmocka_unit_test(inputs_drive_a_fit_or_a_simulation),
        cmocka_unit_test(a_definition_is_measured_derived_and_drawn),
        cmocka_unit_test(each_row_has_its_own_sigma_in_any_form),
        cmocka_unit_test(orders_and_sizes_go_past_the_classic_limits),
        cmocka_unit_test(a_function_comes_as_a_curve_with_a_band),
        cmocka_unit_test(a_law_that_was_found_can_be_posted_as_it_is_written),
        cmocka_unit_test(a_suggestion_makes_the_better_job),
        cmocka_unit_test(an_alternative_can_be_chosen),
        cmocka_unit_test(the_result_describes_the_noise),
        cmocka_unit_test(adam_takes_inputs_definitions_and_a_sigma_for_each_row),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
