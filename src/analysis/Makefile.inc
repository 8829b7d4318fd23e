libtools_a_SOURCES += \
	src/analysis/diff.c src/analysis/feed.c src/analysis/findings/findings.c \
	src/analysis/findings/findings.h src/analysis/findings/hang.c \
	src/analysis/findings/sharing.c src/analysis/findings/stragglers.c \
	src/analysis/findings/throttling.c src/analysis/findings/waste.c src/analysis/replay/blame.c \
	src/analysis/replay/messages.c src/analysis/replay/collectives.c \
	src/analysis/replay/devices.c src/analysis/replay/path.c src/analysis/replay/path.h \
	src/analysis/replay/replay.c src/analysis/replay/replay.h src/analysis/replay/study.c \
	src/analysis/report.h src/analysis/report/draft.h src/analysis/report/excess.c src/analysis/report/files.c \
	src/analysis/report/layout.c src/analysis/report/layout.h src/analysis/report/profile.c \
	src/analysis/report/report.c src/analysis/document.c src/analysis/document.h src/analysis/report/text.c \
	src/analysis/report/traffic.c src/analysis/report/waits.c src/analysis/report/words.c \
	src/analysis/scan/calls.c src/analysis/scan/messages.c src/analysis/scan/scan.c \
	src/analysis/scan/scanner.h src/analysis/scan/streams.c src/analysis/steps.h \
	src/analysis/report/counters.c src/analysis/report/functions.c src/analysis/scan/samples.c \
	src/analysis/study.h
