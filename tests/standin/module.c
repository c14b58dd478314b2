/* Modules, which are PTX. Their variables are the arrays of bytes that it declares. */
#include "standin.h"

#include <stdio.h>

static CUresult add_symbol(CUmodule module, const char *line)
{
    struct symbol symbol = {0};
    char size[16];
    bool is_variable =
        sscanf(line, " .visible .%*[a-z] .b8 %63[^[][%15[0-9]", symbol.name, size) == 2;
    if (!is_variable && sscanf(line, " .visible .entry %63[^( ]", symbol.name) != 1)
        return CUDA_SUCCESS;
    if (is_variable) {
        symbol.size = strtoul(size, NULL, 10);
        TRY(allocate_memory(MEMORY_DEVICE, symbol.size, &symbol.address));
    }
    REQUIRE(module->symbol_count < MAX_SYMBOLS);
    module->symbols[module->symbol_count++] = symbol;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER_CONTEXT(context);
    *module = must_allocate(sizeof **module);
    (*module)->text = image;
    for (const char *line = image; (line = strstr(line, ".visible")); line++)
        TRY(add_symbol(*module, line));
    TELL(record_module, *module, context);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    for (const struct symbol *symbol = module->symbols;
         symbol < module->symbols + module->symbol_count; symbol++)
        if (symbol->address && !strcmp(symbol->name, name)) {
            *address = symbol->address;
            *size = symbol->size;
            return CUDA_SUCCESS;
        }
    return CUDA_ERROR_NOT_FOUND;
}
