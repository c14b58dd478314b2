/* The backend that asks the driver, through the agent. The link is connected by now. */
#include "arithmetic.h"
#include "cleanup.h"
#include "target/target.h"

/*
 * No call says which handles are live, and each wrong guess costs a microsecond or two. Numbers are
 * reused, so handle N means that N objects once existed together, each taking at least this much of
 * the heap. Measured with driver 580: 1,260 bytes a texture, and 1,005 a surface.
 */
#define OBJECT_BYTES 768
#define HANDLES_PER_CALL 65536
#define WIDEST_GAP 256     /* of dead handles, that is cheaper to try than to make a call for */
#define STALL_SECONDS 0.05 /* for a copy, where the debugger can read instead */

static struct td_error *list_range(struct td_target *target, uint64_t context, uint32_t cursor,
                                   uint32_t limit)
{
    const struct td_mailbox *mailbox = &target->link.mailbox;
    TD_AUTO_FREE struct td_description *found = malloc(TD_SCRATCH_BYTES);
    if (!found)
        return td_error_no_memory();
    while (cursor < limit) {
        struct td_request request = {.operation = TD_OP_LIST,
                                     .context = context,
                                     .cursor = cursor,
                                     .limit = td_min(limit, cursor + HANDLES_PER_CALL)};
        TD_TRY(td_link_send(&target->link, &request));
        uint32_t count = td_min(request.count, TD_SCRATCH_BYTES / sizeof *found);
        TD_TRY(td_read(&mailbox->space, td_mailbox_scratch(mailbox), found, count * sizeof *found));
        TD_TRY(td_list_add(&target->list, found, count));
        cursor = request.cursor;
    }
    return NULL;
}

static struct td_error *list_handles(struct td_target *target, uint64_t context,
                                     const uint32_t *handles, uint32_t count)
{
    for (uint32_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && handles[last + 1] - handles[last] <= WIDEST_GAP)
            last++;
        TD_TRY(list_range(target, context, handles[first], handles[last] + 1));
    }
    return NULL;
}

static struct td_error *list(struct td_target *target, const struct td_question *question)
{
    TD_AUTO_FREE uint32_t *handles = NULL;
    uint32_t count = 0;
    if (target->records.layout &&
        td_succeeded(td_records_handles(&target->records, question->context, &handles, &count)))
        return list_handles(target, question->context, handles, count);
    const struct td_program *program = &target->program;
    uint64_t peak = td_is_traced(program) ? td_process_peak(program->stop->pid) : 0;
    return list_range(target, question->context, 1,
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

static struct td_error *read_box(struct td_target *target, const struct td_question *question)
{
    const struct td_transfer *transfer = question->transfer;
    bool hurried = target->program.stop->kernels_stopped && question->debugger_reads;
    struct td_request request = {.operation = TD_OP_COPY,
                                 .context = question->context,
                                 .wait = hurried ? STALL_SECONDS : target->options.timeout,
                                 .impatient = hurried,
                                 .texture = *question->texture,
                                 .transfer = *transfer};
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
    return td_read(&target->program.host, request.staging, question->answer,
                   transfer->row_bytes * transfer->rows * transfer->slices);
}

static struct td_error *find_gpu(struct td_target *target, const struct td_question *question)
{
    struct td_request request = {.operation = TD_OP_DEVICE, .context = question->context};
    TD_TRY(td_link_send(&target->link, &request));
    *(struct td_gpu *)question->answer = request.gpu;
    return NULL;
}

const struct td_backend td_agent_backend = {{
    [TD_ASK_LIST] = list,
    [TD_ASK_DESCRIBE] = describe,
    [TD_ASK_READ] = read_box,
    [TD_ASK_GPU] = find_gpu,
}};
