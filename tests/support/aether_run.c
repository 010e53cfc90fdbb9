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
    size_t largest = 0;
    for (size_t f = 0; f < run->tracks.frame_count; f++)
        largest = MAX(largest, (size_t)run->tracks.frames[f].row_count);
    assert_succeeds(tracks_split(&run->tracks, (double[]){0.7, 0.1, 0.2}, &by_scene, &error), error);
    assert_succeeds(scales_measure(&run->scales, &run->tracks, &error), error);
    settings_fill(&run->settings, &run->scales, &run->tracks);
    run->model = model_create(&run->settings.model, &run->scales, &error);
    assert_succeeds(run->model, error);
    run->parameters = model_parameters(run->model);
    run->trainer = trainer_create(run->model, &run->settings, &run->tracks, RUN_MAX_THREADS, &error);
    assert_succeeds(run->trainer, error);
    run->workspace = model_workspace(run->model, largest, &run->arena);
    require(run->workspace && windows_find(&run->tests, &run->tracks, PART_TEST, run->settings.horizon, &run->arena),
            "out of memory");
}

TrainerReport aether_run_steps(AetherRun *run, int64_t first, int64_t last, Team *team) {
    TrainerReport report = {0};
    Error error = {0};
    for (int64_t step = first; step <= last; step++)
        assert_succeeds(trainer_step(run->trainer, step, team, &report, &error), error);
    return report;
}

void aether_run_train(AetherRun *run) {
    aether_run_start(run);
    aether_run_steps(run, 1, run->settings.train.steps, NULL);
}

double *aether_run_forecast(AetherRun *run, const Tracks *tracks, size_t origin) {
    const size_t size = (size_t)run->settings.horizon.predict * tracks->frames[origin].row_count * tracks->dims;
    double *forecast = ARENA_NEW(&run->arena, double, 2 * size);
    require(forecast, "out of memory");
    model_forecast(run->model, run->workspace, tracks, origin, run->settings.horizon, forecast, forecast + size);
    return forecast;
}

void aether_run_free(AetherRun *run) {
    trainer_destroy(run->trainer);
    model_destroy(run->model);
    tracks_free(&run->tracks);
    arena_free(&run->arena);
}
