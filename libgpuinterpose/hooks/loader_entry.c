// The exports that ask a function of loader_entry.h, and then answer or jump on.
//
// libc reads its caller's address for RTLD_NEXT, RTLD_DEFAULT and RUNPATH, and keeps it in a
// context, so passing a call on must be a jump. Only assembly promises that at every level of
// optimisation.
#define DEFINE_ENTRY(name)                                                                         \
    __asm__(".pushsection .text\n"                                                                 \
            ".balign 16\n"                                                                         \
            ".globl " name "\n"                                                                    \
            ".type " name ", @function\n" name ":\n"                                               \
            ".cfi_startproc\n" BEFORE_ASKING "gpui_intercept_" name "\n" AFTER_ASKING              \
            ".cfi_endproc\n"                                                                       \
            ".size " name ", . - " name "\n"                                                       \
            ".popsection\n")

#if defined(__x86_64__)

#define BEFORE_ASKING                                                                              \
    "    endbr64\n"                                                                                \
    "    mov (%rsp), %rdx\n"                                                                       \
    "    sub $24, %rsp\n"                                                                          \
    "    .cfi_adjust_cfa_offset 24\n"                                                              \
    "    mov %rdi, (%rsp)\n"                                                                       \
    "    mov %rsi, 8(%rsp)\n"                                                                      \
    "    call "
#define AFTER_ASKING                                                                               \
    "    mov (%rsp), %rdi\n"                                                                       \
    "    mov 8(%rsp), %rsi\n"                                                                      \
    "    add $24, %rsp\n"                                                                          \
    "    .cfi_adjust_cfa_offset -24\n"                                                             \
    "    test %rdx, %rdx\n"                                                                        \
    "    jz 1f\n"                                                                                  \
    "    jmp *%rdx\n"                                                                              \
    "1:  ret\n"

#elif defined(__aarch64__)

// The return address is signed only while it is on the stack: both callees need it plain. The hints
// do nothing on processors without these guards, and older assemblers lack their names.
#define BEFORE_ASKING                                                                              \
    "    hint 34\n" /* bti c */                                                                    \
    "    mov x2, x30\n"                                                                            \
    "    hint 25\n"          /* paciasp */                                                         \
    "    .cfi_window_save\n" /* here, the older name of .cfi_negate_ra_state */                    \
    "    stp x29, x30, [sp, -32]!\n"                                                               \
    "    .cfi_adjust_cfa_offset 32\n"                                                              \
    "    .cfi_offset x29, -32\n"                                                                   \
    "    .cfi_offset x30, -24\n"                                                                   \
    "    mov x29, sp\n"                                                                            \
    "    stp x0, x1, [sp, 16]\n"                                                                   \
    "    bl "
#define AFTER_ASKING                                                                               \
    "    mov x16, x1\n" /* a function's landing pad accepts a jump only through x16 or x17 */      \
    "    ldp x2, x1, [sp, 16]\n"                                                                   \
    "    ldp x29, x30, [sp], 32\n"                                                                 \
    "    .cfi_adjust_cfa_offset -32\n"                                                             \
    "    .cfi_restore x29\n"                                                                       \
    "    .cfi_restore x30\n"                                                                       \
    "    hint 29\n" /* autiasp */                                                                  \
    "    .cfi_window_save\n"                                                                       \
    "    cbz x16, 1f\n"                                                                            \
    "    mov x0, x2\n"                                                                             \
    "    br x16\n"                                                                                 \
    "1:  ret\n"

#else
#error "the preloaded library needs x86-64 or aarch64; 'make tool' builds the tool alone"
#endif

DEFINE_ENTRY("dlsym");
DEFINE_ENTRY("dlopen");
DEFINE_ENTRY("swapcontext");
DEFINE_ENTRY("setcontext");
