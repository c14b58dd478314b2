/*
 * Findings: everything that texdump says is, or may be, wrong.
 *
 * They come from looking at a texture (below), from a fetch (td_fetch.h), and from the recorded
 * calls (td_check.h). All give the same record, and take their ids and severities from one table,
 * findings/table.h. The Python package only puts them into words.
 *
 * A finding is plain data in the caller's memory. Its strings are static, so nothing is freed.
 */
#ifndef TD_FINDINGS_H
#define TD_FINDINGS_H

#include "event.h"
#include "launch.h"
#include "td_rejections.h"
#include "td_stats.h"
#include "td_texture.h"

enum td_severity {
    TD_SEVERITY_REMARK, /* It is only a clause in a dump's own line. */
    TD_SEVERITY_NOTE,
    TD_SEVERITY_WARNING,
    TD_SEVERITY_ERROR,
};

/* What has to be true for a finding to hold, where a kernel's types do not show it. */
enum td_assumption {
    TD_ASSUMES_NOTHING,
    TD_ASSUMES_HANDLE, /* The argument in `event` is a handle, and not just such a number. */
    TD_ASSUMES_WRITE,  /* The kernel in `cause` writes through its argument. */
    TD_ASSUMES_TABLE, /* The kernel in `event` uses a value in a table or a variable as a handle. */
    TD_ASSUMES_OVERLAP, /* The parts that `event` reads and `cause` writes have texels in common. */
    TD_ASSUMES_CONTEXTS, /* The handles of one context mean nothing in the other. */
};

/* The fields are in the order of their subjects, whatever padding that takes. */
struct td_finding {      /* NOLINT(clang-analyzer-optin.performance.Padding) */
    uint32_t kind;       /* Its row in the table. */
    const char *name;    /* That row's name, by which Python finds its words. */
    const char *id;      /* What users see and suppress. Several kinds may share one. */
    uint32_t severity;   /* enum td_severity */
    uint32_t basis;      /* enum td_basis */
    uint32_t assumption; /* enum td_assumption */
    uint64_t count;      /* How often it has happened, or how many objects it is about. */

    /* The rest are the figures for its words. Each kind fills in those that it has. */

    /* For a texture's contents and description: */
    uint32_t part;       /* The index of the part that it was seen in. */
    uint32_t axes;       /* enum td_axis bits */
    uint32_t levels;     /* A bit for each mip level that it is about. */
    uint64_t reach;      /* The bytes that the texels span, or that a copy covered of a row. */
    uint32_t filled[2];  /* The share that has data, as a numerator and a denominator. */
    bool whole;          /* It holds for all of the level. */
    uint64_t pitches[2]; /* The declared pitch, and the one at which rows or columns line up. */
    bool reordered;      /* The sides that line up are the declared ones in another order. */
    double asked_level;  /* The coarsest level of detail that a fetch asks for, with the bias. */
    double fetched[2];   /* The lowest and the highest value that a fetch sees. */
    /*
     * The reading says how the bytes really lie. It is complete, and takes nothing from the
     * texture.
     */
    bool has_reading;
    struct td_selection reading;
    /* The remedy is the selection with which the user can see whether the finding is true. */
    bool has_remedy;
    struct td_selection remedy;

    /* For calls. An event whose `what` is 0 is absent; each of the others has its stack. */
    uint32_t object;         /* enum td_object */
    uint64_t key;            /* That object's handle or address. */
    struct td_event event;   /* A call that failed, a launch, or a copy that reads. */
    struct td_event cause;   /* A destruction, or a write. */
    struct td_event created; /* The object's creation. */
    struct td_rejection rejection;
    struct td_suspect_launches suspects; /* For a kernel's crash. */
    /* For a value that is not what a call takes it for: */
    bool is_other_object; /* It is a live object of the kind in `other_object`. */
    uint32_t other_object;
    bool is_host_address;
    bool is_minor; /* A leak that is only worth a mention, together with the others. */
};

enum td_findings_limit {
    TD_MOST_FINDINGS = 32, /* No single texture, fetch or incident gives more. */
};

struct td_findings {
    uint32_t count;
    struct td_finding items[TD_MOST_FINDINGS];
};

/* Gives the findings about a texture that need no texels. `notes` says whether to include notes. */
TD_API void td_findings_of_description(struct td_texture *texture, bool notes,
                                       TD_OUT struct td_findings *findings);
/*
 * Gives all the findings about a texture. `stats` has one entry for each part. Each kind comes from
 * the first part that has it, and notes are for the first part only. Each rule reads a bounded
 * sample, whatever the texture's size.
 */
TD_API struct td_error *td_findings_of_parts(struct td_texture *texture,
                                             const struct td_part parts[],
                                             const struct td_stats stats[], uint32_t count,
                                             bool notes, TD_OUT struct td_findings *findings);
/*
 * Gives the remarks, which a dump's own line adds to the size and the range. `stats` has one entry
 * for each part.
 */
TD_API void td_remarks_of(struct td_texture *texture, const struct td_part parts[],
                          const struct td_stats stats[], uint32_t count,
                          TD_OUT struct td_findings *remarks);
/* Returns the finding that stands in for the others when td_findings_of_parts has failed. */
TD_API struct td_finding td_finding_of_no_check(void);
/* Returns the id in a row of the table of findings, or NULL past its end. Rows may share an id. */
TD_API const char *td_finding_id_at(uint32_t row);

#endif
