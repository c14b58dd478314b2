/*
 * Notes what each launch was given. The recorder has no types, so every aligned word of the
 * arguments that equals a handle, or lies in an allocation, counts as a use of it. The debugger
 * later drops those that the kernel's declaration rules out.
 */
#include "recorder.h"

#include <sys/mman.h>

/* These size the cache of kernels, and the pool of their parameters. A full pool empties both. */
#define KERNELS 4096
#define PARAMETERS 0x10000
/* CUDA allows a kernel 32,764 bytes of arguments. */
#define MOST_USES (0x8000 / TD_WORD_BYTES)

struct parameter {
    uint16_t offset, size;
    /* These count the launches in which it named a known object, and some other number. */
    uint32_t handles, numbers;
    uint32_t number_stack; /* The place of the last launch in which it was such a number. */
};

struct kernel {
    CUfunction function;
    uint32_t name;
    uint32_t first, count; /* in `parameters` */
    bool known;            /* all of its parameters are known */
    bool was_identified;   /* the debugger of a watch has said what it knows of it */
    uint32_t place;        /* in the tally */
};

static struct kernel kernels[KERNELS];
static struct parameter parameters[PARAMETERS];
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
static struct kernel learn(CUfunction function, struct parameter *found, uint32_t room,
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
        found[kernel.count] = (struct parameter){.offset = offset, .size = size};
    }
    return kernel;
}

/* Gives the architecture of the thread's GPU, or 0. */
static uint32_t current_architecture(void)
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
                                          .architecture = current_architecture()};
    td_ask_debugger(&question);
    td_lock();
    td_keep_answer(&question);
    td_unlock();
}

/* Takes what an old driver has not told from the table of code. This needs the lock. */
static void recall(struct kernel *kernel, struct parameter *found, const char **name)
{
    const struct td_code_entry *code = td_code_find((uintptr_t)kernel->function);
    if (!code || !code->symbol)
        return;
    const struct td_parameter *places = (const struct td_parameter *)code->parameters;
    *name = (const char *)code->symbol;
    kernel->known = places;
    kernel->count = places ? code->parameter_count : 0;
    for (uint32_t i = 0; i < kernel->count; i++)
        found[i] = (struct parameter){.offset = places[i].offset, .size = places[i].size};
}

/* Puts a kernel in its place in the cache. This needs the lock. */
static void keep(struct kernel *kept, struct kernel kernel, const struct parameter *found,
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
    struct parameter found[TD_MOST_RECORDED_PARAMETERS];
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
        struct parameter found[TD_MOST_PARAMETERS];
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
            room->found[i] = (struct parameter){.offset = told->parameters[i].offset,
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
        const struct parameter *each = &parameters[kernel->first + i];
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
    bool is_doubtful[MOST_USES];
    uint32_t count;
} given;

/*
 * A count or a seed may happen to equal a live handle. A parameter is taken for such a number if it
 * has mostly held other values, and last did so at this same place in the program. If that was
 * elsewhere, the other value was a handle which had not been set yet.
 */
static bool seems_a_number(const struct parameter *parameter, const struct td_event *launch)
{
    return parameter->numbers > parameter->handles && parameter->number_stack == launch->stack;
}

/* Keeps the counts for seems_a_number. `word` is the whole of an argument. */
static void count_value(struct parameter *parameter, uint64_t word, bool is_known,
                        const struct td_event *launch)
{
    if (is_known) {
        parameter->handles += parameter->handles < UINT32_MAX;
    } else if (word) {
        parameter->numbers += parameter->numbers < UINT32_MAX;
        parameter->number_stack = launch->stack;
    }
}

/* Fills `given`. `event` is NULL for a graph's node, which is not being launched yet. */
static void find_given(const struct td_launch *launch, const struct kernel *kernel,
                       uint64_t context, const struct td_event *event)
{
    given.count = 0;
    for (uint32_t position = 0; position < kernel->count; position++) {
        struct parameter *parameter = &parameters[kernel->first + position];
        struct td_parameter place = {parameter->offset, parameter->size};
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
            given.is_doubtful[given.count] =
                event && use.object == TD_OBJECT_TEXTURE && seems_a_number(parameter, event);
            given.count += given.entries[given.count] != NULL;
        }
        if (event && place.size == TD_WORD_BYTES)
            count_value(parameter, read_own_word(NULL, address), given.count > first, event);
    }
}

static struct td_event event_of_use(struct td_event launch, uint32_t index)
{
    const struct td_use *use = &given.uses[index];
    launch.parameter = use->argument;
    launch.offset = use->offset;
    launch.address = use->object == TD_OBJECT_POINTER ? use->value : 0;
    launch.is_doubtful = given.is_doubtful[index];
    return launch;
}

static void note_use(struct td_entry *entry, const struct td_event *event)
{
    bool checking = texdump_journal.head.checking;
    /* The parameter's type may yet show that it is a handle, which only the debugger knows. */
    if (event->is_doubtful) {
        if (checking)
            td_suspect_dead(entry, event);
        return;
    }
    entry->given = *event;
    td_entry_use(entry, event);
    if (checking && entry->object != TD_OBJECT_POINTER)
        td_suspect_given(entry);
    bool may_write = entry->object != TD_OBJECT_TEXTURE && !entry->destroyed.serial;
    struct td_entry *memory = may_write ? td_memory_of(entry) : NULL;
    if (memory)
        memory->written = *event;
}

/* Notes either the textures in `given`, or everything else in it. */
static void note_uses(const struct td_event *launch, bool textures)
{
    for (uint32_t i = 0; i < given.count; i++)
        if ((given.entries[i]->object == TD_OBJECT_TEXTURE) == textures) {
            struct td_event event = event_of_use(*launch, i);
            note_use(given.entries[i], &event);
        }
}

/* Lists the textures in `given` for which `texdump check` would suspect a race. */
static void find_races(const struct td_event *launch, struct td_noted_launch *noted)
{
    for (uint32_t i = 0; i < given.count && noted->race_count < TD_MOST_RACES; i++) {
        struct td_entry *texture = given.entries[i];
        const struct td_entry *memory =
            texture->object == TD_OBJECT_TEXTURE ? td_memory_of(texture) : NULL;
        if (memory && !given.is_doubtful[i] && !texture->destroyed.serial &&
            !memory->destroyed.serial && td_is_unordered(memory, td_range_of(texture), launch))
            noted->races[noted->race_count++] = (struct td_race){
                texture->key, event_of_use(*launch, i), memory->written, texture->created};
    }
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
    find_given(launch, kernel, queue->context, event);
    noted->place = kernel->place;
    noted->index = noted->is_captured ? 0 : td_count_launch(kernel->place);
    noted->race_count = 0;
    if (texdump_watch.round)
        find_races(event, noted);
    /* Textures are judged by the writes before this launch, so they come before its own. */
    note_uses(event, true);
    note_uses(event, false);
    head->launch_before = head->last_launch;
    head->last_launch = event->serial;
    td_counters->launches++;
    if (!kernel->known) {
        head->opaque_launch = event->serial;
        td_note_gap(TD_GAP_ARGUMENTS);
    }
    td_unlock();
}

void td_note_node(const struct td_launch *launch, uint64_t context, struct td_node node)
{
    const struct kernel *kernel = kernel_of((CUfunction)launch->function);
    find_given(launch, kernel, context, NULL);
    for (uint32_t i = 0; i < given.count; i++) {
        struct td_event event = event_of_use((struct td_event){.kernel = kernel->name}, i);
        if (given.uses[i].object == TD_OBJECT_TEXTURE)
            td_keep_for_graph(node, given.entries[i], &event);
    }
    if (!kernel->known)
        td_note_gap(TD_GAP_ARGUMENTS);
    td_unlock();
}
