/* main.c - the gpuwrap command
 *
 * It links libc alone, so that no library in the user's environment can keep a job from starting.
 * All that needs OTF2 or HDF5 is in gpuwrap-recorder. */
#include <string.h>
#include <unistd.h>

#include "cli/doctor.h"
#include "cli/install.h"
#include "util/file.h"
#include "wrapper/wrapper.h"

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "doctor"))
        return gw_doctor(argv + 2);
    if (argc > 1 && !strcmp(argv[1], "merge")) {
        const char *recorder = GW_PATH("%s/" GW_RECORDER_FILE, gw_install_private());
        execv(recorder, argv);
        gw_die("can't run %s: %m", recorder);
    }
    gw_wrapper_run(argc, argv);
}
