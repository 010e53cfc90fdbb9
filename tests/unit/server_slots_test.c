// Who gets a slot for a query or an upload, and who loses it when memory is short.
#include "server/scheduler/slots.h"
#include "tests/support/test.h"

enum { ADA = 1, EMMY, LISE };

static const double AT_ONCE = 0;

TEST(no_user_gets_every_slot_and_every_user_gets_one) {
    Slots slots = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 3, 100};
    Slot *first = slots_claim(&slots, (Slot){ADA}, AT_ONCE);
    assert_non_null(slots_claim(&slots, (Slot){ADA}, AT_ONCE));
    assert_null(slots_claim(&slots, (Slot){ADA}, AT_ONCE));
    assert_non_null(slots_claim(&slots, (Slot){EMMY}, AT_ONCE));
    assert_null(slots_claim(&slots, (Slot){EMMY}, AT_ONCE));
    Slot *spare = slots_claim(&slots, (Slot){LISE}, AT_ONCE);
    assert_non_null(spare);
    slots_release(&slots, first);
    assert_null(slots_claim(&slots, (Slot){EMMY}, AT_ONCE));
    slots_release(&slots, spare);
    assert_non_null(slots_claim(&slots, (Slot){EMMY}, AT_ONCE));
}

TEST(memory_is_admitted_and_the_largest_goes_when_it_runs_short) {
    Slots slots = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 3, 100};
    Slot *large = slots_claim(&slots, (Slot){ADA, 70}, AT_ONCE);
    assert_null(slots_claim(&slots, (Slot){EMMY, 40}, AT_ONCE));
    Slot *small = slots_claim(&slots, (Slot){EMMY, 10}, AT_ONCE);
    assert_true(slots_grow(&slots, large, 90));
    assert_true(slots_grow(&slots, small, 20));
    assert_false(slots_grow(&slots, large, 90));
    slots_release(&slots, large);
    assert_non_null(slots_claim(&slots, (Slot){LISE, 80}, AT_ONCE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_user_gets_every_slot_and_every_user_gets_one),
        cmocka_unit_test(memory_is_admitted_and_the_largest_goes_when_it_runs_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
