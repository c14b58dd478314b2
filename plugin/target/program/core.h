/* Core files: the host's, and the GPU's. */
#ifndef TD_CORE_H
#define TD_CORE_H

#include "program.h"

#include <elf.h>

struct td_core {
    int file;
    bool of_gpu;
    uint32_t first_thread, last_thread; /* of those that it names, or 0 */
    size_t count;
    Elf64_Phdr segments[];
};

/*
 * For a host's core, `maps` gets text like /proc/PID/maps, which the caller frees. Close a core
 * even after a failure.
 */
struct td_error *td_core_open(const char *path, bool of_gpu, struct td_core **core, char **maps);
struct td_error *td_core_read(void *context, uint64_t address, void *bytes, uint64_t size);
void td_core_close(struct td_core *core);

/* The step of opening that is particular to a GPU's core. `size` is the file's. */
struct td_error *td_gpu_core_segments(const char *path, uint64_t size, struct td_core **core);

#endif
