#include "server/worker/active_clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/prctl.h>

#include "core/base/clock.h"

static atomic_intptr_t suspended_microseconds;

// process_continue sends the total with the signal, which Linux hands to the main thread before that goes on.
static void note_continued(int number, siginfo_t *signal, void *context) {
    (void)number;
    (void)context;
    if (signal->si_code == SI_QUEUE)
        suspended_microseconds = (intptr_t)signal->si_value.sival_ptr;
}

void active_clock_start(void) {
    sigaction(SIGCONT, &(struct sigaction){.sa_sigaction = note_continued, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGCONT); // a suspended worker must wake to find that the daemon has died
}

// A late SIGCONT would undo the stop that LeakSanitizer waits for at exit, and hang it.
void active_clock_stop(void) {
    prctl(PR_SET_PDEATHSIG, 0);
}

double active_clock_seconds(void) {
    for (;;) {
        intptr_t suspended = suspended_microseconds;
        double now = clock_seconds();
        if (suspended == suspended_microseconds)
            return now - 1e-6 * (double)suspended;
    }
}
