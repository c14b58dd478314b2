/*
 * This header lists the textures, surfaces and buffers that a launch can reach, which are called
 * its uses. They are in its arguments, in its module's variables, and in the tables that those
 * point to. A table is a buffer that holds handles or addresses.
 *
 * driver/launch.h has what this shares with the recorder. The caller provides the room for every
 * result.
 */
#ifndef TD_USES_H
#define TD_USES_H

#include "td_launch.h"

/* These bound the search, so that its cost does not depend on what else the program has made. */
enum td_uses_limit {
    TD_DEEPEST_TABLE = 3,          /* A table that an argument points to has a depth of 1. */
    TD_MOST_TABLE_BYTES = 0x10000, /* This much of a buffer's start is searched. */
    TD_MOST_SEARCHED = 64,         /* So many buffers are searched. */
    TD_MOST_REACHED = 256,         /* This counts the uses that are not in the caller's bytes. */
    TD_MOST_VARIABLES = 64,
    TD_MOST_CONSTANT_BYTES = 0x10000, /* CUDA has this much constant memory. */
    TD_LONGEST_NAME = 256,
    TD_LONGEST_REASON = 512,
};

/* Each of these bits says that one of those bounds has ended a search. */
enum td_bound {
    TD_BOUND_DEPTH = 1,
    TD_BOUND_BYTES = 2,
    TD_BOUND_SEARCHED = 4,
    TD_BOUND_REACHED = 8,
    TD_BOUND_VARIABLES = 16,
};

/* This is a type that a pointer points to, as the debug information has it. */
struct td_pointee {
    uint32_t size;
    const struct td_word *words; /* With no words, a buffer of this type is no table. */
    uint32_t word_count;
};

/* This is what the caller knows of a launch. */
struct td_known_launch {
    /* The kernel's arguments come first. The rest are variables whose types are known. */
    const struct td_argument *arguments;
    uint32_t argument_count;
    uint32_t variable_count;
    const struct td_pointee *pointees; /* A word's `pointee` counts these from 1. */
    /* If the kernel's symbol is given, its module's variables are searched, with no types. */
    TD_OR_NULL const char *symbol;
    uint64_t function; /* its CUfunction or CUkernel, or 0 if that is not known */
    bool keeps_freed;  /* A guess that names a handle over freed memory is listed too. */
};

/* These say what holds a use, and so what its `argument` is an index into. */
enum td_holder {
    TD_HOLDER_ARGUMENT, /* the caller's `arguments`, which include the typed variables */
    TD_HOLDER_VARIABLE, /* the result's `variables` */
    TD_HOLDER_TABLE,    /* the uses, of which an earlier one is the table */
};

/* These say why something whose type makes it a use is none. */
enum td_lack {
    TD_LACK_NONE,
    TD_LACK_ZERO,
    TD_LACK_NOT_LIVE,
    TD_LACK_FREED, /* The handle is live, but its memory has been freed. */
};

/* A use, with what the driver says of it. */
struct td_found_use {
    struct td_use use; /* Its `offset` counts from the start of its holder. */
    uint32_t holder;   /* enum td_holder */
    uint32_t depth;    /* the number of tables on the way to it */
    uint32_t lack;     /* enum td_lack */
    bool may_write;
    bool is_table;
    /* This is the word's own. In a table of that type, a use's `word` is among the pointee's. */
    uint32_t pointee;
    /*
     * These are a buffer's size in bytes and its shape. Nothing tells more, so it is taken as one
     * row that runs to the end of its allocation.
     */
    uint64_t size;
    struct td_typed shape;
};

struct td_named_variable {
    char name[TD_LONGEST_NAME]; /* its symbol */
    uint64_t address;
    uint64_t size;
    /* Only td_variables_of sets the rest. */
    bool is_read;
    uint64_t checksum;  /* It leaves out the words that seem to be addresses. */
    uint64_t addresses; /* This is the checksum of those words, or 0 if there are none. */
};

/* These are variables of one module. */
struct td_variables {
    /* Only those with a size in this range are listed. */
    uint64_t least_bytes;
    uint64_t most_bytes;
    struct td_named_variable items[TD_MOST_VARIABLES];
    uint32_t count;
    bool has_more;
    bool has_module; /* The kernel's module has been found. */
};

/* This says how a search went. */
struct td_uses_summary {
    uint32_t count;  /* of the uses */
    uint32_t bounds; /* enum td_bound */
    struct td_variables variables;
    /* Each of these is empty, or says why some variables or some buffers could not be searched. */
    char variables_problem[TD_LONGEST_REASON];
    char tables_problem[TD_LONGEST_REASON];
};

/*
 * Lists a launch's uses: those in its arguments in their order, then those in variables, and then
 * those in tables, the nearest first. A guess that names nothing live is left out, and so is a
 * value in a table or an untyped variable that has been listed already.
 *
 * `uses` needs room for TD_MOST_REACHED, and one more for each word that the caller gives.
 */
TD_API struct td_error *td_uses_of(struct td_target *target, const struct td_known_launch *launch,
                                   struct td_found_use uses[],
                                   TD_OUT struct td_uses_summary *summary);
/*
 * Lists all the variables of a kernel's module, so that two runs can be compared by them. One that
 * is larger than constant memory is not read. `function` may be 0, as in a td_known_launch.
 *
 * `buffers` has the addresses of the launch's buffers. A variable that points to one of them is
 * summed up by its index, so that it is the same wherever the buffer lies.
 */
TD_API struct td_error *td_variables_of(struct td_target *target, uint64_t function,
                                        const char *symbol, const uint64_t buffers[],
                                        uint32_t buffer_count,
                                        TD_OUT struct td_variables *variables);
/*
 * Under `texdump check`, the recorder calls the function at this address to learn which handles are
 * in the tables and variables of a kernel that is not observed.
 */
TD_API uint64_t td_tables_question_function(struct td_target *target);
/* At such a stop, `address` is the function's first argument. This gives the launch's context. */
TD_API struct td_error *td_tables_question_context(struct td_target *target, uint64_t address,
                                                   TD_OUT uint64_t *context);
/* Answers it. If a copy in the launch's stream does not end in time, it is left unanswered. */
TD_API struct td_error *td_tables_question_answer(struct td_target *target, uint64_t address);

/* Returns the enum td_basis for taking a word of this enum td_word_type as a handle. */
TD_API uint32_t td_basis_of_handle(uint32_t type);

#endif
