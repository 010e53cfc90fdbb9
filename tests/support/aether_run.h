// An Aether model and its trainer on some tracks, without the daemon. Anything that goes wrong fails the test.
#pragma once

#include "core/aether/forecast/score.h"
#include "core/aether/model/trainer.h"
#include "core/aether/tracks/tracks_build.h"

enum { RUN_MAX_THREADS = 3 };

// Set `tracks` and `settings`, then start it.
typedef struct {
    Tracks tracks;
    AetherSettings settings;
    Scales scales;
    Trainer *trainer;
    Model *model;
    Parameters *parameters;
    Workspace *workspace;
    Arena arena;
} AetherRun;

Tracks tracks_of(const TrackArrays *arrays);

// Splits the tracks 70/10/20, and fills the settings.
void aether_run_start(AetherRun *run);

// Takes the steps from `first` to `last`, or until it is done, and returns the last one's report.
TrainerStep aether_run_steps(AetherRun *run, int64_t first, int64_t last, Team *team);

// Starts it, and takes every step.
TrainerStep aether_run_train(AetherRun *run);

// The model as it would be after being stored and loaded.
Model *aether_run_reload(AetherRun *run);

// Positions [predict][rows][dims], then velocities, in the run's arena.
double *aether_run_forecast(AetherRun *run, const Tracks *tracks, size_t origin);

// On the test part.
Scores aether_run_score(AetherRun *run);

void aether_run_free(AetherRun *run);
