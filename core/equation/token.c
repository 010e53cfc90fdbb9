#include "core/equation/token.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

#define DIGITS "0123456789"

// A mark is anything that cannot be part of a name. It means a sign, a space, primes (' and "), or a power (a digit).
typedef struct {
    const char *text;
    char meaning;
} Mark;

enum { THREE_PRIMES = '`' };

// clang-format off
static const Mark MARKS[] = {
    {"**", '^'}, {"+", '+'}, {"-", '-'}, {"*", '*'}, {"/", '/'}, {"^", '^'}, {"(", '('}, {")", ')'}, {",", ','},
    {"=", '='}, {"?", '?'}, {"−", '-'}, {"–", '-'}, {"·", '*'}, {"⋅", '*'}, {"×", '*'}, {"²", '2'}, {"³", '3'},
    {"'", '\''}, {"′", '\''}, {"’", '\''}, {"‘", '\''}, {"\"", '"'}, {"″", '"'}, {"”", '"'}, {"‴", THREE_PRIMES},
    {" ", ' '}, {"\t", ' '}, {"\n", ' '}, {"\r", ' '}, {"\u00a0", ' '}, {"\u2009", ' '}, {"\u202f", ' '},
};
// clang-format on

// The meaning is 0 where there is no mark.
static Mark mark_at(const char *text) {
    for (size_t i = 0; i < COUNT_OF(MARKS); i++)
        if (text[0] == MARKS[i].text[0] && text_starts_with(text, MARKS[i].text))
            return MARKS[i];
    return (Mark){"", 0};
}

static void advance(Tokenizer *tokenizer, size_t bytes) {
    for (; bytes > 0; bytes--)
        tokenizer->characters_read += (*tokenizer->rest++ & 0xc0) != 0x80;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool starts_name(const char *text) {
    unsigned char c = (unsigned char)*text;
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= 0x80 && !mark_at(text).meaning);
}

static int primes_in(Mark mark) {
    return mark.meaning == THREE_PRIMES ? 3 : mark.meaning == '"' ? 2 : mark.meaning == '\'';
}

static void read_name(Tokenizer *tokenizer, Token *token) {
    token->kind = TOKEN_NAME;
    while (starts_name(token->text + token->length) || is_digit(token->text[token->length]))
        token->length++;
    advance(tokenizer, token->length);
    for (Mark mark; mark = mark_at(tokenizer->rest), primes_in(mark) > 0;) {
        token->primes += primes_in(mark);
        advance(tokenizer, strlen(mark.text));
    }
}

static void read_number(Token *token) {
    char *end;
    token->kind = TOKEN_NUMBER;
    token->number = strtod(token->text, &end);
    token->length = (int)(end - token->text);
    if (strspn(token->text, DIGITS ".eE+-") < (size_t)token->length) { // strtod took 0x for hexadecimal
        token->number = 0;
        token->length = 1;
    }
}

Token token_next(Tokenizer *tokenizer) {
    Mark mark;
    while ((mark = mark_at(tokenizer->rest)).meaning == ' ')
        advance(tokenizer, strlen(mark.text));
    const char *text = tokenizer->rest;
    Token token = {TOKEN_END, text, .character = tokenizer->characters_read + 1};
    if (starts_name(text)) {
        read_name(tokenizer, &token);
        return token;
    }
    if (is_digit(text[0]) || (text[0] == '.' && is_digit(text[1]))) {
        read_number(&token);
    } else if (is_digit(mark.meaning)) {
        token = (Token){TOKEN_SUPERSCRIPT, text, (int)strlen(mark.text), token.character, .number = mark.meaning - '0'};
    } else if (mark.meaning) {
        token = (Token){TOKEN_SIGN, text, (int)strlen(mark.text), token.character, mark.meaning};
    } else if (*text) {
        token = (Token){TOKEN_STRAY, text, 1, token.character};
    }
    advance(tokenizer, token.length);
    return token;
}

bool token_spells(const Token *token, const char *word) {
    return strlen(word) == (size_t)token->length && memcmp(token->text, word, token->length) == 0;
}
