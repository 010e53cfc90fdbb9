// With y = f(z): y' = f₁ z' and y'' = f₁ z'' + f₂ z'², where fₙ is the nth derivative of f.
// Every pass works down one strip of LANES columns at a time, so that its weights and sums stay in registers.
#include "core/pinn/classic/jet.h"

#include "core/base/numbers.h"
#include "core/kernels/vector_math.h"

typedef struct {
    Vec f0, f1, f2, f3;
} Slopes;

// What the forward pass leaves in z's value row to get the slopes back from.
VEC_INLINE Vec kept_of(Activation activation, Vec z) {
    return activation == ACTIVATION_TANH ? vec_tanh(z) : z;
}

VEC_INLINE Slopes slopes_of(Activation activation, Vec kept) {
    if (activation == ACTIVATION_TANH) {
        Vec f1 = 1.0f - kept * kept;
        return (Slopes){kept, f1, -(kept + kept) * f1, f1 * (4.0f - 6.0f * f1)};
    }
    Vec sine, cosine;
    vec_sincos(kept, &sine, &cosine);
    return (Slopes){sine, cosine, -sine, -cosine};
}

// Two short loops, since few turns of a long chain of dependent steps fit in a core's scheduler.
VEC_INLINE void forward_strip(Activation activation, bool is_first, JetBatch batch, JetLayer layer, int column) {
    Vec bias = vec_load(layer.bias + column), zero = {0};
    Vec time_weight = is_first ? vec_load(layer.time_weight + column) : zero;
    float *z = layer.z + column, *y = layer.y + column;
    for (int point = 0; point < batch.plain + batch.jets; point++) {
        size_t at = point * layer.stride;
        Vec kept = kept_of(activation, (is_first ? time_weight * batch.times[point] : vec_load(z + at)) + bias);
        vec_store(z + at, kept);
        if (activation == ACTIVATION_TANH || point < batch.plain)
            vec_store(y + at, slopes_of(activation, kept).f0);
    }
    size_t next = batch.jets * layer.stride; // from a row to that of the next derivative
    for (int point = batch.plain; point < batch.plain + batch.jets; point++) {
        size_t at = point * layer.stride;
        Slopes f = slopes_of(activation, vec_load(z + at));
        Vec z1 = is_first ? time_weight : vec_load(z + at + next), bend = f.f2 * (z1 * z1);
        if (activation != ACTIVATION_TANH)
            vec_store(y + at, f.f0);
        vec_store(y + at + next, f.f1 * z1);
        vec_store(y + at + 2 * next, is_first ? bend : bend + f.f1 * vec_load(z + at + 2 * next));
    }
}

VEC_INLINE void forward_with(Activation activation, const JetBatch *batch, const JetLayer *layer) {
    for (int column = 0; column < layer->width; column += LANES)
        if (layer->time_weight)
            forward_strip(activation, true, *batch, *layer, column);
        else
            forward_strip(activation, false, *batch, *layer, column);
}

static void forward(const JetBatch *batch, const JetLayer *layer) {
    if (layer->activation == ACTIVATION_TANH)
        forward_with(ACTIVATION_TANH, batch, layer);
    else
        forward_with(ACTIVATION_SIN, batch, layer);
}

static Vec output_weight(const JetLayer *last, const JetOutput *output, int state, int column) {
    return vec_load_part(output->weight + state * last->width + column, MIN(last->width - column, LANES));
}

// LANES rows at a time. The last block reads rows that are not in use, and drops their sums.
static void output(const JetBatch *batch, const JetLayer *last, const JetOutput *top) {
    const int rows = jet_batch_rows(batch), points = batch->plain + batch->jets;
    const size_t stride = last->stride;
    for (int state = 0; state < top->states; state++) {
        float *values = top->values + state * rows;
        for (int row = 0; row < rows; row += LANES) {
            const float *y = last->y + row * stride;
            Vec sums[LANES], weight = output_weight(last, top, state, 0);
            VEC_UNROLL
            for (int r = 0; r < LANES; r++)
                sums[r] = weight * vec_load(y + r * stride);
            for (int column = LANES; column < last->width; column += LANES) {
                weight = output_weight(last, top, state, column);
                VEC_UNROLL
                for (int r = 0; r < LANES; r++)
                    sums[r] += weight * vec_load(y + r * stride + column);
            }
            vec_store_part(values + row, vec_sums(sums), MIN(LANES, rows - row));
        }
        const float bias = top->bias[state];
        for (int row = 0; row < points; row++)
            values[row] += bias;
    }
}

typedef struct {
    Vec of[JET_ORDERS];
} Jet;

// One strip of the output layer in the backward pass.
typedef struct {
    int states, rows;
    const float *seeds; // [states][rows], the gradient of the outputs
    Vec weights[JET_MAX_STATES], gradients[JET_MAX_STATES];
} OutputStrip;

// Takes a point's y, and returns its gradient.
VEC_INLINE Jet output_backward(OutputStrip *strip, int point, int jets, int orders, Jet y) {
    Jet dy = {0};
    for (int state = 0; state < strip->states; state++) {
        Vec sum = {0};
        for (int order = 0; order < orders; order++) {
            float seed = strip->seeds[state * strip->rows + point + order * jets];
            dy.of[order] += seed * strip->weights[state];
            sum += seed * y.of[order];
        }
        strip->gradients[state] += sum;
    }
    return dy;
}

typedef struct {
    Vec bias, time_weight;
} StripSums;

// Points `from` to `to`, which all have `orders` rows. `top` is NULL below the last layer.
VEC_INLINE void backward_points(Activation activation, int orders, JetBatch batch, JetLayer layer, int column,
                                OutputStrip *top, StripSums *sums) {
    int from = orders == 1 ? 0 : batch.plain, to = orders == 1 ? batch.plain : batch.plain + batch.jets;
    size_t next = batch.jets * layer.stride;
    for (int point = from; point < to; point++) {
        float *z = layer.z + point * layer.stride + column;
        Jet dy = {0};
        for (int order = 0; order < orders; order++)
            dy.of[order] = vec_load(layer.y + point * layer.stride + column + order * next);
        if (top)
            dy = output_backward(top, point, batch.jets, orders, dy);
        Slopes f = slopes_of(activation, vec_load(z));
        Jet dz = {{f.f1 * dy.of[0]}};
        if (orders > 1) {
            Vec z1 = vec_load(layer.time_weight ? layer.time_weight + column : z + next), bend = z1 * dy.of[2];
            dz.of[0] += z1 * (f.f2 * dy.of[1] + f.f3 * bend);
            if (!layer.time_weight)
                dz.of[0] += f.f2 * (vec_load(z + 2 * next) * dy.of[2]);
            dz.of[1] = f.f1 * dy.of[1] + f.f2 * (bend + bend);
            dz.of[2] = f.f1 * dy.of[2];
        }
        sums->bias += dz.of[0];
        if (layer.time_weight)
            sums->time_weight += dz.of[0] * batch.times[point] + dz.of[1];
        else
            for (int order = 0; order < orders; order++)
                vec_store(z + order * next, dz.of[order]);
    }
}

static void add_to(float *sums, Vec amount, int count) {
    vec_store_part(sums, vec_load_part(sums, count) + amount, count);
}

VEC_INLINE void backward_strip(Activation activation, const JetBatch *batch, const JetLayer *layer, int column,
                               OutputStrip *top, const JetGradients *gradients) {
    StripSums sums = {0};
    backward_points(activation, 1, *batch, *layer, column, top, &sums);
    backward_points(activation, JET_ORDERS, *batch, *layer, column, top, &sums);
    add_to(gradients->bias + column, sums.bias, LANES);
    if (layer->time_weight)
        add_to(gradients->time_weight + column, sums.time_weight, LANES);
}

VEC_INLINE void backward_last_strip(Activation activation, int states, const JetBatch *batch, const JetLayer *layer,
                                    int column, const JetOutput *top, const JetGradients *gradients) {
    OutputStrip strip;
    strip.states = states;
    strip.rows = jet_batch_rows(batch);
    strip.seeds = top->seeds;
    for (int state = 0; state < states; state++) {
        strip.weights[state] = output_weight(layer, top, state, column);
        strip.gradients[state] = (Vec){0};
    }
    backward_strip(activation, batch, layer, column, &strip, gradients);
    for (int state = 0; state < states; state++)
        add_to(gradients->output_weight + state * layer->width + column, strip.gradients[state],
               MIN(layer->width - column, LANES));
}

VEC_INLINE void backward_with(Activation activation, const JetBatch *batch, const JetLayer *layer, const JetOutput *top,
                              const JetGradients *gradients) {
    for (int column = 0; column < layer->width; column += LANES)
        if (!top)
            backward_strip(activation, batch, layer, column, NULL, gradients);
        else if (top->states == 1) // the usual case keeps its sums in registers
            backward_last_strip(activation, 1, batch, layer, column, top, gradients);
        else
            backward_last_strip(activation, top->states, batch, layer, column, top, gradients);
}

static float sum_of(const float *values, int count) {
    Vec sum = {0};
    for (int i = 0; i < count; i += LANES)
        sum += vec_load_part(values + i, MIN(count - i, LANES));
    return vec_sum(sum);
}

static void backward(const JetBatch *batch, const JetLayer *layer, const JetOutput *top,
                     const JetGradients *gradients) {
    for (int state = 0; top && state < top->states; state++)
        gradients->output_bias[state] += sum_of(top->seeds + state * jet_batch_rows(batch), batch->plain + batch->jets);
    if (layer->activation == ACTIVATION_TANH)
        backward_with(ACTIVATION_TANH, batch, layer, top, gradients);
    else
        backward_with(ACTIVATION_SIN, batch, layer, top, gradients);
}

static void widen(int count, const float *in, double *out) {
    for (int i = 0; i < count; i++)
        out[i] = in[i];
}

static double dot(int count, const double *x, const double *y) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

static void add_products(int count, double factor, const double *x, const double *y, float *sums) {
    for (int i = 0; i < count; i++)
        sums[i] += (float)(factor * x[i] * y[i]);
}

const JetKernels ISA_NAME(jet_kernels) = {forward, output, backward, widen, dot, add_products};
