#include "core/aether/force_kernels.h"

#include "core/kernels/vector_math.h"

// Keeps a source whose core has shrunk to nothing finite.
#define LEAST_QUARTIC 1e-14f

// The quartic r⁴ + middle r² + last of each source.
typedef struct {
    Vec core_square[SOURCES_MAX / LANES], middle[SOURCES_MAX / LANES], last[SOURCES_MAX / LANES];
} SourceShapes;

// One object against a vector of sources.
typedef struct {
    Vec x, y, z, square;  // the offset, and r²
    Vec inverse, falloff; // 1 / quartic, and that to the power ¾
} SourceReach;

VEC_INLINE Vec source_row(const PointSources *sources, int row, int block) {
    return vec_load(sources->table + row * sources->count + block * LANES);
}

VEC_INLINE void source_row_add(const PointSources *sources, float *table, int row, int block, Vec change) {
    float *at = table + row * sources->count + block * LANES;
    vec_store(at, vec_load(at) + change);
}

static void shape_sources(const PointSources *sources, SourceShapes *shapes) {
    for (int block = 0; block < sources->count / LANES; block++) {
        Vec core_square = SOURCE_CORE * SOURCE_CORE * vec_exp(2 * source_row(sources, SOURCE_LOG_CORE, block));
        shapes->core_square[block] = core_square;
        shapes->middle[block] = core_square * (vec_exp(source_row(sources, SOURCE_LOG_SHAPE, block)) - 1);
        shapes->last[block] = core_square * core_square + LEAST_QUARTIC;
    }
}

VEC_INLINE SourceReach source_reach(const PointSources *sources, const SourceShapes *shapes, int block, Quad position) {
    SourceReach reach = {position[0] - source_row(sources, SOURCE_X, block),
                         position[1] - source_row(sources, SOURCE_Y, block),
                         position[2] - source_row(sources, SOURCE_Z, block)};
    reach.square = reach.x * reach.x + reach.y * reach.y + reach.z * reach.z;
    reach.inverse = 1 / ((reach.square + shapes->middle[block]) * reach.square + shapes->last[block]);
    Vec root = vec_sqrt(reach.inverse);
    reach.falloff = root * vec_sqrt(root);
    return reach;
}

static void sources_forward(const PointSources *sources, const Objects *objects, Quad *accelerations) {
    SourceShapes shapes;
    shape_sources(sources, &shapes);
    for (int i = 0; i < objects->count; i++) {
        const Quad position = objects->positions[i] - sources->origin;
        Vec x = {0}, y = {0}, z = {0};
        for (int block = 0; block < sources->count / LANES; block++) {
            SourceReach reach = source_reach(sources, &shapes, block, position);
            Vec pull = source_row(sources, SOURCE_STRENGTH + objects->classes[i], block) * reach.falloff;
            x += pull * reach.x;
            y += pull * reach.y;
            z += pull * reach.z;
        }
        accelerations[i] += sources->scale * (Quad){vec_sum(x), vec_sum(y), vec_sum(z)};
    }
}

static void sources_backward(const PointSources *sources, const Objects *objects, const Quad *output_gradient,
                             Quad *position_gradient, float *table_gradient) {
    SourceShapes shapes;
    shape_sources(sources, &shapes);
    for (int i = 0; i < objects->count; i++) {
        const Quad position = objects->positions[i] - sources->origin, g = sources->scale * output_gradient[i];
        const int strength = SOURCE_STRENGTH + objects->classes[i];
        Vec x = {0}, y = {0}, z = {0};
        for (int block = 0; block < sources->count / LANES; block++) {
            const SourceReach reach = source_reach(sources, &shapes, block, position);
            const Vec middle = shapes.middle[block], along = g[0] * reach.x + g[1] * reach.y + g[2] * reach.z;
            const Vec pull = source_row(sources, strength, block) * reach.falloff;
            const Vec d_quartic = -0.75f * pull * along * reach.inverse;
            const Vec outward = d_quartic * (4 * reach.square + 2 * middle);
            const Vec dx = pull * g[0] + outward * reach.x, dy = pull * g[1] + outward * reach.y,
                      dz = pull * g[2] + outward * reach.z;
            x += dx;
            y += dy;
            z += dz;
            source_row_add(sources, table_gradient, SOURCE_X, block, -dx);
            source_row_add(sources, table_gradient, SOURCE_Y, block, -dy);
            source_row_add(sources, table_gradient, SOURCE_Z, block, -dz);
            source_row_add(sources, table_gradient, SOURCE_LOG_CORE, block,
                           d_quartic * (4 * shapes.last[block] + 2 * middle * reach.square));
            source_row_add(sources, table_gradient, SOURCE_LOG_SHAPE, block,
                           d_quartic * reach.square * (middle + shapes.core_square[block]));
            source_row_add(sources, table_gradient, strength, block, along * reach.falloff);
        }
        position_gradient[i] += (Quad){vec_sum(x), vec_sum(y), vec_sum(z)};
    }
}

enum {
    MANTISSA_BITS = 23,
    FRACTION_BITS = MANTISSA_BITS - PAIR_STEP_BITS,
    LOWEST_BITS = (127 - PAIR_OCTAVES / 2) << MANTISSA_BITS, // of PAIR_LOWEST
    LAST_PLACE = ((PAIR_ENTRIES - 1) << FRACTION_BITS) - 1,
};

// One receiver against one sender.
typedef struct {
    Quad offset, closing; // d and u
    Quad terms;           // 1, u·d, v·d, 0
    Quad law, slope;      // the interpolated entry, and the next entry less this one
    uint32_t place;       // the entry's number, with a fraction
    float fraction;
    size_t entry;
} Pair;

VEC_INLINE Pair pair_of(const PairTable *table, const Objects *objects, Quad position, Quad velocity, int row, int j) {
    Pair pair = {objects->positions[j] - position, objects->velocities[j] - velocity};
    // Three dot products at once: transpose the products, and add the rows.
    const Quad dd = pair.offset * pair.offset, ud = pair.closing * pair.offset, vd = velocity * pair.offset, zero = {0};
    const Quad front = __builtin_shufflevector(dd, ud, 0, 4, 1, 5) + __builtin_shufflevector(dd, ud, 2, 6, 3, 7);
    const Quad back = __builtin_shufflevector(vd, zero, 0, 4, 1, 5) + __builtin_shufflevector(vd, zero, 2, 6, 3, 7);
    pair.terms = __builtin_shufflevector(front, back, 0, 1, 4, 5) + __builtin_shufflevector(front, back, 2, 3, 6, 7);
    const float x = pair.terms[0] * table->inverse_square_spacing + PAIR_LOWEST;
    pair.terms[0] = 1;
    memcpy(&pair.place, &x, sizeof x);
    pair.place -= LOWEST_BITS;
    pair.place = pair.place < LAST_PLACE ? pair.place : LAST_PLACE; // NaN too
    pair.fraction = (float)(int)(pair.place & ((1U << FRACTION_BITS) - 1)) / (1 << FRACTION_BITS);
    const size_t stride = (size_t)table->groups * table->groups;
    pair.entry = (pair.place >> FRACTION_BITS) * stride + row + table->sender_groups[objects->classes[j]];
    pair.slope = table->entries[pair.entry + stride] - table->entries[pair.entry];
    pair.law = table->entries[pair.entry] + pair.fraction * pair.slope;
    return pair;
}

static void pairs_forward(const PairTable *shared, const Objects *given, const Edges *edges, Quad *accelerations) {
    const PairTable table = *shared; // copies, which the compiler knows that no store can change
    const Objects objects = *given;
    for (int i = 0; i < objects.count; i++) {
        const Quad position = objects.positions[i], velocity = objects.velocities[i];
        const int row = table.receiver_groups[objects.classes[i]] * table.groups, end = edges->first[i + 1];
        Quad sum = {0};
        for (int edge = edges->first[i]; edge < end; edge++) {
            const Pair pair = pair_of(&table, &objects, position, velocity, row, edges->senders[edge]);
            sum += quad_dot(pair.law, pair.terms) * pair.offset + pair.law[3] * pair.closing;
        }
        accelerations[i] += sum;
    }
}

// How fast a place's fraction grows with x: 2^PAIR_STEP_BITS over the start of its octave.
VEC_INLINE float steps_per_unit(uint32_t place) {
    const uint32_t bits = (127U + PAIR_OCTAVES / 2 + PAIR_STEP_BITS - (place >> MANTISSA_BITS)) << MANTISSA_BITS;
    float steps;
    memcpy(&steps, &bits, sizeof steps);
    return steps;
}

static void pairs_backward(const PairTable *shared, const Objects *given, const Edges *edges,
                           const Quad *output_gradient, const ObjectsGradient *input_gradient, Quad *entry_gradient) {
    const PairTable table = *shared;
    const Objects objects = *given;
    const ObjectsGradient out = *input_gradient;
    const size_t stride = (size_t)table.groups * table.groups;
    for (int i = 0; i < objects.count; i++) {
        const Quad position = objects.positions[i], velocity = objects.velocities[i], g = output_gradient[i];
        const int row = table.receiver_groups[objects.classes[i]] * table.groups, end = edges->first[i + 1];
        Quad d_position = {0}, d_velocity = {0};
        for (int edge = edges->first[i]; edge < end; edge++) {
            const int j = edges->senders[edge];
            const Pair pair = pair_of(&table, &objects, position, velocity, row, j);
            const float along = quad_dot(g, pair.offset);
            Quad d_law = along * pair.terms;
            d_law[3] = quad_dot(g, pair.closing);
            entry_gradient[pair.entry] += (1 - pair.fraction) * d_law;
            entry_gradient[pair.entry + stride] += pair.fraction * d_law;

            const float d_square =
                quad_dot(d_law, pair.slope) * steps_per_unit(pair.place) * table.inverse_square_spacing;
            const Quad d_terms = along * pair.law;
            const Quad d_offset = quad_dot(pair.law, pair.terms) * g + 2 * d_square * pair.offset +
                                  d_terms[1] * pair.closing + d_terms[2] * velocity;
            const Quad d_closing = d_terms[1] * pair.offset + pair.law[3] * g;
            out.positions[j] += d_offset;
            out.velocities[j] += d_closing;
            d_position -= d_offset;
            d_velocity += d_terms[2] * pair.offset - d_closing;
        }
        out.positions[i] += d_position;
        out.velocities[i] += d_velocity;
    }
}

const ForceKernels ISA_NAME(force_kernels) = {sources_forward, sources_backward, pairs_forward, pairs_backward};
