/*
 * The one table of findings. To add one, add a row here, write its check, and give it words in the
 * Python package, in a method with the row's name in lower case. Those are in text/: findings.py
 * for a texture, mismatches.py for a fetch, observed.py for a launch, and calls.py for a call.
 *
 * Each row has a name, the id that users see, its usual severity, and what it usually rests on (an
 * enum td_basis, from driver/launch.h). A RULE is about one texture. It also says whether it needs
 * the TEXELS or only the DESCRIPTION, and names the function that checks it; texture/inspect.c runs
 * those in this order. An OTHER kind is made with td_findings_add or td_finding_of, by the code in
 * fetch/ or check/ that judges such things. UNCHECKED alone has neither a check nor a method: it
 * stands in for the rules when they have failed, and its words are that error. The rules about a
 * whole launch, in observed/, call td_add_observed. A REMARK is only a clause in a dump's own line.
 *
 * Ids are part of the interface: scripts match them, and users suppress them.
 */
#ifndef TD_FINDINGS_TABLE_H
#define TD_FINDINGS_TABLE_H

#include "td_findings.h"

/* clang-format off */
#define TD_FINDINGS(RULE, OTHER)                                                                   \
    /* A texture. The gravest come first, as they are listed. */                                   \
    RULE(FREED, "memory-freed", ERROR, OBSERVED, DESCRIPTION, td_sees_freed)                       \
    RULE(OVERRUN, "overrun", ERROR, OBSERVED, DESCRIPTION, td_sees_overrun)                        \
    RULE(NEVER_WRITTEN, "never-written", WARNING, OBSERVED, TEXELS, td_sees_never_written)         \
    RULE(PARTLY_WRITTEN, "partly-written", WARNING, OBSERVED, TEXELS, td_sees_partly_written)      \
    RULE(SOURCE_PITCH, "row-stride", WARNING, GUESSED, TEXELS, td_sees_source_pitch)               \
    RULE(NON_FINITE, "non-finite", WARNING, OBSERVED, TEXELS, td_sees_non_finite)                  \
    RULE(ELEMENT_TYPE, "element-type", WARNING, GUESSED, TEXELS, td_sees_better_reading)           \
    RULE(EMPTY_TAIL, "empty-tail", WARNING, GUESSED, TEXELS, td_sees_better_reading)               \
    RULE(CHANNELS, "layout", WARNING, GUESSED, TEXELS, td_sees_better_reading)                     \
    RULE(PLANES, "layout", WARNING, GUESSED, TEXELS, td_sees_better_reading)                       \
    RULE(TRANSPOSED, "layout", WARNING, GUESSED, TEXELS, td_sees_better_reading)                   \
    RULE(ROW_STRIDE, "row-stride", WARNING, GUESSED, TEXELS, td_sees_better_reading)               \
    RULE(DESTINATION_PITCH, "row-stride", WARNING, OBSERVED, TEXELS, td_sees_destination_pitch)    \
    RULE(EMPTY_LEVELS, "empty-mip-levels", WARNING, OBSERVED, TEXELS, td_sees_empty_levels)        \
    RULE(NOT_MAPPED, "unmapped", NOTE, OBSERVED, DESCRIPTION, td_sees_not_mapped)                  \
    RULE(OR_SWAPPED, "row-stride", NOTE, GUESSED, TEXELS, td_sees_or_swapped)                      \
    RULE(OR_TRANSPOSED, "layout", NOTE, GUESSED, TEXELS, td_sees_or_transposed)                    \
    RULE(EMPTY_PART, "empty-tail", NOTE, OBSERVED, TEXELS, td_sees_empty_part)                     \
    RULE(MIXED_MODES, "mixed-address-modes", NOTE, OBSERVED, DESCRIPTION, td_sees_mixed_modes)     \
    RULE(PERHAPS_UNWRITTEN, "never-written", NOTE, GUESSED, TEXELS, td_sees_perhaps_unwritten)     \
    RULE(CONSTANT, "constant", NOTE, OBSERVED, TEXELS, td_sees_constant)                           \
    RULE(PACKED_RGB, "packed-rgb", NOTE, GUESSED, TEXELS, td_sees_packed_rgb)                      \
    RULE(HOLES, "sparse-holes", NOTE, OBSERVED, TEXELS, td_sees_holes)                             \
    RULE(LINEAR_IGNORES, "ignored-setting", NOTE, OBSERVED, DESCRIPTION, td_sees_linear_ignores)   \
    RULE(CANNOT_REPEAT, "ignored-setting", NOTE, OBSERVED, DESCRIPTION, td_sees_cannot_repeat)     \
    RULE(LEVELS_CLAMPED, "ignored-setting", NOTE, OBSERVED, DESCRIPTION, td_sees_levels_clamped)   \
    RULE(UNTOUCHED, "constant", REMARK, OBSERVED, TEXELS, td_sees_untouched)                       \
    RULE(FAINT, "faint", REMARK, OBSERVED, TEXELS, td_sees_faint)                                  \
    RULE(CHANNELS_FIRST, "channels-first", REMARK, GUESSED, DESCRIPTION, td_sees_channels_first)   \
    RULE(UNSHAPED, "unshaped", REMARK, OBSERVED, DESCRIPTION, td_sees_unshaped)                    \
    OTHER(UNCHECKED, "unchecked", NOTE, OBSERVED)                                                  \
    /* A kernel's fetch or surface access. */                                                      \
    OTHER(WRONG_OBJECT, "fetch-mismatch", ERROR, OBSERVED)                                         \
    OTHER(WRONG_GEOMETRY, "fetch-mismatch", ERROR, OBSERVED)                                       \
    OTHER(WRONG_NUMBER, "fetch-mismatch", ERROR, OBSERVED)                                         \
    OTHER(NARROW_TYPE, "fetch-mismatch", ERROR, OBSERVED)                                          \
    OTHER(WRONG_SIGN, "fetch-mismatch", ERROR, OBSERVED)                                           \
    OTHER(WRONG_CHANNELS, "fetch-mismatch", ERROR, OBSERVED)                                       \
    OTHER(WRONG_SIZE, "fetch-mismatch", ERROR, OBSERVED)                                           \
    OTHER(WRONG_OFFSET, "fetch-mismatch", ERROR, OBSERVED)                                         \
    OTHER(TRAPS, "fetch-mismatch", ERROR, OBSERVED)                                                \
    OTHER(MISSING_LEVEL, "missing-level", WARNING, OBSERVED)                                       \
    /* All that an observed launch did to one texture or buffer. */                                \
    OTHER(LOOKS_NORMALIZED, "coordinates", WARNING, OBSERVED)                                      \
    OTHER(PERHAPS_NORMALIZED, "coordinates", NOTE, OBSERVED)                                       \
    OTHER(LOOKS_LIKE_TEXELS, "coordinates", WARNING, OBSERVED)                                     \
    OTHER(EXCHANGED, "coordinates", WARNING, OBSERVED)                                             \
    OTHER(HALF_TEXEL, "half-texel", WARNING, OBSERVED)                                             \
    OTHER(SEAM, "mixed-address-modes", WARNING, OBSERVED)                                          \
    OTHER(PERHAPS_SEAM, "mixed-address-modes", NOTE, OBSERVED)                                     \
    OTHER(IN_PLACE, "in-place", WARNING, OBSERVED)                                                 \
    OTHER(KERNEL_STRIDE, "row-stride", WARNING, OBSERVED)                                          \
    OTHER(READS_UNWRITTEN, "partly-written", WARNING, OBSERVED)                                    \
    /* Recorded calls. */                                                                          \
    OTHER(CREATE_FAILED, "create-failed", ERROR, OBSERVED)                                         \
    OTHER(COPY_FAILED, "copy-failed", ERROR, OBSERVED)                                             \
    OTHER(KERNEL_FAULT, "kernel-fault", ERROR, OBSERVED)                                           \
    OTHER(BAD_DESTROY, "bad-handle", ERROR, OBSERVED)                                              \
    OTHER(DESTROYED_TWICE, "dead-handle", ERROR, OBSERVED)                                         \
    OTHER(SOURCE_OVERRUN, "row-stride", WARNING, OBSERVED)                                         \
    OTHER(UNMAPPED, "unmapped", ERROR, TYPED)                                                      \
    OTHER(DEAD_HANDLE, "dead-handle", ERROR, TYPED)                                                \
    OTHER(DEAD_MEMORY, "dead-handle", ERROR, TYPED)                                                \
    OTHER(BAD_FETCH, "bad-handle", ERROR, OBSERVED)                                                \
    OTHER(DESTROYED_IN_USE, "destroyed-in-use", NOTE, TYPED)                                       \
    OTHER(FREED_IN_USE, "destroyed-in-use", WARNING, TYPED)                                        \
    OTHER(UNORDERED, "unordered", WARNING, TYPED)                                                  \
    OTHER(LEAKED, "leaked", NOTE, OBSERVED)
/* clang-format on */

enum td_finding_kind {
#define TD_ENUMERATOR(name, ...) TD_FINDING_##name,
    TD_FINDINGS(TD_ENUMERATOR, TD_ENUMERATOR)
#undef TD_ENUMERATOR
    TD_FINDING_NONE,
};

/* Returns a finding of this kind as the table has it, with a count of 1 and no figures yet. */
struct td_finding td_finding_of(enum td_finding_kind kind);
/* Appends a new finding of this kind, and returns it so that its figures can be filled in. */
struct td_finding *td_findings_add(struct td_findings *findings, enum td_finding_kind kind);
bool td_findings_have(const struct td_findings *findings, enum td_finding_kind kind);
/* Marks a finding as resting on a guess about a kernel's argument. That makes it only a note. */
void td_finding_assume(struct td_finding *finding, enum td_assumption assumption);

#endif
