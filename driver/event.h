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
    TD_MOST_PYTHON_FRAMES = 12,
    TD_MOST_SUSPECT_LAUNCHES = 6, /* that are named for one fault */
    TD_USES_KEPT = 8,             /* for each object */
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
    TD_WHAT_MAPPED, /* Its graphics resource was mapped, after OpenGL may have written it. */
    TD_WHAT_UNMAPPED,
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

/* These say whose memory it is, if CUDA has only borrowed it. */
enum td_lender {
    TD_LENDER_NONE,
    TD_LENDER_GRAPHICS, /* a graphics resource, as from OpenGL or EGL */
    TD_LENDER_EXTERNAL, /* external memory, as from Vulkan */
};

/* These are the rows of a copy or a memset, in bytes. An array has a pitch of 0. */
struct td_copied_rows {
    uint32_t width;
    uint32_t count; /* in one slice; 0 if the call has no more than one */
    uint32_t source_pitch;
    uint32_t pitch;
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
    uint8_t grounds;    /* enum td_grounds, for a launch */
    uint8_t is_member;  /* That parameter is larger than the word. */
    uint32_t lender;    /* enum td_lender, of the memory that the call borrows or gives back */
    struct td_copied_rows rows;
};

/* These are the launches that may have been running when a kernel crashed, the oldest first. */
struct td_suspect_launches {
    uint32_t count;
    uint32_t has_others; /* There are more than these. */
    struct td_event items[TD_MOST_SUSPECT_LAUNCHES];
};

/* An incident is a call that the recorder puts aside for the plugin to judge. */
enum td_incident_kind {
    TD_INCIDENT_CREATE_FAILED,
    TD_INCIDENT_COPY_FAILED,
    /* The rest are noted only under `texdump check`. */
    TD_INCIDENT_FAULT,        /* A call has returned the error of a kernel that crashed. */
    TD_INCIDENT_BAD_DESTROY,  /* A call is about to destroy what is no such object. */
    TD_INCIDENT_SOURCE_PITCH, /* A copy is about to read a packed picture with a larger pitch. */
    TD_INCIDENT_UNMAPPED,    /* A kernel is given memory of a graphics resource that is unmapped. */
    TD_INCIDENT_DEAD_HANDLE, /* A kernel is given a destroyed handle. */
    TD_INCIDENT_DEAD_MEMORY, /* A kernel is given a handle whose memory has been freed. */
    TD_INCIDENT_IN_USE,      /* A handle is destroyed while its kernel may still run. */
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
    uint64_t failures; /* the creations and copies that the driver has refused */
    /* how often each incident happened, if more than once */
    uint64_t repeats[TD_MOST_INCIDENTS];
    /* An observation has shown that the incident's suspicion was wrong. */
    uint8_t is_dismissed[TD_MOST_INCIDENTS];
    char unknown_calls[512]; /* their names, each followed by a space */
    struct td_coverage coverage;
};

/* The file and the function are the offsets of names in the journal's text. */
struct td_python_frame {
    uint32_t file;
    uint32_t function;
    uint32_t line;
};

/*
 * A stack has the return addresses, and the frames of any Python code that the thread is running.
 * Each list starts with the innermost, and ends in zeros.
 */
struct td_stack {
    uint64_t frames[TD_MOST_FRAMES];
    struct td_python_frame python[TD_MOST_PYTHON_FRAMES];
};

#endif
