#include "core/aether/paper/field.h"

#include "core/aether/graph/quad.h"
#include "core/base/numbers.h"

enum { WIDTH_QUADS = FIELD_WIDTH / 4 };

void field_declare(FieldNetwork *field, int outputs, Parameters *parameters) {
    const int widths[] = {field->states + field->extras, FIELD_WIDTH, FIELD_WIDTH, outputs};
    for (int i = 0; i < 3; i++) {
        const int in = widths[i], out = widths[i + 1];
        field->layers[i] = field->dynamic ? dense_declare(parameters, in, out, 0, "field_net.wrapper.linear_%d", i + 1)
                                          : dense_declare(parameters, in, out, 0, "field_net.net.%d", 2 * i);
    }
    if (field->dynamic)
        film_declare(&field->film, field->states, FIELD_WIDTH, parameters);
}

FieldTape field_tape(const FieldNetwork *field, size_t objects, Arena *arena) {
    FieldTape tape = {0};
    float **wide[] = {&tape.extras,    &tape.sums[0],   &tape.sums[1],   &tape.hidden[0],
                      &tape.hidden[1], &tape.slopes[0], &tape.slopes[1], &tape.d_extras};
    float **narrow[] = {&tape.states, &tape.outputs, &tape.d_states};
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        *wide[i] = ARENA_NEW(arena, float, FIELD_TILE *FIELD_WIDTH);
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        *narrow[i] = ARENA_NEW(arena, float, FIELD_TILE *FIELD_MAX_STATES);
    if (field->dynamic)
        tape.film = film_tape(&field->film, film_capacity(objects), arena);
    return tape;
}

static Dense states_part(const FieldNetwork *field) {
    return dense_slice(&field->layers[0], 0, field->states, true);
}

static Dense extras_part(const FieldNetwork *field) {
    return dense_slice(&field->layers[0], field->states, field->extras, false);
}

// Runs a hidden layer's product, then FiLM if there is any, then the activation.
static void finish_layer(const FieldNetwork *field, const Kernels *kernels, const FieldTape *tape, int layer,
                         Product *product, bool training) {
    float *slope = training ? tape->slopes[layer] : NULL;
    if (!field->dynamic) {
        product->c = tape->hidden[layer];
        product->activation = ACTIVATION_SILU;
        product->slope = slope;
        kernels->product(product);
        return;
    }
    kernels->product(product);
    const Quad *gamma = (const Quad *)tape->film.modulation[layer], *beta = gamma + WIDTH_QUADS;
    const Quad *sum = (const Quad *)tape->sums[layer];
    Quad *modulated = (Quad *)tape->hidden[layer];
    for (int i = 0; i < product->rows; i++)
        for (int k = 0; k < WIDTH_QUADS; k++)
            *modulated++ = (1 + gamma[k]) * *sum++ + beta[k];
    kernels->activate(ACTIVATION_SILU, (size_t)product->rows * FIELD_WIDTH, tape->hidden[layer], tape->hidden[layer],
                      slope);
}

float *field_hidden_forward(const FieldNetwork *field, const Parameters *parameters, FieldTape *tape, int rows,
                            bool training) {
    const Dense of_states = states_part(field), of_extras = extras_part(field);
    dense_forward(parameters, &of_states, rows, tape->states, ACTIVATION_NONE, tape->sums[0], NULL);
    Product first = dense_forward_product(parameters, &of_extras, rows, tape->extras, tape->sums[0]);
    first.addends[0].rows = tape->sums[0];
    finish_layer(field, parameters->kernels, tape, 0, &first, training);
    Product second = dense_forward_product(parameters, &field->layers[1], rows, tape->hidden[0], tape->sums[1]);
    finish_layer(field, parameters->kernels, tape, 1, &second, training);
    return tape->hidden[1];
}

void field_output_forward(const FieldNetwork *field, const Parameters *parameters, FieldTape *tape, int rows) {
    dense_forward(parameters, &field->layers[2], rows, tape->hidden[1], ACTIVATION_NONE, tape->outputs, NULL);
}

// Turns the gradient after a layer's FiLM into that before it.
static void modulation_backward(const FieldTape *tape, int rows, int layer, float *d_modulated) {
    const Quad *gamma = (const Quad *)tape->film.modulation[layer], *sum = (const Quad *)tape->sums[layer];
    Quad *d_gamma = (Quad *)tape->film.gradient[layer], *d_beta = d_gamma + WIDTH_QUADS, *d = (Quad *)d_modulated;
    for (int i = 0; i < rows; i++)
        for (int k = 0; k < WIDTH_QUADS; k++, d++) {
            d_gamma[k] += *d * *sum++;
            d_beta[k] += *d;
            *d *= 1 + gamma[k];
        }
}

void field_backward(const FieldNetwork *field, const Parameters *parameters, FieldTape *tape, int rows,
                    float *gradient) {
    const float *d_after = tape->outputs;
    for (int layer = FILM_LAYERS - 1; layer >= 0; layer--) {
        float *d_sums = tape->slopes[layer];
        dense_backward_weights(parameters, &field->layers[layer + 1], rows, tape->hidden[layer], d_after, gradient);
        dense_backward_input(parameters, &field->layers[layer + 1], rows, d_after, d_sums, d_sums);
        if (field->dynamic)
            modulation_backward(tape, rows, layer, d_sums);
        d_after = d_sums;
    }
    const Dense of_states = states_part(field), of_extras = extras_part(field);
    dense_backward_weights(parameters, &of_states, rows, tape->states, d_after, gradient);
    dense_backward_weights(parameters, &of_extras, rows, tape->extras, d_after, gradient);
    dense_backward_input(parameters, &of_states, rows, d_after, NULL, tape->d_states);
    dense_backward_input(parameters, &of_extras, rows, d_after, NULL, tape->d_extras);
}

Objects field_tile_load(FieldTile *tile, const Units *units, const FieldPoints *points, size_t first) {
    const int count = (int)MIN(FIELD_TILE, points->count - first);
    for (int i = 0; i < count; i++) {
        const size_t at = (first + i) * units->dims;
        tile->positions[i] = units_position(units, points->positions + at);
        tile->velocities[i] =
            points->velocities ? units_vector(units, points->velocities + at, units->speed) : (Quad){0};
        tile->classes[i] = (uint8_t)points->class_index;
    }
    return (Objects){
        .count = count, .positions = tile->positions, .velocities = tile->velocities, .classes = tile->classes};
}
