/* advice.h - why a CUDA program shows no CUDA */
#ifndef GW_CUDA_ADVICE_H
#define GW_CUDA_ADVICE_H

/* A sentence for the summary if the executable has kernels and nothing can run them; else NULL. */
const char *gw_cuda_advice(const char *program_path);

#endif
