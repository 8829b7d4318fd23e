/* offload.c - three target regions that each copy an array in and out */
#include <stdlib.h>

static float values[1 << 16];

int main(void)
{
    for (int step = 0; step < 3; step++) {
#pragma omp target teams distribute parallel for map(tofrom : values) /* line: target */
        for (int i = 0; i < 1 << 16; i++)
            values[i] += 1;
    }
    _Exit(0); /* LLVM 15 crashes in its exit handler, traced or not */
}
