#include "api/pinn/model.h"

#include <math.h>
#include <string.h>

#include "api/pinn/method.h"
#include "api/pinn/names.h"
#include "api/pinn/source.h"
#include "api/spec/build.h"
#include "api/spec/json.h"

#define LAYOUT "1"

enum { UNIT_NUMBERS = sizeof(PinnHiddenUnit) / sizeof(double) };

static bool text_is(const TensorFile *file, const char *key, const char *expected) {
    const char *text = safetensors_text(file, key);
    return text && strcmp(text, expected) == 0;
}

void pinn_blob_begin(TensorWriter *writer) {
    safetensors_add_text(writer, "kind", "pinn");
    safetensors_add_text(writer, "layout", LAYOUT);
}

bool pinn_blob_open(Bytes bytes, TensorFile *file, Error *error) {
    if (!safetensors_open(bytes, file, error))
        return false;
    if (!text_is(file, "kind", "pinn"))
        return FAIL(error, ERROR_INVALID, "that is not a PINN job");
    return text_is(file, "layout", LAYOUT) || FAIL(error, ERROR_INVALID, "that job was stored by a newer Fieldwork");
}

static void list_states(const PinnProblem *problem, Buffer *list) {
    for (int i = 0; i < problem->state_count; i++)
        buffer_printf(list, "%s%s", i ? "," : "", problem->states[i].name);
}

static bool describe_terms(TensorWriter *writer, const PinnProblem *problem, const double *parameters) {
    const PinnSource *source = &problem->source;
    json_t *terms = json_array();
    for (size_t i = 0; i < source->term_count; i++)
        terms = json_appended(terms, json_pack("[is]", source->terms[i].equation, source->terms[i].formula));
    Buffer text = {.failed = !terms};
    if (terms)
        json_write(&text, terms);
    if (!text.failed)
        safetensors_add_text(writer, "terms", text.data);
    safetensors_add(writer, "coefficients", TENSOR_F64, SHAPE(source->term_count),
                    parameters + pinn_parameter(problem, (int)source->unknown_count, 0));
    bool described = !text.failed;
    buffer_free(&text);
    json_decref(terms);
    return described;
}

static void describe_function(TensorWriter *writer, const PinnFunction *function, const double *weights) {
    safetensors_add(writer, pinn_name("function.%s.weights", function->name).text, TENSOR_F64,
                    SHAPE(pinn_function_weight_count(function)), weights);
    if (function->unit_count == 0)
        return;
    safetensors_add(writer, pinn_name("function.%s.units", function->name).text, TENSOR_F64,
                    SHAPE(function->unit_count, UNIT_NUMBERS), function->units);
    safetensors_add(writer, pinn_name("function.%s.range", function->name).text, TENSOR_F64, SHAPE(2, 2),
                    (double[]){function->low[0], function->high[0], function->low[1], function->high[1]});
}

static void describe_unknown(TensorWriter *writer, const PinnProblem *problem, int unknown, const double *parameters) {
    double values[PINN_MAX_RUNS];
    bool per_run = problem->unknowns[unknown].per_run;
    for (int run = 0; run < (per_run ? problem->run_count : 1); run++)
        values[run] = parameters[pinn_parameter(problem, unknown, run)];
    safetensors_add(writer, pinn_name("unknown.%s", problem->unknowns[unknown].name).text, TENSOR_F64,
                    per_run ? SHAPE(problem->run_count) : SHAPE_SCALAR, values);
}

bool pinn_model_describe(TensorWriter *writer, const PinnMethod *method, const PinnProblem *problem,
                         const double *parameters) {
    const PinnSource *source = &problem->source;
    Buffer states = {0};
    list_states(problem, &states);
    bool described = !states.failed;
    pinn_blob_begin(writer);
    safetensors_add_text(writer, "method", method->name);
    safetensors_add_text(writer, "states", described ? states.data : "");
    buffer_free(&states);
    for (int i = 0; i < (int)source->unknown_count; i++)
        describe_unknown(writer, problem, i, parameters);
    for (int i = 0; i < (int)source->function_count; i++)
        describe_function(writer, &source->functions[i],
                          parameters + pinn_parameter(problem, pinn_problem_first_weight(problem, i), 0));
    return described && (source->term_count == 0 || describe_terms(writer, problem, parameters));
}

static bool read_terms(const json_t *stored, PinnSource *source, Arena *arena, Error *error) {
    PinnTerm *terms = ARENA_NEW(arena, PinnTerm, json_array_size(stored));
    if (!terms)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < json_array_size(stored); i++)
        if (json_unpack(json_array_get(stored, i), "[is]", &terms[i].equation, &terms[i].formula) != 0)
            return FAIL(error, ERROR_INVALID, "the model's terms are damaged");
    source->terms = terms;
    source->term_count = json_array_size(stored);
    return true;
}

static bool read_units(const TensorFile *file, PinnSource *source, int index, Arena *arena, Error *error) {
    PinnFunction function = source->functions[index];
    PinnName units = pinn_name("function.%s.units", function.name);
    if (!safetensors_find(file, units.text))
        return true;
    TensorShape shape = SHAPE(0, UNIT_NUMBERS);
    double range[2][2];
    if (!(function.units = safetensors_load(file, units.text, TENSOR_F64, &shape, arena, error)) ||
        !safetensors_read(file, pinn_name("function.%s.range", function.name).text, TENSOR_F64, SHAPE(2, 2), range,
                          error))
        return false;
    function.unit_count = (int)shape.sizes[0];
    for (int i = 0; i < PINN_MAX_ARGUMENTS; i++) {
        function.low[i] = range[i][0];
        function.high[i] = range[i][1];
    }
    return pinn_source_set_function(source, index, &function, arena) || FAIL_NO_MEMORY(error);
}

static PinnProblem *with_learned_form(const PinnProblem *problem, const TensorFile *file, Error *error) {
    Arena arena = {0};
    PinnSource source = problem->source;
    const char *text = safetensors_text(file, "terms");
    json_t *terms = text ? json_loads(text, 0, NULL) : NULL;
    bool read = read_terms(terms, &source, &arena, error);
    for (int i = 0; read && i < (int)source.function_count; i++)
        read = read_units(file, &source, i, &arena, error);
    PinnProblem *learned = read ? pinn_problem_parse(&source, error) : NULL;
    json_decref(terms);
    arena_free(&arena);
    return learned;
}

PinnProblem *pinn_model_problem(const json_t *spec, Bytes bytes, Error *error) {
    TensorFile file = {0};
    PinnProblem *problem = pinn_blob_open(bytes, &file, error) ? pinn_spec_problem(spec, error) : NULL;
    if (problem && (problem->source.function_count > 0 || safetensors_text(&file, "terms"))) {
        PinnProblem *learned = with_learned_form(problem, &file, error);
        pinn_problem_free(problem);
        problem = learned;
    }
    safetensors_close(&file);
    return problem;
}

// A shared value serves every run. Values of other runs serve none.
static bool read_unknown(const TensorFile *file, int unknown, PinnModel *model, Error *error) {
    const PinnProblem *problem = model->problem;
    PinnName name = pinn_name("unknown.%s", problem->unknowns[unknown].name);
    const StoredTensor *stored = safetensors_find(file, name.text);
    double values[PINN_MAX_RUNS];
    if (!stored || (stored->count != 1 && stored->count != (size_t)problem->run_count))
        return true;
    if (!safetensors_read(file, name.text, TENSOR_F64, stored->shape, values, error))
        return false;
    for (int run = problem->run_count - 1; run >= 0; run--)
        model->parameters[pinn_parameter(problem, unknown, run)] = values[stored->count == 1 ? 0 : run];
    return true;
}

// Leaves the parameters from that of `unknown` on alone unless the model has as many by this name.
static bool read_block(const TensorFile *file, const char *name, int unknown, size_t count, PinnModel *model,
                       Error *error) {
    const StoredTensor *stored = safetensors_find(file, name);
    return !stored || stored->count != count ||
           safetensors_read(file, name, TENSOR_F64, SHAPE(count),
                            model->parameters + pinn_parameter(model->problem, unknown, 0), error);
}

static bool read_parameters(const TensorFile *file, PinnModel *model, Error *error) {
    const PinnProblem *problem = model->problem;
    const PinnSource *source = &problem->source;
    if (!(model->parameters = ARENA_NEW(&model->arena, double, problem->parameter_count)))
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < problem->parameter_count; i++)
        model->parameters[i] = NAN;
    bool read = source->term_count == 0 ||
                read_block(file, "coefficients", (int)source->unknown_count, source->term_count, model, error);
    for (int i = 0; read && i < (int)source->unknown_count; i++)
        read = read_unknown(file, i, model, error);
    for (int i = 0; read && i < (int)source->function_count; i++)
        read = read_block(file, pinn_name("function.%s.weights", source->functions[i].name).text,
                          pinn_problem_first_weight(problem, i), pinn_function_weight_count(&source->functions[i]),
                          model, error);
    return read;
}

static bool check_states(const TensorFile *file, const PinnProblem *problem, Error *error) {
    const char *stored = safetensors_text(file, "states");
    Buffer states = {0};
    list_states(problem, &states);
    bool same = states.failed || !states.data
                    ? FAIL_NO_MEMORY(error)
                    : text_is(file, "states", states.data) ||
                          FAIL(error, ERROR_INVALID, "that job's states are %.200s, but these equations' are %.200s",
                               stored ? stored : "unknown", states.data);
    buffer_free(&states);
    return same;
}

static bool read_model(const TensorFile *file, PinnModel *model, Error *error) {
    if (!(model->method = pinn_method_named(safetensors_text(file, "method"))))
        return FAIL(error, ERROR_INVALID, "the model does not say how it was trained");
    return check_states(file, model->problem, error) && read_parameters(file, model, error) &&
           model->method->read_network(file, model, error);
}

bool pinn_model_open(Bytes bytes, const PinnProblem *problem, PinnModel *model, Error *error) {
    *model = (PinnModel){.problem = problem};
    TensorFile file = {0};
    bool opened = pinn_blob_open(bytes, &file, error) && read_model(&file, model, error);
    safetensors_close(&file);
    return opened;
}

void pinn_model_close(PinnModel *model) {
    for (int run = 0; model->windows && run < model->problem->run_count; run++)
        pinn_network_free(model->windows[run]);
    arena_free(&model->arena);
}
