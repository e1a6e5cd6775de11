#include "base/x86_64.h"

#include <sys/user.h>

#include "base/alloc.h"

void registers_from_ptrace(struct registers *registers, const struct user_regs_struct *from)
{
	*registers = (struct registers){
		.values = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi,
			   from->rbp, from->rsp, from->r8, from->r9, from->r10, from->r11,
			   from->r12, from->r13, from->r14, from->r15, from->rip, from->fs_base},
		.known = REGISTER_BIT(REGISTER_COUNT) - 1,
	};
}

const char *syscall_name(int64_t number)
{
	static const char *const names[] = {
#include "base/x86_64_syscalls.inc"
	};
	return number >= 0 && (uint64_t)number < ARRAY_LENGTH(names) ? names[number] : NULL;
}
