// Matrix products. The result is cut into panels of a few vectors' width and those into tiles of a few rows. A tile
// lives in registers from its bias to its activation, so each number of the result is written once.
#include "core/kernels/product.h"

#include "core/base/numbers.h"
#include "core/kernels/vector_math.h"

// AVX-512 has 32 registers and masks that cost nothing, so there any tile may end in a partial vector. Elsewhere the
// partial vector is a panel of its own.
enum {
    FREE_MASKS = LANES == 16,
    MAX_VECTORS = LANES == 16 ? 4 : 2,
    MAX_ROWS = 8,
    ACCUMULATORS = LANES == 16 ? 24 : 12,
};

// Every use has constant `rows` and `vectors`, so that loops over them unroll.
typedef struct {
    int rows, vectors;
    int last_lanes; // of the last vector
    size_t row, column;
} Tile;

typedef Vec Sums[MAX_ROWS][MAX_VECTORS];

#define EACH_ROW(r, tile) _Pragma("GCC unroll 8") for (int r = 0; (r) < (tile).rows; (r)++)
#define EACH_VECTOR(v, tile) _Pragma("GCC unroll 4") for (int v = 0; (v) < (tile).vectors; (v)++)

VEC_INLINE Vec load(Tile tile, const float *row, int v) {
    return v == tile.vectors - 1 ? vec_load_part(row + v * LANES, tile.last_lanes) : vec_load(row + v * LANES);
}

VEC_INLINE void store(Tile tile, float *row, int v, Vec x) {
    if (v == tile.vectors - 1)
        vec_store_part(row + v * LANES, x, tile.last_lanes);
    else
        vec_store(row + v * LANES, x);
}

VEC_INLINE void tile_start(const Product *p, Tile tile, Sums sums) {
    EACH_VECTOR(v, tile) {
        Vec bias = p->bias ? load(tile, p->bias + tile.column, v) : vec_splat(0);
        EACH_ROW(r, tile) {
            sums[r][v] = bias;
        }
    }
}

VEC_INLINE void tile_multiply(const Product *p, Tile tile, Sums sums) {
    const size_t row_stride = p->a_row_stride, depth_stride = p->a_depth_stride, b_stride = p->b_stride;
    const float *a = p->a + tile.row * row_stride, *b = p->b + tile.column;
    for (int k = p->depth; k > 0; k--, a += depth_stride, b += b_stride) {
        Vec b_row[MAX_VECTORS];
        EACH_VECTOR(v, tile) {
            b_row[v] = load(tile, b, v);
        }
        EACH_ROW(r, tile) {
            Vec factor = vec_splat(a[r * row_stride]);
            EACH_VECTOR(v, tile) {
                sums[r][v] += factor * b_row[v];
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

VEC_INLINE void tile_run(const Product *p, Tile tile, int rows) {
    if (rows * tile.vectors > ACCUMULATORS)
        return;
    Sums sums;
    tile.rows = rows;
    tile_start(p, tile, sums);
    tile_multiply(p, tile, sums);
    tile_finish(p, tile, sums);
}

VEC_INLINE void tile_activate(const Product *p, Tile tile, Activation activation) {
    const size_t stride = p->c_stride;
    float *c = p->c, *slopes = p->slope;
    for (size_t r = 0, at = tile.row * stride + tile.column; r < (size_t)tile.rows; r++, at += stride) {
        EACH_VECTOR(v, tile) {
            Vec slope;
            store(tile, c + at, v, vec_activate(activation, load(tile, c + at, v), &slope));
            if (slopes)
                store(tile, slopes + at, v, slope);
        }
    }
}

#define TILE_CASE(rows)                                                                                                \
    case rows:                                                                                                         \
        tile_run(p, tile, rows);                                                                                       \
        break

VEC_INLINE void panel_run(const Product *p, int column, int vectors, int last_lanes) {
    const int most = MIN(MAX_ROWS, ACCUMULATORS / vectors);
    Tile tile = {.vectors = vectors, .last_lanes = last_lanes, .column = column};
    for (int left = p->rows; left > 0; left -= tile.rows, tile.row += tile.rows) {
        // The last two tiles share their rows evenly: a very short tile waits on its own sums.
        tile.rows = left >= 2 * most ? most : left > most ? (left + 1) / 2 : left;
        switch (tile.rows) {
            TILE_CASE(1);
            TILE_CASE(2);
            TILE_CASE(3);
            TILE_CASE(4);
            TILE_CASE(5);
            TILE_CASE(6);
            TILE_CASE(7);
            TILE_CASE(8);
        }
        if (p->activation == ACTIVATION_SILU)
            tile_activate(p, tile, ACTIVATION_SILU);
        else if (p->activation != ACTIVATION_NONE || p->slope)
            tile_activate(p, tile, p->activation);
    }
}

// One function for each width, to keep the compiler's register allocation local.
#define DEFINE_PANEL(name, vectors, partial)                                                                           \
    static void name(const Product *p, int column, int last_lanes) {                                                   \
        if ((vectors) <= MAX_VECTORS)                                                                                  \
            panel_run(p, column, vectors, (partial) ? last_lanes : LANES);                                             \
    }
DEFINE_PANEL(panel_of_part, 1, true)
DEFINE_PANEL(panel_of_1, 1, FREE_MASKS)
DEFINE_PANEL(panel_of_2, 2, FREE_MASKS)
DEFINE_PANEL(panel_of_3, 3, FREE_MASKS)
DEFINE_PANEL(panel_of_4, 4, FREE_MASKS)

void ISA_NAME(product_run)(const Product *product) {
    static void (*const panels[])(const Product *, int, int) = {panel_of_1, panel_of_2, panel_of_3, panel_of_4};
    const int columns = FREE_MASKS ? product->columns : product->columns / LANES * LANES;
    for (int column = 0; column < columns;) {
        int left = (columns - column + LANES - 1) / LANES;
        int vectors = left >= 2 * MAX_VECTORS ? MAX_VECTORS : left > MAX_VECTORS ? (left + 1) / 2 : left;
        panels[vectors - 1](product, column, MIN(LANES, columns - column - (vectors - 1) * LANES));
        column += vectors * LANES;
    }
    if (columns < product->columns)
        panel_of_part(product, columns, product->columns - columns);
}
