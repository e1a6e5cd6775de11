/*
 * The native half of Callback.java. It declares the little of JNI that it needs, whose layout the
 * specification fixes, so that it builds without a JDK's headers.
 */
#include <stdint.h>

enum { GET_STATIC_METHOD_ID = 113, CALL_STATIC_VOID_METHOD = 141 };

typedef void (*const *jni_functions)(void);
typedef void *get_method_function(jni_functions *, void *, const char *, const char *);
typedef void call_function(jni_functions *, void *, void *, ...);

void Java_Callback_outward(jni_functions *jni, void *class);
void Java_Callback_burn(jni_functions *jni, void *class);

static volatile uint64_t sink;

static __attribute__((noinline)) void call_java(jni_functions *jni, void *class)
{
	get_method_function *get_method = (get_method_function *)(*jni)[GET_STATIC_METHOD_ID];
	call_function *call = (call_function *)(*jni)[CALL_STATIC_VOID_METHOD];
	call(jni, class, get_method(jni, class, "inward", "()V"));
	sink++;
}

void Java_Callback_outward(jni_functions *jni, void *class)
{
	call_java(jni, class);
	sink++;
}

static __attribute__((noinline)) void churn(void)
{
#ifdef HIDE_CALLERS
	/* Claims that the return address is the word at address 0. */
	__asm__(".cfi_escape 0x10, 16, 1, 0x30");
#endif
	for (int i = 0; i < 50000; i++)
		sink++;
}

void Java_Callback_burn(__attribute__((unused)) jni_functions *jni,
			__attribute__((unused)) void *class)
{
	churn();
	sink++;
}
