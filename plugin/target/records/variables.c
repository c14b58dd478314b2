/* This file finds __device__ and __constant__ variables in the symbol tables of modules. */
#include "arithmetic.h"
#include "cleanup.h"
#include "records.h"

/* These bound the search, since what we read may be garbage. */
#define MOST_MODULES 100000
#define MOST_SYMBOLS 0x100000

#define PAGE_BYTES 4096

static bool is_named(const struct td_records *records, uint64_t text, const char *name,
                     size_t length)
{
    TD_AUTO_FREE char *found = malloc(length + 1);
    return text && found && td_succeeded(td_read(records->host, text, found, length + 1)) &&
           !memcmp(found, name, length) && !found[length];
}

/* This is a copy of one module's table. */
struct symbols {
    unsigned char *bytes;
    uint32_t count;
};

static void release_symbols(struct symbols *symbols)
{
    free(symbols->bytes);
}

static struct td_error *read_symbols(const struct td_records *records, uint64_t module,
                                     struct symbols *symbols)
{
    const struct td_profile *at = records->profile;
    uint32_t count = td_u32_at(records, module, at->module.symbol_count);
    if (count > MOST_SYMBOLS || at->symbol.size > TD_RECORD_BYTES)
        return td_records_disagree("a module");
    size_t size = (size_t)count * at->symbol.size;
    if (!(symbols->bytes = malloc(size + 1)))
        return td_error_no_memory();
    symbols->count = count;
    return td_read(records->host, td_pointer_at(records, module, at->module.symbols),
                   symbols->bytes, size);
}

/* Of a module's symbols only a variable has an address, which tells it from a kernel. */
static bool symbol_at(const struct td_records *records, struct symbols symbols, uint32_t index,
                      bool variable, struct td_record *symbol)
{
    const struct td_profile *at = records->profile;
    memcpy(symbol, symbols.bytes + (size_t)index * at->symbol.size, at->symbol.size);
    return td_field_u32(symbol, at->symbol.index) == index &&
           (td_field_u64(symbol, at->symbol.address) || !variable);
}

static bool find_symbol(const struct td_records *records, struct symbols symbols, const char *name,
                        size_t length, bool variable, struct td_record *symbol)
{
    for (uint32_t i = 0; i < symbols.count; i++)
        if (symbol_at(records, symbols, i, variable, symbol) &&
            is_named(records, td_field_u64(symbol, records->profile->symbol.name), name, length))
            return true;
    return false;
}

/* This is a cursor over a context's modules. It starts with only the context. */
struct module_walk {
    uint64_t context, module;
    uint32_t steps;
};

/* Moves to the next older module, which is 0 after the last. */
static struct td_error *next_module(const struct td_records *records, struct module_walk *walk)
{
    const struct td_profile *at = records->profile;
    struct td_record record;
    uint64_t newer = walk->module;
    walk->module = newer ? td_pointer_at(records, newer, at->module.older)
                         : td_pointer_at(records, walk->context, at->context.newest_module);
    if (walk->module && (walk->steps++ == MOST_MODULES ||
                         !td_record_read(records, walk->module, at->module.size, &record) ||
                         td_field_u64(&record, at->module.context) != walk->context ||
                         td_field_u64(&record, at->module.newer) != newer))
        return td_records_disagree("its modules");
    return NULL;
}

static struct td_error *search_module(const struct td_records *records, uint64_t module,
                                      const char *name, const char *kernels,
                                      struct td_variable *found)
{
    const struct td_profile *at = records->profile;
    TD_CLEANUP(release_symbols) struct symbols symbols = {0};
    struct td_record symbol, kernel;
    TD_TRY(read_symbols(records, module, &symbols));
    if (!find_symbol(records, symbols, name, strlen(name), true, &symbol))
        return NULL;
    for (size_t length; (length = strcspn(kernels, " ")); kernels += length + !!kernels[length])
        if (!find_symbol(records, symbols, kernels, length, false, &kernel))
            return NULL;
    *found = (struct td_variable){td_field_u64(&symbol, at->symbol.address),
                                  td_field_u64(&symbol, at->symbol.bytes), found->matches + 1};
    return NULL;
}

struct td_error *td_records_variable(const struct td_records *records, uint64_t context,
                                     const char *name, const char *kernels,
                                     struct td_variable *found)
{
    for (struct module_walk walk = {.context = context};;) {
        TD_TRY(next_module(records, &walk));
        if (!walk.module)
            return NULL;
        TD_TRY(search_module(records, walk.module, name, kernels, found));
    }
}

bool td_records_has_module(const struct td_records *records, uint64_t context, uint64_t module)
{
    const struct td_profile *at = records->profile;
    uint64_t newer = td_pointer_at(records, module, at->module.newer);
    uint64_t listed = newer ? td_pointer_at(records, newer, at->module.older)
                            : td_pointer_at(records, context, at->context.newest_module);
    return listed == module && td_pointer_at(records, module, at->module.context) == context;
}

struct td_error *td_records_module_of(const struct td_records *records, uint64_t context,
                                      const char *kernel, uint64_t *module)
{
    *module = 0;
    for (struct module_walk walk = {.context = context};;) {
        TD_CLEANUP(release_symbols) struct symbols symbols = {0};
        struct td_record symbol;
        TD_TRY(td_work_check());
        TD_TRY(next_module(records, &walk));
        if (!walk.module)
            return NULL;
        TD_TRY(read_symbols(records, walk.module, &symbols));
        if (!find_symbol(records, symbols, kernel, strlen(kernel), false, &symbol))
            continue;
        if (*module)
            return td_error_create(TD_ERROR_INPUT, "several modules have a kernel of this name");
        *module = walk.module;
    }
}

/* A name that is too long is cut. The page after a name's end may not be mapped. */
static bool read_name(const struct td_records *records, uint64_t text, char name[TD_LONGEST_NAME])
{
    const uint64_t most = TD_LONGEST_NAME - 1, first = td_min(most, PAGE_BYTES - text % PAGE_BYTES);
    memset(name, 0, TD_LONGEST_NAME);
    return td_succeeded(td_read(records->host, text, name, first)) &&
           (strlen(name) < first ||
            td_succeeded(td_read(records->host, text + first, name + first, most - first)));
}

/* These are sections, string literals, the mathematical library's tables and virtual tables. */
static bool is_the_compilers(const char *name)
{
    static const char *const starts[] = {".", "$", "__", "_ZTV"};
    for (size_t i = 0; i < TD_COUNT(starts); i++)
        if (!strncmp(name, starts[i], strlen(starts[i])))
            return true;
    return !*name;
}

/* The headers of Thrust and libcu++ put dozens of these in each module. They hold nothing. */
static bool is_empty_object(const struct td_named_variable *variable)
{
    return variable->size == 1 && strstr(variable->name, "_INTERNAL_");
}

struct td_error *td_records_variables(const struct td_records *records, uint64_t module,
                                      struct td_variables *variables)
{
    const struct td_profile *at = records->profile;
    TD_CLEANUP(release_symbols) struct symbols symbols = {0};
    TD_TRY(read_symbols(records, module, &symbols));
    variables->has_module = true;
    for (uint32_t i = 0; i < symbols.count && !variables->has_more; i++) {
        struct td_record symbol;
        struct td_named_variable found = {0};
        if (!symbol_at(records, symbols, i, true, &symbol))
            continue;
        found.address = td_field_u64(&symbol, at->symbol.address);
        found.size = td_field_u64(&symbol, at->symbol.bytes);
        if (found.size < variables->least_bytes || found.size > variables->most_bytes ||
            !read_name(records, td_field_u64(&symbol, at->symbol.name), found.name) ||
            is_the_compilers(found.name) || is_empty_object(&found))
            continue;
        if (variables->count == TD_COUNT(variables->items))
            variables->has_more = true;
        else
            variables->items[variables->count++] = found;
    }
    return NULL;
}
