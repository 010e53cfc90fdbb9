// The forces of `physical`: one state-space model, fitted by its likelihood, with a posterior.
//
//     inertial:  x'' = F + random force      overdamped:  x' = F + random velocity      seen = x + tracker noise
//     F_i = response_i · Σ field terms + Σ_j strength_j · Σ pair terms
//
// This is all that the rest of the project sees of terms/, dynamics/ and inference/. Everything that crosses it is in
// the data's units. A "force" is an acceleration, or a velocity when overdamped.
#pragma once

#include "core/aether/terms/kinds.h"
#include "core/base/random.h"
#include "core/base/team.h"

typedef enum { DYNAMICS_AUTO, DYNAMICS_INERTIAL, DYNAMICS_OVERDAMPED } DynamicsKind;
typedef enum { FIELD_STATIC, FIELD_DYNAMIC, FIELD_NONE, FIELD_VARYING } FieldKind;

typedef struct {
    DynamicsKind dynamics;
    FieldKind field;
    bool pairs;                    // false leaves interactions out
    const FormulaSource *formulas; // or NULL; borrowed for the length of the call that takes it
    uint64_t seed;
} ForceOptions;

// ---- The model ----

typedef struct Forces Forces;

typedef struct {
    double value, error; // the error is a standard error
} Estimate;

typedef struct {
    int dims, class_count;                      // at least one class
    DynamicsKind dynamics;                      // never DYNAMICS_AUTO
    bool has_field, has_pair[PAIR_KIND_COUNT];  // what was found; the rest is zero everywhere
    bool depends_on_velocity, depends_on_time;  // of the field
    bool infers_response, infers_strength;      // for each object, where no column gives them
    double field_uncertainty, pair_uncertainty; // the estimated RMS error over the part's RMS; NAN when not found
    double field_size;                          // its RMS over the data
    double pair_span[2];                        // the distances over which the pair law was fitted
    Estimate tracker, diffusion;                // a standard deviation; of position when overdamped, else of velocity
    bool shutter_open;                          // frames are averages, which hides the tracker's noise
    size_t unknown_count;
    Estimate unknowns[FORMULA_MAX_UNKNOWNS]; // in the order given
    double correlation[FORMULA_MAX_UNKNOWNS][FORMULA_MAX_UNKNOWNS];
    char terms[256]; // the terms that were kept, in words
} ForcesSummary;

void forces_summarize(const Forces *forces, ForcesSummary *summary);
void forces_destroy(Forces *forces);

// A model as arrays to store. They list its terms and every size, so no default has a say in how it loads.
typedef struct {
    const double *layout, *weights;
    const float *posterior;
    size_t layout_count, weight_count, posterior_count;
} ForcesArrays;

// The arrays live in `arena`. False without memory.
bool forces_export(const Forces *forces, Arena *arena, ForcesArrays *arrays);

// Copies the arrays, and checks them. `formulas` are those that it was fitted with, or NULL.
Forces *forces_import(const ForcesArrays *arrays, const FormulaSource *formulas, Error *error);

// ---- Fitting ----

// A fit takes this many steps, each of a fraction of a second on ordinary data. The model is all that one step hands
// to the next, so a checkpoint is the model and the step's number.
enum { FORCE_FIT_STEPS = 12 };

typedef struct ForceFit ForceFit;

// Borrows the tracks, and reads their training and validation parts alone. With `start`, which must be of the same
// dimensions and classes, the fit goes on from a copy of that model.
ForceFit *force_fit_create(const Tracks *tracks, const ForceOptions *options, const Forces *start, Error *error);
void force_fit_destroy(ForceFit *fit);

// An upper estimate of the peak of a fit and its verdict, the tracks aside.
size_t force_fit_memory(size_t rows, size_t largest_frame, int dims, int threads);

// Takes step number `step`, from 1. `time_share` is the share of the fit's time limit already used, or 0: as it nears 1
// the search is cut short. Sets `loss` to minus the log-likelihood of a row. Fails only without memory.
bool force_fit_step(ForceFit *fit, int step, double time_share, Team *team, double *loss, Error *error);

// The model as it stands, from creation on. Valid until the next step or restore.
const Forces *force_fit_model(const ForceFit *fit);

// To resume from a checkpoint. Takes ownership.
void force_fit_restore(ForceFit *fit, Forces *forces);

// ---- The verdict ----

typedef enum { FORCES_OK, FORCES_UNCERTAIN, FORCES_POOR_FIT, FORCES_NO_BETTER_THAN_BASELINE } ForceVerdict;

typedef struct {
    ForceVerdict verdict;
    char summary[640];  // whole sentences for the user: what was found, or what is wrong and which option would mend it
    double gain;        // held-out log-likelihood over that of motion without forces, in nats a row
    size_t rows_jumped; // of those checked, the rows too far from their prediction to believe
} ForceJudgement;

// Holds the model against the test part, and looks for patterns in the residuals of all the parts. The tracks may be
// other than those that it was fitted to.
bool forces_judge(const Forces *forces, const Tracks *tracks, Team *team, ForceJudgement *judgement, Error *error);

// The factors of each object in each scene, of every part, in order of scene and object: given, inferred, or else 1.
typedef struct {
    int32_t scene, object; // as in Tracks: an index into `scenes`, and a value of `objects`
    Estimate response, strength;
} ObjectFactors;

// The list lives in `arena`.
bool forces_objects(const Forces *forces, const Tracks *tracks, Team *team, Arena *arena, ObjectFactors **objects,
                    size_t *count, Error *error);

// ---- Questions ----

// One thread's working memory, and what it knows of the scene at hand. It grows as needed, so what takes one returns
// false without memory. It borrows the model.
typedef struct ForceScene ForceScene;

ForceScene *force_scene_create(const Forces *forces);
void force_scene_destroy(ForceScene *scene);

// Filters the `observe` frames that end at `origin`, and reads nothing later. Infers what the model leaves to each
// scene: a dynamic field, and the objects' factors. The tracks' dt need not be that of the fit.
bool force_scene_observe(ForceScene *scene, const Tracks *tracks, size_t origin, int observe);

// The filter left to run from the frame last observed, which may be done many times. Sets positions and velocities
// [steps][rows of that frame][dims]; in a box, positions go on from the origin's without wrapping. With `random`, it is
// one random future, drawn from the state's uncertainty and the diffusion, rather than the mean.
bool force_scene_forecast(ForceScene *scene, int steps, Random *random, double *positions, double *velocities);

// The response, given or inferred, of the object at `index` in the frame last observed.
double force_scene_response(const ForceScene *scene, size_t index);

typedef struct {
    size_t count;
    const double *positions;  // [count][dims]
    const double *velocities; // [count][dims], or NULL for rest
    const double *times;      // [count] as tracks_seconds gives them, or NULL for the middle of the data
    int class_index;
} FieldPoints;

// Sets field [count][dims] for a response of 1, and its standard error if `errors` is not NULL. A dynamic field is that
// of the scene last observed.
bool force_scene_field(ForceScene *scene, const FieldPoints *points, double *field, double *errors);

// Sets values and errors [count]: one curve of the pair law at these distances, for a strength of 1.
bool force_scene_pair(ForceScene *scene, PairKind kind, int receiver, int sender, size_t count, const double *distances,
                      double *values, double *errors);
