// Right answers, with default settings: the reference cases, real files, and how often the error bars hold the truth.
#include <stdlib.h>

#include "core/base/random.h"
#include "core/base/text.h"
#include "tests/support/pinn_replies.h"

static int upload_data_file(Client *client, const char *name) {
    Buffer file = read_data_file(name);
    int dataset = upload(client, buffer_bytes(&file), NULL);
    buffer_free(&file);
    return dataset;
}

// These append what is wrong to `faults`, so that one run shows every case that fails.
static void compare(Buffer *faults, const char *what, double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance))
        buffer_printf(faults, " %s is %.12g, not within %.2g of %.12g;", what, actual, tolerance, expected);
}

static void compare_unknowns(Response job, const json_t *expect, Buffer *faults) {
    const char *name;
    json_t *truth;
    json_object_foreach(json_object_get(expect, "unknowns"), name, truth) {
        const json_t *found = json_object_get(json_at(job.json, "result.unknowns"), name);
        double value = json_number_at(truth, "value", NAN), error = json_number_at(truth, "stderr", NAN);
        compare(faults, name, json_number_at(found, "value", NAN), value,
                isnan(error) ? fabs(value) * json_number_at(expect, "tolerance", 0) : error / 2);
        if (!isnan(error))
            compare(faults, "its stderr", json_number_at(found, "stderr", NAN), error, 0.2 * error);
    }
}

static void compare_curve(Client *client, int job, const json_t *expect, Buffer *faults) {
    Buffer body = {0};
    buffer_puts(&body, "{\"t\":");
    json_write(&body, json_object_get(expect, "t"));
    buffer_puts(&body, "}");
    Response curve = assert_status(http_post(client, body.data, "/jobs/%d/predict", job), 200);
    buffer_free(&body);
    const char *name;
    json_t *values;
    json_object_foreach(json_object_get(expect, "values"), name, values) {
        double size = 0, error = 0;
        for (size_t i = 0; i < json_array_size(values); i++) {
            double truth = json_number_value(json_array_get(values, i));
            size = fmax(size, fabs(truth));
            error = fmax(error, fabs(listed_at(curve, name, i) - truth));
        }
        compare(faults, "the curve's error", error, 0, size * json_number_at(expect, "tolerance", 0));
    }
}

static bool has_stderr(const json_t *expect) {
    const char *name;
    json_t *truth;
    json_object_foreach(json_object_get(expect, "unknowns"), name, truth) {
        if (json_object_get(truth, "stderr"))
            return true;
    }
    return false;
}

static void run_case(Client *client, const json_t *one, Buffer *faults) {
    json_t *spec = json_object_get(one, "job");
    const json_t *expect = json_object_get(one, "expect"), *verdict = json_object_get(expect, "verdict");
    const char *file = json_string_value(json_object_get(one, "file"));
    if (file || has_stderr(expect)) // those answers are plain least squares'
        json_set_at(spec, "data.noise", json_string("white"));
    if (file)
        json_set_at(spec, "data.dataset", json_integer(upload_data_file(client, file)));
    Response job = run_spec(client, spec);
    size_t before = faults->size;
    if (verdict && !json_equal(verdict, json_at(job.json, "result.verdict")))
        buffer_printf(faults, " %s: %s", text_at(job, "result.verdict"), text_at(job, "result.summary"));
    compare_unknowns(job, expect, faults);
    if (json_object_get(expect, "values"))
        compare_curve(client, id_of(job), expect, faults);
    if (faults->size > before)
        buffer_printf(faults, " in %s\n", json_string_value(json_object_get(one, "name")));
}

// Runs the cases that need a real file, or else those that need none.
static void run_cases(Client *client, const char *path, bool with_files) {
    Buffer faults = {0};
    json_t *cases = json_load_file(path, 0, NULL);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *one = json_array_get(cases, i);
        if (json_is_string(json_object_get(one, "file")) != with_files)
            continue;
        run_case(client, one, &faults);
        count++;
    }
    json_decref(cases);
    assert_true(count > 0);
    require(faults.size == 0, "\n%s", faults.data);
}

TEST(every_reference_case_is_right) {
    run_cases(ADMIN, "tests/cases/pinn.json", false);
}

TEST(every_reference_fit_to_a_real_file_is_right) {
    if (!getenv("FIELDWORK_DATA"))
        skip();
    run_cases(ADMIN, "tests/cases/pinn.json", true);
}

// Awkward problems in the same form, answered by formulas or by SciPy's integrator.
TEST(every_awkward_case_is_right) {
    run_cases(ADMIN, "tests/api/pinn_cases.json", false);
}

TEST(adam_trains_on_a_phone_recording) {
    Response job = run_job(ADMIN,
                           "{\"kind\":\"pinn\",\"equations\":[\"x'' + c*x' + k*x = 0\"],\"unknowns\":[\"c\",\"k\"],"
                           "\"data\":{\"dataset\":%d,\"columns\":{\"x\":\"linear acceleration x (m/s^2)\"}},"
                           "\"train\":{\"method\":\"adam\",\"steps\":300}}",
                           upload_data_file(ADMIN, "phyphox_pendulum.csv"));
    assert_string_equal(text_at(job, "spec.data.columns.t"), "Time (s)");
    size_t rows = (size_t)number_at(job, "result.data.rows_used");
    Response predictions = http_get(ADMIN, "/jobs/%d/predictions", id_of(expect_verdict(job, "not_converged")));
    assert_int_equal(length_at(predictions, "data.x"), rows);
    assert_true(rows > 100 && isfinite(listed_at(predictions, "x", 499)));
}

typedef struct {
    double frequency, decay, amplitude, phase;
} Spring;

static double position(const Spring *spring, double t) {
    return spring->amplitude * exp(-spring->decay * t) * cos(spring->frequency * t + spring->phase);
}

static Response fit_noisy_spring(Client *client, const Spring *spring, double span, Random *random) {
    double times[120], values[COUNT_OF(times)], noise = spring->amplitude * pow(10, random_uniform(random, -3, -1));
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        times[i] = evenly_spaced(0, span, COUNT_OF(times), i);
        values[i] = position(spring, times[i]) + noise * random_normal(random);
    }
    json_t *spec = json_pack("{ss s[s] s[ss] s{so so} s{si}}", "kind", "pinn", "equations", "x'' + c*x' + k*x = 0",
                             "unknowns", "c", "k", "data", "t", json_finite_list(times, COUNT_OF(times)), "x",
                             json_finite_list(values, COUNT_OF(times)), "train", "snapshot_every", 0);
    Response job = expect_verdict(run_spec(client, spec), "ok");
    json_decref(spec);
    return job;
}

static bool covers(Response job, const char *name, double truth) {
    const json_t *found = json_object_get(json_at(job.json, "result.unknowns"), name);
    return fabs(json_number_at(found, "value", NAN) - truth) <= 1.96 * json_number_at(found, "stderr", NAN);
}

TEST(intervals_cover_the_truth_in_any_units) {
    enum { FITS = 150 };
    int constants_covered = 0, curves_covered = 0;
    for (int seed = 0; seed < FITS; seed++) {
        Random random = random_seeded(seed, 0);
        double frequency = pow(10, random_uniform(&random, -4, 7)), span = random_uniform(&random, 12, 40) / frequency;
        Spring spring = {frequency, random_uniform(&random, 0.2, 2) / span};
        spring.amplitude = pow(10, random_uniform(&random, -9, 6));
        spring.phase = random_uniform(&random, 0, 2 * M_PI);
        Response job = fit_noisy_spring(ADMIN, &spring, span, &random);
        constants_covered +=
            covers(job, "c", 2 * spring.decay) + covers(job, "k", frequency * frequency + spring.decay * spring.decay);
        double t = random_uniform(&random, 0, span), truth = position(&spring, t);
        char body[64];
        text_format(body, sizeof body, "{\"t\":[%.17g]}", t);
        Response curve = http_post(ADMIN, body, "/jobs/%d/predict", id_of(job));
        curves_covered += listed_at(curve, "band.x.lower", 0) <= truth && truth <= listed_at(curve, "band.x.upper", 0);
    }
    assert_near(constants_covered / (2.0 * FITS), 0.945, 0.045);
    assert_near(curves_covered / (double)FITS, 0.945, 0.045);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reference_case_is_right),
        cmocka_unit_test(every_reference_fit_to_a_real_file_is_right),
        cmocka_unit_test(every_awkward_case_is_right),
        cmocka_unit_test(adam_trains_on_a_phone_recording),
        cmocka_unit_test(intervals_cover_the_truth_in_any_units),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
