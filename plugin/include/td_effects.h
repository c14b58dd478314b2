/*
 * A launch's "effects" are what it was observed to do, sorted by the textures, surfaces and
 * allocations that it reached. This module makes findings of them for `check`, and regions and rows
 * for `trace`.
 *
 * Only td_effects_open looks at the program. The other functions are pure: they work from the
 * plain facts in these structs. docs/findings.md has the rules, and the correct idioms that each
 * one leaves alone.
 */
#ifndef TD_EFFECTS_H
#define TD_EFFECTS_H

#include "area.h"
#include "observing.h"
#include "td_fetch.h"
#include "td_shapes.h"

enum td_effects_limit {
    TD_MOST_FILLED = 4, /* as many areas as the journal keeps */
};

/* A trail is what one site did to one texture, surface or allocation. */
struct td_trail {
    uint32_t index; /* of the site */
    struct td_site site;
    struct td_handle_use use;    /* for a site with a handle */
    struct td_area area;         /* what that surely reached, if the recording tells */
    struct td_address_use reach; /* for a site with an address */
    /* A probe that went elsewhere has no visits here. */
    struct td_probe probes[TD_ANCHORS][TD_NEIGHBOURS];
};

/* A texture, a surface or an allocation, with all that a launch did to it. */
struct td_reached {
    /*
     * That of an allocation has only its object, its address and its capacity. One at address 0
     * stands for memory that is in no recorded allocation, or in several.
     */
    struct td_description description;
    struct td_event created;
    struct td_recorded_memory recorded; /* at the start of an allocation */
    /* Nothing has written its memory outside these. There are none if that is not known. */
    struct td_area filled[TD_MOST_FILLED];
    uint32_t filled_count;
    struct td_event written; /* the last of the writes that have filled those */
    const struct td_trail *trails;
    uint32_t trail_count;
};

struct td_effects {
    uint32_t grid[3];
    uint32_t block[3];
    struct td_reached *reached;
    uint32_t count;
    uint32_t unnoted;    /* enum td_unnoted */
    bool lacks_handles;  /* It used more than the notes had room for, or one with no description. */
    bool has_overflowed; /* The first is so, and a texture may then lack some of its trails. */
    struct td_trail *trails; /* All of them, if td_effects_open has made this. */
};

/* Decodes the notes, and describes what they name. Close the effects, unless this fails. */
TD_API struct td_error *td_effects_open(struct td_target *target,
                                        const struct td_observation *observation,
                                        TD_OUT struct td_effects *effects);
TD_API void td_effects_close(struct td_effects *effects);

/* A finding about a launch's effects, with the rest of what its words need. */
struct td_observed_finding {
    struct td_finding finding;
    uint32_t reached; /* the index of what it is about */
    /* These index the first site that shows it and, if it is about two, the one that writes. */
    uint32_t sites[2];
    uint32_t site_count;
    struct td_site site;   /* the first of those */
    struct td_query query; /* The site as a call, and a place at which it goes wrong. */
    double least[3]; /* These two are the range of the coordinates, as the kernel gave them. */
    double greatest[3];
    /* These bound what nothing wrote: on the finding's axis, or with none in bytes. */
    uint64_t unwritten[2];
};

struct td_observed_findings {
    uint32_t count;
    struct td_observed_finding items[TD_MOST_FINDINGS];
};

/*
 * Gives each kind of finding at most once for each thing that was reached. Things that one place in
 * the program has created, and that one site treats alike, share a finding.
 */
TD_API void td_effects_judge(const struct td_effects *effects,
                             TD_OUT struct td_observed_findings *findings);

/* The part of a texture or surface that some sites have reached. */
struct td_texel_region {
    bool is_any;
    /* These bound the texels of level 0 and the layers, by enum td_noted_axis. */
    uint32_t first[TD_NOTED_LEVEL];
    uint32_t last[TD_NOTED_LEVEL];
    uint32_t levels[2]; /* the finest and the coarsest that may have been read */
    /* This is the range of the coordinates as the kernel gave them, on so many axes. */
    uint32_t axes;
    double least[3];
    double greatest[3];
};

/* Gives what was written of a texture or surface, or else what was read of it. */
TD_API struct td_texel_region td_region_of(const struct td_reached *reached, bool written);
/* Returns whether the launch has surely written none of the memory under a texture or a surface. */
TD_API bool td_leaves_alone(const struct td_effects *effects, const struct td_reached *reached);
/* Gives what was done to the memory from an address up to `end`, or to its allocation's end. */
TD_API struct td_touch td_touch_of(const struct td_effects *effects, uint64_t address,
                                   uint64_t end);

#endif
