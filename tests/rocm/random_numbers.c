/* random_numbers.c - drives rocRAND, whose kernels and HIP calls are its own */
#include <stddef.h>

#include "require.h"

/* rocRAND's header needs a HIP compiler. */
int rocrand_create_generator(void **generator, int type);
int rocrand_generate_uniform(void *generator, float *out, size_t count);
int rocrand_generate_normal(void *generator, float *out, size_t count, float mean, float deviation);
int rocrand_generate_poisson(void *generator, void *out, size_t count, double lambda);
int rocrand_destroy_generator(void *generator);
int hipMalloc(void *memory, size_t bytes);
int hipDeviceSynchronize(void);

enum { XORWOW = 401, PHILOX = 404, SOBOL32 = 501, COUNT = 1 << 16 };

int main(void)
{
    static const int types[] = {XORWOW, PHILOX, SOBOL32};
    float *numbers;
    OK(hipMalloc(&numbers, COUNT * sizeof *numbers));
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        void *generator;
        OK(rocrand_create_generator(&generator, types[i]));
        OK(rocrand_generate_uniform(generator, numbers, COUNT));
        OK(rocrand_generate_normal(generator, numbers, COUNT, 0, 1));
        OK(rocrand_generate_poisson(generator, numbers, COUNT, 10));
        OK(hipDeviceSynchronize());
        OK(rocrand_destroy_generator(generator));
    }
    return 0;
}
