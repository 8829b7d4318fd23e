EXTRA_DIST += tests/kokkos
KOKKOS_TESTS = tests/kokkos/libtool.so tests/kokkos/linked
check_DATA += $(KOKKOS_TESTS)
CLEANFILES += $(KOKKOS_TESTS)

tests/kokkos/libtool.so: tests/kokkos/tool.c
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS)
tests/kokkos/linked: tests/kokkos/linked.c
	$(ROCM_TEST_BUILD) $(CC) $(ROCM_TEST_FLAGS) -s -ldl

if HAVE_KOKKOS
KOKKOS_TESTS += tests/kokkos/user
tests/kokkos/user: tests/kokkos/user.cpp
	$(ROCM_TEST_BUILD) $(TEST_CXX) $(KOKKOS_CFLAGS) $(ROCM_TEST_FLAGS) -O0 -g0 $(KOKKOS_LIBS) -ldl
endif
