/*
 * This file cuts a function's body into statements. It gives each its line in the user's source,
 * and the symbol of the module that it names.
 */
#include "rewriter.h"

struct body_reader {
    struct td_rewriter *rewriter;
    struct td_ptx_function *function;
    struct td_tokens tokens;
    uint32_t depth;
    struct td_ptx_name *hiding; /* those that hide a symbol of the module, the innermost first */
    struct td_ptx_line line;
    struct td_word_table places; /* the user's line for each "FILE LINE COLUMN" so far */
};

static struct td_ptx_name *mention(struct body_reader *reader, struct td_words token)
{
    if (td_words_begin(token, TD_OWN) || td_words_begin(token, "%" TD_OWN)) {
        td_refuse_text(reader->rewriter, token);
        return NULL;
    }
    struct td_ptx_name *name =
        td_word_add(reader->rewriter, &reader->function->names, token, sizeof *name);
    if (name)
        name->mentions++;
    return name;
}

/* Inline assembly has short names for its registers, which a variable may have too. */
static struct td_ptx_name *declare(struct body_reader *reader, struct td_words token)
{
    struct td_ptx_name *name = mention(reader, token);
    if (name && !name->hidden_from && td_word_find(&reader->rewriter->module.by_name, token)) {
        name->hidden_from = reader->depth;
        name->next_hiding = reader->hiding;
        reader->hiding = name;
    }
    return name;
}

/* Whether "r<4>", which declares r0 to r3, may hide a symbol of the module. */
static bool may_hide(const struct td_ptx_module *module, struct td_words stem)
{
    ptrdiff_t length = stem.end - stem.start;
    for (const struct td_ptx_symbol *each = module->symbols; each; each = each->next)
        if (each->name.end - each->name.start > length &&
            !memcmp(each->name.start, stem.start, length) && each->name.start[length] >= '0' &&
            each->name.start[length] <= '9')
            return true;
    return false;
}

static bool declare_all(struct body_reader *reader, struct td_words text,
                        bool are_kernel_parameters)
{
    bool is_register = false;
    for (struct td_tokens tokens = td_tokens_of(text); td_has_words(tokens.token);) {
        struct td_words token = td_next_token(&tokens);
        if (td_words_among(token, ".global .const ") && !are_kernel_parameters)
            return false;
        /* A pointer into constant memory would no longer suit the twin's loads. */
        if (td_words_among(token, ".const .texref .surfref .samplerref "))
            return false;
        if (td_words_among(token, ".reg .param "))
            is_register = td_words_are(token, ".reg");
        if (!td_is_name(token))
            continue;
        if (td_words_are(tokens.token, "<") && *token.start != '%' &&
            may_hide(&reader->rewriter->module, token))
            return false;
        struct td_ptx_name *name = declare(reader, token);
        if (!name)
            return false;
        name->is_kernel_parameter = are_kernel_parameters && !name->is_variable;
        name->is_variable |= !is_register;
        name->is_register |= is_register;
    }
    return true;
}

static bool take_place(struct body_reader *reader, struct td_words *place, struct td_ptx_line *line)
{
    struct td_tokens *tokens = &reader->tokens;
    uint64_t file, number, column;
    *place = tokens->token;
    if (!td_take_number(tokens, &file) || !td_take_number(tokens, &number) ||
        !td_take_number(tokens, &column))
        return false;
    *line = (struct td_ptx_line){td_word_find(&reader->rewriter->module.files, *place), number};
    place->end = tokens->passed;
    return true;
}

/*
 * Reads "FILE LINE COLUMN, function_name LABEL, inlined_at FILE LINE COLUMN". The second place is
 * that of the latest .loc to have it as its first, which may have been inlined in its turn.
 */
static bool read_location(struct body_reader *reader)
{
    struct td_tokens *tokens = &reader->tokens;
    struct td_words place, caller_place;
    struct td_ptx_line line, caller;
    if (!take_place(reader, &place, &line))
        return false;
    while (td_take_token(tokens, ",")) {
        if (td_take_token(tokens, "function_name")) {
            td_next_token(tokens);
            if (td_take_token(tokens, "+"))
                td_next_token(tokens);
        } else if (!td_take_token(tokens, "inlined_at") ||
                   !take_place(reader, &caller_place, &caller)) {
            return false;
        } else if (!line.file || line.file->is_library || !line.number) {
            const struct td_ptx_line *known = td_word_find(&reader->places, caller_place);
            line = known ? *known : caller;
        }
    }
    struct td_ptx_line *kept = td_word_add(reader->rewriter, &reader->places, place, sizeof *kept);
    if (kept)
        reader->line = *kept = line;
    return kept;
}

/* Gives all up to the next semicolon, and passes over that. */
static bool take_rest(struct td_tokens *tokens, struct td_words *rest)
{
    *rest = (struct td_words){tokens->token.start, tokens->token.start};
    while (!td_take_token(tokens, ";")) {
        if (!td_has_words(tokens->token))
            return false;
        rest->end = td_next_token(tokens).end;
    }
    return true;
}

/* Counts the names among the words, and finds the one symbol of the module that they may have. */
static bool read_names(struct body_reader *reader, struct td_words words,
                       struct td_statement *statement)
{
    for (struct td_tokens tokens = td_tokens_of(words); td_has_words(tokens.token);) {
        struct td_words token = td_next_token(&tokens);
        if (!td_is_name(token))
            continue;
        struct td_ptx_name *name = mention(reader, token);
        if (!name)
            return false;
        struct td_ptx_symbol *symbol =
            name->hidden_from ? NULL : td_word_find(&reader->rewriter->module.by_name, token);
        if (!symbol)
            continue;
        if (symbol->kind == TD_SYMBOL_SHARED) {
            symbol->is_reached = name->is_variable = true;
            continue;
        }
        if (statement->symbol)
            return false;
        statement->symbol = symbol;
        statement->reference = token;
        uint64_t offset;
        if (td_take_token(&tokens, "+")) {
            td_take_token(&tokens, "-");
            if (!td_take_number(&tokens, &offset))
                return false;
            statement->reference.end = tokens.passed;
        }
        if (td_has_words(tokens.token) && !td_words_among(tokens.token, ", ] "))
            return false;
    }
    return true;
}

static bool read_directive(struct body_reader *reader, struct td_statement *statement)
{
    struct td_words directive = reader->tokens.token, rest;
    if (!take_rest(&reader->tokens, &rest))
        return false;
    if (td_words_among(directive, ".callprototype .calltargets "))
        return td_refuse(reader->rewriter, TD_OBSTACLE_FUNCTION_POINTERS,
                         "it calls through a function pointer");
    if (td_words_among(directive, ".pragma .branchtargets "))
        return read_names(reader, rest, statement) && !statement->symbol;
    return td_words_among(directive, ".reg .local .shared .param ") &&
           declare_all(reader, rest, false);
}

static bool read_instruction(struct body_reader *reader, struct td_statement *statement)
{
    struct td_tokens *tokens = &reader->tokens;
    if (td_take_token(tokens, "@")) {
        const char *start = tokens->token.start;
        td_take_token(tokens, "!");
        if (!td_is_name(tokens->token) || !mention(reader, tokens->token))
            return false;
        statement->guard = (struct td_words){start, td_next_token(tokens).end};
    }
    if (!td_is_name(statement->opcode = td_next_token(tokens)))
        return false;
    if (!td_has_words(statement->guard) && td_take_token(tokens, ":")) {
        statement->kind = TD_STATEMENT_LABEL;
        return mention(reader, statement->opcode);
    }
    statement->kind = TD_STATEMENT_INSTRUCTION;
    /* A modifier may have parts, as in .L2::cache_hint. */
    for (;; td_next_token(tokens))
        if (td_take_token(tokens, ":") ? !td_take_token(tokens, ":")
                                       : !td_words_begin(tokens->token, "."))
            break;
    statement->modifiers = (struct td_words){statement->opcode.end, tokens->passed};
    return take_rest(tokens, &statement->operands) &&
           read_names(reader, statement->operands, statement);
}

static bool read_statement(struct body_reader *reader, struct td_statement *statement)
{
    struct td_tokens *tokens = &reader->tokens;
    if (td_take_token(tokens, "{")) {
        reader->depth++;
        return true;
    }
    if (td_take_token(tokens, "}")) {
        for (; reader->hiding && reader->hiding->hidden_from == reader->depth;
             reader->hiding = reader->hiding->next_hiding)
            reader->hiding->hidden_from = 0;
        return --reader->depth;
    }
    if (td_take_token(tokens, ";"))
        return true;
    return td_words_begin(tokens->token, ".") ? read_directive(reader, statement)
                                              : read_instruction(reader, statement);
}

static bool make_room(struct body_reader *reader)
{
    struct td_ptx_function *function = reader->function;
    uint64_t names = 0, statements = 0, places = 0;
    for (struct td_tokens all = td_tokens_of(function->symbol->text); td_has_words(all.token);) {
        struct td_words token = td_next_token(&all);
        names += td_is_name(token);
        statements += strchr(";:{}", *token.start) != NULL;
        places += td_words_are(token, ".loc");
    }
    function->statements =
        td_rewriter_allocate(reader->rewriter, statements + 1, sizeof *function->statements);
    return function->statements &&
           td_word_table_create(reader->rewriter, names, &function->names) &&
           td_word_table_create(reader->rewriter, places, &reader->places);
}

bool td_read_statements(struct td_rewriter *rewriter, struct td_ptx_function *function)
{
    const struct td_ptx_symbol *symbol = function->symbol;
    struct body_reader reader = {.rewriter = rewriter, .function = function, .depth = 1};
    reader.tokens = td_tokens_of((struct td_words){symbol->body.start + 1, symbol->body.end - 1});
    if (!make_room(&reader))
        return false;
    struct td_words results = {symbol->space.end, symbol->name.start};
    if (!declare_all(&reader, results, false) ||
        !declare_all(&reader, symbol->parameters, symbol->kind == TD_SYMBOL_KERNEL))
        return td_refuse_text(rewriter, symbol->text);
    while (td_has_words(reader.tokens.token)) {
        struct td_statement statement = {.text = reader.tokens.token, .line = reader.line};
        bool is_location = td_take_token(&reader.tokens, ".loc");
        if (is_location ? !read_location(&reader) : !read_statement(&reader, &statement))
            return td_refuse_text(rewriter,
                                  (struct td_words){statement.text.start, symbol->body.end});
        statement.text.end = reader.tokens.passed;
        if (!is_location)
            function->statements[function->count++] = statement;
    }
    return reader.depth == 1 || td_refuse_text(rewriter, symbol->body);
}
