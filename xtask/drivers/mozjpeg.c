/* Compresses a picture of gradients and rings, and reads it back. */
#include "sample.h"
#include "jpeglib.h"

enum { WIDTH = 640, ROW = 3 * WIDTH };

static void paint(unsigned char *row, unsigned y) {
    for (unsigned x = 0; x < WIDTH; x++) {
        row[3 * x] = (unsigned char)(x + y / 3);
        row[3 * x + 1] = (unsigned char)((x * x + y * y) >> 8);
        row[3 * x + 2] = (unsigned char)((x ^ y) & 0xf0);
    }
}

int main(int argc, char **argv) {
    unsigned char pixels[ROW], *row = pixels, *file = NULL;
    unsigned long size = 0;
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct out = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&out);
    jpeg_mem_dest(&out, &file, &size);
    out.image_width = WIDTH;
    out.image_height = atoi(argv[1]) * 32;
    out.input_components = 3;
    out.in_color_space = JCS_RGB;
    jpeg_set_defaults(&out);
    jpeg_start_compress(&out, TRUE);
    while (out.next_scanline < out.image_height) {
        paint(row, out.next_scanline);
        jpeg_write_scanlines(&out, &row, 1);
    }
    jpeg_finish_compress(&out);

    struct jpeg_decompress_struct in = {.err = &errors};
    unsigned sum = 0;
    jpeg_create_decompress(&in);
    jpeg_mem_src(&in, file, size);
    jpeg_read_header(&in, TRUE);
    jpeg_start_decompress(&in);
    while (in.output_scanline < in.output_height) {
        jpeg_read_scanlines(&in, &row, 1);
        sum += checksum(row, ROW);
    }
    printf("%lu bytes, checksum %08x\n", size, sum);
}
