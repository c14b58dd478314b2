/*
 * Reads the frames of the Python code that a thread is running, so that a call which CuPy or ctypes
 * makes is reported at the user's line.
 *
 * The thread has usually released the interpreter's lock, and taking it could deadlock. But only a
 * thread itself changes its frames, and they keep their code alive. So this file just reads them,
 * as Python's own faulthandler does. It changes no reference count and makes no object, and the
 * functions that it calls for each stack need no lock.
 *
 * Before 3.13, Python does not say where the fields lie, but they stay put within a minor version.
 * An interpreter that is not in the table below, or that does not pass fits_layout, is left alone.
 */
#include "recorder.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_NAME 512 /* in bytes, for one that has to be converted to UTF-8 */
#define NONE (-1)

/* These offsets and values are the same in all versions. */
enum {
    OBJECT_TYPE = 8,    /* PyObject.ob_type */
    TYPE_SIZE = 32,     /* PyTypeObject.tp_basicsize */
    STRING_LENGTH = 16, /* PyASCIIObject.length */
    STRING_STATE = 32,  /* PyASCIIObject.state, which has the next four */
    STATE_KIND_SHIFT = 2,
    STATE_KIND_MASK = 7, /* the bytes in a character */
    STATE_IS_COMPACT = 0x20,
    STATE_IS_ASCII = 0x40,
    LAST_REAL_OWNER = 2, /* A frame with a higher `owner` only marks a call from C. */
    REFERENCE_TAGS = 3,  /* 3.14 keeps flags in the low bits of a frame's pointer to its code. */
};

/* These are the offsets in each version's PyThreadState, frames, PyCodeObject and strings. */
static const struct python_layout {
    int16_t minor;
    int16_t thread_frame;
    int16_t cframe_frame; /* The thread points to a _PyCFrame, which has the frame here. */
    int16_t frame_caller, frame_code, frame_position, frame_owner;
    /* The position is an index in units of this many bytes, or with 0 an address in the code. */
    int16_t position_unit;
    int16_t code_file, code_name;
    int16_t code_size; /* Since 3.11 the instructions follow. */
    int16_t ascii_text, other_text;
} layouts[] = {
    {8, 24, NONE, 24, 32, 104, NONE, 1, 104, 112, 176, 48, 72},
    {9, 24, NONE, 24, 32, 104, NONE, 1, 104, 112, 176, 48, 72},
    {10, 24, NONE, 24, 32, 96, NONE, 2, 104, 112, 176, 48, 72},
    {11, 56, 8, 48, 32, 56, 69, 0, 112, 120, 184, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 0, 112, 120, 192, 40, 56},
    {13, 72, NONE, 8, 0, 56, 70, 0, 112, 120, 200, 40, 56},
    {14, 72, NONE, 8, 0, 56, 74, 0, 112, 120, 208, 40, 56},
};

static struct {
    const struct python_layout *layout;
    const char *code_type;
    int (*is_initialised)(void);
    const char *(*own_thread)(void);
    int (*line_at)(const char *code, int offset);
} python;
static _Atomic enum {
    UNSOUGHT,
    BEING_SOUGHT,
    ABSENT,
    PRESENT
} state;

static const char *pointer_at(const char *object, int offset)
{
    return *(const char *const volatile *)(object + offset);
}

/* Gives NULL for an unknown version, and for a pre-release such as "3.13.0b1". */
static const struct python_layout *layout_for(const char *version)
{
    char *end = NULL;
    long minor = strncmp(version, "3.", 2) ? 0 : strtol(version + 2, &end, 10);
    if (!end || !strchr(" +", end[strspn(end, ".0123456789")]))
        return NULL;
    for (size_t i = 0; i < TD_COUNT(layouts); i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}

/* A free-threaded build, or one that traces references, has longer headers on its objects. */
static bool fits_layout(const char *type_type)
{
    return python.layout && pointer_at(python.code_type, OBJECT_TYPE) == type_type &&
           (intptr_t)pointer_at(python.code_type, TYPE_SIZE) == python.layout->code_size;
}

/*
 * The interpreter is in the program, or in a library. That is opened once more and never closed, so
 * that it cannot be unloaded while its functions are kept here.
 */
static bool find_python(void)
{
    static const char *const mark = "PyGILState_GetThisThreadState";
    struct td_library library;
    if (!(td_library_named("", &library) && td_library_export(&library, mark)) &&
        !(td_library_named("libpython3.", &library) && td_library_export(&library, mark)))
        return false;
    void *handle = dlopen(*library.path ? library.path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    const char *(*version)(void) = handle ? dlsym(handle, "Py_GetVersion") : NULL;
    if (!version)
        return false;
    python.layout = layout_for(version());
    python.code_type = dlsym(handle, "PyCode_Type");
    python.is_initialised = dlsym(handle, "Py_IsInitialized");
    python.own_thread = dlsym(handle, mark);
    python.line_at = dlsym(handle, "PyCode_Addr2Line");
    return python.code_type && python.is_initialised && python.line_at &&
           fits_layout(dlsym(handle, "PyType_Type"));
}

static bool has_python(void)
{
    __typeof__(+state) expected = UNSOUGHT;
    if (state == UNSOUGHT && atomic_compare_exchange_strong(&state, &expected, BEING_SOUGHT))
        state = find_python() ? PRESENT : ABSENT;
    return state == PRESENT;
}

/*
 * At its exit, Python frees the states of daemon threads, though not their frames. It first stops
 * being initialised. So a pointer from a state is good if Python is still initialised afterwards.
 */
static const char *innermost_frame(void)
{
    const struct python_layout *at = python.layout;
    const char *thread = python.is_initialised() ? python.own_thread() : NULL;
    const char *frame = thread ? pointer_at(thread, at->thread_frame) : NULL;
    atomic_thread_fence(memory_order_acquire);
    if (!frame || !python.is_initialised())
        return NULL;
    return at->cframe_frame == NONE ? frame : pointer_at(frame, at->cframe_frame);
}

/* Writes a character as UTF-8. Python keeps a path's undecodable bytes as U+DC80 to U+DCFF. */
static volatile char *put_character(volatile char *to, uint32_t character)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *to++ = (char)character;
        return to;
    }
    int more = 1 + (character >= 0x800) + (character >= 0x10000);
    *to++ = (char)(leads[more] | character >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return to;
}

/* Gives the offset of a Python string in the journal's text, or 0. This needs the lock. */
static uint32_t text_of(const char *string)
{
    static char text[LONGEST_NAME + sizeof(uint32_t)];
    uint8_t flags = string[STRING_STATE], bytes = flags >> STATE_KIND_SHIFT & STATE_KIND_MASK;
    if (!(flags & STATE_IS_COMPACT))
        return 0;
    if (flags & STATE_IS_ASCII)
        return td_text_add(string + python.layout->ascii_text);
    const void *from = string + python.layout->other_text;
    size_t length = (size_t)pointer_at(string, STRING_LENGTH);
    volatile char *to = text;
    for (size_t i = 0; i < length && to < text + LONGEST_NAME; i++)
        to = put_character(to, bytes == 1   ? ((const uint8_t *)from)[i]
                               : bytes == 2 ? ((const uint16_t *)from)[i]
                                            : ((const uint32_t *)from)[i]);
    *to = 0;
    return td_text_add(text);
}

/* Gives a frame's code, or NULL if it is no frame of Python code. */
static const char *code_of(const char *frame)
{
    const struct python_layout *at = python.layout;
    if (at->frame_owner != NONE && frame[at->frame_owner] > LAST_REAL_OWNER)
        return NULL;
    const char *code =
        (const char *)((uintptr_t)pointer_at(frame, at->frame_code) & ~(uintptr_t)REFERENCE_TAGS);
    return code && pointer_at(code, OBJECT_TYPE) == python.code_type ? code : NULL;
}

static uint32_t line_of(const char *frame, const char *code)
{
    const struct python_layout *at = python.layout;
    long offset = at->position_unit
                      ? (long)*(const int *)(frame + at->frame_position) * at->position_unit
                      : pointer_at(frame, at->frame_position) - (code + at->code_size);
    int line = python.line_at(code, (int)offset);
    return line > 0 ? line : 0;
}

bool td_read_python_frames(struct td_python_frame frames[TD_MOST_PYTHON_FRAMES])
{
    const char *frame = has_python() ? innermost_frame() : NULL;
    if (!frame)
        return false;
    uint32_t count = 0;
    for (; frame && count < TD_MOST_PYTHON_FRAMES;
         frame = pointer_at(frame, python.layout->frame_caller)) {
        const char *code = code_of(frame);
        if (!code)
            continue;
        frames[count].line = line_of(frame, code);
        td_lock();
        frames[count].file = text_of(pointer_at(code, python.layout->code_file));
        frames[count].function = text_of(pointer_at(code, python.layout->code_name));
        td_unlock();
        if (!frames[count].file)
            break;
        count++;
    }
    for (uint32_t i = count; i < TD_MOST_PYTHON_FRAMES; i++)
        ((volatile struct td_python_frame *)frames)[i] = (struct td_python_frame){0};
    return count;
}
