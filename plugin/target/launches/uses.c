/*
 * This file makes the list of a launch's uses. It starts with the arguments and the variables. The
 * list is then its own queue: each buffer in it is searched in turn, which may add more.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "tables.h"
#include "target/backends/access.h"
#include "td_uses.h"

#include <isa-l/crc64.h>
#include <stdio.h>

/* Variables that lie together are read together, in up to this many bytes. */
#define MOST_READ_BYTES ((size_t)2 * TD_MOST_CONSTANT_BYTES)
/* So many values of one typed table are asked about, since some may be stale. */
#define MOST_TYPED_VALUES (2 * TD_MOST_REACHED)
#define MOST_WORDS (TD_MOST_TABLE_BYTES / TD_WORD_BYTES)
_Static_assert(TD_MOST_CONSTANT_BYTES <= TD_MOST_TABLE_BYTES, "a variable is read as a table is");

struct use_search {
    struct td_target *target;
    const struct td_known_launch *launch;
    struct td_lookups *lookups;
    struct td_found_use *uses;
    struct td_uses_summary *summary;
    uint32_t reached; /* This counts towards TD_MOST_REACHED. */
    /* This is the device memory that was read last. */
    uint64_t read_start, read_size;
    char *bytes;
};

/* This is a variable or a buffer that is being searched. */
struct holder {
    uint32_t kind; /* enum td_holder */
    uint32_t index, depth;
    uint64_t address;
    uint64_t size;     /* It shrinks if an address in it shows that something else starts there. */
    uint64_t uses_end; /* This is the offset after its last use, or 0 if it has none. */
};

uint32_t td_basis_of_handle(uint32_t type)
{
    const uint64_t any_handle = 1;
    return td_use_of_word(type, any_handle).basis;
}

static void shape_as_one_row(struct td_found_use *found, struct td_format element)
{
    if (!element.channels || td_format_bytes(element) > found->size)
        element = (struct td_format){TD_TYPE_UINT8, 1};
    uint64_t step = td_format_bytes(element);
    found->shape = (struct td_typed){.format = element,
                                     .rank = 1,
                                     .extents = {td_min(found->size / step, UINT32_MAX)},
                                     .strides = {step}};
}

/* Adds what the driver has said of a use's value. */
static struct td_found_use described(const struct use_search *search, struct td_use use,
                                     struct td_word word)
{
    struct td_found_use found = {.use = use, .pointee = word.pointee, .may_write = true};
    if (word.type == TD_WORD_IMAGE)
        return found;
    const struct td_description *live = td_lookups_live(search->lookups, use.value);
    bool is_buffer = use.object == TD_OBJECT_POINTER;
    if (!live || (live->object == TD_OBJECT_POINTER) != is_buffer) {
        found.lack = use.value ? TD_LACK_NOT_LIVE : TD_LACK_ZERO;
        found.may_write = false;
    } else if (is_buffer) {
        found.may_write = td_may_write_through(word.type);
        found.size = live->capacity;
        shape_as_one_row(&found, word.element);
    } else {
        found.lack = live->storage == TD_STORAGE_FREED ? TD_LACK_FREED : TD_LACK_NONE;
        found.may_write = live->object == TD_OBJECT_SURFACE;
    }
    return found;
}

static struct td_word word_of(const struct td_argument *argument, struct td_use use)
{
    return argument->words ? argument->words[use.word] : (struct td_word){0};
}

static struct td_error *search_arguments(struct use_search *search)
{
    const struct td_known_launch *launch = search->launch;
    const struct td_argument *arguments = launch->arguments;
    uint32_t given = launch->argument_count + launch->variable_count, count = 0;
    size_t room = 1;
    for (uint32_t i = 0; i < given; i++)
        room += arguments[i].words ? arguments[i].word_count : arguments[i].size / TD_WORD_BYTES;
    TD_AUTO_FREE struct td_use *candidates = calloc(room, sizeof *candidates);
    if (!candidates)
        return td_error_no_memory();
    for (uint32_t i = 0; i < given; i++)
        count += td_find_uses(&arguments[i], i, candidates + count);
    for (uint32_t i = 0; i < count; i++)
        td_lookups_add(search->lookups, candidates[i].value);
    TD_TRY(td_lookups_ask(search->lookups));

    for (const struct td_use *use = candidates; use < candidates + count; use++) {
        struct td_word word = word_of(&arguments[use->argument], *use);
        struct td_found_use found = described(search, *use, word);
        /*
         * The kernel may never use a variable, but it was given an argument on purpose. So a stale
         * handle there stays in the list, and reading it will say what is wrong.
         */
        bool is_stale = found.lack == TD_LACK_FREED ||
                        (found.lack == TD_LACK_NOT_LIVE && word.type == TD_WORD_HANDLE);
        if (is_stale && use->argument < launch->argument_count)
            found.lack = TD_LACK_NONE;
        if (!found.lack || use->basis == TD_BASIS_TYPED)
            search->uses[search->summary->count++] = found;
    }
    return NULL;
}

/* Returns the first of the uses before `end` that has this one's value, or NULL. */
static struct td_found_use *listed_before(const struct use_search *search, struct td_use use,
                                          uint32_t end)
{
    for (struct td_found_use *each = search->uses; each < search->uses + end; each++)
        if (each->use.value == use.value && each->use.object == use.object)
            return each;
    return NULL;
}

/* Lists a use that has been found in device memory, if it is new and within the bounds. */
static void add(struct use_search *search, struct holder *holder, struct td_found_use found)
{
    struct td_uses_summary *summary = search->summary;
    bool is_wanted = found.lack == TD_LACK_FREED && search->launch->keeps_freed;
    if (!found.use.value || (found.lack && found.use.basis != TD_BASIS_TYPED && !is_wanted))
        return;
    holder->uses_end = found.use.offset + TD_WORD_BYTES;
    if (holder->kind == TD_HOLDER_TABLE && found.use.value >= holder->address + holder->uses_end)
        holder->size = td_min(holder->size, found.use.value - holder->address);
    found.holder = holder->kind;
    found.use.argument = holder->index;
    found.depth = holder->depth;
    struct td_found_use *earlier = listed_before(search, found.use, summary->count);
    if (earlier) {
        earlier->may_write |= found.may_write;
    } else if (found.depth > TD_DEEPEST_TABLE) {
        summary->bounds |= TD_BOUND_DEPTH;
    } else if (search->reached == TD_MOST_REACHED) {
        summary->bounds |= TD_BOUND_REACHED;
    } else {
        search->reached++;
        search->uses[summary->count++] = found;
    }
}

static struct td_error *read_memory(struct use_search *search, const struct td_description *memory,
                                    uint64_t size)
{
    struct td_transfer row = {.row_bytes = size, .rows = 1, .slices = 1, .pitch = size};
    search->read_size = 0;
    TD_TRY(td_target_await_work(search->target, memory));
    TD_TRY(td_target_read(search->target, memory, &row, search->bytes));
    search->read_start = memory->address;
    search->read_size = size;
    return NULL;
}

/* The holder's bytes must be among those that were read last. */
static struct td_error *search_untyped(struct use_search *search, struct holder *holder)
{
    struct {
        uint64_t words[MOST_WORDS];
        bool is_use[MOST_WORDS];
    } *copy TD_AUTO_FREE = malloc(sizeof *copy);
    if (!copy)
        return td_error_no_memory();
    bool has_more;
    struct td_untyped memory = {copy->words, holder->size / TD_WORD_BYTES,
                                holder->kind == TD_HOLDER_VARIABLE};
    memcpy(copy->words, search->bytes + (holder->address - search->read_start), holder->size);
    TD_TRY(td_guess_uses(search->lookups, memory, copy->is_use, &has_more));
    search->summary->bounds |= has_more ? TD_BOUND_REACHED : 0;
    for (uint32_t i = 0; i < holder->size / TD_WORD_BYTES; i++) {
        if (!copy->is_use[i])
            continue;
        struct td_use use = td_use_of_word(TD_WORD_UNKNOWN, copy->words[i]);
        use.basis = TD_BASIS_GUESSED;
        use.offset = i * TD_WORD_BYTES;
        add(search, holder, described(search, use, (struct td_word){0}));
    }
    return NULL;
}

/* Gives the uses in the element at an offset of a typed table, and returns their count. */
static uint32_t uses_in_element(const struct use_search *search, const struct holder *table,
                                const struct td_pointee *type, uint64_t offset, struct td_use *uses)
{
    struct td_argument element = {search->bytes + offset, td_min(type->size, table->size - offset),
                                  type->words, type->word_count};
    return td_find_uses(&element, 0, uses);
}

/* Whether no element of this type could have such uses, so that the table has ended. */
static bool is_garbage(const struct td_pointee *type, const struct td_use *uses, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (type->words[uses[i].word].type == TD_WORD_HANDLE && uses[i].value >= TD_HANDLE_LIMIT)
            return true;
    return false;
}

/* Whether an element starts or enters a new block after an empty one, which was padding. */
static bool follows_padding(const struct use_search *search, const struct holder *table,
                            uint64_t offset, uint32_t size)
{
    for (uint64_t at = offset - size; at < offset; at++)
        if (search->bytes[at])
            return false;
    uint64_t last = table->address + offset - 1;
    return last / TD_BLOCK_BYTES != (last + size) / TD_BLOCK_BYTES;
}

/*
 * A type does not say how many elements there are. If they fill a small allocation exactly, all are
 * taken for real. Otherwise it may be a pool, and all but the first are guesses.
 */
static struct td_error *search_typed(struct use_search *search, struct holder *table)
{
    const struct td_found_use *pointer = &search->uses[table->index];
    const struct td_pointee *type = &search->launch->pointees[pointer->pointee - 1];
    bool is_exact = pointer->size <= TD_MOST_TABLE_BYTES && !(pointer->size % type->size);
    TD_AUTO_FREE struct td_use *uses = calloc(type->word_count, sizeof *uses);
    if (!uses)
        return td_error_no_memory();
    uint64_t end = 0;
    uint32_t added = 0;
    for (; end < table->size && added < MOST_TYPED_VALUES; end += type->size) {
        uint32_t count = uses_in_element(search, table, type, end, uses);
        if (end && !is_exact &&
            (is_garbage(type, uses, count) || follows_padding(search, table, end, type->size)))
            break;
        for (uint32_t i = 0; i < count; i++)
            added += td_lookups_add(search->lookups, uses[i].value);
    }
    TD_TRY(td_lookups_ask(search->lookups));

    for (uint64_t offset = 0; offset < td_min(end, table->size); offset += type->size) {
        if (!is_exact && offset > table->uses_end + type->size + TD_WIDEST_GAP)
            return NULL;
        uint32_t count = uses_in_element(search, table, type, offset, uses);
        for (struct td_use *use = uses; use < uses + count; use++) {
            use->offset += offset;
            use->basis =
                offset && !is_exact ? TD_BASIS_GUESSED : td_min(use->basis, pointer->use.basis);
            add(search, table, described(search, *use, type->words[use->word]));
        }
    }
    if (added >= MOST_TYPED_VALUES && end < table->size)
        search->summary->bounds |= TD_BOUND_REACHED;
    return NULL;
}

/* Returns how far a buffer can go, given that another one may start in the same allocation. */
static uint64_t room_of(const struct use_search *search, const struct td_found_use *buffer)
{
    uint64_t room = buffer->size;
    for (uint32_t i = 0; i < search->summary->count; i++)
        if (search->uses[i].size && search->uses[i].use.value > buffer->use.value)
            room = td_min(room, search->uses[i].use.value - buffer->use.value);
    return room;
}

static struct td_error *search_buffer(struct use_search *search, uint32_t index)
{
    struct td_found_use *buffer = &search->uses[index];
    uint64_t room = room_of(search, buffer);
    struct holder table = {.kind = TD_HOLDER_TABLE,
                           .index = index,
                           .depth = buffer->depth + 1,
                           .address = buffer->use.value,
                           .size = td_min(room, TD_MOST_TABLE_BYTES)};
    TD_TRY(read_memory(search, td_lookups_live(search->lookups, table.address), table.size));
    TD_TRY(buffer->pointee ? search_typed(search, &table) : search_untyped(search, &table));
    buffer->is_table = table.uses_end;
    if (room > TD_MOST_TABLE_BYTES && table.uses_end + TD_WIDEST_GAP > TD_MOST_TABLE_BYTES)
        search->summary->bounds |= TD_BOUND_BYTES;
    return NULL;
}

/* A buffer of numbers is no table. But a handle's own type is uint64, and bytes may be anything. */
static bool may_be_table(const struct use_search *search, const struct td_found_use *buffer)
{
    struct td_format element = buffer->shape.format;
    if (buffer->size < TD_WORD_BYTES)
        return false;
    if (buffer->pointee)
        return search->launch->pointees[buffer->pointee - 1].word_count;
    return element.type == TD_TYPE_UINT64 ||
           (element.type == TD_TYPE_UINT8 && element.channels == 1);
}

/*
 * What cannot be searched is only a note, so this keeps the first reason and destroys the error.
 * It passes on the user's interruption.
 */
static struct td_error *note_problem(struct td_error *error, char problem[TD_LONGEST_REASON])
{
    if (!error || error->code == TD_ERROR_INTERRUPTED)
        return error;
    if (!*problem)
        snprintf(problem, TD_LONGEST_REASON, "%.*s", TD_LONGEST_REASON - 1, error->message);
    td_error_destroy(error);
    return NULL;
}

static struct td_error *search_buffers(struct use_search *search)
{
    for (uint32_t i = 0, searched = 0; i < search->summary->count; i++) {
        struct td_found_use *buffer = &search->uses[i];
        const struct td_found_use *earlier = listed_before(search, buffer->use, i);
        if (earlier && may_be_table(search, earlier)) {
            buffer->is_table = earlier->is_table;
            continue;
        }
        if (!may_be_table(search, buffer))
            continue;
        if (searched++ == TD_MOST_SEARCHED) {
            search->summary->bounds |= TD_BOUND_SEARCHED;
            break;
        }
        /* After a wait that has timed out, each other buffer would cost the same wait. */
        struct td_error *error = search_buffer(search, i);
        if (error && (error->code == TD_ERROR_STALLED || error->code == TD_ERROR_BLOCKED))
            return error;
        TD_TRY(note_problem(error, search->summary->tables_problem));
    }
    return NULL;
}

/* Reads a variable, and with it the others that lie near it in its allocation. */
static struct td_error *read_variable(struct use_search *search, const struct td_variables *all,
                                      const struct td_named_variable *wanted)
{
    const struct td_description *first = td_lookups_live(search->lookups, wanted->address);
    uint64_t end = wanted->address + wanted->size;
    if (!first || first->capacity < wanted->size)
        return td_error_create(TD_ERROR_DRIVER, "%s is in no allocation", wanted->name);
    if (wanted->address >= search->read_start && end <= search->read_start + search->read_size)
        return NULL;
    for (const struct td_named_variable *each = all->items; each < all->items + all->count;
         each++) {
        const struct td_description *near = td_lookups_live(search->lookups, each->address);
        uint64_t wider_end = td_max(end, each->address + each->size);
        if (near && near->capacity >= each->size &&
            near->address + near->capacity == first->address + first->capacity &&
            wider_end - td_min(near->address, first->address) <= MOST_READ_BYTES) {
            first = near->address < first->address ? near : first;
            end = wider_end;
        }
    }
    return read_memory(search, first, end - first->address);
}

/* Lists the variables of the launch's module, and asks the driver about their memory. */
static struct td_error *list_variables(struct use_search *search, struct td_variables *variables)
{
    const struct td_known_launch *launch = search->launch;
    TD_TRY(td_target_variables(search->target, launch->function, launch->symbol, variables));
    for (uint32_t i = 0; i < variables->count; i++)
        td_lookups_add(search->lookups, variables->items[i].address);
    return td_lookups_ask(search->lookups);
}

/* Searches the variables that have room for a handle, and could be __constant__. */
static struct td_error *search_variables(struct use_search *search)
{
    struct td_variables *variables = &search->summary->variables;
    variables->least_bytes = TD_WORD_BYTES;
    variables->most_bytes = TD_MOST_CONSTANT_BYTES;
    TD_TRY(list_variables(search, variables));
    search->summary->bounds |= variables->has_more ? TD_BOUND_VARIABLES : 0;
    for (uint32_t i = 0; i < variables->count; i++) {
        const struct td_named_variable *variable = &variables->items[i];
        struct holder holder = {.kind = TD_HOLDER_VARIABLE,
                                .index = i,
                                .address = variable->address,
                                .size = variable->size};
        struct td_error *error = read_variable(search, variables, variable);
        if (error && (error->code == TD_ERROR_STALLED || error->code == TD_ERROR_BLOCKED))
            return error;
        TD_TRY(note_problem(error ? error : search_untyped(search, &holder),
                            search->summary->variables_problem));
    }
    return NULL;
}

static struct td_error *open_search(struct use_search *search)
{
    search->lookups = td_lookups_create(search->target);
    search->bytes = malloc(MOST_READ_BYTES);
    return search->lookups && search->bytes ? NULL : td_error_no_memory();
}

static void close_search(struct use_search *search)
{
    free(search->lookups);
    free(search->bytes);
}

struct td_error *td_uses_of(struct td_target *target, const struct td_known_launch *launch,
                            struct td_found_use uses[], struct td_uses_summary *summary)
{
    TD_CLEANUP(close_search)
    struct use_search search = {
        .target = target, .launch = launch, .uses = uses, .summary = summary};
    TD_TRY(open_search(&search));
    *summary = (struct td_uses_summary){0};
    TD_TRY(search_arguments(&search));
    if (launch->symbol)
        TD_TRY(note_problem(search_variables(&search), summary->variables_problem));
    return note_problem(search_buffers(&search), summary->tables_problem);
}

static uint64_t with_word(uint64_t checksum, uint64_t word)
{
    return crc64_ecma_refl(checksum, (const uint8_t *)&word, sizeof word);
}

static uint64_t index_or_address(uint64_t address, const uint64_t *buffers, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (buffers[i] == address)
            return i;
    return address;
}

static void sum_up(struct td_named_variable *variable, const char *bytes, const uint64_t *buffers,
                   uint32_t buffer_count)
{
    variable->checksum = variable->addresses = 0;
    for (uint64_t at = 0; at < variable->size; at += TD_WORD_BYTES) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, td_min(sizeof word, variable->size - at));
        if (td_seems_an_address(word)) {
            variable->addresses =
                with_word(variable->addresses, index_or_address(word, buffers, buffer_count));
            word = UINT64_MAX;
        }
        variable->checksum = with_word(variable->checksum, word);
    }
}

struct td_error *td_variables_of(struct td_target *target, uint64_t function, const char *symbol,
                                 const uint64_t buffers[], uint32_t buffer_count,
                                 struct td_variables *variables)
{
    struct td_known_launch launch = {.symbol = symbol, .function = function};
    TD_CLEANUP(close_search) struct use_search search = {.target = target, .launch = &launch};
    TD_TRY(open_search(&search));
    *variables = (struct td_variables){.least_bytes = 1, .most_bytes = UINT64_MAX};
    TD_TRY(list_variables(&search, variables));
    for (uint32_t i = 0; i < variables->count; i++) {
        struct td_named_variable *each = &variables->items[i];
        each->is_read = each->size <= TD_MOST_CONSTANT_BYTES;
        if (!each->is_read)
            continue;
        TD_TRY(read_variable(&search, variables, each));
        sum_up(each, search.bytes + (each->address - search.read_start), buffers, buffer_count);
    }
    return NULL;
}
