#include "td_format.h"

#include "arithmetic.h"
#include "half.h"
#include "vectorised.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define NAME_BYTES 32        /* This holds any format's name. */
#define NAME_BUFFERS 4       /* One message can name this many formats. */
#define MOST_CUDA_CHANNELS 4 /* CUDA's vector types end at the likes of float4. */
#define VIDEO_CHANNELS 3     /* Y, U and V */

/* Each 16-bit float type has this many significant bits, and this largest exponent. */
#define FLOAT16_BITS 11
#define FLOAT16_TOP_EXPONENT 15
#define BFLOAT16_BITS 8
#define BFLOAT16_TOP_EXPONENT 127

/* The columns are: name, kind of number, bytes, block side, normalized and sRGB. */
static const struct td_type_traits types[TD_TYPE_COUNT] = {
    [TD_TYPE_UNKNOWN] = {"unknown", TD_NUMBER_ENCODED, 1, 1, 0, 0},
    [TD_TYPE_UINT8] = {"uint8", TD_NUMBER_UNSIGNED, 1, 1, 0, 0},
    [TD_TYPE_INT8] = {"int8", TD_NUMBER_SIGNED, 1, 1, 0, 0},
    [TD_TYPE_UINT16] = {"uint16", TD_NUMBER_UNSIGNED, 2, 1, 0, 0},
    [TD_TYPE_INT16] = {"int16", TD_NUMBER_SIGNED, 2, 1, 0, 0},
    [TD_TYPE_UINT32] = {"uint32", TD_NUMBER_UNSIGNED, 4, 1, 0, 0},
    [TD_TYPE_INT32] = {"int32", TD_NUMBER_SIGNED, 4, 1, 0, 0},
    [TD_TYPE_FLOAT16] = {"float16", TD_NUMBER_FLOAT, 2, 1, 0, 0},
    [TD_TYPE_FLOAT32] = {"float32", TD_NUMBER_FLOAT, 4, 1, 0, 0},
    [TD_TYPE_UNORM8] = {"unorm8", TD_NUMBER_UNSIGNED, 1, 1, 1, 0},
    [TD_TYPE_SNORM8] = {"snorm8", TD_NUMBER_SIGNED, 1, 1, 1, 0},
    [TD_TYPE_UNORM16] = {"unorm16", TD_NUMBER_UNSIGNED, 2, 1, 1, 0},
    [TD_TYPE_SNORM16] = {"snorm16", TD_NUMBER_SIGNED, 2, 1, 1, 0},
    [TD_TYPE_BOOL] = {"bool", TD_NUMBER_UNSIGNED, 1, 1, 0, 0},
    [TD_TYPE_UINT64] = {"uint64", TD_NUMBER_UNSIGNED, 8, 1, 0, 0},
    [TD_TYPE_INT64] = {"int64", TD_NUMBER_SIGNED, 8, 1, 0, 0},
    [TD_TYPE_FLOAT64] = {"float64", TD_NUMBER_FLOAT, 8, 1, 0, 0},
    [TD_TYPE_BFLOAT16] = {"bfloat16", TD_NUMBER_FLOAT, 2, 1, 0, 0},
    [TD_TYPE_UNORM_1010102] = {"unorm_10_10_10_2", TD_NUMBER_ENCODED, 4, 1, 1, 0},
    [TD_TYPE_BC1_UNORM] = {"bc1_unorm", TD_NUMBER_ENCODED, 8, 4, 1, 0},
    [TD_TYPE_BC1_SRGB] = {"bc1_unorm_srgb", TD_NUMBER_ENCODED, 8, 4, 1, 1},
    [TD_TYPE_BC2_UNORM] = {"bc2_unorm", TD_NUMBER_ENCODED, 16, 4, 1, 0},
    [TD_TYPE_BC2_SRGB] = {"bc2_unorm_srgb", TD_NUMBER_ENCODED, 16, 4, 1, 1},
    [TD_TYPE_BC3_UNORM] = {"bc3_unorm", TD_NUMBER_ENCODED, 16, 4, 1, 0},
    [TD_TYPE_BC3_SRGB] = {"bc3_unorm_srgb", TD_NUMBER_ENCODED, 16, 4, 1, 1},
    [TD_TYPE_BC4_UNORM] = {"bc4_unorm", TD_NUMBER_ENCODED, 8, 4, 1, 0},
    [TD_TYPE_BC4_SNORM] = {"bc4_snorm", TD_NUMBER_ENCODED, 8, 4, 1, 0},
    [TD_TYPE_BC5_UNORM] = {"bc5_unorm", TD_NUMBER_ENCODED, 16, 4, 1, 0},
    [TD_TYPE_BC5_SNORM] = {"bc5_snorm", TD_NUMBER_ENCODED, 16, 4, 1, 0},
    [TD_TYPE_BC6H_UF16] = {"bc6h_uf16", TD_NUMBER_ENCODED, 16, 4, 1, 0},
    [TD_TYPE_BC6H_SF16] = {"bc6h_sf16", TD_NUMBER_ENCODED, 16, 4, 1, 0},
    [TD_TYPE_BC7_UNORM] = {"bc7_unorm", TD_NUMBER_ENCODED, 16, 4, 1, 0},
    [TD_TYPE_BC7_SRGB] = {"bc7_unorm_srgb", TD_NUMBER_ENCODED, 16, 4, 1, 1},
    [TD_TYPE_NV12] = {"nv12", TD_NUMBER_ENCODED, 1, 1, 0, 0},
    [TD_TYPE_P010] = {"p010", TD_NUMBER_ENCODED, 2, 1, 0, 0},
    [TD_TYPE_P016] = {"p016", TD_NUMBER_ENCODED, 2, 1, 0, 0},
    [TD_TYPE_NV16] = {"nv16", TD_NUMBER_ENCODED, 1, 1, 0, 0},
    [TD_TYPE_P210] = {"p210", TD_NUMBER_ENCODED, 2, 1, 0, 0},
    [TD_TYPE_P216] = {"p216", TD_NUMBER_ENCODED, 2, 1, 0, 0},
    [TD_TYPE_NV24] = {"nv24", TD_NUMBER_ENCODED, 1, 1, 0, 0},
    [TD_TYPE_P416] = {"p416", TD_NUMBER_ENCODED, 2, 1, 0, 0},
    [TD_TYPE_I420] = {"i420", TD_NUMBER_ENCODED, 1, 1, 0, 0},
    [TD_TYPE_I444] = {"i444", TD_NUMBER_ENCODED, 1, 1, 0, 0},
    [TD_TYPE_S416] = {"s416", TD_NUMBER_ENCODED, 2, 1, 0, 0},
    [TD_TYPE_YUYV] = {"yuyv", TD_NUMBER_ENCODED, 1, 1, 0, 0},
    [TD_TYPE_UYVY] = {"uyvy", TD_NUMBER_ENCODED, 1, 1, 0, 0},
};

static const char *const cuda_names[TD_TYPE_COUNT] = {
    [TD_TYPE_UINT8] = "uchar",    [TD_TYPE_INT8] = "char",      [TD_TYPE_UINT16] = "ushort",
    [TD_TYPE_INT16] = "short",    [TD_TYPE_UINT32] = "uint",    [TD_TYPE_INT32] = "int",
    [TD_TYPE_FLOAT16] = "half",   [TD_TYPE_FLOAT32] = "float",  [TD_TYPE_UINT64] = "ulonglong",
    [TD_TYPE_INT64] = "longlong", [TD_TYPE_FLOAT64] = "double",
};

const struct td_type_traits *td_type_info(uint32_t type)
{
    return &types[type < TD_TYPE_COUNT ? type : TD_TYPE_UNKNOWN];
}

bool td_is_encoded(uint32_t type)
{
    return td_type_info(type)->number == TD_NUMBER_ENCODED;
}

bool td_is_video(uint32_t type)
{
    return type >= TD_TYPE_NV12;
}

uint32_t td_format_bytes(struct td_format format)
{
    const struct td_type_traits *info = td_type_info(format.type);
    return info->number == TD_NUMBER_ENCODED ? info->bytes : info->bytes * format.channels;
}

const char *td_format_name(struct td_format format)
{
    static _Thread_local char names[NAME_BUFFERS][NAME_BYTES];
    static _Thread_local unsigned next;
    const struct td_type_traits *info = td_type_info(format.type);
    if (info->number == TD_NUMBER_ENCODED || format.channels == 1)
        return info->name;
    char *name = names[next++ % TD_COUNT(names)];
    snprintf(name, sizeof names[0], "%sx%u", info->name, format.channels);
    return name;
}

/*
 * Returns the channel count if `name` is `stem`, alone or followed by `separator` and a number.
 * Otherwise it returns 0.
 */
static uint32_t channels_after(const char *name, const char *stem, const char *separator,
                               uint32_t most)
{
    char spelt[NAME_BYTES];
    for (uint32_t channels = 1; stem && channels <= most; channels++) {
        snprintf(spelt, sizeof spelt, "%s%s%u", stem, separator, channels);
        if (!strcmp(name, stem) || !strcmp(name, spelt))
            return channels;
    }
    return 0;
}

struct td_error *td_format_parse(const char *name, struct td_format *format)
{
    for (uint32_t type = TD_TYPE_UINT8; type <= TD_TYPE_BFLOAT16; type++) {
        uint32_t channels = td_max(channels_after(name, types[type].name, "x", TD_MOST_CHANNELS),
                                   channels_after(name, cuda_names[type], "", MOST_CUDA_CHANNELS));
        if (channels) {
            *format = (struct td_format){type, channels};
            return NULL;
        }
    }
    for (uint32_t type = TD_TYPE_NV12; type < TD_TYPE_COUNT; type++)
        if (!strcmp(name, types[type].name)) {
            *format = (struct td_format){type, VIDEO_CHANNELS};
            return NULL;
        }
    return td_error_create(TD_ERROR_INPUT,
                           "unknown format '%.80s'; use uint8, int8, uint16, int16, uint32, int32, "
                           "uint64, int64, float16, bfloat16, float32, float64, bool, unorm8, "
                           "snorm8, unorm16 or snorm16, with x2 to x16 for more channels; or a "
                           "video format such as nv12, p010, yuyv or i420",
                           name);
}

#define WIDEN(stored_type, convert)                                                                \
    for (size_t i = 0; i < count; i++) {                                                           \
        stored_type number;                                                                        \
        memcpy(&number, (const char *)numbers + i * sizeof number, sizeof number);                 \
        values[i] = convert(number);                                                               \
    }                                                                                              \
    break

TD_VECTORISED static void widen(uint32_t type, const void *restrict numbers, size_t count,
                                double *restrict values)
{
    switch (type) {
    case TD_TYPE_UINT8:
    case TD_TYPE_UNORM8:
    case TD_TYPE_BOOL:
        WIDEN(uint8_t, (double));
    case TD_TYPE_INT8:
    case TD_TYPE_SNORM8:
        WIDEN(int8_t, (double));
    case TD_TYPE_UINT16:
    case TD_TYPE_UNORM16:
        WIDEN(uint16_t, (double));
    case TD_TYPE_INT16:
    case TD_TYPE_SNORM16:
        WIDEN(int16_t, (double));
    case TD_TYPE_UINT32:
        WIDEN(uint32_t, (double));
    case TD_TYPE_INT32:
        WIDEN(int32_t, (double));
    case TD_TYPE_UINT64:
        WIDEN(uint64_t, (double));
    case TD_TYPE_INT64:
        WIDEN(int64_t, (double));
    case TD_TYPE_BFLOAT16:
        WIDEN(uint16_t, td_bfloat16_to_float);
    case TD_TYPE_FLOAT16:
        WIDEN(uint16_t, td_half_to_float);
    case TD_TYPE_FLOAT32:
        WIDEN(float, (double));
    case TD_TYPE_FLOAT64:
        WIDEN(double, (double));
    default:
        memset(values, 0, count * sizeof *values);
    }
}

void td_to_doubles(uint32_t type, const void *numbers, size_t count, double *values)
{
    widen(type, numbers, count, values);
}

/*
 * Returns the nearest value of a float type that has this many significant bits, and whose largest
 * exponent is `top`.
 */
static double nearest(double value, int bits, int top)
{
    int exponent;
    frexp(value, &exponent);
    double step = ldexp(1, (exponent < 2 - top ? 2 - top : exponent) - bits);
    double rounded = isfinite(value) ? nearbyint(value / step) * step : value;
    return fabs(rounded) >= ldexp(2, top) ? copysign(INFINITY, value) : rounded;
}

void td_round_to(uint32_t type, double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (type == TD_TYPE_FLOAT32)
            values[i] = (float)values[i];
        else if (type == TD_TYPE_FLOAT16)
            values[i] = nearest(values[i], FLOAT16_BITS, FLOAT16_TOP_EXPONENT);
        else if (type == TD_TYPE_BFLOAT16)
            values[i] = nearest(values[i], BFLOAT16_BITS, BFLOAT16_TOP_EXPONENT);
}
