#include "core/equation/program.h"

#include <math.h>

#include "core/base/numbers.h"

enum { LANES = 4 };
typedef double Lanes __attribute__((vector_size(LANES * sizeof(double)), may_alias));
typedef double Row[PROGRAM_BATCH];

typedef struct {
    Operation operation;
    double *result;
    const double *left, *right;
} Instruction;

struct Program {
    Row *rows;      // the variables that are not uniform, one for all unused uniform ones, then the rest
    int *input_row; // of each variable
    int *variables; // those used
    int variable_count, first_uniform;
    const double **outputs;
    Instruction *instructions; // the uniform ones first
    int uniform_count, instruction_count;
    bool uniforms_changed;
};

// Where each node's values go. A result's row is used again after its last reader, which keeps the rows in cache.
typedef struct {
    const Expressions *pool;
    const bool *needed;
    int first_uniform;
    int *row, *last_reader, *spare; // [pool->count]
    int spare_count, row_count, variable_count, uniform_count, instruction_count;
} Layout;

enum { NEVER_SPARE = -1, UNUSED = -1 };

static void fill_row(double *row, double value) {
    for (int point = 0; point < PROGRAM_BATCH; point++)
        row[point] = value;
}

static bool runs_at_each_point(const Layout *layout, Expression index) {
    const ExpressionNode *node = &layout->pool->nodes[index];
    return operation_operands(node->operation) > 0 && node->span.first < layout->first_uniform;
}

static void release_operand(Layout *layout, Expression operand, Expression reader) {
    if (layout->last_reader[operand] != reader || !runs_at_each_point(layout, operand))
        return;
    layout->last_reader[operand] = NEVER_SPARE;
    layout->spare[layout->spare_count++] = layout->row[operand];
}

static void lay_out(Layout *layout, const Expression *outputs, int output_count) {
    const ExpressionNode *nodes = layout->pool->nodes;
    for (Expression index = 0; index < layout->pool->count; index++)
        if (layout->needed[index])
            layout->last_reader[nodes[index].left] = layout->last_reader[nodes[index].right] = index;
    for (int output = 0; output < output_count; output++)
        layout->last_reader[outputs[output]] = NEVER_SPARE;
    layout->row_count = layout->first_uniform + 1;
    for (Expression index = 0; index < layout->pool->count; index++) {
        if (!layout->needed[index])
            continue;
        bool each_point = runs_at_each_point(layout, index), is_result = operation_operands(nodes[index].operation) > 0;
        if (nodes[index].operation == OP_VARIABLE && nodes[index].variable < layout->first_uniform)
            layout->row[index] = nodes[index].variable;
        else if (each_point && layout->spare_count > 0)
            layout->row[index] = layout->spare[--layout->spare_count];
        else
            layout->row[index] = layout->row_count++;
        layout->variable_count += nodes[index].operation == OP_VARIABLE;
        layout->instruction_count += is_result;
        layout->uniform_count += is_result && !each_point;
        release_operand(layout, nodes[index].left, index);
        release_operand(layout, nodes[index].right, index);
    }
}

static void emit(Program *program, const Layout *layout, int variable_count) {
    for (int variable = 0; variable < variable_count; variable++)
        program->input_row[variable] = UNUSED;
    Instruction *uniform = program->instructions, *varying = uniform + layout->uniform_count;
    for (Expression index = 0; index < layout->pool->count; index++) {
        const ExpressionNode *node = &layout->pool->nodes[index];
        if (!layout->needed[index])
            continue;
        double *row = program->rows[layout->row[index]];
        if (node->operation == OP_NUMBER)
            fill_row(row, node->number);
        else if (node->operation == OP_VARIABLE)
            program->input_row[node->variable] = layout->row[index];
        else
            *(runs_at_each_point(layout, index) ? varying++ : uniform++) =
                (Instruction){.operation = node->operation,
                              .result = row,
                              .left = program->rows[layout->row[node->left]],
                              .right = program->rows[layout->row[node->right]]};
    }
    for (int variable = 0; variable < variable_count; variable++)
        if (program->input_row[variable] == UNUSED)
            program->input_row[variable] = MIN(variable, layout->first_uniform);
        else
            program->variables[program->variable_count++] = variable;
}

static Program *allocate(const Layout *layout, int output_count, int variable_count, Arena *arena) {
    Program program = {.rows = ARENA_NEW(arena, Row, layout->row_count),
                       .input_row = ARENA_NEW(arena, int, variable_count),
                       .variables = ARENA_NEW(arena, int, layout->variable_count),
                       .first_uniform = layout->first_uniform,
                       .outputs = ARENA_NEW(arena, const double *, output_count),
                       .instructions = ARENA_NEW(arena, Instruction, layout->instruction_count),
                       .uniform_count = layout->uniform_count,
                       .instruction_count = layout->instruction_count,
                       .uniforms_changed = true};
    return arena->failed ? NULL : arena_copy(arena, &program, 1, sizeof program);
}

Program *program_compile_uniform(const Expressions *pool, const Expression *outputs, int output_count,
                                 ProgramVariables variables, Arena *arena) {
    Arena scratch = {0};
    Layout layout = {.pool = pool,
                     .needed = expressions_parts_of(pool, outputs, output_count, &scratch),
                     .first_uniform = variables.first_uniform,
                     .row = ARENA_NEW(&scratch, int, pool->count),
                     .last_reader = ARENA_NEW(&scratch, int, pool->count),
                     .spare = ARENA_NEW(&scratch, int, pool->count)};
    Program *program = NULL;
    if (!scratch.failed && !pool->failed) {
        lay_out(&layout, outputs, output_count);
        program = allocate(&layout, output_count, variables.count, arena);
    }
    if (program) {
        emit(program, &layout, variables.count);
        for (int output = 0; output < output_count; output++)
            program->outputs[output] = program->rows[layout.row[outputs[output]]];
    }
    arena_free(&scratch);
    return program;
}

Program *program_compile(const Expressions *pool, const Expression *outputs, int output_count, int variable_count,
                         Arena *arena) {
    ProgramVariables variables = {.count = variable_count, .first_uniform = variable_count};
    return program_compile_uniform(pool, outputs, output_count, variables, arena);
}

const int *program_variables(const Program *program, int *count) {
    *count = program->variable_count;
    return program->variables;
}

double *program_input(Program *program, int variable) {
    return program->rows[program->input_row[variable]];
}

const double *program_output(const Program *program, int output) {
    return program->outputs[output];
}

void program_set(Program *program, int variable, double value) {
    fill_row(program_input(program, variable), value);
    program->uniforms_changed |= variable >= program->first_uniform;
}

static void update_uniforms(Program *program) {
    for (int i = 0; program->uniforms_changed && i < program->uniform_count; i++) {
        const Instruction *instruction = &program->instructions[i];
        fill_row(instruction->result,
                 operation_apply(instruction->operation, instruction->left[0], instruction->right[0]));
    }
    program->uniforms_changed = false;
}

// Arithmetic runs on whole vectors, and so a little past `count`.
static inline __attribute__((always_inline)) void execute(const Instruction *instruction, int count) {
    Lanes *result = (Lanes *)instruction->result;
    const Lanes *left = (const Lanes *)instruction->left, *right = (const Lanes *)instruction->right;
    int vectors = (count + LANES - 1) / LANES;
    switch (instruction->operation) {
    case OP_ADD:
        for (int i = 0; i < vectors; i++)
            result[i] = left[i] + right[i];
        break;
    case OP_SUBTRACT:
        for (int i = 0; i < vectors; i++)
            result[i] = left[i] - right[i];
        break;
    case OP_MULTIPLY:
        for (int i = 0; i < vectors; i++)
            result[i] = left[i] * right[i];
        break;
    case OP_DIVIDE:
        for (int i = 0; i < vectors; i++)
            result[i] = left[i] / right[i];
        break;
    case OP_NEGATE:
        for (int i = 0; i < vectors; i++)
            result[i] = -left[i];
        break;
    case OP_SQRT:
        for (int i = 0; i < vectors; i++)
            result[i] = (Lanes){sqrt(left[i][0]), sqrt(left[i][1]), sqrt(left[i][2]), sqrt(left[i][3])};
        break;
    case OP_ABS:
        for (int i = 0; i < vectors; i++)
            result[i] = (Lanes){fabs(left[i][0]), fabs(left[i][1]), fabs(left[i][2]), fabs(left[i][3])};
        break;
    default:
        for (int i = 0; i < count; i++)
            instruction->result[i] =
                operation_apply(instruction->operation, instruction->left[i], instruction->right[i]);
    }
}

static inline __attribute__((always_inline)) void execute_all(const Program *program, int count) {
    const Instruction *end = program->instructions + program->instruction_count;
    for (const Instruction *instruction = program->instructions + program->uniform_count; instruction < end;
         instruction++)
        execute(instruction, count);
}

// Wider registers, and the same bits: nothing here is fused or reordered.
#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE false
#endif

WIDE static void execute_wide(const Program *program, int count) {
    execute_all(program, count);
}

// A vector read of a number that has just been written stalls the processor, so an integrator's one point goes alone.
static void execute_one(const Program *program) {
    const Instruction *end = program->instructions + program->instruction_count;
    for (const Instruction *it = program->instructions + program->uniform_count; it < end; it++) {
        double left = *it->left, right = *it->right;
        *it->result = it->operation == OP_MULTIPLY   ? left * right
                      : it->operation == OP_ADD      ? left + right
                      : it->operation == OP_SUBTRACT ? left - right
                                                     : operation_apply(it->operation, left, right);
    }
}

void program_run(Program *program, int count) {
    update_uniforms(program);
    if (count == 1)
        execute_one(program);
    else if (HAS_WIDE)
        execute_wide(program, count);
    else
        execute_all(program, count);
}
