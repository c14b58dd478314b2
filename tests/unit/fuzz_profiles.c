/*
 * Damages a profile in seeded ways, under the sanitizers. It prints what fuzz.c does.
 *   fuzz_profiles ROUNDS text PROFILE                  damages its text, and parses that
 *   fuzz_profiles ROUNDS offsets PROFILE CORE GPU-CORE damages its numbers, and reads sundries.c
 */
#include "cases.h"
#include "target/profiles/text.h"
#include "target/program/core.h"
#include "target/records/records.h"

#include <stdio.h>

#define MOST_CHANGES 4

static char text[TD_LONGEST_PROFILE_TEXT];
static struct td_profile sound;
static struct td_program program;

/* Whatever is accepted has to be the profile that was written. */
static unsigned parse(bool is_damaged)
{
    static const char likely[] = "0123456789 \n\r-x.";
    size_t length = strlen(text);
    length = is_damaged && !between(0, 7) ? between(1, length) : length;
    char *copy = strndup(text, length);
    for (uint32_t left = is_damaged ? between(1, MOST_CHANGES) : 0; left; left--) {
        size_t at = between(0, length - 1), span = between(1, 2 * TD_DRIVER_NAME_BYTES);
        char letter = (char)(between(0, 3) ? (uint8_t)likely[between(0, sizeof likely - 2)]
                                           : between(1, 255));
        memset(copy + at, letter, between(0, 3) ? 1 : td_min(span, length - at));
    }
    struct td_profile found;
    bool is_accepted = td_profile_parse(copy, &found);
    free(copy);
    if (is_accepted) {
        assert_string_equal(found.driver.version, sound.driver.version);
        assert_string_equal(found.driver.build, sound.driver.build);
        assert_memory_equal(&found.architecture, &sound.architecture,
                            sizeof found - offsetof(struct td_profile, architecture));
    }
    return is_accepted;
}

static struct td_error *read_device(void *core, uint64_t address, void *bytes, uint64_t size)
{
    return td_core_read(core, address, bytes, size);
}

static bool reads(const struct td_records *records, uint64_t context, uint32_t handle)
{
    static uint8_t row[1 << 16];
    struct td_description texture = {.handle = handle, .context = context};
    struct td_tiling tiling;
    if (!td_succeeded(td_records_describe(records, &texture)))
        return false;
    td_records_add_border(records, &texture);
    if (!td_is_array(&texture))
        return texture.storage != TD_STORAGE_FREED;
    td_records_face(records, &texture, 0, 1);
    if (!td_succeeded(td_records_locate(records, &texture, texture.stored.levels - 1, &tiling)))
        return false;
    struct td_transfer transfer = {
        .row_bytes = td_min(td_row_bytes(tiling.layout.format, tiling.layout.width), sizeof row),
        .rows = 1,
        .slices = 1};
    struct td_space device = {program.gpu_core, read_device, NULL};
    return td_succeeded(td_untile(&tiling, &device, &transfer, row));
}

static unsigned ask_context(const struct td_records *records, uint64_t context)
{
    static struct td_streams streams;
    struct td_variable variable = {0};
    uint32_t *handles = NULL, count = 0;
    td_records_current(records, context);
    td_records_streams(records, context, &streams);
    td_error_destroy(td_records_variable(records, context, "second", "copy_late", &variable));
    td_error_destroy(td_records_handles(records, context, &handles, &count));
    unsigned answers =
        (td_records_context(records, context) != 0) + streams.count + variable.matches;
    for (uint32_t i = 0; i < td_min(count, 64); i++)
        answers += reads(records, context, handles[i]);
    free(handles);
    return answers;
}

/* Now and then every number is damaged, but for those that find the contexts. */
static unsigned read_records(bool is_damaged)
{
    struct td_profile profile = sound;
    uint32_t *numbers = &profile.parts;
    uint32_t count = (sizeof profile - offsetof(struct td_profile, parts)) / sizeof *numbers;
    bool is_ruined = is_damaged && !between(0, 15);
    for (uint32_t left = is_ruined ? count : is_damaged * between(1, MOST_CHANGES); left; left--) {
        uint32_t *number = &numbers[between(0, count - 1)];
        const uint32_t choices[] = {0,
                                    *number + 1,
                                    *number - 8,
                                    4 * between(0, 64),
                                    numbers[between(0, count - 1)],
                                    TD_RECORD_BYTES - between(0, 8),
                                    UINT32_MAX - between(0, 8),
                                    random_bits()};
        *number = choices[between(0, TD_COUNT(choices) - 1)];
    }
    if (is_ruined) {
        profile.parts = sound.parts;
        profile.device = sound.device;
        profile.context = sound.context;
    }
    struct td_records records;
    td_records_open(&program, &profile, &records);
    return records.contexts.count ? ask_context(&records, records.contexts.items[0]) : 0;
}

int main(int argc, char **argv)
{
    FILE *file = argc > 3 ? fopen(argv[3], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file) || fclose(file) ||
        !td_profile_parse(text, &sound))
        return 2;
    bool has_cores = argc == 6 && !strcmp(argv[2], "offsets");
    static struct td_stop stop = {.pid = 1};
    if (has_cores) {
        stop.core = argv[4];
        stop.gpu_core = argv[5];
        assert_ok(td_program_open(NULL, &stop, &program));
    }
    unsigned (*ask)(bool) = has_cores ? read_records : parse;
    unsigned whole = ask(false), fewer = 0;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--)
        fewer += ask(true) < whole;
    td_program_close(&program);
    return printf("%u %u\n", whole, fewer) < 0;
}
