/*
 * This file writes a twin's text: the kernel, the functions that it reaches, and the noting code.
 *
 * The kernel has one more parameter, a td_twin_argument. Other functions cannot read that, so a
 * kernel that calls any copies it to local memory. Each function then takes that copy's address,
 * the thread's probes, and two numbers whose sum is the index of its first site.
 *
 * The twin has none of the module's variables, but loads their addresses from the argument. A
 * __constant__ variable has an address in global memory too, so every use of constant memory
 * becomes one of global memory, unless placement.c has found that the twin needs copies.
 */
#include "arithmetic.h"
#include "noting.h"
#include "rewriter.h"

#include <stdarg.h>

/* The noting code needs these. Raising a target does not change what the kernel's PTX means. */
#define LEAST_VERSION 602
#define LEAST_ARCHITECTURE 35
#define MINOR_VERSIONS 100

struct twin_writer {
    struct td_rewriter *rewriter;
    FILE *out;
    const struct td_ptx_function *function;
};

/* Writes a line. In the format, "~" stands for the start of the twin's own names. */
static void __attribute__((format(printf, 2, 3)))
put(const struct twin_writer *writer, const char *format, ...)
{
    char expanded[1024], *end = expanded;
    for (; *format; format++)
        if (*format == '~')
            end = stpcpy(end, TD_OWN);
        else
            *end++ = *format;
    memcpy(end, "\n", sizeof "\n");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(writer->out, expanded, arguments);
    va_end(arguments);
}

static bool is_kernel(const struct twin_writer *writer)
{
    return writer->function->symbol->kind == TD_SYMBOL_KERNEL;
}

/* Loads one of the argument's words into a register of the twin's own. */
static void load_word(const struct twin_writer *writer, const char *name, size_t offset)
{
    put(writer, "ld.%s.u64 ~%s, [~argument+%zu];", is_kernel(writer) ? "param" : "local", name,
        offset);
}

/* Whether the statement names a variable whose address the twin has to load. */
static bool names_variable(const struct twin_writer *writer, const struct td_statement *statement)
{
    return statement->symbol && statement->symbol->kind == TD_SYMBOL_VARIABLE &&
           !td_stays_constant(writer->rewriter, statement->symbol);
}

/* Has ~variable hold the address that the statement names. */
static void load_variable(const struct twin_writer *writer, const struct td_statement *statement)
{
    const struct td_ptx_symbol *symbol = statement->symbol;
    load_word(writer, "variable",
              offsetof(struct td_twin_argument, variables) + symbol->variable * sizeof(uint64_t));
    if (writer->rewriter->twin->variables[symbol->variable].is_optional)
        put(writer,
            "setp.eq.u64 ~is_missing, ~variable, 0;\nmov.u64 ~copy, %.*s;\n"
            "selp.u64 ~variable, ~copy, ~variable, ~is_missing;",
            TD_WORDS(symbol->name));
    struct td_tokens tokens = td_tokens_of(statement->reference);
    td_next_token(&tokens);
    if (td_take_token(&tokens, "+"))
        put(writer, "add.s64 ~variable, ~variable, %.*s;",
            TD_WORDS(((struct td_words){tokens.token.start, tokens.limit})));
}

/* The registers that hold a site's operands until it is noted have its statement's index. */
static void keep_value(const struct twin_writer *writer, uint32_t index, uint32_t place,
                       bool is_float, struct td_words value)
{
    if (td_has_words(value))
        put(writer, "mov.%s ~%u_%u, %.*s;", is_float ? "f32" : "b32", index, place,
            TD_WORDS(value));
}

static void keep_operands(const struct twin_writer *writer, uint32_t index)
{
    const struct td_statement *statement = &writer->function->statements[index];
    const struct td_ptx_site *site = statement->site;
    struct td_tokens subject = td_tokens_of(site->subject);
    struct td_words base = td_next_token(&subject);
    if (statement->symbol && !names_variable(writer, statement))
        put(writer, "cvta.const.u64 ~%u, %.*s;", index, TD_WORDS(site->subject));
    else if (statement->symbol)
        put(writer, "mov.b64 ~%u, ~variable;", index);
    else if (td_take_token(&subject, "+"))
        put(writer, "add.s64 ~%u, %.*s, %.*s;", index, TD_WORDS(base),
            TD_WORDS(((struct td_words){subject.token.start, subject.limit})));
    else
        put(writer, "mov.b64 ~%u, %.*s;", index, TD_WORDS(base));
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
        keep_value(writer, index, axis, td_axis_is_float(&site->site, axis), site->at[axis]);
    for (uint32_t i = 0; i < TD_GRADIENT_VALUES; i++)
        keep_value(writer, index, TD_NOTED_AXES + i, true, site->gradients[i]);

    struct td_tokens guard = td_tokens_of(statement->guard);
    const char *copy = td_take_token(&guard, "!") ? "not" : "mov";
    if (td_has_words(guard.token))
        put(writer, "%s.pred ~%u_runs, %.*s;", copy, index, TD_WORDS(guard.token));
}

static void pass_value(const struct twin_writer *writer, uint32_t index, uint32_t place,
                       struct td_words value)
{
    if (td_has_words(value))
        fprintf(writer->out, ", " TD_OWN "%u_%u", index, place);
    else
        fputs(", 0", writer->out);
}

static uint32_t form_of(const struct td_ptx_site *site)
{
    uint32_t form = site->site.coordinate_type == TD_TYPE_FLOAT32 ? TD_NOTING_FLOATS : 0;
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
        if (td_has_words(site->at[axis]) || (axis == TD_NOTED_LEVEL && site->site.level_mode))
            form |= 1U << (TD_NOTING_AXES_SHIFT + axis);
    if (td_site_takes_surface(&site->site) && site->site.bytes &&
        !(site->site.flags & TD_SITE_FORMATTED))
        form |= (site->site.bytes - 1) << TD_NOTING_ALIGNMENT_SHIFT;
    return form;
}

static const char *noting_function(const struct td_site *site)
{
    return !td_site_has_handle(site)               ? TD_OWN "note_address"
           : site->level_mode == TD_LEVEL_GRADIENT ? TD_OWN "note_gradient"
                                                   : TD_OWN "note_handle";
}

static void note(const struct twin_writer *writer, uint32_t index)
{
    const struct td_statement *statement = &writer->function->statements[index];
    const struct td_ptx_site *site = statement->site;
    bool is_guarded = td_has_words(statement->guard), has_handle = td_site_has_handle(&site->site);
    if (site->is_generic) {
        put(writer, "isspacep.global ~is_global, ~%u;", index);
        if (is_guarded)
            put(writer, "and.pred ~is_global, ~is_global, ~%u_runs;", index);
    }
    put(writer, "add.u32 ~site, ~first_site, %u;", statement->first_site | form_of(site));
    load_word(writer, "notes", offsetof(struct td_twin_argument, notes));
    if (has_handle)
        load_word(writer, "crash_notes", offsetof(struct td_twin_argument, crash_notes));
    if (site->is_generic)
        put(writer, "@~is_global");
    else if (is_guarded)
        put(writer, "@~%u_runs", index);
    bool has_result = has_handle && site->site.level_mode != TD_LEVEL_GRADIENT;
    put(writer, "call %s%s, (~notes, ~thread, ~site,%s ~%u", has_result ? "(" TD_OWN "copy), " : "",
        noting_function(&site->site), has_handle ? " " TD_OWN "crash_notes," : "", index);
    if (has_handle) {
        for (uint32_t axis = 0; axis < TD_NOTED_LEVEL; axis++)
            pass_value(writer, index, axis, site->at[axis]);
        if (site->site.level_mode == TD_LEVEL_GRADIENT) {
            for (uint32_t i = 0; i < TD_GRADIENT_VALUES; i++)
                pass_value(writer, index, TD_NOTED_AXES + i, site->gradients[i]);
        } else {
            pass_value(writer, index, TD_NOTED_LEVEL, site->at[TD_NOTED_LEVEL]);
        }
    }
    put(writer, ");");
}

static void copy(const struct twin_writer *writer, const char *start, const char *end)
{
    fwrite(start, 1, end - start, writer->out);
}

static void write_modifiers(const struct twin_writer *writer, const struct td_statement *statement)
{
    if (writer->rewriter->never_fuses && td_is_unrounded(statement))
        fputs(".rn", writer->out);
    for (struct td_tokens tokens = td_tokens_of(statement->modifiers);
         td_has_words(tokens.token);) {
        struct td_words token = td_next_token(&tokens);
        if (!td_words_are(token, ".const") || writer->rewriter->copies_constants)
            copy(writer, token.start, token.end);
        else
            fputs(td_words_are(statement->opcode, "ld") ? ".global.nc" : ".global", writer->out);
    }
}

static void write_call(const struct twin_writer *writer, const struct td_statement *statement)
{
    const struct td_ptx_function *callee = statement->symbol->function;
    struct td_words rest = {statement->reference.end, statement->operands.end};
    struct td_words arguments = td_inside(td_item_of(rest, 1), '(');
    copy(writer, statement->modifiers.end, rest.start);
    put(writer, ", (~%s, ~thread, %s, %u%s%.*s);", is_kernel(writer) ? "local" : "argument",
        callee->has_sites_per_call ? TD_OWN "first_site" : "0",
        callee->has_sites_per_call ? statement->first_site : callee->first_site,
        td_has_words(arguments) ? ", " : "", TD_WORDS(arguments));
}

static void write_statement(const struct twin_writer *writer, const struct td_statement *statement)
{
    const char *rest = statement->text.start;
    if (statement->kind == TD_STATEMENT_INSTRUCTION) {
        copy(writer, rest, statement->opcode.end);
        write_modifiers(writer, statement);
        rest = statement->modifiers.end;
    }
    if (statement->symbol && statement->symbol->function) {
        write_call(writer, statement);
        return;
    }
    if (names_variable(writer, statement)) {
        copy(writer, rest, statement->reference.start);
        fputs(TD_OWN "variable", writer->out);
        rest = statement->reference.end;
    }
    copy(writer, rest, statement->text.end);
    fputc('\n', writer->out);
}

static void write_statements(const struct twin_writer *writer)
{
    const struct td_ptx_function *function = writer->function;
    uint32_t unnoted = 0;
    for (uint32_t i = 0; i <= function->count; i++) {
        const struct td_statement *statement = &function->statements[i];
        if (names_variable(writer, statement))
            load_variable(writer, statement);
        if (statement->site)
            keep_operands(writer, i);
        for (; (statement->is_quiet || i == function->count) && unnoted <= i; unnoted++)
            if (function->statements[unnoted].site)
                note(writer, unnoted);
        if (i < function->count)
            write_statement(writer, statement);
    }
}

static void declare_registers(const struct twin_writer *writer)
{
    put(writer, ".reg .b64 ~notes, ~crash_notes, ~variable, ~copy;\n"
                ".reg .b32 ~thread, ~first_site, ~site;\n.reg .pred ~is_global, ~is_missing;");
    for (uint32_t i = 0; i < writer->function->count; i++)
        if (writer->function->statements[i].site)
            put(writer, ".reg .b64 ~%u; .reg .b32 ~%u_<%u>; .reg .pred ~%u_runs;", i, i,
                TD_NOTED_AXES + TD_GRADIENT_VALUES, i);
}

static void write_bounds(const struct twin_writer *writer)
{
    uint32_t most = writer->rewriter->most_registers;
    struct td_tokens tokens = td_tokens_of(writer->function->symbol->attributes);
    while (td_has_words(tokens.token)) {
        struct td_words token = td_next_token(&tokens);
        if (most && td_words_are(token, ".maxnreg"))
            td_next_token(&tokens);
        else
            fprintf(writer->out, "%.*s ", TD_WORDS(token));
    }
    if (most)
        put(writer, ".maxnreg %u", most);
}

static void open_kernel(const struct twin_writer *writer)
{
    const struct td_ptx_symbol *symbol = writer->function->symbol;
    uint32_t bytes = writer->rewriter->twin->argument_bytes;
    put(writer, ".visible .entry %.*s(%.*s%s.param .align 8 .b8 ~argument[%u])",
        TD_WORDS(symbol->name), TD_WORDS(symbol->parameters),
        td_has_words(symbol->parameters) ? ",\n" : "", bytes);
    write_bounds(writer);
    put(writer, "{");
    declare_registers(writer);
    if (writer->function->calls) {
        put(writer, ".local .align 8 .b8 ~kept[%u];\n.reg .b64 ~local;\nmov.u64 ~local, ~kept;",
            bytes);
        for (uint32_t at = 0; at < bytes; at += sizeof(uint64_t)) {
            load_word(writer, "copy", at);
            put(writer, "st.local.u64 [~kept+%u], ~copy;", at);
        }
    }
    put(writer, "mov.u32 ~first_site, %u;\ncall (~thread), ~probes, ();",
        writer->function->first_site);
}

static void open_function(const struct twin_writer *writer)
{
    const struct td_ptx_symbol *symbol = writer->function->symbol;
    copy(writer, symbol->text.start, symbol->name.end);
    put(writer,
        "(.param .b64 ~given_argument, .param .b32 ~given_thread, .param .b32 ~given_base, "
        ".param .b32 ~given_offset%s%.*s)%.*s\n{",
        td_has_words(symbol->parameters) ? ",\n" : "", TD_WORDS(symbol->parameters),
        TD_WORDS(symbol->attributes));
    declare_registers(writer);
    put(writer, ".reg .b64 ~argument;\nld.param.u64 ~argument, [~given_argument];\n"
                "ld.param.u32 ~thread, [~given_thread];\n"
                "ld.param.u32 ~first_site, [~given_base];\nld.param.u32 ~site, [~given_offset];\n"
                "add.u32 ~first_site, ~first_site, ~site;");
}

static void write_head(const struct twin_writer *writer)
{
    const struct td_ptx_module *module = &writer->rewriter->module;
    uint32_t version = td_max(module->version, LEAST_VERSION);
    put(writer, ".version %u.%u", version / MINOR_VERSIONS, version % MINOR_VERSIONS);
    if (module->architecture < LEAST_ARCHITECTURE)
        put(writer, ".target sm_%u", LEAST_ARCHITECTURE);
    else
        put(writer, ".target %.*s", TD_WORDS(module->target));
    /* Such a twin is not optimised either, since a program that works only so has to go on working.
     */
    put(writer, "%s.address_size 64", module->is_debug ? ", debug\n" : "");
    for (const struct td_ptx_symbol *each = module->symbols; each; each = each->next) {
        if (!each->is_reached || each->function)
            continue;
        if (td_stays_constant(writer->rewriter, each))
            put(writer, ".visible %.*s;",
                TD_WORDS(((struct td_words){each->space.start, each->has_plain_value
                                                                   ? each->text.end - 1
                                                                   : each->value_at})));
        else if (each->kind != TD_SYMBOL_VARIABLE)
            put(writer, "%.*s", TD_WORDS(each->text));
        else if (writer->rewriter->twin->variables[each->variable].is_optional)
            put(writer, ".global%.*s",
                TD_WORDS(((struct td_words){each->space.end, each->text.end})));
    }
}

/* Copies those functions of the noting code that the sites call. */
static bool write_noting(const struct twin_writer *writer)
{
    const struct td_twin *twin = writer->rewriter->twin;
    struct td_ptx_module noting = {0};
    if (!td_read_module(writer->rewriter, td_words_of(td_noting_ptx()), &noting))
        return false;
    put(writer, ".const .align 4 .u32 ~layout[] = {%u, %u, %u};",
        (uint32_t)td_raw_pair_at(twin->layout, 0), twin->layout.pairs - 1,
        (uint32_t)td_raw_probe_at(twin->layout, 0, 0));
    for (const struct td_ptx_symbol *each = noting.symbols; each; each = each->next) {
        bool is_needed = td_words_are(each->name, TD_OWN "probes") ||
                         (td_words_are(each->name, TD_OWN "note_handle") && twin->layout.pairs);
        for (uint32_t i = 0; i < twin->layout.sites; i++)
            is_needed |= td_words_are(each->name, noting_function(&twin->sites[i]));
        if (is_needed)
            put(writer, "%.*s", TD_WORDS(((struct td_words){each->space.start, each->text.end})));
    }
    return true;
}

bool td_write_twin(struct td_rewriter *rewriter, FILE *out)
{
    struct twin_writer writer = {rewriter, out, NULL};
    write_head(&writer);
    if (!write_noting(&writer))
        return false;
    for (writer.function = rewriter->functions; writer.function;
         writer.function = writer.function->next) {
        if (is_kernel(&writer))
            open_kernel(&writer);
        else
            open_function(&writer);
        write_statements(&writer);
        put(&writer, "}");
    }
    /* ptxas insists on these. */
    if (rewriter->module.is_debug)
        put(&writer, ".section .debug_abbrev {}\n.section .debug_info {}");
    return true;
}
