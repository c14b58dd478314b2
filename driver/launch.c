/* This file finds a launch's arguments, and decides which of their words may name something. */
#include "launch.h"

#include "newer.h"

/* The list of extras has one entry for the buffer and one for its size. More would be a mistake. */
#define MOST_EXTRAS 8
/* Below this, an address could as well be a count. CUDA has memory there in some processes. */
#define SURELY_AN_ADDRESS ((uint64_t)1 << 32)
/* The widest address space, with five levels of page tables, ends here. */
#define HIGHEST_ADDRESS ((uint64_t)1 << 57)

uint64_t td_argument_address(const struct td_launch *launch, uint32_t position,
                             struct td_parameter parameter, const struct td_word_reader *memory)
{
    if (launch->parameters)
        return memory->read(memory->context, launch->parameters + position * sizeof(void *));
    uint64_t buffer = 0, size = 0;
    for (uint64_t i = 0; launch->extra && i < MOST_EXTRAS; i++) {
        uint64_t entry = launch->extra + i * 2 * sizeof(void *);
        uint64_t key = memory->read(memory->context, entry);
        if (key == (uintptr_t)CU_LAUNCH_PARAM_END)
            break;
        uint64_t value = memory->read(memory->context, entry + sizeof(void *));
        if (key == (uintptr_t)CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = value;
        else if (key == (uintptr_t)CU_LAUNCH_PARAM_BUFFER_SIZE && value)
            size = memory->read(memory->context, value);
    }
    return buffer && parameter.offset + parameter.size <= size ? buffer + parameter.offset : 0;
}

static uint32_t basis_of_handle(uint32_t type)
{
    if (type == TD_WORD_HANDLE_BY_SYMBOL)
        return TD_BASIS_SYMBOL;
    return type == TD_WORD_UNKNOWN ? TD_BASIS_GUESSED : TD_BASIS_NONE;
}

static uint32_t basis_of_address(uint32_t type, uint64_t value)
{
    if (type == TD_WORD_POINTER || type == TD_WORD_CONST_POINTER)
        return TD_BASIS_TYPED;
    if (value >= SURELY_AN_ADDRESS)
        return TD_BASIS_ADDRESS;
    return type == TD_WORD_NUMBER ? TD_BASIS_NONE : TD_BASIS_GUESSED;
}

struct td_use td_use_of_word(uint32_t type, uint64_t value)
{
    struct td_use use = {.value = value, .object = TD_OBJECT_TEXTURE};
    if (type == TD_WORD_HANDLE || type == TD_WORD_IMAGE) {
        use.object = type == TD_WORD_IMAGE ? TD_OBJECT_POINTER : TD_OBJECT_TEXTURE;
        use.basis = TD_BASIS_TYPED;
    } else if (type == TD_WORD_ABSENT || !value || value >= HIGHEST_ADDRESS) {
        use.basis = TD_BASIS_NONE;
    } else if (value < TD_HANDLE_LIMIT) {
        use.basis = basis_of_handle(type);
    } else {
        use.object = TD_OBJECT_POINTER;
        use.basis = basis_of_address(type, value);
    }
    return use;
}

bool td_may_write_through(uint32_t type)
{
    return type != TD_WORD_ABSENT && type != TD_WORD_CONST_POINTER;
}

uint32_t td_find_uses(const struct td_argument *argument, uint32_t position, struct td_use *uses)
{
    uint32_t words = argument->words ? argument->word_count : argument->size / TD_WORD_BYTES;
    uint32_t count = 0;
    for (uint32_t i = 0; i < words; i++) {
        struct td_word word =
            argument->words ? argument->words[i] : (struct td_word){.offset = i * TD_WORD_BYTES};
        uint64_t value;
        if ((uint64_t)word.offset + sizeof value > argument->size)
            continue;
        __builtin_memcpy(&value, argument->bytes + word.offset, sizeof value);
        struct td_use use = td_use_of_word(word.type, value);
        use.argument = position;
        use.word = i;
        use.offset = word.offset;
        if (use.basis != TD_BASIS_NONE)
            uses[count++] = use;
    }
    return count;
}
