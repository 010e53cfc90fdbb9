// The verdict on the forces.
#include <string.h>

#include "core/aether/inference/fitted.h"
#include "core/aether/inference/gauss_newton.h"
#include "core/aether/inference/patterns.h"
#include "core/aether/inference/population.h"
#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum { NULL_SAMPLE = 4000, QUIET_SAMPLE = 8000, TEST_SAMPLE = 30000, PATTERN_SAMPLE = 80000 };
static const double MOST_ERROR = 0.25;    // of a part that is `ok`
static const double LEAST_PATTERN = 0.03; // of the force: smaller patterns only widen the errors
static const double TIED = 0.99;          // the correlation of two unknowns that only count together
static const double MOST_JUMPS = 0.3;     // of the rows, when they are noisy

typedef struct {
    const Forces *forces;
    ForcesSummary summary;
    Patterns patterns;
    Likelihood checked;
    double gain, test_rows; // nats, of the held-out rows in all
} Evidence;

// What the model gains on the held-out rows over motion without forces, whose noise is fitted like its own.
static void hold_out(Workbench *bench, const ForceModel *model, const Segments *fitted, const Segments *test,
                     const Likelihood *held_out, Evidence *evidence) {
    ForceModel blank;
    force_model_init(&blank, &model->space, 0);
    blank.uses_velocities = model->uses_velocities;
    noise_reset(&blank);
    const Segments sample = segments_sample(fitted->count ? fitted : test, bench->tracks, NULL_SAMPLE);
    descend(bench, &blank, &sample, (Descent){.most_steps = 10, .close = 1}, NULL);
    const Likelihood baseline = pass_run(bench, &blank, test, (PassOutputs){.every_object = true});
    const int observed = force_model_observed(model);
    evidence->gain =
        likelihood_best(held_out, observed).log_likelihood - likelihood_best(&baseline, observed).log_likelihood;
    evidence->test_rows = held_out->rows;
}

static void gather_evidence(Workbench *bench, Evidence *evidence, Arena *arena) {
    const Tracks *tracks = bench->tracks;
    ForceModel model = evidence->forces->model;
    model.uses_velocities &= tracks->velocities_given;
    Segments fitted, test, all;
    if (!segments_plan(&fitted, tracks, FITTED_PARTS, arena) || !segments_plan(&test, tracks, TEST_PART, arena) ||
        !segments_plan(&all, tracks, FITTED_PARTS | TEST_PART, arena)) {
        bench->failed = true;
        return;
    }
    // Without noise, few rows show all there is to see.
    const bool quiet = force_model_misfits_itself(&model);
    test = segments_sample(&test, tracks, quiet ? QUIET_SAMPLE / 2 : TEST_SAMPLE);
    all = segments_sample(&all, tracks, quiet ? QUIET_SAMPLE : PATTERN_SAMPLE);
    population_infer(bench, &model, &test, arena);
    population_infer(bench, &model, &all, arena);
    const Likelihood held_out = pass_run(bench, &model, &test, (PassOutputs){.every_object = true});
    hold_out(bench, &model, &fitted, &test, &held_out, evidence);
    Residuals residuals = {0};
    evidence->checked = pass_run(bench, &model, &all, (PassOutputs){.residuals = &residuals, .every_object = true});
    evidence->patterns = patterns_find(bench, &model, &residuals, ALL_PATTERNS);
    buffer_free(&residuals.memory);
}

// The posterior's own error, as a share: what is stated, less what patterns have added to it.
static double bare_error(const PartError *part) {
    return part->size > 0 ? sqrt(fmax(square(part->error) - square(part->unresolved), 0)) / part->size : 0;
}

// The broadest cause that accounts for most of what the residuals have in common, or PATTERN_COUNT for none that
// matters.
static Pattern leading_pattern(const Evidence *evidence, double *share) {
    const Patterns *patterns = &evidence->patterns;
    const Findings *findings = &evidence->forces->findings;
    const bool field = evidence->summary.has_field;
    const double size = field && patterns->field_rms > 0.1 * patterns->pair_rms
                            ? patterns->field_rms
                            : hypot(patterns->field_rms, patterns->pair_rms);
    double most = 0;
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
        most = fmax(most, patterns->size[pattern]);
    Pattern pattern = 0;
    while (patterns->size[pattern] < 0.6 * most)
        pattern++;
    *share = size > 0 ? patterns->size[pattern] / size : INFINITY;
    // Detail that a part lacks is in its stated error already, unless these are other tracks than it was fitted to.
    const double stated = pattern <= PATTERN_DISTANCE
                              ? 2 * fmax(evidence->summary.field_uncertainty, evidence->summary.pair_uncertainty)
                              : bare_error(field ? &findings->field : &findings->pair);
    return most > 0 && *share > fmax(stated, LEAST_PATTERN) ? pattern : PATTERN_COUNT;
}

static const char *advice_on_scenes(const ForceModel *model) {
    if (force_model_is_dynamic(model))
        return "the scene, in more than the field's place, strength and slope. Fit the scenes apart";
    if (model->space.diameter == 0)
        return "the scene, or its one object. If each has a field of its own, set model.field to \"dynamic\"; if "
               "objects propel themselves, no field describes them";
    return "the scene. If each has a field of its own, set model.field to \"dynamic\", or fit them apart";
}

static const char *advice_on(Pattern pattern, const Evidence *evidence) {
    switch (pattern) {
    case PATTERN_TIME:
        return evidence->summary.depends_on_time ? "time, faster or in finer detail than the varying field follows. "
                                                   "Fit shorter stretches with data.frames"
                                                 : "time. If the field changes in time, set model.field to \"varying\"";
    case PATTERN_SCENE:
        return advice_on_scenes(&evidence->forces->model);
    case PATTERN_OBJECT:
        return "the object. If objects differ, name a class, response or strength in data.columns; if they propel "
               "themselves, no field describes them";
    case PATTERN_FRAME:
        return "the frame: the objects jitter as one. If the camera shook, subtract the motion of a fixed marker; if "
               "they fall into step within a frame or two, record more frames a second";
    case PATTERN_MEMORY:
        return "the object's own past, as when it propels or steers itself or its track was smoothed. Raise data.every "
               "until that memory is shorter than a frame";
    default:
        return "the objects' places, in ways that the model's forces do not follow";
    }
}

static bool is_poor_fit(const Evidence *evidence, bool found, ForceJudgement *judgement) {
    const Forces *forces = evidence->forces;
    char *text = judgement->summary;
    const size_t size = sizeof judgement->summary;
    double share;
    const Pattern pattern = leading_pattern(evidence, &share);
    const bool noisy = force_model_noise(&forces->model) > LEAST_PATTERN * forces->model.space.force;
    if (forces->findings.formula_misfit > 0)
        text_format(text, size,
                    "The tracks contradict the formulas: learned forces fit them clearly better, and differ by "
                    "%.0f%%. Mend the formulas, or leave model.formulas out to see the learned ones.",
                    100 * forces->findings.formula_misfit);
    else if (pattern < PATTERN_COUNT && found)
        text_format(text, size,
                    "The forces cannot be trusted: what they leave unexplained is %s%.0f%% of their size, and "
                    "depends on %s.",
                    share > 1 ? "over " : "", fmin(100 * share, 100), advice_on(pattern, evidence));
    else if (pattern >= PATTERN_TIME && pattern <= PATTERN_OBJECT)
        text_format(text, size, "No steady forces were found, but the motion depends on %s.",
                    advice_on(pattern, evidence));
    else if (found && forces->findings.cut_short > 0)
        text_format(text, size,
                    "The pair law reaches further than can be followed in so large a crowd, so the pull of "
                    "distant objects is put down to the field. Fit a scene with fewer objects.");
    else if (found && noisy && evidence->checked.jumps > MOST_JUMPS * evidence->checked.rows)
        text_format(text, size,
                    "The forces cannot be trusted: %.0f%% of the rows are a jump away from their prediction. "
                    "Check the linking of the tracks or, if they wrap round, give data.box.",
                    100 * evidence->checked.jumps / evidence->checked.rows);
    else
        return false;
    return true;
}

static void describe_part(const char *name, double error, bool first, ForceJudgement *judgement) {
    const size_t length = strlen(judgement->summary);
    if (isfinite(error))
        text_format(judgement->summary + length, sizeof judgement->summary - length, "%s %s to within %.2g%%",
                    first ? "" : ", and", name, fmin(100 * error, 99));
}

// An unknown that the tracks leave free, because others can make up for it, or unknown_count for none. One that is
// merely near zero is not free.
static size_t free_unknown(const ForcesSummary *summary) {
    for (size_t u = 0; u < summary->unknown_count; u++)
        for (size_t other = 0; other < summary->unknown_count; other++)
            if (other != u && summary->unknowns[u].error > MOST_ERROR * fabs(summary->unknowns[u].value) &&
                fabs(summary->correlation[u][other]) > TIED)
                return u;
    return summary->unknown_count;
}

static const char *advice_when_unsure(const ForceModel *model) {
    if (force_model_own_error(model) < MOST_ERROR / 2)
        return ", which is too rough to rely on: record more or longer tracks.";
    return ", which is too rough to rely on. Some rows scatter far more than others, as at a wall, or when objects are "
           "stuck, differ in size or steer themselves.";
}

static void describe_forces(const Evidence *evidence, ForceJudgement *judgement) {
    const ForcesSummary *summary = &evidence->summary;
    const bool field = isfinite(summary->field_uncertainty), pair = isfinite(summary->pair_uncertainty);
    // A part that is next to nothing beside the other may be unsure without spoiling it.
    const bool field_matters =
        field && (!pair || evidence->patterns.field_rms > LEAST_PATTERN * evidence->patterns.pair_rms);
    const bool pair_matters =
        pair && (!field || evidence->patterns.pair_rms > LEAST_PATTERN * evidence->patterns.field_rms);
    const bool sure = (field || pair) && !(field_matters && summary->field_uncertainty > MOST_ERROR) &&
                      !(pair_matters && summary->pair_uncertainty > MOST_ERROR);
    judgement->verdict = sure ? FORCES_OK : FORCES_UNCERTAIN;
    text_format(judgement->summary, sizeof judgement->summary, "The motion is %s. The tracks fix",
                summary->dynamics == DYNAMICS_INERTIAL ? "inertial" : "overdamped");
    describe_part("the field", summary->field_uncertainty, true, judgement);
    describe_part("the pair law", summary->pair_uncertainty, !field, judgement);
    const size_t length = strlen(judgement->summary);
    text_format(judgement->summary + length, sizeof judgement->summary - length, "%s%s",
                field || pair ? "" : " the forces to an error that is not yet known",
                !sure                     ? advice_when_unsure(&evidence->forces->model)
                : evidence->test_rows > 0 ? ". Held-out tracks agree."
                                          : ".");
    const size_t loose = free_unknown(summary), end = strlen(judgement->summary);
    if (!sure || loose == summary->unknown_count)
        return;
    judgement->verdict = FORCES_UNCERTAIN;
    text_format(
        judgement->summary + end, sizeof judgement->summary - end,
        " But they do not fix %.60s, since other unknowns can make up for it: merge those, or give one as a constant.",
        evidence->forces->formulas->unknowns[loose].name);
}

static void decide(const Evidence *evidence, ForceJudgement *judgement) {
    const ForceModel *model = &evidence->forces->model;
    const bool any = model->term_count > 0 || force_model_is_dynamic(model);
    const bool found = any && (evidence->gain > 0 || evidence->test_rows == 0);
    *judgement = (ForceJudgement){.gain = evidence->test_rows > 0 ? evidence->gain / evidence->test_rows : 0,
                                  .rows_jumped = (size_t)evidence->checked.jumps};
    if (is_poor_fit(evidence, found, judgement)) {
        judgement->verdict = FORCES_POOR_FIT;
    } else if (found) {
        describe_forces(evidence, judgement);
    } else {
        judgement->verdict = FORCES_NO_BETTER_THAN_BASELINE;
        text_format(judgement->summary, sizeof judgement->summary, "%s: %s explains the held-out tracks as well.",
                    any ? "The forces cannot be trusted" : "No forces were found",
                    model->space.order == 2 ? "coasting under random kicks" : "a random walk");
    }
}

bool forces_judge(const Forces *forces, const Tracks *tracks, Team *team, ForceJudgement *judgement, Error *error) {
    const Kernels *kernels = kernels_select(error);
    if (!kernels)
        return false;
    Arena arena = {0};
    Workbench bench = {.tracks = tracks, .formulas = forces->formulas, .isa = kernels->isa, .team = team};
    Evidence evidence = {.forces = forces};
    forces_summarize(forces, &evidence.summary);
    gather_evidence(&bench, &evidence, &arena);
    arena_free(&arena);
    decide(&evidence, judgement);
    return !bench.failed || FAIL_NO_MEMORY(error);
}
