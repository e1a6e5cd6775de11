/* How HotSpot writes numbers, line tables and names. Nothing here reads a process. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

/* HotSpot's UNSIGNED5. `bias` is the layout's packed_number_bias. */
uint32_t java_read_packed(struct reader *reader, uint8_t bias);

/* The line of a bytecode, as the JVM itself would report it; 0 if the table has none. */
uint32_t java_line_at(struct reader line_table, uint8_t bias, uint32_t bytecode_index);

/* Appends UTF-16 as UTF-8. A lone surrogate and a NUL become U+FFFD. */
void java_add_utf16(struct buffer *out, const uint16_t *units, size_t count);

/*
 * Appends a name from a class file, which is in modified UTF-8. Fails, with nothing appended, for
 * bytes that no such name has: this is what tells a name from freed memory.
 */
bool java_add_name(struct buffer *out, const uint8_t *bytes, size_t size);

/*
 * Turns "java/util/Map" into "java.util.Map", and takes from a hidden class or a lambda the address
 * and the serial number, which change from run to run.
 */
void java_tidy_class_name(struct buffer *name);
