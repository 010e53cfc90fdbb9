// An unknown function of one or two arguments: a network with one fixed hidden layer of multiquadrics (Hardy, 1971),
//
//     f(a) = w_0 + Σ_i w_(1+i) z_i + Σ_j v_j gain_j sqrt(|z - centre_j|² + width_j²)
//     z_i = (a_i - middle_i) / reach_i
//
// Its weights are ordinary unknowns of the problem, in this order. It is analytic, and straight far from its centres.
// Each hidden unit's curvature is a bump, so the prior v_j ~ N(0, s²) on the hidden weights alone is that of a cubic
// smoothing spline, with the size s to choose by evidence.
//
// So many laws are nearly polynomials that the last few units are the monomials of the second and third degree, each
// with a size of its own. They level off beyond the range.
//
// A function starts without hidden units, as a straight line with z = a. Fit that, place the units where the
// arguments went, and derive the problem again.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/equation/expression.h"

enum { PINN_MAX_ARGUMENTS = 2 };

typedef struct {
    double centre[PINN_MAX_ARGUMENTS]; // of a monomial, its powers
    double width, gain;                // a monomial has no width

} PinnHiddenUnit;

typedef struct {
    const char *name;
    int arguments; // found by the parser
    // Where only the sum of two functions acts, the later is f(a) - f(0), and has no w_0. Found by the parser.
    bool is_zero_at_zero;
    int unit_count; // 0 until placed
    const PinnHiddenUnit *units;
    double low[PINN_MAX_ARGUMENTS], high[PINN_MAX_ARGUMENTS]; // the range visited, once placed
} PinnFunction;

static inline bool pinn_unit_is_monomial(const PinnHiddenUnit *unit) {
    return unit->width == 0;
}

static inline int pinn_function_weight_count(const PinnFunction *function) {
    return !function->is_zero_at_zero + function->arguments + function->unit_count;
}

// Spreads hidden units over the points visited, closer where those are dense. points: [count][arguments].
// False without memory.
bool pinn_function_place(PinnFunction *function, const double *points, size_t count, Arena *arena);

// What each weight multiplies at one point. basis: [weight count].
void pinn_function_basis(const PinnFunction *function, const double *point, double *basis);

// The function as a formula, whose weights are the variables from `first_weight` on.
Expression pinn_function_formula(const PinnFunction *function, const Expression *arguments, int first_weight,
                                 Expressions *pool);

// Weights that give `to` nearly the values that `from` has, whatever the units of each.
void pinn_function_carry(const PinnFunction *from, const double *weights, const PinnFunction *to, double *carried);
