#include <float.h>

#include "core/equation/jacobian.h"
#include "core/equation/parser.h"
#include "tests/support/test.h"

// The variables are x and y, or θ for y.
static bool resolve(void *pool, const Token *name, const Expression *argument, Expression *result, Error *error) {
    if (argument || !(token_spells(name, "x") || token_spells(name, "y") || token_spells(name, "θ")))
        return FAIL(error, ERROR_INVALID, "unknown name");
    *result = expression_variable(pool, !token_spells(name, "x"));
    return true;
}

static Expression parse(Expressions *pool, const char *text) {
    Error error = {0};
    Expression result;
    assert_true(expressions_init(pool));
    assert_succeeds(parse_formula(pool, text, &(Scope){pool, resolve}, &result, &error), error);
    return result;
}

static double value_at(const Expressions *pool, Expression expression, double x, double y) {
    Arena arena = {0};
    Program *program = program_compile(pool, &expression, 1, 2, &arena);
    program_set(program, 0, x);
    program_set(program, 1, y);
    program_run(program, PROGRAM_BATCH);
    double value = program_output(program, 0)[PROGRAM_BATCH - 1];
    arena_free(&arena);
    return value;
}

TEST(formulas_mean_what_they_do_on_paper) {
    static const struct {
        const char *text;
        double value; // at x = 3, y = 2
    } CASES[] = {{"-x^2", -9},
                 {"2^-y", 0.25},
                 {"y^x^y", 512},
                 {"x**y", 9},
                 {"x - y - 1", 0},
                 {"12/x/y", 2},
                 {"x*-y", -6},
                 {".5e1 + 1.E-1", 5.1},
                 {"x^-2", 1.0 / 9},
                 {"cos(pi)", -1},
                 {"min(x, y) + max(x, 7)", 9},
                 {"sign(y - x)*abs(-x)", -3},
                 {"ln(exp(x))", 3},
                 {"2·x² − θ³ × cos(π)", 26},
                 {"(-y)^3", -8}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Expressions pool;
        Expression expression = parse(&pool, CASES[i].text);
        assert_near(value_at(&pool, expression, 3, 2), CASES[i].value, 1e-14);
        expressions_free(&pool);
    }
}

TEST(derivatives_match_finite_differences) {
    static const char *const TEXTS[] = {"sin(x*y) + cos(x)/y",  "tan(x)*tanh(y*x)",           "sinh(x) - cosh(x*y)",
                                        "exp(-x^2)*log(x + y)", "sqrt(x)*atan(x/y)",          "x^y + y^x + x^2.5",
                                        "abs(x - y)*sign(x)",   "min(x^2, y) - max(x^2, y*x)"};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        Expressions pool;
        Expression expression = parse(&pool, TEXTS[i]);
        for (int variable = 0; variable < 2; variable++) {
            double dx = variable == 0 ? 1e-6 : 0, dy = 1e-6 - dx;
            double change =
                value_at(&pool, expression, 0.7 + dx, 1.3 + dy) - value_at(&pool, expression, 0.7 - dx, 1.3 - dy);
            Expression derivative = expression_derivative(&pool, expression, variable);
            assert_near(value_at(&pool, derivative, 0.7, 1.3), change / 2e-6, 1e-8);
        }
        expressions_free(&pool);
    }
}

TEST(the_rounding_bound_sees_cancellation) {
    Expressions pool;
    Expression sum = parse(&pool, "1 + tanh(x)"), rounding = expression_rounding(&pool, sum);
    double bound = DBL_EPSILON * value_at(&pool, rounding, -17, 0);
    assert_near(value_at(&pool, sum, -17, 0), 2 * exp(-34), bound);
    assert_near(bound, DBL_EPSILON, DBL_EPSILON / 2);
    expressions_free(&pool);
}

TEST(a_jacobian_holds_only_the_partials_that_can_differ_from_zero) {
    enum { COUNT = 300, RATE = 5000 };
    Expressions pool;
    Arena arena = {0};
    assert_true(expressions_init(&pool));
    Expression formulas[COUNT], rate = expression_unary(&pool, OP_EXP, expression_variable(&pool, RATE));
    for (int i = 0; i < COUNT; i++) { // exp(rate) * (v[i] + sign(v[i + 1]))
        Expression step = expression_unary(&pool, OP_SIGN, expression_variable(&pool, i + 1));
        Expression sum = expression_binary(&pool, OP_ADD, expression_variable(&pool, i), step);
        formulas[i] = expression_binary(&pool, OP_MULTIPLY, rate, sum);
    }
    assert_true(expression_depends(&pool, formulas[7], one_variable(8)));
    assert_false(expression_depends(&pool, formulas[7], (VariableRange){9, RATE}));
    JacobianShape shape = {&(VariableRange){0, RATE + 1}, 1, {RATE + 1, RATE}};
    Jacobian jacobian;
    assert_true(jacobian_compile(&pool, formulas, COUNT, &shape, &arena, &jacobian));
    assert_int_equal(jacobian.first[COUNT], 2 * COUNT);
    assert_null(jacobian_partial(&jacobian, 7, 8));
    for (int power = 1; power <= 2; power++) {
        program_set(jacobian.program, RATE, power);
        program_input(jacobian.program, 7)[1] = 3;
        program_input(jacobian.program, 8)[1] = -5;
        program_run(jacobian.program, 2);
        assert_near(program_output(jacobian.program, 7)[1], 2 * exp(power), 0);
        assert_near(jacobian_partial(&jacobian, 7, 7)[1], exp(power), 0);
        assert_near(jacobian_partial(&jacobian, 8, RATE)[1], -5 * exp(power), 0);
    }
    arena_free(&arena);
    expressions_free(&pool);
}

TEST(a_variable_can_be_replaced) {
    Expressions pool;
    Expression formula = parse(&pool, "x^2*sin(y) + y");
    Expression replaced = expression_substitute(&pool, formula, 1, expression_number(&pool, 2));
    assert_false(expression_depends(&pool, replaced, one_variable(1)));
    assert_near(value_at(&pool, replaced, 3, 0), 9 * sin(2) + 2, 1e-14);
    expressions_free(&pool);
}

static Error refusal(const char *text) {
    Expressions pool;
    Expression result;
    Error error = {0};
    assert_true(expressions_init(&pool));
    require(!parse_equation(&pool, text, &(Scope){&pool, resolve}, &result, &error), "%.80s was accepted", text);
    expressions_free(&pool);
    return error;
}

TEST(mistakes_point_at_their_character) {
    static const struct {
        const char *text;
        int character;
        const char *part;
    } CASES[] = {{"x + = 0", 5, "found \"=\""},     {"2x = 0", 2, "write * to multiply"},
                 {"sin(x = 0", 7, "\")\""},         {"x + y", 6, "\"=\""},
                 {"x = y = 0", 7, "the end"},       {"x = 0,5", 6, "decimals with a point"},
                 {"θ² + z = 0", 6, "unknown name"}, {"x = 1/0", 6, "divides by zero"},
                 {"x = sqrt(-1)", 5, "finite"},     {"x = 1e999", 5, "finite"},
                 {"sin x = 0", 1, "is a function"}, {"min(x) = 0", 6, "second argument"},
                 {"(x)' = 0", 4, "a prime"},        {"x $ y = 0", 3, "\"$\""},
                 {"x = 0x10", 6, "missing"},        {"", 1, "ends"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error = refusal(CASES[i].text);
        assert_contains(error.message, CASES[i].part);
        require(error.character == CASES[i].character, "%s: at %d", CASES[i].text, error.character);
    }
}

TEST(length_and_nesting_are_limited) {
    char text[FORMULA_MAX_BYTES + 2] = "";
    for (const char *filler = "(-"; *filler; filler++) {
        memset(text, *filler, FORMULA_MAX_BYTES);
        Error error = refusal(text);
        assert_contains(error.message, "nests");
    }
    memset(text, ' ', FORMULA_MAX_BYTES + 1);
    Error error = refusal(text);
    assert_contains(error.message, "longer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_mean_what_they_do_on_paper),
        cmocka_unit_test(derivatives_match_finite_differences),
        cmocka_unit_test(the_rounding_bound_sees_cancellation),

        cmocka_unit_test(mistakes_point_at_their_character),
        cmocka_unit_test(length_and_nesting_are_limited),
        cmocka_unit_test(a_jacobian_holds_only_the_partials_that_can_differ_from_zero),
        cmocka_unit_test(a_variable_can_be_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
