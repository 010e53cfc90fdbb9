// PINN jobs in training: the presets, metrics, checkpoints, init, pausing and cancelling.
#include "api/formats/safetensors.h"
#include "core/base/text.h"
#include "tests/support/durability.h"
#include "tests/support/pinn_replies.h"

#define ADAM_FIT "\"preset\":\"spring-tutorial\",\"unknowns\":{\"mu\":{\"guess\":3}}"

TEST(the_tutorial_converges_for_most_seeds) {
    int jobs[15];
    double errors[COUNT_OF(jobs)];
    for (size_t seed = 0; seed < COUNT_OF(jobs); seed++)
        jobs[seed] = submit(ADMIN, "{\"preset\":\"spring-tutorial\",\"seed\":%zu}", seed);
    for (size_t seed = 0; seed < COUNT_OF(jobs); seed++) {
        Response job = await_job(ADMIN, jobs[seed]);
        errors[seed] = number_at(job, "result.relative_l2");
        if (errors[seed] < 0.005 || errors[seed] > 0.1)
            expect_verdict(job, errors[seed] < 0.005 ? "ok" : "not_converged");
    }
    assert_near(quantile(errors, COUNT_OF(errors), 0.5), 0, 0.02);
}

TEST(without_physics_it_fits_the_points_and_is_never_ok) {
    assert_near(number_at(run_job(ADMIN, "{\"preset\":\"spring-no-physics\"}"), "result.data_rms"), 0, 0.02);
    for (int seed = 0; seed < 6; seed++) {
        Response job =
            expect_verdict(run_job(ADMIN, "{\"preset\":\"spring-no-physics\",\"seed\":%d}", seed), "not_converged");
        assert_near(number_at(job, "result.data_rms"), 0, 0.1);
        assert_true(number_at(job, "result.relative_l2") > 0.5);
        assert_null(json_at(http_get(ADMIN, "/jobs/%d/predictions", id_of(job)).json, "band"));
    }
}

TEST(the_presets_and_examples_are_ok) {
    const char *presets[] = {"spring", "spring-fit", "pendulum", "duffing", "van-der-pol", "coupled-springs"};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        Response job = expect_verdict(run_job(ADMIN, "{\"preset\":\"%s\"}", presets[i]), "ok");
        assert_near(json_number_at(job.json, "result.relative_l2", 0), 0, i == 1 ? 0.1 : 1e-9);
    }
    expect_verdict(run_job(ADMIN, "{\"preset\":\"duffing\",\"constants\":{\"F\":0.5},\"domain\":[0,400]}"), "chaotic");
    Buffer system = read_file("clients/examples/pinn-predator-prey.json"),
           adam = read_file("clients/examples/pinn-adam.json");
    expect_verdict(run_job(ADMIN, "%s", system.data), "ok");
    assert_near(number_at(expect_verdict(run_job(ADMIN, "%s", adam.data), "ok"), "result.unknowns.c.value"), 0.4, 0.02);
    buffer_free(&system);
    buffer_free(&adam);
}

// The damping barely shows in the loss, so the curve looks right long before it has settled.
TEST(adam_is_not_ok_while_an_unknown_is_far_off) {
    Response job = run_job(
        ADMIN,
        "{\"kind\":\"pinn\",\"equations\":[\"x'' + c/1000*x' + x = 0\"],\"unknowns\":[\"c\"],"
        "\"data\":{\"t\":[0,0.5,1,1.5,2,2.5,3],\"x\":[1,0.873206,0.534926,0.069684,-0.407907,-0.781363,-0.960734]},"
        "\"train\":{\"method\":\"adam\",\"steps\":3000}}");
    assert_contains(text_at(expect_verdict(job, "not_converged"), "result.summary"), "not settled: c is");
    assert_near(number_at(job, "result.unknowns.c.value"), 20, 2 * number_at(job, "result.unknowns.c.stderr"));
}

static double last_metric(Response metrics, const char *name) {
    char path[64];
    text_format(path, sizeof path, "series.%s.value", name);
    return listed_at(metrics, path, length_at(metrics, path) - 1);
}

static void expect_in_checkpoint(Client *client, int job, const char *tensor, size_t rank, double mu) {
    Buffer bytes = latest_checkpoint(client, job);
    TensorFile file;
    Error error = {0};
    double stored = 0;
    assert_succeeds(safetensors_open(buffer_bytes(&bytes), &file, &error) &&
                        safetensors_read(&file, "unknown.mu", TENSOR_F64, SHAPE_SCALAR, &stored, &error),
                    error);
    assert_near(stored, mu, 0);
    require(safetensors_find(&file, tensor) && safetensors_find(&file, tensor)->shape.rank == rank, "no %s", tensor);
    safetensors_close(&file);
    buffer_free(&bytes);
}

TEST(both_methods_report_metrics_and_store_their_model) {
    const char *specs[] = {"{" ADAM_FIT ",\"train\":{\"steps\":300}}",
                           "{" ADAM_FIT ",\"train\":{\"method\":\"gauss-newton\",\"log_every\":1000}}"};
    for (int is_default = 0; is_default < 2; is_default++) {
        Response job = run_job(ADMIN, "%s", specs[is_default]);
        int id = id_of(job);
        double mu = number_at(job, "result.unknowns.mu.value");
        Response metrics = http_get(ADMIN, "/jobs/%d/metrics", id);
        assert_near(last_metric(metrics, "mu"), mu, 0);
        assert_true(last_metric(metrics, "loss") < listed_at(metrics, "series.loss.value", 0));
        assert_true(last_metric(metrics, "data_loss") >= 0 && last_metric(metrics, "physics_loss") >= 0);
        assert_int_equal(json_at(metrics.json, "series.windows") != NULL, is_default);
        expect_in_checkpoint(ADMIN, id, is_default ? "weights" : "2.weight", is_default ? 3 : 2, mu);
    }
}

static double first_loss(Client *client, int job) {
    return listed_at(http_get(client, "/jobs/%d/metrics?names=loss", job), "series.loss.value", 0);
}

TEST(init_starts_from_another_job) {
    int trained = id_of(run_job(ADMIN, "{" ADAM_FIT ",\"train\":{\"steps\":2000,\"learning_rate\":3e-3}}"));
    double mu = number_at(http_get(ADMIN, "/jobs/%d", trained), "result.unknowns.mu.value");
    Response job = run_job(ADMIN, "{" ADAM_FIT ",\"init\":{\"job\":%d},\"train\":{\"steps\":1}}", trained);
    assert_near(number_at(job, "result.unknowns.mu.value"), mu, 2e-4);
    int continued = id_of(job);
    assert_true(first_loss(ADMIN, continued) < 0.2 * first_loss(ADMIN, trained));

    job = run_job(ADMIN, "{\"preset\":\"spring\",\"unknowns\":[\"mu\",\"k\"],\"init\":{\"job\":%d}}", trained);
    assert_near(number_at(expect_verdict(job, "ok"), "result.unknowns.k.value"), 400, 1e-4);
    job = await_job(ADMIN, submit(ADMIN, "{" ADAM_FIT ",\"init\":{\"job\":%d},\"train\":{\"hidden\":[8]}}", trained));
    assert_contains(job.text, "same train.hidden");
    job = await_job(ADMIN, submit(ADMIN, "{\"preset\":\"pendulum\",\"init\":{\"job\":%d}}", trained));
    assert_contains(job.text, "states are x");
}

TEST(a_loss_that_overflows_fails_with_a_hint) {
    Response job =
        await_job(ADMIN, submit(ADMIN, "{\"preset\":\"spring-tutorial\",\"train\":{\"learning_rate\":1e30}}"));
    assert_string_equal(text_at(job, "state"), "failed");
    assert_contains(job.text, "lower train.learning_rate");
}

// Whether the job was still running to be paused.
static bool pause_and_resume(Client *client, int job) {
    Response state = http_get(client, "/jobs/%d", job);
    while (json_number_at(state.json, "progress.step", 0) < 1 && !json_equals_at(state.json, "state", "failed"))
        state = http_get(client, "/jobs/%d?wait=0.005", job);
    state = http_post(client, NULL, "/jobs/%d/pause", job);
    while (state.status != 409 && json_equals_at(state.json, "state", "running"))
        state = http_get(client, "/jobs/%d?wait=0.005", job);
    if (!json_equals_at(state.json, "state", "paused"))
        return false;
    assert_status(http_get(client, "/jobs/%d/predictions?points=9", job), 200);
    assert_status(http_post(client, NULL, "/jobs/%d/resume", job), 200);
    return true;
}

static void expect_same_after_pause(Client *client, const char *spec_format, int size) {
    int job = submit(client, spec_format, size);
    // On a machine fast enough to finish first, try a longer job.
    for (int tries = 0; !pause_and_resume(client, job); tries++) {
        assert_true(tries < 4);
        job = submit(client, spec_format, size *= 2);
    }
    Buffer undisturbed = job_record(client, id_of(run_job(client, spec_format, size)));
    assert_job_ends_as(client, job, &undisturbed);
    buffer_free(&undisturbed);
}

TEST(pausing_changes_no_bit) {
    expect_same_after_pause(ADMIN, "{" ADAM_FIT ",\"train\":{\"steps\":%d}}", 50000);
    expect_same_after_pause(ADMIN, "{\"preset\":\"van-der-pol\",\"domain\":[0,%d]}", 2000);
}

TEST(a_cancelled_job_keeps_its_model) {
    int job = submit(ADMIN, "{\"preset\":\"spring-tutorial\",\"train\":{\"steps\":1e9}}");
    await_state(ADMIN, job, "running", 1);
    assert_status(http_post(ADMIN, NULL, "/jobs/%d/cancel", job), 200);
    assert_string_equal(text_at(await_job(ADMIN, job), "state"), "cancelled");
    assert_true(number_at(assert_status(http_get(ADMIN, "/jobs/%d/predictions", job), 200), "step") >= 1);
}

TEST(stopping_early_is_not_ok) {
    expect_verdict(run_job(ADMIN, "{\"preset\":\"spring-fit\",\"train\":{\"steps\":1}}"), "not_converged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tutorial_converges_for_most_seeds),
        cmocka_unit_test(without_physics_it_fits_the_points_and_is_never_ok),
        cmocka_unit_test(the_presets_and_examples_are_ok),
        cmocka_unit_test(adam_is_not_ok_while_an_unknown_is_far_off),
        cmocka_unit_test(both_methods_report_metrics_and_store_their_model),
        cmocka_unit_test(init_starts_from_another_job),
        cmocka_unit_test(a_loss_that_overflows_fails_with_a_hint),
        cmocka_unit_test(pausing_changes_no_bit),
        cmocka_unit_test(a_cancelled_job_keeps_its_model),
        cmocka_unit_test(stopping_early_is_not_ok),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
