libtools_a_SOURCES += \
	src/archive/convert.h src/archive/footprint.c src/archive/footprint.h src/archive/merge.h \
	src/archive/otf2.c src/archive/otf2.h src/archive/pack.h src/archive/part.c src/archive/part.h \
	src/archive/seal.c src/archive/seal.h \
	src/archive/spool.c src/archive/spool.h

include src/archive/convert/Makefile.inc
include src/archive/merge/Makefile.inc
