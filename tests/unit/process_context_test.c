#include "tests/unit/unit.h"

#include <fcntl.h>

#include "unwind/process_context.h"

/* Replaces the contents with a field that holds them. */
static void wrap(struct buffer *message, uint8_t number)
{
	struct buffer field = {0};
	buffer_add_varint(&field, (uint64_t)number << 3 | 2);
	buffer_add_varint(&field, message->count);
	buffer_add(&field, message->items, message->count);
	buffer_free(message);
	*message = field;
}

static void add_attribute(struct buffer *resource, const char *key, const char *text)
{
	AUTO_BUFFER struct buffer pair = {0};
	AUTO_BUFFER struct buffer value = {0};
	buffer_add_string(&pair, key);
	wrap(&pair, 1);
	buffer_add_string(&value, text);
	wrap(&value, 1);
	wrap(&value, 2);
	buffer_add(&pair, value.items, value.count);
	wrap(&pair, 1);
	buffer_add(resource, pair.items, pair.count);
}

static struct buffer payload_with(const char *service)
{
	struct buffer payload = {0};
	add_attribute(&payload, "service.namespace", "shop");
	buffer_add(&payload, "\x10\x81\x01", 3); /* a number, in another field */
	add_attribute(&payload, "service.name", service);
	wrap(&payload, 1);
	return payload;
}

static char *parse(const char *service)
{
	AUTO_BUFFER struct buffer payload = payload_with(service);
	return process_context_parse_service(reader_of(payload.items, payload.count));
}

TEST(the_service_is_found_among_other_attributes_and_made_inert)
{
	AUTO_FREE char *name = parse("check\033out");
	assert_string_equal(name, "check out");
}

TEST(the_placeholder_of_an_sdk_is_no_name)
{
	assert_null(parse("unknown_service:java"));
	assert_null(parse(""));
}

TEST(a_payload_that_is_cut_gives_no_name)
{
	AUTO_BUFFER struct buffer payload = payload_with("checkout");
	while (payload.count--)
		assert_null(process_context_parse_service(reader_of(payload.items, payload.count)));
}

TEST(the_context_is_read_through_its_mapping_but_not_during_an_update)
{
	AUTO_BUFFER struct buffer payload = payload_with("checkout");
	volatile uint64_t header[] = {0x5854435f4c45544f, 2 | payload.count << 32, 0,
				      (uintptr_t)payload.items};
	const struct trace_mapping mapping = {.start = (uintptr_t)header,
					      .end = (uintptr_t)header + sizeof header,
					      .path = "/memfd:OTEL_CTX",
					      .fd = -1};
	AUTO_CLOSE const int memory_fd = open("/proc/self/mem", O_RDONLY);
	struct space *space =
		space_new(NULL, 1, &(struct trace_image){.root_fd = -1, .memory_fd = memory_fd});
	space_set_mappings(space, &(struct trace_mappings){&mapping, 1});
	assert_null(process_context_read_service(space));
	header[2] = 12345;
	AUTO_FREE char *name = process_context_read_service(space);
	assert_string_equal(name, "checkout");
	space_free(space);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_service_is_found_among_other_attributes_and_made_inert),
		cmocka_unit_test(the_placeholder_of_an_sdk_is_no_name),
		cmocka_unit_test(a_payload_that_is_cut_gives_no_name),
		cmocka_unit_test(the_context_is_read_through_its_mapping_but_not_during_an_update),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
