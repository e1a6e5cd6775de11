#!/usr/bin/env bats
# The names of native frames: symbols, lines, inlined calls, and the files that hold them.

load common

NAMES=$PROGRAMS/names
ALL_NAMES=';main;spin;step;mix$'
NO_NAMES=';\[nested\+0x[0-9a-f]+\]$'

# record [OPTION...] -- COMMAND...: writes out.folded, and the summary to the file `said`.
record() {
	"$PROF" record -F 999 -o out.folded "$@" 2>said || fail "$(<said)"
}

# line_of FILE TEXT
line_of() {
	grep -n "$2" "$NAMES/$1" | cut -d: -f1
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# split_off [FLAG...]: makes the stripped ./nested, and nested.debug.
split_off() {
	cp "$(program names/nested "$@")" nested
	objcopy --only-keep-debug nested nested.debug
	strip nested
}

# file_by_build_id DIRECTORY: moves nested.debug to its place there.
file_by_build_id() {
	local id
	id=$(build_id nested)
	mkdir -p "$1/.build-id/${id:0:2}"
	mv nested.debug "$1/.build-id/${id:0:2}/${id:2}.debug"
}

assert_lines_of() {
	local pattern=''
	record --lines --mark -- "$1"
	for function in spin step mix; do
		pattern+=";${function}[^;]*nested.c:$(line_of nested.c "line of $function")(_\\[i\\])?"
	done
	assert_at_least out.folded "$pattern\$" 90
	assert_at_least out.folded ';step[^;]*_\[i\];mix[^;]*_\[i\]$' 90
}

@test "inlined calls and lines come from gcc's DWARF 4 and 5, also after link-time optimization" {
	assert_lines_of "$(program names/nested -gdwarf-4)"
	assert_lines_of "$(program names/nested -gdwarf-5 -flto -gz)"
}

@test "inlined calls and lines come from clang's DWARF 4 and 5, also with lld's layout" {
	need clang ld.lld
	assert_lines_of "$(COMPILER=clang program names/nested -gdwarf-4)"
	assert_lines_of "$(COMPILER=clang program names/nested -gdwarf-5 -fuse-ld=lld)"
}

@test "DWARF that is compressed in any of the three ways is read" {
	for way in zlib-gabi zlib-gnu zstd; do
		objcopy --compress-debug-sections=$way "$(program names/nested)" nested ||
			skip "objcopy lacks $way"
		record -- ./nested
		if grep -q libzstd-dev said; then
			assert_at_least out.folded ';main;spin$' 90
		else
			assert_at_least out.folded "$ALL_NAMES" 90
		fi
	done
}

@test "split DWARF is read from its .dwo file, and a FIFO in its place costs only inlined calls" {
	gcc -O2 -g -gsplit-dwarf -c "$NAMES/nested.c"
	gcc nested.o -o nested
	assert_lines_of ./nested
	rm nested.dwo
	mkfifo nested.dwo
	record -- ./nested
	assert_at_least out.folded ';main;spin$' 90
	assert_contains "$(<said)" '.dwo files are missing'
}

@test "what dwz has moved to a shared file is read from there" {
	need dwz
	cp "$(program names/nested)" nested
	cp nested twin
	dwz -m shared.dwz -M shared.dwz nested twin
	assert_lines_of ./nested
	rm shared.dwz
	record -- ./nested
	assert_at_least out.folded ';main;spin' 90
	assert_contains "$(<said)" 'dwz'
}

@test "a C++ function has one name, inlined or not" {
	need g++ clang++
	for compiler in g++ clang++; do
		$compiler -O2 -g "$NAMES/bank.cpp" -o bank
		record --mark -- ./bank
		for name in 'Book<int>::post' '\(anonymous namespace\)::audit<unsigned long>'; do
			assert_some out.folded ";bank::work;bank::$name\$"
			assert_some out.folded ";bank::work;bank::${name}_\\[i\\]\$"
		done
		grep -o 'bank::work::[^;]*operator()[^ ]*' out.folded | sort -u >lambdas
		[[ $(wc -l <lambdas) -eq 2 && $(sed 's/_\[i\]$//' lambdas | uniq | wc -l) -eq 1 ]]
	done
}

@test "a Rust function has one name without a hash, inlined or not" {
	need rustc
	rustc -O -g "$NAMES/bank.rs" -o bank
	record --mark -- ./bank
	assert_some out.folded ';bank::work;<?bank::ledger::Book>?::post(;|$)'
	assert_some out.folded ';bank::work;<?bank::ledger::Book>?::post_\[i\]'
	assert_none out.folded '::h[0-9a-f]{16}|;_R|;_Z'
}

@test "a stripped Go program has names, lines and inlined calls, also as a PIE" {
	need go
	local post mix
	post=$(line_of book.go 'line of post') mix=$(line_of book.go 'line of mix')
	for mode in exe pie; do
		GOCACHE=$BATS_RUN_TMPDIR/go go build -buildmode=$mode -ldflags='-s -w' -o book \
			"$NAMES/book.go"
		record --lines -- ./book
		assert_at_least out.folded \
			";main\\.\\(\\*Book\\)\\.post[^;]*book.go:$post\\b[^;]*;main\\.mix[^;]*book.go:$mix\\b" 80
	done
}

# A stub is one jump, and in some runs the processor never stops at it.
catches_stub() {
	record -- "$1"
	assert_none out.folded ';main;\[stubs\+|\[jit\]' || exit
	grep -q ';main;labs@plt ' out.folded
}

@test "PLT stubs and the vdso are named" {
	for flags in -Wl,-z,lazy '-fcf-protection -Wl,-z,ibtplt'; do
		# shellcheck disable=SC2086 # several flags
		wait_until catches_stub "$(program names/stubs -fno-builtin $flags)"
		assert_some out.folded ';main;clock_gettime;(__vdso_clock_gettime|\[vdso\+0x)'
	done
}

@test "a function without a symbol is one frame, at its start" {
	local start
	start=$(nm "$(program names/nested)" | awk '$3 == "spin" { sub(/^0+/, "", $1); print $1 }')
	split_off
	record -- ./nested
	assert_at_least out.folded ";\\[nested\\+0x$start\\]\$" 90
}

@test "a debug file is found by its build id" {
	split_off -Wl,--build-id
	file_by_build_id debug
	PROF_DEBUG_PATH=/nowhere:$PWD/debug record -- ./nested
	assert_at_least out.folded "$ALL_NAMES" 90
}

@test "a debug file is found by its link, unless its build id or CRC is another build's" {
	for flag in -Wl,--build-id -Wl,--build-id=none; do
		split_off $flag
		objcopy --add-gnu-debuglink=nested.debug nested
		mkdir -p .debug
		mv nested.debug .debug
		record -- ./nested
		assert_at_least out.folded "$ALL_NAMES" 90
		objcopy --only-keep-debug "$(program names/nested $flag -O1)" .debug/nested.debug
		record -- ./nested
		assert_at_least out.folded "$NO_NAMES" 90
		assert_contains "$(<said)" 'another build'
	done
}

@test "a debug file is looked for in the target's root, and no symlink leads out of that" {
	need_root
	split_off -static
	objcopy --add-gnu-debuglink=nested.debug nested
	mkdir jail
	cp nested jail
	ln -s "$PWD/nested.debug" jail/nested.debug
	record -- chroot jail /nested
	assert_at_least out.folded "$NO_NAMES" 85
	file_by_build_id jail/usr/lib/debug
	record -- chroot jail /nested
	assert_at_least out.folded "$ALL_NAMES" 85
}

@test "MiniDebugInfo names the functions of a stripped program" {
	need xz
	split_off
	strip --strip-debug nested.debug
	xz nested.debug
	objcopy --add-section .gnu_debugdata=nested.debug.xz nested
	record -- ./nested
	! grep -q liblzma-dev said || skip "prof was built without liblzma"
	assert_at_least out.folded ';main;spin$' 90
}

# serve DIRECTORY: a web server for its files, or with "-", one that never answers. Sets URL.
serve() {
	# shellcheck disable=SC2016 # Perl's variables
	start perl -MIO::Socket::INET -e '
		my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 16) or die;
		open my $port, ">", "port"; print $port $server->sockport; close $port;
		sleep if $ARGV[0] eq "-";
		while (my $client = $server->accept) {
			my ($path) = <$client> =~ m{^GET (/buildid/\w+/debuginfo) };
			1 while <$client> =~ /\S/;
			open my $file, "<", "$ARGV[0]$path";
			read $file, my $body, 1e8;
			print $client "HTTP/1.0 ", $body ? 200 : 404, " -\r\nContent-Length: ",
				0 + length $body, "\r\n\r\n", $body;
		}' -- "$1"
	wait_until test -s port
	URL=http://127.0.0.1:$(<port)
	export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
}

@test "debuginfod is asked when DEBUGINFOD_URLS is set, and only then" {
	split_off -Wl,--build-id
	mkdir -p "files/buildid/$(build_id nested)"
	mv nested.debug "files/buildid/$(build_id nested)/debuginfo"
	serve files
	record -- ./nested
	assert_at_least out.folded "$NO_NAMES" 90
	[[ ! -e cache ]]
	DEBUGINFOD_URLS=$URL record -- ./nested
	! grep -q 'DEBUGINFOD_URLS is ignored' said || skip "libdebuginfod is missing"
	assert_at_least out.folded "$ALL_NAMES" 90
}

@test "a debuginfod server that never answers costs no samples, and is given up" {
	split_off -Wl,--build-id
	serve -
	DEBUGINFOD_URLS=$URL record -- ./nested
	! grep -q 'DEBUGINFOD_URLS is ignored' said || skip "libdebuginfod is missing"
	assert_at_least out.folded "$NO_NAMES" 90
	assert_contains "$(<said)" 'too slow'
}

@test "a library that is loaded where another was has its own names" {
	record -- "$(program names/loader)" each "$(program names/plugin -shared -fPIC -DWORK=first)" \
		"$(program names/plugin -shared -fPIC -DWORK=other)" >addresses
	[[ $(sort -u addresses | wc -l) -eq 1 ]] || skip "the address was not reused"
	assert_share out.folded ';main;run;first$' 50 15
	assert_share out.folded ';main;run;other$' 50 15
}

# attach_after_upgrade [PREFIX...]: profiles a process whose library has been replaced.
attach_after_upgrade() {
	cp "$(program names/plugin -shared -fPIC -DWORK=first)" plugin.so
	cp "$(program names/loader)" loader
	start "$@" ./loader keep ./plugin.so >address
	wait_until test -s address
	cp "$(program names/plugin -shared -fPIC -DWORK=other)" new.so
	mv new.so plugin.so
	"$@" "$PROF" attach -q -F 999 -d 1 -o out.folded "$PID"
}

@test "root reads a library that was upgraded from the old file" {
	need_root
	attach_after_upgrade
	assert_at_least out.folded ';main;run;first$' 90
}

@test "an ordinary user gets whole stacks and exported names from a library that was upgraded" {
	[[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [123] ]] || skip "Yama forbids it"
	use_ordinary_user
	attach_after_upgrade "${AS_USER[@]}"
	assert_at_least out.folded '^loader;_start;.*;main;run;\[plugin.so\+0x[0-9a-f]+\]$' 90
}

@test "a program whose section headers are cut off keeps its stacks and its libraries' names" {
	cp "$(program names/nested)" nested
	truncate -s -1500 nested
	record -- ./nested
	assert_at_least out.folded ";__libc_start_main;.*$NO_NAMES" 90
	assert_contains "$(<said)" 'nested is damaged'
}

@test "damaged DWARF costs only lines and inlined calls" {
	head -c 4000 /dev/zero | tr '\0' '\376' >garbage
	objcopy --update-section .debug_info=garbage "$(program names/nested)" nested
	record -- ./nested
	assert_at_least out.folded ';main;spin$' 90
	assert_contains "$(<said)" 'debug information'
}
