#include "check.h"
#include <string.h>

#if 0
const char *skipped = R"(
#endif
)";
#endif

int main(void) {
    CHECK(!strcmp(R"(a\n"b)", "a\\n\"b"));
    CHECK(!strcmp(R"end()" /* )end" "!", ")\" /* !"));
    const char *lines = R"(one\
two)";
    CHECK(!strcmp(lines, "one\\\ntwo") && __LINE__ == 15);
    CHECK(sizeof(uR"(é)") == 4 && UR"(\)"[0] == '\\');
}
