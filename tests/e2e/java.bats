#!/usr/bin/env bats
# Java frames of real JVMs, which get no flag from prof unless it starts them itself.
# shellcheck disable=SC2016 # Java names have dollar signs

load common
load java

MAIN=';JavaMain;.*;JavaCalls::call_helper;'
CUT='\[truncated\]|\[lost native frames\]'
WORK=(calls megamorphic intrinsics garbage exceptions handles)

# Prints the stacks in which a method of Steady has another caller than its name says.
wrong_callers() {
	perl -ne 'next if /\[truncated\]/;
		my $caller = "";
		for my $method (/;Steady(?:\$\w+)?\.(\w+)/g) {
			my $right = $method =~ /(.+)_/ ? $1 : {main => "", work => "main"}->{$method} // "work";
			my $recurses = $caller eq $method && $method =~ /fibonacci$|descend$/;
			print and last unless $caller eq $right || $recurses;
			$caller = $method;
		}' "$1"
}

# steady FLAG...: attaches to a JVM that does all kinds of work.
steady() {
	start_java "$@" Steady "${WORK[@]}"
	"$PROF" attach -q -F 999 -d 1.5 --threads -o all.folded "$PID"
	end_started
	only all.folded '^java;main;' >main.folded
	assert_at_least all.folded "^(?!.*($CUT))" 99.5
	assert_at_least main.folded "$MAIN"'Steady\.main\b' 99.5
	assert_some main.folded 'Steady\.calls_fibonacci'
	[[ -z $(wrong_callers main.folded) ]] || fail "with $*: $(wrong_callers main.folded)"
}

every_collector() {
	use_jdk "$1"
	steady -XX:+UseG1GC
	[[ -z ${PROF_SANITIZED:-} ]] || return 0
	steady -XX:+UseSerialGC
	steady -XX:+UseParallelGC -XX:-Inline
	(($1 == 8)) || steady -XX:+UnlockExperimentalVMOptions -XX:+UseZGC
	steady -Xint
}

compiles() {
	not_sanitized
	use_jdk "$1"
	"${JAVA[@]}" Sources 300
	start_program "$JDK/bin/javac" ./Unit*.java
	"$PROF" attach -q -F 499 -d 6 -o all.folded "$PID"
	only all.folded 'com\.sun\.tools\.javac\.' >javac.folded
	assert_at_least javac.folded "$MAIN"'com\.sun\.tools\.javac\.Main\.main' 99.5
	assert_at_least all.folded "^(?!.*($CUT|\[jit\]))" 99.5
}

# Both print "THREAD METHOD:LINE" for each Java frame of a blocked thread, innermost first.
frames_of_thread_dump() {
	perl -ne '$thread = $1 if /^"([^"]*)"/;
		my ($method, $place) = /^\tat (.*)\((.*)\)$/ or next;
		$method =~ s{(\$\d+)?/\w+\.}{.};
		print "$thread $method:", $place =~ /:(\d+)$/, "\n" if $thread =~ /^blocked-/' "$1" |
		sort -s -k1,1
}

frames_of_folded() {
	perl -ne 's/ \d+$//;
		my (undef, $thread, @frames) = split /;/;
		next if $thread !~ /^blocked-/ || $seen{$_}++;
		for (reverse @frames) {
			print "$thread $1:", /\.java:(\d+)/, "\n" if /^((?:java|jdk|sun|Blocked)[.\$]\S+)/;
		}' "$1" | sort -s -k1,1
}

blocked_threads() {
	use_jdk "$1"
	start_java -Xbatch Blocked
	"$PROF" attach -q -e wall -d 300ms -o prof.data "$PID"
	kill -QUIT "$PID"
	wait_until grep -q '^JNI global ref' java.out
	"$PROF" report --threads --lines -o lines.folded prof.data
	frames_of_thread_dump java.out >expected
	(($(cut -d' ' -f1 expected | uniq | wc -l) == 7)) || fail "$(cat java.out)"
	frames_of_folded lines.folded | diff expected -
	assert_none lines.folded "$CUT"

	"$PROF" report --threads --mark -o marked.folded prof.data
	assert_some marked.folded '^java;blocked-in-sleep-with-a-long-name;.*Blocked\.inner_\[i\]'
	assert_some marked.folded ';java\.lang\.Thread\.run.*;Blocked\.outer_\[j\]'
	assert_some marked.folded 'Blocked\.lambda.*;InstanceKlass::initialize_impl;.*Initializer\.<clinit>'
	assert_some marked.folded '^java;mäin-主-😀;.*;Blocked\.main'
}

unloaded_classes() {
	use_jdk "$1"
	run -0 "$PROF" record -q -o all.folded -- "${JAVA[@]}" Unloader 20 100
	((output >= 15)) || fail "only $output classes were unloaded"
	only all.folded ';Unloader\.descend.*;Work\d+\.' >work.folded
	perl -ne 'my $number = sprintf "%03d", -1 + (() = /;Unloader\.descend/g);
		print if /;Work(?!$number)/' work.folded >wrong.folded
	[[ ! -s wrong.folded ]] || fail "$(cat wrong.folded)"
	for number in 000 007 019; do
		assert_share work.folded "Work$number" 5
	done
}

brief_jvms() {
	not_sanitized
	use_jdk "$1"
	"$PROF" record -q --pids -o all.folded -- bash -c '
		for i in 1 2 3 4 5 6; do "$@" Chain 0.5; done
		exec 4< <(exec "$@" Steady calls)
		read -r _ <&4 && kill -KILL $!' - "${JAVA[@]}"
	only all.folded "$MAIN"'(Chain|Steady)\.main' >named.folded
	(($(cut -d';' -f1 named.folded | sort -u | wc -l) == 7)) || fail "$(cat named.folded)"
	assert_some named.folded 'Steady\.calls_fibonacci'
	assert_at_least all.folded "^(?!.*($CUT|\[jit\]))" 98
}

through_jni() {
	use_jdk "$1"
	"$PROF" record -q -o all.folded -- "${JAVA[@]}" Callback "$(program java/callback -shared -fPIC)" 1
	only all.folded ';churn ' >churn.folded
	assert_at_least churn.folded "^java;[^[]*$MAIN"'Callback\.main;Callback\.outward;Java_Callback_outward;call_java;jni_CallStaticVoidMethod;.*;Callback\.inward;Callback\.burn;Java_Callback_burn;churn$' 99.5
}

virtual_threads() {
	use_jdk "$1"
	"$JDK/bin/javac" -d . "$PROGRAMS/java/recent/Virtual.java"
	run -0 "$PROF" record -o all.folded -- "$JDK/bin/java" -cp . Virtual 1.5
	assert_contains "$output" "stacks of virtual threads are [truncated]"
	only all.folded 'Virtual\.fresh' >fresh.folded
	assert_at_least fresh.folded '^java;[^[]*ForkJoinWorkerThread\.run;.*Continuation\.enterSpecial;.*Virtual\.fresh' 99
	only all.folded 'Virtual\.spin' | only - '^(?!.*Virtual\.fresh)' >resumed.folded
	assert_at_least resumed.folded '^java;\[truncated\];.*Virtual\.resumed;Virtual\.spin' 99
}

@test "JDK 8: stacks are whole and right with every collector, and with -Xint" { every_collector 8; }
@test "JDK 11: stacks are whole and right with every collector, and with -Xint" { every_collector 11; }
@test "JDK 17: stacks are whole and right with every collector, and with -Xint" { every_collector 17; }
@test "JDK 21: stacks are whole and right with every collector, and with -Xint" { every_collector 21; }
@test "JDK 25: stacks are whole and right with every collector, and with -Xint" { every_collector 25; }

@test "JDK 8: javac's stacks reach main" { compiles 8; }
@test "JDK 11: javac's stacks reach main" { compiles 11; }
@test "JDK 17: javac's stacks reach main" { compiles 17; }
@test "JDK 21: javac's stacks reach main" { compiles 21; }
@test "JDK 25: javac's stacks reach main" { compiles 25; }

@test "JDK 8: blocked threads are as in the JVM's thread dump" { blocked_threads 8; }
@test "JDK 11: blocked threads are as in the JVM's thread dump" { blocked_threads 11; }
@test "JDK 17: blocked threads are as in the JVM's thread dump" { blocked_threads 17; }
@test "JDK 21: blocked threads are as in the JVM's thread dump" { blocked_threads 21; }
@test "JDK 25: blocked threads are as in the JVM's thread dump" { blocked_threads 25; }

@test "JDK 8: a class that takes an unloaded one's place gets its own time" { unloaded_classes 8; }
@test "JDK 11: a class that takes an unloaded one's place gets its own time" { unloaded_classes 11; }
@test "JDK 17: a class that takes an unloaded one's place gets its own time" { unloaded_classes 17; }
@test "JDK 21: a class that takes an unloaded one's place gets its own time" { unloaded_classes 21; }
@test "JDK 25: a class that takes an unloaded one's place gets its own time" { unloaded_classes 25; }

@test "JDK 8: brief JVMs and a killed one are all named" { brief_jvms 8; }
@test "JDK 11: brief JVMs and a killed one are all named" { brief_jvms 11; }
@test "JDK 17: brief JVMs and a killed one are all named" { brief_jvms 17; }
@test "JDK 21: brief JVMs and a killed one are all named" { brief_jvms 21; }
@test "JDK 25: brief JVMs and a killed one are all named" { brief_jvms 25; }

@test "JDK 8: one stack passes through Java, C and Java again" { through_jni 8; }
@test "JDK 11: one stack passes through Java, C and Java again" { through_jni 11; }
@test "JDK 17: one stack passes through Java, C and Java again" { through_jni 17; }
@test "JDK 21: one stack passes through Java, C and Java again" { through_jni 21; }
@test "JDK 25: one stack passes through Java, C and Java again" { through_jni 25; }

@test "JDK 21: a virtual thread is cut where its frames are frozen" { virtual_threads 21; }
@test "JDK 25: a virtual thread is cut where its frames are frozen" { virtual_threads 25; }

@test "JDK 25: one stack passes through a foreign function and its upcall" {
	use_jdk 25
	"$JDK/bin/javac" -d . "$PROGRAMS/java/recent/Foreign.java"
	"$PROF" record -q -o all.folded -- "$JDK/bin/java" --enable-native-access=ALL-UNNAMED -cp . Foreign 1
	only all.folded 'Foreign\.compare' >compare.folded
	assert_at_least compare.folded "^java;[^[]*$MAIN"'Foreign\.main;.*;downcall stub;.*qsort.*;upcall stub;.*Foreign\.compare' 99
	assert_none compare.folded 'upcall stub.*upcall stub'
}

@test "record splits time among inlined methods, and --skip-frames counts them" {
	use_jdk 17
	run -0 "$PROF" record -o prof.data -- "${JAVA[@]}" -XX:+UseSerialGC Chain 2
	[[ $output != *DebugNonSafepoints* ]] || fail "$output"
	"$PROF" report --focus 'Chain\.main' -o chain.folded prof.data
	assert_share chain.folded 'Chain\.main;Chain\.outer;Chain\.middle;Chain\.inner$' 75 4
	assert_share chain.folded 'Chain\.main;Chain\.outer;Chain\.side$' 25 4
	"$PROF" report --focus 'Chain\.main' --skip-frames 1 -o skipped.folded prof.data
	assert_share skipped.folded 'Chain\.outer;Chain\.middle$' 75 4
}

@test "the summary names the flag that makes inlined leaves exact" {
	use_jdk 17
	start_java Steady calls
	run -0 "$PROF" attach -d 1 -o all.folded "$PID"
	assert_contains "$output" "-XX:+DebugNonSafepoints"
}

@test "lambdas, hidden classes and stubs have names that last from run to run" {
	use_jdk 17
	start_java -XX:-Inline Steady handles megamorphic intrinsics
	"$PROF" attach -q -F 999 -d 1.5 -o all.folded "$PID"
	assert_some all.folded 'Steady\.handles;Steady\$\$Lambda\.applyAsLong;Steady\.handles_lambda'
	assert_some all.folded 'Steady\.handles;java\.lang\.invoke\.\w+\$\w+\.invokeExact_MT'
	assert_some all.folded 'Steady\.megamorphic;vtable stub$'
	assert_some all.folded 'Steady\.intrinsics_checksum;.*;(updateBytesCRC32|StubRoutines)$'
	assert_none all.folded '(Lambda|\$MH)[$+/]+\d|;(Interpreter|call_stub)\b'
}

@test "dump shows Java frames and full thread names at the first look" {
	use_jdk 17
	start_java Blocked
	run -0 "$PROF" dump "$PID"
	assert_contains "$output" blocked-in-sleep-with-a-long-name
	assert_contains "$output" "Blocked.java:$(grep -n 'void middle' "$PROGRAMS/java/Blocked.java" | cut -d: -f1)"
	(($(grep -c 'Blocked\.middle' <<<"$output") == 7)) || fail "$output"
}

@test "Java frames survive native code that cannot be unwound, and the gap is shown" {
	use_jdk 17
	"$PROF" record -q -o all.folded -- "${JAVA[@]}" Callback \
		"$(program java/callback -shared -fPIC -DHIDE_CALLERS)" 1
	only all.folded ';churn ' >churn.folded
	assert_at_least churn.folded "$MAIN"'Callback\.main;.*;Callback\.burn;\[lost native frames\];churn$' 98
}

@test "thread names are read under each layout of objects" {
	not_sanitized
	for layout in "8 -XX:-UseCompressedOops" "17 -XX:+UseZGC" "21 -XX:+UseZGC" \
		"21 -XX:+UseZGC -XX:+ZGenerational" "21 -XX:-UseCompressedClassPointers" \
		"25 -XX:+UseZGC" "25 -XX:+UseCompactObjectHeaders" "25 -Xmx8g"; do
		read -ra words <<<"$layout"
		use_jdk "${words[0]}"
		start_java "${words[@]:1}" Blocked
		run -0 "$PROF" dump "$PID"
		[[ $output == *mäin-主-😀* && $output == *-with-a-long-name* ]] || fail "$layout: $output"
		end_started
	done
}

@test "a JVM in another pid namespace has its frames and thread names" {
	use_jdk 17
	unshare --pid --fork true || skip "cannot make a pid namespace"
	"$PROF" record -q --threads -o all.folded -- unshare --pid --fork "${JAVA[@]}" Chain 1
	only all.folded 'Chain\.main' >chain.folded
	assert_at_least chain.folded "^java;main;[^[]*$MAIN"'Chain\.main' 99
}

@test "a JVM whose tables are not understood is named from its perf map, and the summary says so" {
	use_jdk 17
	cp -rs "$(dirname "$(readlink -f "$JDK/bin/java")")/.." jdk
	cp --remove-destination "$JDK/bin/java" jdk/bin/java
	perl -0777 -i -pe 's/_orig_pc_offset\0/_orig_pc_OFFSET\0/g' jdk/lib/server/libjvm.so
	cp --remove-destination "$(readlink -f jdk/lib/libjli.so)" jdk/lib/libjli.so
	run -0 "$PROF" record -o all.folded -- sh -c 'echo $$ >pid; exec "$@"' - jdk/bin/java "${JAVA[@]:1}" \
		-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Chain 1
	rm -f "/tmp/perf-$(<pid).map"
	assert_contains "$output" "they lack nmethod::_orig_pc_offset"
	assert_at_least all.folded 'Chain\.' 50
}
