libtools_a_SOURCES += \
	src/analysis/diff.c src/analysis/events.h src/analysis/feed.c src/analysis/findings/findings.c \
	src/analysis/findings/findings.h src/analysis/findings/hang.c src/analysis/findings/sharing.c \
	src/analysis/findings/stragglers.c src/analysis/findings/throttling.c \
	src/analysis/findings/waste.c src/analysis/heap.h src/analysis/names.c src/analysis/names.h \
	src/analysis/replay/blame.c src/analysis/replay/channels.c src/analysis/replay/collectives.c \
	src/analysis/replay/devices.c src/analysis/replay/path.c src/analysis/replay/path.h \
	src/analysis/replay/replay.c src/analysis/replay/replay.h src/analysis/replay/study.c \
	src/analysis/report.h src/analysis/report/author.h src/analysis/report/excess.c \
	src/analysis/report/layout.c src/analysis/report/layout.h src/analysis/report/profile.c \
	src/analysis/report/report.c src/analysis/report/rows.c src/analysis/report/text.c \
	src/analysis/report/traffic.c src/analysis/report/waits.c src/analysis/report/words.c \
	src/analysis/scan/calls.c src/analysis/scan/messages.c src/analysis/scan/scan.c \
	src/analysis/scan/scanner.h src/analysis/scan/streams.c src/analysis/steps.h \
	src/analysis/study.h src/analysis/trace.h src/analysis/trace/definitions.c \
	src/analysis/trace/events.c src/analysis/trace/loader.h src/analysis/trace/local.c \
	src/analysis/trace/local.h src/analysis/trace/ranks.c src/analysis/trace/records.c \
	src/analysis/trace/records.h src/analysis/trace/regions.c src/analysis/trace/trace.c \
	src/analysis/trace/window.c src/cli/report.c src/cli/results.c
