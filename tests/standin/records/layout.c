/* Shuffles the fields of every record, with gaps between them, and reads and writes them. */
#include "records.h"

#include <assert.h>
#include <stdio.h>

#define DESCRIBE(kind, name, bytes) {#name, kind, bytes, 0},
static struct {
    const char *name;
    enum record_kind kind;
    size_t bytes, offset;
} fields[] = {EACH_FIELD(DESCRIBE)};

/* An array's record starts with room for a decoy. */
static size_t sizes[RECORD_KINDS] = {[ARRAY] = sizeof(uint32_t)};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

__attribute__((constructor)) static void shuffle(void)
{
    unsigned short state[3] = {0, seed(), seed() >> 16};
    enum field order[FIELD_COUNT] = {0};
    for (int i = 0; i < FIELD_COUNT; i++) {
        long other = nrand48(state) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (int i = 0; i < FIELD_COUNT; i++) {
        size_t *size = &sizes[fields[order[i]].kind], bytes = fields[order[i]].bytes;
        fields[order[i]].offset = round_up(*size + nrand48(state) % 2 * 4, bytes < 8 ? bytes : 8);
        *size = fields[order[i]].offset + bytes;
        assert(*size <= sizeof(struct record_room));
    }
}

size_t record_size(enum record_kind kind)
{
    return round_up(sizes[kind], 8);
}

void *new_record(enum record_kind kind)
{
    return must_allocate(record_size(kind));
}

void put_bytes(void *record, enum field field, const void *bytes)
{
    memcpy((char *)record + fields[field].offset, bytes, fields[field].bytes);
}

void put_number(void *record, enum field field, uint64_t value)
{
    put_bytes(record, field, &value);
}

uint64_t get(const void *record, enum field field)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)record + fields[field].offset, fields[field].bytes);
    return value;
}

void *follow(const void *record, enum field field)
{
    return (void *)get(record, field);
}

void add_to_list(void *owner, enum field head, void *record, enum field older)
{
    PUT(record, older, get(owner, head));
    PUT(owner, head, record);
}

void take_from_list(void *owner, enum field head, void *record, enum field older)
{
    for (; owner && follow(owner, head) != record; head = older)
        owner = follow(owner, head);
    if (owner)
        PUT(owner, head, get(record, older));
}

void standin_print_layout(void)
{
    for (int i = 0; i < FIELD_COUNT; i++)
        printf("%s %zu\n", fields[i].name, fields[i].offset);
    printf("SYMBOL_SIZE %zu\n", record_size(SYMBOL));
    for (size_t bytes = 1; bytes <= 16; bytes *= 2) {
        printf("SWIZZLE_%zu", bytes);
        for (unsigned position = 1; position < 512; position *= 2)
            printf(" %u", place_in_group(bytes, position % 64, position / 64));
        putchar('\n');
    }
}
