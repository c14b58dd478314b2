#include "td_page.h"

#include "bands.h"

struct td_error *td_page_read_holes(struct td_source *source, const struct td_part *part,
                                    uint8_t *holes)
{
    struct td_format one_byte = {TD_TYPE_UINT8, 1};
    struct td_bands bands = td_bands_begin(one_byte, part, TD_BAND_BYTES / 16);
    for (struct td_band band; td_bands_next(&bands, &band);) {
        TD_TRY(td_work_check());
        TD_TRY(source->read_holes(source, &band.plane, &band.box, holes + band.offset));
    }
    return NULL;
}
