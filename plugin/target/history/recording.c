/*
 * This file gives the state of the recording as a whole, and the names and stacks that its events
 * refer to.
 */
#include "arithmetic.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"

#include <stdio.h>
#include <string.h>

#define TEXT_BYTES 4096 /* A longer name is cut short. */

/* Describes another version's recording. A journal that names no release is from 0.1.0. */
static struct td_recording other_versions_recording(const struct td_journal_head *head)
{
    struct td_recording recording = {0};
    bool is_named = *head->release >= '0' && *head->release <= '9';
    snprintf(recording.made_by, sizeof recording.made_by, "%.*s (build %08x)",
             (int)sizeof head->release, is_named ? head->release : "0.1.0", head->version);
    return recording;
}

struct td_recording td_recording_of(struct td_target *target)
{
    struct td_journal_reader *journal = td_target_journal(target);
    const struct td_journal_head *head = td_journal_head(journal);
    if (journal->is_other_version)
        return other_versions_recording(&journal->head);
    if (!head)
        return (struct td_recording){
            .dormant = td_region_named(journal->program, "libtexdump_preload.so") != NULL};
    return (struct td_recording){.present = true,
                                 .partial = head->state == TD_RECORDER_PARTIAL,
                                 .lacks_arguments = head->opaque_launch,
                                 .has_ended = head->has_ended,
                                 .has_optix = td_region_named(journal->program, "libnvoptix.so"),
                                 .incidents = td_min(head->incidents, TD_MOST_INCIDENTS),
                                 .revisions = head->revisions};
}

const char *td_recorded_text(struct td_target *target, uint32_t offset)
{
    struct td_journal_reader *journal = td_target_journal(target);
    static _Thread_local char text[TEXT_BYTES];
    memset(text, 0, sizeof text);
    if (td_journal_head(journal) && offset < TD_JOURNAL_TEXT)
        td_journal_read(journal, offsetof(struct td_journal, text) + offset, text,
                        td_min(sizeof text - 1, TD_JOURNAL_TEXT - offset));
    return text;
}

struct td_stack td_recorded_stack(struct td_target *target, uint32_t index)
{
    struct td_journal_reader *journal = td_target_journal(target);
    struct td_stack stack = {0};
    if (td_journal_head(journal) && index < TD_JOURNAL_STACKS)
        td_journal_read(journal, offsetof(struct td_journal, stacks) + index * sizeof stack, &stack,
                        sizeof stack);
    return stack;
}

struct td_writes td_writes_of(struct td_target *target, const struct td_description *texture)
{
    return target ? td_journal_writes(td_target_journal(target), texture) : (struct td_writes){0};
}

struct td_error *td_check_begin(struct td_target *target, uint64_t *trap)
{
    struct td_journal_reader *journal = td_target_journal(target);
    if (!td_journal_head(journal))
        return td_error_create(TD_ERROR_INPUT, "the program has no recorder of this version");
    *trap = td_recorder_symbol(journal, "texdump_trap");
    return td_journal_set(journal, offsetof(struct td_journal_head, checking), true);
}
