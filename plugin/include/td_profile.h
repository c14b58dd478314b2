/*
 * A profile says where one build of the driver keeps its records, and how one kind of GPU tiles an
 * array. texdump learns it on first need, in a helper process, and keeps it in the user's cache.
 * This header is for `texdump doctor`, which learns it afresh and says what it holds.
 */
#ifndef TD_PROFILE_API_H
#define TD_PROFILE_API_H

#include "td_target.h"

/* The parts are learnt and proved separately, so a driver that hides one thing loses only that. */
enum td_profile_part {
    TD_PROFILE_CONTEXTS,     /* the live ones, their GPUs, and each thread's current one */
    TD_PROFILE_GREEN,        /* green contexts */
    TD_PROFILE_STREAMS,      /* with whether they are capturing */
    TD_PROFILE_VARIABLES,    /* of modules */
    TD_PROFILE_HANDLES,      /* the lists of textures and surfaces, and their samplers */
    TD_PROFILE_TABLE,        /* which finds a handle without walking those lists */
    TD_PROFILE_DESCRIPTIONS, /* of textures, surfaces, arrays and allocations */
    TD_PROFILE_PLANES,       /* of video arrays */
    TD_PROFILE_REFERENCES,   /* texture references */
    TD_PROFILE_ORIGINS,      /* which tell CUDA's own memory from another API's */
    TD_PROFILE_FACES,        /* of OpenGL's cubemaps */
    TD_PROFILE_TILING_1,     /* This and the rest are for texels of so many bytes. */
    TD_PROFILE_TILING_2,
    TD_PROFILE_TILING_4,
    TD_PROFILE_TILING_8,
    TD_PROFILE_TILING_16,
    TD_PROFILE_PART_COUNT,
};

enum td_profile_limit {
    TD_DRIVER_NAME_BYTES = 64,
    TD_PROFILE_PATH_BYTES = 4096,
};

/* This names one build of libcuda. A text is empty if it is not known. */
struct td_driver_name {
    char version[TD_DRIVER_NAME_BYTES]; /* from its file's name, such as 580.178.04 */
    char build[TD_DRIVER_NAME_BYTES];   /* its GNU build id, in hexadecimal */
};

struct td_profile_summary {
    struct td_driver_name driver;
    uint32_t architecture; /* 90 for compute capability 9.0 */
    uint32_t parts;        /* a bit for each enum td_profile_part that has been proved */
    char path[TD_PROFILE_PATH_BYTES];
    int32_t save_errno; /* why it could not be saved there, or 0 */
};

/* Learns the profile of a driver and the first GPU that this process can see, and caches it. */
TD_API struct td_error *td_profile_renew(const struct td_options *options, const char *driver_path,
                                         TD_OUT struct td_profile_summary *summary);

#endif
