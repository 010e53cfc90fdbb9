// Works on LANES rows at a time: records are transposed so that each Vec holds one of their numbers for every row,
// and the features are transposed back. Each backward function reads the features in the order its twin wrote them.
#include "core/aether/graph/graph_features.h"

#include "core/base/numbers.h"
#include "core/kernels/vector_math.h"

enum { MAX_FEATURES = 112 };
_Static_assert(3 * (5 + 2 * GRAPH_MAX_VECTORS) + 3 + 3 * GRAPH_MAX_CODES <= MAX_FEATURES, "features fit");

// Squared lengths: the direction fades within NEAR, the offset levels off beyond FAR, and 1/r peaks within CORE.
static const float NEAR = 0.01f, FAR = 16, CORE = 0.1f;

// Up to LANES rows. In a forward pass `feature` is written; in a backward pass it holds the gradients.
typedef struct {
    const GraphConfig *config;
    int dims;
    Vec *feature; // the next one
    Vec receiver[RECORD_MAX_WIDTH], sender[RECORD_MAX_WIDTH];
    Vec receiver_gradient[RECORD_MAX_WIDTH], sender_gradient[RECORD_MAX_WIDTH];
} Block;

VEC_INLINE Vec dot(const Vec *a, const Vec *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

VEC_INLINE void put(Block *block, Vec feature) {
    *block->feature++ = feature;
}

VEC_INLINE Vec take(Block *block) {
    return *block->feature++;
}

// A vector in the world's axes, as the receiver sees it.
VEC_INLINE void see_forward(Block *block, const Vec *world) {
    for (int axis = 0; axis < block->dims; axis++)
        put(block, dot(block->receiver + RECORD_FRAME + 3 * axis, world));
}

VEC_INLINE void see_backward(Block *block, Vec *world_gradient) {
    for (int axis = 0; axis < block->dims; axis++) {
        Vec gradient = take(block);
        for (int i = 0; i < 3; i++)
            world_gradient[i] += gradient * block->receiver[RECORD_FRAME + 3 * axis + i];
    }
}

// A record's vectors from number `first` on; the velocity is number 0.
static void vectors_forward(Block *block, const Vec *record, int first) {
    for (int i = first; i <= block->config->vectors; i++)
        see_forward(block, record + RECORD_VECTORS + 3 * i);
}

static void vectors_backward(Block *block, int first, Vec *gradient) {
    for (int i = first; i <= block->config->vectors; i++)
        see_backward(block, gradient + RECORD_VECTORS + 3 * i);
}

static void node_forward(Block *block) {
    const GraphConfig *config = block->config;
    for (int i = 0; config->style == GRAPH_PAPER && i < block->dims; i++)
        put(block, vec_splat(0));
    vectors_forward(block, block->receiver, 0);
    for (int i = 0; config->style == GRAPH_SMOOTH && i < config->codes; i++)
        put(block, block->receiver[record_codes(config) + i]);
}

static void paper_node_backward(Block *block) {
    block->feature += block->dims;
    vectors_backward(block, 0, block->receiver_gradient);
}

// Of the sender's vector at this place in the record from the receiver's.
VEC_INLINE void difference_forward(const Block *block, int place, Vec difference[3]) {
    for (int i = 0; i < 3; i++)
        difference[i] = block->sender[place + i] - block->receiver[place + i];
}

// √(1 - x²), for asin and acos by way of atan2.
VEC_INLINE Vec other_side(Vec x) {
    return vec_sqrt(vec_max(vec_splat(0), 1 - x * x));
}

static void paper_edge_forward(Block *block) {
    const Vec *own = block->receiver + RECORD_FRAME, *other = block->sender + RECORD_FRAME, *seen = block->feature;
    const float per_half_turn = (float)M_1_PI;
    Vec offset[3];
    difference_forward(block, RECORD_POSITION, offset);
    Vec distance = vec_sqrt(dot(offset, offset));
    see_forward(block, offset);
    put(block, vec_atan2(dot(own + 3, other), dot(own, other)) * per_half_turn);
    if (block->dims == 3) {
        Vec sine = -dot(own + 6, other);
        put(block, vec_atan2(sine, other_side(sine)) * per_half_turn);
        put(block, vec_atan2(dot(own + 6, other + 3), dot(own + 6, other + 6)) * per_half_turn);
    }
    put(block, distance);
    put(block, vec_atan2(seen[1], seen[0]));
    if (block->dims == 3) {
        Vec cosine = seen[2] / (distance + 1e-7f);
        put(block, vec_atan2(other_side(cosine), cosine));
    }
    vectors_forward(block, block->sender, 0);
    node_forward(block);
    put(block, block->receiver[record_codes(block->config)] * block->sender[record_codes(block->config)]);
    put(block, distance);
}

static void paper_edge_backward(Block *block) {
    vectors_backward(block, 1, block->sender_gradient);
    paper_node_backward(block);
}

// The geometry of a pair in the world's axes; near, far and core are 1 / √(r² + their constant).
typedef struct {
    Vec offset[3], approach[3], direction[3], bounded[3];
    Vec near, far, core;
} Pair;

VEC_INLINE Pair pair_of(const Block *block) {
    Pair pair;
    difference_forward(block, RECORD_POSITION, pair.offset);
    difference_forward(block, RECORD_VECTORS, pair.approach);
    Vec square = dot(pair.offset, pair.offset);
    pair.near = vec_rsqrt(square + NEAR);
    pair.far = vec_rsqrt(square + FAR);
    pair.core = vec_rsqrt(square + CORE);
    for (int i = 0; i < 3; i++) {
        pair.direction[i] = pair.offset[i] * pair.near;
        pair.bounded[i] = pair.offset[i] * pair.far * sqrtf(FAR);
    }
    return pair;
}

static void smooth_edge_forward(Block *block) {
    const int codes = record_codes(block->config);
    const Pair pair = pair_of(block);
    see_forward(block, pair.direction);
    see_forward(block, pair.bounded);
    see_forward(block, block->sender + RECORD_FRAME);
    see_forward(block, pair.approach);
    put(block, vec_log(pair.near));
    put(block, pair.core);
    put(block, dot(pair.direction, pair.approach));
    vectors_forward(block, block->sender, 1);
    node_forward(block);
    for (int i = codes; i < codes + block->config->codes; i++) {
        put(block, block->sender[i]);
        put(block, block->sender[i] * block->receiver[i]);
    }
}

VEC_INLINE void gather_at(const float *table, int width, const int *index, int count, Vec *columns, size_t at,
                          int lanes) {
    Vec square[LANES];
    VEC_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        square[lane] = lane < count ? vec_load_part(table + (size_t)(index ? index[lane] : lane) * width + at, lanes)
                                    : vec_splat(0);
    vec_transpose(square);
    VEC_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        columns[at + lane] = square[lane];
}

VEC_INLINE void scatter_at(const Vec *columns, int width, const int *index, int count, float *table, size_t at,
                           int lanes) {
    Vec square[LANES];
    VEC_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        square[lane] = columns[at + lane];
    vec_transpose(square);
    VEC_UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        if (lane >= count)
            break;
        float *to = table + (size_t)(index ? index[lane] : lane) * width + at;
        vec_store_part(to, index ? vec_load_part(to, lanes) + square[lane] : square[lane], lanes);
    }
}

// columns[c] gets number c of each listed record. Their width is a whole number of vectors.
static __attribute__((nonnull)) void load_records(const float *records, int width, const int *index, int count,
                                                  Vec *columns) {
    for (int at = 0; at < width; at += LANES)
        gather_at(records, width, index, count, columns, at, LANES);
}

static __attribute__((nonnull)) void add_to_records(const Vec *columns, int width, const int *index, int count,
                                                    float *records) {
    for (int at = 0; at < width; at += LANES)
        scatter_at(columns, width, index, count, records, at, LANES);
}

// Returns the number of rows in the block.
static int block_start(Block *block, const FeatureRows *rows, size_t first, Vec *features) {
    const int count = (int)MIN(LANES, rows->count - first), width = record_width(rows->config);
    block->config = rows->config;
    block->dims = rows->config->dims;
    block->feature = features;
    load_records(rows->records, width, rows->receivers + first, count, block->receiver);
    if (rows->senders)
        load_records(rows->records, width, rows->senders + first, count, block->sender);
    return count;
}

static void features_forward(const FeatureRows *rows, float *features) {
    const int width = rows->senders ? edge_feature_count(rows->config) : node_feature_count(rows->config);
    Vec columns[MAX_FEATURES] = {0};
    Block block;
    for (size_t first = 0; first < rows->count; first += LANES) {
        int count = block_start(&block, rows, first, columns);
        if (!rows->senders)
            node_forward(&block);
        else if (rows->config->style == GRAPH_PAPER)
            paper_edge_forward(&block);
        else
            smooth_edge_forward(&block);
        VEC_EACH(width, scatter_at, columns, width, NULL, count, features + first * width);
    }
}

static void features_backward(const FeatureRows *rows, const float *gradients) {
    const int width = rows->senders ? live_feature_count(rows->config) : node_feature_count(rows->config);
    const int record = record_width(rows->config);
    Vec columns[MAX_FEATURES];
    Block block;
    for (size_t first = 0; first < rows->count; first += LANES) {
        int count = block_start(&block, rows, first, columns);
        VEC_EACH(width, gather_at, gradients + first * width, width, NULL, count, columns);
        memset(block.receiver_gradient, 0, record * sizeof(Vec));
        memset(block.sender_gradient, 0, record * sizeof(Vec));
        if (!rows->senders)
            paper_node_backward(&block);
        else
            paper_edge_backward(&block);
        add_to_records(block.receiver_gradient, record, rows->receivers + first, count, rows->record_gradients);
        if (rows->senders)
            add_to_records(block.sender_gradient, record, rows->senders + first, count, rows->record_gradients);
    }
}

const GraphFeatures ISA_NAME(graph_features) = {features_forward, features_backward};
