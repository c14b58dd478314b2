#include "library.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct td_library td_library_from(const struct dl_phdr_info *info)
{
    return (struct td_library){info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
}

/* Finds the first segment of a type. The address matters only for PT_LOAD. */
static const ElfW(Phdr) *
    segment_of(const struct td_library *library, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < library->segment_count; i++) {
        const ElfW(Phdr) *segment = &library->segments[i];
        bool holds = address - (library->base + segment->p_vaddr) < segment->p_memsz;
        if (segment->p_type == type && (holds || type != PT_LOAD))
            return segment;
    }
    return NULL;
}

const ElfW(Phdr) * td_library_segment(const struct td_library *library, uintptr_t address)
{
    return segment_of(library, PT_LOAD, address);
}

struct wanted {
    const char *start; /* NULL to search by address */
    uintptr_t address;
    struct td_library *found;
};

static int is_wanted(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct wanted *wanted = context;
    *wanted->found = td_library_from(info);
    if (!wanted->start)
        return td_library_segment(wanted->found, wanted->address) != NULL;
    const char *slash = strrchr(info->dlpi_name, '/');
    return !strncmp(slash ? slash + 1 : info->dlpi_name, wanted->start, strlen(wanted->start));
}

bool td_library_named(const char *start, struct td_library *found)
{
    return dl_iterate_phdr(is_wanted, &(struct wanted){.start = start, .found = found});
}

bool td_library_at(uintptr_t address, struct td_library *found)
{
    return dl_iterate_phdr(is_wanted, &(struct wanted){.address = address, .found = found});
}

uintptr_t td_library_number(const struct td_library *library, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *dynamic = segment_of(library, PT_DYNAMIC, 0);
    const ElfW(Dyn) *entry = dynamic ? (void *)(library->base + dynamic->p_vaddr) : NULL;
    for (; entry && entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the base to these addresses only where the dynamic section is writable. */
void *td_library_table(const struct td_library *library, ElfW(Sxword) tag)
{
    uintptr_t address = td_library_number(library, tag);
    return (void *)(address && address < library->base ? library->base + address : address);
}

/*
 * Only a hash table tells how many symbols there are. DT_HASH has the count as its second word. In
 * DT_GNU_HASH the symbols end with the last chain, whose last entry has its lowest bit set.
 */
static size_t count_symbols(const struct td_library *library)
{
    const uint32_t *plain = td_library_table(library, DT_HASH);
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, shift;
        ElfW(Addr) filter[];
    } *gnu = td_library_table(library, DT_GNU_HASH);
    if (plain || !gnu)
        return plain ? plain[1] : 0;
    const uint32_t *buckets = (const uint32_t *)(gnu->filter + gnu->filter_words);
    const uint32_t *chains = buckets + gnu->bucket_count;
    uint32_t last = 0;
    for (uint32_t i = 0; i < gnu->bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (last && !(chains[last - gnu->first_symbol] & 1))
        last++;
    return last + 1;
}

struct td_symbols td_library_symbols(const struct td_library *library)
{
    return (struct td_symbols){td_library_table(library, DT_SYMTAB), count_symbols(library),
                               td_library_table(library, DT_STRTAB)};
}

bool td_is_exported_function(const ElfW(Sym) * symbol)
{
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

ElfW(Sym) * td_library_export(const struct td_library *library, const char *name)
{
    struct td_symbols symbols = td_library_symbols(library);
    if (!symbols.names)
        return NULL;
    for (ElfW(Sym) *symbol = symbols.items; symbol < symbols.items + symbols.count; symbol++)
        if (td_is_exported_function(symbol) && !strcmp(symbols.names + symbol->st_name, name))
            return symbol;
    return NULL;
}

/*
 * Works out the protection that the loader has given a page. Of the part that is read-only after
 * relocation (RELRO), the loader protects only whole pages.
 */
static int protection_of(const struct td_library *library, const ElfW(Phdr) * segment,
                         uintptr_t page, uintptr_t page_size)
{
    const ElfW(Phdr) *sealed = segment_of(library, PT_GNU_RELRO, 0);
    uintptr_t start = sealed ? library->base + sealed->p_vaddr : 0;
    if (sealed && page + page_size > start && page + page_size <= start + sealed->p_memsz)
        return PROT_READ;
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

bool td_library_write(const struct td_library *library, void *place, const void *bytes, size_t size)
{
    const ElfW(Phdr) *segment = td_library_segment(library, (uintptr_t)place);
    if (!segment)
        return false;
    uintptr_t page_size = getpagesize(), page = (uintptr_t)place & -page_size;
    int protection = protection_of(library, segment, page, page_size);
    if (mprotect((void *)page, page_size, protection | PROT_WRITE) != 0)
        return false;
    /* Another thread may be calling through a pointer there, so it changes in one step. */
    if (size == sizeof(uintptr_t))
        *(volatile uintptr_t *)place = *(const uintptr_t *)bytes;
    else
        memcpy(place, bytes, size);
    mprotect((void *)page, page_size, protection);
    return true;
}

/* The loader adds the library's base to a symbol's value, and the sum may wrap around. */
bool td_library_redirect(const struct td_library *library, ElfW(Sym) * symbol, uintptr_t function)
{
    uintptr_t value = function - library->base;
    return td_library_write(library, &symbol->st_value, &value, sizeof value);
}
