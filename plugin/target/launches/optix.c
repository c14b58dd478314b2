/*
 * Puts the recorder between a program and optixLaunch. That function is an inline stub, which calls
 * through a table that libnvoptix's optixQueryFunctionTable has filled in. The table's layout is
 * fixed by the ABI number that the program asked for.
 */
#include "arithmetic.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"
#include "td_launch.h"

/* These come from optix_function_table.h in each release of NVIDIA's optix-dev. */
static const struct layout {
    uint32_t abi, functions, launch;
} layouts[] = {
    {22, 36, 28},  /* OptiX 7.0 */
    {36, 37, 29},  /* 7.1 */
    {41, 38, 29},  /* 7.2 */
    {47, 38, 29},  /* 7.3 */
    {55, 43, 34},  /* 7.4 */
    {60, 43, 34},  /* 7.5 */
    {68, 47, 38},  /* 7.6 */
    {84, 48, 39},  /* 7.7 */
    {87, 48, 39},  /* 8.0 */
    {93, 50, 39},  /* 8.1 */
    {105, 52, 41}, /* 9.0 */
    {118, 60, 49}, /* 9.1 */
};

static const struct layout *layout_of(uint32_t abi, uint64_t bytes)
{
    for (size_t i = 0; i < TD_COUNT(layouts); i++)
        if (layouts[i].abi == abi && layouts[i].functions * sizeof(uint64_t) == bytes)
            return &layouts[i];
    return NULL;
}

struct td_error *td_optix_follow(struct td_target *target, uint32_t abi, uint64_t table,
                                 uint64_t bytes)
{
    const struct td_space *host = &td_target_program(target)->host;
    struct td_journal_reader *journal = td_target_journal(target);
    const struct layout *layout = layout_of(abi, bytes);
    if (!layout)
        return td_error_create(TD_ERROR_INPUT, "texdump does not know OptiX's ABI %u", abi);
    if (!td_journal_head(journal))
        return td_error_create(TD_ERROR_INPUT, "the program is not being recorded");
    uint64_t wrapper = td_recorder_symbol(journal, "texdump_optix_launch");
    uint64_t steering = td_recorder_symbol(journal, "texdump_watch");
    uint64_t place = table + layout->launch * sizeof(uint64_t), function = 0;
    struct td_watch watch;
    TD_TRY(td_read(host, place, &function, sizeof function));
    TD_TRY(td_read(host, steering, &watch, sizeof watch));
    if (function == wrapper)
        return NULL;
    /* The same ABI has another address only if the library has been loaded anew. */
    if (watch.optix_launch && watch.optix_launch != function && watch.optix_abi != abi)
        return td_error_create(TD_ERROR_INPUT, "it is called by ABI %u as well as by ABI %u", abi,
                               watch.optix_abi);
    TD_TRY(td_write(host, steering + offsetof(struct td_watch, optix_abi), &abi, sizeof abi));
    TD_TRY(td_write(host, steering + offsetof(struct td_watch, optix_launch), &function,
                    sizeof function));
    return td_write(host, place, &wrapper, sizeof wrapper);
}
