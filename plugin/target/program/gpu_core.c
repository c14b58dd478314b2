/*
 * This file finds the memory in a GPU's core file, whose format the Toolkit's cudacoredump.h
 * describes. We read it ourselves because cuda-gdb reads no managed memory from one, though the
 * file has it.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "core.h"
#include "file.h"

/* These are the types of the sections that we read. */
#define MANAGED_MEMORY (SHT_LOUSER + 1)
#define GLOBAL_MEMORY (SHT_LOUSER + 2)
#define CONTEXT_TABLE (SHT_LOUSER + 10)
#define CONTEXT_THREAD_OFFSET 36 /* of the host thread's id, in an entry of that table */
#define SECTIONS_AT_ONCE 512     /* There may be many, since each thread of a kernel has several. */

static struct td_error *damaged(const char *path)
{
    return td_error_create(TD_ERROR_INPUT,
                           "the GPU's core file %s is truncated or damaged; make it again with "
                           "room on the disk",
                           path);
}

static struct td_error *take_section(const Elf64_Shdr *section, struct td_core **core)
{
    if (section->sh_type == CONTEXT_TABLE &&
        section->sh_size >= CONTEXT_THREAD_OFFSET + sizeof(uint32_t))
        td_read_at((*core)->file, section->sh_offset + CONTEXT_THREAD_OFFSET, &(*core)->last_thread,
                   sizeof(uint32_t));
    if (section->sh_type != MANAGED_MEMORY && section->sh_type != GLOBAL_MEMORY)
        return NULL;
    struct td_core *grown =
        realloc(*core, sizeof **core + ((*core)->count + 1) * sizeof(Elf64_Phdr));
    if (!grown)
        return td_error_no_memory();
    *core = grown;
    grown->segments[grown->count++] = (Elf64_Phdr){.p_type = PT_LOAD,
                                                   .p_offset = section->sh_offset,
                                                   .p_vaddr = section->sh_addr,
                                                   .p_filesz = section->sh_size};
    return NULL;
}

struct td_error *td_gpu_core_segments(const char *path, uint64_t size, struct td_core **core)
{
    Elf64_Ehdr head;
    Elf64_Shdr sections[SECTIONS_AT_ONCE];
    int file = (*core)->file;
    if (!td_read_at(file, 0, &head, sizeof head) || !head.e_shoff ||
        !td_read_at(file, head.e_shoff, sections, sizeof *sections))
        return damaged(path);
    uint64_t total = head.e_shnum ? head.e_shnum : sections[0].sh_size;
    for (uint64_t first = 0; first < total; first += SECTIONS_AT_ONCE) {
        uint64_t count = td_min(total - first, SECTIONS_AT_ONCE);
        if (!td_read_at(file, head.e_shoff + first * sizeof *sections, sections,
                        count * sizeof *sections))
            return damaged(path);
        for (const Elf64_Shdr *section = sections; section < sections + count; section++) {
            if (section->sh_type >= SHT_LOUSER &&
                td_add(section->sh_offset, section->sh_size) > size)
                return damaged(path);
            TD_TRY(take_section(section, core));
        }
    }
    return NULL;
}
