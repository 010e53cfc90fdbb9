// A model as arrays. One walk over its members both writes and reads them, and checks each against its range.
#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/fitted.h"
#include "core/aether/inference/posterior.h"
#include "core/aether/terms/formulas.h"
#include "core/aether/terms/pair.h"
#include "core/aether/terms/polynomial.h"
#include "core/aether/terms/sources.h"
#include "core/base/numbers.h"

enum { LAYOUT_VERSION = 1, MOST_NUMBERS = 4096 };

typedef struct {
    const double *in; // or NULL when writing
    double *out;
    size_t at, count;
    bool valid;
} Walk;

static void walk_numbers(Walk *walk, double *numbers, size_t count) {
    walk->valid &= walk->at + count <= walk->count;
    for (size_t i = 0; walk->valid && i < count; i++, walk->at++) {
        if (walk->in)
            walk->valid = isfinite(numbers[i] = walk->in[walk->at]);
        else if (walk->out)
            walk->out[walk->at] = numbers[i];
    }
}

static int walk_integer(Walk *walk, size_t value, int least, int most) {
    double number = (int)value;
    walk_numbers(walk, &number, 1);
    walk->valid &= number >= least && number <= most;
    return walk->valid ? (int)number : least;
}

static void walk_space(Walk *walk, Space *space) {
    space->dims = walk_integer(walk, space->dims, 1, AXES);
    space->order = walk_integer(walk, space->order, 1, 2);
    space->class_count = walk_integer(walk, space->class_count, 1, TRACKS_MAX_CLASSES);
    space->group_count = walk_integer(walk, space->group_count, 1, MAX_GROUPS);
    space->packed = walk_integer(walk, space->packed, 0, 1);
    double *vectors[] = {space->origin, space->box, space->low, space->high, space->mean_velocity};
    double *numbers[] = {&space->length,   &space->dt,    &space->speed,    &space->force, &space->closest,
                         &space->diameter, &space->start, &space->duration, &space->wall};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        walk_numbers(walk, vectors[i], (size_t)space->dims);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        walk_numbers(walk, numbers[i], 1);
    for (int c = 0; c < space->class_count; c++)
        space->group[c] = walk_integer(walk, space->group[c], 0, space->group_count - 1);
    walk_numbers(walk, space->contrast, (size_t)space->class_count);
    walk->valid &= space->length > 0 && space->dt > 0 && space->speed > 0 && space->force > 0 && space->duration > 0;
    for (int axis = 0; axis < space->dims; axis++)
        walk->valid &= space->high[axis] > space->low[axis] && space->box[axis] >= 0;
}

static void walk_term(Walk *walk, const ForceModel *model, Term *term) {
    static const struct {
        int least_variant, most_variant, least_size, most_size;
    } RANGES[TERM_KIND_COUNT] = {
        [TERM_POLYNOMIAL] = {0, SHAPE_COUNT - 1, 0, POLYNOMIAL_MAX_DEGREE},
        [TERM_SPEED] = {-1, 4, 0, 0},
        [TERM_WAVES] = {0, SHAPE_TURN, 1, MAX_WEIGHTS},
        [TERM_SOURCES] = {0, 0, 1, MAX_SOURCES},
        [TERM_FIELD_FORMULA] = {0, 0, 0, FORMULA_MAX_UNKNOWNS},
        [TERM_PAIR_CURVE] = {0, PAIR_KIND_COUNT - 1, 1, CURVE_MAX_LEVELS},
        [TERM_INVERSE_SQUARE] = {0, 0, 0, 1},
        [TERM_PAIR_FORMULA] = {0, 0, 0, FORMULA_MAX_UNKNOWNS},
    };
    term->kind = walk_integer(walk, term->kind, 0, TERM_KIND_COUNT - 1);
    term->variant =
        walk_integer(walk, term->variant, RANGES[term->kind].least_variant, RANGES[term->kind].most_variant);
    term->size = walk_integer(walk, term->size, RANGES[term->kind].least_size, RANGES[term->kind].most_size);
    term->harmonics = walk_integer(walk, term->harmonics, 0, MAX_WEIGHTS);
    term->coupling = walk_integer(walk, term->coupling, 0, COUPLING_COUNT - 1);
    term->kept = walk_integer(walk, term->kept, 0, 1);
    term->first = walk_integer(walk, term->first, WEIGHT_UNKNOWNS, MAX_WEIGHTS);
    walk_numbers(walk, &term->reach, 1);
    walk_numbers(walk, term->hyper, HYPERPARAMETERS);
    walk_numbers(walk, &term->strain, 1);
    walk_numbers(walk, &term->time_strain, 1);
    const Space *space = &model->space;
    walk->valid = walk->valid && term->first + term_weights(space, term) <= model->weight_count &&
                  (term->coupling != COUPLING_EACH || term->kind != TERM_INVERSE_SQUARE) &&
                  (!term_is_pair(term) ||
                   (space->closest > fabs(space->wall) && term->reach > 0 && term->reach <= space->diameter));
}

static void walk_normal(Walk *walk, Normal *normal) {
    walk_numbers(walk, &normal->mean, 1);
    walk_numbers(walk, &normal->variance, 1);
}

static void walk_forces(Walk *walk, ForceModel *model, Findings *findings) {
    walk_integer(walk, LAYOUT_VERSION, LAYOUT_VERSION, LAYOUT_VERSION);
    walk_space(walk, &model->space);
    model->uses_velocities = walk_integer(walk, model->uses_velocities, 0, model->space.order - 1);
    model->limited = walk_integer(walk, model->limited, 0, 1);
    model->either_sign = walk_integer(walk, model->either_sign, 0, 1);
    model->unknown_count = walk_integer(walk, model->unknown_count, 0, FORMULA_MAX_UNKNOWNS);
    model->weight_count =
        walk_integer(walk, model->weight_count, WEIGHT_UNKNOWNS + (int)model->unknown_count, MAX_WEIGHTS);
    model->term_count = walk_integer(walk, model->term_count, 0, MAX_TERMS);
    walk_numbers(walk, &model->tail, 1);
    walk_numbers(walk, &model->temper, 1);
    walk_numbers(walk, &model->jumps, 1);
    walk_numbers(walk, &model->own_share, 1);
    walk_normal(walk, &model->response);
    walk_normal(walk, &model->strength);
    for (int k = 0; k < SCENE_WEIGHTS; k++)
        walk_normal(walk, &model->scene[k]);
    for (size_t t = 0; t < model->term_count; t++)
        walk_term(walk, model, &model->terms[t]);
    walk_numbers(walk, (double *)findings, sizeof *findings / sizeof(double));
}

bool forces_export(const Forces *forces, Arena *arena, ForcesArrays *arrays) {
    Forces *copy = arena_copy(arena, forces, 1, sizeof *forces);
    Walk walk = {.out = ARENA_NEW(arena, double, MOST_NUMBERS), .count = MOST_NUMBERS, .valid = true};
    const size_t count = forces->factor ? triangle_size(forces->model.weight_count) : 0;
    const float *factor = count ? arena_copy(arena, forces->factor, count, sizeof *factor) : ARENA_NEW(arena, float, 1);
    if (arena->failed)
        return false;
    walk_forces(&walk, &copy->model, &copy->findings);
    *arrays = (ForcesArrays){.layout = walk.out,
                             .layout_count = walk.at,
                             .weights = copy->model.weights,
                             .weight_count = copy->model.weight_count,
                             .posterior = factor,
                             .posterior_count = count};
    return true;
}

static bool has_its_formulas(const Forces *forces) {
    const ForceModel *model = &forces->model;
    const Formulas *formulas = forces->formulas;
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++)
        if (term_is_formula(term) && !(formulas && (term_is_pair(term) ? formulas->has_pair : formulas->has_field) &&
                                       (size_t)term->size == model->unknown_count))
            return false;
    return model->unknown_count == (formulas ? formulas->unknown_count : 0);
}

static bool read_arrays(Forces *forces, const ForcesArrays *arrays, Error *error) {
    Walk walk = {.in = arrays->layout, .count = arrays->layout_count, .valid = true};
    walk_forces(&walk, &forces->model, &forces->findings);
    const size_t count = forces->model.weight_count;
    if (!walk.valid || walk.at != walk.count || arrays->weight_count != count ||
        (arrays->posterior_count != 0 && arrays->posterior_count != triangle_size(count)))
        return FAIL(error, ERROR_INVALID, "the model's forces are damaged, or come from a later release");
    if (!has_its_formulas(forces))
        return FAIL(error, ERROR_INVALID, "the model was fitted with other formulas or unknowns");
    memcpy(forces->model.weights, arrays->weights, count * sizeof(double));
    if (arrays->posterior_count == 0)
        return true;
    forces->factor = malloc(arrays->posterior_count * sizeof(float));
    return forces->factor ? memcpy(forces->factor, arrays->posterior, arrays->posterior_count * sizeof(float)) != NULL
                          : FAIL_NO_MEMORY(error);
}

Forces *forces_import(const ForcesArrays *arrays, const FormulaSource *formulas, Error *error) {
    const double dims = arrays->layout_count > 1 ? arrays->layout[1] : 0;
    Forces *forces = forces_create(formulas, dims >= 1 && dims <= AXES ? (int)dims : AXES, error);
    if (forces && read_arrays(forces, arrays, error))
        return forces;
    forces_destroy(forces);
    return NULL;
}
