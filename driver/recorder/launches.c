/*
 * Finds what each launch is given. The recorder has no types, so every aligned word of the
 * arguments that equals a handle, or lies in an allocation, is presumed to be a use of it
 * (verdicts.h).
 */
#include "verdicts.h"

#include <sys/mman.h>

/* These size the cache of kernels, and the pool of their parameters. A full pool empties both. */
#define KERNELS 4096
#define PARAMETERS 0x10000
/* CUDA allows a kernel 32,764 bytes of arguments. */
#define MOST_USES (0x8000 / TD_WORD_BYTES)

struct kernel {
    CUfunction function;
    uint32_t name;
    uint32_t first, count; /* in `parameters` */
    bool known;            /* all of its parameters are known */
    bool was_identified;   /* the debugger of a watch has said what it knows of it */
    uint32_t place;        /* in the tally */
};

static struct kernel kernels[KERNELS];
static struct td_parameter parameters[PARAMETERS];
static uint32_t parameters_used, turn;

void td_forget_kernels(void)
{
    for (size_t i = 0; i < KERNELS; i++)
        if (kernels[i].function)
            kernels[i].function = NULL;
    parameters_used = 0;
}

/*
 * Asks the driver for a kernel's name and parameters. A launch takes a CUfunction or a CUkernel,
 * and the driver says only by failing which it is and how many parameters it has. cuda-gdb would
 * report those failures as the program's, so under it nothing is asked.
 */
static struct kernel learn(CUfunction function, struct td_parameter *found, uint32_t room,
                           const char **name)
{
    struct kernel kernel = {.function = function};
    if (!td_driver.cuFuncGetParamInfo || !function || td_debugger_library.segments)
        return kernel;
    bool in_library = td_driver.cuFuncGetName(name, function) != CUDA_SUCCESS;
    if (in_library && (!td_driver.cuKernelGetName ||
                       td_driver.cuKernelGetName(name, (CUkernel)function) != CUDA_SUCCESS))
        return kernel;
    for (size_t offset = 0, size = 0; kernel.count < room; kernel.count++) {
        CUresult result =
            in_library
                ? td_driver.cuKernelGetParamInfo((CUkernel)function, kernel.count, &offset, &size)
                : td_driver.cuFuncGetParamInfo(function, kernel.count, &offset, &size);
        kernel.known = result == CUDA_ERROR_INVALID_VALUE;
        if (result != CUDA_SUCCESS)
            break;
        found[kernel.count] = (struct td_parameter){.offset = offset, .size = size};
    }
    return kernel;
}

uint32_t td_current_architecture(void)
{
    CUdevice device = 0;
    int major = 0, minor = 0;
    if (td_driver.cuCtxGetDevice(&device) ||
        td_driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                       device) ||
        td_driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                       device))
        return 0;
    return major * 10 + minor;
}

/*
 * An old driver does not tell a kernel's parameters, and only the plugin can read them from its
 * image. So under `texdump check` the debugger is asked, once for each kernel. The question has a
 * frame of its own, which other launches do not need.
 */
__attribute__((noinline)) static void ask_once(CUfunction function)
{
    td_lock();
    const struct td_code_entry *code = td_code_find((uintptr_t)function);
    bool is_new = code && !code->was_answered;
    td_unlock();
    if (!is_new)
        return;
    struct td_kernel_question question = {.function = (uintptr_t)function,
                                          .architecture = td_current_architecture()};
    td_ask_debugger(&question);
    td_lock();
    td_keep_answer(&question);
    td_unlock();
}

/* Takes what an old driver has not told from the table of code. This needs the lock. */
static void recall(struct kernel *kernel, struct td_parameter *found, const char **name)
{
    const struct td_code_entry *code = td_code_find((uintptr_t)kernel->function);
    if (!code || !code->symbol)
        return;
    const struct td_parameter *places = (const struct td_parameter *)code->parameters;
    *name = (const char *)code->symbol;
    kernel->known = places;
    kernel->count = places ? code->parameter_count : 0;
    for (uint32_t i = 0; i < kernel->count; i++)
        found[i] = (struct td_parameter){.offset = places[i].offset, .size = places[i].size};
}

/* Puts a kernel in its place in the cache. This needs the lock. */
static void keep(struct kernel *kept, struct kernel kernel, const struct td_parameter *found,
                 const char *name)
{
    if (parameters_used + kernel.count > PARAMETERS)
        td_forget_kernels();
    kernel.name = *name ? td_text_add(name) : 0;
    kernel.place = td_tally_place(kernel.name);
    kernel.first = parameters_used;
    for (uint32_t i = 0; i < kernel.count; i++)
        parameters[parameters_used++] = found[i];
    *kept = kernel;
}

/*
 * Finds a kernel in the cache, or adds it. It is called without the lock, and returns holding it.
 */
static struct kernel *kernel_of(CUfunction function)
{
    struct kernel *kept = &kernels[td_hash((uintptr_t)function, KERNELS / 2) * 2];
    td_lock();
    /* A kernel has two possible places. If others have both, they are replaced by turns. */
    kept += kept[1].function == function ||
            (kept->function && kept->function != function && (!kept[1].function || turn++ % 2));
    if (kept->function == function)
        return kept;
    td_unlock();
    struct td_parameter found[TD_MOST_RECORDED_PARAMETERS];
    const char *name = "";
    struct kernel kernel = learn(function, found, TD_COUNT(found), &name);
    if (texdump_journal.head.code && texdump_journal.head.checking)
        ask_once(function);
    td_lock();
    if (texdump_journal.head.code)
        recall(&kernel, found, &name);
    keep(kept, kernel, found, name);
    return kept;
}

/*
 * Has the debugger of a watch tell a kernel's symbol and parameters, which the recorder cannot ask
 * for under cuda-gdb or with an old driver.
 */
__attribute__((noinline)) static void identify(CUfunction function)
{
    struct {
        struct td_signature signature;
        struct td_parameter found[TD_MOST_PARAMETERS];
    } *room = td_map_memory(sizeof *room);
    if (!room)
        return;
    const struct td_signature *told = &room->signature;
    struct td_offer offer = {.launch.function = (uintptr_t)function, .signature = (uintptr_t)told};
    uint32_t reply = td_offer(&offer, TD_STAGE_IDENTIFY);
    struct kernel *kept = kernel_of(function);
    if (reply & TD_REPLY_YES) {
        struct kernel kernel = {.function = function,
                                .count = td_min(told->count, TD_MOST_RECORDED_PARAMETERS),
                                .known = told->count <= TD_MOST_RECORDED_PARAMETERS};
        for (uint32_t i = 0; i < kernel.count; i++)
            room->found[i] = (struct td_parameter){.offset = told->parameters[i].offset,
                                                   .size = told->parameters[i].size};
        keep(kept, kernel, room->found, told->symbol);
    }
    kept->was_identified = reply;
    td_unlock();
    munmap(room, sizeof *room);
}

/* Does as kernel_of, and has an enabled watch make up for a missing name, or missing parameters. */
static const struct kernel *watched_kernel_of(CUfunction function, bool needs_parameters)
{
    const struct kernel *kernel = kernel_of(function);
    bool is_complete = needs_parameters ? kernel->known : kernel->name != 0;
    if (is_complete || kernel->was_identified || !texdump_watch.round || !function)
        return kernel;
    td_unlock();
    identify(function);
    return kernel_of(function);
}

void td_look_up_kernel(CUfunction function, struct td_kernel_facts *facts)
{
    const struct kernel *kernel = watched_kernel_of(function, true);
    facts->name = kernel->name;
    facts->place = kernel->place;
    facts->has_parameters = kernel->known;
    facts->count = kernel->count;
    for (uint32_t i = 0; i < kernel->count; i++) {
        const struct td_parameter *each = &parameters[kernel->first + i];
        facts->parameters[i] = (struct td_parameter){each->offset, each->size};
    }
    td_unlock();
}

static uint64_t read_own_word(const void *context, uint64_t address)
{
    (void)context;
    uint64_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

const struct td_word_reader td_own_memory = {read_own_word, NULL};

/*
 * These are the current launch's uses of objects that the journal knows. They are too many for the
 * stack of one of the program's threads, so there is one list, which the lock guards.
 */
static struct {
    struct td_use uses[MOST_USES];
    struct td_entry *entries[MOST_USES];
    bool is_member[MOST_USES];
    uint32_t count;
} given;

/*
 * Fills `given`. A count or a seed may happen to equal a handle, and shows what it is when it takes
 * another value. `event` is NULL for a graph's node, which is not being launched yet.
 */
static void find_given(const struct td_launch *launch, const struct kernel *kernel,
                       uint64_t context, const struct td_event *event)
{
    given.count = 0;
    for (uint32_t position = 0; position < kernel->count; position++) {
        struct td_parameter place = parameters[kernel->first + position];
        uint32_t first = given.count;
        if (place.offset % TD_WORD_BYTES || place.size < TD_WORD_BYTES ||
            first + place.size / TD_WORD_BYTES > MOST_USES)
            continue;
        uint64_t address = td_argument_address(launch, position, place, &td_own_memory);
        if (!address)
            continue;
        struct td_argument argument = {.bytes = (const char *)address, .size = place.size};
        uint32_t end = first + td_find_uses(&argument, position, given.uses + first);
        for (uint32_t i = first; i < end; i++) {
            struct td_use use = given.uses[i];
            given.uses[given.count] = use;
            given.entries[given.count] = td_entry_find(use.object, use.value, context);
            given.is_member[given.count] = place.size > TD_WORD_BYTES;
            given.count += given.entries[given.count] != NULL;
        }
        if (event && place.size == TD_WORD_BYTES && given.count == first &&
            read_own_word(NULL, address)) {
            struct td_event number = *event;
            number.parameter = position;
            td_note_number(&number);
        }
    }
}

static struct td_event event_of_use(struct td_event launch, uint32_t index)
{
    const struct td_use *use = &given.uses[index];
    launch.parameter = use->argument;
    launch.offset = use->offset;
    launch.address = use->object == TD_OBJECT_POINTER ? use->value : 0;
    launch.is_member = given.is_member[index];
    launch.grounds = td_grounds_of(&launch);
    return launch;
}

/*
 * A texture is judged by the writes before its launch, so it comes before that launch's own. One
 * with mip levels comes after them, since the launch may be making its next level.
 */
enum turn {
    TURN_OF_TEXTURES,
    TURN_OF_WRITES,
    TURN_OF_CHAINS,
    TURNS,
};

static enum turn turn_of(const struct td_entry *entry)
{
    if (entry->object != TD_OBJECT_TEXTURE)
        return TURN_OF_WRITES;
    return td_has_levels(entry) ? TURN_OF_CHAINS : TURN_OF_TEXTURES;
}

static void presume_uses(const struct td_event *launch, bool is_captured)
{
    for (enum turn now = TURN_OF_TEXTURES; now < TURNS; now++)
        for (uint32_t i = 0; i < given.count; i++)
            if (turn_of(given.entries[i]) == now)
                (is_captured ? td_note_given : td_presume_use)(given.entries[i],
                                                               event_of_use(*launch, i));
}

/* Lists for a watch the textures in `given` whose last write is not ordered before the launch. */
static void find_races(const struct td_event *launch, struct td_noted_launch *noted)
{
    for (uint32_t i = 0; i < given.count && noted->race_count < TD_MOST_RACES; i++) {
        struct td_entry *texture = given.entries[i];
        const struct td_entry *memory =
            texture->object == TD_OBJECT_TEXTURE ? td_memory_of(texture) : NULL;
        struct td_event use = event_of_use(*launch, i);
        if (memory && use.grounds != TD_GROUNDS_NUMBER && !texture->destroyed.serial &&
            !memory->destroyed.serial && td_touches(&memory->written, td_range_of(texture)) &&
            !td_comes_before(&memory->written, launch))
            noted->races[noted->race_count++] =
                (struct td_race){texture->key, use, memory->written, texture->created};
    }
}

static struct td_interest interest_in(const struct td_launch *launch, bool is_suspect)
{
    struct td_interest interest = {is_suspect ? TD_WISH_SUSPECT : TD_WISH_NONE, 0};
    for (size_t axis = 0; axis < TD_COUNT(launch->grid); axis++)
        interest.reach = td_mix(td_mix(interest.reach, launch->grid[axis]), launch->block[axis]);
    for (uint32_t i = 0; i < given.count; i++) {
        interest.reach =
            td_mix(td_mix(interest.reach, given.entries[i]->created.serial), given.uses[i].value);
        if (td_holds_texels(given.entries[i]))
            interest.wish = td_max(interest.wish, TD_WISH_RELATED);
    }
    return interest;
}

void td_note_launch(const struct td_launch *launch, const struct td_queue *queue,
                    struct td_event *event, struct td_noted_launch *noted)
{
    struct td_journal_head *head = &texdump_journal.head;
    noted->is_captured = td_is_captured(queue);
    const struct kernel *kernel = watched_kernel_of((CUfunction)launch->function, false);
    event->serial = ++head->serial;
    event->kernel = kernel->name;
    td_enqueue(queue, event);
    td_note_work(queue->context);
    td_begin_launch(event, noted->is_captured ? TD_LAUNCHED_INTO_CAPTURE : TD_LAUNCHED_KERNEL);
    find_given(launch, kernel, queue->context, event);
    noted->place = kernel->place;
    noted->index = noted->is_captured ? 0 : td_count_launch(kernel->place);
    noted->race_count = 0;
    if (texdump_watch.round)
        find_races(event, noted);
    presume_uses(event, noted->is_captured);
    if (head->checking && !noted->is_captured) {
        bool is_suspect = td_presume_the_rest(event, launch->function, queue->context);
        noted->ticket = td_choose_observation(event, interest_in(launch, is_suspect));
        td_begin_ticket(event, noted->ticket);
    }
    if (!kernel->known) {
        head->opaque_launch = event->serial;
        td_note_gap(TD_GAP_ARGUMENTS);
    }
    td_unlock();
}

void td_note_node(const struct td_launch *launch, uint64_t context, struct td_node node)
{
    const struct kernel *kernel = kernel_of((CUfunction)launch->function);
    struct td_event event = {.kernel = kernel->name};
    find_given(launch, kernel, context, NULL);
    for (uint32_t i = 0; i < given.count; i++) {
        struct td_event use = event_of_use(event, i);
        td_keep_for_graph(node, given.entries[i], &use, launch->function);
    }
    td_keep_for_graph(node, NULL, &event, launch->function);
    if (!kernel->known) {
        td_note_unseen_writes(node.graph);
        td_note_gap(TD_GAP_ARGUMENTS);
    }
    td_unlock();
}
