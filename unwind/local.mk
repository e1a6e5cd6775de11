libprof_a_SOURCES += \
	unwind/cfi.c \
	unwind/cfi.h \
	unwind/expression.c \
	unwind/expression.h \
	unwind/plan.c \
	unwind/plan.h \
	unwind/rule.c \
	unwind/rule.h \
	unwind/unwinder.c \
	unwind/unwinder.h \
	unwind/walk.h
