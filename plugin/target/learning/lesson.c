#include "lesson.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "clock.h"
#include "learner.h"
#include "target/helper/process.h"

#include <limits.h>
#include <stdio.h>

#define PAGE_BYTES 4096

/* The steps that the others can do without. */
#define OPTIONAL_STEPS                                                                             \
    (1U << TD_STEP_PTX | 1U << TD_STEP_NVRTC | 1U << TD_STEP_IMPORTS | 1U << TD_STEP_REFERENCES |  \
     1U << TD_STEP_GREEN | 1U << TD_STEP_STREAMS)

struct attempt {
    const struct td_lesson *lesson;
    struct td_helper helper;
    struct td_mailbox mailbox;
    struct td_stop stop;
    struct td_program program; /* the helper's */
    struct td_specimens sets[2];
    struct td_laboratory laboratory;
    uint32_t step;            /* the one in hand, or TD_STEP_COUNT once the sets are made */
    struct td_error *failure; /* of a request that the learner made */
    uint64_t raw_start;       /* of the allocation whose bytes are in `raw`, or 0 */
    uint8_t raw[TD_STAGING_BYTES];
};

static struct td_error *too_slow(void)
{
    return td_error_create(TD_ERROR_STALLED, "the GPU was too slow to answer; run `texdump doctor` "
                                             "once while it is free");
}

static struct td_error *send_request(struct attempt *attempt, struct td_request *request)
{
    double left = attempt->lesson->deadline - td_now();
    if (left <= 0)
        return too_slow();
    attempt->mailbox.timeout = left - request->wait;
    struct td_error *error = td_mailbox_send(&attempt->mailbox, request);
    if (error && error->code != TD_ERROR_INTERRUPTED && td_now() >= attempt->lesson->deadline) {
        td_error_destroy(error);
        return too_slow();
    }
    if (request->status != TD_STATUS_EXCLUSIVE && request->status != TD_STATUS_NO_ROOM)
        return error;
    td_error_destroy(error);
    return td_error_create(TD_ERROR_DRIVER, "%s",
                           request->status == TD_STATUS_NO_ROOM
                               ? "the GPU has no room for two more contexts; run `texdump doctor` "
                                 "once while it is free"
                               : "the GPU is in exclusive mode; run `texdump doctor` once while no "
                                 "program is using it");
}

static struct td_error *open_helper_program(struct attempt *attempt)
{
    td_program_close(&attempt->program);
    attempt->stop.pid = attempt->helper.pid;
    return td_program_open(NULL, &attempt->stop, &attempt->program);
}

static struct td_error *start(struct attempt *attempt, struct td_driver_name *driver)
{
    const struct td_lesson *lesson = attempt->lesson;
    char visible[sizeof "CUDA_VISIBLE_DEVICES=" + TD_GPU_NAME_BYTES];
    snprintf(visible, sizeof visible, "CUDA_VISIBLE_DEVICES=%s", lesson->gpu);
    /* The driver loads its compiler by name, which has to find the one beside it. */
    char libraries[2 * PATH_MAX];
    const char *slash = strrchr(lesson->driver_path, '/'), *inherited = getenv("LD_LIBRARY_PATH");
    snprintf(libraries, sizeof libraries, "LD_LIBRARY_PATH=%.*s%s%s",
             slash ? (int)(slash - lesson->driver_path) : 0, lesson->driver_path,
             slash && inherited && *inherited ? ":" : "", inherited ? inherited : "");
    /*
     * With one connection, a context takes half the time to make. The search relies on glibc's own
     * malloc, and nothing that is meant for the program should watch the helper.
     */
    const char *changes[] = {"CUDA_DEVICE_MAX_CONNECTIONS=1",
                             "CUDA_CACHE_DISABLE=1",
                             "CUDA_DISABLE_PTX_JIT",
                             "CUDA_DISABLE_JIT",
                             "CUDA_INJECTION64_PATH",
                             "CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
                             "LD_PRELOAD",
                             libraries,
                             *lesson->gpu ? visible : NULL,
                             NULL};
    TD_TRY(td_helper_spawn(&attempt->helper, lesson->options->helper_path, lesson->driver_path,
                           changes));
    attempt->mailbox = td_helper_mailbox(&attempt->helper, lesson->options);
    /* If the driver cannot be loaded, the helper's has no name. */
    TD_TRY(send_request(attempt, &(struct td_request){.operation = TD_OP_LOAD_DRIVER,
                                                      .any_gpu = lesson->driver != NULL}));
    TD_TRY(open_helper_program(attempt));
    *driver = td_driver_name_of(&attempt->program);
    if (lesson->driver && !td_is_same_driver(lesson->driver, driver))
        return td_error_create(
            TD_ERROR_DRIVER, "this machine does not have that driver; run `texdump doctor` on the "
                             "program's machine, and copy the profile that it names");
    return NULL;
}

/* This comes straight after the first context has been made. */
static struct td_error *note_empty_words(struct attempt *attempt)
{
    const struct td_space *memory = &attempt->mailbox.space;
    const uint64_t zero = 0;
    uint64_t context = 0;
    TD_TRY(td_read(memory,
                   td_mailbox_scratch(&attempt->mailbox) + offsetof(struct td_specimens, context),
                   &context, sizeof context));
    /* The heap may end sooner, so this stops at the first page that cannot be read. */
    for (size_t done = 0, piece; done < TD_LONGEST_RECORD; done += piece) {
        piece = td_min(PAGE_BYTES - (context + done) % PAGE_BYTES, TD_LONGEST_RECORD - done);
        if (!td_succeeded(td_read(memory, context + done, attempt->raw + done, piece)))
            break;
        for (size_t i = done / sizeof zero; i < (done + piece) / sizeof zero; i++)
            attempt->laboratory.was_empty[i] =
                !memcmp(attempt->raw + i * sizeof zero, &zero, sizeof zero);
    }
    return NULL;
}

/* `skipped` has a bit for each step that has crashed an earlier helper. */
static struct td_error *make_sets(struct attempt *attempt, uint32_t skipped)
{
    for (uint32_t set = 0; set < TD_COUNT(attempt->sets); set++) {
        for (attempt->step = 0; attempt->step < TD_STEP_COUNT; attempt->step++) {
            struct td_request request = {.operation = TD_OP_SPECIMENS,
                                         .cursor = set,
                                         .limit = attempt->step,
                                         .may_take_gpu = !attempt->lesson->driver};
            if (!(skipped >> attempt->step & 1))
                TD_TRY(send_request(attempt, &request));
            if (set == TD_SET_TO_LEARN && attempt->step == TD_STEP_CONTEXT)
                TD_TRY(note_empty_words(attempt));
        }
        TD_TRY(td_read(&attempt->mailbox.space, td_mailbox_scratch(&attempt->mailbox),
                       &attempt->sets[set], sizeof attempt->sets[set]));
    }
    return open_helper_program(attempt);
}

/*
 * Sends a request for the learner, which takes a failure to say something about the driver. One
 * that says nothing of the kind, such as the helper's death, is kept to spoil the whole lesson.
 */
static bool send_for_learner(struct attempt *attempt, struct td_request *request)
{
    if (attempt->failure)
        return false;
    struct td_error *error = send_request(attempt, request);
    if (error && request->status != TD_STATUS_NOT_FOUND)
        attempt->failure = error;
    else
        td_error_destroy(error);
    return !error;
}

/* A kernel copies out the whole allocation, in the context that owns it. */
static const uint8_t *read_raw(void *context, const struct td_specimens *set,
                               struct td_allocation allocation)
{
    struct attempt *attempt = context;
    struct td_request request = {.operation = TD_OP_READ_RAW,
                                 .context = set->context,
                                 .wait = attempt->lesson->deadline - td_now(),
                                 .function = set->modules[0].handle,
                                 .transfer = {.x = allocation.start, .row_bytes = allocation.size}};
    if (allocation.start && allocation.start == attempt->raw_start)
        return attempt->raw;
    bool is_read = set->module_count && allocation.size <= sizeof attempt->raw &&
                   send_for_learner(attempt, &request) &&
                   td_succeeded(td_read(&attempt->mailbox.space, request.staging, attempt->raw,
                                        allocation.size));
    attempt->raw_start = is_read ? allocation.start : 0;
    return is_read ? attempt->raw : NULL;
}

static uint32_t ask_architecture(void *context)
{
    struct attempt *attempt = context;
    struct td_request request = {.operation = TD_OP_DEVICE,
                                 .context = attempt->sets[TD_SET_TO_PROVE].context};
    return send_for_learner(attempt, &request) ? request.gpu.architecture : 0;
}

/* Ending the contexts is the last test of the profile, and gives the GPU its memory back. */
static struct td_error *end_sets(struct attempt *attempt, struct td_profile *profile)
{
    for (uint32_t set = TD_COUNT(attempt->sets); set--;) {
        TD_TRY(send_request(attempt,
                            &(struct td_request){.operation = TD_OP_END_SPECIMENS, .cursor = set}));
        td_prove_ended(&attempt->program, set ? attempt->sets[0].context : 0, profile);
    }
    return NULL;
}

static struct td_error *make_attempt(struct attempt *attempt, uint32_t skipped,
                                     struct td_profile *profile)
{
    *profile = (struct td_profile){0};
    attempt->laboratory = (struct td_laboratory){.helper = &attempt->program,
                                                 .sets = {&attempt->sets[0], &attempt->sets[1]},
                                                 .read_raw = read_raw,
                                                 .ask_architecture = ask_architecture,
                                                 .context = attempt};
    TD_TRY(start(attempt, &profile->driver));
    TD_TRY(make_sets(attempt, skipped));
    profile->architecture = attempt->sets[0].gpu.architecture;
    struct td_error *error = td_learn(&attempt->laboratory, profile);
    /* The question makes the second context current again, as the proof expects. */
    if (!error && ask_architecture(attempt))
        td_prove(&attempt->laboratory, profile);
    if (attempt->failure)
        td_error_destroy(error);
    TD_TRY(attempt->failure ? attempt->failure : error);
    return end_sets(attempt, profile);
}

struct td_error *td_take_lesson(const struct td_lesson *lesson, struct td_profile *profile)
{
    TD_AUTO_FREE struct attempt *attempt = malloc(sizeof *attempt);
    if (!attempt)
        return td_error_no_memory();
    for (uint32_t skipped = 0;; skipped |= 1U << attempt->step) {
        memset(attempt, 0, offsetof(struct attempt, raw));
        attempt->lesson = lesson;
        struct td_error *error = make_attempt(attempt, skipped, profile);
        bool has_died = error && error->code == TD_ERROR_SYSTEM && !attempt->helper.pid;
        td_helper_stop(&attempt->helper);
        td_program_close(&attempt->program);
        if (!has_died || !(OPTIONAL_STEPS >> attempt->step & 1))
            return error;
        td_error_destroy(error);
    }
}
