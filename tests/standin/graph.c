/*
 * Graphs of kernel, memcpy, memset, host, empty and child nodes. An executable graph is a copy that
 * remembers its source's nodes, and a launch queues each after those that it depends on.
 * cuGraphGetNodes lists the newest first.
 *
 * STANDIN_REFUSES names one of the functions here that then fails. cuGraphLaunch does so only for
 * what was made from a clone, and cuGraphInstantiateWithFlags only for a clone with a memcpy node.
 * STANDIN_EDGE_PORT makes every edge a special one.
 */
#include "standin.h"

#include <stdio.h>

#define MOST_NODES 64
#define MOST_DEPENDENCIES 4
#define MOST_PARAMETERS 9
#define MOST_PARAMETER_WORDS 8
#define ENTER_UNLESS_REFUSED()                                                                     \
    ENTER_CONTEXT(context);                                                                        \
    TRY(refusal_of(__func__))

#if CUDA_VERSION < 12030
#define EDGE_DATA void
#else
#define EDGE_DATA CUgraphEdgeData
#endif

#undef cuGraphGetEdges
#undef cuGraphAddDependencies
#undef cuGraphNodeGetDependencies
#undef cuGraphNodeGetDependentNodes
#pragma GCC visibility push(default)
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                size_t count);
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *found, size_t *count);
CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *found, size_t *count);
CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count);
#if CUDA_VERSION < 12030
CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to, void *data,
                            size_t *count);
#endif
/* No real driver has this. It stands for a future call that changes an executable graph. */
CUresult cuGraphExecNovelty(CUgraphExec graph, CUgraphNode node);
#pragma GCC visibility pop

struct CUuserObject_st {
    void *data;
    CUhostFn destroy;
    unsigned references;
};

struct CUgraphNode_st {
    CUgraphNodeType type;
    CUgraph owner;
    CUgraphNode original; /* the node that it is a copy of, which may have been freed */
    size_t dependencies[MOST_DEPENDENCIES], dependency_count;
    bool is_off;
    struct work {
        CUDA_KERNEL_NODE_PARAMS kernel;
        uint64_t arguments[MOST_PARAMETERS][MOST_PARAMETER_WORDS];
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS set;
        CUDA_HOST_NODE_PARAMS host;
    } work;
    void *addresses[MOST_PARAMETERS];
    CUgraph child;
};

struct CUgraph_st {
    struct CUgraphNode_st nodes[MOST_NODES];
    size_t count;
    CUuserObject object;
    bool comes_from_clone;
};

struct CUgraphExec_st {
    CUgraph graph;
    unsigned long long flags;
    bool was_launched;
    CUstream last_stream;
};

static CUresult refusal_of(const char *function)
{
    const char *refused = getenv("STANDIN_REFUSES");
    return refused && !strcmp(refused, function) ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

static void hold(CUgraph graph, CUuserObject object)
{
    if (object)
        object->references++;
    if (graph->object && !--graph->object->references) {
        graph->object->destroy(graph->object->data);
        free(graph->object);
    }
    graph->object = object;
}

CUresult cuUserObjectCreate(CUuserObject *object, void *data, CUhostFn destroy, unsigned count,
                            unsigned flags)
{
    (void)flags;
    REQUIRE(count == 1);
    *object = must_allocate(sizeof **object);
    **object = (struct CUuserObject_st){data, destroy, count};
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags)
{
    REQUIRE(count == 1 && flags == CU_GRAPH_USER_OBJECT_MOVE && !graph->object);
    graph->object = object;
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    (void)flags;
    *graph = must_allocate(sizeof **graph);
    return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(misc-no-recursion): graphs hold graphs. */
CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER();
    REQUIRE(graph);
    for (size_t i = 0; i < graph->count; i++)
        if (graph->nodes[i].child)
            cuGraphDestroy(graph->nodes[i].child);
    hold(graph, NULL);
    explicit_bzero(graph, sizeof *graph);
    free(graph);
    return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static CUgraph copy_of(CUgraph source)
{
    CUgraph graph = must_allocate(sizeof *graph);
    graph->count = source->count;
    graph->comes_from_clone = source->comes_from_clone;
    hold(graph, source->object);
    for (size_t i = 0; i < source->count; i++) {
        CUgraphNode node = &graph->nodes[i];
        *node = source->nodes[i];
        node->owner = graph;
        node->original = &source->nodes[i];
        node->child = node->child ? copy_of(node->child) : NULL;
    }
    return graph;
}

static CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                    CUgraphNodeType type)
{
    REQUIRE(graph->count < MOST_NODES && count <= MOST_DEPENDENCIES);
    *node = &graph->nodes[graph->count++];
    **node = (struct CUgraphNode_st){.type = type, .owner = graph, .dependency_count = count};
    for (size_t i = 0; i < count; i++)
        (*node)->dependencies[i] = dependencies[i] - graph->nodes;
    return CUDA_SUCCESS;
}

static CUresult set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    ENTER_CONTEXT(context);
    REQUIRE(node && node->type == CU_GRAPH_NODE_TYPE_KERNEL && kernel->kernelParams);
    REQUIRE(kernel->func->parameters <= MOST_PARAMETERS);
    node->work.kernel = *kernel;
    node->work.kernel.ctx = context;
    for (size_t i = 0; i < kernel->func->parameters; i++) {
        size_t size = size_of_parameter(kernel->func, i);
        REQUIRE(size <= sizeof *node->work.arguments);
        memcpy(node->work.arguments[i], kernel->kernelParams[i], size);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    TRY(add(node, graph, dependencies, count, CU_GRAPH_NODE_TYPE_KERNEL));
    return set_kernel(*node, kernel);
}

CUresult capture_kernel(CUgraph graph, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    CUgraphNode node, last = graph->count ? &graph->nodes[graph->count - 1] : NULL;
    return cuGraphAddKernelNode(&node, graph, &last, last != NULL, kernel);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    (void)context;
    TRY(add(node, graph, dependencies, count, CU_GRAPH_NODE_TYPE_MEMCPY));
    (*node)->work.copy = *copy;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context)
{
    (void)context;
    TRY(add(node, graph, dependencies, count, CU_GRAPH_NODE_TYPE_MEMSET));
    (*node)->work.set = *set;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                            size_t count, const CUDA_HOST_NODE_PARAMS *host)
{
    TRY(add(node, graph, dependencies, count, CU_GRAPH_NODE_TYPE_HOST));
    (*node)->work.host = *host;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                             size_t count)
{
    return add(node, graph, dependencies, count, CU_GRAPH_NODE_TYPE_EMPTY);
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, CUgraph child)
{
    TRY(add(node, graph, dependencies, count, CU_GRAPH_NODE_TYPE_GRAPH));
    (*node)->child = copy_of(child);
    return CUDA_SUCCESS;
}

/* It leaves an empty node with no edges, so that the others keep their places. */
CUresult cuGraphDestroyNode(CUgraphNode node)
{
    ENTER_UNLESS_REFUSED();
    CUgraph graph = node->owner;
    *node = (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_EMPTY, .owner = graph};
    for (CUgraphNode other = graph->nodes; other < graph->nodes + graph->count; other++)
        for (size_t i = other->dependency_count; i--;)
            if (&graph->nodes[other->dependencies[i]] == node)
                other->dependencies[i] = other->dependencies[--other->dependency_count];
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                size_t count)
{
    REQUIRE(count == 1 && (*to)->dependency_count < MOST_DEPENDENCIES);
    (*to)->dependencies[(*to)->dependency_count++] = *from - graph->nodes;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *found, size_t *count)
{
    REQUIRE(*count >= node->dependency_count);
    for (*count = 0; *count < node->dependency_count; ++*count)
        found[*count] = &node->owner->nodes[node->dependencies[*count]];
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *found, size_t *count)
{
    CUgraph graph = node->owner;
    size_t room = *count;
    *count = 0;
    for (CUgraphNode other = graph->nodes; other < graph->nodes + graph->count; other++)
        for (size_t i = 0; i < other->dependency_count && *count < room; i++)
            if (&graph->nodes[other->dependencies[i]] == node)
                found[(*count)++] = other;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER_UNLESS_REFUSED();
    for (size_t i = 0; nodes && i < graph->count && i < *count; i++)
        nodes[i] = &graph->nodes[graph->count - 1 - i];
    *count = graph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    size_t found = 0;
    for (CUgraphNode node = graph->nodes; node < graph->nodes + graph->count; node++)
        for (size_t i = 0; i < node->dependency_count; i++, found++)
            if (from && found < *count) {
                from[found] = &graph->nodes[node->dependencies[i]];
                to[found] = node;
            }
    *count = found;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to, EDGE_DATA *data,
                            size_t *count)
{
    /* A CUgraphEdgeData has eight bytes, of which the first is the port. */
    if (data)
        memset(data, setting("STANDIN_EDGE_PORT", 0), *count * sizeof(uint64_t));
    return cuGraphGetEdges(graph, from, to, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel)
{
    REQUIRE(node->type == CU_GRAPH_NODE_TYPE_KERNEL);
    for (size_t i = 0; i < MOST_PARAMETERS; i++)
        node->addresses[i] = node->work.arguments[i];
    *kernel = node->work.kernel;
    kernel->kernelParams = node->addresses;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                       CUkernelNodeAttrValue *value)
{
    (void)attribute;
    REQUIRE(node->type == CU_GRAPH_NODE_TYPE_KERNEL);
    memset(value, 0, sizeof *value);
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child)
{
    REQUIRE(node->child);
    *child = node->child;
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    ENTER_UNLESS_REFUSED();
    *clone = copy_of(graph);
    (*clone)->comes_from_clone = true;
    return CUDA_SUCCESS;
}

static CUgraphNode copy_in(CUgraph graph, CUgraphNode original)
{
    for (CUgraphNode node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->original == original)
            return node;
    return NULL;
}

CUresult cuGraphNodeFindInClone(CUgraphNode *node, CUgraphNode original, CUgraph clone)
{
    REQUIRE(*node = copy_in(clone, original));
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph, unsigned long long flags)
{
    ENTER_CONTEXT(context);
    TRY(check_capture());
    for (size_t i = 0; graph->comes_from_clone && i < graph->count; i++)
        if (graph->nodes[i].type == CU_GRAPH_NODE_TYPE_MEMCPY)
            TRY(refusal_of(__func__));
    *made = must_allocate(sizeof **made);
    **made = (struct CUgraphExec_st){.graph = copy_of(graph), .flags = flags};
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec made, cuuint64_t *flags)
{
    *flags = made->flags;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec made)
{
    TRY(cuGraphDestroy(made->graph));
    free(made);
    return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static CUresult update(CUgraph graph, CUgraph source)
{
    REQUIRE(graph && graph->count == source->count);
    for (size_t i = 0; i < graph->count; i++) {
        REQUIRE(graph->nodes[i].type == source->nodes[i].type);
        graph->nodes[i].work = source->nodes[i].work;
        if (graph->nodes[i].child)
            TRY(update(graph->nodes[i].child, source->nodes[i].child));
    }
    hold(graph, source->object);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec made, CUgraph source, CUgraphExecUpdateResultInfo *info)
{
    (void)info;
    ENTER();
    return update(made->graph, source);
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec made, CUgraphNode node, CUgraph child)
{
    ENTER();
    REQUIRE(copy_in(made->graph, node));
    return update(copy_in(made->graph, node)->child, child);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec made, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    return set_kernel(copy_in(made->graph, node), kernel);
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    return set_kernel(node, kernel);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *set)
{
    ENTER_UNLESS_REFUSED();
    REQUIRE(node && node->type == CU_GRAPH_NODE_TYPE_MEMSET);
    node->work.set = *set;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec made, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context)
{
    (void)context;
    REQUIRE(copy_in(made->graph, node));
    copy_in(made->graph, node)->work.set = *set;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec made, CUgraphNode node, unsigned is_enabled)
{
    ENTER();
    if (made->graph->comes_from_clone) {
        fputs("stand-in driver: a node that is switched off could hang a busy GPU\n", stderr);
        abort();
    }
    node = copy_in(made->graph, node);
    REQUIRE(node && node->type <= CU_GRAPH_NODE_TYPE_MEMSET);
    node->is_off = !is_enabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecNovelty(CUgraphExec graph, CUgraphNode node)
{
    return cuGraphNodeSetEnabled(graph, node, false);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static CUresult run(CUgraphNode node, CUstream stream)
{
    CUDA_KERNEL_NODE_PARAMS kernel;
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        TRY(cuGraphKernelNodeGetParams(node, &kernel));
        return run_kernel(&kernel, stream);
    }
    for (size_t i = 0; node->child && i < node->child->count; i++)
        TRY(run(&node->child->nodes[i], stream));
    if (node->child || node->type == CU_GRAPH_NODE_TYPE_EMPTY)
        return CUDA_SUCCESS;
    /* The other nodes run at once, after the kernels before them. */
    finish_kernels_of(stream);
    if (node->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return cuMemcpy3D(&node->work.copy);
    if (node->type == CU_GRAPH_NODE_TYPE_MEMSET)
        return cuMemsetD8(node->work.set.dst, node->work.set.value, node->work.set.width);
    node->work.host.fn(node->work.host.userData);
    return CUDA_SUCCESS;
}

/* Of the nodes that may run next, a clone takes the newest, so that an edge that it lost shows. */
static void sort_nodes(CUgraph graph, size_t *order)
{
    bool is_placed[MOST_NODES] = {false};
    for (size_t placed = 0; placed < graph->count; placed++) {
        order[placed] = MOST_NODES;
        for (size_t i = 0; i < graph->count; i++) {
            bool may_run = !is_placed[i];
            for (size_t j = 0; j < graph->nodes[i].dependency_count; j++)
                may_run &= is_placed[graph->nodes[i].dependencies[j]];
            if (may_run && (order[placed] == MOST_NODES || graph->comes_from_clone))
                order[placed] = i;
        }
        is_placed[order[placed]] = true;
    }
}

CUresult cuGraphLaunch(CUgraphExec made, CUstream stream)
{
    ENTER_CONTEXT(context);
    if (made->graph->comes_from_clone)
        TRY(refusal_of(__func__));
    if (made->was_launched && made->last_stream != stream)
        finish_kernels_of(made->last_stream);
    made->was_launched = true;
    made->last_stream = stream;
    size_t order[MOST_NODES] = {0};
    sort_nodes(made->graph, order);
    /* A kernel's crash ends the graph, and only a later call reports it. */
    for (size_t i = 0; i < made->graph->count && !standin_error; i++)
        if (!made->graph->nodes[order[i]].is_off)
            TRY(run(&made->graph->nodes[order[i]], stream));
    return CUDA_SUCCESS;
}
