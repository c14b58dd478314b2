/*
 * This header has what the recorder and the debugger share in order to observe launches.
 * observation.h has the terms. The recorder's side begins at recorder/observer.h, and the
 * debugger's at plugin/include/td_observing.h.
 *
 * The debugger turns observing on. The recorder then stops in it for two things: to ask for a
 * kernel's twin, and to show the observations that hold something new.
 */
#ifndef TD_OBSERVING_H
#define TD_OBSERVING_H

#include "event.h"
#include "observation.h"

/* The debugger writes one of these under the symbol texdump_observing, at cuInit. */
enum td_observing {
    TD_OBSERVING_OFF,
    TD_OBSERVING_SAMPLES, /* The recorder chooses the launches, for `texdump check`. */
    TD_OBSERVING_OFFERS,  /* A watch chooses them, by its replies (watch.h). */
};

/*
 * This is what one launch did. In the recorder its pointers lead into the program's memory, and in
 * the plugin into a copy.
 *
 * The program has gone on since the launch. So a handle or an address in it means the journal's
 * entry that was live at `launch.serial`, or else the last to be destroyed before that.
 */
struct td_observation {
    /* For a graph's node, this is the graph's launch, with the node's `kernel`. */
    struct td_event launch;
    uint64_t context;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t other_kernels; /* that the same launch of a graph runs, under `texdump check` */
    /*
     * The kernel crashed, or had not ended when its context or the program did. The notes then tell
     * only which site used which handle, or was about to: no coordinates, addresses or probes.
     */
    uint32_t is_cut_short;
    uint32_t unnoted; /* enum td_unnoted */
    struct td_notes_layout layout;
    uint32_t names_bytes;
    const struct td_site *sites;
    const void *notes;
    const void *names; /* A site's `file` is an offset in these. */
    uint64_t next;     /* the address of the next one that is shown at the same stop, or 0 */
};

/* The recorder calls texdump_twin with this. The debugger fills in the last three. */
struct td_twin_question {
    uint64_t image;
    uint64_t image_bytes;
    uint64_t units; /* as in td_kept_image */
    uint64_t symbol;
    uint32_t symbol_bytes; /* with the final 0 */
    uint32_t forces_ptx;
    uint32_t architecture;
    uint32_t most_registers;
    uint64_t room; /* the address for a td_twin_answer */
    uint64_t room_bytes;
    /* If this is more than the room, nothing was written. It stays 0 if there is no twin. */
    uint64_t answer_bytes;
    uint32_t refusal;        /* This numbers the debugger's reason why there is none, from 1. */
    uint32_t is_module_wide; /* That reason holds for all kernels in the image. */
};

struct td_answered_variable {
    uint32_t name;        /* an offset in the names */
    uint32_t is_optional; /* For this and the next, see td_twin_variable. */
    uint32_t is_copied;
};

/* This is a td_twin in one block. Its sites follow it, then its names, and then its PTX. */
struct td_twin_answer {
    struct td_notes_layout layout;
    uint32_t unnoted;
    uint32_t parameter_count;
    uint32_t names_bytes;
    uint32_t variable_count;
    struct td_answered_variable variables[TD_MOST_TWIN_VARIABLES];
};

/* These give where those parts lie, in bytes from the answer's start. */
static inline uint64_t td_answer_names_at(const struct td_twin_answer *answer)
{
    return sizeof *answer + (uint64_t)answer->layout.sites * sizeof(struct td_site);
}

static inline uint64_t td_answer_ptx_at(const struct td_twin_answer *answer)
{
    return td_answer_names_at(answer) + answer->names_bytes;
}

#endif
