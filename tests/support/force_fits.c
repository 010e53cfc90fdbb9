#include "tests/support/force_fits.h"

#include "core/aether/tracks/split.h"

Tracks split_tracks(const TrackArrays *arrays) {
    Tracks tracks = {0};
    Error error = {0};
    bool by_scene;
    assert_succeeds(tracks_from_arrays(&tracks, arrays, &(Thinning){0}, &error), error);
    assert_succeeds(tracks_split(&tracks, (double[]){0.7, 0.1, 0.2}, &by_scene, &error), error);
    return tracks;
}

ForcesArrays exported(const Forces *forces, Arena *arena) {
    ForcesArrays arrays;
    require(forces_export(forces, arena, &arrays), "out of memory");
    return arrays;
}

Forces *copy_of(const Forces *forces) {
    Arena arena = {0};
    Error error = {0};
    const ForcesArrays arrays = exported(forces, &arena);
    Forces *copy = forces_import(&arrays, NULL, &error);
    assert_succeeds(copy, error);
    arena_free(&arena);
    return copy;
}

static ForceFit *new_fit(const Tracks *tracks) {
    Error error = {0};
    ForceFit *fit = force_fit_create(tracks, &(ForceOptions){.pairs = true}, NULL, &error);
    assert_succeeds(fit, error);
    return fit;
}

ForceFit *fit_to(const Tracks *tracks, Team *team, bool interrupted) {
    ForceFit *fit = new_fit(tracks);
    for (int step = 1; step <= FORCE_FIT_STEPS; step++) {
        Error error = {0};
        double loss;
        if (interrupted) {
            Forces *checkpoint = copy_of(force_fit_model(fit));
            force_fit_destroy(fit);
            fit = new_fit(tracks);
            force_fit_restore(fit, checkpoint);
        }
        assert_succeeds(force_fit_step(fit, step, 0, team, &loss, &error), error);
    }
    return fit;
}

void study_run(Study *study, Tracks tracks) {
    Error error = {0};
    study->tracks = tracks;
    study->fit = fit_to(&study->tracks, NULL, false);
    study->forces = force_fit_model(study->fit);
    forces_summarize(study->forces, &study->summary);
    assert_succeeds(forces_judge(study->forces, &study->tracks, NULL, &study->judgement, &error), error);
}

void study_free(Study *study) {
    force_fit_destroy(study->fit);
    tracks_free(&study->tracks);
}
