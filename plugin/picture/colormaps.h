#ifndef TD_COLORMAPS_H
#define TD_COLORMAPS_H

#include "td_base.h"

struct td_palette {
    uint8_t colours[256][3];
};

struct td_error *td_colormap_find(const char *name, struct td_palette *palette);

#endif
