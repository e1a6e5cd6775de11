#!/usr/bin/env bats
# Samples and socket calls carry the span that OpenTelemetry's thread context names.

load common

# by_span [OPTION...] -- COMMAND...: writes spans.folded, whose lines begin with a span id or "none".
by_span() {
	need jq
	"$PROF" record -q -o out.jsonl -o prof.data "$@"
	jq -r '"\(.span_id // "none");\(.stack | join(";")) \(.weight)"' out.jsonl >spans.folded
}

# assert_in_span FUNCTION DIGIT: it has no other span, and lacks that one only while the
# plan is on its way.
assert_in_span() {
	grep -E ";$1[; ]" spans.folded >function.folded || fail "$1 was not sampled"
	assert_none function.folded "^(?!none;|$2{16};)"
	expect function.folded "$(weight function.folded "^$2") >= $(weight function.folded) / 2" \
		"$1 mostly has no span"
}

assert_spans() {
	by_span -F 999 -- "$@"
	assert_in_span checkout 1
	assert_in_span search 2
	assert_some spans.folded ';housekeeping$'
	assert_none spans.folded '^(?!none).*;(housekeeping|invalid)$'
}

# assert_library_spans RELOCATION FLAG...: for a library that is loaded late and has that relocation.
assert_library_spans() {
	local library
	library=$(program tracing/publisher -shared -fPIC "${@:2}")
	readelf -rW "$library" | grep -q "R_X86_64_$1 .*otel_thread_ctx_v1"
	assert_spans "$(program tracing/service)" "$library"
}

@test "a span selects its own samples, and a trace those of all its spans" {
	by_span -- "$(program spans -rdynamic)" 1
	assert_in_span checkout 1
	assert_none spans.folded '^(?!none).*;housekeeping'
	"$PROF" report --span 1111111111111111 -o span.folded
	assert_at_least span.folded ';checkout' 99
	"$PROF" report --trace abababababababababababababababab -o trace.folded
	assert_share trace.folded ';search' 50 15
}

@test "the variable is read in an executable, exported or not, PIE or static" {
	local publisher=$PROGRAMS/tracing/publisher.c
	assert_spans "$(program tracing/service "$publisher" -rdynamic)"
	assert_spans "$(program tracing/service "$publisher" -static 2>/dev/null)"
}

@test "the variable is read in a library of each TLS model, with glibc" {
	assert_library_spans TPOFF64 -ftls-model=initial-exec
	assert_library_spans DTPMOD64 -mtls-dialect=gnu -DBALLAST=100000
	assert_library_spans TLSDESC -mtls-dialect=gnu2
	assert_library_spans TLSDESC -mtls-dialect=gnu2 -DBALLAST=100000
}

@test "the variable is read in an executable and in libraries, with musl" {
	need musl-gcc
	export COMPILER=musl-gcc
	assert_spans "$(program tracing/service "$PROGRAMS/tracing/publisher.c" -static)"
	assert_library_spans DTPMOD64 -mtls-dialect=gnu
	assert_library_spans TLSDESC -mtls-dialect=gnu2
	# musl gives a fixed offset only to a library that is there from the start.
	assert_spans "$(program tracing/service -Wl,--no-as-needed \
		"$(program tracing/publisher -shared -fPIC -ftls-model=initial-exec)")"
}

@test "a sleeping thread keeps its span in wall time" {
	by_span -e wall -F 999 -- "$(program tracing/service "$PROGRAMS/tracing/publisher.c")"
	assert_in_span nap 3
	assert_none spans.folded '^(?!none).*;housekeeping'
}

@test "a socket call has the span in which it was made" {
	by_span -e socket --value count -- "$(program tracing/service "$PROGRAMS/tracing/publisher.c")"
	assert_in_span talk 4
}
