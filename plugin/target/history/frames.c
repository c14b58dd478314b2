/*
 * This file says where a stack's return addresses lie with no help from symbols: in which file, at
 * which offset, and whether in CUDA's own code. All of it is read from the ELF headers and the
 * unwinding tables that the loader has mapped, which stripping leaves.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "target/backends/access.h"
#include "td_history.h"

#include <ctype.h>
#include <elf.h>
#include <string.h>

enum {
    MOST_SEGMENTS = 32,
    LONGEST_FUNCTION = 16 << 10, /* bytes; only the start of a longer one is searched */
    MOST_REFERENCES = 64,        /* that are kept of one function */
    LONGEST_NAME = 64,           /* of a function of the runtime's */
    MOST_STUB_FRAMES = 2,        /* An unoptimised launch has an inline function below its stub. */
};

/* These are bytes and lengths of x86-64 instructions. */
enum {
    REX_WIDE = 0x48,
    REX_REGISTER_BIT = 0x04,
    LEA_OPCODE = 0x8d,
    MOV_OPCODE = 0x8b,
    SSE_OPCODE = 0x0f, /* The next two follow it. */
    MOVQ_OPCODE = 0x7e,
    MOVHPS_OPCODE = 0x16,
    MODRM_ADDRESSING = 0xc7,
    MODRM_RIP_RELATIVE = 0x05,
    CALL_OPCODE = 0xe8,
    JUMP_OPCODE = 0xe9,
    LOAD_BYTES = 7,
    JUMP_BYTES = 5,                     /* and those of a call */
    LONGEST_FORWARDER = 4 + JUMP_BYTES, /* an endbr64 and a jump */
};

/* This starts an .eh_frame_hdr of version 1, with the encodings that every linker uses. */
#define USUAL_UNWIND_HEADER 0x3b031b01

/* A program or a library, as it is mapped. It has no `path` if an address is in none. */
struct module {
    const struct td_space *host;
    const char *path;
    uint64_t bias;     /* what the loader has added to the file's addresses */
    uint64_t unwinder; /* the address of its .eh_frame_hdr, or 0 */
    uint64_t code_start, code_size;
    bool is_x86;
};

struct function {
    uint64_t start, size; /* The size is 0 if there is no such function. */
    uint32_t index;       /* in the unwinding table, which is sorted by address */
};

/* Tells whether a mapping starts the file that has code at this address, and if so describes it. */
static bool read_module(const struct td_region *first, uint64_t address, struct module *module)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!td_succeeded(td_read(module->host, first->start, &header, sizeof header)) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MOST_SEGMENTS ||
        !td_succeeded(td_read(module->host, first->start + header.e_phoff, segments,
                              header.e_phnum * sizeof *segments)))
        return false;
    struct module found = {module->host, first->path, .is_x86 = header.e_machine == EM_X86_64};
    bool has_bias = false;
    for (const Elf64_Phdr *each = segments; each < segments + header.e_phnum; each++) {
        if (each->p_type == PT_LOAD && !has_bias)
            found.bias = first->start - (each->p_vaddr - each->p_offset);
        has_bias |= each->p_type == PT_LOAD;
        if (each->p_type == PT_LOAD && each->p_flags & PF_X &&
            address - found.bias - each->p_vaddr < each->p_memsz) {
            found.code_start = found.bias + each->p_vaddr;
            found.code_size = each->p_memsz;
        }
        if (each->p_type == PT_GNU_EH_FRAME)
            found.unwinder = found.bias + each->p_vaddr;
    }
    if (found.code_size)
        *module = found;
    return found.code_size;
}

static struct module module_at(struct td_target *target, uint64_t address)
{
    const struct td_program *program = td_target_program(target);
    const struct td_region *code = td_region_at(program, address);
    struct module module = {.host = &program->host};
    for (const struct td_region *each = program->regions; code && *code->path && each <= code;
         each++)
        if (!strcmp(each->path, code->path) && read_module(each, address, &module))
            break;
    return module;
}

struct td_code_place td_code_place_of(struct td_target *target, uint64_t address)
{
    struct module module = module_at(target, address);
    return (struct td_code_place){module.path, address - module.bias};
}

static int32_t signed_word(const struct module *module, uint64_t address)
{
    return (int32_t)td_peek(module->host, address, sizeof(int32_t));
}

static uint32_t function_count(const struct module *module)
{
    bool is_usual =
        module->unwinder && signed_word(module, module->unwinder) == USUAL_UNWIND_HEADER;
    return is_usual ? signed_word(module, module->unwinder + 2 * sizeof(int32_t)) : 0;
}

/*
 * The table follows three words. Each row has the offsets of a function and of its record, whose
 * fourth word is the function's size.
 */
static struct function function_numbered(const struct module *module, uint32_t index)
{
    int32_t row[2];
    if (!td_succeeded(td_read(module->host,
                              module->unwinder + 3 * sizeof *row + (uint64_t)index * sizeof row,
                              row, sizeof row)))
        return (struct function){0};
    return (struct function){
        module->unwinder + row[0],
        (uint32_t)signed_word(module, module->unwinder + row[1] + 3 * sizeof *row), index};
}

static struct function function_at(const struct module *module, uint64_t address)
{
    for (uint32_t low = 0, high = function_count(module); low < high;) {
        struct function middle = function_numbered(module, low + (high - low) / 2);
        if (address - middle.start < middle.size)
            return middle;
        if (!middle.start)
            break;
        if (middle.start <= address)
            low = middle.index + 1;
        else
            high = middle.index;
    }
    return (struct function){0};
}

/*
 * These are the addresses in a function's code. Instructions are not told apart, so a few may be
 * chance bytes.
 */
struct references {
    uint32_t taken_count, called_count;
    uint64_t
        taken[MOST_REFERENCES]; /* by `lea`, or by loading a pointer that lies beside the code */
    uint64_t called[MOST_REFERENCES];
};

/* `code` is at an opcode of two bytes, which may be followed by an operand relative to %rip. */
static uint64_t address_taken(const struct module *module, const uint8_t *code, uint64_t operand)
{
    bool is_wide = (code[0] & ~REX_REGISTER_BIT) == REX_WIDE;
    if ((code[2] & MODRM_ADDRESSING) != MODRM_RIP_RELATIVE)
        return 0;
    if (is_wide && code[1] == LEA_OPCODE)
        return operand;
    bool loads =
        is_wide ? code[1] == MOV_OPCODE
                : code[0] == SSE_OPCODE && (code[1] == MOVQ_OPCODE || code[1] == MOVHPS_OPCODE);
    return loads ? td_peek(module->host, operand, sizeof operand) : 0;
}

static struct references references_of(const struct module *module, struct function function)
{
    struct references found = {0};
    uint64_t size = td_min(function.size, LONGEST_FUNCTION);
    TD_AUTO_FREE uint8_t *code = size && module->is_x86 ? malloc(size) : NULL;
    if (!code || !td_succeeded(td_read(module->host, function.start, code, size)))
        return found;
    /* Each of these instructions ends in an offset from its end. */
    for (uint64_t end = LOAD_BYTES; end <= size; end++) {
        int32_t offset;
        memcpy(&offset, code + end - sizeof offset, sizeof offset);
        uint64_t operand = function.start + end + offset;
        uint64_t taken = address_taken(module, code + end - LOAD_BYTES, operand);
        if (taken && found.taken_count < MOST_REFERENCES)
            found.taken[found.taken_count++] = taken;
        if (code[end - JUMP_BYTES] == CALL_OPCODE && found.called_count < MOST_REFERENCES &&
            operand - module->code_start < module->code_size)
            found.called[found.called_count++] = operand;
    }
    return found;
}

static bool refers_to_a_runtime_name(const struct module *module, struct function function)
{
    struct references references = references_of(module, function);
    for (uint32_t i = 0; i < references.taken_count; i++) {
        char text[LONGEST_NAME + 1] = "";
        if (!td_succeeded(td_read(module->host, references.taken[i], text, LONGEST_NAME)) ||
            strncmp(text, "cuda", strlen("cuda")) != 0 || !isupper((uint8_t)text[strlen("cuda")]))
            continue;
        const char *end = text;
        while (isalnum((uint8_t)*end) || *end == '_')
            end++;
        if (!*end)
            return true;
    }
    return false;
}

/*
 * Each of the runtime's public functions has its own name at hand, for profilers, and they all lie
 * side by side. A function of the program's may have such a name too, for its error messages.
 */
static bool is_runtime_entry(const struct module *module, struct function function)
{
    if (!refers_to_a_runtime_name(module, function))
        return false;
    return (function.index &&
            refers_to_a_runtime_name(module, function_numbered(module, function.index - 1))) ||
           (function.index + 1 < function_count(module) &&
            refers_to_a_runtime_name(module, function_numbered(module, function.index + 1)));
}

static bool only_jumps_to(const struct module *module, struct function function, uint64_t target)
{
    uint64_t end = function.start + function.size;
    return function.size >= JUMP_BYTES && function.size <= LONGEST_FORWARDER &&
           td_peek(module->host, end - JUMP_BYTES, 1) == JUMP_OPCODE &&
           end + signed_word(module, end - sizeof(int32_t)) == target;
}

/* A function into which a stub has been inlined also calls __cudaPushCallConfiguration. */
static bool calls_no_more(const struct references *stub, struct references host)
{
    for (uint32_t i = 0; i < stub->called_count; i++) {
        uint32_t same = 0;
        while (same < host.called_count && host.called[same] != stub->called[i])
            same++;
        if (same == host.called_count)
            return false;
    }
    return stub->called_count;
}

/*
 * For each kernel nvcc makes a stub, and a host function that calls it. The stub names the kernel
 * by that function's address. An optimiser leaves the function as a jump to the stub or as a copy
 * of it. This gives how many frames from this one on are those two, which is 0 if it is no stub.
 */
static uint32_t stub_frames(struct td_target *target, uint64_t address, uint64_t caller)
{
    struct module module = module_at(target, address);
    struct function stub = function_at(&module, address);
    struct references references = references_of(&module, stub);
    for (uint32_t i = 0; i < references.taken_count; i++) {
        struct function host = function_at(&module, references.taken[i]);
        if (!host.size || host.start != references.taken[i])
            continue;
        if (caller - host.start < host.size)
            return 2;
        if (calls_no_more(&references, references_of(&module, host)) ||
            only_jumps_to(&module, host, stub.start))
            return 1;
    }
    return 0;
}

/* Gives the address of the call in a frame, or 0 past the last. */
static uint64_t call_in(const struct td_stack *stack, uint32_t index)
{
    return index < TD_MOST_FRAMES && stack->frames[index] ? stack->frames[index] - 1 : 0;
}

/* The C library's frames may lie among the runtime's, as for pthread_once. */
static uint32_t runtime_frames(struct td_target *target, const struct td_stack *stack)
{
    uint32_t count = 0;
    const char *first = module_at(target, call_in(stack, 0)).path;
    for (uint32_t i = 0; first && call_in(stack, i); i++) {
        struct module module = module_at(target, call_in(stack, i));
        if (!module.path || strcmp(module.path, first) != 0)
            continue;
        if (strstr(first, "/libcudart"))
            count = i + 1;
        else if (is_runtime_entry(&module, function_at(&module, call_in(stack, i))))
            return i + 1;
    }
    return count;
}

uint32_t td_cuda_frames(struct td_target *target, const struct td_stack *stack, bool is_launch)
{
    uint32_t count = runtime_frames(target, stack);
    for (uint32_t i = count; count && is_launch && i < count + MOST_STUB_FRAMES; i++) {
        uint32_t stubs = stub_frames(target, call_in(stack, i), call_in(stack, i + 1));
        /* Only a stub that has not been optimised, and so has a caller of its own, comes later. */
        if (stubs == 2 || (stubs && i == count))
            return i + stubs;
    }
    return count;
}
