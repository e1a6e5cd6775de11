libprof_a_SOURCES +=
