#include "core/aether/forces/field.h"

#include <string.h>

#include "core/base/numbers.h"

enum { TILE = 64, MAX_STATES = 3 * TRACKS_MAX_DIMS };

// Some objects, few enough for their activations to stay in the nearest cache.
typedef struct {
    const Field *field;
    const Parameters *parameters;
    FieldTape *tape;
    Objects objects;
} Tile;

FieldTape field_tape(const Field *field, size_t states, Arena *arena) {
    const size_t wide = (size_t)TILE * MAX(field->width, field->extras), narrow = (size_t)TILE * MAX_STATES;
    FieldTape tape = {0};
    float **wides[] = {&tape.extras,    &tape.extra_slopes, &tape.sums[0],   &tape.sums[1], &tape.hidden[0],
                       &tape.hidden[1], &tape.slopes[0],    &tape.slopes[1], &tape.gated,   &tape.d_hidden};
    float **narrows[] = {&tape.states, &tape.places, &tape.outputs, &tape.d_states};
    for (size_t i = 0; i < COUNT_OF(wides); i++)
        *wides[i] = ARENA_NEW(arena, float, wide);
    for (size_t i = 0; i < COUNT_OF(narrows); i++)
        *narrows[i] = ARENA_NEW(arena, float, narrow);
    if (field->dynamic)
        tape.film = film_tape(&field->film, states, arena);
    return tape;
}

static Tile tile_at(const Field *field, const Parameters *parameters, FieldTape *tape, const Objects *all, int first) {
    Objects some = {MIN(TILE, all->count - first), all->positions + first, all->velocities + first,
                    all->classes + first};
    return (Tile){field, parameters, tape, some};
}

// Where object i's row of the embedding lies in the weights.
static size_t embedding_of(const Tile *tile, int i) {
    const Field *field = tile->field;
    return field->embedding +
           (size_t)field->embedding_row[tile->objects.classes[i]] * (field->physical ? field->width : field->extras);
}

static size_t linear_of(const Tile *tile, int i) {
    return tile->field->linear + (size_t)tile->objects.classes[i] * (tile->field->states + 1) * 4;
}

static PointSources sources_of(const Field *field, const Parameters *parameters, const FieldTape *tape) {
    return (PointSources){field->source_count, field->source_scale, tape->centre, parameters->values + field->sources};
}

static void gather_inputs(const Tile *tile, bool slopes) {
    const Field *field = tile->field;
    FieldTape *tape = tile->tape;
    const int dims = field->dims;
    for (int i = 0; i < tile->objects.count; i++) {
        float *state = tape->states + i * field->states;
        const Quad place = tile->objects.positions[i] - tape->centre;
        quad_store(state, tile->objects.positions[i], dims);
        quad_store(state + dims, tile->objects.velocities[i], dims);
        if (field->states > 2 * dims)
            quad_store(state + 2 * dims, place, dims);
        if (field->physical)
            quad_store(tape->places + i * dims, place, dims);
        else
            memcpy(tape->extras + i * field->extras, tile->parameters->values + embedding_of(tile, i),
                   field->extras * sizeof(float));
    }
    if (field->physical)
        dense_forward(tile->parameters, &field->waves, tile->objects.count, tape->places, ACTIVATION_SIN, tape->extras,
                      slopes ? tape->extra_slopes : NULL);
}

// Runs a hidden layer's product, then FiLM if there is any, then the activation.
static void finish_layer(const Tile *tile, int layer, Product *product, bool slopes) {
    const FieldTape *tape = tile->tape;
    const Kernels *kernels = tile->parameters->kernels;
    float *slope = slopes ? tape->slopes[layer] : NULL;
    if (!tile->field->dynamic) {
        product->c = tape->hidden[layer];
        product->activation = ACTIVATION_SILU;
        product->slope = slope;
        kernels->product(product);
        return;
    }
    kernels->product(product);
    const int quads = tile->field->width / 4;
    const Quad *gamma = (const Quad *)tape->film.modulation[layer], *beta = gamma + quads;
    const Quad *sum = (const Quad *)tape->sums[layer];
    Quad *modulated = (Quad *)tape->hidden[layer];
    for (int i = 0; i < tile->objects.count; i++)
        for (int k = 0; k < quads; k++)
            *modulated++ = (1 + gamma[k]) * *sum++ + beta[k];
    kernels->activate(ACTIVATION_SILU, (size_t)tile->objects.count * tile->field->width, tape->hidden[layer],
                      tape->hidden[layer], slope);
}

// Returns the input of the last layer.
static const float *hidden_forward(const Tile *tile, bool slopes) {
    const Field *field = tile->field;
    const Parameters *parameters = tile->parameters;
    FieldTape *tape = tile->tape;
    const int rows = tile->objects.count, quads = field->width / 4;
    gather_inputs(tile, slopes);
    const Dense of_states = dense_slice(&field->layers[0], 0, field->states, true);
    const Dense of_extras = dense_slice(&field->layers[0], field->states, field->extras, false);
    dense_forward(parameters, &of_states, rows, tape->states, ACTIVATION_NONE, tape->sums[0], NULL);
    Product first = dense_forward_product(parameters, &of_extras, rows, tape->extras, tape->sums[0]);
    first.addends[0].rows = tape->sums[0];
    finish_layer(tile, 0, &first, slopes);
    Product second = dense_forward_product(parameters, &field->layers[1], rows, tape->hidden[0], tape->sums[1]);
    finish_layer(tile, 1, &second, slopes);
    if (!field->physical)
        return tape->hidden[1];
    for (int i = 0; i < rows; i++) {
        const Quad *embedding = (const Quad *)(parameters->values + embedding_of(tile, i));
        for (int k = 0; k < quads; k++)
            ((Quad *)tape->gated)[i * quads + k] = ((const Quad *)tape->hidden[1])[i * quads + k] * embedding[k];
    }
    return tape->gated;
}

static Quad linear_forward(const Tile *tile, int i) {
    const int states = tile->field->states;
    const Quad *columns = (const Quad *)(tile->parameters->values + linear_of(tile, i));
    Quad sum = columns[states];
    for (int k = 0; k < states; k++)
        sum += columns[k] * tile->tape->states[i * states + k];
    return sum;
}

void field_forward(const Field *field, const Parameters *parameters, FieldTape *tape, const Objects *objects,
                   Quad *output) {
    for (int first = 0; first < objects->count; first += TILE) {
        const Tile tile = tile_at(field, parameters, tape, objects, first);
        const float *hidden = hidden_forward(&tile, false);
        dense_forward(parameters, &field->layers[2], tile.objects.count, hidden, ACTIVATION_NONE, tape->outputs, NULL);
        for (int i = 0; i < tile.objects.count; i++) {
            Quad value = quad_load(tape->outputs + i * field->dims, field->dims);
            output[first + i] = field->physical ? field->scale * (value + linear_forward(&tile, i)) : value;
        }
    }
    if (field->source_count > 0) {
        const PointSources sources = sources_of(field, parameters, tape);
        ISA_PICK(force_kernels, parameters->kernels->isa)->sources_forward(&sources, objects, output);
    }
}

// Turns d_hidden from the gradient after the class's gate into that before the activation.
static void gate_backward(const Tile *tile, float *gradient) {
    const int quads = tile->field->width / 4;
    const Quad *hidden = (const Quad *)tile->tape->hidden[1], *slope = (const Quad *)tile->tape->slopes[1];
    Quad *d_hidden = (Quad *)tile->tape->d_hidden;
    for (int i = 0; i < tile->objects.count; i++) {
        const size_t at = embedding_of(tile, i);
        const Quad *embedding = (const Quad *)(tile->parameters->values + at);
        Quad *d_embedding = (Quad *)(gradient + at);
        for (int k = 0; k < quads; k++, d_hidden++) {
            d_embedding[k] += *d_hidden * *hidden++;
            *d_hidden *= embedding[k] * *slope++;
        }
    }
}

// Turns the gradient after a layer's FiLM into that before it.
static void modulation_backward(const Tile *tile, int layer, float *d_modulated) {
    if (!tile->field->dynamic)
        return;
    const int quads = tile->field->width / 4;
    const Quad *gamma = (const Quad *)tile->tape->film.modulation[layer], *sum = (const Quad *)tile->tape->sums[layer];
    Quad *d_gamma = (Quad *)tile->tape->film.gradient[layer], *d_beta = d_gamma + quads, *d = (Quad *)d_modulated;
    for (int i = 0; i < tile->objects.count; i++)
        for (int k = 0; k < quads; k++, d++) {
            d_gamma[k] += *d * *sum++;
            d_beta[k] += *d;
            *d *= 1 + gamma[k];
        }
}

// From the gradient in `outputs`, leaves those of the states in `d_states` and of the extras in `d_hidden`.
static void layers_backward(const Tile *tile, const float *last_input, float *gradient) {
    const Field *field = tile->field;
    const Parameters *parameters = tile->parameters;
    FieldTape *tape = tile->tape;
    const int rows = tile->objects.count;
    dense_backward_weights(parameters, &field->layers[2], rows, last_input, tape->outputs, gradient);
    dense_backward_input(parameters, &field->layers[2], rows, tape->outputs, field->physical ? NULL : tape->slopes[1],
                         tape->d_hidden);
    if (field->physical)
        gate_backward(tile, gradient);
    modulation_backward(tile, 1, tape->d_hidden);
    float *d_first = tape->slopes[0];
    dense_backward_weights(parameters, &field->layers[1], rows, tape->hidden[0], tape->d_hidden, gradient);
    dense_backward_input(parameters, &field->layers[1], rows, tape->d_hidden, d_first, d_first);
    modulation_backward(tile, 0, d_first);
    const Dense of_states = dense_slice(&field->layers[0], 0, field->states, true);
    const Dense of_extras = dense_slice(&field->layers[0], field->states, field->extras, false);
    dense_backward_weights(parameters, &of_states, rows, tape->states, d_first, gradient);
    dense_backward_weights(parameters, &of_extras, rows, tape->extras, d_first, gradient);
    dense_backward_input(parameters, &of_states, rows, d_first, NULL, tape->d_states);
    dense_backward_input(parameters, &of_extras, rows, d_first, field->physical ? tape->extra_slopes : NULL,
                         tape->d_hidden);
}

// Leaves the gradient of the places in `places`.
static void extras_backward(const Tile *tile, float *gradient) {
    const Field *field = tile->field;
    FieldTape *tape = tile->tape;
    const int rows = tile->objects.count;
    if (field->physical) {
        dense_backward_weights(tile->parameters, &field->waves, rows, tape->places, tape->d_hidden, gradient);
        dense_backward_input(tile->parameters, &field->waves, rows, tape->d_hidden, NULL, tape->places);
        return;
    }
    for (int i = 0; i < rows; i++) {
        float *d_embedding = gradient + embedding_of(tile, i);
        tile->parameters->kernels->combine(field->extras, 1, d_embedding, 1, tape->d_hidden + i * field->extras,
                                           d_embedding);
    }
}

static void linear_backward(const Tile *tile, int i, Quad d_output, float *gradient) {
    const int states = tile->field->states;
    const Quad *columns = (const Quad *)(tile->parameters->values + linear_of(tile, i));
    Quad *d_columns = (Quad *)(gradient + linear_of(tile, i));
    for (int k = 0; k < states; k++) {
        d_columns[k] += d_output * tile->tape->states[i * states + k];
        tile->tape->d_states[i * states + k] += quad_dot(d_output, columns[k]);
    }
    d_columns[states] += d_output;
}

void field_backward(const Field *field, const Parameters *parameters, FieldTape *tape, const Objects *objects,
                    const Quad *output_gradient, const ObjectsGradient *input_gradient, float *gradient) {
    const int dims = field->dims;
    for (int first = 0; first < objects->count; first += TILE) {
        const Tile tile = tile_at(field, parameters, tape, objects, first);
        for (int i = 0; i < tile.objects.count; i++)
            quad_store(tape->outputs + i * dims, field->scale * output_gradient[first + i], dims);
        layers_backward(&tile, hidden_forward(&tile, true), gradient);
        extras_backward(&tile, gradient);
        for (int i = 0; i < tile.objects.count; i++) {
            const float *d_state = tape->d_states + i * field->states;
            Quad *d_position = &input_gradient->positions[first + i];
            if (field->physical) {
                linear_backward(&tile, i, field->scale * output_gradient[first + i], gradient);
                *d_position += quad_load(tape->places + i * dims, dims);
            }
            if (field->states > 2 * dims)
                *d_position += quad_load(d_state + 2 * dims, dims);
            *d_position += quad_load(d_state, dims);
            input_gradient->velocities[first + i] += quad_load(d_state + dims, dims);
        }
    }
    if (field->source_count > 0) {
        const PointSources sources = sources_of(field, parameters, tape);
        ISA_PICK(force_kernels, parameters->kernels->isa)
            ->sources_backward(&sources, objects, output_gradient, input_gradient->positions,
                               gradient + field->sources);
        // A dynamic field's sources stay at its centre, or they and the centres found would wander off together.
        if (field->dynamic)
            memset(gradient + field->sources, 0, sizeof(float) * SOURCE_LOG_CORE * field->source_count);
    }
}
