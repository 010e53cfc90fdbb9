#include "core/aether/inference/candidates.h"

#include "core/aether/terms/pair.h"
#include "core/aether/terms/polynomial.h"
#include "core/aether/tracks/box.h"
#include "core/base/numbers.h"

enum {
    MOST_TERM_WEIGHTS = 1400,
    FIRST_LEVELS = 4, // of a radial pair curve; the other kinds start two coarser
    SMALL_CROWD = 130,
    NEAR_NEIGHBOURS = 48,
    FIRST_HARMONICS = 48,
    FEW_HARMONICS = 4,
};
static const int FIRST_WAVES[AXES] = {16, 48, 48}, FEW_WAVES[AXES] = {4, 10, 13};
static const double FIRST_WIDTH = 0.95;  // of a curve's intervals beside a hard core
static const double SLACK_STRAIN = 0.01; // a basis that is strained less is made coarser
static const double RELAXATION = 0.7;    // of a prior's decays, so that detail which was ruled out gets another hearing

static bool has(const ForceModel *model, Term term) {
    return force_model_find(model, &term);
}

// Whether few systems have such a term.
static bool is_unusual(const Term *term) {
    if (term->kind == TERM_PAIR_CURVE)
        return term->variant != PAIR_RADIAL || term->coupling == COUPLING_EACH;
    if (term->kind == TERM_INVERSE_SQUARE)
        return false;
    if (term->kind == TERM_SPEED)
        return term->variant != 1 && term->variant != 2;
    if (term->variant >= SHAPE_DRAG)
        return term->size > 0 || term->variant == SHAPE_SHEAR;
    return term->kind == TERM_POLYNOMIAL && term->size > (term->variant == SHAPE_GRADIENT ? 3 : 1);
}

static void offer(ForceModel *model, Term term) {
    // Opposite charges that orbit each other would teach a law for all pairs, so the law of charges is heard first.
    term.rank = is_unusual(&term) || (model->either_sign && term_is_pair(&term) && term.coupling != COUPLING_CHARGE);
    if (!has(model, term))
        force_model_set_term(model, &term);
}

static Term polynomial(FieldShape shape, int degree, Coupling coupling) {
    return (Term){.kind = TERM_POLYNOMIAL, .variant = shape, .size = degree, .coupling = coupling};
}

static Term waves(FieldShape shape, int count, Coupling coupling) {
    return (Term){.kind = TERM_WAVES, .variant = shape, .size = count, .coupling = coupling, .hyper = {0, 2}};
}

static Term speed(int power, Coupling coupling) {
    return (Term){.kind = TERM_SPEED, .variant = power, .coupling = coupling};
}

// A term of a higher order waits until one of a lower order has been found.
static void offer_velocity_terms(ForceModel *model, Coupling coupling) {
    const int few = FEW_WAVES[model->space.dims - 1];
    for (FieldShape shape = SHAPE_DRAG; shape <= SHAPE_TURN; shape++)
        if (has(model, polynomial(shape, 1, coupling)) || has(model, polynomial(shape, 2, coupling)))
            offer(model, waves(shape, few, coupling));
    if (has(model, speed(1, coupling)) || has(model, speed(2, coupling))) {
        offer(model, speed(3, coupling));
        offer(model, speed(4, coupling));
    }
    for (FieldShape shape = SHAPE_DRAG; shape <= SHAPE_SHEAR; shape++)
        for (int degree = 0; degree <= (coupling == COUPLING_EACH || shape == SHAPE_SHEAR ? 0 : 2); degree++)
            offer(model, polynomial(shape, degree, coupling));
    offer(model, speed(-1, coupling));
    offer(model, speed(1, coupling));
    offer(model, speed(2, coupling));
}

static void offer_field(ForceModel *model, Coupling coupling) {
    const Space *space = &model->space;
    const bool steep = has(model, polynomial(SHAPE_GRADIENT, 3, coupling));
    const int count = coupling == COUPLING_EACH ? FEW_WAVES[space->dims - 1] : FIRST_WAVES[space->dims - 1];
    for (int degree = 0; degree <= (steep ? POLYNOMIAL_MAX_DEGREE : 3); degree++)
        offer(model, polynomial(SHAPE_GRADIENT, degree, coupling));
    for (int degree = 1; degree <= 3; degree++)
        offer(model, polynomial(SHAPE_CIRCULATING, degree, coupling));
    offer(model, waves(SHAPE_GRADIENT, count, coupling));
    if (space->dims > 1)
        offer(model, waves(SHAPE_CIRCULATING, space->dims == 3 ? count / 2 : count, coupling));
    if (space->order == 2)
        offer_velocity_terms(model, coupling);
}

static int most_harmonics(const Space *space) {
    return (int)fmax(space->duration / 4, 1);
}

static void offer_in_time(ForceModel *model, Term term, int harmonics) {
    term.harmonics = MIN(harmonics, most_harmonics(&model->space));
    term.hyper[0] -= 2;
    term.hyper[1 + SPATIAL_DECAYS] = 0.5;
    offer(model, term);
}

static void offer_varying(ForceModel *model) {
    const int dims = model->space.dims;
    offer_in_time(model, polynomial(SHAPE_GRADIENT, 0, COUPLING_SHARED), FIRST_HARMONICS);
    offer_in_time(model, polynomial(SHAPE_GRADIENT, 1, COUPLING_SHARED), FIRST_HARMONICS / dims);
    offer_in_time(model, polynomial(SHAPE_CIRCULATING, 1, COUPLING_SHARED), FIRST_HARMONICS / 4);
    offer_in_time(model, waves(SHAPE_GRADIENT, FEW_WAVES[dims - 1], COUPLING_SHARED), 2 * FEW_HARMONICS);
    if (dims == 2)
        offer_in_time(model, waves(SHAPE_CIRCULATING, FEW_WAVES[dims - 1], COUPLING_SHARED), FEW_HARMONICS);
}

double neighbours_within(const Space *space, const Menu *menu, double reach) {
    static const double BALL[AXES] = {2, M_PI, 4 * M_PI / 3};
    double share = BALL[space->dims - 1];
    for (int axis = 0; axis < space->dims; axis++)
        share *=
            space->box[axis] > 0 ? reach / space->box[axis] : fmin(reach / (space->high[axis] - space->low[axis]), 1);
    return menu->crowd * (box_is_periodic(space->box, space->dims) ? share : fmin(share, 1));
}

double candidates_reach(const ForceModel *model, const Menu *menu) {
    const Space *space = &model->space;
    double reach = force_model_reach(model);
    if (reach > 0)
        return reach;
    if (menu->crowd <= SMALL_CROWD && !box_is_periodic(space->box, space->dims))
        return space->diameter;
    for (reach = space->diameter;
         reach > 2 * space->closest && neighbours_within(space, menu, reach) > NEAR_NEIGHBOURS;)
        reach *= 0.95;
    return reach;
}

static Term pair_curve(PairKind kind, int levels, Coupling coupling, double reach) {
    return (Term){.kind = TERM_PAIR_CURVE,
                  .variant = kind,
                  .size = levels,
                  .coupling = coupling,
                  .reach = reach,
                  .hyper = {-1, 1, 4}};
}

// Whether some rows fit badly while objects come far closer than they usually are.
static bool has_violent_encounters(const ForceModel *model) {
    return force_model_misses_extremes(model) && !model->space.packed && !space_has_hard_cores(&model->space);
}

static void offer_pairs(ForceModel *model, Coupling coupling, double reach) {
    const Space *space = &model->space;
    const bool each = coupling == COUPLING_EACH;
    if (!each && has_violent_encounters(model))
        offer(model, (Term){.kind = TERM_INVERSE_SQUARE, .size = model->limited, .coupling = coupling, .reach = reach});
    // Until collisions are roughly right, a fine curve would only learn their misfit.
    const int levels = space_has_hard_cores(space) ? pair_curve_levels(space, FIRST_WIDTH) : FIRST_LEVELS;
    offer(model, pair_curve(PAIR_RADIAL, each ? (space->group_count > 3 ? 1 : 3) : levels, coupling, reach));
    if (space->dims == 2 && !each)
        offer(model, pair_curve(PAIR_SWIRL, FIRST_LEVELS - 2, coupling, reach));
    for (PairKind kind = PAIR_ALIGNMENT; space->order == 2 && coupling == COUPLING_SHARED && kind <= PAIR_BEARING;
         kind++)
        if (space->dims > 1 || kind != PAIR_DAMPING)
            offer(model, pair_curve(kind, FIRST_LEVELS - 2, coupling, reach));
}

static bool applies(const ForceModel *model, Coupling coupling, bool pairs) {
    const Space *space = &model->space;
    if (coupling == COUPLING_CONTRAST)
        return space_has_contrast(space);
    if (coupling == COUPLING_EACH)
        return space->group_count > (pairs ? 1 : 2);
    return coupling == COUPLING_SHARED;
}

void candidates_offer(ForceModel *model, const Menu *menu) {
    const double reach = candidates_reach(model, menu);
    for (size_t t = 0; t < model->term_count; t++)
        for (int k = 2; model->terms[t].kind == TERM_WAVES && k < HYPERPARAMETERS; k++)
            model->terms[t].hyper[k] *= RELAXATION;
    for (Coupling coupling = 0; coupling < COUPLING_COUNT; coupling++) {
        const bool charged = coupling == COUPLING_CHARGE && (menu->responses || model->response.variance > 0);
        if (menu->pairs && model->space.diameter > 0 && (charged || applies(model, coupling, true)))
            offer_pairs(model, coupling, reach);
        if (menu->field && applies(model, coupling, false))
            offer_field(model, coupling);
    }
    if (menu->field && menu->varying)
        offer_varying(model);
    for (size_t t = model->term_count; t-- > 0;)
        if ((menu->plain && model->terms[t].rank > 0) ||
            (menu->still && term_depends_on_velocity(&model->terms[t]) && force_model_is_idle(model, &model->terms[t])))
            force_model_remove_term(model, t);
    // A curve learns badly from rare, violent encounters, so an inverse square is heard first.
    for (Term *term = model->terms;
         menu->pairs && has_violent_encounters(model) && term < model->terms + model->term_count; term++)
        term->rank = term->kind == TERM_PAIR_CURVE ? LAST_RANK : term->rank;
}

// Returns whether the term changed.
static bool resize(ForceModel *model, Term term, int size, int harmonics) {
    term.size = size;
    term.harmonics = harmonics;
    term.strain = term.time_strain = 0.5;
    return term_weights(&model->space, &term) <= MOST_TERM_WEIGHTS && force_model_set_term(model, &term);
}

static bool refine_term(ForceModel *model, Term term) {
    const bool is_waves = term.kind == TERM_WAVES, is_curve = term.kind == TERM_PAIR_CURVE;
    if (term.harmonics > 0 && term.time_strain > 1 && term.harmonics < most_harmonics(&model->space))
        return resize(model, term, term.size, MIN(2 * term.harmonics, most_harmonics(&model->space)));
    if (is_waves && term.strain > 1)
        return resize(model, term, term.strain > 8 ? 2 * term.size : term.size * 3 / 2, term.harmonics) ||
               resize(model, term, term.size * 4 / 3, term.harmonics);
    if (is_curve && term.strain > 2 && term.size < CURVE_MAX_LEVELS)
        return resize(model, term, term.size + 1, 0);
    if (term.harmonics > 2 * FEW_HARMONICS && term.time_strain < SLACK_STRAIN)
        resize(model, term, term.size, term.harmonics * 2 / 3);
    else if (is_waves && term.strain < SLACK_STRAIN && term.size > FIRST_WAVES[model->space.dims - 1])
        resize(model, term, term.size * 2 / 3, term.harmonics);
    return false;
}

bool candidates_refine(ForceModel *model) {
    Term terms[MAX_TERMS];
    const size_t count = model->term_count;
    memcpy(terms, model->terms, count * sizeof *terms);
    bool grew = false;
    for (size_t t = 0; t < count; t++)
        grew |= refine_term(model, terms[t]);
    return grew;
}

bool candidates_are_strained(const ForceModel *model) {
    ForceModel copy = *model;
    return candidates_refine(&copy);
}

bool candidates_refine_waves(ForceModel *model, int doublings) {
    bool grew = false;
    for (FieldShape shape = SHAPE_GRADIENT; shape <= (model->space.dims > 1 ? SHAPE_CIRCULATING : SHAPE_GRADIENT);
         shape++) {
        const Term fresh = waves(shape, FIRST_WAVES[model->space.dims - 1], COUPLING_SHARED);
        const Term *present = force_model_find(model, &fresh);
        const int size = present ? present->size : fresh.size;
        bool resized = false;
        for (int times = doublings; times > 0 && !resized; times--)
            resized = resize(model, fresh, size << times, 0);
        grew |= resized;
    }
    return grew;
}

void candidates_guess_pair_law(ForceModel *model, const Menu *menu, Coupling coupling) {
    static const double COARSEST[] = {0.3, 0.3, 0.3, 0.3, 0.2, 0.05}; // splines, in typical forces
    const Term curve = pair_curve(PAIR_RADIAL, FIRST_LEVELS, coupling, candidates_reach(model, menu));
    force_model_remove_part(model, true);
    const Term *term = force_model_set_term(model, &curve);
    for (size_t i = 0; term && i < COUNT_OF(COARSEST); i++)
        model->weights[term->first + i] = (coupling == COUPLING_CHARGE ? -1 : 1) * COARSEST[i] * model->space.force;
}

bool candidates_sharpen(ForceModel *model) {
    const bool fine = force_model_is_fine(model);
    bool grew = false;
    for (Coupling coupling = 0; coupling < COUPLING_COUNT; coupling++) {
        const Term *curve = force_model_find(model, &(Term){.kind = TERM_PAIR_CURVE, .coupling = coupling});
        if (curve &&
            curve->size < (!fine && (model->own_share > 0.5 || curve->strain > 0.5) ? CURVE_MAX_LEVELS : FIRST_LEVELS))
            grew |= resize(model, *curve, curve->size + 1, 0);
    }
    return grew;
}

bool candidates_soften(ForceModel *model) {
    const size_t before = model->term_count;
    for (const Term *term = model->terms; term < model->terms + before; term++)
        if (term->kind == TERM_INVERSE_SQUARE)
            offer(model, pair_curve(PAIR_RADIAL, FIRST_LEVELS, term->coupling, term->reach));
    return model->term_count > before;
}

void candidates_keep_essentials(ForceModel *model) {
    bool placed = false;
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++)
        placed |= !term_is_pair(term) && !term_is_formula(term) && !term_depends_on_velocity(term);
    for (int degree = 0; placed && degree <= 1; degree++) {
        Term term = polynomial(SHAPE_GRADIENT, degree, COUPLING_SHARED);
        term.kept = true;
        offer(model, term);
    }
}
