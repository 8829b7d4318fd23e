libtools_a_SOURCES += \
	src/host/python/chain.c src/host/python/code.c src/host/python/internal.h \
	src/host/python/interpreter.c src/host/python/join.c src/host/python/layouts.table \
	src/host/python/python.h
