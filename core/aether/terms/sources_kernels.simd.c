#include "core/aether/terms/doubles.h"
#include "core/aether/terms/sources.h"
#include "core/base/numbers.h"

// What some sources do at one place: the force is q `cube` d, and the `steepness` is 3 q `cube` / (|d|² + a²).
typedef struct {
    Doubles offset[AXES], strength, cube, steepness;
} Pulls;

VEC_INLINE Pulls pulls_of(const PointSources *sources, int first, const Space *space, int dims, const Body *body) {
    Pulls pulls = {.strength = doubles_load(sources->strength + first)};
    Doubles squared = doubles_load(sources->core_squared + first);
    VEC_UNROLL
    for (int a = 0; a < dims; a++) {
        Doubles offset = body->position[a] - doubles_load(sources->place[a] + first);
        for (int lane = 0; space->box[a] > 0 && lane < DOUBLES; lane++)
            offset[lane] -= space->box[a] * rint(offset[lane] / space->box[a]);
        pulls.offset[a] = offset;
        squared += offset * offset;
    }
    const Doubles inverse = 1 / squared;
    Doubles root;
    for (int lane = 0; lane < DOUBLES; lane++)
        root[lane] = sqrt(squared[lane]);
    pulls.cube = root * inverse * inverse;
    pulls.steepness = 3 * pulls.strength * pulls.cube * inverse;
    return pulls;
}

VEC_INLINE void sum_sources(const PointSources *sources, const Space *space, int dims, const Body *body, bool slopes,
                            Force *force) {
    Doubles value[AXES] = {0}, slope[AXES][AXES] = {0};
    for (int first = 0; first < sources->count; first += DOUBLES) {
        const Pulls pulls = pulls_of(sources, first, space, dims, body);
        VEC_UNROLL
        for (int a = 0; a < dims; a++) {
            value[a] += pulls.strength * pulls.cube * pulls.offset[a];
            slope[a][a] += pulls.strength * pulls.cube;
            VEC_UNROLL
            for (int b = 0; b <= a; b++)
                slope[a][b] -= pulls.steepness * pulls.offset[a] * pulls.offset[b];
        }
    }
    VEC_UNROLL
    for (int a = 0; a < dims; a++) {
        force->value[a] += doubles_sum(value[a]);
        VEC_UNROLL
        for (int b = 0; b < dims; b++)
            if (slopes)
                force->slope[a][b] += doubles_sum(slope[MAX(a, b)][MIN(a, b)]);
    }
}

// Along a line or a plane the other offsets are zero, so two sizes serve.
static void forward(const PointSources *sources, const Space *space, const Body *body, bool slopes, Force *force) {
    if (space->dims < AXES && slopes)
        sum_sources(sources, space, 2, body, true, force);
    else if (space->dims < AXES)
        sum_sources(sources, space, 2, body, false, force);
    else if (slopes)
        sum_sources(sources, space, AXES, body, true, force);
    else
        sum_sources(sources, space, AXES, body, false, force);
}

static void design(const PointSources *sources, const Space *space, const Body *body, double *rows, size_t stride) {
    for (int first = 0; first < sources->count; first += DOUBLES) {
        const Pulls pulls = pulls_of(sources, first, space, AXES, body);
        for (int a = 0; a < space->dims; a++) {
            const Doubles steep = pulls.steepness * pulls.offset[a];
            Doubles columns[SOURCE_WEIGHTS] = {[SOURCE_STRENGTH] = pulls.cube * pulls.offset[a],
                                               [SOURCE_CORE] = -steep * doubles_load(sources->core_squared + first)};
            for (int b = 0; b < AXES; b++)
                columns[SOURCE_PLACE + b] = steep * pulls.offset[b];
            columns[SOURCE_PLACE + a] -= pulls.strength * pulls.cube;
            double *row = rows + a * stride + first * SOURCE_WEIGHTS;
            for (int lane = 0; lane < MIN(DOUBLES, sources->count - first); lane++)
                for (int k = 0; k < SOURCE_WEIGHTS; k++)
                    *row++ = columns[k][lane];
        }
    }
}

const SourceKernels ISA_NAME(source_kernels) = {.forward = forward, .design = design};
