// Multiple shooting (Bock and Plitt, 1984). A run is cut into segments, each marched from the components at its node.
// Data, conditions, priors and the gaps between segments are residual rows over the nodes and the unknowns.
#pragma once

#include "core/pinn/fit/minimise.h"
#include "core/pinn/fit/reading.h"
#include "core/pinn/fit/scales.h"
#include "core/pinn/windows/march.h"

// A run's first node stands at its anchor. A condition there that gives one component outright pins it, and is no row.
typedef struct {
    double anchor;
    double first, last; // the span of its data and conditions
    int free;           // components that are not pinned
    int *pins;          // [freedom] the condition that pins each, or PINN_NONE
    bool *is_pin;       // [condition_count]
    double *weights;    // [condition_count] of the others
    Jacobian conditions;
} RunPlan;

// A run's first segment also reaches back from its anchor, as far as the reach allows.
typedef struct {
    int run;
    double start, end;
    size_t offset; // of its node in x
} Segment;

// A point of the search. Start one as {0}.
typedef struct {
    Buffer segments; // in order of run and time
    Buffer x;        // of doubles: the parameters, then each node's free components
    double reach;    // only data and conditions within this time of the anchor count
    Minimum minimum;
    double chi2;      // the data's part of the cost
    double growth;    // the most that a segment magnifies a change to its node
    bool has_stalled; // its last descent ran up against a kink or a singularity, however little it had left to gain
} Path;

typedef struct Shooting {
    Arena arena;
    PinnProblem *problem;
    System system;
    Marcher marcher;
    Reader reader;
    Smoother *smoothers; // [run_count]
    Scales scales;
    RunPlan *runs;
    Jacobian *observables;
    const double *priors; // as in PinnFitOptions
    int *unknown_of;      // [parameter_count]
    double measurements;
    double unit;       // the root mean square of the series' spreads, as weighted
    size_t most_cells; // the stated limit
    bool failed;       // for want of memory

    // What a descent works with.
    bool is_draft; // as in PinnFitOptions
    double tolerance;
    double firmness;              // the weight of a gap or a missed condition, over that of a row of data
    bool follows_decay;           // as in a MarchPlan
    bool thins;                   // leaves out rows that lie close together
    size_t start_cells;           // that its start may take
    double least_damping, budget; // as in an Objective

    Path best;
    double *link_weights, *rows, *values;
    size_t *cursors;
} Shooting;

// NULL without memory.
Shooting *shooting_create(PinnProblem *problem, const double *priors, Work *work);
void shooting_destroy(Shooting *shooting);

static inline Segment *path_segments(const Path *path) {
    return (Segment *)path->segments.data;
}

static inline int path_segment_count(const Path *path) {
    return (int)(path->segments.size / sizeof(Segment));
}

static inline double *path_x(const Path *path) {
    return (double *)path->x.data;
}

static inline size_t path_size(const Path *path) {
    return path->x.size / sizeof(double);
}

static inline bool segment_is_first(const Path *path, int index) {
    return index == 0 || path_segments(path)[index - 1].run != path_segments(path)[index].run;
}

static inline bool segment_is_last(const Path *path, int index) {
    return index + 1 == path_segment_count(path) || segment_is_first(path, index + 1);
}

// Whether it has gaps or conditions among its rows.
bool path_has_joints(const Shooting *shooting, const Path *path);

// Begins a march from a segment's node to `end`, at the parameters in x. With sensitivities, its columns are the value,
// the node's free components and the run's unknowns; returns how many there are.
int shooting_begin(Shooting *shooting, const Path *path, int index, const double *x, double end, bool sensitivities);

// Gives the blocks and units of a path's variables, in the arena. False without memory.
bool shooting_objective(Shooting *shooting, const Path *path, Arena *arena, Objective *objective);

// Moves the path downhill, and fills in its minimum, chi2 and growth.
void shooting_descend(Shooting *shooting, Path *path, const Stopping *stopping);

// How many times larger a change to the node has become by the end of the marcher's cell.
double shooting_growth(const Shooting *shooting, const double *node, bool is_relative);

static inline bool shooting_is_over_budget(const Shooting *shooting) {
    return shooting->marcher.cell.work > shooting->budget;
}

// Counts work other than marching, both toward the search's budget and toward the end of a step.
static inline void shooting_spend(Shooting *shooting, double work) {
    shooting->marcher.cell.work += work;
    work_spend(shooting->marcher.work, work);
}

// The highest angular frequency that the first series would show, were its rows even; infinite without data.
double nyquist_rate(const Shooting *shooting);
