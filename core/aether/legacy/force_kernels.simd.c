#include "core/aether/legacy/force_kernels.h"

#include "core/aether/legacy/quad_vector.h"
#include "core/kernels/vector_math.h"

// Keeps a source whose core has shrunk to nothing finite.
#define LEAST_QUARTIC 1e-14f

// The quartic r⁴ + middle r² + last of each source.
typedef struct {
    Vec middle[SOURCES_MAX / LANES], last[SOURCES_MAX / LANES];
} SourceShapes;

// One object against a vector of sources.
typedef struct {
    Vec x, y, z, square;  // the offset, and r²
    Vec inverse, falloff; // 1 / quartic, and that to the power ¾
} SourceReach;

VEC_INLINE Vec source_row(const PointSources *sources, int row, int block) {
    return vec_load(sources->table + row * sources->count + block * LANES);
}

static void shape_sources(const PointSources *sources, SourceShapes *shapes) {
    for (int block = 0; block < sources->count / LANES; block++) {
        Vec core_square = SOURCE_CORE * SOURCE_CORE * vec_exp(2 * source_row(sources, SOURCE_LOG_CORE, block));
        shapes->middle[block] = core_square * (vec_exp(source_row(sources, SOURCE_LOG_SHAPE, block)) - 1);
        shapes->last[block] = core_square * core_square + LEAST_QUARTIC;
    }
}

VEC_INLINE SourceReach source_reach(const PointSources *sources, const SourceShapes *shapes, int block, Quad position) {
    SourceReach reach = {position[0] - source_row(sources, SOURCE_X, block),
                         position[1] - source_row(sources, SOURCE_Y, block),
                         position[2] - source_row(sources, SOURCE_Z, block)};
    reach.square = reach.x * reach.x + reach.y * reach.y + reach.z * reach.z;
    Vec root = vec_rsqrt((reach.square + shapes->middle[block]) * reach.square + shapes->last[block]);
    reach.inverse = root * root;
    reach.falloff = reach.inverse * vec_rsqrt(root);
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
        accelerations[i] += sources->scale * quads_total(quads_sums(x, y, z, (Vec){0}));
    }
}

enum {
    FRACTION_BITS = FLOAT_MANTISSA_BITS - PAIR_STEP_BITS,
    LOWEST_BITS = (127 - PAIR_OCTAVES / 2) << FLOAT_MANTISSA_BITS, // of PAIR_LOWEST
    LAST_PLACE = ((PAIR_ENTRIES - 1) << FRACTION_BITS) - 1,
};

// One receiver against QUADS senders. Past its last edge it stands in for them itself, and so feels nothing.
typedef struct {
    Vec offset, closing; // d and u
    VecBits place;       // the entry's number, with a fraction
    uint32_t senders[QUADS];
    int receiver, count;
} Pairs;

// Pairs are found a run at a time and looked up afterwards: done together, they wait on one long chain of loads.
enum { RUN_PAIRS = 32 };

typedef struct {
    int receiver, edge; // where the next run starts
    int count;
    Pairs pairs[RUN_PAIRS];
} PairRun;

VEC_INLINE void find_pairs(const PairTable *table, const Objects *objects, const int *senders, Pairs *pairs, int i,
                           int count) {
    uint32_t others[QUADS];
    for (int q = 0; q < QUADS; q++)
        pairs->senders[q] = others[q] = q < count ? senders[q] : i;
    const Vec offset = quads_gather(objects->positions, others) - quads_splat(objects->positions[i]);
    const Vec x = quads_dot(offset, offset) * table->inverse_square_spacing + PAIR_LOWEST;
    pairs->offset = offset;
    pairs->closing = quads_gather(objects->velocities, others) - quads_splat(objects->velocities[i]);
    pairs->place = (VecBits)vec_min(x, (Vec)((VecBits){0} + LOWEST_BITS + LAST_PLACE)) - LOWEST_BITS; // NaN too
    pairs->receiver = i;
    pairs->count = count;
}

// False when no pairs are left.
VEC_INLINE bool next_run(const PairTable *table, const Objects *objects, const Edges *edges, PairRun *run) {
    int i = run->receiver, edge = run->edge, count = 0;
    while (i < objects->count && count < RUN_PAIRS) {
        const int end = edges->first[i + 1];
        for (; edge + QUADS <= end && count < RUN_PAIRS; edge += QUADS)
            find_pairs(table, objects, edges->senders + edge, &run->pairs[count++], i, QUADS);
        if (count == RUN_PAIRS)
            break;
        if (edge < end)
            find_pairs(table, objects, edges->senders + edge, &run->pairs[count++], i, end - edge);
        edge = end;
        i++;
    }
    run->receiver = i;
    run->edge = edge;
    run->count = count;
    return count > 0;
}

// The table at some pairs' distances.
typedef struct {
    uint32_t entries[QUADS];
    Vec fraction;
    Vec law, slope; // the interpolated entry, and the next entry less this one
    Vec velocity;   // v
    Vec sweep;      // t₁ u + t₂ v
    Vec pull;       // what multiplies the offset
} Reading;

VEC_INLINE Reading look_up(const PairTable *table, const Objects *objects, const Pairs *pairs) {
    const uint32_t stride = table->groups * table->groups;
    const uint32_t row = table->receiver_groups[objects->classes[pairs->receiver]] * table->groups;
    Reading at;
    for (int q = 0; q < QUADS; q++)
        at.entries[q] = (pairs->place[4 * q] >> FRACTION_BITS) * stride + row +
                        table->sender_groups[objects->classes[pairs->senders[q]]];
    const Vec below = quads_gather(table->entries, at.entries);
    at.fraction =
        __builtin_convertvector((VecMask)pairs->place & ((1 << FRACTION_BITS) - 1), Vec) / (1 << FRACTION_BITS);
    at.slope = quads_gather(table->entries + stride, at.entries) - below;
    at.law = below + at.fraction * at.slope;
    at.velocity = quads_splat(objects->velocities[pairs->receiver]);
    at.sweep = QUADS_COMPONENT(at.law, 1) * pairs->closing + QUADS_COMPONENT(at.law, 2) * at.velocity;
    at.pull = QUADS_COMPONENT(at.law, 0) + quads_dot(at.sweep, pairs->offset);
    return at;
}

static void pairs_forward(const PairTable *shared, const Objects *given, const Edges *edges, Quad *accelerations) {
    const PairTable table = *shared; // copies, which the compiler knows that no store can change
    const Objects objects = *given;
    PairRun run;
    for (run.receiver = 0, run.edge = edges->first[0]; next_run(&table, &objects, edges, &run);) {
        for (const Pairs *pairs = run.pairs; pairs < run.pairs + run.count; pairs++) {
            const Reading at = look_up(&table, &objects, pairs);
            accelerations[pairs->receiver] +=
                quads_total(at.pull * pairs->offset + QUADS_COMPONENT(at.law, 3) * pairs->closing);
        }
    }
}

const ForceKernels ISA_NAME(force_kernels) = {sources_forward, pairs_forward};
