// Matrix products. The result is cut into panels of a few vectors' width and those into tiles of a few rows. A tile
// lives in registers from its bias to its gate, and a band of tiles is activated while still in the first-level cache.
#include "core/kernels/product.h"

#include "core/base/numbers.h"
#include "core/kernels/vector.h"

// AVX-512 has 32 registers and masks that cost nothing, so there any tile may end in a partial vector. Elsewhere such
// a vector is moved back to overlap the one before it, and both compute the same numbers in the lanes that they share.
enum {
    FREE_MASKS = LANES == 16,
    MAX_VECTORS = LANES == 16  ? 4
                  : LANES == 8 ? 3
                               : 2,
    MAX_ROWS = 8,
    BAND_ROWS = 24,
    WIDE = 128, // rows further apart than this defeat the hardware's own prefetching
    PREFETCHED_COLUMNS = LANES * (LANES == 16 ? 4 : 2), // narrower tiles have no time to fetch such rows
    SECOND_LEVEL = 2,                                   // the cache that __builtin_prefetch fills
    ACCUMULATORS = LANES == 16 ? 24 : 12,
};

// Every use has constant `rows` and `vectors`, so that loops over them unroll.
typedef struct {
    int rows, vectors;
    int last_lanes; // of the last vector
    size_t row, column;
    bool paired; // each number of a and b is a pair of bfloat16
} Tile;

typedef Vec Sums[MAX_ROWS][MAX_VECTORS];

// With fixed bounds, clang unrolls these early enough to keep the sums in registers.
#define EACH_ROW(r, tile) VEC_UNROLL for (int(r) = 0; (r) < MAX_ROWS; (r)++) if ((r) < (tile).rows)
#define EACH_VECTOR(v, tile) VEC_UNROLL for (int(v) = 0; (v) < MAX_VECTORS; (v)++) if ((v) < (tile).vectors)

VEC_INLINE bool is_masked(Tile tile, int v) {
    return v == tile.vectors - 1 && (FREE_MASKS || v == 0);
}

VEC_INLINE int whole_vector_start(Tile tile, int v) {
    return v == tile.vectors - 1 ? (v - 1) * LANES + tile.last_lanes : v * LANES;
}

VEC_INLINE Vec load(Tile tile, const float *row, int v) {
    return is_masked(tile, v) ? vec_load_part(row + v * LANES, tile.last_lanes)
                              : vec_load(row + whole_vector_start(tile, v));
}

VEC_INLINE void store(Tile tile, float *row, int v, Vec x) {
    if (is_masked(tile, v))
        vec_store_part(row + v * LANES, x, tile.last_lanes);
    else
        vec_store(row + whole_vector_start(tile, v), x);
}

// sum + a₀b₀ + a₁b₁ in each lane. In assembly, since the intrinsic would have the whole file need AVX512-BF16.
VEC_INLINE Vec vec_dot_pairs(Vec sum, __attribute__((unused)) Vec a, __attribute__((unused)) Vec b) {
#ifdef __AVX512F__
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#endif
    return sum;
}

VEC_INLINE void tile_start(const Product *p, Tile tile, Sums sums) {
    EACH_VECTOR(v, tile) {
        Vec bias = p->bias ? load(tile, p->bias + tile.column, v) : vec_splat(0);
        EACH_ROW(r, tile) {
            sums[r][v] = bias;
        }
    }
}

VEC_INLINE void tile_multiply(const Product *p, Tile tile, bool fetching, Sums sums) {
    const size_t row_stride = p->a_row_stride, depth_stride = p->a_depth_stride, b_stride = p->b_stride;
    const float *a = p->a + tile.row * row_stride, *b = p->b + tile.column;
    // Over a depth as long as c's rows, this passes over the tile's rows of the arrays ahead.
    const size_t ahead_step = tile.rows * (tile.paired ? 2 : 1);
    size_t ahead = tile.row * p->c_stride;
#pragma GCC unroll 2
    for (int k = p->depth; k > 0; k--, a += depth_stride, b += b_stride, ahead += ahead_step) {
        if (fetching) {
            __builtin_prefetch(p->ahead[0] + ahead, 0, SECOND_LEVEL);
            __builtin_prefetch(p->ahead[1] + ahead, 0, SECOND_LEVEL);
        }
        Vec b_row[MAX_VECTORS] = {0};
        EACH_VECTOR(v, tile) {
            b_row[v] = load(tile, b, v);
        }
        EACH_ROW(r, tile) {
            Vec factor = vec_splat(a[r * row_stride]);
            EACH_VECTOR(v, tile) {
                sums[r][v] = tile.paired ? vec_dot_pairs(sums[r][v], factor, b_row[v]) : sums[r][v] + factor * b_row[v];
            }
        }
    }
}

VEC_INLINE void tile_add(const Product *p, Tile tile, const Addend *addend, Sums sums) {
    EACH_ROW(r, tile) {
        size_t row = addend->index ? (size_t)addend->index[tile.row + r] : tile.row + r;
        EACH_VECTOR(v, tile) {
            sums[r][v] += load(tile, addend->rows + row * p->c_stride + tile.column, v);
        }
    }
}

VEC_INLINE void tile_finish(const Product *p, Tile tile, Sums sums) {
    const size_t stride = p->c_stride, corner = tile.row * stride + tile.column;
#pragma GCC unroll 1
    for (size_t i = 0; i < COUNT_OF(p->addends); i++)
        if (p->addends[i].rows)
            tile_add(p, tile, &p->addends[i], sums);
    if (p->gate) {
        EACH_ROW(r, tile) {
            EACH_VECTOR(v, tile) {
                sums[r][v] *= load(tile, p->gate + corner + r * stride, v);
            }
        }
    }
    float *c = p->c + corner;
    EACH_ROW(r, tile) {
        EACH_VECTOR(v, tile) {
            store(tile, c + r * stride, v, sums[r][v]);
        }
    }
}

VEC_INLINE void tile_prefetch(const Product *p, Tile tile) {
    EACH_ROW(r, tile) {
        EACH_VECTOR(v, tile) {
            __builtin_prefetch(p->c + (tile.row + r) * p->c_stride + tile.column + v * LANES);
        }
    }
}

VEC_INLINE void tile_run(const Product *p, Tile tile) {
    Sums sums;
    tile_start(p, tile, sums);
    if (tile.vectors * LANES >= PREFETCHED_COLUMNS && p->c_stride > WIDE)
        tile_prefetch(p, tile);
    if (2 * tile.rows * tile.vectors > ACCUMULATORS && p->ahead[0]) // small tiles have no time to spare
        tile_multiply(p, tile, true, sums);
    else
        tile_multiply(p, tile, false, sums);
    tile_finish(p, tile, sums);
}

// The last two tiles, or panels, share what is left evenly: a very small one waits on its own sums.
VEC_INLINE int next_size(int left, int most) {
    return left >= 2 * most ? most : left > most ? (left + 1) / 2 : left;
}

typedef void TileFunction(const Product *p, size_t row, size_t column, int last_lanes);

typedef struct {
    int most_rows;
    TileFunction *tiles[MAX_ROWS];
} Panel;

// One function for each shape: within a larger one, compilers spill sums to make room for the other shapes' constants.
#define DEFINE_TILE(name, rows, vectors, paired)                                                                       \
    static void name(const Product *p, size_t row, size_t column, int last_lanes) {                                    \
        if ((vectors) <= MAX_VECTORS && (vectors) * (rows) <= ACCUMULATORS)                                            \
            tile_run(p, (Tile){rows, vectors, last_lanes, row, column, paired});                                       \
    }
#define DEFINE_PANEL(name, vectors, paired)                                                                            \
    DEFINE_TILE(name##_1, 1, vectors, paired)                                                                          \
    DEFINE_TILE(name##_2, 2, vectors, paired)                                                                          \
    DEFINE_TILE(name##_3, 3, vectors, paired)                                                                          \
    DEFINE_TILE(name##_4, 4, vectors, paired)                                                                          \
    DEFINE_TILE(name##_5, 5, vectors, paired)                                                                          \
    DEFINE_TILE(name##_6, 6, vectors, paired)                                                                          \
    DEFINE_TILE(name##_7, 7, vectors, paired)                                                                          \
    DEFINE_TILE(name##_8, 8, vectors, paired)                                                                          \
    static const Panel name = {MIN(MAX_ROWS, ACCUMULATORS / (vectors)),                                                \
                               {name##_1, name##_2, name##_3, name##_4, name##_5, name##_6, name##_7, name##_8}}

DEFINE_PANEL(plain_1, 1, false);
DEFINE_PANEL(plain_2, 2, false);
DEFINE_PANEL(plain_3, 3, false);
DEFINE_PANEL(plain_4, 4, false);
static const Panel *const PLAIN_PANELS[] = {&plain_1, &plain_2, &plain_3, &plain_4};

static void panel_run(const Product *p, const Panel *panel, int row, int end, int column, int last_lanes) {
    for (int rows; row < end; row += rows) {
        rows = next_size(end - row, panel->most_rows);
        panel->tiles[rows - 1](p, row, column, last_lanes);
    }
}

static void band_multiply(const Product *p, const Panel *const *panels, int row, int end) {

    for (int column = 0, vectors; column < p->columns; column += vectors * LANES) {
        vectors = next_size((p->columns - column + LANES - 1) / LANES, MAX_VECTORS);
        panel_run(p, panels[vectors - 1], row, end, column, MIN(LANES, p->columns - column - (vectors - 1) * LANES));
    }
}

static void band_activate(const Product *p, int row, int end) {
    const int together = p->c_stride == (size_t)p->columns ? end - row : 1;
    for (; row < end; row += together) {
        size_t at = row * p->c_stride;
        ISA_NAME(kernels).activate(p->activation, (size_t)together * p->columns, p->c + at, p->c + at,
                                   p->slope ? p->slope + at : NULL);
    }
}

static void bands_run(const Product *p, const Panel *const *panels) {
    const bool activated = p->activation != ACTIVATION_NONE;
    for (int row = 0, end; row < p->rows; row = end) {
        end = activated && p->rows - row >= BAND_ROWS * 3 / 2 ? row + BAND_ROWS : p->rows;
        band_multiply(p, panels, row, end);
        if (activated)
            band_activate(p, row, end);
    }
}

void ISA_NAME(product_run)(const Product *product) {
    bands_run(product, PLAIN_PANELS);
}

#ifdef __AVX512F__
DEFINE_PANEL(paired_1, 1, true);
DEFINE_PANEL(paired_2, 2, true);
DEFINE_PANEL(paired_3, 3, true);
DEFINE_PANEL(paired_4, 4, true);

void product_run_paired(const Product *product) {
    static const Panel *const panels[] = {&paired_1, &paired_2, &paired_3, &paired_4};
    bands_run(product, panels);
}
#endif
