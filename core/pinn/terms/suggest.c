#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/terms/runs.h"
#include "core/pinn/terms/terms.h"

// Penalties in deviance, beside 2 log(candidates) a term. A law that is right gets a suggestion once in 200 fits.
#define PENALTY_TERM 3.0
#define PENALTY_UNUSUAL 7.0
#define PENALTY_SENSOR 1.0 // an offset can do just what freeing a condition does, but adds an unknown
#define PENALTY_ENTRY 5.0  // once one term is sure, others that matter should not be left for another round

#define NOVELTY 1e-5      // a term that is more like the others than this would leave none of them a meaning
#define LOOSENS 25.0      // the factor on an unknown's variance, from freeing a phase, that the user must be told of
#define CURE 0.6          // of a poor fit's misfit: what a suggestion must bring it below
#define FORCED_CURE 0.2   // the same under a force that explains nothing, in deviance for each row
#define PENALTY_DRIVE 6.0 // times log(measurements): for three unknowns, and for choosing among all frequencies
#define MATTERS 3.0       // standard errors that a suggestion must move an unknown by to make the law incomplete
// Of the data's spread.
#define LINEAR_MISFIT 0.1 // up to which the curve that obeys the equations tells all that a force could
#define FAR_MISFIT 0.5    // beyond which it tells nothing
enum { LARGEST = 3, MOST_FITS = 3, MOST_SUGGESTIONS = 3, MOST_DRIVEN = 2, LEAST_FREEDOM = 8 };

typedef struct {
    const PinnFit *fit;
    PinnSuggestions *suggestions;
    bool noise_explains, force_stands;
    bool is_mended; // a suggestion leaves little of the misfit
    TermSearch search;
    double gains[MOST_SUGGESTIONS];
} Advice;

typedef struct {
    int unknown, run; // the one that a change moves furthest, or PINN_NONE
    double before, after, deviations;
} Move;

static double value_after(const Trial *trial, const Regression *regression, int unknown, int run) {
    int parameter = pinn_parameter(trial->point.problem, unknown, run);
    return trial->point.parameters[parameter] + regression->changes[parameter];
}

// A noise model may have widened the fit's errors to excuse what the change explains, so the smaller error counts.
static Move largest_move(const PinnFit *fit, const Trial *trial, const Regression *regression) {
    const PinnProblem *problem = fit->problem;
    Move largest = {.unknown = PINN_NONE};
    for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
        PinnRole role = problem->unknowns[unknown].role;
        int same = pinn_problem_find_unknown(trial->point.problem, problem->unknowns[unknown].name);
        for (int run = 0; (role == PINN_DECLARED || role == PINN_COEFFICIENT) && run < problem->run_count; run++) {
            const PinnEstimate *before = &fit->estimates[pinn_parameter(problem, unknown, run)];
            double variance = regression->variances[pinn_parameter(trial->point.problem, same, run)];
            Move move = {.unknown = unknown,
                         .run = run,
                         .before = before->value,
                         .after = value_after(trial, regression, same, run)};
            move.deviations = fabs(move.after - move.before) / fmin(before->error, sqrt(variance));
            largest = move.deviations > largest.deviations && !before->undetermined ? move : largest;
        }
    }
    return largest;
}

static void say_move(Buffer *text, const PinnProblem *problem, const Move *move) {
    if (move->unknown == PINN_NONE || move->deviations <= MATTERS) {
        buffer_puts(text, " It follows the data better, and moves no unknown by more than three standard errors.");
        return;
    }
    const PinnUnknown *unknown = &problem->unknowns[move->unknown];
    int digits = (int)CLAMP(3 + log10(fabs(move->before) / fabs(move->after - move->before)), 3, 12);
    if (unknown->role == PINN_COEFFICIENT)
        buffer_printf(text, " That moves the coefficient of %s", problem->source.terms[unknown->index].formula);
    else
        buffer_printf(text, " That moves %s", unknown->name);
    buffer_printf(text, " from %.*g to %.*g, by %.0f standard errors.", digits, move->before, digits, move->after,
                  move->deviations);
}

// Takes the text, and keeps the list in order of gain.
static bool add_suggestion(Advice *advice, Buffer *text, const PinnSource *source, const Move *move, double gain) {
    PinnSuggestions *list = advice->suggestions;
    say_move(text, advice->fit->problem, move);
    PinnSuggestion suggestion = {.summary = text->failed ? NULL : arena_string(&list->arena, text->data, text->size)};
    buffer_free(text);
    if (!suggestion.summary || !pinn_source_copy(source, &list->arena, &suggestion.source))
        return false;
    int place = list->count++;
    for (; place > 0 && advice->gains[place - 1] < gain; place--) {
        list->items[place] = list->items[place - 1];
        advice->gains[place] = advice->gains[place - 1];
    }
    list->items[place] = suggestion;
    advice->gains[place] = gain;
    if (move->deviations > MATTERS && (place == 0 || !list->incomplete))
        list->incomplete = suggestion.summary;
    return true;
}

static void say_equation(Buffer *text, const PinnProblem *problem, int equation) {
    if (problem->state_count > 1)
        buffer_printf(text, " to equation %d", equation + 1);
    else
        buffer_puts(text, " to the equation");
}

static void say_change(Buffer *text, const PinnProblem *problem, const Candidate *it, const char *name) {
    const char *verb = text->size ? "; " : "";
    if (it->kind == CANDIDATE_CONDITION)
        buffer_printf(text, "%sdrop the condition %s, which the data contradict", verb, it->formula);
    else if (it->kind == CANDIDATE_PHASE)
        buffer_printf(text, "%sgive the drive %s a phase, as the unknown %s", verb, it->formula, name);
    else {

        buffer_printf(text, "%sadd %s", verb, name);
        if (strcmp(it->formula, "1") != 0)
            buffer_printf(text, "*%s", it->formula);
        if (it->meaning)
            buffer_printf(text, " (%s)", it->meaning);
        if (it->kind == CANDIDATE_SENSOR)
            buffer_printf(text, " to what the sensor of %s reads", problem->observables[it->target].name);
        else
            say_equation(text, problem, it->target);
    }
}

// Of an unknown that the source has just been given, in a list that is the caller's own.
static void set_guess(const PinnSource *source, size_t unknown, double value, int digits) {
    char text[32];
    text_format(text, sizeof text, "%.*g", digits, value);
    ((PinnUnknownSource *)source->unknowns)[unknown].guess = strtod(text, NULL);
}

static bool suggest_trial(Advice *advice, Trial *trial, double gain) {
    Arena arena = {0};
    const PinnProblem *problem = advice->fit->problem;
    const Regression *regression = trial_regression(trial);
    const char *names[SUBSET_MAX_SIZE];
    PinnSource source = problem->source;
    Amendment amendment = {.problem = problem,
                           .candidates = advice->search.candidates,
                           .chosen = trial->subset.members,
                           .count = trial->subset.size,
                           .drops_conditions = true};
    bool ok = regression && amend_source(&amendment, &source, names, &arena);
    Buffer text = {0};
    size_t added = problem->source.unknown_count;
    for (int i = 0; ok && i < trial->subset.size; i++) {
        say_change(&text, problem, &amendment.candidates->items[trial->subset.members[i]], names[i]);
        if (names[i])
            set_guess(&source, added++, value_after(trial, regression, trial->unknowns[i], 0), 3);
    }
    if (ok) {
        buffer_puts(&text, ".");
        if (!text.failed)
            text.data[0] += 'A' - 'a';
        Move move = largest_move(advice->fit, trial, regression);
        ok = add_suggestion(advice, &text, &source, &move, gain);
    }
    arena_free(&arena);
    return ok;
}

// Whether an unknown's error rests on the phase being zero, as a frequency's does when the clock is far from zero.
static bool loosens(const PinnFit *fit, Trial *trial) {
    const Regression *regression = trial_is_fitted(trial) ? trial_regression(trial) : NULL;
    for (int unknown = 0; regression && unknown < (int)fit->problem->source.unknown_count; unknown++)
        if (regression->variances[pinn_parameter(trial->point.problem, unknown, 0)] >
            LOOSENS * pow(fit->estimates[pinn_parameter(fit->problem, unknown, 0)].error, 2))
            return true;
    return false;
}

// A drive that is far out of phase leaves a fit from which no short step leads to the right one, so this searches anew.
static bool try_phases(Advice *advice, Trial *trial, bool *is_owed) {
    TermSearch *search = &advice->search;
    const PinnRun *run = &advice->fit->problem->runs[0];
    Subset phases = {0};
    double coefficients[SUBSET_MAX_SIZE];
    for (int i = 0; i < search->candidates->count && phases.size < LARGEST; i++)
        if (search->candidates->items[i].kind == CANDIDATE_PHASE &&
            isfinite(subset_score(&trial->scores, &(Subset){.size = 1, .members = {i}}, NULL))) {
            coefficients[phases.size] = NAN;
            phases.members[phases.size++] = i;
        }
    bool is_late = fmin(fabs(run->start), fabs(run->end)) > run->end - run->start;
    if (phases.size == 0 || !(is_late || study_finds_pattern(trial->study)))
        return true;
    Trial fresh;
    TrialStart start = {.coefficients = coefficients, .effort = is_late ? PINN_THOROUGH : PINN_QUICK, .is_fresh = true};
    bool ok = trial_fit(search, &phases, &start, &fresh) && trial_screen(search, &fresh);
    bool is_better = fresh.subset.score < trial->subset.score;
    *is_owed = ok && !is_better && is_late && loosens(advice->fit, &fresh);
    if (ok && (is_better || *is_owed)) {
        trial_free(trial);
        trial_move(trial, &fresh);
    } else
        trial_free(&fresh);
    return ok;
}

// Where the law is far from the data, nearly any term gains something. It is only advice if it goes a long way.
static bool cures(const Advice *advice, const Trial *trial, double misfit, double gain) {
    if (trial->forced)
        return advice->force_stands || gain > FORCED_CURE * trial->forced->regression.rows;
    return misfit < LINEAR_MISFIT || advice->noise_explains || study_misfit(trial->study) < CURE * misfit;
}

static bool suggest_terms(Advice *advice, const Trial *base, double misfit) {
    TermSearch *search = &advice->search;
    Trial trial = *base;
    search->tried_count = 0;
    bool ok = trial_screen(search, &trial), is_owed = false;
    double before = trial.subset.score;
    if (ok && isfinite(before) && !base->forced)
        ok = try_phases(advice, &trial, &is_owed);
    if (ok && isfinite(before) && !is_owed && (base->forced || trial.subset.size > 0 || misfit < FAR_MISFIT))
        ok = search_descend(search, &trial);
    if (ok && trial.subset.size > 0 && cures(advice, &trial, misfit, before - trial.subset.score)) {
        ok = suggest_trial(advice, &trial, before - trial.subset.score);
        advice->is_mended =
            misfit < LINEAR_MISFIT ||
            (trial.study && (!study_finds_pattern(trial.study) || study_misfit(trial.study) < CURE * CURE * misfit));
    }
    trial_free(&trial);
    return ok;
}

static bool suggest_per_run(Advice *advice, const Trial *base) {
    const PinnProblem *problem = advice->fit->problem;
    int unknown;
    double gain;
    if (!runs_screen(base, &unknown, &gain))
        return false;
    if (unknown == PINN_NONE)
        return true;
    Arena arena = {0};
    PinnSource source = problem->source;
    Trial trial = {0};
    bool ok =
        pinn_source_make_per_run(&source, unknown, &arena) && trial_fit_source(&advice->search, &source, base, &trial);
    const Regression *regression = ok && trial_is_fitted(&trial) ? trial_regression(&trial) : NULL;
    if (regression && runs_disagree(&trial, regression, unknown)) {
        Buffer text = {0};
        buffer_printf(&text, "Make %s per_run: the runs disagree about it by more than their errors.",
                      problem->unknowns[unknown].name);
        Move move = largest_move(advice->fit, &trial, regression);
        ok = add_suggestion(advice, &text, &source, &move, gain);
    }
    trial_free(&trial);
    arena_free(&arena);
    return ok;
}

// A drive has no column to test, since its frequency is unknown. And the fit without it may have locked on to it, so
// the law with one is fitted afresh.
static bool suggest_drive(Advice *advice, const NoiseStudy *without, int equation) {
    Arena arena = {0};
    const PinnProblem *problem = advice->fit->problem;
    PinnSource source = problem->source;
    Trial trial = {0};
    const char *drive = amend_with_drive(problem, equation, &source, &arena);
    bool ok = drive && trial_fit_source(&advice->search, &source, NULL, &trial);
    const Regression *regression = ok && trial_is_fitted(&trial) ? trial_regression(&trial) : NULL;
    double gain =
        regression ? study_likelihood(without) - study_likelihood(trial.study) - PENALTY_DRIVE * log(regression->rows)
                   : 0;
    if (regression && gain > 0 && cures(advice, &trial, study_misfit(without), gain)) {
        for (size_t i = problem->source.unknown_count; i < source.unknown_count; i++)
            set_guess(&source, i, value_after(&trial, regression, (int)i, 0), 6);
        Buffer text = {0};
        buffer_printf(&text, "Add %s (a periodic drive)", drive);
        say_equation(&text, problem, equation);
        buffer_puts(&text, ".");
        Move move = largest_move(advice->fit, &trial, regression);
        ok = add_suggestion(advice, &text, &source, &move, gain);
    }
    trial_free(&trial);
    arena_free(&arena);
    return ok;
}

// A drive leaves a pattern that no noise has, or else the fit takes it for a swing without damping.
static bool suggest_drives(Advice *advice, NoiseStudy *study, double misfit) {
    const PinnProblem *problem = advice->fit->problem;
    int before = advice->suggestions->count;
    if (!study->is_linearised || !study_finds_pattern(study) || study->point.priors || problem->run_count > 1 ||
        problem->state_count > MOST_DRIVEN)
        return true;
    bool is_suspect = study->pattern != PATTERN_NONE || (misfit < FAR_MISFIT && study_swings_on(study));
    if (!is_suspect || !study_misfit_is_slow(study) || advice->is_mended)
        return true;
    advice->search.base = study->point;
    bool ok = study_solve_best(study);
    for (int equation = 0; ok && equation < problem->state_count && advice->suggestions->count == before; equation++)
        ok = suggest_drive(advice, study, equation);
    return ok;
}

static bool suggest_from(Advice *advice, const Trial *base, double misfit) {
    advice->search.base = base->point;
    return suggest_terms(advice, base, misfit) && suggest_per_run(advice, base);
}

// The curve that obeys the equations is asked first. Where it is far from the data, the smoother knows more.
static bool advise(Advice *advice, NoiseStudy *study) {
    double misfit = study->is_linearised ? study_misfit(study) : INFINITY;
    Trial exact = {.point = study->point, .fit = study->exact, .study = study, .is_borrowed = true};
    if (study->is_linearised && !suggest_from(advice, &exact, misfit))
        return false;
    if (!suggest_drives(advice, study, misfit))
        return false;
    if (advice->suggestions->count > 0 || !study->forced || misfit < LINEAR_MISFIT)
        return true;
    return suggest_from(advice, &(Trial){.point = study->forced->point, .forced = study->forced, .is_borrowed = true},
                        misfit);
}

static double penalty(const TermSearch *search, const Candidate *it) {
    return 2 * log(search->candidates->count) + PENALTY_TERM + (it->is_unusual ? PENALTY_UNUSUAL : 0) +
           (it->kind == CANDIDATE_SENSOR ? PENALTY_SENSOR : 0);
}

// An unusual term of an equation is only offered alone. With others it can cancel into nearly any small distortion, and
// would take the unknowns' meaning with it.
static double clash(const Candidate *it, const Candidate *other) {
    (void)other;
    return it->is_unusual && it->kind == CANDIDATE_TERM ? INFINITY : 0;
}

bool pinn_suggest(const PinnFit *fit, const PinnNoise *noise, PinnSuggestions *suggestions, Error *error) {
    *suggestions = (PinnSuggestions){0};
    if (!noise->study || fit->degrees_of_freedom < LEAST_FREEDOM || work_is_cut_short(fit->work))
        return true;
    Candidates candidates;
    Advice advice = {.fit = fit,
                     .suggestions = suggestions,
                     .noise_explains = noise->explains,
                     .force_stands = noise->forces != NULL,
                     .search = {.candidates = &candidates,
                                .penalty = penalty,
                                .clash = clash,
                                .entry = PENALTY_ENTRY,
                                .largest = LARGEST,
                                .novelty = NOVELTY,
                                .most_fits = MOST_FITS,
                                .is_frugal = true,
                                .error = error}};
    Arena *arena = &advice.search.arena;
    suggestions->items = ARENA_NEW(&suggestions->arena, PinnSuggestion, MOST_SUGGESTIONS);
    bool ok = suggestions->items && candidates_for_suggestions(fit->problem, arena, &candidates);
    ok = ok && advise(&advice, noise->study);
    search_free(&advice.search);
    return ok || FAIL_NO_MEMORY(error);
}

void pinn_suggestions_free(PinnSuggestions *suggestions) {
    arena_free(&suggestions->arena);
    *suggestions = (PinnSuggestions){0};
}
