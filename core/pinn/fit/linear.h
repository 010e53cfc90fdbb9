// A fit's linearisation as residual blocks, and its solution by orthogonal elimination.
//
// The variables are the problem's parameters, then the free components at each block's node. A block's rows touch its
// node and its run's unknowns; its link rows join it to the next node. Nodes are eliminated in turn, then each run's
// own unknowns, which leaves a small dense system in the shared ones.
#pragma once

#include "core/pinn/problem/problem.h"

// Columns: the node's free components, the run's own unknowns, the shared ones, and the residual.
typedef struct {
    int run, free;
    size_t offset;      // of its node among the variables
    bool linked;        // to the next block, whose node has every component
    double *triangle;   // [columns][columns] the R of its rows
    double *link;       // [freedom][columns] the weighted gap, as far as it depends on this block
    double *eliminated; // [free][columns + next node] its node's rows after linear_solve
} Block;

typedef struct {
    const PinnProblem *problem;
    int freedom, block_count;
    size_t size; // variables
    Block *blocks;
    const double *link_weights; // [freedom]
    double cost;                // the sum of squares of every residual
    double *own_rows;           // [run_count][per_run_count][unknown_count + 1] after linear_solve
    double *shared;             // [shared_count + 1][shared_count + 1] the same
    double *front, *carried, *rows;
} Linear;

static inline int block_columns(const Linear *linear, const Block *block) {
    return block->free + linear->problem->unknown_count + 1;
}

// Copies the blocks' run, free, offset and linked. Every run has a block, in order. Check the arena.
void linear_init(Linear *linear, const PinnProblem *problem, const Block *blocks, int count, Arena *arena);

// Adds rows to a triangle by Householder reflections. rows: [columns][stride], overwritten.
void fold_rows(double *triangle, int columns, double *rows, int count, int stride);

// Minimises |r + J step|² + Σ (damping[i] step[i])². Where fixed[i] is a number, it is that parameter's step.
// damping, step: [size]; fixed: [parameter_count]
void linear_solve(Linear *linear, const double *damping, const double *fixed, double *step);

// |r + J step|²
double linear_cost(const Linear *linear, const double *step);

// About what linear_solve costs, as in work.h.
double linear_work(const Linear *linear);

// After linear_solve: (JᵀJ + damping²)⁻¹ over each block's columns but the last, as [block][columns - 1][columns - 1].
// It is zero for the fixed parameters. NULL without memory.
double **linear_covariance(const Linear *linear, const double *fixed, Arena *arena);
