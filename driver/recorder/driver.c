/*
 * Puts the wrappers between the program and the driver, as soon as that is loaded.
 *
 * The driver's own symbol table is changed to name the wrappers, so that every later look-up gives
 * one: dlsym, a lazy call, or a library that is loaded afterwards. The pointers that the loader has
 * filled in already are found through their relocations. cuGetProcAddress is itself wrapped.
 */
#include "calls.h"
#include "preload/preload.h"

#include <string.h>

struct td_driver_calls td_driver;
struct td_library td_debugger_library;

static struct td_library driver;
/*
 * This is the value that cuInit's symbol was changed to. A driver that has been loaded anew has its
 * own value again, which shows that it has to be wrapped.
 */
static ElfW(Addr) changed_start;

/* This gives the driver's own function only until the symbols are redirected. */
static void *own_function(const char *name)
{
    const ElfW(Sym) *symbol = td_library_export(&driver, name);
    return symbol ? (void *)(driver.base + symbol->st_value) : NULL;
}

static bool redirect_symbols(void)
{
    struct td_symbols symbols = td_library_symbols(&driver);
    bool done = true;
    for (ElfW(Sym) *symbol = symbols.items; symbol < symbols.items + symbols.count; symbol++) {
        const char *name = symbols.names + symbol->st_name;
        const struct td_call_row *row =
            td_is_exported_function(symbol) ? td_row_for_symbol(name) : NULL;
        if (row)
            done &= td_library_redirect(
                &driver, symbol,
                td_wrap(driver.base + symbol->st_value, row, name, td_is_per_thread(name)));
    }
    return done;
}

/* Goes through one table of a library's relocations, and wraps each pointer into the driver. */
static bool rebind(const struct td_library *library, ElfW(Sxword) table, ElfW(Sxword) size)
{
    const ElfW(Rela) *relocations = td_library_table(library, table);
    size_t count = td_library_number(library, size) / sizeof *relocations;
    /* The first DT_RELACOUNT point into the library itself. Most are of that kind. */
    size_t first = table == DT_RELA ? td_library_number(library, DT_RELACOUNT) : 0;
    bool done = true;
    for (size_t i = first; relocations && i < count; i++) {
        uintptr_t *place = (uintptr_t *)(library->base + relocations[i].r_offset);
        if (!ELF64_R_SYM(relocations[i].r_info) || (uintptr_t)place % sizeof *place ||
            !td_library_segment(&driver, *place))
            continue;
        uintptr_t wrapper = td_wrapper_of(*place);
        if (wrapper)
            done &= td_library_write(library, place, &wrapper, sizeof wrapper);
    }
    return done;
}

static int rebind_library(struct dl_phdr_info *info, size_t size, void *done)
{
    (void)size;
    struct td_library library = td_library_from(info);
    if (library.base != driver.base)
        *(bool *)done &=
            rebind(&library, DT_RELA, DT_RELASZ) && rebind(&library, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

bool texdump_follow_driver(const char *check_socket)
{
    struct td_library debugger;
    if (!td_debugger_library.segments && td_library_named("libcudadebugger.so", &debugger))
        td_debugger_library = debugger;
    const ElfW(Sym) *start =
        td_library_named("libcuda.so", &driver) ? td_library_export(&driver, "cuInit") : NULL;
    if (!start || start->st_value == changed_start)
        return true;

    td_begin_journal();
    td_forget_wrappers();
#define TEXT(name) #name
#define FIND(name) td_driver.name = (__typeof__(name) *)own_function(TEXT(name));
    TD_RECORDER_ASKS(FIND)
    td_begin_code();
    td_begin_streams();
    bool done = redirect_symbols();
    dl_iterate_phdr(rebind_library, &done);
    changed_start = start->st_value;
    td_set_check_socket(check_socket);
    if (!done)
        texdump_journal.head.state = TD_RECORDER_DORMANT;
    return done;
}
