#include "core/equation/program.h"

#include <string.h>

enum { LANES = 4 };
typedef double Lanes __attribute__((vector_size(LANES * sizeof(double)), may_alias));
typedef double Row[PROGRAM_BATCH];

typedef struct {
    Operation operation;
    double *result;
    const double *left, *right;
} Instruction;

struct Program {
    Row *rows; // the variables, then a row for each number and each instruction
    const double **outputs;
    Instruction *instructions;
    int instruction_count;
};

static void fill_row(double *row, double value) {
    for (int point = 0; point < PROGRAM_BATCH; point++)
        row[point] = value;
}

// row_of: [pool->count], filled in for the needed nodes.
static void emit(Program *program, const Expressions *pool, const bool *needed, int variable_count, double **row_of) {
    Row *free_row = program->rows + variable_count;
    for (Expression index = 0; index < pool->count; index++) {
        const ExpressionNode *node = &pool->nodes[index];
        if (!needed[index])
            continue;
        row_of[index] = node->operation == OP_VARIABLE ? program->rows[node->variable] : *free_row++;
        if (node->operation == OP_NUMBER)
            fill_row(row_of[index], node->number);
        else if (node->operation != OP_VARIABLE)
            program->instructions[program->instruction_count++] =
                (Instruction){node->operation, row_of[index], row_of[node->left], row_of[node->right]};
    }
}

Program *program_compile(const Expressions *pool, const Expression *outputs, int output_count, int variable_count,
                         Arena *arena) {
    Arena scratch = {0};
    bool *needed = expressions_parts_of(pool, outputs, output_count, &scratch);
    double **row_of = ARENA_NEW(&scratch, double *, pool->count);
    Program *program = scratch.failed || pool->failed ? NULL : ARENA_NEW(arena, Program, 1);
    if (program) {
        size_t node_count = 0;
        for (Expression index = 0; index < pool->count; index++)
            node_count += needed[index];
        program->rows = ARENA_NEW(arena, Row, variable_count + node_count);
        program->instructions = ARENA_NEW(arena, Instruction, node_count);
        program->outputs = ARENA_NEW(arena, const double *, output_count);
    }
    bool compiled = program && !arena->failed;
    if (compiled) {
        emit(program, pool, needed, variable_count, row_of);
        for (int output = 0; output < output_count; output++)
            program->outputs[output] = row_of[outputs[output]];
    }
    arena_free(&scratch);
    return compiled ? program : NULL;
}

double *program_input(Program *program, int variable) {
    return program->rows[variable];
}

const double *program_output(const Program *program, int output) {
    return program->outputs[output];
}

void program_set(Program *program, int variable, double value) {
    fill_row(program->rows[variable], value);
}

// Arithmetic runs on whole vectors, and so a little past `count`.
static inline void execute(const Instruction *instruction, int count) {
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
    default:
        for (int i = 0; i < count; i++)
            instruction->result[i] =
                operation_apply(instruction->operation, instruction->left[i], instruction->right[i]);
    }
}

// False for an operation that has only one branch.
static bool execute_branch(const Instruction *instruction, int count, int held) {
    Operation operation = instruction->operation;
    const double *left = instruction->left, *right = instruction->right;
    if (operation == OP_MIN || operation == OP_MAX) {
        memcpy(instruction->result, (left[held] < right[held]) == (operation == OP_MIN) ? left : right, sizeof(Row));
        return true;
    }
    if (operation != OP_SIGN && operation != OP_ABS)
        return false;
    double sign = operation_apply(OP_SIGN, left[held], 0);
    for (int i = 0; i < count; i++)
        instruction->result[i] = operation == OP_SIGN ? sign : sign * left[i];
    return true;
}

void program_run_branch(Program *program, int count, int held) {
    for (int i = 0; i < program->instruction_count; i++)
        if (!execute_branch(&program->instructions[i], count, held))
            execute(&program->instructions[i], count);
}

void program_run(Program *program, int count) {
    for (int i = 0; i < program->instruction_count; i++)
        execute(&program->instructions[i], count);
}
