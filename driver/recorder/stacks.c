/*
 * Takes the call stack of a recorded call. Unwinding takes microseconds, so a stack is cached with
 * the places of its return addresses: if a later call has the same ones in the same places, it has
 * the same stack.
 */
#include "recorder.h"

#include <dlfcn.h>
#include <unwind.h>

/* The cache is set-associative, by the address of the innermost frame. */
#define SETS 256
#define WAYS 8
/* A stack is not kept if this many places in a row in the journal's table have other stacks. */
#define STACK_PROBES 64
/* Python's lines can make any number of stacks, and must leave room for the others. */
#define MOST_PYTHON_STACKS (TD_JOURNAL_STACKS / 2)

struct sighting {
    uintptr_t top;                    /* the frame of td_stack_here */
    uint32_t stack;                   /* an index in the journal's stacks */
    uint32_t offsets[TD_MOST_FRAMES]; /* of each return address, from `top` */
};

static struct sighting seen[SETS][WAYS];
static uint32_t turn, python_stacks;

/* The state of one walk up the stack. */
struct climb {
    __typeof__(_Unwind_GetIP) *get_address;
    __typeof__(_Unwind_GetCFA) *get_top;
    struct td_library recorder; /* Its own frames come first, and are left out. */
    struct td_stack stack;
    struct sighting sighting;
    bool checkable; /* each return address lies just below its frame, so `matches` can find it */
    int depth;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *context)
{
    struct climb *climb = context;
    uintptr_t address = climb->get_address(frame), slot = climb->get_top(frame) - sizeof slot;
    if (!climb->depth && td_library_segment(&climb->recorder, address))
        return _URC_NO_REASON;
    int index = climb->depth++;
    if (index == TD_MOST_FRAMES || !address)
        return _URC_END_OF_STACK;
    climb->stack.frames[index] = address;
    climb->sighting.offsets[index] = slot - climb->sighting.top;
    climb->checkable &= slot - climb->sighting.top <= UINT32_MAX && *(uintptr_t *)slot == address;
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

static bool is_same(const struct td_stack *a, const struct td_stack *b)
{
    for (size_t i = 0; i < TD_MOST_FRAMES; i++)
        if (a->frames[i] != b->frames[i])
            return false;
    for (size_t i = 0; i < TD_MOST_PYTHON_FRAMES; i++)
        if (a->python[i].line != b->python[i].line || a->python[i].file != b->python[i].file ||
            a->python[i].function != b->python[i].function)
            return false;
    return true;
}

/*
 * Gives the stack's index in the journal, adding it if it is new; 0 if it is empty or has no room.
 */
static uint32_t intern(const struct td_stack *stack)
{
    bool has_python = stack->python[0].file;
    uint64_t key = 0;
    for (size_t i = 0; i < TD_MOST_FRAMES; i++)
        key = key * TD_HASH_FACTOR + stack->frames[i];
    for (size_t i = 0; i < TD_MOST_PYTHON_FRAMES; i++)
        key =
            (key * TD_HASH_FACTOR + stack->python[i].file) * TD_HASH_FACTOR + stack->python[i].line;
    uint32_t first = td_hash(key, TD_JOURNAL_STACKS);
    for (uint32_t probe = 0; *stack->frames && probe < STACK_PROBES; probe++) {
        uint32_t index = (first + probe) % (TD_JOURNAL_STACKS - 1) + 1;
        struct td_stack *kept = &texdump_journal.stacks[index];
        if (!*kept->frames) {
            if (has_python && python_stacks == MOST_PYTHON_STACKS)
                break;
            python_stacks += has_python;
            *kept = *stack;
        }
        if (is_same(kept, stack))
            return index;
    }
    return 0;
}

/*
 * Gives the stack that has these return addresses and the thread's Python frames. With no such
 * frames, or no room, it is the same stack.
 */
static uint32_t with_python_frames(uint32_t native)
{
    struct td_stack stack;
    if (!native || !td_read_python_frames(stack.python))
        return native;
    td_lock();
    for (size_t i = 0; i < TD_MOST_FRAMES; i++)
        ((volatile uint64_t *)stack.frames)[i] = texdump_journal.stacks[native].frames[i];
    uint32_t found = intern(&stack);
    td_unlock();
    return found ? found : native;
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

/* Walks up the stack. If there is a `set` of the cache, the stack is also kept there. */
static uint32_t unwind(uintptr_t top, struct sighting *set)
{
    struct climb climb = {.sighting.top = top, .checkable = true};
    __typeof__(_Unwind_Backtrace) *start;
    find_unwinder(&climb, &start);
    if (start && td_library_at((uintptr_t)visit, &climb.recorder))
        start(visit, &climb);
    td_lock();
    uint32_t found = climb.sighting.stack = intern(&climb.stack);
    if (found && climb.checkable && set)
        set[turn++ % WAYS] = climb.sighting;
    td_unlock();
    return found;
}

uint32_t td_unwound_stack(void)
{
    return with_python_frames(unwind((uintptr_t)__builtin_frame_address(0), NULL));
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
    return with_python_frames(found ? found : unwind(top, set));
}
