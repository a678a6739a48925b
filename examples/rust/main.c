#include <stdint.h>
#include <stdio.h>
#include <string.h>

uint32_t checksum(const char *bytes, size_t len);

int main(void) {
    const char *text = "Wikipedia";
    printf("%08x\n", checksum(text, strlen(text)));
    return 0;
}
