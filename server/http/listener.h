// The listening socket, and the certificate that goes with it.
#pragma once

#include "server/state/config.h"

typedef struct {
    int socket; // or -1
    char url[320];
    Buffer certificate, key; // PEM; empty without TLS
} Listener;

// Refuses to offer plain HTTP beyond loopback, unless behind a proxy. Close it whether or not this succeeds.
bool listener_open(Listener *listener, const Config *config, Error *error);
void listener_close(Listener *listener);
