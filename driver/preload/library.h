/*
 * Reads the ELF tables of a library that the loader has mapped, and changes single values in it.
 * The preloaded library and the recorder both use this, so it allocates nothing and takes no lock
 * of its own. Every pointer that it gives is into the library or the loader's data, and is valid
 * while that library stays loaded.
 */
#ifndef TD_LIBRARY_H
#define TD_LIBRARY_H

#include <link.h>
#include <stdbool.h>

/* What dl_iterate_phdr tells of a library, or of the program itself. */
struct td_library {
    uintptr_t base;
    const char *path; /* empty for the program */
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

struct td_library td_library_from(const struct dl_phdr_info *info);
/* Finds the first library whose file name starts with `start`. An empty one finds the program. */
bool td_library_named(const char *start, struct td_library *found);
bool td_library_at(uintptr_t address, struct td_library *found);
/* Gives the loaded segment that holds an address, or NULL. */
const ElfW(Phdr) * td_library_segment(const struct td_library *library, uintptr_t address);

/* These give the number, or the table, that the dynamic section has under a tag; 0 if none. */
uintptr_t td_library_number(const struct td_library *library, ElfW(Sxword) tag);
void *td_library_table(const struct td_library *library, ElfW(Sxword) tag);

/* A library's dynamic symbols. A symbol's st_name is an offset in `names`. */
struct td_symbols {
    ElfW(Sym) * items;
    size_t count;
    const char *names;
};

struct td_symbols td_library_symbols(const struct td_library *library);
bool td_is_exported_function(const ElfW(Sym) * symbol);
/* Gives the symbol by which the library exports a function, or NULL. */
ElfW(Sym) * td_library_export(const struct td_library *library, const char *name);

/*
 * Writes bytes that lie within one page, which is made writable for the moment. Returns false if
 * the place is not in the library, or the system refuses.
 */
bool td_library_write(const struct td_library *library, void *place, const void *bytes,
                      size_t size);
/* Changes a symbol so that every later look-up of it gives `function`. */
bool td_library_redirect(const struct td_library *library, ElfW(Sym) * symbol, uintptr_t function);

#endif
