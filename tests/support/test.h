// What every test program includes: cmocka, and assertions that print why they failed.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/numbers.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

// cmocka's failures jump out of the test, but are not declared so; the trap tells analysers.
#define require(condition, ...)                                                                                        \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fail_msg(__VA_ARGS__);                                                                                     \
            __builtin_trap();                                                                                          \
        }                                                                                                              \
    } while (0)

#define assert_succeeds(call, error) require(call, "%s: %s %s", #call, (error).pointer, (error).message)
#define assert_contains(text, part) require(strstr(text, part), "\"%s\" is not in \"%.2000s\"", part, text)
#define assert_near(actual, expected, tolerance)                                                                       \
    require(fabs((double)(actual) - (double)(expected)) <= (tolerance), "%s is %.12g, not within %g of %.12g",         \
            #actual, (double)(actual), (double)(tolerance), (double)(expected))

// The file's bytes; `data` is NULL when it cannot be read.
Buffer read_file(const char *path);

// A file in tests/reference.
Buffer read_reference_file(const char *name);

// Other people's measurements, from the folder $FIELDWORK_DATA. When the file is absent, the first gives a NULL `data`
// and the second skips the test.
Buffer find_data_file(const char *name);
Buffer read_data_file(const char *name);
