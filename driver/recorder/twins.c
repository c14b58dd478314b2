/*
 * Keeps the twins, one for each kernel in each context. A twin is asked of the debugger once, and
 * is loaded as a module of its own. The driver compiles its PTX, and caches that for later runs.
 *
 * Asking costs milliseconds, and compiling may take a hundred times as long. A framework launches
 * hundreds of kernels that have nothing to do with textures, so past the first few, a kernel has to
 * give a reason.
 */
#include "observer.h"

#include <string.h>
#include <sys/mman.h>

#define TWINS 2048
#define FIRST_ROOM_BYTES 0x100000
/* This many kernels are asked about before the program has made any texture or surface. */
#define KERNELS_ASKED_FREELY 32
/* This many twins are loaded that have no site with a handle, and were given nothing related. */
#define UNRELATED_TWINS 16

__attribute__((visibility("default"))) volatile uint32_t texdump_observing;

static struct td_loaded_twin twins[TWINS];
static uint32_t places_used;
/* Only the thread that is preparing uses these. */
static uint32_t kernels_asked, unrelated_twins;

/* The debugger has a breakpoint here, which runs Observer.answer in debugger/observer.py. */
__attribute__((visibility("default"), noinline)) void texdump_twin(struct td_twin_question *asked);
void texdump_twin(struct td_twin_question *asked)
{
    __asm__ volatile("" : : "r"(asked) : "memory");
}

/* Frees a twin's place, if nothing is left that needs it. This needs the lock. */
static void free_if_unused(struct td_loaded_twin *twin)
{
    if (!twin->is_retired || twin->users || twin->module)
        return;
    if (twin->answer)
        munmap(twin->answer, twin->answer_bytes);
    *twin = (struct td_loaded_twin){0};
}

void td_release_twin(struct td_loaded_twin *twin)
{
    twin->users--;
    free_if_unused(twin);
}

void td_retire_twins(uint64_t load, uint64_t context)
{
    for (struct td_loaded_twin *each = twins; each < twins + places_used; each++) {
        if (!each->load || (load ? each->load != load : context && each->context != context))
            continue;
        each->is_retired = true;
        /* A context takes its modules with it. */
        each->module = load ? each->module : NULL;
        free_if_unused(each);
    }
}

/* Unloading waits for the GPU as loading does, so retired twins are unloaded with the next load. */
static void unload_retired(uint64_t context)
{
    for (struct td_loaded_twin *each = twins; each < twins + places_used; each++) {
        td_lock();
        bool is_due = each->is_retired && !each->users && each->context == context;
        CUmodule module = is_due ? each->module : NULL;
        if (module) {
            each->module = NULL;
            free_if_unused(each);
        }
        td_unlock();
        if (module)
            td_driver.cuModuleUnload(module);
    }
}

/*
 * A graph's node gives the CUfunction of a kernel that the program has only known as a CUkernel.
 * This finds that by its name, and enters the function in the table of code.
 */
static void trace_back(CUfunction function, uint32_t name, uint64_t context)
{
    for (uint32_t cursor = 0;;) {
        td_lock();
        uint64_t kernel = td_code_find((uintptr_t)function)
                              ? 0
                              : td_next_library_kernel(texdump_journal.text + name, &cursor);
        td_unlock();
        CUfunction found = NULL;
        if (!kernel)
            return;
        if (td_driver.cuKernelGetFunction(&found, (CUkernel)kernel) || found != function)
            continue;
        td_lock();
        td_note_look_up((uintptr_t)function, context, kernel, NULL);
        td_unlock();
    }
}

/* This is what the table of code says of a kernel. */
struct origin {
    bool is_in_library; /* Its handle is a CUkernel. */
    struct td_kept_image image;
};

/* Finds a kernel's twin, or gives it an empty one. This needs the lock. */
static struct td_why_unobserved look_up(CUfunction kernel, uint32_t name, uint64_t context,
                                        bool may_ask, struct origin *origin,
                                        struct td_loaded_twin **twin)
{
    const struct td_code_entry *code = td_code_find((uintptr_t)kernel);
    const struct td_code_entry *owner = code ? td_code_owner(code) : NULL;
    if (owner && owner->image.is_cubin)
        return td_because(TD_UNOBSERVED_CUBIN, 0);
    if (!owner || !owner->image.bytes || !name)
        return td_because(TD_UNOBSERVED_UNSEEN_LOAD, 0);
    if (owner->refusal)
        return td_because(TD_UNOBSERVED_OBSTACLE, owner->refusal);
    *origin = (struct origin){!code->context, owner->image};

    struct td_loaded_twin *found = twins, *unused = NULL;
    for (; found < twins + places_used; found++) {
        if (found->load == owner->serial && found->name == name && found->context == context &&
            !found->is_retired)
            break;
        unused = found->load ? unused : found;
    }
    if (found == twins + places_used) {
        if (!may_ask)
            return td_because(TD_UNOBSERVED_UNRELATED, 0);
        if (!unused && places_used == TWINS)
            return td_because(TD_UNOBSERVED_NO_ROOM, 0);
        found = unused ? unused : &twins[places_used++];
        *found = (struct td_loaded_twin){.load = owner->serial, .context = context, .name = name};
    }
    found->users++;
    *twin = found;
    return found->refusal;
}

/* Gives the mapping that holds the debugger's answer, or NULL. */
static struct td_twin_answer *ask_with_room(struct td_twin_question *question, uint64_t bytes)
{
    void (*volatile stop)(struct td_twin_question *) = texdump_twin;
    void *room = td_map_memory(bytes);
    question->room = (uintptr_t)room;
    question->room_bytes = room ? bytes : 0;
    question->answer_bytes = 0;
    stop(question);
    if (question->answer_bytes && question->answer_bytes <= question->room_bytes)
        return room;
    if (room)
        munmap(room, bytes);
    return NULL;
}

static struct td_why_unobserved ask(struct td_loaded_twin *twin, CUfunction kernel,
                                    const struct origin *origin, const struct td_arena *arena)
{
    /* This may load the kernel, as its own launch is about to. */
    twin->original = kernel;
    CUresult result = origin->is_in_library
                          ? td_driver.cuKernelGetFunction(&twin->original, (CUkernel)kernel)
                          : CUDA_SUCCESS;
    const char *symbol = texdump_journal.text + twin->name;
    struct td_twin_question question = {.image = origin->image.address,
                                        .image_bytes = origin->image.bytes,
                                        .units = origin->image.units,
                                        .symbol = (uintptr_t)symbol,
                                        .symbol_bytes = strlen(symbol) + 1,
                                        .forces_ptx = origin->image.forces_ptx,
                                        .architecture = arena->architecture,
                                        .most_registers =
                                            result ? 0 : td_registers_for_twin(twin->original)};
    if (!question.most_registers)
        return td_because(TD_UNOBSERVED_REFUSED, result ? result : CUDA_ERROR_INVALID_HANDLE);
    kernels_asked++;
    twin->answer = ask_with_room(&question, FIRST_ROOM_BYTES);
    if (!twin->answer && question.answer_bytes)
        twin->answer = ask_with_room(&question, question.answer_bytes);
    twin->answer_bytes = question.room_bytes;
    if (twin->answer)
        return td_because(twin->answer->layout.sites ? TD_UNOBSERVED_NOT : TD_UNOBSERVED_NO_SITES,
                          0);
    if (!question.refusal)
        return td_because(question.answer_bytes ? TD_UNOBSERVED_NO_ROOM : TD_UNOBSERVED_NO_DEBUGGER,
                          0);
    td_lock();
    const struct td_code_entry *code = td_code_find((uintptr_t)kernel);
    if (code && question.is_module_wide)
        td_code_owner(code)->refusal = question.refusal;
    td_unlock();
    return td_because(TD_UNOBSERVED_OBSTACLE, question.refusal);
}

static bool has_handle_site(const struct td_twin_answer *answer)
{
    for (uint32_t i = 0; i < answer->layout.sites; i++)
        if (td_site_has_handle(&td_sites_of(answer)[i]))
            return true;
    return false;
}

/* A kernel can wait for something only by reading it again and again, past its cache. */
static bool may_wait(const struct td_twin_answer *answer)
{
    for (uint32_t i = 0; i < answer->layout.sites; i++) {
        const struct td_site *site = &td_sites_of(answer)[i];
        if (td_site_reads(site) && site->flags & TD_SITE_SYNCHRONISES)
            return true;
    }
    return false;
}

/* The twin works on the variables of the program's own module, or on copies of them. */
static bool find_variables(struct td_loaded_twin *twin)
{
    const struct td_twin_answer *answer = twin->answer;
    const char *names = (const char *)answer + td_answer_names_at(answer);
    CUmodule module = NULL;
    if (answer->variable_count && td_driver.cuFuncGetModule(&module, twin->original))
        return false;
    for (uint32_t i = 0; i < answer->variable_count; i++) {
        struct td_shared_variable *found = &twin->variables[i];
        const char *name = names + answer->variables[i].name;
        size_t own_bytes = 0;
        if (!*name || td_driver.cuModuleGetGlobal(&found->address, &found->bytes, module, name)) {
            found->address = 0;
            if (!answer->variables[i].is_optional)
                return false;
        } else if (answer->variables[i].is_copied) {
            twin->has_copies = true;
            if (td_driver.cuModuleGetGlobal(&found->copy, &own_bytes, twin->module, name) ||
                own_bytes != found->bytes)
                return false;
        }
    }
    return true;
}

/* All of this may wait for the GPU, so the context must be quiet. */
static struct td_why_unobserved load(struct td_loaded_twin *twin)
{
    const char *ptx = (const char *)twin->answer + td_answer_ptx_at(twin->answer);
    CUmodule module = NULL;
    CUfunction function = NULL;
    CUresult result = td_driver.cuModuleLoadData(&module, ptx);
    if (result)
        return td_because(TD_UNOBSERVED_LOAD_FAILED, result);
    twin->module = module;
    if (!find_variables(twin))
        return td_because(TD_UNOBSERVED_VARIABLE, 0);
    result = td_driver.cuModuleGetFunction(&function, module, texdump_journal.text + twin->name);
    twin->function = result ? NULL : function;
    return td_because(result ? TD_UNOBSERVED_LOAD_FAILED : TD_UNOBSERVED_NOT, result);
}

static struct td_why_unobserved load_when_quiet(struct td_loaded_twin *twin, bool is_related,
                                                struct td_arena *arena)
{
    is_related |= has_handle_site(twin->answer);
    if (!is_related && unrelated_twins == UNRELATED_TWINS)
        return td_because(TD_UNOBSERVED_UNRELATED, 0);
    if (td_has_foreign_compiler())
        return td_because(TD_UNOBSERVED_COMPILER, 0);
    if (!td_can_spare(arena, 0))
        return td_because(TD_UNOBSERVED_MEMORY, 0);
    struct td_why_unobserved why = td_make_quiet(arena);
    if (why.reason)
        return why;
    if (!td_fill_arena(arena))
        return td_because(TD_UNOBSERVED_NO_ROOM, 0);
    unload_retired(arena->context);
    unrelated_twins += !is_related;
    return twin->refusal = load(twin);
}

struct td_why_unobserved td_find_twin(CUfunction kernel, uint32_t name, bool is_related,
                                      struct td_arena *arena, struct td_loaded_twin **twin)
{
    struct origin origin = {0};
    trace_back(kernel, name, arena->context);
    td_lock();
    bool may_ask = is_related || td_counters->textures || kernels_asked < KERNELS_ASKED_FREELY;
    struct td_why_unobserved why = look_up(kernel, name, arena->context, may_ask, &origin, twin);
    td_unlock();
    if (why.reason || (*twin)->function)
        return why;
    if (!(*twin)->answer)
        why = (*twin)->refusal = ask(*twin, kernel, &origin, arena);
    if (why.reason)
        return why;
    why = load_when_quiet(*twin, is_related, arena);
    arena->has_waiting_kernel |= may_wait((*twin)->answer);
    return why;
}
