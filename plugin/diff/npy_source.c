/* The data of an .npy file as texels, in either order of axes and of bytes. */
#include "arithmetic.h"
#include "cleanup.h"
#include "derived.h"
#include "td_diff.h"

enum axis {
    CHANNEL,
    X,
    Y,
    Z,
    FACE,
    LAYER,
    AXES
};

struct npy_source {
    struct td_source base;
    struct td_memory *memory;
    struct td_npy npy;
    uint64_t stride[AXES]; /* bytes */
};

/* One axis of the box that is being read. */
struct walk {
    uint64_t count;
    uint64_t in;  /* the stride in the file */
    uint64_t out; /* in the buffer */
};

static struct td_error *read_c_order(const struct npy_source *self, uint64_t offset,
                                     const struct td_box *box, char *out)
{
    uint64_t row_bytes = box->width * self->stride[X];
    for (uint64_t z = 0; z < box->depth; z++)
        TD_TRY(td_memory_read(self->memory, offset + z * self->stride[Z], self->stride[Y],
                              row_bytes, box->height, out + z * box->height * row_bytes));
    return NULL;
}

/* Reads a sheet of `rows` by `run` numbers, and scatters it. `run` is the file's faster axis. */
static struct td_error *read_sheet(const struct npy_source *self, uint64_t offset, struct walk rows,
                                   struct walk run, char *sheet, char *out)
{
    size_t size = self->npy.item_bytes;
    if (run.in == size)
        TD_TRY(td_memory_read(self->memory, offset, rows.in, run.count * size, rows.count, sheet));
    for (uint64_t row = 0; row < rows.count; row++) {
        char *numbers = sheet + row * run.count * size;
        if (run.in != size)
            TD_TRY(td_memory_read(self->memory, offset + row * rows.in, run.in, size, run.count,
                                  numbers));
        for (uint64_t i = 0; i < run.count; i++)
            memcpy(out + row * rows.out + i * run.out, numbers + i * size, size);
    }
    return NULL;
}

static struct td_error *read_fortran_order(const struct npy_source *self, uint64_t offset,
                                           const struct td_box *box, char *out)
{
    size_t size = self->npy.item_bytes;
    struct walk c = {self->base.layout.format.channels, self->stride[CHANNEL], size};
    struct walk x = {box->width, self->stride[X], c.count * c.out};
    struct walk y = {box->height, self->stride[Y], x.count * x.out};
    struct walk z = {box->depth, self->stride[Z], y.count * y.out};
    bool volume = z.count > 1;
    struct walk sheets = volume ? x : z;
    struct walk rows = volume ? y : x;
    struct walk run = volume ? z : y;
    TD_AUTO_FREE char *sheet = malloc(rows.count * run.count * size);
    if (!sheet)
        return td_error_no_memory();
    for (uint64_t channel = 0; channel < c.count; channel++)
        for (uint64_t i = 0; i < sheets.count; i++) {
            TD_TRY(td_work_check());
            TD_TRY(read_sheet(self, offset + channel * c.in + i * sheets.in, rows, run, sheet,
                              out + channel * c.out + i * sheets.out));
        }
    return NULL;
}

static void swap_bytes(char *numbers, size_t size, uint64_t count)
{
    for (char *number = numbers; number < numbers + count * size; number += size)
        for (size_t i = 0; i < size / 2; i++) {
            char byte = number[i];
            number[i] = number[size - 1 - i];
            number[size - 1 - i] = byte;
        }
}

static void integers_to_doubles(char *numbers, bool is_signed, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, numbers + i * sizeof bits, sizeof bits);
        double value = is_signed ? (double)(int64_t)bits : (double)bits;
        memcpy(numbers + i * sizeof value, &value, sizeof value);
    }
}

static struct td_error *read_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    const struct npy_source *self = (struct npy_source *)source;
    const struct td_npy *npy = &self->npy;
    const uint64_t start[AXES] = {0, box->x, box->y, box->z, plane->face, plane->layer};
    uint64_t offset = npy->offset;
    for (int axis = 0; axis < AXES; axis++)
        offset += start[axis] * self->stride[axis];
    TD_TRY((npy->fortran_order ? read_fortran_order : read_c_order)(self, offset, box, buffer));

    uint64_t count = td_box_bytes(source->layout.format, box) / npy->item_bytes;
    if (npy->big_endian)
        swap_bytes(buffer, npy->item_bytes, count);
    if (npy->item_bytes == 8 && npy->kind != 'f')
        integers_to_doubles(buffer, npy->kind == 'i', count);
    return NULL;
}

static uint32_t texel_type(const struct td_npy *npy)
{
    switch (npy->item_bytes) {
    case 1:
        return npy->kind == 'i' ? TD_TYPE_INT8 : TD_TYPE_UINT8;
    case 2:
        return npy->kind == 'f'   ? TD_TYPE_FLOAT16
               : npy->kind == 'i' ? TD_TYPE_INT16
                                  : TD_TYPE_UINT16;
    case 4:
        return npy->kind == 'f'   ? TD_TYPE_FLOAT32
               : npy->kind == 'i' ? TD_TYPE_INT32
                                  : TD_TYPE_UINT32;
    default:
        return TD_TYPE_FLOAT64;
    }
}

struct td_error *td_source_over_npy(struct td_memory *memory, const struct td_npy *npy,
                                    const struct td_layout *layout, struct td_source **source)
{
    struct npy_source self = {{*layout, read_texels, NULL, NULL}, memory, *npy, {0}};
    self.base.layout.levels = 1;
    self.base.layout.format.type = texel_type(npy);
    const uint64_t sizes[AXES] = {layout->format.channels,
                                  layout->width,
                                  layout->height,
                                  layout->depth,
                                  td_level_part(layout, 0).faces,
                                  td_max(layout->layers, 1)};
    uint64_t bytes = npy->item_bytes;
    for (int i = 0; i < AXES; i++) {
        int axis = npy->fortran_order ? AXES - 1 - i : i;
        self.stride[axis] = bytes;
        bytes = td_multiply(bytes, sizes[axis]);
    }
    uint64_t stored = npy->item_bytes;
    for (uint32_t axis = 0; axis < npy->axes; axis++)
        stored = td_multiply(stored, npy->shape[axis]);
    if (bytes != stored || !bytes)
        return td_error_create(TD_ERROR_INPUT, "the array is not of the texture's size");
    return td_source_from_value(&self.base, sizeof self, source);
}
