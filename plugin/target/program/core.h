/*
 * This module reads memory out of core files, both the host's and the GPU's. Either kind becomes a
 * list of segments, which td_core_read searches. A td_program opens its cores and closes them.
 */
#ifndef TD_CORE_H
#define TD_CORE_H

#include "program.h"

#include <elf.h>

struct td_core {
    int file;
    bool of_gpu;
    uint32_t first_thread, last_thread; /* the range of the thread ids that it names, or 0 */
    size_t count;
    Elf64_Phdr segments[];
};

/*
 * For a host's core, `maps` gets text like /proc/PID/maps, which the caller frees. The caller must
 * close the core even after a failure.
 */
struct td_error *td_core_open(const char *path, bool of_gpu, struct td_core **core, char **maps);
/* This is a td_accessor, whose context is the td_core. */
struct td_error *td_core_read(void *context, uint64_t address, void *bytes, uint64_t size);
void td_core_close(struct td_core *core);

/* Does the step of opening that is particular to a GPU's core. `size` is the file's size. */
struct td_error *td_gpu_core_segments(const char *path, uint64_t size, struct td_core **core);

#endif
