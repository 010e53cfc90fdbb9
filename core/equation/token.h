// Splits a formula into tokens. The typographic signs that word processors and papers use read as their plain twins.
#pragma once

#include <stdbool.h>

typedef enum {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_NAME,
    TOKEN_SIGN,        // `sign` says which; ** reads as ^
    TOKEN_SUPERSCRIPT, // a power, in `number`
    TOKEN_STRAY,
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text;
    int length;    // in bytes; a name's primes are not counted
    int character; // position in the formula, from 1
    char sign;
    int primes; // after a name
    double number;
} Token;

// Start one as {text}.
typedef struct {
    const char *rest;
    int characters_read;
} Tokenizer;

Token token_next(Tokenizer *tokenizer);

// Whether the token's text is exactly `word`.
bool token_spells(const Token *token, const char *word);
