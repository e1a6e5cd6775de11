libprof_a_SOURCES += \
	unwind/hotspot/blob.c \
	unwind/hotspot/blob.h \
	unwind/hotspot/callers.c \
	unwind/hotspot/callers.h \
	unwind/hotspot/code_cache.c \
	unwind/hotspot/code_cache.h \
	unwind/hotspot/encodings.c \
	unwind/hotspot/encodings.h \
	unwind/hotspot/interpreter.c \
	unwind/hotspot/interpreter.h \
	unwind/hotspot/jvm.c \
	unwind/hotspot/jvm.h \
	unwind/hotspot/layout.c \
	unwind/hotspot/layout.h \
	unwind/hotspot/layout_fields.h \
	unwind/hotspot/memory.c \
	unwind/hotspot/memory.h \
	unwind/hotspot/methods.c \
	unwind/hotspot/methods.h \
	unwind/hotspot/scopes.c \
	unwind/hotspot/scopes.h \
	unwind/hotspot/stepper.c \
	unwind/hotspot/stepper.h \
	unwind/hotspot/stub_names.c \
	unwind/hotspot/stub_names.h \
	unwind/hotspot/tables.c \
	unwind/hotspot/tables.h \
	unwind/hotspot/thread_names.c \
	unwind/hotspot/thread_names.h \
	unwind/hotspot/threads.c \
	unwind/hotspot/threads.h \
	unwind/hotspot/top_frame.c \
	unwind/hotspot/top_frame.h \
	unwind/hotspot/top_interpreter.c \
	unwind/hotspot/top_stub.c \
	unwind/hotspot/walker.c \
	unwind/hotspot/walker.h

unit_tests += tests/unit/hotspot_test
EXTRA_DIST += tests/unit/fake_jvm.h
