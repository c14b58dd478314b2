/* This file learns the records of modules, and their tables of symbols. */
#include "arithmetic.h"
#include "learner.h"

#define MOST_MODULES 256

static uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
    return b ? greatest_divisor(b, a % b) : a;
}

/* Finds where in a table each of the module's variables has its address. */
static bool find_addresses(struct td_learner *learner, const struct td_module_specimen *module,
                           uint64_t table, uint32_t places[TD_VARIABLE_SPECIMENS])
{
    for (uint32_t i = 0; i < TD_VARIABLE_SPECIMENS; i++)
        td_expect(learner, &places[i], table, module->variables[i].address, TD_POINTER_BYTES);
    return td_settle(learner, NULL);
}

/* Returns the word in a symbol that points to this name, or 0. */
static uint64_t find_name(const struct td_learner *learner, uint64_t symbol, const char *name)
{
    char found[TD_LONGEST_VARIABLE_NAME];
    for (uint32_t offset = 0; offset < learner->profile->symbol.size; offset += TD_POINTER_BYTES) {
        uint64_t text = td_value_at(learner, symbol + offset, TD_POINTER_BYTES);
        if (td_succeeded(td_read(&learner->memory, text, found, sizeof found)) &&
            !strncmp(found, name, sizeof found))
            return text;
    }
    return 0;
}

/* The variables follow one another in the table, which gives the size of a symbol. */
static bool learn_symbols(struct td_learner *learner, const struct td_module_specimen *module,
                          uint64_t table)
{
    struct td_profile *at = learner->profile;
    uint32_t places[TD_VARIABLE_SPECIMENS] = {0}, size = 0, used = 0;
    if (!find_addresses(learner, module, table, places))
        return false;
    for (uint32_t i = 1; i < TD_VARIABLE_SPECIMENS; i++)
        size = greatest_divisor(size, td_max(places[i], places[0]) - td_min(places[i], places[0]));
    at->symbol.size = size;
    for (uint32_t i = 0; size && i < TD_VARIABLE_SPECIMENS; i++) {
        const struct td_variable_specimen *variable = &module->variables[i];
        uint64_t symbol = table + places[i] - places[i] % size;
        uint64_t name = find_name(learner, symbol, variable->name);
        td_expect(learner, &at->symbol.address, symbol, variable->address, TD_POINTER_BYTES);
        td_expect(learner, &at->symbol.bytes, symbol, variable->bytes, sizeof variable->bytes);
        td_expect(learner, &at->symbol.index, symbol, places[i] / size, sizeof(uint32_t));
        td_expect(learner, &at->symbol.name, name ? symbol : 0, name, TD_POINTER_BYTES);
    }
    return td_settle(learner, &used) && used <= size;
}

bool td_learn_variables(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    if (set->module_count < TD_MODULE_SPECIMENS)
        return false;
    uint64_t older = set->modules[0].handle, newer = set->modules[1].handle;
    uint32_t length = td_record_bytes(learner, newer), *symbols = &at->module.symbols;
    for (*symbols = 0;
         !learn_symbols(learner, &set->modules[1], td_link_at(learner, newer + *symbols));)
        if ((*symbols += TD_POINTER_BYTES) >= length)
            return false;
    at->module.size = *symbols + TD_POINTER_BYTES;
    td_expect(learner, &at->module.newer, older, newer, TD_POINTER_BYTES);
    td_expect(learner, &at->module.older, newer, older, TD_POINTER_BYTES);
    if (!td_settle(learner, &at->module.size))
        return false;
    /*
     * A module has other symbols too, so only the length of its table tells their number. Ours all
     * have the same, but the driver's own modules are on the list as well.
     */
    uint64_t module = newer;
    for (uint32_t steps = 0; module && steps < MOST_MODULES; steps++) {
        uint64_t table = td_link_at(learner, module + *symbols);
        uint32_t bytes = td_record_bytes(learner, table);
        if (table && bytes < TD_LONGEST_RECORD)
            td_expect(learner, &at->module.symbol_count, module, bytes / at->symbol.size,
                      sizeof(uint32_t));
        td_expect(learner, &at->module.context, module, set->context, TD_POINTER_BYTES);
        module = td_link_at(learner, module + at->module.older);
    }
    if (!td_settle(learner, &at->module.size))
        return false;
    /* The driver loads modules of its own when it needs them, so ours may not be the newest. */
    for (uint32_t steps = 0; steps < MOST_MODULES && td_link_at(learner, newer + at->module.newer);
         steps++)
        newer = td_link_at(learner, newer + at->module.newer);
    td_expect(learner, &at->context.newest_module, set->context, newer, TD_POINTER_BYTES);
    return td_settle(learner, NULL);
}
