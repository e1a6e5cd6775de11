#include "symbols/jit/jitdump.h"

#include "base/clock.h"
#include "base/reader.h"

enum {
	MAGIC = 0x4a695444,
	HEADER_SIZE = 40,
	HEADER_FLAGS_OFFSET = 32,
	FLAG_CPU_COUNTER = 1,
	PREFIX_SIZE = 16,
	PID_TID_VMA_SIZE = 16,
	LARGEST_RECORD = 64 << 20,
};

enum record_id { RECORD_LOAD, RECORD_MOVE, RECORD_DEBUG_INFO };

static uint32_t add_name(struct code_log *log, const char *name)
{
	return code_log_add_text(log, name, strnlen(name, CODE_LOG_LONGEST_NAME));
}

static bool take_load(struct jitdump_parser *parser, struct reader *record, uint64_t time_ns,
		      struct code_log *log)
{
	reader_take(record, PID_TID_VMA_SIZE);
	struct code_entry entry = {.start = reader_u64(record), .time_ns = time_ns};
	entry.end = entry.start + reader_u64(record);
	reader_u64(record); /* the code's index */
	const char *name = reader_string(record);
	if (record->failed || entry.end < entry.start)
		return false;
	entry.name = add_name(log, name);
	if (parser->lines_address == entry.start) {
		entry.lines = parser->lines;
		parser->lines = 0;
	}
	code_log_add(log, &entry);
	return true;
}

static bool take_move(struct reader *record, uint64_t time_ns, struct code_log *log)
{
	reader_take(record, PID_TID_VMA_SIZE);
	const uint64_t from = reader_u64(record);
	const uint64_t to = reader_u64(record);
	const uint64_t size = reader_u64(record);
	if (record->failed || from + size < from || to + size < to)
		return false;
	const struct code_entry *old = code_index_at(&log->index, from, UINT64_MAX);
	struct code_entry moved = {.start = to, .end = to + size, .time_ns = time_ns};
	if (old && old->start == from) {
		moved.name = old->name;
		moved.lines = old->lines;
	}
	code_log_add(log,
		     &(struct code_entry){.start = from, .end = from + size, .time_ns = time_ns});
	code_log_add(log, &moved);
	return true;
}

static bool take_lines(struct jitdump_parser *parser, struct reader *record, struct code_log *log)
{
	parser->lines_address = reader_u64(record);
	VECTOR(struct code_line) lines = {0};
	const char *previous_file = "";
	uint32_t file_number = 0;
	for (uint64_t count = reader_u64(record); count && !record->failed; count--) {
		const uint64_t offset = reader_u64(record) - parser->lines_address;
		const uint32_t line = reader_u32(record);
		reader_u32(record); /* the discriminator */
		const char *file = reader_string(record);
		/* "\xff" repeats the previous name. */
		if (strcmp(file, "\xff") && strcmp(file, previous_file)) {
			file_number = add_name(log, file);
			previous_file = file;
		}
		if (offset <= UINT32_MAX)
			vector_push(&lines, {(uint32_t)offset, line, file_number});
	}
	parser->lines = record->failed ? 0 : code_log_add_lines(log, lines.items, lines.count);
	vector_free(&lines);
	return !record->failed;
}

static bool take_record(struct jitdump_parser *parser, uint32_t id, struct reader *record,
			uint64_t time_ns, struct code_log *log)
{
	switch (id) {
	case RECORD_LOAD:
		return take_load(parser, record, time_ns, log);
	case RECORD_MOVE:
		return take_move(record, time_ns, log);
	case RECORD_DEBUG_INFO:
		return take_lines(parser, record, log);
	default:
		return true;
	}
}

static size_t take_header(struct jitdump_parser *parser, struct reader file, struct code_log *log)
{
	const uint32_t magic = reader_u32(&file);
	reader_u32(&file); /* the version: 1 and 2 are alike */
	const uint32_t header_size = reader_u32(&file);
	reader_seek(&file, HEADER_FLAGS_OFFSET);
	const uint64_t flags = reader_u64(&file);
	if (file.failed)
		return 0;
	if (magic != MAGIC || header_size < HEADER_SIZE || header_size > LARGEST_RECORD) {
		code_log_fail(log, "it does not begin as a jitdump of this machine does");
		return 0;
	}
	parser->has_header = header_size <= file.size;
	parser->has_own_clock = flags & FLAG_CPU_COUNTER;
	return parser->has_header ? header_size : 0;
}

size_t jitdump_parse(struct jitdump_parser *parser, const char *bytes, size_t size,
		     uint64_t time_ns, struct code_log *log)
{
	const uint64_t now_ns = clock_now_ns();
	size_t used = parser->has_header ? 0 : take_header(parser, reader_of(bytes, size), log);
	while (parser->has_header && !log->failure && size - used >= PREFIX_SIZE) {
		struct reader rest = reader_of(bytes + used, size - used);
		const uint32_t id = reader_u32(&rest);
		const uint32_t record_size = reader_u32(&rest);
		const uint64_t written_ns = reader_u64(&rest);
		if (record_size < PREFIX_SIZE || record_size > LARGEST_RECORD) {
			code_log_fail(log, "a record's size is under 16 bytes or over 64 MiB");
			break;
		}
		struct reader record = reader_slice(&rest, record_size - PREFIX_SIZE);
		if (record.failed)
			break;
		const bool comparable =
			!parser->has_own_clock && written_ns && written_ns <= now_ns;
		log->damaged +=
			!take_record(parser, id, &record, comparable ? written_ns : time_ns, log);
		used += record_size;
	}
	return used;
}
