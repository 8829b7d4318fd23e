libtools_a_SOURCES += \
	src/totals/calls.c src/totals/channels.c src/totals/definitions.c \
	src/totals/digest.c src/totals/digest.h src/totals/follower.c \
	src/totals/follower.h src/totals/key_frame.c src/totals/names.c \
	src/totals/records.h src/totals/samples.c src/totals/snapshot.c \
	src/totals/state.h src/totals/transfers.c src/totals/whereabouts.c
