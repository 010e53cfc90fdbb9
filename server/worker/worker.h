#pragma once

// `fieldworkd worker`: serves tasks on stdin and stdout (protocol.h) until stdin closes. Returns the exit status.
int worker_main(void);
