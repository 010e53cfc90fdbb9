#include "core/pinn/terms/blanks.h"

#include <math.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/numbers.h"
#include "core/pinn/terms/search.h"

// What a term must gain on the smoothed data, for each start in turn. The smoother's bias is no noise, so the first is
// far above chance.
static const double START_PENALTIES[] = {25, 8, 60, 2};

#define NOVELTY 1e-8       // the columns are only good to 1e-4
#define CHANCE_GAIN 2.0    // of a term that means nothing, as Akaike's criterion has it
#define CLEAR_PATTERN 20.0 // what it gains over white noise
#define CLOSE_MISFIT 0.3   // of the data's spread
#define ALIKE 6.0          // in score: the truth lies this far behind another law less than once in a hundred fits
#define AT_THE_NOISE 1.5   // times the chi2 that the data's scatter accounts for: no other start can do much better
// Over a modest range, any two of x, x^3 and sin(x) make the same curve, and the data cannot choose. The polynomial is
// the usual way to write it. A pendulum on a spring is still common enough to be listed beside it.
#define SINE_AND_LINE 3.0
#define SINE_AND_CUBE 10.0
#define FAR_FETCHED 8.0 // the sine of another state than the equation's own
#define RARE_SHAPE 14.0 // so that one does not rival a usual term by chance
#define SINE_ALONE 1.0  // breaks the tie with x in a small swing
enum { TERMS_PER_EQUATION = 6, FITS_PER_START = 8, PASSES = 2 };

typedef struct {
    PinnProblem *problem;
    const SmoothedData *data;
    TermSearch search;
    bool is_confirmed;  // two starts have led to the best law, and it is close to the data
    int place;          // in the ranking on the smoothed data, of the subsets to start from
    Evidence *evidence; // [state_count], of the equations with a blank
} Hunt;

// Declared unknowns without a guess are matched from 1.
static bool gather_evidence(Hunt *hunt) {
    TermSearch *search = &hunt->search;
    PinnProblem *all = search->all;
    double *parameters = ARENA_NEW(&search->arena, double, all->parameter_count);
    hunt->evidence = ARENA_NEW(&search->arena, Evidence, all->state_count);
    if (search->arena.failed)
        return false;
    for (int run = 0; run < all->run_count; run++)
        for (int unknown = 0; unknown < (int)all->source.unknown_count; unknown++)
            parameters[pinn_parameter(all, unknown, run)] =
                isnan(all->unknowns[unknown].guess) ? 1 : all->unknowns[unknown].guess;
    WeakForm form = {
        .problem = all, .parameters = parameters, .unknowns = search->unknowns, .count = search->candidates->count};
    for (form.equation = 0; form.equation < all->state_count; form.equation++)
        if (all->has_blank[form.equation] &&
            !smoothed_evidence(hunt->data, &form, &search->arena, &hunt->evidence[form.equation]))
            return false;
    return true;
}

typedef struct {
    Subset subset;
    double coefficients[SUBSET_MAX_SIZE];
    bool is_matched; // else some coefficients are NAN
} Start;

static void start_add(Start *start, int member, double coefficient) {
    int place = start->subset.size;
    if (place == SUBSET_MAX_SIZE)
        return;
    for (start->subset.size++; place > 0 && start->subset.members[place - 1] > member; place--) {
        start->subset.members[place] = start->subset.members[place - 1];
        start->coefficients[place] = start->coefficients[place - 1];
    }
    start->subset.members[place] = member;
    start->coefficients[place] = coefficient;
}

// Where the data do not show the states, the start is a linear law.
static bool match_equation(const Hunt *hunt, int equation, const double *penalties, Start *start) {
    const Candidates *candidates = hunt->search.candidates;
    if (hunt->evidence[equation].freedom == 0) {
        start->is_matched = false;
        for (int i = 0; i < candidates->count; i++)
            if (candidates->items[i].target == equation && candidates->items[i].power == 1)
                start_add(start, i, NAN);
        return true;
    }
    Ranking ranking;
    double coefficients[SUBSET_MAX_SIZE];
    SubsetSearch scores = {.count = candidates->count,
                           .model_count = 1,
                           .models = &hunt->evidence[equation],
                           .penalties = penalties,
                           .clashes = hunt->search.clashes,
                           .largest = TERMS_PER_EQUATION};
    if (!subsets_rank(&scores, &ranking))
        return false;
    const Subset *best = &ranking.items[MIN(hunt->place + (ranking.items[0].size == 0), ranking.count - 1)];
    subset_score(&scores, best, coefficients);
    for (int i = 0; i < best->size; i++)
        start_add(start, best->members[i], coefficients[i]);
    return true;
}

static bool match(Hunt *hunt, double penalty, Start *start) {
    int count = hunt->search.candidates->count;
    double *penalties = ARENA_NEW(&hunt->search.arena, double, count);
    for (int i = 0; penalties && i < count; i++)
        penalties[i] = penalty;
    *start = (Start){.is_matched = true};
    for (int equation = 0; penalties && equation < hunt->problem->state_count; equation++)
        if (hunt->problem->has_blank[equation] && !match_equation(hunt, equation, penalties, start))
            return false;
    return penalties != NULL;
}

static bool descend_from(Hunt *hunt, const Start *start, Trial *best) {
    TermSearch *search = &hunt->search;
    Trial trial;
    bool is_whole = start->is_matched && hunt->problem->unknown_count == 0;
    TrialStart from = {.coefficients = start->coefficients,
                       .curves = hunt->data->curves,
                       .effort = is_whole ? PINN_WARM : PINN_QUICK,
                       .is_fresh = true};
    search->tried_count = 0;
    bool ok = trial_fit(search, &start->subset, &from, &trial) && trial_screen(search, &trial) &&
              (!isfinite(trial.subset.score) || search_descend(search, &trial));
    hunt->is_confirmed = isfinite(trial.subset.score) && subset_equals(&trial.subset, &best->subset) &&
                         study_misfit(trial.study) < CLOSE_MISFIT;
    if (ok && trial.fit && (!best->fit || trial.subset.score < best->subset.score)) {
        trial_free(best);
        trial_move(best, &trial);
    } else
        trial_free(&trial);
    return ok;
}

static bool is_at_the_noise(const Hunt *hunt, const Trial *trial) {
    return isfinite(trial->subset.score) &&
           (trial->fit->chi2 < AT_THE_NOISE * smoothed_chi2(hunt->data, hunt->problem) ||
            !study_finds_pattern(trial->study));
}

// A law with the same terms and more always fits as well, and is no rival.
static const Subset *find_rival(const Trial *best) {
    for (int i = 0; i < best->ranking.count; i++) {
        const Subset *other = &best->ranking.items[i];
        if (!subset_contains(other, &best->subset) && other->score < best->subset.score + ALIKE)
            return other;
    }
    return NULL;
}

// A pattern in the residuals may be noise, or the part of the law that no few terms can write. It is the law's if more
// terms, at next to no cost, leave white noise that is as likely. Then they are the rival. False without memory.
static bool find_longer_rival(const Trial *best, Subset *rival) {
    Arena arena = {0};
    Ranking ranking = {0};
    int count = best->scores.count;
    double *penalties = ARENA_NEW(&arena, double, count);
    for (int i = 0; penalties && i < count; i++)
        penalties[i] = CHANCE_GAIN;
    SubsetSearch cheap = {.count = count,
                          .model_count = best->scores.model_count,
                          .models = best->scores.models,
                          .penalties = penalties,
                          .largest = MIN(2 * best->scores.largest, SUBSET_MAX_SIZE)};
    double with_pattern = penalties ? subset_score(&cheap, &best->subset, NULL) : 0;
    cheap.models += best->white_model;
    cheap.model_count = 1;
    bool ok = penalties && subsets_rank(&cheap, &ranking);
    bool is_due = ok && subset_score(&cheap, &best->subset, NULL) > with_pattern + CLEAR_PATTERN;
    *rival = is_due && ranking.items[0].score < with_pattern ? ranking.items[0] : (Subset){0};
    arena_free(&arena);
    return ok;
}

// Goes on until a law explains the data and has no rival. While none is even close, later passes take the runners-up on
// the smoothed data.
static bool hunt_for_terms(Hunt *hunt, Trial *best) {
    Start starts[PASSES * COUNT_OF(START_PENALTIES)];
    if (!gather_evidence(hunt))
        return false;
    for (size_t i = 0; i < COUNT_OF(starts) && !(best->fit && work_is_cut_short(hunt->search.base.work)); i++) {
        hunt->place = (int)(i / COUNT_OF(START_PENALTIES));
        if (!match(hunt, START_PENALTIES[i % COUNT_OF(START_PENALTIES)], &starts[i]))
            return false;
        bool is_new = true;
        for (size_t j = 0; j < i; j++)
            is_new &= !subset_equals(&starts[j].subset, &starts[i].subset);
        if (is_new && !descend_from(hunt, &starts[i], best))
            return false;
        if (!best->fit || !isfinite(best->subset.score))
            continue;
        bool has_had_a_pass = i + 1 >= COUNT_OF(START_PENALTIES);
        if (hunt->is_confirmed || (has_had_a_pass ? study_misfit(best->study) < CLOSE_MISFIT
                                                  : is_at_the_noise(hunt, best) && !find_rival(best)))
            break;
    }
    return true;
}

static void say_terms(Buffer *text, const Hunt *hunt, const Subset *subset) {
    const char *separator = "";
    for (int equation = 0; equation < hunt->problem->state_count; equation++) {
        for (int i = 0; i < subset->size; i++) {
            const Candidate *it = &hunt->search.candidates->items[subset->members[i]];
            if (it->target == equation) {
                buffer_printf(text, "%s%s", separator, it->formula);
                separator = ", ";
            }
        }
        separator = *separator ? "; " : "";
    }
    buffer_puts(text, subset->size == 0 ? "none" : "");
}

static bool report_rival(const Hunt *hunt, const Trial *best, const Subset *rival, PinnDiscovery *discovery) {
    Buffer text = {0};
    buffer_puts(&text, "Two sets of terms fit alike: {");
    say_terms(&text, hunt, &best->subset);
    buffer_puts(&text, "} and {");
    say_terms(&text, hunt, rival);
    buffer_puts(&text, "}. Write the one that the physics allows, or measure over a wider range or with less noise.");
    discovery->ambiguous = text.failed ? NULL : arena_string(&discovery->arena, text.data, text.size);
    buffer_free(&text);
    PinnTerm *terms = ARENA_NEW(&discovery->arena, PinnTerm, rival->size);
    for (int i = 0; terms && i < rival->size; i++) {
        const Candidate *it = &hunt->search.candidates->items[rival->members[i]];
        terms[i] = (PinnTerm){.equation = it->target,
                              .formula = arena_string(&discovery->arena, it->formula, strlen(it->formula))};
    }
    discovery->rivals = terms;
    discovery->rival_count = rival->size;
    return discovery->ambiguous && !discovery->arena.failed;
}

// A shape with a rough scale is no law, nor is a sine or a shape beside two more terms in its state. They only stand
// for a curve that no candidate writes.
static bool is_series(const Candidates *candidates, const Subset *subset) {
    for (int i = 0; i < subset->size; i++) {
        const Candidate *it = &candidates->items[subset->members[i]];
        int others = 0;
        for (int j = 0; j < subset->size && (it->power == SINE || it->power == SHAPE); j++) {
            const Candidate *other = &candidates->items[subset->members[j]];
            others += j != i && candidate_is_in_series(other, it->target, it->factor) &&
                      (it->power == SHAPE || other->power != CONSTANT);
        }
        if (others >= 2 || it->power == SCALED_SHAPE)
            return true;
    }
    return false;
}

// Takes the problem from the best trial, and fits it to the job's tolerance.
static PinnFit *conclude(const Hunt *hunt, Trial *best, const PinnFitOptions *options, PinnDiscovery *discovery,
                         Error *error) {
    const Subset *rival = isfinite(best->subset.score) ? find_rival(best) : NULL;
    Subset longer = {0};
    if (!rival && isfinite(best->subset.score) && !find_longer_rival(best, &longer))
        return NULL;
    rival = longer.size > 0 ? &longer : rival;
    if (rival && !report_rival(hunt, best, rival, discovery))
        return NULL;
    if (is_series(hunt->search.candidates, &best->subset))
        discovery->ambiguous = "The terms found only approximate a curve that none of them writes, and other series "
                               "would do as well. Offer its formula in candidates, or learn it as one of functions.";
    if (!isfinite(best->subset.score))
        discovery->misfit =
            "No set of the terms on offer could be fitted to the data, so the law found is only a first "
            "try. Write the part of the law that you know, or offer other terms in candidates.";
    PinnFitOptions last = *options;
    last.effort = PINN_WARM;
    last.from = best->fit;
    last.curves = NULL;
    last.parameters = best->fit->parameters;
    discovery->problem = best->point.problem;
    best->point.problem = NULL;
    return pinn_fit(discovery->problem, &last, error);
}

// With more candidates than measurements, or than a problem may have, nothing can be tested.
static PinnFit *give_up(PinnProblem *problem, const PinnFitOptions *options, PinnDiscovery *discovery, Error *error) {
    discovery->misfit = "There are too few measurements to choose among the terms that ? may stand for, or too many "
                        "terms. Write more of the law, or measure more.";
    discovery->problem = pinn_problem_derive(problem, &problem->source, error);
    return discovery->problem ? pinn_fit(discovery->problem, options, error) : NULL;
}

// Each term pays by Schwarz's criterion, and for being chosen among so many.
static double penalty_of(const TermSearch *search, const Candidate *it) {
    int usual = 0;
    while (usual < search->candidates->count && search->candidates->items[usual].power > SHAPE)
        usual++;
    double penalty = log((double)pinn_problem_measurements(search->base.problem)) + 2 * log(usual);
    if (it->power == SINE)
        return penalty + (it->is_unusual ? FAR_FETCHED : SINE_ALONE);
    return penalty + (it->power <= SHAPE ? RARE_SHAPE : 0);
}

static double clash_of(const Candidate *it, const Candidate *other) {
    if (it->power != SINE || other->target != it->target || other->factor != it->factor)
        return 0;
    return other->power == 1 ? SINE_AND_LINE : other->power == 3 ? SINE_AND_CUBE : 0;
}

// A polynomial follows any curve over the range visited. So the search goes on from it, with rarer shapes on offer.
static bool try_shapes(Hunt *hunt, Candidates *candidates, Trial *best) {
    TermSearch *search = &hunt->search;
    Candidates usual = *candidates;
    if (!isfinite(best->subset.score) || work_is_cut_short(search->base.work))
        return true;
    if (!candidates_add_shapes(hunt->problem, best->subset.members, best->subset.size, &search->arena, candidates))
        return false;
    if (candidates->count == usual.count)
        return true;
    if (!search_list_all(search))
        return false;
    Trial before = *best;
    search->tried_count = 0;
    if (!trial_screen(search, best))
        return false;
    if (isfinite(best->subset.score))
        return search_descend(search, best);
    before.arena = best->arena; // a shape overflows along this curve, or passes a limit
    *best = before;
    return true;
}

PinnFit *blanks_fill(PinnProblem *problem, const SmoothedData *data, const PinnFitOptions *options,
                     PinnDiscovery *discovery, Error *error) {
    Candidates candidates;
    Hunt hunt = {.problem = problem,
                 .data = data,
                 .search = {.base = {.problem = problem, .work = options->work},
                            .candidates = &candidates,
                            .penalty = penalty_of,
                            .clash = clash_of,
                            .novelty = NOVELTY,
                            .most_fits = FITS_PER_START,
                            .error = error}};
    TermSearch *search = &hunt.search;
    search->base.parameters = ARENA_NEW(&search->arena, double, problem->parameter_count);
    for (int equation = 0; equation < problem->state_count; equation++)
        search->largest = MIN(search->largest + problem->has_blank[equation] * TERMS_PER_EQUATION, SUBSET_MAX_SIZE);
    bool ok = candidates_for_blanks(problem, &search->arena, &candidates);

    Trial best = {.subset.score = INFINITY};
    PinnFit *fit = NULL;
    if (ok && search_list_all(search) && (!search->all || hunt_for_terms(&hunt, &best)) &&
        try_shapes(&hunt, &candidates, &best))
        fit =
            best.fit ? conclude(&hunt, &best, options, discovery, error) : give_up(problem, options, discovery, error);
    trial_free(&best);
    search_free(search);
    if (!fit)
        (void)FAIL_NO_MEMORY(error);
    return fit;
}
