// Force fits in tests. Each call fails the test rather than return an error.
#pragma once

#include "core/aether/inference/forces.h"
#include "core/aether/tracks/tracks_build.h"
#include "tests/support/test.h"

// With the default split.
Tracks split_tracks(const TrackArrays *arrays);

ForcesArrays exported(const Forces *forces, Arena *arena);
Forces *copy_of(const Forces *forces);

// With `interrupted`, each step is taken by a new fit, from the last one's exported model.
ForceFit *fit_to(const Tracks *tracks, Team *team, bool interrupted);

typedef struct {
    Tracks tracks;
    ForceFit *fit;
    const Forces *forces;
    ForcesSummary summary;
    ForceJudgement judgement;
} Study;

// Fits and judges. Takes ownership of the tracks.
void study_run(Study *study, Tracks tracks);
void study_free(Study *study);
