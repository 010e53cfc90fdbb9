#include "core/aether/inference/population.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { SHARDS = 16 };
static const double WINSORISED = 2.5;
static const double LEAST_VARIANCE = 1e-12; // of a prior, relative: it never quite closes

// The segments in order of their frames, so that those of scene k are sorted[first[k]] up to sorted[first[k + 1]].
typedef struct {
    Segment **sorted;
    size_t *first, count;
} Scenes;

static int by_frame(const void *a, const void *b) {
    const Segment *one = *(Segment *const *)a, *other = *(Segment *const *)b;
    return (one->counted > other->counted) - (one->counted < other->counted);
}

static Scenes group_by_scene(Workbench *bench, const Segments *segments, Arena *arena) {
    Scenes scenes = {.sorted = ARENA_NEW(arena, Segment *, segments->count + 1),
                     .first = ARENA_NEW(arena, size_t, segments->count + 1)};
    if ((bench->failed |= arena->failed))
        return (Scenes){0};
    for (size_t s = 0; s < segments->count; s++)
        scenes.sorted[s] = &segments->items[s];
    qsort(scenes.sorted, segments->count, sizeof *scenes.sorted, by_frame);
    const TrackFrame *frames = bench->tracks->frames;
    for (size_t s = 1; s <= segments->count; s++)
        if (s == segments->count ||
            frames[scenes.sorted[s]->counted].scene != frames[scenes.sorted[s - 1]->counted].scene)
            scenes.first[++scenes.count] = s;
    return scenes;
}

static SceneFactors *factors_of(const Scenes *scenes, size_t k) {
    return scenes->sorted[scenes->first[k]]->factors;
}

static Scenes create(Workbench *bench, const ForceModel *model, const Segments *segments, Arena *arena) {
    const Scenes scenes = group_by_scene(bench, segments, arena);
    for (size_t k = 0; k < scenes.count && !bench->failed; k++)
        bench->failed = !scene_factors_create(model, bench->tracks, scenes.sorted + scenes.first[k],
                                              scenes.first[k + 1] - scenes.first[k], arena);
    return scenes;
}

void population_create(Workbench *bench, const ForceModel *model, const Segments *segments, Arena *arena) {
    create(bench, model, segments, arena);
}

struct SavedFactors {
    SceneFactors factors;
    ObjectGuess *objects;
};

SavedFactors *population_save(Workbench *bench, const Segments *segments, Arena *arena) {
    SavedFactors *saved = bench->failed ? NULL : ARENA_NEW(arena, SavedFactors, segments->count + 1);
    for (size_t s = 0; saved && s < segments->count; s++) {
        const SceneFactors *factors = segments->items[s].factors;
        saved[s] =
            (SavedFactors){*factors, arena_copy(arena, factors->objects, factors->count + 1, sizeof *factors->objects)};
    }
    bench->failed |= arena->failed;
    return bench->failed ? NULL : saved;
}

void population_restore(const SavedFactors *saved, const Segments *segments) {
    for (size_t s = 0; s < segments->count; s++) {
        *segments->items[s].factors = saved[s].factors;
        memcpy(saved[s].factors.objects, saved[s].objects, saved[s].factors.count * sizeof *saved->objects);
    }
}

typedef struct {
    const Workbench *bench;
    const ForceModel *model;
    const Scenes *scenes;
    bool afresh, ok[SHARDS];
} Improvement;

static void improve_shard(void *context, size_t shard, int member) {
    (void)member;
    Improvement *work = context;
    const Scenes *scenes = work->scenes;
    FactorFinder finder;
    bool ok = factor_finder_init(&finder, work->model, work->bench->formulas, work->bench->isa);
    for (size_t k = shard; ok && k < scenes->count; k += SHARDS)
        ok = scene_factors_improve(&finder, work->bench->tracks, scenes->sorted + scenes->first[k],
                                   scenes->first[k + 1] - scenes->first[k], work->afresh);
    factor_finder_free(&finder);
    work->ok[shard] = ok;
}

static void improve(Workbench *bench, const ForceModel *model, const Scenes *scenes, bool afresh) {
    Improvement work = {.bench = bench, .model = model, .scenes = scenes, .afresh = afresh};
    const size_t shards = bench->failed ? 0 : MIN(scenes->count, SHARDS);
    team_run(bench->team, shards, improve_shard, &work);
    for (size_t shard = 0; shard < shards; shard++)
        bench->failed |= !work.ok[shard];
}

void population_infer(Workbench *bench, const ForceModel *model, const Segments *segments, Arena *arena) {
    if (!force_model_has_factors(model))
        return;
    const Scenes scenes = create(bench, model, segments, arena);
    improve(bench, model, &scenes, true);
}

// ---- Priors ----

typedef struct {
    double count, sum, sizes, squares;
} Moments;

static void add_moments(Moments *moments, Normal value) {
    moments->count++;
    moments->sum += value.mean;
    moments->sizes += fabs(value.mean);
    moments->squares += square(value.mean) + value.variance;
}

// Objects whose signs are wrong show any size, so none counts as further off than a few of the prior's deviations.
static Normal size_prior(const Scenes *scenes, Normal prior) {
    const double farthest = WINSORISED * sqrt(prior.variance);
    Moments moments = {0};
    for (size_t k = 0; k < scenes->count; k++)
        for (size_t j = 0; j < factors_of(scenes, k)->count; j++) {
            const Normal response = factors_of(scenes, k)->objects[j].response;
            add_moments(&moments, (Normal){fmin(fabs(fabs(response.mean) - 1), farthest), response.variance});
        }
    return moments.count > 0 ? (Normal){.mean = 1, .variance = fmax(moments.squares / moments.count, LEAST_VARIANCE)}
                             : prior;
}

static Normal *factor_of(ObjectGuess *object, bool strength) {
    return strength ? &object->strength : &object->response;
}

// Returns what the factors were divided by. Most of them are made positive.
static double standardise(const Scenes *scenes, bool strength, Normal *prior) {
    Moments moments = {0};
    for (size_t k = 0; k < scenes->count; k++)
        for (size_t j = 0; j < factors_of(scenes, k)->count; j++)
            add_moments(&moments, *factor_of(&factors_of(scenes, k)->objects[j], strength));
    if (!(moments.sizes > 0 && isfinite(moments.squares)))
        return 1;
    const double size = moments.sizes / moments.count * (moments.sum < -0.2 * moments.sizes ? -1 : 1);
    for (size_t k = 0; k < scenes->count; k++)
        for (size_t j = 0; j < factors_of(scenes, k)->count; j++) {
            Normal *factor = factor_of(&factors_of(scenes, k)->objects[j], strength);
            *factor = (Normal){.mean = factor->mean / size, .variance = factor->variance / square(size)};
        }
    prior->mean = moments.sum / moments.count / size;
    prior->variance = fmax(moments.squares / moments.count / square(size) - square(prior->mean), LEAST_VARIANCE);
    return size;
}

// The common field has the mean of all but the centre and the gain, so their priors stay about zero.
static void update_scene_priors(const Scenes *scenes, ForceModel *model) {
    for (int k = 0; k < SCENE_WEIGHTS; k++) {
        Moments moments = {0};
        for (size_t s = 0; model->scene[k].variance > 0 && s < scenes->count; s++)
            add_moments(&moments, (Normal){factors_of(scenes, s)->field[k], factors_of(scenes, s)->covariance[k][k]});
        if (moments.count < 2 || !isfinite(moments.squares))
            continue;
        const double mean = k <= SCENE_GAIN ? moments.sum / moments.count : 0,
                     unit = k <= SCENE_GAIN ? 1 : model->space.force;
        model->scene[k] =
            (Normal){mean, fmax(moments.squares / moments.count - square(mean), LEAST_VARIANCE * square(unit))};
    }
}

double population_refine(Workbench *bench, ForceModel *model, const Segments *segments) {
    if (!force_model_has_factors(model) || bench->factors_held)
        return 0;
    Arena arena = {0};
    const Scenes scenes = group_by_scene(bench, segments, &arena);
    improve(bench, model, &scenes, false);
    double complexity = 0;
    for (size_t k = 0; k < scenes.count; k++)
        complexity += factors_of(&scenes, k)->complexity;
    const Normal before = model->response;
    const double response = model->response.variance > 0 ? standardise(&scenes, false, &model->response) : 1;
    if (model->either_sign)
        model->response = size_prior(&scenes, before);
    const double strength = model->strength.variance > 0 ? standardise(&scenes, true, &model->strength) : 1;
    for (Term *term = model->terms; term < model->terms + model->term_count; term++) {
        const double charges = response * (bench->tracks->strengths ? 1 : response);
        force_model_scale(model, term,
                          !term_is_pair(term)                 ? response
                          : term->coupling == COUPLING_CHARGE ? charges
                                                              : strength);
    }
    update_scene_priors(&scenes, model);
    arena_free(&arena);
    return complexity;
}
