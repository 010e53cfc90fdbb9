#include "core/pinn/terms/candidates.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

enum {
    MOST_SUGGESTED_TERMS = 100, // in all equations; products of several states go first, from the highest degree
    MOST_BLANK_TERMS = 600,
    MOST_SHAPES = 100,
    MOST_SENSORS = 8,
    MOST_CONDITIONS = 12,
    MOST_PHASES = 12,
    DEGREE = 3,
    TEXT_BYTES = 512,
};

// A state, one of its lower derivatives, or an input.
typedef struct {
    const char *text;
    int state; // PINN_NONE for an input
    int order;
} Factor;

typedef struct {
    PinnProblem *problem;
    Arena *arena;
    Buffer list; // of Candidate
    Factor *factors;
    int factor_count;
    CandidateKind kind; // of the terms being listed
    int equation;
} Library;

__attribute__((format(printf, 2, 3))) static const char *text_of(Arena *arena, const char *format, ...) {
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = arena_string(arena, text, strlen(text));
    return kept ? kept : "";
}

static void add(Library *library, Candidate candidate) {
    buffer_append(&library->list, &candidate, sizeof candidate);
}

static int listed(const Library *library) {
    return (int)(library->list.size / sizeof(Candidate));
}

static void add_term(Library *library, Candidate term) {
    term.kind = library->kind;
    term.target = library->equation;
    term.is_unusual = term.meaning == NULL;
    add(library, term);
}

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

// "(x - rest)" where an equation measures the state from somewhere, so that new terms vanish there too.
static const char *centred(const PinnProblem *problem, const char *state, Arena *arena) {
    size_t length = strlen(state);
    for (size_t i = 0; i < problem->source.equation_count; i++)
        for (const char *open = problem->source.equations[i]; (open = strchr(open, '(')); open++) {
            char words[2][TEXT_BYTES / 8], sign = 0;
            int end = 0;
            if (sscanf(open, "( %63[^-+*/^() ] %c %63[^-+*/^() ] )%n", words[0], &sign, words[1], &end) != 3 || !end)
                continue;
            int own = strncmp(words[0], state, length + 1) == 0 ? 0 : strcmp(words[1], state) == 0 ? 1 : PINN_NONE;
            if (own == PINN_NONE || (sign != '-' && sign != '+'))
                continue;
            bool is_fixed = !strchr(words[1 - own], '\'') && strcmp(words[1 - own], "t") != 0;
            for (int other = 0; other < problem->state_count; other++)
                is_fixed &= strcmp(problem->states[other].name, words[1 - own]) != 0;
            if (is_fixed)
                return text_of(arena, "(%s %c %s)", state, sign, words[1 - own]);
        }
    return state;
}

static bool list_factors(Library *library, bool centres) {
    const PinnProblem *problem = library->problem;
    library->factors = ARENA_NEW(library->arena, Factor, pinn_problem_freedom(problem) + problem->input_count);
    if (!library->factors)
        return false;
    for (int state = 0; state < problem->state_count; state++)
        for (int order = 0; order < problem->states[state].order; order++) {
            const char *name = problem->states[state].name;
            const char *text = order > 0 ? text_of(library->arena, "%s%.*s", name, order, "''''''''''''''''")
                               : centres ? centred(problem, name, library->arena)
                                         : name;
            library->factors[library->factor_count++] = (Factor){.text = text, .state = state, .order = order};
        }
    for (int input = 0; input < problem->input_count; input++)
        library->factors[library->factor_count++] =
            (Factor){.text = problem->source.inputs[input].name, .state = PINN_NONE};
    return true;
}

// The state whose highest derivative an equation has; the first, if it has several.
static int state_of_equation(PinnProblem *problem, int equation) {
    for (int i = 0; i < problem->state_count; i++) {
        int state = (equation + i) % problem->state_count;
        VariableRange highest = one_variable(pinn_state_variable(problem, state, problem->states[state].order));
        if (expression_depends(&problem->pool, problem->residuals[equation], highest))
            return state;
    }
    return equation;
}

// chosen: [degree], ascending.
static void add_product(Library *library, const int *chosen, int degree, bool is_own) {
    static const char *const STEMS[] = {"linear", "square", "cubic"};
    const Factor *first = &library->factors[chosen[0]];
    const char *formula = "", *meaning = NULL;
    for (int i = 0, power = 1; i < degree; i++, power++) {
        if (i + 1 < degree && chosen[i + 1] == chosen[i])
            continue;
        formula = text_of(library->arena, power > 1 ? "%s%s%s^%d" : "%s%s%s", formula, *formula ? "*" : "",
                          library->factors[chosen[i]].text, power);
        power = 0;
    }
    bool is_power = chosen[0] == chosen[degree - 1];
    if (degree == 1)
        meaning = !is_own ? "a coupling" : first->order == 1 ? "viscous damping" : "a linear term";
    else if (is_power && is_own && first->order == 0)
        meaning = "a departure from linearity";
    add_term(library, (Candidate){.formula = formula,
                                  .stem = is_power ? STEMS[degree - 1] : "mixed",
                                  .meaning = meaning,
                                  .factor = chosen[0],
                                  .power = is_power ? degree : 0});
}

// Extends a product by each factor from its last on. Products of the state's own factors have any degree.
static void add_products(Library *library, int *chosen, int degree, int state, int mixed_degree) {
    for (int factor = degree > 0 ? chosen[degree - 1] : 0; factor < library->factor_count; factor++) {
        chosen[degree] = factor;
        bool is_own = true;
        for (int i = 0; i <= degree; i++)
            is_own &= library->factors[chosen[i]].state == state;
        if (!is_own && degree + 1 > mixed_degree)
            continue;
        add_product(library, chosen, degree + 1, is_own);
        if (degree + 1 < DEGREE)
            add_products(library, chosen, degree + 1, state, mixed_degree);
    }
}

static void add_mechanics(Library *library, const Factor *place, const Factor *slope, bool is_own) {
    Arena *arena = library->arena;
    add_term(library, (Candidate){.formula = text_of(arena, "%s*abs(%s)", slope->text, slope->text),
                                  .stem = "drag",
                                  .meaning = "air drag"});
    add_term(
        library,
        (Candidate){.formula = text_of(arena, "sign(%s)", slope->text), .stem = "friction", .meaning = "dry friction"});
    const char *sine = text_of(arena, place->text[0] == '(' ? "sin%s" : "sin(%s)", place->text);
    if (library->kind == CANDIDATE_BLANK) {
        add_term(library, (Candidate){.formula = sine,
                                      .stem = "sine",
                                      .meaning = is_own ? "a pendulum's pull" : NULL,
                                      .factor = (int)(place - library->factors),
                                      .power = SINE});
        return;
    }
    // Without its linear part, so that a stiffness keeps its meaning.
    add_term(library, (Candidate){.formula = text_of(arena, "(%s - %s)", sine, place->text), .stem = "sine"});
    add_term(library, (Candidate){.formula = text_of(arena, "%s^5", place->text), .stem = "quintic"});
}

static const char *elapsed(const PinnProblem *problem, Arena *arena) {
    double start = problem->runs[0].start;
    return start == 0 ? "t" : text_of(arena, "(t %c %.10g)", start > 0 ? '-' : '+', fabs(start));
}

static void add_equation(Library *library, int equation, int mixed_degree) {
    PinnProblem *problem = library->problem;
    int state = state_of_equation(problem, equation), chosen[DEGREE];
    library->equation = equation;
    add_term(library, (Candidate){.formula = "1", .stem = "bias", .meaning = "a constant", .power = CONSTANT});
    add_products(library, chosen, 0, state, mixed_degree);
    for (const Factor *factor = library->factors; factor < library->factors + library->factor_count; factor++) {
        bool is_near = factor->state == state || (library->kind == CANDIDATE_BLANK && mixed_degree > 1);
        if (factor->order == 1 && is_near)
            add_mechanics(library, factor - 1, factor, factor->state == state);
    }
    if (library->kind == CANDIDATE_TERM)
        add_term(library, (Candidate){.formula = text_of(library->arena, "%s*%s", elapsed(problem, library->arena),
                                                         centred(problem, problem->states[state].name, library->arena)),
                                      .stem = "ageing"});
    for (int input = 0; input < problem->input_count; input++)
        if (problem->source.inputs[input].between == PINN_SMOOTH)
            add_term(library, (Candidate){.formula = text_of(library->arena, "%s'", problem->source.inputs[input].name),
                                          .stem = "lag",
                                          .meaning = "a delay in the input"});
}

static void add_equations(Library *library, int most) {
    const PinnProblem *problem = library->problem;
    size_t before = library->list.size;
    for (int degree = DEGREE; degree >= 0; degree--) {
        if (pow(library->factor_count, degree) > 6.0 * most) // too many, without listing them
            continue;
        for (int equation = 0; equation < problem->state_count && listed(library) <= most; equation++)
            if (library->kind == CANDIDATE_TERM || problem->has_blank[equation])
                add_equation(library, equation, degree);
        if (listed(library) <= most || (degree == 0 && library->kind == CANDIDATE_BLANK))
            return;
        buffer_truncate(&library->list, before);
    }
}

static bool is_drive(PinnProblem *problem, const char *argument) {
    Expression formula;
    return pinn_problem_formula(problem, argument, &formula, &(Error){0}) &&
           expression_depends(&problem->pool, formula, one_variable(PINN_TIME)) &&
           !expression_depends(&problem->pool, formula, pinn_state_variables(problem));
}

static void add_phases(Library *library, int equation) {
    const char *text = library->problem->source.equations[equation];
    for (const char *name = text; *name; name++) {
        if ((!text_starts_with(name, "sin(") && !text_starts_with(name, "cos(")) ||
            (name > text && is_name_character(name[-1])))
            continue;
        const char *open = name + strlen("sin"), *close = open;
        for (int depth = 1; depth > 0 && *++close;)
            depth += (*close == '(') - (*close == ')');
        if (is_drive(library->problem, text_of(library->arena, "%.*s", (int)(close - open - 1), open + 1)))
            add(library, (Candidate){.kind = CANDIDATE_PHASE,
                                     .target = equation,
                                     .position = close - text,
                                     .formula = text_of(library->arena, "%.*s", (int)(close + 1 - name), name),
                                     .stem = "phase"});
    }
}

static void add_sensor(Library *library, int observable) {
    const PinnProblem *problem = library->problem;
    const PinnObservable *it = &problem->observables[observable];
    const char *reading =
        it->state != PINN_NONE && it->order == 0 ? centred(problem, it->name, library->arena) : it->name;
    Candidate candidate = {.kind = CANDIDATE_SENSOR, .target = observable};
    const Candidate parts[] = {
        {.formula = "1", .stem = "offset", .meaning = "an offset"},
        {.formula = elapsed(problem, library->arena), .stem = "drift", .meaning = "a drift"},
        {.formula = text_of(library->arena, "%s^2", reading), .stem = "bend", .is_unusual = true},
        {.formula = text_of(library->arena, "%s^3", reading), .stem = "bend", .is_unusual = true},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        candidate.formula = parts[i].formula;
        candidate.stem = parts[i].stem;
        candidate.meaning = parts[i].is_unusual ? "a response that is not linear" : parts[i].meaning;
        candidate.is_unusual = parts[i].is_unusual;
        add(library, candidate);
    }
}

static void add_conditions(Library *library) {
    const PinnSource *source = &library->problem->source;
    size_t count = source->condition_count;
    for (size_t run = 0; run < source->run_count; run++)
        count += source->runs[run].condition_count;
    for (int run = PINN_NONE; run < (int)source->run_count && count <= MOST_CONDITIONS; run++) {
        const char *const *texts = run == PINN_NONE ? source->conditions : source->runs[run].conditions;
        for (size_t i = 0; i < (run == PINN_NONE ? source->condition_count : source->runs[run].condition_count); i++)
            add(library,
                (Candidate){
                    .kind = CANDIDATE_CONDITION, .target = (int)i, .run = run, .formula = texts[i], .stem = "slack"});
    }
}

static bool finish(Library *library, Candidates *candidates) {
    *candidates =
        (Candidates){.count = listed(library),
                     .items = arena_copy(library->arena, library->list.data, listed(library), sizeof(Candidate))};
    bool ok = !library->list.failed && !library->arena->failed;
    buffer_free(&library->list);
    return ok;
}

bool candidates_for_suggestions(PinnProblem *problem, Arena *arena, Candidates *candidates) {
    Library library = {.problem = problem, .arena = arena, .kind = CANDIDATE_TERM};
    if (!list_factors(&library, true))
        return false;
    add_equations(&library, MOST_SUGGESTED_TERMS);
    int most = listed(&library) + MOST_PHASES;
    for (int equation = 0; equation < problem->state_count && listed(&library) < most; equation++)
        add_phases(&library, equation);
    for (int i = 0; i < problem->observable_count && problem->observable_count <= MOST_SENSORS; i++)
        add_sensor(&library, i);
    add_conditions(&library);
    return finish(&library, candidates);
}

bool candidates_for_blanks(PinnProblem *problem, Arena *arena, Candidates *candidates) {
    Library library = {.problem = problem, .arena = arena, .kind = CANDIDATE_BLANK};
    if (!list_factors(&library, false))
        return false;
    for (library.equation = 0; library.equation < problem->state_count; library.equation++)
        for (size_t i = 0; problem->has_blank[library.equation] && i < problem->source.candidate_count; i++)
            add_term(&library, (Candidate){.formula = problem->source.candidates[i], .stem = "term"});
    add_equations(&library, listed(&library) + MOST_BLANK_TERMS);
    return finish(&library, candidates);
}

const char *amend_with_drive(const PinnProblem *problem, int equation, PinnSource *source, Arena *arena) {
    const char *size = pinn_source_add_unknown(source, "drive", arena);
    const char *frequency = pinn_source_add_unknown(source, "omega", arena);
    const char *phase = pinn_source_add_unknown(source, "phase", arena);
    if (arena->failed)
        return NULL;
    const char *wave = text_of(arena, "cos(%s*%s + %s)", frequency, elapsed(problem, arena), phase);
    return pinn_source_add_term(source, equation, size, wave, arena) ? text_of(arena, "%s*%s", size, wave) : NULL;
}

// The readings of a factor, in all runs. NAN unless it is a state that the data measure as it is.
static void find_extent(const PinnProblem *problem, const Factor *factor, double *low, double *high) {
    *low = *high = NAN;
    for (const PinnRun *run = problem->runs; run < problem->runs + problem->run_count; run++)
        for (const PinnSeries *series = run->series; series < run->series + run->series_count; series++) {
            const PinnObservable *it = &problem->observables[series->observable];
            for (size_t row = 0;
                 it->is_direct && it->state == factor->state && it->order == factor->order && row < series->count;
                 row++) {
                *low = fmin(*low, series->values[row]);
                *high = fmax(*high, series->values[row]);
            }
        }
}

// With a name for each X, and a number for each S.
static const char *spell(const char *format, const char *name, double scale, Arena *arena) {
    const char *text = "";
    for (; *format; format++)
        text = *format == 'X'   ? text_of(arena, "%s%s", text, name)
               : *format == 'S' ? text_of(arena, "%s%.2g", text, scale)
                                : text_of(arena, "%s%c", text, *format);
    return text;
}

static void add_shapes(Library *library, int factor) {
    static const struct {
        const char *format;
        bool is_singular; // at zero
    } SHAPES[] = {{"X^4"},
                  {"X^5"},
                  {"abs(X)"},
                  {"X*abs(X)"},
                  {"sqrt(abs(X))"},
                  {"X*sqrt(abs(X))"},
                  {"X*log(abs(X))", true},
                  {"log(abs(X))", true},
                  {"1/X", true},
                  {"1/X^2", true}};
    static const char *const CURVES[] = {"tanh(X/S)", "X/(S + abs(X))", "exp(-X/S)", "exp(X/S)"};
    static const double SCALES[] = {0.1, 0.25, 0.6}; // of the largest reading
    const char *name = library->factors[factor].text;
    double low, high;
    find_extent(library->problem, &library->factors[factor], &low, &high);
    Candidate shape = {.stem = "term", .factor = factor, .power = SHAPE};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        shape.formula = spell(SHAPES[i].format, name, 0, library->arena);
        bool is_drag =
            library->factors[factor].order == 1 && strcmp(SHAPES[i].format, "X*abs(X)") == 0; // listed already
        if (!is_drag && (!SHAPES[i].is_singular || low * high > 0))
            add_term(library, shape);
    }
    shape.power = SCALED_SHAPE;
    for (size_t i = 0; i < COUNT_OF(CURVES) * COUNT_OF(SCALES) && high > low; i++) {
        shape.formula =
            spell(CURVES[i / COUNT_OF(SCALES)], name, SCALES[i % COUNT_OF(SCALES)] * fmax(-low, high), library->arena);
        add_term(library, shape);
    }
}

bool candidates_add_shapes(PinnProblem *problem, const int *chosen, int count, Arena *arena, Candidates *candidates) {
    Library library = {.problem = problem, .arena = arena, .kind = CANDIDATE_BLANK};
    if (!list_factors(&library, false))
        return false;
    buffer_append(&library.list, candidates->items, candidates->count * sizeof(Candidate));
    for (library.equation = 0; library.equation < problem->state_count; library.equation++)
        for (int factor = 0; factor < library.factor_count; factor++) {
            int terms = 0;
            for (int i = 0; i < count; i++)
                terms += candidate_is_in_series(&candidates->items[chosen[i]], library.equation, factor);
            if (terms >= 2 && listed(&library) < candidates->count + MOST_SHAPES)
                add_shapes(&library, factor);
        }
    return finish(&library, candidates);
}
