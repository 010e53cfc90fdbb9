// A model of the forces: a list of terms, their weights, and the noise. It is plain data, and is copied by assignment.
#pragma once

#include "core/aether/terms/term.h"

enum { MAX_TERMS = 96, MAX_WEIGHTS = 2400 };

// The weights that every model starts with. Variances are in the model's units.
enum {
    WEIGHT_DIFFUSION,                           // along each axis
    WEIGHT_OWN_ERROR = WEIGHT_DIFFUSION + AXES, // more diffusion, times the squared force over the typical one
    WEIGHT_TRACKER,                             // a variance along each axis; an open shutter makes it negative
    WEIGHT_VELOCIMETER = WEIGHT_TRACKER + AXES, // the variance of given velocities
    NOISE_WEIGHTS,
    WEIGHT_LAG = NOISE_WEIGHTS, // frames by which given velocities trail the positions
    WEIGHT_LIMIT,               // the logarithm of the limit on the force
    WEIGHT_UNKNOWNS,            // of the formulas; the terms' weights follow
};

// How a dynamic field differs from scene to scene: F(x) = gain × field(x - centre) + a uniform and a linear part.
enum {
    SCENE_CENTRE,
    SCENE_GAIN = SCENE_CENTRE + AXES, // less 1
    SCENE_UNIFORM,
    SCENE_LINEAR = SCENE_UNIFORM + AXES,
    SCENE_WEIGHTS = SCENE_LINEAR + AXES * AXES,
};

typedef struct {
    double mean, variance;
} Normal;

typedef struct {
    Space space;
    int uses_velocities; // given velocities are observations
    int limited;         // the total force has a limit
    double tail;         // the degrees of freedom of the innovations' Student distribution
    double jumps;        // the share of the rows that were too far from their prediction to believe
    double own_share;    // of the variance where the forces act, that is the model's own error
    double temper;       // how many rows tell as much as one independent row would: at least 1

    // What is inferred for each object or scene has a prior here, and nothing else has a variance.
    Normal response, strength, scene[SCENE_WEIGHTS];
    int either_sign; // a response is as likely negative as positive, and its prior is that of its size

    size_t term_count, unknown_count, weight_count;
    Term terms[MAX_TERMS];
    double weights[MAX_WEIGHTS];
} ForceModel;

// With no forces and no noise.
void force_model_init(ForceModel *model, const Space *space, size_t unknown_count);

// Adds a term with weights of zero or, if the model has one alike, gives that one the new size. Returns the term, or
// NULL when there is no room or it would have no weights.
Term *force_model_set_term(ForceModel *model, const Term *term);
void force_model_remove_term(ForceModel *model, size_t index);

// The model's term that is like this one, or NULL.
const Term *force_model_find(const ForceModel *model, const Term *like);

// Multiplies a term's force by a factor, unless it is a formula.
void force_model_scale(ForceModel *model, Term *term, double factor);

// Whether its weights are all zero.
bool force_model_is_idle(const ForceModel *model, const Term *term);

// Whether that holds of every term.
bool force_model_is_blank(const ForceModel *model);

// Removes all the pair terms, or all the field's.
void force_model_remove_part(ForceModel *model, bool pairs);
bool force_model_has_part(const ForceModel *model, bool pairs);

bool force_model_has_kind(const ForceModel *model, TermKind kind);

// The farthest that any pair term reaches, or 0.
double force_model_reach(const ForceModel *model);

bool force_model_is_dynamic(const ForceModel *model);

static inline bool force_model_has_factors(const ForceModel *model) {
    return model->response.variance > 0 || model->strength.variance > 0 || force_model_is_dynamic(model);
}

// The prior of a response whose sign is not known.
static inline Normal force_model_response(const ForceModel *model) {
    const Normal prior = model->response;
    return model->either_sign ? (Normal){.variance = square(prior.mean) + prior.variance} : prior;
}

// The numbers in one observation.
static inline int force_model_observed(const ForceModel *model) {
    return model->space.dims * (model->uses_velocities ? 2 : 1);
}

// What takes a force in the model's units to the data's.
static inline double force_unit(const Space *space) {
    return space->length / (space->order == 2 ? square(space->dt) : space->dt);
}

static const double NOISE_FLOOR = 7e-4; // of the typical force

// The standard deviation of what one frame says about a force: where there is none, and where it is typical.
double force_model_base_noise(const ForceModel *model);

static inline double force_model_noise(const ForceModel *model) {
    return sqrt(square(force_model_base_noise(model)) + 2 * model->weights[WEIGHT_OWN_ERROR]);
}

// The model's own error as a share of the force, less what a fit to noise alone would make it.
static inline double force_model_own_error(const ForceModel *model) {
    return model->own_share * sqrt(2 * model->weights[WEIGHT_OWN_ERROR]) / model->space.force;
}

// Whether the noise is so slight that the filter's uncertainty changes nothing.
static inline bool force_model_is_exact(const ForceModel *model) {
    return force_model_noise(model) < 0.02 * model->space.force;
}

// Whether one frame's noise swamps the forces.
static inline bool force_model_is_noisy(const ForceModel *model) {
    return force_model_noise(model) > 0.8 * model->space.force;
}

// Whether so many rows jump that the model must lack something sharp.
static inline bool force_model_is_rough(const ForceModel *model) {
    return model->jumps > 0.02;
}

// Whether the misfit lies mostly where the forces are strong.
static inline bool force_model_misses_extremes(const ForceModel *model) {
    return force_model_is_rough(model) || 2 * model->weights[WEIGHT_OWN_ERROR] > square(force_model_base_noise(model));
}

// Whether most rows are matched so closely that more terms are not worth their time. In a fluid, filters that take
// their neighbours as given stop short sooner.
static inline bool force_model_is_fine(const ForceModel *model) {
    return force_model_noise(model) < (model->space.packed ? 8e-3 : 2e-3) * model->space.force;
}

// Whether what the model leaves unexplained is its own error, rather than noise that more rows would average out.
static inline bool force_model_misfits_itself(const ForceModel *model) {
    const bool mostly_own = model->own_share > 0.9 && force_model_noise(model) < 0.1 * model->space.force;
    return force_model_is_exact(model) || mostly_own || (model->uses_velocities && force_model_is_rough(model));
}
