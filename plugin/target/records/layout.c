#include "layout.h"

#include "arithmetic.h"

#include <stddef.h>

/* clang-format off */
static const struct td_driver_layout layouts[] = {{
    .version = 580,
    .architecture = 90,
    .globals = {.mark = 0xabc123, .device_count = 8, .devices = 24},
    .device = {.uuid = 3078, .major = 3152, .minor = 3156},
    .context = {.green = 0, .state = 8, .device = 16, .parent = 200, .queues = 88,
                .allocation = 1824, .handles = 2832, .newer = 17216, .older = 17224,
                .newest_green = 18424, .newest_module = 2632, .active = 3},
    .thread = {.keys = 784, .key_count = 32, .key_size = 16, .key_value = 8,
               .stack = 0, .depth = 8},
    .stream = {.list = 8, .newest = 64, .size = 1104, .context = 16, .handle = 80, .flags = 88,
               .older = 352, .capture = 1096, .blocking = 4},
    .handles = {.block = 104, .count = 12, .objects = 32},
    .objects = {{.size = 920, .context = 8, .array = 64, .header = 336, .handle = 868,
                 .older = 912, .newest = 2712},
                {.size = 520, .context = 0, .array = 72, .header = 208, .handle = 512,
                 .older = 200, .newest = 2720}},
    .texture = {.binding = 40, .address = 48, .bytes = 56, .mipmapped = 88, .format = 96,
                .channels = 100, .width = 104, .height = 108, .pitch = 116, .has_view = 144,
                .view = 152, .sampler = 264, .anisotropy = 296, .border = 300, .flags = 328,
                .hardware_border = 384, .to_memory = 1},
    .array = {.size = 240, .context = 0, .width = 12, .height = 16, .depth = 20, .format = 24,
              .channels = 28, .flags = 32, .block_log2 = 40, .blocks = 52, .image_bytes = 72,
              .allocation = 80, .offset = 96, .layer_stride = 136, .mipmapped = 232,
              .next = 248, .plane_count = 156, .planes = 160, .whole = 240},
    .mipmapped = {.levels = 40, .arrays = 64},
    .allocation = {.size = 216, .address = 32, .bytes = 64, .block = 72, .host_address = 112,
                   .tree = 208, .placed = 104, .range = 216, .block_flags = 272,
                   .place_mask = 0x7, .on_host = 0x1,
                   .use_mask = 0x7e00, .managed = 0x1e00, .array = 0x0e00,
                   .block_origin = 276, .origin_mask = 0xf, .from_graphics = 9, .from_outside = 10},
    .node = {.root = 16, .size = 56, .lower = 0, .higher = 8, .range = 16, .parent = 32,
             .tree = 48},
    .module = {.size = 600, .context = 24, .symbols = 48, .symbol_count = 64, .symbol_size = 72,
               .newer = 584, .older = 592},
    .symbol = {.size = 104, .name = 0, .index = 12, .address = 40, .bytes = 48},
}};
/* clang-format on */

const struct td_driver_layout *td_layout_of(unsigned version)
{
    for (size_t i = 0; i < TD_COUNT(layouts); i++)
        if (layouts[i].version == version)
            return &layouts[i];
    return NULL;
}
