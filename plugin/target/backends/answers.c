/* Both backends use these functions to put their answers together. */
#include "arithmetic.h"
#include "cleanup.h"
#include "internal.h"

struct td_error *td_list_add(struct td_list *list, const struct td_description *items,
                             uint32_t count)
{
    struct td_description *all = realloc(list->items, (list->count + count + 1) * sizeof *all);
    if (!all)
        return td_error_no_memory();
    memcpy(all + list->count, items, count * sizeof *all);
    *list = (struct td_list){all, list->count + count};
    return NULL;
}

/* Each read has a high fixed cost, so rows that lie close are read together, with their padding. */
struct td_error *td_read_rows(const struct td_space *space, uint64_t address,
                              const struct td_transfer *rows, void *buffer)
{
    char *out = buffer;
    if (rows->rows <= 1)
        return td_read(space, address + rows->x, out, rows->rows * rows->row_bytes);
    uint64_t step = td_max(td_min(TD_STAGING_BYTES / td_max(rows->pitch, 1), rows->rows), 1);
    TD_AUTO_FREE char *run = malloc(td_span(rows->pitch, rows->row_bytes, step));
    if (!run)
        return td_error_no_memory();
    for (uint64_t first = 0; first < rows->rows; first += step) {
        uint64_t count = td_min(step, rows->rows - first);
        TD_TRY(td_work_check());
        TD_TRY(td_read(space, address + rows->x + first * rows->pitch, run,
                       td_span(rows->pitch, rows->row_bytes, count)));
        for (uint64_t row = 0; row < count; row++)
            memcpy(out + (first + row) * rows->row_bytes, run + row * rows->pitch, rows->row_bytes);
    }
    return NULL;
}
