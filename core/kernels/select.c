// What this CPU can do.
#include "core/kernels/kernels.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/kernels/product.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

static bool cpu_has(Isa isa) {
#ifdef __x86_64__
    if (isa == ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    if (isa == ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
    return isa == ISA_BASELINE;
}

const Kernels *kernels_for(Isa isa) {
    return cpu_has(isa) ? ISA_PICK(kernels, isa) : NULL;
}

// Intel's cores have the instruction too, but are reported to run it slower than float32.
static const Kernels *bfloat16_kernels(void) {
#ifdef __x86_64__
    if (cpu_has(ISA_AVX512) && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd"))
        return &kernels_bfloat16;
#endif
    return NULL;
}

const Kernels *kernels_select(Error *error) {
    const char *wanted = getenv("FIELDWORK_ISA");
    const Kernels *best = NULL;
    for (Isa isa = ISA_BASELINE; isa <= ISA_COUNT; isa++) {
        const Kernels *kernels = isa < ISA_COUNT ? kernels_for(isa) : bfloat16_kernels();
        if (kernels && wanted && strcmp(wanted, kernels->name) == 0)
            return kernels;
        best = kernels ? kernels : best;
    }
    if (!wanted || !*wanted)
        return best;
    error_set(
        error, ERROR_INVALID,
        "FIELDWORK_ISA is \"%.40s\", but must be baseline, avx2, avx512 or avx512bf16, and one that this CPU has; "
        "unset it to use the best, %s",
        wanted, best ? best->name : "baseline");
    return NULL;
}

void kernels_flush_denormals(void) {
#if defined(__x86_64__)
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#elif defined(__aarch64__)
    const uint64_t flush_to_zero = 1U << 24;
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | flush_to_zero));
#endif
}
