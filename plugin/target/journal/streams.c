/* This file reads the journal's list of streams, which stands in for a wait for a whole context. */
#include "arithmetic.h"
#include "reader.h"
#include "target/records/records.h"

_Static_assert(TD_LISTED_STREAMS <= TD_MOST_LISTED_STREAMS, "every stream has to fit");

bool td_journal_has_streams(struct td_journal_reader *journal)
{
    return td_journal_head(journal) && journal->head.streams;
}

const char *td_journal_streams(struct td_journal_reader *journal, uint64_t context,
                               struct td_streams *streams)
{
    static const char unlisted[] = "the recorder could not list them all";
    struct td_stream_list list;
    streams->count = 0;
    streams->complete = false;
    /* A partial recording may have missed a context's end, and so have streams that are gone. */
    if (!td_journal_has_streams(journal) || journal->head.state != TD_RECORDER_COMPLETE ||
        !td_succeeded(td_read(&journal->program->host, journal->head.streams, &list, sizeof list)))
        return unlisted;
    const char *lacking = list.lacks_some ? unlisted : NULL;
    for (uint32_t i = 0; i < td_min(list.count, TD_LISTED_STREAMS); i++) {
        if (list.items[i].context == context && list.items[i].handle)
            streams->non_blocking[streams->count++] = list.items[i].handle;
        else if (list.items[i].context == context)
            lacking = "the program has destroyed a stream whose work may be unfinished; stop "
                      "after its next cudaDeviceSynchronize";
    }
    streams->complete = !lacking;
    return lacking;
}
