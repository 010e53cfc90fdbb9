// One term of the force: a small table of functions for each kind, as a LAMMPS pair style is.
//
// Everything here is in the model's units: positions have a spread of 1 about 0, and a frame lasts 1. Vectors always
// have AXES components, which are zero beyond the space's dimensions.
#pragma once

#include "core/aether/terms/kinds.h"
#include "core/kernels/kernels.h"

enum { AXES = TRACKS_MAX_DIMS, MAX_STATE = 2 * AXES, MAX_GROUPS = 8, LAST_RANK = 1 };

// What the data fix about a model before anything is fitted.
typedef struct {
    int dims, order;                   // order: 1 when overdamped, 2 when inertial
    double origin[AXES], length, dt;   // the model's origin and units, in the data's
    double box[AXES];                  // periods, or 0
    double low[AXES], high[AXES];      // nearly all positions lie between these
    double speed, mean_velocity[AXES]; // the RMS of one component of the velocity, and its mean
    double force;                      // the typical size of one component of the force, noise included
    double closest, diameter;          // of near approaches and of the farthest pair; 0 when objects are alone
    double wall;                       // hard cores keep objects further apart than this; else it is 0
    int packed;                        // objects lie as close as in a fluid, where forces between them swamp the field
    double start, duration;            // of the times seen
    int class_count, group_count;      // at least 1. Beyond MAX_GROUPS, neighbouring classes share a group
    int group[TRACKS_MAX_CLASSES];     // of each class
    double contrast[TRACKS_MAX_CLASSES]; // a number of order 1 for each class, such as its charge
} Space;

static inline bool space_has_hard_cores(const Space *space) {
    return space->wall > space->closest / 2;
}

static inline bool space_has_contrast(const Space *space) {
    return space->contrast[0] != 0 || space->contrast[space->class_count - 1] != 0;
}

typedef struct {
    double position[AXES], velocity[AXES];
    double position_blur[AXES], velocity_blur[AXES]; // the variances that forces are averaged over
    double time;
    double response, strength;
    double charge; // its strength where that is given, and else its response
    int class_index;
    int factor; // its place among the scene's factors, or -1
} Body;

// Another body, or a periodic image of one, as a body sees it.
typedef struct {
    double offset[AXES], squared; // to it, and the squared length of that
    const Body *body;
} Neighbour;

typedef struct {
    const Neighbour *items;
    size_t count;
} Neighbours;

typedef struct {
    double value[AXES];
    double slope[AXES][MAX_STATE]; // by the body's own position, then from column AXES by its velocity
    double spread[AXES][AXES];     // the covariance that the other bodies' blur gives it
} Force;

typedef enum {
    TERM_POLYNOMIAL,
    TERM_SPEED,
    TERM_WAVES,
    TERM_SOURCES,
    TERM_FIELD_FORMULA,
    TERM_PAIR_CURVE,
    TERM_PAIR_FORMULA,
    TERM_INVERSE_SQUARE,
    TERM_KIND_COUNT,
} TermKind;

// The variants of polynomials and waves: what a scalar function f of position becomes.
typedef enum {
    SHAPE_GRADIENT,    // ∇f
    SHAPE_CIRCULATING, // what gradients leave out
    SHAPE_DRAG,        // f v
    SHAPE_TURN,        // f v, turned in each plane, as by a magnetic field
    SHAPE_SHEAR,       // f times a symmetric, traceless matrix on v: drag that differs by direction
    SHAPE_COUNT,
} FieldShape;

typedef enum {
    COUPLING_SHARED,   // the same for every class
    COUPLING_CONTRAST, // times the class's contrast; in a pair, both classes'
    COUPLING_EACH,     // other weights for each group of classes; in a pair, for each two groups
    COUPLING_CHARGE,   // pairs alone: times one's response and the other's charge, in place of the other's strength
    COUPLING_COUNT,
} Coupling;

// A weight's prior is normal about 0, with log variance base + θ₀ - Σ θₖ decayₖ. The θ are its term's, and θₖ ≥ 0.
enum { SPATIAL_DECAYS = 3, DECAYS = SPATIAL_DECAYS + 2, HYPERPARAMETERS = 1 + DECAYS };

typedef struct {
    double base, decay[DECAYS];
    bool free; // no prior at all: its variance only bounds a step
} WeightPrior;

typedef struct {
    TermKind kind;
    int variant;   // a FieldShape, a PairKind, or a power of the speed
    int size;      // a degree, or a number of waves, levels or sources
    int harmonics; // when not 0, the term is multiplied by a cosine and a sine of time at this many frequencies
    Coupling coupling;
    int rank;     // of a candidate: it is heard only after those of lower ranks. 0 once it is in the model
    int kept;     // it stays under the prior that it has, whatever the evidence
    double reach; // of a pair term
    double hyper[HYPERPARAMETERS]; // θ
    double strain, time_strain;    // how much the data want finer detail: above 1 they do, and near 0 they want less
    size_t first;                  // where its weights lie: [time functions][copies][runs][run length]
} Term;

typedef struct Formulas Formulas;

// What a term's functions are given. `table` is the kind's own, and belongs to one thread.
typedef struct {
    const Space *space;
    const Term *term;
    void *table;
} TermView;

typedef struct {
    const char *name;
    bool pair;

    // One copy has runs × length weights. A larger `size` lengthens each run, and leaves its first weights their
    // meaning.
    size_t (*runs)(const Space *space, const Term *term);
    size_t (*length)(const Space *space, const Term *term);

    // Sets priors [weights]. NULL when the weights are the formulas' unknowns, which belong to no one term.
    void (*priors)(const TermView *view, WeightPrior *priors);

    // A table for one copy, or NULL when the arena fails; then its weights.
    void *(*declare)(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena);
    void (*weigh)(const TermView *view, const double *weights);

    // Adds to the value, and with `slopes` to the rest. A field term ignores the neighbours.
    void (*forward)(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force);

    // Sets rows [dims][stride]: the derivative of the force by each weight.
    void (*design)(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride);
} TermOperations;

extern const TermOperations POLYNOMIAL_TERM, SPEED_TERM, WAVES_TERM, SOURCES_TERM, FIELD_FORMULA_TERM, PAIR_CURVE_TERM,
    PAIR_FORMULA_TERM, INVERSE_SQUARE_TERM;

const TermOperations *term_operations(const Term *term);

static inline bool term_is_pair(const Term *term) {
    return term_operations(term)->pair;
}

static inline bool term_is_formula(const Term *term) {
    return term_operations(term)->priors == NULL;
}

bool term_depends_on_velocity(const Term *term);

// Whether they differ in size, reach and prior alone.
bool terms_alike(const Term *one, const Term *other);

static inline size_t term_time_functions(const Term *term) {
    return term->harmonics > 0 ? 2 * (size_t)term->harmonics : 1;
}

static inline size_t term_copies(const Space *space, const Term *term) {
    return term->coupling == COUPLING_EACH ? (size_t)space->group_count : 1;
}

size_t term_copy_weights(const Space *space, const Term *term);
size_t term_weights(const Space *space, const Term *term);

// Sets functions [term_time_functions].
void term_time_basis(const Space *space, const Term *term, double time, double *functions);

// Sets priors [term_weights]. Not for formulas.
void term_priors(const TermView *view, WeightPrior *priors);

static inline double prior_log_variance(const WeightPrior *prior, const double *hyper) {
    double sum = prior->base + hyper[0];
    for (int k = 0; k < DECAYS; k++)
        sum -= hyper[1 + k] * prior->decay[k];
    return sum;
}

static inline double dot(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline Neighbour neighbour_of(const Body *body, const Body *other) {
    Neighbour neighbour = {.body = other};
    for (int axis = 0; axis < AXES; axis++)
        neighbour.offset[axis] = other->position[axis] - body->position[axis];
    neighbour.squared = dot(neighbour.offset, neighbour.offset);
    return neighbour;
}

static inline double square(double x) {
    return x * x;
}

// For kinds whose copies are one run.
size_t single_run(const Space *space, const Term *term);

// For kinds whose weights share one prior variance.
void equal_priors(const TermView *view, WeightPrior *priors);

// For kinds whose table is a copy of the weights.
void *declare_plain_table(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena);
void weigh_plain_table(const TermView *view, const double *weights);
