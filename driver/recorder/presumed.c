/*
 * Notes what a launch is presumed to use, before it is made. That is what its arguments name, and
 * what the last launch from its place was seen to reach through tables and variables. For a kernel
 * that cannot be observed, the debugger searches those now and then.
 */
#include "verdicts.h"

#include <sys/mman.h>
#include <time.h>

/* This many launches can be told their predecessors. It is more than the driver queues. */
#define RECENT_LAUNCHES 4096
/* Beyond this many in a place's list, an entry is presumed only after it has changed. */
#define ALWAYS_PRESUMED 8
/* A search stops the program. There are this many in all, and one more for each second it has run.
 */
#define FIRST_SEARCHES 32
/* A table may be filled in late. So a place is also searched at the launches with these numbers. */
#define SECOND_SEARCH 16
#define SEARCH_FACTOR 16
#define MOST_DUE 16

static struct td_journal_head *const head = &texdump_journal.head;

static struct {
    uint64_t serial, before;
    bool is_graph;
} recent[RECENT_LAUNCHES];
static uint64_t last_run; /* the serial of the last launch that was not captured */

/* These are the launches whose tables are to be searched, unless they turn out to be observed. */
static struct due_search {
    struct td_event launch; /* Its serial is 0 in a free place. */
    uint64_t function, context;
    uint32_t ticket;
} due[MOST_DUE];
static uint32_t due_count;

void td_begin_launch(const struct td_event *launch, enum td_launched launched)
{
    uint32_t place = launch->serial % RECENT_LAUNCHES;
    head->launch_before = head->last_launch;
    head->last_launch = launch->serial;
    if (launched == TD_LAUNCHED_INTO_CAPTURE)
        return;
    recent[place].serial = launch->serial;
    recent[place].before = last_run;
    recent[place].is_graph = launched == TD_LAUNCHED_GRAPH;
    last_run = launch->serial;
    td_counters->launches++;
}

uint64_t td_launch_before(const struct td_event *launch)
{
    uint32_t place = launch->serial % RECENT_LAUNCHES;
    return recent[place].serial == launch->serial ? recent[place].before : launch->serial;
}

uint64_t td_last_writer(const struct td_event *given)
{
    bool counts_itself = !td_is_presumed(given) || recent[given->serial % RECENT_LAUNCHES].is_graph;
    return counts_itself ? given->serial : td_launch_before(given);
}

void td_note_given(struct td_entry *entry, struct td_event given)
{
    if (given.grounds == TD_GROUNDS_NUMBER)
        return;
    if (!entry->given.serial || given.grounds != TD_GROUNDS_UNLIKELY)
        entry->given = given;
    if (given.parameter != TD_NO_PARAMETER)
        td_entry_use(entry, &given);
    bool may_write = entry->object != TD_OBJECT_TEXTURE && !entry->destroyed.serial;
    struct td_entry *memory = may_write ? td_memory_of(entry) : NULL;
    if (memory) {
        memory->written = given;
        memory->first_given = memory->first_given ? memory->first_given : given.serial;
    }
}

/* A pointer is taken to be written where it points, or as far as the last observed launch wrote. */
static void presume_pointer(struct td_entry *memory, const struct td_event *given)
{
    const struct td_role *role = td_role_of(td_place_of(given), given);
    struct td_area area = role && role->takes_most
                              ? td_area_of_bytes(given->address + role->first, role->size)
                              : td_area_of_bytes(given->address, 1);
    area.fit = TD_FIT_ENDS;
    td_add_access(memory, memory, given, area, true);
}

/* A surface is taken to be written, and to be read only once that has been seen. */
static void presume_handle(struct td_entry *handle, const struct td_event *given, bool is_dead)
{
    struct td_entry *memory = is_dead ? NULL : td_memory_of(handle);
    struct td_area area = memory ? td_area_of_entry(handle, memory) : (struct td_area){0};
    area.fit = TD_FIT_AT_MOST;
    bool is_texture = handle->object == TD_OBJECT_TEXTURE;
    const struct td_role *role = is_texture ? NULL : td_role_of(td_place_of(given), given);
    if (is_texture || (role && role->reads))
        td_add_access(memory, handle, given, area, false);
    if (!is_texture)
        td_add_access(memory, handle, given, area, true);
    if (is_texture && !is_dead)
        td_suspect_contents(handle, memory, given);
}

void td_presume_use(struct td_entry *entry, struct td_event given)
{
    bool is_dead = head->checking && td_suspect_dead(entry, &given);
    td_note_given(entry, given);
    if (head->checking && entry->object == TD_OBJECT_POINTER)
        presume_pointer(entry, &given);
    else if (head->checking)
        presume_handle(entry, &given, is_dead);
}

static uint64_t end_of(struct td_entry *handle)
{
    const struct td_entry *memory = td_memory_of(handle);
    return td_max(handle->destroyed.serial, memory ? memory->destroyed.serial : 0);
}

/*
 * Presumes the uses in a place's list, and returns whether any has ended since that was made. The
 * table may have changed meanwhile, so nothing is said of such a one, and neither of one that an
 * observed launch reached. Their suspicions only ask for another look.
 */
static bool presume_reached(const struct td_place *place, struct td_event given)
{
    bool has_lost = false;
    given.parameter = TD_NO_PARAMETER;
    for (uint32_t i = 0; i < place->reached_count; i++) {
        struct td_entry *handle = td_entry_at(place->reached[i]);
        const struct td_entry *memory = td_memory_of(handle);
        bool is_lost = !handle || end_of(handle) > place->reached_at;
        has_lost |= is_lost;
        if (!handle ||
            (i >= ALWAYS_PRESUMED && !end_of(handle) && given.serial != place->reached_at &&
             (!memory || memory->written.serial < place->last_launch)))
            continue;
        given.grounds = is_lost || place->knows_handles ? TD_GROUNDS_UNLIKELY : TD_GROUNDS_VALUE;
        td_presume_use(handle, given);
    }
    return has_lost;
}

static bool is_search_due(struct td_place *place, bool has_lost)
{
    if (place->knows_handles || !td_counters->textures || head->may_be_capturing)
        return false;
    bool has_new = place->textures_seen != td_counters->textures;
    place->textures_seen = td_counters->textures;
    uint64_t round = place->launches;
    while (round > SECOND_SEARCH && !(round % SEARCH_FACTOR))
        round /= SEARCH_FACTOR;
    return (has_new && td_take_chance(&place->after_creation)) ||
           (has_lost && td_take_chance(&place->after_loss)) || round == SECOND_SEARCH;
}

bool td_presume_the_rest(const struct td_event *launch, uint64_t function, uint64_t context)
{
    struct td_place *place = td_place_of(launch);
    /* A graph may have several nodes with one kernel. */
    if (!place || place->last_launch == launch->serial)
        return place && place->wanted;
    place->launches++;
    bool has_lost = presume_reached(place, *launch);
    place->last_launch = launch->serial;
    if (is_search_due(place, has_lost))
        due[due_count++ % MOST_DUE] = (struct due_search){*launch, function, context, 0};
    bool is_wanted = place->wanted;
    place->wanted -= is_wanted;
    return is_wanted;
}

/* Counts a search, if the program has not been stopped for too many. */
static bool can_afford_search(void)
{
    static uint64_t searches;
    static time_t first;
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    first = searches ? first : now.tv_sec;
    bool can = searches < FIRST_SEARCHES + (uint64_t)(now.tv_sec - first);
    searches += can;
    return can;
}

static void prepare(struct td_table_question *question, const struct due_search *search)
{
    question->function = search->function;
    question->context = search->context;
    question->stream = search->launch.stream;
    question->kernel = search->launch.kernel;
    question->must_wait = td_is_copy_under_way();
    const struct td_area_access *access;
    for (uint64_t cursor = 0; question->address_count < TD_COUNT(question->addresses) &&
                              (access = td_next_presumed(&search->launch, &cursor));)
        if (access->event.address)
            question->addresses[question->address_count++] = access->event.address;
}

static void take_answer(const struct td_table_question *question, const struct due_search *search)
{
    struct td_place *place = td_place_of(&search->launch);
    if (!place || !question->is_answered)
        return;
    td_begin_reached(place, &search->launch);
    for (uint32_t i = 0; i < td_min(question->handle_count, TD_MOST_SOUGHT); i++) {
        const struct td_entry *handle =
            td_entry_find(TD_OBJECT_TEXTURE, question->handles[i], search->context);
        bool is_argument = handle && td_is_same_launch(&handle->given, &search->launch) &&
                           handle->given.parameter != TD_NO_PARAMETER;
        if (handle && !is_argument)
            td_add_reached(place, handle);
    }
    presume_reached(place, search->launch);
}

/* This is called with the lock, and lets go of it while the debugger searches. */
static void search_tables(struct due_search search)
{
    struct td_table_question *question =
        can_afford_search() ? td_map_memory(sizeof *question) : NULL;
    if (!question)
        return;
    prepare(question, &search);
    td_unlock();
    td_ask_about_tables(question);
    td_lock();
    take_answer(question, &search);
    munmap(question, sizeof *question);
}

void td_search_tables(const struct td_event *launch)
{
    if (!head->checking)
        return;
    td_lock();
    for (uint32_t i = 0; i < MOST_DUE; i++) {
        if (due[i].launch.serial != launch->serial || due[i].ticket)
            continue;
        struct due_search search = due[i];
        due[i].launch.serial = 0;
        search_tables(search);
    }
    td_unlock();
}

void td_begin_ticket(const struct td_event *launch, uint32_t ticket)
{
    for (uint32_t i = 0; ticket && i < MOST_DUE; i++)
        if (due[i].launch.serial == launch->serial)
            due[i].ticket = ticket;
}

void td_end_ticket(uint32_t ticket)
{
    for (uint32_t i = 0; i < MOST_DUE; i++)
        if (due[i].ticket == ticket)
            due[i].ticket = 0;
}
