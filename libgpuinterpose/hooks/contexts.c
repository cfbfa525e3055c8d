// Interposes swapcontext and setcontext. A coroutine's stack may be a small array on its thread's
// own stack, so the bounds of that say nothing once the thread has switched.
#include <stddef.h>

#include "libgpuinterpose/hooks/loader_entry.h"
#include "libgpuinterpose/hooks/side_stack.h"
#include "libgpuinterpose/support/copies.h"

static gpui_loader_function *next_swapcontext;
static gpui_loader_function *next_setcontext;

// At load, because a signal handler may switch. Another library's constructor may still come first.
__attribute__((constructor)) static void bind_contexts(void) {
    if (!next_setcontext) {
        next_swapcontext = __extension__(gpui_loader_function *) gpui_next_symbol("swapcontext");
        next_setcontext = __extension__(gpui_loader_function *) gpui_next_symbol("setcontext");
    }
}

static struct gpui_lookup pass_to(gpui_loader_function *const *next) {
    bind_contexts();
    gpui_distrust_own_stack();
    return (struct gpui_lookup){.pass_to = *next};
}

__attribute__((used)) struct gpui_lookup gpui_intercept_swapcontext(void) {
    return pass_to(&next_swapcontext);
}

__attribute__((used)) struct gpui_lookup gpui_intercept_setcontext(void) {
    return pass_to(&next_setcontext);
}
