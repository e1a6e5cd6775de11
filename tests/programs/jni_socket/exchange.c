/* The native half of Extracted.java. It uses neither JNI argument, and so needs no jni.h. */
#include <sys/socket.h>

#include "../lifecycle/work.h"

void Java_Extracted_exchange(void);

NOINLINE static void native_send(int fd)
{
	static const char bytes[64];
	CHECK(send(fd, bytes, sizeof bytes, 0) == sizeof bytes);
}

void Java_Extracted_exchange(void)
{
	int ends[2];
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	native_send(ends[0]);
	close(ends[0]);
	close(ends[1]);
}
