// Follows the objects of a scene through its frames: a small Kalman filter for each, with the others' means as given.
//
// A gap is a step without an update. An observation too far from its prediction to believe, as after a false detection
// or a swap of identities, starts that object's filter afresh.
#pragma once

#include "core/aether/dynamics/integrator.h"
#include "core/aether/inference/kalman.h"

// What is inferred of one scene. Objects that it does not list have the prior's mean.
typedef struct {
    int32_t object;
    Normal response, strength;
} ObjectGuess;

typedef struct {
    size_t count;
    ObjectGuess *objects; // ascending
    double field[SCENE_WEIGHTS], covariance[SCENE_WEIGHTS][SCENE_WEIGHTS];
    bool fits;         // most rows were near their predictions, before the last step
    double complexity; // what they all cost in evidence
} SceneFactors;

// For qsort and bsearch, on anything that starts with an object's number.
int compare_objects(const void *a, const void *b);

// NULL when it is not listed. `factors` may be NULL.
ObjectGuess *scene_factors_find(const SceneFactors *factors, int32_t object);

// Frames `first` up to `end` of one scene. Those before `counted` only warm the filters up.
typedef struct {
    size_t first, counted, end;
    SceneFactors *factors; // or NULL
} Segment;

typedef struct {
    Belief belief;
    Transition transition;
    Body from;                      // as it was when last seen
    double field[AXES], pair[AXES]; // the mean forces through the last frame
    double own_share;               // of its uncertainty, that stands for the model's own error
    double growth[MAX_STATE];       // of each variance through it
    double baseline;                // the time between the two positions that gave its first velocity
    int32_t row, later;             // where it was last seen, and will next be
    size_t later_frame;
    int sightings; // so far in the segment
    bool fresh;    // its filter has taken no step
    bool settled;  // its whole state has been measured since it started
    bool growth_known;
    bool chosen; // it is among those that the pass counts
} Tracked;

// An observation that has been taken in.
typedef struct {
    const Tracked *object; // after the update, but for `from`, `settled` and `sightings`
    size_t frame;
    const Innovation *innovation;
    bool jumped;
} Sighting;

typedef struct {
    void *context;
    // Where the next sighting's rows [observed][width] go. NULL when the weights are not being fitted.
    double *(*rows)(void *context);
    // With that, sets rows [dims][width] to the force's derivatives. NULL for those by the model's weights.
    void (*design)(void *context, const Body *body, Neighbours near, double *rows);
    void (*sighted)(void *context, const Sighting *sighting);
    size_t most_chosen; // at once
} FilterSink;

// For one thread. Start one with filter_init.
typedef struct {
    KalmanShape shape;
    Integrator integrator;
    const Tracks *tracks;
    const FilterSink *sink; // during a run
    double duration, time;  // of a frame, and now
    size_t count, chosen;
    Tracked *objects;
    Body *bodies; // [count] as the last step left them
    double *design;
    Buffer object_memory, body_memory, taken, spare;
    Arena arena;
} Filter;

// Borrows the model, as an Evaluator does. False without memory; free the filter then too.
bool filter_init(Filter *filter, const KalmanShape *shape, const Formulas *formulas);
void filter_free(Filter *filter);

// Leaves the objects as they are in the segment's last frame. The sink may be NULL. False without memory.
bool filter_run(Filter *filter, const Tracks *tracks, const Segment *segment, const FilterSink *sink);

// Moves every object on by a frame: its mean alone, or with `uncertain` its whole belief, over which the forces are
// then averaged. False without memory.
bool filter_predict(Filter *filter, bool uncertain);

// A row's position [AXES] in the model's units.
void space_position(const Space *space, const double *position, double *scaled);
