/* The architecture seam: registers, numbered as DWARF numbers them, and system call names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum register_id {
	REGISTER_RAX,
	REGISTER_RDX,
	REGISTER_RCX,
	REGISTER_RBX,
	REGISTER_RSI,
	REGISTER_RDI,
	REGISTER_RBP,
	REGISTER_RSP,
	REGISTER_R8,
	REGISTER_R9,
	REGISTER_R10,
	REGISTER_R11,
	REGISTER_R12,
	REGISTER_R13,
	REGISTER_R14,
	REGISTER_R15,
	REGISTER_RIP,
	REGISTER_THREAD_POINTER, /* fs_base; not DWARF's number for it */
	REGISTER_COUNT,

	REGISTER_PC = REGISTER_RIP,
	REGISTER_SP = REGISTER_RSP,
	REGISTER_FP = REGISTER_RBP,
};

#define REGISTER_BIT(id) (UINT32_C(1) << (id))
#define REGISTERS_CALLEE_SAVED                                                                     \
	(REGISTER_BIT(REGISTER_RBX) | REGISTER_BIT(REGISTER_RBP) | REGISTER_BIT(REGISTER_R12) |    \
	 REGISTER_BIT(REGISTER_R13) | REGISTER_BIT(REGISTER_R14) | REGISTER_BIT(REGISTER_R15))

/* A leaf function may keep data this far below sp, so a copy of the stack starts there. */
enum { STACK_RED_ZONE = 128 };

/* Not every register is known: /proc gives only a sleeper's pc and sp, and a step loses some. */
struct registers {
	uint64_t values[REGISTER_COUNT];
	uint32_t known; /* REGISTER_BIT of each */
};

static inline bool registers_has(const struct registers *registers, enum register_id id)
{
	return registers->known & REGISTER_BIT(id);
}

static inline void registers_set(struct registers *registers, enum register_id id, uint64_t value)
{
	registers->values[id] = value;
	registers->known |= REGISTER_BIT(id);
}

struct user_regs_struct;
void registers_from_ptrace(struct registers *registers, const struct user_regs_struct *from);

/* "futex", or NULL for a number that prof's kernel headers do not know. */
const char *syscall_name(int64_t number);
