/*
 * Keeps what is known of each place from which a kernel is launched. Most launches are not
 * observed, and are presumed to do as the observed ones from their place did.
 */
#include "verdicts.h"

#define PLACES 4096
#define PROBES 16
#define NUMBERED_PARAMETERS 64 /* the bits of `numbers` */

static struct td_place places[PLACES];

struct td_place *td_place_of(const struct td_event *launch)
{
    uint32_t start = td_hash((uint64_t)launch->kernel * TD_JOURNAL_STACKS + launch->stack, PLACES);
    for (uint32_t probe = 0; launch->kernel && probe < PROBES; probe++) {
        struct td_place *place = &places[(start + probe) % PLACES];
        if (!place->kernel) {
            place->kernel = launch->kernel;
            place->stack = launch->stack;
        }
        if (place->kernel == launch->kernel && place->stack == launch->stack)
            return place;
    }
    return NULL;
}

struct td_role *td_role_of(struct td_place *place, const struct td_event *given)
{
    for (uint32_t i = 0; place && i < place->role_count; i++)
        if (place->roles[i].parameter == given->parameter &&
            place->roles[i].offset == given->offset)
            return &place->roles[i];
    return NULL;
}

static uint64_t bit_of(const struct td_event *given)
{
    return given->parameter < NUMBERED_PARAMETERS ? (uint64_t)1 << given->parameter : 0;
}

uint32_t td_grounds_of(const struct td_event *given)
{
    struct td_place *place = td_place_of(given);
    if (place && !given->address && place->numbers & bit_of(given))
        return TD_GROUNDS_NUMBER;
    if (td_role_of(place, given))
        return TD_GROUNDS_EARLIER;
    bool is_known = place && (given->address ? place->knows_writes : place->knows_handles);
    return is_known ? TD_GROUNDS_UNLIKELY : TD_GROUNDS_VALUE;
}

void td_learn_role(struct td_place *place, struct td_role role)
{
    struct td_role *known =
        td_role_of(place, &(struct td_event){.parameter = role.parameter, .offset = role.offset});
    if (known) {
        role.reads |= known->reads;
        role.writes |= known->writes;
        *known = role;
    } else if (place->role_count < TD_MOST_ROLES) {
        place->roles[place->role_count++] = role;
    }
}

void td_note_number(const struct td_event *given)
{
    struct td_place *place = td_place_of(given);
    if (!place || !(bit_of(given) & ~place->numbers))
        return;
    place->numbers |= bit_of(given);
    td_dismiss_parameter(given);
}

void td_begin_reached(struct td_place *place, const struct td_event *launch)
{
    if (place->reached_at != launch->serial)
        place->reached_count = 0;
    place->reached_at = launch->serial;
}

void td_add_reached(struct td_place *place, const struct td_entry *handle)
{
    if (!place->reached)
        place->reached = td_map_memory(TD_MOST_SOUGHT * sizeof *place->reached);
    for (uint32_t i = 0; i < place->reached_count; i++)
        if (place->reached[i].index == handle->index)
            return;
    if (place->reached && place->reached_count < TD_MOST_SOUGHT)
        place->reached[place->reached_count++] = td_ref_to(handle);
}

void td_want_observed(const struct td_event *launch, uint32_t launches)
{
    struct td_place *place = td_place_of(launch);
    if (place)
        place->wanted = td_max(place->wanted, launches);
}

bool td_take_chance(struct td_chances *chances)
{
    uint32_t before = chances->count++;
    return !(before & chances->count);
}
