// The third part of the correction: a graph network that sees each object's neighbours from its own frame, and predicts
// the blend's miss at every step at once.
#pragma once

#include "core/aether/forecast/cases.h"
#include "core/aether/graph/batch.h"
#include "core/aether/graph/sgd.h"

// Typical values, in the data's units. Doubles alone, to be stored as such.
typedef struct {
    double change; // of velocity in a frame
    double miss;   // of the blend
} NetworkUnits;

typedef struct {
    Graph graph;
    const Scales *scales;
    const Parameters *parameters;
    int neighbours;
    bool knows_place; // false leaves it the same under every shift and turn
    NetworkUnits units;
} Network;

// Borrows the scales and the parameters.
void network_declare(Network *network, const ModelSettings *settings, const Scales *scales, Parameters *parameters);

// From cases that are blended.
NetworkUnits network_measure_units(const Cases *cases);

// One thread's working memory.
typedef struct {
    GraphArrays arrays;
    Edges edges;
    Quad *positions;
    size_t *subjects; // of the nodes
    double *path;
    void *neighbour_scratch;
} NetworkTape;

// For frames of up to `objects` objects. The arena may be measuring.
NetworkTape network_tape(const Network *network, const CaseShape *shape, size_t objects, bool training, Arena *arena);

// Adds `factor` times its paths to those of the corrected subjects in these frames of the cases.
void network_apply(const Network *network, const NetworkTape *tape, const Cases *cases, const int32_t *frames,
                   size_t count, double factor, double *paths);

// The loss over a shard of frames, of the blend plus the network, in units of a typical miss.
Tally network_train(const Network *network, const NetworkTape *tape, const Cases *cases, LossKind loss,
                    const Shard *shard);
