/* What a launch was given: each aligned word of its arguments that is a handle or an address. */
#include "recorder.h"

#define KERNELS 4096
#define PARAMETERS 0x10000
#define LARGEST_HANDLE 0x100000

struct parameter {
    uint16_t offset, size;
    /* How often it has been a handle and some other number, and the stack of the last such launch.
     */
    uint32_t handles, numbers, number_stack;
};

struct kernel {
    CUfunction function;
    uint32_t name;
    uint32_t first, count; /* in `parameters` */
    bool known;
    uint32_t passed; /* the watch that does not want it */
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
 * The driver takes a CUfunction or a CUkernel, and says only by failing which it is and how many
 * parameters it has. cuda-gdb would report those failures as the program's.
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

/* Returns with the lock. */
static struct kernel *kernel_of(CUfunction function)
{
    struct kernel *kept = &kernels[td_hash((uintptr_t)function, KERNELS / 2) * 2];
    td_lock();
    kept += kept[1].function == function ||
            (kept->function && kept->function != function && (!kept[1].function || turn++ % 2));
    if (kept->function == function)
        return kept;
    td_unlock();
    struct parameter found[256];
    const char *name = "";
    struct kernel kernel = learn(function, found, TD_COUNT(found), &name);
    td_lock();
    if (parameters_used + kernel.count > PARAMETERS)
        td_forget_kernels();
    kernel.name = *name ? td_text_add(name) : 0;
    kernel.first = parameters_used;
    for (uint32_t i = 0; i < kernel.count; i++)
        parameters[parameters_used++] = found[i];
    *kept = kernel;
    return kept;
}

/* One pass over the arguments. */
struct pass {
    uint64_t context;
    struct td_event *event;
    bool writers;        /* it notes what a kernel can write through, or else the textures */
    struct td_node node; /* with a graph, it only keeps the handles for that graph's launches */
};

/*
 * A count or a seed passes through the handles' numbers too. It is known by having mostly been
 * something else, at this same place. Elsewhere, that was a handle which had not been set yet.
 */
static bool seems_a_number(const struct parameter *parameter, const struct td_event *launch)
{
    return parameter->numbers > parameter->handles && parameter->number_stack == launch->stack;
}

/* Returns whether the word is anything that the journal knows. */
static bool note_word(uint64_t word, const struct pass *pass)
{
    struct td_event *event = pass->event;
    bool handle = word < LARGEST_HANDLE, writers = pass->writers;
    struct td_entry *entry =
        td_entry_find(handle ? TD_OBJECT_TEXTURE : TD_OBJECT_POINTER, word, pass->context);
    if (entry && pass->node.graph)
        td_keep_for_graph(pass->node, entry, event);
    if (!entry || pass->node.graph || (entry->object != TD_OBJECT_TEXTURE) != writers)
        return entry;
    /* Its type may yet show that it is a handle, which only the debugger knows. */
    if (event->is_doubtful) {
        if (texdump_journal.head.checking)
            td_suspect_dead(entry, event);
        return true;
    }
    event->address = handle ? 0 : word;
    entry->given = *event;
    td_entry_use(entry, event);
    if (handle && texdump_journal.head.checking)
        td_suspect_given(entry);
    struct td_entry *memory = writers && !entry->destroyed.serial ? td_memory_of(entry) : NULL;
    if (memory)
        memory->written = *event;
    return true;
}

/* The arguments may come packed in one buffer. */
static const char *packed_arguments(void **extra, size_t *size)
{
    const char *buffer = NULL;
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            *size = *(const size_t *)extra[1];
    return buffer;
}

static void scan(const struct td_launch *launch, const struct kernel *kernel, struct pass pass)
{
    struct td_event *event = pass.event;
    size_t packed_size = 0;
    const char *packed = packed_arguments(launch->extra, &packed_size);
    for (uint32_t i = 0; i < kernel->count; i++) {
        struct parameter *parameter = &parameters[kernel->first + i];
        uint64_t word;
        if (!launch->parameters && (!packed || parameter->offset + parameter->size > packed_size))
            return;
        const char *bytes = launch->parameters ? launch->parameters[i] : packed + parameter->offset;
        event->parameter = i;
        for (size_t at = 0;
             bytes && parameter->offset % sizeof word == 0 && at + sizeof word <= parameter->size;
             at += sizeof word) {
            __builtin_memcpy(&word, bytes + at, sizeof word);
            event->offset = at;
            if (!word || (word >= LARGEST_HANDLE && !pass.writers))
                continue;
            event->is_doubtful = word < LARGEST_HANDLE && seems_a_number(parameter, event);
            bool is_known = note_word(word, &pass);
            /* The first pass skips large words, so each launch is counted in the second. */
            if (!pass.writers || parameter->size != sizeof word)
                continue;
            parameter->handles += is_known && parameter->handles < UINT32_MAX;
            parameter->numbers += !is_known && parameter->numbers < UINT32_MAX;
            parameter->number_stack = is_known ? parameter->number_stack : event->stack;
        }
    }
}

uint32_t td_note_launch(const struct td_launch *launch, const struct td_queue *queue,
                        struct td_event *event)
{
    struct td_journal_head *head = &texdump_journal.head;
    const struct kernel *kernel = kernel_of(launch->function);
    event->serial = ++head->serial;
    event->kernel = kernel->name;
    td_enqueue(queue, event);
    td_note_work(queue->context);
    scan(launch, kernel, (struct pass){queue->context, event, false, {0}});
    scan(launch, kernel, (struct pass){queue->context, event, true, {0}});
    head->launch_before = head->last_launch;
    head->last_launch = event->serial;
    td_tally->launches++;
    if (!kernel->known) {
        head->blind_launch = event->serial;
        td_note_gap(TD_GAP_ARGUMENTS);
    }
    uint32_t watch = kernel->passed == head->watch ? 0 : head->watch;
    td_unlock();
    return watch;
}

void td_pass_kernel(CUfunction function, uint32_t watch)
{
    kernel_of(function)->passed = watch;
    td_unlock();
}

void td_note_node(const struct td_launch *launch, uint64_t context, struct td_node node)
{
    const struct kernel *kernel = kernel_of(launch->function);
    scan(launch, kernel,
         (struct pass){context, &(struct td_event){.kernel = kernel->name}, false, node});
    if (!kernel->known)
        td_note_gap(TD_GAP_ARGUMENTS);
    td_unlock();
}
