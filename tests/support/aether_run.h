// An Aether model and its trainer on some tracks, without the daemon. Anything that goes wrong fails the test.
#pragma once

#include "core/aether/tracks/tracks_build.h"
#include "core/aether/train/trainer.h"

enum { RUN_MAX_THREADS = 3 };

// Set `tracks` and `settings`, then start it.
typedef struct {
    Tracks tracks;
    AetherSettings settings;
    Scales scales;
    Model *model;
    Parameters *parameters;
    Trainer *trainer;
    Workspace *workspace;
    Windows tests;
    Arena arena;
} AetherRun;

Tracks tracks_of(const TrackArrays *arrays);

// Splits the tracks 70/10/20, and fills the settings.
void aether_run_start(AetherRun *run);

// Takes the steps from `first` to `last`, and returns the last one's report.
TrainerReport aether_run_steps(AetherRun *run, int64_t first, int64_t last, Team *team);

// Starts it, and takes every step.
void aether_run_train(AetherRun *run);

// Positions [predict][rows][dims], then velocities, in the run's arena.
double *aether_run_forecast(AetherRun *run, const Tracks *tracks, size_t origin);

void aether_run_free(AetherRun *run);
