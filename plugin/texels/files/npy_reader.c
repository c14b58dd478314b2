/*
 * This file parses the header of an .npy file, which is a magic string, a version, a length and a
 * Python dictionary. The numbers that follow it are read in place.
 */
#include "arithmetic.h"
#include "array.h"
#include "td_page.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_HEADER = 16 << 10,       /* bytes in the dictionary */
    MAX_WORD = 32,               /* bytes in a quoted string */
    MAX_AXES = TD_ARRAY_AXES - 1 /* leaves one for the parts of a complex number */
};

/* NumPy's format fixes these offsets. The length has two bytes in version 1, and four later. */
enum {
    MAGIC_BYTES = 6,
    VERSION_AT = 6,
    LENGTH_AT = 8,
    VERSION_1_TEXT_AT = 10,
    LATER_TEXT_AT = 12,
};

static struct td_error *malformed(void)
{
    return td_error_create(TD_ERROR_INPUT,
                           "the .npy header is malformed; write the file again with numpy.save");
}

static struct td_error *unsupported(const char *type)
{
    return td_error_create(TD_ERROR_INPUT,
                           "the array holds %s, which no texture does; save integers, floats or "
                           "complex numbers of up to 64 bits a part",
                           type);
}

/* Skips blanks, then steps over the token if it comes next. */
static bool take(const char **text, const char *token)
{
    *text += strspn(*text, " \t\r\n");
    if (strncmp(*text, token, strlen(token)) != 0)
        return false;
    *text += strlen(token);
    return true;
}

static bool take_string(const char **text, char word[MAX_WORD])
{
    const char *quote = take(text, "'") ? "'" : take(text, "\"") ? "\"" : NULL;
    if (!quote)
        return false;
    size_t length = 0;
    for (; **text != *quote; ++*text) {
        if (**text < ' ' || **text > '~' || length == MAX_WORD - 1)
            return false;
        word[length++] = **text;
    }
    word[length] = '\0';
    return take(text, quote);
}

static bool take_number(const char **text, uint64_t *number)
{
    take(text, "");
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9'; ++*text)
        *number = td_add(td_multiply(*number, 10), (uint64_t)(**text - '0'));
    bool found = *text != start;
    take(text, "L"); /* Python 2 wrote this after a long integer. */
    return found;
}

static struct td_error *parse_type(const char **text, struct td_array *npy)
{
    static const struct {
        const char *name;
        uint32_t type;
    } known[] = {{"b1", TD_TYPE_BOOL},    {"i1", TD_TYPE_INT8},    {"i2", TD_TYPE_INT16},
                 {"i4", TD_TYPE_INT32},   {"i8", TD_TYPE_INT64},   {"u1", TD_TYPE_UINT8},
                 {"u2", TD_TYPE_UINT16},  {"u4", TD_TYPE_UINT32},  {"u8", TD_TYPE_UINT64},
                 {"f2", TD_TYPE_FLOAT16}, {"f4", TD_TYPE_FLOAT32}, {"f8", TD_TYPE_FLOAT64},
                 {"c8", TD_TYPE_FLOAT32}, {"c16", TD_TYPE_FLOAT64}};
    char word[MAX_WORD] = "";
    if (take(text, "["))
        return unsupported("records");
    if (!take_string(text, word) || !word[0])
        return malformed();
    const char *type = strchr("<>|=", word[0]) ? word + 1 : word;
    for (size_t i = 0; i < TD_COUNT(known); i++)
        if (strcmp(type, known[i].name) == 0) {
            npy->layout.format.type = known[i].type;
            npy->is_complex = type[0] == 'c';
            npy->big_endian = word[0] == '>';
            return NULL;
        }
    return unsupported(word);
}

static struct td_error *parse_order(const char **text, struct td_array *npy)
{
    npy->fortran_order = take(text, "True");
    return npy->fortran_order || take(text, "False") ? NULL : malformed();
}

static struct td_error *parse_shape(const char **text, struct td_array *npy)
{
    if (!take(text, "("))
        return malformed();
    npy->axes = 0;
    for (bool more = true; !take(text, ")"); more = take(text, ",")) {
        if (npy->axes == MAX_AXES)
            return td_error_create(TD_ERROR_INPUT,
                                   "the array has more than %d axes; save it without those of 1",
                                   MAX_AXES);
        if (!more || !take_number(text, &npy->shape[npy->axes++]))
            return malformed();
    }
    return NULL;
}

static struct td_error *parse_dictionary(const char *text, struct td_array *npy)
{
    static const struct {
        const char *name;
        struct td_error *(*parse)(const char **text, struct td_array *npy);
    } keys[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    unsigned seen = 0;
    if (!take(&text, "{"))
        return malformed();
    for (bool more = true; !take(&text, "}"); more = take(&text, ",")) {
        char name[MAX_WORD];
        if (!more || !take_string(&text, name) || !take(&text, ":"))
            return malformed();
        size_t key = 0;
        while (key < TD_COUNT(keys) && strcmp(name, keys[key].name) != 0)
            key++;
        if (key == TD_COUNT(keys))
            return malformed();
        TD_TRY(keys[key].parse(&text, npy));
        seen |= 1U << key;
    }
    take(&text, "");
    return seen + 1 == 1U << TD_COUNT(keys) && !*text ? NULL : malformed();
}

struct td_error *td_read_npy(struct td_array *npy)
{
    struct td_memory *memory = npy->memory;
    uint8_t start[LATER_TEXT_AT] = {0};
    npy->kind = TD_ARRAY_NUMPY;
    TD_TRY(td_memory_read(memory, 0, 0, td_min(sizeof start, memory->size), 1, start));
    if (memcmp(start, "\x93NUMPY", MAGIC_BYTES) != 0)
        return td_error_create(TD_ERROR_INPUT, "this is not an .npy file; write it with "
                                               "numpy.save, or name plain bytes .raw");
    TD_TRY(td_require_file_bytes(memory, sizeof start));
    if (start[VERSION_AT] < 1 || start[VERSION_AT] > 3)
        return td_error_create(TD_ERROR_INPUT, ".npy version %u is unknown; save version 1, 2 or 3",
                               start[VERSION_AT]);

    uint64_t text_offset = start[VERSION_AT] == 1 ? VERSION_1_TEXT_AT : LATER_TEXT_AT;
    uint64_t length = 0;
    for (uint64_t i = text_offset; i-- > LENGTH_AT;)
        length = length << 8 | start[i];
    if (length > MAX_HEADER)
        return malformed();
    npy->offset = text_offset + length;
    TD_TRY(td_require_file_bytes(memory, npy->offset));
    char text[MAX_HEADER + 1];
    TD_TRY(td_memory_read(memory, text_offset, 0, length, 1, text));
    text[length] = '\0';
    TD_TRY(parse_dictionary(text, npy));

    if (npy->is_complex)
        npy->shape[npy->axes++] = 2;
    uint64_t bytes = td_type_info(npy->layout.format.type)->bytes;
    for (uint32_t axis = 0; axis < npy->axes; axis++)
        bytes = td_multiply(bytes, npy->shape[axis]);
    return td_require_file_bytes(memory, td_add(npy->offset, bytes));
}

struct td_error *td_npy_describe(const char *path, struct td_npy *npy)
{
    struct td_array array = {0};
    TD_TRY(td_memory_over_file(path, &array.memory));
    struct td_error *error = td_read_npy(&array);
    td_memory_destroy(array.memory);
    TD_TRY(error);
    if (array.big_endian || array.fortran_order || array.axes > TD_NPY_AXES)
        return td_error_create(TD_ERROR_INPUT, "texdump did not write this .npy file");
    uint32_t type = array.layout.format.type;
    *npy = (struct td_npy){type, array.axes, .offset = array.offset,
                           .bytes = td_type_info(type)->bytes};
    for (uint32_t axis = 0; axis < array.axes; axis++) {
        npy->shape[axis] = array.shape[axis];
        npy->bytes *= array.shape[axis];
    }
    return NULL;
}
