libtools_a_SOURCES += \
	src/clock/exchange.c src/clock/exchange.h src/clock/fit.c src/clock/fit.h src/clock/packet.h \
	src/clock/port.c src/clock/port.h src/clock/sync.c src/clock/sync.h src/clock/tighten.c \
	src/clock/tighten.h src/clock/tree.c src/clock/tree.h
libc_only_sources += src/clock/source.c src/clock/source.h
