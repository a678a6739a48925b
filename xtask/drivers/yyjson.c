/* Reads a list of records, and writes it again, tightly and with indentation. */
#include "sample.h"
#include "yyjson.h"

enum { RECORDS = 5000 };

int main(int argc, char **argv) {
    char *text = malloc(RECORDS * 200), *end = text;
    for (unsigned i = 0; i < RECORDS; i++) {
        end += sprintf(end, "%c{\"id\":%u,\"name\":\"item \\u00e9 %x\",\"place\":[%.9g,%.5f],"
                            "\"open\":%s,\"owner\":null}",
                       i ? ',' : '[', i * 7919, i * i, 1.0 / (i + 3), i * 0.37,
                       i % 3 ? "true" : "false");
    }
    *end++ = ']';
    size_t total = 0, size;
    unsigned last = 0;
    for (int left = atoi(argv[1]) * 4; left--;) {
        yyjson_doc *document = yyjson_read(text, end - text, 0);
        if (!document) return 2;
        char *again = yyjson_write(document, left % 2 ? YYJSON_WRITE_PRETTY : 0, &size);
        total += size;
        if (!left) last = checksum((unsigned char *)again, size);
        free(again);
        yyjson_doc_free(document);
    }
    printf("%lu bytes, checksum %08x\n", (unsigned long)total, last);
}
