/* What the .html page needs besides texels and a picture's mapping. */
#ifndef TD_PAGE_H
#define TD_PAGE_H

#include "td_source.h"

/* One byte a texel of a sparse source's part, 1 where no memory is mapped. */
TD_API struct td_error *td_page_read_holes(struct td_source *source, const struct td_part *part,
                                           uint8_t *holes);

#endif
