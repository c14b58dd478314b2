#ifndef TD_RESHAPE_H
#define TD_RESHAPE_H

#include "td_texture.h"

/* Sets the layout, pitch and `unpadded` that the texture's selection makes of its bytes. */
struct td_error *td_reshape(struct td_texture *texture);

#endif
