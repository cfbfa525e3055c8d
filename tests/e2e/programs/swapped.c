// Built twice, as libraries that make a call from the same offset. The first keeps a frame pointer;
// the second has a number in that register, which an unwinder that confuses them would follow.
#ifdef SECOND
#define NAME "call_in_second"
#define EITHER(first, second) second
#else
#define NAME "call_in_first"
#define EITHER(first, second) first
#endif

#if defined(__aarch64__)
#define ENTER                                                                                      \
    "stp x29, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset x29, -16\n.cfi_offset x30, "    \
    "-8\n"
#define SET_FRAME EITHER("mov x29, sp\n.cfi_def_cfa_register x29\n", "mov x29, 0x10000\n")
#define CALL "blr x0\n"
#define LEAVE "ldp x29, x30, [sp], 16\n.cfi_def_cfa sp, 0\n.cfi_restore x29\n.cfi_restore x30\n"
#else
#define ENTER "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n"
#define SET_FRAME EITHER("mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n", "mov $0x10000, %ebp\n")
#define CALL "call *%rdi\n"
#define LEAVE "pop %rbp\n.cfi_def_cfa %rsp, 8\n"
#endif

// CUresult NAME(CUresult (*function)(void)) { return function(); }
__asm__(".pushsection .text\n"
        ".globl " NAME "\n"
        ".type " NAME ", @function\n"
        ".balign 16\n" NAME ":\n"
        ".cfi_startproc\n" ENTER SET_FRAME ".balign 16\n" CALL LEAVE "ret\n"
        ".cfi_endproc\n"
        ".size " NAME ", . - " NAME "\n"
        ".popsection\n");
