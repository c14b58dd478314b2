#include "text.h"

#include "arithmetic.h"

#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_LINE "texdump profile 1"
#define SPACES " \t\r\n"

/* Every field is one or more 32-bit numbers. */
#define NAMED(name, member)                                                                        \
    {                                                                                              \
        name, offsetof(struct td_profile, member), sizeof((struct td_profile *)0)->member          \
    }
#define FIELD(member) NAMED(#member, member)

/* clang-format off */
static const struct field {
    const char *name;
    size_t offset, bytes;
} fields[] = {
    FIELD(architecture), FIELD(parts), FIELD(device.uuid), FIELD(device.major), FIELD(device.minor),
    FIELD(context.device), FIELD(context.newer), FIELD(context.older), FIELD(context.child),
    FIELD(context.in_child), FIELD(context.parent), FIELD(context.newest_green),
    FIELD(context.newest_module), FIELD(context.streams), FIELD(context.table), FIELD(context.tree),
    FIELD(thread.keys), FIELD(thread.stack), FIELD(thread.depth), FIELD(stream.size),
    FIELD(stream.context), FIELD(stream.handle), FIELD(stream.flags), FIELD(stream.older),
    FIELD(stream.capture), FIELD(stream.blocking_mask), FIELD(stream.blocking), FIELD(table.count),
    FIELD(table.objects), NAMED("texture.size", objects[TD_OBJECT_TEXTURE].size),
    NAMED("texture.context", objects[TD_OBJECT_TEXTURE].context),
    NAMED("texture.handle", objects[TD_OBJECT_TEXTURE].handle),
    NAMED("texture.older", objects[TD_OBJECT_TEXTURE].older),
    NAMED("texture.array", objects[TD_OBJECT_TEXTURE].array),
    NAMED("texture.memory", objects[TD_OBJECT_TEXTURE].memory),
    NAMED("texture.newest", objects[TD_OBJECT_TEXTURE].newest),
    NAMED("surface.size", objects[TD_OBJECT_SURFACE].size),
    NAMED("surface.context", objects[TD_OBJECT_SURFACE].context),
    NAMED("surface.handle", objects[TD_OBJECT_SURFACE].handle),
    NAMED("surface.older", objects[TD_OBJECT_SURFACE].older),
    NAMED("surface.array", objects[TD_OBJECT_SURFACE].array),
    NAMED("surface.memory", objects[TD_OBJECT_SURFACE].memory),
    NAMED("surface.newest", objects[TD_OBJECT_SURFACE].newest), FIELD(sampler.address),
    FIELD(sampler.filter), FIELD(sampler.mip_filter), FIELD(sampler.bias), FIELD(sampler.least),
    FIELD(sampler.most), FIELD(sampler.anisotropy), FIELD(sampler.border), FIELD(sampler.flags),
    FIELD(texture.binding), FIELD(texture.address), FIELD(texture.bytes), FIELD(texture.mipmapped),
    FIELD(texture.format), FIELD(texture.channels), FIELD(texture.width), FIELD(texture.height),
    FIELD(texture.pitch), FIELD(texture.has_view), FIELD(texture.view), FIELD(texture.to_memory),
    FIELD(array.size), FIELD(array.context), FIELD(array.width), FIELD(array.height),
    FIELD(array.depth), FIELD(array.format), FIELD(array.channels), FIELD(array.flags),
    FIELD(array.allocation), FIELD(array.mipmapped), FIELD(array.height_log2),
    FIELD(array.depth_log2), FIELD(array.across), FIELD(array.down), FIELD(array.image_bytes),
    FIELD(array.offset), FIELD(array.layer_stride), FIELD(array.next), FIELD(array.plane_count),
    FIELD(array.planes), FIELD(array.whole), FIELD(mipmapped.levels), FIELD(mipmapped.arrays),
    FIELD(allocation.size), FIELD(allocation.address), FIELD(allocation.bytes),
    FIELD(allocation.host_address), FIELD(allocation.tree), FIELD(allocation.placed),
    FIELD(allocation.to_flags), FIELD(allocation.to_origin), FIELD(allocation.use),
    FIELD(allocation.place),
    FIELD(allocation.place_mask), FIELD(allocation.on_host), FIELD(allocation.origin),
    FIELD(allocation.managed), FIELD(allocation.array),
    FIELD(allocation.origin_mask), FIELD(allocation.own_origins), FIELD(node.root),
    FIELD(node.size), FIELD(node.lower), FIELD(node.higher), FIELD(node.range), FIELD(node.parent),
    FIELD(node.tree), FIELD(range.size), FIELD(range.start), FIELD(range.bytes),
    FIELD(range.allocation), FIELD(module.size), FIELD(module.context), FIELD(module.symbols),
    FIELD(module.symbol_count), FIELD(module.newer), FIELD(module.older), FIELD(symbol.size),
    FIELD(symbol.name), FIELD(symbol.index), FIELD(symbol.address), FIELD(symbol.bytes),
    NAMED("swizzle.1", swizzles[0]), NAMED("swizzle.2", swizzles[1]),
    NAMED("swizzle.4", swizzles[2]), NAMED("swizzle.8", swizzles[3]),
    NAMED("swizzle.16", swizzles[4]),
};
/* clang-format on */

/* It is of the values, so the text's spaces and line ends do not matter. */
static uint64_t checksum(const struct td_profile *profile)
{
    uint64_t sum = 0;
    const char *texts[] = {profile->driver.version, profile->driver.build};
    for (size_t i = 0; i < TD_COUNT(texts); i++)
        sum = crc64_ecma_refl(sum, (const uint8_t *)texts[i], strlen(texts[i]) + 1);
    for (const struct field *field = fields; field < fields + TD_COUNT(fields); field++)
        sum = crc64_ecma_refl(sum, (const uint8_t *)profile + field->offset, field->bytes);
    return sum;
}

void td_profile_print(const struct td_profile *profile, FILE *file)
{
    const struct td_driver_name *driver = &profile->driver;
    fprintf(file, FIRST_LINE "\nversion %s\nbuild %s\n", *driver->version ? driver->version : "-",
            *driver->build ? driver->build : "-");
    for (const struct field *field = fields; field < fields + TD_COUNT(fields); field++) {
        const uint32_t *numbers = (const uint32_t *)((const char *)profile + field->offset);
        fputs(field->name, file);
        for (size_t i = 0; i < field->bytes / sizeof *numbers; i++)
            fprintf(file, " %" PRIu32, numbers[i]);
        fputc('\n', file);
    }
    fprintf(file, "checksum %016" PRIx64 "\n", checksum(profile));
}

/* Copies the next word, and moves past it. One that is too long comes out empty. */
static void take_word(const char **text, char word[TD_DRIVER_NAME_BYTES])
{
    *text += strspn(*text, SPACES);
    size_t length = strcspn(*text, SPACES);
    snprintf(word, TD_DRIVER_NAME_BYTES, "%.*s", length < TD_DRIVER_NAME_BYTES ? (int)length : 0,
             *text);
    *text += length;
}

static bool take_name(const char **text, const char *name)
{
    char word[TD_DRIVER_NAME_BYTES];
    take_word(text, word);
    return !strcmp(word, name);
}

static bool take_text(const char **text, const char *name, char value[TD_DRIVER_NAME_BYTES])
{
    bool is_named = take_name(text, name);
    take_word(text, value);
    if (!strcmp(value, "-"))
        *value = 0;
    return is_named;
}

static uint64_t take_number(const char **text, int base)
{
    char word[TD_DRIVER_NAME_BYTES];
    take_word(text, word);
    return strtoull(word, NULL, base);
}

const char *td_profile_parse(const char *text, struct td_profile *profile)
{
    *profile = (struct td_profile){0};
    text = strstr(text, FIRST_LINE);
    if (!text)
        return NULL;
    text += strlen(FIRST_LINE);
    if (!take_text(&text, "version", profile->driver.version) ||
        !take_text(&text, "build", profile->driver.build))
        return NULL;
    for (const struct field *field = fields; field < fields + TD_COUNT(fields); field++) {
        uint32_t *numbers = (uint32_t *)((char *)profile + field->offset);
        if (!take_name(&text, field->name))
            return NULL;
        for (size_t i = 0; i < field->bytes / sizeof *numbers; i++)
            numbers[i] = take_number(&text, 10);
    }
    return take_name(&text, "checksum") && take_number(&text, 16) == checksum(profile) ? text
                                                                                       : NULL;
}
