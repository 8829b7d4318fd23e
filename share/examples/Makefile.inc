examplesdir = $(pkgdatadir)/examples
dist_examples_DATA = share/examples/README.md share/examples/stencil.c share/examples/slab.h \
	share/examples/slab.hip share/examples/gpu.h

if HAVE_EXAMPLE
check_DATA += share/examples/stencil
CLEANFILES += share/examples/stencil share/examples/slab.o
share/examples/slab.o: share/examples/slab.h
share/examples/stencil: share/examples/stencil.c share/examples/slab.h share/examples/slab.o
	$(AM_V_CCLD)$(EXAMPLE_MPICC) -std=c11 $(WARNINGS) $(CFLAGS) -o $@ \
		$(srcdir)/share/examples/stencil.c share/examples/slab.o $(HIP_LIBS)
TIDY_FLAGS += $(filter -I%,$(shell $(EXAMPLE_MPICC) -show))

if HAVE_RCCL
check_DATA += share/examples/stencil-rccl
CLEANFILES += share/examples/stencil-rccl share/examples/slab-rccl.o
share/examples/slab-rccl.o: share/examples/slab.hip share/examples/slab.h share/examples/gpu.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(HIP_COMPILE) -DWITH_RCCL -c -o $@ $<
share/examples/stencil-rccl: share/examples/stencil.c share/examples/slab-rccl.o
	$(AM_V_CCLD)$(EXAMPLE_MPICC) -std=c11 $(WARNINGS) $(CFLAGS) -DWITH_RCCL -o $@ $^ -lrccl $(HIP_LIBS)
endif
endif

if HAVE_NVCC
CLEANFILES += share/examples/stencil-cuda share/examples/slab-cuda.o
share/examples/slab-cuda.o: share/examples/slab.hip share/examples/slab.h share/examples/gpu.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) -O2 -x cu -c -o $@ $<
share/examples/stencil-cuda: share/examples/stencil.c share/examples/slab-cuda.o
	$(AM_V_CCLD)$(EXAMPLE_MPICC) -std=c11 $(WARNINGS) $(CFLAGS) -o $@ $^ \
		$(CUDA_LDFLAGS) -lcudart_static -lstdc++ -ldl -lrt -lpthread
endif
