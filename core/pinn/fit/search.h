// The search for the best minimum: a guess, gradient matching, then seeded starts and neighbours under one budget.
#pragma once

#include "core/pinn/fit/matching.h"
#include "core/pinn/fit/path.h"
#include "core/pinn/fit/starts.h"

enum { MOST_CANDIDATES = 12 };

typedef struct {
    Path path;
    int visits;     // descents that ended here
    bool is_chosen; // the user's guess led here
} Candidate;

typedef struct {
    Arena arena;
    Shooting *shooting;
    const PinnFitOptions *options;
    void (*report)(void *context, const Path *best);
    void *context;
    Starts starts;
    Matching matching;
    const PinnCurve *curves; // [run_count] through the data
    double noise_cost;       // what the scatter of neighbouring rows alone would cost
    bool is_plain;           // gradient matching sees every equation, and has one minimum
    int next_neighbour;
    int count;
    Candidate candidates[MOST_CANDIDATES + 1]; // rough minima, best first
    Path fallback;                             // the first start, for when nothing can be solved
} Search;

// Set `shooting`, `options` and the report first. Notes a lack of memory in `shooting->failed`.
void search_run(Search *search);
void search_release(Search *search);
