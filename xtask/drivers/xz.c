#include "sample.h"
#include "lzma.h"

int main(int argc, char **argv) {
    size_t size = (size_t)atoi(argv[1]) * 15000, bound = lzma_stream_buffer_bound(size);
    size_t packed_size = 0, read = 0, written = 0;
    unsigned char *input = sample(size), *packed = malloc(bound), *output = malloc(size);
    uint64_t memory = UINT64_MAX;
    lzma_options_lzma options;
    lzma_lzma_preset(&options, 6);
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN}};
    if (lzma_stream_buffer_encode(filters, LZMA_CHECK_CRC64, NULL, input, size, packed,
                                  &packed_size, bound))
        return 2;
    if (lzma_stream_buffer_decode(&memory, 0, NULL, packed, &read, packed_size, output, &written,
                                  size))
        return 3;
    return report(input, output, size, packed, packed_size);
}
