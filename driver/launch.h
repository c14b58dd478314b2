/*
 * This module describes a kernel's launch, and lists what it uses: the textures, surfaces and
 * buffers that its arguments may name.
 *
 * It is built into both the recorder and the plugin, so that `check`, `texhistory` and `--args`
 * find a launch's arguments in the same way, and agree on what may be a handle or an address. They
 * differ only in what they know: the recorder has no types, and the debugger often has. Each then
 * keeps the uses that name something live, by the journal or by the driver.
 */
#ifndef TD_DRIVER_LAUNCH_H
#define TD_DRIVER_LAUNCH_H

#include "protocol.h"

#include <stdbool.h>

enum td_launch_limit {
    TD_MOST_CALL_ARGUMENTS = 11, /* cuLaunchKernel has the most. */
    TD_WORD_BYTES = 8,           /* A word is as large as a handle or an address. */
};

/* Any call that launches a kernel gives these. Its addresses and handles are the program's. */
struct td_launch {
    uint64_t function;   /* A CUfunction or a CUkernel. */
    uint64_t parameters; /* An array with the address of each argument; or 0, and then: */
    uint64_t extra;      /* A list of keys and values, which names one buffer with all of them. */
    uint64_t stream;
    uint32_t grid[3]; /* in blocks */
    uint32_t block[3];
};

/* Gives the eight bytes at an address in the program, or 0 if they cannot be read. */
typedef uint64_t (*td_word_getter)(const void *context, uint64_t address);

struct td_word_reader {
    td_word_getter read;
    const void *context;
};

/* Returns where the bytes of one argument are, or 0 if the launch does not give them. */
uint64_t td_argument_address(const struct td_launch *launch, uint32_t position,
                             struct td_parameter parameter, const struct td_word_reader *memory);

/* These are what a kernel's declaration can say of one word in its arguments. */
enum td_word_type {
    TD_WORD_UNKNOWN, /* There is no declaration, or its type would do for a handle or a number. */
    TD_WORD_ABSENT,  /* No integer or pointer of eight bytes starts there. */
    TD_WORD_NUMBER,
    TD_WORD_HANDLE,           /* It has a handle's own type. */
    TD_WORD_HANDLE_BY_SYMBOL, /* The kernel's symbol has the plain type behind a handle's. */
    TD_WORD_POINTER,
    TD_WORD_CONST_POINTER,
    TD_WORD_IMAGE, /* A class that holds an image starts there. The debugger reads its members. */
};

struct td_word {
    uint32_t offset;          /* In bytes, inside its argument. */
    uint32_t type;            /* enum td_word_type */
    struct td_format element; /* What a pointer points to; it has no channels if that is unknown. */
    uint32_t pointee;         /* This numbers that type for td_uses_of, or is 0 if it is unknown. */
};

/* This is one argument, or one __constant__ variable, which a kernel can reach just as well. */
struct td_argument {
    const char *bytes;
    uint32_t size;
    /* Without these, every aligned word counts as TD_WORD_UNKNOWN. */
    const struct td_word *words;
    uint32_t word_count;
};

/* These say what a use or a finding rests on, from the weakest to the strongest. */
enum td_basis {
    TD_BASIS_NONE,     /* It is no use at all. */
    TD_BASIS_GUESSED,  /* Only the value suggests it, and a count could have that value too. */
    TD_BASIS_SYMBOL,   /* The kernel's symbol has a type there that little else is given. */
    TD_BASIS_ADDRESS,  /* The value is too large to be a count. */
    TD_BASIS_TYPED,    /* The declaration says so. */
    TD_BASIS_OBSERVED, /* texdump has seen the texels or the call itself. */
};

/* A use is a texture, surface or buffer that a launch may reach. */
struct td_use {
    uint64_t value;
    uint32_t object;   /* TD_OBJECT_TEXTURE for either kind of handle, or TD_OBJECT_POINTER. */
    uint32_t basis;    /* enum td_basis */
    uint32_t argument; /* These three say how the launch reaches it. */
    uint32_t word;
    uint32_t offset;
};

/* Returns what a word of this type and value may name. The last three fields are left 0. */
struct td_use td_use_of_word(uint32_t type, uint64_t value);
/* Tells whether a kernel can write through a pointer of this enum td_word_type. */
bool td_may_write_through(uint32_t type);
/* Lists an argument's uses, and returns their count. `uses` needs room for one for each word. */
uint32_t td_find_uses(const struct td_argument *argument, uint32_t position, struct td_use *uses);

#endif
