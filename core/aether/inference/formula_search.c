// Puts a user's formulas in place of the learned terms. The learned forces give the unknowns their start, and a second
// hearing for the learned terms says whether the tracks contradict the formulas.
#include <string.h>

#include "core/aether/inference/regression.h"
#include "core/aether/inference/search.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"

enum { TARGETS = 300, MOST_STARTS = 200, LEAST_STARTS = 12, AGREEING_STARTS = 3 };
static const double CONTRADICTION = 0.02; // of the force: learned terms that change it less are no objection

static bool is_replaced(const Formulas *formulas, const Term *term) {
    return term_is_pair(term) ? formulas->has_pair : formulas->has_field;
}

static size_t field_targets(const ForceModel *learned, const Residuals *residuals, Target *targets) {
    // The learned field is smooth, but what is learned of exact tracks, or of none, is no better than the rows.
    const double share = force_model_is_exact(learned) || !force_model_has_part(learned, false);
    size_t count = 0;
    for (size_t k = 0; k < MIN(TARGETS, residuals->count); k++) {
        const Residual *row = &residuals->items[scattered_index(k, residuals->count)];
        if (row->information == 0 || fabs(row->body.response) < 0.1)
            continue;
        Target *target = &targets[count++];
        *target = (Target){.bodies = {row->body}};
        target->bodies->response = 1;
        for (int a = 0; a < AXES; a++)
            target->force[a] = row->field[a] + share * row->force[a] / row->body.response;
    }
    return count;
}

static void scale_targets(Target *targets, size_t count) {
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += dot(targets[i].force, targets[i].force) / (double)count;
    for (size_t i = 0; i < count; i++)
        targets[i].scale = sqrt(dot(targets[i].force, targets[i].force) + 0.1 * mean) + 1e-300;
}

// An unknown may be a pure number, a length, a time or the inverse of one, or lie anywhere between its bounds.
static double draw_start(const Space *space, const FormulaSymbol *unknown, int attempt, Random *random) {
    if (isfinite(unknown->value) && (attempt == 0 || random_below(random, 2)))
        return unknown->value;
    if (isfinite(unknown->min) && isfinite(unknown->max))
        return random_uniform(random, unknown->min, unknown->max);
    const double length = space->length * (space->closest > 0 && random_below(random, 2) ? 3 * space->closest : 1);
    const double time = space->dt * pow(space->duration, random_uniform(random, 0, 1)) / 3;
    const double scales[] = {1, 1, 1, length, length, 1 / length, time, 1 / time};
    const double size = attempt == 0 ? 1 : scales[random_below(random, COUNT_OF(scales))] * exp(random_normal(random));
    const double value = attempt > 0 && random_below(random, 8) == 0 ? -size : size;
    return value < unknown->min ? unknown->min + size : value > unknown->max ? unknown->max - size : value;
}

static void add_formula_terms(const Search *search, double reach, ForceModel *model) {
    const Formulas *formulas = search->bench.formulas;
    const int count = (int)formulas->unknown_count;
    if (formulas->has_field)
        force_model_set_term(model, &(Term){.kind = TERM_FIELD_FORMULA, .size = count});
    if (formulas->has_pair && reach > 0)
        force_model_set_term(model, &(Term){.kind = TERM_PAIR_FORMULA, .size = count, .reach = reach});
}

// A later start must be clearly better, so a guess wins a tie.
static void find_unknowns(const Search *search, const Regression *regression, double reach, ForceModel *model) {
    const Formulas *formulas = search->bench.formulas;
    Random random = random_seeded(search->seed, MOST_STARTS);
    ForceModel trial;
    force_model_init(&trial, &model->space, formulas->unknown_count);
    add_formula_terms(search, reach, &trial);
    const int least = formulas->uses_time ? MOST_STARTS : LEAST_STARTS;
    double best = INFINITY;
    for (int attempt = 0, agreeing = 0; attempt < MOST_STARTS && (attempt < least || agreeing < AGREEING_STARTS);
         attempt++) {
        for (size_t u = 0; u < formulas->unknown_count; u++)
            trial.weights[WEIGHT_UNKNOWNS + u] = draw_start(&model->space, &formulas->unknowns[u], attempt, &random);
        const double loss = force_regression(regression, &trial, 25, NULL);
        const bool better = attempt == 0 || loss < 0.97 * best - 1e-9;
        agreeing = better ? 1 : agreeing + (loss < 1.03 * best + 1e-9);
        if (better) {
            best = loss;
            memcpy(model->weights + WEIGHT_UNKNOWNS, trial.weights + WEIGHT_UNKNOWNS,
                   formulas->unknown_count * sizeof(double));
        }
    }
}

void search_adopt_formulas(Search *search, ForceModel *model, const Segments *sample) {
    const Formulas *formulas = search->bench.formulas;
    Arena arena = {0};
    Residuals residuals = {0};
    Target *targets = ARENA_NEW(&arena, Target, 3 * TARGETS);
    search->bench.failed |= !targets;
    pass_run(&search->bench, model, sample, (PassOutputs){.residuals = &residuals});
    if (targets && !search->bench.failed) {
        const size_t fields = formulas->has_field ? field_targets(model, &residuals, targets) : 0;
        const size_t pairs =
            formulas->has_pair ? targets_of_pairs(&search->bench, model, &residuals, TARGETS, targets + fields) : 0;
        const double reach = candidates_reach(model, &search->menu);
        scale_targets(targets, fields);
        scale_targets(targets + fields, pairs);
        find_unknowns(search, &(Regression){&search->bench, targets, fields + pairs}, reach, model);
        for (size_t t = model->term_count; t-- > 0;)
            if (is_replaced(formulas, &model->terms[t]))
                force_model_remove_term(model, t);
        add_formula_terms(search, reach, model);
    }
    buffer_free(&residuals.memory);
    arena_free(&arena);
}

// The larger of the shares by which two models' fields, and their pair forces, differ.
static double difference_between(Search *search, const ForceModel *one, const ForceModel *other,
                                 const Segments *sample) {
    const Formulas *formulas = search->bench.formulas;
    Residuals residuals[2] = {0};
    pass_run(&search->bench, one, sample, (PassOutputs){.residuals = &residuals[0]});
    pass_run(&search->bench, other, sample, (PassOutputs){.residuals = &residuals[1]});
    double changes[2] = {0}, sizes[2] = {0};
    for (size_t i = 0; i < residuals[1].count; i++)
        for (int a = 0; a < AXES; a++) {
            const Residual *p = &residuals[0].items[i], *q = &residuals[1].items[i];
            changes[0] += square(q->field[a] - p->field[a]);
            changes[1] += square(q->pair[a] - p->pair[a]);
            sizes[0] += square(q->field[a]);
            sizes[1] += square(q->pair[a]);
        }
    buffer_free(&residuals[0].memory);
    buffer_free(&residuals[1].memory);
    const double least = 0.01 * (sizes[0] + sizes[1]) + 1e-300;
    return sqrt(fmax(formulas->has_field * changes[0] / fmax(sizes[0], least),
                     formulas->has_pair * changes[1] / fmax(sizes[1], least)));
}

double search_contradiction(Search *search, const Candidate *fitted, const ForceModel *learned,
                            const Segments *sample) {
    Candidate wider = {.model = fitted->model};
    wider.merit = search_offer(search, &wider.model, sample);
    // From a formula that is far off, the descent may not find its way back to what was learned before.
    if (!wider.merit.converged && !(merit_over(wider.merit, fitted->merit) > CLEAR_GAIN)) {
        wider.model = *learned;
        wider.merit = descend(&search->bench, &wider.model, sample, EXPLORING, NULL);
    }
    if (!(merit_over(wider.merit, fitted->merit) > CLEAR_GAIN))
        return 0;
    const double difference = difference_between(search, &fitted->model, &wider.model, sample);
    return difference > CONTRADICTION ? difference : 0;
}
