// What makes a field dynamic: attention pools a scene's states into a summary, and the summary scales and shifts each
// hidden layer of the field network (FiLM; Perez et al., 2018).
#pragma once

#include "core/aether/tracks/tracks.h"
#include "core/nn/dense.h"

enum { FILM_LAYERS = 2, FILM_SUMMARY = 32 };

typedef struct {
    int features, width; // of a state, and of the layers modulated
    Mlp gate, value, modulators[FILM_LAYERS];
} Film;

typedef struct {
    int count;
    float *states;                  // [count][features], for the caller to fill
    float *modulation[FILM_LAYERS]; // [2][width]: γ, then β
    float *gradient[FILM_LAYERS];   // of the modulation, for the caller to add to
    float *weights, *values;        // [count], [count][FILM_SUMMARY]
    float summary[FILM_SUMMARY];
    MlpTape gate, value, modulators[FILM_LAYERS];
} FilmTape;

void film_declare(Film *film, int features, int width, Parameters *parameters);

// A summary is of whole frames, evenly spaced if there are too many. This is the most states in one, when frames have
// up to `objects` objects.
size_t film_capacity(size_t objects);

// The step between the frames to summarise, of the `frames` that end at `last`. It depends on those alone.
int film_stride(const Tracks *tracks, size_t last, int frames);

// For up to `states` states. The arena may be measuring.
FilmTape film_tape(const Film *film, size_t states, Arena *arena);

// Sets the modulation from the tape's states, and zeroes its gradient.
void film_forward(const Film *film, const Parameters *parameters, FilmTape *tape);

// Uses the tape up.
void film_backward(const Film *film, const Parameters *parameters, FilmTape *tape, float *gradient);
