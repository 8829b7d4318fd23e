/* mock_rocdecode.c - a stand-in for rocDecode, whose parser calls the program back for each frame
 */

int rocDecDecodeFrame(void *decoder, int *frame)
{
    (void)decoder;
    return -*frame;
}

int rocDecParseVideoData(void (*on_frame)(int *frame), const int *frames)
{
    for (int frame = 0; frame < *frames; frame++)
        on_frame(&frame);
    return 0;
}
