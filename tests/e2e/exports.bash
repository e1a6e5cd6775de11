# Turns what other tools read from prof's exports back into folded stacks.

# Adds up equal stacks, and sorts them.
refold() {
	perl -ne '/^(.*) (\S+)$/ or die; $sum{$1} += $2;
		END { print "$_ $sum{$_}\n" for keys %sum }' | LC_ALL=C sort
}

# fold_pprof SAMPLE_TYPE FILE...: what go tool pprof finds in the files together.
fold_pprof() {
	local unit=()
	[[ $1 == samples ]] || unit=(-unit=ms)
	go tool pprof "${unit[@]}" -sample_index="$1" -traces "${@:2}" | perl -0777 -ne '
		my (undef, @samples) = split /^-+\+-+\n/m;
		for (@samples) {
			s/^ *\w+:  .*\n//mg;
			s/^ *(\d+)(ms)? +// or die "no value in $_";
			my $value = $1;
			print join(";", reverse map { s/^ +//r } split /\n/), " $value\n";
		}' | refold
}
