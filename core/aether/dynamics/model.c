#include "core/aether/dynamics/model.h"

#include <string.h>

#include "core/aether/terms/sources.h"
#include "core/base/numbers.h"

void force_model_init(ForceModel *model, const Space *space, size_t unknown_count) {
    memset(model, 0, sizeof *model);
    model->space = *space;
    model->temper = 1;
    model->response.mean = model->strength.mean = 1;
    model->unknown_count = unknown_count;
    model->weight_count = WEIGHT_UNKNOWNS + unknown_count;
}

static size_t own_weights(const ForceModel *model, const Term *term) {
    return term_is_formula(term) ? 0 : term_weights(&model->space, term);
}

const Term *force_model_find(const ForceModel *model, const Term *like) {
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++)
        if (terms_alike(term, like))
            return term;
    return NULL;
}

void force_model_remove_term(ForceModel *model, size_t index) {
    const size_t first = model->terms[index].first, count = own_weights(model, &model->terms[index]);
    model->weight_count -= count;
    memmove(model->weights + first, model->weights + first + count, (model->weight_count - first) * sizeof(double));
    memset(model->weights + model->weight_count, 0, count * sizeof(double));
    model->term_count--;
    for (size_t t = index; t < model->term_count; t++) {
        model->terms[t] = model->terms[t + 1];
        model->terms[t].first -= term_is_formula(&model->terms[t]) ? 0 : count;
    }
}

// The start of each run keeps its meaning, and so do the first functions of time.
static void carry_weights(const Space *space, const Term *from, const double *old, const Term *to, double *weights) {
    const TermOperations *operations = term_operations(to);
    const size_t old_length = operations->length(space, from), length = operations->length(space, to);
    const size_t runs = MIN(term_weights(space, from) / old_length, term_weights(space, to) / length);
    for (size_t run = 0; run < runs; run++)
        memcpy(weights + run * length, old + run * old_length, MIN(old_length, length) * sizeof *old);
}

Term *force_model_set_term(ForceModel *model, const Term *term) {
    const Term *alike = force_model_find(model, term);
    const size_t count = own_weights(model, term), freed = alike ? own_weights(model, alike) : 0;
    if ((count == 0 && !term_is_formula(term)) || model->weight_count - freed + count > MAX_WEIGHTS ||
        (!alike && model->term_count == MAX_TERMS))
        return NULL;
    Term fresh = *term;
    double weights[MAX_WEIGHTS];
    memset(weights, 0, count * sizeof *weights);
    if (alike && count > 0)
        carry_weights(&model->space, alike, model->weights + alike->first, term, weights);
    if (alike)
        force_model_remove_term(model, (size_t)(alike - model->terms));
    fresh.first = term_is_formula(&fresh) ? WEIGHT_UNKNOWNS : model->weight_count;
    memcpy(model->weights + model->weight_count, weights, count * sizeof *weights);
    model->weight_count += count;
    model->terms[model->term_count] = fresh;
    return &model->terms[model->term_count++];
}

void force_model_scale(ForceModel *model, Term *term, double factor) {
    for (size_t i = 0, count = own_weights(model, term); i < count;
         i += term->kind == TERM_SOURCES ? SOURCE_WEIGHTS : 1)
        model->weights[term->first + i] *= factor;
    term->hyper[0] += log(square(factor));
}

bool force_model_is_idle(const ForceModel *model, const Term *term) {
    for (size_t i = 0, count = own_weights(model, term); i < count; i++)
        if (model->weights[term->first + i] != 0)
            return false;
    return !term_is_formula(term);
}

bool force_model_is_blank(const ForceModel *model) {
    for (size_t t = 0; t < model->term_count; t++)
        if (!force_model_is_idle(model, &model->terms[t]))
            return false;
    return true;
}

void force_model_remove_part(ForceModel *model, bool pairs) {
    for (size_t t = model->term_count; t-- > 0;)
        if (term_is_pair(&model->terms[t]) == pairs)
            force_model_remove_term(model, t);
}

bool force_model_has_part(const ForceModel *model, bool pairs) {
    for (size_t t = 0; t < model->term_count; t++)
        if (term_is_pair(&model->terms[t]) == pairs)
            return true;
    return false;
}

bool force_model_has_kind(const ForceModel *model, TermKind kind) {
    for (size_t t = 0; t < model->term_count; t++)
        if (model->terms[t].kind == kind)
            return true;
    return false;
}

double force_model_reach(const ForceModel *model) {
    double reach = 0;
    for (size_t t = 0; t < model->term_count; t++)
        reach = fmax(reach, model->terms[t].reach);
    return reach;
}

bool force_model_is_dynamic(const ForceModel *model) {
    for (int k = 0; k < SCENE_WEIGHTS; k++)
        if (model->scene[k].variance > 0)
            return true;
    return false;
}

double force_model_base_noise(const ForceModel *model) {
    double sum = 0;
    for (int axis = 0; axis < model->space.dims; axis++)
        sum += 2 * model->weights[WEIGHT_DIFFUSION + axis] + 2 * fabs(model->weights[WEIGHT_TRACKER + axis]);
    return sqrt(sum / model->space.dims);
}
