/* This file reads a kernel's parameters from the attributes in its cubin's .nv.info section. */
#include "arithmetic.h"
#include "cleanup.h"
#include "file.h"
#include "signatures.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

/*
 * An attribute starts with a byte for its format, a byte for its kind, and 16 bits. Those are its
 * value or, in the format SIZED, the size of the data that follows.
 */
#define ATTRIBUTE_HEAD 4
#define SIZED 0x04

/*
 * These are the kinds that we read. BANK locates the parameters in constant memory: its data is a
 * symbol, and then 16 bits each for the start and the size. A parameter's data is an index, 16 bits
 * each for its position and its offset, and a word that holds its size.
 */
#define BANK 0x0a
#define PARAMETER 0x17 /* The size is the top 14 bits of that word. */
#define PARAMETER_SIZE_SHIFT 18
#define WIDE_PARAMETER 0x45 /* The size is its low 16 bits. */

/*
 * Up to this version of the ABI, the third byte of the header's flags is the virtual architecture.
 * Later it is in a note, after the owner's name and 16 bits for the note's version.
 */
#define LAST_ABI_WITHOUT_NOTE 7
#define VIRTUAL_ARCHITECTURE_SHIFT 16
#define VIRTUAL_ARCHITECTURE_IN_NOTE (sizeof(Elf64_Nhdr) + sizeof "NVIDIA Corp" + sizeof(uint16_t))

/* These bound what a damaged file can make us allocate. */
#define MOST_SECTIONS 0x100000
#define MOST_INFO_BYTES 0x1000000

struct cubin {
    int file;
    const uint8_t *bytes; /* If these are given, they are read in place of the file. */
    uint64_t size;
    Elf64_Shdr *sections;
    uint64_t count, names;
    bool lacks_kernel; /* Its sections could be read, and none is the kernel's. */
    uint32_t start;    /* of the kernel's parameters, in constant memory */
};

static bool read_bytes(const struct cubin *cubin, uint64_t offset, void *bytes, uint64_t size)
{
    if (!cubin->bytes)
        return td_read_at(cubin->file, offset, bytes, size);
    if (td_add(offset, size) > cubin->size)
        return false;
    memcpy(bytes, cubin->bytes + offset, size);
    return true;
}

static bool read_sections(struct cubin *cubin)
{
    Elf64_Ehdr head;
    Elf64_Shdr first;
    if (!read_bytes(cubin, 0, &head, sizeof head) || head.e_machine != EM_CUDA ||
        !read_bytes(cubin, head.e_shoff, &first, sizeof first))
        return false;
    uint64_t names = head.e_shstrndx == SHN_XINDEX ? first.sh_link : head.e_shstrndx;
    cubin->count = head.e_shnum ? head.e_shnum : first.sh_size;
    if (cubin->count > MOST_SECTIONS || names >= cubin->count ||
        !(cubin->sections = malloc(cubin->count * sizeof first)) ||
        !read_bytes(cubin, head.e_shoff, cubin->sections, cubin->count * sizeof first))
        return false;
    cubin->names = cubin->sections[names].sh_offset;
    return true;
}

static const Elf64_Shdr *section_of(const struct cubin *cubin, const char *kind, const char *symbol)
{
    char wanted[TD_LONGEST_SYMBOL], name[TD_LONGEST_SYMBOL];
    size_t size = (size_t)snprintf(wanted, sizeof wanted, "%s.%s", kind, symbol) + 1;
    for (uint64_t i = 0; size <= sizeof wanted && i < cubin->count; i++)
        if (read_bytes(cubin, cubin->names + cubin->sections[i].sh_name, name, size) &&
            !memcmp(name, wanted, size))
            return &cubin->sections[i];
    return NULL;
}

/* Returns whether each parameter has been found, and lies inside the bank. */
static bool read_attributes(const uint8_t *bytes, size_t size, struct td_signature *signature,
                            uint32_t *start)
{
    uint32_t length = 0;
    for (size_t at = 0, follows; at + ATTRIBUTE_HEAD <= size; at += ATTRIBUTE_HEAD + follows) {
        uint32_t words[3] = {0}, kind = bytes[at + 1];
        follows = bytes[at] == SIZED ? bytes[at + 2] | (size_t)bytes[at + 3] << 8 : 0;
        if (at + ATTRIBUTE_HEAD + follows > size)
            return false;
        memcpy(words, bytes + at + ATTRIBUTE_HEAD, td_min(follows, sizeof words));
        uint32_t low = words[1] & 0xFFFF, high = words[1] >> 16;
        if (kind == BANK) {
            *start = low;
            length = high;
        } else if (kind == PARAMETER || kind == WIDE_PARAMETER) {
            if (low >= TD_MOST_PARAMETERS)
                return false;
            signature->count = td_max(signature->count, low + 1);
            signature->parameters[low] = (struct td_parameter){
                high, kind == PARAMETER ? words[2] >> PARAMETER_SIZE_SHIFT : words[2] & 0xFFFF};
        }
    }
    for (uint32_t i = 0; i < signature->count; i++) {
        const struct td_parameter *parameter = &signature->parameters[i];
        if (!parameter->size || parameter->offset + parameter->size > length)
            return false;
    }
    return true;
}

static bool read_kernel(struct cubin *cubin, const char *symbol, struct td_compiled *kernel)
{
    if (!read_sections(cubin))
        return false;
    const Elf64_Shdr *info = section_of(cubin, ".nv.info", symbol);
    const Elf64_Shdr *code = section_of(cubin, ".text", symbol);
    cubin->lacks_kernel = !info && !code;
    if (!info || !code || info->sh_size > MOST_INFO_BYTES)
        return false;
    TD_AUTO_FREE uint8_t *bytes = malloc(info->sh_size + 1);
    *kernel = (struct td_compiled){.code_bytes = code->sh_size};
    snprintf(kernel->signature.symbol, sizeof kernel->signature.symbol, "%s", symbol);
    return bytes && read_bytes(cubin, info->sh_offset, bytes, info->sh_size) &&
           read_attributes(bytes, info->sh_size, &kernel->signature, &cubin->start);
}

struct td_error *td_compiled_read(const char *path, const char *symbol, struct td_compiled *kernel)
{
    TD_AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return td_error_from_errno("cannot read %.800s", path);
    struct cubin cubin = {.file = file};
    bool found = read_kernel(&cubin, symbol, kernel);
    free(cubin.sections);
    for (uint32_t i = 0; found && i < kernel->signature.count; i++)
        kernel->signature.parameters[i].offset += cubin.start;
    return found ? NULL
                 : td_error_create(TD_ERROR_INPUT,
                                   "cuda-gdb's copy of the kernel's code, %s, does not say what "
                                   "%.200s takes",
                                   path, symbol);
}

struct td_error *td_cubin_signature(const void *bytes, size_t size, struct td_signature *signature)
{
    struct cubin cubin = {.bytes = bytes, .size = size};
    struct td_compiled kernel;
    bool found = read_kernel(&cubin, signature->symbol, &kernel);
    free(cubin.sections);
    if (cubin.lacks_kernel)
        return td_error_create(TD_ERROR_NOT_FOUND, "the program's code does not declare it");
    if (!found)
        return td_error_create(TD_ERROR_INPUT, "its cubin is damaged, or of an unknown kind");
    *signature = kernel.signature;
    return NULL;
}

uint32_t td_cubin_virtual_architecture(const void *bytes, size_t size)
{
    struct cubin cubin = {.bytes = bytes, .size = size};
    Elf64_Ehdr head;
    if (!read_bytes(&cubin, 0, &head, sizeof head))
        return 0;
    if (head.e_ident[EI_ABIVERSION] <= LAST_ABI_WITHOUT_NOTE)
        return (uint8_t)(head.e_flags >> VIRTUAL_ARCHITECTURE_SHIFT);
    uint16_t architecture = 0;
    if (read_sections(&cubin)) {
        const Elf64_Shdr *note = section_of(&cubin, ".note.nv", "cuinfo");
        if (note || (note = section_of(&cubin, ".note.nv", "cuver")))
            read_bytes(&cubin, td_add(note->sh_offset, VIRTUAL_ARCHITECTURE_IN_NOTE), &architecture,
                       sizeof architecture);
    }
    free(cubin.sections);
    return architecture;
}
