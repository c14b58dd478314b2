/*
 * This header describes the recorded calls, as plain data that needs no CUDA header. The recorder
 * fills these structs in, and the plugin and Python read them. journal.h has the tables that hold
 * them.
 */
#ifndef TD_EVENT_H
#define TD_EVENT_H

#include "coverage.h"
#include "description.h"

enum td_event_limit {
    TD_MOST_FRAMES = 24, /* in one stack */
    TD_USES_KEPT = 8,    /* for each object */
    TD_MOST_INCIDENTS = 1024,
    TD_NO_PARAMETER = 0xffff, /* The kernel has the object from a table or a variable. */
};

/* These say what a call did to an object. */
enum td_what {
    TD_WHAT_NOTHING,
    TD_WHAT_CREATED,
    TD_WHAT_WRITTEN,
    TD_WHAT_GIVEN, /* A kernel was launched with it. */
    TD_WHAT_DESTROYED,
    TD_WHAT_FAILED,
};

/* These say why a launch is taken to use an object, from the weakest grounds to the strongest. */
enum td_grounds {
    TD_GROUNDS_NUMBER,   /* That argument has also held a number which was never a handle. */
    TD_GROUNDS_UNLIKELY, /* The launches from its place that were observed do not bear it out. */
    TD_GROUNDS_VALUE,    /* A word in an argument, a variable or a table names it. */
    TD_GROUNDS_EARLIER,  /* An observed launch from its place used what that argument named. */
    TD_GROUNDS_OBSERVED,
};

/*
 * This is one recorded call. When a call repeats from the same place, `count` goes up and the other
 * fields describe the latest.
 */
struct td_event {
    uint64_t serial; /* Calls are numbered from 1. */
    uint64_t count;
    uint64_t stream;
    uint64_t address; /* in linear memory: where a write starts, or what a kernel was given */
    uint64_t bytes;   /* of a write, from its first to its last */
    uint32_t what;    /* enum td_what */
    int32_t thread;
    uint32_t result; /* a CUresult */
    uint32_t stack;  /* an index in the journal's stacks; 0 if there was no room */
    uint32_t call;   /* This and `kernel` are the offsets of names in the journal's text. */
    uint32_t kernel;
    uint16_t parameter; /* of that kernel, from 0 */
    uint16_t offset;    /* in bytes, inside the parameter */
    uint16_t queue;     /* the recorder's number for the stream; 0 if its order is not followed */
    uint16_t grounds;   /* enum td_grounds, for a launch */
};

/* An incident is a call that the recorder puts aside for the plugin to judge. */
enum td_incident_kind {
    TD_INCIDENT_CREATE_FAILED,
    TD_INCIDENT_COPY_FAILED,
    /* The rest are noted only under `texdump check`. */
    TD_INCIDENT_DEAD_HANDLE,  /* A kernel is given a destroyed handle. */
    TD_INCIDENT_DEAD_MEMORY,  /* A kernel is given a handle whose memory has been freed. */
    TD_INCIDENT_IN_USE,       /* A handle is destroyed while its kernel may still run. */
    TD_INCIDENT_FREED_IN_USE, /* Its memory is freed while that kernel may still run. */
    TD_INCIDENT_BAD_FETCH,    /* A kernel fetches through a value that was never a handle. */
    TD_INCIDENT_UNORDERED,    /* Nothing orders a read and a write of the same texels. */
    TD_INCIDENT_UNWRITTEN,    /* A kernel is given a texture that nothing has written. */
    TD_INCIDENT_FIRST_USE,    /* A texture is in use, and its texels can now be inspected. */
    TD_INCIDENT_KINDS,
};

/* These bits say why mistakes may have gone unseen. */
enum td_gap {
    TD_GAP_NO_ROOM = 1,   /* One of the recorder's tables was full. */
    TD_GAP_ARGUMENTS = 2, /* A kernel's parameters are not known. */
    /* An unknown call may launch kernels, or make or destroy handles. */
    TD_GAP_UNKNOWN_CALL = 4,
    TD_GAP_GRAPH = 8, /* The handles in some of a graph's nodes are not known. */
};

/* These say for how long the debugger of `texdump check` has detached. */
enum td_absence {
    TD_ABSENT_NOT,
    TD_ABSENT_UNTIL_CALL, /* The process calls it back before its next recorded call. */
    TD_ABSENT_UNTIL_EXIT,
};

/*
 * Under `texdump check`, this is a file that the process maps. So its counts are there however the
 * process ends.
 */
struct td_counters {
    uint32_t is_shared; /* The process has mapped the file. */
    uint32_t absence;   /* enum td_absence; the debugger sets this */
    uint32_t gaps;      /* enum td_gap */
    uint64_t launches;
    uint64_t textures; /* the textures and surfaces that have been created */
    /* how often each incident happened, if more than once */
    uint64_t repeats[TD_MOST_INCIDENTS];
    /* An observation has shown that the incident's suspicion was wrong. */
    uint8_t is_dismissed[TD_MOST_INCIDENTS];
    char unknown_calls[512]; /* their names, each followed by a space */
    struct td_coverage coverage;
};

/* A stack has the return addresses, innermost first, and then zeros. */
struct td_stack {
    uint64_t frames[TD_MOST_FRAMES];
};

#endif
