/*
 * This module makes a kernel's twin: its PTX, rewritten to note what it fetches, loads and stores.
 * driver/observation.h has the terms, the sites and the notes. It needs no GPU and no target.
 *
 * To run a twin in place of a launch:
 *
 * 1. Load `ptx` as a module of its own, and find the kernel in it by the original's symbol. It must
 *    stay loaded for as long as the context, since printf reads its strings later.
 * 2. Give it the attributes that the program has set on the original, such as the most dynamic
 *    shared memory. It may need more registers and stack than the original, so see that the block,
 *    and a cooperative launch's grid, still fit.
 * 3. If it has variables that are `is_copied`, copy each from the original's module to the twin's
 *    own of the same name, in the launch's stream and before every launch.
 * 4. Launch it as the original would have been, with one more parameter: the first `argument_bytes`
 *    of a td_twin_argument. In a packed buffer of arguments, that goes at `argument_offset`.
 *
 * A twin keeps nothing from one launch to the next, so launches with their own notes may overlap.
 * The exception is a twin with copied variables, whose launches must follow one another.
 */
#ifndef TD_TWIN_H
#define TD_TWIN_H

#include "observation.h"
#include "td_launch.h"

/* These are the reasons why a kernel has no twin. */
enum td_obstacle {
    TD_OBSTACLE_NONE,
    TD_OBSTACLE_NO_PTX,
    TD_OBSTACLE_OTHER_ARCHITECTURE, /* The code that would have run was made from other PTX. */
    TD_OBSTACLE_FUNCTION_POINTERS,  /* It calls through one, or makes one. */
    TD_OBSTACLE_DEVICE_LAUNCH,
    TD_OBSTACLE_LINKED,      /* It calls into other code, or a link has left its own in doubt. */
    TD_OBSTACLE_UNSUPPORTED, /* It uses something that a twin could not do the same way. */
    TD_OBSTACLE_TOO_LARGE,   /* It has too many sites, variables or bytes of parameters. */
    TD_OBSTACLE_NOT_UNDERSTOOD,
};

/* A __device__, __managed__ or __constant__ variable, which the twin shares with the original. */
struct td_twin_variable {
    uint32_t name; /* an offset in the twin's `names`; cuModuleGetGlobal takes that name */
    /*
     * The compiler made it, and nothing writes it: a string, or a table of the maths library. If
     * the driver does not find it, pass 0, and the twin uses a copy. The twin must not run without
     * one of the other variables. In separately compiled code it has no name, and is not sought.
     */
    bool is_optional;
    /*
     * It is a __constant__ variable, of which the twin reads a copy in its own constant memory.
     * That is so only where reading the original, as global memory, could change how floats are
     * rounded.
     */
    bool is_copied;
};

struct td_twin {
    uint32_t obstacle; /* enum td_obstacle; with one, only the next two fields are set */
    char reason[256];  /* a clause about the kernel, such as "its module has no PTX" */
    char remedy[256];  /* what would let it be observed, such as "build it with ..."; or empty */

    TD_OR_NULL const char *ptx;
    uint64_t ptx_bytes; /* with the 0 at its end */
    struct td_notes_layout layout;
    struct td_site *sites; /* `layout.sites` of them, in the order of the text */
    uint32_t unnoted;      /* enum td_unnoted; unless it is 0, the sites are not all that it does */
    char unnoted_by[64];   /* the first instruction or function that is the cause */

    uint32_t variable_count;
    struct td_twin_variable variables[TD_MOST_TWIN_VARIABLES];
    uint32_t parameter_count; /* of the original, so this is the index of the added one */
    uint32_t argument_offset;
    uint32_t argument_bytes;

    /* These are strings, one after another, each with a 0 at its end. The first is empty. */
    TD_OR_NULL const void *names;
    uint32_t names_bytes;
};

/*
 * Makes the twin of the code that a GPU of this architecture (90 for sm_90) would run. A kernel
 * that cannot have one is no error: the result then has an obstacle. `most_registers` bounds each
 * thread's registers, in place of the kernel's own bound, or is 0.
 * The caller destroys the result.
 */
TD_API struct td_error *td_twin_create(const struct td_image *image, uint32_t architecture,
                                       const char *symbol, uint32_t most_registers,
                                       TD_OUT struct td_twin **twin);
TD_API void td_twin_destroy(struct td_twin *twin);

/* Returns the string at an offset in `names`: a site's file, or a variable's name. */
TD_API const char *td_twin_name(const struct td_twin *twin, uint32_t offset);

#endif
