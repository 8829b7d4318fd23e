libtools_a_SOURCES += \
	src/journal/admission.c src/journal/admission.h src/journal/alias.c \
	src/journal/alias.h src/journal/blocks.c src/journal/blocks.h \
	src/journal/counters.c src/journal/counters.h src/journal/folder.c \
	src/journal/folder.h src/journal/journal.h src/journal/notes.c \
	src/journal/notes.h src/journal/order.c src/journal/order.h \
	src/journal/packer.c src/journal/packer.h src/journal/packing.c \
	src/journal/packing.h src/journal/reader.c src/journal/reader.h \
	src/journal/stream.c src/journal/stream.h
