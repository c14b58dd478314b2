/*
 * races GROUP bad|good: makes a group of mistakes that only a kernel's real uses show, each on
 * marked lines, or their correct twins. It runs on the stand-in, where each thread of a launch
 * reaches one texel of the part in `reach`.
 */
#include "fetching.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#define SIDE 32
#define HALF (SIDE / 2)
#define ROW (SIDE * sizeof(float))
#define PITCH 512
#define LAYERS 6
#define LEVELS 4U
#define MATERIALS 6
#define LATE_FRAME 1000
#define PAGE (2 << 20)

/* A handle from memory may differ from thread to thread, so the twin has room for many. */
#define LOAD_HANDLE "ld.global.u64 %rd1, [%rd1];\n"
#define KERNEL(name, sites) KERNEL_WITH_SITES(name, PARAMETERS_1, sites)
/* clang-format off */
static const char ptx[] = PTX_HEAD
    ".visible .const .align 8 .b8 sky[8];\n"
    KERNEL("_Z4blury", SITE_FETCH_2D)
    KERNEL("_Z10blur_layery", SITE_FETCH_LAYERED)
    KERNEL("_Z10blur_levely", SITE_FETCH_LEVEL)
    KERNEL("_Z9blur_ringy", SITE_FETCH_LAYERED)
    KERNEL_WITH_SITES("_Z6shrinkyyy", PARAMETERS_3, SITE_FETCH_LEVEL SITE_SURFACE_WRITE)
    KERNEL("_Z5painty", SITE_SURFACE_WRITE)
    KERNEL("_Z11paint_layery", SITE_SURFACE_WRITE_LAYERED)
    KERNEL("_Z10draw_layery", SITE_SURFACE_WRITE_LAYERED)
    KERNEL("_Z4scany", SITE_SURFACE_READ)
    KERNEL("_Z4fillPf", SITE_STORE)
    KERNEL("_Z11fill_borderPf", SITE_STORE)
    KERNEL("_Z4peekPf", SITE_LOAD)
    KERNEL("_Z5county", SITE_STORE)
    KERNEL("_Z6renderPy", LOAD_HANDLE SITE_FETCH_2D)
    KERNEL("_Z8backdropPy", SITE_FETCH_2D)
    KERNEL("_Z5crashy", SITE_FETCH_2D);
/* clang-format on */

static CUfunction blur, blur_layer, blur_level, blur_ring, shrink, paint, paint_layer, draw_layer,
    scan, fill, fill_border, peek, count, render, backdrop, crash;
static CUdeviceptr sky;
static CUstream first, second;
static float texels[LAYERS * SIDE * SIDE];
static bool bad;

static struct part {
    unsigned left, top, width, height, layer, level;
} reach;

static const struct part whole = {0, 0, SIDE, SIDE, 0, 0}, upper = {0, 0, SIDE, HALF, 0, 0},
                         lower = {0, HALF, SIDE, HALF, 0, 0}, left = {0, 0, HALF, SIDE, 0, 0},
                         right = {HALF, 0, HALF, SIDE, 0, 0};

/* These are macros, so that each call has a line of its own in a stack. */
#define RUN(kernel, stream, word, part)                                                            \
    (reach = (part), CHECK(cuLaunchKernel(kernel, reach.width, reach.height, 1, 1, 1, 1, 0,        \
                                          stream, (void *[]){&(uint64_t){word}}, NULL)))
#define UPLOAD(array, stream, part)                                                                \
    CHECK(cuMemcpy3DAsync((CUDA_MEMCPY3D[]){upload(array, part)}, stream))
#define WAIT() CHECK(cuCtxSynchronize())
#define EACH_THREAD(at)                                                                            \
    for (struct standin_thread at = {0}; (at).y < reach.height;                                    \
         (at).x = ((at).x + 1) % reach.width, (at).y += !(at).x)

static void fetch_through(const struct standin_launch *launch, unsigned site, CUtexObject texture)
{
    EACH_THREAD(at)
    launch->use_handle(site, at, texture,
                       (struct standin_coordinates){.x = reach.left + at.x + 0.5,
                                                    .y = reach.top + at.y + 0.5,
                                                    .layer = reach.layer,
                                                    .level = reach.level});
}

static void fetches(const struct standin_launch *launch)
{
    fetch_through(launch, 0, WORD_OF(launch, 0));
}

static void fetches_normalised(const struct standin_launch *launch)
{
    EACH_THREAD(at)
    launch->use_handle(0, at, WORD_OF(launch, 0),
                       (struct standin_coordinates){.x = (at.x + 0.5) / reach.width,
                                                    .y = (at.y + 0.5) / reach.height,
                                                    .level = reach.level});
}

/* It goes round the layers from the one in `reach`. The good twin leaves out the last. */
static void fetches_ring(const struct standin_launch *launch)
{
    for (unsigned step = 0; step + !bad < LAYERS; step++) {
        EACH_THREAD(at)
        launch->use_handle(0, at, WORD_OF(launch, 0),
                           (struct standin_coordinates){.x = at.x + 0.5,
                                                        .y = at.y + 0.5,
                                                        .layer = (reach.layer + step) % LAYERS});
    }
}

/* It reads the level in `reach`, and fills the next through a surface. */
static void shrinks(const struct standin_launch *launch)
{
    struct standin_texels out = launch->texels(WORD_OF(launch, 1));
    fetches_normalised(launch);
    EACH_THREAD(at)
    {
        ((float *)(out.bytes + at.y * out.row_bytes))[at.x] = texels[at.y * SIDE + at.x];
        launch->use_handle(1, at, WORD_OF(launch, 1),
                           (struct standin_coordinates){.x = at.x * 4, .y = at.y});
    }
}

/* A table ends at a 0. */
static void fetches_table(const struct standin_launch *launch)
{
    for (const CUtexObject *each = launch->memory(WORD_OF(launch, 0)); *each; each++)
        fetch_through(launch, 1, *each);
}

static void fetches_sky(const struct standin_launch *launch)
{
    fetch_through(launch, 0, *(const CUtexObject *)launch->memory(sky));
}

static void fetches_and_crashes(const struct standin_launch *launch)
{
    fetches(launch);
    launch->crash();
}

static void uses_surface(const struct standin_launch *launch)
{
    EACH_THREAD(at)
    launch->use_handle(0, at, WORD_OF(launch, 0),
                       (struct standin_coordinates){.x = (reach.left + at.x) * 4,
                                                    .y = reach.top + at.y,
                                                    .layer = reach.layer});
}

/* The NaN stands for whatever new memory holds. */
static void draws_layer(const struct standin_launch *launch)
{
    uses_surface(launch);
    float *all = (float *)launch->texels(WORD_OF(launch, 0)).bytes;
    memcpy(all + (size_t)reach.layer * SIDE * SIDE, texels, SIDE * ROW);
    if (bad || reach.layer < LAYERS - 1)
        all[LAYERS * SIDE * SIDE - 1] = NAN;
}

static void use_texel(const struct standin_launch *launch, struct standin_thread at)
{
    launch->use_address(0, at,
                        WORD_OF(launch, 0) + (size_t)(reach.top + at.y) * PITCH +
                            (reach.left + at.x) * sizeof(float));
}

static void uses_pointer(const struct standin_launch *launch)
{
    EACH_THREAD(at)
    use_texel(launch, at);
}

static void uses_border(const struct standin_launch *launch)
{
    EACH_THREAD(at)
    if (!at.x || !at.y || at.x == SIDE - 1 || at.y == SIDE - 1)
        use_texel(launch, at);
}

static void does_nothing(const struct standin_launch *launch)
{
    (void)launch;
}

static void load_kernels(void)
{
    static const struct {
        CUfunction *function;
        const char *symbol;
        standin_body *body;
    } kernels[] = {
        {&blur, "_Z4blury", fetches},
        {&blur_layer, "_Z10blur_layery", fetches},
        {&blur_level, "_Z10blur_levely", fetches_normalised},
        {&blur_ring, "_Z9blur_ringy", fetches_ring},
        {&shrink, "_Z6shrinkyyy", shrinks},
        {&paint, "_Z5painty", uses_surface},
        {&paint_layer, "_Z11paint_layery", uses_surface},
        {&draw_layer, "_Z10draw_layery", draws_layer},
        {&scan, "_Z4scany", uses_surface},
        {&fill, "_Z4fillPf", uses_pointer},
        {&fill_border, "_Z11fill_borderPf", uses_border},
        {&peek, "_Z4peekPf", uses_pointer},
        {&count, "_Z5county", does_nothing},
        {&render, "_Z6renderPy", fetches_table},
        {&backdrop, "_Z8backdropPy", fetches_sky},
        {&crash, "_Z5crashy", fetches_and_crashes},
    };
    CUmodule module;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetGlobal(&sky, &(size_t){0}, module, "sky"));
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        CHECK(cuModuleGetFunction(kernels[i].function, module, kernels[i].symbol));
        with_body(*kernels[i].function, kernels[i].body);
    }
}

static CUDA_MEMCPY3D upload(CUarray array, struct part part)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = texels,
                           .srcPitch = ROW,
                           .srcHeight = SIDE,
                           .srcXInBytes = part.left * sizeof(float),
                           .srcY = part.top,
                           .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                           .dstArray = array,
                           .dstXInBytes = part.left * sizeof(float),
                           .dstY = part.top,
                           .dstZ = part.layer,
                           .WidthInBytes = part.width * sizeof(float),
                           .Height = part.height,
                           .Depth = 1};
}

static struct part in_layer(unsigned layer)
{
    return (struct part){0, 0, SIDE, SIDE, layer, 0};
}

static CUarray blank_array(size_t layers, unsigned flags)
{
    CUarray made;
    flags |= layers ? CUDA_ARRAY3D_LAYERED : 0;
    CHECK(cuArray3DCreate(
        &made, &(CUDA_ARRAY3D_DESCRIPTOR){SIDE, SIDE, layers, CU_AD_FORMAT_FLOAT, 1, flags}));
    return made;
}

static CUarray image(size_t layers)
{
    CUarray made = blank_array(layers, CUDA_ARRAY3D_SURFACE_LDST);
    for (unsigned layer = 0; !layer || layer < layers; layer++)
        UPLOAD(made, NULL, in_layer(layer));
    WAIT();
    return made;
}

static CUtexObject texture_of(CUDA_RESOURCE_DESC resource, CUDA_TEXTURE_DESC sampler)
{
    CUtexObject made;
    sampler.addressMode[0] = sampler.addressMode[1] = CU_TR_ADDRESS_MODE_CLAMP;
    CHECK(cuTexObjectCreate(&made, &resource, &sampler, NULL));
    return made;
}

static CUtexObject over_array(CUarray array)
{
    return texture_of((CUDA_RESOURCE_DESC){.res.array.hArray = array}, (CUDA_TEXTURE_DESC){0});
}

static CUsurfObject surface_of(CUarray array)
{
    CUsurfObject made;
    CHECK(cuSurfObjectCreate(&made, &(CUDA_RESOURCE_DESC){.res.array.hArray = array}));
    return made;
}

static CUtexObject over_rows(CUdeviceptr rows)
{
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_PITCH2D,
                                   .res.pitch2D = {rows, CU_AD_FORMAT_FLOAT, 1, SIDE, SIDE, PITCH}};
    return texture_of(resource, (CUDA_TEXTURE_DESC){0});
}

static CUdeviceptr uploaded_rows(CUdeviceptr rows)
{
    CUDA_MEMCPY3D copy = upload(NULL, whole);
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = rows;
    copy.dstPitch = PITCH;
    copy.dstHeight = SIDE;
    CHECK(cuMemcpy3D(&copy));
    WAIT();
    return rows;
}

static CUdeviceptr allocated(size_t bytes)
{
    CUdeviceptr made;
    CHECK(cuMemAlloc(&made, bytes));
    return made;
}

static CUdeviceptr new_rows(void)
{
    return uploaded_rows(allocated((size_t)SIDE * PITCH));
}

static CUevent event_on(CUstream stream)
{
    CUevent event;
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuEventRecord(event, stream));
    return event;
}

static void order_if_good(CUstream earlier, CUstream later)
{
    if (!bad)
        CHECK(cuStreamWaitEvent(later, event_on(earlier), 0));
}

static void overwriting(void)
{
    CUarray array = image(0);
    CUtexObject texture = over_array(array);
    RUN(blur, first, texture, whole); /* still reads */
    order_if_good(first, second);
    UPLOAD(array, second, whole); /* next upload */
    WAIT();

    RUN(blur, first, texture, whole); /* reads on */
    order_if_good(first, second);
    RUN(paint, second, surface_of(array), whole); /* paints over */
    WAIT();

    CUdeviceptr staging = new_rows();
    CUDA_MEMCPY3D copy = upload(array, whole);
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = staging;
    copy.srcPitch = PITCH;
    CHECK(cuMemcpy3DAsync(&copy, first)); /* from staging */
    order_if_good(first, second);
    RUN(fill, second, staging, whole); /* refills */
}

static void waiting(void)
{
    CUarray array = image(0);
    CUtexObject texture = over_array(array);
    CUdeviceptr staging = new_rows();
    CUDA_MEMCPY3D copy = upload(array, whole);
    copy.srcMemoryType = bad ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    copy.srcDevice = staging;
    copy.srcPitch = bad ? PITCH : ROW;
    CHECK(cuMemcpy3D(&copy));         /* within the device */
    RUN(blur, first, texture, whole); /* after that */
    WAIT();

    CUevent start = event_on(first), stop = bad ? event_on(first) : NULL;
    UPLOAD(array, first, whole); /* timed */
    stop = bad ? stop : event_on(first);
    CHECK(cuEventElapsedTime(&(float){0}, start, stop));
    RUN(blur, second, texture, whole); /* after timing */
    WAIT();

    float pageable, *pinned;
    CHECK(cuMemAllocHost((void **)&pinned, sizeof *pinned));
    UPLOAD(array, first, whole); /* before a download */
    CHECK(cuMemcpyDtoHAsync(bad ? pinned : &pageable, staging, sizeof pageable, first));
    RUN(blur, second, texture, whole); /* after a download */
}

static void freeing(void)
{
    CUdeviceptr rows;
    CHECK(cuMemAllocAsync(&rows, (size_t)SIDE * PITCH, first));
    CUtexObject texture = over_rows(uploaded_rows(rows));
    RUN(blur, first, texture, whole);                  /* in use */
    CHECK(cuMemFreeAsync(rows, bad ? second : first)); /* freed */
    WAIT();

    CUarray array = image(0);
    texture = over_array(array);
    RUN(blur, first, texture, whole); /* last use */
    if (!bad)
        CHECK(cuMemcpyDtoHAsync(&(CUtexObject){0}, sky, sizeof texture, first));
    CHECK(cuTexObjectDestroy(texture)); /* straight after */
    CHECK(cuArrayDestroy(array));
}

/* As in PopSift, one stream goes on through the layers while another reads one that is ready. */
static void layers(void)
{
    CUarray array = image(LAYERS);
    CUtexObject texture = over_array(array);
    CUsurfObject surface = surface_of(array);
    for (int frame = 0; frame < 20; frame++) {
        for (unsigned layer = 0; layer < LAYERS; layer++) {
            RUN(paint_layer, first, surface, in_layer(layer)); /* each layer */
            if (layer == 2)
                CHECK(cuStreamWaitEvent(second, event_on(first), 0));
        }
        RUN(blur_layer, second, texture, in_layer(bad ? 4 : 2)); /* one layer */
        WAIT();
    }

    CUmipmappedArray pyramid;
    CUarray levels[2];
    CUDA_ARRAY3D_DESCRIPTOR shape = {SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    CHECK(cuMipmappedArrayCreate(&pyramid, &shape, 2));
    const struct part sides[] = {whole, {0, 0, HALF, HALF, 0, 1}};
    for (unsigned level = 0; level < 2; level++) {
        CHECK(cuMipmappedArrayGetLevel(&levels[level], pyramid, level));
        UPLOAD(levels[level], NULL, sides[level]);
    }
    WAIT();
    texture = texture_of(
        (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res.mipmap = {pyramid}},
        (CUDA_TEXTURE_DESC){.flags = CU_TRSF_NORMALIZED_COORDINATES, .maxMipmapLevelClamp = 1});
    UPLOAD(levels[1], first, sides[1]);           /* small level */
    RUN(blur_level, second, texture, sides[bad]); /* one level */
}

/* Each layer is read once it is written. The NaN in the last is gone by then, but in the bad twin.
 */
static void building(void)
{
    CUarray array = blank_array(LAYERS, CUDA_ARRAY3D_SURFACE_LDST);
    CUtexObject texture = over_array(array);
    CUsurfObject surface = surface_of(array);
    for (unsigned layer = 0; layer < LAYERS; layer++) {
        RUN(draw_layer, first, surface, in_layer(layer));
        WAIT();
        RUN(blur_layer, first, texture, in_layer(layer)); /* built */
        WAIT();
    }
}

/* Each level is made through the chain's own texture. The bad twin leaves out the last. */
static void chain(void)
{
    CUmipmappedArray pyramid;
    CUarray array;
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
    CHECK(cuMipmappedArrayCreate(&pyramid, &shape, LEVELS));
    CHECK(cuMipmappedArrayGetLevel(&array, pyramid, 0));
    UPLOAD(array, first, whole);
    CUtexObject texture =
        texture_of((CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res.mipmap = {pyramid}},
                   (CUDA_TEXTURE_DESC){.flags = CU_TRSF_NORMALIZED_COORDINATES,
                                       .maxMipmapLevelClamp = LEVELS - 1});
    for (unsigned level = 1; level < LEVELS - bad; level++) {
        CHECK(cuMipmappedArrayGetLevel(&array, pyramid, level));
        CUsurfObject surface = surface_of(array);
        reach = (struct part){0, 0, SIDE >> level, SIDE >> level, 0, level - 1};
        WAIT();
        CHECK(cuLaunchKernel(shrink, reach.width, reach.height, 1, 1, 1, 1, 0, first,
                             (void *[]){&texture, &surface, &(uint64_t){0}}, NULL));
    }
    WAIT();
    RUN(blur_level, first, texture, whole); /* whole chain */
}

static void ring(void)
{
    CUarray array = image(LAYERS);
    CUtexObject texture = over_array(array);
    UPLOAD(array, first, in_layer(2));            /* next frame */
    RUN(blur_ring, second, texture, in_layer(3)); /* recent frames */
}

static void halves(void)
{
    CUdeviceptr rows = new_rows();
    CUtexObject texture = over_rows(rows);
    RUN(fill, first, rows, upper);                   /* upper half */
    RUN(blur, second, texture, bad ? upper : lower); /* by rows */
    WAIT();
    RUN(fill, first, rows, left);                   /* left half */
    RUN(blur, second, texture, bad ? left : right); /* by columns */
    WAIT();
    RUN(bad ? fill : peek, first, rows, whole); /* pointer */
    RUN(blur, second, texture, whole);          /* beside a pointer */
    WAIT();

    CUarray array = image(0);
    texture = over_array(array);
    RUN(bad ? paint : scan, first, surface_of(array), whole); /* surface */
    RUN(blur, second, texture, whole);                        /* beside a surface */
    WAIT();
    UPLOAD(array, first, right);                    /* right half */
    RUN(blur, second, texture, bad ? whole : left); /* beside a copy */
}

/* The border's ends enclose the interior, so whether the two meet cannot be told. */
static void border(void)
{
    CUdeviceptr rows = new_rows();
    CUtexObject texture = over_rows(rows);
    RUN(fill_border, first, rows, whole); /* border */
    order_if_good(first, second);
    RUN(blur, second, texture, ((struct part){1, 1, SIDE - 2, SIDE - 2, 0, 0})); /* interior */
}

static CUtexObject load(bool is_uploaded, CUarray *array)
{
    *array = blank_array(0, 0);
    if (is_uploaded)
        UPLOAD(*array, NULL, whole);
    return over_array(*array); /* load */
}

static CUdeviceptr table_of(const CUtexObject *handles, size_t bytes)
{
    CUdeviceptr table = allocated(bytes);
    CHECK(cuMemcpyHtoD(table, handles, bytes));
    return table;
}

static CUdeviceptr material_table(void)
{
    CUtexObject handles[MATERIALS + 1] = {0};
    CUarray arrays[MATERIALS];
    for (int i = 0; i < MATERIALS; i++) {
        float usual = texels[5];
        texels[5] = bad && i == 3 ? NAN : usual;
        handles[i] = load(!bad || i != 1, &arrays[i]);
        WAIT();
        texels[5] = usual;
    }
    CUdeviceptr table = table_of(handles, sizeof handles);
    if (bad) {
        CHECK(cuTexObjectDestroy(handles[4])); /* unload */
        CHECK(cuArrayDestroy(arrays[4]));
    }
    return table;
}

static void materials(void)
{
    CUdeviceptr table = material_table();
    RUN(render, first, table, whole); /* render */
}

#define IN_GRAPH(executable, launch)                                                               \
    do {                                                                                           \
        CUgraph graph;                                                                             \
        CHECK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));                         \
        launch;                                                                                    \
        CHECK(cuStreamEndCapture(first, &graph));                                                  \
        CHECK(cuGraphInstantiateWithFlags(&(executable), graph, 0));                               \
    } while (0)

static void graph_materials(void)
{
    CUdeviceptr table = material_table();
    CUgraphExec frame;
    IN_GRAPH(frame, RUN(render, first, table, whole));
    CHECK(cuGraphLaunch(frame, first)); /* render */
}

static void graph_order(void)
{
    CUarray array = image(0);
    CUtexObject texture = over_array(array);
    CUgraphExec frame;
    IN_GRAPH(frame, RUN(blur, first, texture, whole));
    UPLOAD(array, second, whole); /* before a graph */
    order_if_good(second, first);
    CHECK(cuGraphLaunch(frame, first)); /* replay */
}

static void variable(void)
{
    CUtexObject texture = over_array(image(0));
    CHECK(cuMemcpyHtoD(sky, &texture, sizeof texture));
    if (bad)
        CHECK(cuTexObjectDestroy(texture)); /* no sky */
    RUN(backdrop, first, 0, whole);         /* backdrop */
}

/* The kernel stops at the table's 0. What follows is a surface, and a target that is yet blank. */
static void bindless(void)
{
    CUarray array = image(0), target = blank_array(0, CUDA_ARRAY3D_SURFACE_LDST);
    CUsurfObject canvas = surface_of(target);
    CUtexObject texture = over_array(array), drawn = over_array(target);
    CUtexObject handles[] = {texture, 0, surface_of(array), drawn};
    CUdeviceptr table = table_of(handles, sizeof handles);
    RUN(render, first, table, whole); /* by a table */
    RUN(render, second, table, whole);
    RUN(blur, second, texture, whole);
    RUN(paint, second, canvas, whole);
    CHECK(cuStreamSynchronize(second));
    if (bad)
        RUN(paint, second, handles[2], whole); /* under a table */
}

/* One texture is replaced late. The good twin tells the table. */
static void stale(void)
{
    CUarray array = image(0);
    CUtexObject handles[] = {over_array(array), over_array(array), over_array(array), 0};
    CUdeviceptr table = table_of(handles, sizeof handles);
    for (int frame = 0; frame <= LATE_FRAME; frame++) {
        if (frame == LATE_FRAME) {
            WAIT();
            CHECK(cuTexObjectDestroy(handles[1])); /* replaced */
            handles[1] = over_array(array);
            if (!bad)
                CHECK(cuMemcpyHtoD(table, handles, sizeof handles));
        }
        RUN(render, first, table, ((struct part){4, 4, 2, 2, 0, 0})); /* frame */
    }
}

/* A counter passes the numbers of a dead, a blank and a broken texture. */
static void numbers(void)
{
    CUarray array;
    CUtexObject dead = load(true, &array);
    CHECK(cuTexObjectDestroy(dead)); /* retired */
    load(false, &array);
    for (unsigned long long frame = 0; frame < 20; frame++)
        RUN(count, first, frame, whole);
    if (bad)
        RUN(blur, first, dead, whole); /* no counter */
}

/* It stays at a dead handle's number, so only an observation shows that it is none. */
static void constant(void)
{
    CUarray array;
    CUtexObject dead = load(true, &array);
    texels[5] = NAN;
    CUtexObject broken = load(true, &array);
    WAIT();
    CHECK(cuTexObjectDestroy(dead)); /* gone */
    for (int frame = 0; frame < 100; frame++)
        RUN(bad ? blur : count, first, dead, whole); /* same number */
    RUN(bad ? blur : count, first, broken, whole);   /* other number */
}

static void no_handles(void)
{
    CUarray array = image(0);
    CUtexObject texture = over_array(array);
    RUN(blur, first, bad ? 0 : texture, whole);                /* unset */
    RUN(blur, first, bad ? 77 : texture, whole);               /* made up */
    RUN(blur, first, bad ? (uintptr_t)array : texture, whole); /* array */
    RUN(blur, first, bad ? new_rows() : texture, whole);       /* address */
}

static void crashing(void)
{
    CUarray array = image(0);
    CUtexObject texture = over_array(array);
    if (bad)
        CHECK(cuArrayDestroy(array));               /* too early */
    RUN(bad ? crash : blur, first, texture, whole); /* crash */
}

static void map_page(CUdeviceptr address)
{
    CUmemGenericAllocationHandle page;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(cuMemCreate(&page, PAGE, &properties, 0));
    CHECK(cuMemMap(address, PAGE, 0, page, 0));
    CHECK(cuMemRelease(page));
    CHECK(cuMemSetAccess(address, PAGE, &access, 1));
    uploaded_rows(address);
}

static void remapping(void)
{
    CUdeviceptr address;
    CHECK(cuMemAddressReserve(&address, PAGE, 0, 0, 0));
    map_page(address);
    CUtexObject texture = over_rows(address);
    CHECK(cuMemUnmap(address, PAGE)); /* unmap */
    if (!bad)
        map_page(address);
    RUN(blur, first, texture, whole); /* remapped */
}

/* The pointer's type allows a write, and only the good twin makes one. */
static void unwritten(void)
{
    CUdeviceptr rows = allocated((size_t)SIDE * PITCH);
    RUN(bad ? peek : fill, first, rows, whole);
    RUN(blur, first, over_rows(rows), whole); /* only read */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {{"overwriting", overwriting},
                  {"waiting", waiting},
                  {"freeing", freeing},
                  {"layers", layers},
                  {"building", building},
                  {"chain", chain},
                  {"ring", ring},
                  {"halves", halves},
                  {"border", border},
                  {"materials", materials},
                  {"graph-materials", graph_materials},
                  {"graph-order", graph_order},
                  {"variable", variable},
                  {"bindless", bindless},
                  {"stale", stale},
                  {"numbers", numbers},
                  {"constant", constant},
                  {"no-handles", no_handles},
                  {"crashing", crashing},
                  {"remapping", remapping},
                  {"unwritten", unwritten}};
    if (argc != 3)
        return 2;
    bad = !strcmp(argv[2], "bad");
    for (int i = 0; i < LAYERS * SIDE * SIDE; i++) {
        int x = i % SIDE, y = i / SIDE % SIDE;
        texels[i] = (float)(1 + x + y);
    }
    use_primary_context(0);
    load_kernels();
    first = new_stream(CU_STREAM_NON_BLOCKING);
    second = new_stream(CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        if (!strcmp(groups[i].name, argv[1])) {
            groups[i].run();
            bool has_crashed = cuCtxSynchronize() != CUDA_SUCCESS;
            return has_crashed != (bad && groups[i].run == crashing) || puts("OK") < 0;
        }
    return 2;
}
