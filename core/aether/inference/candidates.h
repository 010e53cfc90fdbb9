// The terms that a model may gain. The evidence decides which stay.
#pragma once

#include "core/aether/dynamics/model.h"

typedef struct {
    bool field, pairs, varying;
    bool plain;     // no unusual terms
    bool still;     // none that depend on the velocity
    bool responses; // they are given
    double crowd;   // the objects that share a frame
} Menu;

// Adds the terms that the model lacks, in their coarsest useful form and with weights of zero.
void candidates_offer(ForceModel *model, const Menu *menu);

// Makes each basis finer or coarser, as the last descent found that it should be. Returns whether any grew.
bool candidates_refine(ForceModel *model);

// Whether any would.
bool candidates_are_strained(const ForceModel *model);

// Makes the field's waves finer, or adds fine ones, for detail that the coarser ones show no sign of.
bool candidates_refine_waves(ForceModel *model, int doublings);

// Puts a pull that fades with distance, or between like charges a push, in place of the pair terms.
void candidates_guess_pair_law(ForceModel *model, const Menu *menu, Coupling coupling);

// Gives the radial curves one more level, where they began coarse or the misfit is the model's own. Returns whether any
// grew.
bool candidates_sharpen(ForceModel *model);

// Adds a curve beside each inverse square that has none. Returns whether there was one.
bool candidates_soften(ForceModel *model);

// A field that was found keeps a uniform and a linear part, so that their errors count even where they seem to be zero.
void candidates_keep_essentials(ForceModel *model);

// How far a new pair term reaches: to everyone, or in a large crowd to the nearest few dozen.
double candidates_reach(const ForceModel *model, const Menu *menu);

// About how many others lie within this distance of an object.
double neighbours_within(const Space *space, const Menu *menu, double reach);
