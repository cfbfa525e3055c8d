// Built twice, as libraries that make a call from the same offset. The first keeps a frame pointer;
// the second has a number in that register, which an unwinder that confuses them would follow.
#ifdef SECOND
#define NAME "call_in_second"
#define USE_RBP "mov $0x10000, %ebp\n"
#else
#define NAME "call_in_first"
#define USE_RBP "mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
#endif

// CUresult NAME(CUresult (*function)(void)) { return function(); }
__asm__(".pushsection .text\n"
        ".globl " NAME "\n"
        ".type " NAME ", @function\n"
        ".balign 16\n" NAME ":\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n" USE_RBP ".balign 16\n"
        "call *%rdi\n"
        "pop %rbp\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size " NAME ", . - " NAME "\n"
        ".popsection\n");
