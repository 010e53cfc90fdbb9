// Best-subset regression on Gram matrices, by beam search.
#pragma once

#include "core/base/arena.h"

enum { SUBSET_MAX_SIZE = 32, RANKED_SUBSETS = 24 };

typedef struct {
    int size;
    int members[SUBSET_MAX_SIZE]; // ascending
    double score;                 // a deviance, with the members' penalties
} Subset;

// The candidates and the residual under one model of the noise, with all else projected out.
typedef struct {
    double *gram;    // [count + 1][count + 1], the residual last
    double *floors;  // [count]: a candidate with less than this left on the diagonal says nothing new
    double deviance; // with no candidate
    double freedom;  // the same
} Evidence;

// A subset's score is the least over the models of: deviance + freedom * log(the share of the residual that it leaves).
typedef struct {
    int count, model_count;
    Evidence *models;
    const double *penalties; // [count]
    const double *clashes;   // [count][count], a further penalty on each pair; or NULL
    double entry;            // a further penalty on any subset but the empty one
    int largest;             // size to try
} SubsetSearch;

typedef struct {
    int count;
    Subset items[RANKED_SUBSETS]; // best first
} Ranking;

// False without memory.
bool subsets_rank(const SubsetSearch *search, Ranking *ranking);

// Infinite if its members depend on each other. coefficients: [subset->size], under its best model; or NULL.
double subset_score(const SubsetSearch *search, const Subset *subset, double *coefficients);

// Takes a residual that was left by a subset with these coefficients back to what it would be without it.
void evidence_undo(Evidence *evidence, int count, const Subset *subset, const double *coefficients);

bool subset_equals(const Subset *a, const Subset *b);
// Whether all of `part` is in `whole`.
bool subset_contains(const Subset *whole, const Subset *part);
