/*
 * This folder makes the specimens of specimens.h, a file for each kind. Each function adds to the
 * set what the driver lets it make in the current context, and `number` is the set's enum
 * td_specimen_set. The specimens stay until their context ends.
 */
#ifndef TD_MAKING_H
#define TD_MAKING_H

#include "api.h"
#include "specimens.h"

bool td_op_specimens(struct td_request *request);
bool td_op_read_raw(struct td_request *request);
bool td_op_end_specimens(struct td_request *request);

void td_make_modules_from_ptx(struct td_specimens *set, uint32_t number);
void td_make_modules_by_nvrtc(struct td_specimens *set, uint32_t number);
void td_make_arrays(struct td_specimens *set, uint32_t number);
void td_make_memory(struct td_specimens *set, uint32_t number);
void td_make_imports(struct td_specimens *set, uint32_t number);
/* These two need the arrays and the memory. */
void td_make_references(struct td_specimens *set, uint32_t number);
void td_make_objects(struct td_specimens *set, uint32_t number);
void td_make_streams(struct td_specimens *set, uint32_t number);
/* Ends the captures that td_make_streams has left under way. */
void td_end_captures(void);

/* Adds what the driver says of a specimen to the set's answers. */
void td_add_answer(struct td_specimens *set, enum td_object object, uint64_t handle);

/* Returns the driver's function with this name, or else one that fails. */
void *td_driver_function(const char *name);
/* Returns whether the result is a success, and notes if it is a lack of memory. */
bool td_was_made(CUresult result);

/*
 * Calls the driver, and gives whether that succeeded. The agent has no use for these functions, so
 * they are not in td_driver. Expanding the name first turns it into its versioned form.
 */
#define TD_MAKE(name, ...) td_was_made(TD_RESULT_OF(name, __VA_ARGS__))
#define TD_RESULT_OF(name, ...) ((__typeof__(name) *)td_driver_function(#name))(__VA_ARGS__)

#endif
