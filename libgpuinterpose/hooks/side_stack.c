#include "libgpuinterpose/hooks/side_stack.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "libgpuinterpose/hooks/unwound.h"

enum {
    // Several times what starting the recording, or taking a call stack, has been seen to need.
    NEEDED_BYTES = 128 << 10,
    // The least that glibc gives a thread by default, so the driver must work within it.
    SIDE_STACK_BYTES = 2 << 20,
    GUARD_BYTES = 64 << 10, // the largest page
    SPARE_STACKS = 8,
    // Under no limit, the main stack is taken to be this long.
    LONGEST_MAIN_STACK_BYTES = 1 << 30,
};

GPUI_THREAD_LOCAL struct gpui_stack_range gpui_safe_stack;
static GPUI_THREAD_LOCAL bool is_measured;

// A stack belongs to a call, not to a thread: calls nest, and a coroutine may yield inside one.
static char *spare_stacks[SPARE_STACKS];

// The top of each stack.
struct links {
    _Alignas(16) char *outer; // the stack of the call that this one is nested in
    char *next_abandoned;
};

static GPUI_THREAD_LOCAL char *innermost;
// Those that an exception or a cancellation has left. The unwinder itself still runs on one when it
// says so; so they are given back at the thread's next call, or at its end.
static GPUI_THREAD_LOCAL char *abandoned;
static pthread_key_t exit_key;
static bool has_exit_key;

// Bound when the library is loaded, since a first call through the PLT takes kilobytes of stack.
static const volatile struct {
    __typeof__(mmap) *map;
    __typeof__(mprotect) *protect;
    __typeof__(munmap) *unmap;
} memory = {mmap, mprotect, munmap};

// Its frame pointer leads unwinders back to the program's stack.
void gpui_call_on_stack(void *context, void (*work)(void *context), char *top);

#define DEFINE_CALL_ON_STACK(body)                                                                 \
    __asm__(".pushsection .text\n"                                                                 \
            ".balign 16\n"                                                                         \
            ".globl gpui_call_on_stack\n"                                                          \
            ".hidden gpui_call_on_stack\n"                                                         \
            ".type gpui_call_on_stack, @function\n"                                                \
            "gpui_call_on_stack:\n"                                                                \
            ".cfi_startproc\n" body ".cfi_endproc\n"                                               \
            ".size gpui_call_on_stack, . - gpui_call_on_stack\n"                                   \
            ".popsection\n")

#if defined(__x86_64__)
DEFINE_CALL_ON_STACK("    push %rbp\n"
                     "    .cfi_def_cfa_offset 16\n"
                     "    .cfi_offset %rbp, -16\n"
                     "    mov %rsp, %rbp\n"
                     "    .cfi_def_cfa_register %rbp\n"
                     "    mov %rdx, %rsp\n"
                     "    call *%rsi\n"
                     "    leave\n"
                     "    .cfi_def_cfa %rsp, 8\n"
                     "    ret\n");
#elif defined(__aarch64__)
DEFINE_CALL_ON_STACK("    stp x29, x30, [sp, -16]!\n"
                     "    .cfi_def_cfa_offset 16\n"
                     "    .cfi_offset x29, -16\n"
                     "    .cfi_offset x30, -8\n"
                     "    mov x29, sp\n"
                     "    .cfi_def_cfa_register x29\n"
                     "    mov sp, x2\n"
                     "    blr x1\n"
                     "    mov sp, x29\n"
                     "    .cfi_def_cfa_register sp\n"
                     "    ldp x29, x30, [sp], 16\n"
                     "    .cfi_def_cfa_offset 0\n"
                     "    .cfi_restore x29\n"
                     "    .cfi_restore x30\n"
                     "    ret\n");
#endif

static void set_bounds(uintptr_t lowest, size_t size_bytes) {
    if (size_bytes > NEEDED_BYTES) {
        gpui_safe_stack.start = lowest + NEEDED_BYTES;
        gpui_safe_stack.size_bytes = size_bytes - NEEDED_BYTES;
    }
}

// For the main thread, pthread_getattr_np would open and read /proc/self/maps. The kernel puts the
// program's name at the top of that stack.
__attribute__((constructor)) static void measure_main_stack(void) {
    uintptr_t top = getauxval(AT_EXECFN);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    size_t size_bytes =
        limit.rlim_cur < LONGEST_MAIN_STACK_BYTES ? limit.rlim_cur : LONGEST_MAIN_STACK_BYTES;
    if (!is_measured && top - (uintptr_t)__builtin_frame_address(0) < size_bytes) {
        is_measured = true;
        set_bounds(top - size_bytes, size_bytes);
    }
}

static void measure_thread_stack(void *unused) {
    (void)unused;
    int saved_errno = errno;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *lowest = NULL;
        size_t size_bytes = 0;
        pthread_attr_getstack(&attributes, &lowest, &size_bytes);
        pthread_attr_destroy(&attributes);
        set_bounds((uintptr_t)lowest, size_bytes);
    }
    errno = saved_errno;
}

static char *take_stack(void) {
    for (int i = 0; i < SPARE_STACKS; i++) {
        char *stack = __atomic_exchange_n(&spare_stacks[i], NULL, __ATOMIC_ACQUIRE);
        if (stack) {
            return stack;
        }
    }
    char *stack = memory.map(NULL, SIDE_STACK_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        return NULL;
    }
    memory.protect(stack, GUARD_BYTES, PROT_NONE);
    return stack;
}

static void give_back(char *stack) {
    for (int i = 0; i < SPARE_STACKS; i++) {
        char *none = NULL;
        if (__atomic_compare_exchange_n(&spare_stacks[i], &none, stack, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
            return;
        }
    }
    memory.unmap(stack, SIDE_STACK_BYTES);
}

static struct links *links_of(char *stack) {
    return (struct links *)(void *)(stack + SIDE_STACK_BYTES) - 1;
}

static void give_back_abandoned(void *unused) {
    (void)unused;
    while (abandoned) {
        char *stack = abandoned;
        abandoned = links_of(stack)->next_abandoned;
        give_back(stack);
    }
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, give_back_abandoned) == 0;
}

static bool runs_on(const char *stack) {
    return stack && (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack < SIDE_STACK_BYTES;
}

// After a coroutine has yielded inside a call, the innermost stack may be another's, and in use.
static void abandon_stack(void) {
    static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
    if (!innermost || !(runs_on(innermost) || runs_on(abandoned))) {
        return;
    }
    links_of(innermost)->next_abandoned = abandoned;
    abandoned = innermost;
    innermost = links_of(abandoned)->outer;
    pthread_once(&exit_key_once, make_exit_key);
    if (has_exit_key) {
        pthread_setspecific(exit_key, abandoned);
    }
}

GPUI_DEFINE_UNWOUND(gpui_side_stack_unwound, abandon_stack)

__attribute__((noinline)) static bool run_on_side_stack(void (*work)(void *context),
                                                        void *context) {
    GPUI_IF_UNWOUND(gpui_side_stack_unwound);
    give_back_abandoned(NULL);
    char *stack = take_stack();
    if (stack) {
        links_of(stack)->outer = innermost;
        innermost = stack;
        gpui_call_on_stack(context, work, (char *)links_of(stack));
        innermost = links_of(stack)->outer;
        give_back(stack);
    }
    return stack != NULL;
}

void gpui_distrust_own_stack(void) {
    is_measured = true;
    gpui_safe_stack.size_bytes = 0;
}

void gpui_run_with_room(void (*work)(void *context), void *context) {
    if (!is_measured) {
        is_measured = true;
        run_on_side_stack(measure_thread_stack, NULL);
    }
    if (gpui_stack_has_room() || !run_on_side_stack(work, context)) {
        work(context);
    }
}
