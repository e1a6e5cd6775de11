/* For programs whose stacks are known: NOINLINE keeps a function's frame and name as written. */
#pragma once

#ifdef __clang__
#define NOINLINE __attribute__((noinline, disable_tail_calls))
#else
#define NOINLINE __attribute__((noinline, noipa))
#endif
