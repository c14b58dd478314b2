/* The records of modules, and their tables of symbols. */
#include "records.h"

void record_module(CUmodule module, CUcontext context)
{
    stumble("modules");
    char *table = must_allocate(module->symbol_count * record_size(SYMBOL) + 1);
    for (size_t i = 0; i < module->symbol_count; i++) {
        void *symbol = table + i * record_size(SYMBOL);
        PUT(symbol, SYMBOL_NAME, module->symbols[i].name);
        PUT(symbol, SYMBOL_INDEX, i);
        PUT(symbol, SYMBOL_ADDRESS, module->symbols[i].address);
        PUT(symbol, SYMBOL_BYTES, module->symbols[i].size);
    }
    PUT(module, MODULE_CONTEXT, context);
    PUT(module, MODULE_SYMBOLS, table);
    PUT(module, MODULE_SYMBOL_COUNT, module->symbol_count);
    if (get(context, CONTEXT_NEWEST_MODULE))
        PUT(follow(context, CONTEXT_NEWEST_MODULE), MODULE_NEWER, module);
    add_to_list(context, CONTEXT_NEWEST_MODULE, module, MODULE_OLDER);
}
