/* This file finds __device__ and __constant__ variables in the symbol tables of modules. */
#include "cleanup.h"
#include "records.h"

/* These bound the search, since what we read may be garbage. */
#define MOST_MODULES 100000
#define MOST_SYMBOLS 0x100000

static bool is_named(const struct td_records *records, uint64_t text, const char *name,
                     size_t length)
{
    TD_AUTO_FREE char *found = malloc(length + 1);
    return text && found && td_succeeded(td_read(records->host, text, found, length + 1)) &&
           !memcmp(found, name, length) && !found[length];
}

struct symbols {
    unsigned char *bytes;
    uint32_t count;
};

/* Of a module's symbols only a variable has an address, which tells it from a kernel. */
static bool find_symbol(const struct td_records *records, struct symbols symbols, const char *name,
                        size_t length, bool variable, struct td_record *symbol)
{
    const struct td_profile *at = records->profile;
    for (uint32_t i = 0; i < symbols.count; i++) {
        memcpy(symbol, symbols.bytes + (size_t)i * at->symbol.size, at->symbol.size);
        if (td_field_u32(symbol, at->symbol.index) == i &&
            (td_field_u64(symbol, at->symbol.address) || !variable) &&
            is_named(records, td_field_u64(symbol, at->symbol.name), name, length))
            return true;
    }
    return false;
}

static struct td_error *search_module(const struct td_records *records,
                                      const struct td_record *module, const char *name,
                                      const char *kernels, struct td_variable *found)
{
    const struct td_profile *at = records->profile;
    uint32_t count = td_field_u32(module, at->module.symbol_count);
    if (count > MOST_SYMBOLS || at->symbol.size > TD_RECORD_BYTES)
        return td_records_disagree("a module");
    TD_AUTO_FREE unsigned char *bytes = malloc((size_t)count * at->symbol.size + 1);
    if (!bytes)
        return td_error_no_memory();
    struct symbols symbols = {bytes, count};
    struct td_record symbol, kernel;
    TD_TRY(td_read(records->host, td_field_u64(module, at->module.symbols), bytes,
                   (size_t)count * at->symbol.size));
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
    const struct td_profile *at = records->profile;
    uint64_t newer = 0, module = td_pointer_at(records, context, at->context.newest_module);
    for (int i = 0; module; i++) {
        struct td_record record;
        if (i == MOST_MODULES || !td_record_read(records, module, at->module.size, &record) ||
            td_field_u64(&record, at->module.context) != context ||
            td_field_u64(&record, at->module.newer) != newer)
            return td_records_disagree("its modules");
        TD_TRY(search_module(records, &record, name, kernels, found));
        newer = module;
        module = td_field_u64(&record, at->module.older);
    }
    return NULL;
}
