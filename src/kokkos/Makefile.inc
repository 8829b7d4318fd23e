private_PROGRAMS += lib/gpuwrap/gpuwrap-kokkos.so
lib_gpuwrap_gpuwrap_kokkos_so_SOURCES = src/kokkos/callbacks.c src/kokkos/callbacks.h \
	src/kokkos/events.c src/kokkos/events.h src/kokkos/search.c src/kokkos/tool.c
lib_gpuwrap_gpuwrap_kokkos_so_CFLAGS = $(IN_PROGRAM_COMPILE)
lib_gpuwrap_gpuwrap_kokkos_so_LDFLAGS = $(IN_PROGRAM_LINK)
lib_gpuwrap_gpuwrap_kokkos_so_LDADD = -ldl

lib_gpuwrap_libgpuwrap_so_SOURCES += \
	src/kokkos/probe/kokkos.h src/kokkos/probe/linked.c src/kokkos/probe/shared.c
