// Descends from one start after another until a fit is convincing or the effort is spent, and keeps the best.
#pragma once

#include "core/pinn/train/outcome.h"
#include "core/pinn/train/starts.h"
#include "core/pinn/uncertainty.h"

enum { MOST_MINIMA = 32 };

// A walk among the frequencies that put a drive in step with the data.
typedef struct {
    int stride;   // in half turns of its phase; 0 when the walk is over
    int tried;    // at this stride
    bool walking; // the descent in progress is part of it
} Comb;

typedef struct {
    Fit fit; // the descent in progress, and the best one once done
    Starts starts;
    Descent descent;
    KeptFit best;
    Outcome minima[MOST_MINIMA]; // the latest that were reached
    int minimum_count;
    double tolerance;
    double first_work, first_sweep; // what the first descent took, and its first iteration
    int steps, descents;
    int repeats; // descents that led to the best minimum again
    int slips;   // still to try from the best: one cycle more in the gap, and one fewer
    Comb comb;
    bool slipping, descending, done;
} Search;

// A Search must not move after this. These are false without memory; free it either way.
bool search_init(Search *search, PinnProblem *problem, double tolerance, const PinnCurve *earlier_curve,
                 const double *earlier_unknowns);
bool search_step(Search *search);
void search_free(Search *search);

// Marks as undetermined the unknowns that differ, by far more than their errors, in a minimum nearly as good as the
// best.
void search_note_rivals(const Search *search, PinnUncertainty *uncertainty);

// Does the same for a frequency or a divisor whose term has vanished, such as the frequency of a drive of no strength.
void search_note_idle(const Search *search, PinnUncertainty *uncertainty);
