/*
 * This header declares the steps from an image to a twin (td_twin.h). twin.c runs them in order:
 *
 *   source.c      picks the PTX that the running code was made from
 *   units.c       does that for separately compiled code, and later checks the link
 *   module.c      lists the module's variables and functions, without reading their bodies
 *   statements.c  reads the body of the kernel, and of each function that it reaches
 *   reach.c       follows the calls and the variables, and numbers the sites
 *   sites.c       tells what each instruction there does to memory
 *   placement.c   picks where each site's noting goes, so that the arithmetic stays the same
 *   writer.c      writes the twin
 *
 * The text is someone else's, and nothing in it is taken on trust. A step that cannot go on calls
 * td_refuse and returns false. All td_words point into the text, and an instruction that needs no
 * change is copied as it stands.
 */
#ifndef TD_REWRITER_H
#define TD_REWRITER_H

#include "target/launches/fatbin.h"
#include "target/launches/tokens.h"
#include "td_twin.h"

#include <stdio.h>

/* This starts each name that a twin adds, here and in noting.cu. */
#define TD_OWN "__texdump_"

/* A fetch has two gradients, each with up to three axes. */
#define TD_GRADIENT_AXES 3
#define TD_GRADIENT_VALUES (2 * TD_GRADIENT_AXES)

/* This is a hash table from words to pointers, whose room is fixed when it is made. */
struct td_word_table {
    struct td_word_entry *entries;
    uint64_t last;
};

enum td_symbol_kind {
    TD_SYMBOL_VARIABLE, /* in global or constant memory */
    TD_SYMBOL_SHARED,
    TD_SYMBOL_FUNCTION,
    TD_SYMBOL_KERNEL,
    TD_SYMBOL_PRAGMA,
    TD_SYMBOL_OTHER, /* such as a texture reference, or an alias */
};

/* This is something that the module declares outside any function. */
struct td_ptx_symbol {
    enum td_symbol_kind kind;
    struct td_words name;
    struct td_words text;       /* all of its definition, or else of its declaration */
    struct td_words linkage;    /* such as .extern, or none */
    struct td_words space;      /* such as .const */
    struct td_words parameters; /* between the brackets */
    struct td_words attributes; /* from there to the body */
    struct td_words body;       /* with its braces */
    const char *value_at;       /* where a variable's equals sign is, or else its semicolon */
    bool has_plain_value;       /* It is initialised, with numbers alone. */

    bool is_reached;
    uint32_t variable; /* its index among the twin's variables */
    struct td_ptx_function *function;
    struct td_ptx_symbol *next;
};

struct td_ptx_file {

    struct td_words path;
    bool is_library; /* It is a header of CUDA's or of the system's. */
    uint32_t name;   /* its offset in the twin's names, once a site has needed it */
};

struct td_ptx_module {
    uint32_t version; /* 602 for 6.2 */
    uint32_t architecture;
    struct td_words target; /* such as sm_90a */
    bool is_debug;
    struct td_ptx_symbol *symbols; /* in the order of the text */
    struct td_word_table by_name;
    struct td_word_table files; /* by their numbers, as the text spells them */
};

struct td_ptx_line {
    struct td_ptx_file *file; /* or NULL */
    uint32_t number;
};

/* What is known of a register's value, from the one instruction that sets it. */
enum td_origin {
    TD_ORIGIN_UNKNOWN,
    TD_ORIGIN_UNIFORM, /* It is the same in all threads, all through a launch. */
    TD_ORIGIN_PRIVATE, /* It is an address in local, shared or parameter memory. */
};

/* This is a name inside one function. Those of different scopes are not told apart. */
struct td_ptx_name {
    uint32_t mentions, settings;
    enum td_origin origin;
    bool is_register;
    bool is_variable; /* in local, shared or parameter memory */
    bool is_kernel_parameter;
    uint32_t hidden_from; /* the depth of braces at which it hides the module's symbol, or 0 */
    struct td_ptx_name *next_hiding;
    bool from_constants, is_constant_product;                /* for placement.c */
    uint32_t label_at, product_at, other_use_in, carried_in; /* for placement.c */
};

/* This is a site, with the operands that its noting needs. Those that it lacks are empty. */
struct td_ptx_site {
    struct td_site site;
    struct td_words subject; /* the handle, or the address without its brackets */
    bool is_generic;         /* The address may be of other memory. */
    uint32_t handles;        /* how many it may need room for */
    struct td_words at[TD_NOTED_AXES];
    struct td_words gradients[TD_GRADIENT_VALUES];
};

enum td_statement_kind {
    TD_STATEMENT_OTHER, /* a brace, a declaration or a directive */
    TD_STATEMENT_LABEL,
    TD_STATEMENT_INSTRUCTION,
};

struct td_statement {
    enum td_statement_kind kind;
    struct td_words text;
    struct td_words guard;  /* such as "!%p1" */
    struct td_words opcode; /* or the label's name */
    struct td_words modifiers;
    struct td_words operands;
    struct td_ptx_line line;

    /* A variable or a function of the module that it names, and the words that do, as in "a+8". */
    struct td_ptx_symbol *symbol;
    struct td_words reference;

    struct td_ptx_site *site;
    uint32_t first_site; /* of its own or its callee's, counted from the function's first */
    bool is_quiet;       /* Noting may go just before it. */
};

struct td_ptx_function {
    struct td_ptx_symbol *symbol;
    struct td_statement *statements;
    uint32_t count;
    struct td_word_table names;
    bool is_read; /* So is all that it calls. */
    bool calls;   /* It calls a function that the module defines. */
    /*
     * A function of CUDA's headers that was not inlined, as with -G, has new sites for each call,
     * with the caller's line. The caller then passes the index of the first.
     */
    bool has_sites_per_call;
    uint32_t sites;      /* with those of such callees */
    uint32_t first_site; /* in the twin, unless they are per call */
    struct td_ptx_function *next;
};

struct td_rewriter {
    struct td_twin *twin;
    bool lacks_memory;
    struct td_block *blocks;
    FILE *names;
    uint32_t most_registers;
    bool copies_constants; /* It reads them from a constant memory of its own. */
    bool loads_constants;  /* The original reads them as it does other memory (placement.c). */
    bool never_fuses;      /* The original was assembled with --fmad=false. */

    /* These two are for separately compiled code. */
    struct td_unit *units;
    const struct td_unit *own_unit;

    struct td_ptx_module module;
    struct td_ptx_symbol *kernel;
    struct td_ptx_function *functions, **functions_end; /* each after those that it calls */
    uint64_t wanted_pairs;
};

/* rewriter.c */

/* Gives the twin an obstacle, unless it has one. Returns false. */
bool td_refuse(struct td_rewriter *rewriter, enum td_obstacle obstacle, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool td_refuse_text(struct td_rewriter *rewriter, struct td_words text);
/* Gives zeroed memory that lasts until td_rewriter_release. If there is none, it refuses. */
void *td_rewriter_allocate(struct td_rewriter *rewriter, uint64_t count, size_t size);
void td_rewriter_release(struct td_rewriter *rewriter);
/* Adds a string to the twin's names, and returns its offset. */
uint32_t td_rewriter_add_name(struct td_rewriter *rewriter, struct td_words name);

bool td_word_table_create(struct td_rewriter *rewriter, uint64_t most, struct td_word_table *table);
/* Gives the pointer for a key, or NULL. */
void *td_word_find(const struct td_word_table *table, struct td_words key);
/* Gives the same, or adds the key with that many zeroed bytes. Returns NULL after a refusal. */
void *td_word_add(struct td_rewriter *rewriter, struct td_word_table *table, struct td_words key,
                  size_t size);

/* source.c has these for units.c. */

/* Refuses with an error's message, if there is an error, and destroys it. */
bool td_accept_outcome(struct td_rewriter *rewriter, struct td_error *error);
bool td_refuse_without_ptx(struct td_rewriter *rewriter, enum td_obstacle obstacle,
                           uint32_t architecture, const char *suffix);
bool td_follow_options(struct td_rewriter *rewriter, struct td_words options);
uint32_t td_rank_of_entry(const struct td_fatbin_entry *entry, uint32_t architecture,
                          bool forces_ptx);

/* These are the steps. */

bool td_pick_ptx(struct td_rewriter *rewriter, const struct td_image *image, uint32_t architecture,
                 const char *symbol, struct td_words *ptx);
bool td_pick_unit(struct td_rewriter *rewriter, const struct td_image *image, uint32_t architecture,
                  const char *symbol, struct td_words *ptx);
bool td_read_module(struct td_rewriter *rewriter, struct td_words text,
                    struct td_ptx_module *module);
/* Takes the kernel, and all that it reaches, through the next three steps. */
bool td_reach_kernel(struct td_rewriter *rewriter);
/* After that, this tells whether a variable is in the twin's own constant memory. */
bool td_stays_constant(const struct td_rewriter *rewriter, const struct td_ptx_symbol *symbol);
bool td_read_statements(struct td_rewriter *rewriter, struct td_ptx_function *function);
/* Gives each statement its site, if it is one, or else adds to what the twin leaves unnoted. */
bool td_find_sites(struct td_rewriter *rewriter, struct td_ptx_function *function);
void td_leave_unnoted(struct td_twin *twin, uint32_t unnoted, struct td_words cause);
bool td_place_noting(struct td_rewriter *rewriter, struct td_ptx_function *function);
/* Once all is reached, this refuses what the other units leave in doubt, if there are any. */
bool td_accept_link(struct td_rewriter *rewriter);
bool td_write_twin(struct td_rewriter *rewriter, FILE *out);

/* operands.c */

bool td_has_modifier(const struct td_statement *statement, const char *list);
/* Gives one of the items that commas part, outside all brackets. Past the last it is empty. */
struct td_words td_item_of(struct td_words list, uint32_t index);
/* Gives what is between the brackets if the words start with this one, or else the words. */
struct td_words td_inside(struct td_words words, char bracket);
/* Gives the function's name that the words start with, or NULL. */
struct td_ptx_name *td_name_at(const struct td_ptx_function *function, struct td_words words);
/* Gives the operand that an instruction sets, or no words. */
struct td_words td_result_of(const struct td_statement *statement);
/* Whether it multiplies, adds or subtracts floats, and leaves the rounding to ptxas. */
bool td_is_unrounded(const struct td_statement *statement);

/* This is the text of nvrtc_kernels/noting.ptx. */
const char *td_noting_ptx(void);

#endif
