/* Which backend serves at which kind of stop. */
#include "cases.h"
#include "target/backends/choice.h"

enum outcome {
    FROZEN = TD_WAY_FROZEN,
    ALONE = TD_WAY_ALONE,
    TOGETHER = TD_WAY_TOGETHER,
    RECORDS,
    REFUSED,
};

static enum outcome outcome_of(const struct td_situation *situation)
{
    struct td_choice choice;
    if (!td_succeeded(td_choose(situation, &choice)))
        return REFUSED;
    return choice.by_records ? RECORDS : (enum outcome)choice.way;
}

#define GDB .traced = true
#define CUDA_GDB GDB, .under_cuda_gdb = true, .device_readable = true
#define ARRAY .need = TD_NEED_ARRAY

static void each_kind_of_stop(void **state)
{
    (void)state;
    static const struct {
        struct td_situation situation;
        enum outcome outcome;
    } cases[] = {
        {{GDB, ARRAY, .threads_inside = true}, FROZEN},
        {{GDB, ARRAY, .agent_blocked = true}, REFUSED},
        {{GDB, .agent_blocked = true}, RECORDS},
        {{GDB, .need = TD_NEED_GPU}, FROZEN},
        {{ARRAY}, ALONE},
        {{CUDA_GDB, ARRAY}, FROZEN},
        {{CUDA_GDB, ARRAY, .threads_inside = true}, RECORDS},
        {{CUDA_GDB, ARRAY, .threads_inside = true, .large = true}, FROZEN},
        {{CUDA_GDB, ARRAY, .threads_inside = true, .route = TD_READ_COPY}, FROZEN},
        {{CUDA_GDB, ARRAY, .threads_inside = true, .records_failed = true}, FROZEN},
        {{CUDA_GDB, ARRAY, .others_run = true, .large = true}, RECORDS},
        {{CUDA_GDB, ARRAY, .copy_stalled = true, .large = true}, RECORDS},
        {{CUDA_GDB, .need = TD_NEED_MANAGED_MEMORY, .route = TD_READ_COPY}, RECORDS},
        {{CUDA_GDB, .need = TD_NEED_ACTIVITY, .threads_inside = true}, REFUSED},
        {{CUDA_GDB, .need = TD_NEED_GPU, .route = TD_READ_DEBUGGER}, TOGETHER},
        {{.core = true}, RECORDS},
        {{.core = true, ARRAY}, REFUSED},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++)
        if (outcome_of(&cases[i].situation) != cases[i].outcome)
            fail_msg("case %zu gave %d", i, outcome_of(&cases[i].situation));
}

static void what_is_ruled_out_is_never_chosen(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        uint64_t bits = random_bits();
        struct td_situation at = {between(0, TD_NEED_GPU),
                                  bits & 1,
                                  between(0, 2),
                                  bits & 2,
                                  bits & 4,
                                  bits & 8,
                                  bits & 16,
                                  bits & 32,
                                  bits & 64 ? NULL : "there is no profile",
                                  bits & 128,
                                  bits & 256,
                                  bits & 512,
                                  bits & 1024};
        enum outcome outcome = outcome_of(&at);
        if (at.core || at.agent_blocked || (at.route == TD_READ_DEBUGGER && at.need != TD_NEED_GPU))
            assert_true(outcome >= RECORDS);
        if (at.need == TD_NEED_ARRAY && !(!at.why_unknown && at.device_readable))
            assert_int_not_equal(outcome, RECORDS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_stop),
        cmocka_unit_test(what_is_ruled_out_is_never_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
