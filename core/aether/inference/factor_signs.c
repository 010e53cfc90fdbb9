#include "core/aether/inference/factor_signs.h"

#include <string.h>

#include "core/base/numbers.h"

enum { CLUSTER = 5, MOST_SWEEPS = 4 };
static const double COASTING_ERROR = 0.03; // of a force, from taking it along a straight path

static double *response_of(const FactorFinder *finder, size_t object) {
    return &finder->factors->objects[object].response.mean;
}

// ---- By algebra ----

// Along paths without forces, a row's innovation is qᵢ (field + Σ qⱼ pairⱼ), so signs can be tried without the filter.
static double coasting_loss(const FactorFinder *finder, size_t row, size_t others) {
    const FactorRow *own = &finder->rows[row];
    double left = 1;
    for (int i = 0; i < finder->filter.shape.observed; i++) {
        const double *pairs = others ? factor_rows_design(finder, row, i) + OBJECT_COLUMNS : NULL;
        double force = own->by_response[i];
        for (size_t j = 0; j < others; j++)
            force += *response_of(finder, j) * pairs[j];
        left += square(own->whitened[i] - *response_of(finder, own->object) * force) +
                square(COASTING_ERROR * own->whitened[i]);
    }
    return log(left);
}

// Sets members [CLUSTER] to the object and those that pull hardest on it. Returns how many they are.
static size_t find_cluster(const FactorFinder *finder, size_t object, size_t *members) {
    double pulls[MOST_STRENGTHS] = {0};
    for (size_t r = 0; r < finder->count; r++)
        for (int i = 0; finder->rows[r].object == object && i < finder->filter.shape.observed; i++)
            for (size_t j = 0; j < finder->factors->count; j++)
                pulls[j] += fabs(factor_rows_design(finder, r, i)[OBJECT_COLUMNS + j]);
    pulls[object] = INFINITY;
    const size_t count = MIN(finder->factors->count, CLUSTER);
    for (size_t k = 0; k < count; k++) {
        members[k] = 0;
        for (size_t j = 1; j < finder->factors->count; j++)
            members[k] = pulls[j] > pulls[members[k]] ? j : members[k];
        pulls[members[k]] = -1;
    }
    return count;
}

static void flip_members(const FactorFinder *finder, const size_t *members, unsigned choice) {
    for (size_t k = 0; choice >> k; k++)
        *response_of(finder, members[k]) *= choice >> k & 1 ? -1 : 1;
}

// Tries every choice of signs in an object's cluster, on the cluster's own rows. Returns whether any changed.
static bool settle_cluster(const FactorFinder *finder, size_t object) {
    size_t members[CLUSTER];
    const size_t count = find_cluster(finder, object, members);
    bool inside[MOST_STRENGTHS] = {0};
    for (size_t k = 0; k < count; k++)
        inside[members[k]] = true;
    unsigned best = 0;
    double least = INFINITY;
    for (unsigned choice = 0; choice < 1U << count; choice++) {
        double loss = 0;
        flip_members(finder, members, choice);
        for (size_t r = 0; r < finder->count; r++)
            loss += inside[finder->rows[r].object] ? coasting_loss(finder, r, finder->factors->count) : 0;
        flip_members(finder, members, choice);
        best = loss < least ? choice : best;
        least = fmin(least, loss);
    }
    flip_members(finder, members, best);
    return best != 0;
}

// Each object's sign from the field alone. `votes` [objects] is zero.
static void follow_field(const FactorFinder *finder, double *votes) {
    const double size = finder->filter.shape.model->response.mean;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (size_t j = 0; j < finder->factors->count; j++)
            *response_of(finder, j) = sign * size;
        for (size_t r = 0; r < finder->count; r++)
            votes[finder->rows[r].object] -= sign * coasting_loss(finder, r, 0);
    }
    for (size_t j = 0; j < finder->factors->count; j++)
        *response_of(finder, j) = copysign(size, votes[j]);
}

static bool guess_signs(FactorFinder *finder, double *votes) {
    const size_t objects = finder->factors->count;
    for (size_t j = 0; j < objects; j++)
        *response_of(finder, j) = 0;
    if (!factor_rows_gather(finder, objects <= MOST_STRENGTHS))
        return false;
    follow_field(finder, votes);
    for (int sweep = 0, changed = objects <= MOST_STRENGTHS; changed && sweep < MOST_SWEEPS; sweep++) {
        changed = false;
        for (size_t j = 0; j < (objects <= CLUSTER ? MIN(objects, 1) : objects); j++)
            changed |= settle_cluster(finder, j) && objects > CLUSTER;
    }
    return true;
}

// ---- By trial ----

typedef struct {
    FactorFinder *finder;
    FactorFit all, *now, *tried; // the last two [objects]
    bool *flipped, ok;
} Trials;

static FactorFit fit_afresh(Trials *trials, FactorFit *each) {
    trials->ok = trials->ok && factor_rows_gather(trials->finder, false);
    return trials->ok ? factor_rows_fit(trials->finder, each) : (FactorFit){0};
}

static void flip(const Trials *trials, size_t object) {
    trials->flipped[object] = !trials->flipped[object];
    *response_of(trials->finder, object) *= -1;
}

// Flips at once every so many of the objects that fit badly. Each keeps its new sign if its own rows gain, and all go
// back unless the scene does.
static void try_flips(Trials *trials, size_t first, size_t every) {
    const size_t objects = trials->finder->factors->count;
    size_t bad = 0, tried = 0, kept = 0;
    memset(trials->flipped, 0, objects * sizeof *trials->flipped);
    for (size_t j = 0; j < objects; j++)
        if (factor_fit_is_bad(trials->now[j]) && bad++ % every == first) {
            flip(trials, j);
            tried++;
        }
    FactorFit all = tried > 0 ? fit_afresh(trials, trials->tried) : trials->all;
    for (size_t j = 0; j < objects; j++) {
        if (trials->flipped[j] && trials->tried[j].loss > trials->now[j].loss)
            flip(trials, j);
        kept += trials->flipped[j];
    }
    if (kept > 0 && kept < tried)
        all = fit_afresh(trials, trials->tried);
    if (kept > 0 && all.loss < trials->all.loss) {
        trials->all = all;
        memcpy(trials->now, trials->tried, objects * sizeof *trials->now);
        return;
    }
    for (size_t j = 0; j < objects; j++)
        if (trials->flipped[j])
            flip(trials, j);
}

// An object in a tight orbit is never near a straight path, and two that orbit each other may have to change sign
// together. So those that still fit badly are tried with the filter: each half of them, and then all.
bool factor_signs_find(FactorFinder *finder) {
    Arena arena = {0};
    const size_t objects = finder->factors->count + 1;
    double *votes = ARENA_NEW(&arena, double, objects);
    Trials trials = {.finder = finder,
                     .now = ARENA_NEW(&arena, FactorFit, objects),
                     .tried = ARENA_NEW(&arena, FactorFit, objects),
                     .flipped = ARENA_NEW(&arena, bool, objects)};
    trials.ok = !arena.failed && guess_signs(finder, votes);
    if (trials.ok && force_model_misfits_itself(finder->filter.shape.model)) {
        trials.all = fit_afresh(&trials, trials.now);
        try_flips(&trials, 0, 2);
        try_flips(&trials, 1, 2);
        try_flips(&trials, 0, 1);
    }
    arena_free(&arena);
    return trials.ok;
}
