#include "profile/load.h"

#include <errno.h>
#include <sys/param.h>

#include "profile/lines.h"
#include "profile/readers.h"
#include "profile/recording_format.h"

enum { EXAMINED_SIZE = 4096 };

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define USE_THE_SOURCE "prof reads its own recordings (.data) and folded stacks"
#define UNPACK_IT "unpack it first; only gzip is read directly"

/* Files that people mistake for a profile that prof can read. */
static const struct foreign_format {
	const char *magic;
	size_t magic_size;
	const char *description, *remedy;
} foreign_formats[] = {
	{MAGIC("PERFILE2"), "a perf.data file of Linux perf",
	 "fold it with 'perf script | stackcollapse-perf.pl'"},
	{MAGIC("\177ELF"), "an ELF binary", "to profile a program, use 'prof record -- PROGRAM'"},
	{MAGIC("FLR\0"), "a Java Flight Recorder file", "convert it to folded stacks first"},
	{MAGIC("DTiJ"), "a jitdump", USE_THE_SOURCE},
	{MAGIC("PK\3\4"), "a zip archive", UNPACK_IT},
	{MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", UNPACK_IT},
	{MAGIC("\3757zXZ"), "compressed with xz", UNPACK_IT},
	{MAGIC("BZh91AY"), "compressed with bzip2", UNPACK_IT},
	{MAGIC("\x89PNG"), "a PNG image", USE_THE_SOURCE},
	{MAGIC("\xff\xfe\0\0"), "UTF-32 text", "save it as UTF-8"},
	{MAGIC("<!DOCTYPE"), "an HTML or SVG page", USE_THE_SOURCE},
	{MAGIC("<!doctype"), "an HTML page", USE_THE_SOURCE},
	{MAGIC("<html"), "an HTML page", USE_THE_SOURCE},
	{MAGIC("<?xml"), "an SVG or XML file", USE_THE_SOURCE},
	{MAGIC("<svg "), "an SVG picture", USE_THE_SOURCE},
	{MAGIC("{\""), "JSON", USE_THE_SOURCE},
	{MAGIC("{\n"), "JSON", USE_THE_SOURCE},
};

/* A stray control byte may be part of a name, but text does not have many. */
static bool is_binary(const char *bytes, size_t size)
{
	size_t controls = 0;
	for (size_t i = 0; i < size; i++)
		controls +=
			(uint8_t)bytes[i] < ' ' && !(bytes[i] && strchr("\t\n\r\033", bytes[i]));
	return controls > 8 && controls > size / 16;
}

/* Protobuf that begins with a sample type, with the empty string, or as Go's does with a time. */
static bool is_pprof(const struct input *input, const char *bytes, size_t size)
{
	if (!input->gunzip || size < 3)
		return false;
	return (bytes[0] == 0x0a && bytes[2] == 0x08) || (bytes[0] == 0x32 && !bytes[1]) ||
	       (bytes[0] == 0x48 && is_binary(bytes, size));
}

/* The line of a sample ends in its event and a colon, and an indented frame follows. */
static bool is_perf_script(const char *bytes, size_t size)
{
	return memmem(bytes, size, ":\n\t", 3) || memmem(bytes, size, ": \n\t", 4);
}

static struct error *refuse_foreign(const struct input *input)
{
	const char *bytes = input_bytes(input);
	const size_t size = MIN(input_available(input), (size_t)EXAMINED_SIZE);
	for (size_t i = 0; i < ARRAY_LENGTH(foreign_formats); i++) {
		const struct foreign_format *format = &foreign_formats[i];
		if (size >= format->magic_size && !memcmp(bytes, format->magic, format->magic_size))
			return error_with_remedy(error_new("it is %s", format->description), "%s",
						 format->remedy);
	}
	if (is_pprof(input, bytes, size))
		return error_with_remedy(error_new("it is a pprof profile"),
					 "open it with 'go tool pprof'");
	if (is_perf_script(bytes, size))
		return error_with_remedy(error_new("it is the text of perf script"),
					 "fold it with stackcollapse-perf.pl");
	if (is_binary(bytes, size) && lines_guess_encoding(bytes, size) == TEXT_UTF8)
		return error_with_remedy(error_new("it is binary data of an unknown kind"),
					 USE_THE_SOURCE);
	return NULL;
}

static struct error *read_any(struct loading *loading, FILE *stream)
{
	struct input *input = &loading->input;
	TRY(input_open(input, stream));
	TRY(input_want(input, EXAMINED_SIZE));
	const size_t compared = MIN(input_available(input), (size_t)RECORDING_MAGIC_SIZE);
	if (compared && !memcmp(input_bytes(input), RECORDING_MAGIC, compared))
		return recording_read(loading);
	if (!folded_begins(input_bytes(input), input_available(input)))
		TRY(refuse_foreign(input));
	return folded_read(loading);
}

struct error *profile_load_stream(FILE *stream, const char *name, struct notes *warnings,
				  struct profile **profile)
{
	struct loading loading = {.name = name, .warnings = warnings, .profile = profile_new()};
	struct error *error = read_any(&loading, stream);
	input_close(&loading.input);
	if (error)
		profile_free(loading.profile);
	else
		*profile = loading.profile;
	return error_wrap(error, "cannot read %s", name);
}

struct error *profile_load(const char *path, struct notes *warnings, struct profile **profile)
{
	if (!strcmp(path, "-"))
		return profile_load_stream(stdin, "stdin", warnings, profile);
	FILE *stream = fopen(path, "rbe");
	if (!stream)
		return error_from_errno(errno, "cannot read %s", path);
	struct error *error = profile_load_stream(stream, path, warnings, profile);
	fclose(stream);
	return error;
}
