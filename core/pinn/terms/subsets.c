#include "core/pinn/terms/subsets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

#define LEAST_SHARE 1e-14 // of the residual's squares: what rounding leaves
#define FEW_ROWS 30.0     // over the degrees of freedom: what Student's tail adds at one chance in a thousand
enum { PATIENCE = 2 };    // sizes that may gain nothing before a larger one does

bool subset_equals(const Subset *a, const Subset *b) {
    return a->size == b->size && memcmp(a->members, b->members, a->size * sizeof(int)) == 0;
}

static bool subset_has(const Subset *subset, int member) {
    for (int i = 0; i < subset->size; i++)
        if (subset->members[i] == member)
            return true;
    return false;
}

bool subset_contains(const Subset *whole, const Subset *part) {
    for (int i = 0; i < part->size; i++)
        if (!subset_has(whole, part->members[i]))
            return false;
    return true;
}

static Subset with_member(const Subset *subset, int member) {
    Subset larger = *subset;
    int place = larger.size++;
    for (; place > 0 && larger.members[place - 1] > member; place--)
        larger.members[place] = larger.members[place - 1];
    larger.members[place] = member;
    return larger;
}

static Subset without_place(const Subset *subset, int place) {
    Subset smaller = *subset;
    smaller.size--;
    memmove(smaller.members + place, smaller.members + place + 1, (smaller.size - place) * sizeof(int));
    return smaller;
}

// The Cholesky factor of a subset's Gram matrix.
typedef struct {
    const Evidence *model;
    const Subset *subset;
    size_t stride;
    double lower[SUBSET_MAX_SIZE][SUBSET_MAX_SIZE];
    double residual[SUBSET_MAX_SIZE]; // the residual's coordinates
    double left;                      // of its squares
} Factor;

// A column's coordinates on the first `size` members. Returns the squares that it has left.
static double project(const Factor *factor, int size, int column, double *coordinates) {
    const double *gram = factor->model->gram + column * factor->stride;
    double left = gram[column];
    for (int i = 0; i < size; i++) {
        double sum = gram[factor->subset->members[i]];
        for (int j = 0; j < i; j++)
            sum -= factor->lower[i][j] * coordinates[j];
        coordinates[i] = sum / factor->lower[i][i];
        left -= coordinates[i] * coordinates[i];
    }
    return left;
}

static bool factorise(Factor *factor, const SubsetSearch *search, int model, const Subset *subset) {
    factor->model = &search->models[model];
    factor->subset = subset;
    factor->stride = search->count + 1;
    for (int i = 0; i < subset->size; i++) {
        double left = project(factor, i, subset->members[i], factor->lower[i]);
        if (!(left > factor->model->floors[subset->members[i]]))
            return false;
        factor->lower[i][i] = sqrt(left);
    }
    factor->left = project(factor, subset->size, search->count, factor->residual);
    return true;
}

// On few rows the logarithm has a longer tail than chi-squared, so each member then costs more.
static double deviance_of(const Factor *factor, double left, int size) {
    double share = left / factor->model->gram[factor->stride * factor->stride - 1];
    double freedom = factor->model->freedom;
    return factor->model->deviance + freedom * log(fmax(share, LEAST_SHARE)) +
           FEW_ROWS * size / fmax(freedom - size - 2, 0.01);
}

static double clashes_with(const SubsetSearch *search, const Subset *subset, int member) {
    double penalty = 0;
    for (int i = 0; search->clashes && i < subset->size; i++)
        penalty += search->clashes[member * search->count + subset->members[i]];
    return penalty;
}

static double penalty_of(const SubsetSearch *search, const Subset *subset) {
    double penalty = subset->size > 0 ? search->entry : 0;
    for (int i = 0; i < subset->size; i++)
        penalty += search->penalties[subset->members[i]] + clashes_with(search, subset, subset->members[i]) / 2;
    return penalty;
}

double subset_score(const SubsetSearch *search, const Subset *subset, double *coefficients) {
    Factor factor = {0};
    double least = INFINITY;
    for (int model = 0; model < search->model_count; model++) {
        if (!factorise(&factor, search, model, subset) || !(deviance_of(&factor, factor.left, subset->size) < least))
            continue;
        least = deviance_of(&factor, factor.left, subset->size);
        for (int i = subset->size - 1; coefficients && i >= 0; i--) {
            double sum = factor.residual[i];
            for (int j = i + 1; j < subset->size; j++)
                sum -= factor.lower[j][i] * coefficients[j];
            coefficients[i] = sum / factor.lower[i][i];
        }
    }
    return least + penalty_of(search, subset);
}

static bool would_rank(const Ranking *ranking, double score) {
    return ranking->count < RANKED_SUBSETS ? isfinite(score) : score < ranking->items[RANKED_SUBSETS - 1].score;
}

// A subset that is there already keeps the better of its scores.
static void offer(Ranking *ranking, const Subset *subset) {
    if (!would_rank(ranking, subset->score))
        return;
    int place = 0;
    while (place < ranking->count && !subset_equals(&ranking->items[place], subset))
        place++;
    if (place < ranking->count && ranking->items[place].score <= subset->score)
        return;
    if (place == ranking->count)
        place = ranking->count < RANKED_SUBSETS ? ranking->count++ : place - 1;
    for (; place > 0 && ranking->items[place - 1].score > subset->score; place--)
        ranking->items[place] = ranking->items[place - 1];
    ranking->items[place] = *subset;
}

static void offer_extensions(const SubsetSearch *search, int model, const Subset *subset, Ranking *beam) {
    Factor factor;
    if (!factorise(&factor, search, model, subset))
        return;
    double coordinates[SUBSET_MAX_SIZE], penalty = penalty_of(search, subset) + (subset->size ? 0 : search->entry);
    for (int column = 0; column < search->count; column++) {
        double left = project(&factor, subset->size, column, coordinates);
        if (!(left > factor.model->floors[column]) || subset_has(subset, column))
            continue;
        double shared = factor.model->gram[column * factor.stride + search->count];
        for (int i = 0; i < subset->size; i++)
            shared -= coordinates[i] * factor.residual[i];
        double score = deviance_of(&factor, factor.left - shared * shared / left, subset->size + 1) + penalty +
                       search->penalties[column] + clashes_with(search, subset, column);
        if (!would_rank(beam, score))
            continue;
        Subset larger = with_member(subset, column);
        larger.score = score;
        offer(beam, &larger);
    }
}

static double best_of(const Ranking *ranking) {
    return ranking->count > 0 ? ranking->items[0].score : INFINITY;
}

// beams: [largest + 1], the best of each size. Returns the last size reached.
static int grow(const SubsetSearch *search, int model, Ranking *beams) {
    double best = best_of(&beams[0]);
    int size = 0;
    for (int idle = 0; size < search->largest && idle < PATIENCE; size++) {
        for (int i = 0; i < beams[size].count; i++)
            offer_extensions(search, model, &beams[size].items[i], &beams[size + 1]);
        idle = best_of(&beams[size + 1]) < best ? 0 : idle + 1;
        best = fmin(best, best_of(&beams[size + 1]));
    }
    return size;
}

// An early pick that stood in for the right terms is only found out once they are there.
static void shrink(const SubsetSearch *search, int size, Ranking *beams) {
    for (; size > 1; size--)
        for (int i = 0; i < MIN(beams[size].count, RANKED_SUBSETS / 4); i++)
            for (int place = 0; place < size; place++) {
                Subset smaller = without_place(&beams[size].items[i], place);
                smaller.score = subset_score(search, &smaller, NULL);
                offer(&beams[size - 1], &smaller);
            }
}

bool subsets_rank(const SubsetSearch *search, Ranking *ranking) {
    Ranking *beams = calloc(search->largest + 1, sizeof *beams);
    if (!beams)
        return false;
    ranking->count = 0;
    for (int model = 0; model < search->model_count; model++) {
        SubsetSearch alone = *search;
        alone.models += model;
        alone.model_count = 1;
        for (int size = 0; size <= search->largest; size++)
            beams[size].count = 0;
        offer(&beams[0], &(Subset){.score = alone.models->deviance});
        int reached = grow(&alone, 0, beams);
        if (best_of(&beams[0]) > best_of(&beams[MIN(reached, 1)]) || reached > PATIENCE) {
            shrink(&alone, reached, beams);
            reached = grow(&alone, 0, beams);
        }
        for (int size = 0; size <= reached; size++)
            for (int i = 0; i < beams[size].count; i++)
                offer(ranking, &beams[size].items[i]);
    }
    free(beams);
    return true;
}

// With r + X a in the place of r.
void evidence_undo(Evidence *evidence, int count, const Subset *subset, const double *coefficients) {
    size_t stride = count + 1;
    double *residual = evidence->gram + count * stride, before = residual[count];
    for (int i = 0; i < subset->size; i++)
        residual[count] += coefficients[i] * residual[subset->members[i]];
    for (int column = 0; column < count; column++) {
        for (int i = 0; i < subset->size; i++)
            residual[column] += coefficients[i] * evidence->gram[subset->members[i] * stride + column];
        evidence->gram[column * stride + count] = residual[column];
    }
    for (int i = 0; i < subset->size; i++)
        residual[count] += coefficients[i] * residual[subset->members[i]];
    evidence->deviance += evidence->freedom * log(residual[count] / before);
}
