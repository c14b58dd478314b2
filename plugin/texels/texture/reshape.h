/*
 * To reshape a texture is to read its bytes with another format, size, pitch or order of axes.
 * td_texture_select calls these functions, which work out the new layout and strides in the
 * texture. They read no texels and allocate nothing.
 */
#ifndef TD_RESHAPE_H
#define TD_RESHAPE_H

#include "td_texture.h"

/* Sets the layout, strides, `video` and `unpadded` that `how` makes of the texture's bytes. */
struct td_error *td_reshape(struct td_texture *texture, const struct td_selection *how);
/* Does the same for a pointer, from its type and the texture's selection. */
struct td_error *td_reshape_typed(struct td_texture *texture);

/* Makes the layout a single level with 1 to 3 axes of the given size, and keeps its format. */
struct td_error *td_set_size(struct td_layout *layout, uint32_t axes, const uint64_t *size);
/*
 * Given size[1] rows of `bytes` each, sets size[0] and size[1] to the width and height in texels
 * that those rows hold.
 */
void td_size_from_rows(struct td_format format, uint64_t bytes, uint32_t size[3]);

#endif
