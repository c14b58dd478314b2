#include "scene.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_LEVELS 18

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult failure = (call);                                                                 \
        if (failure) {                                                                             \
            fprintf(stderr, "%s gave %d\n", #call, failure);                                       \
            return failure;                                                                        \
        }                                                                                          \
    } while (0)

enum memory {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_HOST,
    MEMORY_POOL,
    MEMORY_MAPPED,
};

/* The file is a count and then these, as Texture.record in scene.py packs them. */
struct scene_record {
    char name[96];
    uint64_t resource; /* CUresourcetype */
    uint64_t format, channels, width, height, depth, flags, levels;
    uint64_t pitch, offset, memory, video_plane;
    uint64_t has_texture, has_surface, has_view, freed, destroyed;
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view;
    struct extent {
        uint64_t start, row_bytes, rows, slices; /* start counts from this record */
    } extents[MAX_LEVELS];
    uint64_t size; /* of this record and its data */
};

static char *upload(const struct scene_record *record, unsigned level)
{
    return (char *)record + record->extents[level].start;
}

static int is_array(const struct scene_record *record)
{
    return record->resource == CU_RESOURCE_TYPE_ARRAY ||
           record->resource == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
}

enum direction {
    TO_DEVICE,
    TO_HOST,
};

static CUresult copy_level(const struct scene *scene, int i, unsigned level, void *host,
                           enum direction direction)
{
    const struct extent *extent = &scene->records[i]->extents[level];
    if (!is_array(scene->records[i])) {
        CUdeviceptr base = scene->pointers[i] - scene->records[i]->offset;
        return direction == TO_HOST ? cuMemcpyDtoH(host, base, extent->row_bytes)
                                    : cuMemcpyHtoD(base, host, extent->row_bytes);
    }
    CUarray array = scene->arrays[i];
    if (scene->mipmaps[i])
        TRY(cuMipmappedArrayGetLevel(&array, scene->mipmaps[i], level));
    CUDA_MEMCPY3D copy = {
        .WidthInBytes = extent->row_bytes, .Height = extent->rows, .Depth = extent->slices};
    if (direction == TO_HOST) {
        copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
        copy.srcArray = array;
        copy.dstMemoryType = CU_MEMORYTYPE_HOST;
        copy.dstHost = host;
        copy.dstPitch = extent->row_bytes;
        copy.dstHeight = extent->rows;
    } else {
        copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
        copy.dstArray = array;
        copy.srcMemoryType = CU_MEMORYTYPE_HOST;
        copy.srcHost = host;
        copy.srcPitch = extent->row_bytes;
        copy.srcHeight = extent->rows;
    }
    return cuMemcpy3D(&copy);
}

static CUresult create_array(struct scene *scene, int i)
{
    const struct scene_record *record = scene->records[i];
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {record->width,  record->height,   record->depth,
                                          record->format, record->channels, record->flags};
    if (record->resource == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        TRY(cuMipmappedArrayCreate(&scene->mipmaps[i], &descriptor, record->levels));
        return cuMipmappedArrayGetLevel(&scene->arrays[i], scene->mipmaps[i], 0);
    }
    TRY(cuArray3DCreate(&scene->arrays[i], &descriptor));
    if (record->flags & ARRAY_OF_VIDEO)
        TRY(cuArrayGetPlane(&scene->arrays[i], scene->arrays[i], record->video_plane));
    return CUDA_SUCCESS;
}

/* Rounds the size up to whole pieces, which are as small as the GPU allows. */
static CUresult measure_pieces(CUmemAllocationProp *properties, size_t *piece_bytes, size_t *size)
{
    *properties = (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
    TRY(cuCtxGetDevice(&properties->location.id));
    TRY(cuMemGetAllocationGranularity(piece_bytes, properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    *size = (*size + *piece_bytes - 1) / *piece_bytes * *piece_bytes;
    return CUDA_SUCCESS;
}

static CUresult map_pieces(CUdeviceptr *pointer, size_t size)
{
    CUmemAllocationProp properties;
    size_t piece_bytes;
    TRY(measure_pieces(&properties, &piece_bytes, &size));
    TRY(cuMemAddressReserve(pointer, size, 0, 0, 0));
    for (size_t start = 0; start < size; start += piece_bytes) {
        CUmemGenericAllocationHandle piece;
        TRY(cuMemCreate(&piece, piece_bytes, &properties, 0));
        TRY(cuMemMap(*pointer + start, piece_bytes, 0, piece, 0));
        TRY(cuMemRelease(piece));
    }
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return cuMemSetAccess(*pointer, size, &access, 1);
}

static CUresult unmap_pieces(CUdeviceptr pointer, size_t size)
{
    CUmemAllocationProp properties;
    size_t piece_bytes;
    TRY(measure_pieces(&properties, &piece_bytes, &size));
    return cuMemUnmap(pointer, size);
}

static CUresult create_memory(const struct scene_record *record, CUdeviceptr *pointer)
{
    size_t size = record->extents[0].row_bytes;
    if (record->memory == MEMORY_HOST) {
        void *host;
        TRY(cuMemHostAlloc(&host, size, CU_MEMHOSTALLOC_DEVICEMAP));
        TRY(cuMemHostGetDevicePointer(pointer, host, 0));
    } else if (record->memory == MEMORY_MANAGED) {
        TRY(cuMemAllocManaged(pointer, size, CU_MEM_ATTACH_GLOBAL));
    } else if (record->memory == MEMORY_POOL) {
        TRY(cuMemAllocAsync(pointer, size, NULL));
        TRY(cuStreamSynchronize(NULL));
    } else if (record->memory == MEMORY_MAPPED) {
        TRY(map_pieces(pointer, size));
    } else {
        TRY(cuMemAlloc(pointer, size));
    }
    *pointer += record->offset;
    return CUDA_SUCCESS;
}

static CUDA_RESOURCE_DESC describe(const struct scene *scene, int i)
{
    const struct scene_record *record = scene->records[i];
    CUDA_RESOURCE_DESC resource;
    memset(&resource, 0, sizeof resource);
    resource.resType = record->resource;
    if (record->resource == CU_RESOURCE_TYPE_ARRAY) {
        resource.res.array.hArray = scene->arrays[i];
    } else if (record->resource == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        resource.res.mipmap.hMipmappedArray = scene->mipmaps[i];
    } else if (record->resource == CU_RESOURCE_TYPE_LINEAR) {
        resource.res.linear.devPtr = scene->pointers[i];
        resource.res.linear.format = record->format;
        resource.res.linear.numChannels = record->channels;
        resource.res.linear.sizeInBytes = record->pitch;
    } else {
        resource.res.pitch2D.devPtr = scene->pointers[i];
        resource.res.pitch2D.format = record->format;
        resource.res.pitch2D.numChannels = record->channels;
        resource.res.pitch2D.width = record->width;
        resource.res.pitch2D.height = record->height;
        resource.res.pitch2D.pitchInBytes = record->pitch;
    }
    return resource;
}

static CUresult create(struct scene *scene, int i)
{
    const struct scene_record *record = scene->records[i];
    TRY(is_array(record) ? create_array(scene, i) : create_memory(record, &scene->pointers[i]));
    for (unsigned level = 0; level < record->levels; level++)
        TRY(copy_level(scene, i, level, upload(record, level), TO_DEVICE));
    CUDA_RESOURCE_DESC resource = describe(scene, i);
    const CUDA_RESOURCE_VIEW_DESC *view = record->has_view ? &record->view : NULL;
    if (record->has_texture)
        TRY(cuTexObjectCreate(&scene->textures[i], &resource, &record->sampler, view));
    if (record->has_surface) {
        resource.resType = CU_RESOURCE_TYPE_ARRAY;
        resource.res.array.hArray = scene->arrays[i];
        TRY(cuSurfObjectCreate(&scene->surfaces[i], &resource));
    }
    return CUDA_SUCCESS;
}

/* This comes last, so that nothing else in the scene takes over the number or the address. */
static void leave_dangling(const struct scene *scene, int i)
{
    const struct scene_record *record = scene->records[i];
    if (record->destroyed && record->has_texture)
        CHECK(cuTexObjectDestroy(scene->textures[i]));
    if (record->destroyed && record->has_surface)
        CHECK(cuSurfObjectDestroy(scene->surfaces[i]));
    if (!record->freed)
        return;
    if (scene->mipmaps[i])
        CHECK(cuMipmappedArrayDestroy(scene->mipmaps[i]));
    else if (scene->arrays[i])
        CHECK(cuArrayDestroy(scene->arrays[i]));
    else if (record->memory == MEMORY_MAPPED)
        CHECK(unmap_pieces(scene->pointers[i] - record->offset, record->extents[0].row_bytes));
    else
        CHECK(cuMemFree(scene->pointers[i] - record->offset));
}

static void *must(void *pointer, const char *what)
{
    if (!pointer || pointer == MAP_FAILED) {
        perror(what);
        exit(1);
    }
    return pointer;
}

static char *map_file(const char *path)
{
    int file = open(path, O_RDONLY);
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    char *bytes = must(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0), path);
    close(file);
    return bytes;
}

static void *column(int count)
{
    return must(calloc((size_t)count + 1, sizeof(uint64_t)), "calloc");
}

struct scene scene_load(const char *path)
{
    char *next = map_file(path);
    int count = (int)*(uint64_t *)next;
    next += sizeof(uint64_t);
    struct scene scene = {count,         column(count), column(count), column(count),
                          column(count), column(count), column(count), column(count)};
    int failures = 0;
    for (int i = 0; i < count; i++) {
        const struct scene_record *record = scene.records[i] = (struct scene_record *)next;
        next += record->size;
        scene.uploads[i] = upload(record, 0);
        if (create(&scene, i)) {
            fprintf(stderr, "scene: cannot create entry %d, %s\n", i, record->name);
            failures++;
        }
    }
    if (failures)
        exit(1);
    for (int i = 0; i < count; i++)
        leave_dangling(&scene, i);
    CHECK(cuCtxSynchronize());
    return scene;
}

static int is_intact(const struct scene *scene, int i)
{
    const struct scene_record *record = scene->records[i];
    int intact = 1;
    for (unsigned level = 0; level < record->levels && !record->freed; level++) {
        const struct extent *extent = &record->extents[level];
        size_t size = extent->row_bytes * extent->rows * extent->slices;
        void *copy = must(malloc(size), "malloc");
        CHECK(copy_level(scene, i, level, copy, TO_HOST));
        intact &= memcmp(copy, upload(record, level), size) == 0;
        free(copy);
    }
    CUDA_RESOURCE_DESC resource;
    if (record->has_texture && !record->destroyed)
        CHECK(cuTexObjectGetResourceDesc(&resource, scene->textures[i]));
    return intact;
}

int scene_verify(const struct scene *scene)
{
    int changed = 0;
    for (int i = 0; i < scene->count; i++) {
        if (!is_intact(scene, i)) {
            fprintf(stderr, "scene: entry %d has changed, %s\n", i, scene->records[i]->name);
            changed++;
        }
    }
    return changed;
}
