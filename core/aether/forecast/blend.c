#include "core/aether/forecast/blend.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

// The forces alone, the linear baseline, and the sums that are fitted with and without the forces.
enum { FORCES, LINEAR, FITTED, FORCELESS, CANDIDATES };
enum {
    FIRST_ROUNDS = 4,     // of reweighting at the first step
    LATER_ROUNDS = 2,     // and at each later one, which starts from the misses of the step before
    MOST_FITTED = 4000,   // subjects; a few weights need no more
    TARGETS_PER_TERM = 5, // with fewer at a step, the linear baseline stands
    SHARE_STEPS = 4,      // mixtures are tried in quarters
};
#define RIDGE 1e-10      // as a share of each term's sum of squares
#define FURTHER_RIDGE 3  // the same for the flows and the gated terms, over the stretches of track
#define LEAST_MISS 0.05  // of the mean miss: smaller ones count as squares
#define LEAST_GAIN 0.005 // less than this share is not worth leaving the forces for

static int term_count(const CaseShape *shape) {
    return BLEND_LAGS + shape->lags;
}

// Sets terms [term_count] along one axis.
static void find_terms(const Cases *cases, size_t index, int step, int axis, double *terms) {
    const Subject *subject = &cases->subjects[index];
    const double gated[GATED_VECTORS] = {[GATED_FORCES] = cases->forces[path_at(&cases->shape, index, step) + axis],
                                         [GATED_LATEST] = subject->velocities[0][axis],
                                         [GATED_BEFORE] = subject->velocities[1][axis],
                                         [GATED_USUAL] = subject->usual[axis]};
    terms[BLEND_FORCES] = gated[GATED_FORCES];
    for (int kind = 0; kind < FLOW_KINDS; kind++)
        terms[BLEND_FLOWS + kind] = subject->flows[kind][axis];
    for (int k = 0; k < GATED_VECTORS; k++) {
        terms[BLEND_STANDING + k] = (1 - subject->mobility) * gated[k];
        terms[BLEND_ROUGH + k] = subject->roughness * gated[k];
    }
    for (int lag = 0; lag < cases->shape.lags; lag++)
        terms[BLEND_LAGS + lag] = subject->velocities[lag][axis];
}

// A term without weight may have overflowed.
static void blend_path(const double *weights, const Cases *cases, size_t subject, double *path) {
    for (int step = 0; step < cases->shape.steps; step++, weights += BLEND_TERMS)
        for (int axis = 0; axis < cases->shape.dims; axis++) {
            double terms[BLEND_TERMS], sum = 0;
            find_terms(cases, subject, step, axis, terms);
            for (int k = 0; k < term_count(&cases->shape); k++)
                sum += weights[k] != 0 ? weights[k] * terms[k] : 0;
            *path++ = sum;
        }
}

void blend_apply(const double *weights, const Cases *cases) {
    memcpy(cases->blended, cases->forces, cases->count * path_size(&cases->shape) * sizeof(double));
    for (size_t i = 0; i < cases->count; i++)
        if (subject_is_corrected(cases, i))
            blend_path(weights, cases, i, cases->blended + path_at(&cases->shape, i, 0));
}

void blend_apply_to_targets(const double *weights, const Cases *cases, double *paths) {
    for (size_t i = 0; i < cases->count; i++)
        if (cases->targets[i] > 0)
            blend_path(weights, cases, i, paths + path_at(&cases->shape, i, 0));
}

// The least squares problem of one step. A row is an axis of a subject: its terms and then its truth, all times the
// subject's scale.
typedef struct {
    const Cases *cases;
    bool with_forces;
    size_t count;
    size_t *subjects; // [count]
    double *scales;   // [count]
    double *misses;   // [count]
    double *rows;     // [count][dims][term_count + 1]
} Design;

static Design design_create(const CaseShape *shape, size_t subjects, Arena *arena) {
    const size_t most = MIN(subjects, MOST_FITTED);
    return (Design){.subjects = ARENA_NEW(arena, size_t, most),
                    .scales = ARENA_NEW(arena, double, most),
                    .misses = ARENA_NEW(arena, double, most),
                    .rows = ARENA_NEW(arena, double, most * shape->dims * (BLEND_TERMS + 1))};
}

static void design_start(Design *design, const Cases *cases) {
    design->cases = cases;
    design->count = MIN(cases->count, MOST_FITTED);
    for (size_t i = 0; i < design->count; i++) {
        design->subjects[i] = i * cases->count / design->count;
        design->scales[i] = 1;
    }
}

// Drops the subjects whose tracks have ended.
static void design_advance(Design *design, int step) {
    const Cases *cases = design->cases;
    const int terms = term_count(&cases->shape);
    double *row = design->rows;
    size_t kept = 0;
    for (size_t i = 0; i < design->count; i++) {
        const size_t subject = design->subjects[i];
        if (cases->targets[subject] <= step)
            continue;
        for (int axis = 0; axis < cases->shape.dims; axis++, row += terms + 1) {
            find_terms(cases, subject, step, axis, row);
            if (!design->with_forces)
                row[BLEND_FORCES] = row[BLEND_STANDING + GATED_FORCES] = row[BLEND_ROUGH + GATED_FORCES] = 0;
            row[terms] = cases->truth[path_at(&cases->shape, subject, step) + axis];
            cblas_dscal(terms + 1, design->scales[i], row, 1);
        }
        design->subjects[kept] = subject;
        design->scales[kept++] = design->scales[i];
    }
    design->count = kept;
}

static bool design_solve(const Design *design, double *weights) {
    const CaseShape *shape = &design->cases->shape;
    const int terms = term_count(shape), width = terms + 1;
    double gram[(BLEND_TERMS + 1) * (BLEND_TERMS + 1)], *moments = gram + terms * width;
    if (design->count < TARGETS_PER_TERM * (size_t)terms)
        return false;
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, width, (int)design->count * shape->dims, 1, design->rows,
                width, 0, gram, width);
    for (int k = 0; k < terms; k++) {
        const bool further = k >= BLEND_FLOWS && k < BLEND_LAGS;
        double *diagonal = &gram[k * width + k];
        *diagonal = *diagonal > 0
                        ? *diagonal * (1 + (further ? FURTHER_RIDGE * shape->steps / (double)design->count : RIDGE))
                        : 1;
    }
    if (LAPACKE_dposv(LAPACK_COL_MAJOR, 'U', terms, 1, gram, width, moments, width) != 0)
        return false;
    memcpy(weights, moments, terms * sizeof *weights);
    return true;
}

// Weighs each subject by 1 / its miss: a round of Weiszfeld's iteration towards the least summed distance.
static void design_reweigh(const Design *design, const double *weights) {
    const int dims = design->cases->shape.dims, terms = term_count(&design->cases->shape), size = dims * (terms + 1);
    double mean = 0;
    for (size_t i = 0; i < design->count; i++) {
        const double *row = design->rows + i * size;
        double miss[TRACKS_MAX_DIMS];
        for (int axis = 0; axis < dims; axis++, row += terms + 1)
            miss[axis] = vector_dot(row, weights, terms) - row[terms];
        design->misses[i] = vector_norm(miss, dims) / design->scales[i];
        mean += design->misses[i] / (double)design->count;
    }
    for (size_t i = 0; mean > 0 && i < design->count; i++) {
        const double scale = 1 / sqrt(fmax(design->misses[i] / mean, LEAST_MISS));
        cblas_dscal(size, scale / design->scales[i], design->rows + i * size, 1);
        design->scales[i] = scale;
    }
}

static void fit_sum(double *weights, const double *linear, const Cases *cases, Design *design) {
    memcpy(weights, linear, blend_size(&cases->shape) * sizeof *weights);
    design_start(design, cases);
    for (int step = 0; step < cases->shape.steps; step++, weights += BLEND_TERMS) {
        design_advance(design, step);
        for (int round = 0; round < (step == 0 ? FIRST_ROUNDS : LATER_ROUNDS) && design_solve(design, weights); round++)
            design_reweigh(design, weights);
    }
}

typedef struct {
    double *weights[CANDIDATES], *paths[CANDIDATES];
    Design design;
} Candidates;

static Candidates candidates_create(const CaseShape *shape, size_t subjects, Arena *arena) {
    Candidates candidates = {.design = design_create(shape, subjects, arena)};
    for (int c = 0; c < CANDIDATES; c++) {
        candidates.weights[c] = ARENA_NEW(arena, double, BLEND_VERSIONS *blend_size(shape));
        candidates.paths[c] = ARENA_NEW(arena, double, subjects *path_size(shape));
    }
    return candidates;
}

size_t blend_fit_memory(const CaseShape *shape, size_t subjects) {
    Arena measure = {.measuring = true};
    candidates_create(shape, subjects, &measure);
    return measure.bytes;
}

static void fit_candidates(Candidates *candidates, const Baselines *baselines, const Folds *folds) {
    double *const *weights = candidates->weights;
    const CaseShape *shape = &folds->all.shape;
    for (int row = 0; row < BLEND_VERSIONS * shape->steps; row++) {
        weights[FORCES][row * BLEND_TERMS + BLEND_FORCES] = 1;
        memcpy(weights[LINEAR] + row * BLEND_TERMS + BLEND_LAGS,
               baselines->weights[BASELINE_LINEAR] + row % shape->steps * 2 * shape->lags,
               shape->lags * sizeof(double));
    }
    for (int c = 0; c < CANDIDATES; c++)
        for (int version = 0; version < BLEND_VERSIONS; version++) {
            double *own = weights[c] + version * blend_size(shape);
            candidates->design.with_forces = c == FITTED;
            if (c >= FITTED)
                fit_sum(own, weights[LINEAR], version == BLEND_FINAL ? &folds->all : &folds->kept[version],
                        &candidates->design);
            if (version != BLEND_FINAL)
                blend_apply_to_targets(own, &folds->held[version], candidates->paths[c]);
        }
}

typedef struct {
    double shares[CANDIDATES];
} Mixture;

// Sets `mixed` [count] to the candidates' numbers in these shares.
static void mix(double *const candidates[CANDIDATES], const Mixture *mixture, size_t count, double *mixed) {
    memset(mixed, 0, count * sizeof *mixed);
    for (int c = 0; c < CANDIDATES; c++)
        if (mixture->shares[c] > 0)
            cblas_daxpy((int)count, mixture->shares[c], candidates[c], 1, mixed, 1);
}

// False unless this number's digits, in base SHARE_STEPS + 1, are shares that make a whole.
static bool mixture_numbered(int number, Mixture *mixture) {
    int total = 0;
    for (int c = 0; c < CANDIDATES; c++, number /= SHARE_STEPS + 1) {
        mixture->shares[c] = (double)(number % (SHARE_STEPS + 1)) / SHARE_STEPS;
        total += number % (SHARE_STEPS + 1);
    }
    return total == SHARE_STEPS;
}

static Mixture choose_mixture(double *const paths[CANDIDATES], const Cases *cases, double discount) {
    Mixture best = {.shares[FORCES] = 1}, mixture;
    double least = isinf(discount) ? INFINITY : (1 - LEAST_GAIN) * cases_miss(cases, paths[FORCES]) * discount;
    for (int number = 0; number < (int)pow(SHARE_STEPS + 1, CANDIDATES); number++) {
        if (!mixture_numbered(number, &mixture))
            continue;
        mix(paths, &mixture, cases->count * path_size(&cases->shape), cases->blended);
        const double miss =
            cases_miss(cases, cases->blended) * pow(discount, mixture.shares[FORCES] + mixture.shares[FITTED]);
        if (miss < least) {
            least = miss;
            best = mixture;
        }
    }
    return best;
}

bool blend_uses_forces(const double *weights, int steps) {
    for (int step = 0; step < steps; step++)
        if (weights[step * BLEND_TERMS + BLEND_FORCES] != 0)
            return true;
    return false;
}

bool blend_fit(double *weights, const Baselines *baselines, const Folds *folds, double discount) {
    Arena arena = {0};
    Candidates candidates = candidates_create(&folds->all.shape, folds->all.count, &arena);
    const bool allocated = !arena.failed;
    if (allocated) {
        fit_candidates(&candidates, baselines, folds);
        const Mixture mixture = choose_mixture(candidates.paths, &folds->judged, discount);
        mix(candidates.weights, &mixture, BLEND_VERSIONS * blend_size(&folds->all.shape), weights);
    }
    arena_free(&arena);
    return allocated;
}
