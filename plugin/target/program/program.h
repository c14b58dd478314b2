/*
 * A td_program is the host side of the debugged program: its memory, mappings, threads and
 * libraries. The program may be a local process, a remote one that only the debugger reaches, or a
 * core file, and this module hides the difference.
 *
 * The mappings are read once, on opening. A td_program borrows the debugger and the stop, and must
 * be closed even if opening it has failed.
 */
#ifndef TD_PROGRAM_H
#define TD_PROGRAM_H

#include "td_debugger.h"

#define TD_PROC_PATH_BYTES 64 /* This holds any path that we form under /proc. */

/* An address space, as the functions that read and write it. */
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

/* Returns a little-endian number of up to 8 bytes, or 0 if it cannot be read. */
static inline uint64_t td_peek(const struct td_space *space, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return td_succeeded(td_read(space, address, &number, size)) ? number : 0;
}

/* Whose code or data a mapping holds, as judged by the name of its file. */
enum td_owner {
    TD_OWNER_PROGRAM,
    TD_OWNER_LIBC, /* This includes the loader, the vDSO, and other allocators. */
    TD_OWNER_DRIVER,
    TD_OWNER_DRIVER_DEBUGGER, /* libcudadebugger */
    TD_OWNER_GPU,             /* a mapping of one of the /dev/nvidia devices */
};

/* One mapping. */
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
    struct td_region *regions; /* in the order of their addresses */
    size_t region_count;
    char *paths; /* the text into which the regions' paths point */
    struct td_core *core, *gpu_core;
};

struct td_error *td_program_open(const struct td_debugger *debugger, const struct td_stop *stop,
                                 struct td_program *program);
void td_program_close(struct td_program *program);
/* Lists the ids of the threads, in an array that the caller frees. */
struct td_error *td_program_threads(const struct td_program *program, int32_t **threads,
                                    uint32_t *count);

/* Whether the debugger is the tracer of a live, local process, so that we can use ptrace on it. */
static inline bool td_is_traced(const struct td_program *program)
{
    return !program->stop->remote && !program->stop->core;
}

const struct td_region *td_region_at(const struct td_program *program, uint64_t address);
/* Returns the first region of the first file whose base name starts with that of `name`. */
const struct td_region *td_region_named(const struct td_program *program, const char *name);
enum td_owner td_owner_at(const struct td_program *program, uint64_t address);
/* Returns how much ordinary memory follows an address, which is 0 if the address is the GPU's. */
uint64_t td_host_bytes_from(const struct td_program *program, uint64_t address);

/* Returns the address that the library loaded at `base` exports under this name, or 0. */
uint64_t td_library_symbol(const struct td_space *host, uint64_t base, const char *name);
/* Gives up to `room` bytes of that library's GNU build id, and returns how many, which may be 0. */
size_t td_library_build_id(const struct td_space *host, uint64_t base, uint8_t *id, size_t room);
struct td_error *td_libc_symbol(const struct td_program *program, const char *name,
                                uint64_t *address);

/* Returns the function with which a thread was started, or 0 if that is not known. */
uint64_t td_thread_start_routine(const struct td_program *program, int32_t thread);

/* The rest are for a local process, which may also be the helper. */

struct td_space td_process_space(int32_t pid);
/* Returns the most bytes of memory that the process has ever used, or 0 if that is not known. */
uint64_t td_process_peak_bytes(int32_t pid);
/* Reads the start of a file in /proc/PID/task/THREAD, as a string. */
bool td_thread_file(int32_t pid, int32_t thread, const char *name, char *text, size_t size);
/* Returns the number of the system call in which the thread waits, or -1. */
long td_thread_system_call(int32_t pid, int32_t thread);

#endif
