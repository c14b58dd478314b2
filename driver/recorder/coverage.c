/* Keeps the account of each kernel's launches, from which `texdump check` says what it observed. */
#include "observer.h"

#include <string.h>

/* This hash table leads from a name to its place in the account. It is never more than half full.
 */
#define LINKS (2 * TD_COVERED_KERNELS)

static struct {
    uint32_t name, kernel;
} links[LINKS];

struct td_kernel_coverage *td_coverage_of(uint32_t name)
{
    struct td_coverage *coverage = &td_counters->coverage;
    uint32_t link = td_hash(name, LINKS);
    while (links[link].name && links[link].name != name)
        link = (link + 1) % LINKS;
    if (links[link].name || !name || coverage->last_kernel + 1 >= TD_COVERED_KERNELS)
        return &coverage->kernels[links[link].kernel];

    /* The text's first byte is the empty name. A symbol that has no room is cut short. */
    const char *symbol = texdump_journal.text + name;
    uint32_t start = td_min(coverage->text_bytes + 1, TD_COVERED_TEXT - 1);
    uint32_t length = td_min(strlen(symbol), TD_COVERED_TEXT - 1 - start);
    memcpy(coverage->symbols + start, symbol, length);
    coverage->text_bytes = start + length;
    links[link].name = name;
    links[link].kernel = ++coverage->last_kernel;
    coverage->kernels[coverage->last_kernel].symbol = start;
    return &coverage->kernels[coverage->last_kernel];
}
