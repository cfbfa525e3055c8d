// Makes one wrapped driver call, and records it.
#ifndef GPUI_HOOKS_CALL_H
#define GPUI_HOOKS_CALL_H

#include "common/format/calls.h"

// Every wrapped call takes only integers and pointers, which 64-bit Linux passes one to a register
// or stack slot. So one signature forwards them all unchanged; the callee ignores the spare ones.
#define GPUI_PARAMETERS                                                                            \
    uint64_t a0, uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,     \
        uint64_t a7, uint64_t a8, uint64_t a9, uint64_t a10

typedef int gpui_driver_function(GPUI_PARAMETERS);

// The real function has another type, which a sanitizer would object to.
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static inline int
gpui_invoke(gpui_driver_function *real, const uint64_t *a) {
    return real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

// All zeros. A copy of it is quicker than the string instruction that would clear one.
extern union gpui_fields gpui_blank_fields;

// Returns the driver's result, and leaves errno as the driver left it.
int gpui_call(enum gpui_api_id api, gpui_driver_function *real, const uint64_t *arguments);

// Records a call that was made to be only counted, and has failed or brought something new.
// Returns `result`.
int gpui_record_untimed(enum gpui_api_id api, const uint64_t *arguments, int result);

#endif
