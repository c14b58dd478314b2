/*
 * Sees that a twin will run as its kernel would have.
 *
 * A kernel's blocks may wait for one another, in a cooperative launch or at a barrier of its own,
 * and would wait for ever if fewer of them ran at once. So a twin is compiled for the kernel's own
 * number of registers, and keeps the rest on its stack. Its occupancy is checked all the same.
 */
#include "observer.h"

/* A thread's registers are allocated in multiples of this. */
#define REGISTER_UNIT 8
/* With this many, every GPU can run as many threads as it has room for. */
#define FEW_REGISTERS 32
#define MOST_REGISTERS 255

/* These are the attributes that a program can set. */
static const CUfunction_attribute settings[] = {
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
};

uint32_t td_registers_for_twin(CUfunction original)
{
    int count = 0;
    if (td_driver.cuFuncGetAttribute(&count, CU_FUNC_ATTRIBUTE_NUM_REGS, original))
        return 0;
    return td_min(td_max(td_divide_up(count, REGISTER_UNIT) * REGISTER_UNIT, FEW_REGISTERS),
                  MOST_REGISTERS);
}

/* The program may change a setting between two launches. A GPU may lack one altogether. */
static CUresult copy_settings(const struct td_loaded_twin *twin)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < TD_COUNT(settings); i++) {
        int wanted = 0, present = 0;
        if (td_driver.cuFuncGetAttribute(&wanted, settings[i], twin->original))
            continue;
        result = td_driver.cuFuncGetAttribute(&present, settings[i], twin->function);
        if (!result && present != wanted)
            result = td_driver.cuFuncSetAttribute(twin->function, settings[i], wanted);
    }
    return result;
}

/* Gives how many of a launch's blocks one multiprocessor can run at once, which may be 0. */
static CUresult occupancy_of(CUfunction function, const struct td_launch *launch,
                             uint32_t shared_bytes, int *blocks)
{
    uint64_t threads = td_multiply((uint64_t)launch->block[0] * launch->block[1], launch->block[2]);
    int most = 0;
    CUresult result =
        td_driver.cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    *blocks = 0;
    if (result || !threads || threads > (uint64_t)most)
        return result;
    return td_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, (int)threads,
                                                                 shared_bytes);
}

struct td_why_unobserved td_fit_twin(const struct td_loaded_twin *twin,
                                     const struct td_arena *arena, const struct td_launch *launch,
                                     uint32_t shared_bytes)
{
    int usual = 0, own = 0;
    CUresult result = copy_settings(twin);
    result = result ? result : occupancy_of(twin->original, launch, shared_bytes, &usual);
    result = result ? result : occupancy_of(twin->function, launch, shared_bytes, &own);
    /* A launch that is going to fail has to fail with the program's own kernel. */
    if (result || !usual)
        return td_because(TD_UNOBSERVED_REFUSED,
                          result ? result : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    uint64_t blocks = td_multiply((uint64_t)launch->grid[0] * launch->grid[1], launch->grid[2]);
    bool all_run_at_once = blocks <= (uint64_t)own * arena->multiprocessors;
    bool never_did = blocks > (uint64_t)usual * arena->multiprocessors;
    /* A larger twin could also leave no room for a kernel that another one is waiting for. */
    bool fits =
        own >= usual || (own && !arena->has_waiting_kernel && (all_run_at_once || never_did));
    return td_because(fits ? TD_UNOBSERVED_NOT : TD_UNOBSERVED_REGISTERS, 0);
}

/* The driver keeps a stack for every thread that the GPU can hold, and never gives that back. */
uint64_t td_growth_of_stacks(const struct td_loaded_twin *twin, const struct td_arena *arena)
{
    int usual = 0, own = 0;
    size_t present = 0;
    /* A figure that the driver does not give stays 0. */
    td_driver.cuFuncGetAttribute(&usual, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, twin->original);
    td_driver.cuFuncGetAttribute(&own, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, twin->function);
    td_driver.cuCtxGetLimit(&present, CU_LIMIT_STACK_SIZE);
    uint64_t without = td_max(present, usual);
    return (td_max(own, without) - without) * arena->threads;
}
