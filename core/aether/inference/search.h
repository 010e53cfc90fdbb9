// The search for a model's terms.
#pragma once

#include "core/aether/inference/candidates.h"
#include "core/aether/inference/gauss_newton.h"
#include "core/aether/inference/patterns.h"
#include "core/aether/inference/space.h"

typedef struct {
    Workbench bench;
    Menu menu;
    TrackScales scales;
    Segments all; // that may be fitted to
    bool dynamic; // the field differs from scene to scene
    uint64_t seed;
} Search;

// A model, and its merit on the sample at hand.
typedef struct {
    ForceModel model;
    Merit merit;
} Candidate;

extern const Descent EXPLORING;
enum { CLEAR_GAIN = 10 }; // nats

// With no terms, and about the noise that it would then have.
void search_blank_model(const Search *search, int order, ForceModel *model);

// Offers every term, and fits those that stay.
Merit search_offer(Search *search, ForceModel *model, const Segments *sample);

// Offers the plain pair terms afresh, in place of those that made up for what the field lacked.
void search_offer_pairs(const Search *search, ForceModel *model);

// Fits the trial, and takes it in place of the best if it gains this many nats. Returns whether it did.
bool search_try(Search *search, Candidate *best, ForceModel *trial, const Segments *sample, double margin);

// Refines the bases, and offers again, until that gains no more.
void search_grow(Search *search, Candidate *best, const Segments *sample, int rounds);

// A first model of the dynamics asked for, or of those that the data choose.
void search_dynamics(Search *search, DynamicsKind dynamics, const Segments *sample, Candidate *best);

// Leaves out the neighbours at distances where the pair law has come to nothing.
void search_shorten_reach(Search *search, ForceModel *model);

// Makes the radial curves finer while that gains.
void search_sharpen(Search *search, Candidate *best, const Segments *sample);

// Lengthens the pair law's reach while that gains. Returns whether it stopped only because of the cost.
bool search_reach(Search *search, Candidate *best, const Segments *sample);

// ---- source_search.c ----

bool search_may_have_sources(const Search *search, const ForceModel *model);
void search_sources(Search *search, Candidate *best, const Segments *sample, int rounds);
void search_few_sources(Search *search, Candidate *best, const Segments *sample);

// ---- limit_search.c ----

bool search_may_have_limit(const ForceModel *model);

// Tries what may bound an inverse square: a limit on the total force, or a softened core of its own.
void search_bounds(Search *search, Candidate *best, const Segments *sample);

// Tries inverse squares alone, in place of a curve, where that has been led astray by violent encounters.
void search_inverse_squares(Search *search, Candidate *best, const Segments *sample);

// ---- factor_search.c: the sample's factors live in `arena` ----

// Makes the field dynamic; and later lets each scene have a linear part of its own.
void search_scenes(Search *search, Candidate *best, const Segments *sample, Arena *arena);
void search_scene_slopes(Search *search, Candidate *best, const Segments *sample);

// Starts the model afresh if the field pushes some objects one way and some the other.
void search_signs(Search *search, Candidate *best, const Segments *sample, Arena *arena);

// Whether the residuals depend on the object. Sets the patterns that show it.
bool search_objects_differ(Search *search, const ForceModel *model, const Segments *sample, Patterns *patterns);

// Tries the responses and strengths that the patterns in the best model's residuals point to.
void search_factors(Search *search, Candidate *best, const Segments *sample, Patterns patterns, Arena *arena);

// One heavy body that hardly moves looks like a field, so unequal strengths get a hearing without any field too.
bool search_may_hide_a_star(const Search *search, const ForceModel *model);
void search_star(Search *search, Candidate *best, const Segments *sample, Arena *arena);

// ---- formula_search.c ----

void search_adopt_formulas(Search *search, ForceModel *model, const Segments *sample);

// The share by which learned terms would change the formulas' forces, or 0 when the tracks do not call for that.
double search_contradiction(Search *search, const Candidate *fitted, const ForceModel *learned, const Segments *sample);
