/*
 * This file looks up a library's symbols in the process's own memory, through its GNU hash table.
 * The debugger's look-up would depend on the language, the frame and the symbols loaded, and might
 * find a variable of the program's. It reads a library's build id from there too.
 */
#include "arithmetic.h"
#include "program.h"

#include <elf.h>
#include <string.h>

#define MOST_DYNAMIC_ENTRIES 64 /* We read no further in the dynamic section. */
#define MOST_NOTE_BYTES 4096
#define NAME_BYTES 64 /* A longer name is never found. */

/* These define the hash function of DT_GNU_HASH. */
#define GNU_HASH_SEED 5381
#define GNU_HASH_FACTOR 33

struct tables {
    uint64_t hash, symbols, names;
};

/* Finds the next segment of a type, starting at `index`, which it leaves just after that one. */
static bool next_segment(const struct td_space *host, uint64_t base, uint32_t type, size_t *index,
                         Elf64_Phdr *segment)
{
    Elf64_Ehdr file;
    if (!td_succeeded(td_read(host, base, &file, sizeof file)) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    while (*index < file.e_phnum &&
           td_succeeded(td_read(host, base + file.e_phoff + (*index)++ * sizeof *segment, segment,
                                sizeof *segment)))
        if (segment->p_type == type)
            return true;
    return false;
}

size_t td_library_build_id(const struct td_space *host, uint64_t base, uint8_t *id, size_t room)
{
    Elf64_Phdr segment;
    for (size_t index = 0; next_segment(host, base, PT_NOTE, &index, &segment);) {
        Elf64_Nhdr note;
        uint64_t at = base + segment.p_vaddr, end = at + td_min(segment.p_memsz, MOST_NOTE_BYTES);
        while (at < end && td_succeeded(td_read(host, at, &note, sizeof note))) {
            uint64_t contents = at + sizeof note + td_divide_up(note.n_namesz, 4) * 4;
            size_t size = td_min(note.n_descsz, room);
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU)
                return td_succeeded(td_read(host, contents, id, size)) ? size : 0;
            at = contents + td_divide_up(note.n_descsz, 4) * 4;
        }
    }
    return 0;
}

static struct tables read_tables(const struct td_space *host, uint64_t base)
{
    struct tables tables = {0};
    Elf64_Phdr segment;
    if (!next_segment(host, base, PT_DYNAMIC, &(size_t){0}, &segment))
        return tables;
    Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
    size_t size = segment.p_memsz < sizeof entries ? segment.p_memsz : sizeof entries;
    if (!td_succeeded(td_read(host, base + segment.p_vaddr, entries, size)))
        return tables;
    for (const Elf64_Dyn *entry = entries; entry < entries + size / sizeof *entry; entry++)
        if (entry->d_tag == DT_GNU_HASH)
            tables.hash = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_SYMTAB)
            tables.symbols = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = entry->d_un.d_ptr;
    return tables;
}

uint64_t td_library_symbol(const struct td_space *host, uint64_t base, const char *name)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } head;
    /* The loader has relocated the tables' addresses, unless it has yet to run. */
    struct tables tables = read_tables(host, base);
    if (tables.hash < base || !td_succeeded(td_read(host, tables.hash, &head, sizeof head)) ||
        !head.buckets)
        return 0;
    uint32_t hash = GNU_HASH_SEED;
    for (const char *letter = name; *letter; letter++)
        hash = hash * GNU_HASH_FACTOR + (unsigned char)*letter;
    uint64_t buckets = tables.hash + sizeof head + head.filter_words * sizeof(uint64_t);
    uint64_t index = td_peek(host, buckets + hash % head.buckets * sizeof hash, sizeof hash);
    /* The lowest bit of a link marks the last symbol in its bucket's chain. */
    for (uint64_t link = 0; index >= head.first_symbol && !(link & 1); index++) {
        Elf64_Sym symbol;
        char text[NAME_BYTES];
        size_t size = strlen(name) + 1;
        if (size > sizeof text ||
            !td_succeeded(
                td_read(host, tables.symbols + index * sizeof symbol, &symbol, sizeof symbol)) ||
            !td_succeeded(td_read(host, tables.names + symbol.st_name, text, size)))
            break;
        if (!memcmp(text, name, size))
            return base + symbol.st_value;
        link = td_peek(host, buckets + (head.buckets + index - head.first_symbol) * sizeof hash,
                       sizeof hash);
    }
    return 0;
}

struct td_error *td_libc_symbol(const struct td_program *program, const char *name,
                                uint64_t *address)
{
    static const char *const libraries[] = {"libc.so",  "libc-2", "ld-",        "ld.so",
                                            "libdl.so", "libdl-", "libpthread", NULL};
    *address = 0;
    for (const char *const *library = libraries; *library && !*address; library++) {
        const struct td_region *region = td_region_named(program, *library);
        if (region)
            *address = td_library_symbol(&program->host, region->start, name);
    }
    return *address ? NULL
                    : td_error_create(TD_ERROR_INPUT,
                                      "the program's C library has no %s yet; stop once the "
                                      "program has started",
                                      name);
}
