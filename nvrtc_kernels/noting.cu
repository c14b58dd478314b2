// These are the functions that a twin calls at its sites, to fill in the notes
// (driver/observation.h). The plugin embeds them as noting.ptx, so that observing needs no
// compiler. Run scripts/compile-noting.sh after a change here, or to the layout of the notes.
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

// The lanes of a warp mostly raise the same word, and values mostly grow from lane to lane. So one
// lane at an end leads, and the others leave out each atomic that the leader's covers.
struct leader {
    uint32_t lanes, lane;
    bool acts_alone; // This thread is the leader, or has other words than the leader.

    __device__ leader(uint32_t lanes, bool is_last, uint32_t place)
        : lanes(lanes), lane(is_last ? 31 - __clz(lanes) : __ffs(lanes) - 1)
    {
        uint32_t own;
        asm("mov.u32 %0, %%laneid;" : "=r"(own));
        acts_alone = (__shfl_sync(lanes, place, lane) != place) | (own == lane);
    }

    template <typename T> __device__ void raise(T *word, T value, T known) const
    {
        T led = __shfl_sync(lanes, value, lane);
        if (value > known && (acts_alone || value > led))
            atomicMax(word, value);
    }

    __device__ void set(uint32_t *word, uint32_t bits, uint32_t known) const
    {
        uint32_t led = __shfl_sync(lanes, bits, lane);
        if (bits & ~known && (acts_alone || bits & ~led))
            atomicOr(word, bits);
    }
};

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

// Only this thread writes its probes, so they need no atomics.
template <uint32_t axes>
static __device__ void visit(uint64_t notes, uint32_t probes, uint32_t site, uint64_t subject,
                             const uint32_t *at)
{
#pragma unroll 1
    for (; probes; probes &= probes - 1) {
        td_raw_probe *probe = global<td_raw_probe>(notes + __texdump_layout.probes_at) +
                              (site * TD_ANCHORS * TD_NEIGHBOURS + __ffs(probes) - 1);
        uint32_t visits = probe->visits;
        if (visits < TD_MOST_VISITS)
            probe->visits = visits + 1;
        if (visits)
            continue;
        probe->subject = subject;
        for (uint32_t axis = 0; axis != axes; axis++)
            probe->at[axis] = at[axis];
    }
}

static __device__ ulonglong2 *words_of_site(uint64_t notes, uint32_t site)
{
    static_assert(sizeof(td_raw_site) == sizeof(ulonglong2), "a site is read in one load");
    return global<ulonglong2>(notes + sizeof(td_raw_head)) + site;
}

NOTING void __texdump_note_address(uint64_t notes, uint32_t probes, uint32_t site,
                                   unsigned long long address)
{
    ulonglong2 *words = words_of_site(notes, site), known = __ldca(words);
    if (~address > known.x || address > known.y) {
        uint32_t lanes = __activemask();
        leader(lanes, false, site).raise(&words->x, ~address, known.x);
        leader(lanes, true, site).raise(&words->y, address, known.y);
    }
    visit<0>(notes, probes, site, address, nullptr);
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
        auto word = reinterpret_cast<unsigned long long *>(&pair->key);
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

// `form` is an enum td_noting_form. The last two arguments are already ordered, or 0.
NOTING void __texdump_note_handle(uint64_t notes, uint32_t probes, uint32_t form,
                                  uint64_t crash_notes, uint64_t handle, uint32_t x, uint32_t y,
                                  uint32_t z, uint32_t layer, uint32_t level, uint32_t steepest_x,
                                  uint32_t steepest_y)
{
    uint32_t site = form & TD_NOTING_INDEX_MASK, at[TD_NOTED_AXES] = {x, y, z, layer, level};
    td_raw_pair own = {uint64_t(site + 1) << 32 | uint32_t(handle), TOLD, uint32_t(handle >> 32)};
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++) {
        if (!(form >> (TD_NOTING_PRESENT_SHIFT + axis) & 1))
            continue;
        bool is_float = axis == TD_NOTED_LEVEL ||
                        (axis != TD_NOTED_LAYER && form >> (TD_NOTING_FLOAT_SHIFT + axis) & 1);
        float value = __uint_as_float(at[axis]);
        uint32_t seen = TD_SEEN_NAN;
        at[axis] = is_float ? ordered_float(at[axis]) : at[axis] ^ TD_SIGN_BIT;
        if (!is_float || !isnan(value)) {
            seen = TD_SEEN_NUMBER | (is_float && axis <= TD_NOTED_Z ? fraction_of(value) : 0);
            own.not_least[axis] = ~at[axis];
            own.greatest[axis] = at[axis];
        }
        own.seen |= seen << axis * TD_SEEN_BITS;
    }
    visit<TD_NOTED_AXES>(notes, probes, site, handle, at);

    td_raw_pair *pair = pair_of(notes, own.key);
    if (!pair) {
        words_of_site(notes, site)->x = 1;
        return;
    }
    union {
        uint4 loads[sizeof(td_raw_pair) / sizeof(uint4)];
        td_raw_pair known;
    };
    for (uint32_t i = 0; i < sizeof loads / sizeof *loads; i++)
        loads[i] = __ldca(reinterpret_cast<uint4 *>(pair) + i);
    bool is_new = bool(own.seen & ~known.seen) | (own.upper_half > known.upper_half) |
                  (steepest_x > known.steepest[0]) | (steepest_y > known.steepest[1]);
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
        is_new |= (own.not_least[axis] > known.not_least[axis]) |
                  (own.greatest[axis] > known.greatest[axis]);
    if (!is_new)
        return;

    if (crash_notes && !(known.seen & TOLD))
        tell_host(notes, crash_notes, own.key);
    uint32_t lanes = __activemask(), place = uint32_t(reinterpret_cast<uint64_t>(pair));
    leader first(lanes, false, place), last(lanes, true, place);
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++) {
        first.raise(&pair->not_least[axis], own.not_least[axis], known.not_least[axis]);
        last.raise(&pair->greatest[axis], own.greatest[axis], known.greatest[axis]);
    }
    last.raise(&pair->upper_half, own.upper_half, known.upper_half);
    last.raise(&pair->steepest[0], steepest_x, known.steepest[0]);
    last.raise(&pair->steepest[1], steepest_y, known.steepest[1]);
    last.set(&pair->seen, own.seen, known.seen);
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
    float length = __fsqrt_rn(isnan(across) || across > down ? across : down);
    __texdump_note_handle(notes, probes, form, crash_notes, handle, x, y, z, layer,
                          __float_as_uint(length), steeper(across_x, down_x),
                          steeper(across_y, down_y));
}
