// Predictions as JSON and as CSV. They can be large, so they are written straight to the reply.
#include <math.h>

#include "api/formats/csv.h"
#include "api/pinn/queries.h"
#include "api/spec/json.h"
#include "core/base/text.h"

// Begins a member of the object being written.
static void write_key(Buffer *out, const char *key) {
    if (!out->failed && out->data[out->size - 1] != '{')
        buffer_puts(out, ",");
    json_write_string(out, key);
    buffer_puts(out, ":");
}

static void open_member(Buffer *out, const char *key) {
    write_key(out, key);
    buffer_puts(out, "{");
}

static void write_list(Buffer *out, const char *key, const double *values, size_t count) {
    write_key(out, key);
    json_write_numbers(out, values, count, 1);
}

static void write_band(const PinnView *view, Buffer *out) {
    open_member(out, "band");
    for (int state = 0; state < view->problem->state_count; state++) {
        for (int order = 0; order < PINN_SHOWN_ORDERS; order++) {
            open_member(out, pinn_series_name(view->problem, state, order).text);
            write_list(out, "lower", view->states[state].lower[order], view->count);
            write_list(out, "upper", view->states[state].upper[order], view->count);
            buffer_puts(out, "}");
        }
    }
    buffer_puts(out, "}");
}

// Leaves the object open.
static void begin_curve(const PinnView *view, Buffer *out) {
    const PinnProblem *problem = view->problem;
    buffer_printf(out, "{\"step\":%lld,\"states\":", (long long)view->input->step);
    for (int state = 0; state < problem->state_count; state++) {
        buffer_puts(out, state == 0 ? "[" : ",");
        json_write_string(out, problem->states[state].name);
    }
    buffer_puts(out, "]");
    write_list(out, "t", view->times, view->count);
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order < PINN_SHOWN_ORDERS; order++)
            write_list(out, pinn_series_name(problem, state, order).text, view->states[state].value[order],
                       view->count);
    if (view->band.count > 0)
        write_band(view, out);
}

void pinn_write_curve(PinnView *view, Buffer *out) {
    begin_curve(view, out);
    buffer_puts(out, "}");
}

static void write_reference(const PinnView *view, Buffer *out) {
    open_member(out, "reference");
    for (int state = 0; state < view->problem->state_count; state++)
        if (view->states[state].reference)
            write_list(out, view->problem->states[state].name, view->states[state].reference, view->count);
    buffer_puts(out, "}");
}

// The series as the rows of one table, as inline data are given.
typedef struct {
    size_t rows;
    double *times;
    size_t *row_of[PINN_MAX_SERIES]; // for each measurement
    double *cells;                   // [rows], scratch
} DataTable;

static DataTable tabulate(PinnProblem *problem) {
    size_t total = pinn_problem_measurements(problem), taken[PINN_MAX_SERIES] = {0};
    DataTable table = {0, ARENA_NEW(&problem->arena, double, total),
                       .cells = ARENA_NEW(&problem->arena, double, total)};
    for (int i = 0; i < problem->series_count; i++)
        table.row_of[i] = ARENA_NEW(&problem->arena, size_t, problem->series[i].count);
    for (size_t left = total; left > 0 && !problem->arena.failed; table.rows++) {
        double time = INFINITY;
        for (int i = 0; i < problem->series_count; i++)
            if (taken[i] < problem->series[i].count)
                time = fmin(time, problem->series[i].times[taken[i]]);
        table.times[table.rows] = time;
        for (int i = 0; i < problem->series_count; i++) {
            if (taken[i] < problem->series[i].count && problem->series[i].times[taken[i]] == time) {
                table.row_of[i][taken[i]++] = table.rows;
                left--;
            }
        }
    }
    return table;
}

// A member for each series: its measurements, or their misfit.
static void write_columns(PinnView *view, const DataTable *table, bool misfit, Buffer *out) {
    const PinnProblem *problem = view->problem;
    for (int i = 0; i < problem->series_count; i++) {
        const PinnSeries *series = &problem->series[i];
        const double *values = misfit ? pinn_view_misfit(view, series) : series->values;
        if (problem->arena.failed)
            return;
        for (size_t row = 0; row < table->rows; row++)
            table->cells[row] = NAN;
        for (size_t k = 0; k < series->count; k++)
            table->cells[table->row_of[i][k]] = values[k];
        write_list(out, pinn_series_name(problem, series->state, series->order).text, table->cells, table->rows);
    }
}

static void write_residuals(PinnView *view, const DataTable *table, Buffer *out) {
    open_member(out, "residuals");
    open_member(out, "data");
    write_columns(view, table, true, out);
    buffer_puts(out, "},\"equations\":");
    const double *residuals = pinn_view_equation_residuals(view);
    for (int i = 0; residuals && i < view->problem->state_count; i++) {
        buffer_puts(out, i == 0 ? "[" : ",");
        json_write_numbers(out, residuals + i * view->count, view->count, 1);
    }
    buffer_puts(out, "]}");
}

void pinn_write_predictions(PinnView *view, Buffer *out) {
    begin_curve(view, out);
    if (json_object_size(json_object_get(view->input->spec, "reference")) > 0)
        write_reference(view, out);
    PinnTimes collocation = pinn_view_collocation(view);
    write_list(out, "collocation", collocation.times,
               pinn_thin(collocation.times, collocation.count, collocation.times));
    DataTable table = tabulate(view->problem);
    open_member(out, "data");
    write_list(out, "t", table.times, table.rows);
    write_columns(view, &table, false, out);
    buffer_puts(out, "}");
    write_residuals(view, &table, out);
    buffer_puts(out, "}");
}

typedef struct {
    CsvWriter csv;
    size_t count;
    const double *values[1 + PINN_MAX_STATES * (3 * PINN_SHOWN_ORDERS + 1)];
} CsvColumns;

static void add_column(CsvColumns *columns, const char *name, const char *suffix, const double *values) {
    if (!values)
        return;
    PinnName title;
    text_format(title.text, sizeof title.text, "%s%s", name, suffix);
    csv_text(&columns->csv, title.text);
    columns->values[columns->count++] = values;
}

void pinn_write_csv(PinnView *view, Buffer *out) {
    const PinnProblem *problem = view->problem;
    CsvColumns columns = {{out}};
    add_column(&columns, "t", "", view->times);
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order < PINN_SHOWN_ORDERS; order++)
            add_column(&columns, pinn_series_name(problem, state, order).text, "", view->states[state].value[order]);
    for (int state = 0; state < problem->state_count; state++) {
        for (int order = 0; order < PINN_SHOWN_ORDERS; order++) {
            PinnName name = pinn_series_name(problem, state, order);
            add_column(&columns, name.text, "_lower", view->states[state].lower[order]);
            add_column(&columns, name.text, "_upper", view->states[state].upper[order]);
        }
        add_column(&columns, problem->states[state].name, "_reference", view->states[state].reference);
    }
    csv_end_row(&columns.csv);
    for (size_t row = 0; row < view->count; row++) {
        for (size_t i = 0; i < columns.count; i++)
            csv_number(&columns.csv, columns.values[i][row]);
        csv_end_row(&columns.csv);
    }
}
