# Reads "title, variant, value" lines, and prints each title's variants in the order they came.

function sort_values(key,    i, j, value) {
	for (i = 1; i <= count[key]; i++) {
		value = values[key, i]
		for (j = i - 1; j > 0 && sorted[j] > value; j--)
			sorted[j + 1] = sorted[j]
		sorted[j + 1] = value
	}
}

function short(value) {
	return sprintf(value >= 100 ? "%.0f" : "%.3g", value)
}

{
	if (!($1 in variant_count))
		titles[++title_count] = $1
	if (!(($1, $2) in count))
		variants[$1, ++variant_count[$1]] = $2
	values[$1, $2, ++count[$1, $2]] = $3 + 0
}

END {
	for (t = 1; t <= title_count; t++) {
		print "\n" titles[t]
		for (v = 1; v <= variant_count[titles[t]]; v++) {
			key = titles[t] SUBSEP variants[titles[t], v]
			sort_values(key)
			n = count[key]
			median = (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
			if (v == 1)
				reference = median
			printf "  %-18s %9s  %-22s %s\n", variants[titles[t], v], short(median),
				"(" short(sorted[1]) " to " short(sorted[n]) ")",
				(v > 1 && reference > 0 ? sprintf("x %.3f", median / reference) : "")
		}
	}
}
