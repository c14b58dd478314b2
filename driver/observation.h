/*
 * This header says what an observed launch leaves behind, as plain data that needs no CUDA header.
 * The noting code (nvrtc_kernels/noting.cu) writes it, and the recorder and the plugin read it.
 *
 * A "twin" is one kernel's PTX, rewritten so that each instruction that reaches a texture, a
 * surface or global memory notes what it did (plugin/include/td_twin.h). Such an instruction is a
 * "site". The "notes" are one block of device memory for each launch. Their size and layout follow
 * from the twin's td_notes_layout.
 *
 * Zeroed notes mean that no site has run. So the notes are cleared before the launch, and need no
 * other preparation. Launches of one twin that share notes add up to one observation, but for the
 * probes, which keep the first launch's places.
 *
 * Read a copy of the notes, made after the launch, with the td_noted_ functions at the end. They
 * stay inside td_notes_bytes, but a kernel that writes wildly can have put any values there.
 */
#ifndef TD_OBSERVATION_H
#define TD_OBSERVATION_H

#include "description.h"

#include <stdbool.h>

/* Sites of the kinds before TD_SITE_LOAD take a handle, and the others take an address. */
enum td_site_kind {
    TD_SITE_FETCH,
    TD_SITE_GATHER,
    TD_SITE_TEXTURE_QUERY, /* It asks for a size or a setting, and reads no texel. */
    TD_SITE_SURFACE_QUERY,
    TD_SITE_SURFACE_READ,
    TD_SITE_SURFACE_WRITE,
    TD_SITE_SURFACE_ATOMIC,
    TD_SITE_LOAD,
    TD_SITE_STORE,
    TD_SITE_ATOMIC, /* It reads and writes, though a compare-and-swap may leave the value. */
};

enum td_level_mode {
    TD_LEVEL_NONE,
    TD_LEVEL_GIVEN,
    TD_LEVEL_GRADIENT,
};

enum td_site_flag {
    TD_SITE_HAS_OFFSET = 1, /* The fetch adds whole texels, which the notes leave out. */
    TD_SITE_FORMATTED = 2,  /* The surface access counts x in texels, and converts its values. */
    /* It is volatile, or has a memory order, so the program may synchronise through it. */
    TD_SITE_SYNCHRONISES = 4,
};

struct td_site {
    uint32_t kind; /* enum td_site_kind */
    /*
     * This is an enum td_fetch_shape, for a fetch, a gather or a surface access. tex1Dfetch gives
     * TD_FETCH_LINEAR, and a plain tex2Dgather TD_FETCH_GATHER. Compilers write an access to a
     * cubemap surface as TD_FETCH_2D_LAYERED.
     */
    uint32_t shape;
    /*
     * This is the instruction's type and the length of its vector. A fetch always has 4 channels of
     * FLOAT32, INT32, UINT32 or FLOAT16, whatever the source says. Plain bits have the type
     * TD_TYPE_UNKNOWN: that is so of every surface access, and of many loads and stores.
     */
    struct td_format format;
    /* This has a bit for each channel of a fetch that the kernel uses. It is 0 if built with -G. */
    uint32_t mask;
    uint32_t bytes;           /* that one thread's surface or global access moves */
    uint32_t coordinate_type; /* TD_TYPE_FLOAT32 or TD_TYPE_INT32; a surface's x counts bytes */
    uint32_t axes;            /* 1 to 3 coordinates, without the layer; a cubemap's fetch has 3 */
    uint32_t level_mode;      /* enum td_level_mode */
    uint32_t boundary;        /* enum td_boundary, of a surface access */
    uint32_t component;       /* of a gather */
    uint32_t flags;           /* enum td_site_flag */
    /*
     * These give the user's own line, also for a call that was inlined from CUDA's headers. `file`
     * is an offset in the twin's `names`. Both are 0 if the PTX has no lines.
     */
    uint32_t file;
    uint32_t line;
};

/* These say that a twin has instructions which may reach global memory and are not sites. */
enum td_unnoted {
    TD_UNNOTED_READS = 1,
    TD_UNNOTED_WRITES = 2,
};

enum td_observation_limit {
    TD_MOST_SITES = 4096,
    TD_MOST_TWIN_VARIABLES = 128,
    TD_CRASH_HANDLES = 256,
};

struct td_notes_layout {
    uint32_t sites;
    uint32_t pairs; /* the room for pairs of a site and a handle: 0, or a power of two */
};

/*
 * A twin takes the kernel's own parameters and then this one, of which it declares only as many
 * `variables` as it has.
 */
struct td_twin_argument {
    uint64_t notes;       /* their address on the device, a multiple of 16 */
    uint64_t crash_notes; /* the device's address of a zeroed td_crash_notes, or 0 */
    uint64_t variables[TD_MOST_TWIN_VARIABLES]; /* their addresses in the program's own module */
};

/*
 * A crash takes device memory with it, so these lie in mapped host memory. A "key" has a site's
 * index plus 1 in its upper 32 bits, and then the handle's lower 32 bits, which are all that the
 * hardware reads. A key of 0 is empty. Most sites write here before their access. One that is noted
 * after it (see plugin/target/observing/placement.c) may crash first, so an absence proves nothing.
 */
struct td_crash_notes {
    /*
     * These are the keys of the handles that were used or about to be, in no order. Of handles that
     * are a multiple of TD_CRASH_HANDLES apart, one is kept.
     */
    uint64_t handles[TD_CRASH_HANDLES];
    /* This is one surface access whose x, in bytes, was no multiple of its size. */
    uint64_t misaligned_key;
    int32_t misaligned_x;
};

/*
 * A "probe" is a thread that notes its first visit to each site. There are three "anchors", each
 * the first thread of a block, and each has the neighbours below. Anchors may be the same thread.
 */
enum td_anchor {
    TD_ANCHOR_FIRST,
    TD_ANCHOR_MIDDLE, /* of the block at gridDim / 2 */
    TD_ANCHOR_LAST,
    TD_ANCHORS,
};

enum td_neighbour {
    TD_NEIGHBOUR_SELF,
    /* These have a threadIdx of 1 on that axis or, if the block is 1 long there, the next block. */
    TD_NEIGHBOUR_X,
    TD_NEIGHBOUR_Y,
    TD_NEIGHBOUR_Z,
    /* These are the first threads of the next blocks. */
    TD_NEIGHBOUR_BLOCK_X,
    TD_NEIGHBOUR_BLOCK_Y,
    TD_NEIGHBOURS,
};

enum td_probe_limit {
    TD_MOST_VISITS = 255,
};

/* These index what is noted of a fetch. */
enum td_noted_axis {
    TD_NOTED_X,
    TD_NOTED_Y,
    TD_NOTED_Z,
    TD_NOTED_LAYER,
    /* This is the level of detail or, from gradients, the length of the longer one. */
    TD_NOTED_LEVEL,
    TD_NOTED_AXES,
};

/*
 * These say what was seen at least once on an axis. For x, shift by 0; for another axis, by
 * TD_SEEN_BITS times its enum td_noted_axis. The last four are only for floats on x, y and z, and
 * count in the coordinate's own units. So with a sampler that counts texels, every fetch lay at a
 * corner if only EVEN and ODD are set. For normalised coordinates, ask the probes and the ranges'
 * ends.
 */
enum td_seen {
    TD_SEEN_NUMBER = 1, /* anything but NaN */
    TD_SEEN_NAN = 2,
    TD_SEEN_EVEN = 4, /* a whole number */
    TD_SEEN_ODD = 8,
    TD_SEEN_HALF = 16,  /* a whole number and a half */
    TD_SEEN_OTHER = 32, /* any other fraction */
};

enum td_seen_limit {
    TD_SEEN_BITS = 6,
};

/*
 * The next four structs are the notes as they lie, in this order: one td_raw_head, a td_raw_site
 * for each site, the td_raw_pairs, and each site's td_raw_probes. Words only grow, so a least value
 * is kept as its complement, and coordinates in a form that orders as unsigned integers do.
 */
struct td_raw_head {
    uint64_t told[TD_CRASH_HANDLES]; /* what has reached the td_crash_notes */
    uint64_t told_misaligned;
    uint64_t padding;
};

struct td_raw_site {
    uint64_t not_least; /* Of a site with a handle, this is 1 if a pair found no room. */
    uint64_t greatest;
};

struct td_raw_pair {
    uint64_t key; /* as in td_crash_notes */
    uint32_t seen;
    uint32_t upper_half; /* of the handle */
    uint32_t not_least[TD_NOTED_AXES];
    uint32_t greatest[TD_NOTED_AXES];
    uint32_t steepest[2];
};

struct td_raw_probe {
    uint64_t subject; /* the handle or the address */
    uint32_t visits;
    uint32_t at[TD_NOTED_AXES];
};

/* What one site did through one handle. */
struct td_handle_use {
    uint32_t site;
    uint64_t handle;
    uint32_t seen[TD_NOTED_AXES]; /* enum td_seen; it is 0 for an axis that the site lacks */
    /* These leave out NaN. They are 0 without TD_SEEN_NUMBER. */
    double least[TD_NOTED_AXES];
    double greatest[TD_NOTED_AXES];
    double steepest[2]; /* the greatest change of x and of y in either gradient, without its sign */
};

/*
 * The lowest and the highest byte that a site reached. It did reach both, and says nothing of those
 * between. A site that goes through a table of pointers has them in different allocations. Bytes of
 * a module's variables, of the device's heap or of a __grid_constant__ parameter count too.
 */
struct td_address_use {
    uint64_t first;
    uint64_t last;
};

/* What a probe did at its first visit to a site. */
struct td_probe {
    uint64_t subject; /* the handle or the address */
    uint32_t visits;  /* up to TD_MOST_VISITS */
    double at[TD_NOTED_AXES];
};

#define TD_SIGN_BIT 0x80000000U

static inline bool td_site_has_handle(const struct td_site *site)
{
    return site->kind < TD_SITE_LOAD;
}

static inline bool td_site_reads(const struct td_site *site)
{
    return site->kind != TD_SITE_TEXTURE_QUERY && site->kind != TD_SITE_SURFACE_QUERY &&
           site->kind != TD_SITE_SURFACE_WRITE && site->kind != TD_SITE_STORE;
}

static inline bool td_site_writes(const struct td_site *site)
{
    return site->kind == TD_SITE_SURFACE_WRITE || site->kind == TD_SITE_SURFACE_ATOMIC ||
           site->kind == TD_SITE_STORE || site->kind == TD_SITE_ATOMIC;
}

static inline bool td_site_takes_surface(const struct td_site *site)
{
    return site->kind >= TD_SITE_SURFACE_QUERY && site->kind <= TD_SITE_SURFACE_ATOMIC;
}

/* These give where a part of the notes lies, in bytes from their start. */
static inline uint64_t td_raw_site_at(uint32_t site)
{
    return sizeof(struct td_raw_head) + site * sizeof(struct td_raw_site);
}

static inline uint64_t td_raw_pair_at(struct td_notes_layout layout, uint32_t pair)
{
    return td_raw_site_at(layout.sites) + pair * sizeof(struct td_raw_pair);
}

static inline uint64_t td_raw_probe_at(struct td_notes_layout layout, uint32_t site, uint32_t probe)
{
    return td_raw_pair_at(layout, layout.pairs) +
           ((uint64_t)site * TD_ANCHORS * TD_NEIGHBOURS + probe) * sizeof(struct td_raw_probe);
}

static inline uint64_t td_notes_bytes(struct td_notes_layout layout)
{
    return td_raw_probe_at(layout, layout.sites, 0);
}

static inline bool td_axis_is_float(const struct td_site *site, uint32_t axis)
{
    return axis == TD_NOTED_LEVEL ||
           (axis != TD_NOTED_LAYER && site->coordinate_type == TD_TYPE_FLOAT32);
}

/* Turns the ordered form of a float or a signed integer back into its value. */
static inline double td_from_ordered(uint32_t ordered, bool is_float)
{
    if (!is_float)
        return (double)ordered - TD_SIGN_BIT;
    uint32_t bits = ordered & TD_SIGN_BIT ? ordered ^ TD_SIGN_BIT : ~ordered;
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* Decodes one of the layout's `pairs`, which are in no order. Returns false if it is empty. */
static inline bool td_noted_handle(const void *notes, struct td_notes_layout layout,
                                   const struct td_site sites[], uint32_t pair,
                                   struct td_handle_use *use)
{
    const struct td_raw_pair *raw =
        (const struct td_raw_pair *)((const char *)notes + td_raw_pair_at(layout, pair));
    use->site = (uint32_t)(raw->key >> 32) - 1;
    if (use->site >= layout.sites || !td_site_has_handle(&sites[use->site]))
        return false;
    use->handle = (uint64_t)raw->upper_half << 32 | (uint32_t)raw->key;
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++) {
        bool is_float = td_axis_is_float(&sites[use->site], axis);
        use->seen[axis] = raw->seen >> axis * TD_SEEN_BITS & ((1U << TD_SEEN_BITS) - 1);
        bool has_range = use->seen[axis] & TD_SEEN_NUMBER;
        use->least[axis] = has_range ? td_from_ordered(~raw->not_least[axis], is_float) : 0;
        use->greatest[axis] = has_range ? td_from_ordered(raw->greatest[axis], is_float) : 0;
    }
    for (uint32_t axis = 0; axis < 2; axis++)
        use->steepest[axis] = raw->steepest[axis] ? td_from_ordered(raw->steepest[axis], true) : 0;
    return true;
}

/* Whether a site with a handle also used handles for which the pairs had no room. */
static inline bool td_noted_overflow(const void *notes, const struct td_site sites[], uint32_t site)
{
    return td_site_has_handle(&sites[site]) &&
           ((const struct td_raw_site *)((const char *)notes + td_raw_site_at(site)))->not_least;
}

/* Decodes a site with an address. Returns false if it never reached global memory. */
static inline bool td_noted_addresses(const void *notes, const struct td_site sites[],
                                      uint32_t site, struct td_address_use *use)
{
    const struct td_raw_site *raw =
        (const struct td_raw_site *)((const char *)notes + td_raw_site_at(site));
    use->first = ~raw->not_least;
    use->last = raw->greatest + sites[site].bytes - 1;
    return !td_site_has_handle(&sites[site]) && raw->not_least && use->first <= use->last;
}

/* Decodes a probe. Returns false if there is no such thread, or it never came to the site. */
static inline bool td_noted_probe(const void *notes, struct td_notes_layout layout,
                                  const struct td_site sites[], uint32_t site, uint32_t anchor,
                                  uint32_t neighbour, struct td_probe *probe)
{
    uint64_t offset = td_raw_probe_at(layout, site, anchor * TD_NEIGHBOURS + neighbour);
    const struct td_raw_probe *raw = (const struct td_raw_probe *)((const char *)notes + offset);
    probe->subject = raw->subject;
    probe->visits = raw->visits;
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
        probe->at[axis] = raw->at[axis]
                              ? td_from_ordered(raw->at[axis], td_axis_is_float(&sites[site], axis))
                              : 0;
    return raw->visits;
}

#endif
