/* spin32: a 32-bit program that needs no 32-bit libc. Build with -m32 -nostdlib -static. */
void _start(void);

void _start(void)
{
	for (;;)
		__asm__ volatile("");
}
