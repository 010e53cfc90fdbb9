#include "api/pinn/method.h"

#include <string.h>

#include "api/spec/json.h"

const PinnMethod *pinn_method_named(const char *name) {
    if (name && strcmp(name, PINN_ADAM.name) == 0)
        return &PINN_ADAM;
    return name && strcmp(name, PINN_GAUSS_NEWTON.name) == 0 ? &PINN_GAUSS_NEWTON : NULL;
}

const PinnMethod *pinn_method_of(const json_t *spec) {
    return json_equals_at(spec, "train.method", PINN_ADAM.name) ? &PINN_ADAM : &PINN_GAUSS_NEWTON;
}

static bool refuse_foreign_options(json_t *train, const json_t *own, const PinnMethod *other, const json_t *others,
                                   Error *error) {
    const Option common = {.type = OPTION_OBJECT, .members = (const Option[]){TRAIN_COMMON_OPTIONS, {0}}};
    const char *name;
    json_t *value;
    json_object_foreach(train, name, value) {
        if (json_object_get(others, name) && !json_object_get(own, name) && !option_member(&common, name))
            return FAIL(error, ERROR_INVALID,
                        "train.%s has no use in this method; remove it, or set train.method to \"%s\"", name,
                        other->name) ||
                   FAIL_AT(error, "/train/%s", name);
    }
    return true;
}

bool pinn_method_fill_defaults(json_t *spec, Error *error) {
    const PinnMethod *method = pinn_method_of(spec), *other = method == &PINN_ADAM ? &PINN_GAUSS_NEWTON : &PINN_ADAM;
    json_t *train = json_object_get(spec, "train");
    json_t *own = json_loads(method->defaults, 0, NULL), *others = json_loads(other->defaults, 0, NULL);
    bool filled = ((others && json_object_update_missing(train, own) == 0) || FAIL_NO_MEMORY(error)) &&
                  refuse_foreign_options(train, own, other, others, error);
    json_decref(own);
    json_decref(others);
    return filled;
}

void pinn_report_losses(StepReport *report, double total, double data, double physics) {
    step_report_metric(report, "loss", total);
    step_report_metric(report, "data_loss", data);
    step_report_metric(report, "physics_loss", physics);
}
