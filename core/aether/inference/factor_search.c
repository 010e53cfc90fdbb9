// Whether objects or scenes differ, and a start for their factors when they do.
#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/centres.h"
#include "core/aether/inference/patterns.h"
#include "core/aether/inference/population.h"
#include "core/aether/inference/search.h"
#include "core/base/numbers.h"
#ifndef SIGN_TRACE
#define SIGN_TRACE(...)
#endif

enum { POWER_ROUNDS = 30, FEW_OBJECTS = 32, LEAST_ROWS_EACH = 20 };
static const double CELL = 0.2;              // forces this close together are taken to be parallel
static const double LEAST_AGREEMENT = 0.25;  // the mean cosine that signs must gain between such forces
static const double CLEAR_CENTRE = 0.45;     // the median sine by which forces may miss a centre
static const double LEAST_DIFFERENCE = 0.01; // of the force, for objects to count as different
static const Descent ALTERNATING = {.most_steps = 20, .close = 5, .prune = true};

// ---- Signs ----

// The directions of one owner's forces within one cell. An owner is an object or a scene.
typedef struct {
    int cell[AXES];
    double *owner; // its factor
    double sum[AXES], count, vote;
} Visit;

static int by_cell(const void *a, const void *b) {
    const Visit *one = a, *other = b;
    const int order = memcmp(one->cell, other->cell, sizeof one->cell);
    return order ? order : compare_doubles(&one->vote, &other->vote);
}

typedef struct {
    Visit *visits;
    size_t count;
} Visits;

// `vote` is at first the owner's number, which sorts alike wherever memory lies.
static Visit visit_of(const Residual *row, SceneFactors *factors, size_t segment, bool of_scenes) {
    Visit visit = {.owner = of_scenes ? &factors->field[SCENE_GAIN] : &factors->objects[row->body.factor].response.mean,
                   .count = 1,
                   .vote = (double)segment * 1e6 + (of_scenes ? 0 : row->body.factor)};
    residual_field(row, visit.sum);
    const double size = sqrt(dot(visit.sum, visit.sum)) + 1e-300;
    for (int a = 0; a < AXES; a++) {
        visit.sum[a] /= size;
        visit.cell[a] = (int)CLAMP(floor((row->body.position[a] - factors->field[SCENE_CENTRE + a]) / CELL), -1e6, 1e6);
    }
    return visit;
}

static Visits list_visits(const Tracks *tracks, const Segments *sample, const Residuals *residuals, bool of_scenes,
                          Arena *arena) {
    Visits list = {.visits = ARENA_NEW(arena, Visit, residuals->count + 1)};
    size_t rows = 0;
    for (size_t s = 0, at = 0, end = 0; list.visits && at < residuals->count; s++)
        for (end += segment_rows(tracks, &sample->items[s]); at < end; at++)
            if (residuals->items[at].information > 0)
                list.visits[rows++] = visit_of(&residuals->items[at], sample->items[s].factors, s, of_scenes);
    if (rows > 0)
        qsort(list.visits, rows, sizeof *list.visits, by_cell);
    for (const Visit *row = list.visits; row < list.visits + rows; row++) {
        Visit *last = list.count > 0 ? &list.visits[list.count - 1] : NULL;
        if (!last || by_cell(last, row) != 0) {
            list.visits[list.count++] = *row;
            continue;
        }
        last->count++;
        for (int a = 0; a < AXES; a++)
            last->sum[a] += row->sum[a];
    }
    return list;
}

// Sets each visit's vote to how its forces agree with the other owners' in its cell, and returns the mean cosine.
static double take_votes(const Visits *list) {
    double agreement = 0, rows = 0;
    for (Visit *first = list->visits, *end = first; first < list->visits + list->count; first = end) {
        double sum[AXES] = {0}, count = 0;
        for (; end < list->visits + list->count && memcmp(end->cell, first->cell, sizeof end->cell) == 0; end++) {
            count += end->count;
            for (int a = 0; a < AXES; a++)
                sum[a] += *end->owner * end->sum[a];
        }
        for (Visit *visit = first; visit < end; visit++) {
            const double others = count - visit->count;
            visit->vote =
                others > 0 ? (dot(visit->sum, sum) - *visit->owner * dot(visit->sum, visit->sum)) / others : 0;
            agreement += *visit->owner * visit->vote;
            rows += others > 0 ? visit->count : 0;
        }
    }
    return rows > 0 ? agreement / rows : 0;
}

static void set_owners(const Visits *list, double keep, double votes) {
    for (const Visit *visit = list->visits; visit < list->visits + list->count; visit++)
        *visit->owner *= keep;
    for (const Visit *visit = list->visits; visit < list->visits + list->count; visit++)
        *visit->owner += votes * visit->vote;
}

static void round_owners(const Visits *list, double positive, double negative) {
    for (const Visit *visit = list->visits; visit < list->visits + list->count; visit++)
        *visit->owner =
            *visit->owner == positive || (*visit->owner != negative && *visit->owner >= 0) ? positive : negative;
}

// Gives each owner the sign that makes nearby forces most alike, by repeated voting. A gain is stored less 1. Returns
// whether that clearly beats equal signs, which it leaves otherwise.
static bool find_signs(Search *search, const ForceModel *model, const Segments *sample, bool of_scenes) {
    Arena arena = {0};
    Residuals residuals = {0};
    pass_run(&search->bench, model, sample, (PassOutputs){.residuals = &residuals});
    const Visits list = list_visits(search->bench.tracks, sample, &residuals, of_scenes, &arena);
    search->bench.failed |= arena.failed;
    round_owners(&list, 1, 1);
    const double equal = take_votes(&list);
    for (int round = 0; round < POWER_ROUNDS; round++) {
        set_owners(&list, 0, 1);
        round_owners(&list, 1, -1);
        take_votes(&list);
    }
    const bool split = take_votes(&list) > fmax(equal, 0) + LEAST_AGREEMENT;
    SIGN_TRACE(equal, take_votes(&list));
    if (!split)
        round_owners(&list, 1, 1);
    for (const Visit *visit = list.visits; of_scenes && visit < list.visits + list.count; visit++)
        *visit->owner = *visit->owner == 1 || *visit->owner == 0 ? 0 : -2;
    buffer_free(&residuals.memory);
    arena_free(&arena);
    return split;
}

// Fits the plainest terms to the factors as guessed. Those are improved only once there is a field to judge them by.
static void start_held(Search *search, Candidate *best, const Segments *sample) {
    Menu menu = search->menu;
    menu.plain = true;
    candidates_offer(&best->model, &menu);
    search->bench.factors_held = true;
    best->merit = descend(&search->bench, &best->model, sample,
                          (Descent){.most_steps = 2, .close = EXPLORING.close, .prune = true}, NULL);
    if (search_may_have_sources(search, &best->model))
        search_sources(search, best, sample, 1);
    search->bench.factors_held = false;
    best->merit = descend(&search->bench, &best->model, sample, EXPLORING, NULL);
}

// ---- Scenes ----

// Sets the scenes' centres to the guesses of one kind, and returns their mean miss.
static double guess_centres(const Search *search, const Segments *sample, const Residuals *residuals, CentreKind kind) {
    double miss = 0;
    Residuals part = {.items = residuals->items};
    for (const Segment *segment = sample->items; segment < sample->items + sample->count; segment++) {
        part.items += part.count;
        part.count = segment_rows(search->bench.tracks, segment);
        miss += centre_guess(search->scales.space.dims, &part, kind, segment->factors->field + SCENE_CENTRE);
    }
    return miss / (double)sample->count;
}

static bool find_centres(Search *search, const ForceModel *model, const Segments *sample) {
    Residuals residuals = {0};
    pass_run(&search->bench, model, sample, (PassOutputs){.residuals = &residuals});
    bool found = false;
    for (CentreKind kind = 0; model->space.dims > 1 && residuals.count > 0 && !found && kind < CENTRE_KINDS; kind++)
        found = guess_centres(search, sample, &residuals, kind) < CLEAR_CENTRE;
    for (size_t s = 0; !found && !search->bench.failed && s < sample->count; s++)
        memset(sample->items[s].factors->field + SCENE_CENTRE, 0, AXES * sizeof(double));
    buffer_free(&residuals.memory);
    return found;
}

static void open_scene_priors(ForceModel *model, bool centred, bool signs, bool linear) {
    const double force = square(model->space.force);
    model->scene[SCENE_GAIN] = (Normal){.mean = signs ? -1 : 0, .variance = signs ? 1 : 0.04};
    for (int a = 0; a < model->space.dims; a++) {
        model->scene[SCENE_CENTRE + a].variance = centred ? 1 : 0.04;
        model->scene[SCENE_UNIFORM + a].variance = linear ? force : 0;
        for (int b = 0; b < model->space.dims; b++)
            model->scene[SCENE_LINEAR + a * AXES + b].variance = linear && model->space.box[b] == 0 ? force : 0;
    }
}

// The common field is found first, with the scenes' centres and signs as guessed. Their own linear parts come after,
// lest those take its place.
void search_scenes(Search *search, Candidate *best, const Segments *sample, Arena *arena) {
    ForceModel *model = &best->model;
    ForceModel blank;
    search_blank_model(search, model->space.order, &blank);
    population_create(&search->bench, &blank, sample, arena);
    const bool centred = find_centres(search, &blank, sample);
    const bool signs = find_signs(search, &blank, sample, true);
    if (centred || signs)
        *model = blank;
    open_scene_priors(model, centred, signs, false);
    start_held(search, best, sample);
}

void search_scene_slopes(Search *search, Candidate *best, const Segments *sample) {
    ForceModel trial = best->model, open = best->model;
    open_scene_priors(&open, false, false, true);
    memcpy(trial.scene + SCENE_UNIFORM, open.scene + SCENE_UNIFORM,
           (SCENE_WEIGHTS - SCENE_UNIFORM) * sizeof *trial.scene);
    search_try(search, best, &trial, sample, CLEAR_GAIN);
}

// ---- Objects ----

static bool try_and_offer(Search *search, Candidate *best, ForceModel *trial, const Segments *sample) {
    descend(&search->bench, trial, sample, ALTERNATING, NULL);
    candidates_offer(trial, &search->menu);
    return search_try(search, best, trial, sample, CLEAR_GAIN);
}

void search_signs(Search *search, Candidate *best, const Segments *sample, Arena *arena) {
    ForceModel trial;
    search_blank_model(search, best->model.space.order, &trial);
    trial.response.variance = 1;
    population_create(&search->bench, &trial, sample, arena);
    if (search->bench.failed || !find_signs(search, &trial, sample, false))
        return;
    best->model = trial;
    best->model.response.mean = 0;
    start_held(search, best, sample);
}

static bool has_few_objects(const Search *search, double most) {
    return search->menu.crowd <= most && search->scales.track_frames >= LEAST_ROWS_EACH;
}

static void try_strengths(Search *search, Candidate *best, const Segments *sample, Arena *arena) {
    ForceModel trial = best->model;
    trial.strength.variance = 1;
    if (!force_model_has_factors(&best->model))
        population_create(&search->bench, &trial, sample, arena);
    try_and_offer(search, best, &trial, sample);
}

void search_star(Search *search, Candidate *best, const Segments *sample, Arena *arena) {
    ForceModel trial;
    search_blank_model(search, best->model.space.order, &trial);
    candidates_offer(&trial, &(Menu){.pairs = true, .plain = true, .crowd = search->menu.crowd});
    descend(&search->bench, &trial, sample, (Descent){.most_steps = 1}, NULL);
    trial.strength.variance = 1;
    population_create(&search->bench, &trial, sample, arena);
    descend(&search->bench, &trial, sample, ALTERNATING, NULL);
    search_try(search, best, &trial, sample, CLEAR_GAIN);
}

void search_factors(Search *search, Candidate *best, const Segments *sample, Patterns patterns, Arena *arena) {
    const Tracks *tracks = search->bench.tracks;
    const double least = LEAST_DIFFERENCE * best->model.space.force;
    const bool differ = patterns.size[PATTERN_OBJECT] > least;
    bool explained = false;
    if (differ && !tracks->responses && best->model.response.variance == 0 && patterns.response_variance > 0) {
        ForceModel trial = best->model;
        trial.response.variance = 2 * patterns.response_variance;
        if (!force_model_has_factors(&best->model))
            population_create(&search->bench, &trial, sample, arena);
        explained = try_and_offer(search, best, &trial, sample);
    }
    if (tracks->strengths || !search->menu.pairs || best->model.space.diameter == 0 ||
        !has_few_objects(search, MOST_STRENGTHS))
        return;
    if (differ && !explained && force_model_has_part(&best->model, true))
        try_strengths(search, best, sample, arena);
}

bool search_may_hide_a_star(const Search *search, const ForceModel *model) {
    return !search->dynamic && search->menu.pairs && !search->bench.tracks->strengths && search->menu.crowd > 1.5 &&
           search->menu.crowd * (double)search->bench.tracks->scene_count <= FEW_OBJECTS * 4 &&
           has_few_objects(search, FEW_OBJECTS) && force_model_has_part(model, false) &&
           force_model_noise(model) < model->space.force / 2;
}
