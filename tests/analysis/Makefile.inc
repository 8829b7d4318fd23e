check_PROGRAMS += tests/analysis/list-events
tests_analysis_list_events_SOURCES = tests/analysis/list-events.c
tests_analysis_list_events_CFLAGS = $(SANITIZED)
tests_analysis_list_events_LDADD = $(SANITIZED_LINK)
EXTRA_tests_analysis_list_events_DEPENDENCIES = tests/sanitized/libtools.a
