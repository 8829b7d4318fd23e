lib_gpuwrap_libgpuwrap_so_SOURCES += \
	src/openmp/gomp.c src/openmp/ompt.c src/openmp/target.c src/openmp/visits.c src/openmp/visits.h
