#include "core/aether/tracks/neighbours.h"

#include <math.h>
#include <stdbool.h>

#include "core/base/numbers.h"

enum { AXES = 3, LEAF_SIZE = 16 };
static const float FARTHEST = 1e18f; // squares of distances stay finite

// The tree is implicit: the middle point of a range splits it, and each half is a range again.
typedef struct {
    float at[AXES];
    int32_t index;
    int32_t axis; // that it splits along
} Point;

typedef struct {
    const Point *from;
    size_t wanted;
    float squares[NEIGHBOURS_MAX]; // ascending; infinite until found
    int32_t *nearest;
} Search;

size_t neighbours_scratch_bytes(size_t count) {
    return count * sizeof(Point);
}

static int widest_axis(const Point *points, size_t count) {
    float low[AXES] = {INFINITY, INFINITY, INFINITY}, high[AXES] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < AXES; axis++) {
            low[axis] = MIN(low[axis], points[i].at[axis]);
            high[axis] = MAX(high[axis], points[i].at[axis]);
        }
    int widest = 0;
    for (int axis = 1; axis < AXES; axis++)
        if (high[axis] - low[axis] > high[widest] - low[widest])
            widest = axis;
    return widest;
}

// Hoare's selection: afterwards nothing before the middle lies above it, and nothing after it below.
static void select_middle(Point *points, size_t count, int axis) {
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, middle = (ptrdiff_t)count / 2;
    while (low < high) {
        float pivot = points[middle].at[axis];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (points[left].at[axis] < pivot)
                left++;
            while (points[right].at[axis] > pivot)
                right--;
            if (left <= right) {
                Point swapped = points[left];
                points[left++] = points[right];
                points[right--] = swapped;
            }
        }
        low = right < middle ? left : low;
        high = left > middle ? right : high;
    }
}

static void build_tree(Point *points, size_t count) {
    if (count <= LEAF_SIZE)
        return;
    int axis = widest_axis(points, count);
    size_t middle = count / 2;
    select_middle(points, count, axis);
    points[middle].axis = axis;
    build_tree(points, middle);
    build_tree(points + middle + 1, count - middle - 1);
}

static inline void offer(Search *search, const Point *point) {
    float square = 0;
    for (int axis = 0; axis < AXES; axis++)
        square += (point->at[axis] - search->from->at[axis]) * (point->at[axis] - search->from->at[axis]);
    size_t slot = search->wanted - 1;
    if (square >= search->squares[slot] || point == search->from)
        return;
    for (; slot > 0 && search->squares[slot - 1] > square; slot--) {
        search->squares[slot] = search->squares[slot - 1];
        search->nearest[slot] = search->nearest[slot - 1];
    }
    search->squares[slot] = square;
    search->nearest[slot] = point->index;
}

static void search_tree(Search *search, const Point *points, size_t count) {
    if (count <= LEAF_SIZE) {
        for (size_t i = 0; i < count; i++)
            offer(search, &points[i]);
        return;
    }
    size_t below = count / 2, above = count - below - 1;
    const Point *middle = &points[below];
    float beyond = search->from->at[middle->axis] - middle->at[middle->axis];
    bool is_above = beyond > 0;
    search_tree(search, is_above ? middle + 1 : points, is_above ? above : below);
    if (beyond * beyond < search->squares[search->wanted - 1]) {
        offer(search, middle);
        search_tree(search, is_above ? points : middle + 1, is_above ? below : above);
    }
}

size_t neighbours_find(const float *positions, size_t stride, size_t count, int dims, size_t wanted, int32_t *nearest,
                       void *scratch) {
    if (count < 2 || wanted == 0)
        return 0;
    Point *points = scratch;
    for (size_t i = 0; i < count; i++) {
        points[i] = (Point){.index = (int32_t)i};
        for (int axis = 0; axis < dims; axis++) {
            float value = positions[i * stride + axis];
            points[i].at[axis] = fabsf(value) < FARTHEST ? value : FARTHEST;
        }
    }
    build_tree(points, count);
    Search search = {.wanted = MIN(wanted, count - 1)};
    for (search.from = points; search.from < points + count; search.from++) {
        search.nearest = nearest + (size_t)search.from->index * search.wanted;
        for (size_t slot = 0; slot < search.wanted; slot++)
            search.squares[slot] = INFINITY;
        search_tree(&search, points, count);
    }
    return search.wanted;
}
