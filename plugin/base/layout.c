/* This file computes the sizes of levels, boxes and parts, for td_source.h. */
#include "td_source.h"

#include "arithmetic.h"

struct td_extent td_box_side(struct td_box *box, uint32_t axis)
{
    const struct td_extent sides[] = {
        {&box->x, &box->width}, {&box->y, &box->height}, {&box->z, &box->depth}};
    return sides[axis];
}

struct td_part td_level_part(const struct td_layout *layout, uint32_t level)
{
    static const uint32_t shape_axes[] = {
        [TD_SHAPE_1D] = TD_AXIS_X,
        [TD_SHAPE_2D] = TD_AXIS_X | TD_AXIS_Y,
        [TD_SHAPE_3D] = TD_AXIS_X | TD_AXIS_Y | TD_AXIS_Z,
        [TD_SHAPE_CUBE] = TD_AXIS_X | TD_AXIS_Y | TD_AXIS_FACE,
    };
    return (struct td_part){
        .level = level,
        .layers = layout->layers ? layout->layers : 1,
        .faces = layout->shape == TD_SHAPE_CUBE ? TD_CUBE_FACES : 1,
        .box = {0, 0, 0, td_level_size(layout->width, level), td_level_size(layout->height, level),
                td_level_size(layout->depth, level)},
        .axes =
            shape_axes[layout->shape % TD_COUNT(shape_axes)] | (layout->layers ? TD_AXIS_LAYER : 0),
    };
}

uint64_t td_row_bytes(struct td_format format, uint32_t width)
{
    return td_divide_up(width, td_type_info(format.type)->block) * td_format_bytes(format);
}

uint64_t td_box_bytes(struct td_format format, const struct td_box *box)
{
    uint64_t rows = td_divide_up(box->height, td_type_info(format.type)->block);
    return td_multiply(td_row_bytes(format, box->width), rows * box->depth);
}

uint64_t td_part_bytes(struct td_format format, const struct td_part *part)
{
    return td_multiply(td_box_bytes(format, &part->box), (uint64_t)part->layers * part->faces);
}

uint64_t td_part_texels(const struct td_part *part)
{
    return td_part_bytes((struct td_format){TD_TYPE_UINT8, 1}, part);
}
