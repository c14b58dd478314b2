/*
 * The recorder's side of a `--kernel` watch (../watch.h): it counts the launches, remembers which
 * kernels the debugger wants, and stops for it. Any other launch costs no stop.
 */
#include "recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert((size_t)TD_TALLY_TEXT >= TD_JOURNAL_TEXT, "every name must fit in the tally");

__attribute__((visibility("default"))) volatile struct td_watch texdump_watch;
static struct td_tally private_tally;
__attribute__((visibility("default"))) struct td_tally *texdump_tally = &private_tally;

static _Atomic uint64_t followed_token;

/* For each place in the tally, this has its name and what the debugger has said of that. */
static struct {
    uint32_t name;
    bool is_wanted;
    uint64_t round;
} choices[TD_TALLY_PLACES];

/*
 * The debugger has a breakpoint here, which runs KernelBreakpoint._offered in
 * debugger/watch/launches.py.
 */
__attribute__((visibility("default"), noinline)) void texdump_launch(struct td_offer *offer);
void texdump_launch(struct td_offer *offer)
{
    __asm__ volatile("" : : "r"(offer) : "memory");
}

uint32_t td_offer(struct td_offer *offer, enum td_stage stage)
{
    /* Through this pointer, the compiler cannot leave the call out or change its argument. */
    __typeof__(texdump_launch) *volatile stop = texdump_launch;
    int error = errno;
    offer->stage = stage;
    offer->reply = 0;
    stop(offer);
    errno = error;
    return offer->reply;
}

CUresult td_offer_result(struct td_offer *offer, CUresult result)
{
    offer->result = result;
    if (offer->reply & TD_REPLY_YES)
        td_offer(offer, TD_STAGE_AFTER);
    return result;
}

/*
 * Maps the debugger's file, or gives NULL. In a container its path may name something else, which
 * the token shows.
 */
static struct td_tally *map_shared_tally(uint64_t token)
{
    long file = syscall(SYS_openat, AT_FDCWD, texdump_watch.tally_path,
                        O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return NULL;
    uint64_t found = 0;
    void *shared = MAP_FAILED;
    if (syscall(SYS_pread64, file, &found, sizeof found, 0L) > 0 && found == token)
        shared = (void *)syscall(SYS_mmap, NULL, sizeof *texdump_tally, PROT_READ | PROT_WRITE,
                                 MAP_SHARED, file, 0L);
    syscall(SYS_close, file);
    return shared == MAP_FAILED ? NULL : shared;
}

static void move_tally(struct td_tally *to)
{
    if (to == texdump_tally)
        return;
    memcpy(to->launches, texdump_tally->launches,
           (texdump_tally->head.last_place + 1) * sizeof *to->launches);
    memcpy(to->symbols, texdump_tally->symbols, texdump_tally->head.text_bytes);
    to->head = texdump_tally->head;
    to->head.is_shared = to != &private_tally;
    if (texdump_tally != &private_tally)
        munmap(texdump_tally, sizeof *texdump_tally);
    texdump_tally = to;
}

void td_notice_watch(void)
{
    uint64_t token = texdump_watch.token;
    if (token == followed_token)
        return;
    int error = errno;
    td_lock();
    if (token != followed_token) {
        struct td_tally *shared = map_shared_tally(token);
        move_tally(shared ? shared : &private_tally);
        /* The waits so far have not been followed. */
        td_finish_all();
        followed_token = token;
    }
    td_unlock();
    errno = error;
}

bool td_watch_has_begun(void)
{
    return followed_token;
}

uint32_t td_tally_place(uint32_t name)
{
    uint32_t place = 0;
    while (place <= texdump_tally->head.last_place && choices[place].name != name)
        place++;
    if (place <= texdump_tally->head.last_place)
        return place;
    const char *symbol = texdump_journal.text + name;
    size_t bytes = strlen(symbol) + 1;
    memcpy(texdump_tally->symbols + texdump_tally->head.text_bytes, symbol, bytes);
    texdump_tally->head.text_bytes += bytes;
    choices[place].name = name;
    return texdump_tally->head.last_place = place;
}

uint64_t td_next_launch(void)
{
    return texdump_tally->head.launches;
}

uint64_t td_count_launch(uint32_t place)
{
    texdump_tally->launches[place]++;
    return texdump_tally->head.launches++;
}

void td_note_unseen(uint32_t unseen)
{
    if (texdump_watch.round)
        texdump_tally->head.unseen |= unseen;
}

__attribute__((noinline)) static bool ask_whether_wanted(uint32_t place, uint64_t round)
{
    uint32_t reply = td_offer(&(struct td_offer){.name = choices[place].name}, TD_STAGE_CHOOSE);
    td_lock();
    choices[place].is_wanted = reply & TD_REPLY_YES;
    choices[place].round = reply ? round : 0;
    td_unlock();
    return reply & TD_REPLY_YES;
}

bool td_is_wanted(uint32_t place)
{
    uint64_t round = texdump_watch.round;
    if (!round || !place)
        return round;
    td_lock();
    bool is_chosen = choices[place].round == round, is_wanted = choices[place].is_wanted;
    td_unlock();
    return is_chosen ? is_wanted : ask_whether_wanted(place, round);
}

bool td_skips(uint32_t launches)
{
    td_lock();
    bool skips = texdump_tally->head.skipped + launches <= texdump_watch.skip_until;
    texdump_tally->head.skipped += skips ? launches : 0;
    td_unlock();
    return skips;
}

bool td_must_offer(uint32_t place)
{
    /* Only the debugger can tell whether a kernel with no name is among those to be skipped. */
    return td_is_wanted(place) && !(place && td_skips(1));
}

bool td_is_captured(const struct td_queue *queue)
{
    /* The legacy stream is never captured, and asking about it fails during another's capture. */
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (texdump_journal.head.may_be_capturing && queue->stream > (uintptr_t)CU_STREAM_LEGACY)
        td_driver.cuStreamIsCapturing((CUstream)queue->stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}
