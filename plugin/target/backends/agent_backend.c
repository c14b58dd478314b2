/*
 * This backend asks the driver, through the agent. By the time that one of its `answer` functions
 * is called, td_target_ask has connected the link.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "internal.h"

/*
 * No call says which handles are live, and each wrong guess costs a microsecond or two. Numbers are
 * reused, so handle N means that N objects once existed together, each taking at least this much of
 * the heap. The process's peak memory therefore bounds the handles to try. Measured with driver
 * 580, a texture takes 1,260 bytes and a surface 1,005.
 */
#define OBJECT_BYTES 768
#define HANDLES_PER_CALL 65536 /* the most that one request tries */
#define WIDEST_GAP 256     /* Trying this many dead handles is cheaper than making another call. */
#define STALL_SECONDS 0.05 /* the wait for a copy, where the debugger can read instead */

static struct td_error *list_range(struct td_target *target, const struct td_question *question,
                                   uint32_t cursor, uint32_t limit)
{
    const struct td_mailbox *mailbox = &target->link.mailbox;
    TD_AUTO_FREE struct td_description *found = malloc(TD_SCRATCH_BYTES);
    if (!found)
        return td_error_no_memory();
    while (cursor < limit) {
        struct td_request request = {.operation = TD_OP_LIST,
                                     .context = question->context,
                                     .cursor = cursor,
                                     .limit = td_min(limit, cursor + HANDLES_PER_CALL)};
        TD_TRY(td_link_send(&target->link, &request));
        uint32_t count = td_min(request.count, TD_SCRATCH_BYTES / sizeof *found);
        TD_TRY(td_read(&mailbox->space, td_mailbox_scratch(mailbox), found, count * sizeof *found));
        TD_TRY(td_list_add(question->answer, found, count));
        cursor = request.cursor;
    }
    return NULL;
}

static struct td_error *list_handles(struct td_target *target, const struct td_question *question,
                                     const uint32_t *handles, uint32_t count)
{
    for (uint32_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && handles[last + 1] - handles[last] <= WIDEST_GAP)
            last++;
        TD_TRY(list_range(target, question, handles[first], handles[last] + 1));
    }
    return NULL;
}

static struct td_error *list(struct td_target *target, const struct td_question *question)
{
    TD_AUTO_FREE uint32_t *handles = NULL;
    uint32_t count = 0;
    /* Where the records are known, they spare us trying every number. */
    if (td_records_know(&target->records, TD_PROFILE_HANDLES) &&
        td_succeeded(td_records_handles(&target->records, question->context, &handles, &count)))
        return list_handles(target, question, handles, count);
    const struct td_program *program = &target->program;
    uint64_t peak = td_is_traced(program) ? td_process_peak_bytes(program->stop->pid) : 0;
    return list_range(target, question, 1,
                      peak ? td_min(peak / OBJECT_BYTES, TD_HANDLE_LIMIT) : TD_HANDLE_LIMIT);
}

static struct td_error *describe(struct td_target *target, const struct td_question *question)
{
    struct td_request request = {
        .operation = TD_OP_DESCRIBE, .context = question->context, .texture = *question->texture};
    TD_TRY(td_link_send(&target->link, &request));
    *question->texture = request.texture;
    return NULL;
}

static struct td_error *read_loan(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                  uint64_t row_bytes, uint64_t rows, void *buffer)
{
    const struct td_loan *loan = (struct td_loan *)memory;
    for (uint64_t row = 0; row < rows; row++)
        TD_TRY(td_read(loan->host, loan->address + offset + row * pitch,
                       (char *)buffer + row * row_bytes, row_bytes));
    return NULL;
}

static void end_loan(struct td_memory *memory)
{
    ((struct td_loan *)memory)->address = 0;
}

/*
 * The copy has finished when the agent answers, so none is ever in flight behind a loan. Only a
 * local process is lent from, since no thread but the debugger's can read any other.
 */
static struct td_error *read_box(struct td_target *target, const struct td_question *question)
{
    const struct td_transfer *transfer = question->transfer;
    bool hurried = target->program.stop->kernels_stopped && question->debugger_reads;
    struct td_request request = {.operation = TD_OP_COPY,
                                 .context = question->context,
                                 .wait = hurried ? STALL_SECONDS : target->options.timeout,
                                 .skip_stalled = hurried,
                                 .texture = *question->texture,
                                 .transfer = *transfer,
                                 .buffer = target->loans->address != 0,
                                 .pins_all = question->loan && td_is_traced(&target->program)};
    struct td_loan *loan = &target->loans[request.buffer];
    if (loan->address)
        return td_error_create(TD_ERROR_SYSTEM, "both of texdump's staging buffers are in use");
    /* The driver copies only the first face from OpenGL's cubemap. */
    uint64_t face =
        request.texture.stored.shape == TD_SHAPE_CUBE && transfer->z
            ? td_records_face(&target->records, &request.texture, transfer->level, transfer->z)
            : 0;
    if (face) {
        request.texture.resource = TD_RESOURCE_ARRAY;
        request.texture.address = face;
        request.transfer.level = request.transfer.z = 0;
    }
    TD_TRY(td_link_send(&target->link, &request));
    uint64_t bytes = transfer->row_bytes * transfer->rows * transfer->slices;
    if (!question->loan || !request.pins_all)
        return td_read(&target->program.host, request.staging, question->answer, bytes);
    *loan = (struct td_loan){
        {bytes, read_loan, .destroy = end_loan}, &target->program.host, request.staging};
    *question->loan = &loan->base;
    return NULL;
}

static struct td_error *find_gpu(struct td_target *target, const struct td_question *question)
{
    struct td_request request = {.operation = TD_OP_DEVICE, .context = question->context};
    TD_TRY(td_link_send(&target->link, &request));
    *(struct td_gpu *)question->answer = request.gpu;
    return NULL;
}

/*
 * No call lists contexts, so this gathers the primary ones, those that cuda-gdb knows, and each
 * thread's current one.
 */
static struct td_error *find_contexts(struct td_target *target)
{
    const struct td_stop *stop = target->program.stop;
    struct td_request request = {.operation = TD_OP_PRIMARIES};
    uint64_t primaries[TD_MOST_CONTEXTS];
    struct td_payload payload = {.received = primaries, .received_bytes = sizeof primaries};
    if (target->has_known)
        return NULL;
    TD_TRY(td_target_send(target, TD_NEED_DESCRIPTION, &request, payload));
    for (uint32_t i = 0; i < td_min(request.count, TD_COUNT(primaries)); i++)
        TD_TRY(td_contexts_add_if_live(target, primaries[i]));
    for (uint32_t i = 0; i < stop->device_context_count; i++)
        TD_TRY(td_contexts_add_if_live(target, stop->device_contexts[i]));

    TD_AUTO_FREE int32_t *threads = NULL;
    uint32_t count = 0;
    TD_TRY(td_program_threads(&target->program, &threads, &count));
    for (uint32_t i = 0; i < count; i++) {
        uint64_t context = 0;
        if (td_succeeded(td_link_current(&target->link, threads[i], &context)))
            TD_TRY(td_contexts_add_if_live(target, context));
    }
    target->has_known = true;
    return NULL;
}

static struct td_error *find_current(struct td_target *target, uint64_t *context)
{
    const struct td_stop *stop = target->program.stop;
    uint64_t found = stop->focused_context;
    int32_t device = 0;
    if (!found) {
        TD_TRY(td_target_connect(target, TD_NEED_DESCRIPTION));
        TD_TRY(td_link_current(&target->link, stop->thread, &found));
        TD_TRY(td_device_of(target, found, &device));
    }
    *context = device < 0 ? 0 : found;
    return NULL;
}

/* Only a call could tell whether the address is a context, so it is taken as it is. */
static uint64_t context_at(const struct td_target *target, uint64_t address)
{
    (void)target;
    return address;
}

/* The most that can be checked is that the address is one which the driver's heap could have. */
static struct td_error *find_owners(struct td_target *target, uint32_t object, uint64_t address,
                                    uint64_t context, struct td_contexts *owners)
{
    (void)object;
    if (address % sizeof address || !td_target_is_host(target, address))
        return NULL;
    if (!context)
        return td_contexts_likely(target, owners);
    owners->items[owners->count++] = context;
    return NULL;
}

/* The driver must not be asked about just any address, so only the textures over an array tell. */
static struct td_error *array_at(struct td_target *target, uint64_t address, uint64_t context,
                                 uint32_t *object)
{
    struct td_list textures = {0};
    struct td_question question = {.context = context, .answer = &textures};
    struct td_error *error = context ? td_target_ask(target, TD_ASK_LIST, &question) : NULL;
    for (uint32_t i = 0; i < textures.count; i++) {
        const struct td_description *each = &textures.items[i];
        if (td_is_array(each) && each->address == address)
            *object = each->resource == TD_RESOURCE_ARRAY ? TD_OBJECT_ARRAY : TD_OBJECT_MIPMAPPED;
    }
    free(textures.items);
    return error;
}

const struct td_backend td_agent_backend = {
    .answer = {[TD_ASK_LIST] = list,
               [TD_ASK_DESCRIBE] = describe,
               [TD_ASK_DESCRIBE_ALL] = td_agent_describe_all,
               [TD_ASK_READ] = read_box,
               [TD_ASK_GPU] = find_gpu},
    .find_contexts = find_contexts,
    .find_current = find_current,
    .context_at = context_at,
    .find_owners = find_owners,
    .array_at = array_at,
    .unlisted_streams = TD_ACTIVITY_UNSEEN,
};
