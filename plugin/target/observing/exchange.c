/* This file carries twins to the recorder, and observations from it. */
#include "arithmetic.h"
#include "cleanup.h"
#include "fatbin_header.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"
#include "td_observing.h"

#include <stdio.h>

/* These bound what a damaged question or observation can make us allocate. */
#define MOST_IMAGE_BYTES 0x80000000U
#define MOST_TEXT_BYTES 0x1000000U
#define MOST_PAIRS 0x100000U

static struct td_error *overwritten(void)
{
    return td_error_create(TD_ERROR_INPUT, "the program has overwritten the recorder's memory");
}

static struct td_error *too_large(void)
{
    return td_error_create(TD_ERROR_INPUT, "its module is larger than 2 GiB");
}

struct td_error *td_observing_begin(struct td_target *target, uint32_t mode,
                                    struct td_observing_places *places)
{
    struct td_journal_reader *journal = td_target_journal(target);
    if (!td_journal_head(journal))
        return td_error_create(TD_ERROR_INPUT, "the program has no recorder of this version");
    *places = (struct td_observing_places){td_recorder_symbol(journal, "texdump_twin"),
                                           td_recorder_symbol(journal, "texdump_observed")};
    return td_write(&td_target_program(target)->host,
                    td_recorder_symbol(journal, "texdump_observing"), &mode, sizeof mode);
}

/* Appends the fatbins of a list that ends with 0. The caller frees `bytes`, also after an error. */
static struct td_error *append_units(const struct td_space *host, uint64_t list, void **bytes,
                                     uint64_t *size)
{
    for (uint64_t unit;; list += sizeof unit) {
        struct td_fatbin_header header;
        TD_TRY(td_read(host, list, &unit, sizeof unit));
        if (!unit)
            return NULL;
        TD_TRY(td_read(host, unit, &header, sizeof header));
        if (header.magic != TD_FATBIN_MAGIC || header.header_bytes < sizeof header)
            return td_error_create(TD_ERROR_INPUT, "a part of its module is not a fatbin");
        uint64_t more = td_add(header.header_bytes, header.entry_bytes);
        if (more > MOST_IMAGE_BYTES - *size)
            return too_large();
        char *grown = realloc(*bytes, *size + more);
        if (!grown)
            return td_error_no_memory();
        *bytes = grown;
        TD_TRY(td_read(host, unit, grown + *size, more));
        *size += more;
    }
}

static struct td_error *make_twin(const struct td_space *host,
                                  const struct td_twin_question *question, struct td_twin **twin)
{
    if (question->image_bytes > MOST_IMAGE_BYTES)
        return too_large();
    if (question->symbol_bytes > MOST_TEXT_BYTES)
        return overwritten();
    TD_AUTO_FREE char *symbol = calloc(question->symbol_bytes + 1, 1);
    TD_AUTO_FREE void *bytes = malloc(question->image_bytes + 1);
    if (!symbol || !bytes)
        return td_error_no_memory();
    TD_TRY(td_read(host, question->symbol, symbol, question->symbol_bytes));
    TD_TRY(td_read(host, question->image, bytes, question->image_bytes));
    uint64_t size = question->image_bytes;
    TD_TRY(question->units ? append_units(host, question->units, &bytes, &size) : NULL);
    struct td_image image = {bytes, size, question->forces_ptx, .has_units = question->units};
    return td_twin_create(&image, question->architecture, symbol, question->most_registers, twin);
}

static struct td_error *send_twin(const struct td_space *host, const struct td_twin *twin,
                                  struct td_twin_question *question)
{
    struct td_twin_answer answer = {.layout = twin->layout,
                                    .unnoted = twin->unnoted,
                                    .parameter_count = twin->parameter_count,
                                    .names_bytes = twin->names_bytes,
                                    .variable_count = twin->variable_count};
    for (uint32_t i = 0; i < twin->variable_count; i++)
        answer.variables[i] = (struct td_answered_variable){
            twin->variables[i].name, twin->variables[i].is_optional, twin->variables[i].is_copied};
    uint64_t room = question->room, names = td_answer_names_at(&answer);
    question->answer_bytes = td_answer_ptx_at(&answer) + twin->ptx_bytes;
    if (question->answer_bytes > question->room_bytes)
        return NULL;
    TD_TRY(td_write(host, room, &answer, sizeof answer));
    if (answer.layout.sites)
        TD_TRY(td_write(host, room + sizeof answer, twin->sites, names - sizeof answer));
    TD_TRY(td_write(host, room + names, twin->names, twin->names_bytes));
    return td_write(host, room + td_answer_ptx_at(&answer), twin->ptx, twin->ptx_bytes);
}

struct td_error *td_twin_question_answer(struct td_target *target, uint64_t address,
                                         uint32_t number, struct td_twin_refusal *refusal)
{
    const struct td_space *host = &td_target_program(target)->host;
    struct td_twin_question question;
    struct td_twin *twin = NULL;
    *refusal = (struct td_twin_refusal){0};
    TD_TRY(td_read(host, address, &question, sizeof question));
    struct td_error *error = make_twin(host, &question, &twin);
    if (twin && twin->obstacle) {
        snprintf(refusal->reason, sizeof refusal->reason, "%s", twin->reason);
        snprintf(refusal->remedy, sizeof refusal->remedy, "%s", twin->remedy);
        question.is_module_wide = twin->obstacle == TD_OBSTACLE_NO_PTX;
    } else if (twin) {
        error = send_twin(host, twin, &question);
    }
    if (twin)
        td_twin_destroy(twin);
    if (error && error->code == TD_ERROR_INTERRUPTED)
        return error;
    if (error)
        snprintf(refusal->reason, sizeof refusal->reason, "%.250s", error->message);
    td_error_destroy(error);
    if (*refusal->reason) {
        question.answer_bytes = 0;
        question.refusal = number;
    }
    return td_write(host, address, &question, sizeof question);
}

/* Replaces a pointer into the program by one to a copy at `*free_space`, and advances that. */
static struct td_error *copy_part(const struct td_space *host, const void **part, uint64_t bytes,
                                  char **free_space)
{
    TD_TRY(bytes ? td_read(host, (uintptr_t)*part, *free_space, bytes) : NULL);
    *part = *free_space;
    *free_space += bytes;
    return NULL;
}

struct td_error *td_observation_read(struct td_target *target, uint64_t address,
                                     struct td_observation **observation)
{
    const struct td_space *host = &td_target_program(target)->host;
    struct td_observation head;
    TD_TRY(td_read(host, address, &head, sizeof head));
    if (head.layout.sites > TD_MOST_SITES || head.layout.pairs > MOST_PAIRS ||
        head.names_bytes > MOST_TEXT_BYTES)
        return overwritten();
    uint64_t notes_bytes = td_notes_bytes(head.layout);
    uint64_t sites_bytes = head.layout.sites * sizeof *head.sites;
    TD_AUTO_FREE struct td_observation *copy =
        calloc(sizeof head + notes_bytes + sites_bytes + head.names_bytes + 1, 1);
    if (!copy)
        return td_error_no_memory();
    char *free_space = (char *)(copy + 1);
    const void *sites = head.sites;
    TD_TRY(copy_part(host, &head.notes, notes_bytes, &free_space));
    TD_TRY(copy_part(host, &sites, sites_bytes, &free_space));
    TD_TRY(copy_part(host, &head.names, head.names_bytes, &free_space));
    head.sites = sites;
    *copy = head;
    *observation = copy;
    copy = NULL;
    return NULL;
}

void td_observation_destroy(struct td_observation *observation)
{
    free(observation);
}

const char *td_observation_file(const struct td_observation *observation, uint32_t site)
{
    uint32_t file = site < observation->layout.sites ? observation->sites[site].file : 0;
    return (const char *)observation->names + td_min(file, observation->names_bytes);
}
