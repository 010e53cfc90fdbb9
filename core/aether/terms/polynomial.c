// Fields whose components are polynomials of one degree in the position, perhaps times the velocity: uniform forces,
// traps, bowls, rotation, drag and magnetism. Periodic axes appear in none of them.
#include "core/aether/terms/polynomial.h"

#include <string.h>

#include "core/aether/terms/term.h"

enum { MAX_ENTRIES = 128, NO_VELOCITY = -1 };

// Adds weight × coefficient × Π xᵖ, times one component of the velocity or not, to one component of the force.
typedef struct {
    int weight, axis, power[AXES], velocity;
    double coefficient, value; // the value includes the weight
} Entry;

typedef struct {
    int weight_count, entry_count;
    Entry entries[MAX_ENTRIES];
} Polynomials;

// Adds an entry to the weight being declared. `raised` is an axis whose power changes `by` that much.
static void add_entry(Polynomials *table, int axis, const int *power, int raised, int by, int velocity,
                      double coefficient) {
    Entry entry = {.weight = table->weight_count, .axis = axis, .velocity = velocity, .coefficient = coefficient};
    memcpy(entry.power, power, sizeof entry.power);
    entry.power[raised] += by;
    table->entries[table->entry_count++] = entry;
}

// Keeps the weight being declared, unless it would not be periodic.
static void close_weight(Polynomials *table, const Space *space) {
    int first = table->entry_count;
    bool periodic = true;
    while (first > 0 && table->entries[first - 1].weight == table->weight_count) {
        first--;
        for (int axis = 0; axis < AXES; axis++)
            periodic &= space->box[axis] == 0 || table->entries[first].power[axis] == 0;
    }
    if (periodic)
        table->weight_count++;
    else
        table->entry_count = first;
}

static void declare_planes(Polynomials *table, const Space *space, FieldShape shape, const int *power) {
    for (int a = 0; a < space->dims; a++)
        for (int b = a + 1; b < space->dims; b++) {
            const bool circulating = shape == SHAPE_CIRCULATING;
            add_entry(table, a, power, b, circulating, circulating ? NO_VELOCITY : b, shape == SHAPE_SHEAR ? 1 : -1);
            add_entry(table, b, power, a, circulating, circulating ? NO_VELOCITY : a, 1);
            close_weight(table, space);
        }
    for (int a = 1; shape == SHAPE_SHEAR && a < space->dims; a++) {
        add_entry(table, a - 1, power, 0, 0, a - 1, 1);
        add_entry(table, a, power, 0, 0, a, -1);
        close_weight(table, space);
    }
}

static void declare_monomial(Polynomials *table, const Space *space, FieldShape shape, const int *power) {
    if (shape != SHAPE_GRADIENT && shape != SHAPE_DRAG) {
        declare_planes(table, space, shape, power);
        return;
    }
    const int degree = power[0] + power[1] + power[2];
    // With these multinomial factors, the prior is the same in every direction.
    const double norm = sqrt(tgamma(degree + 1) / (tgamma(power[0] + 1) * tgamma(power[1] + 1) * tgamma(power[2] + 1)));
    for (int a = 0; a < space->dims; a++)
        if (shape == SHAPE_DRAG)
            add_entry(table, a, power, 0, 0, a, norm);
        else if (power[a] > 0)
            add_entry(table, a, power, a, -1, NO_VELOCITY, norm * power[a] / degree);
    close_weight(table, space);
}

static void declare_all(Polynomials *table, const Space *space, const Term *term) {
    const int degree = term->size + (term->variant == SHAPE_GRADIENT) - (term->variant == SHAPE_CIRCULATING);
    table->weight_count = table->entry_count = 0;
    for (int z = 0; z <= (space->dims > 2 ? degree : 0); z++)
        for (int y = 0; y <= (space->dims > 1 ? degree - z : 0); y++)
            if (table->entry_count + 4 * AXES <= MAX_ENTRIES)
                declare_monomial(table, space, term->variant, (const int[]){degree - y - z, y, z});
}

static size_t length(const Space *space, const Term *term) {
    Polynomials table;
    declare_all(&table, space, term);
    return (size_t)table.weight_count;
}

static void *declare(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)formulas;
    (void)isa;
    Polynomials *table = ARENA_NEW(arena, Polynomials, 1);
    if (!table)
        return NULL;
    declare_all(table, space, term);
    for (Entry *entry = table->entries; entry < table->entries + table->entry_count; entry++)
        entry->coefficient /= pow(2, term->size) * (entry->velocity == NO_VELOCITY ? 1 : space->speed);
    return table;
}

static void weigh(const TermView *view, const double *weights) {
    Polynomials *table = view->table;
    for (Entry *entry = table->entries; entry < table->entries + table->entry_count; entry++)
        entry->value = entry->coefficient * weights[entry->weight];
}

// The moments of a normal variable: E[xⁿ] = m E[xⁿ⁻¹] + (n - 1) σ² E[xⁿ⁻²].
typedef struct {
    double of[AXES][POLYNOMIAL_MAX_DEGREE + 1];
} Moments;

static inline void find_moments(const Body *body, int degree, Moments *moments) {
    for (int axis = 0; axis < AXES; axis++) {
        double *of = moments->of[axis];
        of[0] = 1;
        of[1] = body->position[axis];
        for (int n = 2; n <= degree; n++)
            of[n] = of[1] * of[n - 1] + (n - 1) * body->position_blur[axis] * of[n - 2];
    }
}

static inline double monomial(const Moments *moments, const int *power) {
    return moments->of[0][power[0]] * moments->of[1][power[1]] * moments->of[2][power[2]];
}

static inline double velocity_factor(const Entry *entry, const Body *body) {
    return entry->velocity == NO_VELOCITY ? 1 : body->velocity[entry->velocity];
}

static void add_slopes(const Entry *entry, const Moments *moments, const Body *body, double *slope) {
    if (entry->velocity != NO_VELOCITY)
        slope[AXES + entry->velocity] += entry->value * monomial(moments, entry->power);
    for (int axis = 0; axis < AXES; axis++) {
        int lower[AXES] = {entry->power[0], entry->power[1], entry->power[2]};
        if (lower[axis]-- > 0)
            slope[axis] += entry->value * entry->power[axis] * monomial(moments, lower) * velocity_factor(entry, body);
    }
}

static void forward(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    (void)near;
    const Polynomials *table = view->table;
    Moments moments;
    find_moments(body, view->term->size, &moments);
    for (const Entry *entry = table->entries; entry < table->entries + table->entry_count; entry++) {
        force->value[entry->axis] += entry->value * monomial(&moments, entry->power) * velocity_factor(entry, body);
        if (slopes)
            add_slopes(entry, &moments, body, force->slope[entry->axis]);
    }
}

static void design(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    (void)near;
    const Polynomials *table = view->table;
    Moments moments;
    find_moments(body, view->term->size, &moments);
    for (int axis = 0; axis < view->space->dims; axis++)
        memset(rows + axis * stride, 0, table->weight_count * sizeof *rows);
    for (const Entry *entry = table->entries; entry < table->entries + table->entry_count; entry++)
        rows[entry->axis * stride + entry->weight] =
            entry->coefficient * monomial(&moments, entry->power) * velocity_factor(entry, body);
}

const TermOperations POLYNOMIAL_TERM = {
    .name = "polynomial",
    .runs = single_run,
    .length = length,
    .priors = equal_priors,
    .declare = declare,
    .weigh = weigh,
    .forward = forward,
    .design = design,
};
