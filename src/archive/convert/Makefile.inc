libtools_a_SOURCES += \
	src/archive/convert/accounts.c src/archive/convert/convert.c src/archive/convert/converter.h \
	src/archive/convert/counters.h src/archive/convert/csv.c src/archive/convert/csv.h \
	src/archive/convert/definitions.c src/archive/convert/derived.c src/archive/convert/events.c \
	src/archive/convert/events.h src/archive/convert/gpu.c src/archive/convert/join.c \
	src/archive/convert/links.c src/archive/convert/markers.c src/archive/convert/messages.c \
	src/archive/convert/polls.c src/archive/convert/rocprofv3.c src/archive/convert/samples.c \
	src/archive/convert/series.c src/archive/convert/stacks.c src/archive/convert/threads.c \
	src/archive/convert/timeline.c src/archive/convert/tracks.c src/archive/convert/unfinished.c
