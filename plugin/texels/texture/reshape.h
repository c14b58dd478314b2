#ifndef TD_RESHAPE_H
#define TD_RESHAPE_H

#include "td_texture.h"

/* Sets the layout, strides, `video` and `unpadded` that `how` makes of the texture's bytes. */
struct td_error *td_reshape(struct td_texture *texture, const struct td_selection *how);
/* The same for a pointer, from its type and the texture's selection. */
struct td_error *td_reshape_typed(struct td_texture *texture);

struct td_error *td_set_size(struct td_layout *layout, uint32_t axes, const uint64_t *size);
/* From a number of rows of `bytes` each, in size[1], to the width and height that they hold. */
void td_fit_rows(struct td_format format, uint64_t bytes, uint32_t size[3]);

#endif
