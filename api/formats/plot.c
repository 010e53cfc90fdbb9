// A figure from top to bottom: its titles, its legend, then rows of panels.
#include "api/formats/plot.h"

#include <string.h>

#include "api/formats/plot/marks.h"
#include "api/formats/plot/panel.h"
#include "core/base/numbers.h"

enum {
    USUAL_WIDTH = 800,
    EDGE = 14,
    TITLE_FONT = 16,
    LINE_HEIGHT = 20,
    MAP_HEIGHT = 560,
    LONE_PANEL_HEIGHT = 360,
    STACKED_PANEL_HEIGHT = 210,
    KEY_WIDTH = 22,
    KEY_HEIGHT = 10,
    KEY_GAP = 6,
    ENTRY_GAP = 18,
    MAX_LABEL_WIDTH = 300,
    MAX_LEGEND_ENTRIES = 24,
};

// The functions that draw a part take the top of the free space, and return the new top.
static double draw_titles(Buffer *out, const Plot *plot, double top) {
    const double room = plot->width - 2 * EDGE;
    if (plot->title) {
        top += LINE_HEIGHT;
        svg_text(out, plot->width / 2, top, plot->title, (TextStyle){TITLE_FONT, ALIGN_MIDDLE, room, .bold = true});
    }
    if (plot->subtitle) {
        top += LINE_HEIGHT;
        svg_text(out, plot->width / 2, top, plot->subtitle, (TextStyle){LABEL_FONT, ALIGN_MIDDLE, room, .faint = true});
    }
    return top;
}

static size_t find_legend_entries(const Plot *plot, const PlotSeries **entries) {
    size_t count = 0;
    for (size_t panel = 0; panel < plot->panel_count; panel++) {
        for (size_t i = 0; i < plot->panels[panel].series_count && count < MAX_LEGEND_ENTRIES; i++) {
            const PlotSeries *series = &plot->panels[panel].series[i];
            bool is_new = series->label && series->count > 0;
            for (size_t earlier = 0; is_new && earlier < count; earlier++)
                is_new = strcmp(entries[earlier]->label, series->label) != 0;
            if (is_new)
                entries[count++] = series;
        }
    }
    return count;
}

static double entry_width(const PlotSeries *entry) {
    return KEY_WIDTH + KEY_GAP + MIN(svg_text_width(entry->label, TICK_FONT), MAX_LABEL_WIDTH) + ENTRY_GAP;
}

// Above the panels, where it can hide no data.
static double draw_legend(Buffer *out, const Plot *plot, double top) {
    const PlotSeries *entries[MAX_LEGEND_ENTRIES];
    size_t count = find_legend_entries(plot, entries);
    top += count > 0 ? KEY_GAP : 0;
    for (size_t first = 0, end = 0; first < count;) {
        double width = 0;
        while (end < count && width + entry_width(entries[end]) <= plot->width - EDGE)
            width += entry_width(entries[end++]);
        top += LINE_HEIGHT;
        for (double left = (plot->width - width + ENTRY_GAP) / 2; first < end; first++) {
            marks_draw_key(out, entries[first], (Box){left, top - KEY_HEIGHT + 1, KEY_WIDTH, KEY_HEIGHT});
            svg_text(out, left + KEY_WIDTH + KEY_GAP, top, entries[first]->label,
                     (TextStyle){TICK_FONT, .max_width = MAX_LABEL_WIDTH});
            left += entry_width(entries[first]);
        }
    }
    return top;
}

static double draw_panels(Buffer *out, const Plot *plot, double top) {
    size_t columns = CLAMP(plot->columns, 1, plot->panel_count);
    double bottom = top;
    for (size_t i = 0; i < plot->panel_count; i++) {
        const PlotPanel *panel = &plot->panels[i];
        double width = plot->width / (double)columns;
        double height = plot->panel_height > 0   ? plot->panel_height
                        : panel->equal_aspect    ? MAP_HEIGHT
                        : plot->panel_count == 1 ? LONE_PANEL_HEIGHT
                                                 : STACKED_PANEL_HEIGHT;
        top = i % columns == 0 ? bottom : top;
        Frame frame = panel_frame(panel, width * (double)(i % columns), top, width, height);
        panel_draw(out, panel, &frame);
        bottom = MAX(bottom, panel_bottom(panel, &frame));
    }
    return bottom;
}

static void draw_figure(Buffer *out, const Plot *plot) {
    Buffer body = {0}; // apart, since the opening tag needs its height
    double top = draw_titles(&body, plot, EDGE / 2.0);
    top = draw_legend(&body, plot, top);
    double height = ceil(draw_panels(&body, plot, top)) + EDGE / 2.0;
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%g\" height=\"%g\" viewBox=\"0 0 %g %g\" "
                  "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\" fill=\"" SVG_INK "\" "
                  "stroke-linecap=\"round\" stroke-linejoin=\"round\">\n",
                  plot->width, height, plot->width, height);
    svg_rect(out, (Box){0, 0, plot->width, height}, "fill=\"#fff\"");
    buffer_append(out, body.data, body.size);
    buffer_puts(out, "</svg>\n");
    out->failed |= body.failed;
    buffer_free(&body);
}

void plot_write(Buffer *out, const Plot *plot) {
    Plot sized = *plot;
    sized.width = plot->width > 0 ? MAX(plot->width, 2 * MAX_LABEL_WIDTH) : USUAL_WIDTH; // any legend entry must fit
    draw_figure(out, &sized);
}
