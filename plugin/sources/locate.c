#include "locate.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "clock.h"
#include "parallel.h"
#include "stored.h"
#include "target/target.h"

#include <stdio.h>

#define TESTED_ARCHITECTURE 90

/* Offsets in the driver's records, in 8-byte words. */
#define ARRAY_MEMORY 10
#define ARRAY_OFFSET 12
#define ARRAY_LAYER_STRIDE 17
#define ARRAY_WORDS 18
#define MEMORY_ADDRESS 4

/* The hardware header, TEXHEAD_V2_BL in NVIDIA's open-gpu-doc. */
#define HEADER_WORDS 4
#define HEADER_ADDRESS_MASK 0x01fffffffffffe00U
#define HEADER_TILED 3
/* The object that holds a header names its array at most this many words earlier. */
#define OBJECT_WORDS 48

#define PIECE_WORDS 8192
#define PIECE_STEP ((PIECE_WORDS - OBJECT_WORDS - HEADER_WORDS) * sizeof(uint64_t))
#define ARENA_ALIGNMENT ((uint64_t)64 << 20) /* of glibc's heaps for other threads */

struct search {
    const struct td_target *target;
    const struct td_description *texture;
    uint64_t base, offset, layer_stride; /* from the array's record */
    double deadline;
    unsigned agreeing;
    bool conflicting;
    struct td_tiling tiling;
};

static uint32_t field(const uint64_t *header, unsigned low, unsigned high)
{
    return header[low / 64] >> low % 64 & (((uint64_t)2 << (high - low)) - 1);
}

static struct td_tiling decode(const struct td_description *texture, const uint64_t *header)
{
    struct td_tiling tiling = {header[0] & HEADER_ADDRESS_MASK, texture->stored,
                               field(header, 67, 69), field(header, 70, 72), 0};
    struct td_layout *layout = &tiling.layout;
    uint32_t scale = td_view_unpacks_blocks(texture) ? 4 : 1;
    layout->levels = field(header, 92, 95) + 1;
    layout->width = (field(header, 128, 144) + 1) / scale;
    layout->height = (field(header, 160, 176) + 1) / scale;
    if (layout->shape == TD_SHAPE_3D)
        layout->depth = field(header, 177, 191) + 1;
    return tiling;
}

/* The array may be one level of the header's. */
static bool agrees(const struct search *search, struct td_tiling *tiling)
{
    const struct td_layout *stored = &search->texture->stored;
    struct td_part wanted = td_level_part(stored, 0);
    if (wanted.layers * wanted.faces > 1 && td_tiling_layer_stride(tiling) != search->layer_stride)
        return false;
    for (uint32_t level = 0; level + stored->levels <= tiling->layout.levels; level++) {
        struct td_box box = td_level_part(&tiling->layout, level).box;
        tiling->first_level = level;
        if (tiling->address + td_tiling_level_offset(tiling, level) ==
                search->base + search->offset &&
            !memcmp(&box, &wanted.box, sizeof box))
            return true;
    }
    return false;
}

static void consider(struct search *search, const uint64_t *header)
{
    /* A view of later layers starts at the first of them. */
    const struct td_description *texture = search->texture;
    uint64_t skipped = texture->view.first_layer * search->layer_stride;
    struct td_tiling tiling = decode(texture, header);
    if (tiling.address == search->base + skipped)
        tiling.address = search->base;
    if (!agrees(search, &tiling))
        return;
    if (search->agreeing++ && tiling.first_level == search->tiling.first_level &&
        (tiling.height_log2 != search->tiling.height_log2 ||
         tiling.depth_log2 != search->tiling.depth_log2))
        search->conflicting = true;
    search->tiling = tiling;
}

static void scan_words(struct search *search, const uint64_t *words, size_t count)
{
    size_t object_end = 0;
    for (size_t i = 0; i + HEADER_WORDS <= count; i++)
        if (words[i] == search->texture->address)
            object_end = i + OBJECT_WORDS;
        else if (i < object_end && field(words + i, 124, 127) == HEADER_TILED)
            consider(search, words + i);
}

/* A mapping in pieces, which overlap so that each object lies whole in one. */
struct heap {
    const struct search *search;
    uint64_t start, end;
    bool *promising;
};

static struct td_error *read_piece(const struct heap *heap, size_t index, uint64_t *words,
                                   size_t *count)
{
    uint64_t start = heap->start + index * PIECE_STEP;
    *count = td_min((heap->end - start) / sizeof *words, PIECE_WORDS);
    TD_TRY(td_work_check());
    return td_target_read(heap->search->target, start, words, *count * sizeof *words);
}

/* A piece that cannot be read stays promising, so that the second reading reports why. */
static void sift_piece(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct heap *heap = context;
    if (td_now() >= heap->search->deadline)
        return;
    uint64_t words[PIECE_WORDS], array = heap->search->texture->address;
    size_t count = 0;
    struct td_error *error = read_piece(heap, index, words, &count);
    bool promising = error;
    td_error_destroy(error);
    for (size_t i = 0; i < count && !promising; i++)
        promising = words[i] == array;
    heap->promising[index] = promising;
}

/* All cores find the few pieces that name the array. Those are then searched in order. */
static struct td_error *scan_range(struct search *search, uint64_t start, uint64_t end)
{
    size_t pieces = td_divide_up(end - start, PIECE_STEP);
    TD_AUTO_FREE bool *promising = calloc(pieces, sizeof *promising);
    if (!promising)
        return td_error_no_memory();
    struct heap heap = {search, start, end, promising};
    td_parallel_for(pieces, sift_piece, &heap);
    for (size_t index = 0; index < pieces; index++) {
        if (!promising[index])
            continue;
        uint64_t words[PIECE_WORDS];
        size_t count = 0;
        TD_TRY(read_piece(&heap, index, words, &count));
        scan_words(search, words, count);
    }
    return NULL;
}

/* Scans the heap that holds the array's record, or else all the others. */
static struct td_error *scan_heaps(struct search *search, bool own)
{
    char path[64], line[512];
    snprintf(path, sizeof path, "/proc/%d/maps", search->target->pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return td_error_from_errno("cannot read %s", path);
    struct td_error *error = NULL;
    while (!error && fgets(line, sizeof line, maps)) {
        char *rest = line;
        uint64_t start = strtoull(rest, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        bool holds = start <= search->texture->address && search->texture->address < end;
        bool heap =
            strstr(rest, "[heap]") ||
            (start % ARENA_ALIGNMENT == 0 && end - start <= ARENA_ALIGNMENT && !strchr(rest, '/'));
        if (!strncmp(rest, " rw-p", 5) && (own ? holds : heap && !holds))
            error = scan_range(search, start, end);
    }
    fclose(maps);
    return error;
}

static bool follow_record(struct search *search, uint64_t array)
{
    uint64_t words[ARRAY_WORDS];
    struct td_error *error = td_target_read(search->target, array, words, sizeof words);
    if (!error) {
        search->offset = words[ARRAY_OFFSET];
        search->layer_stride = words[ARRAY_LAYER_STRIDE];
        error = td_target_read(search->target, words[ARRAY_MEMORY] + MEMORY_ADDRESS * sizeof *words,
                               &search->base, sizeof search->base);
    }
    bool followed = !error;
    td_error_destroy(error);
    return followed;
}

static struct td_error *refuse(const char *reason)
{
    return td_error_create(
        TD_ERROR_STALLED,
        "the GPU cannot copy at this stop, and the debugger cannot read the array "
        "either, since %s; start the program with CUDA_MODULE_LOADING=EAGER",
        reason);
}

struct td_error *td_locate_array(const struct td_target *target,
                                 const struct td_description *texture, struct td_tiling *tiling)
{
    struct td_request device = {.operation = TD_OP_DEVICE, .context = texture->context};
    TD_TRY(td_target_request(target, 0, &device));
    if (device.gpu.architecture != TESTED_ARCHITECTURE)
        return refuse("its tiling is known for Hopper GPUs only");
    if (!target->pid)
        return refuse("the program is remote");

    struct search search = {target, texture, .deadline = td_now() + target->timeout};
    if (follow_record(&search, texture->first_array)) {
        TD_TRY(scan_heaps(&search, true));
        if (!search.agreeing)
            TD_TRY(scan_heaps(&search, false));
    }
    if (!search.agreeing || search.conflicting)
        return refuse("no texture's or surface's hardware header confirms its address");
    *tiling = search.tiling;
    return NULL;
}
