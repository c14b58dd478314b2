/*
 * An area is the part of one array or allocation that a call reads or writes. This module compares
 * areas, and works them out from a copy or from what a kernel was observed to do. It is built into
 * both the recorder and the plugin, and calls no library.
 */
#ifndef TD_AREA_H
#define TD_AREA_H

#include "observation.h"

#define TD_ALL_LEVELS UINT32_MAX

enum td_area_limit {
    TD_AREA_AXES = 3,
};

/* These say how closely an area describes what was reached. */
enum td_area_fit {
    TD_FIT_CLOSE,   /* It is what a copy moved, or the least box around a site's coordinates. */
    TD_FIT_ENDS,    /* Its first and its last byte were reached, and perhaps those between. */
    TD_FIT_AT_MOST, /* What was reached lies somewhere in it. */
};

struct td_area {
    /*
     * In an array these count bytes in a row, rows, and slices, layers or faces, at the area's own
     * level. In linear memory the first axis has addresses, and the others run from 0 to 1.
     */
    uint64_t start[TD_AREA_AXES];
    uint64_t end[TD_AREA_AXES];
    /* Linear memory may be reached in rows with gaps between them. If not, these two are 0. */
    uint64_t pitch;
    uint64_t row_bytes;
    uint32_t levels; /* a bit for each mip level or plane; an empty area has none */
    uint32_t fit;    /* enum td_area_fit */
};

struct td_entry;

/* Gives the bit in `levels` for a mip level or a plane. */
uint32_t td_level_bit(uint32_t level);
/* Gives the size of the texels of a texture or a surface, or 0 for an unusual format. */
uint64_t td_texel_bytes(const struct td_entry *handle, const struct td_entry *memory);

struct td_area td_area_of_bytes(uint64_t start, uint64_t size);
struct td_area td_area_of_rows(uint64_t start, uint64_t row_bytes, uint64_t pitch, uint64_t rows);
/*
 * Gives all that an entry can reach of `memory`. The entry is a texture or a surface over it, one
 * of its levels or planes, or the memory itself.
 */
struct td_area td_area_of_entry(const struct td_entry *entry, const struct td_entry *memory);
/*
 * Gives what one site reached through a texture or a surface. A filter's neighbours count if they
 * have any weight. What a coordinate reaches by wrapping round is left out.
 */
struct td_area td_area_of_use(const struct td_entry *handle, const struct td_entry *memory,
                              const struct td_site *site, const struct td_handle_use *use);

/*
 * Tells whether two areas of one memory have a byte in common. If only the ends of one are known
 * and the other has rows, it is taken for the rectangle that has those ends as its corners.
 */
bool td_areas_meet(const struct td_area *a, const struct td_area *b);
/* Tells whether every byte of `inner` lies in `outer`, whatever the fit of either. */
bool td_area_holds(const struct td_area *outer, const struct td_area *inner);
/* Counts an area's bytes, without the gaps between its rows. */
uint64_t td_area_bytes(const struct td_area *area);
/* Gives an area that holds both. */
struct td_area td_area_around(const struct td_area *a, const struct td_area *b);

#endif
