/* linear_algebra.c - drives rocBLAS, which compiles some kernels in and loads others from files */
#include <stddef.h>

#include "require.h"

/* rocBLAS's header needs a HIP compiler. */
int rocblas_create_handle(void **handle);
int rocblas_destroy_handle(void *handle);
int rocblas_saxpy(void *handle, int n, const float *alpha, const float *x, int x_step, float *y,
                  int y_step);
int rocblas_sdot(void *handle, int n, const float *x, int x_step, const float *y, int y_step,
                 float *result);
int rocblas_sgemv(void *handle, int operation, int m, int n, const float *alpha, const float *a,
                  int a_rows, const float *x, int x_step, const float *beta, float *y, int y_step);
int rocblas_sgemm(void *handle, int a_operation, int b_operation, int m, int n, int k,
                  const float *alpha, const float *a, int a_rows, const float *b, int b_rows,
                  const float *beta, float *c, int c_rows);
int hipMalloc(void *memory, size_t bytes);
int hipDeviceSynchronize(void);

enum { AS_IT_IS = 111, N = 256, ROUNDS = 20 };

int main(void)
{
    void *handle;
    float *a, *b, *c, one = 1, product;
    OK(hipMalloc(&a, sizeof *a * N * N));
    OK(hipMalloc(&b, sizeof *b * N * N));
    OK(hipMalloc(&c, sizeof *c * N * N));
    OK(rocblas_create_handle(&handle));
    for (int round = 0; round < ROUNDS; round++) {
        OK(rocblas_saxpy(handle, N, &one, a, 1, b, 1));
        OK(rocblas_sgemv(handle, AS_IT_IS, N, N, &one, a, N, b, 1, &one, c, 1));
        OK(rocblas_sgemm(handle, AS_IT_IS, AS_IT_IS, N, N, N, &one, a, N, b, N, &one, c, N));
        OK(rocblas_sdot(handle, N, a, 1, c, 1, &product));
    }
    OK(hipDeviceSynchronize());
    OK(rocblas_destroy_handle(handle));
    return 0;
}
