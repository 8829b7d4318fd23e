libtools_a_SOURCES += \
	src/live/namer.c src/live/namer.h src/live/nodes.c \
	src/live/nodes.h src/live/notice.c src/live/overview.c \
	src/live/overview.h src/live/suspect.c
