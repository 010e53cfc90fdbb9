#include "api/pinn/model.h"

#include <math.h>
#include <string.h>

#include "api/pinn/method.h"
#include "core/base/text.h"

#define LAYOUT "1"

enum { NAME_SIZE = 128 }; // more than a name in an equation takes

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

typedef struct {
    char text[PINN_MAX_STATES * NAME_SIZE];
} StateList;

static StateList list_states(const PinnProblem *problem) {
    StateList list = {""};
    for (int i = 0; i < problem->state_count; i++) {
        size_t used = strlen(list.text);
        text_format(list.text + used, sizeof list.text - used, "%s%s", i ? "," : "", problem->states[i].name);
    }
    return list;
}

static const char *unknown_tensor(const PinnProblem *problem, int unknown, char name[NAME_SIZE]) {
    text_format(name, NAME_SIZE, "unknown.%s", problem->unknowns[unknown].name);
    return name;
}

void pinn_model_describe(TensorWriter *writer, const PinnMethod *method, const PinnProblem *problem,
                         const double *unknowns) {
    char name[NAME_SIZE];
    StateList states = list_states(problem);
    pinn_blob_begin(writer);
    safetensors_add_text(writer, "method", method->name);
    safetensors_add_text(writer, "states", states.text);
    for (int i = 0; i < problem->unknown_count; i++)
        safetensors_add_number(writer, unknown_tensor(problem, i, name), unknowns[i]);
}

static bool read_model(const TensorFile *file, const PinnProblem *problem, PinnModel *model, Error *error) {
    StateList states = list_states(problem);
    const char *stored_states = safetensors_text(file, "states");
    model->method = pinn_method_named(safetensors_text(file, "method"));
    if (!model->method || !stored_states)
        return FAIL(error, ERROR_INVALID, "the model does not say how it was trained");
    if (strcmp(stored_states, states.text) != 0)
        return FAIL(error, ERROR_INVALID, "that job's states are %.200s, but these equations' are %.200s",
                    stored_states, states.text);
    char name[NAME_SIZE];
    for (int i = 0; i < problem->unknown_count; i++) {
        model->unknowns[i] = NAN;
        if (safetensors_find(file, unknown_tensor(problem, i, name)) &&
            !safetensors_read_number(file, name, &model->unknowns[i], error))
            return false;
    }
    return model->method->read_network(file, model, error);
}

bool pinn_model_open(Bytes bytes, const PinnProblem *problem, PinnModel *model, Error *error) {
    *model = (PinnModel){.states = problem->state_count};
    TensorFile file = {0};
    bool opened = pinn_blob_open(bytes, &file, error) && read_model(&file, problem, model, error);
    safetensors_close(&file);
    return opened;
}

void pinn_model_close(PinnModel *model) {
    pinn_network_free(model->windows);
    arena_free(&model->arena);
}
