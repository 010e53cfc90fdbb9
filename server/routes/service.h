// The running daemon's parts, as a request sees them.
#pragma once

#include "server/scheduler/scheduler.h"
#include "server/state/config.h"
#include "server/state/traffic.h"

typedef struct Service {
    const Config *config;
    Store *store;
    Waiters waiters;
    Pool *pool;
    Scheduler *scheduler;
    Traffic traffic;
} Service;
