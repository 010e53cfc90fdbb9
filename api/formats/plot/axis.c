#include "api/formats/plot/axis.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    MAX_LABEL_DIGITS = 6,     // labels that need more share an offset
    LARGEST_PLAIN_POWER = 5,  // up to 999999
    SMALLEST_PLAIN_POWER = -3 // down to 0.001
};

// Keeps sums and differences of a range's ends finite and apart.
static const double LARGEST_VALUE = 1e300, SMALLEST_WIDTH = 1e-290, SMALLEST_RELATIVE_WIDTH = 1e-13;

void range_include(Range *range, double value) {
    if (!isfinite(value))
        return;
    value = CLAMP(value, -LARGEST_VALUE, LARGEST_VALUE);
    range->min = MIN(range->min, value);
    range->max = MAX(range->max, value);
}

Range range_padded(Range range, double fraction) {
    if (range.min > range.max)
        return (Range){0, 1};
    double width = range.max - range.min, size = MAX(fabs(range.min), fabs(range.max)), margin = fraction * width;
    if (size < SMALLEST_WIDTH / SMALLEST_RELATIVE_WIDTH)
        margin = 1;
    else if (width < SMALLEST_RELATIVE_WIDTH * size)
        margin = 0.1 * size;
    return (Range){range.min - margin, range.max + margin};
}

static int power_of(double value) {
    return (int)floor(log10(value) + 1e-9);
}

// The nearest of 1, 2 and 5 times a power of ten.
static double round_step(double step) {
    double power = pow(10, power_of(step)), leading = step / power;
    return power * (leading < 1.5 ? 1 : leading < 3.2 ? 2 : leading < 7 ? 5 : 10);
}

static void append(char text[TICK_TEXT_BYTES], const char *more) {
    size_t used = strlen(text);
    text_format(text + used, TICK_TEXT_BYTES - used, "%s", more);
}

static void note_power(char note[TICK_TEXT_BYTES], int power) {
    static const char *const RAISED[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    char digits[TICK_TEXT_BYTES];
    text_format(digits, sizeof digits, "%d", power);
    append(note, "×10");
    for (const char *digit = digits; *digit; digit++)
        append(note, *digit == '-' ? "⁻" : RAISED[*digit - '0']);
}

static void note_offset(char note[TICK_TEXT_BYTES], double offset) {
    size_t used = strlen(note);
    text_format(note + used, TICK_TEXT_BYTES - used, "%s%s %.15g", used > 0 ? " " : "", offset < 0 ? "−" : "+",
                fabs(offset));
}

Ticks ticks_for(Range range, double length, double spacing) {
    Ticks ticks = {0};
    double width = range.max - range.min;
    double step = round_step(width / CLAMP(length / spacing, 3, MAX_TICKS / 2.0)), offset = 0;
    if (power_of(MAX(fabs(range.min), fabs(range.max))) - power_of(step) >= MAX_LABEL_DIGITS) {
        double unit = pow(10, power_of(width) + 1);
        offset = unit * round((range.min + 0.5 * width) / unit);
    }
    Range shown = {range.min - offset, range.max - offset};
    int power = power_of(MAX(fabs(shown.min), fabs(shown.max)));
    if (power >= SMALLEST_PLAIN_POWER && power <= LARGEST_PLAIN_POWER)
        power = 0;
    if (power != 0)
        note_power(ticks.note, power);
    if (offset != 0)
        note_offset(ticks.note, offset);
    int decimals = MAX(0, power - power_of(step));
    double first = ceil(shown.min / step - 1e-9);
    for (; ticks.count < MAX_TICKS; ticks.count++) {
        double value = (first + (double)ticks.count) * step;
        if (value > shown.max + 1e-9 * step)
            break;
        ticks.fractions[ticks.count] = range_fraction(shown, value);
        text_format(ticks.labels[ticks.count], TICK_TEXT_BYTES, "%s%.*f", value < 0 ? "−" : "", decimals,
                    fabs(value) / pow(10, power));
    }
    return ticks;
}
