// The search among candidates, for suggestions and for a `?` alike. At a fit with some of them, every candidate is one
// more column of the linearisation, and so every subset has a predicted score. The best is fitted, and the same is
// done there, until the best subset is the one in hand.
#pragma once

#include "core/pinn/noise/study.h"
#include "core/pinn/terms/candidates.h"
#include "core/pinn/terms/subsets.h"

enum { MOST_NOISE_MODELS = 8, MOST_TRIED = 24 };

// A fit with a subset of the candidates.
typedef struct {
    Arena arena;
    Subset subset;                 // with its score as fitted
    int unknowns[SUBSET_MAX_SIZE]; // of its members
    FitPoint point;
    const PinnFit *fit; // or NULL, under a force
    NoiseStudy *study;  // the same
    Forced *forced;     // or NULL, without one
    bool is_given_up;   // its fit took more than its allowance
    bool is_borrowed;   // the problem, the fit and the study are someone else's
    // From trial_screen
    Evidence models[MOST_NOISE_MODELS];
    int white_model; // the first without any pattern
    SubsetSearch scores;
    Ranking ranking;
} Trial;

typedef struct TermSearch {
    FitPoint base; // the problem without any candidate, and its priors
    const Candidates *candidates;
    double (*penalty)(const struct TermSearch *search, const Candidate *candidate); // these four as in a SubsetSearch
    double (*clash)(const Candidate *a, const Candidate *b);                        // in either order

    double entry;
    int largest;
    double novelty; // the least share of a candidate's squares that the other columns must leave
    int most_fits;
    bool is_frugal; // finer points are left to the next job
    Error *error;
    // The rest starts at zero.
    Arena arena;
    PinnProblem *all; // with every candidate
    int *unknowns;    // [candidates], of those in it
    double *penalties, *clashes;
    Subset tried[MOST_TRIED];
    int tried_count;
} TermSearch;

// Where a fit starts. `from` may be NULL, or give all but the coefficients.
typedef struct {
    const Trial *from;
    const double *coefficients; // [subset size]
    const PinnCurve *curves;
    PinnEffort effort;
    bool is_fresh; // the problem's own unknowns start from their guesses
} TrialStart;

// Prices the candidates and sets `all`, unless such a problem would pass a limit. Call it again after adding
// candidates. False without memory.
bool search_list_all(TermSearch *search);

// These fail only without memory. A trial that cannot be fitted or scored has an infinite score. Free it either way.
bool trial_fit(TermSearch *search, const Subset *subset, const TrialStart *start, Trial *trial);
// For a model changed in any other way, with no subset. Without `from`, it is fitted afresh.
bool trial_fit_source(TermSearch *search, const PinnSource *source, const Trial *from, Trial *trial);
bool trial_screen(TermSearch *search, Trial *trial);
// From a screened trial, to the best that can be reached.
bool search_descend(TermSearch *search, Trial *trial);

typedef struct {
    NoiseModel model;
    bool has_pattern;
    double penalty; // to add to its deviance
} Rung;

// The noise models under which to weigh a change: the chosen ones, and weaker ones, since a change that is right takes
// away what they explained. They borrow the study's rows set aside. Returns how many, or 0 without memory.
int noise_ladder(const NoiseStudy *study, Rung rungs[MOST_NOISE_MODELS], Arena *arena);

// The regression of a trial's best noise model, at its point. NULL without memory.
const Regression *trial_regression(Trial *trial);

bool trial_is_fitted(const Trial *trial);
void trial_move(Trial *to, Trial *from);
void trial_free(Trial *trial);
void search_free(TermSearch *search);
