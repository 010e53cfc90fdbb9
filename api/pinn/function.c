#include "api/pinn/function.h"

#include <math.h>
#include <string.h>

#include "api/formats/csv.h"
#include "api/pinn/queries.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/equation/token.h"

enum { LINE_POINTS = 201, SURFACE_SIDE = 41, RANGE_SAMPLES = 1000 };
static const double NORMAL_95 = 1.959964;

// The texts between the brackets after the function's first use in `formula`, if it has one.
static void find_arguments(const char *formula, PinnFunctionView *sampled, Arena *arena) {
    Tokenizer tokenizer = {.rest = formula};
    Token token;
    do
        token = token_next(&tokenizer);
    while (token.kind != TOKEN_END && !(token.kind == TOKEN_NAME && token_spells(&token, sampled->function->name)));
    const char *start = NULL;
    for (int depth = 0, count = 0; token.kind != TOKEN_END && count < sampled->function->arguments;) {
        token = token_next(&tokenizer);
        depth += (token.sign == '(') - (token.sign == ')');
        bool ends = depth == 0 || (depth == 1 && token.sign == ',');
        if (ends && start)
            sampled->arguments[count++] = arena_string(arena, start, token.text - start);
        if (ends || !start)
            start = tokenizer.rest + strspn(tokenizer.rest, " ");
    }
}

static void name_arguments(PinnView *view, PinnFunctionView *sampled) {
    const PinnSource *source = &view->problem->source;
    for (size_t i = 0; !sampled->arguments[0] && i < source->equation_count; i++)
        find_arguments(source->equations[i], sampled, &view->problem->arena);
    for (size_t i = 0; !sampled->arguments[0] && i < source->definition_count; i++)
        find_arguments(source->definitions[i].formula, sampled, &view->problem->arena);
    for (size_t i = 0; !sampled->arguments[0] && i < source->sensor_count; i++)
        find_arguments(source->sensors[i].formula, sampled, &view->problem->arena);
}

// An early snapshot's function is a straight line, which has no range of its own: take that of its first use.
static void find_range(PinnView *view, int function, PinnFunctionView *sampled) {
    const PinnProblem *problem = view->problem;
    const PinnCall *call = problem->calls;
    while (call->function != function)
        call++;
    double times[RANGE_SAMPLES];
    for (size_t i = 0; i < RANGE_SAMPLES; i++)
        times[i] = evenly_spaced(pinn_view_run(view)->start, pinn_view_run(view)->end, RANGE_SAMPLES, i);
    for (int i = 0; i < sampled->function->arguments; i++) {
        double *range = sampled->range[i];
        const double *values = sampled->function->unit_count == 0
                                   ? pinn_view_evaluate(view, &call->arguments[i], 1, times, RANGE_SAMPLES)
                                   : NULL;
        range[0] = values ? values[0] : sampled->function->low[i];
        range[1] = values ? values[0] : sampled->function->high[i];
        for (size_t k = 0; values && k < RANGE_SAMPLES; k++) {
            range[0] = fmin(range[0], values[k]);
            range[1] = fmax(range[1], values[k]);
        }
    }
}

static bool begin(PinnView *view, int function, size_t count, PinnFunctionView *sampled, Error *error) {
    Arena *arena = &view->problem->arena;
    *sampled = (PinnFunctionView){.function = &view->problem->source.functions[function],
                                  .count = count,
                                  .at = ARENA_NEW(arena, double, count *PINN_MAX_ARGUMENTS),
                                  .value = ARENA_NEW(arena, double, count),
                                  .error = ARENA_NEW(arena, double, count),
                                  .lower = ARENA_NEW(arena, double, count),
                                  .upper = ARENA_NEW(arena, double, count)};
    name_arguments(view, sampled);
    find_range(view, function, sampled);
    return !arena->failed || FAIL_NO_MEMORY(error);
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

// value = basis · weights, and its variance basisᵀ covariance basis.
static bool evaluate(PinnView *view, int function, PinnFunctionView *sampled, Error *error) {
    PinnProblem *problem = view->problem;
    size_t size = pinn_function_weight_count(sampled->function), stored;
    const double *weights =
        view->model.parameters + pinn_parameter(problem, pinn_problem_first_weight(problem, function), 0);
    const double *covariance = pinn_context_numbers(
        &view->context, pinn_name("covariance.%s", sampled->function->name).text, &problem->arena, &stored);
    bool has_errors = view->context.band.count > 0 && stored == size * size;
    double *basis = ARENA_NEW(&problem->arena, double, size);
    if (problem->arena.failed)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < sampled->count; i++) {
        pinn_function_basis(sampled->function, sampled->at + i * sampled->function->arguments, basis);
        double variance = 0;
        for (size_t row = 0; has_errors && row < size; row++)
            variance += basis[row] * dot(covariance + row * size, basis, size);
        sampled->value[i] = dot(basis, weights, size);
        sampled->error[i] = has_errors ? sqrt(fmax(variance, 0)) : NAN;
        sampled->lower[i] = sampled->value[i] - NORMAL_95 * sampled->error[i];
        sampled->upper[i] = sampled->value[i] + NORMAL_95 * sampled->error[i];
    }
    return true;
}

bool pinn_function_view_grid(PinnView *view, int function, size_t side, PinnFunctionView *sampled, Error *error) {
    int arguments = view->problem->source.functions[function].arguments;
    side = side > 0 ? side : arguments == 1 ? LINE_POINTS : SURFACE_SIDE;
    if (!query_check_points(view->input, arguments == 1 ? side : side * side, "/points", error) ||
        !begin(view, function, arguments == 1 ? side : side * side, sampled, error))
        return false;
    sampled->side = side;
    for (int i = 0; i < arguments; i++) {
        if (!(sampled->axes[i] = ARENA_NEW(&view->problem->arena, double, side)))
            return FAIL_NO_MEMORY(error);
        for (size_t k = 0; k < side; k++)
            sampled->axes[i][k] = evenly_spaced(sampled->range[i][0], sampled->range[i][1], side, k);
        for (size_t point = 0; point < sampled->count; point++)
            sampled->at[point * arguments + i] = sampled->axes[i][i == arguments - 1 ? point % side : point / side];
    }
    return evaluate(view, function, sampled, error);
}

static bool sample_asked_points(PinnView *view, int function, PinnFunctionView *sampled, Error *error) {
    const json_t *asked = json_object_get(view->input->body, "at");
    if (!query_check_points(view->input, json_array_size(asked), "/at", error) ||
        !begin(view, function, json_array_size(asked), sampled, error))
        return false;
    size_t arguments = sampled->function->arguments;
    for (size_t i = 0; i < sampled->count; i++) {
        const json_t *point = json_array_get(asked, i);
        if ((json_is_array(point) ? json_array_size(point) : 1) != arguments)
            return FAIL(error, ERROR_INVALID, "%s takes %s", sampled->function->name,
                        arguments == 1 ? "one argument, so give a list of numbers"
                                       : "two arguments, so give a list of pairs") ||
                   FAIL_AT(error, "/at/%zu", i);
        for (size_t k = 0; k < arguments; k++)
            sampled->at[i * arguments + k] = json_number_value(json_is_array(point) ? json_array_get(point, k) : point);
    }
    return evaluate(view, function, sampled, error);
}

static bool choose_function(const PinnView *view, int *function, Error *error) {
    const PinnSource *source = &view->problem->source;
    const char *name =
        json_string_value(json_object_get(view->input->body ? view->input->body : view->input->parameters, "name"));
    char names[400] = "";
    for (*function = 0; *function < (int)source->function_count; ++*function) {
        const char *own = source->functions[*function].name;
        if (name ? strcmp(name, own) == 0 : source->function_count == 1)
            return true;
        text_format(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "", own);
    }
    if (source->function_count == 0)
        return FAIL_FIELD(error, "/name", "the job learned no function: its spec lists none in `functions`");
    return FAIL_FIELD(error, "/name", "name one of the job's functions: %s", names);
}

static void write_rows(Buffer *out, const char *key, const double *values, size_t rows, size_t columns) {
    pinn_write_key(out, key);
    for (size_t row = 0; row < rows; row++) {
        buffer_puts(out, row == 0 ? "[" : ",");
        json_write_numbers(out, values + row * columns, columns, 1);
    }
    buffer_puts(out, "]");
}

static void write_json(const PinnView *view, const PinnFunctionView *sampled, Buffer *out) {
    int arguments = sampled->function->arguments;
    buffer_printf(out, "{\"step\":%lld,\"name\":", (long long)view->input->step);
    json_write_string(out, sampled->function->name);
    buffer_puts(out, ",\"arguments\":");
    for (int i = 0; i < arguments; i++) {
        buffer_puts(out, i == 0 ? "[" : ",");
        json_write_string(out, sampled->arguments[i]);
    }
    buffer_puts(out, "]");
    write_rows(out, "range", &sampled->range[0][0], arguments, 2);
    if (arguments == 1)
        pinn_write_list(out, "at", sampled->at, sampled->count);
    else
        write_rows(out, "at", sampled->at, sampled->count, arguments);
    for (int i = 0; arguments > 1 && sampled->side > 0 && i < arguments; i++) {
        buffer_puts(out, i == 0 ? ",\"axes\":[" : ",");
        json_write_numbers(out, sampled->axes[i], sampled->side, 1);
        buffer_puts(out, i == 0 ? "" : "]");
    }
    pinn_write_list(out, "value", sampled->value, sampled->count);
    pinn_write_list(out, "stderr", sampled->error, sampled->count);
    pinn_write_list(out, "lower", sampled->lower, sampled->count);
    pinn_write_list(out, "upper", sampled->upper, sampled->count);
    buffer_puts(out, "}");
}

static void write_csv(const PinnFunctionView *sampled, Buffer *out) {
    static const char *const SUFFIXES[] = {"", "_stderr", "_lower", "_upper"};
    const double *columns[] = {sampled->value, sampled->error, sampled->lower, sampled->upper};
    int arguments = sampled->function->arguments;
    CsvWriter csv = {.out = out};
    for (int i = 0; i < arguments; i++)
        csv_text(&csv, sampled->arguments[i]);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        csv_text(&csv, pinn_name("%s%s", sampled->function->name, SUFFIXES[i]).text);
    csv_end_row(&csv);
    for (size_t row = 0; row < sampled->count; row++) {
        for (int i = 0; i < arguments; i++)
            csv_number(&csv, sampled->at[row * arguments + i]);
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            csv_number(&csv, columns[i][row]);
        csv_end_row(&csv);
    }
}

bool pinn_answer_function(const QueryInput *input, Buffer *reply, Error *error) {
    PinnView view;
    PinnFunctionView sampled;
    int function;
    size_t side = (size_t)json_number_at(input->parameters, "points", 0);
    bool answered = pinn_view_open(input, &view, error) && choose_function(&view, &function, error) &&
                    (input->body ? sample_asked_points(&view, function, &sampled, error)
                                 : pinn_function_view_grid(&view, function, side, &sampled, error));
    if (answered && csv_is_wanted(input->parameters))
        write_csv(&sampled, reply);
    else if (answered)
        write_json(&view, &sampled, reply);
    pinn_view_close(&view);
    return answered;
}
