// Reads formulas of the states off a solved cell, with their sensitivities.
#pragma once

#include "core/pinn/windows/cell.h"

typedef struct {
    double *terms;   // [terms][width] of one state's derivative
    double *samples; // [width][PROGRAM_BATCH]
    int term_count;
    double polynomials[MOST_TERMS_OF_CELL][PROGRAM_BATCH]; // at the present times
    const double *times;
    int count;
} Reader;

// Check the arena.
void reader_init(Reader *reader, const System *system, int most_width, Arena *arena);

// Up to PROGRAM_BATCH times in the cell, which stay borrowed.
void reader_set_times(Reader *reader, const Cell *cell, const double *times, int count);

// Takes a derivative of a state, for any number of calls to reader_sample.
void reader_take(Reader *reader, const Cell *cell, int state, int order);

// The first `columns` columns of what was taken, at out[column * stride + time]. May write one time too many.
void reader_sample(const Reader *reader, const Cell *cell, int columns, double *out, int stride);

// Runs a program, whose parameters are set, at the times.
void reader_run(Reader *reader, const Cell *cell, Program *program);

// After reader_run on its program: one formula, as reader_sample gives a state.
void reader_formula(Reader *reader, const Cell *cell, const Jacobian *jacobian, int formula, int columns, double *out,
                    int stride);
