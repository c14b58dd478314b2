/*
 * This header has what the sources of stored and of fetched texels share. Most of it maps what a
 * texture's resource view shows to the resource behind it, which is the array or memory itself.
 */
#ifndef TD_STORED_H
#define TD_STORED_H

#include "target/backends/access.h"

/* Opens the resource's own bytes, whatever view the texture has of it. */
struct td_error *td_open_resource(struct td_target *target, const struct td_description *texture,
                                  struct td_source **source);

/* Returns the plane of the resource that is `plane` in the view. */
struct td_plane td_plane_behind_view(const struct td_description *texture, struct td_plane plane);
/* Returns the rows of bytes that hold a box of the stored layout. */
struct td_transfer td_box_transfer(const struct td_description *texture,
                                   const struct td_plane *plane, const struct td_box *box);
/* Refuses a view that starts past the end of its array. */
struct td_error *td_check_view(const struct td_description *texture);

/* Reads a box through `read`, in pieces of at most a staging buffer of `format`. */
struct td_error *td_read_in_pieces(struct td_source *source, td_source_reader read,
                                   struct td_format format, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer);

#endif
