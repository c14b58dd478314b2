/*
 * rejections [driver]: makes creations and copies on both sides of each rule, and writes each
 * call's arguments and result to calls.txt. With an argument it leaves out the runtime.
 */
#include "scene.h"

#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>
#include <random>
#include <string>
#include <vector>

using std::string;
using std::to_string;

static FILE *calls;
static bool with_runtime;
static std::mt19937 random_bits(15);
static const size_t MEMORY_BYTES = 1 << 20, SMALL_BYTES = 1000;
static CUdeviceptr memory, small, freed, managed, pinned;
alignas(4096) static char host[4 << 20];

extern "C" __attribute__((noinline)) void ready(void)
{
    fflush(calls);
}

template <typename Struct> static string hex(const Struct *given)
{
    string text;
    for (size_t i = 0; given && i < 2 * sizeof *given; i++)
        text += "0123456789abcdef"[((const unsigned char *)given)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return given ? "x" + text : "none";
}

/* `arguments` are those of the plugin's function td_NAME_rejection. */
static void keep(const char *name, int result, const string &arguments, const string &label)
{
    fprintf(calls, "%s|%d|%s|%s\n", name, result, arguments.c_str(), label.c_str());
    fflush(calls);
    if (with_runtime)
        cudaGetLastError();
}

static size_t pick(size_t count)
{
    return random_bits() % count;
}

static size_t limit(CUdevice_attribute attribute)
{
    int value;
    CHECK(cuDeviceGetAttribute(&value, attribute, 0));
    return value;
}

#define MOST(name) limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_##name)

struct Format {
    const char *name;
    CUarray_format format;
    unsigned channels;
    cudaChannelFormatDesc desc;
    size_t bytes;
};

#define FORMAT(name, format, channels, kind, bits)                                                 \
    Format                                                                                         \
    {                                                                                              \
        name, CU_AD_FORMAT_##format, channels,                                                     \
            {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0,      \
             cudaChannelFormatKind##kind},                                                         \
            channels *bits / 8                                                                     \
    }

static const Format u8 = FORMAT("u8", UNSIGNED_INT8, 1, Unsigned, 8);
static const Format f16 = FORMAT("f16", HALF, 1, Float, 16);
static const Format f32 = FORMAT("f32", FLOAT, 1, Float, 32);
static const Format u32x2 = FORMAT("u32x2", UNSIGNED_INT32, 2, Unsigned, 32);
static const Format f32x4 = FORMAT("f32x4", FLOAT, 4, Float, 32);
static const Format bc1 = FORMAT("bc1", BC1_UNORM, 4, UnsignedBlockCompressed1, 8);
static const Format good_formats[] = {
    u8,
    f16,
    f32,
    u32x2,
    f32x4,
    bc1,
    FORMAT("i16x4", SIGNED_INT16, 4, Signed, 16),
    FORMAT("i32", SIGNED_INT32, 1, Signed, 32),
    FORMAT("unorm8x4", UNORM_INT8X4, 4, UnsignedNormalized8X4, 8),
    FORMAT("snorm16", SNORM_INT16X1, 1, SignedNormalized16X1, 16),
    FORMAT("bc7srgb", BC7_UNORM_SRGB, 4, UnsignedBlockCompressed7SRGB, 8),
};
/* Each is wrong in another way for the two APIs. */
static const Format bad_formats[] = {
    FORMAT("u8x3", UNSIGNED_INT8, 3, Unsigned, 8),
    FORMAT("f32x3", FLOAT, 3, Float, 32),
    {"0 channels/bits", CU_AD_FORMAT_FLOAT, 0, {0, 0, 0, 0, cudaChannelFormatKindFloat}, 4},
    {"5 channels/uneven", CU_AD_FORMAT_HALF, 5, {8, 16, 0, 0, cudaChannelFormatKindSigned}, 4},
    {"8 channels/gap", CU_AD_FORMAT_SIGNED_INT8, 8, {8, 0, 8, 0, cudaChannelFormatKindSigned}, 8},
    {"format 0/none", CUarray_format(0), 1, {8, 0, 0, 0, cudaChannelFormatKindNone}, 4},
    {"unorm8x4 with 1/f64", CU_AD_FORMAT_UNORM_INT8X4, 1, {64, 0, 0, 0, f32.desc.f}, 8},
    {"bc1 with 1/f8", CU_AD_FORMAT_BC1_UNORM, 1, {8, 0, 0, 0, f32.desc.f}, 8},
};

/* One resource, as each API spells it. */
struct Resource {
    string label;
    CUDA_RESOURCE_DESC driver;
    cudaResourceDesc runtime;
};

static Resource resource_of(int type, CUdeviceptr address, const string &label)
{
    Resource made{label};
    made.driver.resType = CUresourcetype(type);
    made.runtime.resType = cudaResourceType(type);
    made.driver.res.linear.devPtr = address;
    made.runtime.res.linear.devPtr = (void *)address;
    return made;
}

static Resource linear(const Format &format, size_t bytes, CUdeviceptr address = memory)
{
    Resource made = resource_of(CU_RESOURCE_TYPE_LINEAR, address,
                                string("linear ") + format.name + " " + to_string(bytes));
    made.driver.res.linear = {address, format.format, format.channels, bytes};
    made.runtime.res.linear = {(void *)address, format.desc, bytes};
    return made;
}

static string sizes(size_t a, size_t b, size_t c)
{
    return " " + to_string(a) + "," + to_string(b) + "," + to_string(c);
}

static Resource pitched(const Format &format, size_t width, size_t height, size_t pitch,
                        CUdeviceptr address = memory)
{
    Resource made = resource_of(CU_RESOURCE_TYPE_PITCH2D, address,
                                string("pitched ") + format.name + sizes(width, height, pitch));
    made.driver.res.pitch2D = {address, format.format, format.channels, width, height, pitch};
    made.runtime.res.pitch2D = {(void *)address, format.desc, width, height, pitch};
    return made;
}

/* It lives to the end. */
static Resource stored(const Format &format, cudaExtent size, unsigned flags = 0,
                       unsigned levels = 0)
{
    CUDA_ARRAY3D_DESCRIPTOR shape{size.width,    size.height,     size.depth,
                                  format.format, format.channels, flags};
    void *handle;
    CHECK(levels ? cuMipmappedArrayCreate((CUmipmappedArray *)&handle, &shape, levels)
                 : cuArray3DCreate((CUarray *)&handle, &shape));
    return resource_of(levels != 0, (CUdeviceptr)handle,
                       string(levels ? "mipmap " : "array ") + format.name +
                           sizes(size.width, size.height, size.depth) + " f" + to_string(flags));
}

enum Sampling {
    LINEAR = 1,
    NORMALIZED = 2,
    SRGB = 4,
    MIP_LINEAR = 8,
    UNIT_COORDS = 16
};

static void texture(const Resource &resource, const string &more = "", unsigned how = 0,
                    const CUDA_RESOURCE_VIEW_DESC *view = nullptr)
{
    string label = resource.label + " s" + to_string(how) + " " + more;
    CUDA_TEXTURE_DESC sampler{};
    sampler.filterMode = CUfilter_mode(how & LINEAR);
    sampler.mipmapFilterMode = CUfilter_mode(!!(how & MIP_LINEAR));
    sampler.flags = (how & NORMALIZED ? 0 : CU_TRSF_READ_AS_INTEGER) |
                    (how & SRGB ? CU_TRSF_SRGB : 0) |
                    (how & UNIT_COORDS ? CU_TRSF_NORMALIZED_COORDINATES : 0);
    CUtexObject made;
    keep("texture", cuTexObjectCreate(&made, &resource.driver, &sampler, view),
         "0 " + hex(&resource.driver) + " " + hex(&sampler) + " " + hex(view), label);
    if (!with_runtime || resource.driver.flags)
        return;
    cudaTextureDesc desc{};
    desc.filterMode = cudaTextureFilterMode(sampler.filterMode);
    desc.mipmapFilterMode = cudaTextureFilterMode(sampler.mipmapFilterMode);
    desc.readMode = cudaTextureReadMode(!!(how & NORMALIZED));
    desc.sRGB = !!(how & SRGB);
    desc.normalizedCoords = !!(how & UNIT_COORDS);
    static_assert(sizeof(cudaResourceViewDesc) <= sizeof *view);
    keep("runtime_texture",
         cudaCreateTextureObject(&made, &resource.runtime, &desc, (cudaResourceViewDesc *)view),
         "0 " + hex(&resource.runtime) + " " + hex(&desc) + " " + hex(view), label);
}

static void surface(const Resource &resource)
{
    CUsurfObject made;
    keep("texture", cuSurfObjectCreate(&made, &resource.driver),
         "1 " + hex(&resource.driver) + " none none", "surface " + resource.label);
    if (with_runtime)
        keep("runtime_texture", cudaCreateSurfaceObject(&made, &resource.runtime),
             "1 " + hex(&resource.runtime) + " none none", "surface " + resource.label);
}

static void array(const Format &format, cudaExtent size, unsigned flags = 0, unsigned levels = 0)
{
    string label = format.name + sizes(size.width, size.height, size.depth) + " f" +
                   to_string(flags) + " l" + to_string(levels);
    CUDA_ARRAY3D_DESCRIPTOR shape{size.width,    size.height,     size.depth,
                                  format.format, format.channels, flags};
    for (int runtime = 0; runtime <= with_runtime; runtime++) {
        void *made = nullptr;
        int result;
        if (!runtime)
            result = levels ? cuMipmappedArrayCreate((CUmipmappedArray *)&made, &shape, levels)
                            : cuArray3DCreate((CUarray *)&made, &shape);
        else if (levels)
            result = cudaMallocMipmappedArray((cudaMipmappedArray_t *)&made, &format.desc, size,
                                              levels, flags);
        else
            result = cudaMalloc3DArray((cudaArray_t *)&made, &format.desc, size, flags);
        string first =
            runtime ? hex(&format.desc) + " " + hex(&size) + " " + to_string(flags) : hex(&shape);
        keep(runtime ? "runtime_array" : "array", result, first + " " + to_string(levels), label);
        if (!result && made)
            CHECK(levels ? cuMipmappedArrayDestroy((CUmipmappedArray)made)
                         : cuArrayDestroy((CUarray)made));
    }
}

struct End {
    string label;
    CUmemorytype type;
    CUdeviceptr address;
    size_t pitch, rows, x, y, z;
};

static End in_array(const Resource &resource, size_t x = 0, size_t y = 0, size_t z = 0)
{
    return {resource.label, CU_MEMORYTYPE_ARRAY, resource.driver.res.linear.devPtr, 0, 0, x, y, z};
}

static End on_host(size_t pitch = 1024, size_t rows = 64)
{
    return {"host", CU_MEMORYTYPE_HOST, (CUdeviceptr)host, pitch, rows};
}

static CUDA_MEMCPY3D between(const End &to, const End &from, cudaExtent size)
{
    CUDA_MEMCPY3D copy{};
#define SET(end, given)                                                                            \
    copy.end##MemoryType = given.type;                                                             \
    copy.end##Host = given.type == CU_MEMORYTYPE_HOST ? (void *)given.address : nullptr;           \
    copy.end##Array = given.type == CU_MEMORYTYPE_ARRAY ? (CUarray)given.address : nullptr;        \
    copy.end##Device = copy.end##Host || copy.end##Array ? 0 : given.address;                      \
    copy.end##Pitch = given.pitch, copy.end##Height = given.rows;                                  \
    copy.end##XInBytes = given.x, copy.end##Y = given.y, copy.end##Z = given.z
    SET(dst, to);
    SET(src, from);
    copy.WidthInBytes = size.width, copy.Height = size.height, copy.Depth = size.depth;
    return copy;
}

/* To `end` and from it. */
static void copies(const End &end, cudaExtent size, const End &other = on_host())
{
    string label = end.label + " p" + to_string(end.pitch) + "," + to_string(end.rows) + " at" +
                   sizes(end.x, end.y, end.z) + " size" +
                   sizes(size.width, size.height, size.depth);
    CUDA_MEMCPY3D to = between(end, other, size), from = between(other, end, size);
    keep("copy", cuMemcpy3D(&to), hex(&to), "to " + label);
    keep("copy", cuMemcpy3D(&from), hex(&from), "from " + label);
}

static void plain_copy(const char *name, CUdeviceptr to, size_t bytes)
{
    CUDA_MEMCPY3D copy = between({"", CU_MEMORYTYPE_DEVICE, to}, on_host(0, 0), {bytes, 1, 1});
    string label = string(" to ") + name + " " + to_string(bytes);
    keep("copy", cuMemcpyHtoD(to, host, bytes), hex(&copy), "cuMemcpyHtoD" + label);
    if (with_runtime)
        keep("copy", cudaMemcpy((void *)to, host, bytes, cudaMemcpyHostToDevice), hex(&copy),
             "cudaMemcpy" + label);
}

static void formats_and_samplers()
{
    for (const Format &format : good_formats) {
        Resource flat = stored(format, {16, 8, 0});
        for (unsigned how : {0, +LINEAR, +NORMALIZED, LINEAR | NORMALIZED, NORMALIZED | SRGB})
            texture(flat, "", how);
        for (unsigned how : {0, +LINEAR, +NORMALIZED})
            texture(pick(2) ? linear(format, 4096) : pitched(format, 16, 8, 512), "", how);
        array(format, {16, 8, 0});
    }
    for (const Format &format : bad_formats) {
        texture(linear(format, 4800));
        texture(pitched(format, 16, 8, 512));
        array(format, {16, 8, 0});
    }
    for (const Format &format : {u8, f32})
        for (unsigned how : {0, +UNIT_COORDS, UNIT_COORDS | MIP_LINEAR})
            texture(stored(format, {16, 8, 0}, 0, 3), "", how);
}

static void textures_over_memory()
{
    size_t alignment = limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    for (size_t offset : {size_t(4), size_t(16), size_t(32), alignment / 2, alignment}) {
        texture(linear(f32, 4096, memory + offset), "+" + to_string(offset));
        texture(pitched(f32, 16, 8, 512, memory + offset), "+" + to_string(offset));
    }
    for (size_t pitch : {0, 32, 40, 48, 64, 80, 96})
        texture(pitched(f32, 10, 10, pitch));
    for (size_t pitch : {32, 40})
        texture(pitched(f32, 10, 1, pitch));
    for (int i = 0; i < 20; i++) {
        const Format &format = good_formats[pick(5)];
        size_t width = 1 + pick(100);
        texture(pitched(format, width, 2 + pick(9), (width * format.bytes / 16 + pick(3)) * 16));
    }
    size_t widest = MOST(TEXTURE2D_LINEAR_WIDTH), highest = MOST(TEXTURE2D_LINEAR_HEIGHT);
    for (size_t over : {0, 1}) {
        texture(pitched(u8, widest + over, 1, widest + 512));
        texture(pitched(u8, 16, highest + over, 32));
        texture(pitched(u8, 16, 2, MOST(TEXTURE2D_LINEAR_PITCH) + 32 * over));
    }
    for (const Format &format : {u8, f32, f32x4}) {
        size_t stated = MOST(TEXTURE1D_LINEAR_WIDTH);
        for (size_t count : {stated, stated + 1, 2 * stated, 4 * stated, 4 * stated + 1})
            texture(linear(format, count * format.bytes));
    }
    texture(pitched(f32, 0, 8, 512));
    texture(pitched(f32, 8, 0, 512));
    for (size_t bytes : {0, 2, 4098})
        texture(linear(f32, bytes));
    Resource flagged = linear(f32, 4096);
    flagged.driver.flags = 1;
    texture(flagged, "flags");
    texture(resource_of(7, memory, "type 7"));
    surface(linear(f32, 4096));
    surface(pitched(f32, 16, 8, 512));
    for (unsigned flags : {0, CUDA_ARRAY3D_SURFACE_LDST})
        surface(stored(f32, {16, 8, 0}, flags));
}

static void views()
{
    const CUresourceViewFormat same = CU_RES_VIEW_FORMAT_UINT_2X32;
    Resource flat = stored(u32x2, {16, 8, 0}), levels = stored(u32x2, {16, 8, 0}, 0, 3);
    Resource layers = stored(u32x2, {16, 8, 4}, CUDA_ARRAY3D_LAYERED);
    Resource rows = pitched(u32x2, 16, 8, 512), floats = stored(f32x4, {16, 8, 0});
    const struct {
        const Resource &resource;
        CUDA_RESOURCE_VIEW_DESC view;
    } cases[] = {
        {flat, {same, 16, 8}},
        {flat, {CU_RES_VIEW_FORMAT_NONE, 16, 8}},
        {flat, {CU_RES_VIEW_FORMAT_FLOAT_4X16, 16, 8}},
        {flat, {CU_RES_VIEW_FORMAT_UINT_1X32, 16, 8}},
        {flat, {CU_RES_VIEW_FORMAT_UINT_4X32, 16, 8}},
        {flat, {CU_RES_VIEW_FORMAT_UNSIGNED_BC1, 64, 32}},
        {flat, {CU_RES_VIEW_FORMAT_UNSIGNED_BC1, 16, 32}},
        {flat, {CU_RES_VIEW_FORMAT_UNSIGNED_BC1, 62, 32}},
        {flat, {CU_RES_VIEW_FORMAT_UNSIGNED_BC3, 64, 32}},
        {floats, {CU_RES_VIEW_FORMAT_UNSIGNED_BC3, 64, 32}},
        {flat, {same, 15, 8}},
        {flat, {same, 17, 8}},
        {flat, {same, 16, 7}},
        {flat, {same, 16, 9}},
        {flat, {same, 16, 8, 1}},
        {flat, {same, 16, 8, 0, 0, 1}},
        {flat, {same, 16, 8, 0, 0, 0, 0, 1}},
        {levels, {same, 16, 8, 0, 1, 2}},
        {levels, {same, 16, 8, 0, 1, 3}},
        {levels, {same, 16, 8, 0, 2, 1}},
        {layers, {same, 16, 8, 4, 0, 0, 1, 3}},
        {layers, {same, 16, 8, 0, 0, 0, 1, 3}},
        {layers, {same, 16, 8, 4, 0, 0, 1, 4}},
        {layers, {same, 16, 8, 4, 0, 0, 2, 1}},
        {rows, {same, 16, 8}},
    };
    for (const auto &each : cases)
        texture(each.resource, "view " + to_string(&each - cases), UNIT_COORDS, &each.view);
}

static void arrays()
{
    const unsigned layered = CUDA_ARRAY3D_LAYERED, cube = CUDA_ARRAY3D_CUBEMAP;
    const unsigned gather = CUDA_ARRAY3D_TEXTURE_GATHER, ldst = CUDA_ARRAY3D_SURFACE_LDST;
    for (unsigned flags : {0U, layered, cube, cube | layered, gather, gather | layered})
        for (cudaExtent size : std::vector<cudaExtent>{
                 {8, 0, 0}, {8, 8, 0}, {8, 0, 6}, {8, 8, 6}, {8, 4, 6}, {8, 8, 7}, {8, 8, 12}})
            array(f32, size, flags, pick(4) ? 0 : 2);
    array(f32, {0, 8, 0});
    array(f32, {8, 8, 0}, 0, 20);
    for (size_t over : {0, 1}) {
        array(u8, {MOST(TEXTURE1D_WIDTH) + over, 0, 0});
        array(u8, {MOST(TEXTURE2D_WIDTH) + over, 1, 0});
        array(u8, {1, MOST(TEXTURE2D_HEIGHT) + over, 0});
        array(u8, {MOST(TEXTURE3D_WIDTH) + over, 1, 1});
        array(u8, {1, MOST(TEXTURE3D_HEIGHT) + over, 1});
        array(u8, {1, 1, MOST(TEXTURE3D_DEPTH) + over});
        array(u8, {1, 1, MOST(TEXTURE3D_DEPTH_ALTERNATE) + over});
        array(u8, {MOST(TEXTURE3D_WIDTH_ALTERNATE) + over, 1, MOST(TEXTURE3D_DEPTH) + 1});
        array(u8, {MOST(TEXTURE1D_LAYERED_WIDTH) + over, 0, 1}, layered);
        array(u8, {1, 0, MOST(TEXTURE1D_LAYERED_LAYERS) + over}, layered);
        array(u8, {MOST(TEXTURE2D_LAYERED_WIDTH) + over, 1, 1}, layered);
        array(u8, {1, MOST(TEXTURE2D_LAYERED_HEIGHT) + over, 1}, layered);
        array(u8, {1, 1, MOST(TEXTURE2D_LAYERED_LAYERS) + over}, layered);
        array(u8, {1, 1, MOST(TEXTURECUBEMAP_LAYERED_LAYERS) + 6 * over}, cube | layered);
        array(u8, {MOST(TEXTURE2D_GATHER_WIDTH) + over, 1, 0}, gather);
        array(u8, {1, MOST(TEXTURE2D_GATHER_HEIGHT) + over, 0}, gather);
        array(u8, {MOST(SURFACE1D_WIDTH) + over, 0, 0}, ldst);
        array(bc1, {MOST(TEXTURE2D_WIDTH) + 4 * over, 4, 0});
        for (unsigned levels : {1, 2}) {
            array(u8, {MOST(TEXTURE1D_MIPMAPPED_WIDTH) + over, 0, 0}, 0, levels);
            array(u8, {MOST(TEXTURE2D_MIPMAPPED_WIDTH) + over, 1, 0}, 0, levels);
            array(u8, {1, MOST(TEXTURE2D_MIPMAPPED_HEIGHT) + over, 0}, 0, levels);
        }
    }
    size_t side = MOST(TEXTURECUBEMAP_WIDTH) + 1;
    array(u8, {side, side, 6}, cube);
}

static void array_copies()
{
    Resource flat = stored(f32, {16, 8, 0}), volume = stored(f32x4, {5, 6, 7});
    for (cudaExtent size : std::vector<cudaExtent>{
             {64, 8, 1}, {68, 8, 1}, {64, 9, 1}, {64, 8, 2}, {62, 8, 1}, {0, 9, 1}, {512, 1, 1}})
        copies(in_array(flat), size);
    copies(in_array(flat, 2), {32, 8, 1});
    for (int i = 0; i < 20; i++)
        copies(in_array(volume, 16 * pick(3), pick(3), pick(3)),
               {16 * (2 + pick(3)), 3 + pick(3), 4 + pick(3)});
    Resource lines = stored(u8, {16, 0, 3}, CUDA_ARRAY3D_LAYERED), blocks = stored(bc1, {16, 8, 0});
    Resource cube = stored(u8, {8, 8, 6}, CUDA_ARRAY3D_CUBEMAP);
    for (size_t over : {0, 1}) {
        copies(in_array(lines), {16, 1, 3 + over});
        copies(in_array(lines), {16, 1 + over, 1});
        copies(in_array(cube), {8, 8, 6 + over});
        copies(in_array(blocks), {32 + 8 * over, 2, 1});
        copies(in_array(blocks), {32, 2 + over, 1});
    }
    for (size_t pitch : {0, 16, 63, 64, 65})
        for (size_t rows : {1, 8})
            copies(on_host(pitch), {64, rows, 1}, in_array(flat));
    for (size_t rows : {0, 5, 6})
        copies(on_host(80, rows), {80, 6, 7}, in_array(volume));
    End shifted = on_host(64);
    shifted.x = 4;
    copies(shifted, {64, 8, 1}, in_array(flat));
}

static void pointers()
{
    Resource handle = stored(f32, {16, 8, 0});
    texture(handle);
    CUdeviceptr neighbour;
    CHECK(cuMemAlloc(&freed, SMALL_BYTES));
    CHECK(cuMemAlloc(&neighbour, SMALL_BYTES));
    CHECK(cuMemFree(freed));
    const std::pair<const char *, CUdeviceptr> places[] = {
        {"small", small},     {"freed", freed},   {"null", 0},
        {"managed", managed}, {"pinned", pinned}, {"pageable", (CUdeviceptr)host + MEMORY_BYTES},
    };
    for (auto [name, address] : places) {
        texture(linear(f32, 512, address), name);
        texture(linear(f32, 8 << 20, address), name);
        texture(pitched(f32, 8, 8, 32, address), name);
        for (size_t over : {0, 1}) {
            plain_copy(name, address, SMALL_BYTES + over);
            copies({name, CU_MEMORYTYPE_DEVICE, address, 96}, {40 + over, 11, 1});
        }
    }
    for (size_t over : {0, 1})
        copies({"unified", CU_MEMORYTYPE_UNIFIED, small, 96}, {40 + over, 11, 1});
    /* Where the device reaches all of the host's memory, these would overwrite the array. */
    CUdeviceptr mistaken = handle.driver.res.linear.devPtr;
    if (limit(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS))
        return;
    plain_copy("an array", mistaken, 4);
    texture(linear(f32, 512, mistaken), "an array");
}

/* These come last, so that a crash in the driver loses no other result. */
static void hazards()
{
    surface(stored(f32, {16, 8, 0}, CUDA_ARRAY3D_SURFACE_LDST, 2));
    for (int type : {0, 1})
        texture(resource_of(type, 0, "null array " + to_string(type)));
    surface(resource_of(0, 0, "null array"));
    copies({"null array", CU_MEMORYTYPE_ARRAY}, {4, 1, 1});
    copies({"type 0", CUmemorytype(0), memory, 64}, {4, 1, 1});
    copies({"null host", CU_MEMORYTYPE_HOST, 0, 64}, {4, 1, 1},
           {"", CU_MEMORYTYPE_DEVICE, memory, 64});
}

int main(int argc, char **)
{
    with_runtime = argc == 1;
    calls = fopen("calls.txt", "w");
    use_primary_context(0);
    CHECK(cuMemAlloc(&memory, MEMORY_BYTES));
    CHECK(cuMemAlloc(&small, SMALL_BYTES));
    CHECK(cuMemAllocManaged(&managed, SMALL_BYTES, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuMemAllocHost((void **)&pinned, SMALL_BYTES));
    formats_and_samplers();
    textures_over_memory();
    views();
    arrays();
    array_copies();
    pointers();
    ready();
    hazards();
    ready();
    puts("OK");
}
