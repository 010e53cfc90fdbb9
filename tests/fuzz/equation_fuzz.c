// An equation that parses must also differentiate, compile and run.
#include <math.h>
#include <string.h>

#include "core/equation/jacobian.h"
#include "core/equation/parser.h"
#include "tests/fuzz/fuzz.h"

enum { VARIABLES = 4 };

static bool resolve(void *pool, const Token *name, const Expression *argument, Expression *result, Error *error) {
    if (argument && name->text[0] != 'x')
        return FAIL(error, ERROR_INVALID, "only x takes an argument");
    *result = expression_variable(pool, ((unsigned char)name->text[0] + name->primes) % VARIABLES);
    return true;
}

static bool resolve_pair(void *pool, const Token *name, const Expression arguments[2], Expression *result,
                         Error *error) {
    *result = expression_binary(pool, OP_ADD, arguments[0], arguments[1]);
    return name->text[0] == 'x' || FAIL(error, ERROR_INVALID, "only x takes two arguments");
}

static bool resolve_blank(void *pool, Expression *result, Error *error) {
    (void)error;
    *result = expression_variable(pool, VARIABLES - 1);
    return true;
}

static double first_output(Program *program) {
    expect(program);
    for (int variable = 0; variable < VARIABLES; variable++)
        program_set(program, variable, variable - 1.5);
    program_run(program, PROGRAM_BATCH);
    return program_output(program, 0)[PROGRAM_BATCH - 1];
}

// Sharing rows with the derivatives, and computing the uniform parts once, must not change the value.
static void run_with_derivatives(Expressions *pool, Expression equation) {
    Arena arena = {0};
    JacobianShape shape = {&(VariableRange){0, VARIABLES}, 1, {VARIABLES, VARIABLES / 2}};
    Jacobian jacobian;
    expect(jacobian_compile(pool, &equation, 1, &shape, &arena, &jacobian));
    double together = first_output(jacobian.program);
    double alone = first_output(program_compile(pool, &equation, 1, VARIABLES, &arena));
    expect(together == alone || (isnan(together) && isnan(alone)));
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    Expressions pool;
    expect(text && expressions_init(&pool));
    Expression equation;
    Error error = {0};
    if (parse_equation(&pool, text, &(Scope){&pool, resolve, resolve_pair, resolve_blank}, &equation, &error))
        run_with_derivatives(&pool, equation);
    else
        expect_refusal(&error);
    expect(error.character >= 0 && (size_t)error.character <= size + 1);
    expressions_free(&pool);
    free(text);
    return 0;
}
