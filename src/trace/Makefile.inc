libtools_a_SOURCES += \
	src/trace/attributes.h src/trace/classify.c src/trace/classify.h src/trace/definitions.c \
	src/trace/encoding.h src/trace/events.c src/trace/events.h src/trace/loader.h \
	src/trace/local.c src/trace/local.h src/trace/names.c src/trace/names.h \
	src/trace/otf2_errors.c src/trace/otf2_errors.h src/trace/ranks.c src/trace/records.c \
	src/trace/records.h src/trace/regions.c src/trace/trace.c src/trace/trace.h \
	src/trace/window.c src/trace/window.h src/trace/profile.h src/trace/requests.c \
	src/trace/requests.h src/trace/channels.c src/trace/channels.h
