#include "profiles.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "clock.h"
#include "files.h"
#include "target/helper/process.h"
#include "target/learning/lesson.h"

#include <stdio.h>

/* These are the profiles that this process has used. Records point to them, so they never go. */
static struct kept_profile {
    struct kept_profile *next;
    struct td_driver_name driver; /* the one that it was wanted for */
    struct td_profile profile;
} * all_kept;

/* A lesson that has failed is not tried again for the same program, since each try takes time. */
static struct {
    int32_t pid;
    struct td_profile_key key;
    struct td_error error;
} last_failure;

const char *td_driver_path(const struct td_program *program)
{
    const struct td_region *driver = td_region_named(program, "libcuda.so");
    bool usable = driver && !program->stop->core && access(driver->path, R_OK) == 0;
    return usable ? driver->path : "libcuda.so.1";
}

static void name_gpu(const struct td_gpu *gpu, char name[TD_GPU_NAME_BYTES])
{
    size_t used = snprintf(name, TD_GPU_NAME_BYTES, "GPU");
    for (size_t i = 0; i < sizeof gpu->uuid; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        used += snprintf(name + used, TD_GPU_NAME_BYTES - used, "%s%02x", starts_group ? "-" : "",
                         gpu->uuid[i]);
    }
}

static double deadline_of(const struct td_options *options)
{
    return td_now() + options->timeout + TD_HELPER_START_SECONDS;
}

/* Of several ranks that start together, one learns, and the others then find its profile. */
static struct td_error *learn(const struct td_program *program, const struct td_options *options,
                              const struct td_gpu *gpu, const struct td_profile_key *key,
                              struct td_profile *profile)
{
    struct td_lesson lesson = {options, td_driver_path(program), &key->driver, "",
                               deadline_of(options)};
    char path[PATH_MAX];
    TD_AUTO_CLOSE int lock = -1;
    if (!options->helper_path)
        return td_error_create(TD_ERROR_INPUT, "there is no helper to learn it with");
    TD_TRY(td_cache_lock(lesson.deadline, &lock));
    if (td_profile_in_cache(key, profile))
        return NULL;
    if (gpu && td_is_traced(program))
        name_gpu(gpu, lesson.gpu);
    else
        td_name_likely_gpu(program, lesson.gpu, sizeof lesson.gpu);
    TD_TRY(td_take_lesson(&lesson, profile));
    /* If the cache cannot be written, the profile still serves until the debugger ends. */
    td_profile_save(profile, path);
    return td_profile_fits(profile, key)
               ? NULL
               : td_error_create(TD_ERROR_DRIVER,
                                 "this machine's GPU is another kind; run `texdump doctor` on the "
                                 "program's machine, and copy the profile that it names");
}

static struct td_error *learn_once(const struct td_program *program,
                                   const struct td_options *options, const struct td_gpu *gpu,
                                   const struct td_profile_key *key, struct td_profile *profile)
{
    if (last_failure.error.code && last_failure.pid == program->stop->pid &&
        !memcmp(&last_failure.key, key, sizeof *key))
        return td_error_with_message(last_failure.error.code, last_failure.error.message);
    struct td_error *error = learn(program, options, gpu, key, profile);
    if (error && error->code != TD_ERROR_INTERRUPTED) {
        last_failure.pid = program->stop->pid;
        last_failure.key = *key;
        last_failure.error = *error;
    }
    return error;
}

/* A live program's own GPU is at hand to prove a profile on, so a shipped one is its last resort.
 */
static struct td_error *obtain(const struct td_program *program, const struct td_options *options,
                               const struct td_gpu *gpu, const struct td_profile_key *key,
                               struct td_profile *profile)
{
    const char *core = program->stop->core;
    if ((core && td_profile_beside(core, key, profile)) || td_profile_in_cache(key, profile) ||
        (core && td_profile_shipped(key, profile)))
        return NULL;
    struct td_error *error = learn_once(program, options, gpu, key, profile);
    if (!error || error->code == TD_ERROR_INTERRUPTED)
        return error;
    struct td_error cause = *error;
    td_error_destroy(error);
    if (td_profile_shipped(key, profile))
        return NULL;
    bool has_version = strchr(key->driver.version, '.');
    return td_error_create(
        TD_ERROR_DRIVER, "texdump has no profile of %s%s%s, and cannot learn one: %s",
        has_version ? "driver " : "the driver", has_version ? key->driver.version : "",
        gpu ? " on this GPU" : "", cause.message);
}

struct td_error *td_profile_get(const struct td_program *program, const struct td_options *options,
                                const struct td_gpu *gpu, const struct td_profile **profile)
{
    struct td_profile_key key = {td_driver_name_of(program), gpu ? gpu->architecture : 0};
    if (!td_region_named(program, "libcuda.so"))
        return td_error_create(TD_ERROR_INPUT, "the program has not loaded CUDA");
    for (struct kept_profile *kept = all_kept; kept; kept = kept->next)
        if (!memcmp(&kept->driver, &key.driver, sizeof key.driver) &&
            (!gpu || kept->profile.architecture == gpu->architecture)) {
            *profile = &kept->profile;
            return NULL;
        }
    struct td_profile found;
    TD_TRY(obtain(program, options, gpu, &key, &found));
    struct kept_profile *kept = malloc(sizeof *kept);
    if (!kept)
        return td_error_no_memory();
    *kept = (struct kept_profile){all_kept, key.driver, found};
    all_kept = kept;
    *profile = &kept->profile;
    return NULL;
}

struct td_error *td_profile_renew(const struct td_options *options, const char *driver_path,
                                  struct td_profile_summary *summary)
{
    struct td_profile profile;
    TD_TRY(td_take_lesson(&(struct td_lesson){.options = options,
                                              .driver_path = driver_path,
                                              .deadline = deadline_of(options)},
                          &profile));
    *summary =
        (struct td_profile_summary){profile.driver, profile.architecture, profile.parts, "", 0};
    summary->save_errno = td_profile_save(&profile, summary->path);
    return NULL;
}
