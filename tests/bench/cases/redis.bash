# A real service under load, and how far a sample slides to the next system call.

start_redis() {
	start_target redis-server --port 0 --unixsocket "$WORK/redis" --save '' --loglevel warning >>log
	until redis-cli -s redis ping &>/dev/null; do sleep 0.05; done
}

# Prints requests per second and the p99 latency in ms.
load_redis() {
	redis-benchmark -s redis -t set -n "$1" -c 20 --csv | tail -n 1 | tr -d '"' |
		awk -F, '{ print $2, $7 }'
}

# watch_target VARIANT HZ: samples TARGET in the background until end_watch.
watch_target() {
	rm -f watch.data
	case $1 in
	alone) touch watch.data && exec sleep 1000 ;;
	prof) exec "$PROF" attach -q -F "$2" -o out.folded -o watch.data "$TARGET" ;;
	prof-perf) exec "$PROF" attach -q --engine perf -F "$2" -o out.folded -o watch.data "$TARGET" ;;
	perf) exec perf record -q -N -e task-clock -F "$2" --call-graph dwarf -o watch.data -p "$TARGET" ;;
	esac &
	WATCHER=$!
	sleep 0.5
}

end_watch() {
	kill "$WATCHER"
	wait "$WATCHER" 2>/dev/null || true
}

bench_redis() {
	have redis-server || return 0
	local variant rate latency
	start_redis
	for variant in $(installed alone prof prof-perf perf); do
		(watch_target "$variant" 99 && load_redis 500000 >result && end_watch)
		read -r rate latency <result
		figure "redis-server's throughput, 99 Hz (requests/s)" "$variant" "$rate"
		figure "redis-server's p99 latency, 99 Hz (ms)" "$variant" "$latency"
	done
	end_target
}

bench_redis_loss() {
	have redis-server || return 0
	local load
	program alternate
	start_redis
	redis-benchmark -s redis -t incr -n 100000000 -c 20 -q >/dev/null &
	load=$!
	watch_target prof 99
	figure "redis-server's throughput lost, 99 Hz, in alternating windows (%)" prof \
		"$(./alternate redis 100 "$(pgrep -P "$WATCHER")" | field lost_percent)"
	end_watch
	kill "$load"
	end_target
}

# leaf_share VARIANT PERF-DATA PATTERN: the percentage of samples whose innermost user frame matches.
leaf_share() {
	if [[ $1 == perf ]]; then
		perf script -i "$2" -F ip,sym --no-inline 2>>log |
			awk '!NF { seen = 0 } NF && $1 !~ /^ffff/ && !seen++ { print ";" $2, 1 }'
	else
		cat out.folded
	fi | awk -v leaf="[;_]($3)(@[^;]*)? [0-9]+$" '
		{ all += $NF } $0 ~ leaf { part += $NF } END { print 100 * part / all }'
}

bench_slide() {
	local gap variant
	program rhythm
	for gap in 2 20 200; do
		for variant in $(installed perf prof prof-perf); do
			sampler "$variant" 999
			"${UNDER[@]}" ./rhythm 2 "$gap" >>log
			figure "share of a system call made every $gap us (%)" "$variant" \
				"$(leaf_share "$variant" perf.data syscall)"
		done
	done
	have redis-server || return 0
	start_redis
	for variant in $(installed perf prof prof-perf); do
		(watch_target "$variant" 999 && load_redis 300000 >>log && end_watch)
		figure "share of read, write and epoll_wait in redis-server (%)" "$variant" \
			"$(leaf_share "$variant" watch.data 'read|write|epoll_wait')"
	done
	end_target
}
