/* A module's symbols, which are the kernels and the arrays of bytes that its PTX declares. */
#include "standin.h"

#include <stdio.h>

static CUresult add_symbol(CUmodule module, const char *line)
{
    struct symbol symbol = {0};
    char size[16];
    bool is_variable =
        sscanf(line, " .visible .%*[a-z] .b8 %63[^[][%15[0-9]", symbol.name, size) == 2 ||
        sscanf(line, " .visible .%*[a-z] .align 8 .b8 %63[^[][%15[0-9]", symbol.name, size) == 2;
    if (!is_variable && sscanf(line, " .visible .entry %63[^( ]", symbol.name) != 1)
        return CUDA_SUCCESS;
    if (is_variable) {
        symbol.size = strtoul(size, NULL, 10);
        TRY(allocate_memory(MEMORY_DEVICE, symbol.size, &symbol.address));
    }
    struct symbol *grown = realloc(module->symbols, (module->symbol_count + 1) * sizeof symbol);
    if (!grown)
        return CUDA_ERROR_OUT_OF_MEMORY;
    module->symbols = grown;
    module->symbols[module->symbol_count++] = symbol;
    return CUDA_SUCCESS;
}

CUresult add_symbols(CUmodule module)
{
    for (const char *line = module->ptx; line && (line = strstr(line, ".visible")); line++)
        TRY(add_symbol(module, line));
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
