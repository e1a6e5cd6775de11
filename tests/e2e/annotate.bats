#!/usr/bin/env bats
# prof annotate: a function's source lines and instructions, with their shares of its samples.

load common

# build_and_record NAME [FLAG...]: from a copy of the source, into prof.data and out.folded.
build_and_record() {
	[[ -e $1.c ]] || cp "$PROGRAMS/names/$1.c" .
	gcc -O2 -g "$1.c" -o "$1" "${@:2}"
	"$PROF" record -q -F 999 -o prof.data -o out.folded -- "./$1"
}

# totals PATTERN: the sum of the `total` column, over the rows of $output that match.
totals() {
	grep -E -- "$1" <<<"$output" | cut -c9-14 | awk '{ sum += $1 } END { print sum + 0 }'
}

# assert_total PATTERN PERCENT: within four standard deviations of 300 samples.
assert_total() {
	awk "BEGIN { exit !(($(totals "$1") - $2) ^ 2 <= 16 * $2 * (100 - $2) / 300 + 4) }" ||
		fail "/$1/ has $(totals "$1")%, not $2%: $output"
}

@test "source lines and instructions have their shares of the function's samples" {
	build_and_record shares
	run -0 "$PROF" annotate weigh
	assert_contains "${lines[0]}" "weigh: $(weight out.folded ';weigh(;|$)') samples"
	assert_total '[0-9]  +SPIN.*the heavy line' 75
	assert_total '[0-9]  +SPIN.*the light line' 25
	assert_total '    (dec +ecx|jne +0x)' 99
	assert_contains "$output" 'mov     ecx, 0x493e0'
	assert_contains "$output" '<clock@plt>'
}

@test "a line counts a recursive stack once" {
	build_and_record shares
	run -0 "$PROF" annotate descend
	assert_total '[0-9]  +return depth' 100
}

@test "an inlined function is shown with its own instructions, within its host" {
	build_and_record nested
	run -0 "$PROF" annotate step prof.data
	assert_total '[0-9]  +mix\(\); /\* line of step' 100
	assert_contains "$output" 'nested, inlined in spin'
	assert_contains "$output" ' in mix  __asm__'
	[[ $output != *'    ret'* ]]
}

@test "a function without a symbol is annotated by the name that reports show" {
	build_and_record nested -s
	run -0 "$PROF" annotate "$(sort -k2 -n out.folded | tail -n1 | sed 's/.*;//; s/ .*//')"
	assert_total '    (dec +ecx|jne +0x)' 100
	assert_contains "$output" 'has no source lines'
}

@test "an unknown function gets near names" {
	build_and_record nested
	run -1 "$PROF" annotate spinn
	assert_contains "$output" 'did you mean spin?'
}

@test "a program that was built again is refused, with a build id or without, and a copy accepted" {
	for flag in -Wl,--build-id -Wl,--build-id=none; do
		build_and_record nested $flag
		mv nested recorded
		gcc -O0 -g nested.c -o nested $flag
		run -1 "$PROF" annotate spin
		assert_contains "$output" 'is not the file that was recorded'
		[[ ${#lines[@]} -eq 1 ]]
		run -0 "$PROF" annotate --binary recorded spin
		assert_total '    (dec +ecx|jne +0x)' 100
	done
}

@test "source text stays inert, whatever its line ends" {
	sed 's|line of mix|\x1b]0;title\x07 \xff|; s/$/\r/' "$PROGRAMS/names/nested.c" >nested.c
	build_and_record nested
	run -0 "$PROF" annotate mix
	assert_total '[0-9]  +__asm__.* \]0;title  �' 100
	[[ $output != *[$'\e\a\r\t']* ]]
}

@test "a source file that is missing or newer is marked, and --source finds one that has moved" {
	build_and_record nested
	mkdir moved
	mv nested.c moved
	mkfifo nested.c
	run -0 "$PROF" annotate spin
	assert_contains "$output" 'cannot be read: not a regular file'
	touch -d tomorrow moved/nested.c
	run -0 "$PROF" annotate --source moved spin
	assert_contains "$output" 'newer than the program'
	assert_total '[0-9]  +step\(\);' 100
}

@test "folded stacks are refused, since they have no addresses" {
	echo 'app;main;work 3' >in.folded
	run -1 "$PROF" annotate work in.folded
	assert_contains "$output" 'neither lines nor machine code'
}
