libtools_a_SOURCES += \
	src/symbols/lines.c src/symbols/lines.h src/symbols/names.c src/symbols/names.h \
	src/symbols/script.c src/symbols/script.h \
	src/symbols/code.c src/symbols/code.h src/symbols/modules.c src/symbols/modules.h \
	src/symbols/stack_tree.c src/symbols/stack_tree.h \
	src/symbols/unwind.c src/symbols/unwind.h
