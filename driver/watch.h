/*
 * This header has what the recorder and the debugger share for a `--kernel` watch. The recorder's
 * side is recorder/watch.c, and the debugger's is debugger/watch/recorder.py.
 *
 * The debugger steers the recorder by a td_watch. The recorder counts every launch in a td_tally,
 * and stops in the debugger with a td_offer only where the watch has something to do. Each field
 * has one writer, since other threads go on launching while the debugger deals with one.
 */
#ifndef TD_WATCH_H
#define TD_WATCH_H

#include "event.h"
#include "launch.h"

enum td_watch_limit {
    /* The journal has no more names than these two allow, so a tally never fills. */
    TD_TALLY_PLACES = 0x10001,
    TD_TALLY_TEXT = 0x200000,
    TD_TALLY_PATH_BYTES = 64,
    TD_MOST_RACES = 4, /* of one launch */
};

/* The debugger writes this, under the symbol texdump_watch. */
struct td_watch {
    /* This is 0 until a watch begins, and then the random number that its file starts with. */
    uint64_t token;
    char tally_path[TD_TALLY_PATH_BYTES]; /* That file, or "" if the process cannot reach it. */
    /* Wanted launches are passed over until the tally's `skipped` has reached this. */
    uint64_t skip_until;
    /* This is 0 while no watch is enabled, and changes whenever other kernels are wanted. */
    uint64_t round;
    /* This is OptiX's own function, which texdump_optix_launch has replaced in its table. */
    uint64_t optix_launch;
    uint32_t optix_abi;
};

/* These bits say what is not known of a graph. */
enum td_unseen {
    TD_UNSEEN_EARLY = 1,       /* It was instantiated before the watch began. */
    TD_UNSEEN_CHANGE = 2,      /* It has been changed in a way that could not be followed. */
    TD_UNSEEN_UNREADABLE = 4,  /* The driver has not given its nodes, or there was no memory. */
    TD_UNSEEN_CONDITIONAL = 8, /* No call gives the kernels inside a conditional node. */
};

struct td_tally_head {
    uint64_t token;
    uint64_t launches; /* of all kernels */
    uint64_t skipped;
    uint32_t is_shared; /* The process has mapped the debugger's file. */
    uint32_t unseen;    /* enum td_unseen, for the graphs that were launched during a watch */
    uint32_t last_place;
    uint32_t text_bytes;
};

/*
 * The counts of launches. The pointer texdump_tally leads to them. Once a watch has begun they are
 * in the debugger's file, which outlasts the process however that ends. Each kernel's name has a
 * place, from 1. Place 0 counts the kernels whose names are not known.
 */
struct td_tally {
    struct td_tally_head head;
    uint64_t launches[TD_TALLY_PLACES];
    char symbols[TD_TALLY_TEXT]; /* in the order of their places, each ending in 0 */
};

/* These say why the recorder has stopped. */
enum td_stage {
    TD_STAGE_IDENTIFY, /* It cannot ask the driver for a kernel's symbol or parameters. */
    TD_STAGE_CHOOSE,   /* It asks whether any watch wants the launches of this name. */
    TD_STAGE_DIVIDE,   /* It asks whether to run a graph's kernels one by one. */
    TD_STAGE_BEFORE,   /* A launch is about to be made. It asks whether to stop after it. */
    TD_STAGE_AFTER,
};

enum td_offered {
    TD_OFFERED_KERNEL,
    TD_OFFERED_NODE, /* One kernel of a graph that is being run node by node. */
    TD_OFFERED_GRAPH,
    TD_OFFERED_OPTIX,
};

/* These are the bits of the debugger's reply. With no debugger there, it stays 0. */
enum td_reply {
    TD_REPLY_HEARD = 1,
    TD_REPLY_YES = 2,     /* To TD_STAGE_IDENTIFY, this says that the parameters are given too. */
    TD_REPLY_OBSERVE = 4, /* To TD_STAGE_BEFORE, with the last, this asks for the kernel's twin. */
};

/* These say why a graph is one step. */
enum td_whole {
    TD_WHOLE_NOT,
    TD_WHOLE_UNSEEN,   /* Some of its kernels, or of their arguments, are not known. */
    TD_WHOLE_NODES,    /* It has nodes or edges of a kind that cannot be run apart. */
    TD_WHOLE_BRANCHES, /* Some of its nodes may run side by side. */
    TD_WHOLE_DEVICE,   /* The program has a graph that a kernel can launch. */
    TD_WHOLE_CUDA_GDB, /* That would report the failures of the recorder's calls. */
    TD_WHOLE_UNWANTED, /* No watch wanted it when it was instantiated or last changed. */
    TD_WHOLE_STREAM,   /* Its last launch, which this one has to follow, was in another stream. */
    TD_WHOLE_REFUSED,  /* The driver has refused a call. */
};

/* This is a kernel node, as it now is in an executable graph. */
struct td_node_kernel {
    struct td_launch launch; /* Its `parameters` and `extra` are 0. */
    /* This is the address of `count` td_parameter, followed by the bytes that they lie in. */
    uint64_t arguments;
    uint32_t count;
    uint32_t has_arguments;
    uint32_t name; /* an offset in the journal's text */
};

/* Nothing orders a launch after the last write to the memory of a texture that it is given. */
struct td_race {
    uint64_t handle;
    struct td_event given;
    struct td_event written;
    struct td_event created;
};

/* The recorder calls texdump_launch with this, and the debugger has a breakpoint there. */
struct td_offer {
    uint32_t stage; /* enum td_stage */
    uint32_t kind;  /* enum td_offered */
    /* For OptiX, `parameters` is the address of the parameter block, in device memory. */
    struct td_launch launch;
    uint64_t parameter_bytes;
    uint64_t index; /* among all launches; a graph has that of its first kernel */
    uint32_t stack; /* an index in the journal's stacks */
    uint32_t name;  /* at TD_STAGE_CHOOSE, an offset in the journal's text */
    /* These are the addresses of a td_signature to fill in, and of two arrays. */
    uint64_t signature;
    uint64_t kernels;
    uint64_t races;
    uint32_t kernel_count;
    uint32_t race_count;
    uint32_t unseen; /* enum td_unseen */
    uint32_t whole;  /* enum td_whole */
    uint32_t result; /* of the launch, at TD_STAGE_AFTER */
    uint32_t reply;  /* enum td_reply */
    /* After TD_REPLY_OBSERVE, this is the address of a td_observation, or else 0 and the reason. */
    uint64_t observation; /* Its notes are there once the launch's stream has been waited for. */
    struct td_why_unobserved unobserved;
};

#endif
