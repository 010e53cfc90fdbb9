// What a Forces is made of.
#pragma once

#include "core/aether/dynamics/model.h"
#include "core/aether/inference/forces.h"

// The RMS of one part of the force over the data, and what is known of its error.
typedef struct {
    double size;
    double error;      // the RMS of its standard error
    double unresolved; // the RMS of what the residuals show it to lack, which every standard error includes
} PartError;

// Doubles alone. Forces are in the model's units.
typedef struct {
    PartError field, pair;
    double pair_span[2];
    double noise_scale;    // the innovations' variance over what the noise weights make it
    double inflation;      // of the posterior's standard deviations
    double formula_misfit; // how far learned terms stand from the formulas, as a share, when they fit clearly better
    double cut_short;      // 1 when the pair law reaches further than could be followed
    double searched_rows;  // the most that the search for terms has settled on
    double loss;           // minus the log-likelihood of a row
} Findings;

struct Forces {
    ForceModel model;
    Findings findings;
    Formulas *formulas; // or NULL
    float *factor;      // of the posterior, as posterior_pack sets it; NULL before there is one
};

// With no model yet. NULL after setting the error.
Forces *forces_create(const FormulaSource *formulas, int dims, Error *error);
