/* What the engine's files about graphs share. */
#pragma once

#include "engine.h"

struct graph {
    struct object object;
    nodes nodes;
    uint64_t number; /* in the handles of its nodes; an executable graph has that of its source */
    uint64_t origin; /* the number of the graph that it is a clone of */
    uint64_t flags;
    struct clock launches;
    bool loose; /* its branches do not keep all their edges */
    void *first_stream;
    size_t changes;
    LIST(struct user_object *) objects;
    LIST(struct region *) allocations;
};

#define EACH_NODE(node, list) EACH(node, list) if (!node->removed)

struct graph *graph_copy(enum kind kind, const struct graph *source);
void nodes_copy(nodes *to, const nodes *from);
void node_clear_work(struct node *node);
int node_find(struct graph **graph, struct node **node, void *handle);
void objects_copy(struct graph *to, const struct graph *from);
void objects_clear(struct graph *graph);

/* ---- graph_faults.c */

void faults_instantiate(struct graph *executable);
int faults_launch(struct graph *executable, void *stream);
void faults_change(struct graph *executable, struct node *node);
int faults_remove(const struct graph *graph, const struct node *node);
int faults_refill(const struct work *work);
