libtools_a_SOURCES += \
	src/recorder/drain.c src/recorder/drain.h src/recorder/executable.c \
	src/recorder/executable.h src/recorder/farewell.c src/recorder/farewell.h \
	src/recorder/files.c src/recorder/files.h src/recorder/herald.c \
	src/recorder/herald.h src/recorder/home.c src/recorder/home.h \
	src/recorder/in_flight.c src/recorder/in_flight.h src/recorder/recorder.c \
	src/recorder/recorder.h src/recorder/room.c src/recorder/room.h \
	src/recorder/rounds.c src/recorder/rounds.h src/recorder/scribe.c \
	src/recorder/scribe.h src/recorder/service.c src/recorder/service.h \
	src/recorder/site.c src/recorder/site.h src/recorder/store.c \
	src/recorder/store.h src/recorder/tail.c src/recorder/tail.h \
	src/recorder/untraced.c src/recorder/untraced.h src/recorder/watch.c \
	src/recorder/watch.h
