// Threads that share out numbered tasks. One thread owns a team and takes part in its work.
#pragma once

#include <stddef.h>

enum { TEAM_MAX_SIZE = 256 };

typedef struct Team Team;

// `member` is below team_size(), and no two tasks run on one member at once: use it to pick scratch memory.
// Results must depend on `task` alone, so that they are the same bits on any number of cores.
typedef void TeamTask(void *context, size_t task, int member);

// A team of one, or NULL.
Team *team_create(void);
void team_destroy(Team *team);

// Between runs only. Stays smaller if the system refuses threads. New members inherit the caller's floating-point mode.
void team_resize(Team *team, int size);

// A NULL team is the calling thread alone.
int team_size(const Team *team);

// Runs tasks 0 to count - 1, handed out in order, and returns when all are done. Allocates nothing.
void team_run(Team *team, size_t count, TeamTask *task, void *context);
