// These are the functions that a twin calls at its sites, to fill in the notes
// (driver/observation.h). The plugin embeds them as noting.ptx, so that observing needs no
// compiler. Run scripts/compile-noting.sh after a change here or in those headers.
//
// They become part of other people's kernels, so they keep to these rules:
//
// - They use only what PTX 6.2 has for sm_35, since a twin keeps any later target of its kernel.
// - They never wait for another thread, which may not be running, and every loop is bounded.
// - They use no shared memory and no barrier, and write nothing but the notes.
// - They stay short, because the driver compiles them again for each twin.
//
// Every word of the notes only grows. So a thread first reads it through the cache, and has nothing
// to do if that value covers its own. A stale value costs only a needless atomic.
#include "noting.h"
#include "observation.h"

#define NOTING extern "C" __device__ __noinline__

// A pair gives up after so many places that other pairs have taken.
constexpr uint32_t LONGEST_SEARCH = 64;
// These odd numbers spread small handles and indices over the table.
constexpr uint32_t HANDLE_FACTOR = 0x9E3779B1, SITE_FACTOR = 0x85EBCA6B, HASH_SHIFT = 16;
// This bit of a pair's `seen` says that its handle is in the crash notes.
constexpr uint32_t TOLD = 0x80000000;

extern __constant__ td_noting_layout __texdump_layout;

// Says that an address is global, which saves the hardware a test at each access.
template <typename T> static __device__ T *global(uint64_t address)
{
    return static_cast<T *>(__cvta_global_to_generic(address));
}

static __device__ uint32_t own_lane()
{
    uint32_t lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// The lanes of a warp mostly raise the same word, and values mostly grow from lane to lane. So the
// lane at one end leads, and the others leave out an atomic that the leader's covers.
template <bool last_leads, typename T> static __device__ void raise(T *word, T value)
{
    if (value <= __ldca(word))
        return;
    uint32_t lanes = __activemask(), leader = last_leads ? 31 - __clz(lanes) : __ffs(lanes) - 1;
    uint32_t place = uint32_t(reinterpret_cast<uint64_t>(word));
    if ((__shfl_sync(lanes, place, leader) != place) | (__shfl_sync(lanes, value, leader) < value) |
        (own_lane() == leader))
        atomicMax(word, value);
}

static __device__ void set_bits(uint32_t *word, uint32_t bits)
{
    if (bits & ~__ldca(word) && bits & ~__ldcg(word))
        atomicOr(word, bits);
}

// Gives a bit for each enum td_neighbour that this thread is, of the first thread of that block.
static __device__ uint32_t neighbours_of(uint3 anchor)
{
    uint3 block = {blockIdx.x - anchor.x, blockIdx.y - anchor.y, blockIdx.z - anchor.z};
    if ((block.x | block.y | block.z | threadIdx.x | threadIdx.y | threadIdx.z) > 1)
        return 0;
    uint32_t blocks = block.x | block.y << 1 | block.z << 2;
    uint32_t threads = threadIdx.x | threadIdx.y << 1 | threadIdx.z << 2;
    uint32_t flat = (blockDim.x == 1) | (blockDim.y == 1) << 1 | (blockDim.z == 1) << 2;
    uint32_t axes = blocks | threads;
    if (!axes)
        return 1 << TD_NEIGHBOUR_SELF;
    if (__popc(blocks) + __popc(threads) > 1)
        return 0;
    return (threads | (blocks & flat)) << TD_NEIGHBOUR_X | (blocks & 3) << TD_NEIGHBOUR_BLOCK_X;
}

// Gives a bit for each probe that this thread is. A twin asks once, at its start.
NOTING uint32_t __texdump_probes()
{
    uint3 middle = {gridDim.x / 2, gridDim.y / 2, gridDim.z / 2};
    uint3 last = {gridDim.x - 1, gridDim.y - 1, gridDim.z - 1};
    return neighbours_of({0, 0, 0}) << TD_ANCHOR_FIRST * TD_NEIGHBOURS |
           neighbours_of(middle) << TD_ANCHOR_MIDDLE * TD_NEIGHBOURS |
           neighbours_of(last) << TD_ANCHOR_LAST * TD_NEIGHBOURS;
}

// Counts a visit of the lowest of these probes. Returns its notes if this is the first, and else
// NULL. Only this thread writes them, so they need no atomics.
static __device__ td_raw_probe *visit(uint64_t notes, uint32_t probes, uint32_t site)
{
    td_raw_probe *probe = global<td_raw_probe>(notes + __texdump_layout.probes_at) +
                          (site * TD_ANCHORS * TD_NEIGHBOURS + __ffs(probes) - 1);
    uint32_t visits = probe->visits;
    if (visits < TD_MOST_VISITS)
        probe->visits = visits + 1;
    return visits ? nullptr : probe;
}

static __device__ td_raw_site *raw_site(uint64_t notes, uint32_t site)
{
    return global<td_raw_site>(notes + sizeof(td_raw_head)) + site;
}

// CUDA's atomics take only this name for 64 bits.
static __device__ unsigned long long *wide(uint64_t *word)
{
    return reinterpret_cast<unsigned long long *>(word);
}

NOTING void __texdump_note_address(uint64_t notes, uint32_t probes, uint32_t site,
                                   unsigned long long address)
{
    raise<false>(wide(&raw_site(notes, site)->not_least), ~address);
    raise<true>(wide(&raw_site(notes, site)->greatest), address);
#pragma unroll 1
    for (; probes; probes &= probes - 1)
        if (td_raw_probe *probe = visit(notes, probes, site))
            probe->subject = address;
}

// Finds a key's pair, or takes an empty one for it. Returns NULL if there is no room.
static __device__ td_raw_pair *pair_of(uint64_t notes, uint64_t key)
{
    uint32_t place =
        (uint32_t(key) * HANDLE_FACTOR + uint32_t(key >> 32) * SITE_FACTOR) >> HASH_SHIFT;
#pragma unroll 1
    for (uint32_t step = 1; step <= LONGEST_SEARCH; place += step++) {
        td_raw_pair *pair = global<td_raw_pair>(notes + __texdump_layout.pairs_at) +
                            (place & __texdump_layout.last_pair);
        unsigned long long *word = wide(&pair->key);
        uint64_t found = __ldca(word);
        if (!found && !(found = __ldcg(word)))
            found = atomicCAS(word, 0, key);
        if (!found || found == key)
            return pair;
    }
    return nullptr;
}

// Puts a handle in the crash notes. The fence has it reach the host before this thread goes on, and
// before any other thread learns that it need not do the same.
static __device__ void tell_host(uint64_t notes, uint64_t crash_notes, uint64_t key)
{
    uint32_t place = uint32_t(key) % TD_CRASH_HANDLES;
    volatile uint64_t *told = &global<td_raw_head>(notes)->told[place];
    uint64_t known = *told;
    if (known && uint32_t(known) == uint32_t(key))
        return;
    global<volatile td_crash_notes>(crash_notes)->handles[place] = key;
    __threadfence_system();
    *told = key;
}

// Every such thread writes until one has finished, since the first to go on ends the kernel. So the
// key and x could be two threads', but only if two sites or handles go wrong at the same moment.
static __device__ void tell_misaligned(uint64_t notes, uint64_t crash_notes, uint64_t key,
                                       int32_t x)
{
    volatile uint64_t *told = &global<td_raw_head>(notes)->told_misaligned;
    if (*told)
        return;
    global<volatile td_crash_notes>(crash_notes)->misaligned_x = x;
    global<volatile td_crash_notes>(crash_notes)->misaligned_key = key;
    __threadfence_system();
    *told = key;
}

// Gives the enum td_seen for the fraction of a coordinate. Halving it is exact.
static __device__ uint32_t fraction_of(float value)
{
    float half = __fmul_rn(fabsf(value), 0.5f), rest = __fsub_rn(half, floorf(half));
    return rest == 0                           ? TD_SEEN_EVEN
           : rest == 0.5f                      ? TD_SEEN_ODD
           : (rest == 0.25f) | (rest == 0.75f) ? TD_SEEN_HALF
                                               : TD_SEEN_OTHER;
}

static __device__ uint32_t ordered_float(uint32_t bits)
{
    return bits ^ (uint32_t(int32_t(bits) >> 31) | TD_SIGN_BIT);
}

// `form` is an enum td_noting_form. Returns the pair that it has noted in, or NULL.
NOTING td_raw_pair *__texdump_note_handle(uint64_t notes, uint32_t probes, uint32_t form,
                                          uint64_t crash_notes, uint64_t handle, uint32_t x,
                                          uint32_t y, uint32_t z, uint32_t layer, uint32_t level)
{
    uint32_t site = form & TD_NOTING_INDEX_MASK, at[TD_NOTED_AXES] = {x, y, z, layer, level};
    uint64_t key = uint64_t(site + 1) << 32 | uint32_t(handle);
    td_raw_pair *pair = pair_of(notes, key);
    if (crash_notes && !(pair && __ldca(&pair->seen) & TOLD))
        tell_host(notes, crash_notes, key);
    if (crash_notes && x & form >> TD_NOTING_ALIGNMENT_SHIFT)
        tell_misaligned(notes, crash_notes, key, x);
    if (!pair) {
        raw_site(notes, site)->not_least = 1;
        return nullptr;
    }
    if (handle >> 32)
        raise<true>(&pair->upper_half, uint32_t(handle >> 32));

    uint32_t seen = TOLD;
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++) {
        if (!(form >> (TD_NOTING_AXES_SHIFT + axis) & 1))
            continue;
        bool has_fraction = axis <= TD_NOTED_Z && form & TD_NOTING_FLOATS;
        bool is_float = has_fraction || axis == TD_NOTED_LEVEL;
        float value = __uint_as_float(at[axis]);
        at[axis] = is_float ? ordered_float(at[axis]) : at[axis] ^ TD_SIGN_BIT;
        if (is_float && isnan(value)) {
            seen |= TD_SEEN_NAN << axis * TD_SEEN_BITS;
            continue;
        }
        seen |= (TD_SEEN_NUMBER | (has_fraction ? fraction_of(value) : 0)) << axis * TD_SEEN_BITS;
        raise<false>(&pair->not_least[axis], ~at[axis]);
        raise<true>(&pair->greatest[axis], at[axis]);
    }
    set_bits(&pair->seen, seen);

#pragma unroll 1
    for (; probes; probes &= probes - 1)
        if (td_raw_probe *probe = visit(notes, probes, site)) {
            probe->subject = handle;
            for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
                probe->at[axis] = at[axis];
        }
    return pair;
}

static __device__ uint32_t steeper(float one, float other)
{
    float greater = fmaxf(fabsf(one), fabsf(other));
    return isnan(greater) ? 0 : ordered_float(__float_as_uint(greater));
}

static __device__ float squared(float x, float y, float z)
{
    return __fmaf_rn(x, x, __fmaf_rn(y, y, __fmul_rn(z, z)));
}

// This arithmetic is not in the twin's own text, where ptxas could merge it with the kernel's.
NOTING void __texdump_note_gradient(uint64_t notes, uint32_t probes, uint32_t form,
                                    uint64_t crash_notes, uint64_t handle, uint32_t x, uint32_t y,
                                    uint32_t z, uint32_t layer, float across_x, float across_y,
                                    float across_z, float down_x, float down_y, float down_z)
{
    float across = squared(across_x, across_y, across_z), down = squared(down_x, down_y, down_z);
    float longer = isnan(across) || across > down ? across : down, length;
    asm("sqrt.approx.f32 %0, %1;" : "=f"(length) : "f"(longer));
    uint32_t steepest_x = steeper(across_x, down_x), steepest_y = steeper(across_y, down_y);
    td_raw_pair *pair = __texdump_note_handle(notes, probes, form, crash_notes, handle, x, y, z,
                                              layer, __float_as_uint(length));
    if (pair) {
        raise<true>(&pair->steepest[0], steepest_x);
        raise<true>(&pair->steepest[1], steepest_y);
    }
}
