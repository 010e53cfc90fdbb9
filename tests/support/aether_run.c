#include "tests/support/aether_run.h"

#include "tests/support/test.h"

Tracks tracks_of(const TrackArrays *arrays) {
    Tracks tracks = {0};
    Error error = {0};
    assert_succeeds(tracks_from_arrays(&tracks, arrays, &(Thinning){0}, &error), error);
    return tracks;
}

void aether_run_start(AetherRun *run) {
    Error error = {0};
    bool by_scene;
    assert_succeeds(tracks_split(&run->tracks, (double[]){0.7, 0.1, 0.2}, &by_scene, &error), error);
    assert_succeeds(scales_measure(&run->scales, &run->tracks, &error), error);
    settings_fill(&run->settings, &run->scales, &run->tracks);
    run->trainer = trainer_create(&run->settings, &run->scales, &run->tracks, NULL, RUN_MAX_THREADS, &error);
    assert_succeeds(run->trainer, error);
    run->model = trainer_model(run->trainer);
    run->parameters = model_parameters(run->model);
    run->workspace = workspace_create(run->model);
    require(run->workspace, "out of memory");
}

TrainerStep aether_run_steps(AetherRun *run, int64_t first, int64_t last, Team *team) {
    TrainerStep report = {0};
    Error error = {0};
    for (int64_t step = first; step <= last && !report.done; step++) {
        report = (TrainerStep){.step = step};
        assert_succeeds(trainer_step(run->trainer, team, &report, &error), error);
    }
    return report;
}

TrainerStep aether_run_train(AetherRun *run) {
    aether_run_start(run);
    return aether_run_steps(run, 1, run->settings.train.steps, NULL);
}

Model *aether_run_reload(AetherRun *run) {
    Error error = {0};
    NamedArrays arrays;
    require(model_export(run->model, &run->arena, &arrays), "out of memory");
    Model *model = model_import(&run->settings.model, &run->scales, &arrays, &error);
    assert_succeeds(model, error);
    parameters_copy(model_parameters(model), run->parameters);
    return model;
}

static bool forecast(void *context, int member, size_t origin, double *positions, double *velocities) {
    (void)member;
    const AetherRun *run = context;
    return model_observe(run->workspace, &run->tracks, origin, run->settings.horizon.observe) &&
           model_forecast(run->workspace, run->settings.horizon.predict, NULL, positions, velocities);
}

double *aether_run_forecast(AetherRun *run, const Tracks *tracks, size_t origin) {
    const Horizon horizon = run->settings.horizon;
    const size_t size = (size_t)horizon.predict * tracks->frames[origin].row_count * tracks->dims;
    double *numbers = ARENA_NEW(&run->arena, double, 2 * size);
    require(numbers && model_observe(run->workspace, tracks, origin, horizon.observe) &&
                model_forecast(run->workspace, horizon.predict, NULL, numbers, numbers + size),
            "out of memory");
    return numbers;
}

Scores aether_run_score(AetherRun *run) {
    Error error = {0};
    Windows windows;
    Scores scores;
    require(scored_windows_find(&windows, &run->tracks, run->settings.horizon, &run->arena), "out of memory");
    assert_succeeds(
        scores_measure(&scores, &run->tracks, &windows, &(Forecaster){forecast, run}, NULL, &run->arena, &error),
        error);
    return scores;
}

void aether_run_free(AetherRun *run) {
    workspace_destroy(run->workspace);
    trainer_destroy(run->trainer);
    tracks_free(&run->tracks);
    arena_free(&run->arena);
}
