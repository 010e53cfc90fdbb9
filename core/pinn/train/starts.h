// The starting points to try, likeliest first: an earlier fit, the user's guesses, values matched to several sketches
// of the data, and then values of the right size at random.
#pragma once

#include "core/pinn/train/descent.h"
#include "core/pinn/train/gap.h"
#include "core/pinn/train/guesses.h"

enum { MOST_QUEUED = 32 };

typedef struct {
    Guess guess;
    UnknownSet pinned; // as in Descent
} Start;

typedef struct {
    Arena arena;
    Fit *fit;
    Roles roles;
    size_t max_windows;
    bool has_hidden_state, has_gap;
    Gap gap;
    double levels[PINN_MAX_STATES]; // of the states without data
    PinnNetwork *earlier;           // an earlier fit's curve, until it has been tried
    Guess given;                    // NAN where neither the user nor an earlier fit gave a value

    double sketch_cost; // of the data under the first sketch
    double best_cost;   // and under the best fit so far, or 0; the search sets this
    Guess best;         // and these
    int view;           // how many sketches have been drawn
    Arena view_arena;
    PinnNetwork *sketch;
    Matching matching;
    UnknownSet unmatched; // those that appear only beside hidden states
    Start queue[MOST_QUEUED];
    Guess sized;
    int queued, taken, random_count;
    Guess remembered[MOST_QUEUED];
    int remembered_count;
} Starts;

// Fits span `start` to `end`. `curve` and `unknowns` are an earlier fit's, or NULL. False without memory; free it
// either way.
bool starts_init(Starts *starts, Fit *fit, double start, double end, const PinnCurve *curve, const double *unknowns);
void starts_free(Starts *starts);

// Sets the fit, and the descent's options, to the next start, if one is `found`. Without random starts,
// also skips values like those already tried. False without memory.
bool starts_next(Starts *starts, int most_random, Descent *descent, bool *found);

// Readies the fit for a descent from a network, which it takes over. False without memory, which NULL stands for.
bool starts_begin(Starts *starts, PinnNetwork *network, const Guess *guess, double weight);

// Whether every start from the first sketch has been handed out.
bool starts_tried_likeliest(const Starts *starts);

// Whether the cost is apt to have false minima that look almost as good as the true one.
bool starts_are_doubtful(const Starts *starts);

// The width of cell that suits the data, as a count across a span.
size_t cells_for(double frequency, double span, size_t max_windows);
