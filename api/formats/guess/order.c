// A radix sort, from the lowest byte up. Frame numbers and ids differ in two or three bytes, and the rest are skipped.
#include "api/formats/guess/order.h"

#include <stdbool.h>
#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

// Unsigned numbers in the order of the doubles.
static uint64_t key_of(double value) {
    uint64_t bits;
    value += 0.0; // -0 becomes 0
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? -bits : bits | UINT64_C(1) << 63;
}

static void sort_by_digit(const double *values, int shift, const uint32_t *rows, uint32_t *sorted, size_t count) {
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(key_of(values[rows[i]]) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        sorted[starts[(key_of(values[rows[i]]) >> shift) % DIGITS]++] = rows[i];
}

void order_by(const double *values, uint32_t *rows, uint32_t *spare, size_t count) {
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= key_of(values[rows[i]]) ^ key_of(values[rows[0]]);
        is_sorted &= values[rows[i - 1]] <= values[rows[i]];
    }
    while (varying && !is_sorted) {
        const int shift = __builtin_ctzll(varying);
        sort_by_digit(values, shift, rows, spare, count);
        memcpy(rows, spare, count * sizeof *rows);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
    }
}
