// decoder.cpp - calls rocDecode from rocDecode's callback, and throws from there
#include "require.h"

extern "C" int rocDecDecodeFrame(void *decoder, int *frame);
extern "C" int rocDecParseVideoData(void (*on_frame)(int *frame), const int *frames);

static void on_frame(int *frame)
{
    REQUIRE(rocDecDecodeFrame(nullptr, frame) == -*frame);
    if (*frame == 2)
        throw *frame;
}

int main()
{
    int frames = 5;
    try {
        rocDecParseVideoData(on_frame, &frames);
    } catch (int frame) {
        printf("caught at frame %d\n", frame);
    }
    frames = 1;
    return rocDecParseVideoData(on_frame, &frames);
}
