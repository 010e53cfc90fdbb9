#include "core/pinn/fit/starts.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/path.h"

enum {
    SLIPS = 12,
    MOST_TURNED = 12,
    MOST_EXCHANGED = 6,
    SPECTRA = 8,
    MOST_ALIASES = 200,
    SWAPS = 2,
    TUNINGS = SWAPS + 2 * SPECTRUM_PEAKS
};

#define LEAST_SLIPPING_RADIANS 30 // in fewer, a growing span cannot lose count of the cycles
#define VALLEY_FACTOR 2.5         // of an unknown, to look beyond a low ridge
#define LIGHT_DAMPING 0.03        // the other rates, beside an oscillation that outlasts its rows
#define NEGATIVE_SHARE 0.15       // of seeded unknowns: users mostly write them positive
#define MOST_E_FOLDS 3.0          // the largest standard deviation of a seeded unknown's logarithm

static bool chance(Starts *starts, double share) {
    return random_uniform(&starts->random, 0, 1) < share;
}

// A value beyond a bound goes between the bounds, or as far inside its one bound as it is large.
static void set_unknown(Starts *starts, int index, double value, double share) {
    const PinnProblem *problem = starts->shooting->problem;
    const PinnUnknown *unknown = &problem->unknowns[index];
    if (!(value >= unknown->min && value <= unknown->max))
        value = isinf(unknown->max)   ? unknown->min + fabs(value)
                : isinf(unknown->min) ? unknown->max - fabs(value)
                : unknown->min > 0    ? unknown->min * pow(unknown->max / unknown->min, share)
                                      : unknown->min + (unknown->max - unknown->min) * share;
    for (int run = 0; run < (unknown->per_run ? problem->run_count : 1); run++)
        starts->parameters[pinn_parameter(problem, index, run)] = value;
}

static double plain_value(const Shooting *shooting, int index) {
    const Scales *scales = &shooting->scales;
    return shooting->problem->unknowns[index].role != PINN_DECLARED ? 0
           : isnan(scales->centres[index])                          ? scales->unknowns[index]
                                                                    : scales->centres[index];
}

void starts_plain(Starts *starts, bool guessed) {
    const Shooting *shooting = starts->shooting;
    const System *system = &shooting->system;
    for (int i = 0; i < shooting->problem->unknown_count; i++) {
        double guess = shooting->problem->unknowns[i].guess;
        set_unknown(starts, i, guessed && !isnan(guess) ? guess : plain_value(shooting, i), 0.5);
    }
    for (int i = 0; i < system->freedom; i++)
        starts->levels[i] = i == system->first_component[system->state_of[i]] ? shooting->scales.components[i] : 0;
}

static void find_spectrum(Starts *starts) {
    const Shooting *shooting = starts->shooting;
    for (int i = 0; !starts->has_spectrum && i < MIN(shooting->problem->runs[0].series_count, SPECTRA); i++)
        spectrum_add(&starts->spectrum, &shooting->smoothers[0].series[i]);
    starts->has_spectrum = true;
}

// An unknown's size at the rate of a peak in the spectrum, the stronger peaks more often. Where its lower bound rules
// that out, the rate is the slowest alias that it allows.
static double size_at_peak(Starts *starts, int index, double weaker_share) {
    const Shooting *shooting = starts->shooting;
    const Scales *scales = &shooting->scales;
    const double *peaks = starts->spectrum.peaks;
    int peak = 0;
    while (peak + 1 < SPECTRUM_PEAKS && peaks[peak + 1] > 0 && chance(starts, weaker_share))
        peak++;
    if (!(peaks[peak] > 0))
        return scales->unknowns[index];
    double sampling = 2 * nyquist_rate(shooting), size = 0;
    for (int alias = 0; alias < MOST_ALIASES && !(size > shooting->problem->unknowns[index].min && size > 0); alias++) {
        int turns = (alias + 1) / 2;
        double rate = turns * sampling + (alias % 2 ? -peaks[peak] : peaks[peak]);
        size = scales->unknowns[index] * pow(fabs(rate) / scales->rate, scales->time_powers[index]);
    }
    return size;
}

static double seeded_value(Starts *starts, int index, double e_folds) {
    const Scales *scales = &starts->shooting->scales;
    const PinnUnknown *unknown = &starts->shooting->problem->unknowns[index];
    double size = scales->unknowns[index], normal = random_normal(&starts->random);
    if (!isnan(unknown->guess) && chance(starts, 0.5))
        return unknown->guess;
    if (isfinite(unknown->max - unknown->min) && chance(starts, 0.3))
        return NAN;
    if (!isnan(scales->centres[index]))
        return scales->centres[index] + size * normal;
    if (unknown->role != PINN_DECLARED)
        return unknown->role == PINN_HIDDEN ? 0 : size * normal / 3;
    // Half of the rates stay on a peak, where a frequency would be; the others lean low, where a damping would be.
    size = size_at_peak(starts, index, 0.5);
    if (scales->time_powers[index] > 0.5)
        normal = chance(starts, 0.5) ? normal / 100 : normal - 0.7;
    return size * exp(e_folds * normal) * (chance(starts, NEGATIVE_SHARE) ? -1 : 1);
}

static void seed_levels(Starts *starts, double e_folds) {
    const Shooting *shooting = starts->shooting;
    for (int i = 0; i < shooting->system.freedom; i++)
        starts->levels[i] = shooting->scales.components[i] * exp(e_folds * random_normal(&starts->random)) *
                            (chance(starts, shooting->measurements > 0 ? 0.3 : 0.5) ? -1 : 1);
}

void starts_seeded(Starts *starts) {
    double e_folds = random_uniform(&starts->random, 0.5, MOST_E_FOLDS);
    find_spectrum(starts);
    for (int i = 0; i < starts->shooting->problem->unknown_count; i++) {
        double value = seeded_value(starts, i, e_folds);
        set_unknown(starts, i, value, random_uniform(&starts->random, 0, 1));
    }
    seed_levels(starts, starts->shooting->measurements > 0 ? e_folds / 2 : e_folds);
}

// The phase that the fastest-turning part of the problem has at the data: a drive's counts from t = 0.
static double slipping_radians(const Shooting *shooting) {
    const RunPlan *plan = &shooting->runs[0];
    double time = fmax(plan->last - plan->first, shooting->scales.is_driven ? fabs(plan->first + plan->last) / 2 : 0);
    return time * shooting->scales.rate;
}

static int slip_count(const Shooting *shooting) {
    return slipping_radians(shooting) > LEAST_SLIPPING_RADIANS ? SLIPS : 0;
}

static bool is_bounded_rate(const Shooting *shooting, int index) {
    return shooting->scales.time_powers[index] > 0.5 && shooting->problem->unknowns[index].min > 0;
}

static int alias_count(const Shooting *shooting) {
    for (int i = 0; i < shooting->problem->unknown_count; i++)
        if (is_bounded_rate(shooting, i))
            return 1;
    return 0;
}

static int tuning_count(const Shooting *shooting) {
    return shooting->scales.is_driven && shooting->problem->runs[0].series_count > 0 ? TUNINGS : 0;
}

static int exchange_count(int unknowns) {
    return unknowns <= MOST_EXCHANGED ? unknowns * (unknowns - 1) / 2 : 0;
}

int starts_neighbour_count(const Starts *starts) {
    int unknowns = starts->shooting->problem->unknown_count;
    return alias_count(starts->shooting) + tuning_count(starts->shooting) + slip_count(starts->shooting) +
           3 * MIN(unknowns, MOST_TURNED) + exchange_count(unknowns);
}

static void scale_unknown(Starts *starts, int index, double factor) {
    const PinnProblem *problem = starts->shooting->problem;
    const PinnUnknown *unknown = &problem->unknowns[index];
    for (int run = 0; run < (unknown->per_run ? problem->run_count : 1); run++) {
        double *value = &starts->parameters[pinn_parameter(problem, index, run)];
        *value = CLAMP(*value * factor, unknown->min, unknown->max);
    }
}

static void exchange(Starts *starts, int pair) {
    const PinnProblem *problem = starts->shooting->problem;
    int second = 1;
    for (; pair >= second; second++)
        pair -= second;
    double kept = starts->parameters[pinn_parameter(problem, pair, 0)];
    set_unknown(starts, pair, starts->parameters[pinn_parameter(problem, second, 0)], 0.5);
    set_unknown(starts, second, kept, 0.5);
}

void starts_scattered(Starts *starts) {
    const Shooting *shooting = starts->shooting;
    for (int i = 0; i < shooting->problem->unknown_count; i++) {
        double normal = random_normal(&starts->random), size = shooting->scales.unknowns[i];
        bool is_plain_size = plain_value(shooting, i) == size;
        set_unknown(starts, i, is_plain_size ? size * exp(normal) : plain_value(shooting, i) + size * normal / 3, 0.5);
    }
}

// Of the first series that measures a state.
static void find_left_over(Starts *starts, const Path *minimum) {
    Shooting *shooting = starts->shooting;
    const PinnProblem *problem = shooting->problem;
    SeriesSmoother smoother = shooting->smoothers[0].series[0];
    const PinnObservable *observable = &problem->observables[smoother.series->observable];
    PinnSeries residuals = *smoother.series;
    Arena arena = {0};
    double *values = ARENA_NEW(&arena, double, residuals.count);
    shooting->marcher.cells_left = shooting->most_cells;
    PinnNetwork *network = path_draw(shooting, minimum, 0, &(PinnObstacle){0});
    shooting->failed |= !values || !network;
    starts->left_over = (Spectrum){0};
    if (values && network && observable->state != PINN_NONE) {
        for (size_t i = 0; i < residuals.count; i++) {
            pinn_network_curve(network).evaluate(network, residuals.times + i, 1, shooting->values);
            values[i] = residuals.values[i] - shooting->values[observable->state * problem->orders + observable->order];
        }
        residuals.values = values;
        smoother.series = &residuals;
        spectrum_add(&starts->left_over, &smoother);
    }
    pinn_network_free(network);
    arena_free(&arena);
}

void starts_tune_drive(Starts *starts, double peak) {
    const Scales *scales = &starts->shooting->scales;
    int chosen = PINN_NONE;
    for (int i = 0, seen = 0; i < starts->shooting->problem->unknown_count; i++)
        if (is_drive_frequency(scales, i))
            chosen = random_below(&starts->random, ++seen) == 0 ? i : chosen;
        else if (!scales->is_factor[i] && isnan(scales->centres[i]) && fabs(scales->time_powers[i]) < 0.5 &&
                 starts->shooting->problem->unknowns[i].role == PINN_DECLARED)
            set_unknown(starts, i, random_uniform(&starts->random, -M_PI, M_PI) * scales->unknowns[i], 0.5);
    if (chosen != PINN_NONE && peak > 0)
        set_unknown(starts, chosen,
                    scales->unknowns[chosen] * pow(peak / scales->rate, round(scales->time_powers[chosen])), 0.5);
}

// The fit may have taken the drive for the system's own swing. Then that is the strongest peak of what it leaves.
static void swap_drive(Starts *starts) {
    const Scales *scales = &starts->shooting->scales;
    double own = starts->left_over.peaks[0] / scales->rate;
    find_spectrum(starts);
    for (int i = 0; i < starts->shooting->problem->unknown_count && own > 0; i++)
        if (scales->is_factor[i])
            set_unknown(starts, i,
                        scales->unknowns[i] * pow(own, scales->time_powers[i]) *
                            (scales->time_powers[i] < 1.5 ? LIGHT_DAMPING : 1),
                        0.5);
    starts_tune_drive(starts, starts->spectrum.peaks[0]);
}

static void slip(Starts *starts, int index) {
    const Shooting *shooting = starts->shooting;
    int half_cycles = (index / 2 + 1) * (index % 2 ? -1 : 1);
    for (int i = 0; i < shooting->problem->unknown_count; i++)
        scale_unknown(starts, i,
                      exp(M_PI * half_cycles / slipping_radians(shooting) * shooting->scales.time_powers[i]));
}

Neighbour starts_neighbour(Starts *starts, const Path *minimum, int index) {
    const Shooting *shooting = starts->shooting;
    int unknowns = shooting->problem->unknown_count, varied = MIN(unknowns, MOST_TURNED);
    memcpy(starts->parameters, path_x(minimum), shooting->problem->parameter_count * sizeof(double));
    if (index < alias_count(shooting)) {
        find_spectrum(starts);
        for (int i = 0; i < unknowns; i++)
            set_unknown(starts, i,
                        is_bounded_rate(shooting, i)
                            ? size_at_peak(starts, i, 0)
                            : plain_value(shooting, i) * pow(LIGHT_DAMPING, shooting->scales.time_powers[i]),
                        0.5);
        return (Neighbour){.held = PINN_NONE};
    }
    index -= alias_count(shooting);
    if (index < tuning_count(shooting)) {
        if (index == 0)
            find_left_over(starts, minimum);
        if (index < SWAPS)
            swap_drive(starts);
        else
            starts_tune_drive(starts, starts->left_over.peaks[(index - SWAPS) / 2]);
        return (Neighbour){.keeps_nodes = true, .held = PINN_NONE};
    }
    index -= tuning_count(shooting);
    if (index < slip_count(shooting)) {
        slip(starts, index);
        return (Neighbour){.keeps_nodes = true, .held = PINN_NONE};
    }
    index -= slip_count(shooting);
    if (index < 2 * varied) {
        scale_unknown(starts, index / 2, index % 2 ? 1 / VALLEY_FACTOR : VALLEY_FACTOR);
        return (Neighbour){.keeps_nodes = true, .held = pinn_parameter(shooting->problem, index / 2, 0)};
    }
    index -= 2 * varied;
    seed_levels(starts, 0.5);
    if (index < varied)
        scale_unknown(starts, index, -1);
    else if (index - varied < exchange_count(unknowns))
        exchange(starts, index - varied);
    else
        for (int i = 0; i < unknowns; i++)
            if (isnan(shooting->scales.centres[i]) && chance(starts, 0.5))
                scale_unknown(starts, i, exp(random_normal(&starts->random)));
    return (Neighbour){.held = PINN_NONE};
}
