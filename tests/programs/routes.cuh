// The routes by which a kernel gets a handle or an address: "argument", "table" and "constant", and
// "graph", which is an argument of a graph's node. A kernel takes a Source, and uses it as a
// Handle.
#ifndef ROUTES_CUH
#define ROUTES_CUH

#include "case.h"

#include <string>

using Handle = cudaTextureObject_t;
__constant__ Handle bound;

static std::string route;
static cudaStream_t stream;
static Handle *table;

struct ByArgument {
    Handle handle;
    __device__ operator Handle() const
    {
        return handle;
    }
};

struct ByTable {
    const Handle *table;
    __device__ operator Handle() const
    {
        return table[1];
    }
};

struct ByConstant {
    __device__ operator Handle() const
    {
        return bound;
    }
};

static void bind(Handle handle, ByArgument &source)
{
    source.handle = handle;
}

static void bind(Handle handle, ByTable &source)
{
    TRY(cudaMemcpy(table + 1, &handle, sizeof handle, cudaMemcpyHostToDevice));
    source.table = table;
}

static void bind(Handle handle, ByConstant &)
{
    TRY(cudaMemcpyToSymbol(bound, &handle, sizeof handle));
}

static void take_route(const char *name)
{
    route = name;
    TRY(cudaStreamCreate(&stream));
    TRY(cudaMalloc(&table, 4 * sizeof *table));
    TRY(cudaMemset(table, 0, 4 * sizeof *table));
}

// Calls `work` with the route's Source.
template <typename Work> static void with_source(Work work)
{
    if (route == "table")
        work(ByTable{});
    else if (route == "constant")
        work(ByConstant{});
    else
        work(ByArgument{});
}

// These two go around a launch into `stream`.
static void begin_launch()
{
    if (route == "graph")
        TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static void end_launch()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    if (route != "graph")
        return;
    TRY(cudaStreamEndCapture(stream, &graph));
    TRY(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    TRY(cudaGraphLaunch(executable, stream));
}

#endif
