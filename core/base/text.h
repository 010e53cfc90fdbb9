// Small helpers for strings, and for messages that quote users' text.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

static inline bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// snprintf whose output is always valid UTF-8: a character cut in half (by `size` or by "%.40s") or any other stray
// byte becomes '?'.
void text_format(char *out, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
void text_vformat(char *out, size_t size, const char *format, va_list arguments) __attribute__((format(printf, 3, 0)));

// Finds the candidate most like a mistyped word. Start with {.word = word}, offer each candidate, then read `best`.
typedef struct {
    const char *word;
    const char *best; // NULL until something is offered
    size_t distance;  // edits from word to best, ignoring case
} NearestWord;

void nearest_word_offer(NearestWord *nearest, const char *candidate);
