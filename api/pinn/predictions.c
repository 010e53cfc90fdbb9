// Predictions as JSON and as CSV. They can be large, so they are written straight to the reply.
#include <math.h>

#include "api/formats/csv.h"
#include "api/pinn/queries.h"
#include "api/spec/json.h"

static void write_comma(Buffer *out) {
    if (!out->failed && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        buffer_puts(out, ",");
}

static void write_item(Buffer *out, const char *text) {
    write_comma(out);
    json_write_string(out, text);
}

void pinn_write_key(Buffer *out, const char *key) {
    write_item(out, key);
    buffer_puts(out, ":");
}

static void open_member(Buffer *out, const char *key) {
    pinn_write_key(out, key);
    buffer_puts(out, "{");
}

void pinn_write_list(Buffer *out, const char *key, const double *values, size_t count) {
    pinn_write_key(out, key);
    json_write_numbers(out, values, count, 1);
}

static void write_band(const PinnView *view, Buffer *out) {
    open_member(out, "band");
    for (const PinnShown *shown = view->shown; shown < view->shown + view->shown_count; shown++) {
        if (!shown->lower)
            continue;
        open_member(out, shown->name);
        pinn_write_list(out, "lower", shown->lower, view->count);
        pinn_write_list(out, "upper", shown->upper, view->count);
        buffer_puts(out, "}");
    }
    buffer_puts(out, "}");
}

static void write_title(const PinnView *view, const char *name, Buffer *out) {
    if (!pinn_view_title(view, name))
        return;
    pinn_write_key(out, name);
    json_write_string(out, pinn_view_title(view, name));
}

static void write_names(const PinnView *view, Buffer *out) {
    const PinnProblem *problem = view->problem;
    buffer_puts(out, ",\"states\":[");
    for (int state = 0; state < problem->state_count; state++)
        write_item(out, problem->states[state].name);
    buffer_puts(out, "],\"series\":[");
    for (size_t i = 0; i < view->shown_count; i++)
        write_item(out, view->shown[i].name);
    buffer_puts(out, "],\"inputs\":[");
    for (size_t i = 0; i < view->shown_count; i++)
        if (view->shown[i].is_input)
            write_item(out, view->shown[i].name);
    buffer_puts(out, "],\"titles\":{");
    write_title(view, "t", out);
    for (size_t i = 0; i < view->shown_count; i++)
        write_title(view, view->shown[i].name, out);
    buffer_puts(out, "}");
    if (problem->source.run_count == 0)
        return;
    pinn_write_key(out, "run");
    json_write_string(out, pinn_view_run(view)->name);
    buffer_puts(out, ",\"runs\":[");
    for (int run = 0; run < problem->run_count; run++)
        write_item(out, problem->runs[run].name);
    buffer_puts(out, "]");
}

// Leaves the object open.
static void begin_curve(const PinnView *view, Buffer *out) {
    buffer_printf(out, "{\"step\":%lld", (long long)view->input->step);
    write_names(view, out);
    pinn_write_list(out, "t", view->times, view->count);
    for (size_t i = 0; i < view->shown_count; i++)
        pinn_write_list(out, view->shown[i].name, view->shown[i].value, view->count);
    if (view->context.band.count > 0)
        write_band(view, out);
}

void pinn_write_curve(PinnView *view, Buffer *out) {
    begin_curve(view, out);
    buffer_puts(out, "}");
}

static void write_reference(const PinnView *view, Buffer *out) {
    open_member(out, "reference");
    for (size_t i = 0; i < view->shown_count; i++)
        if (view->shown[i].reference)
            pinn_write_list(out, view->shown[i].name, view->shown[i].reference, view->count);
    buffer_puts(out, "}");
}

// The series as the rows of one table, as inline data are given.
typedef struct {
    size_t rows;
    double *times;
    size_t **row_of; // [shown_count], for each measurement
    double *cells;   // [rows], scratch
} DataTable;

// The time of a series' next measurement, or infinity.
static double next_time(const PinnSeries *series, size_t taken) {
    return series && taken < series->count ? series->times[taken] : INFINITY;
}

static DataTable tabulate(PinnView *view) {
    Arena *arena = &view->problem->arena;
    size_t total = pinn_problem_measurements(view->problem), *taken = ARENA_NEW(arena, size_t, view->shown_count);
    DataTable table = {.times = ARENA_NEW(arena, double, total),
                       .row_of = ARENA_NEW(arena, size_t *, view->shown_count),
                       .cells = ARENA_NEW(arena, double, total)};
    for (size_t i = 0; table.row_of && i < view->shown_count; i++)
        table.row_of[i] = view->shown[i].data ? ARENA_NEW(arena, size_t, view->shown[i].data->count) : NULL;
    for (; table.row_of && !arena->failed; table.rows++) {
        double time = INFINITY;
        for (size_t i = 0; i < view->shown_count; i++)
            time = fmin(time, next_time(view->shown[i].data, taken[i]));
        if (isinf(time))
            break;
        table.times[table.rows] = time;
        for (size_t i = 0; i < view->shown_count; i++)
            if (table.row_of[i] && next_time(view->shown[i].data, taken[i]) == time)
                table.row_of[i][taken[i]++] = table.rows;
    }
    return table;
}

// A member for each series: its measurements, or their misfit.
static void write_columns(PinnView *view, const DataTable *table, bool misfit, Buffer *out) {
    for (size_t i = 0; i < view->shown_count; i++) {
        const PinnSeries *series = view->shown[i].data;
        if (!series)
            continue;
        const double *values = misfit ? pinn_view_misfit(view, series) : series->values;
        if (view->problem->arena.failed || !table->row_of)
            return;
        for (size_t row = 0; row < table->rows; row++)
            table->cells[row] = NAN;
        for (size_t k = 0; k < series->count; k++)
            table->cells[table->row_of[i][k]] = values[k];
        pinn_write_list(out, view->shown[i].name, table->cells, table->rows);
    }
}

static void write_residuals(PinnView *view, const DataTable *table, Buffer *out) {
    const PinnProblem *problem = view->problem;
    open_member(out, "residuals");
    open_member(out, "data");
    write_columns(view, table, true, out);
    buffer_puts(out, "},\"equations\":[");
    const double *residuals =
        pinn_view_evaluate(view, problem->residuals, problem->state_count, view->times, view->count);
    for (int i = 0; residuals && i < problem->state_count; i++) {
        write_comma(out);
        json_write_numbers(out, residuals + i * view->count, view->count, 1);
    }
    buffer_puts(out, "]}");
}

static void write_set_aside(PinnView *view, Buffer *out) {
    open_member(out, "set_aside");
    for (size_t i = 0; i < view->shown_count; i++) {
        PinnTimes aside = pinn_view_set_aside(view, view->shown[i].name);
        if (aside.count > 0)
            pinn_write_list(out, view->shown[i].name, aside.times, aside.count);
    }
    buffer_puts(out, "}");
}

void pinn_write_predictions(PinnView *view, Buffer *out) {
    begin_curve(view, out);
    if (view->problem->source.reference_count > 0)
        write_reference(view, out);
    PinnTimes collocation = pinn_view_collocation(view);
    pinn_write_list(out, "collocation", collocation.times,
                    pinn_thin(collocation.times, collocation.count, collocation.times));
    DataTable table = tabulate(view);
    open_member(out, "data");
    pinn_write_list(out, "t", table.times, table.rows);
    write_columns(view, &table, false, out);
    buffer_puts(out, "}");
    write_set_aside(view, out);
    write_residuals(view, &table, out);
    buffer_puts(out, "}");
}

typedef struct {
    CsvWriter csv;
    size_t count;
    const double **values;
} CsvColumns;

static void add_column(CsvColumns *columns, const char *name, const char *suffix, const double *values) {
    if (!values)
        return;
    csv_text(&columns->csv, pinn_name("%s%s", name, suffix).text);
    columns->values[columns->count++] = values;
}

void pinn_write_csv(PinnView *view, Buffer *out) {
    CsvColumns columns = {.csv.out = out,
                          .values = ARENA_NEW(&view->problem->arena, const double *, 1 + 4 * view->shown_count)};
    if (!columns.values)
        return;
    const PinnShown *end = view->shown + view->shown_count, *referenced = NULL;
    add_column(&columns, "t", "", view->times);
    for (const PinnShown *shown = view->shown; shown < end; shown++)
        add_column(&columns, shown->name, "", shown->value);
    for (const PinnShown *shown = view->shown; shown < end; shown++) {
        add_column(&columns, shown->name, "_lower", shown->lower);
        add_column(&columns, shown->name, "_upper", shown->upper);
        referenced = shown->reference ? shown : referenced; // it follows the bands of all its state's derivatives
        if (referenced && (shown + 1 == end || shown[1].state != shown->state)) {
            add_column(&columns, referenced->name, "_reference", referenced->reference);
            referenced = NULL;
        }
    }
    csv_end_row(&columns.csv);
    for (size_t row = 0; row < view->count; row++) {
        for (size_t i = 0; i < columns.count; i++)
            csv_number(&columns.csv, columns.values[i][row]);
        csv_end_row(&columns.csv);
    }
}
