// Lets a hook tidy up when a C++ exception or a cancellation passes through it. A cleanup attribute
// would need libgcc at link time; a personality routine of our own needs nothing.
#ifndef GPUI_HOOKS_UNWOUND_H
#define GPUI_HOOKS_UNWOUND_H

// From the Itanium C++ ABI.
enum {
    GPUI_CLEANUP_PHASE = 2,
    GPUI_CONTINUE_UNWINDING = 8,
};

// Defines the routine `name`, which calls `tidy` as the frame goes.
#define GPUI_DEFINE_UNWOUND(name, tidy)                                                            \
    int name(int version, int actions);                                                            \
    __attribute__((used)) int name(int version, int actions) {                                     \
        (void)version;                                                                             \
        if (actions & GPUI_CLEANUP_PHASE) {                                                        \
            tidy();                                                                                \
        }                                                                                          \
        return GPUI_CONTINUE_UNWINDING;                                                            \
    }

// In the body of a function that is never inlined. 0x1b: a 32-bit offset.
#define GPUI_IF_UNWOUND(name) __asm__ volatile(".cfi_personality 0x1b, " #name)

#endif
