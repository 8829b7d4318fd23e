private_PROGRAMS += lib/gpuwrap/libgpuwrap.so
lib_gpuwrap_libgpuwrap_so_SOURCES = \
	src/probe/cpu_counters.c src/probe/define.c src/probe/dladdr.c src/probe/exec.c \
	src/probe/exit.c src/probe/frame_rule.c src/probe/frame_rule.h src/probe/path.c src/probe/path.h \
	src/probe/jump.c src/probe/lane.c \
	src/probe/filter.c src/probe/gpu.c src/probe/gpu.h src/probe/handles.c src/probe/handles.h \
	src/probe/internal.h src/probe/launcher.c src/probe/library.c src/probe/library.h \
	src/probe/lookup.c src/probe/marker.c src/probe/marker.h src/probe/module.c \
	src/probe/module.h src/probe/module_edit.c src/probe/period.c src/probe/poll.h \
	src/probe/probe.h src/probe/process.c src/probe/ring.c src/probe/ptracer.c src/probe/ptracer.h \
	src/probe/sandbox.c \
	src/probe/sandbox.h src/probe/sanitizer.c src/probe/site.c src/probe/stub.c src/probe/stub.h \
	src/probe/tally.c src/probe/tally.h src/probe/thread.c
nodist_lib_gpuwrap_libgpuwrap_so_SOURCES =
lib_gpuwrap_libgpuwrap_so_CFLAGS = $(IN_PROGRAM_COMPILE)
lib_gpuwrap_libgpuwrap_so_LDFLAGS = $(IN_PROGRAM_LINK) -Wl,--as-needed -Wl,-z,defs -Wl,-z,now
lib_gpuwrap_libgpuwrap_so_LDADD = -ldl
lib_gpuwrap_libgpuwrap_so_LINK = $(PYTHON) $(srcdir)/src/probe/loosen-imports.py $@ \
	$(CCLD) $(lib_gpuwrap_libgpuwrap_so_CFLAGS) $(CFLAGS) $(lib_gpuwrap_libgpuwrap_so_LDFLAGS) \
	$(filter-out %pack-relative-relocs,$(LDFLAGS))
EXTRA_lib_gpuwrap_libgpuwrap_so_DEPENDENCIES = src/probe/loosen-imports.py
EXTRA_DIST += src/probe/loosen-imports.py
