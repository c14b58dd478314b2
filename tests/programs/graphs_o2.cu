// graphs_o2 good|bad: replays graphs whose kernel is given a texture, and then destroys that. In
// the good run, each graph has been given another texture before it is replayed again.
#include "case.h"

#include <cstring>

static float *out;

__global__ void sample(cudaTextureObject_t texture, float *result)
{
    *result = tex2D<float>(texture, 0, 0);
}

static cudaKernelNodeParams node_for(cudaTextureObject_t *texture)
{
    static void *arguments[2];
    arguments[0] = texture;
    arguments[1] = &out;
    return {(void *)sample, 1, 1, 0, arguments};
}

static cudaGraph_t graph_with(cudaTextureObject_t texture, cudaGraphNode_t *node)
{
    cudaGraph_t graph;
    cudaKernelNodeParams parameters = node_for(&texture);
    TRY(cudaGraphCreate(&graph, 0));
    TRY(cudaGraphAddKernelNode(node, graph, nullptr, 0, &parameters));
    return graph;
}

static cudaGraph_t around(cudaGraph_t child)
{
    cudaGraph_t graph;
    cudaGraphNode_t node;
    TRY(cudaGraphCreate(&graph, 0));
    TRY(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child));
    return graph;
}

int main(int, char **argv)
{
    bool bad = !std::strcmp(argv[1], "bad");
    float texels[] = {7, 1, 2, 3};
    out = allocate_results<float>(1);
    cudaResourceDesc resource = upload_array(texels, 2, 2);
    cudaTextureObject_t old = make_texture(resource, clamping_sampler());
    cudaTextureObject_t fresh = make_texture(resource, clamping_sampler());
    cudaGraphNode_t node, unused;
    cudaGraphExec_t nested, changed;
    cudaGraphExecUpdateResultInfo update;
    TRY(cudaGraphInstantiate(&nested, around(graph_with(old, &unused))));
    TRY(cudaGraphInstantiate(&changed, graph_with(bad ? fresh : old, &node)));
    TRY(cudaGraphLaunch(nested, nullptr));
    TRY(cudaGraphLaunch(changed, nullptr));
    TRY(cudaDeviceSynchronize());
    if (!bad)
        TRY(cudaGraphExecUpdate(nested, around(graph_with(fresh, &unused)), &update));
    cudaKernelNodeParams parameters = node_for(bad ? &old : &fresh);
    TRY(cudaGraphExecKernelNodeSetParams(changed, node, &parameters));
    TRY(cudaDestroyTextureObject(old));
    TRY(cudaGraphLaunch(nested, nullptr));  // in a child graph
    TRY(cudaGraphLaunch(changed, nullptr)); // in a changed node
    TRY(cudaDeviceSynchronize());
    TRY(cudaDestroyTextureObject(fresh));
    TRY(cudaFreeArray(resource.res.array.array));
    return verdict(*out == 7);
}
