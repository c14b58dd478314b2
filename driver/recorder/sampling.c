/*
 * Chooses the launches that `texdump check` observes: the first from each place, those after
 * something has changed, and a thin sample of the rest. docs/observing.md repeats some numbers.
 *
 * Some programs change something before every launch. So each cause has a budget at each place,
 * which grows slowly with the place's launches. The budgets are apart, so that handles which last
 * for one frame do not use up what is meant for one that has lasted for a thousand.
 */
#include "clock.h"
#include "observer.h"

#define PLACES 0x4000
#define PLACE_PROBES 32
#define REACHES 0x8000

#define FIRST_LAUNCHES 8
/* After those, each launch whose number is a power of two is observed, and one in this many. */
#define THIN_INTERVAL 256
#define FIRST_BUDGET 16
#define LAUNCHES_TO_EARN_ONE 128
/* An object is old if this many calls have been recorded since its creation. */
#define OLD_AGE 256
/* A kernel need not use a table's every handle at each launch, so an old one's end gets this many.
 */
#define LAUNCHES_AFTER_OLD_CHANGE 8
/* Until they have taken this long in all, changes and suspicions are observed beyond the budget. */
#define SPARE_SECONDS 0.15

#define FIRST_STOPS 16
#define LAUNCHES_TO_EARN_A_STOP 4096

enum cause {
    CAUSE_SUSPICION,
    CAUSE_OLD_CHANGE,
    CAUSE_CHANGE,
    CAUSE_NEW_REACH,
    CAUSES,
};

struct td_launch_place {
    uint64_t key; /* 0 for a free place */
    uint64_t launches;
    uint64_t changes, old_changes; /* those that it has taken note of */
    uint32_t launches_owed;        /* to the last old change */
    uint32_t stops[TD_NEWS_OF_SUBJECT + 1];
    uint32_t spent[CAUSES];
};

/* The first stands for all places that have found no room. */
static struct td_launch_place places[PLACES];
/* By hash, these are the pairs of a place and a reach that have been observed. */
static uint64_t reaches[REACHES];
static uint64_t changes, old_changes;
static double seconds_spent;

static struct td_launch_place *place_of(uint32_t stack, uint64_t launched)
{
    uint64_t key = td_mix(td_mix(1, stack), launched) | 1;
    for (uint32_t probe = 0; probe < PLACE_PROBES; probe++) {
        struct td_launch_place *place = &places[(td_hash(key, PLACES) + probe) % (PLACES - 1) + 1];
        if (!place->key)
            *place = (struct td_launch_place){.key = key, .old_changes = old_changes};
        if (place->key == key)
            return place;
    }
    return places;
}

enum grant {
    GRANT_NONE,
    GRANT_IN_BUDGET,
    GRANT_IN_SPARE_TIME,
};

static enum grant grant_for(struct td_launch_place *place, const bool causes[CAUSES], bool has_time)
{
    uint64_t number = place->launches;
    if (number <= FIRST_LAUNCHES || !(number & (number - 1)) || number % THIN_INTERVAL == 0)
        return GRANT_IN_BUDGET;
    for (uint32_t cause = 0; cause < CAUSES; cause++)
        if (causes[cause] && place->spent[cause] < FIRST_BUDGET + number / LAUNCHES_TO_EARN_ONE) {
            place->spent[cause]++;
            return GRANT_IN_BUDGET;
        }
    bool is_urgent = causes[CAUSE_SUSPICION] || causes[CAUSE_OLD_CHANGE] || causes[CAUSE_CHANGE];
    return is_urgent && has_time ? GRANT_IN_SPARE_TIME : GRANT_NONE;
}

/* Counts a launch, and tells whether it is to be observed. */
static enum grant choose(struct td_launch_place *place, struct td_interest interest, bool has_time)
{
    uint64_t reach = td_mix(td_mix(place->key, interest.reach), interest.wish != TD_WISH_NONE);
    uint64_t *seen = &reaches[td_hash(reach, REACHES)];
    place->launches++;
    if (place->old_changes != old_changes)
        place->launches_owed = LAUNCHES_AFTER_OLD_CHANGE;
    place->old_changes = old_changes;
    enum grant grant =
        grant_for(place,
                  (bool[CAUSES]){[CAUSE_SUSPICION] = interest.wish == TD_WISH_SUSPECT,
                                 [CAUSE_OLD_CHANGE] = place->launches_owed,
                                 [CAUSE_CHANGE] = place->changes != changes,
                                 [CAUSE_NEW_REACH] = *seen != reach},
                  has_time);
    if (grant) {
        *seen = reach;
        place->changes = changes;
        place->launches_owed -= place->launches_owed > 0;
    }
    return grant;
}

uint32_t td_choose_observation(const struct td_event *launch, struct td_interest interest)
{
    if (!td_is_sampling())
        return 0;
    td_coverage_of(launch->kernel)->launches++;
    struct td_launch_place *place = place_of(launch->stack, launch->kernel);
    enum grant grant = choose(place, interest, seconds_spent < SPARE_SECONDS);
    struct td_ticket *ticket = grant ? td_take_ticket(launch->kernel) : NULL;
    if (!ticket)
        return 0;
    ticket->place = place;
    ticket->is_announced = ticket->counts = true;
    ticket->is_related = interest.wish != TD_WISH_NONE;
    ticket->is_timed = grant == GRANT_IN_SPARE_TIME;
    ticket->taken_at = ticket->is_timed ? td_now() : 0;
    return td_number_of(ticket);
}

struct td_launch_place *td_choose_graph(const struct td_event *launch, uint64_t graph,
                                        uint64_t version, bool is_suspect)
{
    /* A program may instantiate a graph for each frame, so its handle is no part of the place. */
    struct td_launch_place *place = place_of(launch->stack, 0);
    struct td_interest interest = {is_suspect ? TD_WISH_SUSPECT : TD_WISH_NONE,
                                   td_mix(graph, version)};
    /* Putting twins into a graph takes too long to be done in spare time. */
    return choose(place, interest, false) ? place : NULL;
}

void td_note_change(const struct td_entry *entry)
{
    changes++;
    old_changes += texdump_journal.head.serial > entry->created.serial + OLD_AGE;
}

bool td_may_stop_for(struct td_launch_place *place, enum td_news news)
{
    bool may_stop = place->stops[news] < FIRST_STOPS + place->launches / LAUNCHES_TO_EARN_A_STOP;
    place->stops[news] += may_stop;
    return may_stop;
}

void td_note_observing_time(double seconds)
{
    seconds_spent += seconds;
}
