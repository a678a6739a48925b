// targets: x86_64
// Operands of `asm` on the x87's stack. Each is used more often than the stack is deep, so a leak would show.
#include "check.h"

static long double root(long double x) { __asm__("fsqrt" : "+t"(x)); return x; }
static float magnitude(float x) { __asm__("fabs" : "=t"(x) : "0"(x)); return x; }
static double one(void) { double x; __asm__("fld1" : "=t"(x)); return x; }

static long rounded(long double x) {
  long result;
  __asm__("fistpll %0" : "=m"(result) : "t"(x) : "st");
  return result;
}

// The second input stays on the stack.
static long double remainder_of(long double x, long double y, unsigned short *status) {
  __asm__("fprem; fnstsw %%ax" : "+t"(x), "=a"(*status) : "u"(y));
  return x;
}

static double scaled_logarithm(double x, double scale) {
  double result;
  __asm__("fyl2x" : "=t"(result) : "0"(x), "u"(scale) : "st(1)");
  return result;
}

static double exponent_of(double x, double *significand) {
  double exponent;
  __asm__("fxtract" : "=t"(*significand), "=u"(exponent) : "0"(x));
  return exponent;
}

static double minus_both(double x, double y, double z) {
  __asm__("fsub %1, %0; fsub %2, %0" : "+t"(x) : "f"(y), "f"(z));
  return x;
}

static void unused_output(void) { double x; __asm__ volatile("fldz" : "=t"(x)); }

int main(void) {
  for (int round = 0; round < 20; round++) {
    unsigned short status;
    double significand;
    CHECK(root(2.25L) == 1.5L);
    CHECK(magnitude(-round) == round);
    CHECK(one() == 1);
    CHECK(rounded(round + 0.75L) == round + 1);
    CHECK(remainder_of(round + 0.5L, 4, &status) == round % 4 + 0.5L && !(status & 0x400));
    CHECK(scaled_logarithm(8, round) == 3 * round);
    CHECK(exponent_of(24, &significand) == 4 && significand == 1.5);
    CHECK(minus_both(round, 2, 0.25) == round - 2.25);
    unused_output();
  }
  return 0;
}
