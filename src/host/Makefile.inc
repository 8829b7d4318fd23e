libtools_a_SOURCES += \
	src/host/access.c src/host/access.h src/host/calls.table src/host/family.c src/host/family.h \
	src/host/kernel.c src/host/kernel.h \
	src/host/ledger.c src/host/ledger.h src/host/look.c src/host/look.h src/host/objects.c \
	src/host/objects.h src/host/pace.c src/host/pace.h src/host/perf.c src/host/perf.h \
	src/host/sampler.c src/host/sampler.h src/host/stacks.c src/host/stacks.h src/host/task.c \
	src/host/task.h
include src/host/python/Makefile.inc
