// A layer's edge function reads [h of the sender, h of the receiver, the edge's last message]. Its first two parts are
// projected once for each node, not each edge, and join the edge's own product as addends.
#include "core/aether/graph/graph.h"

#include <string.h>

#include "core/aether/graph/graph_features.h"
#include "core/base/numbers.h"

// Edges go through a layer in runs of whole receivers, about this many at a time, so that a run stays in cache.
enum { RUN_EDGES = 256 };
// Fetching ahead pays with more floats than this in all the layers' messages. Narrow vectors leave it less time.
enum { CACHED_FLOATS_AVX512 = 1 << 15, CACHED_FLOATS = 1 << 20 };

// Arrays are [nodes][hidden] or [edges][hidden]. The backward pass overwrites each slope with the gradient it gates.
typedef struct {
    float *state, *mixed; // the nodes as the layer gets them, and with their messages added
    float *inner, *inner_slope, *message, *message_slope;
    MlpTape update;
} LayerTape;

struct GraphTape {
    bool training;
    int *counting;  // [nodes + 1]: 0, 1, 2, …
    int *receivers; // [edges]
    float *shares;  // [nodes]: 1 / the number of edges heard
    float *records, *node_features, *edge_features;
    LayerTape layers[GRAPH_MAX_LAYERS];
    float *state, *local; // after the last layer; the output in each object's frame
    MlpTape output;
    float *sent, *received; // the two projections of a layer's state, or their gradients
    float *state_gradient, *mean_gradient, *local_gradient, *record_gradients;
};

typedef struct {
    const Graph *graph;
    const Parameters *parameters;
    const Kernels *kernels;
    const GraphInput *input;
    GraphTape *tape;
    const GraphLayer *layers;
    int hidden, nodes;
    float *gradient;
} Pass;

typedef struct {
    int node, nodes, edge, edges; // the first of each, and how many
} Run;

// Geometry enters the first layer's edge function, and keeps its precision there.
static GraphLayer roughened(GraphLayer layer, bool first) {
    layer.message.rough = !first;
    layer.message_out.rough = layer.update.layers[0].rough = layer.update.layers[1].rough = true;
    return layer;
}

void graph_declare(Graph *graph, const GraphConfig *config, Parameters *parameters) {
    const int hidden = config->hidden;
    *graph = (Graph){*config, node_feature_count(config), edge_feature_count(config)};
    graph->lift = dense_declare(parameters, graph->node_features, hidden, 0, "gnn.layer_1.res");
    for (int i = 0; i < config->layers; i++) {
        GraphLayer *layer = &graph->layers[i];
        layer->message = dense_declare(parameters, i ? 3 * hidden : graph->edge_features, hidden, DENSE_MUON,
                                       "gnn.layer_%d.message_fn.0", i + 1);
        layer->message_out = dense_declare(parameters, hidden, hidden, DENSE_MUON, "gnn.layer_%d.message_fn.2", i + 1);
        layer->update = mlp_declare(parameters, 2, (int[]){hidden, 2 * hidden, hidden}, DENSE_MUON,
                                    "gnn.layer_%d.update_fn", i + 1);
        graph->rough_layers[i] = roughened(*layer, i == 0);
    }
    graph->output = (Mlp){.count = 3, .activation = ACTIVATION_SILU};
    graph->output.layers[0] = dense_declare(parameters, hidden, hidden, DENSE_MUON, "gnn.out_mlp.0");
    graph->output.layers[1] = dense_declare(parameters, hidden, hidden, DENSE_MUON, "gnn.out_mlp.3");
    graph->output.layers[2] = dense_declare(parameters, hidden, config->outputs * config->dims,
                                            config->zero_output ? DENSE_ZERO : 0, "gnn.out_mlp.6");
}

static LayerTape layer_tape(const Graph *graph, size_t nodes, size_t edges, bool training, Arena *arena) {
    const size_t states = nodes * graph->config.hidden, messages = edges * graph->config.hidden;
    LayerTape tape = {.update = mlp_tape(&graph->layers[0].update, nodes, arena)};
    tape.state = ARENA_NEW(arena, float, states);
    tape.mixed = ARENA_NEW(arena, float, states);
    tape.inner = ARENA_NEW(arena, float, messages);
    tape.message = ARENA_NEW(arena, float, messages);
    tape.inner_slope = training ? ARENA_NEW(arena, float, messages) : NULL;
    tape.message_slope = training ? ARENA_NEW(arena, float, messages) : NULL;
    return tape;
}

GraphTape *graph_tape(const Graph *graph, size_t nodes, size_t edges, bool training, Arena *arena) {
    const GraphConfig *config = &graph->config;
    const size_t states = nodes * config->hidden, outputs = nodes * config->outputs * config->dims;
    const size_t records = nodes * record_width(config);
    GraphTape tape = {.training = training, .output = mlp_tape(&graph->output, nodes, arena)};
    for (int i = 0; i < config->layers; i++)
        tape.layers[i] = training || i == 0 ? layer_tape(graph, nodes, edges, training, arena) : tape.layers[0];
    tape.counting = ARENA_NEW(arena, int, nodes + 1);
    tape.receivers = ARENA_NEW(arena, int, edges);
    tape.shares = ARENA_NEW(arena, float, nodes);
    tape.records = ARENA_NEW(arena, float, records);
    tape.node_features = ARENA_NEW(arena, float, nodes * graph->node_features);
    tape.edge_features = ARENA_NEW(arena, float, edges * graph->edge_features);
    tape.state = ARENA_NEW(arena, float, states);
    tape.local = ARENA_NEW(arena, float, outputs);
    tape.sent = ARENA_NEW(arena, float, states);
    tape.received = ARENA_NEW(arena, float, states);
    if (training) {
        tape.state_gradient = ARENA_NEW(arena, float, states);
        tape.mean_gradient = ARENA_NEW(arena, float, states);
        tape.local_gradient = ARENA_NEW(arena, float, outputs);
        tape.record_gradients = ARENA_NEW(arena, float, records);
    }
    GraphTape *copy = arena_copy(arena, &tape, 1, sizeof tape);
    return arena->failed ? NULL : copy;
}

static Pass pass_start(const Graph *graph, const Parameters *parameters, const GraphInput *input, GraphTape *tape,
                       float *gradient) {
    const GraphLayer *layers = tape->training ? graph->rough_layers : graph->layers;
    return (Pass){graph,  parameters,           parameters->kernels, input,   tape,
                  layers, graph->config.hidden, input->nodes,        gradient};
}

// Start with an empty run. False when there are no more.
static bool next_run(const GraphInput *input, Run *run) {
    const int *first_edge = input->first_edge;
    int node = run->node + run->nodes, end = node;
    bool last = first_edge[input->nodes] - first_edge[node] < RUN_EDGES * 3 / 2;
    while (end < input->nodes && (last || first_edge[end] - first_edge[node] < RUN_EDGES))
        end++;
    *run = (Run){node, end - node, first_edge[node], first_edge[end] - first_edge[node]};
    return run->nodes > 0;
}

// Where a row of a [][hidden] array starts. An absent array stays absent.
static float *row(const Pass *pass, float *array, int index) {
    return array ? array + (size_t)index * pass->hidden : NULL;
}

// Has a product fetch the rows that come after it, when there are too many for the core's own caches.
static void fetch_ahead(const Pass *pass, Product *product, float *values, float *slopes, int edge) {
    const size_t edges = pass->input->first_edge[pass->nodes];
    const size_t cached = pass->kernels->isa == ISA_AVX512 ? CACHED_FLOATS_AVX512 : CACHED_FLOATS;
    if (slopes && edges * pass->hidden * pass->graph->config.layers > cached) {
        product->ahead[0] = row(pass, values, edge);
        product->ahead[1] = row(pass, slopes, edge);
    }
}

typedef enum { FROM_SENDER, FROM_RECEIVER, FROM_EDGE } MessagePart;

static Dense message_part(const Pass *pass, int layer, MessagePart part) {
    return dense_slice(&pass->layers[layer].message, (int)part * pass->hidden, pass->hidden, part == FROM_RECEIVER);
}

// Where a run keeps what only a backward pass would read again. Without one, every run has the same rows.
static int kept_row(const Pass *pass, Run run) {
    return pass->tape->training ? run.edge : 0;
}

static float *edge_features_of(const Pass *pass, Run run) {
    return pass->tape->edge_features + (size_t)kept_row(pass, run) * pass->graph->edge_features;
}

static FeatureRows node_rows(const Pass *pass) {
    const GraphTape *tape = pass->tape;
    return (FeatureRows){&pass->graph->config, tape->records, tape->record_gradients, pass->nodes, tape->counting};
}

static FeatureRows edge_rows(const Pass *pass, Run run) {
    FeatureRows rows = node_rows(pass);
    rows.count = run.edges;
    rows.receivers = pass->tape->receivers + run.edge;
    rows.senders = pass->input->senders + run.edge;
    return rows;
}

static const GraphFeatures *features(const Pass *pass) {
    return ISA_PICK(graph_features, pass->kernels->isa);
}

static void index_edges(const GraphInput *input, GraphTape *tape) {
    for (int node = 0; node < input->nodes; node++) {
        tape->counting[node + 1] = node + 1;
        tape->shares[node] = 1.0f / (float)MAX(1, input->first_edge[node + 1] - input->first_edge[node]);
        for (int edge = input->first_edge[node]; edge < input->first_edge[node + 1]; edge++)
            tape->receivers[edge] = node;
    }
}

static void messages_forward(const Pass *pass, int layer, Run run) {
    const GraphLayer *weights = &pass->layers[layer];
    const GraphTape *tape = pass->tape;
    const LayerTape *own = &tape->layers[layer];
    const FeatureRows rows = edge_rows(pass, run);
    float *inner = row(pass, own->inner, kept_row(pass, run));
    Product product;
    if (layer == 0) {
        features(pass)->forward(&rows, edge_features_of(pass, run));
        product =
            dense_forward_product(pass->parameters, &weights->message, run.edges, edge_features_of(pass, run), inner);
    } else {
        Dense from_edge = message_part(pass, layer, FROM_EDGE);
        const float *previous = row(pass, tape->layers[layer - 1].message, run.edge);
        product = dense_forward_product(pass->parameters, &from_edge, run.edges, previous, inner);
        product.addends[0] = (Addend){tape->sent, rows.senders};
        product.addends[1] = (Addend){tape->received, rows.receivers};
    }
    product.activation = ACTIVATION_SILU;
    product.slope = row(pass, own->inner_slope, run.edge);
    fetch_ahead(pass, &product, own->message, own->message_slope, run.edge);
    pass->kernels->product(&product);
    product = dense_forward_product(pass->parameters, &weights->message_out, run.edges, inner,
                                    row(pass, own->message, run.edge));
    product.activation = ACTIVATION_SILU;
    product.slope = row(pass, own->message_slope, run.edge);
    fetch_ahead(pass, &product, own->inner, own->inner_slope, run.edge + run.edges);
    pass->kernels->product(&product);
    pass->kernels->sum_segments(run.nodes, pass->input->first_edge + run.node, pass->hidden, own->message,
                                tape->shares + run.node, row(pass, own->state, run.node),
                                row(pass, own->mixed, run.node));
}

static void layer_forward(const Pass *pass, int layer) {
    const GraphTape *tape = pass->tape;
    const LayerTape *own = &tape->layers[layer];
    if (layer > 0) {
        Dense sender = message_part(pass, layer, FROM_SENDER), receiver = message_part(pass, layer, FROM_RECEIVER);
        dense_forward(pass->parameters, &sender, pass->nodes, own->state, ACTIVATION_NONE, tape->sent, NULL);
        dense_forward(pass->parameters, &receiver, pass->nodes, own->state, ACTIVATION_NONE, tape->received, NULL);
    }
    for (Run run = {0}; next_run(pass->input, &run);)
        messages_forward(pass, layer, run);
    float *next = layer + 1 < pass->graph->config.layers ? tape->layers[layer + 1].state : tape->state;
    mlp_forward(pass->parameters, &pass->layers[layer].update, pass->nodes, own->mixed, &own->update, next);
    pass->kernels->combine((size_t)pass->nodes * pass->hidden, 1, next, 1, own->mixed, next);
}

void graph_forward(const Graph *graph, const Parameters *parameters, const GraphInput *input, GraphTape *tape,
                   float *output) {
    const Pass pass = pass_start(graph, parameters, input, tape, NULL);
    const FeatureRows nodes = node_rows(&pass);
    index_edges(input, tape);
    frames_forward(&graph->config, input, tape->records);
    features(&pass)->forward(&nodes, tape->node_features);
    dense_forward(parameters, &graph->lift, input->nodes, tape->node_features, ACTIVATION_NONE, tape->layers[0].state,
                  NULL);
    for (int layer = 0; layer < graph->config.layers; layer++)
        layer_forward(&pass, layer);
    mlp_forward(parameters, &graph->output, input->nodes, tape->state, &tape->output, tape->local);
    frames_to_world_forward(&graph->config, input->nodes, tape->records, tape->local, output);
}

// A message reaches the loss through its receiver's mean and, in all but the last layer, through the next layer's
// edge function, whose gradient with respect to that part of its weight is taken here too.
static void message_gradient(const Pass *pass, int layer, Run run, float *gradient) {
    const GraphTape *tape = pass->tape;
    Product product = product_of(run.edges, pass->hidden, 0, gradient, gradient, gradient);
    if (layer + 1 < pass->graph->config.layers) {
        Dense from_edge = message_part(pass, layer + 1, FROM_EDGE);
        const float *above = row(pass, tape->layers[layer + 1].inner_slope, run.edge);
        dense_backward_weights(pass->parameters, &from_edge, run.edges,
                               row(pass, tape->layers[layer].message, run.edge), above, pass->gradient);
        product = dense_input_product(pass->parameters, &from_edge, run.edges, above, gradient);
    }
    product.addends[0] = (Addend){tape->mean_gradient, tape->receivers + run.edge};
    product.gate = gradient;
    fetch_ahead(pass, &product, tape->layers[layer].inner, tape->layers[layer].inner_slope, run.edge);
    pass->kernels->product(&product);
}

static void messages_backward(const Pass *pass, int layer, Run run, bool to_inputs) {
    const GraphLayer *weights = &pass->layers[layer];
    const GraphTape *tape = pass->tape;
    const LayerTape *own = &tape->layers[layer];
    const FeatureRows rows = edge_rows(pass, run);
    float *outer = row(pass, own->message_slope, run.edge), *inner = row(pass, own->inner_slope, run.edge);
    message_gradient(pass, layer, run, outer);
    dense_backward_weights(pass->parameters, &weights->message_out, run.edges, row(pass, own->inner, run.edge), outer,
                           pass->gradient);
    Product product = dense_input_product(pass->parameters, &weights->message_out, run.edges, outer, inner);
    product.gate = inner;
    fetch_ahead(pass, &product, own->message, own->message_slope, run.edge + run.edges);
    pass->kernels->product(&product);
    if (layer > 0) {
        pass->kernels->scatter_rows(run.edges, rows.senders, pass->hidden, inner, tape->sent);
        pass->kernels->sum_segments(run.nodes, pass->input->first_edge + run.node, pass->hidden, own->inner_slope, NULL,
                                    NULL, row(pass, tape->received, run.node));
        return;
    }
    float *edge_features = edge_features_of(pass, run);
    dense_backward_weights(pass->parameters, &weights->message, run.edges, edge_features, inner, pass->gradient);
    if (to_inputs) {
        const GraphConfig *config = &pass->graph->config;
        const Dense live =
            dense_slice(&weights->message, first_live_feature(config), live_feature_count(config), false);
        dense_backward_input(pass->parameters, &live, run.edges, inner, NULL, edge_features);
        features(pass)->backward(&rows, edge_features);
    }
}

static void projection_backward(const Pass *pass, int layer, MessagePart part, const float *gradient) {
    const Dense projection = message_part(pass, layer, part);
    dense_backward_weights(pass->parameters, &projection, pass->nodes, pass->tape->layers[layer].state, gradient,
                           pass->gradient);
    Product product =
        dense_input_product(pass->parameters, &projection, pass->nodes, gradient, pass->tape->state_gradient);
    product.addends[0].rows = product.c;
    pass->kernels->product(&product);
}

// Takes state_gradient from after the layer to before it.
static void layer_backward(const Pass *pass, int layer, bool to_inputs) {
    const GraphTape *tape = pass->tape;
    const LayerTape *own = &tape->layers[layer];
    const size_t states = (size_t)pass->nodes * pass->hidden;
    mlp_backward(pass->parameters, &pass->layers[layer].update, pass->nodes, own->mixed, &own->update,
                 tape->state_gradient, tape->mean_gradient, pass->gradient);
    pass->kernels->combine(states, 1, tape->state_gradient, 1, tape->mean_gradient, tape->state_gradient);
    pass->kernels->sum_segments(pass->nodes, tape->counting, pass->hidden, tape->state_gradient, tape->shares, NULL,
                                tape->mean_gradient);
    memset(tape->sent, 0, states * sizeof(float));
    for (Run run = {0}; next_run(pass->input, &run);)
        messages_backward(pass, layer, run, to_inputs);
    if (layer > 0) {
        projection_backward(pass, layer, FROM_SENDER, tape->sent);
        projection_backward(pass, layer, FROM_RECEIVER, tape->received);
    }
}

void graph_backward(const Graph *graph, const Parameters *parameters, const GraphInput *input, GraphTape *tape,
                    const float *output_gradient, float *vector_gradient, float *gradient) {
    const GraphConfig *config = &graph->config;
    const Pass pass = pass_start(graph, parameters, input, tape, gradient);
    const bool to_inputs = vector_gradient != NULL;
    if (to_inputs)
        memset(tape->record_gradients, 0, (size_t)input->nodes * record_width(config) * sizeof(float));
    frames_to_world_backward(config, input->nodes, tape->records, output_gradient, tape->local_gradient);
    mlp_backward(parameters, &graph->output, input->nodes, tape->state, &tape->output, tape->local_gradient,
                 tape->state_gradient, gradient);
    for (int layer = config->layers - 1; layer >= 0; layer--)
        layer_backward(&pass, layer, to_inputs);
    dense_backward_weights(parameters, &graph->lift, input->nodes, tape->node_features, tape->state_gradient, gradient);
    if (!to_inputs)
        return;
    const FeatureRows nodes = node_rows(&pass);
    dense_backward_input(parameters, &graph->lift, input->nodes, tape->state_gradient, NULL, tape->node_features);
    features(&pass)->backward(&nodes, tape->node_features);
    frames_backward(config, input->nodes, tape->record_gradients, vector_gradient);
}
