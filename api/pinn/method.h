// What the PINN job asks of a training method. A `trainer` is what its `create` returned.
#pragma once

#include "api/kind.h"
#include "api/pinn/model.h"
#include "core/pinn/solver.h"

typedef struct {
    size_t count;
    double *times;
} PinnTimes;

typedef struct PinnMethod {
    const char *name;
    const char *defaults; // of `train`, as JSON; an option that only the other method lists is refused

    // Refuses a job that it cannot train, or that is too large.
    bool (*size)(const PinnProblem *problem, const json_t *spec, size_t measurements, JobSize *size, Error *error);

    // Borrows the completed problem. `initial` may be NULL.
    void *(*create)(PinnProblem *problem, const json_t *spec, const PinnModel *initial, Error *error);
    void (*destroy)(void *trainer);
    // Reports its losses; the job adds the unknowns. It may set report->logging.
    bool (*step)(void *trainer, Team *team, StepReport *report, Error *error);
    // The best so far, but for its networks; valid until the next step.
    PinnSolverModel (*model)(void *trainer);
    // Judges the model. `outcome` borrows from the trainer.
    bool (*finish)(void *trainer, PinnOutcome *outcome, Error *error);

    void (*write_network)(const void *trainer, TensorWriter *writer);
    bool (*write_state)(const void *trainer, TensorWriter *writer); // false without memory
    // To resume. The first is NULL when the second restores the network too.
    bool (*load_network)(void *trainer, const TensorFile *model, Error *error);
    bool (*load_state)(void *trainer, const TensorFile *state, Error *error);

    // For a stored model. The first sets its networks and its curves.
    bool (*read_network)(const TensorFile *file, PinnModel *model, Error *error);
    // The times a run was trained at, ascending, in `arena`.
    PinnTimes (*collocation)(const PinnModel *model, const json_t *spec, int run, Arena *arena);
} PinnMethod;

extern const PinnMethod PINN_GAUSS_NEWTON, PINN_ADAM;

// NULL when there is none.
const PinnMethod *pinn_method_named(const char *name);
const PinnMethod *pinn_method_of(const json_t *spec);

// Fills in the defaults of the spec's method, and refuses the options of the other.
bool pinn_method_fill_defaults(json_t *spec, Error *error);

void pinn_report_losses(StepReport *report, double total, double data, double physics);
