/* Chooses the launches that `texdump check` observes. */
#include "recorder.h"

uint32_t td_choose_observation(const struct td_event *launch, struct td_interest interest)
{
    (void)launch, (void)interest;
    return 0;
}

void td_note_change(const struct td_entry *entry)
{
    (void)entry;
}
