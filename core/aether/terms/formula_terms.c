// A user's formulas as terms. The `size` of each is the number of unknowns, which the two share.
#include "core/aether/terms/formulas.h"
#include "core/aether/terms/pair.h"
#include "core/base/numbers.h"
#include "core/equation/program.h"

static size_t length(const Space *space, const Term *term) {
    (void)space;
    return (size_t)term->size;
}

// What takes a force in the data's units to the model's.
static double force_factor(const Space *space) {
    return (space->order == 2 ? square(space->dt) : space->dt) / space->length;
}

static Program *compile(const Formulas *formulas, const Expression *outputs, size_t count, Arena *arena) {
    const ProgramVariables variables = {.count = FORMULA_UNKNOWNS + (int)formulas->unknown_count,
                                        .first_uniform = FORMULA_UNKNOWNS};
    return program_compile_uniform(&formulas->pool, outputs, (int)count, variables, arena);
}

static void set_unknowns(const TermView *view, Program *program, const double *weights) {
    for (int u = 0; u < view->term->size; u++)
        program_set(program, FORMULA_UNKNOWNS + u, weights[u]);
}

// ---- The field ----

typedef struct {
    Program *values, *everything;
} FieldPrograms;

static void *declare_field(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)term;
    (void)isa;
    const Expression values[AXES] = {formulas->field[0][0], formulas->field[1][0], formulas->field[2][0]};
    const FieldPrograms programs = {
        .values = compile(formulas, values, (size_t)space->dims, arena),
        .everything = compile(formulas, (const Expression *)formulas->field, space->dims * FORMULA_OUTPUTS, arena)};
    return programs.values && programs.everything ? arena_copy(arena, &programs, 1, sizeof programs) : NULL;
}

static void weigh_field(const TermView *view, const double *weights) {
    const FieldPrograms *programs = view->table;
    set_unknowns(view, programs->values, weights);
    set_unknowns(view, programs->everything, weights);
}

static void run_at(const Space *space, Program *program, const Body *body) {
    const double speed = space->length / space->dt;
    for (int axis = 0; axis < space->dims; axis++) {
        *program_input(program, FORMULA_STATE + axis) = space->origin[axis] + space->length * body->position[axis];
        *program_input(program, FORMULA_STATE + AXES + axis) = speed * body->velocity[axis];
        *program_input(program, FORMULA_BLUR + axis) = square(space->length) * body->position_blur[axis];
        *program_input(program, FORMULA_BLUR + AXES + axis) = square(speed) * body->velocity_blur[axis];
    }
    *program_input(program, FORMULA_TIME) = body->time * space->dt;
    program_run(program, 1);
}

// A derivative that is infinite at one point, as that of a root is at zero, counts for nothing there.
static double finite_output(const Program *program, int output) {
    const double value = *program_output(program, output);
    return isfinite(value) ? value : 0;
}

static void forward_field(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    (void)near;
    const Space *space = view->space;
    const FieldPrograms *programs = view->table;
    Program *program = slopes ? programs->everything : programs->values;
    const double factor = force_factor(space);
    run_at(space, program, body);
    for (int axis = 0; axis < space->dims; axis++) {
        const int first = slopes ? axis * FORMULA_OUTPUTS : axis;
        force->value[axis] += factor * finite_output(program, first);
        for (int k = 0; slopes && k < MAX_STATE; k++)
            force->slope[axis][k] += factor * finite_output(program, first + FORMULA_SLOPES + k) * space->length /
                                     (k < AXES ? 1 : space->dt);
    }
}

static void design_field(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    (void)near;
    Program *program = ((const FieldPrograms *)view->table)->everything;
    run_at(view->space, program, body);
    for (int axis = 0; axis < view->space->dims; axis++)
        for (int u = 0; u < view->term->size; u++)
            rows[axis * stride + u] =
                force_factor(view->space) * finite_output(program, axis * FORMULA_OUTPUTS + FORMULA_PARTIALS + u);
}

const TermOperations FIELD_FORMULA_TERM = {
    .name = "field formula",
    .runs = single_run,
    .length = length,
    .declare = declare_field,
    .weigh = weigh_field,
    .forward = forward_field,
    .design = design_field,
};

// ---- The pair law ----

typedef struct {
    RadialTable radial; // the law, then its derivative by each unknown
    Program *program;
    double *values; // scratch: [functions][points]
} PairTable;

static void *declare_pair(const Space *space, const Term *term, const Formulas *formulas, Isa isa, Arena *arena) {
    (void)isa;
    const size_t functions = 1 + (size_t)term->size;
    PairTable *table = ARENA_NEW(arena, PairTable, 1);
    if (!table || !radial_table_declare(&table->radial, radial_scale(space, 0), term, functions, arena))
        return NULL;
    table->program = compile(formulas, formulas->pair, functions, arena);
    table->values = ARENA_NEW(arena, double, functions * table->radial.count * PIECE_POINTS);
    return table->program && table->values ? table : NULL;
}

// Inside the core, where next to no pair comes and most laws are infinite, the force falls linearly to zero.
static double distance_at(const RadialTable *table, size_t point) {
    return sqrt(fmax(radial_table_point(table, point) - table->scale.core_squared, table->scale.core_squared / 16));
}

static void weigh_pair(const TermView *view, const double *weights) {
    const PairTable *table = view->table;
    const size_t points = table->radial.count * PIECE_POINTS, functions = 1 + (size_t)view->term->size;
    set_unknowns(view, table->program, weights);
    for (size_t first = 0; first < points; first += PROGRAM_BATCH) {
        const size_t count = MIN(points - first, PROGRAM_BATCH);
        for (size_t i = 0; i < count; i++)
            program_input(table->program, FORMULA_DISTANCE)[i] =
                view->space->length * distance_at(&table->radial, first + i);
        program_run(table->program, (int)count);
        for (size_t function = 0; function < functions; function++)
            for (size_t i = 0; i < count; i++) {
                const double value = program_output(table->program, (int)function)[i];
                table->values[function * points + first + i] =
                    isfinite(value) ? value * force_factor(view->space) / distance_at(&table->radial, first + i) : 0;
            }
    }
    for (size_t function = 0; function < functions; function++)
        radial_table_fit(&table->radial, function, table->values + function * points);
}

static void forward_pair(const TermView *view, const Body *body, Neighbours near, bool slopes, Force *force) {
    pair_forward(view, &((const PairTable *)view->table)->radial, 0, body, near, slopes, force);
}

static void design_pair(const TermView *view, const Body *body, Neighbours near, double *rows, size_t stride) {
    for (size_t u = 0; u < (size_t)view->term->size; u++)
        pair_design(view, &((const PairTable *)view->table)->radial, 1 + u, body, near, rows + u, stride);
}

const TermOperations PAIR_FORMULA_TERM = {
    .name = "pair formula",
    .pair = true,
    .runs = single_run,
    .length = length,
    .declare = declare_pair,
    .weigh = weigh_pair,
    .forward = forward_pair,
    .design = design_pair,
};
