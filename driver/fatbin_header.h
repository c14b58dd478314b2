/*
 * This header describes the start of a fatbin, which holds one module's code in several forms. The
 * recorder needs it to tell how long an image is, and the plugin to find the entries.
 */
#ifndef TD_FATBIN_HEADER_H
#define TD_FATBIN_HEADER_H

#include <stdint.h>

#define TD_FATBIN_MAGIC 0xba55ed50U

struct td_fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_bytes;
    uint64_t entry_bytes; /* of all the entries, which follow the header */
};

#endif
