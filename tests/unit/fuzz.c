/*
 * Damages what texdump reads and did not write, in seeded ways, under the sanitizers.
 *   fuzz ROUNDS memory IMAGE      a program's memory, as test_fuzzing.py writes it
 *   fuzz ROUNDS old IMAGE HANDLE  the same with an old driver, and a kernel's handle
 *   fuzz ROUNDS cubin FILE SYMBOL
 *   fuzz ROUNDS image FILE SYMBOL a cubin, PTX or a fatbin, as a program gives it to the driver
 *   fuzz ROUNDS twin FILE SYMBOL  the same, of which it makes a twin
 *   fuzz ROUNDS units FILE SYMBOL the same, from a linked fatbin and then those of its units
 * It prints how many answers the undamaged input gives, and in how many rounds they were fewer.
 */
#include "cases.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"
#include "target/launches/signatures.h"
#include "target/records/records.h"
#include "td_check.h"
#include "td_history.h"
#include "td_launch.h"
#include "td_twin.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define MOST_WORDS 0x40000
#define ARCHITECTURE 90
#define LONGEST_PIECE 40

struct page {
    uint64_t address;
    uint8_t bytes[PAGE];
};

/* Then come the pages in order, and the text of /proc/PID/maps. */
struct image {
    uint64_t thread_pointer, context, count;
    struct page pages[];
};

static struct image *image;
/* Where the undamaged input is read. */
static uint8_t *words[MOST_WORDS];
static size_t word_count;
static bool noting = true;

static int by_address(const void *address, const void *page)
{
    uint64_t wanted = *(const uint64_t *)address, own = ((const struct page *)page)->address;
    return (wanted > own) - (wanted < own);
}

/* What the image lacks is zero. */
static struct td_error *read_memory(void *context, uint64_t address, void *bytes, uint64_t size)
{
    if (address < PAGE || address >> 47)
        return td_error_with_message(TD_ERROR_SYSTEM, "no such memory");
    memset(bytes, 0, size);
    for (uint64_t at = address, length; at < address + size; at += length) {
        uint64_t start = at - at % PAGE;
        struct page *page = bsearch(&start, image->pages, image->count, sizeof *page, by_address);
        length = td_min(PAGE - at % PAGE, address + size - at);
        if (page)
            memcpy((uint8_t *)bytes + (at - address), page->bytes + at % PAGE, length);
        for (uint64_t i = at % PAGE & ~7U; page && !context && noting && i < at % PAGE + length;
             i += 8)
            if (word_count < MOST_WORDS &&
                (memcmp(page->bytes + i, &(uint64_t){0}, 8) != 0 || length <= 8))
                words[word_count++] = page->bytes + i;
    }
    return NULL;
}

static struct td_error *read_device(void *context, uint64_t address, void *bytes, uint64_t size)
{
    return read_memory(&context, address, bytes, size);
}

static struct td_error *read_maps(void *context, const char **text)
{
    (void)context;
    *text = (const char *)(image->pages + image->count);
    return NULL;
}

static bool reads(struct td_target *target, const struct td_description *description)
{
    static uint8_t texels[1 << 16];
    static struct td_findings findings;
    struct td_texture texture;
    struct td_source *source;
    td_texture_init(target, description, &texture);
    td_findings_of_description(&texture, true, &findings);
    struct td_part part = td_level_part(&texture.layout, td_max(texture.layout.levels, 1) - 1);
    bool read = td_part_bytes(texture.layout.format, &part) <= sizeof texels &&
                td_succeeded(td_texture_stored(&texture, &source)) &&
                td_succeeded(td_source_read_part(source, &part, texels));
    td_texture_release(&texture);
    return read;
}

static unsigned events_of(struct td_target *target, uint32_t object, uint64_t value)
{
    struct td_history history = {0};
    unsigned whole = 0;
    td_error_destroy(
        td_history_of(target, &(struct td_reference){object, .value = value}, &history));
    for (const struct td_object_event *each = history.items; each < history.items + history.count;
         each++)
        whole += *td_recorded_text(target, each->event.call) &&
                 td_recorded_stack(target, each->event.stack).frames[0];
    return whole;
}

static unsigned ask_journal(struct td_target *target)
{
    static struct td_leaks leaks;
    struct td_incident_summary summary;
    struct td_finding failure;
    td_leaks_of(target, &leaks);
    unsigned answers = leaks.count;
    for (uint32_t i = 0; i < td_recording_of(target).incidents; i++) {
        answers += td_succeeded(td_incident_summarise(target, i, &summary));
        td_error_destroy(td_past_failure(target, i, &failure));
    }
    for (struct td_live_memory each = {0};
         (each = td_allocation_after(target, each.cursor)).cursor;)
        answers += events_of(target, TD_OBJECT_POINTER, each.address);
    for (uint64_t handle = 1; handle < 4; handle++)
        answers += events_of(target, TD_OBJECT_TEXTURE, handle);
    return answers;
}

static struct td_target *open_program(void)
{
    static const struct td_debugger debugger = {
        .read_host = read_memory, .read_device = read_device, .read_maps = read_maps};
    static const struct td_options options = {.timeout = 1, .read_route = TD_READ_DEBUGGER};
    static struct td_stop stop;
    stop = (struct td_stop){.pid = 1,
                            .remote = true,
                            .under_cuda_gdb = true,
                            .thread_pointer = image->thread_pointer,
                            .device_contexts = {image->context},
                            .device_context_count = 1};
    struct td_target *target;
    assert_ok(td_target_open(&debugger, &stop, &options, &target));
    return target;
}

static unsigned ask_old_tables(const char *handle)
{
    static struct td_signature signature;
    static struct td_streams streams;
    struct td_target *target = open_program();
    bool read = td_succeeded(
        td_recorded_signature(target, strtoull(handle, NULL, 0), ARCHITECTURE, &signature));
    td_journal_streams(td_target_journal(target), image->context, &streams);
    td_target_destroy(target);
    return (read ? signature.count : 0) + streams.count;
}

static unsigned ask_program(const char *unused)
{
    (void)unused;
    struct td_target *target = open_program();
    struct td_list list = {0};
    unsigned answers = ask_journal(target);
    td_error_destroy(td_target_list(target, &list));
    for (uint32_t i = 0; i < list.count; i++)
        answers += reads(target, &list.items[i]);
    td_target_destroy(target);
    return answers;
}

static size_t input_bytes;

static void note_all_words(void)
{
    for (size_t at = 0; noting && at + 8 <= input_bytes && word_count < MOST_WORDS; at += 8)
        words[word_count++] = (uint8_t *)image + at;
}

static unsigned ask_cubin(const char *symbol)
{
    static struct td_compiled kernel;
    char path[64];
    int file = memfd_create("cubin", 0);
    assert_int_equal(write(file, image, input_bytes), input_bytes);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    bool read = td_succeeded(td_compiled_read(path, symbol, &kernel));
    close(file);
    note_all_words();
    return read ? kernel.signature.count : 0;
}

/* The copy ends where the image does, which in some rounds is too soon. */
static unsigned ask_image(const char *symbol)
{
    static struct td_signature signature;
    size_t size = noting || between(0, 9) ? input_bytes : between(1, input_bytes);
    void *copy = malloc(size);
    assert_non_null(copy);
    struct td_image given = {.bytes = memcpy(copy, image, size), .size = size};
    bool read = td_succeeded(td_image_signature(&given, ARCHITECTURE, symbol, &signature));
    free(copy);
    note_all_words();
    return read ? signature.count : 0;
}

/* Takes a piece of the text out, or puts one of its pieces or of PTX's signs in its place. */
static void damage_text(char *text, size_t size)
{
    static const char signs[] = "{}[]();:,@!+-<=\"%.0 ";
    size_t length = between(1, td_min(size, LONGEST_PIECE)), at = between(0, size - length);
    switch (between(0, 2)) {
    case 0:
        memset(text + at, ' ', length);
        break;
    case 1:
        memmove(text + at, text + between(0, size - length), length);
        break;
    default:
        text[at] = signs[between(0, sizeof signs - 2)];
    }
}

/* PTX is damaged as text too, since a word of random bits mostly ends the reading at once. */
static unsigned make_twin(const char *symbol, bool has_units)
{
    size_t size = noting || between(0, 19) ? input_bytes : between(1, input_bytes);
    char *copy = malloc(size);
    assert_non_null(copy);
    memcpy(copy, image, size);
    for (uint32_t i = noting ? 0 : between(0, 3); i; i--)
        damage_text(copy, size);
    struct td_twin *twin;
    struct td_image given = {copy, size, .has_units = has_units};
    assert_ok(td_twin_create(&given, ARCHITECTURE, symbol, 0, &twin));
    free(copy);
    if (twin->obstacle)
        assert_true(*twin->reason && !strchr(twin->reason, '\n') && !twin->ptx);
    else
        assert_int_equal(strlen(twin->ptx) + 1, twin->ptx_bytes);
    for (uint32_t i = 0; i < twin->layout.sites; i++)
        assert_true(twin->sites[i].file < twin->names_bytes && twin->sites[i].axes <= 3);
    unsigned sites = twin->layout.sites;
    td_twin_destroy(twin);
    note_all_words();
    return sites;
}

static unsigned ask_twin(const char *symbol)
{
    return make_twin(symbol, false);
}

static unsigned ask_linked_twin(const char *symbol)
{
    return make_twin(symbol, true);
}

/* A neighbour of the word, an extreme, or another word, which makes cycles of lists. */
static uint64_t damaged(uint64_t word)
{
    uint64_t other, half = (uint64_t)UINT32_MAX << 32 * between(0, 1);
    memcpy(&other, words[between(0, word_count - 1)], sizeof other);
    const uint64_t choices[] = {
        0,           word + 1,    word - 1,     word ^ (uint64_t)1 << between(0, 63), other, other,
        word | half, word & half, random_bits()};
    return choices[between(0, TD_COUNT(choices) - 1)];
}

int main(int argc, char **argv)
{
    FILE *file = argc > 3 ? fopen(argv[3], "rb") : NULL;
    if (!file || fseek(file, 0, SEEK_END) != 0)
        return 2;
    input_bytes = ftell(file);
    image = calloc(input_bytes + 1, 1);
    assert_int_equal(pread(fileno(file), image, input_bytes, 0), input_bytes);
    unsigned (*ask)(const char *) = !strcmp(argv[2], "cubin")   ? ask_cubin
                                    : !strcmp(argv[2], "image") ? ask_image
                                    : !strcmp(argv[2], "twin")  ? ask_twin
                                    : !strcmp(argv[2], "units") ? ask_linked_twin
                                    : !strcmp(argv[2], "old")   ? ask_old_tables
                                                                : ask_program;
    unsigned whole = ask(argv[argc - 1]), fewer = 0;
    noting = false;
    for (long round = strtol(argv[1], NULL, 10); word_count && round > 0; round--) {
        uint8_t *places[4];
        uint64_t before[TD_COUNT(places)];
        uint32_t count = between(1, TD_COUNT(places));
        for (uint32_t i = 0; i < count; i++) {
            memcpy(&before[i], places[i] = words[between(0, word_count - 1)], sizeof *before);
            memcpy(places[i], &(uint64_t){damaged(before[i])}, sizeof *before);
        }
        fewer += ask(argv[argc - 1]) < whole;
        while (count--)
            memcpy(places[count], &before[count], sizeof *before);
    }
    free(image);
    return printf("%u %u\n", whole, fewer) < 0 || fclose(file);
}
