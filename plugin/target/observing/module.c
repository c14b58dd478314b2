/* This file lists what a module declares. It only passes over the bodies of its functions. */
#include "arithmetic.h"
#include "rewriter.h"

#define MINOR_VERSIONS 100
#define MOST_VERSION 1000

struct module_reader {
    struct td_rewriter *rewriter;
    struct td_ptx_module *module;
    struct td_tokens tokens;
    struct td_ptx_symbol **symbols_end;
    bool has_wide_addresses;
};

static bool refuse_from(const struct module_reader *reader, const char *start)
{
    return td_refuse_text(reader->rewriter, (struct td_words){start, reader->tokens.limit});
}

/* Passes over the current token, which opens a bracket, and all up to its partner. */
static bool take_brackets(struct td_tokens *tokens, char opening, char closing)
{
    for (uint64_t depth = 0; td_has_words(tokens->token);) {
        char first = *td_next_token(tokens).start;
        depth += first == opening;
        if (first == closing && !--depth)
            return true;
    }
    return false;
}

static bool is_at(const struct td_tokens *tokens, char letter)
{
    return td_has_words(tokens->token) && *tokens->token.start == letter;
}

/* Reads the number that follows the first `skipped` letters of a token, such as "sm_90a". */
static uint64_t number_in(struct td_words token, size_t skipped)
{
    uint64_t number = 0;
    for (const char *at = token.start + skipped;
         at < token.end && *at >= '0' && *at <= '9' && number < MOST_VERSION; at++)
        number = 10 * number + (*at - '0');
    return number;
}

static bool read_version(struct module_reader *reader)
{
    uint64_t major;
    if (!td_take_number(&reader->tokens, &major) || major > MOST_VERSION ||
        !is_at(&reader->tokens, '.'))
        return false;
    reader->module->version = major * MINOR_VERSIONS + number_in(td_next_token(&reader->tokens), 1);
    return true;
}

static bool read_target(struct module_reader *reader)
{
    struct td_ptx_module *module = reader->module;
    module->target = td_next_token(&reader->tokens);
    if (!td_words_begin(module->target, "sm_"))
        return false;
    module->architecture = number_in(module->target, strlen("sm_"));
    while (td_take_token(&reader->tokens, ","))
        if (td_take_token(&reader->tokens, "debug"))
            module->is_debug = true;
        else if (!td_take_token(&reader->tokens, "texmode_unified"))
            return false;
    return true;
}

/* No list can be complete. A header that is missed only has its own line shown. */
static bool is_library(struct td_words path)
{
    static const char *const parts[] = {
        "/usr/include/",       "-linux/include/",   "/include/cccl/",
        "/include/crt/",       "/include/cuda/",    "/include/cooperative_groups",
        "/include/cub/",       "/include/thrust/",  "/include/sm_",
        "/include/texture_in", "/include/surface_", "/include/device_atomic",
        "/include/cuda_fp",    "/include/cuda_bf",  "/include/cuda_pipeline",
        "/__clang_cuda_",      "__nv_nvrtc_builtin"};
    for (size_t i = 0; i < TD_COUNT(parts); i++)
        if (td_words_contain(path, parts[i]))
            return true;
    return false;
}

static bool read_file(struct module_reader *reader)
{
    struct td_tokens *tokens = &reader->tokens;
    struct td_words key = tokens->token, path;
    uint64_t number;
    if (!td_take_number(tokens, &number))
        return false;
    /* clang writes a folder, and then a path that may start from it. */
    do
        path = td_next_token(tokens);
    while (is_at(tokens, '"'));
    while (td_take_token(tokens, ","))
        if (!td_take_number(tokens, &number))
            return false;
    if (path.end - path.start < 2 || *path.start != '"')
        return false;
    struct td_ptx_file *file =
        td_word_add(reader->rewriter, &reader->module->files, key, sizeof *file);
    if (file)
        *file = (struct td_ptx_file){{path.start + 1, path.end - 1}, is_library(path), 0};
    return file;
}

static void append(struct module_reader *reader, struct td_ptx_symbol *symbol)
{
    *reader->symbols_end = symbol;
    reader->symbols_end = &symbol->next;
}

/* A definition takes the place of a declaration. */
static bool add_symbol(struct module_reader *reader, struct td_ptx_symbol read)
{
    struct td_ptx_symbol *symbol =
        td_word_add(reader->rewriter, &reader->module->by_name, read.name, sizeof *symbol);
    if (!symbol)
        return false;
    if (!td_has_words(symbol->name))
        append(reader, symbol);
    read.next = symbol->next;
    if (!td_has_words(symbol->body))
        *symbol = read;
    return true;
}

/* Passes over directives, their numbers and what they have in brackets, up to a name. */
static bool take_name(struct td_tokens *tokens, struct td_words *name)
{
    for (uint64_t number; !td_is_name(tokens->token);)
        if (is_at(tokens, '.'))
            td_next_token(tokens);
        else if (is_at(tokens, '(') ? !take_brackets(tokens, '(', ')')
                                    : !td_take_number(tokens, &number))
            return false;
    *name = td_next_token(tokens);
    return true;
}

static bool read_function(struct module_reader *reader, struct td_ptx_symbol symbol)
{
    struct td_tokens *tokens = &reader->tokens;
    if (!take_name(tokens, &symbol.name))
        return false;
    if (is_at(tokens, '(')) {
        const char *start = tokens->token.start;
        if (!take_brackets(tokens, '(', ')'))
            return false;
        symbol.parameters = td_inside((struct td_words){start, tokens->passed}, '(');
    }
    symbol.attributes.start = tokens->passed;
    /* Only a pragma has a semicolon here that does not end a declaration. */
    for (bool in_pragma = false; !is_at(tokens, '{') && (in_pragma || !is_at(tokens, ';'));) {
        struct td_words token = td_next_token(tokens);
        if (!td_has_words(token))
            return false;
        in_pragma = td_words_are(token, ".pragma") || (in_pragma && *token.start != ';');
    }
    symbol.attributes.end = tokens->passed;
    if (!td_take_token(tokens, ";")) {
        symbol.body.start = tokens->token.start;
        if (!take_brackets(tokens, '{', '}'))
            return false;
        symbol.body.end = tokens->passed;
    }
    symbol.text.end = tokens->passed;
    return add_symbol(reader, symbol);
}

static bool read_variable(struct module_reader *reader, struct td_ptx_symbol symbol)
{
    struct td_tokens *tokens = &reader->tokens;
    if (!take_name(tokens, &symbol.name))
        return false;
    struct td_words type = {symbol.space.start, symbol.name.start};
    if (td_words_contain(type, "ref"))
        symbol.kind = TD_SYMBOL_OTHER; /* It is a .texref, a .surfref or a .samplerref. */
    bool has_names = false;
    for (uint64_t depth = 0; !td_take_token(tokens, ";");) {
        struct td_words token = td_next_token(tokens);
        /* No compiler declares several in one statement. */
        if (!td_has_words(token) || *token.start == '<' ||
            (!depth && *token.start == ',' && symbol.kind != TD_SYMBOL_OTHER))
            return false;
        depth += (*token.start == '{') - (*token.start == '}');
        if (*token.start == '=' && !symbol.value_at)
            symbol.value_at = token.start;
        has_names |= td_is_name(token);
    }
    symbol.has_plain_value = symbol.value_at && !has_names;
    if (!symbol.value_at)
        symbol.value_at = tokens->passed - 1;
    symbol.text.end = tokens->passed;
    return add_symbol(reader, symbol);
}

static bool read_pragma(struct module_reader *reader, const char *start)
{
    while (!td_take_token(&reader->tokens, ";"))
        if (!td_has_words(td_next_token(&reader->tokens)))
            return false;
    struct td_ptx_symbol *pragma = td_rewriter_allocate(reader->rewriter, 1, sizeof *pragma);
    if (!pragma)
        return false;
    *pragma = (struct td_ptx_symbol){
        .kind = TD_SYMBOL_PRAGMA, .text = {start, reader->tokens.passed}, .is_reached = true};
    append(reader, pragma);
    return true;
}

static bool read_item(struct module_reader *reader)
{
    struct td_tokens *tokens = &reader->tokens;
    struct td_ptx_symbol symbol = {.text = tokens->token};
    if (td_take_token(tokens, ".version"))
        return read_version(reader);
    if (td_take_token(tokens, ".target"))
        return read_target(reader);
    if (td_take_token(tokens, ".address_size"))
        return (reader->has_wide_addresses = td_take_token(tokens, "64"));
    if (td_take_token(tokens, ".file"))
        return read_file(reader);
    if (td_take_token(tokens, ".pragma"))
        return read_pragma(reader, symbol.text.start);
    if (td_take_token(tokens, ".section")) {
        td_next_token(tokens);
        return is_at(tokens, '{') && take_brackets(tokens, '{', '}');
    }
    if (td_words_among(tokens->token, ".visible .extern .weak .common "))
        symbol.linkage = td_next_token(tokens);
    symbol.space = td_next_token(tokens);
    if (td_words_among(symbol.space, ".func .entry ")) {
        symbol.kind = td_words_are(symbol.space, ".func") ? TD_SYMBOL_FUNCTION : TD_SYMBOL_KERNEL;
        return read_function(reader, symbol);
    }
    symbol.kind = td_words_among(symbol.space, ".global .const ") ? TD_SYMBOL_VARIABLE
                  : td_words_are(symbol.space, ".shared")         ? TD_SYMBOL_SHARED
                                                                  : TD_SYMBOL_OTHER;
    return td_words_among(symbol.space, ".global .const .shared .local .tex .alias ") &&
           read_variable(reader, symbol);
}

static uint64_t count_of(struct td_words text, const char *part)
{
    uint64_t count = 0;
    for (const char *at = text.start; (at = memmem(at, text.end - at, part, strlen(part))); at++)
        count++;
    return count;
}

bool td_read_module(struct td_rewriter *rewriter, struct td_words text,
                    struct td_ptx_module *module)
{
    struct module_reader reader = {rewriter, module, td_tokens_of(text), &module->symbols, false};
    /* Each symbol ends with one of these. */
    if (!td_word_table_create(rewriter, count_of(text, ";") + count_of(text, "}"),
                              &module->by_name) ||
        !td_word_table_create(rewriter, count_of(text, ".file"), &module->files))
        return false;
    while (td_has_words(reader.tokens.token)) {
        const char *start = reader.tokens.token.start;
        if (!read_item(&reader))
            return refuse_from(&reader, start);
    }
    return (module->version && module->architecture && reader.has_wide_addresses) ||
           refuse_from(&reader, text.start);
}
