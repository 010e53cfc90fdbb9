// The field network: a three-layer perceptron of an object's state and some further features, with FiLM when the field
// is dynamic. It takes a tile of objects at a time, few enough for their activations to stay in the nearest cache.
#pragma once

#include "core/aether/graph/batch.h"
#include "core/aether/inference/forces.h"
#include "core/aether/paper/film.h"

enum { FIELD_TILE = 64, FIELD_WIDTH = 32, FIELD_MAX_STATES = 3 * TRACKS_MAX_DIMS };

typedef struct {
    bool dynamic;
    int states, extras; // the two kinds of input; `extras` is at most FIELD_WIDTH
    Dense layers[3];
    Film film; // of states
} FieldNetwork;

// One thread's working memory, and the modulation for the scene at hand. Arrays have a row for each object of a tile.
typedef struct {
    FilmTape film;
    float *states, *extras;                                               // for the caller to fill
    float *sums[FILM_LAYERS], *hidden[FILM_LAYERS], *slopes[FILM_LAYERS]; // sums are before FiLM
    float *outputs, *d_states, *d_extras;
} FieldTape;

// Give it its sizes first.
void field_declare(FieldNetwork *field, int outputs, Parameters *parameters);

// For frames of up to `objects` objects. The arena may be measuring.
FieldTape field_tape(const FieldNetwork *field, size_t objects, Arena *arena);

// Runs the hidden layers, and returns the second one's activations.
float *field_hidden_forward(const FieldNetwork *field, const Parameters *parameters, FieldTape *tape, int rows,
                            bool training);

// From the last layer's input, sets the tape's outputs.
void field_output_forward(const FieldNetwork *field, const Parameters *parameters, FieldTape *tape, int rows);

// Follows field_hidden_forward, with the outputs' gradient in their place. Sets d_states and d_extras, and adds to
// `gradient` and to the film tape's.
void field_backward(const FieldNetwork *field, const Parameters *parameters, FieldTape *tape, int rows,
                    float *gradient);

typedef struct {
    Quad positions[FIELD_TILE], velocities[FIELD_TILE];
    uint8_t classes[FIELD_TILE];
} FieldTile;

// As many of the points from `first` on as fit.
Objects field_tile_load(FieldTile *tile, const Units *units, const FieldPoints *points, size_t first);
