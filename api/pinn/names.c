#include "api/pinn/names.h"

#include "core/base/text.h"

PinnName pinn_name(const char *format, ...) {
    PinnName name;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

PinnName pinn_series_name(const PinnProblem *problem, int state, int order) {
    char primes[PINN_MAX_FREEDOM + 1] = "";
    memset(primes, '\'', order);
    return pinn_name("%s%s", problem->states[state].name, primes);
}

PinnName pinn_run_tensor(int run, const char *stem, const char *name) {
    return run == 0 ? pinn_name("%s%s", stem, name) : pinn_name("run.%d.%s%s", run, stem, name);
}
