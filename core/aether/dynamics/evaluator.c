#include "core/aether/dynamics/evaluator.h"

#include <string.h>

static void weigh(Evaluator *evaluator, TermInstance *instance, double time) {
    const Space *space = &evaluator->model->space;
    const Term *term = instance->term;
    const size_t copies = term_copies(space, term), count = copies * instance->copy_weights;
    const double *weights = evaluator->model->weights + term->first;
    term_time_basis(space, term, time, instance->time_functions);
    instance->time = time;
    double *sum = memset(evaluator->scratch, 0, count * sizeof *sum);
    for (size_t function = 0; function < term_time_functions(term); function++)
        for (size_t i = 0; i < count; i++)
            sum[i] += instance->time_functions[function] * *weights++;
    for (size_t copy = 0; copy < copies; copy++)
        instance->operations->weigh(&instance->copies[copy], sum + copy * instance->copy_weights);
}

void evaluator_refresh(Evaluator *evaluator) {
    const ForceModel *model = evaluator->model;
    for (TermInstance *instance = evaluator->instances; instance < evaluator->instances + model->term_count;
         instance++) {
        instance->idle = force_model_is_idle(model, instance->term);
        weigh(evaluator, instance, 0);
    }
}

Evaluator *evaluator_create(const ForceModel *model, const Formulas *formulas, Isa isa, Arena *arena) {
    Evaluator *evaluator = ARENA_NEW(arena, Evaluator, 1);
    if (!evaluator)
        return NULL;
    evaluator->model = model;
    evaluator->scratch = ARENA_NEW(arena, double, AXES *MAX_WEIGHTS);
    for (size_t t = 0; t < model->term_count; t++) {
        const Term *term = &model->terms[t];
        TermInstance *instance = &evaluator->instances[t];
        *instance = (TermInstance){.term = term,
                                   .operations = term_operations(term),
                                   .copy_weights = term_copy_weights(&model->space, term),
                                   .time_functions = ARENA_NEW(arena, double, term_time_functions(term))};
        for (size_t copy = 0; copy < term_copies(&model->space, term); copy++) {
            void *table = instance->operations->declare(&model->space, term, formulas, isa, arena);
            instance->copies[copy] = (TermView){.space = &model->space, .term = term, .table = table};
            if (!table)
                return NULL;
        }
    }
    if (arena->failed)
        return NULL;
    evaluator_refresh(evaluator);
    return evaluator;
}

static size_t copy_for(const Evaluator *evaluator, const TermInstance *instance, const Body *body) {
    return instance->term->coupling == COUPLING_EACH ? (size_t)evaluator->model->space.group[body->class_index] : 0;
}

static const TermView *view_for(Evaluator *evaluator, TermInstance *instance, const Body *body) {
    if (instance->term->harmonics > 0 && instance->time != body->time)
        weigh(evaluator, instance, body->time);
    return &instance->copies[copy_for(evaluator, instance, body)];
}

static double class_factor(const Evaluator *evaluator, const Term *term, const Body *body) {
    return term->coupling == COUPLING_CONTRAST ? evaluator->model->space.contrast[body->class_index] : 1;
}

static inline void clear(Force *force, bool slopes) {
    if (slopes)
        *force = (Force){0};
    else
        memset(force->value, 0, sizeof force->value);
}

static inline void add_scaled(Force *restrict sum, double factor, const Force *restrict part, bool slopes) {
    for (int a = 0; a < AXES; a++)
        sum->value[a] += factor * part->value[a];
    for (int a = 0; slopes && a < AXES; a++) {
        for (int k = 0; k < MAX_STATE; k++)
            sum->slope[a][k] += factor * part->slope[a][k];
        for (int b = 0; b < AXES; b++)
            sum->spread[a][b] += factor * factor * part->spread[a][b];
    }
}

static void add_term(Evaluator *evaluator, TermInstance *instance, const Body *body, Neighbours near, bool slopes,
                     Force *force) {
    if (instance->idle)
        return;
    const TermView *view = view_for(evaluator, instance, body);
    if (instance->term->coupling != COUPLING_CONTRAST) {
        instance->operations->forward(view, body, near, slopes, force);
        return;
    }
    Force part;
    clear(&part, slopes);
    instance->operations->forward(view, body, near, slopes, &part);
    add_scaled(force, class_factor(evaluator, instance->term, body), &part, slopes);
}

static void add_field_terms(Evaluator *evaluator, const Body *body, bool slopes, Force *force) {
    for (size_t t = 0; t < evaluator->model->term_count; t++)
        if (!evaluator->instances[t].operations->pair)
            add_term(evaluator, &evaluator->instances[t], body, (Neighbours){0}, slopes, force);
}

// The body as the scene's field sees it.
static Body centred(const Evaluator *evaluator, const Body *body) {
    Body moved = *body;
    for (int axis = 0; evaluator->scene && axis < AXES; axis++)
        moved.position[axis] -= evaluator->scene[SCENE_CENTRE + axis];
    return moved;
}

void evaluator_field(Evaluator *evaluator, const Body *body, bool slopes, Force *force) {
    const double *scene = evaluator->scene;
    if (!scene) {
        add_field_terms(evaluator, body, slopes, force);
        return;
    }
    const Body moved = centred(evaluator, body);
    Force common;
    clear(&common, slopes);
    add_field_terms(evaluator, &moved, slopes, &common);
    add_scaled(force, 1 + scene[SCENE_GAIN], &common, slopes);
    for (int a = 0; a < AXES; a++) {
        const double *linear = scene + SCENE_LINEAR + a * AXES;
        force->value[a] += scene[SCENE_UNIFORM + a] + dot(linear, body->position);
        for (int b = 0; slopes && b < AXES; b++)
            force->slope[a][b] += linear[b];
    }
}

void evaluator_scene_design(Evaluator *evaluator, const Body *body, double rows[AXES][SCENE_WEIGHTS]) {
    const Body moved = centred(evaluator, body);
    Force common = {0};
    add_field_terms(evaluator, &moved, true, &common);
    memset(rows, 0, AXES * sizeof *rows);
    for (int a = 0; a < evaluator->model->space.dims; a++) {
        rows[a][SCENE_GAIN] = common.value[a];
        rows[a][SCENE_UNIFORM + a] = 1;
        for (int b = 0; b < AXES; b++) {
            rows[a][SCENE_CENTRE + b] = -(1 + evaluator->scene[SCENE_GAIN]) * common.slope[a][b];
            rows[a][SCENE_LINEAR + a * AXES + b] = body->position[b];
        }
    }
}

static bool is_among(const TermInstance *instance, unsigned parts) {
    return parts & (instance->operations->pair ? 1U << instance->term->variant : PART_FIELD);
}

void evaluator_pairs(Evaluator *evaluator, unsigned kinds, const Body *body, Neighbours near, bool slopes,
                     Force *force) {
    for (size_t t = 0; t < evaluator->model->term_count; t++)
        if (is_among(&evaluator->instances[t], kinds & PART_PAIRS))
            add_term(evaluator, &evaluator->instances[t], body, near, slopes, force);
}

// Multiplies the force F by (1 + u)^(-1/64), with u = (|F| / limit)⁶⁴.
static void apply_limit(double limit, bool slopes, BodyForce *force) {
    Force *total = &force->total;
    const double squared = dot(total->value, total->value), ratio = squared / square(limit);
    const double u = ratio < 0.5 ? 0 : square(square(square(square(square(fmin(ratio, 2))))));
    const double factor = ratio > 2 ? 1 / sqrt(ratio) : u > 0 ? pow(1 + u, -1.0 / 64) : 1, grip = u / (1 + u);
    const Force before = *total;
    for (int a = 0; a < AXES; a++) {
        total->value[a] *= factor;
        force->by_limit[a] = grip * total->value[a];
        for (int b = 0; slopes && b < AXES; b++)
            force->limiting[a][b] =
                factor * ((a == b) - (u > 0 ? grip * before.value[a] * before.value[b] / squared : 0));
        for (int k = 0; slopes && k < MAX_STATE; k++)
            total->slope[a][k] =
                dot(force->limiting[a], (double[]){before.slope[0][k], before.slope[1][k], before.slope[2][k]});
    }
}

void evaluator_force(Evaluator *evaluator, const Body *body, Neighbours near, bool slopes, BodyForce *force) {
    Force field, *total = &force->total;
    clear(&field, slopes);
    clear(total, slopes);
    evaluator_field(evaluator, body, slopes, &field);
    memcpy(force->field, field.value, sizeof force->field);
    memcpy(force->by_response, field.value, sizeof force->field);
    for (size_t t = 0; t < evaluator->model->term_count; t++) {
        TermInstance *instance = &evaluator->instances[t];
        if (!instance->operations->pair)
            continue;
        const double before[AXES] = {total->value[0], total->value[1], total->value[2]};
        add_term(evaluator, instance, body, near, slopes, total);
        for (int a = 0; instance->term->coupling == COUPLING_CHARGE && body->response != 0 && a < AXES; a++)
            force->by_response[a] += (total->value[a] - before[a]) / body->response;
    }
    memcpy(force->pair, total->value, sizeof force->pair);
    add_scaled(total, body->response, &field, slopes);
    if (evaluator->model->limited)
        apply_limit(exp(evaluator->model->weights[WEIGHT_LIMIT]), slopes, force);
}

// Adds one copy's rows, times `factor` and each function of time, to their columns.
static void spread_rows(const Evaluator *evaluator, const TermInstance *instance, size_t copy, double factor,
                        double *rows, size_t stride) {
    const Space *space = &evaluator->model->space;
    const size_t count = instance->copy_weights, copies = term_copies(space, instance->term);
    for (size_t function = 0; function < term_time_functions(instance->term); function++)
        for (int axis = 0; axis < space->dims; axis++) {
            const double *from = evaluator->scratch + axis * MAX_WEIGHTS, times = instance->time_functions[function];
            double *to = rows + axis * stride + instance->term->first + (function * copies + copy) * count;
            for (size_t i = 0; i < count; i++)
                to[i] += factor * times * from[i];
        }
}

void evaluator_design(Evaluator *evaluator, unsigned parts, const Body *body, Neighbours near, double *rows,
                      size_t stride) {
    const ForceModel *model = evaluator->model;
    const Body moved = centred(evaluator, body);
    const double field_factor = body->response * (evaluator->scene ? 1 + evaluator->scene[SCENE_GAIN] : 1);
    for (int axis = 0; axis < model->space.dims; axis++)
        memset(rows + axis * stride + WEIGHT_UNKNOWNS, 0, (model->weight_count - WEIGHT_UNKNOWNS) * sizeof *rows);
    for (TermInstance *instance = evaluator->instances; instance < evaluator->instances + model->term_count;
         instance++) {
        if (!is_among(instance, parts))
            continue;
        const Term *term = instance->term;
        const bool pair = instance->operations->pair;
        const double factor = class_factor(evaluator, term, body) * (pair ? 1 : field_factor);
        // Most terms' rows go straight to their columns.
        const bool direct =
            factor == 1 && term->harmonics == 0 && term->coupling != COUPLING_EACH && !term_is_formula(term);
        instance->operations->design(view_for(evaluator, instance, body), pair ? body : &moved, near,
                                     direct ? rows + term->first : evaluator->scratch, direct ? stride : MAX_WEIGHTS);
        if (!direct)
            spread_rows(evaluator, instance, copy_for(evaluator, instance, body), factor, rows, stride);
    }
}

void evaluator_isolated(Evaluator *evaluator, unsigned parts, const Body *bodies, double *force) {
    Force sum;
    clear(&sum, false);
    if (parts == PART_FIELD) {
        evaluator_field(evaluator, bodies, false, &sum);
    } else {
        const Neighbour other = neighbour_of(bodies, bodies + 1);
        evaluator_pairs(evaluator, parts, bodies, (Neighbours){&other, 1}, false, &sum);
    }
    memcpy(force, sum.value, sizeof sum.value);
}

void evaluator_isolated_design(Evaluator *evaluator, unsigned parts, const Body *bodies, double *rows, size_t stride) {
    const bool alone = parts == PART_FIELD;
    const Neighbour other = neighbour_of(bodies, bodies + !alone);
    evaluator_design(evaluator, parts, bodies, (Neighbours){&other, !alone}, rows, stride);
}

double evaluator_squared_pull(Evaluator *evaluator, unsigned parts, int receiver, int sender, double distance) {
    const Body unit = {.response = 1, .strength = 1, .charge = 1};
    Body couple[2] = {unit, unit};
    double force[AXES];
    couple[0].class_index = receiver;
    couple[1].class_index = sender;
    couple[1].position[0] = distance;
    couple[0].velocity[0] = evaluator->model->space.speed;
    evaluator_isolated(evaluator, parts, couple, force);
    return dot(force, force);
}
