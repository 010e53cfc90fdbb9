// The parts of the force fit: terms, neighbours, the integrator and the kernels.
#include "core/aether/dynamics/integrator.h"
#include "core/aether/inference/rows.h"
#include "core/aether/terms/formulas.h"
#include "core/base/random.h"
#include "tests/support/test.h"

static Space open_space(int dims, int order) {
    Space space = {.dims = dims,
                   .order = order,
                   .length = 1.5,
                   .dt = 0.8,
                   .speed = 0.7,
                   .force = 1,
                   .closest = 0.3,
                   .diameter = 8,
                   .duration = 100,
                   .class_count = 1,
                   .group_count = 1};
    for (int axis = 0; axis < dims; axis++) {
        space.low[axis] = -2;
        space.high[axis] = 2;
    }
    return space;
}

static void scatter(Body *bodies, size_t count, int dims, double extent, Random *random) {
    for (Body *body = bodies; body < bodies + count; body++) {
        *body = (Body){.response = 1, .strength = random_uniform(random, 0.5, 1.5), .factor = -1};
        for (int axis = 0; axis < dims; axis++) {
            body->position[axis] = random_uniform(random, -extent, extent);
            body->velocity[axis] = random_normal(random);
        }
    }
}

// ---- Terms ----

enum { CROWD = 4, MOST_TERM_WEIGHTS = 128 };
static const double NUDGE = 1e-3; // large enough for the waves, which are in float32

// One term, as the first of a few bodies feels it.
typedef struct {
    TermView view;
    Body bodies[CROWD];
    double weights[MOST_TERM_WEIGHTS];
} Probe;

static Neighbours others_of(const Probe *probe, Neighbour *others) {
    for (int i = 1; i < CROWD; i++)
        others[i - 1] = neighbour_of(probe->bodies, &probe->bodies[i]);
    return (Neighbours){.items = others, .count = CROWD - 1};
}

static Force force_of(const Probe *probe) {
    const TermOperations *operations = term_operations(probe->view.term);
    Force force = {0};
    operations->weigh(&probe->view, probe->weights);
    operations->forward(&probe->view, probe->bodies, others_of(probe, (Neighbour[CROWD]){0}), true, &force);
    return force;
}

// `variable` is one of the probe's numbers, and `derivative` [dims] has this stride.
static void check_derivative(Probe *probe, double *variable, const double *derivative, size_t stride) {
    const double value = *variable;
    *variable = value + NUDGE;
    const Force above = force_of(probe);
    *variable = value - NUDGE;
    const Force below = force_of(probe);
    *variable = value;
    const Term *term = probe->view.term;
    for (int axis = 0; axis < probe->view.space->dims; axis++) {
        const double expected = (above.value[axis] - below.value[axis]) / (2 * NUDGE);
        require(fabs(derivative[axis * stride] - expected) <= 3e-3 * (1 + fabs(expected)),
                "%s, variant %d, size %d, in %d-D: %g, not %g", term_operations(term)->name, term->variant, term->size,
                probe->view.space->dims, derivative[axis * stride], expected);
    }
}

static void check_slopes(Probe *probe) {
    const Force force = force_of(probe);
    const Term *term = probe->view.term;
    assert_true(dot(force.value, force.value) > 0);
    // Slopes shape only the filter's covariance, and they leave out how a bearing or a damping's axis turns.
    const bool curve = term->kind == TERM_PAIR_CURVE;
    if (curve && term->variant == PAIR_BEARING)
        return;
    for (int by = 0; by < probe->view.space->dims; by++) {
        if (!(curve && term->variant == PAIR_DAMPING))
            check_derivative(probe, &probe->bodies->position[by], &force.slope[0][by], MAX_STATE);
        check_derivative(probe, &probe->bodies->velocity[by], &force.slope[0][AXES + by], MAX_STATE);
    }
}

static void check_design(Probe *probe, size_t count) {
    const TermOperations *operations = term_operations(probe->view.term);
    double rows[AXES][MOST_TERM_WEIGHTS] = {0};
    operations->weigh(&probe->view, probe->weights);
    operations->design(&probe->view, probe->bodies, others_of(probe, (Neighbour[CROWD]){0}), *rows, MOST_TERM_WEIGHTS);
    for (size_t i = 0; i < count; i++)
        check_derivative(probe, &probe->weights[i], *rows + i, MOST_TERM_WEIGHTS);
}

static void check_term(int dims, Term term, const Formulas *formulas) {
    const Space space = open_space(dims, 2);
    term.reach = term_is_pair(&term) ? space.diameter : 0;
    const size_t count = term_weights(&space, &term);
    assert_in_range(count, 1, MOST_TERM_WEIGHTS);
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        if (!kernels_for(isa))
            continue;
        Arena arena = {0};
        Random random = random_seeded(term.kind, (uint64_t)dims);
        Probe probe = {.view = {&space, &term, term_operations(&term)->declare(&space, &term, formulas, isa, &arena)}};
        require(probe.view.table, "out of memory");
        scatter(probe.bodies, CROWD, dims, 1.5, &random);
        for (int i = 1; i < CROWD; i++) // clear of the core, where a pair law may have a kink
            probe.bodies[i].position[0] = probe.bodies->position[0] + (i % 2 ? 0.45 : -0.45) * i;
        for (size_t i = 0; i < count; i++)
            probe.weights[i] = random_uniform(&random, -1, 1);
        check_slopes(&probe);
        check_design(&probe, count);
        arena_free(&arena);
    }
}

TEST(field_terms_have_the_derivatives_of_their_forces) {
    for (int dims = 1; dims <= AXES; dims++) {
        for (FieldShape shape = 0; shape < SHAPE_COUNT; shape++) {
            if (dims == 1 && shape != SHAPE_GRADIENT && shape != SHAPE_DRAG)
                continue;
            for (int degree = shape == SHAPE_CIRCULATING; degree <= 3; degree++)
                check_term(dims, (Term){.kind = TERM_POLYNOMIAL, .variant = shape, .size = degree}, NULL);
            if (shape != SHAPE_SHEAR)
                check_term(dims, (Term){.kind = TERM_WAVES, .variant = shape, .size = dims == 1 ? 5 : 18}, NULL);
        }
        for (int power = -1; power <= 4; power++)
            check_term(dims, (Term){.kind = TERM_SPEED, .variant = power}, NULL);
        check_term(dims, (Term){.kind = TERM_SOURCES, .size = 3}, NULL);
    }
}

TEST(pair_terms_have_the_derivatives_of_their_forces) {
    for (int dims = 1; dims <= AXES; dims++) {
        for (PairKind kind = 0; kind < PAIR_KIND_COUNT; kind++)
            if (kind != PAIR_SWIRL || dims == 2)
                check_term(dims, (Term){.kind = TERM_PAIR_CURVE, .variant = kind, .size = 2}, NULL);
        check_term(dims, (Term){.kind = TERM_INVERSE_SQUARE}, NULL);
    }
}

TEST(formulas_have_the_derivatives_of_their_forces) {
    const FormulaSymbol unknowns[] = {{.name = "a", .value = NAN, .min = -INFINITY, .max = INFINITY},
                                      {.name = "b", .value = NAN, .min = -INFINITY, .max = INFINITY}};
    const FormulaSource source = {.field = {"-a*x*y - b*x'", "sin(b*x) + a*y'^2"},
                                  .pair = "a*exp(-b^2*r)",
                                  .unknowns = unknowns,
                                  .unknown_count = 2};
    Error error = {0};
    Formulas *formulas = formulas_parse(&source, 2, &error);
    assert_succeeds(formulas, error);
    check_term(2, (Term){.kind = TERM_FIELD_FORMULA, .size = 2}, formulas);
    check_term(2, (Term){.kind = TERM_PAIR_FORMULA, .size = 2}, formulas);
    formulas_destroy(formulas);
}

// ---- Neighbours ----

enum { IMAGES = 4, SIDE = 2 * IMAGES + 1 };

static int times_listed(Neighbours near, const Body *other, const double *offset) {
    int count = 0;
    for (const Neighbour *one = near.items; one < near.items + near.count; one++)
        count += one->body == other && fabs(one->offset[0] - offset[0]) + fabs(one->offset[1] - offset[1]) +
                                               fabs(one->offset[2] - offset[2]) <
                                           1e-9;
    return count;
}

// Checks that each image of the other body is listed once if it is within reach. Returns how many are.
static size_t check_images(const Space *space, Neighbours near, const Body *body, const Body *other, double reach) {
    size_t count = 0;
    for (int k = 0; k < SIDE * SIDE * SIDE; k++) {
        const int image[AXES] = {k % SIDE - IMAGES, k / SIDE % SIDE - IMAGES, k / SIDE / SIDE - IMAGES};
        bool exists = body != other || image[0] || image[1] || image[2];
        double offset[AXES];
        for (int axis = 0; axis < AXES; axis++) {
            offset[axis] = other->position[axis] - body->position[axis] + image[axis] * space->box[axis];
            exists &= image[axis] == 0 || space->box[axis] > 0;
        }
        if (exists && dot(offset, offset) < square(reach)) {
            assert_int_equal(times_listed(near, other, offset), 1);
            count++;
        }
    }
    return count;
}

TEST(neighbours_are_those_of_brute_force) {
    enum { BODIES = 30 };
    static const struct {
        int dims;
        double box[AXES], reach;
    } CASES[] = {
        {1, {0}, 0.5},  {2, {0}, 1.2},       {3, {0}, 2},   {1, {4}, 0.5},    {2, {4, 4}, 1},
        {2, {0, 4}, 1}, {3, {4, 3, 4}, 1.5}, {1, {3}, 6.5}, {2, {3, 4}, 4.5}, // the last boxes are smaller than the
                                                                              // reach
    };
    NeighbourList list = {0};
    for (size_t c = 0; c < COUNT_OF(CASES); c++) {
        Space space = open_space(CASES[c].dims, 2);
        memcpy(space.box, CASES[c].box, sizeof space.box);
        Random random = random_seeded(1, c);
        Body bodies[BODIES];
        scatter(bodies, BODIES, space.dims, 3, &random); // some lie beyond the space, or in another image
        assert_true(neighbour_list_build(&list, &space, bodies, BODIES, CASES[c].reach, 0.2));
        assert_true(list.pairs > BODIES);
        for (size_t i = 0; i < BODIES; i++)
            bodies[i].position[0] += random_uniform(&random, -0.1, 0.1); // which the skin allows for
        for (size_t i = 0; i < BODIES; i++) {
            const Neighbours near = neighbour_list_near(&list, bodies, i);
            size_t count = 0;
            for (size_t j = 0; j < BODIES; j++)
                count += check_images(&space, near, &bodies[i], &bodies[j], CASES[c].reach);
            assert_int_equal(near.count, count);
        }
    }
    neighbour_list_free(&list);
}

// ---- The integrator and the kernels ----

// Where a body that starts at rest at 1 is after some frames, under the force -stiffness x.
static Body released(int order, double stiffness, int frames) {
    static ForceModel model;
    Space space = open_space(1, order);
    space.force = stiffness;
    force_model_init(&model, &space, 0);
    const Term *spring = force_model_set_term(&model, &(Term){.kind = TERM_POLYNOMIAL, .size = 1});
    require(spring, "no room for a term");
    model.weights[spring->first] = -2 * stiffness; // polynomials are in x / 2
    Arena arena = {0};
    Integrator integrator = {.evaluator = evaluator_create(&model, NULL, ISA_BASELINE, &arena), .tolerance = 2e-5};
    require(integrator.evaluator, "out of memory");
    Body body = {.position = {1}, .response = 1, .factor = -1};
    for (int frame = 0; frame < frames; frame++) {
        assert_true(integrator_begin(&integrator, &body, 1, 1));
        integrator_run(&integrator, 1, NULL, NULL);
    }
    integrator_free(&integrator);
    arena_free(&arena);
    return body;
}

TEST(the_integrator_follows_an_oscillator_and_a_decay) {
    const double rates[] = {0.3, 2}; // radians a frame: the second needs many steps in each
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        const Body swung = released(2, square(rates[i]), 10);
        const double allowed = 1e-4 * 10 * rates[i]; // errors add up over the radians
        assert_near(swung.time, 10, 1e-9);
        assert_near(swung.position[0], cos(10 * rates[i]), allowed);
        assert_near(swung.velocity[0] / rates[i], -sin(10 * rates[i]), allowed);
        assert_near(released(1, rates[i], 1).position[0], exp(-rates[i]), 1e-3);
    }
}

TEST(the_gram_kernel_matches_plain_loops) {
    enum { ROWS = 37, WIDTH = 3 * ROW_MULTIPLE };
    static double rows[ROWS * WIDTH], gram[WIDTH * WIDTH];
    Random random = random_seeded(2, 0);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        rows[i] = random_normal(&random);
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        if (!kernels_for(isa))
            continue;
        for (size_t i = 0; i < COUNT_OF(gram); i++)
            gram[i] = 1;
        ISA_PICK(row_kernels, isa)->gram(rows, ROWS, WIDTH, gram);
        for (size_t i = 0; i < WIDTH; i++)
            for (size_t j = i; j < WIDTH; j++) {
                double sum = 1;
                for (size_t r = 0; r < ROWS; r++)
                    sum += rows[r * WIDTH + i] * rows[r * WIDTH + j];
                assert_near(gram[i * WIDTH + j], sum, 1e-12);
            }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(field_terms_have_the_derivatives_of_their_forces),
        cmocka_unit_test(pair_terms_have_the_derivatives_of_their_forces),
        cmocka_unit_test(formulas_have_the_derivatives_of_their_forces),
        cmocka_unit_test(neighbours_are_those_of_brute_force),
        cmocka_unit_test(the_integrator_follows_an_oscillator_and_a_decay),
        cmocka_unit_test(the_gram_kernel_matches_plain_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
