libtools_a_SOURCES += \
	src/trace/attributes.h src/trace/channels.c src/trace/channels.h src/trace/classify.c \
	src/trace/classify.h src/trace/encoding.h src/trace/events.h src/trace/files.h src/trace/frames.c \
	src/trace/interleave.c \
	src/trace/interleave.h src/trace/lookahead.c src/trace/lookahead.h src/trace/otf2_errors.c \
	src/trace/otf2_errors.h src/trace/profile.h src/trace/reader/anchor.c \
	src/trace/reader/chunks.c src/trace/reader/chunks.h src/trace/reader/decoder.c \
	src/trace/reader/definitions.c src/trace/reader/internals.h src/trace/reader/labels.c \
	src/trace/reader/loader.h src/trace/reader/mappings.c src/trace/reader/mappings.h \
	src/trace/reader/ranks.c src/trace/reader/regions.c src/trace/requests.c \
	src/trace/requests.h src/trace/samples.c src/trace/samples.h \
	src/trace/trace.h src/trace/window.c src/trace/window.h
