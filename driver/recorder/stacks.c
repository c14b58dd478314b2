/*
 * Takes the call stack of a recorded call. Unwinding takes microseconds, so a stack is cached with
 * the places of its return addresses: if a later call has the same ones in the same places, it has
 * the same stack.
 */
#include "recorder.h"

#include <dlfcn.h>
#include <unwind.h>

#define OWN_FRAMES 3 /* td_stack_here, td_intercept and a wrapper */
/* The cache is set-associative, by the address of the innermost frame. */
#define SETS 256
#define WAYS 8
/* A stack is not kept if this many places in a row in the journal's table have other stacks. */
#define STACK_PROBES 64

struct sighting {
    uintptr_t top;                    /* the frame of td_stack_here */
    uint32_t stack;                   /* an index in the journal's stacks */
    uint32_t offsets[TD_MOST_FRAMES]; /* of each return address, from `top` */
};

static struct sighting seen[SETS][WAYS];
static uint32_t turn;

/* The state of one walk up the stack. */
struct climb {
    __typeof__(_Unwind_GetIP) *get_address;
    __typeof__(_Unwind_GetCFA) *get_top;
    struct td_stack stack;
    struct sighting sighting;
    bool checkable; /* each return address lies just below its frame, so `matches` can find it */
    int depth;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *context)
{
    struct climb *climb = context;
    uintptr_t address = climb->get_address(frame), slot = climb->get_top(frame) - sizeof slot;
    int index = climb->depth++ - OWN_FRAMES;
    if (index == TD_MOST_FRAMES || !address)
        return _URC_END_OF_STACK;
    if (index >= 0) {
        climb->stack.frames[index] = address;
        climb->sighting.offsets[index] = slot - climb->sighting.top;
        climb->checkable &=
            slot - climb->sighting.top <= UINT32_MAX && *(uintptr_t *)slot == address;
    }
    return _URC_NO_REASON;
}

/* Uses the program's own unwinder, which the C library would load in the same way. */
static void find_unwinder(struct climb *climb, __typeof__(_Unwind_Backtrace) **start)
{
    static void *_Atomic functions[3];
    static const char *const names[] = {"_Unwind_GetIP", "_Unwind_GetCFA", "_Unwind_Backtrace"};
    void *library = functions[2] ? NULL : dlopen("libgcc_s.so.1", RTLD_NOW);
    for (size_t i = 0; library && i < TD_COUNT(names); i++)
        functions[i] = dlsym(library, names[i]);
    *start = (__typeof__(*start))functions[2];
    climb->get_address = (__typeof__(climb->get_address))functions[0];
    climb->get_top = (__typeof__(climb->get_top))functions[1];
}

/*
 * Gives the stack's index in the journal, adding it if it is new; 0 if it is empty or has no room.
 */
static uint32_t intern(const struct td_stack *stack)
{
    uint64_t key = 0;
    for (size_t i = 0; i < TD_MOST_FRAMES; i++)
        key = key * TD_HASH_FACTOR + stack->frames[i];
    uint32_t first = td_hash(key, TD_JOURNAL_STACKS);
    for (uint32_t probe = 0; *stack->frames && probe < STACK_PROBES; probe++) {
        uint32_t index = (first + probe) % (TD_JOURNAL_STACKS - 1) + 1;
        struct td_stack *kept = &texdump_journal.stacks[index];
        size_t same = 0;
        if (!*kept->frames)
            *kept = *stack;
        while (same < TD_MOST_FRAMES && kept->frames[same] == stack->frames[same])
            same++;
        if (same == TD_MOST_FRAMES)
            return index;
    }
    return 0;
}

/*
 * The frames are compared from the innermost. Each one that matches shows that the next is still on
 * the stack, and so is safe to read.
 */
static bool matches(const struct sighting *sighting, uintptr_t top)
{
    const uint64_t *frames = texdump_journal.stacks[sighting->stack].frames;
    for (size_t i = 0; sighting->top == top && i < TD_MOST_FRAMES && frames[i]; i++)
        if (*(const uintptr_t *)(top + sighting->offsets[i]) != frames[i])
            return false;
    return sighting->top == top;
}

__attribute__((noinline)) uint32_t td_stack_here(void)
{
    uintptr_t top = (uintptr_t)__builtin_frame_address(0);
    struct sighting *set = seen[td_hash(top, SETS)];
    uint32_t found = 0;
    td_lock();
    for (size_t way = 0; way < WAYS && !found; way++)
        found = matches(&set[way], top) ? set[way].stack : 0;
    td_unlock();
    if (found)
        return found;

    struct climb climb = {.sighting.top = top, .checkable = true};
    __typeof__(_Unwind_Backtrace) *start;
    find_unwinder(&climb, &start);
    if (start)
        start(visit, &climb);
    td_lock();
    found = climb.sighting.stack = intern(&climb.stack);
    if (found && climb.checkable)
        set[turn++ % WAYS] = climb.sighting;
    td_unlock();
    return found;
}
