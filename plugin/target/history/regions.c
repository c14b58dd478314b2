/* This file gives what the journal knows of the rows and the length of some linear memory. */
#include "arithmetic.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"
#include "translate.h"

static struct td_known_rows known_rows(const struct td_noted_rows *noted)
{
    struct td_description texture = {0};
    if (noted->channels)
        td_memory_from_driver(TD_RESOURCE_PITCH2D, noted->start, noted->format, noted->channels,
                              &texture);
    struct td_format format = texture.stored.format;
    uint64_t unit = noted->channels ? td_format_bytes(format) : 1;
    return (struct td_known_rows){.row_bytes = noted->width * unit,
                                  .pitch = noted->pitch,
                                  .rows = noted->rows,
                                  .slices = noted->slices,
                                  .slice_pitch = (uint64_t)noted->pitch * noted->slice_rows,
                                  .format = format};
}

struct td_recorded_memory td_recorded_memory_of(const struct td_entry *entry, uint64_t address)
{
    struct td_recorded_memory found = {.serial = entry->created.serial,
                                       .offset = address - entry->key};
    if (entry->pitch)
        found.allocation = (struct td_known_rows){.row_bytes = entry->row_bytes,
                                                  .pitch = entry->pitch,
                                                  .rows = entry->size / entry->pitch,
                                                  .slices = 1};
    for (size_t i = 0; i < TD_JOURNAL_REGIONS; i++) {
        const struct td_noted_rows *noted = &entry->regions.with_rows[i];
        if (noted->start == address)
            *(noted->channels ? &found.texture : &found.copied) = known_rows(noted);
        if (entry->regions.flat[i].start == address)
            found.copied_bytes = entry->regions.flat[i].size;
    }
    return found;
}

struct td_recorded_memory td_recorded_memory_at(struct td_target *target, uint64_t address)
{
    struct td_entry entry;
    return td_live_allocation(td_target_journal(target), address, &entry)
               ? td_recorded_memory_of(&entry, address)
               : (struct td_recorded_memory){0};
}
