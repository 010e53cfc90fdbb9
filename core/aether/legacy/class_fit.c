// Infers two hidden classes: those that best explain the accelerations in the observed frames.
#include <math.h>
#include <string.h>

#include "core/aether/legacy/legacy.h"

enum { ROUNDS = 5 };

// Misses below these shares of the typical acceleration count as equal: for one object, and for the sum of two.
#define SINGLE_FLOOR 0.1f
#define COUPLE_FLOOR 0.01f

typedef struct {
    const LegacyModel *model;
    LegacyWorkspace *workspace;
    History *history;
    Objects seen;
    int count;                   // objects in the last frame
    uint8_t *classes;            // [count]
    float *gains;                // [count] how much better each would fit after a change
    Quad *fields[2], *misses[2]; // [observations], by the class supposed
} Fit;

static float surprise(const Fit *fit, Quad miss, float floor) {
    floor *= fit->model->acceleration;
    return logf(quad_dot(miss, miss) + floor * floor);
}

// Supposes each class in turn for every object, the others staying as they are.
static void find_misses(const Fit *fit, bool pairs) {
    const History *history = fit->history;
    for (int i = 0; i < history->count; i++)
        history->classes[i] = fit->classes[history->owners[i]];
    for (uint8_t c = 0; c < 2; c++) {
        PairTable table = fit->workspace->pairs;
        table.receiver_groups = (const uint8_t[]){c, c};
        for (int i = 0; i < history->count; i++)
            fit->misses[c][i] = fit->fields[c][i] - history->accelerations[i];
        if (pairs)
            fit->model->force_kernels->pairs_forward(&table, &fit->seen, &history->edges, fit->misses[c]);
    }
}

// Of neighbours that would each change class, only the keenest does, unless they do not feel each other yet: changing
// together can undo the gain. Returns whether any changed.
static bool change_singles(const Fit *fit, bool pairs) {
    const History *history = fit->history;
    const int32_t *owners = history->owners;
    uint8_t *outbid = memset(history->marks, 0, fit->count);
    memset(fit->gains, 0, fit->count * sizeof(float));
    for (int i = 0; i < history->count; i++)
        fit->gains[owners[i]] += surprise(fit, fit->misses[history->classes[i]][i], SINGLE_FLOOR) -
                                 surprise(fit, fit->misses[!history->classes[i]][i], SINGLE_FLOOR);
    for (int i = 0; pairs && i < history->count; i++)
        for (int edge = history->edges.first[i]; edge < history->edges.first[i + 1]; edge++)
            outbid[owners[i]] |= fit->gains[owners[history->edges.senders[edge]]] > fit->gains[owners[i]];
    bool changed = false;
    for (int k = 0; k < fit->count; k++)
        if (fit->gains[k] > 0 && !outbid[k]) {
            fit->classes[k] = !fit->classes[k];
            changed = true;
        }
    return changed;
}

// Each object's nearest neighbour when it was last observed, or NO_ROW.
static void find_partners(const Fit *fit) {
    const History *history = fit->history;
    for (int k = 0; k < fit->count; k++)
        history->partners[k] = NO_ROW;
    for (int i = history->count - 1; i >= 0; i--) {
        float nearest = INFINITY;
        for (int edge = history->edges.first[i]; edge < history->edges.first[i + 1]; edge++) {
            const Quad offset = history->positions[history->edges.senders[edge]] - history->positions[i];
            if (quad_dot(offset, offset) < nearest) {
                nearest = quad_dot(offset, offset);
                history->partners[history->owners[i]] = history->owners[history->edges.senders[edge]];
            }
        }
    }
}

// Two objects in orbit about each other fit nearly as well with both classes changed. Their pull on each other drowns
// the difference, but cancels in the sum of their misses. Returns whether any changed.
static bool change_couples(const Fit *fit) {
    const History *history = fit->history;
    const int32_t *owners = history->owners, *partners = history->partners;
    memset(fit->gains, 0, fit->count * sizeof(float));
    for (int i = 0; i < history->count; i++)
        for (int edge = history->edges.first[i]; edge < history->edges.first[i + 1]; edge++) {
            const int j = history->edges.senders[edge], mine = history->classes[i], theirs = history->classes[j];
            if (owners[j] == partners[owners[i]] && partners[owners[j]] == owners[i] && owners[i] < owners[j])
                fit->gains[owners[i]] += surprise(fit, fit->misses[mine][i] + fit->misses[theirs][j], COUPLE_FLOOR) -
                                         surprise(fit, fit->misses[!mine][i] + fit->misses[!theirs][j], COUPLE_FLOOR);
        }
    bool changed = false;
    for (int k = 0; k < fit->count; k++)
        if (fit->gains[k] > 0) {
            fit->classes[k] = !fit->classes[k];
            fit->classes[partners[k]] = !fit->classes[partners[k]];
            changed = true;
        }
    return changed;
}

void legacy_infer_classes(const LegacyModel *model, LegacyWorkspace *workspace) {
    uint8_t *classes = workspace->batch.classes;
    History *history = &workspace->history;
    const Fit fit = {.model = model,
                     .workspace = workspace,
                     .history = history,
                     .seen = legacy_gather_history(model, workspace),
                     .count = workspace->batch.count,
                     .classes = classes,
                     .gains = history->gains,
                     .fields = {history->fits[0], history->fits[1]},
                     .misses = {history->fits[2], history->fits[3]}};
    for (int c = 0; c < 2; c++) {
        memset(history->classes, c, history->count);
        legacy_field_forward(model, workspace, &fit.seen, fit.fields[c]);
    }
    memset(classes, 0, fit.count);
    find_partners(&fit);
    find_misses(&fit, false);
    change_singles(&fit, false);
    for (int round = 0; round < ROUNDS; round++) {
        find_misses(&fit, true);
        if (!change_singles(&fit, true) && !change_couples(&fit))
            break;
    }
}
