/* One recorded call, as plain data. The recorder fills these in; the plugin and Python read them.
 */
#ifndef TD_EVENT_H
#define TD_EVENT_H

#include "description.h"

enum td_event_limit {
    TD_MOST_FRAMES = 24,
    TD_USES_KEPT = 8,
    TD_MOST_INCIDENTS = 1024,
};

enum td_what {
    TD_WHAT_NOTHING,
    TD_WHAT_CREATED,
    TD_WHAT_WRITTEN,
    TD_WHAT_GIVEN,
    TD_WHAT_DESTROYED,
    TD_WHAT_FAILED,
};

/* A call that repeats from the same place is counted, and the rest is the latest one's. */
struct td_event {
    uint64_t serial; /* calls are numbered from 1 */
    uint64_t count;
    uint64_t stream;
    uint64_t address; /* in linear memory: where a write starts, or what a kernel was given */
    uint64_t bytes;   /* of a write, from its first to its last */
    uint32_t what;    /* enum td_what */
    int32_t thread;
    uint32_t result; /* a CUresult */
    uint32_t stack;  /* an index in the journal's stacks; 0 if there was no room */
    uint32_t call;   /* these two are offsets in its text */
    uint32_t kernel;
    uint16_t parameter;   /* of that kernel, from 0 */
    uint16_t offset;      /* in bytes, inside the parameter */
    uint16_t queue;       /* the recorder's number for the stream; 0 if its order is not followed */
    uint16_t is_doubtful; /* that parameter has mostly been a number, and no handle */
};

/* What is worth a look. */
enum td_incident_kind {
    TD_INCIDENT_CREATE_FAILED,
    TD_INCIDENT_COPY_FAILED,
    /* The rest only under `texdump check`: */
    TD_INCIDENT_DEAD_HANDLE,
    TD_INCIDENT_DEAD_MEMORY,
    TD_INCIDENT_IN_USE,
    TD_INCIDENT_UNORDERED,
    TD_INCIDENT_UNWRITTEN,
    TD_INCIDENT_FIRST_USE,
};

/* Why mistakes may have gone unseen. */
enum td_gap {
    TD_GAP_NO_ROOM = 1,
    TD_GAP_ARGUMENTS = 2,    /* the driver did not tell a kernel's parameters */
    TD_GAP_UNKNOWN_CALL = 4, /* one that may launch kernels, or make or destroy handles */
    TD_GAP_GRAPH = 8,        /* the handles in some of a graph's nodes are not known */
};

/* For how long the debugger of `texdump check` has detached. */
enum td_absence {
    TD_ABSENT_NOT,
    TD_ABSENT_UNTIL_CALL, /* the process calls it back before its next recorded call */
    TD_ABSENT_UNTIL_EXIT,
};

/*
 * Under `texdump check`, this is a file that the process maps. So its counts are there however the
 * process ends.
 */
struct td_counters {
    uint32_t is_shared; /* the process has mapped it */
    uint32_t absence;   /* enum td_absence; the debugger sets this */
    uint32_t gaps;      /* enum td_gap */
    uint64_t launches;
    uint64_t textures;                   /* and surfaces, that have been created */
    uint64_t repeats[TD_MOST_INCIDENTS]; /* how often each has happened, if more than once */
    char unknown_calls[512];             /* their names, each followed by a space */
};

/* Return addresses, innermost first, and then zeros. */
struct td_stack {
    uint64_t frames[TD_MOST_FRAMES];
};

#endif
