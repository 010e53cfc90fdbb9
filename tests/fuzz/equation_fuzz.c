// An equation that parses must also differentiate, compile and run.
#include <string.h>

#include "core/equation/parser.h"
#include "core/equation/program.h"
#include "tests/fuzz/fuzz.h"

enum { VARIABLES = 4 };

static bool resolve(void *pool, const Token *name, const Expression *argument, Expression *result, Error *error) {
    if (argument && name->text[0] != 'x')
        return FAIL(error, ERROR_INVALID, "only x takes an argument");
    *result = expression_variable(pool, ((unsigned char)name->text[0] + name->primes) % VARIABLES);
    return true;
}

static void run_with_derivatives(Expressions *pool, Expression equation) {
    Expression outputs[VARIABLES + 1] = {equation};
    for (int variable = 0; variable < VARIABLES; variable++)
        outputs[variable + 1] = expression_derivative(pool, equation, variable);
    Arena arena = {0};
    Program *program = program_compile(pool, outputs, VARIABLES + 1, VARIABLES, &arena);
    expect(program);
    for (int variable = 0; variable < VARIABLES; variable++)
        program_set(program, variable, variable - 1.5);
    program_run(program, PROGRAM_BATCH);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    Expressions pool;
    expect(text && expressions_init(&pool));
    Expression equation;
    Error error = {0};
    if (parse_equation(&pool, text, &(Scope){&pool, resolve}, &equation, &error))
        run_with_derivatives(&pool, equation);
    else
        expect_refusal(&error);
    expect(error.character >= 0 && (size_t)error.character <= size + 1);
    expressions_free(&pool);
    free(text);
    return 0;
}
