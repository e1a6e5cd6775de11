libprof_a_SOURCES += \
	symbols/debug_files.c \
	symbols/debug_files.h \
	symbols/demangle.c \
	symbols/demangle.h \
	symbols/eh_functions.c \
	symbols/eh_functions.h \
	symbols/elf_file.c \
	symbols/elf_file.h \
	symbols/go_find.c \
	symbols/go_layout.h \
	symbols/go_table.c \
	symbols/go_table.h \
	symbols/inlined_names.h \
	symbols/module.c \
	symbols/module.h \
	symbols/module_cache.c \
	symbols/module_cache.h \
	symbols/module_private.h \
	symbols/process_elf.c \
	symbols/process_elf.h \
	symbols/ranges.c \
	symbols/ranges.h \
	symbols/space.c \
	symbols/space.h \
	symbols/symbol_table.c \
	symbols/symbol_table.h
