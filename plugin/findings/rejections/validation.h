/*
 * A "validation" is the check of one call's arguments against CUDA's rules. It holds the verdict so
 * far, and lets the rules ask about the device and the program's memory.
 *
 * Each function of td_rejections.h calls td_validation_begin, applies its rules in order, and
 * returns what td_validation_end gives. A validation lives on the stack, and borrows the target and
 * the verdict.
 */
#ifndef TD_VALIDATION_H
#define TD_VALIDATION_H

#include "api.h"
#include "td_rejections.h"

struct td_validation {
    struct td_target *target;
    uint64_t context;
    struct td_rejection *verdict;
    struct td_error *interruption; /* a Ctrl-C during a query, which td_validation_end returns */
    /* These go into the verdict with the next rule that is broken: */
    bool by_state;
    const char *prefix; /* of the field's name */
    const char *attribute;
    struct td_format format;
    /* The device's limits are asked for once, when a rule first needs them. */
    bool asked, has_limits;
    struct td_limits limits;
};

struct td_validation td_validation_begin(struct td_target *target, uint64_t context,
                                         struct td_rejection *verdict);
struct td_error *td_validation_end(struct td_validation *validation);

/*
 * Records `rule` in the verdict if it is `broken`. `sure` says that CUDA enforces it, and otherwise
 * it is only a doubt. The first rule that is surely broken stands. Without one, the first doubt
 * does.
 */
void td_apply_rule(struct td_validation *validation, bool sure, bool broken, enum td_reject rule,
                   const char *field, uint64_t value, uint64_t limit);
/* TD_REFUSE applies a rule that CUDA enforces, and TD_DOUBT one that it only documents. */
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

/* Returns the device's value for an attribute, or 0 if it cannot be had. */
uint64_t td_device_limit(struct td_validation *validation, CUdevice_attribute attribute);
/* Applies the rule that `value` must not exceed an attribute of the device, if that is known. */
void td_apply_limit(struct td_validation *validation, bool sure, const char *field, uint64_t value,
                    struct td_attribute limit);

/* Applies the rules for an array's handle. Returns whether it is live, and described in `array`. */
bool td_judge_handle(struct td_validation *validation, const char *field, enum td_object object,
                     uint64_t handle, struct td_description *array);

/* Whether the device has to reach an address, and whether the call fails if it cannot. */
enum td_reach {
    TD_REACH_OPTIONAL, /* host memory will do */
    TD_REACH_NEEDED,   /* the device has to reach it, but the call does not check */
    TD_REACH_ENFORCED, /* the call fails otherwise */
};

/*
 * Applies the rules for an address. An array's handle there breaks `as_array`. Gives the bytes to
 * the allocation's end, or 0 if it is in none.
 */
uint64_t td_judge_address(struct td_validation *validation, const char *field, uint64_t address,
                          enum td_reach reach, enum td_reject as_array);

/* Applies the rules for a CUarray_format and its channels, and sets the validation's format. */
void td_judge_format(struct td_validation *validation, unsigned format, unsigned channels,
                     const char *format_field, const char *channels_field);

/*
 * Applies the Driver API's rules for an array's shape and size, which hold for the runtime too. The
 * caller has already judged the format.
 */
void td_judge_array(struct td_validation *validation, const CUDA_ARRAY3D_DESCRIPTOR *array,
                    uint32_t levels);

/* The creation of a texture or a surface through either API, in the Driver API's terms. */
struct td_creation {
    bool runtime;
    bool surface;
    CUDA_RESOURCE_DESC resource;
    bool lacks_srgb; /* there is a sampler, and it has sRGB off */
    const CUDA_RESOURCE_VIEW_DESC *view;
};

/*
 * Applies the rules for a creation. For an array, it leaves the array's format in the validation.
 */
void td_judge_creation(struct td_validation *validation, const struct td_creation *creation);

static inline bool td_is_over_memory(const CUDA_RESOURCE_DESC *resource)
{
    return resource->resType == CU_RESOURCE_TYPE_LINEAR ||
           resource->resType == CU_RESOURCE_TYPE_PITCH2D;
}

#endif
