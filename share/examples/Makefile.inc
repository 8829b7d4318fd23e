examplesdir = $(pkgdatadir)/examples
dist_examples_DATA = share/examples/README.md share/examples/stencil.c share/examples/slab.h \
	share/examples/slab.hip

if HAVE_EXAMPLE
check_DATA += share/examples/stencil
CLEANFILES += share/examples/stencil share/examples/slab.o
share/examples/slab.o: share/examples/slab.h
share/examples/stencil: share/examples/stencil.c share/examples/slab.h share/examples/slab.o
	$(AM_V_CCLD)$(EXAMPLE_MPICC) -std=c11 $(WARNINGS) $(CFLAGS) -o $@ \
		$(srcdir)/share/examples/stencil.c share/examples/slab.o $(HIP_LIBS)
TIDY_FLAGS += $(filter -I%,$(shell $(EXAMPLE_MPICC) -show))
endif
