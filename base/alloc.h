/*
 * Allocation that does not fail: when memory runs out, prof says so and exits. Sizes that come
 * from a target or a file are bounded by the caller before they reach these functions.
 *
 * AUTO_FREE and AUTO_CLOSE tie a pointer or a descriptor to its scope.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_argument)                                                  \
	__attribute__((format(printf, format_index, first_argument)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(alloc_free_pointer)
#define AUTO_CLOSE CLEANUP(alloc_close_descriptor)

NEVER_NULL void *alloc_zeroed(size_t count, size_t size);
NEVER_NULL void *alloc_resize(void *memory, size_t count, size_t size);
NEVER_NULL void *alloc_copy(const void *bytes, size_t size);
NEVER_NULL char *alloc_string(const char *string);
NEVER_NULL char *alloc_substring(const char *string, size_t length);
NEVER_NULL char *alloc_printf(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *alloc_vprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* Sets the status with which a lack of memory ends the process; it is 1 at first. */
void alloc_set_failure_status(int status);

void alloc_free_pointer(void *pointer_to_pointer);
void alloc_close_descriptor(const int *fd);
