#include "proof.h"

#include "arithmetic.h"
#include "cleanup.h"

bool td_prove_contexts(const struct td_proof *proof)
{
    const struct td_records *records = proof->records;
    const struct td_specimens *const *sets = proof->laboratory->sets;
    struct td_gpu gpu = td_records_gpu(records, proof->set->context);
    return records->contexts.count == 2 && records->contexts.items[0] == sets[0]->context &&
           records->contexts.items[1] == sets[1]->context &&
           td_records_current(records, proof->set->thread_pointer) == sets[1]->context &&
           !memcmp(&gpu, &proof->set->gpu, sizeof gpu);
}

bool td_prove_green(const struct td_proof *proof)
{
    const struct td_specimens *set = proof->set;
    for (size_t i = 0; i < TD_COUNT(set->green); i++)
        if (set->green[i] && td_records_context(proof->records, set->green[i]) != set->context)
            return false;
    return !td_records_context(proof->records, set->arrays[0].handle);
}

bool td_prove_streams(const struct td_proof *proof)
{
    const struct td_specimens *set = proof->set;
    TD_AUTO_FREE struct td_streams *streams = malloc(sizeof *streams);
    if (!streams || !set->stream_count)
        return false;
    td_records_streams(proof->records, set->context, streams);
    bool is_capturing = false;
    for (const struct td_stream_specimen *stream = set->streams;
         stream < set->streams + set->stream_count; stream++) {
        bool is_listed = false;
        for (uint32_t i = 0; i < streams->count; i++)
            is_listed |= streams->non_blocking[i] == stream->handle;
        if (is_listed != (!stream->is_blocking && !stream->is_capturing))
            return false;
        is_capturing |= stream->is_capturing;
    }
    return streams->capturing == is_capturing &&
           streams->complete ==
               (td_records_know(proof->records, TD_PROFILE_GREEN) && !set->green[0]);
}

/* Every module has the same variables, and the search ends with the oldest. */
bool td_prove_variables(const struct td_proof *proof)
{
    const struct td_specimens *set = proof->set;
    for (size_t i = 0; i < TD_VARIABLE_SPECIMENS; i++) {
        const struct td_variable_specimen *variable = &set->modules[0].variables[i];
        struct td_variable found = {0};
        if (!td_succeeded(td_records_variable(proof->records, set->context, variable->name,
                                              TD_SPECIMEN_KERNEL, &found)) ||
            found.matches != set->module_count || found.address != variable->address ||
            found.size != variable->bytes)
            return false;
    }
    return set->module_count;
}

/* No call tells a border colour, so this goes by the one that was asked for. */
static bool has_border(const struct td_proof *proof, const struct td_description *answer)
{
    struct td_description texture = *answer;
    bool is_used = false;
    for (size_t axis = 0; axis < TD_COUNT(texture.sampler.address); axis++)
        is_used |= texture.sampler.address[axis] == TD_ADDRESS_BORDER;
    td_records_add_border(proof->records, &texture);
    for (uint32_t i = 0; is_used && i < proof->set->object_count; i++)
        if (proof->set->objects[i].handle == answer->handle)
            return texture.sampler.border_known &&
                   !memcmp((const uint8_t *)texture.sampler.border,
                           (const uint8_t *)proof->set->objects[i].sampler.borderColor,
                           sizeof texture.sampler.border);
    return true;
}

bool td_prove_handles(const struct td_proof *proof)
{
    const struct td_specimens *set = proof->set;
    TD_AUTO_FREE uint32_t *handles = NULL;
    uint32_t count = 0, live = 0;
    if (!td_succeeded(td_records_handles(proof->records, set->context, &handles, &count)))
        return false;
    for (const struct td_description *answer = set->answers;
         answer < set->answers + set->answer_count; answer++) {
        struct td_record record;
        uint32_t object = 0;
        bool is_listed = false;
        if (answer->object > TD_OBJECT_SURFACE)
            continue;
        for (uint32_t i = 0; i < count; i++)
            is_listed |= handles[i] == answer->handle;
        bool is_found = td_succeeded(
            td_find_object(proof->records, set->context, answer->handle, &object, &record));
        if (is_listed == !!answer->destroyed || is_found != is_listed ||
            (is_found && (object != answer->object || !has_border(proof, answer))))
            return false;
        live += is_listed;
    }
    return live == count;
}

/* Returns the part that it takes to describe this. */
static enum td_profile_part part_for(const struct td_description *answer)
{
    if (answer->object == TD_OBJECT_TEXREF)
        return TD_PROFILE_REFERENCES;
    return td_is_video(answer->stored.format.type) ? TD_PROFILE_PLANES : TD_PROFILE_DESCRIPTIONS;
}

static bool describes(const struct td_proof *proof, const struct td_description *answer)
{
    struct td_description found = {
        .handle = answer->handle, .context = answer->context, .object = answer->object};
    bool is_found = td_succeeded(td_records_describe(proof->records, &found));
    if (answer->destroyed)
        return !is_found;
    /* The second set may have been given an address that the first had freed. */
    bool may_be_reused =
        proof->set == proof->laboratory->sets[TD_SET_TO_LEARN] && !td_is_array(&found);
    if (answer->storage == TD_STORAGE_FREED)
        return is_found && (found.storage == TD_STORAGE_FREED || may_be_reused);
    /* The driver's calls can only suspect that memory is imported, and the records tell later. */
    found.may_be_imported = answer->may_be_imported;
    return is_found &&
           !memcmp(&found, answer, offsetof(struct td_description, sampler) + sizeof found.sampler);
}

bool td_prove_descriptions(const struct td_proof *proof)
{
    const struct td_specimens *set = proof->set;
    uint32_t tried = 0;
    for (const struct td_description *answer = set->answers;
         answer < set->answers + set->answer_count; answer++)
        if (part_for(answer) == proof->part) {
            if (!describes(proof, answer))
                return false;
            tried++;
        }
    return tried;
}

bool td_prove_origins(const struct td_proof *proof)
{
    const struct td_specimens *set = proof->set;
    for (const struct td_memory_specimen *memory = set->memory;
         memory < set->memory + set->memory_count; memory++) {
        struct td_allocation found;
        if (!td_succeeded(
                td_find_allocation(proof->records, set->context, memory->address, &found)) ||
            td_is_imported(proof->records, &found) != (memory->kind == TD_MEMORY_IMPORTED))
            return false;
    }
    return true;
}

static struct td_error *read_device(void *context, uint64_t address, void *bytes, uint64_t size)
{
    const struct td_proof *proof = context;
    struct td_allocation found;
    TD_TRY(td_find_allocation(proof->records, proof->set->context, address, &found));
    const uint8_t *all = proof->laboratory->read_raw(proof->laboratory->context, proof->set, found);
    if (!all || td_add(address - found.start, size) > found.size)
        return td_records_disagree("this array's memory");
    memcpy(bytes, all + (address - found.start), size);
    return NULL;
}

/* Reads one level of an array through a texture, a surface or the array itself. */
static bool reads_exactly(const struct td_proof *proof, const struct td_description *texture,
                          const struct td_array_specimen *array)
{
    struct td_tiling tiling;
    struct td_space device = {(void *)proof, read_device, NULL};
    uint64_t slice_bytes = (uint64_t)array->row_bytes * array->rows;
    TD_AUTO_FREE uint8_t *bytes = malloc(slice_bytes * array->slices);
    if (!bytes || !td_succeeded(td_records_locate(proof->records, texture, array->level, &tiling)))
        return false;
    /* A volume is read at once, and layers one by one. */
    uint32_t slices = tiling.layout.shape == TD_SHAPE_3D ? array->slices : 1;
    for (uint32_t z = 0; z < array->slices; z += slices) {
        struct td_transfer part = {
            .z = z, .row_bytes = array->row_bytes, .rows = array->rows, .slices = slices};
        if (!td_succeeded(td_untile(&tiling, &device, &part, bytes + z * slice_bytes)))
            return false;
    }
    for (uint64_t i = 0; i < slice_bytes * array->slices; i++)
        if (bytes[i] != td_specimen_byte(array, i))
            return false;
    return true;
}

bool td_prove_tiling(const struct td_proof *proof)
{
    const struct td_specimens *set = proof->set;
    uint32_t tried = 0;
    for (const struct td_array_specimen *array = set->arrays;
         array < set->arrays + set->array_count; array++) {
        if (!array->rows ||
            td_tiling_part(td_describe_specimen(set, array).stored.format) != proof->part)
            continue;
        for (const struct td_description *answer = set->answers;
             answer < set->answers + set->answer_count; answer++)
            if (answer->address == (array->mipmapped ? array->mipmapped : array->handle) &&
                answer->object != TD_OBJECT_TEXREF) {
                if (!reads_exactly(proof, answer, array))
                    return false;
                tried++;
            }
    }
    return tried;
}

bool td_prove_faces(const struct td_proof *proof)
{
    const struct td_array_specimen *array = proof->set->arrays;
    for (uint32_t left = proof->set->array_count; left > 1; left--, array++)
        if (array->mipmapped && array[1].mipmapped == array->mipmapped &&
            td_pointer_at(proof->records, array->handle, proof->records->profile->array.next) !=
                array[1].handle)
            return false;
    return true;
}
