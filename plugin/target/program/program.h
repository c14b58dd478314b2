/* The program's host side, whether it is local, remote, or a core file. */
#ifndef TD_PROGRAM_H
#define TD_PROGRAM_H

#include "td_debugger.h"

/* An address space. */
struct td_space {
    void *context;
    td_accessor read;
    td_accessor write;
};

static inline struct td_error *td_read(const struct td_space *space, uint64_t address, void *bytes,
                                       uint64_t size)
{
    return space->read(space->context, address, bytes, size);
}

static inline struct td_error *td_write(const struct td_space *space, uint64_t address,
                                        const void *bytes, uint64_t size)
{
    return space->write(space->context, address, (void *)bytes, size);
}

/* A little-endian number of up to 8 bytes, or 0 if it cannot be read. */
static inline uint64_t td_peek(const struct td_space *space, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return td_succeeded(td_read(space, address, &number, size)) ? number : 0;
}

enum td_owner {
    TD_OWNER_PROGRAM,
    TD_OWNER_LIBC, /* with the loader, the kernel's page of code, and other allocators */
    TD_OWNER_DRIVER,
    TD_OWNER_DRIVER_DEBUGGER, /* libcudadebugger */
    TD_OWNER_GPU,             /* a window on a device */
};

struct td_region {
    uint64_t start, end;
    bool readable, writable;
    enum td_owner owner;
    const char *path; /* "" if it has none */
};

struct td_program {
    const struct td_debugger *debugger;
    const struct td_stop *stop;
    struct td_space host;
    struct td_region *regions; /* in order */
    size_t region_count;
    char *paths;
    struct td_core *core, *gpu_core;
};

struct td_error *td_program_open(const struct td_debugger *debugger, const struct td_stop *stop,
                                 struct td_program *program);
void td_program_close(struct td_program *program);
/* The caller frees them. */
struct td_error *td_program_threads(const struct td_program *program, int32_t **threads,
                                    uint32_t *count);

static inline bool td_is_traced(const struct td_program *program)
{
    return !program->stop->remote && !program->stop->core;
}

const struct td_region *td_region_at(const struct td_program *program, uint64_t address);
/* The first region of the first file whose own name starts so. */
const struct td_region *td_region_named(const struct td_program *program, const char *name);
enum td_owner td_owner_at(const struct td_program *program, uint64_t address);
/* How much ordinary memory follows an address: none, if it is the GPU's. */
uint64_t td_host_bytes_from(const struct td_program *program, uint64_t address);

/* What the library that is loaded at `base` exports under this name, or 0. */
uint64_t td_library_symbol(const struct td_space *host, uint64_t base, const char *name);
struct td_error *td_libc_symbol(const struct td_program *program, const char *name,
                                uint64_t *address);

struct td_space td_process_space(int32_t pid);
/* The most memory that it has ever used, or 0. */
uint64_t td_process_peak(int32_t pid);
/* The start of a file in /proc/PID/task/THREAD. */
bool td_thread_file(int32_t pid, int32_t thread, const char *name, char *text, size_t size);
/* The one in which the thread waits, or -1. */
long td_thread_system_call(int32_t pid, int32_t thread);

#endif
