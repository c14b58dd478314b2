/*
 * This file gives a kernel's symbol and parameters from the recording, where the driver is too old
 * to tell them. It also answers the recorder, which needs the parameters under `texdump check` and
 * does not read images itself.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "signatures.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"

const char *td_recorded_symbol(struct td_target *target, uint64_t function)
{
    static _Thread_local char symbol[TD_LONGEST_SYMBOL];
    return td_journal_symbol(td_target_journal(target), function, symbol) ? symbol : NULL;
}

static struct td_error *read_image(struct td_target *target, uint64_t function,
                                   uint32_t architecture, const char *symbol,
                                   struct td_signature *signature)
{
    TD_AUTO_FREE void *bytes = NULL;
    struct td_kept_image kept = {0};
    TD_TRY(td_journal_image(td_target_journal(target), function, &kept, &bytes));
    struct td_image image = {bytes, kept.bytes, .forces_ptx = kept.forces_ptx};
    return td_image_signature(&image, architecture, symbol, signature);
}

struct td_error *td_recorded_signature(struct td_target *target, uint64_t function,
                                       uint32_t architecture, struct td_signature *signature)
{
    const char *symbol = td_recorded_symbol(target, function);
    if (!symbol)
        return td_error_create(TD_ERROR_INPUT,
                               "a driver before 550 does not name a launch's kernel, and the "
                               "recorder did not see this one being looked up");
    struct td_error *cause = read_image(target, function, architecture, symbol, signature);
    if (!cause || cause->code == TD_ERROR_INTERRUPTED)
        return cause;
    struct td_error *error = td_error_create(
        TD_ERROR_INPUT, "a driver before 550 does not tell the parameters of %.200s, and %.400s",
        symbol, cause->message);
    td_error_destroy(cause);
    return error;
}

uint64_t td_question_function(struct td_target *target)
{
    struct td_journal_reader *journal = td_target_journal(target);
    return td_journal_has_code(journal) ? td_recorder_symbol(journal, "texdump_ask") : 0;
}

static struct td_error *fill_in(struct td_target *target, struct td_kernel_question *question)
{
    struct td_signature signature = {0};
    TD_TRY(td_recorded_signature(target, question->function, question->architecture, &signature));
    if (signature.count > TD_COUNT(question->parameters))
        return td_error_create(TD_ERROR_INPUT, "%.200s has more than %zu parameters",
                               signature.symbol, TD_COUNT(question->parameters));
    question->count = signature.count;
    memcpy(question->parameters, signature.parameters, sizeof question->parameters);
    return NULL;
}

struct td_error *td_question_answer(struct td_target *target, uint64_t address)
{
    const struct td_space *host = &td_target_program(target)->host;
    struct td_kernel_question question;
    TD_TRY(td_read(host, address, &question, sizeof question));
    struct td_error *error = fill_in(target, &question);
    question.answer = error ? TD_ANSWER_UNKNOWN : TD_ANSWER_KNOWN;
    struct td_error *unwritten = td_write(host, address, &question, sizeof question);
    if (!error)
        return unwritten;
    td_error_destroy(unwritten);
    return error;
}
