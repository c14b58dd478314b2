/*
 * Modules, libraries and their kernels. As in the real driver, an image may be freed once it has
 * been loaded, and the handles of unloaded code are given out again.
 *
 * A kernel has the parameters that its PTX declares. The stand-in does not read cubins or fatbins:
 * any name is found in one, and has three 64-bit parameters.
 */
#include "standin.h"

#include <fatbinary_section.h>
#include <stdio.h>

#define MOST_MODULES 4096
#define MOST_FUNCTIONS 8192
#define PARAMETERS_IN_BINARY 3
#define USUAL_SHARED_BYTES 0xc000
#define LONGEST_FILE 0x100000
/* These are the first bytes of a wrapper of version 2, and where a first entry's code starts. */
#define LINKED_WRAPPER "\xb1\x43\x62\x46\x02"
#define CODE_IN_FATBIN 80

void (*standin_in_load)(void);

static CUmodule modules[MOST_MODULES];
static size_t module_count;
static struct CUfunc_st functions[MOST_FUNCTIONS];

/* Of separately compiled code, this gives the PTX of the last unit, which is not compressed. */
static const char *unwrap_units(const char *image)
{
    if (!image || strncmp(image, LINKED_WRAPPER, strlen(LINKED_WRAPPER)) != 0)
        return image;
    for (const void *const *unit = ((const __fatBinC_Wrapper_t *)image)->filename_or_fatbins; *unit;
         unit++)
        image = (const char *)*unit + CODE_IN_FATBIN;
    return image;
}

static CUresult load(CUmodule *module, const char *image, CUmodule library)
{
    ENTER();
    size_t index = 0;
    while (index < module_count && modules[index]->is_loaded)
        index++;
    REQUIRE(index < MOST_MODULES);
    if (index == module_count)
        modules[module_count++] = must_allocate(sizeof **module);
    image = unwrap_units(unwrap_linked(image));
    bool is_ptx = image && strstr(image, ".version");
    *module = modules[index];
    **module = (struct CUmod_st){
        .is_loaded = true, .ptx = is_ptx ? strdup(image) : NULL, .library = library};
    TRY(add_symbols(*module));
    TELL(record_module, *module);
    return CUDA_SUCCESS;
}

static CUresult load_file(CUmodule *module, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return CUDA_ERROR_FILE_NOT_FOUND;
    char *image = must_allocate(LONGEST_FILE + 1);
    CUresult result =
        fread(image, 1, LONGEST_FILE, file) ? load(module, image, NULL) : CUDA_ERROR_INVALID_IMAGE;
    free(image);
    fclose(file);
    return result;
}

static CUresult unload(CUmodule module)
{
    ENTER();
    REQUIRE(module && module->is_loaded && !module->library);
    for (CUfunction each = functions; each < functions + MOST_FUNCTIONS; each++)
        if (each->module && (each->module == module || each->module->library == module))
            *each = (struct CUfunc_st){0};
    for (size_t i = 0; i < module_count; i++)
        if (modules[i] == module || modules[i]->library == module) {
            TELL(forget_module, modules[i]);
            free(modules[i]->ptx);
            free(modules[i]->symbols);
            *modules[i] = (struct CUmod_st){0};
        }
    return CUDA_SUCCESS;
}

/* A twin's name may come in a comment first. */
static const char *declaration_of(const char *ptx, const char *name)
{
    char words[sizeof ".entry " + sizeof functions->name];
    snprintf(words, sizeof words, ".entry %s", name);
    for (const char *text = ptx; (text = strstr(text, words)); text++)
        if (strchr("( \n", text[strlen(words)]))
            return text;
    return strstr(ptx, name);
}

static CUresult find(CUfunction *function, CUmodule module, const char *name, bool is_kernel)
{
    ENTER();
    REQUIRE(module && module->is_loaded && strlen(name) < sizeof functions->name);
    const char *text = module->ptx ? declaration_of(module->ptx, name) : NULL;
    /* texdump's own kernel would seem to have fetched zeros, since nothing runs here. */
    REQUIRE(text || (!module->ptx && strcmp(name, "texdump_fetch") != 0));
    CUfunction place = NULL;
    for (CUfunction each = functions + MOST_FUNCTIONS; each-- > functions;) {
        if (each->module == module && each->is_kernel == is_kernel && !strcmp(each->name, name)) {
            *function = each;
            return CUDA_SUCCESS;
        }
        place = each->module ? place : each;
    }
    REQUIRE(place);
    *place = (struct CUfunc_st){.module = module,
                                .is_kernel = is_kernel,
                                .most_shared_bytes = USUAL_SHARED_BYTES,
                                .parameters = text ? 0 : PARAMETERS_IN_BINARY};
    memcpy(place->name, name, strlen(name) + 1);
    const char *end = text ? strchr(text, ')') : NULL;
    while (text && (text = strstr(text + 1, ".param")) && text < end)
        place->parameters++;
    *function = place;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    return load_file(module, path);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    (void)count, (void)options, (void)values;
    return load(module, image, NULL);
}

/* No kernel of the tests' own has a limit of registers, and every twin has. */
static CUresult load_twin(CUmodule *module, const char *image, const char *limit)
{
    if (standin_in_load)
        standin_in_load();
    ENTER_CONTEXT(context);
    TRY(check_capture());
    if (standin_busy) {
        fputs("stand-in driver: loading a twin would wait for a running kernel\n", stderr);
        abort();
    }
    TRY((CUresult)setting("STANDIN_TWIN_ERROR", 0));
    TRY(load(module, image, NULL));
    (*module)->most_registers = (int)strtol(limit + strlen(".maxnreg "), NULL, 10);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const char *limit = image ? strstr(image, ".maxnreg ") : NULL;
    return limit ? load_twin(module, image, limit) : load(module, image, NULL);
}

CUfunction original_of(CUfunction function)
{
    if (!function->module->most_registers)
        return function;
    for (CUfunction each = functions; each < functions + MOST_FUNCTIONS; each++)
        if (each->body && !strcmp(each->name, function->name))
            return each;
    return function;
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    return load(module, image, NULL);
}

/* No real driver has this. It stands for the private calls by which CUDA 11's runtime loads. */
__attribute__((visibility("default"))) __typeof__(cuModuleLoadData) standin_load_privately;

CUresult standin_load_privately(CUmodule *module, const void *image)
{
    return load(module, image, NULL);
}

CUresult cuModuleUnload(CUmodule module)
{
    return unload(module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    return find(function, module, name, false);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    return load((CUmodule *)library, image, NULL);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    return load_file((CUmodule *)library, path);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return unload((CUmodule)library);
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    ENTER();
    REQUIRE(library);
    for (size_t i = 0; i < module_count; i++) {
        *module = modules[i];
        if ((*module)->library == (CUmodule)library)
            return CUDA_SUCCESS;
    }
    return load(module, ((CUmodule)library)->ptx, (CUmodule)library);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    return find((CUfunction *)kernel, (CUmodule)library, name, true);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    REQUIRE(kernel && ((CUfunction)kernel)->is_kernel);
    TRY(find(function, ((CUfunction)kernel)->module, ((CUfunction)kernel)->name, false));
    if (!(*function)->body)
        (*function)->body = ((CUfunction)kernel)->body;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    if (function->is_kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    *module = function->module;
    for (size_t i = 0; i < module_count; i++)
        if (modules[i]->library == function->module)
            *module = modules[i];
    return CUDA_SUCCESS;
}

#if CUDA_VERSION < 12040
#pragma GCC visibility push(default)
CUresult cuFuncGetName(const char **name, CUfunction function);
CUresult cuKernelGetName(const char **name, CUkernel kernel);
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size);
#pragma GCC visibility pop
#endif

static CUresult name_of(CUfunction function, bool is_kernel, const char **name)
{
    *name = function->name;
    return function->is_kernel == is_kernel ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* Reads a declaration such as `.param .f32 a` or `.param .align 8 .b8 b[24]`. */
static void measure_parameter(const char *text, size_t *size, size_t *alignment)
{
    char first[8] = "", second[8] = "";
    if (sscanf(text, ".param .align %7[0-9] .b8 %*[^[][%7[0-9]", first, second) == 2) {
        *alignment = strtoul(first, NULL, 10);
        *size = strtoul(second, NULL, 10);
    } else if (sscanf(text, ".param .%*[bfsu]%7[0-9]", first) == 1) {
        *alignment = *size = strtoul(first, NULL, 10) / 8;
    }
}

static CUresult parameter_of(CUfunction function, bool is_kernel, size_t index, size_t *offset,
                             size_t *size)
{
    if (function->is_kernel != is_kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    REQUIRE(index < function->parameters);
    const char *ptx = function->module->ptx,
               *text = ptx ? declaration_of(ptx, function->name) : NULL;
    for (size_t i = 0, end = 0; i <= index; i++, end = *offset + *size) {
        size_t alignment = *size = sizeof(uint64_t);
        if (text && (text = strstr(text + 1, ".param")))
            measure_parameter(text, size, &alignment);
        *offset = (end + alignment - 1) / alignment * alignment;
    }
    return CUDA_SUCCESS;
}

size_t size_of_parameter(CUfunction function, size_t index)
{
    size_t offset = 0, size = 0;
    parameter_of(function, function->is_kernel, index, &offset, &size);
    return size;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    return name_of(function, false, name);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return name_of((CUfunction)kernel, true, name);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return parameter_of(function, false, index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return parameter_of((CUfunction)kernel, true, index, offset, size);
}
