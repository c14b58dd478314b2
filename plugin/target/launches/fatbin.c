/* NVIDIA does not document the entries. This is their layout in what nvcc 12 and 13 write. */
#include "fatbin.h"

#include "fatbin_header.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

/* These are the bits of an entry's flags that we read. */
#define USES_LZ4 0x2000
#define USES_ZSTD 0x8000
#define FOR_ONE_ARCHITECTURE 0x100000 /* as with sm_90a */
#define FOR_ONE_FAMILY 0x200000       /* as with sm_100f */

/* These bound what a damaged image can make us allocate. The second also fits LZ4's `int`. */
#define MOST_ENTRIES 4096
#define MOST_CODE_BYTES 0x40000000

/* An architecture's last digit is its minor version. */
#define MINOR_VERSIONS 10
/* This is above every architecture, so that any cubin that fits outranks any PTX. */
#define RANK_OF_CUBINS 0x10000

/* More may follow this in the header, such as the compiler's options. */
struct entry_header {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t padded_bytes; /* from the header's end to the next entry */
    uint32_t compressed_bytes;
    uint32_t options_at; /* where the header has the offset and the length of the options, or 0 */
    uint32_t unread_before;
    uint32_t architecture;
    uint64_t unread_between;
    uint64_t flags;
    uint64_t unread_after;
    uint64_t decompressed_bytes;
};

static struct td_error *damaged(void)
{
    return td_error_create(TD_ERROR_INPUT, "its fatbin is damaged, or of an unknown kind");
}

bool td_is_fatbin(const void *image, size_t size)
{
    return size >= sizeof(struct td_fatbin_header) &&
           !memcmp(image, &(uint32_t){TD_FATBIN_MAGIC}, sizeof(uint32_t));
}

static struct td_words options_of(const char *start, const struct entry_header *header)
{
    uint32_t place[2];
    if (header->options_at < sizeof *header ||
        header->options_at + sizeof place > header->header_bytes)
        return (struct td_words){0};
    memcpy(place, start + header->options_at, sizeof place);
    if ((uint64_t)place[0] + place[1] > header->header_bytes)
        return (struct td_words){0};
    start += place[0];
    return (struct td_words){start, start + strnlen(start, place[1])};
}

/* Reads the entry at `at`, and returns the bytes up to the next, or 0 if it does not fit. */
static uint64_t read_entry(const uint8_t *at, uint64_t room, struct td_fatbin_entry *entry)
{
    struct entry_header header;
    if (room < sizeof header)
        return 0;
    memcpy(&header, at, sizeof header);
    bool is_compressed = header.flags & (USES_LZ4 | USES_ZSTD);
    if (header.header_bytes < sizeof header || header.header_bytes > room ||
        header.padded_bytes > room - header.header_bytes ||
        (is_compressed && header.compressed_bytes > header.padded_bytes))
        return 0;
    *entry = (struct td_fatbin_entry){
        .kind = header.kind,
        .architecture = header.architecture,
        .flags = header.flags,
        .options = options_of((const char *)at, &header),
        .stored = at + header.header_bytes,
        .stored_bytes = is_compressed ? header.compressed_bytes : header.padded_bytes,
        .bytes = is_compressed ? header.decompressed_bytes : header.padded_bytes};
    return header.header_bytes + header.padded_bytes;
}

struct td_error *td_fatbin_entries(const void *image, size_t size, struct td_fatbin_entry **entries,
                                   uint32_t *count)
{
    struct td_fatbin_header header;
    *count = 0;
    if (!(*entries = malloc(MOST_ENTRIES * sizeof **entries)))
        return td_error_no_memory();
    if (!td_is_fatbin(image, size))
        return damaged();
    memcpy(&header, image, sizeof header);
    if (header.header_bytes < sizeof header || header.header_bytes > size ||
        header.entry_bytes > size - header.header_bytes)
        return damaged();
    const uint8_t *start = (const uint8_t *)image + header.header_bytes;
    for (uint64_t at = 0, length; at < header.entry_bytes; at += length, ++*count)
        if (*count == MOST_ENTRIES ||
            !(length = read_entry(start + at, header.entry_bytes - at, *entries + *count)))
            return damaged();
    return NULL;
}

uint64_t td_fatbin_bytes(const void *image)
{
    struct td_fatbin_header header;
    memcpy(&header, image, sizeof header);
    return header.header_bytes + header.entry_bytes;
}

/* A cubin also runs on later GPUs of its major version, and plain PTX on all later ones. */
uint32_t td_fatbin_rank(const struct td_fatbin_entry *entry, uint32_t architecture, bool forces_ptx)
{
    bool is_same_family = entry->architecture / MINOR_VERSIONS == architecture / MINOR_VERSIONS;
    if (entry->architecture > architecture ||
        (entry->flags & FOR_ONE_ARCHITECTURE && entry->architecture != architecture) ||
        (entry->flags & FOR_ONE_FAMILY && !is_same_family))
        return 0;
    if (entry->kind == TD_FATBIN_CUBIN)
        return is_same_family && !forces_ptx ? RANK_OF_CUBINS + entry->architecture : 0;
    return entry->kind == TD_FATBIN_PTX ? entry->architecture : 0;
}

const char *td_fatbin_suffix(const struct td_fatbin_entry *entry)
{
    return entry->flags & FOR_ONE_ARCHITECTURE ? "a" : entry->flags & FOR_ONE_FAMILY ? "f" : "";
}

struct td_error *td_fatbin_unpack(const struct td_fatbin_entry *entry, void **code)
{
    *code = NULL;
    if (!entry->bytes || entry->bytes > MOST_CODE_BYTES || entry->stored_bytes > MOST_CODE_BYTES)
        return damaged();
    if (!(*code = malloc(entry->bytes)))
        return td_error_no_memory();
    uint64_t written = entry->bytes;
    if (entry->flags & USES_ZSTD)
        written = ZSTD_decompress(*code, entry->bytes, entry->stored, entry->stored_bytes);
    else if (entry->flags & USES_LZ4)
        written = LZ4_decompress_safe((const char *)entry->stored, *code, (int)entry->stored_bytes,
                                      (int)entry->bytes);
    else
        memcpy(*code, entry->stored, entry->bytes);
    return written == entry->bytes ? NULL : damaged();
}
