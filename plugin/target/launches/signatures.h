/*
 * These functions read a kernel's parameters from one form of its code. Each takes the symbol from
 * the signature and fills in the rest, with offsets from the start of the arguments, as the driver
 * would give them. An error's message is a clause about the kernel, and its code is
 * TD_ERROR_NOT_FOUND if there is no such kernel.
 */
#ifndef TD_SIGNATURES_H
#define TD_SIGNATURES_H

#include "td_launch.h"

#include <stddef.h>

/* CUDA allows a kernel no more bytes of arguments than this. */
#define TD_MOST_ARGUMENT_BYTES 32764

struct td_error *td_cubin_signature(const void *bytes, size_t size, struct td_signature *signature);
/* Gives the architecture of the PTX that a cubin was made from, or 0 if it does not say. */
uint32_t td_cubin_virtual_architecture(const void *bytes, size_t size);
/* The text need not end in 0. */
struct td_error *td_ptx_signature(const char *text, size_t size, struct td_signature *signature);

/*
 * This one starts from a CUfunction or a CUkernel, whose symbol and image the recording has. Its
 * errors are whole messages.
 */
struct td_error *td_recorded_signature(struct td_target *target, uint64_t function,
                                       uint32_t architecture, struct td_signature *signature);

#endif
