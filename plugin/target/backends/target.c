/*
 * This file opens a target, and passes each question to the backend that can answer it at this
 * stop.
 */
#include "internal.h"

#include "cleanup.h"
#include "target/profiles/profiles.h"
#include "target/program/core.h"

/* A read counts as large from here. The debugger reads about 100 MB of device memory a second. */
#define LARGE_BYTES ((uint64_t)1 << 20)

const struct td_backend *td_lookup_backend(const struct td_target *target)
{
    return td_records_know(&target->records, TD_PROFILE_DESCRIPTIONS) ? &td_records_backend
                                                                      : &td_agent_backend;
}

/*
 * cuda-gdb opens any two core files together, so we check that they are from one run. Both know a
 * context by its address. Addresses may repeat from run to run, but the ids of threads do not.
 */
static struct td_error *check_cores(const struct td_target *target)
{
    const struct td_program *program = &target->program;
    const struct td_stop *stop = program->stop;
    const struct td_core *gpu = program->gpu_core;
    bool match = !gpu || !gpu->last_thread ||
                 (gpu->last_thread >= program->core->first_thread &&
                  gpu->last_thread <= program->core->last_thread);
    for (uint32_t i = 0; gpu && i < stop->device_context_count; i++)
        match &= td_lookup_backend(target)->context_at(target, stop->device_contexts[i]) != 0;
    return match ? NULL
                 : td_error_create(TD_ERROR_INPUT,
                                   "%s and %s are not from the same run; open the two core files "
                                   "that one crash wrote",
                                   stop->core, stop->gpu_core);
}

/* Without a profile, the agent still serves at most stops. */
static struct td_error *open_records(struct td_target *target)
{
    struct td_error *error =
        td_profile_get(&target->program, &target->options, NULL, &target->profile);
    if (error && error->code == TD_ERROR_INTERRUPTED)
        return error;
    if (error)
        target->no_profile = *error;
    td_error_destroy(error);
    td_records_open(&target->program, target->profile, &target->records);
    return NULL;
}

struct td_error *td_why_unknown(const struct td_target *target, const char *subject)
{
    if (!target->profile)
        return td_error_with_message(TD_ERROR_INPUT, target->no_profile.message);
    if (td_profile_has(target->profile, TD_PROFILE_CONTEXTS) && !target->records.profile)
        return td_error_create(TD_ERROR_INPUT, "the program has no CUDA context");
    return td_records_lack(subject);
}

struct td_error *td_records_for_array(struct td_target *target,
                                      const struct td_description *texture,
                                      struct td_records *records)
{
    if (!td_records_know(&target->records, TD_PROFILE_DESCRIPTIONS))
        return td_why_unknown(target, "its arrays");
    struct td_gpu gpu = td_records_gpu(&target->records, texture->context);
    *records = target->records;
    if (gpu.architecture != records->profile->architecture)
        TD_TRY(td_profile_get(&target->program, &target->options, &gpu, &records->profile));
    return td_records_know(records, td_tiling_part(texture->stored.format))
               ? NULL
               : td_records_lack("the tiling of such texels on this GPU");
}

struct td_error *td_target_open(const struct td_debugger *debugger, const struct td_stop *stop,
                                const struct td_options *options, struct td_target **target)
{
    struct td_target *self = calloc(1, sizeof *self);
    if (!self)
        return td_error_no_memory();
    self->options = *options;
    self->link = (struct td_link){
        .program = &self->program, .options = &self->options, .others.program = &self->program};
    self->journal.program = &self->program;
    struct td_error *error = td_program_open(debugger, stop, &self->program);
    if (!error)
        error = open_records(self);
    if (!error)
        error = check_cores(self);
    if (error)
        td_target_destroy(self);
    else
        *target = self;
    return error;
}

void td_target_destroy(struct td_target *target)
{
    if (!target)
        return;
    td_link_close(&target->link);
    td_program_close(&target->program);
    free(target->link.others.items);
    free(target->list.items);
    free(target);
}

const struct td_options *td_target_options(const struct td_target *target)
{
    return &target->options;
}

const struct td_program *td_target_program(const struct td_target *target)
{
    return &target->program;
}

struct td_journal_reader *td_target_journal(struct td_target *target)
{
    return &target->journal;
}

/* For a context that it does not list, cuda-gdb's read succeeds and gives garbage. */
static bool is_device_readable(const struct td_target *target, uint64_t context)
{
    const struct td_stop *stop = target->program.stop;
    if (stop->core)
        return stop->gpu_core;
    for (uint32_t i = 0; target->program.debugger->read_device && i < stop->device_context_count;
         i++)
        if (stop->device_contexts[i] == context)
            return true;
    return false;
}

static enum td_need need_to_read(const struct td_description *texture)
{
    if (td_is_array(texture))
        return TD_NEED_ARRAY;
    return texture->storage == TD_STORAGE_MANAGED ? TD_NEED_MANAGED_MEMORY : TD_NEED_MEMORY;
}

/* Returns why the records cannot answer, or NULL. Plain memory takes only its address. */
static struct td_error *check_records(struct td_target *target, enum td_need need,
                                      const struct td_description *texture)
{
    struct td_records records;
    if (need == TD_NEED_ARRAY)
        return td_records_for_array(target, texture, &records);
    if (need == TD_NEED_DESCRIPTION && !td_records_know(&target->records, TD_PROFILE_DESCRIPTIONS))
        return td_why_unknown(target, "its textures");
    return NULL;
}

/* States the situation for td_choose. */
static struct td_error *assess(struct td_target *target, enum td_need need,
                               const struct td_question *question, struct td_situation *situation)
{
    const struct td_stop *stop = target->program.stop;
    const struct td_other_threads *others = &target->link.others;
    /* At a kernel's stop some thread nearly always waits in the driver, and looking is slow. */
    if (stop->under_cuda_gdb && !stop->at_kernel_stop && target->options.read_route == TD_READ_AUTO)
        TD_TRY(td_others_find(&target->link.others));
    *situation = (struct td_situation){
        .need = need,
        .large = need != TD_NEED_DESCRIPTION && target->bytes_read > LARGE_BYTES &&
                 need != TD_NEED_ACTIVITY,
        .route = target->options.read_route,
        .core = stop->core,
        .traced = td_frozen_is_possible(&target->program),
        .under_cuda_gdb = stop->under_cuda_gdb,
        .threads_inside = stop->at_kernel_stop || others->inside,
        .others_run = others->some_run,
        .device_readable = is_device_readable(target, question->context),
        .agent_blocked = target->blocking_error.code,
        .copy_stalled = target->copy_stalled,
    };
    /* A second GPU's profile is worth learning only if the debugger could then read. */
    struct td_error *unknown = need == TD_NEED_DESCRIPTION || situation->device_readable
                                   ? check_records(target, need, question->texture)
                                   : NULL;
    if (unknown) {
        target->unknown = *unknown;
        situation->why_unknown = target->unknown.message;
    }
    td_error_destroy(unknown);
    return NULL;
}

static bool can_do_without_copy(struct td_target *target, const struct td_description *texture)
{
    return target->options.read_route == TD_READ_AUTO &&
           is_device_readable(target, texture->context) &&
           td_succeeded(check_records(target, need_to_read(texture), texture));
}

/* Once a stopped thread has been in the way of a call, no other is tried at this stop. */
static void note_if_blocked(struct td_target *target, const struct td_error *error)
{
    if (error && error->code == TD_ERROR_BLOCKED && !target->blocking_error.code)
        target->blocking_error = *error;
}

/* Calls td_choose. If that refuses because a call was blocked earlier, this gives that error. */
static struct td_error *choose(const struct td_target *target, const struct td_situation *situation,
                               struct td_choice *choice)
{
    struct td_error *error = td_choose(situation, choice);
    if (error && error->code == TD_ERROR_BLOCKED)
        *error = target->blocking_error;
    return error;
}

static struct td_error *connect_as(struct td_target *target, const struct td_choice *choice)
{
    bool first = !target->link.others_have_run;
    struct td_error *error = td_link_connect(&target->link, choice->way, choice->moves_gpu);
    /* A call that has finished meanwhile may have made or destroyed a context. */
    if (first && target->link.others.count)
        td_records_open(&target->program, target->profile, &target->records);
    note_if_blocked(target, error);
    return error;
}

struct td_error *td_target_connect(struct td_target *target, enum td_need need)
{
    struct td_situation situation;
    struct td_choice choice;
    TD_TRY(assess(target, need, &(struct td_question){0}, &situation));
    situation.records_failed = true; /* Only the agent will do. */
    TD_TRY(choose(target, &situation, &choice));
    return connect_as(target, &choice);
}

struct td_error *td_target_send(struct td_target *target, enum td_need need,
                                struct td_request *request, struct td_payload payload)
{
    const struct td_mailbox *mailbox = &target->link.mailbox;
    TD_TRY(td_target_connect(target, need));
    uint64_t scratch = td_mailbox_scratch(mailbox);
    if (payload.sent_bytes)
        TD_TRY(td_write(&mailbox->space, scratch, payload.sent, payload.sent_bytes));
    struct td_error *error = td_link_send(&target->link, request);
    note_if_blocked(target, error);
    if (error || !payload.received_bytes)
        return error;
    return td_read(&mailbox->space, scratch, payload.received, payload.received_bytes);
}

/* Notes what a failure rules out. Returns whether the other backend might do better. */
static bool rules_out(struct td_target *target, const struct td_choice *choice,
                      const struct td_error *error, struct td_situation *situation)
{
    if (choice->by_records)
        return situation->records_failed =
                   error->code == TD_ERROR_BLOCKED || error->code == TD_ERROR_DRIVER;
    note_if_blocked(target, error);
    situation->agent_blocked = target->blocking_error.code;
    situation->copy_stalled = target->copy_stalled |= error->code == TD_ERROR_STALLED;
    return error->code == TD_ERROR_BLOCKED || error->code == TD_ERROR_STALLED;
}

static struct td_error *ask_as(struct td_target *target, const struct td_choice *choice,
                               enum td_ask ask, const struct td_question *question)
{
    if (choice->by_records)
        return td_records_backend.answer[ask](target, question);
    TD_TRY(connect_as(target, choice));
    return td_agent_backend.answer[ask](target, question);
}

struct td_error *td_target_ask(struct td_target *target, enum td_ask ask,
                               const struct td_question *question)
{
    struct td_situation situation;
    struct td_choice first, second;
    enum td_need need = ask == TD_ASK_READ ? need_to_read(question->texture) : TD_NEED_DESCRIPTION;
    struct td_list *list = ask == TD_ASK_LIST ? question->answer : NULL;
    uint32_t listed = list ? list->count : 0;
    TD_TRY(assess(target, need, question, &situation));
    TD_TRY(choose(target, &situation, &first));
    struct td_error *error = ask_as(target, &first, ask, question);
    if (!error || !rules_out(target, &first, error, &situation) ||
        !td_succeeded(td_choose(&situation, &second)) || second.by_records == first.by_records)
        return error;
    td_error_destroy(error);
    if (list) /* The first backend may have got half-way. */
        list->count = listed;
    error = ask_as(target, &second, ask, question);
    if (error)
        rules_out(target, &second, error, &situation);
    return error;
}

struct td_error *td_target_describe(struct td_target *target, struct td_description *description)
{
    struct td_question question = {.context = description->context, .texture = description};
    return td_target_ask(target, TD_ASK_DESCRIBE, &question);
}

/* As with the GPU's activity, the limits are not worth a call that may have to wait. */
struct td_error *td_target_limits(struct td_target *target, uint64_t context,
                                  struct td_limits *limits)
{
    struct td_request request = {.operation = TD_OP_LIMITS, .context = context};
    struct td_payload payload = {.received = limits, .received_bytes = sizeof *limits};
    return td_target_send(target, TD_NEED_ACTIVITY, &request, payload);
}

struct td_error *td_target_gpu(struct td_target *target, uint64_t context, struct td_gpu *gpu)
{
    return td_target_ask(target, TD_ASK_GPU,
                         &(struct td_question){.context = context, .answer = gpu});
}

struct td_error *td_target_read(struct td_target *target, const struct td_description *texture,
                                const struct td_transfer *transfer, void *buffer)
{
    return td_target_lend(target, texture, transfer, buffer, NULL);
}

struct td_error *td_target_lend(struct td_target *target, const struct td_description *texture,
                                const struct td_transfer *transfer, void *buffer,
                                struct td_memory **loan)
{
    if (texture->storage == TD_STORAGE_HOST)
        return td_read_rows(&target->program.host, texture->host_address, transfer, buffer);
    struct td_description asked = *texture;
    target->bytes_read += transfer->row_bytes * transfer->rows * transfer->slices;
    struct td_question question = {
        texture->context, &asked, transfer, buffer, can_do_without_copy(target, texture), loan};
    return td_target_ask(target, TD_ASK_READ, &question);
}

const char *td_target_driver(const struct td_target *target)
{
    return td_driver_path(&target->program);
}
