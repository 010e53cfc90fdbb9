#include "core/equation/parser.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

typedef struct {
    const char *name;
    Operation operation;
    bool takes_two;
} Function;

static const Function FUNCTIONS[] = {
    {"sin", OP_SIN},   {"cos", OP_COS},   {"tan", OP_TAN},   {"tanh", OP_TANH},     {"sinh", OP_SINH},
    {"cosh", OP_COSH}, {"exp", OP_EXP},   {"log", OP_LOG},   {"ln", OP_LOG},        {"sqrt", OP_SQRT},
    {"abs", OP_ABS},   {"sign", OP_SIGN}, {"atan", OP_ATAN}, {"min", OP_MIN, true}, {"max", OP_MAX, true},
};

typedef struct {
    Expressions *pool;
    const Scope *scope;
    Error *error;
    Tokenizer tokenizer;
    Token token; // the next one to use
    int depth;
} Parser;

#define FAIL_AT_TOKEN(parser, token, ...)                                                                              \
    (error_set((parser)->error, ERROR_INVALID, __VA_ARGS__), (parser)->error->character = (token).character, false)

static bool parse_sum(Parser *parser, Expression *result);
static bool parse_signed(Parser *parser, Expression *result);

static const Function *find_function(const Token *name) {
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (token_spells(name, FUNCTIONS[i].name))
            return &FUNCTIONS[i];
    return NULL;
}

static bool is_pi(const Token *name) {
    return token_spells(name, "pi") || token_spells(name, "π");
}

bool is_built_in_name(const Token *name) {
    return is_pi(name) || find_function(name);
}

static Token take(Parser *parser) {
    Token token = parser->token;
    parser->token = token_next(&parser->tokenizer);
    return token;
}

static bool at_sign(const Parser *parser, char sign) {
    return parser->token.kind == TOKEN_SIGN && parser->token.sign == sign;
}

static bool fail_expecting(Parser *parser, const char *expected) {
    Token token = parser->token;
    if (token.kind == TOKEN_END)
        return FAIL_AT_TOKEN(parser, token, "expected %s, but the text ends", expected);
    if (at_sign(parser, '\'') || at_sign(parser, '"'))
        return FAIL_AT_TOKEN(parser, token, "a prime must come straight after the name of a state, as in x'");
    return FAIL_AT_TOKEN(parser, token, "expected %s, but found \"%.*s\"", expected, token.length, token.text);
}

// For what must follow a complete formula: a sign, or with 0 the end of the text.
static bool expect(Parser *parser, char sign, const char *expected) {
    Token token = parser->token;
    if (sign ? at_sign(parser, sign) : token.kind == TOKEN_END) {
        take(parser);
        return true;
    }
    if (token.kind == TOKEN_NAME || token.kind == TOKEN_NUMBER || at_sign(parser, '('))
        return FAIL_AT_TOKEN(parser, token, "an operator is missing before \"%.*s\"; write * to multiply", token.length,
                             token.text);
    if (at_sign(parser, ',') && sign != ')')
        return FAIL_AT_TOKEN(parser, token,
                             "unexpected \",\"; write decimals with a point, and one equation at a time");
    return fail_expecting(parser, expected);
}

// Constants are folded as they are read, so 1/0 shows here.
static bool check_finite(Parser *parser, Token cause, Expression expression) {
    const ExpressionNode *node = &parser->pool->nodes[expression];
    if (node->operation == OP_NUMBER && !isfinite(node->number))
        return FAIL_AT_TOKEN(parser, cause, "\"%.*s\" does not give a finite number here", cause.length, cause.text);
    return true;
}

static bool combine(Parser *parser, Token cause, Operation operation, Expression *left, Expression right) {
    if (operation == OP_DIVIDE && right == EXPRESSION_ZERO)
        return FAIL_AT_TOKEN(parser, cause, "this divides by zero");
    *left = expression_binary(parser->pool, operation, *left, right);
    return check_finite(parser, cause, *left);
}

static bool parse_bracketed(Parser *parser, Expression *result) {
    take(parser);
    return parse_sum(parser, result) && expect(parser, ')', "\")\"");
}

static bool parse_call(Parser *parser, Token name, const Function *function, Expression *result) {
    if (!at_sign(parser, '(') || name.primes > 0)
        return FAIL_AT_TOKEN(parser, name, "%s is a function: write %s(…)", function->name, function->name);
    if (!function->takes_two) {
        if (!parse_bracketed(parser, result))
            return false;
        *result = expression_unary(parser->pool, function->operation, *result);
        return check_finite(parser, name, *result);
    }
    Expression second;
    take(parser);
    return parse_sum(parser, result) && expect(parser, ',', "\",\" and a second argument") &&
           parse_sum(parser, &second) && expect(parser, ')', "\")\"") &&
           combine(parser, name, function->operation, result, second);
}

// Puts the scope's error at a token. One that came from another text, such as a definition's, keeps its place.
static bool locate(Parser *parser, Token token) {
    if (!parser->error->pointer[0])
        parser->error->character = token.character;
    return false;
}

static bool parse_arguments(Parser *parser, Token name, Expression arguments[2], int *count) {
    do {
        take(parser);
        if (*count == 2)
            return FAIL_AT_TOKEN(parser, name, "%.*s has more than two arguments; a function takes one or two",
                                 name.length, name.text);
        if (!parse_sum(parser, &arguments[(*count)++]))
            return false;
    } while (parser->scope->resolve_pair && at_sign(parser, ','));
    return expect(parser, ')', "\")\"");
}

static bool parse_name(Parser *parser, Expression *result) {
    Token name = take(parser);
    const Function *function = find_function(&name);
    if (function)
        return parse_call(parser, name, function, result);
    if (is_pi(&name) && name.primes == 0) {
        *result = expression_number(parser->pool, M_PI);
        return true;
    }
    Expression arguments[2];
    int count = 0;
    if (at_sign(parser, '(') && !parse_arguments(parser, name, arguments, &count))
        return false;
    const Scope *scope = parser->scope;
    if (count == 2 ? scope->resolve_pair(scope->context, &name, arguments, result, parser->error)
                   : scope->resolve(scope->context, &name, count ? arguments : NULL, result, parser->error))
        return true;
    return locate(parser, name);
}

static bool parse_blank(Parser *parser, Expression *result) {
    Token blank = take(parser);
    return parser->scope->resolve_blank(parser->scope->context, result, parser->error) || locate(parser, blank);
}

static bool parse_operand(Parser *parser, Expression *result) {
    if (parser->token.kind == TOKEN_NAME)
        return parse_name(parser, result);
    if (at_sign(parser, '('))
        return parse_bracketed(parser, result);
    if (at_sign(parser, '?') && parser->scope->resolve_blank)
        return parse_blank(parser, result);
    if (parser->token.kind != TOKEN_NUMBER)
        return fail_expecting(parser, "a number, a name or \"(\"");
    Token number = take(parser);
    *result = expression_number(parser->pool, number.number);
    return check_finite(parser, number, *result);
}

static bool parse_power(Parser *parser, Expression *result) {
    if (!parse_operand(parser, result))
        return false;
    Token cause = parser->token;
    if (cause.kind == TOKEN_SUPERSCRIPT)
        return combine(parser, take(parser), OP_POWER, result, expression_number(parser->pool, cause.number));
    if (!at_sign(parser, '^'))
        return true;
    Expression exponent;
    take(parser);
    return parse_signed(parser, &exponent) && combine(parser, cause, OP_POWER, result, exponent);
}

// Every way to nest passes through here.
static bool parse_signed(Parser *parser, Expression *result) {
    if (++parser->depth > FORMULA_MAX_NESTING)
        return FAIL_AT_TOKEN(parser, parser->token, "the formula nests more than %d deep", FORMULA_MAX_NESTING);
    char sign = at_sign(parser, '-') || at_sign(parser, '+') ? take(parser).sign : 0;
    if (!(sign ? parse_signed(parser, result) : parse_power(parser, result)))
        return false;
    if (sign == '-')
        *result = expression_unary(parser->pool, OP_NEGATE, *result);
    parser->depth--;
    return true;
}

// Operands joined, left to right, by either of two signs.
typedef struct {
    char signs[2];
    Operation operations[2];
    bool (*parse_operand)(Parser *parser, Expression *result);
} Chain;

static bool parse_chain(Parser *parser, const Chain *chain, Expression *result) {
    bool parsed = chain->parse_operand(parser, result);
    while (parsed && (at_sign(parser, chain->signs[0]) || at_sign(parser, chain->signs[1]))) {
        Token sign = take(parser);
        Expression operand;
        parsed = chain->parse_operand(parser, &operand) &&
                 combine(parser, sign, chain->operations[sign.sign == chain->signs[1]], result, operand);
    }
    return parsed;
}

static bool parse_product(Parser *parser, Expression *result) {
    return parse_chain(parser, &(Chain){{'*', '/'}, {OP_MULTIPLY, OP_DIVIDE}, parse_signed}, result);
}

static bool parse_sum(Parser *parser, Expression *result) {
    return parse_chain(parser, &(Chain){{'+', '-'}, {OP_ADD, OP_SUBTRACT}, parse_product}, result);
}

static bool begin(Parser *parser, const char *text) {
    if (strnlen(text, FORMULA_MAX_BYTES + 1) > FORMULA_MAX_BYTES)
        return FAIL(parser->error, ERROR_INVALID, "the formula is longer than %d characters", FORMULA_MAX_BYTES);
    parser->tokenizer = (Tokenizer){text};
    take(parser);
    return true;
}

static bool end(Parser *parser) {
    if (parser->pool->failed)
        return FAIL(parser->error, ERROR_INVALID, "the formulas have too many terms between them");
    return expect(parser, 0, "an operator or the end");
}

bool parse_formula(Expressions *pool, const char *text, const Scope *scope, Expression *result, Error *error) {
    Parser parser = {pool, scope, error};
    return begin(&parser, text) && parse_sum(&parser, result) && end(&parser);
}

bool parse_equation(Expressions *pool, const char *text, const Scope *scope, Expression *result, Error *error) {
    Parser parser = {pool, scope, error};
    if (!begin(&parser, text) || !parse_sum(&parser, result))
        return false;
    Token equals = parser.token;
    Expression right;
    return expect(&parser, '=', "\"=\" and a right side") && parse_sum(&parser, &right) &&
           combine(&parser, equals, OP_SUBTRACT, result, right) && end(&parser);
}
