/* launchers.c - rank and launch identity, from each launcher's variables */
#include "launchers/launchers.h"

#include <unistd.h>

#include "tests/unit/unit.h"
#include "util/vec.h"

#define SLURM                                                                                      \
    "SLURM_JOB_ID=44 SLURM_STEP_ID=2 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4 SLURM_LOCALID=1 "
#define MPIRUN "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 PMIX_NAMESPACE=312999937 "
#define FLUX "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2 FLUX_JOB_ID=ƒfaAKFM PMI_RANK=1 "
#define TORCH "TORCHELASTIC_RUN_ID=none MASTER_ADDR=n1 MASTER_PORT=29500 RANK=0 WORLD_SIZE=2 "
#define ERRORS "TORCHELASTIC_ERROR_FILE=/tmp/"

static struct gw_launch detect(const char *variables)
{
    char *words = gw_format("%s", variables), *rest = words, **own = environ;
    char *entries[32] = {0};
    /* Last first, so that a later word overrides an earlier one. */
    environ = &entries[GW_LENGTH(entries) - 1];
    for (char *word; (word = strtok_r(rest, " ", &rest));)
        *--environ = word;
    struct gw_launch launch = gw_launch_detect();
    environ = own;
    free(words);
    return launch;
}

TEST(each_launcher_is_known_also_inside_another)
{
    static const struct {
        const char *variables, *name, *id;
        int rank, size;
    } cases[] = {
        {SLURM, "Slurm", "44.2", 3, 4},
        {SLURM "SLURM_RESTART_COUNT=1", "Slurm", "44.2.1", 3, 4},
        {SLURM "PALS_RANKID=9 PMI_RANK=9", "Slurm", "44.2", 3, 4},
        {SLURM MPIRUN, "Open MPI", "312999937", 5, 6},
        {SLURM FLUX, "Flux", "ffaAKFM", 1, 2},
        {SLURM "MPI_LOCALRANKID=0 PMI_RANK=7 PMI_SIZE=8", "hydra", "hydra", 7, 8},
        {SLURM "MPI_LOCALRANKID=0 PMI_RANK=1 PMI_SIZE=2 PMI_ID=7", "hydra", "hydra", 7, 0},
        {"MPI_LOCALRANKID=0 PMI_RANK=7 PMI_SIZE=8 I_MPI_HYDRA_UUID=6c-1e", "hydra", "6c-1e", 7, 8},
        {"PALS_RANKID=2 PALS_APID=a PMI_SIZE=1", "PALS", "a", 2, 0},
        {SLURM "TORCHELASTIC_RUN_ID=none MASTER_PORT=29500 RANK=10 WORLD_SIZE=16", "torchrun",
         "none.29500", 10, 16},
        {"PALS_RANKID=2 PALS_APID=ab/cd", "PALS", "ab-cd", 2, 0},
        {"JSM_NAMESPACE_RANK=1 JSM_NAMESPACE_SIZE=3 LSB_JOBID=8 PMIX_NAMESPACE=2", "jsrun", "8.2",
         1, 3},
    };
    for (size_t i = 0; i < GW_LENGTH(cases); i++) {
        struct gw_launch launch = detect(cases[i].variables);
        assert_string_equal(launch.launcher->name, cases[i].name);
        assert_string_equal(launch.id, cases[i].id);
        assert_int_equal(launch.rank, cases[i].rank);
        assert_int_equal(launch.size, cases[i].size);
    }
}

TEST(a_batch_script_or_a_garbled_rank_is_no_rank)
{
    static const char *const cases[] = {"", "SLURM_JOB_ID=44 SLURM_PROCID=0 SLURM_NTASKS=4",
                                        "FLUX_TASK_RANK=-1", "PALS_RANKID=1x"};
    for (size_t i = 0; i < GW_LENGTH(cases); i++) {
        struct gw_launch launch = detect(cases[i]);
        assert_string_equal(launch.launcher->name, "none");
        assert_true(launch.rank == 0 && launch.size == 1);
    }
}

TEST(ranks_share_a_key_and_launches_of_one_name_do_not)
{
    assert_int_equal(detect(SLURM).key, detect(SLURM "SLURM_PROCID=0 SLURM_LOCALID=0").key);
    assert_int_not_equal(detect(MPIRUN "OMPI_MCA_orte_precondition_transports=1").key,
                         detect(MPIRUN "OMPI_MCA_orte_precondition_transports=2").key);
    assert_int_not_equal(detect(FLUX "FLUX_JOB_ID_PATH=/a/x").key,
                         detect(FLUX "FLUX_JOB_ID_PATH=/b/x").key);
    assert_int_not_equal(detect(FLUX "FLUX_JOB_NNODES=1 FLUX_URI=local:///a").key,
                         detect(FLUX "FLUX_JOB_NNODES=1 FLUX_URI=local:///b").key);
    assert_int_equal(detect(FLUX "FLUX_JOB_NNODES=2 FLUX_URI=local:///a").key,
                     detect(FLUX "FLUX_JOB_NNODES=2 FLUX_URI=local:///b").key);
    assert_int_not_equal(detect(TORCH).key, detect(TORCH "WORLD_SIZE=4").key);
}

TEST(what_differs_between_torchruns_agents_counts_only_on_a_single_node)
{
    assert_int_equal(
        detect(TORCH "LOCAL_WORLD_SIZE=1 " ERRORS "a/attempt_0/0/e").key,
        detect(TORCH "LOCAL_WORLD_SIZE=1 TORCHELASTIC_RESTART_COUNT=1 " ERRORS "b/attempt_1/0/e")
            .key);
    uint64_t key = detect(TORCH "LOCAL_WORLD_SIZE=2 " ERRORS "a/attempt_0/0/e").key;
    assert_int_equal(key, detect(TORCH "LOCAL_WORLD_SIZE=2 " ERRORS "a/attempt_0/1/e").key);
    assert_int_not_equal(key, detect(TORCH "LOCAL_WORLD_SIZE=2 " ERRORS "a/attempt_1/0/e").key);
    assert_int_not_equal(key, detect(TORCH "LOCAL_WORLD_SIZE=2 " ERRORS "b/attempt_0/0/e").key);
}

RUN_TESTS(cmocka_unit_test(each_launcher_is_known_also_inside_another),
          cmocka_unit_test(a_batch_script_or_a_garbled_rank_is_no_rank),
          cmocka_unit_test(ranks_share_a_key_and_launches_of_one_name_do_not),
          cmocka_unit_test(what_differs_between_torchruns_agents_counts_only_on_a_single_node))
