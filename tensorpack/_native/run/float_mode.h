// Each thread has its own floating-point mode, which any library may change: flushing of denormals, the direction of
// rounding, and traps. Results are defined in IEEE 754's default mode.
#pragma once

#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)

struct tp_float_mode {
    uint32_t sse;
    uint16_t x87;  // for long double, and what fegetround reports
};

constexpr tp_float_mode TP_DEFAULT_FLOAT_MODE = {0x1F80, 0x037F};

// Returns the mode that the thread had. Writing the registers is slow and reading is not, so it writes only a change.
static inline tp_float_mode tp_swap_float_mode(tp_float_mode wanted) {
    constexpr uint32_t STATUS_FLAGS = 0x3F;
    tp_float_mode before;
    asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(before.sse), "=m"(before.x87) : : "memory");
    if ((before.sse ^ wanted.sse) & ~STATUS_FLAGS) asm volatile("ldmxcsr %0" : : "m"(wanted.sse) : "memory");
    // A flag that was raised meanwhile would trap as soon as it is unmasked.
    if (before.x87 != wanted.x87) asm volatile("fnclex\n\tfldcw %0" : : "m"(wanted.x87) : "memory");
    return before;
}

static inline tp_float_mode tp_enter_default_float_mode() { return tp_swap_float_mode(TP_DEFAULT_FLOAT_MODE); }

#elif defined(__aarch64__)

struct tp_float_mode {
    uint64_t fpcr;
};

static inline tp_float_mode tp_swap_float_mode(tp_float_mode wanted) {
    tp_float_mode before;
    asm volatile("mrs %0, fpcr" : "=r"(before.fpcr) : : "memory");
    if (before.fpcr != wanted.fpcr) asm volatile("msr fpcr, %0" : : "r"(wanted.fpcr) : "memory");
    return before;
}

static inline tp_float_mode tp_enter_default_float_mode() { return tp_swap_float_mode({0}); }

#else

struct tp_float_mode {
    std::fenv_t environment;
};

static inline tp_float_mode tp_swap_float_mode(tp_float_mode wanted) {
    tp_float_mode before;
    std::fegetenv(&before.environment);
    std::fesetenv(&wanted.environment);
    return before;
}

static inline tp_float_mode tp_enter_default_float_mode() {
    tp_float_mode before;
    std::fegetenv(&before.environment);
    std::fesetenv(FE_DFL_ENV);
    return before;
}

#endif
