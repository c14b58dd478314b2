/*
 * This file tells the recorder which handles a kernel that is not observed can reach, through its
 * module's variables and the tables that its arguments point to.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"
#include "td_uses.h"

#include <stdlib.h>

_Static_assert((int)TD_MOST_REACHED <= (int)TD_MOST_SOUGHT, "an answer has room for every use");

uint64_t td_tables_question_function(struct td_target *target)
{
    struct td_journal_reader *journal = td_target_journal(target);
    return td_journal_head(journal) ? td_recorder_symbol(journal, "texdump_tables") : 0;
}

struct td_error *td_tables_question_context(struct td_target *target, uint64_t address,
                                            uint64_t *context)
{
    return td_read(&td_target_program(target)->host,
                   address + offsetof(struct td_table_question, context), context, sizeof *context);
}

/* The recorder has no types, so the pointers are searched as the words of one untyped argument. */
static struct td_error *find_handles(struct td_target *target, struct td_table_question *question)
{
    struct {
        struct td_found_use uses[TD_MOST_REACHED + TD_MOST_ROOTS];
        struct td_uses_summary summary;
    } *found TD_AUTO_FREE = malloc(sizeof *found);
    if (!found)
        return td_error_no_memory();
    struct td_argument pointers = {.bytes = (const char *)question->addresses,
                                   .size = td_min(question->address_count, TD_MOST_ROOTS) *
                                           TD_WORD_BYTES};
    struct td_known_launch launch = {.arguments = &pointers,
                                     .argument_count = 1,
                                     .symbol = td_recorded_text(target, question->kernel),
                                     .function = question->function,
                                     .keeps_freed = true};
    TD_TRY(td_uses_of(target, &launch, found->uses, &found->summary));
    question->handle_count = 0;
    for (uint32_t i = 0; i < found->summary.count && question->handle_count < TD_MOST_SOUGHT; i++)
        if (found->uses[i].use.object == TD_OBJECT_TEXTURE)
            question->handles[question->handle_count++] = found->uses[i].use.value;
    question->is_answered = true;
    return NULL;
}

struct td_error *td_tables_question_answer(struct td_target *target, uint64_t address)
{
    const struct td_space *host = &td_target_program(target)->host;
    struct td_table_question question;
    bool is_captured = false;
    TD_TRY(td_read(host, address, &question, sizeof question));
    if (question.must_wait && !td_succeeded(td_stream_await(target, question.stream, &is_captured)))
        return NULL;
    TD_TRY(find_handles(target, &question));
    return td_write(host, address, &question, sizeof question);
}
