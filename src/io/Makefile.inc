lib_gpuwrap_libgpuwrap_so_SOURCES += \
	src/io/descriptors.c src/io/internal.h src/io/io.h src/io/places.c src/io/posix.c \
	src/io/rows.c src/io/stdio.c
