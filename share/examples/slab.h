/* slab.h - one rank's rows of the plate, kept on a GPU. Any GPU error ends the program. */
#ifndef SLAB_H
#define SLAB_H

#ifdef __cplusplus
extern "C" {
#endif

enum { COLUMNS = 8192 };
enum side { TOP, BOTTOM };

struct slab {
    int rows;
    double *cells;    /* on the host: filled before slab_upload(), and by slab_download() */
    double *edges[2]; /* on the host: this slab's outermost rows, after slab_fetch_edges() */
    double *halos[2]; /* on the host: the neighbours' edges, which slab_step() needs */
    struct device_part *device;
};

void slab_create(struct slab *slab, int local_rank, int rows);
void slab_destroy(struct slab *slab);
void slab_upload(struct slab *slab);
void slab_download(struct slab *slab);
void slab_fetch_edges(struct slab *slab);
void slab_step(struct slab *slab); /* returns before the GPU has finished */

#ifdef WITH_RCCL
/* `broadcast` must give all ranks the bytes of rank 0. */
void slab_connect(struct slab *slab, int rank, int ranks, void (*broadcast)(void *data, int bytes));
void slab_swap_halos(struct slab *slab, int above,
                     int below); /* from GPU to GPU, without `halos` */
#endif

#ifdef __cplusplus
}
#endif

#endif
