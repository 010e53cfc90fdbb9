#include "server/scheduler/plan.h"
#include "tests/support/test.h"

enum { ANY = 1000, PLENTY = 1 << 30 };

#define WAITING(wanted) ((Claim){wanted, 1})
#define RUNNING(wanted) ((Claim){wanted, 1, .tenure = 2})
#define SHARE(claims, usage) ((Share){claims, COUNT_OF(claims), ANY, usage})

TEST(the_oldest_job_takes_what_it_can_use) {
    Claim jobs[] = {WAITING(3), WAITING(4), WAITING(1)};
    plan_deal(&SHARE(jobs, 0), 1, 4, PLENTY);
    assert_int_equal(jobs[0].dealt, 3);
    assert_int_equal(jobs[1].dealt, 1);
    assert_int_equal(jobs[2].dealt, 0);
}

TEST(a_running_job_shrinks_for_a_newcomer_and_leaves_what_it_cannot_use) {
    Claim big[] = {RUNNING(8)}, small[] = {WAITING(1)}, other[] = {WAITING(8)};
    plan_deal((Share[]){SHARE(big, 9), SHARE(small, 0), SHARE(other, 0)}, 3, 8, PLENTY);
    assert_int_equal(big[0].dealt, 4);
    assert_int_equal(small[0].dealt, 1);
    assert_int_equal(other[0].dealt, 3);
}

TEST(the_youngest_job_makes_way) {
    Claim first[] = {RUNNING(1), RUNNING(1), WAITING(1)}, second[] = {WAITING(1), WAITING(1)};
    plan_deal((Share[]){SHARE(first, 0), SHARE(second, 100)}, 2, 2, PLENTY);
    assert_int_equal(first[0].dealt, 1);
    assert_int_equal(first[1].dealt + first[2].dealt, 0);
    assert_int_equal(second[0].dealt, 1);
}

TEST(an_odd_core_stays_where_it_is) {
    Claim first[] = {RUNNING(1), WAITING(1)}, second[] = {RUNNING(1), RUNNING(1)};
    plan_deal((Share[]){SHARE(first, 0), SHARE(second, 100)}, 2, 3, PLENTY);
    assert_int_equal(second[1].dealt, 1);
}

TEST(a_job_does_not_grow_at_the_cost_of_its_owners_other_running_job) {
    Claim jobs[] = {RUNNING(4), RUNNING(1)};
    plan_deal(&SHARE(jobs, 0), 1, 2, PLENTY);
    assert_int_equal(jobs[1].dealt, 1);
}

TEST(more_users_than_cores_take_turns) {
    for (int usage = 15; usage <= 25; usage += 10) {
        Claim holder[] = {RUNNING(1)}, waiter[] = {WAITING(1)};
        plan_deal((Share[]){SHARE(holder, usage), SHARE(waiter, 10)}, 2, 1, PLENTY);
        assert_int_equal(waiter[0].dealt, usage > 20);
    }
}

TEST(small_jobs_do_not_overtake_one_that_waits_for_memory) {
    Claim jobs[] = {{4, 1, 60, 2}, {1, 1, 60}, {1, 1, 10}};
    plan_deal(&SHARE(jobs, 0), 1, 8, 100);
    assert_int_equal(jobs[0].dealt, 4);
    assert_int_equal(jobs[1].dealt + jobs[2].dealt, 0);
}

TEST(max_cores_counts_the_width_of_a_launched_job) {
    Claim jobs[] = {{1, 4}, {1, 4}, {1, 4}};
    Share share = {jobs, COUNT_OF(jobs), 9};
    plan_deal(&share, 1, 8, PLENTY);
    assert_int_equal(share.cores, 8);
    assert_int_equal(jobs[2].dealt, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_job_takes_what_it_can_use),
        cmocka_unit_test(a_running_job_shrinks_for_a_newcomer_and_leaves_what_it_cannot_use),
        cmocka_unit_test(the_youngest_job_makes_way),
        cmocka_unit_test(an_odd_core_stays_where_it_is),
        cmocka_unit_test(a_job_does_not_grow_at_the_cost_of_its_owners_other_running_job),
        cmocka_unit_test(more_users_than_cores_take_turns),
        cmocka_unit_test(small_jobs_do_not_overtake_one_that_waits_for_memory),
        cmocka_unit_test(max_cores_counts_the_width_of_a_launched_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
