// What a stored PINN job answers: predictions, predict and plot.svg.
#include "tests/support/pinn_replies.h"

static double true_spring(double t) {
    double w = sqrt(396);
    return exp(-2 * t) * (cos(w * t) + 2 / w * sin(w * t));
}

TEST(predictions_hold_the_curve_and_its_setting) {
    Response reply = http_get(ADMIN, "/jobs/%d/predictions", id_of(run_job(ADMIN, "{\"preset\":\"spring\"}")));
    size_t count = length_at(reply, "t");
    assert_true(count >= 500 && length_at(reply, "collocation") > 30);
    assert_true(listed_at(reply, "t", 0) == 0 && listed_at(reply, "t", count - 1) == 1);
    for (size_t i = 0; i < count; i++) {
        double t = listed_at(reply, "t", i);
        assert_near(listed_at(reply, "x", i), true_spring(t), 1e-9);
        assert_near(listed_at(reply, "x'", i), -400 / sqrt(396) * exp(-2 * t) * sin(sqrt(396) * t), 1e-7);
        assert_near(listed_at(reply, "reference.x", i), true_spring(t), 1e-13);
        assert_near(json_number_value(json_array_get(json_array_get(json_at(reply.json, "residuals.equations"), 0), i)),
                    0, 1e-4);
    }
    assert_int_equal(length_at(reply, "data.t"), 10);
    assert_near(listed_at(reply, "data.x", 9), true_spring(180.0 / 499), 1e-13);
    assert_near(listed_at(reply, "residuals.data.x", 9), 0, 1e-9);
    assert_null(json_at(reply.json, "band"));
}

TEST(series_with_gaps_share_one_table) {
    int job = id_of(run_job(ADMIN, "{\"kind\":\"pinn\",\"equations\":[\"x'' = 2\"],\"data\":{\"t\":[2,0,1,3],"
                                   "\"x\":[4,0,null,9],\"x'\":[null,0,2,6],\"x''\":[2,null,null,null]}}"));
    assert_contains(http_get(ADMIN, "/jobs/%d/predictions?points=2", job).text,
                    "\"data\":{\"t\":[0,1,2,3],\"x\":[0,null,4,9],\"x'\":[0,2,null,6],\"x''\":[null,null,2,null]}");
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg", job).text, "</svg>");
}

TEST(predict_takes_any_times_in_the_domain) {
    int job = id_of(run_job(ADMIN, "{\"preset\":\"spring\"}"));
    Response reply = http_post(ADMIN, "{\"t\":[0.9,0,0.25]}", "/jobs/%d/predict", job);
    assert_near(listed_at(reply, "x", 0), true_spring(0.9), 1e-9);
    assert_near(listed_at(reply, "x", 2), true_spring(0.25), 1e-9);
    assert_problem(http_post(ADMIN, "{\"t\":[0.5,1.01]}", "/jobs/%d/predict", job), 422, "/t/1", "outside the domain");
    assert_problem(http_post(ADMIN, "{\"t\":[null]}", "/jobs/%d/predict", job), 422, "/t/0", "number");
    reply = http_get(ADMIN, "/jobs/%d/predictions?from=0.5&to=0.75&points=3", job);
    assert_near(listed_at(reply, "x", 1), true_spring(0.625), 1e-9);
    assert_problem(http_get(ADMIN, "/jobs/%d/predictions?to=2", job), 422, "/to", "within the domain");
}

TEST(noisy_data_give_a_band_in_every_format) {
    int job = id_of(run_job(ADMIN, "{\"preset\":\"spring-fit\",\"train\":{\"snapshot_every\":1}}"));
    Response reply = http_get(ADMIN, "/jobs/%d/predictions?points=3", job);
    assert_true(listed_at(reply, "band.x.lower", 2) < listed_at(reply, "x", 2));
    assert_true(listed_at(reply, "band.x'.upper", 2) > listed_at(reply, "x'", 2));
    Buffer row = {0};
    buffer_puts(&row, "\n8,");
    json_write_number(&row, listed_at(reply, "x", 2));
    reply = http_get(ADMIN, "/jobs/%d/predictions?points=3&format=csv", job);
    assert_contains(reply.headers, "text/csv");
    assert_contains(reply.text, "t,x,x',x_lower,x_upper,x'_lower,x'_upper,x_reference");
    assert_contains(reply.text, row.data);
    buffer_free(&row);
    reply = http_get(ADMIN, "/jobs/%d/plot.svg", job);
    const char *parts[] = {"<svg", "95% band", "reference", "collocation points", "rest = 0.500 ± 0.012"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(reply.text, parts[i]);
    assert_null(json_at(http_get(ADMIN, "/jobs/%d/predictions?step=1", job).json, "band"));
}

TEST(snapshots_show_the_network_learning) {
    int job = id_of(run_job(ADMIN, "{\"preset\":\"spring-no-physics\"}"));
    Response reply = http_get(ADMIN, "/jobs/%d/predictions?step=10", job);
    assert_int_equal(number_at(reply, "step"), 10);
    assert_int_equal(length_at(reply, "collocation"), 30);
    assert_true(fabs(listed_at(reply, "residuals.data.x", 0)) > 0.3);
    assert_near(listed_at(http_get(ADMIN, "/jobs/%d/predictions?step=1000", job), "residuals.data.x", 0), 0, 0.1);
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg?step=500", job).text, "step 500");
}

TEST(a_large_file_gives_bounded_replies_after_it_is_deleted) {
    Buffer file = {0};
    buffer_puts(&file, "<b>&time,x\n");
    for (int row = 0; row < 30000; row++)
        buffer_printf(&file, "%g,%.3f\n", row * 0.01, cos(row * 0.01));
    int dataset = upload(ADMIN, buffer_bytes(&file), NULL);
    buffer_free(&file);
    Response reply = run_job(ADMIN,
                             "{\"kind\":\"pinn\",\"equations\":[\"x'' = -x\"],\"data\":{\"dataset\":%d,"
                             "\"columns\":{\"t\":\"<b>&time\"}}}",
                             dataset);
    assert_int_equal(number_at(expect_verdict(reply, "ok"), "result.data.rows_used"), 30000);
    int job = id_of(reply);
    assert_status(http_delete(ADMIN, "/datasets/%d", dataset), 204);
    reply = http_get(ADMIN, "/jobs/%d/predictions", job);
    assert_int_equal(length_at(reply, "data.x"), 20000);
    assert_near(listed_at(reply, "data.t", 19999), 299.99, 0);
    assert_true(listed_at(reply, "t", 1) < 2 * M_PI / 16);
    assert_contains(http_get(ADMIN, "/jobs/%d/plot.svg", job).text, "&lt;b&gt;&amp;time");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_hold_the_curve_and_its_setting),
        cmocka_unit_test(series_with_gaps_share_one_table),
        cmocka_unit_test(predict_takes_any_times_in_the_domain),
        cmocka_unit_test(noisy_data_give_a_band_in_every_format),
        cmocka_unit_test(snapshots_show_the_network_learning),
        cmocka_unit_test(a_large_file_gives_bounded_replies_after_it_is_deleted),
    };
    return cmocka_run_group_tests(tests, daemon_set_up, daemon_tear_down);
}
