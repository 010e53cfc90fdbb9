// Whether objects or scenes differ, and a start for their factors when they do.
#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/centres.h"
#include "core/aether/inference/patterns.h"
#include "core/aether/inference/population.h"
#include "core/aether/inference/search.h"
#include "core/aether/inference/signs.h"
#include "core/base/numbers.h"

enum { FEW_OBJECTS = 32, LEAST_ROWS_EACH = 20, VOTING_ROWS = 40000 };
static const double CLEAR_CENTRE = 0.45;     // the median sine by which forces may miss a centre
static const double LEAST_DIFFERENCE = 0.01; // of the force, for objects to count as different
static const double LEAST_RESPONSE_SPREAD = 0.02, FIRST_SIZE_SPREAD = 0.3;
static const Descent ALTERNATING = {.most_steps = 20, .close = 5, .prune = true};

// A few steps with the factors as they are.
static void descend_held(Search *search, Candidate *one, const Segments *sample) {
    search->bench.factors_held = true;
    one->merit = descend(&search->bench, &one->model, sample,
                         (Descent){.most_steps = 2, .close = EXPLORING.close, .prune = true}, NULL);
    search->bench.factors_held = false;
}

static void offer_plainest(const Search *search, ForceModel *model) {
    Menu menu = search->menu;
    menu.plain = menu.still = true;
    candidates_offer(model, &menu);
}

// Fits the plainest terms to the factors as guessed. Those are improved only once there is a field to judge them by.
static void start_held(Search *search, Candidate *best, const Segments *sample) {
    offer_plainest(search, &best->model);
    descend_held(search, best, sample);
    search->bench.factors_held = true;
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

static void open_scene_priors(ForceModel *model, bool centred, bool signs) {
    model->scene[SCENE_GAIN] = (Normal){.mean = signs ? -1 : 0, .variance = signs ? 1 : 0.04};
    for (int a = 0; a < model->space.dims; a++)
        model->scene[SCENE_CENTRE + a].variance = centred ? 1 : 0.04;
}

// The common field is found first, with the scenes' centres and signs as guessed. Their own linear parts come after,
// lest those take its place.
void search_scenes(Search *search, Candidate *best, const Segments *sample, Arena *arena) {
    ForceModel *model = &best->model;
    ForceModel blank;
    search_blank_model(search, model->space.order, &blank);
    population_create(&search->bench, &blank, sample, arena);
    const bool centred = find_centres(search, &blank, sample);
    const bool signs = signs_find(&search->bench, &blank, sample, true);
    if (centred || signs)
        *model = blank;
    open_scene_priors(model, centred, signs);
    start_held(search, best, sample);
}

void search_scene_slopes(Search *search, Candidate *best, const Segments *sample) {
    ForceModel trial = best->model;
    for (int a = 0; a < trial.space.dims; a++) {
        trial.scene[SCENE_UNIFORM + a].variance = square(trial.space.force);
        for (int b = 0; b < trial.space.dims; b++)
            trial.scene[SCENE_LINEAR + a * AXES + b].variance = trial.space.box[b] == 0 ? square(trial.space.force) : 0;
    }
    search_try(search, best, &trial, sample, CLEAR_GAIN);
}

// ---- Objects ----

// The trial finds factors of its own, and the best model's come back unless it wins.
static bool try_factors(Search *search, Candidate *best, ForceModel *trial, const Segments *sample, Arena *arena) {
    population_infer(&search->bench, trial, sample, arena);
    descend(&search->bench, trial, sample, ALTERNATING, NULL);
    candidates_offer(trial, &search->menu);
    if (search_try(search, best, trial, sample, CLEAR_GAIN))
        return true;
    population_infer(&search->bench, &best->model, sample, arena);
    return false;
}

static void start_signed(const Search *search, int order, ForceModel *model) {
    search_blank_model(search, order, model);
    model->either_sign = true;
    model->response.variance = square(FIRST_SIZE_SPREAD);
}

// Finds the signs anew under the forces so far, and refits those.
static void find_signs_again(Search *search, Candidate *one, const Segments *sample, Arena *arena) {
    population_infer(&search->bench, &one->model, sample, arena);
    one->merit = descend(&search->bench, &one->model, sample, EXPLORING, NULL);
}

// Where objects pull each other harder than the field does, their signs show first in a guess at that law. The field
// then shows in what is left, unless there is none.
static void start_from_pairs(Search *search, Candidate *one, const Segments *sample, Arena *arena) {
    candidates_guess_pair_law(&one->model, &search->menu, COUPLING_CHARGE);
    population_infer(&search->bench, &one->model, sample, arena);
    descend_held(search, one, sample);
    if (!force_model_has_part(&one->model, true))
        return;
    find_signs_again(search, one, sample, arena);
    if (!search->menu.field)
        return;
    signs_find(&search->bench, &one->model, sample, false);
    offer_plainest(search, &one->model);
    descend_held(search, one, sample);
    find_signs_again(search, one, sample, arena);
}

static void keep_better(Candidate *best, const Candidate *other) {
    if (merit_over(other->merit, best->merit) > CLEAR_GAIN)
        *best = *other;
}

void search_signs(Search *search, Candidate *best, const Segments *sample, Arena *arena) {
    Candidate by_field, by_pairs;
    start_signed(search, best->model.space.order, &by_field.model);
    by_pairs.model = by_field.model;
    // Signs pass from one object to another only where both have been, which takes many tracks.
    const Segments many = segments_sample(&search->all, search->bench.tracks, MAX(VOTING_ROWS, sample->rows));
    population_create(&search->bench, &by_field.model, &many, arena);
    if (search->bench.failed || !signs_find(&search->bench, &by_field.model, &many, false))
        return;
    start_held(search, &by_field, sample);
    best->merit = descend(&search->bench, &best->model, sample, EXPLORING, NULL);
    keep_better(best, &by_field);
    if (!search->menu.pairs || best->model.space.diameter == 0 || force_model_has_kind(&best->model, TERM_SOURCES))
        return;
    start_from_pairs(search, &by_pairs, sample, arena);
    keep_better(best, &by_pairs);
}

static bool has_few_objects(const Search *search, double most) {
    return search->menu.crowd <= most && search->scales.track_frames >= LEAST_ROWS_EACH;
}

// Strengths of both signs leave no mean pair law to start from, so `afresh` they are regressed on a guess at one.
static void try_strengths(Search *search, Candidate *best, const Segments *sample, bool afresh, Arena *arena) {
    ForceModel trial = best->model;
    trial.strength = (Normal){.mean = afresh ? 0 : 1, .variance = 1};
    if (afresh)
        candidates_guess_pair_law(&trial, &search->menu, COUPLING_SHARED);
    try_factors(search, best, &trial, sample, arena);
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

bool search_objects_differ(Search *search, const ForceModel *model, const Segments *sample, Patterns *patterns) {
    *patterns =
        patterns_in(&search->bench, model, sample, 1 << PATTERN_OBJECT | 1 << PATTERN_MEMORY | 1 << PATTERN_PLACE);
    // What a neighbour's strength leaves unexplained lasts only while that neighbour is near.
    const double own = fmax(patterns->size[PATTERN_OBJECT], patterns->size[PATTERN_MEMORY]);
    // Objects that keep to different places seem to differ where the field lacks detail.
    return own > fmax(patterns->size[PATTERN_PLACE] / 2, LEAST_DIFFERENCE * model->space.force);
}

static bool try_responses(Search *search, Candidate *best, const Segments *sample, double variance, Arena *arena) {
    if (search->bench.tracks->responses || best->model.response.variance > 0 ||
        variance < square(LEAST_RESPONSE_SPREAD))
        return false;
    ForceModel trial = best->model;
    trial.response.variance = 2 * variance;
    return try_factors(search, best, &trial, sample, arena);
}

void search_factors(Search *search, Candidate *best, const Segments *sample, Patterns patterns, Arena *arena) {
    if (try_responses(search, best, sample, patterns.response_variance, arena) &&
        !search_objects_differ(search, &best->model, sample, &patterns))
        return;
    if (search->bench.tracks->strengths || !search->menu.pairs || best->model.space.diameter == 0 ||
        !has_few_objects(search, MOST_STRENGTHS))
        return;
    if (force_model_has_part(&best->model, true))
        try_strengths(search, best, sample, false, arena);
    if (search_objects_differ(search, &best->model, sample, &patterns))
        try_strengths(search, best, sample, true, arena);
}

bool search_may_hide_a_star(const Search *search, const ForceModel *model) {
    return !search->dynamic && search->menu.pairs && !search->bench.tracks->strengths && search->menu.crowd > 1.5 &&
           search->menu.crowd * (double)search->bench.tracks->scene_count <= FEW_OBJECTS * 4 &&
           has_few_objects(search, FEW_OBJECTS) && force_model_has_part(model, false) &&
           force_model_noise(model) < model->space.force / 2;
}
