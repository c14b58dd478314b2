/* The records of modules, and their tables of symbols. */
#include "records.h"

/* A library may be loaded with no context, and then has no record. */
void record_module(CUmodule module)
{
    CUcontext context;
    if (current_context(&context))
        return;
    stumble("modules");
    if (module->ptx)
        stumble("ptx");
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

void forget_module(CUmodule module)
{
    void *context = follow(module, MODULE_CONTEXT);
    if (!context)
        return;
    if (get(module, MODULE_OLDER))
        PUT(follow(module, MODULE_OLDER), MODULE_NEWER, get(module, MODULE_NEWER));
    take_from_list(context, CONTEXT_NEWEST_MODULE, module, MODULE_OLDER);
}
