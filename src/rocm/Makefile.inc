TIDY_FLAGS += $(HSA_CFLAGS)

# HIP sources are compiled by hipcc and linked by the C compiler.
HIP_COMPILE = $(HIPCC) $(addprefix --offload-arch=,$(GPU_ARCHS)) -std=c++17 -O2 -gdwarf-4 -fPIC \
	$(WARNINGS) -Wno-unused-command-line-argument -I$(srcdir)/src/rocm/include
HIP_LIBS = $(ROCM_LDFLAGS) -lamdhip64 -lstdc++ -lm -pthread
%.o: %.hip
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(HIP_COMPILE) -c -o $@ $<

include share/examples/Makefile.inc
include tests/simgpu/Makefile.inc
