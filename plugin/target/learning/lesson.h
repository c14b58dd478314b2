/* A lesson learns and proves one profile, from start to end, in a helper of its own. */
#ifndef TD_LESSON_H
#define TD_LESSON_H

#include "target/records/profile.h"

#define TD_GPU_NAME_BYTES 64

struct td_lesson {
    const struct td_options *options;
    const char *driver_path;
    /*
     * This is the driver of the program that is being debugged, and the lesson is refused if that
     * file turns out to be another. It is NULL if there is no program.
     */
    const struct td_driver_name *driver;
    /* This is GPU- and a UUID, as in CUDA_VISIBLE_DEVICES. Empty is the first that we can see. */
    char gpu[TD_GPU_NAME_BYTES];
    double deadline; /* for the whole lesson, by td_now */
};

/*
 * Fails only if the helper cannot do its work, and then says why and what to do. A driver that
 * hides its records gives a profile with few parts, or none.
 */
struct td_error *td_take_lesson(const struct td_lesson *lesson, struct td_profile *profile);

#endif
