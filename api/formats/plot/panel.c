#include "api/formats/plot/panel.h"

#include "api/formats/plot/marks.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    LEFT_MARGIN = 78,
    RIGHT_MARGIN = 26,
    BAR_MARGIN = 100,
    TOP_MARGIN = 22,
    TITLE_GAP = 12,
    BOTTOM_MARGIN = 24,
    LABEL_HEIGHT = 20,
    SMALLEST_BOX = 40,
    TICK_LENGTH = 4,
    X_TICK_SPACING = 90,
    Y_TICK_SPACING = 55,
    MAX_ASPECT = 3, // of a map's box; a thinner strip of data gets room round it
    PANEL_VERTICES = 48000,
    FEWEST_VERTICES = 64,
};

static const double X_PADDING = 0.015, Y_PADDING = 0.05;

static void include_series(const PlotSeries *series, Range *x, Range *y) {
    for (size_t point = 0; point < series->count; point++) {
        range_include(x, series_value(series, series->x, point));
        if (series->mark != PLOT_RUG)
            range_include(y, series_value(series, series->y, point));
        if (series->mark == PLOT_BAND)
            range_include(y, series_value(series, series->y_high, point));
    }
}

static Range axis_range(const PlotAxis *axis, Range data, double padding) {
    if (!(axis->min < axis->max))
        return range_padded(data, padding);
    Range fixed = RANGE_EMPTY;
    range_include(&fixed, axis->min);
    range_include(&fixed, axis->max);
    return range_padded(fixed, 0);
}

static void fit_ranges(const PlotPanel *panel, Frame *frame) {
    Range x = RANGE_EMPTY, y = RANGE_EMPTY;
    if (panel->heat_map) {
        Range map_x, map_y;
        heat_map_extent(panel->heat_map, &map_x, &map_y);
        range_include(&x, map_x.min);
        range_include(&x, map_x.max);
        range_include(&y, map_y.min);
        range_include(&y, map_y.max);
    }
    for (size_t i = 0; i < panel->series_count; i++)
        if (!panel->series[i].no_fit)
            include_series(&panel->series[i], &x, &y);
    frame->x = axis_range(&panel->x, x, panel->heat_map ? 0 : panel->equal_aspect ? Y_PADDING : X_PADDING);
    frame->y = axis_range(&panel->y, y, panel->heat_map ? 0 : Y_PADDING);
}

static Range widened_to(Range range, double width) {
    double margin = MAX(0, width - (range.max - range.min)) / 2;
    return (Range){range.min - margin, range.max + margin};
}

// Shrinks the box to the data's shape, keeping it centred.
static void equalize_aspect(Frame *frame) {
    frame->x = widened_to(frame->x, (frame->y.max - frame->y.min) / MAX_ASPECT);
    frame->y = widened_to(frame->y, (frame->x.max - frame->x.min) / MAX_ASPECT);
    double aspect = (frame->x.max - frame->x.min) / (frame->y.max - frame->y.min);
    double width = MIN(frame->box.width, frame->box.height * aspect);
    frame->box = (Box){frame->box.left + (frame->box.width - width) / 2, frame->box.top, width, width / aspect};
}

Frame panel_frame(const PlotPanel *panel, double left, double top, double width, double height) {
    double box_width = width - LEFT_MARGIN - (panel->heat_map ? BAR_MARGIN : RIGHT_MARGIN);
    top += panel->title ? TITLE_GAP : 0;
    Frame frame = {{left + LEFT_MARGIN, top + TOP_MARGIN, MAX(box_width, SMALLEST_BOX), MAX(height, SMALLEST_BOX)}};
    fit_ranges(panel, &frame);
    if (panel->equal_aspect)
        equalize_aspect(&frame);
    return frame;
}

static Ticks x_ticks(const Frame *frame) {
    return ticks_for(frame->x, frame->box.width, X_TICK_SPACING);
}

double panel_bottom(const PlotPanel *panel, const Frame *frame) {
    bool has_label = panel->x.label || x_ticks(frame).note[0];
    return frame->box.top + frame->box.height + BOTTOM_MARGIN + (has_label ? LABEL_HEIGHT : 0);
}

// A stroke at each tick, from the left and bottom edges inwards by these lengths, or outwards for negative ones.
static void draw_strokes(Buffer *out, Box box, const Ticks *x, const Ticks *y, double across, double up,
                         const char *colour) {
    buffer_printf(out, "<path stroke=\"%s\" stroke-width=\".8\" d=\"", colour);
    for (size_t i = 0; i < x->count; i++) {
        svg_point(out, 'M', box.left + box.width * x->fractions[i], box.top + box.height);
        svg_point(out, 'l', 0, -up);
    }
    for (size_t i = 0; i < y->count; i++) {
        svg_point(out, 'M', box.left, box.top + box.height * (1 - y->fractions[i]));
        svg_point(out, 'l', across, 0);
    }
    buffer_puts(out, "\"/>\n");
}

static void label_x_axis(Buffer *out, Box box, const Ticks *ticks, const char *label) {
    double baseline = box.top + box.height + TICK_LENGTH + TICK_FONT + 2;
    for (size_t i = 0; i < ticks->count; i++)
        svg_text(out, box.left + box.width * ticks->fractions[i], baseline, ticks->labels[i],
                 (TextStyle){TICK_FONT, ALIGN_MIDDLE});
    double room = MAX(box.width - 2 * svg_text_width(ticks->note, TICK_FONT), SMALLEST_BOX);
    svg_text(out, box.left + box.width / 2, baseline + LABEL_HEIGHT, label,
             (TextStyle){LABEL_FONT, ALIGN_MIDDLE, room});
    svg_text(out, box.left + box.width, baseline + LABEL_HEIGHT, ticks->note, (TextStyle){TICK_FONT, ALIGN_END});
}

static void label_y_axis(Buffer *out, Box box, const Ticks *ticks, const char *label) {
    double right = box.left - TICK_LENGTH - 3, widest = 2 * TICK_FONT; // so that stacked panels' labels line up
    for (size_t i = 0; i < ticks->count; i++) {
        svg_text(out, right, box.top + box.height * (1 - ticks->fractions[i]) + TICK_FONT / 3.0, ticks->labels[i],
                 (TextStyle){TICK_FONT, ALIGN_END});
        widest = MAX(widest, svg_text_width(ticks->labels[i], TICK_FONT));
    }
    svg_text(out, right - widest - 6, box.top + box.height / 2, label,
             (TextStyle){LABEL_FONT, ALIGN_MIDDLE, box.height + TOP_MARGIN, .upwards = true});
    svg_text(out, box.left, box.top - 6, ticks->note, (TextStyle){TICK_FONT});
}

void panel_draw(Buffer *out, const PlotPanel *panel, const Frame *frame) {
    Box box = frame->box;
    Ticks x = x_ticks(frame),
          y = ticks_for(frame->y, box.height, panel->equal_aspect ? X_TICK_SPACING : Y_TICK_SPACING);
    if (!panel->heat_map)
        draw_strokes(out, box, &x, &y, box.width, box.height, "#e8e8e8");
    // Named by its box, so that figures placed in one page cannot clip each other wrongly.
    char clip[TICK_TEXT_BYTES];
    text_format(clip, sizeof clip, "clip-%.0f-%.0f-%.0f-%.0f", box.left, box.top, box.width, box.height);
    buffer_printf(out, "<clipPath id=\"%s\">", clip);
    svg_rect(out, box, "");
    buffer_printf(out, "</clipPath>\n<g clip-path=\"url(#%s)\">\n", clip);
    HeatScale scale = panel->heat_map ? heat_map_draw(out, panel->heat_map, frame) : (HeatScale){0};
    for (size_t i = 0; i < panel->series_count; i++)
        marks_draw(out, &panel->series[i], frame, MAX(PANEL_VERTICES / panel->series_count, FEWEST_VERTICES));
    buffer_puts(out, "</g>\n");
    if (panel->heat_map)
        heat_map_draw_bar(out, panel->heat_map, scale, box);
    svg_rect(out, box, "fill=\"none\" stroke=\"" SVG_INK "\" stroke-width=\".8\"");
    draw_strokes(out, box, &x, &y, -TICK_LENGTH, -TICK_LENGTH, SVG_INK);
    label_x_axis(out, box, &x, panel->x.label);
    label_y_axis(out, box, &y, panel->y.label);
    double room = MAX(box.width - 2 * svg_text_width(y.note, TICK_FONT), SMALLEST_BOX);
    svg_text(out, box.left + box.width / 2, box.top - 8, panel->title, (TextStyle){LABEL_FONT, ALIGN_MIDDLE, room});
}
