#include "core/pinn/problem/function.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    LINE_UNITS = 32,    // resolves a feature a fortieth of the range wide where the points are dense
    SURFACE_UNITS = 64, // about eight along each argument
    MOST_POINTS = 2048, // of those visited, to place units by
};
#define LINE_WIDTH 1.2    // in spacings: narrower units ripple, and wider ones are too alike
#define SURFACE_WIDTH 5.0 // the same; so few units must overlap more to follow a polynomial
#define LEVELLING 2.5     // in z: where the monomials level off
#define CARRY_RIDGE 1e-4  // keeps units that are nearly alike from taking large weights that cancel

// Their powers. Those of one argument come first.
static const double MONOMIALS[][PINN_MAX_ARGUMENTS] = {{2, 0}, {3, 0}, {1, 1}, {0, 2}, {2, 1}, {1, 2}, {0, 3}};

typedef struct {
    double middle, reach;
} Scale;

static Scale scale_of(const PinnFunction *function, int argument) {
    if (function->unit_count == 0)
        return (Scale){.middle = 0, .reach = 1};
    double low = function->low[argument], high = function->high[argument];
    return (Scale){.middle = (low + high) / 2, .reach = high > low ? (high - low) / 2 : 1};
}

static double scaled(const PinnFunction *function, int argument, double value) {
    Scale scale = scale_of(function, argument);
    return (value - scale.middle) / scale.reach;
}

// Centres at even steps of the mean of two distributions: the points' own, and the even one over their range.
static void place_on_line(double *z, size_t count, PinnHiddenUnit *units) {
    qsort(z, count, sizeof *z, compare_doubles);
    size_t above = 0;
    double low = -1, low_share = 0;
    for (int j = 0; j < LINE_UNITS; j++) {
        double share = (double)j / (LINE_UNITS - 1), high = 1, high_share = 1;
        for (; above < count; above++) {
            double reached = ((z[above] + 1) / 2 + ((double)above + 0.5) / (double)count) / 2;
            if (reached > share) {
                high = z[above];
                high_share = reached;
                break;
            }
            low = z[above];
            low_share = reached;
        }
        units[j].centre[0] = low + (high - low) * (share - low_share) / (high_share - low_share);
    }
    for (int j = 0; j < LINE_UNITS; j++) {
        int before = MAX(j - 1, 0), after = MIN(j + 1, LINE_UNITS - 1);
        double spacing = (units[after].centre[0] - units[before].centre[0]) / (after - before);
        spacing = fmax(spacing, 0.25 / LINE_UNITS); // points that pile up, as at rest, need no sharper units
        units[j].width = LINE_WIDTH * spacing;
        units[j].gain = sqrt(spacing); // so that the curvature's variance is the same along the line
    }
}

// Each centre is the point farthest from those before it (Gonzalez, 1985). distances: [count], scratch.
static void place_on_surface(const double *z, size_t count, double *distances, PinnHiddenUnit *units) {
    size_t farthest = 0;
    for (int j = 0; j < SURFACE_UNITS; j++) {
        memcpy(units[j].centre, z + 2 * farthest, 2 * sizeof *z);
        for (size_t i = 0; i < count; i++) {
            double distance = hypot(z[2 * i] - units[j].centre[0], z[2 * i + 1] - units[j].centre[1]);
            distances[i] = j == 0 ? distance : fmin(distances[i], distance);
        }
        for (size_t i = 0; i < count; i++)
            farthest = distances[i] > distances[farthest] ? i : farthest;
    }
    double spacing = fmax(distances[farthest], 1.0 / SURFACE_UNITS);
    for (int j = 0; j < SURFACE_UNITS; j++) {
        units[j].width = SURFACE_WIDTH * spacing;
        units[j].gain = spacing;
    }
}

static void find_range(PinnFunction *function, const double *points, size_t count) {
    for (int i = 0; i < function->arguments; i++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t point = 0; point < count; point++) {
            double value = points[point * function->arguments + i];
            low = isfinite(value) ? fmin(low, value) : low;
            high = isfinite(value) ? fmax(high, value) : high;
        }
        function->low[i] = low <= high ? low : 0;
        function->high[i] = low <= high ? high : 0;
    }
}

bool pinn_function_place(PinnFunction *function, const double *points, size_t count, Arena *arena) {
    int arguments = function->arguments, placed_count = arguments == 1 ? LINE_UNITS : SURFACE_UNITS;
    int unit_count = placed_count + (arguments == 1 ? 2 : (int)COUNT_OF(MONOMIALS));
    size_t kept = MIN(count, MOST_POINTS);
    PinnHiddenUnit *units = ARENA_NEW(arena, PinnHiddenUnit, unit_count);
    double *z = calloc((kept + 1) * (arguments + 1), sizeof *z);
    if (units && z) {
        function->units = units;
        function->unit_count = unit_count;
        for (int j = placed_count; j < unit_count; j++)
            units[j] =
                (PinnHiddenUnit){.centre = {MONOMIALS[j - placed_count][0], MONOMIALS[j - placed_count][1]}, .gain = 1};
        find_range(function, points, count);
        for (size_t point = 0; point < kept; point++)
            for (int i = 0; i < arguments; i++) {
                double value = points[point * count / kept * arguments + i];
                z[point * arguments + i] = isfinite(value) ? scaled(function, i, value) : 0;
            }
        if (arguments == 1)
            place_on_line(z, kept, units);
        else
            place_on_surface(z, kept, z + (kept + 1) * arguments, units);
    }
    bool placed = units && z;
    free(z);
    return placed;
}

// z / (1 + (z / LEVELLING)^8)^(1/8), which within the range is z to a part in ten thousand.
static double levelled(double z) {
    return z / sqrt(sqrt(sqrt(1 + pow(z / LEVELLING, 8))));
}

static Expression levelled_formula(Expression z, Expressions *pool) {
    Expression part = expression_binary(pool, OP_MULTIPLY, z, expression_number(pool, 1 / LEVELLING));
    for (int i = 0; i < 3; i++)
        part = expression_binary(pool, OP_MULTIPLY, part, part);
    part = expression_binary(pool, OP_ADD, part, EXPRESSION_ONE);
    for (int i = 0; i < 3; i++)
        part = expression_unary(pool, OP_SQRT, part);
    return expression_binary(pool, OP_DIVIDE, z, part);
}

static Expression monomial_formula(const PinnHiddenUnit *unit, const Expression *z, Expressions *pool) {
    Expression product = EXPRESSION_ONE;
    for (int i = 0; i < PINN_MAX_ARGUMENTS; i++)
        for (int power = 0; power < MIN(unit->centre[i], 3); power++)
            product = expression_binary(pool, OP_MULTIPLY, product, levelled_formula(z[i], pool));
    return product;
}

// Basis function `index`, counting the constant as 0, before its gain.
static Expression basis_formula(const PinnFunction *function, int index, const Expression *z, Expressions *pool) {
    if (index <= function->arguments)
        return index == 0 ? EXPRESSION_ONE : z[index - 1];
    const PinnHiddenUnit *unit = &function->units[index - 1 - function->arguments];
    if (pinn_unit_is_monomial(unit))
        return monomial_formula(unit, z, pool);
    Expression sum = expression_number(pool, unit->width * unit->width);
    for (int i = 0; i < function->arguments; i++) {
        Expression offset = expression_binary(pool, OP_SUBTRACT, z[i], expression_number(pool, unit->centre[i]));
        sum = expression_binary(pool, OP_ADD, sum, expression_binary(pool, OP_MULTIPLY, offset, offset));
    }
    return expression_unary(pool, OP_SQRT, sum);
}

static double gain_of(const PinnFunction *function, int index) {
    return index <= function->arguments ? 1 : function->units[index - 1 - function->arguments].gain;
}

// The same in numbers, with its gain.
static double basis_value(const PinnFunction *function, int index, const double *point) {
    if (index <= function->arguments)
        return index == 0 ? 1 : scaled(function, index - 1, point[index - 1]);
    const PinnHiddenUnit *unit = &function->units[index - 1 - function->arguments];
    double sum = unit->width * unit->width, product = 1;
    for (int i = 0; i < function->arguments; i++) {
        double z = scaled(function, i, point[i]);
        sum += (z - unit->centre[i]) * (z - unit->centre[i]);
        product *= pinn_unit_is_monomial(unit) ? pow(levelled(z), unit->centre[i]) : 1;
    }
    return unit->gain * (pinn_unit_is_monomial(unit) ? product : sqrt(sum));
}

static double basis_offset(const PinnFunction *function, int index) {
    return function->is_zero_at_zero ? basis_value(function, index, (double[PINN_MAX_ARGUMENTS]){0}) : 0;
}

void pinn_function_basis(const PinnFunction *function, const double *point, double *basis) {
    for (int weight = 0; weight < pinn_function_weight_count(function); weight++) {
        int index = weight + function->is_zero_at_zero;
        basis[weight] = basis_value(function, index, point) - basis_offset(function, index);
    }
}

Expression pinn_function_formula(const PinnFunction *function, const Expression *arguments, int first_weight,
                                 Expressions *pool) {
    Expression z[PINN_MAX_ARGUMENTS] = {0}, sum = EXPRESSION_ZERO;
    for (int i = 0; i < function->arguments; i++) {
        Scale scale = scale_of(function, i);
        Expression offset = expression_binary(pool, OP_SUBTRACT, arguments[i], expression_number(pool, scale.middle));
        z[i] = expression_binary(pool, OP_MULTIPLY, offset, expression_number(pool, 1 / scale.reach));
    }
    for (int weight = 0; weight < pinn_function_weight_count(function); weight++) {
        int index = weight + function->is_zero_at_zero;
        Expression basis = basis_formula(function, index, z, pool);
        double gain = gain_of(function, index);
        basis =
            expression_binary(pool, OP_SUBTRACT, basis, expression_number(pool, basis_offset(function, index) / gain));
        // A weight times a gain is the same at every point, and so is computed once.
        Expression factor = expression_binary(pool, OP_MULTIPLY, expression_variable(pool, first_weight + weight),
                                              expression_number(pool, gain));
        sum = expression_binary(pool, OP_ADD, sum, expression_binary(pool, OP_MULTIPLY, factor, basis));
    }
    return sum;
}

static bool have_same_units(const PinnFunction *a, const PinnFunction *b) {
    for (int i = 0; i < a->arguments; i++)
        if (a->low[i] != b->low[i] || a->high[i] != b->high[i])
            return false;
    for (int j = 0; j < MIN(a->unit_count, b->unit_count); j++)
        if (a->units[j].centre[0] != b->units[j].centre[0] || a->units[j].centre[1] != b->units[j].centre[1])
            return false;
    return a->unit_count == b->unit_count;
}

static double function_value(const PinnFunction *function, const double *weights, const double *point) {
    double sum = 0;
    for (int weight = 0; weight < pinn_function_weight_count(function); weight++) {
        int index = weight + function->is_zero_at_zero;
        sum += weights[weight] * (basis_value(function, index, point) - basis_offset(function, index));
    }
    return sum;
}

// The old function at the new centres, by least squares with a slight ridge on the hidden weights.
static bool project(const PinnFunction *from, const double *weights, const PinnFunction *to, double *carried) {
    enum {
        MOST_UNITS = SURFACE_UNITS + COUNT_OF(MONOMIALS),
        MOST_ROWS = 2 * MOST_UNITS,
        MOST_COLUMNS = 1 + PINN_MAX_ARGUMENTS + MOST_UNITS
    };
    double matrix[MOST_COLUMNS][MOST_ROWS] = {0}, values[MOST_ROWS] = {0}, basis[MOST_COLUMNS];
    int units = to->unit_count, columns = pinn_function_weight_count(to);
    for (int j = 0; j < units; j++) {
        bool is_monomial = pinn_unit_is_monomial(&to->units[j]);
        matrix[columns - units + j][units + j] = is_monomial ? CARRY_RIDGE / 100 : CARRY_RIDGE;
        if (is_monomial)
            continue;
        double point[PINN_MAX_ARGUMENTS] = {0};
        for (int i = 0; i < to->arguments; i++)
            point[i] = scale_of(to, i).middle + scale_of(to, i).reach * to->units[j].centre[i];
        pinn_function_basis(to, point, basis);
        for (int column = 0; column < columns; column++)
            matrix[column][j] = basis[column];
        values[j] = function_value(from, weights, point);
    }
    bool solved =
        LAPACKE_dgels(LAPACK_COL_MAJOR, 'N', 2 * units, columns, 1, matrix[0], MOST_ROWS, values, MOST_ROWS) == 0;
    for (int column = 0; column < columns; column++)
        solved &= isfinite(carried[column] = values[column]);
    return solved;
}

void pinn_function_carry(const PinnFunction *from, const double *weights, const PinnFunction *to, double *carried) {
    if (have_same_units(from, to)) {
        memcpy(carried, weights, pinn_function_weight_count(to) * sizeof *weights);
        return;
    }
    if (from->unit_count > 0 && to->unit_count > 0 && project(from, weights, to, carried))
        return;
    // The plane through the old function's values at the middle of the new range, with its slopes across that range.
    memset(carried, 0, pinn_function_weight_count(to) * sizeof *carried);
    double point[PINN_MAX_ARGUMENTS] = {0};
    for (int i = 0; i < to->arguments; i++)
        point[i] = scale_of(to, i).middle;
    if (!to->is_zero_at_zero)
        *carried++ = function_value(from, weights, point);
    for (int i = 0; i < to->arguments; i++) {
        Scale scale = scale_of(to, i);
        point[i] = scale.middle + scale.reach;
        carried[i] = function_value(from, weights, point) / 2;
        point[i] = scale.middle - scale.reach;
        carried[i] -= function_value(from, weights, point) / 2;
        point[i] = scale.middle;
    }
}
