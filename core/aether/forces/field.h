// The field network: what acts on an object wherever the others are.
//
// Both architectures have a three-layer perceptron of position and velocity, with FiLM when the field is dynamic. In
// `paper` it also reads an embedding of the class. In `physical` it also reads sine waves of position, the embedding
// multiplies its last hidden layer, and two terms are added that a perceptron learns slowly: one linear in position and
// velocity (traps, drag, magnetism), and point sources.
#pragma once

#include "core/aether/forces/film.h"
#include "core/aether/forces/force_kernels.h"
#include "core/aether/settings.h"

typedef struct {
    bool physical, dynamic;
    int dims, classes, width;
    int states, extras; // inputs: position, velocity and any offset from the centre; then the waves or the embedding
    float scale;        // of the output
    Dense waves, layers[3];
    size_t embedding; // offset of [rows][extras, or width in `physical`]
    uint8_t embedding_row[TRACKS_MAX_CLASSES];
    size_t linear; // offset of [classes][states + 1][4]
    int source_count;
    float source_scale;
    size_t sources; // offset of the table of PointSources
    Film film;
} Field;

// One thread's working memory, and what it knows of the scene at hand.
typedef struct {
    Quad centre; // of a dynamic `physical` field
    FilmTape film;
    // For one tile of objects:
    float *states, *places, *extras, *extra_slopes;
    float *sums[FILM_LAYERS], *hidden[FILM_LAYERS], *slopes[FILM_LAYERS]; // sums are before FiLM
    float *gated, *outputs, *d_hidden, *d_states;
} FieldTape;

void field_declare(Field *field, const ModelSettings *settings, const Scales *scales, const Units *units, int classes,
                   Parameters *parameters);

// Adjusts freshly drawn weights; `class_numbers` place the classes between -1 and 1. Point sources are placed
// separately.
void field_initialize(const Field *field, const Scales *scales, const float *class_numbers, Parameters *parameters,
                      Random *random);

// For histories of up to `states` states. The arena may be measuring.
FieldTape field_tape(const Field *field, size_t states, Arena *arena);

// Sets output [objects].
void field_forward(const Field *field, const Parameters *parameters, FieldTape *tape, const Objects *objects,
                   Quad *output);

// Needs no forward pass: redoing it a tile at a time is as quick as reading a record of it from memory.
// Adds to `gradient` and `input_gradient`, and to the film tape's gradient.
void field_backward(const Field *field, const Parameters *parameters, FieldTape *tape, const Objects *objects,
                    const Quad *output_gradient, const ObjectsGradient *input_gradient, float *gradient);
