# One non-recursive build. Each folder lists its own sources and unit tests in a local.mk.

WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough -Wno-missing-field-initializers
AM_CPPFLAGS = -D_GNU_SOURCE -include config.h $(DEPS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
LDADD = libprof.a $(DEPS_LIBS) -lm $(CMOCKA_LIBS)

bin_PROGRAMS = prof
prof_SOURCES = cli/main.c
prof_LDADD = libprof.a $(DEPS_LIBS) -lm

noinst_LIBRARIES = libprof.a
libprof_a_SOURCES =
unit_tests =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES)
EXTRA_DIST = README.md docs scripts tests/e2e tests/programs tests/unit/unit.h

include base/local.mk
include trace/local.mk
include symbols/local.mk
include symbols/jit/local.mk
include unwind/local.mk
include unwind/hotspot/local.mk
include profile/local.mk
include report/local.mk
include report/viewer/local.mk
include cli/local.mk

# tests/unit/NAME_test is built from tests/unit/NAME_test.c.
if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
endif
TESTS = $(check_PROGRAMS)

unit-tests: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)
list-unit-tests:
	@echo $(check_PROGRAMS)
list-compile-flags:
	@echo -I$(abs_srcdir) -I$(abs_builddir) $(AM_CPPFLAGS) $(AM_CFLAGS)
.PHONY: unit-tests list-unit-tests list-compile-flags
