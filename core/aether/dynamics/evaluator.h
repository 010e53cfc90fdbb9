// The sum of a model's terms, for one thread.
#pragma once

#include "core/aether/dynamics/model.h"

typedef struct {
    const Term *term;
    const TermOperations *operations;
    size_t copy_weights;
    TermView copies[MAX_GROUPS];
    double *time_functions; // at `time`
    bool idle;              // its weights are all zero
    double time;            // that its tables were weighed for
} TermInstance;

typedef struct {
    const ForceModel *model;
    const double *scene; // [SCENE_WEIGHTS] of the scene at hand, or NULL
    TermInstance instances[MAX_TERMS];
    double *scratch; // [AXES][MAX_WEIGHTS]
} Evaluator;

// Borrows the model, whose list of terms must not change meanwhile. NULL when the arena fails.
Evaluator *evaluator_create(const ForceModel *model, const Formulas *formulas, Isa isa, Arena *arena);

// Must follow any change of the model's weights.
void evaluator_refresh(Evaluator *evaluator);

typedef struct {
    Force total;
    double field[AXES];       // for a response of 1
    double pair[AXES];        // all the pair terms
    double by_response[AXES]; // the derivative of their sum by the response
    // With a limit and slopes, the total's derivatives by that sum and by the limit's logarithm:
    double limiting[AXES][AXES], by_limit[AXES];
} BodyForce;

// The force on a body. Without `slopes`, only the values are set.
void evaluator_force(Evaluator *evaluator, const Body *body, Neighbours near, bool slopes, BodyForce *force);

// Adds the field alone, for a response of 1 and under no limit.
void evaluator_field(Evaluator *evaluator, const Body *body, bool slopes, Force *force);

// Adds the pair terms that `kinds` has a bit for.
void evaluator_pairs(Evaluator *evaluator, unsigned kinds, const Body *body, Neighbours near, bool slopes,
                     Force *force);

enum { PART_FIELD = 1 << PAIR_KIND_COUNT, PART_PAIRS = PART_FIELD - 1, ALL_PARTS = PART_FIELD | PART_PAIRS };

// The force of those parts on the first body: of the field alone, or else of the second body.
void evaluator_isolated(Evaluator *evaluator, unsigned parts, const Body *bodies, double *force);

// The same as evaluator_design, for such bodies.
void evaluator_isolated_design(Evaluator *evaluator, unsigned parts, const Body *bodies, double *rows, size_t stride);

// Sets columns WEIGHT_UNKNOWNS and on of rows [dims][stride]: the derivative of those parts by each weight.
void evaluator_design(Evaluator *evaluator, unsigned parts, const Body *body, Neighbours near, double *rows,
                      size_t stride);

// Sets rows [AXES][SCENE_WEIGHTS] to the field's derivative by the scene's weights, for a response of 1.
void evaluator_scene_design(Evaluator *evaluator, const Body *body, double rows[AXES][SCENE_WEIGHTS]);

// The squared force of these parts on a moving object from one at rest, both with factors of 1.
double evaluator_squared_pull(Evaluator *evaluator, unsigned parts, int receiver, int sender, double distance);
