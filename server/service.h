// The running daemon.
#pragma once

#include "server/config.h"
#include "server/scheduler/scheduler.h"
#include "server/traffic.h"

// Its parts, as a request sees them.
typedef struct Service {
    const Config *config;
    Store *store;
    Waiters waiters;
    Pool *pool;
    Scheduler *scheduler;
    Traffic traffic;
} Service;

// Serves until SIGTERM or SIGINT.
bool service_run(const Config *config, Error *error);
