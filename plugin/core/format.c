#include "td_format.h"

#include "arithmetic.h"
#include "half.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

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
    [TD_TYPE_FLOAT64] = {"float64", TD_NUMBER_FLOAT, 8, 1, 0, 0},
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
};

static const char *const cuda_names[] = {
    [TD_TYPE_UINT8] = "uchar",  [TD_TYPE_INT8] = "char",     [TD_TYPE_UINT16] = "ushort",
    [TD_TYPE_INT16] = "short",  [TD_TYPE_UINT32] = "uint",   [TD_TYPE_INT32] = "int",
    [TD_TYPE_FLOAT16] = "half", [TD_TYPE_FLOAT32] = "float",
};

const struct td_type_traits *td_type_info(uint32_t type)
{
    return &types[type < TD_TYPE_COUNT ? type : TD_TYPE_UNKNOWN];
}

uint32_t td_format_bytes(struct td_format format)
{
    const struct td_type_traits *info = td_type_info(format.type);
    return info->number == TD_NUMBER_ENCODED ? info->bytes : info->bytes * format.channels;
}

const char *td_format_name(struct td_format format)
{
    static _Thread_local char names[4][32];
    static _Thread_local unsigned next;
    const struct td_type_traits *info = td_type_info(format.type);
    if (info->number == TD_NUMBER_ENCODED || format.channels == 1)
        return info->name;
    char *name = names[next++ % TD_COUNT(names)];
    snprintf(name, sizeof names[0], "%sx%u", info->name, format.channels);
    return name;
}

/* The channel count, if `name` is `stem` alone or with `joint` and a digit; otherwise 0. */
static uint32_t channels_after(const char *name, const char *stem, const char *joint)
{
    if (strncmp(name, stem, strlen(stem)) != 0)
        return 0;
    const char *rest = name + strlen(stem);
    if (!*rest)
        return 1;
    if (strncmp(rest, joint, strlen(joint)) != 0)
        return 0;
    rest += strlen(joint);
    return rest[0] >= '1' && rest[0] <= '4' && !rest[1] ? (uint32_t)(rest[0] - '0') : 0;
}

struct td_error *td_format_parse(const char *name, struct td_format *format)
{
    for (uint32_t type = TD_TYPE_UINT8; type <= TD_TYPE_SNORM16; type++) {
        uint32_t channels = channels_after(name, types[type].name, "x");
        if (!channels && type < TD_COUNT(cuda_names))
            channels = channels_after(name, cuda_names[type], "");
        if (channels) {
            *format = (struct td_format){type, channels};
            return NULL;
        }
    }
    return td_error_create(TD_ERROR_INPUT,
                           "unknown format '%.80s'; use uint8, int8, uint16, int16, uint32, int32, "
                           "float16, float32, unorm8, snorm8, unorm16 or snorm16, with x2, x3 or "
                           "x4 for more channels",
                           name);
}

#define WIDEN(stored_type, convert)                                                                \
    for (size_t i = 0; i < count; i++) {                                                           \
        stored_type number;                                                                        \
        memcpy(&number, (const char *)numbers + i * sizeof number, sizeof number);                 \
        values[i] = convert(number);                                                               \
    }                                                                                              \
    break

void td_to_doubles(uint32_t type, const void *numbers, size_t count, double *values)
{
    switch (type) {
    case TD_TYPE_UINT8:
    case TD_TYPE_UNORM8:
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

static double nearest_half(double value)
{
    int exponent;
    frexp(value, &exponent);
    double step = ldexp(1, exponent < -13 ? -24 : exponent - 11);
    double rounded = isfinite(value) ? nearbyint(value / step) * step : value;
    return fabs(rounded) > 65504 ? copysign(INFINITY, value) : rounded;
}

void td_round_to(uint32_t type, double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (type == TD_TYPE_FLOAT32)
            values[i] = (float)values[i];
        else if (type == TD_TYPE_FLOAT16)
            values[i] = nearest_half(values[i]);
}
