/* One call on validation: the verdict so far, and what the rules may ask about the program. */
#ifndef TD_VALIDATION_H
#define TD_VALIDATION_H

#include "api.h"
#include "td_rejections.h"

struct td_validation {
    struct td_target *target;
    uint64_t context;
    struct td_rejection *verdict;
    struct td_error *interruption;
    /* These go into the verdict with the next rule that is broken: */
    bool by_state;
    const char *prefix; /* of the field's name */
    const char *attribute;
    struct td_format format;
    /* Asked for once, when a rule first needs them: */
    bool asked, has_limits;
    struct td_limits limits;
};

struct td_validation td_validation_begin(struct td_target *target, uint64_t context,
                                         struct td_rejection *verdict);
struct td_error *td_validation_end(struct td_validation *validation);

/* The first rule that is surely broken stands. Without one, the first doubt does. */
void td_apply_rule(struct td_validation *validation, bool sure, bool broken, enum td_reject rule,
                   const char *field, uint64_t value, uint64_t limit);
/* For a rule that CUDA enforces, and for one that it only documents. */
#define TD_REFUSE(validation, ...) td_apply_rule(validation, true, __VA_ARGS__)
#define TD_DOUBT(validation, ...) td_apply_rule(validation, false, __VA_ARGS__)

struct td_attribute {
    CUdevice_attribute id; /* 0 for none */
    const char *name;
};

#define TD_ATTRIBUTE(name)                                                                         \
    {                                                                                              \
        CU_DEVICE_ATTRIBUTE_##name, #name                                                          \
    }
#define TD_MAXIMUM(name) TD_ATTRIBUTE(MAXIMUM_##name)

/* The device's value, or 0 if it cannot be had. */
uint64_t td_limit(struct td_validation *validation, CUdevice_attribute attribute);
void td_apply_limit(struct td_validation *validation, bool sure, const char *field, uint64_t value,
                    struct td_attribute limit);

/* Applies the rules for an array's handle. False unless it is live and described. */
bool td_judge_handle(struct td_validation *validation, const char *field, enum td_object object,
                     uint64_t handle, struct td_description *array);

/* Whether the device has to reach an address, and whether the call fails if it cannot. */
enum td_reach {
    TD_REACH_OPTIONAL,
    TD_REACH_NEEDED,
    TD_REACH_ENFORCED,
};

/*
 * Applies the rules for an address. An array's handle there breaks `as_array`. Gives the bytes to
 * the allocation's end, or 0 if it is in none.
 */
uint64_t td_judge_address(struct td_validation *validation, const char *field, uint64_t address,
                          enum td_reach reach, enum td_reject as_array);

/* A CUarray_format and its channels. Also sets the format of the validation. */
void td_judge_format(struct td_validation *validation, unsigned format, unsigned channels,
                     const char *format_field, const char *channels_field);
/* The channels that a CUarray_format always has, or 0. */
unsigned td_own_channels(unsigned format);

/* The Driver API's rules, which hold for the runtime too. Its formats are judged by then. */
void td_judge_array(struct td_validation *validation, const CUDA_ARRAY3D_DESCRIPTOR *array,
                    uint32_t levels);

struct td_creation {
    bool runtime;
    bool surface;
    CUDA_RESOURCE_DESC resource;
    bool lacks_srgb;
    const CUDA_RESOURCE_VIEW_DESC *view;
};

/* Leaves the resource's format in the validation. */
void td_judge_creation(struct td_validation *validation, const struct td_creation *creation);

static inline bool td_is_over_memory(const CUDA_RESOURCE_DESC *resource)
{
    return resource->resType == CU_RESOURCE_TYPE_LINEAR ||
           resource->resType == CU_RESOURCE_TYPE_PITCH2D;
}

#endif
