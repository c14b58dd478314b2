/*
 * This file loads modules that have variables, and a kernel. The kernel reads an array's bytes as
 * they lie in memory, which no call of the driver's will do.
 */
#include "arithmetic.h"
#include "kernels.h"
#include "making.h"
#include "workspace.h"

#include <stdio.h>

#define BLOCK_THREADS 256

static bool load(const void *image, struct td_module_specimen *made)
{
    CUmodule module = NULL;
    if (!TD_MAKE(cuModuleLoadData, &module, image))
        return false;
    made->handle = (uintptr_t)module;
    for (size_t i = 0; i < TD_COUNT(made->variables); i++) {
        struct td_variable_specimen *variable = &made->variables[i];
        CUdeviceptr address = 0;
        size_t bytes = 0;
        snprintf(variable->name, sizeof variable->name, "specimen_%zu", i);
        if (!TD_MAKE(cuModuleGetGlobal, &address, &bytes, module, variable->name))
            return false;
        variable->address = address;
        variable->bytes = bytes;
    }
    return true;
}

static void load_all(const void *image, struct td_specimens *set)
{
    while (set->module_count < TD_COUNT(set->modules) &&
           load(image, &set->modules[set->module_count]))
        set->module_count++;
}

void td_make_modules_from_ptx(struct td_specimens *set, uint32_t number)
{
    (void)number;
    load_all(td_specimen_ptx(), set);
}

/* The driver's compiler is a library of its own, which may be missing or of another version. */
void td_make_modules_by_nvrtc(struct td_specimens *set, uint32_t number)
{
    static struct {
        struct td_request request;
        char cubin[TD_SCRATCH_BYTES];
    } compiled;
    (void)number;
    compiled.request.gpu = set->gpu;
    if (!set->module_count &&
        td_compile(&compiled.request, td_specimen_source(), (const char *[]){NULL}))
        load_all(compiled.cubin, set);
}

bool td_op_read_raw(struct td_request *request)
{
    CUdeviceptr from = request->transfer.x, to = 0;
    size_t count = 0;
    CUfunction kernel = NULL;
    struct td_workspace *workspace = NULL;
    /*
     * The address is only a guess so far, and a kernel that faults ends the context. For an array's
     * memory the driver tells the size, but not the start.
     */
    if (TD_CU(cuMemGetAddressRange, &(CUdeviceptr){0}, &count, from) ||
        count != request->transfer.row_bytes || count > TD_STAGING_BYTES)
        return td_refuse(request, TD_STATUS_NOT_FOUND);
    void *parameters[] = {&to, &from, &count};
    return TD_CALL(request, cuModuleGetFunction, &kernel, td_pointer(request->function),
                   TD_SPECIMEN_KERNEL) &&
           td_workspace_begin(request, &workspace) &&
           TD_CALL(request, cuMemHostGetDevicePointer, &to, td_pointer(request->staging), 0) &&
           TD_CALL(request, cuLaunchKernel, kernel, td_divide_up(count, BLOCK_THREADS), 1, 1,
                   BLOCK_THREADS, 1, 1, 0, workspace->stream, parameters, NULL) &&
           td_workspace_finish(request, workspace);
}
