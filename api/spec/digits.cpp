#include "api/spec/digits.h"

#include <charconv>
#include <cmath>

size_t digits_print(char text[DIGITS_BYTES], double value) {
    char *limit = text + DIGITS_BYTES;
    bool is_count = value == std::trunc(value) && std::fabs(value) < 1e15; // a step of 100000 must not read 1e+05
    std::to_chars_result printed =
        is_count ? std::to_chars(text, limit, value, std::chars_format::fixed) : std::to_chars(text, limit, value);
    return static_cast<size_t>(printed.ptr - text);
}

bool digits_parse(const char *text, size_t size, double *value) {
    std::from_chars_result parsed = std::from_chars(text, text + size, *value);
    return parsed.ec == std::errc() && parsed.ptr == text + size;
}
