/* These are the rules by which CUDA refuses a copy. */
#include "arithmetic.h"
#include "td_format.h"
#include "validation.h"

/* One end of a copy: the src or the dst fields of a CUDA_MEMCPY3D. */
struct end {
    const char *name;
    uint32_t type;
    uint64_t host, device, array;
    uint64_t x, y, z, pitch, rows;
};

#define END(copy, end)                                                                             \
    {                                                                                              \
#end, (copy)->end##MemoryType, (uintptr_t)(copy)->end##Host, (copy)->end##Device,          \
            (uintptr_t)(copy)->end##Array, (copy)->end##XInBytes, (copy)->end##Y, (copy)->end##Z,  \
            (copy)->end##Pitch, (copy)->end##Height                                                \
    }

static const char *pointer_field(const struct end *end)
{
    return end->type == CU_MEMORYTYPE_HOST ? "Host" : "Device";
}

static uint64_t pointer_of(const struct end *end)
{
    return end->type == CU_MEMORYTYPE_HOST ? end->host : end->device;
}

/* Applies the rules that need nothing but the call's arguments. */
static void judge_arguments(struct td_validation *validation, const CUDA_MEMCPY3D *copy,
                            const struct end *end)
{
    TD_REFUSE(validation, end->type < CU_MEMORYTYPE_HOST || end->type > CU_MEMORYTYPE_UNIFIED,
              TD_REJECT_UNKNOWN_VALUE, "MemoryType", end->type, 0);
    if (end->type == CU_MEMORYTYPE_ARRAY) {
        TD_REFUSE(validation, !end->array, TD_REJECT_NULL, "Array", 0, 0);
        return;
    }
    bool has_rows = copy->Height > 1 || copy->Depth > 1;
    uint64_t row = td_add(end->x, copy->WidthInBytes), rows = td_add(end->y, copy->Height);
    TD_REFUSE(validation, !pointer_of(end), TD_REJECT_NULL, pointer_field(end), 0, 0);
    td_apply_rule(validation, has_rows && end->pitch && end->pitch < copy->WidthInBytes,
                  (has_rows || end->pitch) && end->pitch < row, TD_REJECT_SHORT_PITCH, "Pitch",
                  end->pitch, row);
    TD_DOUBT(validation, copy->Depth > 1 && end->rows < rows, TD_REJECT_SHORT_HEIGHT, "Height",
             end->rows, rows);
    if (has_rows)
        td_apply_limit(validation, false, "Pitch", end->pitch,
                       (struct td_attribute)TD_ATTRIBUTE(MAX_PITCH));
}

static void judge_array(struct td_validation *validation, const CUDA_MEMCPY3D *copy,
                        const struct end *end)
{
    struct td_description array;
    if (!td_judge_handle(validation, "Array", TD_OBJECT_ARRAY, end->array, &array))
        return;
    const struct td_layout *stored = &array.stored;
    if (stored->format.type == TD_TYPE_UNKNOWN || td_is_video(stored->format.type))
        return;
    /* A block-compressed array is copied in blocks. */
    uint64_t block = td_type_info(stored->format.type)->block;
    uint64_t element = td_format_bytes(stored->format);
    uint64_t row = td_row_bytes(stored->format, stored->width);
    uint64_t rows = td_divide_up(stored->height, block);
    uint64_t slices = (uint64_t)stored->depth * td_max(stored->layers, 1) *
                      (stored->shape == TD_SHAPE_CUBE ? TD_CUBE_FACES : 1);
    uint64_t x = td_add(end->x, copy->WidthInBytes), y = td_add(end->y, copy->Height);
    uint64_t z = td_add(end->z, copy->Depth);
    validation->format = stored->format;
    TD_REFUSE(validation, x > row, TD_REJECT_PAST_ARRAY, "XInBytes + WidthInBytes", x, row);
    TD_REFUSE(validation, y > rows, TD_REJECT_PAST_ARRAY, "Y + Height", y, rows);
    TD_REFUSE(validation, z > slices, TD_REJECT_PAST_ARRAY, "Z + Depth", z, slices);
    TD_DOUBT(validation, end->x % element, TD_REJECT_PART_ELEMENT, "XInBytes", end->x, element);
    validation->prefix = "";
    TD_DOUBT(validation, copy->WidthInBytes % element, TD_REJECT_PART_ELEMENT, "WidthInBytes",
             copy->WidthInBytes, element);
}

static void judge_memory(struct td_validation *validation, const CUDA_MEMCPY3D *copy,
                         const struct end *end)
{
    uint64_t capacity =
        td_judge_address(validation, pointer_field(end), pointer_of(end),
                         end->type == CU_MEMORYTYPE_DEVICE ? TD_REACH_ENFORCED : TD_REACH_OPTIONAL,
                         TD_REJECT_ARRAY_AS_POINTER);
    uint64_t row = td_add(end->x, copy->WidthInBytes), rows = td_add(end->y, copy->Height);
    uint64_t above = td_multiply(td_add(end->z, copy->Depth - 1), end->rows ? end->rows : rows);
    uint64_t reach =
        td_add(td_multiply(td_add(above, rows - 1), end->pitch ? end->pitch : row), row);
    validation->by_state = true;
    TD_REFUSE(validation, capacity && reach > capacity, TD_REJECT_PAST_ALLOCATION,
              pointer_field(end), reach, capacity);
}

struct td_error *td_copy_rejection(struct td_target *target, uint64_t context, const void *copy,
                                   struct td_rejection *rejection)
{
    const CUDA_MEMCPY3D *given = copy;
    const struct end ends[] = {END(given, dst), END(given, src)};
    struct td_validation validation = td_validation_begin(target, context, rejection);
    if (!given->WidthInBytes || !given->Height || !given->Depth)
        return NULL;
    for (size_t i = 0; i < TD_COUNT(ends); i++) {
        validation.prefix = ends[i].name;
        judge_arguments(&validation, given, &ends[i]);
    }
    for (size_t i = 0; i < TD_COUNT(ends); i++) {
        validation.prefix = ends[i].name;
        (ends[i].type == CU_MEMORYTYPE_ARRAY ? judge_array : judge_memory)(&validation, given,
                                                                           &ends[i]);
    }
    return td_validation_end(&validation);
}
