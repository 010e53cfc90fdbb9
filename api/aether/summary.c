// A result in plain words.
#include <math.h>

#include "api/aether/result.h"
#include "core/base/numbers.h"

static const char *const BASELINE_WORDS[BASELINE_COUNT] = {"constant velocity", "standing still", "a linear fit"};

// Without a posterior, forecasts are all that speaks for or against the field.
static void describe_doubt(Buffer *out, const Scores *scores) {
    if (scores->model.ade >= scores->baselines[scores->best].ade)
        buffer_puts(out, ", so do not trust the field. The tracks may hold no force to learn; if they should, try more "
                         "data, more steps, or data.every to lift motion above noise.");
    else
        buffer_printf(out, ". %s, so do not trust the field yet: try more tracks or a larger test part.",
                      isfinite(scores->margin) ? "That lead could be chance"
                                               : "The test tracks are too few to rule out chance");
}

static void describe_forecasts(Buffer *out, const Findings *findings, int predict) {
    const Scores *scores = &findings->scores;
    double ade = scores->model.ade, rival = scores->baselines[scores->best].ade;
    const char *name = BASELINE_WORDS[scores->best];
    if (!findings->has_scores) {
        buffer_puts(out, "No test track is long enough to score a forecast on.");
        return;
    }
    if (!isfinite(ade)) {
        buffer_puts(out, "Some test forecasts ran away to infinity, so do not trust this model's forecasts. Try a "
                         "lower train.learning_rate.");
        return;
    }
    buffer_printf(out, "Forecasts of %d frame%s miss by %.3g on average", predict, predict == 1 ? "" : "s", ade);
    if (scores_model_wins(scores)) {
        if (ade < rival / 100)
            buffer_printf(out, ", under a hundredth of the best baseline's miss (%s, %.3g).", name, rival);
        else
            buffer_printf(out, ", %.3g%% less than the best baseline (%s, %.3g).", 100 * (1 - ade / rival), name,
                          rival);
        return;
    }
    buffer_printf(out, ade >= rival ? ", no better than %s (%.3g)" : ", against %s (%.3g)", name, rival);
    if (findings->has_forces)
        buffer_puts(out, ade >= rival ? "." : ", a lead that the test tracks are too few to confirm.");
    else
        describe_doubt(out, scores);
}

static void describe_field(Buffer *out, const ModelSettings *model, const Findings *findings) {
    if (model->field == FIELD_NONE)
        return;
    if (model->architecture == ARCHITECTURE_PAPER) {
        buffer_puts(out, " The paper architecture's field is latent, not a force.");
        return;
    }
    if (isfinite(findings->field_error))
        buffer_printf(out, " The field's median error against the simulator's is %.3g%%.", 100 * findings->field_error);
    if (findings->velocity_dependence > HIGH_VELOCITY_DEPENDENCE)
        buffer_puts(out, " The field depends on velocity, so read its map at velocities that the objects have.");
}

static void describe_rows(Buffer *out, const Source *source, const Findings *findings) {
    const struct {
        size_t count;
        const char *fate;
    } groups[] = {
        {source->rows_skipped, "were left out for lack of a value"},
        {source->rows_read - source->tracks.row_count, "were left out by data.every or data.frames"},
        {findings->rows_unused, "were left out by data.split"},
        {source->rows_reclassed, "of a class that the training part lacks were given the most similar class"},
    };
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (groups[i].count > 0)
            buffer_printf(out, " %zu row(s) %s.", groups[i].count, groups[i].fate);
}

json_t *summary_json(const AetherJob *job, const Findings *findings) {
    Buffer text = {0};
    if (findings->has_forces)
        buffer_printf(&text, "%s ", findings->judgement.summary);
    describe_forecasts(&text, findings, job->settings.horizon.predict);
    describe_field(&text, &job->settings.model, findings);
    describe_rows(&text, &job->source, findings);
    if (job->began_afresh)
        buffer_puts(&text, " The model that init names is of release 0.1.0, so this one began afresh.");
    json_t *summary = text.failed ? NULL : json_string(text.data);
    buffer_free(&text);
    return summary;
}
