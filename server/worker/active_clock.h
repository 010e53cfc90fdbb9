// A clock that stands still while the daemon has this worker suspended, so that making way uses up no time limit.
#pragma once

// Call it on the main thread, before any other starts.
void active_clock_start(void);
// Call it before exiting.
void active_clock_stop(void);
double active_clock_seconds(void);
