/*
 * A stand-in for libcuda.so.1 that keeps textures in host memory and runs no GPU code. It copies
 * the real driver's answers and traps; programs/contract.c holds both to the same expectations.
 */
#ifndef STANDIN_H
#define STANDIN_H

#define CUDA_ENABLE_DEPRECATED
#pragma GCC visibility push(default)
#include <cuda.h>

/*
 * These variables of the program's environment change the stand-in:
 *
 *   STANDIN_DEVICES=N         It shows N GPUs.
 *   STANDIN_VERSION=N         It reports this driver version.
 *   STANDIN_EXCLUSIVE=1       It reports exclusive mode.
 *   STANDIN_FULL_IF=PATH      It reports no free memory while that file exists.
 *   STANDIN_THREAD=1          It starts a thread with no name, as driver 590 does.
 *   STANDIN_REGISTERS=N       Each kernel has N registers.
 *   STANDIN_TWIN_REGISTERS=N  Each twin has N more than its limit.
 *   STANDIN_TWIN_ERROR=N      Loading a twin fails with this error. While the stand-in is busy, any
 *                             such load ends the program.
 *
 * graph.c and records/records.h have more. The switches below are set from a debugger, as in
 * `set var *(int *)&standin_stall = 1`. cuInit reads most of them from the variable of the same
 * name in capitals.
 */
extern volatile int standin_stall;     /* asynchronous copies stay queued */
extern volatile int standin_stall_at;  /* counts copies down, and at 0 sets standin_stall */
extern volatile int standin_pin_fails; /* there is no memory to pin */
extern volatile int standin_pins;      /* counts the buffers registered, for a test to read */
extern volatile int standin_busy;      /* GPU work seems queued; if negative, for so many more ms */
extern volatile int standin_slow;      /* the next query of an event takes this many seconds */
extern volatile int standin_drowsy;    /* asking for the thread's context sleeps for a moment */
extern volatile int standin_fragile;   /* asking about a destroyed array crashes */
extern volatile int standin_error;     /* every call that needs a context fails with this */
/*
 * A kernel in this stream is waiting for the host, so its events do not happen. A copy behind it
 * ends the program, since on a GPU that can hold up the copies of other streams.
 */
extern CUstream volatile standin_waiting_stream;
/* A program may set this. Each launch calls it just before it returns, without the lock. */
extern void (*standin_in_launch)(void);
/* And this, which is called before a twin is loaded. */
extern void (*standin_in_load)(void);
#pragma GCC visibility pop

#include "body.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEVICES 8
#define TEXTURE_ALIGNMENT 512
#define PITCH_ALIGNMENT 32

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult failure = (call);                                                                 \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)
#define REQUIRE(condition) TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

/* Each opens an entry point: it takes the driver's one lock until the function returns. */
#define ENTER()                                                                                    \
    __attribute__((cleanup(driver_unlock), unused)) int lock = driver_lock();                      \
    TRY(driver_initialised())
#define ENTER_CONTEXT(context)                                                                     \
    ENTER();                                                                                       \
    CUcontext context;                                                                             \
    TRY(current_context(&(context)))

/* A handle points to its record, so its struct starts with room for one. See records/. */
struct record_room {
    _Alignas(8) unsigned char bytes[512];
};

/* Structs are never freed, so that a stale pointer meets a dead object and not a new one. */
struct CUctx_st {
    struct record_room record;
    bool alive;
    CUdevice device;
    unsigned long long id;
    unsigned retained;
    struct object *objects; /* handle 1 is the first */
    size_t object_count;
};

struct CUarray_st {
    struct record_room record;
    unsigned magic;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    size_t row_bytes, rows, slices;
    unsigned char *bytes; /* NULL once destroyed */
    CUcontext context;
    CUarray planes[3];
    CUarray next;
};

/* A library is one of these too, and has another for its module. */
struct CUmod_st {
    struct record_room record;
    bool is_loaded;
    char *ptx; /* NULL for a cubin or a fatbin */
    CUmodule library;
    int most_registers; /* Only a twin is loaded with such a limit. */
    size_t symbol_count;
    struct symbol {
        char name[64];
        CUdeviceptr address; /* 0 for a kernel */
        size_t size;
    } * symbols;
};

/* A CUkernel is one of these too. */
struct CUfunc_st {
    CUmodule module; /* NULL once unloaded */
    int most_shared_bytes;
    bool is_kernel;
    bool has_run;
    char name[64];
    size_t parameters;
    standin_body *body;
    const struct td_twin *twin; /* what the rewriter makes of it, once that is needed */
};

/* Those before MEMORY_MANAGED are on the device. */
enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_POOLED,
    MEMORY_MAPPED,
    MEMORY_IMPORTED,
    MEMORY_ARRAY,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
};

struct allocation {
    enum memory_kind kind;
    CUdeviceptr base;
    size_t size;
    unsigned char *bytes;
    CUcontext context;
    struct allocation *next;
};

int driver_lock(void);
void driver_unlock(const int *unused);
CUresult driver_initialised(void);
CUresult check_device(CUdevice device);
CUresult current_context(CUcontext *context);
/* Zeroed memory. Ends the program if there is none. */
void *must_allocate(size_t size);

/* The number in an environment variable. */
int setting(const char *name, int otherwise);

CUresult allocate_memory(enum memory_kind kind, size_t size, CUdeviceptr *address);
/* NULL if there is no room. */
void *map_pages(size_t size, int protection);
void add_allocation(struct allocation allocation);
void discard_allocation(struct allocation *allocation);
struct allocation *find_allocation(CUdeviceptr address);
/* The end of an allocation, or of the last piece that is mapped next to it. */
CUdeviceptr end_of_memory(const struct allocation *allocation);
void release_memory(CUcontext context);

/* 0 for a format that has no texels of its own, or not that many channels. */
size_t element_bytes(CUarray_format format, unsigned channels);
CUresult check_array(CUarray array);
CUresult check_mipmapped(CUmipmappedArray mipmapped);
void release_arrays(CUcontext context);

/* NULL unless this is a texture or a surface over an array. */
CUarray array_of_object(unsigned long long handle);

CUresult add_symbols(CUmodule module);
/* Gives the PTX in a cubin of the stand-in's linker, and any other image as it is. */
const char *unwrap_linked(const char *image);
/* Gives the kernel whose body a function runs, which is another one for a twin. */
CUfunction original_of(CUfunction function);
size_t size_of_parameter(CUfunction function, size_t index);
/* Fails with STANDIN_TWIN_LAUNCH_ERROR for a twin, and aborts if its launch would wait. */
CUresult check_twin(CUfunction function);
/* Fails for a launch that asks too much of its kernel. */
CUresult check_resources(CUfunction function, const CUlaunchConfig *config);

/* These fill in the notes of the launch that is running, if it is a twin's. */
void begin_notes(const CUDA_KERNEL_NODE_PARAMS *kernel, CUfunction original);
void note_address(unsigned site, struct standin_thread thread, CUdeviceptr address);
void note_handle(unsigned site, struct standin_thread thread, unsigned long long handle,
                 struct standin_coordinates at);

/* A copy whose ends are resolved to host memory. */
struct transfer {
    struct end {
        unsigned char *bytes;
        size_t pitch, slice_pitch;
        CUarray array; /* if the bytes are an array's */
    } from, to;
    size_t row_bytes, rows, slices;
    bool blocks; /* the call itself waits for it */
};

void run_transfer(const struct transfer *transfer);
CUresult queue_transfer(CUstream stream, const struct transfer *transfer);
void finish_transfers(void);
/* It runs only once something waits for its stream, or for the whole context. */
CUresult queue_kernel(CUstream stream, const struct transfer *transfer);
void finish_kernels(void);
void finish_kernels_of(CUstream stream);
CUresult run_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel, CUstream stream);
CUresult run_body(const CUDA_KERNEL_NODE_PARAMS *kernel, CUstream stream);
/* The graph that a stream's work goes into, or NULL if it is not being captured. */
CUgraph captured_graph(CUstream stream);
CUresult capture_kernel(CUgraph graph, const CUDA_KERNEL_NODE_PARAMS *kernel);
/* Ruins the graph captures that forbid this thread to allocate or query. */
CUresult check_capture(void);
void release_streams(CUcontext context);

#include "hooks.h"

#endif
