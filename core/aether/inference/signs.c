// The signs are the leading eigenvector of the matrix of how two owners' forces agree where both have been, which power
// iteration finds. An owner is an object or a scene.
#include "core/aether/inference/signs.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { POWER_ROUNDS = 200 };
static const double CELL = 0.12;            // forces this close together are taken to be parallel
static const double LEAST_AGREEMENT = 0.08; // the mean cosine between such forces that signs must gain
static const double SATURATION = 1.5;       // no owner counts for more than this many typical ones

// The directions of one owner's forces within one cell.
typedef struct {
    int cell[AXES], owner;
    double sum[AXES], count;
} Visit;

typedef struct {
    Visit *visits;
    size_t visit_count, owner_count;
    double *signs, *votes, *rows; // [owners]
    double **factors;             // [owners] where each sign goes, or NULL
} Election;

static int by_cell_and_owner(const void *a, const void *b) {
    return memcmp(a, b, offsetof(Visit, sum));
}

static Visit visit_of(const Residual *row, const SceneFactors *factors, size_t owner) {
    Visit visit = {.owner = (int)owner, .count = 1};
    residual_field(row, visit.sum);
    const double size = sqrt(dot(visit.sum, visit.sum)) + 1e-300;
    for (int a = 0; a < AXES; a++) {
        visit.sum[a] /= size;
        visit.cell[a] = (int)CLAMP(floor((row->body.position[a] - factors->field[SCENE_CENTRE + a]) / CELL), -1e6, 1e6);
    }
    return visit;
}

// Segments of one scene share their owners. Returns the number of this one's first.
static size_t first_owner(const Segments *sample, size_t index, bool of_scenes) {
    size_t owner = 0;
    for (size_t s = 0; sample->items[s].factors != sample->items[index].factors; s++)
        owner += of_scenes ? 1 : sample->items[s].factors->count;
    return owner;
}

static void list_visits(Election *election, const Tracks *tracks, const Segments *sample, const Residuals *residuals,
                        bool of_scenes) {
    size_t rows = 0;
    for (size_t s = 0, at = 0, end = 0; s < sample->count; s++) {
        SceneFactors *factors = sample->items[s].factors;
        const size_t first = first_owner(sample, s, of_scenes);
        for (end += segment_rows(tracks, &sample->items[s]); at < end; at++) {
            const Residual *row = &residuals->items[at];
            if (row->information == 0 || (!of_scenes && row->body.factor < 0))
                continue;
            const size_t owner = first + (of_scenes ? 0 : (size_t)row->body.factor);
            election->factors[owner] =
                of_scenes ? &factors->field[SCENE_GAIN] : &factors->objects[row->body.factor].response.mean;
            election->visits[rows++] = visit_of(row, factors, owner);
        }
    }
    qsort(election->visits, rows, sizeof *election->visits, by_cell_and_owner);
    for (const Visit *row = election->visits; row < election->visits + rows; row++) {
        Visit *last = election->visit_count > 0 ? &election->visits[election->visit_count - 1] : NULL;
        if (!last || by_cell_and_owner(last, row) != 0) {
            election->visits[election->visit_count++] = *row;
            continue;
        }
        last->count++;
        for (int a = 0; a < AXES; a++)
            last->sum[a] += row->sum[a];
    }
}

// Sets each owner's vote to how its forces agree with the others', and returns the mean cosine.
static double take_votes(const Election *election) {
    const Visit *last = election->visits + election->visit_count;
    double agreement = 0, rows = 0;
    memset(election->votes, 0, election->owner_count * sizeof *election->votes);
    memset(election->rows, 0, election->owner_count * sizeof *election->rows);
    for (const Visit *first = election->visits, *end = first; first < last; first = end) {
        double sum[AXES] = {0}, count = 0;
        for (; end < last && memcmp(end->cell, first->cell, sizeof end->cell) == 0; end++) {
            count += end->count;
            for (int a = 0; a < AXES; a++)
                sum[a] += election->signs[end->owner] * end->sum[a];
        }
        for (const Visit *visit = first; end > first + 1 && visit < end; visit++) {
            const double sign = election->signs[visit->owner];
            const double vote = (dot(visit->sum, sum) - sign * dot(visit->sum, visit->sum)) / (count - visit->count);
            election->votes[visit->owner] += vote;
            election->rows[visit->owner] += visit->count;
            agreement += sign * vote;
            rows += visit->count;
        }
    }
    return rows > 0 ? agreement / rows : 0;
}

static void follow_votes(const Election *election) {
    double squares = 1e-300, voters = 0;
    for (size_t k = 0; k < election->owner_count; k++) {
        election->votes[k] = election->votes[k] / (election->rows[k] + 1) + election->signs[k] / 4;
        squares += election->factors[k] ? square(election->votes[k]) : 0;
        voters += election->factors[k] != NULL;
    }
    for (size_t k = 0; k < election->owner_count; k++)
        election->signs[k] = CLAMP(election->votes[k] * sqrt(voters / squares), -SATURATION, SATURATION);
}

static bool elect(const Election *election) {
    Random random = random_seeded(0, 0);
    for (size_t k = 0; k < election->owner_count; k++)
        election->signs[k] = 1;
    const double equal = take_votes(election);
    for (size_t k = 0; k < election->owner_count; k++)
        election->signs[k] = random_normal(&random);
    for (int round = 0; round < POWER_ROUNDS; round++) {
        take_votes(election);
        follow_votes(election);
    }
    for (size_t k = 0; k < election->owner_count; k++)
        election->signs[k] = election->signs[k] < 0 ? -1 : 1;
    return take_votes(election) > fmax(equal, 0) + LEAST_AGREEMENT;
}

bool signs_find(Workbench *bench, const ForceModel *model, const Segments *sample, bool of_scenes) {
    Arena arena = {0};
    Residuals residuals = {0};
    pass_run(bench, model, sample, (PassOutputs){.residuals = &residuals});
    size_t owners = 1;
    for (size_t s = 0; !bench->failed && s < sample->count; s++)
        owners += of_scenes ? 1 : sample->items[s].factors->count;
    Election election = {.visits = ARENA_NEW(&arena, Visit, residuals.count + 1),
                         .owner_count = owners,
                         .signs = ARENA_NEW(&arena, double, owners),
                         .votes = ARENA_NEW(&arena, double, owners),
                         .rows = ARENA_NEW(&arena, double, owners),
                         .factors = ARENA_NEW(&arena, double *, owners)};
    bench->failed |= arena.failed;
    if (!bench->failed)
        list_visits(&election, bench->tracks, sample, &residuals, of_scenes);
    const bool split = !bench->failed && elect(&election);
    // A gain is stored less 1.
    for (size_t k = 0; split && k < owners; k++)
        if (election.factors[k])
            *election.factors[k] = election.signs[k] - of_scenes;
    buffer_free(&residuals.memory);
    arena_free(&arena);
    return split;
}
