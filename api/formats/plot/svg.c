#include "api/formats/plot/svg.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum { MAX_TEXT_BYTES = 600, FAR_PIXELS = 100000 };

const char *svg_colour(PlotColour colour) {
    static const char *const COLOURS[] = {"#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7",
                                          "#56b4e9", SVG_INK,   "#8a8a8a", "#fff"};
    return COLOURS[colour % COUNT_OF(COLOURS)];
}

// In units of the font's size. A character of several bytes counts at its first.
static double byte_width(unsigned char byte) {
    if (byte >= 0x80)
        return byte < 0xC0 ? 0 : byte <= 0xE2 ? 0.65 : 1;
    return strchr(" .,:;'|!()[]/ijltfr", byte) ? 0.34 : byte >= 'A' && byte <= 'Z' ? 0.72 : 0.58;
}

double svg_text_width(const char *text, double size) {
    double width = 0;
    for (size_t i = 0; text[i] && i < MAX_TEXT_BYTES; i++)
        width += byte_width((unsigned char)text[i]);
    return width * size;
}

// XML has no way to write control characters, U+FFFE or U+FFFF.
static void write_escaped(Buffer *out, const char *text, TextStyle style) {
    char valid[MAX_TEXT_BYTES];
    text_format(valid, sizeof valid, "%s", text);
    bool too_long = style.max_width > 0 && svg_text_width(valid, style.size) > style.max_width;
    double width = style.size; // of the ellipsis
    for (const char *at = valid; *at; at++) {
        width += byte_width((unsigned char)*at) * style.size;
        if (too_long && width > style.max_width) {
            buffer_puts(out, "…");
            return;
        }
        if (strchr("<>&", *at))
            buffer_puts(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else if (strncmp(at, "\xEF\xBF\xBE", 3) == 0 || strncmp(at, "\xEF\xBF\xBF", 3) == 0)
            at += 2;
        else
            buffer_append(out, (unsigned char)*at < ' ' ? " " : at, 1);
    }
}

void svg_text(Buffer *out, double x, double y, const char *text, TextStyle style) {
    static const char *const ANCHORS[] = {"start", "middle", "end"};
    if (!text || !*text)
        return;
    buffer_printf(out, "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%g\" text-anchor=\"%s\"%s%s", x, y, style.size,
                  ANCHORS[style.align], style.bold ? " font-weight=\"bold\"" : "", style.faint ? " fill=\"#555\"" : "");
    if (style.upwards)
        buffer_printf(out, " transform=\"rotate(-90 %.1f %.1f)\"", x, y);
    buffer_puts(out, ">");
    write_escaped(out, text, style);
    buffer_puts(out, "</text>\n");
}

// Figures have tens of thousands of these, and printf would take most of the time.
static char *print_tenths_backwards(char *end, double value) {
    long tenths = (long)(CLAMP(value, -FAR_PIXELS, FAR_PIXELS) * 10 + (value < 0 ? -0.5 : 0.5));
    long rest = tenths < 0 ? -tenths : tenths;
    if (rest % 10 != 0) {
        *--end = (char)('0' + rest % 10);
        *--end = '.';
    }
    rest /= 10;
    do
        *--end = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (tenths < 0)
        *--end = '-';
    return end;
}

void svg_point(Buffer *out, char command, double x, double y) {
    char text[sizeof "M-100000.0 -100000.0"], *end = text + sizeof text;
    char *start = print_tenths_backwards(end, y);
    *--start = ' ';
    start = print_tenths_backwards(start, x);
    *--start = command;
    buffer_append(out, start, (size_t)(end - start));
}

void svg_rect(Buffer *out, Box box, const char *attributes) {
    buffer_printf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" %s/>\n", box.left, box.top,
                  box.width, box.height, attributes);
}
