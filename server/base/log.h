#pragma once

// Writes the time and one line to stderr. Control characters become '?', so that users' text cannot forge a line. A
// line is dropped when nobody is reading the log, rather than holding up the server.
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
