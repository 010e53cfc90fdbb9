#include "core/aether/paper/film.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

enum { LEAST_CAPACITY = 256, LEAST_FRAMES = 4 };

void film_declare(Film *film, int features, int width, Parameters *parameters) {
    const int gate[] = {features, FILM_SUMMARY, 1}, value[] = {features, FILM_SUMMARY, FILM_SUMMARY};
    const int modulator[] = {FILM_SUMMARY, FILM_SUMMARY, FILM_SUMMARY, 2 * width};
    *film = (Film){.features = features, .width = width};
    film->gate = mlp_declare(parameters, 2, gate, 0, "field_net.summary_net.summary_net.gate_nn");
    film->value = mlp_declare(parameters, 2, value, 0, "field_net.summary_net.summary_net.nn");
    for (int layer = 0; layer < FILM_LAYERS; layer++)
        film->modulators[layer] =
            mlp_declare(parameters, 3, modulator, 0, "field_net.wrapper.film_%d.modulator", layer + 1);
}

size_t film_capacity(size_t objects) {
    return MAX(LEAST_CAPACITY, LEAST_FRAMES * objects);
}

int film_stride(const Tracks *tracks, size_t last, int frames) {
    int largest = 1;
    for (int age = 0; age < frames; age++)
        largest = MAX(largest, tracks->frames[last - age].row_count);
    return (int)divide_up(frames, MAX(LEAST_FRAMES, LEAST_CAPACITY / largest));
}

FilmTape film_tape(const Film *film, size_t states, Arena *arena) {
    FilmTape tape = {.gate = mlp_tape(&film->gate, states, arena), .value = mlp_tape(&film->value, states, arena)};
    tape.states = ARENA_NEW(arena, float, film->features *states);
    tape.weights = ARENA_NEW(arena, float, states);
    tape.values = ARENA_NEW(arena, float, FILM_SUMMARY *states);
    for (int layer = 0; layer < FILM_LAYERS; layer++) {
        tape.modulation[layer] = ARENA_NEW(arena, float, 2 * film->width);
        tape.gradient[layer] = ARENA_NEW(arena, float, 2 * film->width);
        tape.modulators[layer] = mlp_tape(&film->modulators[layer], 1, arena);
    }
    return tape;
}

static void softmax(const Kernels *kernels, int count, float *x) {
    float largest = -INFINITY, sum = 0;
    for (int i = 0; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    for (int i = 0; i < count; i++)
        x[i] -= largest;
    kernels->exp(count, x, x);
    for (int i = 0; i < count; i++)
        sum += x[i];
    for (int i = 0; i < count; i++)
        x[i] /= sum;
}

void film_forward(const Film *film, const Parameters *parameters, FilmTape *tape) {
    memset(tape->summary, 0, sizeof tape->summary);
    if (tape->count > 0) {
        mlp_forward(parameters, &film->gate, tape->count, tape->states, &tape->gate, tape->weights);
        mlp_forward(parameters, &film->value, tape->count, tape->states, &tape->value, tape->values);
        softmax(parameters->kernels, tape->count, tape->weights);
        Product pool = product_of(1, FILM_SUMMARY, tape->count, tape->weights, tape->values, tape->summary);
        parameters->kernels->product(&pool);
    }
    for (int layer = 0; layer < FILM_LAYERS; layer++) {
        mlp_forward(parameters, &film->modulators[layer], 1, tape->summary, &tape->modulators[layer],
                    tape->modulation[layer]);
        memset(tape->gradient[layer], 0, sizeof(float) * 2 * film->width);
    }
}

void film_backward(const Film *film, const Parameters *parameters, FilmTape *tape, float *gradient) {
    const Kernels *kernels = parameters->kernels;
    float d_summary[FILM_SUMMARY] = {0}, part[FILM_SUMMARY];
    for (int layer = 0; layer < FILM_LAYERS; layer++) {
        mlp_backward(parameters, &film->modulators[layer], 1, tape->summary, &tape->modulators[layer],
                     tape->gradient[layer], part, gradient);
        kernels->combine(FILM_SUMMARY, 1, d_summary, 1, part, d_summary);
    }
    if (tape->count == 0)
        return;
    // The weights and the values become the gradients of the gates and of the values.
    const float mean = kernels->dot(FILM_SUMMARY, d_summary, tape->summary);
    for (int i = 0; i < tape->count; i++) {
        float *value = tape->values + i * FILM_SUMMARY, weight = tape->weights[i];
        tape->weights[i] = weight * (kernels->dot(FILM_SUMMARY, d_summary, value) - mean);
        kernels->combine(FILM_SUMMARY, weight, d_summary, 0, d_summary, value);
    }
    mlp_backward(parameters, &film->gate, tape->count, tape->states, &tape->gate, tape->weights, NULL, gradient);
    mlp_backward(parameters, &film->value, tape->count, tape->states, &tape->value, tape->values, NULL, gradient);
}
