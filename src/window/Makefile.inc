libtools_a_SOURCES += \
	src/window/cut.c src/window/cut.h src/window/edges.c \
	src/window/edges.h src/window/ends.c src/window/ends.h \
	src/window/passes.c src/window/passes.h
