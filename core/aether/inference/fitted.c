#include "core/aether/inference/fitted.h"

#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/posterior.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

Forces *forces_create(const FormulaSource *formulas, int dims, Error *error) {
    Forces *forces = calloc(1, sizeof *forces);
    if (!forces) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    if (formulas && (formulas->field[0] || formulas->pair) &&
        !(forces->formulas = formulas_parse(formulas, dims, error))) {
        free(forces);
        return NULL;
    }
    return forces;
}

void forces_destroy(Forces *forces) {
    if (forces) {
        formulas_destroy(forces->formulas);
        free(forces->factor);
    }
    free(forces);
}

static double covariance(const Forces *forces, size_t a, size_t b) {
    const size_t count = forces->model.weight_count, all = triangle_size(count);
    double sum = 0;
    for (size_t row = MAX(a, b); forces->factor && row < count; row++)
        sum += (double)forces->factor[all - triangle_size(count - a) + row - a] *
               (double)forces->factor[all - triangle_size(count - b) + row - b];
    return sum * square(forces->findings.inflation);
}

// The mean over the axes of the noise weights from `first`, in the data's units.
static Estimate mean_noise(const Forces *forces, size_t first, double unit) {
    const size_t dims = (size_t)forces->model.space.dims;
    double sum = 0, variance = 0;
    for (size_t a = 0; a < dims; a++) {
        sum += forces->model.weights[first + a];
        for (size_t b = 0; b < dims; b++)
            variance += covariance(forces, first + a, first + b);
    }
    unit *= forces->findings.noise_scale / (double)dims;
    return (Estimate){.value = sum * unit, .error = sqrt(fmax(variance, 0)) * unit};
}

static void summarize_noise(const Forces *forces, ForcesSummary *summary) {
    const Space *space = &forces->model.space;
    const Estimate variance = mean_noise(forces, WEIGHT_TRACKER, square(space->length));
    const double deviation = sqrt(fmax(variance.value, 0));
    summary->diffusion = mean_noise(forces, WEIGHT_DIFFUSION, square(force_unit(space)) * space->dt);
    summary->tracker = (Estimate){.value = deviation, .error = sqrt(square(deviation) + variance.error) - deviation};
    summary->shutter_open = variance.value < -3 * variance.error && variance.error > 0;
}

// What a formula leaves unresolved, as a share of its force, its unknowns may be off by too.
static double formula_shortfall(const Forces *forces) {
    const PartError *parts[] = {&forces->findings.field, &forces->findings.pair};
    const TermKind kinds[] = {TERM_FIELD_FORMULA, TERM_PAIR_FORMULA};
    double share = 0;
    for (size_t k = 0; k < COUNT_OF(parts); k++)
        if (force_model_has_kind(&forces->model, kinds[k]) && parts[k]->size > 0)
            share = fmax(share, parts[k]->unresolved / parts[k]->size);
    return share;
}

static void summarize_unknowns(const Forces *forces, ForcesSummary *summary) {
    summary->unknown_count = forces->model.unknown_count;
    for (size_t u = 0, i = WEIGHT_UNKNOWNS; u < summary->unknown_count; u++, i++) {
        const double value = forces->model.weights[i];
        summary->unknowns[u] = (Estimate){
            .value = value, .error = hypot(sqrt(covariance(forces, i, i)), value * formula_shortfall(forces))};
    }
    for (size_t u = 0; u < summary->unknown_count; u++)
        for (size_t v = 0; v < summary->unknown_count; v++) {
            const double scale = summary->unknowns[u].error * summary->unknowns[v].error;
            const double shared = covariance(forces, WEIGHT_UNKNOWNS + u, WEIGHT_UNKNOWNS + v);
            summary->correlation[u][v] = u != v && scale > 0 ? CLAMP(shared / scale, -1, 1) : u == v;
        }
}

static const char *term_in_words(const Term *term) {
    static const char *const SHAPES[SHAPE_COUNT] = {"a potential", "circulation", "drag", "a turning force", "drag"};
    static const char *const PAIRS[PAIR_KIND_COUNT] = {"a pair law", "alignment", "damping between pairs",
                                                       "a dependence on bearing", "swirl between pairs"};
    if (term->harmonics > 0)
        return "a change in time";
    if (term->kind == TERM_POLYNOMIAL || term->kind == TERM_WAVES)
        return SHAPES[term->variant];
    return term->kind == TERM_PAIR_CURVE ? PAIRS[term->variant] : term_operations(term)->name;
}

static void list_once(char *list, size_t size, const char *words) {
    const size_t length = strlen(list), count = strlen(words);
    for (const char *item = list; item; item = strstr(item, ", ") ? strstr(item, ", ") + 2 : NULL)
        if (strncmp(item, words, count) == 0 && (item[count] == ',' || item[count] == '\0'))
            return;
    text_format(list + length, size - length, "%s%s", length ? ", " : "", words);
}

static void summarize_terms(const Forces *forces, ForcesSummary *summary) {
    const ForceModel *model = &forces->model;
    summary->has_field = force_model_is_dynamic(model);
    for (int pairs = 0; pairs <= 1; pairs++)
        for (const Term *term = model->terms; term < model->terms + model->term_count; term++) {
            if (term_is_pair(term) != pairs)
                continue;
            const bool formula = term->kind == TERM_FIELD_FORMULA;
            *(pairs ? &summary->has_pair[term->variant] : &summary->has_field) = true;
            summary->depends_on_velocity |=
                formula ? forces->formulas->uses_velocity : !pairs && term_depends_on_velocity(term);
            summary->depends_on_time |= formula ? forces->formulas->uses_time : term->harmonics > 0;
            if (!term->kept)
                list_once(summary->terms, sizeof summary->terms, term_in_words(term));
        }
    if (model->limited)
        list_once(summary->terms, sizeof summary->terms, "a limit on the total force");
}

static double share_of(const PartError *part, bool found) {
    return found && part->size > 0 && part->error > 0 ? part->error / part->size : NAN;
}

void forces_summarize(const Forces *forces, ForcesSummary *summary) {
    const ForceModel *model = &forces->model;
    const Findings *findings = &forces->findings;
    *summary = (ForcesSummary){
        .dims = model->space.dims,
        .class_count = model->space.class_count,
        .dynamics = model->space.order == 2 ? DYNAMICS_INERTIAL : DYNAMICS_OVERDAMPED,
        .infers_response = model->response.variance > 0,
        .infers_strength = model->strength.variance > 0,
        .field_size = findings->field.size * force_unit(&model->space),
        .pair_span = {findings->pair_span[0] * model->space.length, findings->pair_span[1] * model->space.length},
    };
    summarize_terms(forces, summary);
    summarize_noise(forces, summary);
    summarize_unknowns(forces, summary);
    summary->field_uncertainty = share_of(&findings->field, summary->has_field);
    summary->pair_uncertainty = share_of(&findings->pair, force_model_has_part(model, true));
}
