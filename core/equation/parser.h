// Reads formulas: + - * / ^, brackets, pi, the usual functions, and names that the caller gives meaning to.
// Errors carry the position of the character at fault.
#pragma once

#include "core/base/error.h"
#include "core/equation/expression.h"
#include "core/equation/token.h"

enum { FORMULA_MAX_BYTES = 20000, FORMULA_MAX_NESTING = 50 };

typedef struct {
    void *context;
    // `argument` is what stood in brackets after the name, as in x'(0), or NULL. The parser locates the error.
    bool (*resolve)(void *context, const Token *name, const Expression *argument, Expression *result, Error *error);
    // Both may be NULL. A name with two arguments in brackets, and what `?` stands for.
    bool (*resolve_pair)(void *context, const Token *name, const Expression arguments[2], Expression *result,
                         Error *error);
    bool (*resolve_blank)(void *context, Expression *result, Error *error);
} Scope;

bool parse_formula(Expressions *pool, const char *text, const Scope *scope, Expression *result, Error *error);

// Two formulas around an equals sign. The result is the left minus the right.
bool parse_equation(Expressions *pool, const char *text, const Scope *scope, Expression *result, Error *error);

// Whether formulas already give this name a meaning: pi, or a function.
bool is_built_in_name(const Token *name);
