#include "core/base/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/numbers.h"

// Runs follow each other within microseconds, and waking a sleeper costs tens, so members poll this long first.
static const double POLL_SECONDS = 300e-6;

typedef struct {
    Team *team;
    pthread_t thread;
    int index;
} Member;

struct Team {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_int size;
    atomic_ulong round; // odd while a run is open to members
    atomic_int working; // members inside the run
    atomic_size_t next_task;
    size_t task_count;
    TeamTask *task;
    void *context;
    Member members[TEAM_MAX_SIZE];
};

static void take_tasks(Team *team, int member) {
    for (size_t task; (task = team->next_task++) < team->task_count;)
        team->task(team->context, task, member);
}

static void announce(Team *team) {
    pthread_mutex_lock(&team->lock);
    pthread_cond_broadcast(&team->changed);
    pthread_mutex_unlock(&team->lock);
}

static bool has_news(const Member *member, unsigned long seen_round) {
    return member->team->round != seen_round || member->index >= member->team->size;
}

static void await_news(const Member *member, unsigned long seen_round) {
    for (double until = clock_seconds() + POLL_SECONDS; clock_seconds() < until; sched_yield())
        if (has_news(member, seen_round))
            return;
    pthread_mutex_lock(&member->team->lock);
    while (!has_news(member, seen_round))
        pthread_cond_wait(&member->team->changed, &member->team->lock);
    pthread_mutex_unlock(&member->team->lock);
}

// The owner never waits for a member that has not joined, so one that the system left asleep delays nobody.
static void *serve(void *argument) {
    const Member *member = argument;
    Team *team = member->team;
    while (member->index < team->size) {
        unsigned long round = team->round;
        if (round % 2 == 1) {
            team->working++;
            if (team->round == round && member->index < team->size)
                take_tasks(team, member->index);
            team->working--;
        }
        await_news(member, round);
    }
    return NULL;
}

Team *team_create(void) {
    Team *team = calloc(1, sizeof *team);
    if (!team)
        return NULL;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->changed, NULL);
    team->size = 1;
    return team;
}

void team_destroy(Team *team) {
    if (!team)
        return;
    team_resize(team, 1);
    pthread_cond_destroy(&team->changed);
    pthread_mutex_destroy(&team->lock);
    free(team);
}

void team_resize(Team *team, int size) {
    int old_size = team->size;
    size = CLAMP(size, 1, TEAM_MAX_SIZE);
    if (size == old_size)
        return;
    team->size = size;
    announce(team);
    for (int index = size; index < old_size; index++)
        pthread_join(team->members[index].thread, NULL);
    for (int index = old_size; index < team->size; index++) {
        Member *member = &team->members[index];
        *member = (Member){.team = team, .index = index};
        if (pthread_create(&member->thread, NULL, serve, member) != 0)
            team->size = index;
    }
}

int team_size(const Team *team) {
    return team ? team->size : 1;
}

void team_run(Team *team, size_t count, TeamTask *task, void *context) {
    if (team_size(team) == 1 || count < 2) {
        for (size_t index = 0; index < count; index++)
            task(context, index, 0);
        return;
    }
    team->task = task;
    team->context = context;
    team->task_count = count;
    team->next_task = 0;
    team->round++;
    announce(team);
    take_tasks(team, 0);
    team->round++;
    while (team->working > 0)
        sched_yield();
}
